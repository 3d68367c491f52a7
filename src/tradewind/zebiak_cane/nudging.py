"""Starts the model from observed maps by nudging, and runs it on: the twelve starts of a year at once.

Member k starts in calendar month k, so each member has the background of its own season. Steps are counted
as for the January start, whose first forecast step is -1.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.forecast import MAX_LEAD
from tradewind.runtime.caches import keep_compiled_code
from tradewind.timeline import Floats, month_of
from tradewind.zebiak_cane import atmosphere, background, grid, model
from tradewind.zebiak_cane.compilation import compiled
from tradewind.zebiak_cane.model import Coefficients, CoupledState
from tradewind.zebiak_cane.observation import MapOperators, misfit
from tradewind.zebiak_cane.settings import Settings

STARTS = 12
FIRST_STEP = grid.last_step_before(month_of(1)) + 1
MAX_MONTHS, MAX_NUDGED_MONTHS = MAX_LEAD + 12, 48
SST_BOXES = {
    "nino34": grid.NINO34,
    "central": grid.box(160, 240),
    "nino3": grid.NINO3,
    "nino4": grid.box(160, 210),
    "nino12": np.outer(grid.LON >= 270, (grid.LAT > -10) & (grid.LAT < 0)).astype(float),
}


class YearOfStarts(NamedTuple):
    """The fixed arrays with which the twelve members step, and are compared with maps."""

    settings: Settings
    coefficients: Coefficients
    maps: MapOperators


class Pull(NamedTuple):
    """How a run is nudged.

    Each step closes the share ``strengths`` of the misfits in SST, depth and stress. The share ``learning``
    of the first two goes into the tendency errors, of which each step keeps the share ``memory``.
    """

    strengths: Any
    learning: Any
    memory: Any


class StartingState(NamedTuple):
    """A state, and the SST and depth that the model has lately lacked in each step, as maps."""

    state: CoupledState
    tendency_errors: Any


@lru_cache(maxsize=4)
def year_of_starts(settings: Settings, lon: tuple[float, ...], lat: tuple[float, ...]) -> YearOfStarts:
    """For those settings, and for maps whose cells have those centres."""
    keep_compiled_code()

    def by_start(table: Floats) -> Floats:
        return np.concatenate([np.roll(table, -grid.STEPS_PER_MONTH * k, 0) for k in range(STARTS)], axis=-1)

    cycle = jax.tree.map(by_start, background.tabulate(background.load()))
    return YearOfStarts(
        single(jax.tree.map(lambda value: np.full(STARTS, value), settings)),
        model.coefficients_of(cycle, settings, np.float32),
        single(MapOperators.of(np.array(lon), np.array(lat), settings.equivalent_depth)),
    )


def single(arrays: Any) -> Any:
    """Any nested arrays in single precision."""
    return jax.tree.map(lambda array: np.asarray(array, np.float32), arrays)


def nudged(year: YearOfStarts, observed: Floats, pull: Pull, months_left: int = 0) -> StartingState:
    """Run from rest through the months before each start, pulling the model toward the observations.

    ``observed`` holds anomalies of SST, thermocline depth and zonal stress, as ``(month, those three, lon,
    lat, start)``, with NaN where they are missing. The run stops ``months_left`` before the start.
    """
    steps = _no_observations(year)
    steps[: grid.STEPS_PER_MONTH * len(observed)] = _at_steps(observed)
    first, months = FIRST_STEP - grid.STEPS_PER_MONTH * len(observed), len(observed) - months_left
    rest = StartingState(model.at_rest(STARTS), np.zeros_like(steps[0, :2]))
    return _run(year, single(rest), steps, single(pull), np.int32(first), np.int32(months))[0]


def forecast(year: YearOfStarts, start: StartingState, pull: Pull, months: int) -> dict[str, Floats]:
    """The mean SST in each of `SST_BOXES` as ``(month, start)``: at the start, and then in each month.

    With nothing to be pulled toward, the model runs free while its tendency errors fade.
    """
    means = _run(year, start, _no_observations(year), single(pull), np.int32(FIRST_STEP), np.int32(months))[1]
    paths = np.concatenate([[_box_means(np.asarray(start.state.sst))], np.asarray(means, float)[:months]])
    return dict(zip(SST_BOXES, paths.swapaxes(0, 1), strict=True))


def _no_observations(year: YearOfStarts) -> Floats:
    """It always has the same shape, so that all runs share one compilation."""
    cells = len(year.maps.lon_mean), len(year.maps.lat_mean)
    return np.full((grid.STEPS_PER_MONTH * MAX_NUDGED_MONTHS, 3, *cells, STARTS), np.nan, np.float32)


def _at_steps(monthly: Floats) -> Floats:
    """Interpolate from mid-month to the steps. Where a neighbouring month is missing, a month holds level."""
    padded = np.concatenate([monthly[:1], monthly, monthly[-1:]])
    before, after = (np.where(np.isnan(other), monthly, other) for other in (padded[:-2], padded[2:]))
    steps = np.stack([(2 * monthly + before) / 3, monthly, (2 * monthly + after) / 3], axis=1)
    return steps.reshape(-1, *monthly.shape[1:])


def _box_means(sst: Any) -> list[Any]:
    return [grid.mean_over(cells, sst) for cells in SST_BOXES.values()]


@compiled
def _run(
    year: YearOfStarts, start: StartingState, observed: Any, pull: Pull, first: Any, months: Any
) -> tuple[StartingState, Any]:
    settings, coefficients, maps = year
    strengths, learning, memory = (values[:, None, None, None] for values in pull)

    def advance(k: Any, carried: tuple[StartingState, Any]) -> tuple[StartingState, Any]:
        (state, errors), means = carried
        now = observed[k % len(observed)]
        own_stress = atmosphere.stress(state.air, coefficients.background.at(first + k), settings.drag)[0]
        extra_stress = maps.as_field(strengths[2] * misfit(now[2], maps.as_map(own_stress)))
        state, _ = model.step(state, first + k, extra_stress, settings, coefficients)
        misfits = misfit(now[:2], maps.seen(state))
        errors = memory * errors + learning * misfits
        state = maps.corrected(state, *(strengths[:2] * misfits + errors))
        share = jnp.stack(_box_means(state.sst)) / grid.STEPS_PER_MONTH
        return StartingState(state, errors), means.at[k // grid.STEPS_PER_MONTH].add(share)

    means = jnp.zeros((MAX_MONTHS, len(SST_BOXES), STARTS), np.float32)
    with jax.default_matmul_precision("highest"):
        return jax.lax.fori_loop(0, grid.STEPS_PER_MONTH * months, advance, (start, means))
