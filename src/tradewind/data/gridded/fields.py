"""Opens gridded data as providers serve them, lazily, so that a file larger than memory works."""

import math
import re

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.gridded import field_values
from tradewind.data.gridded.leads import with_lead
from tradewind.data.gridded.time_axis import DatedDataset, fractional_months, time_axis
from tradewind.data.selection import Selection
from tradewind.data.tabular import columns
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError
from tradewind.prepare import regions

CHUNK_BYTES = 2**24
MAX_CELLS, MAX_STEP_BYTES = 10**9, 2**31
_AXES = {
    "lat": (r"(nav_|t)?lat(itude)?|y", r"degrees?_?n(orth)?"),
    "lon": (r"(nav_|t)?lon(gitude|g)?|x", r"degrees?_?e(ast)?"),
}
_STANDARD_NAMES = {"lat": "latitude", "lon": "longitude"}
MEMBER = re.compile(r"number|realization|member_id|ens|ensemble|m", re.IGNORECASE)
_MEANING_ATTRS = ("long_name", "standard_name", "units", "window", "lead", "base_period", "mean_of")
_ORIGIN_ATTRS = ("credit", "source", "sha256", "downloaded", "simulated")


def gridded_names(dataset: xr.Dataset, time: str = "") -> list[str]:
    """The variables that vary in time and have a latitude and a longitude."""
    lat, lon = (_coordinate(dataset, axis) for axis in _AXES)
    if lat is None or lon is None:
        return []
    if dataset[lat].size * dataset[lon].size == 1 and dataset[lat].dims != ("station",):
        return []
    needed = {time or time_axis(dataset), *dataset[lat].dims, *dataset[lon].dims} & set(dataset.dims)
    return [
        str(name)
        for name, array in dataset.data_vars.items()
        if needed <= set(array.dims) and array.dtype.kind in "fiu" and name not in (lat, lon)
    ]


def fields_of(dated: DatedDataset, selection: Selection) -> dict[str, xr.DataArray]:
    """Each field as monthly ``(time, ..., lat, lon)``, with latitude rising and temperatures in °C."""
    dataset, time, stamps = dated.dataset, dated.axis, dated.stamps
    names = [name for name in gridded_names(dataset, time) if selection.wants(name)]
    if not names:
        return {}
    axes = {_coordinate(dataset, axis): axis for axis in _AXES}
    cells = math.prod(dataset.sizes[dim] for dim in {dim for axis in axes for dim in dataset[axis].dims})
    if cells > MAX_CELLS:
        raise InputError(f"its grid has more than {MAX_CELLS:,} cells. Give a coarser one.")
    rows = selection.rows(stamps.months)
    fields = {}
    for name in names:
        field = dataset.set_coords(list(axes))[name].isel({time: _as_slice(rows)})
        wanted = {*axes, *field.dims, "start", "station_name"} - {time}
        unwanted = [coord for coord in field.coords if coord not in wanted]
        field = _in_standard_form(field.drop_vars(unwanted).rename({time: "time", **axes}))
        if selection.box is not None:
            field = regions.cut(field, selection.box)
        elif selection.latitudes and regions.is_regular(field):
            band = field.sel(lat=slice(*selection.latitudes))
            field = band if band.size else field
        per_step = max(field.nbytes // max(field.sizes["time"], 1), 1)
        if per_step > MAX_STEP_BYTES:
            raise InputError(
                f"{name} holds more than {MAX_STEP_BYTES >> 30} GB at each time. Choose a box or a level."
            )
        if stamps.window > 1:
            field.attrs.setdefault("window", stamps.window)
        chunks = dict.fromkeys(field.dims, -1) | {"time": max(CHUNK_BYTES // per_step, 1)}
        field = field_values.cleaned(field.chunk(chunks))
        # ERA5 keeps final and preliminary months in separate layers, each NaN where the other has values.
        field = field.mean("expver", keep_attrs=True) if "expver" in field.dims else field
        field = (_at_own_dates if selection.as_dated else _monthly)(field, stamps.take(rows))
        if dated.is_yearly:
            years = timeline.year_of(np.sort(stamps.months[rows]))
            field = field.rename(time="year").assign_coords(year=years)
        fields[name] = field
    return fields


def joined(parts: list[xr.DataArray]) -> xr.DataArray:
    """One field from files that each hold some months."""
    parts = [part for part in parts if part.size] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if any("time" not in part.dims for part in parts):
        raise InputError(
            f"its files give {parts[0].name} by year, and only months are joined. Read them apart."
        )
    first = parts[0]
    if any(part.attrs.get("window", 1) != first.attrs.get("window", 1) for part in parts):
        raise InputError(f"its files give {first.name} over periods of different lengths. Read them apart.")
    if any(part.attrs.get("units") != first.attrs.get("units") for part in parts):
        raise InputError(f"its files give {first.name} in different units. Read them apart.")
    try:
        whole = xr.concat(parts, "time", join="exact", coords="minimal", compat="override").sortby("time")
    except ValueError as error:
        raise InputError(f"its files have {first.name} on different grids. Read them apart.") from error
    if len(twice := whole["time"].values[whole.indexes["time"].duplicated()]):
        when = timeline.iso(timeline.months_of(twice)[0])
        raise InputError(f"{when} is in two of its files. Sources are never spliced, so keep one of them.")
    notes = dict.fromkeys(note for part in parts for note in part.attrs.get("notes", "").splitlines())
    whole.attrs = {key: value for key, value in whole.attrs.items() if key != "lead"}
    return with_lead(whole.assign_attrs(notes="\n".join(notes)) if notes else whole)


def _as_slice(rows: np.ndarray) -> slice | np.ndarray:
    """The rows as a slice if they are consecutive, since a slice is read without a copy."""
    for step in (1, -1):
        if len(rows) and np.all(np.diff(rows) == step):
            return slice(rows[0], None if rows[-1] + step < 0 else rows[-1] + step, step)
    return rows


def _coordinate(dataset: xr.Dataset, axis: str) -> str | None:
    """The variable for ``lat`` or ``lon``. A curvilinear grid may have both ``x`` and ``longitude``."""
    name_pattern, unit_pattern = _AXES[axis]
    candidates = []
    for name, variable in dataset.variables.items():
        has_units = re.fullmatch(unit_pattern, str(variable.attrs.get("units", "")), re.IGNORECASE)
        is_named = re.fullmatch(name_pattern, str(name), re.IGNORECASE) and len(str(name)) > 1
        is_standard = variable.attrs.get("standard_name") == _STANDARD_NAMES[axis]
        is_bounds = re.search("bnds|bounds|vert", str(name))
        if (has_units or is_named or is_standard) and variable.ndim in (1, 2) and not is_bounds:
            candidates.append((not is_named, name not in dataset.coords, str(name)))
    if candidates:
        return min(candidates)[2]
    # PyCPT and the IRI Data Library call them X and Y, at times with no units.
    x_and_y = [dataset.coords.get(name) for name in ("Y", "X")]
    if all(coord is not None and coord.ndim == 1 and "units" not in coord.attrs for coord in x_and_y):
        is_on_globe = abs(dataset["Y"]).max() <= 90 and abs(dataset["X"]).max() <= 360
        return {"lat": "Y", "lon": "X"}[axis] if is_on_globe else None
    return None


def _in_standard_form(field: xr.DataArray) -> xr.DataArray:
    """Give a field the standard names, order and attributes, and drop dimensions of length one."""
    for axis in _AXES:  # a coordinate may stand on a dimension of another name
        if field[axis].ndim == 1 and field["lat"].dims != field["lon"].dims and axis not in field.dims:
            field = field.swap_dims({field[axis].dims[0]: axis})
    space = ["lat", "lon"] if regions.is_regular(field) else regions.space_dims(field)
    others = [dim for dim in field.dims if dim not in ("time", *space)]
    field = field.isel({dim: 0 for dim in others if field.sizes[dim] == 1}, drop=True)
    field = field.rename(
        {dim: "member" for dim in field.dims if dim in others and MEMBER.fullmatch(str(dim))}
    )
    lat, lon = field["lat"].values.astype(float), field["lon"].values.astype(float) % 360
    if regions.is_regular(field):
        lon, columns = np.unique(lon, return_index=True)
        gaps = np.diff(lon, prepend=lon[-1] - 360)
        # A region that crosses Greenwich keeps negative longitudes, so that it stays in one piece.
        if gaps.max() > 1.5 * np.median(gaps) and (first := int(gaps.argmax())):
            lon, columns = np.concatenate([lon[first:] - 360, lon[:first]]), np.roll(columns, -first)
        rows = np.argsort(lat)
        field, lat = field.isel(lat=_as_slice(rows), lon=_as_slice(columns)), lat[rows]
    coords = {
        "lat": (field["lat"].dims, lat, {"units": "degrees_north"}),
        "lon": (field["lon"].dims, lon, {"units": "degrees_east"}),
    }
    attrs = {key: field.attrs[key] for key in _MEANING_ATTRS + _ORIGIN_ATTRS if key in field.attrs}
    field = field.drop_attrs(deep=False).drop_encoding()
    return field.assign_coords(coords).assign_attrs(attrs).transpose("time", ..., *space)


def _at_own_dates(field: xr.DataArray, stamps: Stamps) -> xr.DataArray:
    field = field.assign_coords(time=stamps.times())
    return field if field.indexes["time"].is_monotonic_increasing else field.sortby("time")


def _monthly(field: xr.DataArray, stamps: Stamps) -> xr.DataArray:
    """On the first of each month. Finer data give the means of complete months."""
    steps = np.abs(np.diff(fractional_months(stamps)))
    if len(np.unique(stamps.months)) == len(stamps.months) and (not len(steps) or steps.max() > 0.5):
        field = field.assign_coords(time=timeline.first_days(stamps.months))
        return field if np.all(np.diff(stamps.months) > 0) else field.sortby("time")
    used = columns.averaged_rows(stamps)
    if not len(used):
        raise InputError(f"{field.name} has no complete month. Give whole months.")
    field = field.isel(time=_as_slice(used)).drop_vars("start", errors="ignore")
    field = field.assign_coords(time=timeline.first_days(stamps.months[used]))
    return field.groupby("time").mean(skipna=False, keep_attrs=True).assign_attrs(columns.step_of(stamps))
