"""The event classifier of ClimateLearn (Feng et al. 2016), and its filter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind import indices, timeline
from tradewind.errors import InputError, ShortRecordError
from tradewind.forecast import Forecast, Task, member_levels
from tradewind.inputs import Inputs
from tradewind.models.neural.config import MlpConfig, segment_roles
from tradewind.models.neural.mlp_ensemble import MlpEnsemble, train_all
from tradewind.models.preprocessing import features
from tradewind.models.preprocessing.features import Lagged
from tradewind.models.preprocessing.indices import Batched
from tradewind.prepare.episodes import Seasons, spells
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

LINK_ATTRIBUTES = (
    "link_strength", "positive_weight", "negative_weight", "lag_of_max", "lag_of_min",
    "max_correlation", "min_correlation", "mean_correlation", "sd_correlation",
)  # fmt: skip
SEGMENTS, LAYERS = 5, (3, 3)
MIN_EVENT, MAX_GAP = 0.4, 0.05  # years


@dataclass(frozen=True)
class Classifier:
    """Small networks that give the probability that each season will lie in an El Niño episode.

    Each has two hidden layers of three units. The forecast mixes the values of past El Niños and of other
    times by that probability. The target must be Niño 3.4, the ONI or RONI.

    Parameters
    ----------
    predictors
        The only indices that it sees. None means the climate network's link attributes, or every index if the
        data hold none of those.
    months
        The number of months of each that it sees.
    epochs
        The most epochs of training.
    refit_every
        The years between trainings in a causal hindcast.

    References
    ----------
    Feng et al. (2016), ClimateLearn.
    """

    name: ClassVar[str] = "classifier"
    predictors: tuple[str, ...] | None = None
    months: int = 1
    epochs: int = 400
    refit_every: int = 5

    def fit(self, history: Inputs, task: Task) -> FittedClassifier:
        if indices.events_of(task.targets[0]) is not indices.ENSO or task.window != 3:
            raise InputError("classifier forecasts El Niño in three-month means of Niño 3.4, ONI or RONI.")
        links = [name for name in LINK_ATTRIBUTES if name in history.indices]
        names = features.named(self.predictors, history) or links or history.indices
        inputs = Lagged(features.preprocessor_for(history, task, names, self.name), self.months)
        inits, seasons = inputs.starts(history), Seasons.of(history, task.targets[0])
        phases = seasons.phases.at(timeline.period_starts(inits, task.leads) + 1).T
        y, x = np.where(np.isnan(phases), np.nan, phases == 1), inputs.of(history, inits)
        is_event = seasons.phases.values == 1
        if not is_event.any():
            raise ShortRecordError("The training years hold no El Niño to learn from. Give a longer record.")
        is_predictor = [name in names or name != task.targets[0] for name in inputs.preprocessor.names]
        is_input = np.append(np.tile(is_predictor, self.months), [False, False])  # without the time of year
        roles = segment_roles(inits, y, SEGMENTS, np.array(task.leads) + task.window)
        masks = is_input, *(np.ones(size, bool) for size in LAYERS)
        plan = MlpConfig("class", l2=0.002, learning_rate=0.03, epochs=self.epochs)
        networks = train_all(plan, x, y[:, None], roles, masks, task.seed)
        otherwise = seasons.values[seasons.phases.values < 1]
        return FittedClassifier(inputs, networks, np.sort(seasons.values[is_event]), np.sort(otherwise))


@saveable("classifier")
@dataclass(frozen=True)
class FittedClassifier(Batched):
    inputs: Lagged
    networks: MlpEnsemble
    in_events: Floats
    otherwise: Floats

    @property
    def task(self) -> Task:
        return self.inputs.preprocessor.task

    def probabilities(self, history: Inputs, inits: Months) -> Floats:
        """The probability of El Niño, as ``(init, lead)``."""
        logits = self.networks(self.inputs.of(history, inits)).reshape(-1, SEGMENTS, len(inits))
        return (0.5 + 0.5 * np.tanh(logits / 2)).mean(axis=1).T

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        chance = self.probabilities(history, inits).clip(1e-6, 1 - 1e-6)[:, None, :, None]
        levels = member_levels(self.task.members)
        # From 0 to 1 through the other times, and from 1 to 2 through the events.
        position = np.where(levels < 1 - chance, levels / (1 - chance), 2 - (1 - levels) / chance)
        knots = np.concatenate([member_levels(len(self.otherwise)), 1 + member_levels(len(self.in_events))])
        members = np.interp(position, knots, np.concatenate([self.otherwise, self.in_events]))
        return self.task.forecast(inits, members=members)


def filtered(predicted: np.ndarray, step: float) -> tuple[np.ndarray, Floats]:
    """Apply ClimateLearn's filter, which removes short runs from yes-or-no forecasts of El Niño.

    A run of 0.4 years is kept. A shorter one is joined to the next across a gap of under 0.05 years, or else
    erased.

    Parameters
    ----------
    predicted
        The forecasts in order of time, as booleans.
    step
        The years between two forecasts.

    Returns
    -------
    is_event
        The filtered forecasts.
    delay
        For each forecast, the years of later forecasts that the filter needed to decide on it. Take them off
        its lead.

    Examples
    --------
    >>> filtered(np.array([1, 0, 1, 1, 1, 1, 0], bool), step=0.1)[0].astype(int)
    array([0, 0, 1, 1, 1, 1, 0])
    """
    is_event, delay = np.zeros(len(predicted), bool), np.zeros(len(predicted))
    runs = spells(predicted).tolist()
    enough, too_wide = (int(np.ceil(years / step - 1e-9)) for years in (MIN_EVENT, MAX_GAP))
    while runs:
        start, stop = runs.pop(0)
        newest = start
        while stop - start < enough and runs and runs[0][0] - stop < too_wide:
            newest, stop = runs.pop(0)
        is_event[start:stop] = stop - start >= enough
        decided = max(start + enough - 1, newest) if is_event[start] else stop + too_wide - 1
        delay[start:stop] = step * np.maximum(decided - np.arange(start, stop), 0)
    return is_event, delay
