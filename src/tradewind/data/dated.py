"""Columns under their own dates, for work that needs days and not monthly means."""

import re

import numpy as np
import xarray as xr

from tradewind.data.codes import without_codes
from tradewind.data.labels import parse_label
from tradewind.data.records import Column
from tradewind.errors import InputError
from tradewind.indices import plain

PLACE = re.compile(
    r"(?<![\d.])(\d+(?:\.\d+)?)°? ?([ns])[ _,]*(\d+(?:\.\d+)?)°? ?([ew])(?![a-z])", re.IGNORECASE
)
_AXES = (re.compile(r"lat(itude)?"), re.compile(r"lon(g|gitude)?"))


def dated_columns(columns: list[Column], given_name: str = "") -> dict[str, xr.DataArray]:
    """Each under the file's own label. Beside latitude and longitude, each is a field at stations."""
    columns = [column for column in columns if np.isfinite(column.values).any()]
    if not columns:
        raise InputError("it holds no values. Check that the export or download finished.")
    lat, lon = (next((c for c in columns if axis.fullmatch(plain(c.label))), None) for axis in _AXES)
    arrays = {}
    for number, column in enumerate(columns, 1):
        name = given_name if given_name and len(columns) == 1 else parse_label(column.label).name
        name = name or f"column_{number}"
        if name in arrays:
            raise InputError(f"two columns hold {name}. Give each column its own name in the header.")
        if lat is None or lon is None:
            arrays[name] = _series(column).rename(name)
        elif column is not lat and column is not lon:
            arrays[name] = _at_stations(column, lat.values, lon.values).rename(name)
    return arrays


def place_in(name: str) -> tuple[float, float]:
    """The latitude and longitude in a name such as ``0n140w``; NaN if it has none."""
    if not (match := PLACE.search(name)):
        return np.nan, np.nan
    south, west = match[2].lower() == "s", match[4].lower() == "w"
    return (-1) ** south * float(match[1]), (-1) ** west * float(match[3]) % 360


def _series(column: Column) -> xr.DataArray:
    times = column.stamps.times()
    order = np.argsort(times, kind="stable")
    _refuse_repeats(column, order, times[order][1:] == times[order][:-1])
    values = without_codes(column.values, column.missing)[order]
    attrs = {"units": column.units, "long_name": " ".join(column.titles), **column.attrs}
    return xr.DataArray(values, {"time": times[order], **column.axes}, ["time", *column.axes], attrs=attrs)


def _at_stations(column: Column, lat: np.ndarray, lon: np.ndarray) -> xr.DataArray:
    if not np.all((np.abs(lat) <= 90) & (np.abs(lon) <= 360)):
        raise InputError("some rows have no latitude and longitude on the globe. Give both in every row.")
    places, station = np.unique(np.column_stack([lat, lon % 360]), axis=0, return_inverse=True)
    times, row = np.unique(column.stamps.times(), return_inverse=True)
    if len(times) * len(places) > 100 * len(row):
        raise InputError("its positions wander from row to row. Give each station's nominal position.")
    slots = row * len(places) + station.ravel()
    order = np.argsort(slots, kind="stable")
    _refuse_repeats(column, order, np.diff(slots[order]) == 0)
    values = np.full((len(times), len(places)), np.nan)
    values.flat[slots] = without_codes(column.values, column.missing)
    coords = {"time": times, "lat": ("station", places[:, 0]), "lon": ("station", places[:, 1])}
    return xr.DataArray(values, coords, ["time", "station"], attrs={"units": column.units})


def _refuse_repeats(column: Column, order: np.ndarray, repeats: np.ndarray) -> None:
    if repeats.any():
        rows = order[repeats.argmax() :][:2]
        raise column.repeat_error(rows, str(column.stamps.take(rows).times()[0])[:10])
