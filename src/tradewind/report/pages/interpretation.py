"""The interpretation page."""

import xarray as xr

from tradewind.report import (
    interpretation_sections,
)
from tradewind.report.render import draw_sections, render


def interpretation_page(result: xr.Dataset) -> str:
    return render(
        "report/pages/interpretation.html",
        result=result,
        figures=draw_sections(interpretation_sections.sections(result)),
    )
