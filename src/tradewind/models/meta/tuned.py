"""A model that searches its own settings."""

from dataclasses import dataclass
from typing import Any

from tradewind import extras
from tradewind.evaluate import invoke
from tradewind.evaluate.tuning import Space, tune
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.registry import as_model
from tradewind.prepare.selection import SHORTEST_RECORD, check_record
from tradewind.protocol import Fitted, name_of


@dataclass(frozen=True)
class Tuned:
    """A model that searches its own settings inside every fit, so that a hindcast of it is fair.

    Parameters
    ----------
    model
        The model, or a built-in model's name.
    space
        For each setting, ``(low, high)``, ``(low, high, "log")`` or a list of choices.
    trials
        The number of settings to try in each fit.
    years
        How many of the latest training years score the trials.
    refit_every
        The years between searches in a causal hindcast.
    """

    model: Any
    space: Space
    trials: int = 20
    years: int = 10
    refit_every: int = 10

    def __post_init__(self) -> None:
        extras.require("tune", "A search of settings")

    @property
    def name(self) -> str:
        return f"tuned-{name_of(as_model(self.model))}"

    @property
    def needs_maps(self) -> bool | tuple[str, ...]:
        return getattr(as_model(self.model), "needs_maps", False)

    def manages_own_parallelism(self, history: Inputs, task: Task) -> bool:
        return True

    def fit(self, history: Inputs, task: Task) -> Fitted:
        check_record(history, task.targets[0], SHORTEST_RECORD + 12 * self.years)
        first = int(history.months_known(task.targets[0])[-12 * self.years :][0])
        best = tune(as_model(self.model), self.space, history, task, first, self.trials).model
        return invoke.fit(best, history, task)
