"""Any scikit-learn regressor as a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tradewind import extras, timeline
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor, complete_rows
from tradewind.timeline import Floats, Months


@dataclass(frozen=True, eq=False)
class Sklearn:
    """Makes a forecast model of any scikit-learn regressor.

    A fresh copy is fitted for each target and lead. Its features are the standardised anomalies of every
    index in the latest months, newest first, and then the cosine and sine of the start month. The spread
    comes from the model's earlier errors.

    Parameters
    ----------
    regressor
        The regressor or pipeline. Any ``random_state`` that is None gets the task's seed.
    lags
        The number of months of each index that it sees.
    refit_every
        The years between trainings in a causal hindcast.
    name
        Its label in results. If empty, it is the regressor's class in lower case.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> import tradewind as tw
    >>> model = tw.models.Sklearn(Ridge(alpha=100), lags=6)
    >>> tw.hindcast(model, "sample", start="2024-01", leads=[3]).model.item()
    'ridge'
    """

    regressor: Any
    lags: int = 3
    refit_every: int = 1
    name: str = ""

    def __post_init__(self) -> None:
        extras.require("sklearn", "A scikit-learn regressor")
        if not self.name:
            object.__setattr__(self, "name", self._estimator_class.__name__.lower())

    @property
    def _estimator_class(self) -> type:
        """The class of the regressor, or of a pipeline's last step."""
        return type(self.regressor.steps[-1][1] if hasattr(self.regressor, "steps") else self.regressor)

    @property
    def fit_seconds(self) -> float:
        """Linear models fit in a moment, whereas forests and the like are worth several processes."""
        return 0 if self._estimator_class.__module__.startswith("sklearn.linear_model") else 1

    def fit(self, history: Inputs, task: Task) -> FittedSklearn:
        from sklearn.base import clone

        preprocessor = IndexPreprocessor.learn(history, task)
        _, inputs = preprocessor.training(history)
        inits = inputs.months + 1
        features = _features(inputs.at(inputs.months[:, None] - np.arange(self.lags)), inits)
        settings = self.regressor.get_params()
        seeds = {key: task.seed for key in settings if key.endswith("random_state") and settings[key] is None}
        regressors = []
        for outcome in preprocessor.outcomes(history, inits).reshape(len(inits), -1).T:
            rows = complete_rows(features, outcome)
            regressors.append(clone(self.regressor).set_params(**seeds).fit(features[rows], outcome[rows]))
        return FittedSklearn(preprocessor, self.lags, regressors)


@dataclass(frozen=True)
class FittedSklearn(Batched):
    preprocessor: IndexPreprocessor
    lags: int
    regressors: list[Any]

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        features = _features(self.preprocessor.latest(history, inits, self.lags), inits)
        anomalies = np.column_stack([regressor.predict(features) for regressor in self.regressors])
        by_target = anomalies.reshape(len(inits), len(self.preprocessor.task.targets), -1)
        return self.preprocessor.gaussian(history, inits, by_target, None)


def _features(recent: Floats, inits: Months) -> Floats:
    return np.column_stack([recent.reshape(len(inits), -1), timeline.annual_cycle(inits)])
