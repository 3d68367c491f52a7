"""Takes the series out of netCDF files and xarray or pandas objects."""

import contextlib

import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data.gridded.time_axis import DatedDataset
from tradewind.data.tabular.columns import Column
from tradewind.errors import InputError

MAX_VALUES = 50_000_000
KEPT_ATTRS = ("base_period", "base_end", "caveat", "credit", "lead", "simulated", "mean_of")


def as_dataset(data: xr.Dataset | xr.DataArray | pd.DataFrame | pd.Series) -> xr.Dataset:
    """A dataset from any xarray or pandas object. A pandas index of dates becomes ``time``."""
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
    if not isinstance(data, xr.Dataset | xr.DataArray):
        raise InputError(
            f"A {type(data).__name__} is not a source of data. "
            "Give a file, or an xarray or pandas object with dates."
        )
    return data.to_dataset(name=data.name or "series") if isinstance(data, xr.DataArray) else data


def with_stations(dataset: xr.Dataset) -> xr.Dataset:
    """Label the ``station`` axis with the names that CF keeps in a variable of their own."""
    for key, names in dataset.variables.items():
        if names.ndim == 1 and (key == "station_name" or names.attrs.get("cf_role") == "timeseries_id"):
            if "station" in dataset.indexes and key in dataset.coords:
                break
            labels = [n.decode(errors="replace") if isinstance(n, bytes) else str(n) for n in names.values]
            dataset = dataset.drop_vars([key])
            if names.dims != ("station",):
                dataset = dataset.rename({names.dims[0]: "station"})
            is_labelled = "station" in dataset.indexes
            coordinate = "station_name" if is_labelled else "station"
            return dataset.assign_coords({coordinate: ("station", [label.strip() for label in labels])})
    return dataset


def columns_of(dated: DatedDataset) -> list[Column]:
    """Every numeric variable that runs along time."""
    dataset, axis, stamps = dated.dataset, dated.axis, dated.stamps
    arrays = {
        str(name): array
        for name, array in dataset.data_vars.items()
        if axis in array.dims and array.dtype.kind in "fiu" and name not in ("year", "month")
    }
    if sum(array.size for array in arrays.values()) > MAX_VALUES:
        raise InputError(f"it holds more than {MAX_VALUES:,} values. Give a file of indices.")
    columns = []
    for name, array in arrays.items():
        single = [dim for dim in array.dims if dim not in (axis, "station") and array.sizes[dim] == 1]
        array = array.squeeze(single, drop=True).transpose(axis, ...)
        window = int(array.attrs.get("window", stamps.window))
        column = Column(name, array.values.astype(float), stamps._replace(window=window))
        column.titles = [
            str(text) for text in (array.attrs.get("long_name"), dataset.attrs.get("title")) if text
        ]
        column.units = str(array.attrs.get("units", ""))
        column.axes = {str(dim): array[dim].values for dim in array.dims[1:]}
        column.attrs = {key: array.attrs[key] for key in KEPT_ATTRS if key in array.attrs}
        columns.append(column)
    return columns


def with_labels(series: xr.DataArray, dated: DatedDataset) -> xr.DataArray:
    """Restore the coordinates that a `Column` cannot carry: stations' names and forecasts' starts."""
    coords = dated.dataset.coords
    if "station_name" in coords and "station" in series.dims:
        series = series.assign_coords(station_name=("station", coords["station_name"].values))
    if "start" in coords and coords["start"].dims == (dated.axis,):
        starts = pd.Series(coords["start"].values, timeline.first_days(dated.stamps.months))
        if starts.index.is_unique and series["time"].dtype.kind == "M":
            series = series.assign_coords(start=("time", starts.reindex(series["time"].values).values))
    return series
