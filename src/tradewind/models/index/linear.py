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
        # Each target and lead has its own regression, on all the samples but the few that lack its outcome.
        columns = outcomes.reshape(len(outcomes), -1).T
        is_valid, gram = np.array([complete_rows(column) for column in columns]), design.T @ design + penalty
        inverses = np.linalg.inv([gram - design[~valid].T @ design[~valid] for valid in is_valid])
        weights = np.einsum("kij,kj->ik", inverses, np.where(is_valid, columns, 0) @ design)
        leverages = np.array([np.einsum("ij,ij->i", design @ inverse, design) for inverse in inverses])
        # Dividing by 1 − leverage gives the error that each sample would have if it were left out.
        errors = ((weights.T @ design.T - columns) / (1 - leverages)).T.reshape(outcomes.shape)
        weights = weights.reshape(-1, *outcomes.shape[1:])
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
