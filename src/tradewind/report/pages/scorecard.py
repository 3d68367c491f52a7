"""The scorecard page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from tradewind.report import (
    figures,
)
from tradewind.report.render import HALF_WIDTH, image, render, skill_figures


def scorecard_page(results: Mapping[str, Any]) -> str:
    drawn = skill_figures(results["track_record"], results["units"], [])
    drawn["start_month"] = image(
        partial(figures.skill_by_start_month, results["by_start_month"]), *HALF_WIDTH
    )
    drawn["reliability"] = image(
        partial(figures.reliability, results["reliability"].isel(model=0)), *HALF_WIDTH
    )
    return render("report/pages/scorecard.html", drawn=drawn, **results)
