"""A seasonal field's trend, and the autocorrelation about it, for which tests of significance must allow."""

from dataclasses import dataclass

import numpy as np

from tradewind.prepare.climatology import Trend, mean_with_gaps
from tradewind.runtime.archive import saveable
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats

AUTOCORRELATIONS = np.linspace(-0.5, 0.9, 15)
# The squared t statistics, which chance makes about 1, up to which a damped trend is zero.
FIELD_THRESHOLD, CELL_THRESHOLD = 3.0, 14.0
MAX_STRENGTH = 80.0


@saveable("climate")
@dataclass(frozen=True)
class CellClimatology:
    """Each cell's standard deviation ``scale``, and the line that continues its trend after training.

    ``trend_share`` is the part of the least-squares slope that the line has kept.
    """

    level: Floats
    slope: Floats
    scale: Floats
    trend_share: Floats | float = 1.0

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
    share: Floats | float = 1.0
    is_known = np.isfinite(training)
    counts, has_gaps = np.maximum(is_known.sum(axis=0), 1), not is_known.all()
    mean = np.nan_to_num(mean_with_gaps(training)) if has_gaps else training.mean(axis=0)
    training, line = (
        np.where(is_known, training, mean) if has_gaps else training,
        Trend(mean, np.zeros_like(mean)),
    )
    if spec.detrend == "moving":
        # The mean of the training years just before. The earliest years share the first full window.
        window = min(spec.window, len(training))
        sums = np.cumsum(np.vstack([np.zeros_like(mean), training]), axis=0)
        means = (sums[window:] - sums[:-window]) / window
        trend = means[np.maximum(training_years.searchsorted(years) - window, 0)]
        offset = (training - trend[is_training]).mean(axis=0)
        trend, line = trend + offset, Trend(means[-1] + offset, line.slope)
    else:
        if spec.detrend != "none":
            elapsed, centred = training_years - training_years.mean(), training - mean
            slope = elapsed @ centred / (elapsed @ elapsed)
            if spec.detrend == "damped":
                total = np.einsum("ij,ij->j", centred, centred)
                share = _credible_share(slope**2 * (elapsed @ elapsed), total, counts)
            line = Trend(mean - share * slope * training_years.mean(), share * slope)
        trend = line.at(years)
    residuals = training - trend[is_training]
    if has_gaps:
        residuals *= is_known
    scale = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / counts)
    # A cell that hardly varies, as under sea ice, would otherwise turn one odd year into a huge input.
    varies = scale > 1e-9 * max(training.max(), -training.min())
    min_scale = 0.1 * np.median(scale[varies]) if varies.any() else 1
    return trend, CellClimatology(line.intercept, line.slope, np.maximum(scale, min_scale), share)


def _credible_share(explained: Floats, total: Floats, years: np.ndarray) -> Floats:
    """The share of each cell's trend that stands out from chance, there or in the field as a whole."""
    strength = np.maximum(years - 4, 0) * explained / np.maximum(total - explained, 1e-12 * total + 1e-300)
    # A few cells with a steep trend must not pass for a trend of the whole field.
    typical = np.minimum(strength, MAX_STRENGTH)[total > 0].mean() if np.any(total > 0) else 0
    return 1 - 1 / np.maximum(np.maximum(strength / CELL_THRESHOLD, typical / FIELD_THRESHOLD), 1)


def trend_leverage(years: np.ndarray, spec: Seasonal, share: Floats | float = 1.0) -> Floats:
    """Return each training year's leverage on the ``share`` of the trend that `fit_trend` removed."""
    elapsed = years - years.mean()
    if spec.detrend not in ("linear", "damped"):
        return np.zeros(len(years))
    return np.mean(share) * elapsed**2 / (elapsed @ elapsed)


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
