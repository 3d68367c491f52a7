"""A model of the longest records alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from tradewind.evaluate import invoke
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.index.reservoir import Reservoir
from tradewind.models.registry import as_model
from tradewind.prepare.selection import choose_predictors
from tradewind.protocol import Fitted, Model

HEAD_START = 240  # months before the youngest predictor


@dataclass(frozen=True)
class Longest:
    """Trains a model on your longest records alone, so that no series is estimated for decades.

    It uses the targets, and the series that begin at least 20 years before the youngest predictor.

    Parameters
    ----------
    model
        The model to train.
    """

    name: ClassVar[str] = "longest"
    model: Model = Reservoir()

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", as_model(self.model))

    def suits(self, history: Inputs, task: Task) -> bool:
        return set(task.targets) <= set(_old_series(history, task))

    def fit(self, history: Inputs, task: Task) -> Fitted:
        return invoke.fit(self.model, history.only([*task.targets, *_old_series(history, task)]), task)


def _old_series(history: Inputs, task: Task) -> list[str]:
    begins = {name: history.months_known(name)[0] for name in choose_predictors(history, task.targets)[0]}
    return [name for name, first in begins.items() if first <= max(begins.values()) - HEAD_START]
