"""Ridge, principal-component regression and CCA. Each chooses its settings inside the training years."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from tradewind.runtime.archive import saveable
from tradewind.teleconnections.odds import UNCALIBRATED, Calibration
from tradewind.timeline import Floats

PENALTIES = np.logspace(-2, 3, 21)  # in units of the mean eigenvalue
MAX_COMPONENTS = 30
MAX_CANONICAL = 8  # EOFs of the predictand
MILD, RIDGE_SHARE = 1.5, 2 / 3  # the blend's power of ridge, and its weight


class FieldModel(Protocol):
    """On standardised cells. ``spread`` is each cell's RMS error in years that were held out."""

    @property
    def spread(self) -> Floats: ...

    @property
    def calibration(self) -> Calibration:
        """From the same years."""

    @property
    def is_linear(self) -> bool: ...

    def predict(self, x: Floats) -> Floats: ...

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        """One sample's integrated gradients, from zero, of a weighted sum of the outputs."""


@dataclass(frozen=True)
class SVD:
    """A table as ``vectors * sizes @ patterns``, by falling size."""

    vectors: Floats
    sizes: Floats
    patterns: Floats

    @classmethod
    def of(cls, table: Floats) -> SVD:
        values, vectors = np.linalg.eigh(table @ table.T)
        kept = np.flatnonzero(values > max(1e-10 * values[-1], 1e-20))[::-1]
        sizes = np.sqrt(values[kept])
        return cls(vectors[:, kept], sizes, vectors[:, kept].T @ table / sizes[:, None])


@dataclass(frozen=True)
class TrainingSet:
    """One fold's training years. ``room`` is the most years of any fold, so that a network compiles once."""

    x: Floats
    y: Floats
    stopping: np.ndarray
    room: int
    seed: int
    places: np.ndarray | None
    # Each year's pull on the trend that was removed. Without it, a short record seems to fit perfectly.
    trend_leverage: Floats | float = 0.0

    @cached_property
    def inputs(self) -> SVD:
        return SVD.of(self.x)

    @cached_property
    def outputs(self) -> SVD:
        return SVD.of(self.y)

    def left_out(self, kept: Floats, targets: Floats | None = None) -> Floats:
        """Each year's error when it is left out, as ``(setting, year, output mode)``.

        ``kept`` is the share of each input mode that each setting keeps.
        """
        vectors = self.inputs.vectors
        targets = self.outputs.vectors * self.outputs.sizes if targets is None else targets
        leverage = kept @ vectors.T**2 + 1 / len(vectors) + self.trend_leverage
        fitted = vectors @ (kept[..., None] * (vectors.T @ targets))
        return (targets - fitted) / np.maximum(1 - leverage, 1e-6)[..., None]

    def linear(self, kept: Floats, errors: Floats) -> Linear:
        """``kept`` is ``(input mode, output mode)``, or broadcasts to that."""
        inputs, outputs = self.inputs, self.outputs
        middle = kept * (inputs.vectors.T @ outputs.vectors) * outputs.sizes / inputs.sizes[:, None]
        return Linear(inputs.patterns.T, middle @ outputs.patterns, *self.judged(errors @ outputs.patterns))

    def judged(self, errors: Floats) -> tuple[Floats, Calibration]:
        """A model's spread and calibration, from each cell's errors when each year is left out."""
        # Leaving a year out also moves the mean and the trend away from it.
        observed = self.y / np.reshape(1 - 1 / len(self.y) - self.trend_leverage, (-1, 1))
        return rms(errors), Calibration.of(observed, errors)

    def ridge_shares(self, power: float = 2) -> Floats:
        """A ``power`` below 2 is kinder to the weaker modes than plain ridge is."""
        strengths = self.inputs.sizes**power
        return strengths / (strengths + strengths.mean() * PENALTIES[:, None])

    def pcr_shares(self) -> Floats:
        modes = len(self.inputs.sizes)
        return np.tri(min(MAX_COMPONENTS, max(modes // 2, 1)), modes)


@saveable("linear-map")
@dataclass(frozen=True)
class Linear:
    left: Floats
    right: Floats
    spread: Floats
    calibration: Calibration = UNCALIBRATED
    is_linear: ClassVar[bool] = True

    def predict(self, x: Floats) -> Floats:
        return x @ self.left @ self.right

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        return x * (self.left @ (self.right @ weights))


def rms(errors: Floats) -> Floats:
    return np.sqrt((errors**2).mean(axis=0))


def ridge(problem: TrainingSet) -> Linear:
    return _best(problem, problem.ridge_shares())


def pcr(problem: TrainingSet) -> Linear:
    return _best(problem, problem.pcr_shares())


def belief(squares: Floats, years: int) -> Floats:
    """Weights for settings, along the last axis, from their summed squared errors."""
    weights = (squares.min(axis=-1, keepdims=True) / squares) ** (2 * years)
    return weights / weights.sum(axis=-1, keepdims=True)


def blend(problem: TrainingSet) -> tuple[Linear, Floats]:
    """Two parts of a mild ridge and one of PCR, with weak output modes damped; and its held-out errors."""

    def averaged(shares: Floats) -> Floats:
        return belief((problem.left_out(shares) ** 2).sum(axis=(1, 2)) + 1e-30, len(problem.x)) @ shares

    by_ridge, by_pcr = averaged(problem.ridge_shares(MILD)), averaged(problem.pcr_shares())
    kept = RIDGE_SHARE * by_ridge + (1 - RIDGE_SHARE) * by_pcr
    sizes = problem.outputs.sizes
    targets, dampings = problem.outputs.vectors * sizes, (sizes / sizes[0]) ** np.array([[0], [0.25], [0.5]])
    errors = targets - (targets - problem.left_out(kept[None])) * dampings[:, None]
    best = (errors**2).sum(axis=(1, 2)).argmin()
    return problem.linear(kept[:, None] * dampings[best], errors[best]), errors[best]


def _best(problem: TrainingSet, shares: Floats) -> Linear:
    errors = problem.left_out(shares)
    best = (errors**2).sum(axis=(1, 2)).argmin()
    return problem.linear(shares[best][:, None], errors[best])


def cca(problem: TrainingSet) -> Linear:
    """Between the leading EOFs of each side. Five blocks of years choose how many, and how many pairs."""
    inputs, outputs = problem.inputs, problem.outputs
    x, y = inputs.vectors, outputs.vectors * outputs.sizes
    (left, right, pairs), held_out = (each[0] for each in cca_choices(x, y[None]))
    middle = _canonical(x[:, :left], y[:, :right])[pairs] / inputs.sizes[:left, None]
    errors = problem.y - held_out @ outputs.patterns[: held_out.shape[1]]
    return Linear(
        inputs.patterns[:left].T,
        middle @ outputs.patterns[:right],
        rms(errors),
        Calibration.of(problem.y, errors),
    )


def cca_choices(x: Floats, y: Floats) -> tuple[np.ndarray, Floats]:
    """For each table of output modes in ``y``: the best EOFs of each side and last pair, and their forecasts.

    The forecasts are of the leading output modes, each from the other four blocks of years.
    """
    blocks, y = np.arange(len(x)) * 5 // len(x), y[..., :MAX_CANONICAL]
    least, choices, best = np.full(len(y), np.inf), np.zeros((len(y), 3), int), np.zeros_like(y)
    for left in sorted({min(count, x.shape[1], len(x) // 3) for count in (2, 4, 8, 16)}):
        for right in sorted({min(count, y.shape[2], len(x) // 3) for count in (2, 4, MAX_CANONICAL)}):
            made = np.zeros((min(left, right), *y.shape))
            for held in (blocks == k for k in range(5)):
                made[:, :, held, :right] = x[held, :left] @ _canonical(x[~held, :left], y[:, ~held, :right])
            for pairs, squares in enumerate(((y - made) ** 2).sum(axis=(2, 3))):
                wins = squares < least
                least[wins], choices[wins], best[wins] = (
                    squares[wins],
                    (left, right, pairs),
                    made[pairs, wins],
                )
    return choices, best


def _canonical(x: Floats, y: Floats) -> Floats:
    """The maps from x to y through the first one, two, ... canonical pairs. ``y`` may be a stack."""
    x_root, y_root = (np.linalg.cholesky(z.mT @ z + 1e-9 * np.eye(z.shape[-1])) for z in (x, y))
    to_x = np.linalg.inv(x_root)
    left, correlations, right = np.linalg.svd(
        to_x @ np.linalg.solve(y_root, y.mT @ x).mT, full_matrices=False
    )
    return np.cumsum(
        np.einsum("...ik,...k,...kj->k...ij", to_x.T @ left, correlations, right @ y_root.mT), axis=0
    )
