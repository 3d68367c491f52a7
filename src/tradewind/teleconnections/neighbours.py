"""Finds the cells of the dynamical models that lie around each place of the predictand."""

from collections.abc import Sequence

import numpy as np

from tradewind.models.field.local import LocalMap
from tradewind.teleconnections.cells import Cells, input_weights
from tradewind.teleconnections.samples import SeasonalField
from tradewind.timeline import Floats

NEIGHBOURS = 9
MAX_DISTANCE = np.radians(
    3
)  # from the median place to a model's nearest cell; a place thrice as far takes none


def local_map(predictors: Sequence[SeasonalField], predictand: SeasonalField) -> LocalMap | None:
    """Sum, at each place, the smoothed predictors that forecast the same quantity there. None may do so."""
    columns, weights, first = [], [], 0
    for field, factors in zip(predictors, input_weights([each.cells for each in predictors]), strict=True):
        if _forecasts(field, predictand):
            distance, nearest = _nearest(field.cells, predictand.cells)
            if np.median(distance[:, 0]) <= MAX_DISTANCE:
                closeness = np.exp(-((distance / np.maximum(distance[:, -1:], 1e-12)) ** 2))
                closeness *= (distance[:, :1] <= 3 * MAX_DISTANCE) / closeness.sum(axis=1, keepdims=True)
                columns.append(first + nearest)
                weights.append(closeness / factors[nearest])
        first += len(factors)
    return LocalMap(np.hstack(columns).astype(np.int32), np.hstack(weights)) if columns else None


def _forecasts(field: SeasonalField, predictand: SeasonalField) -> bool:
    """Whether a predictor is of the predictand's own season and quantity, which only a forecast can be."""
    if not (field.cells.has_places and predictand.cells.has_places):
        return False
    is_synchronous = field.spec.season == predictand.spec.season and not field.spec.years_earlier
    return (field.is_dynamical or is_synchronous) and field.quantity == predictand.quantity != "other"


def _nearest(cells: Cells, places: Cells) -> tuple[Floats, np.ndarray]:
    """Return the distances and the columns of the cells nearest to each place."""
    from scipy.spatial import KDTree

    points = _on_sphere(cells)
    return KDTree(points).query(_on_sphere(places), np.arange(min(NEIGHBOURS, len(points))) + 1)


def _on_sphere(cells: Cells) -> Floats:
    """Each column as a unit vector. A station without coordinates is at the centre, far from all others."""
    lat, lon = (
        (cells.lat, cells.lon)
        if cells.stations is not None
        else np.meshgrid(cells.lat, cells.lon, indexing="ij")
    )
    lat, lon = np.radians(lat[cells.used]), np.radians(lon[cells.used])
    return np.nan_to_num(
        np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat) + 0 * lon])
    )
