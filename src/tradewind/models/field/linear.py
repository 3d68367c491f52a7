"""What the linear models of fields share: a map through a few modes, and the choice of its filter factors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tradewind.models.field.calibration import UNCALIBRATED, Calibration
from tradewind.models.field.protocol import TrainingSet
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats


@saveable("linear-map", renamed={"left": "to_modes", "right": "from_modes"})
@dataclass(frozen=True)
class LinearMap:
    """A fitted linear model, which goes from the predictors' cells to modes and on to the predictand's."""

    to_modes: Floats
    from_modes: Floats
    spread: Floats
    calibration: Calibration = UNCALIBRATED

    @classmethod
    def of(cls, training: TrainingSet, factors: Floats, errors: Floats) -> LinearMap:
        """Build it from filter factors ``(x mode, y mode)`` and leave-one-out errors ``(year, y mode)``."""
        x, y = training.x_modes, training.y_modes
        weights = factors * (x.pcs.T @ y.pcs) * y.singular_values / x.singular_values[:, None]
        return cls(x.eofs.T, weights @ y.eofs, *training.spread_and_calibration(errors @ y.eofs))

    def predict(self, x: Floats) -> Floats:
        return x @ self.to_modes @ self.from_modes

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        return x * (self.to_modes @ (self.from_modes @ weights))


def best_only(squared_errors: Floats, years: int) -> Floats:
    """Give all the weight to the setting, along the last axis, that has the least error."""
    return np.eye(squared_errors.shape[-1], dtype=squared_errors.dtype)[squared_errors.argmin(axis=-1)]


class SpectralFilter(NamedTuple):
    """A regression that keeps a share of each of the predictors' modes, and how its setting is chosen.

    Attributes
    ----------
    candidates
        Gives the filter factors of each setting, such as a penalty, as ``(setting, mode)``.
    weigh
        Gives the weight of each setting, from their summed squared errors and the number of years.
    share
        This filter's weight in a model that has several.
    """

    candidates: Callable[[TrainingSet], Floats]
    weigh: Callable[[Floats, int], Floats] = best_only
    share: float = 1.0

    def factors(self, training: TrainingSet) -> Floats:
        """Return one factor for each mode, chosen by leaving out each training year."""
        candidates = self.candidates(training)
        squared_errors = (training.leave_one_out_errors(candidates) ** 2).sum(axis=(1, 2)) + 1e-30
        return self.share * (self.weigh(squared_errors, len(training.x)) @ candidates)

    def fit(self, training: TrainingSet) -> LinearMap:
        """Fit the regression that has this filter alone."""
        factors = self.factors(training)
        return LinearMap.of(training, factors[:, None], training.leave_one_out_errors(factors[None])[0])
