"""Latitude–longitude boxes, on regular grids, curvilinear grids and stations."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.timeline import Floats

_EDGE = 1e-4  # degrees: a centre on a box's edge is inside, even in single precision


class UncoveredError(InputError):
    """A box that reaches beyond the data."""


class Box(NamedTuple):
    """It runs east from ``west`` to ``east``, in either convention, so it may cross 0° or 180°."""

    south: float
    north: float
    west: float
    east: float

    @classmethod
    def of(cls, box: Sequence[float] | str) -> Box:
        try:
            south, north, west, east = map(float, box.split(",") if isinstance(box, str) else box)
        except (TypeError, ValueError):
            raise InputError(
                f"{box!r} is not a box. Give south, north, west, east, as in -5,5,190,240."
            ) from None
        if not (max(abs(south), abs(north)) <= 90 and -180 <= min(west, east) <= max(west, east) <= 540):
            raise InputError(f"{box!r} is not on the globe. Give south, north, west, east, in degrees.")
        return cls(min(south, north), max(south, north), west, east)

    @property
    def width(self) -> float:
        return 360.0 if self.east - self.west >= 360 else (self.east - self.west) % 360

    def eastward(self, lon: Floats) -> Floats:
        """Degrees east of the western edge."""
        return (lon - self.west + _EDGE) % 360 - _EDGE

    def holds(self, lat: Floats, lon: Floats) -> np.ndarray:
        is_between = (lat >= self.south - _EDGE) & (lat <= self.north + _EDGE)
        return is_between & (self.eastward(lon) <= self.width + _EDGE)

    def __str__(self) -> str:
        west, east = map(longitude_label, (self.west, self.east))
        south, north = map(latitude_label, (self.south, self.north))
        return f"{south}–{north}, {'all longitudes' if self.width == 360 else f'{west}–{east}'}"


def latitude_label(lat: float) -> str:
    return f"{abs(lat):g}°{'NS'[int(lat < 0)]}"


def longitude_label(lon: float) -> str:
    return f"{min(lon % 360, -lon % 360):g}°{'EW'[int(lon % 360 > 180)]}"


def on_sphere(lat: Floats, lon: Floats) -> Floats:
    """Unit vectors, on a new last axis."""
    phi, lam = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def occupied(weights: xr.DataArray) -> dict[Hashable, np.ndarray]:
    """Along each dimension, the positions that have any weight."""
    return {dim: np.flatnonzero(weights.sum([d for d in weights.dims if d != dim])) for dim in weights.dims}


def space_dims(field: xr.DataArray) -> list[str]:
    if not {"lat", "lon"} <= set(field.coords):
        raise InputError(f"{field.name} has no lat and lon. Open the field with tradewind.read.")
    return [str(dim) for dim in field.dims if dim in field["lat"].dims + field["lon"].dims]


def is_regular(field: xr.DataArray) -> bool:
    return {"lat", "lon"} <= set(field.dims)


def edges(centres: Floats) -> Floats:
    """Halfway between centres, and as far again beyond the ends."""
    if len(centres) == 1:
        return centres + np.array([-0.5, 0.5])
    padded = np.pad(centres.astype(float), 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def areas(field: xr.DataArray) -> xr.DataArray:
    """Each cell's area, up to a common factor. Stations count equally."""
    dims = space_dims(field)
    lat, lon = (
        coord.transpose(*dims)
        for coord in xr.broadcast(field["lat"].astype(float), field["lon"].astype(float))
    )
    if is_regular(field):
        height, width = (
            xr.DataArray(np.abs(np.diff(edges(field[dim].values))), dims=dim) for dim in ("lat", "lon")
        )
        return (lat.copy(data=np.cos(np.radians(lat.values))) * height * width).rename("area")
    if len(dims) == 1 or min(lat.shape) < 2:
        return xr.ones_like(lat)
    sides = np.gradient(on_sphere(lat.values, lon.values), axis=(0, 1))
    return lat.copy(data=np.linalg.norm(np.cross(sides[0], sides[1]), axis=-1))


def inside(field: xr.DataArray, box: Box) -> xr.DataArray:
    """Which cells have their centre in the box. It is an error if the data do not reach across it."""
    dims = space_dims(field)
    lat, lon = field["lat"].astype(float), field["lon"].astype(float)
    eastward = lon.copy(data=box.eastward(lon.values))
    chosen = (lat >= box.south - _EDGE) & (lat <= box.north + _EDGE) & (eastward <= box.width + _EDGE)
    if not chosen.any():
        raise UncoveredError(f"{field.name} has no point in {box}. Choose a larger box, or other data.")
    if len(dims) > 1 and not (
        _spans(lat.values, box.south, box.north - box.south, False)
        and _spans(lon.values, box.west, box.width, True)
    ):
        raise UncoveredError(
            f"{field.name} does not cover {box}: its latitudes run from {float(lat.min()):g} to "
            f"{float(lat.max()):g}, and its longitudes from {float(lon.min()):g} to {float(lon.max()):g}. "
            "Choose a box inside them."
        )
    return chosen.transpose(*dims)


def _spans(centres: Floats, start: float, length: float, wraps: bool) -> bool:
    """Whether no part of the interval lies more than one grid step from the data."""
    steps = np.abs((np.diff(centres, axis=0 if not wraps else -1) + 180) % 360 - 180)
    step = float(np.quantile(steps, 0.9)) if steps.size else 1.0
    offsets = (np.unique(centres) - start) % 360 if wraps else np.unique(centres) - start
    offsets = np.sort(np.concatenate([offsets - 360, offsets, offsets + 360])) if wraps else offsets
    probes = np.linspace(0, length, 721)
    return bool(
        np.all(offsets.searchsorted(probes + step + _EDGE) > offsets.searchsorted(probes - step - _EDGE))
    )


def cut(field: xr.DataArray, box: Sequence[float] | str) -> xr.DataArray:
    """The part in a box. On a regular grid its longitudes rise without a break from the western edge."""
    region = Box.of(box)
    chosen = inside(field, region)
    kept = occupied(chosen)
    if not is_regular(field):
        return field.isel(kept).where(chosen.isel(kept))
    west = region.west - 360 * (region.west + region.width > 360 > region.west > 180)
    lon = west + region.eastward(field["lon"].values.astype(float)[kept["lon"]])
    order = np.argsort(lon)
    return field.isel(lat=kept["lat"], lon=kept["lon"][order]).assign_coords(
        lon=("lon", lon[order].round(6), field["lon"].attrs)
    )
