"""A seasonal, weakly nonlinear, stochastic recharge oscillator over any set of indices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tradewind import indices, timeline
from tradewind.errors import InputError
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs, Table
from tradewind.models.index.noise import seasonal_noise
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor, complete_rows
from tradewind.prepare.ridge import solve_ridge
from tradewind.prepare.selection import series_for
from tradewind.protocol import Propagator
from tradewind.runtime.archive import saveable
from tradewind.runtime.turns import long_call
from tradewind.timeline import Floats, Months, month_in_year

SATURATION = 3.0  # standard deviations, past which the quadratic terms stop growing
SLOW_MONTHS = 18  # the e-folding time of the slow mean
SPIN_UP = 72  # months of history that a start uses

# A constant and two harmonics of the year, as (month, harmonic); and the order of each.
_HARMONICS_OF_YEAR = np.column_stack([np.ones(12), timeline.annual_cycle(np.arange(12), harmonics=2)])
_ORDER = np.array([0, 1, 1, 2, 2])[:, None]
_SLOW_WEIGHTS = (1 - 1 / SLOW_MONTHS) ** np.arange(SPIN_UP)[::-1] / SLOW_MONTHS


class Penalty(NamedTuple):
    """The ridge penalties on one kind of term in the `Oscillator`, in units of squared standardised error.

    Parameters
    ----------
    core
        For the effect of the El Niño temperature, of the heat content, or of an index on itself.
    remote
        For the effect of any other index.
    """

    core: float
    remote: float

    def on(self, is_core: np.ndarray) -> Floats:
        return np.where(is_core, self.core, self.remote)


@dataclass(frozen=True)
class Oscillator:
    """A seasonal, weakly nonlinear recharge oscillator, coupled to every other index in the data.

    It steps all indices x forward a month at a time::

        x(t+1) = A(month) x(t) + B x(t−1) + S slow(t) + C(month) [T², T·h, D²] + noise(month)

    T is the El Niño temperature, h the heat content and D the dipole, where the data hold them. ``slow`` is
    an exponentially weighted mean of past x. Ridge penalties shrink the model toward independent, damped
    indices, and a penalty of ``math.inf`` leaves that kind of term out.

    Parameters
    ----------
    members
        The number of noisy runs. None means the task's number of members.
    current, lagged, slow
        The penalties on A, B and S.
    seasonal
        The factor by which each harmonic of the year multiplies a term's penalty.
    nonlinear
        The penalty on C, in units of squared standardised error.

    References
    ----------
    Zhao et al. (2024), doi:10.1038/s41586-024-07534-6, whose XRO model couples the modes in the same way.

    Examples
    --------
    >>> import tradewind as tw
    >>> past = tw.hindcast(tw.models.Oscillator(), "sample", start="2015-04", end="2015-04", leads=[6])
    >>> bool(past.forecast.item() > 0.5)  # the El Niño of late 2015
    True
    """

    name: ClassVar[str] = "oscillator"
    fit_seconds: ClassVar[float] = 0.01
    members: int | None = None
    current: Penalty = Penalty(core=6.0, remote=100.0)
    lagged: Penalty = Penalty(core=100.0, remote=400.0)
    slow: Penalty = Penalty(core=30.0, remote=150.0)
    seasonal: Penalty = Penalty(core=3.0, remote=8.0)
    nonlinear: float = 100.0

    def __post_init__(self) -> None:
        penalties = (self.current, self.lagged, self.slow, self.seasonal)
        if not min(self.nonlinear, *(min(penalty) for penalty in penalties)) > 0:
            raise InputError(f"{self} needs positive penalties. Use math.inf to leave a kind of term out.")

    def fit(self, history: Inputs, task: Task) -> FittedOscillator:
        members = replace(task, members=self.members or task.members).members
        preprocessor = IndexPreprocessor.learn(history, task)
        observed, inputs = preprocessor.training(history)
        x, products = inputs.values, _products(preprocessor)
        padded = np.pad(np.nan_to_num(x), ((SPIN_UP - 1, 0), (0, 0)))
        slow = sliding_window_view(padded, SPIN_UP, axis=0) @ _SLOW_WEIGHTS
        terms = _terms(np.array([x[1:-1].T, x[:-2].T, slow[1:-1].T]), products).T
        rows = complete_rows(terms, observed.values[2:, 0], x[2:])
        months, terms = observed.months[2:][rows], terms[rows]
        persistence = preprocessor.baseline.autocorrelation[:, None] * np.eye(x.shape[1], terms.shape[1])
        change = x[2:][rows] - terms @ persistence.T

        penalties = self._penalties(preprocessor, products)
        harmonics, used = np.nonzero(np.isfinite(penalties).any(axis=0))
        design = _HARMONICS_OF_YEAR[month_in_year(months)][:, harmonics] * terms[:, used]
        weights, parameters = _ridge_each(design, change, penalties[:, harmonics, used])
        by_harmonic = np.zeros(penalties.shape)
        by_harmonic[:, harmonics, used] = weights
        operators = persistence + np.einsum("mw,swt->mst", _HARMONICS_OF_YEAR, by_harmonic)
        is_observed = np.isfinite(observed.values[2:][rows]).all(axis=1)
        residuals = (change - design @ weights.T)[None, is_observed]
        noise = seasonal_noise(residuals, months[is_observed], parameters / len(months))
        return FittedOscillator(preprocessor, products, operators, noise, members)

    def _penalties(self, preprocessor: IndexPreprocessor, products: np.ndarray) -> Floats:
        """As ``(series, harmonic, term)``; infinite for a term that is left out."""
        count = len(preprocessor.names)
        is_own = np.eye(count, dtype=bool)[:, None]
        core = preprocessor.temperature, preprocessor.heat
        is_core = is_own | [k in core for k in range(count)]
        all_year = np.where(_ORDER == 0, 1, np.inf)
        by_season = self.seasonal.core**_ORDER
        quadratic = np.full((count, 1, len(products)), np.inf)
        is_enso = [series_for(indices.ENSO_TEMPERATURES, [name]) is not None for name in preprocessor.names]
        for term, (first, _) in enumerate(products):
            quadratic[is_enso if is_enso[first] else first, 0, term] = self.nonlinear
        kinds = [
            self.current.on(is_core) * self.seasonal.on(is_core) ** _ORDER,
            self.lagged.on(is_own) * all_year,
            self.slow.on(is_core) * all_year,
            quadratic * by_season,
            np.full((count, 1, 1), 12.0) * by_season,  # the constant, which offsets the mean of T²
        ]
        return np.concatenate(kinds, axis=-1)


@saveable("oscillator")
@dataclass(frozen=True)
class FittedOscillator(Batched):
    """A trained `Oscillator`. ``operators`` and ``noise`` have a row for the month being stepped into."""

    preprocessor: IndexPreprocessor
    products: np.ndarray
    operators: Floats
    noise: Floats
    members: int

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        filled = self.preprocessor.filled(history, inits[0] - SPIN_UP)
        shocks = self.preprocessor.shocks(inits, self.members, stream=0)
        months = month_in_year(inits + np.arange(len(shocks))[:, None])
        states = np.repeat(self._states_at(filled, inits)[..., None], self.members, axis=-1)
        noise = self.noise.astype(np.float32)[months] @ shocks
        return self.preprocessor.ensemble(history, inits, self._integrate(states, months, noise))

    def propagator(self, history: Inputs) -> Propagator:
        filled = self.preprocessor.filled(history, history.end - SPIN_UP)
        start = self._states_at(filled, np.array([history.end]))
        share_of_state = np.array([1, 0, _SLOW_WEIGHTS[-1]])[:, None, None]

        def run(perturbations: Floats, months: int) -> Floats:
            no_noise = np.zeros((months, 1, *perturbations.T.shape))
            states = start[..., None] + share_of_state * perturbations.T
            return self._integrate(states, month_in_year(history.end + np.arange(months)[:, None]), no_noise)[
                :, 0
            ]

        return run

    def holding_still(self, columns: Sequence[int]) -> FittedOscillator:
        is_held = np.isin(np.arange(len(self.preprocessor.names)), columns)[:, None]
        return replace(
            self, operators=np.where(is_held, 0, self.operators), noise=np.where(is_held, 0, self.noise)
        )

    def _integrate(self, states: Floats, months: Months, paths: Floats) -> Floats:
        """Step forward from ``states``. ``paths`` holds the noise of each step, and is overwritten."""
        from tradewind.models.index.oscillator_kernel import integrate

        number = paths.dtype.type
        states, operators = np.array(states, number, order="C"), self.operators.astype(number)[months]
        count, terms = paths.shape[2], np.empty((operators.shape[-1], paths.shape[-1]), number)
        # The kernel trusts these shapes, and a damaged file could hold others.
        is_valid = operators.shape[2:] == (count, 3 * count + len(self.products) + 1)
        if not (is_valid and states.shape[2] == count and set(self.products.flat) <= set(range(count))):
            raise ValueError(f"The operators {self.operators.shape} do not fit {count} series.")
        with long_call():
            integrate(
                states, operators, self.products, number(SATURATION), number(1 / SLOW_MONTHS), paths, terms
            )
        return paths

    def _states_at(self, filled: Table, inits: Months) -> Floats:
        """The latest month, the one before it, and the slow mean, as ``(init, those three, series)``."""
        past = np.nan_to_num(filled.at(inits[:, None] + np.arange(-SPIN_UP, 0)))
        return np.stack([past[:, -1], past[:, -2], _SLOW_WEIGHTS @ past], axis=1)


def _products(preprocessor: IndexPreprocessor) -> np.ndarray:
    """The pairs of series whose products are terms."""
    temperature, dipole = preprocessor.temperature, preprocessor.position("dmi")
    pairs = [(temperature, temperature), (temperature, preprocessor.heat), (dipole, dipole)]
    return np.array([pair for pair in dict.fromkeys(pairs) if None not in pair])


def _terms(state: Floats, products: np.ndarray) -> Floats:
    """The right-hand side's terms as ``(term, sample)``, from the three parts of a state."""
    from tradewind.models.index.oscillator_kernel import fill_terms

    terms = np.empty((3 * state.shape[1] + len(products) + 1, state.shape[2]), np.float32)
    fill_terms(np.array(state, np.float32, order="C"), products, np.float32(SATURATION), terms)
    return terms.astype(float)


def _ridge_each(design: Floats, outcomes: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    """Weights for each outcome under its own penalties, and each one's effective number of parameters."""
    with long_call():
        gram, moments = design.T @ design, design.T @ outcomes
    weights, parameters = np.zeros(penalties.shape), np.zeros(len(penalties))
    for series, penalty in enumerate(penalties):
        free = np.flatnonzero(np.isfinite(penalty))
        solution = solve_ridge(gram.take(free, 0).take(free, 1), moments[free, series], penalty[free])
        weights[series, free], parameters[series] = solution
    return weights, parameters
