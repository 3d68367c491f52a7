"""A model's out-of-sample record inside its own training period, and the spread that it implies."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from tradewind.errors import ShortRecordError
from tradewind.evaluate import invoke
from tradewind.forecast import Forecast, Model, Task
from tradewind.inputs import Inputs
from tradewind.prepare.selection import SHORTEST_RECORD
from tradewind.runtime.executor import Executor
from tradewind.timeline import Floats, Months

RECORD_YEARS = 30


class Record(NamedTuple):
    """Earlier forecasts as ``(init, target, lead)``. ``spread`` is NaN for a model without one."""

    mean: Floats
    spread: Floats


def earlier_starts(history: Inputs, task: Task) -> Months:
    """Starts in the latest 30 years that had a long enough record, and a value just before them."""
    known = [history.months_known(target) for target in task.targets]
    if min(map(len, known)) < SHORTEST_RECORD:
        return np.array([], dtype=np.int64)
    first = max(months[SHORTEST_RECORD - 1] + 1 for months in known)
    starts = known[0] + 1
    return starts[(starts >= max(first, 12 * (history.end // 12 - RECORD_YEARS))) & (starts < history.end)]


def earlier_forecasts(model: Model, history: Inputs, task: Task, inits: Months) -> Record:
    """A causal hindcast within the history. Each fold of an outer hindcast repeats most of the last's."""
    task = replace(task, members=Task.members)
    shape = (len(inits), len(task.targets), len(task.leads))
    record = Record(np.full(shape, np.nan), np.full(shape, np.nan))
    for starts in _blocks(model, inits):
        work, rows = partial(_summary, model, history, task, starts), np.isin(inits, starts)
        record.mean[rows], record.spread[rows] = invoke.memoize(model, _key(history, task, starts), work)
    return record


def spreads_of_folds(
    model: Model, data: Inputs, task: Task, folds: Sequence[Months], means: Sequence[Floats]
) -> list[Floats]:
    """`spread_from_errors` for each fold of a causal hindcast, whose own ``means`` are most of the record.

    A fold that worked out its record alone would repeat every earlier fold, and more workers would not help.
    """
    plain = replace(task, members=Task.members)
    trainings = [data.before(fold[0]) for fold in folds]
    found: dict[Hashable, Any] = {
        _key(data, plain, fold): (mean, np.nan) for fold, mean in zip(folds, means, strict=True)
    }
    needed = (starts for training in trainings for starts in _blocks(model, earlier_starts(training, task)))
    lacking = {key: starts for starts in needed if (key := _key(data, plain, starts)) not in found}
    executor = Executor(partial(_summary, model, data, plain), releases_gil=False)
    found |= zip(lacking, executor.map(list(lacking.values())), strict=True)
    for key in found:
        invoke.memoize(model, key, partial(found.get, key))
    return [spread_from_errors(model, training, task) for training in trainings]


def _blocks(model: Model, inits: Months) -> list[Months]:
    """The starts that share one fit."""
    numbers = inits // 12 // invoke.refit_interval(model)
    return [inits[numbers == number] for number in np.unique(numbers)]


def _key(history: Inputs, task: Task, starts: Months) -> Hashable:
    return history.fingerprint(starts[-1]), task, starts.tobytes()


def _summary(
    model: Model, history: Inputs, task: Task, starts: Months
) -> tuple[Floats | float, Floats | float]:
    try:
        forecast = invoke.predict(invoke.fit_once(model, history.before(starts[0]), task), history, starts)
    except ShortRecordError:
        return np.nan, np.nan
    return forecast.mean, np.nan if forecast.members is None else forecast.members.std(axis=-1)


def seasonal_spread(errors: Floats, inits: Months) -> Floats:
    """Root-mean-square error as ``(start month, target, lead)``, pooled with neighbouring months."""
    distance = np.abs((inits - np.arange(12)[:, None] + 6) % 12 - 6)
    weights = np.exp(-0.5 * (distance / 1.5) ** 2) + 0.05
    seen = np.isfinite(errors)
    squares = np.tensordot(weights, np.where(seen, errors, 0) ** 2, axes=1)
    with np.errstate(invalid="ignore"):
        return np.sqrt(squares / np.tensordot(weights, seen, axes=1))


def spread_from_errors(model: Model, training: Inputs, task: Task) -> Floats:
    """For a model that gives only a mean. Until it has a record, it gets the targets' own spread."""
    inits = earlier_starts(training, task)
    errors = earlier_forecasts(model, training, task, inits).mean - task.observed(training, inits)
    counts = np.isfinite(errors).sum(axis=0)
    climate = np.nanvar(task.observed(training, training.months_known(task.targets[0])), axis=0)
    # The prior is worth one start: enough for no record, and soon outweighed.
    return np.sqrt((counts * np.nan_to_num(seasonal_spread(errors, inits)) ** 2 + climate) / (counts + 1))


@dataclass
class Probabilistic:
    """A fitted model whose forecasts always have members."""

    model: Model
    training: Inputs
    task: Task

    def __post_init__(self) -> None:
        self.fitted = invoke.fit_once(self.model, self.training, self.task)

    def predict(self, history: Inputs) -> Forecast:
        return self.complete(invoke.predict_one(self.fitted, history, history.end))

    def complete(self, forecast: Forecast) -> Forecast:
        if forecast.members is not None:
            return forecast
        return forecast.with_spread(self.spread[forecast.inits % 12])

    @cached_property
    def spread(self) -> Floats:
        """The model's earlier errors, as ``(start month, target, lead)``."""
        with invoke.fit_cache():
            return spread_from_errors(self.model, self.training, self.task)
