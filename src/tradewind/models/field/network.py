"""The default model of fields: a linear forecast, which small networks correct where they clearly help."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tradewind.models.field import neural
from tradewind.models.field.linear import LinearMap, SpectralFilter, likelihood_weights
from tradewind.models.field.neural import COUNT, LEARNING_RATE, Loss
from tradewind.models.field.pcr import truncations
from tradewind.models.field.protocol import UNCALIBRATED, Calibration, TrainingSet
from tradewind.models.field.ridge import ridge_factors
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_ranges
from tradewind.timeline import Floats

DAMPING_POWERS = np.array([0, 0.25, 0.5])  # of the predictand's singular values, to damp its weak modes
CLEAR_GAIN = 2.0  # standard errors
SPARSITY = 0.01  # an L1 penalty, which lets a small network find the one or two input modes that matter
WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class FieldNetwork:
    """A blend of ridge and principal-component regression, with small networks that learn its errors.

    The networks go from the predictors' leading EOFs to the predictand's. Each is stopped on its own block of
    the training years, and their correction is used only if it clearly helps in those blocks.

    Parameters
    ----------
    learning_rate
        Adam's step size.
    epochs
        The most passes over the training years.
    patience
        The epochs without a better validation loss after which training stops.
    loss
        ``"mse"``, ``"mae"``, ``"huber"`` or ``"log_cosh"``.
    modes
        The number of EOFs on each side of a network.
    width
        The number of hidden units.
    members
        The number of networks, whose corrections are averaged.
    """

    name: ClassVar[str] = "network"
    model_kind: ClassVar[str] = "field"
    filters: ClassVar = (
        SpectralFilter(partial(ridge_factors, power=1.5), likelihood_weights, share=2 / 3),
        SpectralFilter(truncations, likelihood_weights, share=1 / 3),
    )
    learning_rate: float = 0.03
    epochs: int = 300
    patience: int = 100
    loss: Loss = "mse"
    modes: int = 8
    width: int = 32
    members: int = 5

    def __post_init__(self) -> None:
        check_ranges(self, learning_rate=LEARNING_RATE, epochs=COUNT, patience=COUNT)
        check_ranges(self, modes=(1, 500), width=COUNT, members=(2, 20))

    def fit(self, training: TrainingSet) -> FittedFieldNetwork:
        """Fit to one fold's `TrainingSet`."""
        (linear, errors), years = self._linear_part(training), len(training.x)
        x_modes, y_modes = training.x_modes, training.y_modes
        to_modes = self._leading(x_modes.eofs.T) * np.sqrt(years) / x_modes.singular_values[0]
        error_scale = np.sqrt((self._leading(errors) ** 2).mean()) or 1.0
        y = self._leading(errors) / error_scale
        members, held_out = self._train_members(training.x @ to_modes, y, training)
        from_modes = error_scale * self._leading(y_modes.eofs.T).T
        # Early stopping flatters the years that it watched, so only a clear gain counts.
        gains = (y**2 - (y - held_out) ** 2).sum(axis=1)
        if not gains.mean() > CLEAR_GAIN * gains.std() / np.sqrt(years):
            from_modes = np.zeros_like(from_modes)
        spread, calibration = training.spread_and_calibration(errors @ y_modes.eofs - held_out @ from_modes)
        return FittedFieldNetwork(linear, to_modes, members, from_modes, spread, calibration)

    def _linear_part(self, training: TrainingSet) -> tuple[LinearMap, Floats]:
        """Return the blend of the filters, and its leave-one-out errors in the predictand's modes."""
        factors = np.sum([each.factors(training) for each in self.filters], axis=0)
        observed, strengths = training.y_modes.amplitudes, training.y_modes.singular_values
        dampings = (strengths / strengths[0]) ** DAMPING_POWERS[:, None]
        errors = observed - (observed - training.leave_one_out_errors(factors[None])) * dampings[:, None]
        best = (errors**2).sum(axis=(1, 2)).argmin()
        return LinearMap.of(training, factors[:, None] * dampings[best], errors[best]), errors[best]

    def _train_members(self, x: Floats, y: Floats, training: TrainingSet) -> tuple[tuple[Any, ...], Floats]:
        """Return the networks, and each one's outputs in the block of years that stopped it."""
        from tradewind.models.neural.layers import perceptron

        random, members, held_out = np.random.default_rng(training.seed), [], np.zeros_like(y)
        schedule = {name: getattr(self, name) for name in ("learning_rate", "epochs", "patience", "loss")}
        for rows in np.array_split(np.arange(len(x)), min(self.members, len(x))):
            network = perceptron([self.modes, self.width, self.modes], ["gelu"], random, l1=SPARSITY)
            stops = np.isin(np.arange(len(x)), rows)
            members.append(
                neural.train(network, x, y, stops, training, weight_decay=WEIGHT_DECAY, **schedule)
            )
            held_out[rows] = neural.outputs(members[-1], x, training.padded_size)[rows]
        return tuple(members), held_out

    def _leading(self, columns: Floats) -> Floats:
        """Keep the leading modes, with zeros for any that a short record lacks, so that all folds match."""
        return np.pad(columns[:, : self.modes], [(0, 0), (0, max(self.modes - columns.shape[1], 0))])


@saveable("corrected", renamed={"into": "to_modes", "out_of": "from_modes"})
@dataclass(frozen=True)
class FittedFieldNetwork:
    """A linear forecast plus the networks' mean. ``from_modes`` is zero if their correction is not used."""

    linear: LinearMap
    to_modes: Floats
    members: tuple[Any, ...]
    from_modes: Floats
    spread: Floats
    calibration: Calibration = UNCALIBRATED

    @property
    def is_linear(self) -> bool:
        return not self.from_modes.any()

    def predict(self, x: Floats) -> Floats:
        modes = x @ self.to_modes
        correction = np.mean([neural.outputs(member, modes) for member in self.members], axis=0)
        return self.linear.predict(x) + correction @ self.from_modes

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        modes, mode_weights = x @ self.to_modes, self.from_modes @ weights
        gradient = np.mean([neural.mean_gradient(each, modes, mode_weights) for each in self.members], axis=0)
        return self.linear.attribute(x, weights) + x * (self.to_modes @ gradient)
