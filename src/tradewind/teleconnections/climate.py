"""What a fold's training years say of the predictand's cells, or of its named regions, before any model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tradewind.evaluate.scores import ranked_probability_score
from tradewind.evaluate.terciles import EQUAL_ODDS
from tradewind.models.field.calibration import Calibration
from tradewind.runtime.checkpoints import Arrays
from tradewind.teleconnections import odds
from tradewind.teleconnections.normals import Normal
from tradewind.teleconnections.odds import SeasonDistribution
from tradewind.teleconnections.trend import CellClimatology
from tradewind.timeline import Floats

MIN_COVERAGE = 0.25  # of a region, for its mean to count as observed


@dataclass(frozen=True)
class FoldClimate:
    """The climate of some columns, which are cells or regions.

    Attributes
    ----------
    values, trend
        For every year, as ``(year, column)``.
    climatology
        The line that continues the trend, and the scale of the anomalies from it.
    is_training, is_normal
        Masks of the years that train, and of those among them that make the normal.
    is_damped
        Whether the trend has already been reduced to the share that stands out from chance.
    floor
        The least value that the predictand can take, if it has one.
    """

    values: Floats
    trend: Floats
    climatology: CellClimatology
    is_training: np.ndarray
    is_normal: np.ndarray
    is_damped: bool
    floor: float | None

    @cached_property
    def anomalies(self) -> Floats:
        """Every year's departure from the trend."""
        return self.values - self.trend

    @cached_property
    def normal(self) -> Normal:
        """The mean and terciles against which the odds are stated."""
        return Normal.of(self.values[self.is_normal], self.trend[self.is_normal])

    @cached_property
    def trend_weight(self) -> Floats:
        """The share of each column's trend that enters the odds."""
        if self.is_damped:
            return 1.0 * (self.climatology.slope != 0)
        return odds.trend_weight(self.values[self.is_training], self.anomalies[self.is_training])

    def of_regions(self, weights: Floats) -> FoldClimate:
        """Return the climate of the means that ``weights`` give, which are ``(region, cell)``.

        A missing cell is taken to be as unusual as the region's other cells are in that year.
        """
        own, is_known = self.climatology, np.isfinite(self.values)
        known_scale, scale = is_known @ (weights * own.scale).T, weights @ own.scale
        anomalies = (
            np.where(is_known, self.anomalies, 0) @ weights.T * scale / np.maximum(known_scale, 1e-300)
        )
        anomalies[known_scale < MIN_COVERAGE * scale] = np.nan
        deviation = np.sqrt(
            np.ma.masked_invalid(anomalies[self.is_training] ** 2).mean(axis=0).filled(scale**2)
        )
        share = weights @ np.broadcast_to(own.trend_share, own.scale.shape)
        climatology = CellClimatology(
            weights @ own.level, weights @ own.slope, np.maximum(deviation, 1e-3 * scale), share
        )
        trend = self.trend @ weights.T
        return FoldClimate(
            trend + anomalies,
            trend,
            climatology,
            self.is_training,
            self.is_normal,
            self.is_damped,
            self.floor,
        )

    def tercile_odds(self, forecast: Floats, calibration: Calibration, is_tested: np.ndarray) -> Floats:
        """Return the odds that are issued for a forecast of those years' anomalies from the trend."""
        scale, trend = self.climatology.scale, self.trend[is_tested]
        return SeasonDistribution.of(
            forecast, calibration, scale, self.normal, trend, self.trend_weight, self.floor
        ).odds()

    def hindcast(self, forecasts: Floats, calibrations: list[Calibration], is_tested: np.ndarray) -> Arrays:
        """Return the arrays of a `ColumnHindcast`, from forecast anomalies as ``(model, year, column)``."""
        scale, observed, pairs = (
            self.climatology.scale,
            self.values[is_tested],
            list(zip(forecasts, calibrations, strict=True)),
        )
        # Without its trend, an amount keeps its mean, which sets the shape of its distribution.
        level, training = self.trend[self.is_training].mean(axis=0), self.anomalies[self.is_training]
        detrended = Normal.of(level + training, np.broadcast_to(level, training.shape))
        tercile = detrended.category(level + self.anomalies[is_tested])
        without_trend = [
            SeasonDistribution.of(*pair, scale, detrended, level, 0 * level, self.floor).odds()
            for pair in pairs
        ]
        return {
            "rps": ranked_probability_score(np.array(without_trend), tercile, axis=-3),
            "equal_rps": ranked_probability_score(EQUAL_ODDS, tercile),
            "category": self.normal.category(observed),
            "odds": np.array([self.tercile_odds(*pair, is_tested) for pair in pairs]),
            "total": np.clip(self.trend[is_tested] + forecasts, self.floor, np.inf),
            "normal": np.broadcast_to(self.normal.mean, observed.shape),
            "observed_total": observed,
            "observed": self.anomalies[is_tested],
            "forecast": forecasts,
        }
