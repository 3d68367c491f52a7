"""The month-to-month noise of a model that steps forward in time."""

import numpy as np

from tradewind import timeline
from tradewind.timeline import Floats, Months, month_in_year


def seasonal_noise(residuals: Floats, months: Months, parameter_ratio: Floats | float) -> Floats:
    """For each calendar month, the matrix that turns standard normals into noise like the residuals.

    The variances follow one annual harmonic; the correlations between series are the same all year.
    Only months in which every series was observed count.
    ``parameter_ratio`` is the fit's effective number of parameters per sample. It enlarges the residuals,
    since errors on new data exceed them.
    """
    is_complete = np.isfinite(residuals).all(axis=1)
    residuals, months = residuals[is_complete] / (1 - np.minimum(parameter_ratio, 0.5)), months[is_complete]
    variance = (residuals**2).mean(axis=0) + 1e-12
    cycle = timeline.annual_cycle(months)
    harmonic = np.linalg.lstsq(cycle, residuals**2 / variance - 1, rcond=None)[0]
    spread = np.sqrt(variance * np.maximum(1 + timeline.annual_cycle(np.arange(12)) @ harmonic, 0.25))
    standardised = residuals / spread[month_in_year(months)]
    correlation = standardised.T @ standardised / len(standardised) + 1e-6 * np.eye(standardised.shape[1])
    return spread[:, :, None] * np.linalg.cholesky(correlation)
