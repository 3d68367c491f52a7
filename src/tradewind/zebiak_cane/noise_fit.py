"""Wind noise from observations: the part of the zonal stress that SST does not explain."""

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.timeline import Floats
from tradewind.zebiak_cane import grid
from tradewind.zebiak_cane.noise import Noise

FEWEST_MONTHS = 60


def fit(
    stress: xr.DataArray, sst: xr.DataArray, *, modes: int = 1, sst_modes: int = 5
) -> tuple[Noise, Floats]:
    """The noise, and each mode's share of the residual variance.

    Both fields are on ``(time, lat, lon)``, and ``stress`` is in dyn/cm². Its anomalies are regressed on
    the leading EOFs of SST; each leading EOF of the residual then gets a first-order autoregression.
    """
    months, sst_months = (timeline.months_of(field["time"].values) for field in (stress, sst))
    shared = np.intersect1d(months, sst_months)
    if len(shared) < FEWEST_MONTHS:
        raise InputError(
            f"The stress and the SST share {len(shared)} months, and {FEWEST_MONTHS} are needed."
        )
    if not (1 <= modes <= 20 and 1 <= sst_modes <= 30):
        raise InputError(f"Ask for 1–20 modes of noise and 1–30 of SST, not {modes} and {sst_modes}.")
    (winds, covered), (temperatures, _) = (
        _anomalies(stress, months, shared, "stress"),
        _anomalies(sst, sst_months, shared, "SST"),
    )
    drivers = _components(temperatures, sst_modes)[0]
    residual = winds - drivers @ np.linalg.lstsq(drivers, winds, rcond=None)[0]
    series, shares = _components(residual, modes)

    follows = np.diff(shared) == 1
    persistence, damping = _per_step((series[1:] * series[:-1])[follows].mean(axis=0))
    patterns = np.zeros((modes, *grid.SHAPE))
    patterns[:, covered] = series.T @ residual / len(series) / _area_weights()[covered] / damping[:, None]
    patterns *= np.where(patterns.sum(axis=(1, 2), keepdims=True) < 0, -1, 1)
    return Noise(patterns, persistence), shares


def _components(anomalies: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading principal components, with unit variance, and their shares of the variance."""
    variances, patterns = np.linalg.eigh(anomalies.T @ anomalies)
    series = anomalies @ patterns[:, ::-1][:, :count]
    return series / series.std(axis=0), variances[::-1][:count] / variances.sum()


def _area_weights() -> Floats:
    return np.broadcast_to(np.sqrt(np.cos(np.radians(grid.LAT))), grid.SHAPE)


def _anomalies(
    field: xr.DataArray, months: np.ndarray, shared: np.ndarray, what: str
) -> tuple[Floats, np.ndarray]:
    """Monthly, area-weighted and detrended, as ``(month, covered cell)`` of the model's grid."""
    wanted = np.isin(months, shared)
    means = field.isel(time=wanted).assign_coords(time=months[wanted]).groupby("time").mean()
    values = means.interp(lon=grid.LON, lat=grid.LAT).transpose("time", "lon", "lat").values
    covered = np.isfinite(values).all(axis=0)
    if covered.mean() < 0.5:
        raise InputError(
            f"The {what} covers {covered.mean():.0%} of 129°E–276°E, 19°S–19°N. At least half is needed."
        )
    baseline = np.column_stack([shared[:, None] % 12 == np.arange(12), shared - shared.mean()])
    values = values[:, covered]
    return (values - baseline @ np.linalg.lstsq(baseline, values, rcond=None)[0]) * _area_weights()[
        covered
    ], covered


def _per_step(monthly_correlation: Floats) -> tuple[Floats, Floats]:
    """The persistence per step whose three-step means have that correlation, and how much they damp it."""
    a = np.linspace(0, 0.999, 1000)
    variance = 3 + 4 * a + 2 * a**2
    found = np.interp(monthly_correlation, (a + 2 * a**2 + 3 * a**3 + 2 * a**4 + a**5) / variance, a)
    return found, np.interp(found, a, np.sqrt(variance / 9))
