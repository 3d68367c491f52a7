"""Makes indices from a model's forecasts of SST. Each forecast's index depends on that forecast alone."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data.gridded import field_values
from tradewind.data.gridded.fields import CHUNK_BYTES
from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.prepare.box_means import box_means
from tradewind.prepare.ocean_indices import DIFFERENCES, MIN_SHARE_OF_BOX, POSSIBLE_SST, SST_BOXES

Gridded = TypeVar("Gridded", xr.DataArray, xr.Dataset)
MASK_FILE = Path(__file__).with_name("open_ocean.npz")
MASK_STEP = 0.5
MASK_LAT, MASK_LON = np.arange(-50, 50.1, MASK_STEP), np.arange(0, 360, MASK_STEP)
# By calendar month, CPC's factors that give the relative index the variance of Niño 3.4, for ERSSTv6.
RELATIVE_FACTORS = (1.248, 1.274, 1.339, 1.390, 1.356, 1.248, 1.187, 1.167, 1.202, 1.215, 1.221, 1.232)
# A difference of two totals is as small as an anomaly, but it is none. It is added to this level, in °C, so
# that it is never used without the model's own climate.
LEVEL_OF_TOTALS = 27.0
_BOXES: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in SST_BOXES},
    **DIFFERENCES,
    "rnino34": ("nino34", "tropics"),
}
_POSSIBLE_ANOMALY = (-indices.MAX_SST_ANOMALY, indices.MAX_SST_ANOMALY)


def comes_from_sst(index: str) -> bool:
    return index in _BOXES


def sst_indices(field: xr.DataArray, names: Sequence[str], window: int) -> dict[str, xr.DataArray]:
    """Those of the indices whose boxes the field covers. Totals stay totals, in °C.

    The field has the axes of `with_standard_axes`.
    """
    boxes = {box: SST_BOXES[box] for name in names for box in _BOXES[name]}
    south, north = min(box.south for box in boxes.values()), max(box.north for box in boxes.values())
    field = rows_between(field, south, north)
    is_ocean, areas = open_ocean(field), regions.areas(field)
    min_shares, failure = {}, None
    for name, box in boxes.items():
        try:
            weights = areas * regions.inside(field, box)
            min_shares[name] = MIN_SHARE_OF_BOX * float((weights * is_ocean).sum() / weights.sum())
        except regions.UncoveredError as error:
            failure = failure or error
    if not (names := [name for name in names if set(_BOXES[name]) <= set(min_shares)]):
        raise regions.UncoveredError(f"{str(failure).split('. Choose')[0]}. Give SST from 20°S to 20°N.")

    field = field.transpose("init", ..., "lat", "lon").assign_attrs(long_name="sea surface temperature")
    if field.nbytes > CHUNK_BYTES:
        field = field.chunk({"init": max(CHUNK_BYTES * len(field) // field.nbytes, 1)})
    field = field_values.cleaned(field)
    if not len(first_values := field_values.sample(field.where(is_ocean), 1)):
        raise InputError(f"{field.name} has no values at sea. Download it again.")
    is_total = np.median(first_values) > indices.MAX_SST_ANOMALY
    # Without a dimension named init, no climatology over all years fills the missing cells.
    at_sea = field.where(is_ocean).rename(init="start")
    valid = POSSIBLE_SST if is_total else _POSSIBLE_ANOMALY
    found = box_means(at_sea, {name: boxes[name] for name in min_shares}, None, min_shares, valid)
    means = xr.Dataset({name: mean.total for name, mean in found.items()}).rename(start="init")
    # CPC pads the mean of its models with maps of zeros.
    means = means.where((means.to_dataarray().fillna(0) != 0).any("variable"))
    return {name: _index(means, name, LEVEL_OF_TOTALS if is_total else 0, window) for name in names}


def rows_between(data: Gridded, south: float, north: float) -> Gridded:
    """Those latitudes, and one more on each side, which shows that a coarse grid reaches across them."""
    lat = data["lat"].values
    rows = np.flatnonzero(np.convolve((lat >= south) & (lat <= north), [1, 1, 1])[1:-1])
    return data.isel(lat=slice(rows[0], rows[-1] + 1)) if len(rows) else data


def open_ocean(field: xr.DataArray) -> xr.DataArray:
    """Which cells lie at sea and away from the coast.

    One mask serves every model, since some have plausible SST over land and some have cold coastal cells.
    """
    lat, lon = field["lat"].values, field["lon"].values
    rows = np.rint((lat - MASK_LAT[0]) / MASK_STEP).astype(int).clip(0, len(MASK_LAT) - 1)
    columns = np.rint(lon / MASK_STEP).astype(int) % len(MASK_LON)
    return xr.DataArray(_mask()[np.ix_(rows, columns)], {"lat": lat, "lon": lon})


@cache
def _mask() -> np.ndarray:
    with np.load(MASK_FILE) as stored:
        return stored["is_open_ocean"]


def _index(means: xr.Dataset, name: str, level: float, window: int) -> xr.DataArray:
    if len(_BOXES[name]) == 1:
        return means[name]
    plus, minus = _BOXES[name]
    difference = means[plus] - means[minus]
    if name == "rnino34":
        first = timeline.period_starts(timeline.months_of(means["init"].values), means["lead"].values)
        factors = np.array(RELATIVE_FACTORS)[timeline.month_in_year(timeline.stamp_of(first, window))]
        difference = difference * xr.DataArray(factors, dims=("init", "lead"))
    return level + difference
