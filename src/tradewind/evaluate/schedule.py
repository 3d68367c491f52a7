"""The order of work in a causal hindcast whose model learns from its parts' earlier forecasts.

Each fold of such a model needs what the parts forecast in the 30 years before. So every year has two steps.
First the parts are trained and forecast that year, which depends on no other year and can run anywhere. Then,
where those trained parts still are, the fold is finished with the earlier years' forecasts.
"""

from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from tradewind.errors import ShortRecordError
from tradewind.evaluate import calibration, invoke
from tradewind.evaluate.splits import Fold
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.protocol import Model
from tradewind.runtime.checkpoints import Arrays, KeptResults
from tradewind.runtime.executor import Executor
from tradewind.timeline import Floats, Months

Starts = tuple[int, ...]
Records = dict[Starts, Floats]  # for a year's starts, as (part, mean or spread, init, target, lead)


class _ForecastParts(NamedTuple):
    year: Starts
    has_fold: bool


class _FinishFold(NamedTuple):
    fold: Fold
    records: Records


@dataclass(frozen=True)
class FoldSchedule:
    """Runs a hindcast's folds so that each part forecasts each year once, however many workers there are.

    ``parts`` is the result of the model's ``calibrates_on``, and ``memory`` is that of ``forecast_fold``.
    ``checked`` holds the starts that the folds also forecast alone, to check for looking ahead.
    """

    forecast_fold: Callable[[Fold], Arrays]
    parts: Sequence[tuple[Model, Task]]
    observations: Inputs
    memory: invoke.Memory
    checked: Months
    _trained: dict[Starts, invoke.RecentWork] = field(default_factory=dict)

    def results(
        self, folds: Sequence[Fold], later: Sequence[Fold], kept: KeptResults, *, releases_gil: bool
    ) -> Generator[Arrays, None, None]:
        """Yield the folds' results. The caller's cache is left with what ``later`` folds learn from."""
        needed = {_starts(fold.inits): self._years_before(fold) for fold in (*folds, *later)}
        by_starts = {_starts(fold.inits): fold for fold in folds}
        records: Records = {}
        for year in set().union(*needed.values()):
            if piece := kept.get(self._key(year)):
                records[year] = piece["records"]
        years = sorted(
            set().union(*needed.values()) - set(records) | set(by_starts), key=lambda y: (y[-1], y)
        )
        jobs = [_ForecastParts(year, year in by_starts) for year in years]

        def finish(job: _ForecastParts, found: Floats) -> _FinishFold | None:
            records[job.year] = found
            if not job.has_fold:
                return None
            return _FinishFold(by_starts[job.year], {year: records[year] for year in needed[job.year]})

        executor: Executor = Executor(self, releases_gil=releases_gil, takes_turns=True)
        yield from executor.followed_up(jobs, finish)
        for year, values in records.items():
            kept.put(self._key(year), {"records": values})
        self._remember({year: records[year] for fold in later for year in needed[_starts(fold.inits)]})

    def __call__(self, job: _ForecastParts | _FinishFold) -> Floats | Arrays:
        with invoke.fit_cache(self.memory):
            return self._forecast_parts(*job) if isinstance(job, _ForecastParts) else self._finish_fold(*job)

    def _forecast_parts(self, year: Starts, has_fold: bool) -> Floats:
        with invoke.recent_work(invoke.RecentWork(histories=4 * len(year))) as trained:
            # These come first, so that a part cannot remember the batch's later data.
            for init, (part, task) in product(
                np.intersect1d(year, self.checked), self.parts if has_fold else ()
            ):
                with suppress(ShortRecordError):
                    fitted = invoke.fit_once(part, self.observations.before(year[0]), task)
                    invoke.predict_where_covered(fitted, self.observations, np.array([init]), task)
            records = [
                calibration.earlier_forecasts(part, self.observations, task, np.array(year))
                for part, task in self.parts
            ]
        if has_fold:
            self._trained[year] = trained
        return np.array(records)

    def _finish_fold(self, fold: Fold, records: Records) -> Arrays:
        self._remember(records)
        # If the worker that trained the parts has been lost, they are simply trained again.
        with invoke.recent_work(self._trained.pop(_starts(fold.inits), invoke.RecentWork())):
            return self.forecast_fold(fold)

    def _remember(self, records: Records) -> None:
        def remember(year: Starts) -> None:
            for (part, task), (mean, spread) in zip(self.parts, records[year], strict=True):
                calibration.remember(part, self.observations, task, np.array(year), mean, spread)

        for year in records:  # once only, though each fold brings nearly the same years
            invoke.memoize(self, year, partial(remember, year))

    def _years_before(self, fold: Fold) -> list[Starts]:
        part, task = self.parts[0]
        starts = calibration.earlier_starts(fold.training(self.observations), task)
        return [_starts(block) for block in calibration.blocks(part, starts)]

    def _key(self, year: Starts) -> Hashable:
        return "records", year, self.observations.fingerprint(year[-1])


def _starts(inits: Months) -> Starts:
    return tuple(inits.tolist())
