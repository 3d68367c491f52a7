"""NMME's forecasts of rain or temperature in a box, with their hindcasts from the same start month."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.files import Arrays, blamed_on, split_dataset
from tradewind.data.gridded.containers import open_lazily
from tradewind.data.gridded.time_axis import stamps_of
from tradewind.data.remote import nmme
from tradewind.data.remote.cache import box_folder
from tradewind.data.remote.catalogue import Source
from tradewind.data.remote.issues import Download, Request
from tradewind.data.selection import Selection
from tradewind.errors import InputError, UnavailableError
from tradewind.prepare import amounts, regions
from tradewind.prepare.regions import Box
from tradewind.runtime import atomic
from tradewind.runtime.checksums import checksum, joint_checksum

MEAN = "mean"
LEADS = 9  # that every model has
MIN_HINDCASTS = 10
_FILL_VALUE = 1e20
_LONG_NAMES = {"prate": "Precipitation", "tmp2m": "Air temperature at 2 m"}
Forecasts = dict[str, xr.DataArray]  # by model, as (init, lead, lat, lon), with init a month's number


def read(
    source: Source, issue: int | None, mirror: str | Path | None, selection: Selection, notes: list[str]
) -> Arrays:
    """Each model's ensemble mean and their `MEAN`, up to an ``issue`` or the newest of the right month."""
    box = Box.of(selection.box or "")
    folder = box_folder(source.name, mirror, box)
    models = [] if selection.wants(MEAN) else [name.lower() for name in selection.variables or ()]
    if issue is not None and selection.starts and timeline.calendar_month(issue) not in selection.starts:
        raise InputError(f"The issue of {timeline.in_words(issue)} is not from this predictor's start month.")

    def candidates(issues: list[int]) -> list[int]:
        wanted = [
            each
            for each in issues
            if not selection.starts or timeline.calendar_month(each) in selection.starts
        ]
        return sorted(wanted, reverse=True) if issue is None else [issue]

    found, problem = Forecasts(), ""
    try:
        for month in candidates(nmme.issues(mirror) if issue is None else []):
            _fetch(source, month, box, models, folder, mirror, notes)
            if found := _cached_issue(folder, month, models):
                break
    except UnavailableError as error:
        problem = str(error).rstrip(".")
    if not found:
        cached = {int(each) for path in folder.glob("*/[01][0-9].nc") for each in _cached_starts(path)}
        found = next(
            filter(None, (_cached_issue(folder, each, models) for each in candidates(list(cached)))), {}
        )
        problem = problem or f"the provider has no such {'model or ' if models else ''}issue"
        if not found:
            months = ", ".join(timeline.season_name(month - 1, 1) for month in selection.starts or ())
            wanted = f" ({', '.join(selection.variables or ())})" if models else ""
            wanted += f" from a start in {months}" if months else ""
            raise UnavailableError(
                f"{source.name}{wanted} could not be downloaded and is not cached: {problem}."
            )
        notes.append(f"{source.name} comes from the cache, because {problem}.")
    return _as_fields(source, found, selection, notes)


def mean_of(models: Arrays) -> xr.DataArray:
    """The mean of several models, where all have a value. The attribute ``models`` lists them."""
    arrays = xr.align(*models.values(), join="inner")
    mean = xr.concat(arrays, "model", coords="minimal", compat="override").mean("model", skipna=False)
    attrs = {key: value for key, value in arrays[0].attrs.items() if key != "model"}
    attrs["sha256"] = joint_checksum(str(array.attrs.get("sha256", "")) for array in arrays)
    return mean.drop_attrs(deep=False).assign_attrs(attrs, models="+".join(models)).rename(MEAN)


def _as_fields(source: Source, found: Forecasts, selection: Selection, notes: list[str]) -> Arrays:
    issue, arrays = int(next(iter(found.values()))["init"][-1]), Arrays()
    for model, forecasts in found.items():
        if forecasts.sizes["init"] <= MIN_HINDCASTS:
            notes.append(
                f"{model} is left out of {source.name}: it has only {forecasts.sizes['init'] - 1} hindcasts."
            )
            continue
        dated = forecasts.assign_coords(init=timeline.first_days(forecasts["init"].values))
        part = Selection(selection.box, selection.years)
        field = split_dataset(dated.to_dataset(name=model), source.name, "", part)[model]
        origin = {"source": source.name, "sha256": checksum(forecasts), "credit": nmme.CREDIT}
        arrays[model] = field.assign_attrs(origin, model=model)
    if not arrays:
        raise UnavailableError(f"{source.name} has no model with {MIN_HINDCASTS} years of hindcasts.")
    notes.append(f"{source.name} is the issue of {timeline.in_words(issue)}, from {', '.join(arrays)}.")
    return arrays | {MEAN: mean_of(arrays)} if selection.wants(MEAN) else arrays


def _fetch(
    source: Source,
    issue: int,
    box: Box,
    models: list[str],
    folder: Path,
    mirror: str | Path | None,
    notes: list[str],
) -> None:
    """Add to the cache what it lacks of an issue and its hindcasts. What came before a failure is kept."""

    def path(model: str) -> Path:
        return folder / model / f"{timeline.calendar_month(issue):02d}.nc"

    def failed(reason: str) -> None:
        notes.append(f"A file of {source.name} is left out: {reason.rstrip('.')}.")

    request = Request(issue, mirror, lambda model: set(_cached_starts(path(model))), failed, folder, np.inf)
    fetched = defaultdict(list)
    try:
        for download in nmme.downloads(request, source.gives, box, models):
            try:
                fetched[download.model].append(_in_box(download, source.gives, box))
            except regions.UncoveredError:
                raise
            except InputError as error:
                failed(str(error))
    finally:
        for model, parts in fetched.items():
            if (earlier := _cached(path(model))) is not None:
                parts.append(earlier)
            with atomic.replacing(path(model)) as scratch:
                xr.concat(parts, "init", join="outer").sortby("init").to_netcdf(scratch, engine="netcdf4")


def _in_box(download: Download, variable: str, box: Box) -> xr.DataArray:
    with blamed_on(download.shown_as), open_lazily(download.path) as dataset:
        if "fcst" not in dataset or dataset["fcst"].dims != ("target", "lat", "lon"):
            raise InputError("it holds no fcst by target, lat and lon")
        leads = stamps_of(dataset["target"]).months - download.starts[0]
        if leads[0] != 0:
            raise InputError("its first month is not that of its name")
        field = dataset["fcst"].load().drop_encoding().drop_vars("target")
    # CPC fills the leads that a model lacks with zeros.
    field = field.where((abs(field) < _FILL_VALUE) & (field.fillna(0) != 0).any(["lat", "lon"]))
    units = "K"
    if variable == "prate":
        rate = amounts.rate_of(field.attrs.get("units", ""))
        field, units = field / (rate.days if rate and rate.days else 1 / 86_400), "mm/day"
    field = regions.cut(field.sortby("lat"), box).rename(target="lead").expand_dims(init=download.starts)
    field = field.assign_coords(lead=("lead", leads, {"units": "months"})).drop_attrs(deep=False)
    return field.rename(variable).assign_attrs(units=units, long_name=_LONG_NAMES[variable])


def _cached(path: Path) -> xr.DataArray | None:
    """A file that is absent or damaged gives None, and is fetched again."""
    with suppress(OSError, ValueError, RuntimeError):
        return xr.load_dataarray(path, engine="netcdf4")
    return None


def _cached_starts(path: Path) -> list[int]:
    forecasts = _cached(path)
    return [] if forecasts is None else forecasts["init"].values.tolist()


def _cached_issue(folder: Path, issue: int, models: list[str]) -> Forecasts:
    """The models that have an issue, each with its forecasts from that month of earlier years."""
    found = {}
    for path in sorted(folder.glob(f"*/{timeline.calendar_month(issue):02d}.nc")):
        forecasts = _cached(path) if not models or path.parent.name.lower() in models else None
        if forecasts is not None and issue in forecasts["init"].values:
            found[path.parent.name] = forecasts.sel(init=slice(None, issue))
    return found
