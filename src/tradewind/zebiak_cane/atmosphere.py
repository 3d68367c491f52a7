"""Gill's steady atmosphere, heated by SST and by the convergence that it causes."""

from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.zebiak_cane import grid
from tradewind.zebiak_cane.compilation import reshaped, stored
from tradewind.zebiak_cane.settings import Settings

COLUMNS, ROWS = 64, 80  # the whole latitude circle, to 79° each side
RESET_BELOW = 0.1  # K of Niño3
CONVERGED = 0.15  # change in divergence under which a third solve is skipped
BULK = 0.0329  # air density times drag coefficient, in dyn/cm² per (m/s)²
_SMOOTH_LON = grid.Band.of(grid.smoothing(len(grid.LON)))


class Atmosphere(NamedTuple):
    """Anomalies of the surface wind in m/s, of its divergence, and of the heating by SST."""

    u: Any
    v: Any
    divergence: Any
    heating: Any


class GillOperators(NamedTuple):
    """Fixed matrices. Each zonal wavenumber responds to heating independently of the others."""

    to_waves: Any
    from_waves: Any
    divergence: Any
    winds: Any
    smooth_lat: Any


@lru_cache(maxsize=8)
def operators(damping: float) -> GillOperators:
    """Solve Gill's equations once for this ``damping``, for heating at each latitude and wavenumber."""
    waves = np.arange(COLUMNS // 2 + 1)
    ik = (2j * np.pi * waves / 36)[:, None, None]
    y = np.diag(0.2 * np.arange(ROWS) - 7.9)
    up, same, down = np.eye(ROWS, k=1), np.eye(ROWS), np.eye(ROWS, k=-1)
    slope, curvature, active = (up - down) / 0.4, (up - 2 * same + down) / 0.04, slice(30, 50)
    left = curvature + (ik / (2 * damping) - damping**2 + ik**2) * same - y @ y / 4
    v = np.linalg.solve(left, (ik * y / (2 * damping) - slope)[:, :, active])
    u = (damping * y @ v / 2 + ik * (slope @ v + same[:, active])) / (damping**2 - ik**2)

    responses = np.stack([u, v, ik * u + slope @ v], axis=1)[:, :, active]

    # No two cells are more than 26 columns apart, so a circle of 53 holds the same response in fewer waves.
    lags = np.fft.ifftshift(np.arange(1 - len(grid.LON), len(grid.LON)))
    responses = np.fft.rfft(np.fft.irfft(responses, axis=0)[lags], axis=0)
    waves = np.arange(len(responses))

    def real(matrix: np.ndarray) -> np.ndarray:
        return np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])

    angle = 2 * np.pi * np.outer(waves, np.arange(len(grid.LON))) / len(lags)
    to_waves = np.stack([np.cos(angle), -np.sin(angle)], axis=1)
    counted = np.where(waves == 0, 1, 2)[:, None, None] / len(lags)
    is_end = np.isin(grid.LON, grid.LON[[0, -1]])[:, None, None]
    once = grid.smoothing(len(grid.LAT))
    once[0], once[-1] = 0.83 * once[1], 0.83 * once[-2]
    return GillOperators(
        to_waves=to_waves.reshape(-1, len(grid.LON)),
        from_waves=(counted * to_waves).reshape(-1, len(grid.LON)).T,
        divergence=real(responses[:, 2]),
        winds=real(responses[:, :2].reshape(len(waves), -1, len(grid.LAT))),
        smooth_lat=np.where(is_end, np.eye(len(once)), np.linalg.matrix_power(once, 3)),
    )


def advance(old: Atmosphere, sst: Any, background: Any, settings: Settings, ops: GillOperators) -> Atmosphere:
    """The atmosphere over the new SST.

    As in the original, the response to each change in heating is added to the old winds, which are reset
    whenever Niño3 is near zero.
    """
    has_memory = jnp.abs(grid.mean_over(grid.NINO3, sst)) > RESET_BELOW
    old = jax.tree.map(lambda field: jnp.where(has_memory, field, 0), old)
    smooth = ops.smooth_lat @ stored(_SMOOTH_LON.along_lon(sst))
    heating = settings.heating * smooth * background.evaporation
    change, converging = heating - old.heating, -1.1 * background.divergence - old.divergence

    def solve(source: Any) -> tuple[Any, Any]:
        waves = as_waves(source, ops)
        return waves, response(ops.divergence, waves, ops)

    def with_feedback(divergence: Any) -> tuple[Any, Any]:
        moisture = jnp.maximum(converging - divergence, 0) - jnp.maximum(converging, 0)
        return solve(change + settings.convergence * moisture)

    def once_more() -> tuple[Any, Any]:
        return with_feedback(jnp.where(has_converged, first, second[1]))

    _, first = solve(change)
    second = with_feedback(first)
    has_converged = jnp.abs(second[1] - first)[:, 2:-2].max(axis=(0, 1)) <= CONVERGED
    waves, divergence = jax.lax.cond(has_converged.all(), lambda: second, once_more)
    u, v = jnp.split(response(ops.winds, waves, ops), 2, axis=1)
    return Atmosphere(old.u + u, old.v + v, old.divergence + divergence, heating)


def as_waves(heating: Any, ops: GillOperators) -> Any:
    """The zonal waves of a field, as ``(wave, real and imaginary parts by latitude, member)``."""
    waves = ops.to_waves @ reshaped(heating, len(heating), -1)
    return reshaped(waves, len(ops.divergence), -1, heating.shape[-1])


def response(matrices: Any, waves: Any, ops: GillOperators) -> Any:
    """The steady response to waves of heating. That of ``ops.winds`` has u and then v along latitude."""
    fields = ops.from_waves @ reshaped(matrices @ waves, len(ops.to_waves), -1)
    return fields.reshape(len(fields), -1, waves.shape[-1])


def stress(air: Atmosphere, background: Any, drag: Any) -> tuple[Any, Any]:
    """The zonal and meridional stress anomalies from the bulk formula, in dyn/cm²."""
    u, v = background.u_wind + air.u, background.v_wind + air.v
    speed = jnp.sqrt(u * u + v * v + 1e-30)
    # Written so that calm anomalies give exactly zero, and small ones keep their digits.
    gain = (air.u * (u + background.u_wind) + air.v * (v + background.v_wind)) / (speed + background.speed)
    factor = BULK * drag
    tau_x = factor * (speed * air.u + gain * background.u_wind)
    return tau_x, factor * (speed * air.v + gain * background.v_wind)
