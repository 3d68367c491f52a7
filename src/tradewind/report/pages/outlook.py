"""The outlook page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from tradewind.report import (
    figures,
)
from tradewind.report.render import HALF_WIDTH, image, render, skill_figures


def outlook_page(summary: Mapping[str, Any]) -> str:
    drawn = [
        {
            "plume": image(partial(figures.plume, section, False), 9.6, 3.9),
            "poles": [image(partial(figures.plume, pole, True), *HALF_WIDTH) for pole in section["poles"]],
            "narrow_plume": image(partial(figures.plume, section, True), 4.3, 3.5),
            **skill_figures(
                section["track_record"], section["units"], [not s["has_skill"] for s in section["seasons"]]
            ),
        }
        for section in summary["indices"]
    ]
    return render("report/pages/outlook.html", outlook=summary, drawn=drawn)
