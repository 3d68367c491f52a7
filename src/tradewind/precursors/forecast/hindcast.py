"""The year-ahead odds as each earlier year would have issued them."""

import numpy as np

from tradewind import timeline
from tradewind.data import read
from tradewind.errors import ContractError
from tradewind.evaluate.runner import run_folds
from tradewind.evaluate.splits import Causal, Fold
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.precursors.forecast.model import SERIES, Annual
from tradewind.timeline import Floats, Months

RANDOM_CHECKS = 2


def hindcast(model: Annual, data: Inputs, task: Task, inits: Months) -> dict[str, Floats]:
    """Fit and forecast at each start from its own past. The starts are in the same month of their years.

    For speed, the predictors of all issues are computed in one batch. A few issues are computed again
    from their own history, and `ContractError` is raised if they differ.

    Returns the model's ``odds`` and its two references, ``index_alone`` and ``climatology``, each as
    ``(init, phase)``.
    """
    batch = model.predictors(data.before(inits[-1]), task.targets[0])
    # The first start has the most future to see, and the last has none.
    for init in [inits[0], *np.random.default_rng(task.seed).permutation(inits[1:-1])[:RANDOM_CHECKS]]:
        alone, batched = model.fit(data.before(init), task).training.signals, batch.before(init).signals
        if not all(np.array_equal(alone[kind], batched[kind], equal_nan=True) for kind in batched):
            raise ContractError(
                f"{model.name} looks ahead: its signals up to {timeline.iso(init)} differ between the "
                "whole record and the history before that start."
            )

    def forecast_fold(fold: Fold) -> dict[str, Floats]:
        fitted = model.fit_predictors(batch.before(fold.withheld_from))
        analogues = fitted.analogues(batch.before(fold.inits.item()))
        return {
            "odds": analogues.odds()[None],
            "index_alone": analogues.index_alone()[None],
            "climatology": analogues.climatology()[None],
        }

    return run_folds(forecast_fold, Causal().folds(inits), picklable=False)


def example() -> tuple[Inputs, Task, Months]:
    """Return data, a task and starts for `tradewind.check_model`: Niño 3.4, with noisy precursors."""
    index, random = read("sample")["nino34"], np.random.default_rng(0)
    next_year = index.shift(time=-12).fillna(0)  # so that the precursors have skill, and raise alarms
    noisy = {name: 0.1 * (next_year + 0.5 * random.normal(size=len(index))) + 1 for name in SERIES.values()}
    data = Inputs({"nino34": index} | {name: series.drop_attrs() for name, series in noisy.items()})
    return data, Task(("nino34",)), timeline.month_of(np.arange(1998, 2024))
