"""Empirical orthogonal functions."""

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.timeline import Floats

MAX_VALUES = 250_000_000
MIN_SHARE = 0.5  # of the times, for a cell to be used
FILLING_ROUNDS = 5


def principal_components(anomalies: Floats, count: int) -> tuple[Floats, Floats]:
    """Of ``(sample, cell)``: the leading series, with unit variance, and their shares of the variance."""
    is_tall = len(anomalies) > anomalies.shape[1]
    variances, vectors = np.linalg.eigh(anomalies.T @ anomalies if is_tall else anomalies @ anomalies.T)
    leading = vectors[:, ::-1][:, :count]
    series = anomalies @ leading if is_tall else leading
    return series / series.std(axis=0), variances[::-1][:count] / variances.sum()


def eofs(field: xr.DataArray, modes: int = 4) -> xr.Dataset:
    """Find the area-weighted EOFs of a field's anomalies.

    A cell is used if it has at least half its values. Its gaps are filled from the leading modes.

    Parameters
    ----------
    field
        Values on one axis, such as time, besides space.
    modes
        How many EOFs to find.

    Returns
    -------
    Each ``component`` has unit variance, and its ``pattern`` is the field's regression on it, in the
    field's units. The sign makes each pattern's mean positive. ``variance_share`` is what each explains,
    and the attribute ``notes`` says what was filled or left out.
    """
    space = regions.space_dims(field)
    samples = [dim for dim in field.dims if dim not in space]
    if len(samples) != 1:
        raise InputError(
            f"EOFs need one axis besides space, but {field.name} has {samples}. Select one member."
        )
    if field.size > MAX_VALUES:
        raise InputError(f"{field.name} has more than {MAX_VALUES:,} values. Regrid it, or cut out a box.")
    field = field.transpose(*samples, *space).compute()
    values = field.values.reshape(len(field), -1)
    is_known = np.isfinite(values)
    times = is_known.any(axis=1)
    counts = is_known.sum(axis=0)
    cells = counts >= max(MIN_SHARE * times.sum(), 1)
    if not 1 <= modes <= min(times.sum() - 1, cells.sum()):
        raise InputError(
            f"{field.name} has {times.sum()} times and {cells.sum()} cells with at least half their values, "
            f"too few for {modes} EOFs."
        )
    used, area = values[np.ix_(times, cells)].astype(float), regions.areas(field).values.ravel()[cells]
    gaps = ~np.isfinite(used)
    used = _filled(used, gaps, np.sqrt(area), modes)
    series, shares = principal_components(used * np.sqrt(area), modes)
    regressions = series.T @ used / len(used)
    signs = np.where(regressions @ area < 0, -1, 1)
    patterns, components = np.full((modes, len(cells)), np.nan), np.full((len(times), modes), np.nan)
    patterns[:, cells], components[times] = signs[:, None] * regressions, signs * series
    counted = {
        "Missing values filled from the leading modes": gaps.sum(),
        "Cells left out, since they lack over half their values": (~cells & (counts > 0)).sum(),
        "Times left out, since they have no values": (~times).sum(),
    }
    notes = [f"{what}: {count:,}." for what, count in counted.items() if count]
    variables = {
        "pattern": (
            ("mode", *space),
            patterns.reshape(modes, *field.shape[1:]),
            {"units": field.attrs.get("units", "")},
        ),
        "component": ((*samples, "mode"), components),
        "variance_share": ("mode", shares),
    }
    return xr.Dataset(
        variables, {**field.coords, "mode": np.arange(1, modes + 1)}, {"notes": "\n".join(notes)}
    )


def _filled(values: Floats, gaps: np.ndarray, weights: Floats, modes: int) -> Floats:
    """Anomalies, with the gaps at first zero and then what the leading modes give there."""
    anomalies = np.where(gaps, 0, values - values.mean(axis=0, where=~gaps))
    for _ in range(FILLING_ROUNDS if gaps.any() else 0):
        series, _ = principal_components(anomalies * weights, modes)
        anomalies[gaps] = (series @ (series.T @ anomalies / len(series)))[gaps]
        anomalies -= anomalies.mean(axis=0)
    return anomalies
