"""Long equatorial waves in one active layer.

The Kelvin wave is carried east along characteristics. The rest is split exactly into 115 meridional
modes, each of which is integrated westward by itself, so no step needs the ocean's fine latitudes.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.zebiak_cane.grid import along_lon
from tradewind.zebiak_cane.ocean_operators import NEAREST, X_BAND, Y_BAND, OceanOperators

_RADICES = (5, 4, 4)  # passes of the march, whose product covers the 79 columns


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
    tau_x, tau_y, old_tau_y = (stress.swapaxes(1, 2) for stress in (tau_x, tau_y, old_tau_y))
    decay = decay[:, None]
    kelvin = along_lon(ops.kelvin_carry, jnp.concatenate([old.kelvin, tau_x @ ops.kelvin_from_x]))
    west_y, east_y, mean_y, sum_y, change_y = jnp.split(along_lon(ops.along_y, tau_y), [1, 2, 29, 56])

    forcing = _banded(X_BAND, tau_x @ ops.modes_from_x)
    forcing += _banded(Y_BAND, (tau_y + decay * old_tau_y) @ ops.modes_from_y)
    east = jnp.dstack([kelvin[-1:], east_y]) @ ops.east_wall
    modes = march(jnp.vstack([old.modes[1:] - ops.ratio * old.modes[:-1] + forcing, east]), ops.ratio)
    kelvin += ops.kelvin_from_wall * (jnp.dstack([modes[:1], west_y]) @ ops.west_wall)

    mean_modes, mean_kelvin = (x[NEAREST - 1] + x[NEAREST] + x[NEAREST + 1] for x in (modes, kelvin))
    u, h = jnp.split(decay * (jnp.dstack([mean_modes, mean_y, mean_kelvin]) @ ops.to_uh), 2, axis=2)
    from_change = jnp.dstack([modes[NEAREST + 2] - modes[NEAREST - 1], change_y]) @ ops.v_from_change
    from_sum = sum_y @ ops.v_from_sum
    v = old.v_memory + from_change + from_sum + along_lon(ops.along_x, tau_x) @ ops.v_from_x
    coarse = CoarseOcean(*(field.swapaxes(1, 2) for field in (h, u, v)))
    return Ocean(decay * kelvin, decay * modes, coarse, decay * (from_change - from_sum))


def _banded(band: tuple[np.ndarray, np.ndarray], values: Any) -> Any:
    terms = zip(band[0], band[1][..., None, None].astype(values.dtype), strict=True)
    return sum(weights * values[rows] for rows, weights in terms)


def march(terms: Any, ratio: Any) -> Any:
    """Solve ``c[p] = terms[p] + ratio * c[p + 1]`` by a parallel scan: three passes in place of 78."""
    count, stride = len(terms), 1
    for radix in _RADICES:
        padded = jax.lax.optimization_barrier(jnp.pad(terms, ((0, stride * (radix - 1)), (0, 0), (0, 0))))
        terms = padded[stride * (radix - 1) :]
        for k in reversed(range(radix - 1)):
            terms = padded[stride * k :][:count] + ratio * terms
        stride, ratio = stride * radix, ratio**radix
    return terms
