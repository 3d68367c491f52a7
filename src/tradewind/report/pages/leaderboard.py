"""The leaderboard page."""

import xarray as xr

from tradewind import indices
from tradewind.report import (
    leaderboard_sections,
)
from tradewind.report.render import draw_sections, render


def leaderboard_page(board: xr.Dataset) -> str:
    tables = [leaderboard_sections.ranked(board, name) for name in board["archive"].values.tolist()]
    drawn = draw_sections(leaderboard_sections.section(board, table) for table in tables)
    title, labels = indices.title_of(board.attrs["target"]), leaderboard_sections.LABELS
    return render(
        "report/pages/leaderboard.html", board=board, tables=tables, figures=drawn, title=title, labels=labels
    )
