"""Writes netCDF files that follow the CF conventions."""

from pathlib import Path

import xarray as xr


def write_netcdf(dataset: xr.Dataset, path: Path) -> None:
    days = {"units": "days since 1950-01-01", "calendar": "proleptic_gregorian"}
    encoding = {
        name: dict(days) for name, variable in dataset.variables.items() if variable.dtype.kind == "M"
    }
    dataset.to_netcdf(path, engine="netcdf4", encoding=encoding)
