"""The climate normal: the years and the distribution against which anomalies and odds are stated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from tradewind.errors import InputError
from tradewind.prepare.climatology import mean_with_gaps
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

NORMAL_YEARS = 30
MIN_YEARS = 10
MIN_VALUES = 5  # of one cell in the normal's years
DRY = 0.3  # mm a day


def period_of(years: np.ndarray, wanted: tuple[int, int] | None) -> tuple[int, int]:
    """Return the normal's first and last year in the record: by default, its last three whole decades."""
    if wanted is None:
        last = years[-1] // 10 * 10
        is_covered = last - NORMAL_YEARS + 1 >= years[0]
        wanted = (last - NORMAL_YEARS + 1, last) if is_covered else (years[0], years[-1])
    elif (count := np.sum((years >= wanted[0]) & (years <= wanted[1]))) < MIN_YEARS:
        raise InputError(
            f"The normal, {wanted[0]}–{wanted[1]}, holds {count} of the years {years[0]}–{years[-1]}, "
            f"and {MIN_YEARS} are needed. Change the normal."
        )
    return int(max(wanted[0], years[0])), int(min(wanted[1], years[-1]))


def training_years(years: np.ndarray, is_training: np.ndarray, period: tuple[int, int]) -> np.ndarray:
    """Return a mask of a fold's training years in the normal, or of the nearest if those are too few."""
    distance = np.maximum(np.maximum(period[0] - years, years - period[1]), 0)
    if np.sum(inside := is_training & (distance == 0)) >= MIN_YEARS:
        return inside
    nearest = np.flatnonzero(is_training)[np.argsort(distance[is_training], kind="stable")]
    return np.isin(np.arange(len(years)), nearest[: max(period[1] - period[0] + 1, MIN_YEARS)])


def terciles_of(values: Floats) -> Floats:
    """Return each column's terciles, placed so that a new value falls in each third equally often."""
    ranked, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    position = np.clip(np.array([[1 / 3], [2 / 3]]) * (count + 1) - 1, 0, np.maximum(count - 1, 0))
    low, high = (
        np.take_along_axis(ranked, rounded(position).astype(int), 0) for rounded in (np.floor, np.ceil)
    )
    return low + (position - np.floor(position)) * (high - low)


def rank_scores(values: Floats) -> Floats:
    """Return each value's rank in its column as a Gaussian deviate. Ties share their mean rank."""
    doubled_ranks = np.ones(values.shape, np.int16)
    for row in values:
        doubled_ranks += (values > row).view(np.int8) + (values >= row).view(np.int8)
    levels = doubled_ranks / (2 * np.isfinite(values).sum(axis=0, dtype=np.float32) + 2)
    return ndtri(np.where(np.isnan(values), np.nan, levels))


def is_tied(values: Floats) -> np.ndarray:
    """Find the columns in which a third of the values are equal, so that they have no distinct thirds."""
    ranked, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    ends = np.arange(len(values))[:, None] + np.ceil(count / 3).astype(int) - 1
    return (
        (np.take_along_axis(ranked, np.minimum(ends, len(values) - 1), 0) == ranked) & (ends < count)
    ).any(0)


@saveable("normal")
@dataclass(frozen=True)
class Normal:
    """Each cell's mean and terciles, from ``count`` values.

    ``trend_variance`` is what the trend adds within the normal's years.
    """

    mean: Floats
    terciles: Floats
    trend_variance: Floats
    count: np.ndarray | int = NORMAL_YEARS

    @classmethod
    def of(cls, values: Floats, trend: Floats) -> Normal:
        """Build it from the values of the normal's years, and the fitted trend in those years."""
        count = np.isfinite(values).sum(axis=0)
        if np.any(count < MIN_VALUES):
            values = np.where(np.isnan(values) & (count < MIN_VALUES), trend, values)
        return cls(mean_with_gaps(values), terciles_of(values), trend.var(axis=0), count)

    def category(self, values: Floats) -> Floats:
        """Return 0, 1 or 2 for the lowest, middle or highest third, or NaN if too few values define them."""
        is_unknown = np.isnan(values) | (self.count < MIN_VALUES)
        return np.where(is_unknown, np.nan, (values > self.terciles[:, None]).sum(axis=0))
