"""A separate linear regression for each lead."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor, complete_rows
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months, month_in_year


@dataclass(frozen=True)
class Linear:
    """A linear regression of each lead on the latest month of every index.

    It is the reference that a more elaborate model should beat. The spread comes from its leave-one-out
    errors.

    Parameters
    ----------
    ridge
        The ridge penalty, in units of squared standardised error. A little keeps similar indices from
        cancelling each other with huge weights.
    """

    name: ClassVar[str] = "linear"
    ridge: float = 10.0

    def fit(self, history: Inputs, task: Task) -> FittedLinear:
        preprocessor = IndexPreprocessor.learn(history, task)
        _, inputs = preprocessor.training(history)
        rows = complete_rows(inputs.values)
        inits = inputs.months[rows] + 1
        design = _with_intercept(inputs.values[rows])
        outcomes = preprocessor.outcomes(history, inits)
        penalty = np.diag([1e-9] + [self.ridge + 1e-9] * len(preprocessor.names))
        weights = np.empty((design.shape[1], *outcomes.shape[1:]))
        errors = np.full_like(outcomes, np.nan)
        for target, lead in np.ndindex(outcomes.shape[1:]):
            is_valid = complete_rows(outcomes[:, target, lead])
            x, y = design[is_valid], outcomes[is_valid, target, lead]
            inverse = np.linalg.inv(x.T @ x + penalty)
            weights[:, target, lead] = inverse @ (x.T @ y)
            leverage = ((x @ inverse) * x).sum(axis=1)
            # Dividing by 1 − leverage gives the error that each sample would have if it were left out.
            errors[is_valid, target, lead] = (x @ weights[:, target, lead] - y) / (1 - leverage)
        return FittedLinear(preprocessor, weights, seasonal_spread(errors, inits) * preprocessor.target_scale)


@saveable("linear")
@dataclass(frozen=True)
class FittedLinear(Batched):
    preprocessor: IndexPreprocessor
    weights: Floats
    spread: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        design = _with_intercept(self.preprocessor.latest(history, inits)[:, 0])
        anomalies = np.tensordot(design, self.weights, axes=1)
        return self.preprocessor.gaussian(history, inits, anomalies, self.spread[month_in_year(inits)])


def _with_intercept(values: Floats) -> Floats:
    return np.column_stack([np.ones(len(values)), values])
