"""The page of a teleconnection: its outlook, how far to trust it, and then the research diagnostics."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

from tradewind.report.pages.teleconnection import charts, diagnostics, summary
from tradewind.report.render import render

MAX_TITLE_NAMES = 50  # letters; more predictors than fit in that are only counted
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
    outlook = summary.of(result)
    return render(
        "report/pages/teleconnection/teleconnection.html",
        title=result.settings.title or _title(result.maps),
        result=result,
        outlook=outlook,
        charts=charts.of(result, outlook),
        station_scores=summary.station_scores(result.skill.isel(model=0)),
        sections=diagnostics.sections(result),
        inputs=json.loads(result.skill.attrs["inputs"]),
        files={name: words for name, words in _FILES.items() if name in files},
        other_files=[name for name in files if name not in _FILES],
    )


def _title(fields: Mapping[str, xr.Dataset]) -> str:
    """As in "OND rain from JA sst". A predictor's season is left out if it is the predictand's."""
    season, name, quantity = (fields["predictand"].attrs[key] for key in ("season", "name", "quantity"))
    predictors = [
        f"{field.attrs['season']} {field.attrs['name']}".removeprefix(f"{season} ")
        for field in fields.values()
        if "attribution" in field
    ]
    names = summary.listed(predictors)
    if len(names) > MAX_TITLE_NAMES and len(predictors) > 1:
        names = f"{len(predictors)} predictors"
    return f"{season} {'rain' if quantity == 'rain' else name} from {names}"
