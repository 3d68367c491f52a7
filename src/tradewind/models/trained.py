"""A model that was trained once, to forecast from data that come later."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from tradewind.evaluate import invoke
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.dynamical.pacific import PacificPreprocessor
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.models.training_series import TrainingSeries
from tradewind.protocol import Fitted
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, month_in_year


@saveable("trained-model")
@dataclass(frozen=True)
class TrainedModel:
    """What `fit` returns and `load_model` reads. It also has the attributes of the ``fitted`` model.

    Attributes
    ----------
    fitted
        The result of the model's own ``fit``.
    task
        What it forecasts.
    inputs
        The series that it was trained on.
    trained_before
        The month after the target's last in training, if that is known.
    spread
        For a model that gives only a mean, its earlier errors as ``(start month, target, lead)``.
    reading_notes
        The choices that were made in reading its data and guidance. They are not saved.
    """

    fitted: Fitted
    task: Task
    inputs: tuple[TrainingSeries, ...]
    trained_before: int | None = None
    spread: Floats | None = None
    reading_notes: tuple[str, ...] = dataclasses.field(default=(), metadata={"is_saved": False})

    @classmethod
    def of(cls, fitted: Fitted, task: Task, history: Inputs, spread: Floats | None) -> Self:
        """Wrap a fitted model, with a record of the series in its training history."""
        predictors = [name for part in _parts_of(fitted, IndexPreprocessor) for name in part.names]
        names = dict.fromkeys([*task.targets, *predictors])
        inputs = tuple(TrainingSeries.of(history, name) for name in names)
        return cls(fitted, task, inputs, int(history.months_known(task.targets[0])[-1]) + 1, spread)

    @classmethod
    def without_data(cls, fitted: Fitted, trained_before: int | None) -> Self:
        """Wrap a built-in model whose training data are not at hand."""
        inputs = {
            name: TrainingSeries.of_preprocessor(preprocessor, column)
            for preprocessor in _parts_of(fitted, IndexPreprocessor)
            for column, name in enumerate(preprocessor.names)
        }
        return cls(fitted, next(_parts_of(fitted, Task)), tuple(inputs.values()), trained_before)

    def predict(self, history: Inputs) -> Forecast:
        """Forecast from where the data end.

        Parameters
        ----------
        history
            The same series as in training, as `Inputs` or as a dataset from `read`.

        Returns
        -------
        Forecast
            The mean and members from the start ``history.end``.

        Raises
        ------
        InputError
            If an input is absent, is more than a year late, or differs in its units or scale from training.
        """
        history = history if isinstance(history, Inputs) else Inputs(history)
        for series in self.inputs:
            series.check(history)
        for preprocessor in _parts_of(self.fitted, FieldPreprocessor):
            if preprocessor.channels:
                preprocessor.check_suited(history)
        for fields in _parts_of(self.fitted, PacificPreprocessor):
            fields.check_suited(history)
        forecast = invoke.predict_one(self.fitted, history, history.end)
        if self.spread is None:
            return forecast
        return forecast.with_spread(self.spread[month_in_year(forecast.inits)])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "fitted":  # as asked for while unpickling
            raise AttributeError(name)
        return getattr(self.fitted, name)


def _parts_of(value: Any, kind: type) -> Iterator[Any]:
    """Find every part of that kind in a fitted model. An ``inner`` model is skipped: it sees other series."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts_of(item, kind)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            if field.name != "inner":
                yield from _parts_of(getattr(value, field.name), kind)
