"""Tercile odds that hold for any shape of distribution.

A season is described by its normal score: its rank among the normal's years, as a Gaussian deviate. The
terciles then lie at ±0.43 however skewed the rain is, and a forecast that says nothing gives a third each.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from tradewind.models.field.protocol import Calibration
from tradewind.teleconnections.normals import Normal
from tradewind.timeline import Floats

CATEGORIES = ["below", "normal", "above"]


def trend_weight(values: Floats, anomalies: Floats) -> Floats:
    """Return the share of each cell's trend that stands out from chance, there or in the field as a whole."""
    total, residual = (np.ma.masked_invalid(each).var(axis=0).filled(0) for each in (values, anomalies))
    # For a line, this is the square of its t statistic, which chance makes about 1.
    strength = (
        (len(values) - 4) * np.maximum(total - residual, 0) / np.maximum(residual, 1e-12 * total + 1e-300)
    )
    typical = np.median(strength[total > 0]) if np.any(total > 0) else 0.0
    return 1 - 1 / np.maximum(np.maximum(strength / 4, typical), 1)


def tercile_odds(
    forecast: Floats,
    calibration: Calibration,
    scale: Floats,
    normal: Normal,
    trend: Floats,
    weight: Floats,
    trend_error: float = 0.0,
) -> Floats:
    """Return the probabilities of below, normal and above, on a new first axis.

    ``forecast`` is the anomaly from the ``trend``, and ``scale`` the standard deviation of such anomalies.
    ``weight`` is from `trend_weight`. ``trend_error`` is the variance of an extrapolated trend, over
    ``scale²``.
    """
    deviation = np.sqrt(scale**2 + weight**2 * normal.trend_variance)
    centre = (weight * (trend - normal.mean) + calibration.slope * forecast) / deviation
    width = np.sqrt(1 - calibration.explained + weight**2 * trend_error) * scale / deviation
    # The sharper a forecast, the more it matters where the terciles really lie, and the less their ranks.
    ranks, actual = ndtri([[1 / 3], [2 / 3]]), (normal.terciles - normal.mean) / deviation
    return gaussian_odds(centre, width, ranks + np.maximum(1 - width**2, 0) ** 2 * (actual - ranks))


def gaussian_odds(centre: Floats, width: Floats, terciles: Floats) -> Floats:
    """Return a Gaussian's probabilities below, between and above the terciles, on a new first axis."""
    low, high = (ndtr((limit - centre) / np.maximum(width, 1e-12)) for limit in terciles)
    return np.stack([low, high - low, 1 - high])
