"""The ocean's step on its own fine grid, column by column: an independent check on the modal form."""

import numpy as np

from tradewind.zebiak_cane import grid, ocean_operators

WAVES = ocean_operators.waves(0.86)
DX, DY, DT, PHI = WAVES.dx, WAVES.dy, WAVES.dt, WAVES.kelvin
Y, A, K, DECAY = DY * np.arange(-57, 58), DT / DX, 2 * PHI @ PHI, np.exp(-1 / 90)


def forcing(stress, lon, lat):
    whole = np.zeros((34, 30))
    whole[grid.ACTIVE[0]] = stress @ grid.taper().T
    return (
        WAVES.stress_scale
        * grid.interpolation(lon, grid.ALL_LON)
        @ whole
        @ grid.interpolation(lat, grid.ALL_LAT).T
    )


def step(old_kelvin, old_u, old_h, tau_x, tau_y):
    """Returns the stored Kelvin amplitude, u, h and v."""
    lon, lat = ocean_operators.LON, ocean_operators.LAT
    f, g = forcing(tau_x, lon[:-1] + 1, lat), forcing(tau_y, lon, lat[1:] - 0.25)
    b, part = f @ PHI / K, A - 11
    kelvin, (u, h), v = np.zeros(79), np.zeros((2, 79, 115)), np.zeros((78, 116))
    for p in range(12, 79):
        kelvin[p] = (
            (1 - part) * old_kelvin[p - 11]
            + part * old_kelvin[p - 12]
            + DX * (part * b[p - 12] + b[p - 11 : p].sum())
        )
    tilt = np.append(0, DY * np.cumsum(g[78]))
    u[78] = -kelvin[78] * PHI
    h[78] = (K * kelvin[78] - PHI @ tilt) / PHI.sum() + tilt + u[78]

    # Unknowns u, h and the inner v; equations for zonal momentum, mass and geostrophy.
    same, north, south = np.eye(115), np.eye(115, 114), np.eye(115, 114, k=-1)
    solve = np.linalg.inv(
        np.block(
            [
                [same / (2 * DT), -same / (2 * DX), -Y[:, None] * (north + south) / 2],
                [-same / (2 * DX), same / (2 * DT), (north - south) / DY],
                [(north + south).T * Y / 2, (south - north).T / DY, np.zeros((114, 114))],
            ]
        )
    )
    for p in range(77, -1, -1):
        known = [
            (new[p + 1] - old[p] - old[p + 1]) / (2 * DT)
            + (other[p + 1] + old_other[p + 1] - old_other[p]) / (2 * DX)
            for new, old, other, old_other in ((u, old_u, h, old_h), (h, old_h, u, old_u))
        ]
        u[p], h[p], v[p, 1:-1] = np.split(
            solve @ np.concatenate([f[p] - known[0], -known[1], g[p]]), [115, 230]
        )
        stray = PHI * ((u[p] + h[p]) @ PHI) / K
        u[p], h[p] = u[p] - stray, h[p] - stray
    wall = -u[0].sum() / PHI.sum()
    kelvin[:12] = [wall + p / A * (old_kelvin[0] - wall) + DX * b[:p].sum() for p in range(12)]
    return DECAY * kelvin, DECAY * u, DECAY * h, v


def coarse(kelvin, u, h, v):
    def mean(field):
        centres = [[(p, 4 * j - 1) for j in range(5, 25)] for p in ocean_operators.NEAREST]
        return np.array([[field[p - 1 : p + 2, q - 2 : q + 3].mean() for p, q in row] for row in centres])

    return mean(h + np.outer(kelvin, PHI)), mean(u + np.outer(kelvin, PHI)), mean(v)
