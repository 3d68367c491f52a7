"""The leaderboard's page: a ranking and its figures for each archive."""

import numpy as np
import xarray as xr

from tradewind import indices
from tradewind.report import Summary, figures
from tradewind.report.figures import LEAD_LABEL, Panel
from tradewind.report.render import render

LABELS = {
    "correlation": "Correlation",
    "rmse": "RMS error",
    "crps": "CRPS",
    "rpss": "Ranked probability skill",
}
MAX_LINES = 8
_REFERENCES = ("linear", "persistence", "climatology")


def leaderboard_page(board: xr.Dataset) -> str:
    """The page for the result of `tradewind.leaderboard`."""
    rankings = [ranked(board, archive) for archive in board["archive"].values.tolist()]
    return render(
        "report/pages/leaderboard.html",
        title=indices.title_of(board.attrs["target"]),
        board=board,
        rankings=[(ranking, _panels(board, ranking)) for ranking in rankings],
        labels=LABELS,
    )


def ranked(board: xr.Dataset, archive: str) -> Summary:
    """One archive's ``main`` and ``minor`` forecasters, best first, and the ``scores`` that it can be given.

    They are ranked by RMS error or, where the archive holds only odds, by ranked probability skill.
    """
    rows = board.sel(archive=archive)
    rows = rows.isel(model=rows["starts"].values > 0, lead=rows["count"].any("model").values)
    theirs = rows.isel(model=rows["is_ours"].values == 0)
    scores = [score for score in LABELS if theirs[f"mean_{score}"].notnull().any()]
    loss = rows["mean_rmse_difference"] if "rmse" in scores else -rows["mean_rpss_difference"]
    rows = rows.isel(model=np.argsort(loss.values, kind="stable"))
    is_minor = rows["is_minor"].values.astype(bool)
    main, minor = rows.isel(model=~is_minor), rows.isel(model=is_minor)
    return {"name": archive, "scores": scores, "main": main, "minor": minor}


def _panels(board: xr.Dataset, ranking: Summary) -> list[Panel]:
    """Two scores by lead. The reference forecasts are the first to be left out of a crowded figure."""
    main, yardstick = ranking["main"], board.attrs["yardstick"]
    others = [name for name in main["model"].values.tolist() if name not in (yardstick, "climatology")]
    names = [yardstick, *sorted(others, key=_REFERENCES.__contains__)][:MAX_LINES]
    scores = [score for score in ranking["scores"] if main[score].notnull().any("lead").all()] or ["rpss"]
    panels = []
    for score in scores[:2]:
        lines = {name: main[score].sel(model=name) for name in names}
        caption = f"{LABELS[score]} by lead"
        label = figures.with_units(LABELS[score], board.attrs["units"] if score in ("rmse", "crps") else "")
        panels.append(figures.line_panel(caption, main["lead"], lines, LEAD_LABEL, label, height=3.2))
    return panels
