"""Ensembles of small networks for each lead: the review's deep ensemble, and the early networks on EOFs."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from tradewind import indices
from tradewind.errors import InputError
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.neural.config import LEVELS, TRAINING, VALIDATION, Plan, Trained, segment_roles
from tradewind.models.preprocessing import features
from tradewind.models.preprocessing.features import Lagged, Patterns
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.preprocessing.indices import Batched
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

HEADS = ("gaussian", "quantiles", "mean")
MAX_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class DeepEnsemble:
    """For each lead, networks of one hidden layer that learn a mean and a deviation by likelihood.

    The training years are cut into ``segments``, and ``repeats`` members stop early on each. The inputs are
    the last ``months`` of the target and of the ``predictors``: by default heat content, or with ``"all"``
    every index.

    ``head="quantiles"`` learns quantiles that cannot cross. ``bagging`` gives each member its own resample of
    whole years. ``extreme_weight`` adds that much weight for each squared deviation of the outcome. ``lasso``
    first drops the inputs that a lasso does not keep.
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
                "It needs 1 to 60 months, 2 segments or more, a positive repeats and width, "
                "and no negative weight."
            )

    def _inputs(self, history: Inputs, task: Task) -> Lagged | Patterns:
        names = features.named(self.predictors, history)
        if names is None:
            names = features.first_present(indices.HEAT_CONTENTS, history)
        return Lagged(features.frame_of(history, task, names, self.name), self.months)

    def fit(self, history: Inputs, task: Task) -> FittedEnsemble:
        from tradewind.models.neural.mlp_ensemble import train_all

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
        emphasis = np.broadcast_to(1 + self.extreme_weight * np.nan_to_num(y)[:, None] ** 2, roles.shape)
        if self.bagging:
            year = np.unique(inits // 12, return_inverse=True)[1]
            counts = np.random.default_rng(task.seed).multinomial(
                year.max() + 1, np.full(year.max() + 1, 1 / (year.max() + 1)), members
            )
            emphasis = emphasis * np.where(roles == TRAINING, counts[:, year], 1)
        is_kept = np.array(
            [features.chosen_by_lasso(x, row) if self.lasso else np.ones(x.shape[1], bool) for row in y]
        )
        plan = Plan(**{each.name: getattr(self, each.name) for each in fields(Plan)})
        masks = is_kept.repeat(members, axis=0), np.ones(self.width, bool)
        flat = (-1, len(inits))
        networks = train_all(
            plan, x, y.repeat(members, axis=0), roles.reshape(flat), masks, task.seed, emphasis.reshape(flat)
        )

        made = networks(x)[..., 0].reshape(roles.shape)
        held_out = np.ma.masked_where(roles != VALIDATION, made).mean(axis=1).filled(np.nan)
        return FittedEnsemble(inputs, networks, seasonal_spread((held_out - y).T[:, None], inits))


@dataclass(frozen=True)
class EofNetwork(DeepEnsemble):
    """The early networks of Tangang et al., from the Pacific's wind or pressure and the latest index.

    They take ``modes`` EOFs of the ``channel`` in each of four seasons, or as many ``extended`` EOFs. By
    default the channel is the first at hand of pressure, zonal wind and SST. The rest is as for
    `DeepEnsemble`.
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
    """``spread``, from the segments held out, serves the networks that give only a mean."""

    inputs: Any
    networks: Trained
    spread: Floats

    @property
    def task(self) -> Task:
        return self.inputs.preprocessor.task

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        preprocessor, made = self.inputs.preprocessor, self.networks(self.inputs.of(history, inits))
        # As (output, member, init, target, lead).
        made = made.reshape(len(self.task.leads), -1, *made.shape[1:]).transpose(3, 1, 2, 0)[:, :, :, None]
        if self.networks.plan.head == "quantiles":
            curves = {
                level: preprocessor.restore(inits, each.mean(axis=0))
                for level, each in zip(LEVELS, made, strict=True)
            }
            return self.task.forecast(inits, quantiles=curves).widened(
                preprocessor.late_variance(history, inits)
            )
        spread = (
            np.sqrt((made[1] ** 2).mean(axis=0) + made[0].var(axis=0))
            if len(made) > 1
            else self.spread[inits % 12]
        )
        return preprocessor.gaussian(history, inits, made[0].mean(axis=0), spread * preprocessor.target_scale)
