"""Wind noise from observations: the part of the zonal stress that SST does not explain."""

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.prepare.climatology import detrended_anomalies
from tradewind.prepare.svd import principal_components
from tradewind.timeline import Floats
from tradewind.zebiak_cane import grid
from tradewind.zebiak_cane.noise import Noise

MIN_MONTHS = 60
_AREA_WEIGHTS = np.broadcast_to(np.sqrt(np.cos(np.radians(grid.LAT))), grid.SHAPE)


def fit(
    stress: xr.DataArray, sst: xr.DataArray, *, modes: int = 1, sst_modes: int = 5
) -> tuple[Noise, Floats]:
    """The noise, and each mode's share of the residual variance.

    Both fields are monthly, and ``stress`` is in dyn/cm². Its anomalies are regressed on the leading EOFs
    of SST; each leading EOF of the residual then gets a first-order autoregression.
    """
    stress, sst = _on_grid(stress, "stress"), _on_grid(sst, "SST")
    shared = timeline.months_of(np.intersect1d(stress["time"].values, sst["time"].values))
    adjacent = np.diff(shared) == 1
    if adjacent.sum() + 1 < MIN_MONTHS:
        raise InputError(
            f"The stress and the SST share {adjacent.sum() + bool(len(shared))} consecutive months, "
            f"and {MIN_MONTHS} are needed."
        )
    if not (1 <= modes <= 20 and 1 <= sst_modes <= 30):
        raise InputError(f"Ask for 1–20 modes of noise and 1–30 of SST, not {modes} and {sst_modes}.")
    (winds, covered), (temperatures, _) = _anomalies(stress, shared), _anomalies(sst, shared)
    if min(winds.std(), temperatures.std()) < 1e-9:
        raise InputError("The stress or the SST has nothing but an annual cycle. Give month-by-month data.")
    sst_components = principal_components(temperatures, sst_modes)[0]
    residual = winds - sst_components @ np.linalg.lstsq(sst_components, winds, rcond=None)[0]
    series, shares = principal_components(residual, modes)

    persistence, damping = _per_step((series[1:] * series[:-1])[adjacent].mean(axis=0))
    patterns = np.zeros((modes, *grid.SHAPE))
    patterns[:, covered] = series.T @ residual / len(series) / _AREA_WEIGHTS[covered] / damping[:, None]
    patterns *= np.where(patterns.sum(axis=(1, 2), keepdims=True) < 0, -1, 1)
    return Noise(patterns, persistence), shares


def _on_grid(field: xr.DataArray, what: str) -> xr.DataArray:
    """Interpolate to the model's grid, and drop the months that lack cells which most months have."""
    field = field.assign_coords(lon=field["lon"] % 360).sortby("lon").compute()
    lon = field["lon"].values
    is_near = np.abs(grid.LON[:, None] - lon).min(axis=1) <= np.median(np.diff(regions.edges(lon)))
    values = field.interp(lon=grid.LON, lat=grid.LAT).where(xr.DataArray(is_near, dims="lon"))
    covered = values.notnull().mean("time") > 0.9
    if covered.mean() < 0.5:
        raise InputError(
            f"The {what} covers {float(covered.mean()):.0%} of 129°E–276°E, 19°S–19°N. "
            "At least half is needed."
        )
    is_whole = (values.notnull() | ~covered).all(["lon", "lat"])
    return values.where(covered).isel(time=is_whole.values).transpose("time", "lon", "lat")


def _anomalies(field: xr.DataArray, months: np.ndarray) -> tuple[Floats, np.ndarray]:
    """Area-weighted and detrended, as ``(month, covered cell)``."""
    values = field.sel(time=timeline.first_days(months)).values
    covered = np.isfinite(values[0])
    return detrended_anomalies(values[:, covered].astype(float), months) * _AREA_WEIGHTS[covered], covered


def _per_step(monthly_correlation: Floats) -> tuple[Floats, Floats]:
    """The persistence per step whose monthly means have that correlation, and their relative deviation."""
    a = np.linspace(0, 0.999, 1000)
    variance = 3 + 4 * a + 2 * a**2
    found = np.interp(monthly_correlation, (a + 2 * a**2 + 3 * a**3 + 2 * a**4 + a**5) / variance, a)
    return found, np.interp(found, a, np.sqrt(variance / 9))
