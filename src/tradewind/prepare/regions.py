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
    """A latitude–longitude box.

    It runs east from ``west`` to ``east``, so it may cross 0° or 180°.

    Attributes
    ----------
    south, north : float
        Its edges in degrees north.
    west, east : float
        Its edges in degrees east, counted from −180 or from 0.

    Examples
    --------
    >>> print(Box.of("-5,5,190,240"))
    5°S–5°N, 170°W–120°W
    """

    south: float
    north: float
    west: float
    east: float

    @classmethod
    def of(cls, box: Sequence[float] | str) -> Box:
        """Make a box, and check that it lies on the globe.

        Parameters
        ----------
        box
            South, north, west and east in degrees, as four numbers or as text with commas between them.

        Returns
        -------
        Box
        """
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
        """Its extent in degrees of longitude."""
        return 360.0 if self.east - self.west >= 360 else (self.east - self.west) % 360

    def eastward(self, lon: Floats) -> Floats:
        """How many degrees east of the western edge each longitude ``lon`` lies."""
        return (lon - self.west + _EDGE) % 360 - _EDGE

    def holds(self, lat: Floats, lon: Floats) -> np.ndarray:
        """Whether each point, at ``lat`` and ``lon`` in degrees, is in the box or on its edge."""
        is_between = (lat >= self.south - _EDGE) & (lat <= self.north + _EDGE)
        return is_between & (self.eastward(lon) <= self.width + _EDGE)

    def __str__(self) -> str:
        west, east = map(longitude_label, (self.west, self.east))
        south, north = map(latitude_label, (self.south, self.north))
        return f"{south}–{north}, {'all longitudes' if self.width == 360 else f'{west}–{east}'}"


def latitude_label(lat: float) -> str:
    """A latitude as in ``5°S``."""
    return f"{abs(lat):g}°{'S' if lat < 0 else 'N'}"


def longitude_label(lon: float) -> str:
    """A longitude as in ``170°W``."""
    return f"{min(lon % 360, -lon % 360):g}°{'W' if lon % 360 > 180 else 'E'}"


def on_sphere(lat: Floats, lon: Floats) -> Floats:
    """Unit vectors, on a new last axis."""
    phi, lam = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def occupied(weights: xr.DataArray) -> dict[Hashable, np.ndarray]:
    """Along each dimension, the positions that have any weight."""
    return {dim: np.flatnonzero(weights.sum([d for d in weights.dims if d != dim])) for dim in weights.dims}


def space_dims(field: xr.DataArray) -> list[str]:
    """The dimensions along which ``lat`` and ``lon`` run."""
    if not {"lat", "lon"} <= set(field.coords):
        raise InputError(f"{field.name} has no lat and lon. Open the field with tradewind.read.")
    return [str(dim) for dim in field.dims if dim in field["lat"].dims + field["lon"].dims]


def is_regular(field: xr.DataArray) -> bool:
    """Whether ``lat`` and ``lon`` are the field's own dimensions."""
    return {"lat", "lon"} <= set(field.dims)


def edges(centres: Floats) -> Floats:
    """Cell edges: halfway between the centres, and as far again beyond the ends."""
    if len(centres) == 1:
        return centres + np.array([-0.5, 0.5])
    padded = np.pad(centres.astype(float), 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def areas(field: xr.DataArray) -> xr.DataArray:
    """Each cell's area, up to a common factor. Stations count equally."""
    dims = space_dims(field)
    if is_regular(field):
        height, width = (
            field[dim].copy(data=np.abs(np.diff(edges(field[dim].values)))) for dim in ("lat", "lon")
        )
        cosine = np.cos(np.radians(field["lat"].values.astype(float)))
        return (height * cosine * width).transpose(*dims).rename("area")
    lat, lon = (coord.astype(float).transpose(*dims) for coord in xr.broadcast(field["lat"], field["lon"]))
    if len(dims) == 1 or min(lat.shape) < 2:
        return xr.ones_like(lat)
    sides = np.gradient(on_sphere(lat.values, lon.values), axis=(0, 1))
    return lat.copy(data=np.linalg.norm(np.cross(sides[0], sides[1]), axis=-1))


def inside(field: xr.DataArray, box: Box) -> xr.DataArray:
    """Which cells have their centre in the box. It is an error if the data do not reach across it."""
    dims = space_dims(field)
    lat, lon = field["lat"].compute().astype(float), field["lon"].compute().astype(float)
    is_inside = xr.apply_ufunc(box.holds, lat, lon, keep_attrs=False)
    if not is_inside.any():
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
    return is_inside.transpose(*dims)


def _spans(centres: Floats, start: float, length: float, wraps: bool) -> bool:
    """Whether no part of the interval lies more than one grid step from the data."""
    steps = np.abs((np.diff(centres, axis=0 if not wraps else -1) + 180) % 360 - 180)
    step = float(np.quantile(steps, 0.9)) if steps.size else 1.0
    offsets = (np.unique(centres) - start) % 360 if wraps else np.unique(centres) - start
    offsets = np.sort(np.concatenate([offsets - 360, offsets, offsets + 360])) if wraps else offsets
    probes = np.linspace(0, length, 721)
    reach = step + _EDGE
    return bool(np.all(offsets.searchsorted(probes + reach) > offsets.searchsorted(probes - reach)))


def cut(field: xr.DataArray, box: Sequence[float] | str) -> xr.DataArray:
    """Cut out the part of a field that lies in a box.

    Parameters
    ----------
    field
        Values on a grid or at stations, with ``lat`` and ``lon`` and any other dimensions.
    box
        South, north, west and east, in degrees, edges included.

    Returns
    -------
    xarray.DataArray
        The cells whose centres are in the box. On a regular grid, their longitudes rise without a break from
        the western edge. On a curvilinear grid, the cells outside are NaN.

    Raises
    ------
    InputError
        If the field does not reach across the box.

    Examples
    --------
    >>> field = xr.DataArray(np.zeros((3, 4)), {"lat": [-10, 0, 10], "lon": [0, 90, 180, 270]})
    >>> cut(field, (-5, 5, 270, 90)).lon.values
    array([-90.,   0.,  90.])
    """
    region = Box.of(box)
    is_inside = inside(field, region)
    positions = occupied(is_inside)
    if not is_regular(field):
        return field.isel(positions).where(is_inside.isel(positions))
    west = region.west - 360 * (region.west + region.width > 360 > region.west > 180)
    lon = west + region.eastward(field["lon"].values.astype(float)[positions["lon"]])
    order = np.argsort(lon)
    return field.isel(lat=positions["lat"], lon=positions["lon"][order]).assign_coords(
        lon=("lon", lon[order].round(6) + 0.0, field["lon"].attrs)  # adding zero turns −0 into 0
    )
