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
SCORES = np.union1d(np.sinh(np.linspace(-3.7, 3.7, 61)), [-TAIL, -TERCILE, TERCILE, TAIL])
MAX_SCORE = 50
MAX_VARIATION = 2.0  # the standard deviation over the mean, for the shape of the gamma distribution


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
class Distribution:
    """A Gaussian of normal scores with a ``centre`` and a ``width``, which end in the axis of cells.

    ``deviation`` is the standard deviation of the ``normal``'s years.
    """

    centre: Floats
    width: Floats
    deviation: Floats
    normal: Normal

    @classmethod
    def of(
        cls,
        forecast: Floats,
        calibration: Calibration,
        scale: Floats,
        normal: Normal,
        trend: Floats,
        weight: Floats,
        trend_error: Floats | float = 0.0,
    ) -> Distribution:
        """Calibrate a ``forecast`` of the anomaly from the ``trend``, whose standard deviation is ``scale``.

        ``weight`` is the share of the trend that counts. ``trend_error`` is the variance of an extrapolated
        trend, over ``scale²``.
        """
        deviation, signal = (
            np.sqrt(scale**2 + weight**2 * normal.trend_variance),
            calibration.slope * forecast,
        )
        noise = (1 - calibration.explained) * (1 + calibration.signal_error * (signal / scale) ** 2)
        width = np.sqrt(noise + weight**2 * trend_error) * scale / deviation
        return cls((weight * (trend - normal.mean) + signal) / deviation, width, deviation, normal)

    def climatological(self) -> Distribution:
        """Return the distribution of a forecast that says nothing, which is that of the normal."""
        return replace(self, centre=np.zeros_like(self.centre), width=np.ones_like(self.width))

    def odds(self) -> Floats:
        """Return the probabilities of below, normal and above, on a new first axis."""
        low, high = self.normal.terciles
        return gaussian_odds(
            self.centre, self.width, np.array([self._score(-TERCILE, low), self._score(TERCILE, high)])
        )

    def quantiles(self, levels: Floats, floor: float | None) -> Floats:
        """Return the values at ``levels`` from 0 to 1, as ``(level, cell)``, for a forecast of one season."""
        values = self._normal_values(floor)
        scores = self._score(SCORES[:, None], values).clip(-MAX_SCORE, MAX_SCORE)
        wanted = (self.centre + self.width * ndtri(levels)[:, None]).clip(scores[0], scores[-1])
        # With the cells laid end to end, one interpolation serves them all.
        offsets = 3 * MAX_SCORE * np.arange(values.shape[1])
        return np.interp((wanted + offsets).T, (scores + offsets).T.ravel(), values.T.ravel()).T

    def _score(self, rank: Floats | float, value: Floats) -> Floats:
        """The sharper a forecast, the more it matters where a value really lies, and the less its rank."""
        actual = (value - self.normal.mean) / self.deviation
        return rank + np.maximum(1 - self.width**2, 0) ** 2 * (actual - rank)

    def _normal_values(self, floor: float | None) -> Floats:
        """The normal's value at each of the `SCORES`, as ``(score, cell)``.

        The curve is a gamma distribution for amounts, and otherwise a Gaussian. It is bent to pass through
        the observed terciles, and its tails are widened as Student's are, since its parameters are estimates.
        """
        mean, years = self.normal.mean, np.maximum(self.normal.count, MIN_VALUES)
        if floor is None:
            bends = (self.normal.terciles - mean) / self.deviation
        else:  # the cube root of a gamma variable is Gaussian (Wilson and Hilferty 1931)
            mean = np.maximum(mean, self.deviation / MAX_VARIATION)
            spread = self.deviation / mean / 3
            bends = (np.cbrt(self.normal.terciles / mean) - 1 + spread**2) / spread
        tail = stdtrit(years - 1, 0.95) * np.sqrt((years + 1) / (years - 1)) + 0 * mean
        knots = np.array([-MAX_SCORE, -TAIL, -TERCILE, TERCILE, TAIL, MAX_SCORE])
        low, high = np.minimum(-tail, bends[0] - TERCILE), np.maximum(tail, bends[1] + TERCILE)
        beyond = (MAX_SCORE - TAIL) * tail / TAIL
        shares = np.array([np.interp(SCORES, knots, each) for each in np.eye(len(knots))]).T
        deviates = shares @ np.array([low - beyond, low, *bends, high, high + beyond])
        if floor is None:
            return mean + self.deviation * deviates
        root = np.maximum(1 - spread**2 + spread * deviates, 0)
        return mean * root * root * root


def gaussian_odds(centre: Floats, width: Floats, terciles: Floats) -> Floats:
    """Return a Gaussian's probabilities below, between and above the terciles, on a new first axis."""
    low, high = (ndtr((limit - centre) / np.maximum(width, 1e-12)) for limit in terciles)
    return np.stack([low, high - low, 1 - high])
