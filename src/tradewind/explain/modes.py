"""Takes climate modes out of a trained model's forecasts, to see how much of its skill they carry."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.explain.protocols import Uncouplable
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs, Table
from tradewind.models.preprocessing.indices import Batched
from tradewind.protocol import Model, name_of
from tradewind.timeline import Months


@dataclass(frozen=True)
class WithoutModes:
    """A model that is trained as usual, and then starts with some series at their climatology.

    If they are ``uncoupled`` they stay there, and otherwise they evolve with the rest. With no series it is
    the model itself. All the variants of one model share each fit and its random numbers.
    """

    model: Model
    series: tuple[str, ...] = ()
    uncoupled: bool = False

    @property
    def name(self) -> str:
        return (
            f"{name_of(self.model)} without {', '.join(self.series)}" if self.series else name_of(self.model)
        )

    @property
    def refit_every(self) -> int:
        return invoke.refit_interval(self.model)

    def fit(self, history: Inputs, task: Task) -> FittedWithoutModes:
        key = "fit", history.fingerprint(), task
        fitted = invoke.memoize(self.model, key, lambda: invoke.fit(self.model, history, task))
        if not isinstance(fitted, Uncouplable):
            raise InputError(
                f"{name_of(self.model)} does not step its series forward together, so none can be uncoupled. "
                "Use oscillator or reservoir."
            )
        # In the first folds, a series may still be too short for the model to use.
        columns = [k for k, name in enumerate(fitted.preprocessor.names) if name in self.series]
        return FittedWithoutModes(fitted.holding_still(columns) if self.uncoupled else fitted, columns)


@dataclass(frozen=True)
class FittedWithoutModes(Batched):
    """Shows the ``fitted`` model a history in which its ``columns`` never leave their climatology."""

    fitted: Uncouplable
    columns: list[int]

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        if self.columns:
            # The models remember earlier months, so the whole past is replaced and not just the latest.
            preprocessor = self.fitted.preprocessor
            table = history.table(preprocessor.names)
            values = np.array(table.values)
            values[:, self.columns] = preprocessor.baseline.at(table.months)[:, self.columns]
            history = Inputs.of_table(preprocessor.names, Table(table.first, values))
        return self.fitted.predict_many(history, inits)
