"""Writes netCDF files that follow the CF conventions."""

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK, NetCDF4DataStore

from tradewind import timeline, units
from tradewind._version import __version__

CONVENTIONS = "CF-1.11"
CHUNK_BYTES = 2**20
_ORIGINAL = "original_"  # before the name of an attribute whose value CF does not allow

_AXES = {
    "time": {"standard_name": "time"},
    "init": {"standard_name": "forecast_reference_time"},
    "lat": {"standard_name": "latitude", "units": "degrees_north"},
    "lon": {"standard_name": "longitude", "units": "degrees_east"},
    "latitude": {"standard_name": "latitude", "units": "degrees_north"},
    "longitude": {"standard_name": "longitude", "units": "degrees_east"},
    "member": {"standard_name": "realization", "units": "1"},
    "depth": {"standard_name": "depth", "units": "m", "positive": "down"},
    "height": {"standard_name": "height", "units": "m", "positive": "up"},
    "pressure": {"standard_name": "air_pressure", "units": "hPa"},
}
# A provider's standard name may be misspelt, or no longer fit a sum or an anomaly. These are known to fit.
_STANDARD_NAMES = {
    "forecast_period": "months|days|hours",
    "sea_surface_temperature|air_temperature|surface_temperature|sea_water_potential_temperature": "degC|K",
    "lwe_precipitation_rate": "mm/day|mm/month",
    "lwe_thickness_of_precipitation_amount|sea_surface_height_above_geoid": "[cm]?m",
    "air_pressure_at_mean_sea_level": "h?Pa",
    "eastward_wind|northward_wind": "m s-1|m/s",
}
_SYMBOL = (
    r"(?:[kcmh]?(?:m|g|s|Pa|W|J|N|K|bar)|deg[CF]|dyne|percent|%|(?:milli|centi|kilo)?(?:meter|metre|bar)s?"
    r"|(?:second|minute|hour|day|week|month|year|degree|knot)s?|degrees?_(?:north|east)|inch(?:es)?|h|d|yr)"
)
_FACTOR = rf"(?:{_SYMBOL}(?:(?:\^|\*\*)?-?\d)?|\d+(?:\.\d+)?(?:e-?\d+)?)"
_UDUNITS = re.compile(rf"{_FACTOR}(?:(?: ?/ ?| ){_FACTOR})*")


def write_netcdf(dataset: xr.Dataset, path: Path) -> None:
    """Write a dataset as CF netCDF, adding what the conventions ask for.

    Parameters
    ----------
    dataset
        Any result. Plain ``xarray.open_dataset`` gives back its names, labels and values.
    path
        The file to write.
    """
    dataset = _with_bounds(_ordered(dataset.drop_encoding()))
    # CF wants other axes before time, unless time is the record dimension.
    unlimited = {
        dim
        for variable in dataset.variables.values()
        for k, dim in enumerate(variable.dims)
        if holds_dates(dataset[dim].variable) and set(variable.dims[k + 1 :]) - {"lat", "lon", "bounds"}
    }
    encoding = {}
    for name, variable in dataset.variables.items():
        variable.attrs = described(name, variable.attrs, variable.dtype, is_coordinate=name in dataset.coords)
        encoding[name] = _encoding(variable, is_axis=name in dataset.dims or name == "time_bounds")
        if unlimited & set(variable.dims) and variable.size and variable.dtype.kind in "fiubM":
            along = next(k for k, dim in enumerate(variable.dims) if dim in unlimited)
            encoding[name]["chunksizes"] = chunk_sizes(variable.shape, variable.dtype.itemsize, along)
    if "time_bounds" in dataset:
        dataset["time_bounds"].attrs = {}
    dataset.attrs = {
        "title": "Results from Tradewind",
        **_storable(dataset.attrs),
        "Conventions": CONVENTIONS,
    }
    dataset.attrs.setdefault("history", f"Written by Tradewind {__version__}")
    dataset.attrs.pop("standard_name_vocabulary", None)
    options: dict[str, Any] = {"encoding": encoding, "unlimited_dims": sorted(map(str, unlimited))}
    with _small_chunk_cache():
        if any(variable.chunks for variable in dataset.variables.values()):
            dataset.to_netcdf(path, engine="netcdf4", **options)
        else:  # `to_netcdf` would spend a tenth of a second on importing Dask's client, to choose a lock
            with closing(
                NetCDF4DataStore.open(str(Path(path).expanduser()), "w", lock=NETCDF4_PYTHON_LOCK)
            ) as store:
                dataset.dump_to_store(store, **options)


@contextmanager
def _small_chunk_cache() -> Iterator[None]:
    """Each chunk is written once, so the library's cache of 64 MB a variable would only take memory."""
    import netCDF4

    usual = netCDF4.get_chunk_cache()
    netCDF4.set_chunk_cache(CHUNK_BYTES)
    try:
        yield
    finally:
        netCDF4.set_chunk_cache(*usual)


def described(
    name: Hashable, attrs: Mapping[Any, Any], dtype: np.dtype, *, is_coordinate: bool = False
) -> dict[str, Any]:
    """A variable's attributes, completed for CF.

    Units and standard names that CF may not know are stored as ``original_units`` and the like.
    """
    attrs, is_dates = _storable(attrs), dtype.kind == "M" or name in ("time", "init")
    if "units" in attrs:
        stated = str(attrs["units"]).strip()
        attrs["units"] = units.temperature_scale(stated) or re.sub(r"\bdyn\b", "dyne", stated)
        if not _UDUNITS.fullmatch(attrs["units"]) and " since " not in stated:
            attrs[f"{_ORIGINAL}units"] = attrs.pop("units")
    standard = str(attrs.get("standard_name", ""))
    axis = next((axis for axis in _AXES.values() if axis["standard_name"] == standard), _AXES.get(str(name)))
    if axis and is_coordinate and (is_dates or dtype.kind in "fiu"):
        attrs = axis | attrs | {"standard_name": axis["standard_name"]}
    elif standard and not any(
        re.fullmatch(names, standard) and re.fullmatch(fitting_units, attrs.get("units", ""))
        for names, fitting_units in _STANDARD_NAMES.items()
    ):
        attrs[f"{_ORIGINAL}standard_name"] = attrs.pop("standard_name")
    if str(attrs.get("standard_name")).endswith("temperature"):
        kind = "difference" if "base_period" in attrs else "unknown"
        attrs["units_metadata"] = f"temperature: {kind}"
    if attrs.get("standard_name") == "time" and dtype.kind == "M":
        attrs["units_metadata"] = "leap_seconds: none"
    if "standard_name" not in attrs:
        attrs.setdefault("long_name", str(name).replace("_", " "))
    if is_coordinate and attrs.get("bounds") != "time_bounds":
        attrs.pop("bounds", None)
    return {key: value for key, value in attrs.items() if not (isinstance(value, str) and not value)}


def with_original_attrs(attrs: Mapping[Any, Any]) -> dict[Any, Any]:
    """A variable's attributes, with those that `described` renamed put back."""
    original = {key: attrs[_ORIGINAL + key] for key in ("units", "standard_name") if _ORIGINAL + key in attrs}
    # CMIP's files use these names for what a value was before it was converted.
    return dict(attrs) if "history" in attrs or "original_name" in attrs else original | dict(attrs)


def chunk_sizes(shape: tuple[int, ...], itemsize: int, along: int = 0) -> tuple[int, ...]:
    """Chunks of about a megabyte along the unlimited dimension. The library's default, one step, is slow."""
    record = itemsize * int(np.prod(shape)) // max(shape[along], 1)
    return (*shape[:along], max(min(CHUNK_BYTES // record, shape[along]), 1), *shape[along + 1 :])


def _storable(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """Attributes that can be stored: netCDF has no booleans or None, and CF forbids some empty texts."""
    return {
        str(key): int(value) if isinstance(value, bool | np.bool_) else value
        for key, value in attrs.items()
        if value is not None and not (key in ("title", "source", "comment", "history") and not str(value))
    }


def holds_dates(variable: xr.Variable | xr.DataArray) -> bool:
    """Whether the values are NumPy or cftime dates."""
    if variable.dtype.kind == "O" and variable.size:
        return hasattr(variable.values.flat[0], "daysinmonth")
    return variable.dtype.kind == "M"


def _ordered(dataset: xr.Dataset) -> xr.Dataset:
    """With latitude and longitude last, and every axis of numbers rising or falling."""
    unsorted = [
        dim
        for dim, index in dataset.indexes.items()
        if index.dtype.kind in "fiuM" and not (index.is_monotonic_increasing or index.is_monotonic_decreasing)
    ]
    dataset = dataset.sortby(unsorted) if unsorted else dataset
    grid = [dim for dim in ("lat", "lon") if dim in dataset.dims]
    return dataset.assign(
        {name: v.variable.transpose(..., *grid, missing_dims="ignore") for name, v in dataset.items()}
    )


def _with_bounds(dataset: xr.Dataset) -> xr.Dataset:
    """Add time bounds for seasonal values. That is possible only if all have the same window."""
    windows = {int(array.attrs.get("window", 1)) for array in dataset.values() if "time" in array.dims}
    if len(windows) != 1 or windows == {1} or dataset["time"].dtype.kind != "M":
        return dataset
    window = windows.pop()
    first = timeline.months_of(dataset["time"].values) - timeline.stamp_of(0, window)
    edges = timeline.first_days(first[:, None] + np.array([0, window]))
    time = dataset["time"].assign_attrs(bounds="time_bounds").variable
    return dataset.assign_coords(time=time).assign(time_bounds=(("time", "bounds"), edges))


def _encoding(variable: xr.Variable, is_axis: bool) -> dict[str, Any]:
    encoding: dict[str, Any] = {"_FillValue": None} if is_axis else {}
    if variable.dtype.kind == "M":
        times = variable.values[~np.isnat(variable.values)]
        step = "days" if np.all(times == times.astype("datetime64[D]")) else "seconds"
        encoding |= {"units": f"{step} since 1950-01-01", "calendar": "proleptic_gregorian"}
        return encoding | {"dtype": "f8"}
    if holds_dates(variable):
        return encoding | {"units": "days since 0001-01-01", "dtype": "f8"}
    if variable.dtype.kind in "OUT" and is_axis:
        # A coordinate variable must hold numbers. Characters make labels, which xarray still indexes.
        return {"dtype": "S1"}
    if variable.dtype == np.int64 and variable.size and abs(variable).max() < 2**31:
        return encoding | {"dtype": "i4"}
    return encoding
