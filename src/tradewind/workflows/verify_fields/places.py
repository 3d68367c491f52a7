"""Brings forecasts and observations to the same grid or the same stations.

A layout is a field with no dimensions but its places. Stations without positions have NaN for them.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr

from tradewind import prepare
from tradewind.data.gridded.cpt import MAX_NAME_LENGTH
from tradewind.errors import InputError
from tradewind.prepare import regions

SAME_PLACE = 1e-3  # degrees


def layout_of(field: xr.DataArray) -> xr.DataArray:
    """The places of a field."""
    if "station" in field.dims and "lat" not in field.coords:
        unknown = ("station", np.full(field.sizes["station"], np.nan))
        field = field.assign_coords(lat=unknown, lon=unknown)
    dims = ["lat", "lon"] if regions.is_regular(field) else regions.space_dims(field)
    coords = {
        name: coord.variable
        for name, coord in field.coords.items()
        if coord.ndim and set(coord.dims) <= set(dims)
    }
    return xr.DataArray(np.zeros([field.sizes[dim] for dim in dims]), coords, dims)


def shared_layout(forecasts: Sequence[xr.DataArray], observed: xr.DataArray) -> xr.DataArray:
    """Where to score: at either side's stations if there are any, or else on the first forecast's grid."""
    stations = [layout_of(each) for each in forecasts if "station" in each.dims]
    if not stations:
        return layout_of(observed if "station" in observed.dims else forecasts[0])
    names = np.concatenate([each["station"].values for each in stations])
    first_of_each = np.sort(np.unique(names, return_index=True)[1])
    if len(first_of_each) > stations[0].size:  # the network has changed from one issue to another
        unnamed = [each.drop_vars("station_name", errors="ignore") for each in stations]
        return xr.concat(unnamed, "station").isel(station=first_of_each)
    if "station" in observed.dims and not np.isfinite(stations[0]["lat"]).any():
        rows = _station_rows(layout_of(observed), stations[0])
        positions = {axis: np.where(rows < 0, np.nan, observed[axis].values[rows]) for axis in ("lat", "lon")}
        return stations[0].assign_coords({axis: ("station", each) for axis, each in positions.items()})
    return stations[0]


def onto(field: xr.DataArray, layout: xr.DataArray) -> xr.DataArray:
    """A field at the layout's places, and NaN where it has none.

    A grid is averaged over each new cell, a station takes the cell that it lies in, and stations are matched.
    """
    own = layout_of(field)
    if regions.is_regular(layout):
        if own.ndim < 2:
            raise InputError("Some of the data are at stations and others on a grid. Give only one kind.")
        if own.shape == layout.shape and is_same_grid(own, layout):
            return field.transpose(..., "lat", "lon").assign_coords(layout.coords)
        return prepare.regrid(_near(field, layout), layout)
    if "station" in own.dims:
        rows = {"station": _station_rows(own, layout)}
    elif not regions.is_regular(own) or not np.isfinite(layout["lat"]).any():
        raise InputError(
            "Stations can be compared with a grid only if it is regular and they have positions. "
            "Give a table with the columns station, lat and lon."
        )
    else:
        rows = {axis: _cell_rows(own[axis].values, layout[axis].values) for axis in ("lat", "lon")}
    is_found = xr.DataArray(np.all([each >= 0 for each in rows.values()], axis=0), dims="station")
    indexers = {dim: xr.DataArray(each.clip(0), dims="station") for dim, each in rows.items()}
    picked = field.drop_vars(list(own.coords), errors="ignore").isel(indexers).where(is_found)
    return picked.transpose(..., "station").assign_coords(layout.coords).assign_attrs(field.attrs)


def is_same_grid(first: xr.DataArray, second: xr.DataArray) -> bool:
    """Whether two regular grids of one shape have the same centres, in the same order."""
    return regions.is_regular(first) and all(
        np.all(_apart(first[axis].values, second[axis].values) < SAME_PLACE) for axis in ("lat", "lon")
    )


def box_around(layout: xr.DataArray, margin: float) -> tuple[float, float, float, float] | None:
    """A box that holds the layout with a margin in degrees, if its positions are known."""
    lat, lon = (layout[axis].values[np.isfinite(layout[axis].values)] for axis in ("lat", "lon"))
    if not lat.size or np.ptp(lon) > 180:
        return None
    south, north = np.clip([lat.min() - margin, lat.max() + margin], -90, 90)
    return float(south), float(north), float(max(lon.min() - margin, -180)), float(lon.max() + margin)


def _apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs((first - second + 180) % 360 - 180)


def _near(field: xr.DataArray, layout: xr.DataArray) -> xr.DataArray:
    """Only the latitudes that the layout needs, so that little of a global file is read."""
    if not regions.is_regular(field):
        return field
    edges, wanted = (np.sort(regions.edges(each["lat"].values)) for each in (field, layout))
    reach = 2 * np.diff(edges).max()
    rows = np.flatnonzero(
        (field["lat"].values > wanted[0] - reach) & (field["lat"].values < wanted[-1] + reach)
    )
    return field.isel(lat=slice(rows[0], rows[-1] + 1)) if len(rows) > 1 else field


def _cell_rows(centres: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The cell along one axis in which each position lies, or −1."""
    order = np.argsort(centres)
    edges = regions.edges(centres[order])
    rows = edges.searchsorted((positions - edges[0]) % 360 + edges[0], "right") - 1
    return np.where(rows < len(centres), order[rows.clip(0, len(centres) - 1)], -1)


def _station_rows(own: xr.DataArray, layout: xr.DataArray) -> np.ndarray:
    """For each station of the layout, the one of ``own`` with its identifier, name or position, or −1."""
    rows = np.full(layout.size, -1)
    for key in (str, _plain_name, _short_name):
        for wanted in _labels(layout, key):
            for labels in _labels(own, key):
                rows = _matched(rows, wanted, labels)
    # Where the names are shared, a station that has none in common is another one, even in the same place.
    return rows if np.any(rows >= 0) else _matched(rows, _positions(layout), _positions(own))


def _matched(rows: np.ndarray, wanted: list[str], labels: list[str]) -> np.ndarray:
    """Match the stations that have no row yet, by labels that only one station on each side has."""
    once = [
        {label for label, count in Counter(each).items() if label and count == 1} for each in (wanted, labels)
    ]
    taken, shared = set(rows.tolist()), once[0] & once[1]
    found = {label: row for row, label in enumerate(labels) if label in shared and row not in taken}
    return np.where(rows < 0, [found.get(label, -1) for label in wanted], rows)


def _labels(layout: xr.DataArray, key: Callable[[str], str]) -> list[list[str]]:
    coords = [name for name in ("station", "station_name") if name in layout.coords]
    return [[key(str(label)) for label in layout[name].values] for name in coords]


def _plain_name(label: str) -> str:
    return re.sub(r"[\s_,=]+", "_", label.strip().casefold())


def _short_name(label: str) -> str:
    """A name as CPT's files cut it short."""
    return _plain_name(label)[:MAX_NAME_LENGTH]


def _positions(layout: xr.DataArray) -> list[str]:
    pairs = zip(layout["lat"].values, layout["lon"].values, strict=True)
    return [f"{lat:z.3f} {lon % 360:.3f}" if np.isfinite(lat + lon) else "" for lat, lon in pairs]
