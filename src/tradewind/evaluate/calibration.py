"""A model's out-of-sample record inside its own training period, and the spread that it implies."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.errors import ShortRecordError
from tradewind.evaluate import invoke
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.prepare.selection import SHORTEST_RECORD
from tradewind.protocol import Model, fit_seconds
from tradewind.runtime.executor import Executor
from tradewind.timeline import Floats, Months

RECORD_YEARS = 30
LEAD_POOLING = 3.0  # months over which neighbouring leads share their evidence


class EarlierForecasts(NamedTuple):
    """A model's forecasts from starts inside its training period, as ``(init, target, lead)``.

    ``mean`` is NaN where the model gave no forecast or could not yet be trained, and ``spread`` also where it
    gave no members.
    """

    mean: Floats
    spread: Floats


def earlier_starts(history: Inputs, task: Task) -> Months:
    """The starts in the latest 30 years that had a long enough record, and a value just before them."""
    known = [history.months_known(target) for target in task.targets]
    if min(map(len, known)) < SHORTEST_RECORD:
        return np.array([], dtype=np.int64)
    first = max(months[SHORTEST_RECORD - 1] + 1 for months in known)
    first = max(first, timeline.month_of(timeline.year_of(history.end) - RECORD_YEARS))
    starts = known[0] + 1
    return starts[(starts >= first) & (starts < history.end)]


def earlier_forecasts(model: Model, history: Inputs, task: Task, inits: Months) -> EarlierForecasts:
    """Run a causal hindcast within the history.

    Each fold of an outer hindcast needs nearly the same one, so its blocks of starts are memoized.
    """
    task = _for_records(task)
    shape = (len(inits), len(task.targets), len(task.leads))
    mean, spread = np.full(shape, np.nan), np.full(shape, np.nan)
    for starts in blocks(model, inits):
        first, work = inits.searchsorted(starts[0]), partial(_forecast_block, model, history, task, starts)
        rows = slice(first, first + len(starts))
        mean[rows], spread[rows] = invoke.memoize(model, _key(history, task, starts), work)
    return EarlierForecasts(mean, spread)


def remember(model: Model, history: Inputs, task: Task, starts: Months, mean: Any, spread: Any) -> None:
    """Give `earlier_forecasts` a block of forecasts that were made elsewhere."""
    invoke.memoize(model, _key(history, _for_records(task), starts), lambda: (mean, spread))


def spreads_of_folds(
    model: Model, data: Inputs, task: Task, folds: Sequence[Months], means: Sequence[Floats]
) -> list[Floats]:
    """Give `spread_from_errors` for each fold of a causal hindcast, reusing the folds' own ``means``.

    A fold that worked out its record alone would repeat every earlier fold, and more workers would not help.
    """
    record_task = _for_records(task)
    trainings = [data.before(fold[0]) for fold in folds]
    known = {fold.tobytes() for fold in folds}
    needed = (starts for training in trainings for starts in blocks(model, earlier_starts(training, task)))
    missing = list({starts.tobytes(): starts for starts in needed if starts.tobytes() not in known}.values())
    work = partial(_forecast_block, model, data, record_task)
    found = Executor(work, releases_gil=False, seconds=fit_seconds(model)).map(missing)
    for starts, forecasts in zip([*folds, *missing], [(mean, np.nan) for mean in means] + found, strict=True):
        remember(model, data, task, starts, *forecasts)
    return [spread_from_errors(model, training, task) for training in trainings]


def blocks(model: Model, inits: Months) -> list[Months]:
    """Group the starts, which are in order, into those that share one fit."""
    numbers = timeline.year_of(inits) // invoke.refit_interval(model)
    edges = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(inits)]
    return [inits[first:stop] for first, stop in pairwise(edges) if stop > first]


def _for_records(task: Task) -> Task:
    """The task with the usual number of members, which is enough for a mean and a spread."""
    return task if task.members == Task.members else replace(task, members=Task.members)


def _key(history: Inputs, task: Task, starts: Months) -> Hashable:
    return history.fingerprint(starts[-1]), task, starts.tobytes()


def _forecast_block(model: Model, history: Inputs, task: Task, starts: Months) -> tuple[Any, Any]:
    try:
        fitted = invoke.fit_once(model, history.before(starts[0]), task)
        forecast = invoke.predict_where_covered(fitted, history, starts, task)
    except ShortRecordError:
        return np.nan, np.nan
    return forecast.mean, np.nan if forecast.members is None else forecast.members.std(axis=-1)


def season_pooling(inits: Months, width: float = 1.5, floor: float = 0.05) -> Floats:
    """How much each start counts for each calendar month, as ``(start month, init)``.

    The weights are a Gaussian of ``width`` months, on top of a ``floor`` that every start gets.
    """
    months_apart = np.abs(timeline.month_in_year(inits - np.arange(12)[:, None] + 6) - 6)
    return np.exp(-0.5 * (months_apart / width) ** 2) + floor


def lead_pooling(leads: Sequence[int]) -> Floats:
    """How much each lead counts for each other lead. Every column sums to one."""
    weights = np.exp(-0.5 * (np.subtract.outer(leads, leads) / LEAD_POOLING) ** 2)
    return weights / weights.sum(axis=0)


def seasonal_spread(errors: Floats, inits: Months) -> Floats:
    """The root-mean-square error as ``(start month, target, lead)``, pooled with neighbouring months."""
    weights = season_pooling(inits)
    is_valid = np.isfinite(errors)
    squares = np.tensordot(weights, np.where(is_valid, errors, 0) ** 2, axes=1)
    with np.errstate(invalid="ignore"):
        return np.sqrt(squares / np.tensordot(weights, is_valid, axes=1))


def spread_from_errors(model: Model, training: Inputs, task: Task) -> Floats:
    """The spread of a model that gives only a mean. Until it has a record, it is the targets' own spread."""
    inits = earlier_starts(training, task)
    errors = earlier_forecasts(model, training, task, inits).mean - task.observed(training, inits)
    counts = np.isfinite(errors).sum(axis=0)
    variance = np.nanvar(task.observed(training, training.months_known(task.targets[0])), axis=0)
    # The targets' variance counts as one start: enough where there is no record, and soon outweighed.
    return np.sqrt((counts * np.nan_to_num(seasonal_spread(errors, inits)) ** 2 + variance) / (counts + 1))


@dataclass
class Probabilistic:
    """Trains a model, and gives members to any of its forecasts that lack them."""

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
        return forecast.with_spread(self.spread[timeline.month_in_year(forecast.inits)])

    @cached_property
    def spread(self) -> Floats:
        """The size of the model's earlier errors, as ``(start month, target, lead)``."""
        with invoke.fit_cache():
            return spread_from_errors(self.model, self.training, self.task)
