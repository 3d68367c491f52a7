"""The model's grids and time steps.

Fields are held on the active region alone, as ``(lon, lat, member)``: 27 × 20 cells of 5.625° × 2°.
Members come last so that every operation on a field is vectorised across them.
"""

from typing import Any, NamedTuple

import numpy as np

from tradewind.timeline import Floats, month_of

STEPS_PER_MONTH = 3
STEPS_PER_YEAR = 36

ALL_LON, ALL_LAT = 101.25 + 5.625 * np.arange(34), -29.0 + 2 * np.arange(30)
ACTIVE = (slice(5, 32), slice(5, 25))
WITH_RIM = (slice(5, 32), slice(4, 26))  # one more row each side supplies neighbours to differences
LON, LAT = ALL_LON[ACTIVE[0]], ALL_LAT[ACTIVE[1]]
SHAPE = (len(LON), len(LAT))
COORDS = {
    "lon": ("lon", LON, {"units": "degrees_east", "standard_name": "longitude"}),
    "lat": ("lat", LAT, {"units": "degrees_north", "standard_name": "latitude"}),
}


def box(west: float, east: float) -> Floats:
    """Ones on the cells between those longitudes, within 5° of the equator."""
    return np.outer((west <= LON) & (east >= LON), np.abs(LAT) <= 5).astype(float)


NINO3, WEST, EAST = box(208, 265), box(120, 180), box(181, 290)
NINO34, CENTRAL, KICK = box(190, 240), box(145, 190), box(163, 197)


def mean_over(cells: Floats, field: Any) -> Any:
    """The mean of ``(lon, lat, member)`` over a `box`."""
    lon, lat = (slice(at.min(), at.max() + 1) for at in np.nonzero(cells))
    return field[lon, lat].mean(axis=(0, 1))


def along_lon(matrix: Any, field: Any) -> Any:
    """Apply a ``(new lon, lon)`` matrix to the first axis of a field."""
    return (matrix @ field.reshape(len(field), -1)).reshape(-1, *field.shape[1:])


class Band(NamedTuple):
    """A matrix with a short band in each row, as its ``columns`` and ``weights`` by ``(entry, row)``."""

    columns: np.ndarray
    weights: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Band":
        width = (matrix != 0).sum(axis=1).max()
        first = np.minimum((matrix != 0).argmax(axis=1), matrix.shape[1] - width)
        # Indices are 32-bit, because JAX keeps a constant's first type when the precision changes.
        columns = (first + np.arange(width)[:, None]).astype(np.int32)
        return cls(columns, matrix[np.arange(len(matrix)), columns])

    def along_lon(self, field: Any) -> Any:
        """Apply the matrix to the first axis of a field."""
        terms = zip(self.columns, self.weights[..., None, None].astype(field.dtype), strict=True)
        return sum(weights * field[columns] for columns, weights in terms)


def calendar_month(step: Any) -> Any:
    """The month of a step, as in `timeline`. Step 0 is mid-January of the year 1."""
    return month_of(1) + (step + 1) // STEPS_PER_MONTH


def last_step_before(month: Any) -> Any:
    """The last step of the month before this one."""
    return STEPS_PER_MONTH * (month - month_of(1)) - 2


def interpolation(points: Floats, knots: Floats) -> Floats:
    """The matrix of linear interpolation, as ``(point, knot)``."""
    return np.column_stack([np.interp(points, knots, unit) for unit in np.eye(len(knots))])


def smoothing(count: int) -> Floats:
    """The matrix of a ¼, ½, ¼ filter that repeats the edge values."""
    matrix = 0.5 * np.eye(count) + 0.25 * (np.eye(count, k=1) + np.eye(count, k=-1))
    matrix[[0, -1], [0, -1]] = 0.75
    return matrix


def taper() -> Floats:
    """Extends stress from the active rows to all rows, fading it to zero, as ``(row, active row)``."""
    matrix = np.eye(len(ALL_LAT))[:, ACTIVE[1]]
    matrix[:5, 0], matrix[25:, -1] = np.arange(5) / 5, np.arange(5)[::-1] / 5
    return matrix
