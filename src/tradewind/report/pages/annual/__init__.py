"""The annual page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from tradewind.report.pages.annual import figures as annual_figures
from tradewind.report.pages.annual import sections as annual_sections
from tradewind.report.render import HALF_WIDTH, draw_sections, image, render


def annual_page(summary: Mapping[str, Any]) -> str:
    odds = image(partial(annual_figures.odds, summary), *HALF_WIDTH)
    methods = dict(
        zip(summary["precursors"], draw_sections(annual_sections.of_precursors(summary)), strict=True)
    )
    rest = draw_sections([annual_sections.cooling(summary["cooling"])])
    return render(
        "report/pages/annual/annual.html", outlook=summary, odds=odds, methods=methods, figures=rest
    )
