"""Writes a hindcast's scores as a page and as tables."""

from pathlib import Path
from typing import Any

import xarray as xr

from tradewind import indices, timeline
from tradewind.data import cf, destinations
from tradewind.data.history import Data
from tradewind.data.results import Forecasts
from tradewind.data.sources import flat
from tradewind.data.text_files import write_csv
from tradewind.evaluate.significance import Bootstrap
from tradewind.workflows.outlook.summary import track_record
from tradewind.workflows.verify import verification

_BREAKDOWNS = ("start_month", "season", "decade")
FILES = ("index.html", "skill.csv", *(f"skill_by_{by}.csv" for by in _BREAKDOWNS))


def write_scorecard(
    forecasts: Forecasts,
    data: Data,
    out: str | Path,
    *,
    target: str | None = None,
    keep_hindcast: bool = False,
) -> xr.Dataset:
    """Write ``index.html``, ``skill.csv`` and the ``skill_by_*.csv`` tables. Returns the skill by lead.

    With ``keep_hindcast``, a hindcast given as a dataset is written beside them as ``hindcast.nc``.
    """
    from tradewind.report.pages.scorecard import scorecard_page

    destinations.check_folder(out, FILES, flat([forecasts, data]))
    scored, bootstrap = verification(forecasts, data, target), Bootstrap()
    past = scored.hindcast
    name, first = scored.target, scored.models[0]
    skill = scored.skill(["lead"], bootstrap)
    breakdowns = {by: scored.skill([by, "lead"], bootstrap) for by in _BREAKDOWNS}
    results = {
        "title": indices.title_of(name),
        "units": past["forecast"].attrs.get("units", ""),
        "window": int(past.attrs["window"]),
        "last_start": timeline.iso(scored.inits[-1]),
        "notes": past.attrs.get("notes", "").splitlines(),
        "track_record": track_record(scored, skill),
        "means": skill.mean("lead"),
        "by_start_month": breakdowns["start_month"].sel(model=first),
        "by_decade": breakdowns["decade"].mean("lead"),
        "reliability": scored.reliability(),
        "pairs": {other: scored.difference((first, other), [], bootstrap) for other in scored.models[1:]},
    }
    writers: dict[str, Any] = {}
    for suffix, table in {"": skill, **{f"_by_{by}": table for by, table in breakdowns.items()}}.items():
        frame = (
            table.to_dataframe(dim_order=list(table["rmse"].dims))
            .reset_index()
            .assign(scheme=past.attrs["scheme"])
        )
        writers[f"skill{suffix}.csv"] = lambda path, frame=frame: write_csv(frame, path, "%.5g")
    if keep_hindcast and isinstance(forecasts, xr.Dataset):
        writers["hindcast.nc"] = lambda path: cf.write_netcdf(forecasts, path)
    destinations.write_folder(out, scorecard_page(results), writers, inputs=flat([forecasts, data]))
    return skill
