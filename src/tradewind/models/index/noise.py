"""The month-to-month noise of a model that steps forward in time."""

import numpy as np

from tradewind import timeline
from tradewind.timeline import Floats, Months


def seasonal_noise(residuals: Floats, months: Months, freedom: Floats | float) -> Floats:
    """For each calendar month, the matrix that turns standard normals into noise like the residuals.

    The variances follow one annual harmonic; the correlations between series are the same all year.
    Only months in which every series was observed count.
    ``freedom`` is effective parameters per sample: errors on new data exceed a fit's own residuals.
    """
    is_whole = np.isfinite(residuals).all(axis=1)
    residuals, months = residuals[is_whole] / (1 - np.minimum(freedom, 0.5)), months[is_whole]
    variance = (residuals**2).mean(axis=0) + 1e-12
    cycle = timeline.annual_cycle(months)
    swing = np.linalg.lstsq(cycle, residuals**2 / variance - 1, rcond=None)[0]
    spread = np.sqrt(variance * np.maximum(1 + timeline.annual_cycle(np.arange(12)) @ swing, 0.25))
    even = residuals / spread[months % 12]
    correlation = even.T @ even / len(even) + 1e-6 * np.eye(even.shape[1])
    return spread[:, :, None] * np.linalg.cholesky(correlation)
