"""The page of a teleconnection: its outlook, how far to trust it, and then the research diagnostics."""

import json
from collections.abc import Sequence
from typing import Any

from tradewind.report.pages.teleconnection import charts, diagnostics, summary
from tradewind.report.render import render

_FILES = {
    "forecast.csv": "The forecast, for a spreadsheet",
    "forecast.tsv": "The tercile odds, in CPT’s format",
    "forecast.nc": "The whole forecast, as CF netCDF",
    "hindcast.nc": "The forecasts of past years, and what was observed",
    "skill.nc": "Every score",
    "model.npz": "The trained model, for tradewind predict",
}


def teleconnection_page(result: Any, files: Sequence[str] = ()) -> str:
    """The page for the result of `tradewind.teleconnect`, with links to the ``files`` that lie beside it."""
    predictand = diagnostics.field_title(result.maps["predictand"])
    predictors = [diagnostics.field_title(field) for field in result.maps.values() if "attribution" in field]
    outlook = summary.of(result)
    return render(
        "report/pages/teleconnection/teleconnection.html",
        title=result.settings.title or f"{predictand} from {summary.listed(predictors)}",
        result=result,
        outlook=outlook,
        charts=charts.of(result, outlook),
        station_scores=summary.station_scores(result.skill.isel(model=0)),
        sections=diagnostics.sections(result),
        inputs=json.loads(result.skill.attrs["inputs"]),
        files={name: words for name, words in _FILES.items() if name in files},
        other_files=[name for name in files if name not in _FILES],
    )
