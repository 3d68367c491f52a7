"""The annual page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from tradewind.report import (
    annual_figures,
    annual_sections,
)
from tradewind.report.render import HALF_WIDTH, draw_sections, image, render


def annual_page(summary: Mapping[str, Any]) -> str:
    odds = image(partial(annual_figures.odds, summary), *HALF_WIDTH)
    methods = dict(
        zip(summary["precursors"], draw_sections(annual_sections.of_precursors(summary)), strict=True)
    )
    rest = draw_sections([annual_sections.cooling(summary["cooling"])])
    return render("annual.html", outlook=summary, odds=odds, methods=methods, figures=rest)
