"""The coupled model's state, and its step as a plain function of that state."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.zebiak_cane import atmosphere, grid, ocean, ocean_operators, surface
from tradewind.zebiak_cane.atmosphere import Atmosphere
from tradewind.zebiak_cane.background import Background
from tradewind.zebiak_cane.compilation import stored
from tradewind.zebiak_cane.forcing import StepForcing
from tradewind.zebiak_cane.ocean import CoarseOcean, Ocean
from tradewind.zebiak_cane.settings import Settings


class CoupledState(NamedTuple):
    """All that one step hands to the next. The SST responds to ``lagged_ocean``, one step behind."""

    sst: Any
    air: Atmosphere
    tau_x: Any
    tau_y: Any
    lagged_ocean: CoarseOcean
    ocean: Ocean


class Coefficients(NamedTuple):
    """The fixed arrays that a group of members shares."""

    background: Background
    air: atmosphere.GillOperators
    ocean: ocean_operators.OceanOperators

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as NumPy arrays, since another process would cut JAX's to single precision."""
        return Coefficients, jax.device_get(tuple(self))


def coefficients_of(background: Background, settings: Settings, dtype: Any) -> Coefficients:
    """The fixed arrays for one member's settings, as JAX arrays of that type."""
    air = atmosphere.operators(float(settings.atmosphere_damping))
    sea = ocean_operators.waves(float(settings.equivalent_depth)).operators
    return jax.tree.map(lambda array: jnp.asarray(array, dtype), Coefficients(background, air, sea))


# The axis along which each array of a state has its members.
_LAST = CoarseOcean(2, 2, 2)
MEMBER_AXES = CoupledState(2, Atmosphere(2, 2, 2, 2), 2, 2, _LAST, Ocean(1, 1, _LAST, 1))


def members_of(state: CoupledState, chosen: Any) -> CoupledState:
    """The members with those numbers, which may repeat."""
    return jax.tree.map(lambda field, axis: np.asarray(field).take(chosen, axis), state, MEMBER_AXES)


def joined(states: Sequence[CoupledState]) -> CoupledState:
    """One state with the members of several."""
    return jax.tree.map(lambda axis, *fields: np.concatenate(fields, axis), MEMBER_AXES, *states)


def at_rest(members: int) -> CoupledState:
    """A state with no anomalies."""
    zero = np.zeros((*grid.SHAPE, members))
    calm = CoarseOcean(zero, zero, zero)
    sea = Ocean(np.zeros((79, members, 1)), np.zeros((79, members, 115)), calm, zero.swapaxes(1, 2))
    return CoupledState(zero, Atmosphere(zero, zero, zero, zero), zero, zero, calm, sea)


def step(
    state: CoupledState,
    number: Any,
    extra_stress: Any,
    settings: Settings,
    coefficients: Coefficients,
    fixed_substeps: int | None = None,
    forcing: StepForcing | None = None,
) -> tuple[CoupledState, Any]:
    """The state at step ``number``, and the SST sub-steps it needed. ``extra_stress`` is kick or noise."""
    background = coefficients.background.at(number)
    with jax.default_matmul_precision("highest"):  # a GPU would otherwise keep only ten bits
        flow = surface.flow(state.tau_x, state.tau_y, state.lagged_ocean)
        count = surface.substeps(flow)
        sst = surface.advance(
            state.sst, flow, state.lagged_ocean.h, background, settings, count, fixed_substeps
        )
        air = atmosphere.advance(state.air, sst, background, settings, coefficients.air)
        stress = atmosphere.stress if forcing is None else forcing.stress
        tau_x, tau_y = stress(air, background, settings.drag)
        tau_x, tau_y = stored((tau_x + extra_stress, tau_y))
        decay = jnp.exp(-1 / (grid.STEPS_PER_MONTH * settings.ocean_damping))
        sea = ocean.advance(state.ocean, tau_x, tau_y, state.tau_y, decay, coefficients.ocean)
    return CoupledState(sst, air, tau_x, tau_y, state.ocean.coarse, sea), count
