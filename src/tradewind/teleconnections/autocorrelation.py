"""A field's autocorrelation from year to year, for which every test of significance must allow."""

import numpy as np

from tradewind.timeline import Floats

AUTOCORRELATIONS = np.linspace(-0.5, 0.9, 15)


def line_of(years: np.ndarray) -> Floats:
    """Return two orthonormal columns that span a constant and a trend."""
    return np.linalg.qr(np.vander(years - years.mean(), 2))[0]


def root_of(anomalies: Floats, years: np.ndarray) -> Floats:
    """Return the lower triangular matrix that gives white noise the field's first-order autocorrelation.

    ``anomalies`` are standardised, as ``(year, cell)``. The estimate allows for the bias of detrending.
    """
    line, apart = line_of(years), np.abs(years[:, None] - years)
    detrend = np.eye(len(years)) - line @ line.T
    values = detrend @ anomalies
    measured = np.sum(values[1:] * values[:-1]) / max(np.sum(values**2), 1e-30)
    expected = [
        np.trace(each, 1) / np.trace(each)
        for each in (detrend @ r**apart @ detrend for r in AUTOCORRELATIONS)
    ]
    return np.linalg.cholesky(np.interp(measured, expected, AUTOCORRELATIONS) ** apart)
