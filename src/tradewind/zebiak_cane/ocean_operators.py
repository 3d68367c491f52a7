"""The ocean's fixed matrices, worked out once in double precision."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from tradewind.timeline import Floats
from tradewind.zebiak_cane import grid
from tradewind.zebiak_cane.grid import Band

LON, LAT = 124.0 + 2 * np.arange(79), -28.5 + 0.5 * np.arange(115)  # of u and h; v lies between
# Indices are 32-bit, because JAX keeps a constant's first type when the precision changes.
NEAREST = ((grid.LON - 123) // 2).astype(np.int32)  # the ocean column under each coarse one

_TO_U = grid.interpolation(LON, grid.ALL_LON)[:, grid.ACTIVE[0]]
_TO_V = grid.interpolation(LON[:-1] + 1, grid.ALL_LON)[:, grid.ACTIVE[0]]
LON_MEAN = (np.abs(np.arange(79) - NEAREST[:, None]) <= 1) / 3
LAT_MEAN = (np.abs(LAT[:, None] - grid.LAT) <= 1) / 5
_V_MEAN = LON_MEAN[:, :-1]
# From the coarse stress to the forcing between each pair of columns, and to its means over the coarse cells.
X_FORCING, Y_FORCING = Band.of(_TO_V), Band.of(np.diff(_TO_U, axis=0))
X_MEAN, Y_MEAN, Y_WALLS = Band.of(_V_MEAN @ _TO_V), Band.of(LON_MEAN @ _TO_U), Band.of(_TO_U[[0, -1]])
Y_SUM, Y_CHANGE = Band.of(_V_MEAN @ (_TO_U[1:] + _TO_U[:-1])), Band.of(_V_MEAN @ np.diff(_TO_U, axis=0))


class OceanOperators(NamedTuple):
    """The matrices of one ocean step.

    ``kelvin_carry`` acts along longitude, and the rest along latitude or modes.
    """

    kelvin_from_x: Any
    kelvin_carry: Any
    kelvin_from_wall: Any
    modes_from_x: Any
    modes_from_y: Any
    ratio: Any
    east_wall: Any
    west_wall: Any
    to_uh: Any
    v_from_change: Any
    v_from_sum: Any
    v_from_x: Any


class Waves:
    """The ocean's meridional modes at one equivalent depth.

    A column ``z = (u, h)`` is in geostrophic balance with the meridional stress G: ``balance @ z = G``.
    """

    def __init__(self, equivalent_depth: float) -> None:
        speed, beta = np.sqrt(9.81 * equivalent_depth), 2.28e-11
        length = np.sqrt(speed / beta)
        self.dx, self.dy = 2 * 111e3 / length, 0.5 * 111e3 / length
        self.dt = 365.25 / grid.STEPS_PER_YEAR * 86400 * np.sqrt(speed * beta)
        self.stress_scale = 1e-4 * length / speed**2
        y = LAT * 111e3 / length

        # The Kelvin wave of the discrete equations, not a sampled Gaussian.
        shape = np.cumprod(np.append(1, (2 - y[:-1] * self.dy) / (2 + y[1:] * self.dy)))
        self.kelvin = shape / shape[57] * (4 * np.pi) ** -0.25
        north, south = np.eye(114, 115, k=1), np.eye(114, 115)
        self.balance = np.hstack([(north + south) * y / 2, (north - south) / self.dy])
        self.balanced = np.linalg.pinv(self.balance).T  # from G to the part of z that balances it
        self.swap = np.roll(np.eye(230), 115, axis=0)
        free = np.linalg.svd(self.balance)[2][114:].T
        speeds, vectors = np.linalg.eigh(free.T @ self.swap @ free)
        self.modes = free @ vectors[:, :-1]  # the last, with speed +1, is the Kelvin wave
        courant = -self.dt / self.dx * speeds[:-1]
        self.ratio, self.gain = (courant - 1) / (courant + 1), 2 * self.dt / (1 + courant)
        # From z to the coarse rows: of u and h side by side, and of the v that balances z.
        self.to_uh = np.kron(np.eye(2), LAT_MEAN)
        self.to_v = self.balanced.T @ LAT_MEAN[1:]

    @cached_property
    def operators(self) -> OceanOperators:
        rows = self.stress_scale * grid.taper().T
        zonal = rows @ grid.interpolation(LAT, grid.ALL_LAT).T @ np.eye(115, 230)
        meridional = rows @ grid.interpolation(LAT[1:] - 0.25, grid.ALL_LAT).T
        forced = meridional @ self.balanced
        phi = self.kelvin
        kelvin, norm = np.tile(phi, 2), 2 * phi @ phi

        # At the eastern wall no water flows, h balances the stress, and z holds no Kelvin wave.
        tilt = self.dy * np.cumsum(np.pad(meridional, ((0, 0), (1, 0))), axis=1)
        tilt -= (tilt @ phi)[:, None] / phi.sum()
        east = np.vstack([np.append(-phi, norm / phi.sum() - phi), np.pad(tilt, ((0, 0), (115, 0)))])
        outflow = np.repeat([-1 / phi.sum(), 0], 115)
        carry, forcing, wall = self._characteristics()
        return OceanOperators(
            kelvin_from_x=zonal @ kelvin[:, None] / norm,
            kelvin_carry=np.hstack([carry, forcing @ _TO_V]),
            kelvin_from_wall=wall[:, None, None],
            modes_from_x=zonal @ self.modes * self.gain,
            modes_from_y=-forced @ self.swap @ self.modes * self.gain / (2 * self.dx),
            ratio=self.ratio,
            east_wall=east @ self.modes,
            west_wall=np.vstack([self.modes.T, forced]) @ outflow[:, None],
            to_uh=np.vstack([self.modes.T / 3, forced, kelvin / 3]) @ self.to_uh,
            v_from_change=np.vstack([self.modes.T / 3, forced]) @ self.swap @ self.to_v / (2 * self.dx),
            v_from_sum=forced @ self.to_v / (2 * self.dt),
            v_from_x=-zonal @ self.to_v,
        )

    def _characteristics(self) -> tuple[Floats, Floats, Floats]:
        """The new Kelvin wave's weights on the old one, on the forcing, and on the western wall's value."""
        reach = self.dt / self.dx
        column = np.arange(79.0)
        origin = column - reach
        from_wall = np.maximum(-origin / reach, 0)
        carry = grid.interpolation(origin, column) * (1 - from_wall)[:, None]
        crossed = np.minimum(column[:, None], column[1:]) - np.maximum(origin[:, None], column[:-1])
        return carry, self.dx * crossed.clip(0, 1), from_wall


waves = lru_cache(maxsize=8)(Waves)
