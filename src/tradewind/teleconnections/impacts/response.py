"""How one season's rain responds to the same season's indices, and the odds that follow from a forecast."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from tradewind.prepare.climatology import mean_with_gaps
from tradewind.teleconnections.impacts import shrinkage
from tradewind.teleconnections.normals import rank_scores
from tradewind.teleconnections.odds import gaussian_odds
from tradewind.timeline import Floats

SATURATION = 3.0  # standard deviations, which an index's effect approaches and never passes
DOUBT = 0.03  # the weight of equal odds in every forecast, since the link itself may fail
MAX_T = 10.0  # a larger t statistic could overflow, and would change nothing
TREND = -2  # the year's column among the terms


@dataclass(frozen=True)
class Terms:
    """Makes the terms of the regression: each index, the size of the first, and the year.

    The size lets El Niño and La Niña differ by more than their sign. The trend stops a year after the last
    training year, however much later the forecast is.
    """

    mean: Floats
    scale: Floats
    last_year: int

    @classmethod
    def of(cls, indices: Floats, years: np.ndarray) -> Terms:
        """Learn them from the training years' indices, as ``(year, index)``."""
        mean = mean_with_gaps(indices)
        scale = np.sqrt(mean_with_gaps((indices - mean) ** 2))
        return cls(mean, np.where(scale > 0, scale, np.nan), int(years[-1]))

    def at(self, indices: Floats, years: np.ndarray | int) -> Floats:
        """Return ``(case, term)`` for indices as ``(case, index)``. A missing index counts as its mean."""
        bounded = SATURATION * np.tanh(np.nan_to_num((indices - self.mean) / self.scale) / SATURATION)
        elapsed = np.broadcast_to(np.minimum(years - self.last_year, 1), len(bounded))
        return np.column_stack([bounded, elapsed, np.abs(bounded[:, 0])])


@dataclass(frozen=True)
class Response:
    """A regression of each cell's normal scores on the `Terms`.

    Attributes
    ----------
    terms, centre, rotation
        The terms, their mean in the normal's years, and the matrix that makes them orthonormal.
    coefficients, coefficient_variance
        Those of the orthonormal terms, as ``(term, cell)``.
    residual_variance
        What the regression leaves unexplained in each cell.
    normal_deviation
        The standard deviation of each cell's normal scores in the normal's years.
    """

    terms: Terms
    centre: Floats
    rotation: Floats
    coefficients: Floats
    coefficient_variance: Floats
    residual_variance: Floats
    normal_deviation: Floats

    @classmethod
    def fit(
        cls,
        rain: Floats,
        adjacent: Sequence[Floats],
        indices: Floats,
        years: np.ndarray,
        is_normal: np.ndarray,
    ) -> Response:
        """Fit ``rain`` as ``(year, cell)``, which may have gaps, to the observed ``indices``.

        The ``adjacent`` seasons, a month earlier and later, respond much alike but have other weather. So
        the coefficients are fitted to the mean of all three, and only the spread to the season itself.
        """
        terms = Terms.of(indices, years)
        design = terms.at(indices, years)
        rotation = _orthonormalising(design - design.mean(axis=0))
        basis = ((design - design.mean(axis=0)) @ rotation).astype(np.float32)
        scores = [_standard_scores(each) for each in (rain, *adjacent)]
        is_present = np.isfinite(scores[0])
        present = np.maximum(is_present.mean(axis=0, dtype=np.float32), 1 / len(years))
        count = np.maximum(sum(np.isfinite(each).astype(np.float32) for each in scores), 1)
        scores = [np.where(is_present & np.isfinite(each), each, 0) for each in scores]
        pooled = sum(scores) / count

        estimates, freedom = basis.T @ pooled, len(years) - basis.shape[1] - 1
        residuals = pooled - basis @ estimates
        noise = np.maximum((residuals**2).sum(axis=0) / freedom, 1e-6)
        squared_t = np.minimum(estimates**2 / noise, MAX_T**2)
        kept = shrinkage.kept_shares(squared_t, freedom, shrinkage.independent_cells(residuals, freedom))
        # Gaps count as zeros, which shrink an estimate by the share of the years that are present.
        coefficients = kept * estimates / present
        fitted = basis @ coefficients
        unexplained = ((scores[0] - fitted * is_present) ** 2).mean(axis=0) / present
        normal_variance = np.maximum(1 + fitted[is_normal].var(axis=0) - fitted.var(axis=0), unexplained)
        # Each coefficient has used up as much of a year as was kept of it.
        unexplained *= len(years) / (len(years) - kept.sum(axis=0))
        centre, variance = design[is_normal].mean(axis=0), kept * noise / present**2
        return cls(terms, centre, rotation, coefficients, variance, unexplained, np.sqrt(normal_variance))

    def odds(self, members: Floats, year: int) -> Floats:
        """Return the odds as ``(tercile, cell)``, from the indices' members as ``(member, index)``."""
        terms = (self.terms.at(members, year) - self.centre) @ self.rotation
        mean, covariance = terms.mean(axis=0), np.atleast_2d(np.cov(terms.T))
        variance = (
            self.residual_variance
            + np.sum(self.coefficients * (covariance @ self.coefficients), axis=0)
            + mean**2 @ self.coefficient_variance
        )
        terciles = ndtri([[1 / 3], [2 / 3]]) * self.normal_deviation
        return (1 - DOUBT) * gaussian_odds(mean @ self.coefficients, np.sqrt(variance), terciles) + DOUBT / 3

    def share_of_trend(self, members: Floats, year: int) -> Floats:
        """Return the trend's share of each cell's shift from its normal. Over 1, the indices oppose it."""
        terms = self.terms.at(members, year).mean(axis=0) - self.centre
        shifts = terms[:, None] * (self.rotation @ self.coefficients)
        total = shifts.sum(axis=0)
        return shifts[TREND] / np.where(total == 0, np.nan, total)


def _standard_scores(values: Floats) -> Floats:
    """Normal scores with a mean of 0 and a variance of 1. A cell that never varies has NaN."""
    scores = rank_scores(values).astype(np.float32)
    scores -= mean_with_gaps(scores)
    deviation = np.sqrt(mean_with_gaps(scores**2)).astype(np.float32)
    return scores / np.where(deviation > 1e-6, deviation, np.nan)


def _orthonormalising(design: Floats) -> Floats:
    """The matrix that leaves of each column what the earlier ones do not explain, unless that is nothing."""
    is_new = np.zeros(design.shape[1], bool)
    for k in range(len(is_new)):
        columns = design[:, [*np.flatnonzero(is_new), k]]
        is_new[k] = np.linalg.matrix_rank(columns, 1e-6) == columns.shape[1]
    return np.eye(len(is_new))[:, is_new] @ np.linalg.inv(np.linalg.qr(design[:, is_new]).R)
