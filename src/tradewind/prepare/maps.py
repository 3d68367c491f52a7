"""Fields as the map models take them: a few known channels, all on one 5° grid."""

import re
from collections.abc import Mapping

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.prepare import gaps, ocean_indices, regions
from tradewind.prepare.climatology import months_along
from tradewind.prepare.regridding import regrid

CHANNELS = {
    "sst": "SST",
    "heat": "heat content",
    "ssh": "sea level",
    "u": "zonal wind",
    "v": "meridional wind",
    "slp": "pressure",
}
SPACING, SOUTH, NORTH = 5.0, -55, 60
UPPER_OCEAN = 300.0  # metres
_OCEAN_TEMPERATURE = re.compile(r"thetao|pottmp|votemper|temp|to", re.IGNORECASE)


def map_name(channel: str) -> str:
    """The name under which a channel's map is among a model's inputs."""
    return f"{channel}_map"


def is_map(name: str) -> bool:
    """Whether an input is one of those maps."""
    return name in map(map_name, CHANNELS)


def maps_of(fields: Mapping[str, xr.DataArray]) -> dict[str, xr.DataArray]:
    """``sst_map`` and the like, loaded, from whichever fields are such channels on a grid."""
    by_name = {}
    for channel, field in ocean_indices.chosen_fields(fields).items():
        if map_name(channel) in fields or field.ndim != 3 or field.attrs.get("window", 1) > 1:
            continue
        coarse = regrid(field, SPACING).sel(lat=slice(SOUTH, NORTH))
        if coarse.sizes["lat"] > 1 < coarse.sizes["lon"]:
            coarse = _loaded(coarse, field)
            attrs = {key: value for key, value in field.attrs.items() if key != "standard_name"}
            coarse.attrs = attrs | {"long_name": f"{SPACING:g}° map of {field.name}"}
            by_name[map_name(channel)] = coarse.astype(np.float32).rename(map_name(channel))
    return by_name


def _loaded(coarse: xr.DataArray, field: xr.DataArray) -> xr.DataArray:
    """Compute a coarse map. If the field's coverage changes, its anomalies are averaged, not its totals."""
    axis, space = str(field.dims[0]), regions.space_dims(field)
    count = field.count(space)
    loaded = xr.Dataset({"map": coarse, "count": count}).compute()
    if loaded["count"].min() == loaded["count"].max() or axis in space:
        return loaded["map"]
    places = {name: field[name].variable for name in ("lat", "lon")}

    def mean(values: np.ndarray) -> np.ndarray:
        return regrid(xr.DataArray(values, places, field.dims), SPACING).sel(lat=slice(SOUTH, NORTH)).values

    return loaded["map"].copy(data=gaps.spatial_means(field.data, months_along(field, axis), mean))


def with_heat_content(fields: Mapping[str, xr.DataArray]) -> dict[str, xr.DataArray]:
    """Replace ocean temperature at several depths by ``t300``, its mean over the top 300 m."""
    layered = [name for name in fields if _OCEAN_TEMPERATURE.fullmatch(name) and _depth_dims(fields[name])]
    rest = {name: field for name, field in fields.items() if name not in layered}
    return rest | {"t300": upper_mean(fields[layered[0]]).rename("t300")} if layered else rest


def upper_mean(field: xr.DataArray, depth: float = UPPER_OCEAN) -> xr.DataArray:
    """Average the upper ocean, weighting each level by the thickness of its layer.

    Layers meet halfway between levels. Where the sea is shallower, the mean is of the levels that it has.

    Parameters
    ----------
    field
        Values with one axis of depth, in metres or, if its units say so, in centimetres.
    depth
        The depth to average down to, in metres.

    Returns
    -------
    xarray.DataArray
        The mean, in the field's units.

    Raises
    ------
    InputError
        If the levels do not reach from near the surface to that depth.
    """
    if len(axes := _depth_dims(field)) != 1:
        raise InputError(f"{field.name} needs one axis of depth, beside time and space. It has {field.dims}.")
    field = field.sortby(abs(field[axes[0]]))
    is_in_centimetres = str(field[axes[0]].attrs.get("units", "")).lower().startswith(("cm", "centi"))
    levels = np.abs(field[axes[0]].values) / (100 if is_in_centimetres else 1)
    edges = np.append(0, regions.edges(levels)[1:])
    if edges[-1] < depth or levels[0] > 50:
        raise InputError(
            f"{field.name} has levels from {levels[0]:g} to {levels[-1]:g} m. "
            f"Give those from the surface to {depth:g} m."
        )
    thickness = np.diff(np.minimum(edges, depth))
    upper = field.isel({axes[0]: slice(np.count_nonzero(thickness))})
    mean = upper.weighted(xr.DataArray(thickness[thickness > 0], dims=axes)).mean(axes, keep_attrs=True)
    mean.attrs.pop("standard_name", None)
    return mean.assign_attrs(long_name=f"Heat content, as the mean temperature of the top {depth:g} m")


def _depth_dims(field: xr.DataArray) -> list[str]:
    others = ("time", "year", "member", *regions.space_dims(field))
    return [str(dim) for dim in field.dims if dim not in others]
