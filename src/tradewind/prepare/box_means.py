"""Means over boxes, for fields whose cells or stations are missing at some times.

The cells of a box differ in their climatology, so a plain mean jumps when some go missing. Here the cells'
anomalies are averaged instead, and a month counts only if enough of the box has values.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind.prepare import regions
from tradewind.prepare.climatology import at_times_of, base_climatology
from tradewind.prepare.regions import Box
from tradewind.timeline import Floats

MIN_SHARE_REPORTING = 2 / 3  # of the area that has data in the base period
MIN_SHARE_OF_YEARS = 1 / 3  # of the base period, for a cell to have a climatology
STATION_REACH = (2.5, 10.0)  # degrees of latitude and longitude that a station represents, at most


class BoxMean(NamedTuple):
    """``total`` is the mean ``anomaly`` plus the box's climatology."""

    total: xr.DataArray
    anomaly: xr.DataArray


def box_mean(field: xr.DataArray, box: Sequence[float] | str | None = None) -> xr.DataArray:
    """Average a field over a box, weighting by area and leaving out land.

    Where cells are missing at some times, the anomalies of the others are averaged, and the mean is NaN if
    they make up less than two thirds of the usual area. The anomalies are from the whole record.

    Parameters
    ----------
    field
        Values on a grid or at stations, with ``lat`` and ``lon`` and any other dimensions.
    box
        South, north, west and east, in degrees, edges included. Without it, the whole field is averaged.

    Returns
    -------
    xarray.DataArray
        The mean, in the field's units.

    Examples
    --------
    >>> field = xr.DataArray([[1.0, 1.0], [4.0, 4.0]], {"lat": [0, 60], "lon": [0, 10]})
    >>> round(box_mean(field).item(), 2)
    2.0
    """
    region = None if box is None else Box.of(box)
    return box_means(field, {"box": region})["box"].total.rename(field.name).assign_attrs(field.attrs)


def box_means(
    field: xr.DataArray,
    boxes: Mapping[str, Box | None],
    base: tuple[int, int] | None = None,
    min_shares: Mapping[str, float] | None = None,
    valid: tuple[float, float] | None = None,
) -> dict[str, BoxMean]:
    """Average a field over several boxes, with each cell's climatology from the ``base`` years.

    ``min_shares`` say how much of each whole box, land included, must have values. Values outside the
    ``valid`` range count as missing. The field may be larger than memory: one pass through it serves every
    box that always lacks the same cells.
    """
    areas = regions.areas(field).values
    cells = {name: _BoxCells.of(field, box, areas) for name, box in boxes.items()}
    reduced = _reduced(field, [partial(box_cells.plain_mean, valid=valid) for box_cells in cells.values()])
    totals, shares, id_sums = (reduced.isel(result=part) for part in range(3))
    needed = [min_shares[name] if min_shares else 0.0 for name in cells]
    totals = totals.where(shares >= xr.DataArray(needed, dims="box"))
    time = next((dim for dim in ("time", "year", "init") if dim in field.dims), None)
    usual = totals
    if time is not None:
        usual = at_times_of(totals, base_climatology(totals, base, time, MIN_SHARE_OF_YEARS), time)
    anomalies, means = totals - usual, {}
    for k, (name, box_cells) in enumerate(cells.items()):
        if time is not None and len(np.unique(id_sums.values[..., k][shares.values[..., k] > 0])) > 1:
            cleaned = field.where((field > valid[0]) & (field < valid[1])) if valid else field
            means[name] = box_cells.mean_of_anomalies(cleaned, time, base, needed[k])
        else:
            means[name] = BoxMean(totals.isel(box=k), anomalies.isel(box=k))
    return means


@dataclass(frozen=True)
class _BoxCells:
    """A box's cells, within the ``window`` of the grid that holds them.

    Each has a random number in ``ids``, so the sum over those with values changes whenever that set does.
    For stations, ``reach`` is ``(station, point)``: which of many points, spread evenly over the box, each
    station represents.
    """

    window: tuple[slice, ...]
    weights: Floats
    ids: np.ndarray
    reach: np.ndarray | None

    @classmethod
    def of(cls, field: xr.DataArray, box: Box | None, areas: Floats) -> _BoxCells:
        mask = np.ones(areas.shape, bool) if box is None else regions.inside(field, box).values
        window = tuple(slice(positions.min(), positions.max() + 1) for positions in np.nonzero(mask))
        weights = (areas[window] * mask[window]).ravel()
        ids = np.random.default_rng(0).integers(2**30, size=len(weights)) * (weights > 0)
        if areas.ndim > 1 or box is None:
            return cls(window, weights, ids, None)
        lat, lon = (field[axis].values[window][:, None] for axis in ("lat", "lon"))
        north, east = (part.ravel() for part in np.mgrid[0.025:1:0.05, 0.025:1:0.05])
        height = box.north - box.south
        is_near = np.abs(lat - box.south - north * height) <= min(STATION_REACH[0], height / 4)
        is_near &= np.abs(box.eastward(lon) - east * box.width) <= min(STATION_REACH[1], box.width / 4)
        return cls(window, weights, ids, is_near & (weights > 0)[:, None])

    def share(self, is_present: np.ndarray, covered: Floats) -> Floats:
        """The share of the box that has values, from a mask of its cells and the area that they cover."""
        if self.reach is None:
            return covered / self.weights.sum()
        return (is_present.astype(np.float32) @ self.reach.astype(np.float32) > 0).mean(axis=-1)

    def plain_mean(
        self, values: Any, is_cut: bool = False, valid: tuple[float, float] | None = None
    ) -> Floats:
        """On a new last axis: the mean, the share of the box that has values, and the sum of their ids."""
        part = values if is_cut else values[(..., *self.window)]
        flat = part.reshape(*part.shape[: -len(self.window)], -1)
        is_present = (flat > valid[0]) & (flat < valid[1]) if valid else np.isfinite(flat)
        if is_present.all():
            is_present = np.ones(flat.shape[-1], bool)
        else:
            flat = np.where(is_present, flat, 0)
            if (is_present == (first := is_present.reshape(-1, flat.shape[-1])[0])).all():
                is_present = first
        # einsum, since BLAS would start threads of its own inside each of Dask's.
        total = np.einsum("...c,c", flat, self.weights)
        covered, id_sum = (np.einsum("...c,c", is_present, each) for each in (self.weights, self.ids))
        results = total / np.where(covered > 0, covered, np.nan), self.share(is_present, covered), id_sum
        return np.stack(np.broadcast_arrays(*results), axis=-1)

    def mean_of_anomalies(
        self, field: xr.DataArray, time: str, base: tuple[int, int] | None, min_share: float
    ) -> BoxMean:
        part = field.isel(dict(zip(regions.space_dims(field), self.window, strict=True)))
        pooled = part.mean("member") if "member" in part.dims else part
        cycle = base_climatology(pooled, base, time, MIN_SHARE_OF_YEARS).compute()
        reducers = [partial(self.plain_mean, is_cut=True)]
        anomalies = part - at_times_of(part, cycle.chunk() if part.chunks else cycle, time)
        actual = _reduced(anomalies, reducers).isel(box=0)
        expected = at_times_of(part, _reduced(cycle, reducers).isel(box=0), time)
        needed = (MIN_SHARE_REPORTING * expected.isel(result=1) - 1e-9).clip(min=min_share)
        anomaly = actual.isel(result=0).where(actual.isel(result=1) >= needed)
        return BoxMean(anomaly + expected.isel(result=0), anomaly)


def _reduced(field: xr.DataArray, reducers: Sequence[Callable[[Any], Floats]]) -> xr.DataArray:
    """Apply each box's reducer, giving ``box`` and ``result`` in place of the dimensions of space."""
    return xr.apply_ufunc(
        lambda values: np.stack([reduce(values) for reduce in reducers], axis=-2),
        field.drop_vars(["lat", "lon"]),
        input_core_dims=[regions.space_dims(field)],
        output_core_dims=[["box", "result"]],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {"box": len(reducers), "result": 3}, "allow_rechunk": True},
        keep_attrs=False,
    ).compute()
