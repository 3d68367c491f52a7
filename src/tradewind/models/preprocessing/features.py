"""The inputs of the small networks: indices at several lags, or the leading patterns of a field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.models.preprocessing.indices import IndexPreprocessor, unbroken
from tradewind.prepare.selection import find_series, series_for
from tradewind.prepare.svd import principal_components
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_range
from tradewind.timeline import Floats, Months

PACIFIC = (-20, 20, 120, 290)
MAX_MONTHS = 60
SEASONS = 4


def named(predictors: Sequence[str] | None, history: Inputs) -> list[str] | None:
    """Find the series that a ``predictors`` setting names: one, several, or ``"all"``."""
    if predictors is None:
        return None
    names = [predictors] if isinstance(predictors, str) else list(predictors)
    return history.indices if names == ["all"] else [find_series(history, name) for name in names]


def first_present(choices: Sequence[str], history: Inputs) -> list[str]:
    name = series_for(choices, history.indices)
    return [] if name is None else [name]


def preprocessor_for(history: Inputs, task: Task, predictors: Sequence[str], model: str) -> IndexPreprocessor:
    """Fit a preprocessor to one target and just those predictors. ``model`` is named in any error."""
    if len(task.targets) > 1:
        raise InputError(f"{model} forecasts one target at a time. Give it one.")
    return IndexPreprocessor.learn(history.only([*task.targets, *predictors]), task)


def training_starts(preprocessor: IndexPreprocessor, history: Inputs, months: int) -> Months:
    """The starts that follow so many months with no missing value."""
    inputs = preprocessor.training(history)[1]
    return inputs.months[unbroken(inputs.values, months)] + 1


@saveable("lagged")
@dataclass(frozen=True)
class Lagged:
    """Every series of the preprocessor in each of the latest ``months``, and the time of year."""

    preprocessor: IndexPreprocessor
    months: int

    def __post_init__(self) -> None:
        check_range("months", self.months, 1, MAX_MONTHS)

    def starts(self, history: Inputs) -> Months:
        return training_starts(self.preprocessor, history, self.months)

    def of(self, history: Inputs, inits: Months) -> Floats:
        past = self.preprocessor.latest(history, inits, self.months).reshape(len(inits), -1)
        return np.column_stack([past, timeline.annual_cycle(inits)])


@saveable("patterns")
@dataclass(frozen=True)
class Patterns:
    """A field's leading components in each of the last four seasons, and then the target's latest value.

    ``patterns`` is ``(season × cell, component)``. Extended EOFs span all four seasons at once.
    """

    preprocessor: IndexPreprocessor
    maps: FieldPreprocessor
    patterns: Floats

    @classmethod
    def learn(
        cls, preprocessor: IndexPreprocessor, history: Inputs, channel: str, modes: int, is_extended: bool
    ) -> Self:
        maps, table = FieldPreprocessor.learn(history, preprocessor.task, channels=[channel], box=PACIFIC)
        inits = maps.starts(history, table, 3 * SEASONS)
        if len(inits) <= 4 * modes:
            raise InputError(f"The field and target share too few years for {modes} modes. Give more years.")
        seasons = _seasons(maps, history, inits)
        sample = seasons.reshape(len(inits), -1) if is_extended else seasons[:, -1]
        series = principal_components(sample - sample.mean(axis=0), modes)[0]
        patterns = sample.T @ series
        patterns /= (sample @ patterns).std(axis=0)
        return cls(preprocessor, maps, patterns if is_extended else np.kron(np.eye(SEASONS), patterns))

    def starts(self, history: Inputs) -> Months:
        first = int(history.months_known(self.preprocessor.names[0])[0])
        with_maps = self.maps.starts(history, self.maps.maps(history, first), 3 * SEASONS)
        return np.intersect1d(with_maps, training_starts(self.preprocessor, history, 1))

    def of(self, history: Inputs, inits: Months) -> Floats:
        components = _seasons(self.maps, history, inits).reshape(len(inits), -1) @ self.patterns
        return np.column_stack([components, self.preprocessor.latest(history, inits)[:, 0, 0]])


def _seasons(maps: FieldPreprocessor, history: Inputs, inits: Months) -> Floats:
    """As ``(init, season, cell)``, oldest first."""
    cells = maps.latest(history, inits, 3 * SEASONS)[:, :, maps.is_used]
    return cells.reshape(len(inits), SEASONS, 3, -1).mean(axis=2).astype(float)


def chosen_by_lasso(x: Floats, y: Floats) -> np.ndarray:
    """The inputs that a lasso keeps, with its penalty chosen on five runs of consecutive samples."""
    from sklearn.linear_model import LassoCV

    is_valid = np.isfinite(y)
    lasso = LassoCV(cv=5, eps=0.02, alphas=12, tol=1e-3, max_iter=5000)
    return lasso.fit(x[is_valid], y[is_valid]).coef_ != 0
