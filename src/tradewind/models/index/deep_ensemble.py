"""Ensembles of small networks for each lead: the review's deep ensemble, and the early networks on EOFs."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from tradewind import extras, indices, timeline
from tradewind.errors import InputError
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.neural.config import LEVELS, TRAINING, VALIDATION, MlpConfig, segment_roles
from tradewind.models.neural.mlp_ensemble import MlpEnsemble, train_all
from tradewind.models.preprocessing import features
from tradewind.models.preprocessing.features import MAX_MONTHS, Lagged, Patterns
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.preprocessing.indices import Batched
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_choice, check_ranges
from tradewind.timeline import Floats, Months, month_in_year

MAX_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class DeepEnsemble:
    """For each lead, an ensemble of small networks that learn a mean and a standard deviation.

    Each network has one hidden layer. The training years are cut into segments, and each network stops early
    on one of them.

    Parameters
    ----------
    predictors
        The indices that it sees beside the target. None means heat content, and ``"all"`` every index.
    months
        The number of months of each that it sees.
    head
        What a network learns: ``"gaussian"`` for a mean and a deviation by likelihood, ``"quantiles"`` for
        quantiles that cannot cross, or ``"mean"``.
    segments, repeats
        The number of segments, and of networks that stop on each.
    width
        The number of hidden units.
    activation
        One of relu, tanh, elu, gelu and sigmoid.
    noise
        The noise that is added to the inputs in training, in standard deviations.
    dropout
        The share of hidden units that is dropped at each step of training.
    l1, l2
        The penalties on the first layer's weights.
    bagging
        Whether each network trains on its own resample of whole years.
    extreme_weight
        The weight that a sample gains for each squared standard deviation of its outcome.
    lasso
        Whether to drop, before training, the inputs that a lasso does not keep.
    learning_rate
        The step size of the Adam optimiser.
    epochs, patience
        The most epochs, and the number without gain after which training stops.
    refit_every
        The years between trainings in a causal hindcast.

    References
    ----------
    Dijkstra et al., The application of machine learning techniques to improve El Niño prediction skill.
    """

    name: ClassVar[str] = "deep-ensemble"
    predictors: tuple[str, ...] | None = None
    months: int = 12
    head: str = "gaussian"
    segments: int = 5
    repeats: int = 1
    width: int = 16
    activation: str = "relu"
    noise: float = 0.2
    dropout: float = 0.1
    l1: float = 0.01
    l2: float = 0.01
    bagging: bool = False
    extreme_weight: float = 0.0
    lasso: bool = False
    learning_rate: float = 0.01
    epochs: int = 400
    patience: int = 30
    refit_every: int = 5

    def __post_init__(self) -> None:
        check_choice("head", self.head, ("gaussian", "quantiles", "mean"))
        check_choice("activation", self.activation, ("relu", "tanh", "elu", "gelu", "sigmoid"))
        check_ranges(self, segments=(2, np.inf), repeats=(1, np.inf), width=(1, np.inf))
        check_ranges(self, months=(1, MAX_MONTHS), extreme_weight=(0, np.inf))
        if self.lasso:
            extras.require("sklearn", "The setting lasso")

    def _inputs(self, history: Inputs, task: Task) -> Lagged | Patterns:
        names = features.named(self.predictors, history)
        if names is None:
            names = features.first_present(indices.HEAT_CONTENTS, history)
        return Lagged(features.preprocessor_for(history, task, names, self.name), self.months)

    def fit(self, history: Inputs, task: Task) -> FittedEnsemble:
        inputs, members = self._inputs(history, task), self.segments * self.repeats
        inits = inputs.starts(history)
        x, y = inputs.of(history, inits), inputs.preprocessor.outcomes(history, inits)[:, 0].T
        units = len(y) * members * self.width
        if units * max(x.shape) > 50 * MAX_WEIGHTS or units * x.shape[1] > MAX_WEIGHTS:
            raise InputError("This ensemble is too large to train. Choose fewer members, leads or units.")
        gaps = np.array(task.leads) + task.window
        roles = np.tile(segment_roles(inits, y, self.segments, gaps), (1, self.repeats, 1))
        sample_weight = 1 + self.extreme_weight * np.nan_to_num(y)[:, None] ** 2
        if self.bagging:
            years, year = np.unique(timeline.year_of(inits), return_inverse=True)
            equal_odds = np.full(len(years), 1 / len(years))
            counts = np.random.default_rng(task.seed).multinomial(len(years), equal_odds, members)
            sample_weight = sample_weight * np.where(roles == TRAINING, counts[:, year], 1)
        is_input = np.ones(x.shape[1], bool)
        if self.lasso:
            is_input = np.array([features.chosen_by_lasso(x, outcomes) for outcomes in y])[:, None]
        plan = MlpConfig(**{each.name: getattr(self, each.name) for each in fields(MlpConfig)})
        masks = is_input, np.ones(self.width, bool)
        networks = train_all(plan, x, y[:, None], roles, masks, task.seed, sample_weight)

        outputs = networks(x)[..., 0].reshape(roles.shape)
        held_out = np.ma.masked_where(roles != VALIDATION, outputs).mean(axis=1).filled(np.nan)
        return FittedEnsemble(inputs, networks, seasonal_spread((held_out - y).T[:, None], inits))


@dataclass(frozen=True)
class EofNetwork(DeepEnsemble):
    """The early networks of Tangang et al., which see EOFs of a Pacific field and the target's latest value.

    Its other parameters are those of `DeepEnsemble`.

    Parameters
    ----------
    channel
        The field: ``"slp"``, ``"u"`` or ``"sst"``. None means the first of those that the data hold.
    modes
        The number of EOFs.
    extended
        Whether each EOF spans the last four seasons. Otherwise the network sees ``modes`` EOFs in each
        season.

    References
    ----------
    Dijkstra et al., The application of machine learning techniques to improve El Niño prediction skill.
    """

    name: ClassVar[str] = "eof-network"
    needs_maps: ClassVar[bool] = True
    channel: str | None = None
    modes: int = 7
    extended: bool = True
    head: str = "mean"
    width: int = 4
    repeats: int = 2
    activation: str = "tanh"
    dropout: float = 0.0
    l1: float = 0.0

    def _inputs(self, history: Inputs, task: Task) -> Patterns:
        at_hand = (name for name in ("slp", "u") if name in usable_channels(history))
        channel = self.channel or next(at_hand, "sst")
        preprocessor = features.preprocessor_for(history, task, (), self.name)
        return Patterns.learn(preprocessor, history, channel, self.modes, self.extended)


@saveable("ensemble")
@dataclass(frozen=True)
class FittedEnsemble(Batched):
    """A trained `DeepEnsemble`. ``spread``, the validation error, is for networks that give only a mean."""

    inputs: Any
    networks: MlpEnsemble
    spread: Floats

    @property
    def task(self) -> Task:
        return self.inputs.preprocessor.task

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        preprocessor, outputs = self.inputs.preprocessor, self.networks(self.inputs.of(history, inits))
        by_lead = outputs.reshape(len(self.task.leads), -1, *outputs.shape[1:])
        outputs = by_lead.transpose(3, 1, 2, 0)[:, :, :, None]  # as (output, member, init, target, lead)
        means = outputs.mean(axis=1)
        if self.networks.plan.head == "quantiles":
            curves = dict(zip(LEVELS, preprocessor.restore(inits, means), strict=True))
            forecast = self.task.forecast(inits, quantiles=curves)
            return forecast.widened(preprocessor.late_variance(history, inits))
        spread = self.spread[month_in_year(inits)]
        if self.networks.plan.head == "gaussian":
            spread = np.sqrt((outputs[1] ** 2).mean(axis=0) + outputs[0].var(axis=0))
        return preprocessor.gaussian(history, inits, means[0], spread * preprocessor.target_scale)
