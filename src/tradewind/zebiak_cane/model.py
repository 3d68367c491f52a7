"""The coupled model's state, and its step as a plain function of that state."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.zebiak_cane import atmosphere, grid, ocean, ocean_operators, surface
from tradewind.zebiak_cane.atmosphere import Atmosphere
from tradewind.zebiak_cane.background import Phase
from tradewind.zebiak_cane.ocean import Coarse, Ocean
from tradewind.zebiak_cane.settings import Settings


class State(NamedTuple):
    """All that one step hands to the next. ``seen`` is the ocean as the SST feels it, a step behind."""

    sst: Any
    air: Atmosphere
    tau_x: Any
    tau_y: Any
    seen: Coarse
    ocean: Ocean


class World(NamedTuple):
    """What the members of a batch share."""

    background: Phase
    air: atmosphere.Operators
    ocean: ocean_operators.Operators

    def __reduce__(self) -> tuple[Any, ...]:
        """As NumPy's arrays: another process would cut JAX's own to single precision."""
        return World, jax.device_get(tuple(self))


def world_of(background: Phase, settings: Settings, dtype: Any) -> World:
    world = World(
        background,
        atmosphere.operators(float(settings.atmosphere_damping)),
        ocean_operators.waves(float(settings.equivalent_depth)).operators,
    )
    return jax.tree.map(lambda array: jnp.asarray(array, dtype), world)


_LAST = Coarse(2, 2, 2)
MEMBER_AXES = State(2, Atmosphere(2, 2, 2, 2), 2, 2, _LAST, Ocean(1, 1, _LAST, 1))


def members_of(state: State, chosen: Any) -> State:
    """The members with those numbers, which may repeat."""
    return jax.tree.map(lambda field, axis: np.take(field, chosen, axis), state, MEMBER_AXES)


def joined(states: Sequence[State]) -> State:
    return jax.tree.map(lambda axis, *fields: np.concatenate(fields, axis), MEMBER_AXES, *states)


def at_rest(members: int) -> State:
    zero = np.zeros((*grid.SHAPE, members))
    calm = Coarse(zero, zero, zero)
    return State(
        zero,
        Atmosphere(*[zero] * 4),
        zero,
        zero,
        calm,
        Ocean(np.zeros((79, members, 1)), np.zeros((79, members, 115)), calm, zero.swapaxes(1, 2)),
    )


def step(
    state: State,
    number: Any,
    extra_stress: Any,
    settings: Settings,
    world: World,
    fixed_substeps: int | None = None,
) -> tuple[State, Any]:
    """The state at step ``number``, and the SST sub-steps asked for. ``extra_stress`` is a kick or noise."""
    phase = jax.tree.map(lambda table: table[number % grid.STEPS_PER_YEAR], world.background)
    with jax.default_matmul_precision("highest"):  # a GPU would otherwise keep only ten bits
        now = surface.flow(state.tau_x, state.tau_y, state.seen)
        count = surface.substeps(now)
        sst = surface.advance(state.sst, now, state.seen.h, phase, settings, count, fixed_substeps)
        air = atmosphere.advance(state.air, sst, phase, settings, world.air)
        tau_x, tau_y = atmosphere.stress(air, phase, settings.drag)
        tau_x += extra_stress
        decay = jnp.exp(-1 / (grid.STEPS_PER_MONTH * settings.ocean_damping))
        sea = ocean.advance(state.ocean, tau_x, tau_y, state.tau_y, decay, world.ocean)
    return State(sst, air, tau_x, tau_y, state.ocean.coarse, sea), count


def compiled(function: Any, **options: Any) -> Any:
    """A step's operations are too small to share out, so each call keeps to one core."""
    one_core = {
        "xla_cpu_multi_thread_eigen": False,
        "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    }
    return jax.jit(function, compiler_options=one_core, **options)
