"""Long equatorial waves in one active layer.

The Kelvin wave is carried east along characteristics. The rest is split exactly into 115 meridional
modes, each of which is integrated westward by itself, so no step needs the ocean's fine latitudes.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tradewind.zebiak_cane.compilation import is_on_cpu, one_kernel, stored
from tradewind.zebiak_cane.grid import along_lon
from tradewind.zebiak_cane.ocean_operators import (
    NEAREST,
    X_FORCING,
    X_MEAN,
    Y_CHANGE,
    Y_FORCING,
    Y_MEAN,
    Y_SUM,
    Y_WALLS,
    OceanOperators,
)


class CoarseOcean(NamedTuple):
    """The ocean on the coarse grid: the thermocline anomaly, and currents scaled to metres."""

    h: Any
    u: Any
    v: Any


class Ocean(NamedTuple):
    """The ocean's waves, and their values on the coarse grid.

    ``v_memory`` is this step's contribution to the next step's v. All but ``coarse`` are
    ``(column, member, mode or lat)``, so that operations are vectorised across the modes.
    """

    kelvin: Any
    modes: Any
    coarse: CoarseOcean
    v_memory: Any


def advance(old: Ocean, tau_x: Any, tau_y: Any, old_tau_y: Any, decay: Any, ops: OceanOperators) -> Ocean:
    """The ocean one step on, under the wind stress in dyn/cm². ``decay`` is the damping factor per step."""
    tau_x, tau_y, old_tau_y = stored([stress.swapaxes(1, 2) for stress in (tau_x, tau_y, old_tau_y)])
    decay = decay[:, None]
    kelvin = along_lon(ops.kelvin_carry, jnp.concatenate([old.kelvin, tau_x @ ops.kelvin_from_x]))
    west_y, east_y = jnp.split(Y_WALLS.along_lon(tau_y), 2)

    forcing = X_FORCING.along_lon(tau_x @ ops.modes_from_x)
    forcing += Y_FORCING.along_lon((tau_y + decay * old_tau_y) @ ops.modes_from_y)
    east = jnp.dstack([kelvin[-1:], east_y]) @ ops.east_wall
    terms = old.modes[1:] - ops.ratio * old.modes[:-1] + forcing
    modes = march(jnp.vstack([decay * terms, decay * east]), ops.ratio)  # the waves are damped from here on
    kelvin = decay * kelvin + ops.kelvin_from_wall * (jnp.dstack([modes[:1], decay * west_y]) @ ops.west_wall)

    mean_modes, mean_kelvin = (x[NEAREST - 1] + x[NEAREST] + x[NEAREST + 1] for x in (modes, kelvin))
    means = jnp.dstack([mean_modes, decay * Y_MEAN.along_lon(tau_y), mean_kelvin])
    u, h = jnp.split(means @ ops.to_uh, 2, axis=2)
    changes = jnp.dstack([modes[NEAREST + 2] - modes[NEAREST - 1], decay * Y_CHANGE.along_lon(tau_y)])
    from_change, from_sum = changes @ ops.v_from_change, Y_SUM.along_lon(tau_y) @ ops.v_from_sum
    v = old.v_memory + from_change / decay + from_sum + X_MEAN.along_lon(tau_x) @ ops.v_from_x
    coarse = CoarseOcean(*(field.swapaxes(1, 2) for field in (h, u, v)))
    return Ocean(kelvin, modes, coarse, from_change - decay * from_sum)


@one_kernel
def march(terms: Any, ratio: Any) -> Any:
    """Solve ``c[p] = terms[p] + ratio * c[p + 1]``, from the last column to the first."""

    def column(east: Any, term: Any) -> tuple[Any, Any]:
        here = term + ratio * east
        return here, here

    # A GPU would launch kernels for every column of a loop.
    return jax.lax.scan(column, jnp.zeros_like(terms[0]), terms, reverse=True, unroll=not is_on_cpu())[1]
