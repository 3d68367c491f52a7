"""The chance that a season passes an amount, or a percentile of its normal."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from tradewind.errors import InputError
from tradewind.teleconnections import labels
from tradewind.teleconnections.settings import MAX_THRESHOLDS
from tradewind.timeline import Floats

TAIL_LEVELS = 4  # over which the slope of each tail is measured


def exceedance(
    forecast: xr.Dataset | str | Path,
    *,
    amount: float | Sequence[float] = (),
    percentile: float | Sequence[float] = (),
) -> xr.Dataset:
    """Give the chance that a forecast season passes any amounts, at each place and in each named region.

    Parameters
    ----------
    forecast
        The forecast of a teleconnection, as from `predict`, or its netCDF file.
    amount
        One or more values, in the units of the forecast's ``total``.
    percentile
        One or more percentiles of the climate normal, from 1 to 99. For example, 20 is the amount that is
        passed in four years of five.

    Returns
    -------
    xarray.Dataset
        In percent, the ``exceedance`` of each amount and the ``percentile_exceedance`` of each percentile.
        The variables whose names begin with ``target_`` are for the regions' means.

    Raises
    ------
    InputError
        If the forecast holds no quantiles, or a percentile is out of range.

    Examples
    --------
    >>> import numpy as np, xarray as xr, tradewind as tw
    >>> level = xr.DataArray(np.arange(1, 100), {"level": np.arange(1, 100)})
    >>> forecast = xr.Dataset({"quantile": 100.0 + 2 * level, "normal_quantile": 2.0 * level})
    >>> tw.exceedance(forecast, amount=[150, 250])["exceedance"].values.round()
    array([75., 25.], dtype=float32)
    """
    if not isinstance(forecast, xr.Dataset):
        try:
            forecast = xr.load_dataset(forecast)
        except (OSError, ValueError) as error:
            raise InputError(f"{forecast} could not be read. Give a forecast's netCDF file.") from error
    if "quantile" not in forecast.data_vars:
        raise InputError("This forecast holds no quantiles. Train the model again with teleconnect.")
    amounts, percentiles = (np.unique(np.asarray(each, float)) for each in (amount, percentile))
    if not (np.isfinite(amounts).all() and np.all((percentiles >= 1) & (percentiles <= 99))):
        raise InputError("Amounts must be finite numbers, and percentiles must lie from 1 to 99.")
    if max(len(amounts), len(percentiles)) > MAX_THRESHOLDS:
        raise InputError(f"Ask for at most {MAX_THRESHOLDS} amounts or percentiles at once.")
    result = xr.Dataset()
    for prefix in ("", "target_"):
        if f"{prefix}quantile" not in forecast:
            continue
        quantile, normal = (
            forecast[prefix + name].transpose("level", ...) for name in ("quantile", "normal_quantile")
        )
        levels, layout = quantile["level"].values, quantile.isel(level=0, drop=True)
        by_percentile = [_at_level(normal.values, levels, each) for each in percentiles]
        for name, axis, values, thresholds in (
            ("exceedance", "amount", amounts, amounts),
            ("percentile_exceedance", "percentile", percentiles, by_percentile),
        ):
            if len(values):
                chances = np.array(
                    [_chance_above(quantile.values, levels, each) for each in thresholds], np.float32
                )
                result[prefix + name] = layout.expand_dims({axis: values}).copy(data=100 * chances)
    attrs = forecast["quantile"].attrs
    return labels.described(result, attrs.get("units", ""), window=attrs.get("window", 1))


def _at_level(quantiles: Floats, levels: np.ndarray, level: float) -> Floats:
    position = np.interp(level, levels, np.arange(len(levels)))
    low, high = quantiles[int(np.floor(position))], quantiles[int(np.ceil(position))]
    return low + (position % 1) * (high - low)


def _chance_above(quantiles: Floats, levels: np.ndarray, threshold: Floats | float) -> Floats:
    """Interpolate between the quantiles as Gaussian deviates, and continue each tail as a Gaussian's."""
    passed, last = np.sum(quantiles <= threshold, axis=0), len(levels) - 1
    low = np.where(passed > last, last - TAIL_LEVELS, np.maximum(passed - 1, 0))
    high = np.where(passed == 0, TAIL_LEVELS, np.minimum(passed, last))
    below, above = (np.take_along_axis(quantiles, each[None], 0)[0].astype(float) for each in (low, high))
    deviates = ndtri(levels / 100)
    share = (threshold - below) / np.maximum(above - below, 1e-30)
    return ndtr(-deviates[low] - share * (deviates[high] - deviates[low]))
