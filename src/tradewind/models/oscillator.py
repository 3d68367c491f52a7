"""A seasonal, weakly nonlinear, stochastic recharge oscillator over any set of indices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind import indices, timeline
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs, Table
from tradewind.models.frame import Batched, Frame, complete_rows
from tradewind.models.noise import seasonal_noise
from tradewind.timeline import Floats, Months

SATURATION = 3.0  # standard deviations, past which the quadratic terms stop growing
SPIN_UP = 36  # months over which missing values are estimated before a start

# A constant and two harmonics of the year, as (month, wave).
_WAVES = np.column_stack([np.ones(12), timeline.annual_cycle(np.arange(12), harmonics=2)])


@dataclass(frozen=True)
class Oscillator:
    """Steps all indices x forward a month at a time::

        x(t+1) = A(month) x(t) + B x(t−1) + C(month) [T², T·h, D²] + noise(month)

    T is the El Niño temperature, h the heat content and D the dipole, where the data hold them. The
    recharge oscillator is Jin's (1997), coupled to other modes as by Zhao et al. (2024). Ridge
    penalties shrink it toward independent, damped indices around the T–h core.

    ``coupling`` is the penalty on one index's effect on another, and ``core`` on effects of T and h
    and of an index on itself. ``seasonal`` multiplies the penalty for each harmonic. ``lagged`` and
    ``nonlinear`` are those on B and C. ``members`` defaults to the task's.
    """

    name: ClassVar[str] = "oscillator"
    members: int | None = None
    coupling: float = 100.0
    core: float = 12.0
    seasonal: float = 3.0
    lagged: float = 60.0
    nonlinear: float = 100.0

    def fit(self, history: Inputs, task: Task) -> FittedOscillator:
        frame = Frame.learn(history, task)
        observed, inputs = frame.training(history)
        products = _products(frame)
        terms = _terms(inputs.values[1:-1].T, inputs.values[:-2].T, products).T
        following = inputs.values[2:]
        rows = complete_rows(terms, observed.values[2:, 0], following)
        months, terms, following = observed.months[2:][rows], terms[rows], following[rows]

        penalties = self._penalties(frame, products)
        persistence = frame.baseline.memory[:, None] * np.eye(len(frame.names), terms.shape[1])
        design = (_WAVES[months % 12, :, None] * terms[:, None]).reshape(len(terms), -1)
        change = following - terms @ persistence.T
        gram, moments = design.T @ design, design.T @ change
        weights = np.zeros(penalties.shape).reshape(len(frame.names), -1)
        parameters = np.zeros(len(weights))
        for series, penalty in enumerate(penalties.reshape(weights.shape)):
            free = np.flatnonzero(np.isfinite(penalty))
            inverse = np.linalg.inv(gram[free[:, None], free] + np.diag(penalty[free]))
            weights[series, free] = inverse @ moments[free, series]
            parameters[series] = len(free) - penalty[free] @ inverse.diagonal()
        operators = persistence + np.einsum("mw,swt->mst", _WAVES, weights.reshape(penalties.shape))
        noise = seasonal_noise(change - design @ weights.T, months, parameters / len(months))
        return FittedOscillator(frame, products, operators, noise, self.members or task.members)

    def _penalties(self, frame: Frame, products: np.ndarray) -> Floats:
        """As ``(series, wave, term)``; infinite for a term that is left out."""
        count = len(frame.names)
        now = np.full((count, count), self.coupling)
        now[:, [k for k in (frame.temperature, frame.heat) if k is not None]] = self.core
        np.fill_diagonal(now, self.core)
        before = np.full((count, count), self.lagged + 3 * self.coupling)
        np.fill_diagonal(before, self.lagged)
        quadratic = np.full((count, len(products)), np.inf)
        is_enso = [name in indices.ENSO_TEMPERATURES for name in frame.names]
        for term, (first, _) in enumerate(products):
            quadratic[is_enso if is_enso[first] else first, term] = self.nonlinear
        constant = np.full((count, 1), self.core)
        by_wave = self.seasonal ** np.array([0, 1, 1, 2, 2])
        penalties = by_wave[:, None] * np.hstack([now, before, quadratic, constant])[:, None]
        penalties[:, 1:, count : 2 * count] = np.inf
        return penalties


@dataclass(frozen=True)
class FittedOscillator(Batched):
    """``operators`` and ``noise`` are by the calendar month being stepped into."""

    frame: Frame
    products: np.ndarray
    operators: Floats
    noise: Floats
    members: int

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        observed = self.frame.anomalies(history, inits[0] - SPIN_UP)
        start = np.stack([self.initial_state(observed, init) for init in inits], axis=1)
        before, now = np.repeat(start[..., None], self.members, axis=-1)
        paths = np.empty((self.frame.task.horizon, *now.shape))
        for step, shocks in enumerate(self.frame.shocks(inits, self.members, stream=0)):
            months = (inits + step) % 12
            paths[step] = self.step(now, before, months) + self.noise[months] @ shocks
            before, now = now, paths[step]
        return self.frame.ensemble(inits, paths)

    def step(self, now: Floats, before: Floats, months: Months | int) -> Floats:
        return self.operators[months] @ _terms(now, before, self.products)

    def initial_state(self, observed: Table, init: int) -> Floats:
        """The two months before a start, with late or missing values estimated.

        An estimate is the model's own step, corrected by the surprise in the series that did arrive.
        """
        states = observed.at(np.arange(init - SPIN_UP, init))
        missing = np.isnan(states)
        states[missing] = 0
        for row in np.flatnonzero(missing[2:].any(axis=1)) + 2 if missing[-2:].any() else ():
            month, unknown = (init - SPIN_UP + row) % 12, missing[row]
            guess = self.step(states[row - 1, :, None], states[row - 2, :, None], month)[:, 0]
            covariance = (self.noise[month] @ self.noise[month].T)[:, ~unknown]
            surprise = np.linalg.solve(covariance[~unknown], (states[row] - guess)[~unknown])
            states[row, unknown] = guess[unknown] + covariance[unknown] @ surprise
        return states[-2:]


def _products(frame: Frame) -> np.ndarray:
    """The pairs of series whose products are terms."""
    dipole = frame.position("dmi")
    pairs = [(frame.temperature, frame.temperature), (frame.temperature, frame.heat), (dipole, dipole)]
    return np.array([pair for pair in dict.fromkeys(pairs) if None not in pair])


def _terms(now: Floats, before: Floats, products: np.ndarray) -> Floats:
    """The right-hand side's terms, from states whose last two axes are ``(series, sample)``."""
    left, right = (np.clip(now[..., side, :], -SATURATION, SATURATION) for side in products.T)
    return np.concatenate([now, before, left * right, np.ones_like(now[..., :1, :])], axis=-2)
