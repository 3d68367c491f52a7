"""Empirical orthogonal functions (EOFs), of plain arrays and of labelled fields."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.timeline import Floats

MAX_VALUES = 250_000_000
MIN_SHARE = 0.5  # of the times at which a cell must have a value
FILLING_ROUNDS = 5


@dataclass(frozen=True)
class SVD:
    """Anomalies as ``pcs * singular_values @ eofs``, with the strongest mode first.

    Attributes
    ----------
    pcs
        The principal components, as orthonormal columns of ``(sample, mode)``.
    singular_values
        One for each mode.
    eofs
        The patterns, as orthonormal rows of ``(mode, cell)``.
    """

    pcs: Floats
    singular_values: Floats
    eofs: Floats

    @classmethod
    def of(cls, anomalies: Floats, count: int | None = None) -> SVD:
        """Find ``count`` modes of ``(sample, cell)``, or all above round-off. It is quick for few samples."""
        variances, pcs = np.linalg.eigh(anomalies @ anomalies.T)
        round_off = max(1e-10 * variances[-1], 1e-20)
        count = int(np.sum(variances > round_off)) if count is None else count
        leading = np.arange(len(variances))[::-1][:count]
        singular_values = np.sqrt(np.maximum(variances[leading], round_off))
        return cls(pcs[:, leading], singular_values, pcs[:, leading].T @ anomalies / singular_values[:, None])

    @property
    def amplitudes(self) -> Floats:
        """The principal components in the units of the anomalies."""
        return self.pcs * self.singular_values


def principal_components(anomalies: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the leading series of ``(sample, cell)`` at unit variance, and their shares of the variance."""
    is_tall = len(anomalies) > anomalies.shape[1]
    modes = SVD.of(anomalies.T if is_tall else anomalies, count)
    series = modes.eofs.T if is_tall else modes.pcs
    return series / series.std(axis=0), modes.singular_values**2 / np.linalg.norm(anomalies) ** 2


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
    xarray.Dataset
        Each ``component`` has unit variance, and its ``pattern`` is the field's regression on it, in the
        field's units. The sign makes each pattern's mean positive. ``variance_share`` is the fraction of the
        variance that each explains, and the attribute ``notes`` says what was filled or left out.

    Raises
    ------
    InputError
        If the field has several axes besides space, is too large, or has too few values for the modes.

    Examples
    --------
    >>> import numpy as np, xarray as xr, tradewind as tw
    >>> seesaw = np.sin(np.arange(20))[:, None, None] * np.array([[2, -1], [2, -1]])
    >>> field = xr.DataArray(seesaw, {"year": range(20), "lat": [-5, 5], "lon": [180, 240]})
    >>> tw.prepare.eofs(field, modes=2)["variance_share"].values.round(3)
    array([1., 0.])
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
    """Return the anomalies, with gaps that start at zero and are refined from the leading modes."""
    anomalies = np.where(gaps, 0, values - values.mean(axis=0, where=~gaps))
    for _ in range(FILLING_ROUNDS if gaps.any() else 0):
        series, _ = principal_components(anomalies * weights, modes)
        anomalies[gaps] = (series @ (series.T @ anomalies / len(series)))[gaps]
        anomalies -= anomalies.mean(axis=0)
    return anomalies
