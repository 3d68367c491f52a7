"""The hindcast loop."""

import numpy as np

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.evaluate import running
from tradewind.evaluate.past_errors import Probabilistic
from tradewind.evaluate.splits import Scheme
from tradewind.forecast import Forecast, Model, Task, name_of
from tradewind.inputs import Inputs
from tradewind.parallel import Progress, reporting, tracked
from tradewind.prepare.selection import check_record, check_target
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
    folds = list(scheme.folds(data, inits, task.horizon, running.refit_interval(model)))
    checked = {0, len(folds) // 2, len(folds) - 1}
    parts = []
    with running.one_job(), reporting(progress):
        for number, fold in enumerate(tracked(folds, f"Hindcast of {name_of(model)}", progress)):
            for target in task.targets:
                check_record(fold.training, target, is_held_out=fold.training.end > fold.inits[0])
            trained = Probabilistic(model, fold.training, task)
            batch = running.predict(trained.fitted, data, fold.inits)
            if number in checked:
                running.spot_check(model, trained.fitted, data, batch)
            parts.append(trained.complete(batch))
    return Forecast.join(parts)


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
