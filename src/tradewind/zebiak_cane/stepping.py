"""The compiled loop: many steps of one block of members, with the kick or the noise."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tradewind.zebiak_cane import grid, model
from tradewind.zebiak_cane.model import State, World
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.outputs import OUTPUTS
from tradewind.zebiak_cane.settings import Settings

KICK_STEPS = 14


class Block(NamedTuple):
    """Members that step together. ``amplitudes`` are the noise's, as ``(mode, member)``."""

    state: State
    amplitudes: Any
    settings: Settings
    numbers: Any


def kick(settings: Settings, number: Any) -> Any:
    return jnp.where(number < KICK_STEPS, settings.kick, 0) * grid.KICK[..., None].astype(settings.kick.dtype)


@partial(model.compiled, static_argnames=("room", "names"))
def run(
    block: Block,
    world: World,
    noise: Noise | None,
    seed: Any,
    done: Any,
    count: Any,
    room: int,
    names: tuple[str, ...],
) -> tuple[Block, dict[str, Any]]:
    """Take ``count`` steps after step ``done``, recording into arrays that have ``room`` for that many.

    The count is not compiled in, so a run in pieces executes the very same code as an unbroken one.
    """
    dtype = block.state.sst.dtype
    if noise is not None:
        steps = done + 1 + jnp.arange(room)
        shocks = _shocks(seed, steps, block.numbers, len(noise.persistence)).astype(dtype)

    def record(state: State, substeps: Any) -> dict[str, Any]:
        return {"substeps": substeps, **{name: OUTPUTS[name].read(state) for name in names}}

    def advance(k: Any, carried: tuple[State, Any, dict[str, Any]]) -> tuple[State, Any, dict[str, Any]]:
        state, amplitudes, records = carried
        if noise is None:
            stress = kick(block.settings, done + 1 + k)
        else:
            memory = noise.persistence[:, None]
            amplitudes = memory * amplitudes + jnp.sqrt(1 - memory**2) * shocks[k]
            scaled = block.settings.noise_factor * amplitudes
            stress = sum(pattern[..., None] * scaled[mode] for mode, pattern in enumerate(noise.patterns))
        state, substeps = model.step(state, done + 1 + k, stress, block.settings, world)
        records = jax.tree.map(lambda all_, new: all_.at[k].set(new), records, record(state, substeps))
        return state, amplitudes, records

    empty = jax.tree.map(lambda one: jnp.zeros((room, *one.shape), dtype), record(block.state, block.numbers))
    state, amplitudes, records = jax.lax.fori_loop(0, count, advance, (block.state, block.amplitudes, empty))
    return block._replace(state=state, amplitudes=amplitudes), records


def _shocks(seed: Any, steps: Any, members: Any, modes: int) -> Any:
    """Standard normal ``(step, mode, member)``, fixed by the seed, the step and the member's number alone."""

    def draw(step: Any, member: Any) -> Any:
        key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), member), step)
        return jax.random.normal(key, (modes,), jnp.float32)

    return jax.vmap(jax.vmap(draw, (None, 0), 1), (0, None))(steps, members)
