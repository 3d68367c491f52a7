"""Empirical orthogonal functions."""

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.timeline import Floats


def principal_components(anomalies: Floats, count: int) -> tuple[Floats, Floats]:
    """Of ``(sample, cell)``: the leading series, with unit variance, and their shares of the variance."""
    is_tall = len(anomalies) > anomalies.shape[1]
    variances, vectors = np.linalg.eigh(anomalies.T @ anomalies if is_tall else anomalies @ anomalies.T)
    leading = vectors[:, ::-1][:, :count]
    series = anomalies @ leading if is_tall else leading
    return series / series.std(axis=0), variances[::-1][:count] / variances.sum()


def eofs(field: xr.DataArray, modes: int = 4) -> xr.Dataset:
    """The area-weighted EOFs of anomalies, over the cells that have no gap.

    Each ``component`` has unit variance, and its ``pattern`` is the field's regression on it, in the
    field's units. The sign makes each pattern's mean positive.
    """
    space = regions.space_dims(field)
    samples = [dim for dim in field.dims if dim not in space]
    if len(samples) != 1:
        raise InputError(
            f"EOFs need one axis besides space, but {field.name} has {samples}. Select one member."
        )
    field = field.transpose(*samples, *space).compute()
    values = field.values.reshape(len(field), -1).astype(float)
    whole = np.isfinite(values).all(axis=0)
    if not 1 <= modes <= min(len(values) - 1, whole.sum()):
        raise InputError(
            f"{field.name} has {len(values)} times and {whole.sum()} whole cells, too few for {modes} EOFs."
        )
    values, area = values - values.mean(axis=0), regions.areas(field).values.ravel()[whole]
    series, shares = principal_components(values[:, whole] * np.sqrt(area), modes)
    patterns = series.T @ values / len(values)
    signs = np.where(patterns[:, whole] @ area < 0, -1, 1)
    variables = {
        "pattern": (
            ("mode", *space),
            (signs[:, None] * patterns).reshape(modes, *field.shape[1:]),
            {"units": field.attrs.get("units", "")},
        ),
        "component": ((*samples, "mode"), signs * series),
        "variance_share": ("mode", shares),
    }
    return xr.Dataset(variables, {**field.coords, "mode": np.arange(1, modes + 1)})
