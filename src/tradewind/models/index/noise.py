"""The month-to-month noise of a model that steps forward in time."""

import numpy as np

from tradewind import timeline
from tradewind.timeline import Floats, Months, month_in_year

_CYCLE = timeline.annual_cycle(np.arange(12))


def seasonal_noise(residuals: Floats, months: Months, parameter_ratio: Floats | float) -> Floats:
    """For each calendar month, the matrix that turns standard normals into noise like the residuals.

    ``residuals`` is ``(model, month, series)``, for the months in which every series was observed.
    The variances follow one annual harmonic; the correlations between series are the same all year.
    ``parameter_ratio`` is the fit's effective number of parameters per sample. It enlarges the residuals,
    since errors on new data exceed them.
    """
    enlargement = 1 / (1 - np.minimum(parameter_ratio, 0.5))
    squares = np.einsum("mts,mts->ts", residuals, residuals) * enlargement**2 / len(residuals)
    variance = squares.mean(axis=0) + 1e-12
    cycle = _CYCLE[month_in_year(months)]
    harmonic = np.linalg.solve(cycle.T @ cycle + 1e-9 * np.eye(2), cycle.T @ (squares / variance - 1))
    spread = np.sqrt(variance * np.maximum(1 + _CYCLE @ harmonic, 0.25))
    standardised = (residuals * (enlargement / spread)[month_in_year(months)]).reshape(-1, len(variance))
    correlation = standardised.T @ standardised / len(standardised) + 1e-6 * np.eye(len(variance))
    return spread[:, :, None] * np.linalg.cholesky(correlation)
