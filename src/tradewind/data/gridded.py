"""Opens one latitude–longitude field from a netCDF file."""

import re
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import labelled
from tradewind.errors import InputError

_AXES = {"lat": r"lat(itude)?|degrees?_?n(orth)?", "lon": r"lon(gitude)?|degrees?_?e(ast)?"}


def open_field(source: str | Path | xr.DataArray, names: str, what: str) -> xr.DataArray:
    """The only field in a file, or the one whose name matches ``names``, as ``(time, lat, lon)``.

    Its times are the first days of their months, and its longitudes rise from 0 to 360.
    """
    try:
        dataset = (
            labelled.as_dataset(source)
            if isinstance(source, xr.DataArray)
            else labelled.open_netcdf(Path(source))
        )
        fields = [name for name, array in dataset.data_vars.items() if array.ndim >= 3]
        chosen = [name for name in fields if re.fullmatch(names, str(name), re.IGNORECASE)] or fields
        if len(chosen) != 1:
            raise InputError(f"it has {len(chosen)} fields that could be the {what}. Keep only that one.")
        time = labelled.time_axis(dataset)
        field = dataset[chosen[0]].squeeze(drop=True)
        field = field.assign_coords({time: timeline.first_days(labelled.stamps_of(dataset, time).months)})
        field = field.rename({time: "time", **{_axis(field, axis): axis for axis in _AXES}})
        if field.ndim > 3:
            raise InputError(f"its {what} has the dimensions {field.dims}. Select one level or member.")
    except InputError as error:
        raise InputError(f"{what if isinstance(source, xr.DataArray) else source}: {error}") from error
    longitudes, columns = np.unique(field["lon"].values % 360, return_index=True)
    return field.isel(lon=columns).assign_coords(lon=longitudes).sortby("lat").transpose("time", "lat", "lon")


def _axis(field: xr.DataArray, axis: str) -> str:
    for dim in field.dims:
        if any(
            re.fullmatch(_AXES[axis], str(clue), re.IGNORECASE)
            for clue in (dim, field[dim].attrs.get("units"))
        ):
            return str(dim)
    raise InputError(f"it has no {axis} axis. Put it on a latitude–longitude grid.")
