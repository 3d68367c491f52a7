"""The hindcast loop."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.data.checkpoints import Checkpoints, is_known_code
from tradewind.errors import InputError
from tradewind.evaluate import running
from tradewind.evaluate.past_errors import Probabilistic, spreads_of_folds
from tradewind.evaluate.splits import Causal, Scheme
from tradewind.forecast import Forecast, Model, Task, name_of, spreads
from tradewind.inputs import Inputs
from tradewind.parallel import Crew
from tradewind.prepare.selection import check_record, check_target
from tradewind.progress import Progress, reporting
from tradewind.timeline import Months

MOST_VALUES = 500_000_000


def run(
    model: Model, data: Inputs, task: Task, inits: Months, scheme: Scheme, progress: Progress | None = None
) -> Forecast:
    """Forecast from each start, showing the model only what the scheme allows."""
    for target in task.targets:
        check_target(data, target, task.window)
    if len(inits) * len(task.targets) * len(task.leads) * task.members > MOST_VALUES:
        raise InputError(
            f"This hindcast has more than {MOST_VALUES:,} values. Ask for fewer starts or members."
        )
    folds = scheme.folds(inits, running.refit_interval(model))
    checked = frozenset(int(folds[k][0]) for k in (0, len(folds) // 2, -1))
    is_whole = not spreads(model, data, task)
    crew = Crew(_Fold(model, data, task, scheme, checked), is_compiled=False, may_travel=is_whole)
    kept = (
        Checkpoints.of(model, data, task, inits, scheme)
        if is_whole and is_known_code(model)
        else Checkpoints()
    )
    with running.one_job(), reporting(progress):
        parts = kept.map(crew, folds, f"Hindcast of {name_of(model)}", progress)
        if any("members" not in part for part in parts):
            means = [part["mean"] for part in parts]
            by_month = spreads_of_folds(model, data, task, folds, means)
            spread = np.concatenate([each[fold % 12] for each, fold in zip(by_month, folds, strict=True)])
            return task.forecast(inits, np.concatenate(means), spread=spread)
    return Forecast(
        task, inits, *(np.concatenate([part[name] for part in parts]) for name in ("mean", "members"))
    )


@dataclass(frozen=True)
class _Fold:
    """Trains for some starts, and forecasts from them. A worker keeps its own ``memory`` between folds."""

    model: Model
    data: Inputs
    task: Task
    scheme: Scheme
    checked: frozenset[int]
    memory: running.Memory = field(default_factory=running.Memory)

    def __call__(self, inits: Months) -> dict[str, Any]:
        training = self.scheme.training(self.data, inits, self.task.horizon)
        for target in self.task.targets:
            check_record(training, target, is_held_out=training.end > inits[0])
        with running.one_job(self.memory):
            trained = Probabilistic(self.model, training, self.task)
            batch = running.predict(trained.fitted, self.data, inits)
            if inits[0] in self.checked:
                running.spot_check(self.model, trained.fitted, self.data, batch)
            if batch.members is None and isinstance(self.scheme, Causal):
                return {"mean": batch.mean}
            forecast = trained.complete(batch)
        return {"mean": forecast.mean, "members": forecast.members}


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
