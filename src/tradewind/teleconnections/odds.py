"""The whole distribution of a forecast season, which holds for any shape of climate.

A season is described by its normal score: its rank among the normal's years, as a Gaussian deviate. The
terciles then lie at ±0.43 however skewed the rain is, and a forecast that says nothing gives a third each.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from tradewind.models.field.calibration import Calibration
from tradewind.teleconnections.normals import MIN_VALUES, Normal
from tradewind.timeline import Floats

TERCILE, TAIL = ndtri(2 / 3), ndtri(0.95)
# The normal scores at which a distribution is tabulated.
SCORES = np.union1d(np.sinh(np.linspace(-3.7, 3.7, 49)), [-TAIL, -TERCILE, TERCILE, TAIL])
MAX_SCORE = 50
BATCHES = 4  # of levels, to limit the memory that a large map takes
MAX_VARIATION = 2.0  # the standard deviation over the mean, for the shape of the gamma distribution
GAMMA_FITS = 0.5, 0.9  # that ratio up to which a gamma fits well, and from which only ranks count


def trend_weight(values: Floats, anomalies: Floats) -> Floats:
    """Return the share of each cell's trend that stands out from chance, there or in the field as a whole."""
    total, residual = (np.ma.masked_invalid(each).var(axis=0).filled(0) for each in (values, anomalies))
    # For a line, this is the square of its t statistic, which chance makes about 1.
    strength = (
        (len(values) - 4) * np.maximum(total - residual, 0) / np.maximum(residual, 1e-12 * total + 1e-300)
    )
    typical = np.median(strength[total > 0]) if np.any(total > 0) else 0.0
    return 1 - 1 / np.maximum(np.maximum(strength / 4, typical), 1)


@dataclass(frozen=True)
class SeasonDistribution:
    """A Gaussian of normal scores. Its arrays end in the axis of cells.

    Attributes
    ----------
    centre, width
        Its mean and standard deviation.
    smoothness
        How far a value's score comes from a smooth curve through the normal's years, and not from its rank.
    deviation, normal
        The standard deviation of the normal's years, and their mean and terciles.
    is_amount
        Whether the values cannot be negative.
    """

    centre: Floats
    width: Floats
    smoothness: Floats | float
    deviation: Floats
    normal: Normal
    is_amount: bool

    @classmethod
    def of(
        cls,
        forecast: Floats,
        calibration: Calibration,
        scale: Floats,
        normal: Normal,
        trend: Floats,
        weight: Floats,
        floor: float | None,
        trend_error: Floats | float = 0.0,
    ) -> SeasonDistribution:
        """Calibrate a ``forecast`` of the anomaly from the ``trend``, whose standard deviation is ``scale``.

        ``weight`` is the share of the trend that counts. ``trend_error`` is the variance of an extrapolated
        trend, over ``scale²``.
        """
        deviation = np.sqrt(scale**2 + weight**2 * normal.trend_variance)
        signal = calibration.slope * forecast
        noise = (1 - calibration.explained) * (1 + calibration.signal_error * (signal / scale) ** 2)
        width = np.sqrt(noise + weight**2 * trend_error) * scale / deviation
        centre = (weight * (trend - normal.mean) + signal) / deviation
        smoothness = calibration.smoothness
        if floor is not None:
            variation = deviation / np.maximum(normal.mean, 1e-300)
            smoothness = smoothness * np.interp(variation, GAMMA_FITS, [1, 0])
        return cls(centre, width, smoothness, deviation, normal, floor is not None)

    def climatological(self) -> SeasonDistribution:
        """Return the distribution of a forecast that says nothing, which is that of the normal."""
        return replace(self, centre=np.zeros_like(self.centre), width=np.ones_like(self.width), smoothness=0)

    def odds(self) -> Floats:
        """Return the probabilities of below, normal and above, on a new first axis."""
        limits = zip((-TERCILE, TERCILE), self._curve_at_terciles(), self.normal.terciles, strict=True)
        return gaussian_odds(self.centre, self.width, np.array([self._score(*each) for each in limits]))

    def quantiles(self, levels: Floats) -> Floats:
        """Return the values at ``levels`` from 0 to 1, as ``(level, cell)``, for a forecast of one season."""
        low, high = self._curve_at_terciles()
        tails = np.minimum(-TAIL, low - TERCILE), np.maximum(TAIL, high + TERCILE)
        # The curve is bent so that the ranks of a third and two thirds fall on the observed terciles.
        ranks = np.array([-MAX_SCORE, -TAIL, -TERCILE, TERCILE, TAIL, MAX_SCORE])
        knots = np.array(
            [tails[0] - MAX_SCORE + TAIL, tails[0], low, high, tails[1], tails[1] + MAX_SCORE - TAIL]
        )
        curve = np.array([np.interp(SCORES, ranks, each) for each in np.eye(len(ranks))]).T @ knots
        values = self._values(curve)
        scores = self._score(SCORES[:, None], curve, values).clip(-MAX_SCORE, MAX_SCORE)
        # With the cells laid end to end, one interpolation serves them all.
        offsets = 3 * MAX_SCORE * np.arange(values.shape[1])
        table, quantiles = ((scores + offsets).T.ravel(), values.T.ravel()), []
        for batch in np.array_split(ndtri(levels), BATCHES):
            wanted = (self.centre + self.width * batch[:, None]).clip(scores[0], scores[-1])
            quantiles.append(np.interp((wanted + offsets).T, *table).T.astype(np.float32))
        return np.vstack(quantiles)

    def _score(self, rank: Floats | float, curve: Floats, value: Floats) -> Floats:
        """The sharper a forecast, the more it matters where a value really lies, and the less its rank."""
        smoothed, actual = (
            rank + self.smoothness * (curve - rank),
            (value - self.normal.mean) / self.deviation,
        )
        return smoothed + np.maximum(1 - self.width**2, 0) ** 2 * (actual - smoothed)

    def _curve_at_terciles(self) -> Floats:
        """The terciles' scores on the smooth curve: a gamma distribution for amounts, or else a Gaussian."""
        mean, spread = self._mean_and_spread()
        if not self.is_amount:
            return (self.normal.terciles - mean) / self.deviation / self._widening()
        return (np.cbrt(self.normal.terciles / mean) - 1 + spread**2) / spread / self._widening()

    def _values(self, curve: Floats) -> Floats:
        """The values that have those scores on the smooth curve."""
        mean, spread = self._mean_and_spread()
        if not self.is_amount:
            return mean + self.deviation * self._widening() * curve
        root = np.maximum(1 - spread**2 + spread * self._widening() * curve, 0)
        return mean * root * root * root

    def _mean_and_spread(self) -> tuple[Floats, Floats]:
        """A gamma variable's cube root is Gaussian, with this relative spread (Wilson and Hilferty 1931)."""
        if not self.is_amount:
            return self.normal.mean, self.deviation
        mean = np.maximum(self.normal.mean, self.deviation / MAX_VARIATION)
        return mean, self.deviation / mean / 3

    def _widening(self) -> Floats:
        """A new season lies further out than a fitted curve says, as Student's distribution describes."""
        years = np.maximum(self.normal.count, MIN_VALUES)
        each = np.arange(2, np.max(years) + 1)
        return (stdtrit(each - 1, 0.95) / TAIL * np.sqrt((each + 1) / (each - 1)))[years - 2]


def gaussian_odds(centre: Floats, width: Floats, terciles: Floats) -> Floats:
    """Return a Gaussian's probabilities below, between and above the terciles, on a new first axis."""
    low, high = (ndtr((limit - centre) / np.maximum(width, 1e-12)) for limit in terciles)
    return np.stack([low, high - low, 1 - high])
