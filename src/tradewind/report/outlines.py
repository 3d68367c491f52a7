"""The coasts, large lakes and national borders on a map. They come from Natural Earth."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

FILE = Path(__file__).with_name("outlines.npz")
STEPS_PER_DEGREE = 80  # the precision of that file
WIDEST_REGION = 110  # degrees; a wider map has coarse coasts, and no lakes or borders
CREDIT = (
    "Coasts, lakes and borders are from Natural Earth. They imply no opinion on the status of any territory "
    "or on any disputed border."
)

Extent = tuple[float, float, float, float]  # west, east, south, north


@lru_cache(maxsize=16)
def within(extent: Extent, steps: int) -> dict[str, np.ndarray]:
    """The ``shores`` and ``borders`` of a map with so many steps of detail across it.

    Each is an array of longitudes and latitudes, with a row of NaN between one line and the next.
    """
    width = extent[1] - extent[0]
    if width > WIDEST_REGION:
        return {"shores": _cut(_coarse_coasts(), extent, 15, width / steps)}
    return {name: _cut(points, extent, 1.1, width / steps) for name, points in _detailed().items()}


def _cut(points: np.ndarray, extent: Extent, margin: float, step: float) -> np.ndarray:
    """The lines near the map, without the points that lie within a step of the one before."""
    west, east, south, north = extent
    is_in_band = (points[:, 1] > south - margin) & (points[:, 1] < north + margin)
    parts = []
    for turn in (-360, 0, 360):
        is_near = is_in_band & (points[:, 0] > west - margin - turn) & (points[:, 0] < east + margin - turn)
        rows = np.flatnonzero(is_near)
        ends = np.flatnonzero(np.diff(rows, append=-1) != 1)
        parts.append(np.insert(points[rows] + (turn, 0), ends + 1, np.nan, axis=0))
    near = np.vstack(parts)
    has_moved = np.diff(np.round(near / step), axis=0, prepend=np.nan) != 0
    return near[has_moved.any(axis=1)]


@cache
def _coarse_coasts() -> np.ndarray:
    return np.load(FILE.with_name("coastlines.npy"))


@cache
def _detailed() -> dict[str, np.ndarray]:
    with np.load(FILE) as stored:
        return {
            name: np.insert(
                stored[name].cumsum(axis=1).T / STEPS_PER_DEGREE,
                stored[f"{name}_counts"].cumsum(),
                np.nan,
                axis=0,
            )
            for name in ("shores", "borders")
        }
