"""A seasonal field's trend, and the autocorrelation about it, for which tests of significance must allow."""

from dataclasses import dataclass

import numpy as np

from tradewind.prepare.climatology import Trend, mean_with_gaps
from tradewind.runtime.archive import saveable
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats

AUTOCORRELATIONS = np.linspace(-0.5, 0.9, 15)


@saveable("climate")
@dataclass(frozen=True)
class CellClimatology:
    """Each cell's standard deviation ``scale``, and the line that continues its trend after training."""

    level: Floats
    slope: Floats
    scale: Floats

    def at(self, years: np.ndarray) -> Floats:
        """Return the expected values, as ``(year, cell)``."""
        return Trend(self.level, self.slope).at(years)


def anomalies(
    values: Floats, years: np.ndarray, spec: Seasonal, is_training: np.ndarray | slice = slice(None)
) -> tuple[Floats, CellClimatology]:
    """Return every year's departure from `fit_trend`, and the climatology."""
    trend, climatology = fit_trend(values, years, spec, is_training)
    return values - trend, climatology


def fit_trend(
    values: Floats, years: np.ndarray, spec: Seasonal, is_training: np.ndarray | slice
) -> tuple[Floats, CellClimatology]:
    """Fit ``spec.detrend`` to the training years of ``(year, cell)``, and return its value in every year."""
    training, training_years = values[is_training], years[is_training]
    mean = np.nan_to_num(mean_with_gaps(training))
    training, line = np.where(np.isfinite(training), training, mean), Trend(mean, np.zeros_like(mean))
    if spec.detrend == "moving":
        # The mean of the training years just before. The earliest years share the first full window.
        window = min(spec.window, len(training))
        sums = np.cumsum(np.vstack([np.zeros_like(mean), training]), axis=0)
        means = (sums[window:] - sums[:-window]) / window
        trend = means[np.maximum(training_years.searchsorted(years) - window, 0)]
        offset = (training - trend[is_training]).mean(axis=0)
        trend, line = trend + offset, Trend(means[-1] + offset, line.slope)
    else:
        if spec.detrend == "linear":
            line = Trend.fit(training, training_years)
        trend = line.at(years)
    scale = (training - trend[is_training]).std(axis=0)
    # A cell that hardly varies, as under sea ice, would otherwise turn one odd year into a huge input.
    varies = scale > 1e-9 * np.abs(training).max()
    min_scale = 0.1 * np.median(scale[varies]) if varies.any() else 1
    return trend, CellClimatology(line.intercept, line.slope, np.maximum(scale, min_scale))


def line_of(years: np.ndarray) -> Floats:
    """Return two orthonormal columns that span a constant and a trend."""
    return np.linalg.qr(np.vander(years - years.mean(), 2))[0]


def root_of(standardised: Floats, years: np.ndarray) -> Floats:
    """Return the lower triangular matrix that gives white noise the field's first-order autocorrelation.

    The anomalies are ``standardised``, as ``(year, cell)``. The estimate allows for the bias of detrending.
    """
    line, apart = line_of(years), np.abs(years[:, None] - years)
    detrend = np.eye(len(years)) - line @ line.T
    values = detrend @ standardised
    measured = np.sum(values[1:] * values[:-1]) / max(np.sum(values**2), 1e-30)
    expected = [
        np.trace(each, 1) / np.trace(each)
        for each in (detrend @ r**apart @ detrend for r in AUTOCORRELATIONS)
    ]
    return np.linalg.cholesky(np.interp(measured, expected, AUTOCORRELATIONS) ** apart)
