"""Writes a hindcast's scores as a page and as tables."""

from functools import partial
from pathlib import Path

import xarray as xr

from tradewind import indices, timeline
from tradewind.data import cf, destinations
from tradewind.data.history import Data
from tradewind.data.results import Forecasts
from tradewind.data.sources import flat
from tradewind.data.text_files import write_csv
from tradewind.evaluate.significance import Bootstrap
from tradewind.prepare.series import Years
from tradewind.workflows.outlook.summary import track_record
from tradewind.workflows.verify import is_of_fields, verification

_BREAKDOWNS = ("start_month", "season", "decade")
FILES = ("index.html", "skill.csv", *(f"skill_by_{by}.csv" for by in _BREAKDOWNS))


def write_scorecard(
    forecasts: Forecasts,
    data: Data,
    out: str | Path,
    *,
    target: str | None = None,
    keep_hindcast: bool = False,
    normal: Years | None = None,
) -> xr.Dataset:
    """Score forecasts as `verify` does, and write the scores as a page and as tables.

    Parameters
    ----------
    forecasts
        A result of `hindcast`, an outlook's forecast, the path of either's netCDF file, or a list of these.
    data
        The observations: anything that `read` takes or returns, in the units of the forecasts.
    out
        The folder for ``index.html``, ``skill.csv`` (by lead), ``skill_by_start_month.csv``,
        ``skill_by_season.csv`` and ``skill_by_decade.csv``. Tercile forecasts of a field get ``skill.csv``,
        ``skill_by_season.csv``, ``places.csv`` and ``verification.nc``.
    target
        The series to score, where the forecasts have several. The default is the first.
    keep_hindcast
        Whether to write a hindcast that was given as a dataset too, as ``hindcast.nc``.
    normal
        For tercile forecasts, the years of the observations that give the terciles.

    Returns
    -------
    xarray.Dataset
        The scores by lead, as from `verify`.

    Raises
    ------
    InputError
        If the forecasts cannot be scored, or writing to ``out`` would overwrite one of the inputs.
    """
    if is_of_fields(forecasts, normal):
        from tradewind.workflows.verify_fields.folder import write_verification

        return write_verification(forecasts, data, out, variable=target, normal=normal)
    from tradewind.report.pages.scorecard import scorecard_page

    destinations.check_folder(out, FILES, flat([forecasts, data]))
    verified, bootstrap = verification(forecasts, data, target), Bootstrap()
    first, *others = verified.models
    skill = verified.skill(["lead"], bootstrap)
    breakdowns = {by: verified.skill([by, "lead"], bootstrap) for by in _BREAKDOWNS}
    results = {
        "title": indices.title_of(verified.target),
        "units": verified.units,
        "window": int(verified.attrs["window"]),
        "last_start": timeline.iso(verified.inits[-1]),
        "notes": verified.attrs.get("notes", "").splitlines(),
        "track_record": track_record(verified, skill),
        "means": skill.mean("lead"),
        "by_start_month": breakdowns["start_month"].sel(model=first),
        "by_decade": breakdowns["decade"].mean("lead"),
        "reliability": verified.reliability(),
        "pairs": {other: verified.difference((first, other), [], bootstrap) for other in others},
    }
    tables = {"skill.csv": skill} | {f"skill_by_{by}.csv": table for by, table in breakdowns.items()}
    writers = {name: partial(_write_table, table) for name, table in tables.items()}
    if keep_hindcast and isinstance(forecasts, xr.Dataset):
        writers["hindcast.nc"] = partial(cf.write_netcdf, forecasts)
    destinations.write_folder(out, scorecard_page(results), writers, inputs=flat([forecasts, data]))
    return skill


def _write_table(skill: xr.Dataset, path: Path) -> None:
    rows = skill.to_dataframe(dim_order=list(skill["rmse"].dims)).reset_index()
    write_csv(rows.assign(scheme=skill.attrs["scheme"]), path, "%.5g")
