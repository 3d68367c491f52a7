"""The default network, the paper's, and a user's own, as field models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import numpy as np

from tradewind.errors import InputError
from tradewind.models.neural import training
from tradewind.models.neural.config import TRAINING, VALIDATION
from tradewind.models.neural.layers import perceptron
from tradewind.models.neural.training import Schedule
from tradewind.runtime.archive import saveable
from tradewind.teleconnections import regressions
from tradewind.teleconnections.odds import UNCALIBRATED, Calibration
from tradewind.teleconnections.regressions import Linear, TrainingSet, rms
from tradewind.teleconnections.settings import Network, Paper
from tradewind.timeline import Floats

# Given the numbers of inputs and outputs and a JAX key, it returns a network.
Architecture = Callable[[int, int, Any], Any]
MAX_WEIGHTS = 100_000_000
CLEAR_GAIN = 2.0  # standard errors
SPARSITY = 0.01  # lets a small network find the one or two input modes that matter


@saveable("on-cells")
@dataclass(frozen=True)
class OnCells:
    network: Any
    spread: Floats
    calibration: Calibration = UNCALIBRATED
    is_linear: ClassVar[bool] = False

    def predict(self, x: Floats) -> Floats:
        return np.asarray(training.outputs(self.network, x.astype(np.float32)), float)

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        return x * np.asarray(
            training.mean_gradient(self.network, x.astype(np.float32), weights.astype(np.float32))
        )


@saveable("corrected")
@dataclass(frozen=True)
class Corrected:
    """A linear forecast, plus networks that go from leading input modes to leading output modes."""

    linear: Linear
    into: Floats
    members: tuple[Any, ...]
    out_of: Floats
    spread: Floats
    calibration: Calibration = UNCALIBRATED

    @property
    def is_linear(self) -> bool:
        return not self.out_of.any()

    def predict(self, x: Floats) -> Floats:
        modes = (x @ self.into).astype(np.float32)
        corrections = np.mean([training.outputs(member, modes) for member in self.members], axis=0)
        return self.linear.predict(x) + corrections @ self.out_of

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        modes, mixture = (x @ self.into).astype(np.float32), (self.out_of @ weights).astype(np.float32)
        slopes = np.mean([training.mean_gradient(member, modes, mixture) for member in self.members], axis=0)
        return self.linear.attribute(x, weights) + x * (self.into @ slopes)


def corrected(problem: TrainingSet, settings: Network) -> Corrected:
    """A linear forecast first. Networks then learn its held-out errors, and stay silent if they cannot."""
    (linear, errors), count = regressions.blend(problem), len(problem.x)

    # Zeros make up for modes that a short record lacks, so that every fold has one shape.
    def leading(table: Floats) -> Floats:
        return np.pad(table[:, : settings.modes], [(0, 0), (0, max(settings.modes - table.shape[1], 0))])

    into = leading(problem.inputs.patterns.T) * np.sqrt(count) / problem.inputs.sizes[0]
    unit = np.sqrt((leading(errors) ** 2).mean()) or 1.0
    x, y = problem.x @ into, leading(errors) / unit
    random, members, held_out = np.random.default_rng(problem.seed), [], np.zeros_like(y)
    schedule = Schedule(settings.learning_rate, settings.epochs, settings.patience, None, 0.1, settings.loss)
    for rows in np.array_split(np.arange(count), min(settings.members, count)):
        network = perceptron([settings.modes, settings.width, settings.modes], ["gelu"], random, l1=SPARSITY)
        members.append(_trained(network, x, y, np.isin(np.arange(count), rows), schedule, problem))
        held_out[rows] = np.asarray(training.outputs(members[-1], _padded(x, problem.room)))[rows]
    # Early stopping flatters the years that it watched, so only a clear gain is believed.
    gains = (y**2 - (y - held_out) ** 2).sum(axis=1)
    is_believed = gains.mean() > CLEAR_GAIN * gains.std() / np.sqrt(count)
    out_of = is_believed * unit * leading(problem.outputs.patterns.T).T
    left = errors @ problem.outputs.patterns - held_out @ out_of
    return Corrected(linear, into, tuple(members), out_of, *problem.judged(left))


def encoder_decoder(problem: TrainingSet, settings: Paper, architecture: Architecture | None) -> OnCells:
    """Stopped on the validation years, or else on a seeded tenth of the training years."""
    random = np.random.default_rng(problem.seed)
    (count, inputs), outputs = problem.x.shape, problem.y.shape[1]
    sizes = [inputs, *settings.layers, outputs]
    if architecture:
        network = architecture(inputs, outputs, jax.random.key(problem.seed))
    elif settings.convolutions and problem.places is None:
        raise InputError("Convolutions need one predictor, on a grid. Set convolutions to 0.")
    elif np.dot(sizes[:-1], sizes[1:]) > MAX_WEIGHTS:
        raise InputError(
            f"This network has more than {MAX_WEIGHTS:,} weights. Choose a coarser grid or smaller layers."
        )
    else:
        names = settings.activations
        options = settings.model_dump(exclude={*Schedule._fields, "layers", "activations"})
        network = perceptron(
            sizes,
            [names] * len(settings.layers) if isinstance(names, str) else names,
            random,
            places=problem.places,
            **options,
        )
    stopping = problem.stopping if problem.stopping.any() else random.permutation(count) < max(count // 10, 3)
    batch = min(settings.batch, int((~stopping).sum()))
    schedule = Schedule(settings.learning_rate, settings.epochs, settings.patience, batch, 0.0, settings.loss)
    network = _trained(network, problem.x, problem.y, stopping, schedule, problem)
    observed = problem.y[stopping]
    errors = (
        observed - np.asarray(training.outputs(network, _padded(problem.x, problem.room)))[:count][stopping]
    )
    # So few years say little about one cell, so each is drawn halfway to the field's mean.
    return OnCells(
        network, np.sqrt((rms(errors) ** 2 + (errors**2).mean()) / 2), Calibration.of(observed, errors)
    )


def _trained(
    network: Any, x: Floats, y: Floats, stopping: np.ndarray, schedule: Schedule, problem: TrainingSet
) -> Any:
    roles = np.pad(np.where(stopping, VALIDATION, TRAINING), (0, problem.room - len(x)))
    x, y = _padded(x, problem.room), _padded(y, problem.room)
    return training.train(network, x, y, roles, schedule, jax.random.key(problem.seed))[0]


def _padded(table: Floats, rows: int) -> Floats:
    return np.pad(table, [(0, rows - len(table)), (0, 0)]).astype(np.float32)
