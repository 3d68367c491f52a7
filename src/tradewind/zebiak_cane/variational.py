"""Fits the state at each start to the last months' maps, with the model's gradients (weak-constraint 4D-Var).

The unknowns are smooth corrections: one to the state when those months begin, and one for each month to the
SST, the thermocline and the zonal stress at every step. The cost is the squared misfit of the monthly means,
plus the squared size of the corrections.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.timeline import Floats
from tradewind.zebiak_cane import grid, model
from tradewind.zebiak_cane.compilation import compiled
from tradewind.zebiak_cane.model import CoupledState
from tradewind.zebiak_cane.nudging import FIRST_STEP, STARTS, StartingState, YearOfStarts, single
from tradewind.zebiak_cane.observation import misfit

MONTHS = 4
ITERATIONS = 10
SUBSTEPS = 2  # of SST; reverse-mode derivatives need a fixed number
FIRST_STEP_LENGTH = 0.003
# Standard errors of SST in K, depth in m and stress in dyn/cm², for anomalies at their full size.
STATE_ERRORS, STEP_ERRORS, MAP_ERRORS = (0.3, 3.0, 0.0), (0.1, 1.0, 0.02), (0.4, 5.0)
LON_SCALE, LAT_SCALE = 12.0, 3.0  # degrees over which a correction is smooth
MISFIT_WIDTH = 6.0  # degrees of latitude over which a misfit's weight fades
MONTHLY_DISCOUNT = 0.5  # the weight of a month's misfit, relative to the next month's


class _Problem(NamedTuple):
    first_guess: StartingState
    observed: Any
    weights: Any
    sizes: Any
    smooth_lon: Any
    smooth_lat: Any


class _Trial(NamedTuple):
    corrections: Any
    gradient: Any
    cost: Any
    state: CoupledState


def fitted(
    year: YearOfStarts, first_guess: StartingState, observed: Floats, lon: Floats, lat: Floats, scale: float
) -> StartingState:
    """The states at the starts, from a first guess `MONTHS` earlier, whose tendency errors are kept.

    ``observed`` is as for `nudging.nudged`, on the cells ``lon`` and ``lat``, and has been multiplied by
    ``scale``. The winds enter only through the first guess.
    """
    by_month = MONTHLY_DISCOUNT ** np.arange(MONTHS)[::-1]
    by_lat = np.exp(-0.5 * (lat / MISFIT_WIDTH) ** 2)
    weights = np.einsum("t,c,y->tcy", by_month, (scale * np.array(MAP_ERRORS)) ** -2, by_lat)
    sizes = scale * np.array([STATE_ERRORS, *[STEP_ERRORS] * MONTHS])
    problem = _Problem(
        first_guess,
        observed[-MONTHS:, :2],
        weights[:, :, None, :, None],
        sizes[..., None, None, None],
        _smoothing(lon, LON_SCALE),
        _smoothing(lat, LAT_SCALE),
    )
    return first_guess._replace(state=_minimise(year, single(problem)))


def _smoothing(points: Floats, width: float) -> Floats:
    """A Gaussian filter that keeps the variance of white noise."""
    weights = np.exp(-0.5 * (np.subtract.outer(points, points) / width) ** 2)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def _by_start(values: Any) -> Any:
    return values.reshape(-1, STARTS).sum(axis=0)


def _cost(corrections: Any, year: YearOfStarts, problem: _Problem) -> tuple[Any, tuple[Any, CoupledState]]:
    """The summed cost, whose gradient is each start's own; then the cost and last state of each."""
    settings, coefficients, maps = year
    first_state, errors = problem.first_guess
    smooth = jnp.einsum("ia,tcabm,jb->tcijm", problem.smooth_lon, corrections, problem.smooth_lat)
    changes, steps = problem.sizes * smooth, grid.STEPS_PER_MONTH * MONTHS

    def advance(state: CoupledState, k: Any) -> tuple[CoupledState, Any]:
        sst, depth, stress = changes[1 + k // grid.STEPS_PER_MONTH]
        state = maps.corrected(state, sst + errors[0], depth + errors[1])
        state, _ = model.step(
            state, FIRST_STEP - steps + k, maps.as_field(stress), settings, coefficients, SUBSTEPS
        )
        return state, maps.seen(state)

    start = maps.corrected(first_state, changes[0, 0], changes[0, 1])
    last, seen = jax.lax.scan(advance, start, jnp.arange(steps))
    monthly = seen.reshape(MONTHS, grid.STEPS_PER_MONTH, *seen.shape[1:]).mean(axis=1)
    costs = _by_start(problem.weights * misfit(problem.observed, monthly) ** 2) + _by_start(corrections**2)
    return costs.sum(), (costs, last)


@compiled
def _minimise(year: YearOfStarts, problem: _Problem) -> CoupledState:
    """Gradient descent with Barzilai and Borwein's step lengths, for each start by itself.

    The model's step is not smooth, so a move is kept only if it lowers the cost.
    """

    def descend(k: Any, carried: tuple[_Trial, Any]) -> tuple[_Trial, Any]:
        best, length = carried
        move = -length * best.gradient
        gradient, (cost, state) = jax.grad(_cost, has_aux=True)(best.corrections + move, year, problem)
        is_better, change = cost < best.cost, gradient - best.gradient
        secant = jnp.clip(_by_start(move * change) / (_by_start(change**2) + 1e-20), 0.3 * length, 5 * length)
        length = jnp.where(k == 0, length, jnp.where(is_better, secant, 0.3 * length))

        def better(new: Any, old: Any, member_axis: int) -> Any:
            return jnp.where(is_better[:, None] if member_axis == 1 else is_better, new, old)

        trial = _Trial(best.corrections + move, gradient, cost, state)
        return jax.tree.map(better, trial, best, _Trial(4, 4, 0, model.MEMBER_AXES)), length

    zero = jnp.zeros((MONTHS + 1, 3, *problem.observed.shape[2:]), np.float32)
    untried = _Trial(zero, zero, np.full(STARTS, np.inf, np.float32), problem.first_guess.state)
    lengths = np.full(STARTS, FIRST_STEP_LENGTH, np.float32)
    with jax.default_matmul_precision("highest"):
        return jax.lax.fori_loop(0, ITERATIONS, descend, (untried, lengths))[0].state
