"""Ensembles of small networks for each lead: the review's deep ensemble, and the early networks on EOFs."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from tradewind import indices, timeline
from tradewind.errors import InputError
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.neural.config import LEVELS, TRAINING, VALIDATION, Plan, segment_roles
from tradewind.models.neural.mlp_ensemble import MlpEnsemble, train_all
from tradewind.models.preprocessing import features
from tradewind.models.preprocessing.features import Lagged, Patterns
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.preprocessing.indices import Batched
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months, month_in_year

HEADS = ("gaussian", "quantiles", "mean")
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
        if self.head not in HEADS or self.activation not in ("relu", "tanh", "elu", "gelu", "sigmoid"):
            raise InputError(
                f"head is one of {', '.join(HEADS)}; activation is relu, tanh, elu, gelu or sigmoid."
            )
        if (
            min(self.months, self.segments - 1, self.repeats, self.width) < 1
            or self.months > 60
            or self.extreme_weight < 0
        ):
            raise InputError(
                f"{self.name} needs 1 to 60 months, at least 2 segments, at least 1 repeat and 1 unit, "
                "and an extreme_weight that is not negative."
            )

    def _inputs(self, history: Inputs, task: Task) -> Lagged | Patterns:
        names = features.named(self.predictors, history)
        if names is None:
            names = features.first_present(indices.HEAT_CONTENTS, history)
        return Lagged(features.frame_of(history, task, names, self.name), self.months)

    def fit(self, history: Inputs, task: Task) -> FittedEnsemble:
        inputs, members = self._inputs(history, task), self.segments * self.repeats
        inits = inputs.starts(history)
        x, y = inputs.of(history, inits), inputs.preprocessor.outcomes(history, inits)[:, 0].T
        if (
            len(y) * members * self.width * max(x.shape) > 50 * MAX_WEIGHTS
            or len(y) * members * self.width * x.shape[1] > MAX_WEIGHTS
        ):
            raise InputError(
                "This ensemble is too large to train in one batch. Choose fewer members, leads or units."
            )
        roles = np.tile(
            segment_roles(inits, y, self.segments, np.array(task.leads) + task.window), (1, self.repeats, 1)
        )
        sample_weight = np.broadcast_to(1 + self.extreme_weight * np.nan_to_num(y)[:, None] ** 2, roles.shape)
        if self.bagging:
            years, year = np.unique(timeline.year_of(inits), return_inverse=True)
            equal_odds = np.full(len(years), 1 / len(years))
            counts = np.random.default_rng(task.seed).multinomial(len(years), equal_odds, members)
            sample_weight = sample_weight * np.where(roles == TRAINING, counts[:, year], 1)
        is_selected = np.array(
            [features.chosen_by_lasso(x, row) if self.lasso else np.ones(x.shape[1], bool) for row in y]
        )
        plan = Plan(**{each.name: getattr(self, each.name) for each in fields(Plan)})
        masks = is_selected.repeat(members, axis=0), np.ones(self.width, bool)
        flat = (-1, len(inits))
        networks = train_all(
            plan,
            x,
            y.repeat(members, axis=0),
            roles.reshape(flat),
            masks,
            task.seed,
            sample_weight.reshape(flat),
        )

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
        channel = self.channel or next(
            (name for name in ("slp", "u") if name in usable_channels(history)), "sst"
        )
        return Patterns.learn(
            features.frame_of(history, task, (), self.name), history, channel, self.modes, self.extended
        )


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
        # As (output, member, init, target, lead).
        outputs = outputs.reshape(len(self.task.leads), -1, *outputs.shape[1:]).transpose(3, 1, 2, 0)[
            :, :, :, None
        ]
        if self.networks.plan.head == "quantiles":
            curves = {
                level: preprocessor.restore(inits, each.mean(axis=0))
                for level, each in zip(LEVELS, outputs, strict=True)
            }
            return self.task.forecast(inits, quantiles=curves).widened(
                preprocessor.late_variance(history, inits)
            )
        spread = (
            np.sqrt((outputs[1] ** 2).mean(axis=0) + outputs[0].var(axis=0))
            if len(outputs) > 1
            else self.spread[month_in_year(inits)]
        )
        return preprocessor.gaussian(
            history, inits, outputs[0].mean(axis=0), spread * preprocessor.target_scale
        )
