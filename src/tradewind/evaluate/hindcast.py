"""The hindcast loop."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import Probabilistic, spreads_of_folds
from tradewind.evaluate.splits import Causal, Scheme
from tradewind.forecast import Forecast, Model, Task, manages_own_parallelism, name_of
from tradewind.inputs import Inputs
from tradewind.prepare.selection import check_record, check_target
from tradewind.runtime.checkpoints import Checkpoints, is_known_code
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress, reporting
from tradewind.timeline import Months

MAX_VALUES = 500_000_000
MIN_CHECKS = 12  # of random starts, which are forecast alone as well as in their batch


def run(
    model: Model, data: Inputs, task: Task, inits: Months, scheme: Scheme, progress: Progress | None = None
) -> Forecast:
    """Forecast from each start, showing the model only what the scheme allows."""
    for target in task.targets:
        check_target(data, target, task.window)
    if len(inits) * len(task.targets) * len(task.leads) * task.members > MAX_VALUES:
        raise InputError(
            f"This hindcast has more than {MAX_VALUES:,} values. Ask for fewer starts or members."
        )
    folds = scheme.folds(inits, invoke.refit_interval(model))
    is_whole = not manages_own_parallelism(model, data, task)
    executor = Executor(
        _Fold(model, data, task, scheme, _checked_starts(folds, task.seed)),
        releases_gil=False,
        picklable=is_whole,
    )
    kept = (
        Checkpoints.of(model, data, task, inits, scheme)
        if is_whole and is_known_code(model)
        else Checkpoints()
    )
    with invoke.fit_cache(), reporting(progress):
        parts = kept.map(executor, folds, f"Hindcast of {name_of(model)}", progress)
        notes = tuple(dict.fromkeys(str(note) for part in parts for note in part["notes"]))
        means = [part["mean"] for part in parts]
        if all("members" in part for part in parts):
            members = np.concatenate([part["members"] for part in parts])
            return Forecast(task, inits, np.concatenate(means), members, notes=notes)
        by_month = spreads_of_folds(model, data, task, folds, means)
    spread = np.concatenate([each[fold % 12] for each, fold in zip(by_month, folds, strict=True)])
    late_variance = np.concatenate([part["late_variance"] for part in parts])
    return Forecast(task, inits, np.concatenate(means), None, late_variance, notes).with_spread(spread)


def _checked_starts(folds: list[Months], seed: int) -> Months:
    """Random starts in every fold, over as many calendar months as they can; and three folds' first ones."""
    random, count = np.random.default_rng(seed), -(-MIN_CHECKS // len(folds))
    times_checked, checked = np.zeros(12), [folds[k][0] for k in (0, len(folds) // 2, -1)]
    for fold in folds:
        # A batch's history ends at its last start, which so has no future to see.
        starts = random.permutation(fold[1:-1] if len(fold) > 2 else fold[:-1]).tolist()
        for _ in range(min(count, len(starts))):
            start = min(starts, key=lambda start: times_checked[start % 12])
            times_checked[start % 12] += 1
            starts.remove(start)
            checked.append(start)
    return np.array(checked, dtype=np.int64)


@dataclass(frozen=True)
class _Fold:
    """Trains for some starts, and forecasts from them. A worker keeps its own ``memory`` between folds."""

    model: Model
    data: Inputs
    task: Task
    scheme: Scheme
    checked: Months
    memory: invoke.Memory = field(default_factory=invoke.Memory)

    def __call__(self, inits: Months) -> dict[str, Any]:
        training = self.scheme.training(self.data, inits, self.task.horizon)
        for target in self.task.targets:
            check_record(training, target, is_held_out=training.end > inits[0])
        with invoke.fit_cache(self.memory):
            trained = Probabilistic(self.model, training, self.task)
            checked = np.intersect1d(inits, self.checked)
            forecast = invoke.predict_checked(self.model, trained.fitted, self.data, inits, checked)
            if not isinstance(self.scheme, Causal):
                forecast = trained.complete(forecast)
        arrays = {
            "mean": forecast.mean,
            "late_variance": np.broadcast_to(forecast.late_variance, forecast.mean.shape),
            "notes": np.array(forecast.notes, dtype=str),
        }
        return arrays if forecast.members is None else arrays | {"members": forecast.members}


def starts_between(data: Inputs, target: str, first: int, last: int | None = None) -> Months:
    """Every start in that span, up to the one that follows the target's last value."""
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
