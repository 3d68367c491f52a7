"""Ridge regression from maps, for each start month and lead."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.fields import DIPOLE_TASKS, FieldPreprocessor
from tradewind.models.preprocessing.indices import Batched
from tradewind.prepare.ridge import kernel_ridge
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_positive, check_range
from tradewind.runtime.turns import long_call
from tradewind.timeline import Floats, Months, month_in_year

PENALTIES = np.geomspace(0.01, 1000, 26)
INDEX_MONTHS = np.array([0.15, 0.3, 1.0])
MIN_YEARS = 4


@dataclass(frozen=True)
class Ridge:
    """A ridge regression on every cell of the latest maps, for each start month and lead.

    It is the linear reference for the networks. The spread comes from its leave-one-out errors.

    Parameters
    ----------
    box
        The region, as south, north, west and east in degrees. None means the whole map.
    channels
        The fields that it sees, such as ``("sst", "heat")``. None means all that the data hold.
    months
        The weight of each monthly map before the start, oldest first.
    taper
        The width, in degrees of latitude, of a Gaussian that fades the maps away from the equator.
    index_weight
        The weight of the target and its ``helpers`` as predictors, as a share of the maps' variance.
    helpers
        The indices that join the target as predictors.
    penalty
        The ridge penalty, in units of one year's variance. None chooses it by leaving out each year in turn.
    """

    name: ClassVar[str] = "ridge"
    needs_maps: ClassVar[bool] = True
    box: tuple[float, ...] | None = (-40, 45, 0, 360)
    channels: tuple[str, ...] | None = None
    months: tuple[float, ...] = (1.0, 1.0, 1.0)
    taper: float = np.inf
    index_weight: float = 0.0
    helpers: tuple[str, ...] = DIPOLE_TASKS
    penalty: float | None = None

    def __post_init__(self) -> None:
        check_range("The number of months", len(self.months), 1, 24)
        check_range("index_weight", self.index_weight, 0)
        check_positive(taper=self.taper)
        if not (min(self.months) >= 0 and 0 < sum(self.months) < np.inf):
            raise InputError(f"months is {self.months}, but must be finite, not negative, and not all zero.")
        if self.penalty is not None and not 0 < self.penalty < np.inf:
            raise InputError(f"penalty is {self.penalty}, but must be positive and finite.")

    def fit(self, history: Inputs, task: Task) -> FittedRidge:
        helpers = self.helpers if self.index_weight else ()
        preprocessor, maps = FieldPreprocessor.learn(history, task, helpers, self.channels, self.box)
        inits, count = preprocessor.starts(history, maps, len(self.months)), len(task.targets)
        outcomes = preprocessor.outcomes(history, inits)[:, :count]
        taper = np.exp(-0.5 * (preprocessor.lat / self.taper) ** 2)[:, None] * preprocessor.is_used
        is_kept = taper > 0.02
        cells = np.nan_to_num(maps.values[:, is_kept]) * taper[is_kept].astype(np.float32)
        variance = (cells**2).sum(axis=1).mean()
        by_month = np.array(self.months) / sum(self.months) / variance
        series = len(preprocessor.series)
        by_index = np.sqrt(self.index_weight * INDEX_MONTHS / INDEX_MONTHS.sum() / series)[:, None]
        indices = (_recent_indices(preprocessor, history, inits) * by_index).reshape(len(inits), -1)

        shape = (12, *outcomes.shape[1:])
        on_maps = np.zeros((*shape, len(self.months), cells.shape[1]), np.float32)
        on_indices, constant = np.zeros((*shape, len(INDEX_MONTHS), series)), np.zeros(shape)
        errors = np.full_like(outcomes, np.nan)
        # A start month compares each map with those of the same calendar month, so twelve products serve all.
        with long_call():
            products = [(cells[first::12] @ cells[first::12].T).astype(float) for first in range(12)]
        on_years = np.zeros((12, *on_maps.shape[1:-1], len(products[0])), np.float32)
        for month in range(12):
            rows = np.flatnonzero(month_in_year(inits) == month)
            map_rows = inits[rows] - maps.first + np.arange(-len(self.months), 0)[:, None]
            gram = indices[rows] @ indices[rows].T
            for share, own in zip(by_month, map_rows, strict=True):
                if len(own):
                    gram += share * products[own[0] % 12].take(own // 12, 0).take(own // 12, 1)
            with long_call():
                duals, constant[month], errors[rows] = _solve(gram, outcomes[rows], self.penalty)
            for k, (share, own) in enumerate(zip(by_month, map_rows, strict=True)):
                on_years[own[0] % 12, :, :, k][..., own // 12] = share * duals
            on_indices[month] = (duals @ indices[rows]).reshape(on_indices.shape[1:]) * by_index
        for first, weights in enumerate(on_years):
            own = cells[first::12] * taper[is_kept].astype(np.float32)
            months = month_in_year(maps.first + first + np.arange(len(self.months), 0, -1))
            with long_call():
                found = np.tensordot(weights[..., : len(own)], own, 1)
            on_maps[months, :, :, np.arange(len(self.months))] = np.moveaxis(found, 2, 0)
        spread = seasonal_spread(errors, inits)
        return FittedRidge(preprocessor, is_kept, on_maps, on_indices, constant, spread)


@dataclass(frozen=True)
class TropicalRidge(Ridge):
    """A `Ridge` that looks near the equator, a year back, and at the indices themselves.

    It has the same parameters, with other defaults.
    """

    name: ClassVar[str] = "tropical-ridge"
    months: tuple[float, ...] = (*[0.08] * 10, 0.3, 1.0)
    taper: float = 14.0
    index_weight: float = 0.3
    penalty: float | None = 3.0


@saveable("ridge")
@dataclass(frozen=True)
class FittedRidge(Batched):
    """A trained `Ridge`. Weights are ``(start month, target, lead, month before, cell or index)``."""

    preprocessor: FieldPreprocessor
    is_kept: np.ndarray
    on_maps: Floats
    on_indices: Floats
    constant: Floats
    spread: Floats

    def covers(self, history: Inputs, inits: Months) -> np.ndarray:
        return self.preprocessor.has_maps_for(history, inits)[:, None]

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        cells = self.preprocessor.latest(history, inits, self.on_maps.shape[3])[:, :, self.is_kept]
        indices, anomalies = _recent_indices(self.preprocessor, history, inits), []
        for month, x, z in zip(month_in_year(inits), cells, indices, strict=True):
            from_maps = np.tensordot(self.on_maps[month], x, 2)
            anomalies.append(self.constant[month] + from_maps + np.tensordot(self.on_indices[month], z, 2))
        return self.preprocessor.forecast(history, inits, np.array(anomalies), self.spread)


def _recent_indices(preprocessor: FieldPreprocessor, history: Inputs, inits: Months) -> Floats:
    months = inits[:, None] + np.arange(-len(INDEX_MONTHS), 0)
    return np.nan_to_num(preprocessor.anomalies(history).at(months))


def _solve(gram: Floats, outcomes: Floats, penalty: float | None) -> tuple[Floats, Floats, Floats]:
    """Each year's weight in the solution as ``(target, lead, year)``, the constants, and left-out errors."""
    columns = outcomes.reshape(len(outcomes), -1)
    duals, constants = np.zeros(columns.T.shape), np.zeros(columns.shape[1])
    errors = np.full(columns.shape, np.nan)
    penalties = PENALTIES if penalty is None else np.array([penalty])
    # Leads that were observed in the same years share one decomposition.
    is_finite = np.isfinite(columns).T
    for is_valid in {pattern.tobytes(): pattern for pattern in is_finite}.values():
        if (years := int(is_valid.sum())) < MIN_YEARS:
            raise ShortRecordError(f"The fields and target share only {years} years. Give longer records.")
        alike = np.flatnonzero((is_finite == is_valid).all(axis=1))
        duals[np.ix_(alike, is_valid)], constants[alike], errors[np.ix_(is_valid, alike)] = kernel_ridge(
            gram[np.ix_(is_valid, is_valid)], columns[np.ix_(is_valid, alike)], penalties
        )
    shape = outcomes.shape[1:]
    return duals.reshape(*shape, -1), constants.reshape(shape), errors.reshape(outcomes.shape)
