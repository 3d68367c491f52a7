"""Regridding by area overlap, which neither spreads missing values nor erodes coastlines."""

import math
from typing import Any

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.timeline import Floats

MAX_CELLS = 30_000_000
MAX_VALUES = 150_000_000  # in memory at once


def regrid(field: xr.DataArray, grid: float | xr.DataArray | xr.Dataset) -> xr.DataArray:
    """Put a field on another regular grid.

    A new cell is the area-weighted mean of the old cells with values that it overlaps. From a curvilinear
    grid, it is the mean of the cells whose centres it holds, or else the nearest cell.

    Parameters
    ----------
    field
        Values on a regular or curvilinear grid, with any other dimensions.
    grid
        A spacing in degrees, whose multiples become the centres; or data with the new ``lat`` and ``lon``.

    Returns
    -------
    xarray.DataArray
        The field on the new ``lat`` and ``lon``, in its own units.

    Examples
    --------
    >>> field = xr.DataArray(np.ones((11, 21)), {"lat": np.arange(-5, 6), "lon": np.arange(21)})
    >>> dict(regrid(field, 5).sizes)
    {'lat': 3, 'lon': 5}
    """
    dims = regions.space_dims(field)
    if len(dims) < 2:
        raise InputError(f"{field.name} is at stations, which cannot be regridded. Use them as they are.")
    lat, lon = axes_of(field, grid)
    sizes = {dim: max(field.chunksizes.get(dim, [size])) for dim, size in field.sizes.items()}
    cells, maps = len(lat) * len(lon), math.prod(size for dim, size in sizes.items() if dim not in dims)
    if cells > MAX_CELLS or cells * maps > max(MAX_VALUES, math.prod(sizes.values())):
        raise InputError(
            f"On that grid {field.name} would have {maps:,} maps of {cells:,} cells in memory, past the "
            f"limit of {MAX_VALUES:,} values. Choose a coarser grid, a smaller box or fewer years."
        )
    weights = (_by_overlap if regions.is_regular(field) else _by_centres)(field, lat, lon)

    def move(values: Floats) -> Floats:
        flat = values.reshape(-1, weights.shape[1]).T
        total, covered = weights @ np.nan_to_num(flat), weights @ np.isfinite(flat)
        means = np.divide(total, covered, out=np.full(total.shape, np.nan), where=covered > 0)
        return means.T.reshape(*values.shape[:-2], len(lat), len(lon))

    moved = xr.apply_ufunc(
        move,
        field.drop_vars(["lat", "lon"]),
        input_core_dims=[["lat", "lon"] if regions.is_regular(field) else dims],
        output_core_dims=[["lat", "lon"]],
        exclude_dims=set(dims),
        keep_attrs=True,
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {"lat": len(lat), "lon": len(lon)}, "allow_rechunk": True},
    )
    return moved.assign_coords(
        lat=("lat", lat, {"units": "degrees_north"}), lon=("lon", lon, {"units": "degrees_east"})
    )


def axes_of(field: xr.DataArray, grid: float | xr.DataArray | xr.Dataset) -> tuple[Floats, Floats]:
    """The latitudes and longitudes that `regrid` would give."""
    if isinstance(grid, xr.DataArray | xr.Dataset):
        return grid["lat"].values.astype(float), grid["lon"].values.astype(float)
    if not (grid > 0 and 360 * 180 / grid**2 <= MAX_CELLS):
        raise InputError(f"A spacing of {grid}° is not possible. Give one of 0.05° or more.")
    lat, lon = _multiples(field["lat"].values, grid), _multiples(field["lon"].values, grid)
    return lat, lon[lon < lon[0] + 360 - 1e-6]


def _multiples(centres: Floats, spacing: float) -> Floats:
    first, last = np.ceil(centres.min() / spacing - 1e-6), np.floor(centres.max() / spacing + 1e-6)
    return spacing * np.arange(min(first, last), last + 1, dtype=float)


def _overlap(new: Floats, old: Floats) -> Floats:
    """The length that each new cell shares with each old one, from their edges in either order."""
    (new_low, new_high), (low, high) = (np.sort([e[:-1], e[1:]], axis=0) for e in (new, old))
    shared = np.minimum(new_high[:, None], high) - np.maximum(new_low[:, None], low)
    return np.where(shared > 1e-4 * (high - low), shared, 0)


def _by_overlap(field: xr.DataArray, lat: Floats, lon: Floats) -> Any:
    from scipy import sparse

    new_lat, old_lat = (
        np.sin(np.radians(regions.edges(y).clip(-90, 90))) for y in (lat, field["lat"].values)
    )
    new_lon, old_lon = regions.edges(lon), regions.edges(field["lon"].values)
    along = sum(_overlap(new_lon, old_lon + turn) for turn in (-360, 0, 360))
    return sparse.kron(sparse.csr_array(_overlap(new_lat, old_lat)), sparse.csr_array(along), format="csr")


def _by_centres(field: xr.DataArray, lat: Floats, lon: Floats) -> Any:
    from scipy import sparse
    from scipy.spatial import KDTree

    area = regions.areas(field)
    old = regions.on_sphere(*(field[name].transpose(*area.dims).values.ravel() for name in ("lat", "lon")))
    new = regions.on_sphere(*np.meshgrid(lat, lon, indexing="ij")).reshape(-1, 3)
    size = np.radians(np.hypot(*(np.abs(np.diff(regions.edges(axis))).max() for axis in (lat, lon)))) / 2
    distance, target = KDTree(new).query(old)
    placed = np.flatnonzero(distance <= size)
    empty = np.setdiff1d(np.arange(len(new)), target[placed])
    distance, nearest = KDTree(old).query(new[empty])
    is_near = distance <= np.sqrt(area.values.ravel()[nearest])
    rows, columns = (
        np.concatenate([target[placed], empty[is_near]]),
        np.concatenate([placed, nearest[is_near]]),
    )
    return sparse.csr_array((area.values.ravel()[columns], (rows, columns)), shape=(len(new), len(old)))
