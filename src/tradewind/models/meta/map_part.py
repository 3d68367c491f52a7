"""A model of maps as one part of a blend, which does without it where the fields are too short."""

from dataclasses import dataclass, replace

import numpy as np

from tradewind import timeline
from tradewind.errors import ShortRecordError
from tradewind.evaluate import invoke
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.protocol import Fitted, Model, name_of


@dataclass(frozen=True)
class MapPart:
    """Suits the data if ``model`` can be trained on them, with ``min_years`` of both fields and target."""

    model: Model
    min_years: int = 0

    @property
    def name(self) -> str:
        return name_of(self.model)

    def suits(self, history: Inputs, task: Task) -> bool:
        try:
            self.fit(history, task)
        except ShortRecordError:
            return False
        return True

    def fit(self, history: Inputs, task: Task) -> Fitted:
        interval = invoke.refit_interval(self.model)
        if interval == 1:
            return invoke.fit_once(self.model, history, task)
        # A costly model is trained only up to a round year, so that a hindcast's folds share it.
        training = history.before(timeline.month_of(timeline.year_of(history.end) // interval * interval))
        fields = list(usable_channels(training).values())
        months = timeline.months_of(fields[0]["time"].values) if fields else np.arange(0)
        if len(np.intersect1d(months, training.months_known(task.targets[0]))) < 12 * self.min_years:
            raise ShortRecordError(f"{self.name} needs {self.min_years} years of fields.")
        task = replace(task, members=Task.members)
        key = training.fingerprint(), task
        return invoke.memoize(self.model, key, lambda: self.model.fit(training, task))
