"""The forecasts that any method must beat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind import timeline
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task, member_levels
from tradewind.inputs import Inputs, Table
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor
from tradewind.prepare.gaps import bridge
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months, month_in_year


@dataclass(frozen=True)
class Climatology:
    """Forecasts that each season will be as it was in recent years. It is the reference for skill scores.

    Parameters
    ----------
    years
        How many of the latest training years give the mean and the members.
    """

    name: ClassVar[str] = "climatology"
    years: int = 30

    def fit(self, history: Inputs, task: Task) -> FittedClimatology:
        members = np.empty((12, len(task.targets), task.members))
        mean, levels = np.empty(members.shape[:2]), member_levels(task.members)
        for k, target in enumerate(task.targets):
            table = history.table([target])
            periods = timeline.period_means(table.values[:, 0], task.window, history.window(target))
            is_valid = np.isfinite(periods)
            for month in range(12):
                season = is_valid & (month_in_year(table.months[: len(periods)]) == month)
                values = periods[season if season.any() else is_valid][-self.years :]
                mean[month, k] = values.mean()
                members[month, k] = np.interp(levels, member_levels(len(values)), np.sort(values))
        return FittedClimatology(task, mean, members)


@saveable("climatology")
@dataclass(frozen=True)
class FittedClimatology(Batched):
    task: Task
    mean: Floats
    members: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        seasons = month_in_year(timeline.period_starts(inits, self.task.leads))
        mean, members = self.mean[seasons].swapaxes(1, 2), self.members[seasons].swapaxes(1, 2)
        return self.task.forecast(inits, mean, members=members)


@dataclass(frozen=True)
class Persistence:
    """Forecasts that the latest value will last. The spread comes from its errors in training."""

    name: ClassVar[str] = "persistence"

    def fit(self, history: Inputs, task: Task) -> FittedPersistence:
        inits = history.months_known(task.targets[0]) + 1
        errors = _latest_values(history, task, inits) - task.observed(history, inits)
        return FittedPersistence(task, seasonal_spread(errors, inits))


@saveable("persistence")
@dataclass(frozen=True)
class FittedPersistence(Batched):
    task: Task
    spread: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        latest = _latest_values(history, self.task, inits)
        return self.task.forecast(inits, latest, spread=self.spread[month_in_year(inits)])


def _latest_values(history: Inputs, task: Task, inits: Months) -> Floats:
    table = history.table(task.targets)
    carried = bridge(table.values, np.ones(len(task.targets)), longest=None)
    return np.nan_to_num(Table(table.first, carried).at(inits - 1))[..., None]


@dataclass(frozen=True)
class DampedPersistence:
    """Forecasts that the latest anomaly will fade.

    For each lead, the anomaly is multiplied by its regression coefficient in training, kept between 0 and 1.
    """

    name: ClassVar[str] = "damped-persistence"

    def fit(self, history: Inputs, task: Task) -> FittedDampedPersistence:
        preprocessor = IndexPreprocessor.learn(history, task, with_predictors=False)
        inits = history.months_known(task.targets[0]) + 1
        outcomes = preprocessor.outcomes(history, inits)
        latest = preprocessor.latest(history, inits).swapaxes(1, 2)
        variance = (latest**2 * np.isfinite(outcomes)).sum(axis=0)
        damping = np.clip(np.nansum(latest * outcomes, axis=0) / np.maximum(variance, 1e-12), 0, 1)
        spread = seasonal_spread(damping * latest - outcomes, inits) * preprocessor.target_scale
        return FittedDampedPersistence(preprocessor, damping, spread)


@saveable("damped-persistence")
@dataclass(frozen=True)
class FittedDampedPersistence(Batched):
    preprocessor: IndexPreprocessor
    damping: Floats
    spread: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        anomalies = self.damping * self.preprocessor.latest(history, inits).swapaxes(1, 2)
        return self.preprocessor.gaussian(history, inits, anomalies, self.spread[month_in_year(inits)])
