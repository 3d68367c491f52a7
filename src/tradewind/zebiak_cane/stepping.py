"""The compiled loop: many steps of one group of members, with the kick or the noise."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tradewind.zebiak_cane import grid, model
from tradewind.zebiak_cane.compilation import compiled, row, with_row
from tradewind.zebiak_cane.forcing import StepForcing
from tradewind.zebiak_cane.model import Coefficients, CoupledState
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.outputs import OUTPUTS
from tradewind.zebiak_cane.settings import Settings

KICK_STEPS = 14


class MemberGroup(NamedTuple):
    """Members that step together, with their noise's ``streams`` and ``amplitudes(mode, member)``."""

    state: CoupledState
    amplitudes: Any
    settings: Settings
    streams: Any


def kick(settings: Settings, number: Any) -> Any:
    """The westerly stress that starts a run without noise, at step ``number``."""
    return jnp.where(number < KICK_STEPS, settings.kick, 0) * grid.KICK[..., None].astype(settings.kick.dtype)


def run(group: MemberGroup, *arguments: Any) -> tuple[MemberGroup, dict[str, Any]]:
    """`_run`, as compiled for a group of that size."""
    return (_run_one if len(group.streams) == 1 else _run_many)(group, *arguments)


def _run(
    group: MemberGroup,
    coefficients: Coefficients,
    noise: Noise | None,
    forcing: StepForcing | None,
    seed: Any,
    start: Any,
    count: Any,
    capacity: int,
    names: tuple[str, ...],
) -> tuple[MemberGroup, dict[str, Any]]:
    """Take ``count`` steps after step ``start``, and record outputs in arrays of ``capacity`` rows.

    The count is not compiled in, so a run in pieces executes the very same code as an unbroken one.
    """
    dtype = group.state.sst.dtype
    if noise is not None:
        steps = start + 1 + jnp.arange(capacity)
        shocks = _shocks(seed, steps, group.streams, len(noise.persistence)).astype(dtype)

    def record(state: CoupledState, substeps: Any) -> dict[str, Any]:
        return {"substeps": substeps, **{name: OUTPUTS[name].read(state) for name in names}}

    def advance(
        k: Any, carried: tuple[CoupledState, Any, dict[str, Any]]
    ) -> tuple[CoupledState, Any, dict[str, Any]]:
        state, amplitudes, records = carried
        if noise is None:
            stress = kick(group.settings, start + 1 + k)
        else:
            persistence = noise.persistence[:, None]
            amplitudes = persistence * amplitudes + jnp.sqrt(1 - persistence**2) * row(shocks, k)
            scaled = group.settings.noise_factor * amplitudes
            stress = sum(pattern[..., None] * scaled[mode] for mode, pattern in enumerate(noise.patterns))
        winds = None if forcing is None else forcing._replace(values=forcing.values[k])
        state, substeps = model.step(
            state, start + 1 + k, stress, group.settings, coefficients, forcing=winds
        )
        records = jax.tree.map(lambda series, new: with_row(series, new, k), records, record(state, substeps))
        return state, amplitudes, records

    empty = jax.tree.map(
        lambda one: jnp.zeros((capacity, *one.shape), dtype), record(group.state, group.streams)
    )
    state, amplitudes, records = jax.lax.fori_loop(0, count, advance, (group.state, group.amplitudes, empty))
    return group._replace(state=state, amplitudes=amplitudes), records


_run_one, _run_many = (
    compiled(_run, vector_bits=bits, static_argnames=("capacity", "names")) for bits in (256, 512)
)


def _shocks(seed: Any, steps: Any, streams: Any, modes: int) -> Any:
    """Standard normal ``(step, mode, member)``, fixed by the seed, the step and the member's stream alone."""

    def draw(step: Any, stream: Any) -> Any:
        key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), stream), step)
        return jax.random.normal(key, (modes,), jnp.float32)

    return jax.vmap(jax.vmap(draw, (None, 0), 1), (0, None))(steps, streams)
