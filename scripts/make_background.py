"""Rebuild the shipped Zebiak–Cane background from the COADS climatology.

apt-get install ferret-datasets
python scripts/make_background.py [/usr/share/ferret-vis/data/coads_climatology.cdf]
"""

import sys

import jax
import numpy as np
import xarray as xr

from tradewind.zebiak_cane import atmosphere, background, grid, model, ocean, ocean_operators, surface
from tradewind.zebiak_cane.settings import Settings

COADS = "/usr/share/ferret-vis/data/coads_climatology.cdf"
GUSTS = 5.0  # m/s of wind that monthly means do not resolve
SPIN_UP_YEARS = 10
# Parameters of the original model, from 180°E to 264.375°E, and constant beyond.
DEPTH = [165, 170, 175, 175, 175, 150, 125, 100, 93.2, 86.4, 79.6, 72.8, 66, 59.2, 52.4, 50]
GRADIENT = [2, 1.75, 1.5, 1.25, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 5.5, 5.5, 5.5, 5.5]
UNITS = {
    "sst": "degC",
    "u_wind": "m s-1",
    "v_wind": "m s-1",
    "wind_divergence": "1e-6 s-1",
    "u_current": "cm s-1",
    "v_current": "cm s-1",
    "upwelling": "1e-3 cm s-1",
}


def on_model_grid(field, smooth_latitude):
    """Gaps filled along rows, averaged by overlap and smoothed, as ``(lon, lat, month)``."""
    field = field.sel(COADSX=slice(91, 299), COADSY=slice(-29, 29))
    lon = field.COADSX.values
    rows = [
        np.interp(lon, lon[np.isfinite(row)], row[np.isfinite(row)])
        for row in field.values.reshape(-1, len(lon))
    ]
    edges = grid.ALL_LON[:, None] + [-2.8125, 2.8125]
    overlap = np.maximum(np.minimum(edges[:, 1:], lon + 1) - np.maximum(edges[:, :1], lon - 1), 0) / 5.625
    values = grid.along_lon(grid.smoothing(34) @ overlap, np.reshape(rows, field.shape).T)
    values = grid.smoothing(30) @ values if smooth_latitude else values
    return 0.5 * values + 0.25 * (np.roll(values, 1, axis=2) + np.roll(values, -1, axis=2))


def currents(u_wind, v_wind):
    """The surface layer's flow at each mid-month, after the model's own ocean has spun up."""
    monthly = np.moveaxis([u_wind[grid.ACTIVE], v_wind[grid.ACTIVE]], -1, 0)
    operators = ocean_operators.waves(Settings().equivalent_depth).operators
    decay = np.exp([-1 / (grid.STEPS_PER_MONTH * Settings().ocean_damping)])
    advance, rest = jax.jit(ocean.advance), model.at_rest(1)
    sea, old_tau_y, flows = rest.ocean, rest.tau_y, {}
    for step in range(1, SPIN_UP_YEARS * grid.STEPS_PER_YEAR + 1):
        wind = background.at_step(monthly, step)[..., None]
        tau_x, tau_y = atmosphere.BULK * np.sqrt((wind**2).sum(axis=0) + GUSTS**2) * wind
        sea, old_tau_y = advance(sea, tau_x, tau_y, old_tau_y, decay, operators), tau_y
        if step % grid.STEPS_PER_MONTH == 0:
            flows[step // grid.STEPS_PER_MONTH % 12] = surface.flow(tau_x, tau_y, sea.coarse)
    u, v, w = np.zeros((3, *u_wind.shape))
    for month, flow in flows.items():
        u[*grid.ACTIVE, month], v[*grid.WITH_RIM, month], w[*grid.ACTIVE, month] = (
            part[..., 0] for part in flow
        )
    return u, v, w


def build(path):
    coads = xr.load_dataset(path, decode_times=False)
    sst = on_model_grid(coads.SST, smooth_latitude=False)
    u_wind, v_wind = (on_model_grid(coads[name], smooth_latitude=True) for name in ("UWND", "VWND"))
    divergence = (np.gradient(u_wind, 5.625, axis=0) + np.gradient(v_wind, 2, axis=1)) / 111e3 * 1e6
    with jax.enable_x64():
        u, v, w = currents(u_wind, v_wind)
    # Four tuned numbers: with plain COADS fields the model dies out or stays warm.
    fields = (28.45 + 0.75 * (sst - 29), u_wind, v_wind, divergence, 0.6 * u, 0.85 * v, w)
    variables = {
        name: (("month", "lat", "lon"), values.T.astype("f4"), {"units": units})
        for (name, units), values in zip(UNITS.items(), fields, strict=True)
    }
    variables["thermocline_depth"] = ("lon", np.pad(DEPTH, (14, 4), "edge"), {"units": "m"})
    variables["dT_dz"] = ("lon", np.pad(GRADIENT, (14, 4), "edge") / 100, {"units": "K m-1"})
    attrs = {
        "title": "A tuned Zebiak-Cane background. Its SST is a model parameter, not a climatology.",
        "credit": "Winds and SST: NOAA's COADS climatology, from PMEL's Ferret (public domain). "
        "Profiles: Zebiak and Cane (1987).",
    }
    return xr.Dataset(variables, {"month": np.arange(1, 13), "lat": grid.ALL_LAT, "lon": grid.ALL_LON}, attrs)


if __name__ == "__main__":
    built = build(sys.argv[1] if sys.argv[1:] else COADS)
    built.to_netcdf(background.SHIPPED, encoding={name: {"zlib": True} for name in UNITS})
