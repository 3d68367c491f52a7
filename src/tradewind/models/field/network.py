"""The default model of fields: a linear forecast, which small networks correct where they clearly help."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tradewind.models.field import average, neural
from tradewind.models.field.calibration import UNCALIBRATED, Calibration
from tradewind.models.field.linear import LinearMap, SpectralFilter
from tradewind.models.field.local import LocalMap
from tradewind.models.field.neural import COUNT, LEARNING_RATE, Loss
from tradewind.models.field.protocol import TrainingSet
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_ranges
from tradewind.timeline import Floats

MIN_YEARS = 40  # of training, for the networks
CLEAR_GAIN = 2.0  # standard errors
SPARSITY = 0.01  # an L1 penalty, which lets a small network find the one or two input modes that matter
WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class FieldNetwork:
    """An average of many linear regressions, with small networks that learn its errors in long records.

    The average takes in ridge and principal-component regressions on each predictor and on all together, and
    what any dynamical models forecast at the place itself. It is scaled by its skill in held-out years.

    With 40 years or more to train on, networks go from the predictors' leading EOFs to the predictand's. Each
    is stopped on its own block of years, and their correction is used only if it clearly helps in those.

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
    filters: ClassVar = (SpectralFilter(average.candidates, average.weigh),)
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
        training = training.filled()
        fitted, errors = fit_linear_part(training)
        years, x_modes, y_modes = len(training.x), training.x_modes, training.y_modes
        if years < MIN_YEARS:
            return fitted
        to_modes = self._leading(x_modes.eofs.T) * np.sqrt(years) / x_modes.singular_values[0]
        patterns = self._leading(y_modes.eofs.T)
        error_scale = np.sqrt(np.mean((y := errors @ patterns) ** 2)) or 1.0
        members, held_out = self._train_members(training.x @ to_modes, y := y / error_scale, training)
        # Early stopping flatters the years that it watched, so only a clear gain counts.
        gains = (y**2 - (y - held_out) ** 2).sum(axis=1)
        if not gains.mean() > CLEAR_GAIN * gains.std() / np.sqrt(years):
            return fitted
        from_modes = error_scale * patterns.T
        spread, calibration = training.spread_and_calibration(errors - held_out @ from_modes)
        return FittedFieldNetwork(
            fitted.linear, to_modes, members, from_modes, spread, calibration, fitted.local
        )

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


def fit_linear_part(training: TrainingSet) -> tuple[FittedFieldNetwork, Floats]:
    """From years with no gaps, return the default model without networks, and its leave-one-out errors."""
    to_modes, local, held_out = average.fit_average(training)
    errors, nothing = training.left_out_y - held_out, np.zeros((0, 0))
    trust = training.spread_and_calibration(errors, slope=1)
    linear = LinearMap(to_modes, training.y_modes.eofs, *trust)
    return FittedFieldNetwork(linear, nothing, (), nothing, *trust, local), errors


@saveable("corrected", renamed={"into": "to_modes", "out_of": "from_modes"})
@dataclass(frozen=True)
class FittedFieldNetwork:
    """A linear forecast from modes, plus any ``local`` one, plus the mean of any networks that are used."""

    linear: LinearMap
    to_modes: Floats
    members: tuple[Any, ...]
    from_modes: Floats
    spread: Floats
    calibration: Calibration = UNCALIBRATED
    local: LocalMap | None = None

    @property
    def is_linear(self) -> bool:
        return not self.from_modes.any()

    def predict(self, x: Floats) -> Floats:
        forecast = self.linear.predict(x) + (self.local.predict(x) if self.local else 0)
        if self.is_linear:
            return forecast
        modes = x @ self.to_modes
        correction = np.mean([neural.outputs(member, modes) for member in self.members], axis=0)
        return forecast + correction @ self.from_modes

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        linear = self.linear.attribute(x, weights) + (self.local.attribute(x, weights) if self.local else 0)
        if self.is_linear:
            return linear
        modes, mode_weights = x @ self.to_modes, self.from_modes @ weights
        gradient = np.mean([neural.mean_gradient(each, modes, mode_weights) for each in self.members], axis=0)
        return linear + x * (self.to_modes @ gradient)
