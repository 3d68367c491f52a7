"""Takes the series out of netCDF files and xarray or pandas objects."""

import contextlib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data import dates
from tradewind.data.dates import Stamps
from tradewind.data.records import Column
from tradewind.errors import InputError

MAX_VALUES = 50_000_000
KEPT_ATTRS = ("base_period", "base_end", "caveat", "credit", "simulated")


def open_lazily(path: Path) -> xr.Dataset:
    """A netCDF file or a Zarr folder, with its times as they are stored."""
    kind, options = (
        ("Zarr store", {"engine": "zarr", "consolidated": False})
        if path.is_dir()
        else ("netCDF file", {"engine": "netcdf4"})
    )
    try:
        return xr.open_dataset(path, decode_times=False, decode_timedelta=False, cache=False, **options)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"it is not a sound {kind} ({error}). Download or write it again.") from error


def as_dataset(data: xr.Dataset | xr.DataArray | pd.DataFrame | pd.Series) -> xr.Dataset:
    if isinstance(data, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(data).rename(columns=str)
        if isinstance(frame.index, pd.PeriodIndex):
            frame = frame.to_timestamp()
        if not isinstance(frame.index, pd.DatetimeIndex):
            raise InputError("The table's index is not dates. Use set_index on its column of dates.")
        for name in frame.select_dtypes(exclude="number"):
            with contextlib.suppress(ValueError, TypeError):  # numbers held as text or objects
                frame[name] = pd.to_numeric(frame[name]).astype(float)
        return xr.Dataset.from_dataframe(frame.tz_localize(None).rename_axis("time"))
    return data.to_dataset(name=data.name or "series") if isinstance(data, xr.DataArray) else data


def columns_of(dataset: xr.Dataset) -> list[Column]:
    """Every numeric variable that runs along time."""
    axis = time_axis(dataset)
    stamps, bounds = stamps_of(dataset, axis), _bounds(dataset[axis])
    arrays = {
        str(name): array
        for name, array in dataset.data_vars.items()
        if axis in array.dims and array.dtype.kind in "fiu" and name not in (bounds, "year", "month")
    }
    if sum(array.size for array in arrays.values()) > MAX_VALUES:
        raise InputError(f"it holds more than {MAX_VALUES:,} values. Give a file of indices.")
    columns = []
    for name, array in arrays.items():
        array = array.squeeze([dim for dim in array.dims if dim != axis and array.sizes[dim] == 1], drop=True)
        array = array.transpose(axis, ...)
        column = Column(
            name, array.values.astype(float), stamps._replace(window=int(array.attrs.get("window", 1)))
        )
        column.titles = [
            str(text) for text in (array.attrs.get("long_name"), dataset.attrs.get("title")) if text
        ]
        column.units = str(array.attrs.get("units", ""))
        column.axes = {str(dim): array[dim].values for dim in array.dims[1:]}
        column.attrs = {key: array.attrs[key] for key in KEPT_ATTRS if key in array.attrs}
        columns.append(column)
    return columns


def time_axis(dataset: xr.Dataset) -> str:
    for name in dataset.dims:
        coord = dataset[name]
        is_dates = coord.dtype.kind == "M" or " since " in str(coord.attrs.get("units", ""))
        if coord.size and (is_dates or str(name).lower() in ("time", "t", "date")):
            return str(name)
    if "year" in dataset.dims and "month" not in dataset.dims:
        return "year"
    raise InputError("it has no time axis. Give its series a dimension of dates named 'time'.")


def holds_years(time: xr.DataArray) -> bool:
    """Whether an axis counts plain years, as one of seasonal means does."""
    if time.dtype.kind not in "iuf" or " since " in str(time.attrs.get("units", "")):
        return False
    return bool(
        np.all(time.values % 1 == 0) and (time.name == "year" or 1000 < time.min() <= time.max() < 3000)
    )


def stamps_of(dataset: xr.Dataset, axis: str) -> Stamps:
    time, bounds = dataset[axis], _bounds(dataset[axis])
    return _stamps(_centred(time, dataset[bounds]) if bounds in dataset.variables else time)


def _bounds(time: xr.DataArray) -> str:
    return time.attrs.get("bounds") or time.encoding.get("bounds", "")


def _centred(time: xr.DataArray, bounds: xr.DataArray) -> xr.DataArray:
    """Some climate models stamp a mean at the end of its month."""
    first, last = bounds.transpose(*time.dims, ...).values.T
    return xr.DataArray(first + (last - first) / 2, attrs=time.attrs)


def _stamps(time: xr.DataArray) -> Stamps:
    values, units = time.values, str(time.attrs.get("units", ""))
    if pd.isna(values).any():
        raise InputError(
            f"step {int(pd.isna(values).argmax()) + 1} of its time axis has no date. Drop that step."
        )
    if units.startswith("months since"):
        origin = timeline.parse_month(units.split()[2])
        return Stamps.monthly(origin + np.floor(values + 1e-3).astype(np.int64))
    if " since " in units:
        try:
            # Model years before 1582 decode well, but with a warning.
            with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
                decoded = xr.decode_cf(xr.Dataset(coords={"time": ("time", values, time.attrs)}))
                return Stamps.of(decoded["time"].values)
        except ValueError as error:
            raise InputError(
                f"its time units, {units!r}, are not understood. Use 'days since DATE'."
            ) from error
    if values.dtype.kind == "M" or hasattr(values[0], "daysinmonth"):
        return Stamps.of(values)
    if values.dtype.kind in "iuf" and values.min() < 1000:
        raise InputError("its time axis has numbers but no units. Add units such as 'days since 1950-01-01'.")
    return dates.from_cells([str(value).removesuffix(".0") for value in values], range(1, len(values) + 1))
