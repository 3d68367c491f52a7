"""Columns under their own dates, for work that needs days and not monthly means."""

import numpy as np
import xarray as xr

from tradewind.data.tabular.codes import without_codes
from tradewind.data.tabular.labels import parse_label
from tradewind.data.tabular.records import Column
from tradewind.data.tabular.stations import PLACE, degrees
from tradewind.errors import InputError


def dated_columns(columns: list[Column], given_name: str = "") -> dict[str, xr.DataArray]:
    """Each under the file's own label."""
    columns = [column for column in columns if np.isfinite(column.values).any()]
    if not columns:
        raise InputError("it holds no values. Check that the export or download finished.")
    arrays = {}
    for number, column in enumerate(columns, 1):
        name = given_name if given_name and len(columns) == 1 else parse_label(column.label).name
        name = name or f"column_{number}"
        if name in arrays:
            raise InputError(f"two columns hold {name}. Give each column its own name in the header.")
        arrays[name] = _series(column).rename(name)
    return arrays


def place_in(name: str) -> tuple[float, float]:
    """The latitude and longitude in a name such as ``0n140w``; NaN if it has none."""
    if not (match := PLACE.search(name)):
        return np.nan, np.nan
    return degrees(match[1] + match[2]), degrees(match[3] + match[4]) % 360


def _series(column: Column) -> xr.DataArray:
    times = column.stamps.times()
    order = np.argsort(times, kind="stable")
    if (repeats := times[order][1:] == times[order][:-1]).any():
        rows = order[repeats.argmax() :][:2]
        raise column.repeat_error(rows, str(times[rows[0]])[:10])
    values = without_codes(column.values, column.missing)[order]
    attrs = {"units": column.units, "long_name": " ".join(column.titles), **column.attrs}
    return column.as_array(values, "time", times[order]).assign_attrs(attrs)
