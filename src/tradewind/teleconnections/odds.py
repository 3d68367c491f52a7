"""Tercile odds that hold for any shape of distribution.

A season is described by its normal score: its rank among the normal's years, as a Gaussian deviate. The
terciles then lie at ±0.43 however skewed the rain is, and a forecast that says nothing gives a third each.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from tradewind.runtime.archive import saveable
from tradewind.teleconnections.normals import Normal
from tradewind.timeline import Floats

CATEGORIES = ["below", "normal", "above"]
MAX_EXPLAINED = 0.99
POOLED_WEIGHT = 10.0  # of the whole field's slope, against a cell's own sum of squared forecasts


@saveable("calibration")
@dataclass(frozen=True)
class Calibration:
    """The ``slope`` of outcomes on held-out forecasts, and the share of the variance that they explain."""

    slope: Floats | float
    explained: Floats | float

    @classmethod
    def of(cls, observed: Floats, errors: Floats) -> Calibration:
        """From standardised anomalies and the errors of their held-out forecasts, as ``(year, cell)``."""
        made = observed - errors
        covariance, signal = np.mean(made * observed, axis=0), np.mean(made**2, axis=0)
        # One cell's few years say little, so its slope is drawn toward that of the whole field.
        pooled = np.clip(covariance.sum() / max(signal.sum(), 1e-30), 0, 1)
        prior = POOLED_WEIGHT / len(observed)
        slope = np.clip((covariance + prior * pooled) / (signal + prior), 0, 1)
        left = np.mean((observed - slope * made) ** 2, axis=0)
        return cls(
            slope, np.minimum(slope**2 * signal / np.maximum(slope**2 * signal + left, 1e-30), MAX_EXPLAINED)
        )


UNCALIBRATED = Calibration(1.0, 0.0)  # of models in files of format 1, whose odds come from their spread


def trend_weight(values: Floats, anomalies: Floats) -> Floats:
    """The share of each cell's trend that stands out from chance, in that cell or in the field as a whole."""
    total, left = (np.ma.masked_invalid(each).var(axis=0).filled(0) for each in (values, anomalies))
    # For a line, this is the square of its t statistic, which chance makes about 1.
    strength = (len(values) - 4) * np.maximum(total - left, 0) / np.maximum(left, 1e-12 * total + 1e-300)
    typical = np.median(strength[total > 0]) if np.any(total > 0) else 0.0
    return 1 - 1 / np.maximum(np.maximum(strength / 4, typical), 1)


def tercile_odds(
    forecast: Floats, calibration: Calibration, scale: Floats, normal: Normal, trend: Floats, weight: Floats
) -> Floats:
    """Below, normal and above, on a new first axis.

    ``forecast`` is the anomaly from the ``trend``, and ``scale`` the standard deviation of such anomalies.
    ``weight`` is from `trend_weight`.
    """
    deviation = np.sqrt(scale**2 + weight**2 * normal.trend_variance)
    centre = (weight * (trend - normal.mean) + calibration.slope * forecast) / deviation
    width = np.sqrt(1 - calibration.explained) * scale / deviation
    # The sharper a forecast, the more it matters where the terciles really lie, and the less their ranks.
    ranks, actual = ndtri([[1 / 3], [2 / 3]]), (normal.terciles - normal.mean) / deviation
    return gaussian_odds(centre, width, ranks + (1 - width**2) ** 2 * (actual - ranks))


def gaussian_odds(centre: Floats, width: Floats, terciles: Floats) -> Floats:
    """Below, normal and above, on a new first axis."""
    low, high = (ndtr((limit - centre) / np.maximum(width, 1e-12)) for limit in terciles)
    return np.stack([low, high - low, 1 - high])


def ranked_score(odds: Floats | float, category: Floats) -> Floats:
    """The ranked probability score of each year and cell. The categories are the third axis from the end."""
    outcome = np.where(np.isnan(category), np.nan, category == np.arange(3)[:, None, None])
    return (np.cumsum(odds - outcome, axis=-3)[..., :2, :, :] ** 2).sum(axis=-3)
