"""The surface layer's currents and upwelling, and the SST that they change."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.zebiak_cane import grid
from tradewind.zebiak_cane.compilation import stored
from tradewind.zebiak_cane.ocean import CoarseOcean
from tradewind.zebiak_cane.settings import Settings

FRICTION = 0.23  # a two-day time, against the Coriolis parameter at 10°
WARM_SLOPE, COLD_SLOPE = 0.0125, 0.03  # per m, of the subsurface temperature's curves
MAX_SUBSTEPS = 200
_Y = grid.ALL_LAT[grid.WITH_RIM[1], None] / 10
_HAS_NEIGHBOURS = ~np.isin(grid.LON, grid.LON[[0, -1]])[:, None, None]


class Flow(NamedTuple):
    """Currents in cm/s, with ``v`` on the rim too, and upwelling in 1e-3 cm/s."""

    u: Any
    v: Any
    w: Any


def flow(tau_x: Any, tau_y: Any, ocean: CoarseOcean) -> Flow:
    """The surface flow: twice the active layer's scaled current, plus a frictional Ekman flow."""
    along, across = (np.asarray(5.4 * k / (FRICTION**2 + _Y**2), tau_x.dtype) for k in (FRICTION, _Y))
    u = 2 * ocean.u + along[1:-1] * tau_x + across[1:-1] * tau_y
    v = 2 * jnp.pad(ocean.v, ((0, 0), (1, 1), (0, 0))) + along * _with_rim(tau_y) - across * _with_rim(tau_x)
    u, v = stored((u, v))
    east = jnp.pad(u[2:], ((0, 1), (0, 0), (0, 0)))
    w = 0.04 * (east - u[:-1]) + 0.1125 * (v[1:, 2:] - v[1:, :-2])
    return Flow(u, v, jnp.vstack([w[:1], w]))


def upwind_weights(u: Any, v: Any) -> tuple[Any, ...]:
    """The rates per step at which a cell takes on its western, eastern, southern and northern neighbour.

    The cell's own current picks the side, but the speed is that at the face.
    """
    xp = np if isinstance(u, np.ndarray) else jnp
    wide, here = xp.pad(u, ((1, 1), (0, 0), (0, 0))), v[:, 1:-1]
    zonal, meridional = 0.004 / 0.5625, 0.004 / 0.2
    return (
        xp.where(_HAS_NEIGHBOURS & (u >= 0), zonal * (u + wide[:-2]), 0),
        xp.where(_HAS_NEIGHBOURS & (u < 0), -zonal * (u + wide[2:]), 0),
        xp.where(here >= 0, meridional * (here + v[:, :-2]), 0),
        xp.where(here < 0, -meridional * (here + v[:, 2:]), 0),
    )


def neighbours(padded: Any) -> tuple[Any, ...]:
    """In the order of `upwind_weights`, from a field with one more cell on every side."""
    return padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]


def substeps(currents: Flow) -> Any:
    """The number of SST sub-steps that the Courant limit on the anomalous currents asks for."""
    zonal, meridional = stored([jnp.abs(speed).max(axis=0) for speed in (currents.u, currents.v)])
    courant = jnp.maximum(876000 * zonal / 6.24375e7, 876000 * meridional[1:-1] / 2.22e7).max(axis=0)
    return jnp.maximum(2, 1 + jnp.floor(jax.lax.stop_gradient(courant)))


def advance(
    sst: Any,
    currents: Flow,
    depth: Any,
    background: Any,
    settings: Settings,
    count: Any,
    fixed_count: int | None,
) -> Any:
    """The SST one step on, by ``count`` Euler sub-steps during which the flow is held constant.

    Reverse-mode derivatives need a loop of known length, ``fixed_count``, which then bounds the count.
    """
    is_deep = depth >= 0
    curve = jnp.tanh(
        jnp.where(is_deep, WARM_SLOPE * (background.depth + depth), COLD_SLOPE * (background.depth - depth))
    )
    subsurface = jnp.where(
        is_deep,
        settings.warm_subsurface * (curve - background.warm_level),
        -settings.cold_subsurface * (curve - background.cold_level),
    )
    rising = jnp.maximum(background.upwelling, 0)
    extra = 8.64 * settings.anomalous_upwelling * (jnp.maximum(background.upwelling + currents.w, 0) - rising)
    mixing = (8.64 * settings.mean_upwelling * rising + extra) / 100

    anomalous = stored(upwind_weights(currents.u, currents.v))
    source = mixing * stored(subsurface) - extra * background.gradient
    mean_sst, mean_around = background.sst[1:-1, 1:-1], neighbours(background.sst)
    source += sum(rate * (other - mean_sst) for rate, other in zip(anomalous, mean_around, strict=True))
    rates = [own + mean for own, mean in zip(anomalous, background.advection, strict=True)]
    loss = mixing + 10 / settings.sst_damping + sum(rates)
    count = jnp.minimum(count, fixed_count or MAX_SUBSTEPS)

    def substep(taken: Any, sst: Any) -> Any:
        around = neighbours(jnp.pad(sst, ((1, 1), (1, 1), (0, 0))))
        inflow = sum(rate * other for rate, other in zip(rates, around, strict=True))
        stepped = jnp.minimum(sst + (source + inflow - loss * sst) / count, settings.sst_cap - mean_sst)
        return jnp.where(taken < count, stepped, sst)

    return jax.lax.fori_loop(0, fixed_count or count.max().astype(jnp.int32), substep, sst)


def _with_rim(stress: Any) -> Any:
    return jnp.hstack([0.8 * stress[:, :1], stress, 0.8 * stress[:, -1:]])
