"""Where a network's nodes lie, and their values from a grid or from stations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind.errors import InputError
from tradewind.prepare import Box, gaps, regions
from tradewind.prepare.climatology import months_along
from tradewind.timeline import Floats

Region = Sequence[float] | str
GLOBE = Box(-90, 90, 0, 360)
MAX_NODES = 5000
MAX_VALUES = 250_000_000


class NodeLayout(NamedTuple):
    """Where the nodes lie.

    Attributes
    ----------
    box
        The region. Without ``points``, and always at stations, each of the data's points in it is a node.
    points
        The latitude and longitude of each node on a grid, as ``(node, 2)``.
    radius
        A node is the mean of the cells less than this many degrees away, or else the nearest cell.
    is_listed
        Whether the user gave the points one by one.
    """

    box: Box
    points: Floats | None
    radius: float = 0.0
    is_listed: bool = False

    @classmethod
    def of(
        cls,
        box: Box,
        spacing: float | Sequence[float],
        points: ArrayLike | None,
        own_nodes: bool,
        radius: float = 0.0,
    ) -> "NodeLayout":
        """Take the user's ``points``; or else the data's own nodes, or a lattice over the box."""
        if points is None:
            return cls(box, None) if own_nodes else cls(box, lattice(box, spacing), radius)
        try:
            given = np.asarray(points, dtype=float)
        except ValueError:
            given = np.empty(0)
        if given.ndim != 2 or given.shape[1] != 2 or not np.all(np.abs(given) <= (90, 360)):
            raise InputError("Nodes must be pairs of latitude and longitude, on the globe.")
        return cls(box, given, radius, is_listed=True)

    def settings(self) -> dict[str, Any]:
        """Describe the layout, in the keys that a saved series records."""
        count = "own" if self.points is None else len(self.points)
        return {"box": list(self.box), "nodes": count, "reach": self.radius}


def lattice(box: Box, spacing: float | Sequence[float]) -> Floats:
    """Return evenly spaced points as ``(node, 2)``, from north to south and then from west to east."""
    down, across = np.ravel(spacing)[[0, -1]]
    if not (min(down, across) > 0 and (box.north - box.south) / down * box.width / across <= 20 * MAX_NODES):
        raise InputError(f"A spacing of {spacing}° gives no nodes, or far too many. Choose a wider one.")
    rows = box.north - down * np.arange((box.north - box.south) // down + 1)
    columns = box.west + across * np.arange(min(box.width, 360 - across) // across + 1)
    return np.array([(lat, lon % 360) for lat in rows for lon in columns])


def even_globe(spacing: float = 7.5) -> Floats:
    """Return points that thin out toward the poles, so that each stands for about the same area."""
    rows = np.arange(90, -91, -spacing)
    counts = (360 / spacing * np.cos(np.radians(rows)) + 1e-9).astype(int).clip(1)
    parallels = zip(rows, counts, strict=True)
    return np.array([(lat, 360 * k / count) for lat, count in parallels for k in range(count)])


def _node_name(lat: float, lon: float) -> str:
    return f"{regions.latitude_label(lat)} {regions.longitude_label(lon)}"


def at_nodes(field: xr.DataArray, layout: NodeLayout, notes: list[str]) -> xr.DataArray:
    """Load a field at the nodes, as ``(time, node)`` with each node's name, ``lat`` and ``lon``."""
    from scipy import sparse

    space = regions.space_dims(field)
    lat, lon = (coord.transpose(*space).values.ravel() for coord in xr.broadcast(field["lat"], field["lon"]))
    if len(space) == 1 and layout.is_listed:
        raise InputError("Stations are their own nodes. Choose among them with --box, and leave out --node.")
    if layout.points is None or len(space) == 1:
        cells = [[cell] for cell in _own_points(field, lat, lon, layout.box)]
        points = np.column_stack([lat, lon])[np.ravel(cells)]
    else:
        cells, points = _cells_of(field, lat, lon, layout, notes)
    if len(cells) > MAX_NODES or len(cells) * field.sizes["time"] > MAX_VALUES:
        raise InputError(
            f"{len(cells):,} nodes over {field.sizes['time']:,} steps are past the limit of "
            f"{MAX_NODES:,} nodes and {MAX_VALUES:,} values. "
            "Choose a smaller box, a wider spacing or fewer years."
        )
    used, columns = np.unique(np.concatenate(cells), return_inverse=True)
    membership = sparse.csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, cells)])))

    is_averaged = max(map(len, cells)) > 1

    def means(values: Floats) -> Floats:
        if not is_averaged:
            return values[:, columns].astype(float)
        with np.errstate(invalid="ignore"):
            return ((membership @ np.nan_to_num(values.T)) / (membership @ np.isfinite(values.T))).T

    def means_and_count(values: Floats) -> Floats:
        return np.column_stack([means(values), np.isfinite(values).sum(axis=1)])

    grid, meta = field.transpose("time", *space).chunk(dict.fromkeys(space, -1)).data, np.empty((0, 0))
    at_cells = grid.map_blocks(
        lambda block: block.reshape(len(block), -1)[:, used],
        drop_axis=list(range(2, grid.ndim)),
        chunks=(grid.chunks[0], len(used)),
        meta=meta,
    )
    found = at_cells.map_blocks(means_and_count, chunks=(grid.chunks[0], len(cells) + 1), meta=meta).compute()
    values, has_changing_gaps = found[:, :-1], len(np.unique(found[:, -1])) > 1
    if is_averaged and has_changing_gaps:
        values = gaps.spatial_means(at_cells, months_along(field), means)
    names = [_node_name(*point) if np.isfinite(point).all() else str(k) for k, point in enumerate(points)]
    if len(space) == 1 and field[space[0]].dtype.kind in "USO":  # stations with names of their own
        names = field[space[0]].values[np.ravel(cells)].astype(str).tolist()
    positions = {"lat": ("node", points[:, 0]), "lon": ("node", points[:, 1])}
    coords = {"time": field["time"], "node": names, **positions}
    return xr.DataArray(values, coords, ("time", "node"), field.name, field.attrs)


def _own_points(field: xr.DataArray, lat: Floats, lon: Floats, box: Box) -> np.ndarray:
    """Return the indices of the data's points in the box; or all of them, if they have no positions."""
    if np.isnan(lat).all():
        return np.arange(len(lat))
    if np.isnan(lat).any():
        name = field[regions.space_dims(field)[0]].values[np.isnan(lat).argmax()]
        raise InputError(f"The station {name} has no position, unlike others. Name it as 0n140w, or drop it.")
    if not len(inside := np.flatnonzero(box.holds(lat, lon))):
        raise InputError(f"{field.name} has no point in {box}. Choose another --box.")
    return inside


def _cells_of(
    field: xr.DataArray, lat: Floats, lon: Floats, layout: NodeLayout, notes: list[str]
) -> tuple[list[Any], Floats]:
    """Return each node's grid cells and its position. Nodes that share a nearest cell become one."""
    from scipy.spatial import KDTree

    points = np.asarray(layout.points, dtype=float)
    # Longitude wraps round; latitude never reaches as far as its own period.
    tree = KDTree(np.column_stack([lat + 90, lon % 360 % 360]), boxsize=(720, 360))
    shifted = np.column_stack([points[:, 0] + 90, points[:, 1] % 360])
    distances, nearest = tree.query(shifted)
    shape = [field.sizes[dim] for dim in regions.space_dims(field)]
    steps = [np.abs((np.diff(x.reshape(shape), axis=k) + 180) % 360 - 180) for k, x in enumerate((lat, lon))]
    sizes = np.array([np.quantile(step, 0.9) if step.size else 1.0 for step in steps])
    offsets = np.abs((np.column_stack([lat, lon])[nearest] - points + 180) % 360 - 180)
    if (is_outside := (offsets > 0.75 * sizes).any(axis=1)).any():
        raise InputError(
            f"{is_outside.sum()} of {len(points)} nodes, such as {_node_name(*points[is_outside][0])}, "
            f"are outside the grid of {field.name}, which has latitudes {lat.min():g} to {lat.max():g} "
            f"and longitudes {lon.min():g} to {lon.max():g}. "
            "Give a wider field, another --box, or --own-nodes."
        )
    order = np.argsort(distances, kind="stable")
    unique = np.sort(order[np.unique(nearest[order], return_index=True)[1]])
    if len(unique) < len(points):
        notes.append(f"The grid is coarser than the nodes, so {len(unique)} of them stand for {len(points)}.")
    radius = max(layout.radius - 1e-4, 0)
    around = tree.query_ball_point(shifted[unique], radius, p=np.inf, return_sorted=True)
    return [cells or [cell] for cells, cell in zip(around, nearest[unique], strict=True)], points[unique]
