"""Hindcasts of monthly indices."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import Probabilistic, spreads_of_folds
from tradewind.evaluate.runner import join, run_folds
from tradewind.evaluate.schedule import FoldSchedule
from tradewind.evaluate.splits import Fold, Scheme
from tradewind.forecast import Forecast, Task, batches
from tradewind.inputs import Inputs
from tradewind.prepare.selection import check_record, check_target
from tradewind.protocol import (
    Model,
    calibrates_on,
    fit_seconds,
    manages_own_parallelism,
    name_of,
    releases_gil,
)
from tradewind.runtime.checkpoints import Arrays, Checkpoints, Compute, KeptResults, is_known_code
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress, reporting
from tradewind.timeline import Months

MAX_VALUES = 500_000_000
MIN_CHECKS = 12  # random starts that are forecast alone as well as in their batch


def run(
    model: Model,
    data: Inputs,
    task: Task,
    inits: Months,
    scheme: Scheme,
    progress: Progress | None = None,
    *,
    is_recurring: bool = False,
) -> Forecast:
    """Forecast from each start, showing the model only what the scheme allows.

    A hindcast that ``is_recurring`` keeps its folds in the cache, for when it is run on a longer record.
    """
    folds = _folds(model, data, task, inits, scheme)
    picklable, is_known = not manages_own_parallelism(model, data, task), is_known_code(model)
    # A model that manages its own work also keeps it, and may read files that have changed since.
    is_described = picklable and is_known
    is_kept = is_recurring and is_described and all(fold.is_up_to_date for fold in folds)
    forecaster = _FoldForecaster(model, data, task, _checked_starts(folds, task.seed, is_known), _arrays)
    with invoke.fit_cache(), reporting(progress):
        parts = _parts_to_share(model, data, task, folds) if picklable else []
        kept = KeptResults(
            Checkpoints.lasting(model, task, parts, data.meanings()) if is_kept else Checkpoints()
        )
        compute: Compute
        if is_kept and hasattr(model, "builds_on"):
            inner, inner_task = model.builds_on(task)
            known = run(inner, data.observations(), inner_task, inits, scheme, progress, is_recurring=True)
            compute = Executor(
                partial(forecaster.building_on, inner, known), releases_gil=False, picklable=False
            ).results
        elif parts:
            schedule = FoldSchedule(
                forecaster, parts, data.observations(), forecaster.memory, forecaster.checked
            )
            later = folds if is_kept else []
            compute = partial(schedule.results, later=later, kept=kept, releases_gil=releases_gil(model))
        else:
            seconds = fit_seconds(model)
            compute = Executor(forecaster, releases_gil=False, picklable=picklable, seconds=seconds).results
        joined = run_folds(
            forecaster,
            folds,
            f"Hindcast of {name_of(model)}",
            progress,
            axis=1,
            depends_on=(model, data.fingerprint(), data.meanings(), task) if is_described else None,
            schedule=partial(kept.results, compute, forecaster.key),
        )
        kept.save()
        notes = tuple(dict.fromkeys(joined.pop("notes").tolist()))
        arrays = {name: values.swapaxes(0, 1) for name, values in joined.items()}
        mean = arrays["mean"]
        if "members" in arrays:
            return Forecast(task, inits, mean, arrays["members"], notes=notes)
        starts = [fold.inits for fold in folds]
        by_month = spreads_of_folds(model, data, task, starts, [mean[np.isin(inits, own)] for own in starts])
    spread = [each[timeline.month_in_year(own)] for each, own in zip(by_month, starts, strict=True)]
    return Forecast(task, inits, mean, None, arrays["late_variance"], notes).with_spread(
        np.concatenate(spread)
    )


def run_summarised(
    model: Model,
    data: Inputs,
    task: Task,
    inits: Months,
    scheme: Scheme,
    summary: Callable[[Forecast], Arrays],
) -> Arrays:
    """As `run` for a quick model, keeping only a ``summary`` of each forecast, as ``(target, init, ...)``."""
    folds = _folds(model, data, task, inits, scheme)
    forecaster = _FoldForecaster(
        model, data, task, _checked_starts(folds, task.seed, is_known_code(model)), summary
    )
    with invoke.fit_cache():
        return run_folds(forecaster, folds, axis=1, picklable=False)


def _folds(model: Model, data: Inputs, task: Task, inits: Months, scheme: Scheme) -> list[Fold]:
    for target in task.targets:
        check_target(data, target, task.window)
    if len(inits) * task.values_per_start > MAX_VALUES:
        raise InputError(
            f"This hindcast has more than {MAX_VALUES:,} values. Ask for fewer starts or members."
        )
    return scheme.folds(inits, task.horizon, invoke.refit_interval(model))


def _parts_to_share(model: Model, data: Inputs, task: Task, folds: list[Fold]) -> list[tuple[Model, Task]]:
    """The parts whose forecasts of each year serve both that year's fold and the later folds' training."""
    if not all(fold.is_up_to_date for fold in folds):
        return []
    parts = calibrates_on(model, folds[-1].training(data), task)
    return [(part, own) for part, own in parts if invoke.refit_interval(part) == invoke.refit_interval(model)]


def _arrays(forecast: Forecast) -> Arrays:
    """A forecast's arrays with the target first, as a result has them, so that writing it needs no copy."""
    arrays = {
        "mean": forecast.mean,
        "late_variance": np.broadcast_to(forecast.late_variance, forecast.mean.shape),
    }
    if forecast.members is not None:
        arrays["members"] = forecast.members
    notes = np.array(forecast.notes, dtype=str)
    return {name: values.swapaxes(0, 1) for name, values in arrays.items()} | {"notes": notes}


def _checked_starts(folds: list[Fold], seed: int, is_known: bool) -> Months:
    """Choose the starts at which a batch of forecasts is checked for looking ahead.

    They are three folds' first starts. Unless the model's code ``is_known`` to pass the test for leaks, they
    are also random ones in every fold that cover the calendar months evenly.
    """
    random, per_fold = np.random.default_rng(seed), -(-MIN_CHECKS // len(folds))
    checks_by_month, checked = np.zeros(12), [folds[k].inits[0] for k in (0, len(folds) // 2, -1)]
    for fold in () if is_known else folds:
        # A batch's history ends at its last start, so that start has no future to see.
        starts = random.permutation(fold.inits[1:-1] if len(fold.inits) > 2 else fold.inits[:-1]).tolist()
        for _ in range(min(per_fold, len(starts))):
            start = min(starts, key=lambda start: checks_by_month[timeline.month_in_year(start)])
            checks_by_month[timeline.month_in_year(start)] += 1
            starts.remove(start)
            checked.append(start)
    return np.array(checked, dtype=np.int64)


@dataclass(frozen=True)
class _FoldForecaster:
    """Train for one fold and forecast from its starts. A worker keeps its own ``memory`` between folds."""

    model: Model
    data: Inputs
    task: Task
    checked: Months
    keep: Callable[[Forecast], Arrays]
    memory: invoke.Memory = field(default_factory=invoke.Memory)

    def __call__(self, fold: Fold) -> Arrays:
        training, inits = fold.training(self.data), fold.inits
        for target in self.task.targets:
            check_record(training, target, is_held_out=training.end > inits[0])

        def forecast_batch(starts: Months) -> Arrays:
            checked = np.intersect1d(starts, self.checked)
            forecast = invoke.predict_checked(self.model, trained.fitted, self.data, starts, checked)
            # Folds that train on the whole past share their earlier errors, so `run` gives them their spread.
            return self.keep(forecast if fold.is_up_to_date else trained.complete(forecast))

        with invoke.fit_cache(self.memory):
            trained, parts = (
                Probabilistic(self.model, training, self.task),
                batches(inits, self.task.values_per_start),
            )
            return join(map(forecast_batch, parts), list(map(len, parts)), axis=1)

    def building_on(self, inner: Model, known: Forecast, fold: Fold) -> Arrays:
        """As a call, for a model that builds on an ``inner`` one whose forecasts are already ``known``."""
        training = fold.training(self.data).observations()
        invoke.fit_as(inner, training, known.task, _Replay(inner, training, known))
        return self(fold)

    def key(self, fold: Fold) -> Hashable:
        """All the data that the result of a fold depends on, if it trains on the whole past."""
        return tuple(fold.inits.tolist()), self.data.fingerprint(fold.inits[-1])


@dataclass(frozen=True)
class _Replay:
    """Stands in for a trained model, whose forecasts from its fold's starts are known. Others are made."""

    model: Model
    training: Inputs
    known: Forecast

    def predict(self, history: Inputs) -> Forecast:
        return self.predict_many(history, np.array([history.end]))

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        known, rows = self.known, np.isin(self.known.inits, inits)
        if rows.sum() < len(inits) or inits[0] < self.training.end:
            with invoke.recent_work(invoke.RecentWork()):  # where this stand-in is not found
                trained = Probabilistic(self.model, self.training, known.task)
                return trained.complete(invoke.predict(trained.fitted, history, inits))
        assert known.members is not None
        return replace(
            known, inits=inits, mean=known.mean[rows], members=known.members[rows], late_variance=0.0
        )


def starts_between(data: Inputs, target: str, first: int, last: int | None = None) -> Months:
    """Return every start from ``first`` to ``last``, or to the month after the target's last value."""
    known = data.months_known(target)
    if not len(known):
        raise InputError(f"{target} has no values. Give a record of it.")
    earliest, latest = known[0] + 1, known[-1] + 1
    if not earliest <= first <= min(latest, latest if last is None else last):
        span = timeline.iso(first) + ("" if last is None else f" to {timeline.iso(last)}")
        raise InputError(
            f"No start is possible from {span}: the record of {target} allows starts from "
            f"{timeline.iso(earliest)} to {timeline.iso(latest)}. Choose a start between them."
        )
    return np.arange(first, min(latest, latest if last is None else last) + 1)
