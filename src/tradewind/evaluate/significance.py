"""Confidence intervals and p-values that allow for autocorrelation.

The bootstrap resamples, and the permutation tests shuffle, whole blocks of consecutive months or years.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tradewind.errors import InputError
from tradewind.timeline import Floats

MIN_BLOCKS = 3
MAX_BLOCK_YEARS = 5
SURROGATES = 199
ERROR_MEMORY = 6  # months: the mean lag at which errors of forecasts up to 18 months ahead are correlated


@dataclass(frozen=True)
class Bootstrap:
    """A circular block bootstrap.

    `counts` says how often each case is drawn. A score computed with those counts as weights gives the
    draws that `interval` and `p_value` take.

    Attributes
    ----------
    level
        The confidence level of the intervals, between 0 and 1.
    block
        The length of a block, in the unit of the times: months for starts, or years for a yearly record.
    resamples
        The number of resamples. With none, there are no intervals.
    seed
        The seed of the random draws.
    """

    level: float = 0.95
    block: int = 24
    resamples: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (0 < self.level < 1 and self.block >= 1 and 0 <= self.resamples <= 100_000):
            raise InputError(
                f"{self} needs a level between 0 and 1, a block of 1 or more, and 0–100,000 resamples."
            )

    def counts(self, times: np.ndarray) -> Floats:
        """How often each time is drawn, as ``(1 + resample, time)``. The first row is the sample itself."""
        span = int(np.ptp(times)) + 1
        blocks = -(-span // self.block)
        origins = np.random.default_rng(self.seed).integers(span, size=(self.resamples, blocks))
        position, counts = np.arange(span), np.ones((1 + self.resamples, len(times)))
        block, step, place = position // self.block, position % self.block, times - times.min()
        for row, own in zip(counts[1:], origins, strict=True):
            drawn = np.bincount(own[block] + step, minlength=2 * span)
            row[:] = (drawn[:span] + drawn[span:])[place]  # a block that runs past the end wraps around
        return counts

    def interval(self, draws: Floats, span: ArrayLike) -> tuple[Floats, Floats]:
        """The percentile limits of draws on the first axis, from a record whose length is ``span``.

        Few blocks make plain percentiles too narrow, so they are widened as by Student's t. A record of
        fewer than three blocks gets NaN.
        """
        from scipy.special import ndtr, stdtrit

        blocks = self._blocks(span)
        tail = ndtr(np.sqrt(blocks / (blocks - 1)) * stdtrit(blocks - 1, (1 - self.level) / 2))
        ordered = np.sort(draws, axis=0) if len(draws) else np.full((1, *draws.shape[1:]), np.nan)
        last = np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
        offset = np.floor(np.nan_to_num(tail) * last).astype(int)
        low, high = (np.take_along_axis(ordered, rank[None], axis=0)[0] for rank in (offset, last - offset))
        return np.where(np.isnan(tail), np.nan, low), np.where(np.isnan(tail), np.nan, high)

    def p_value(self, draws: Floats, span: ArrayLike) -> Floats:
        """Two-sided, for monthly starts and a true value of zero. It is stricter than `interval`."""
        from scipy.special import ndtri, stdtr

        blocks, is_finite = self._blocks(span), np.isfinite(draws)
        count = is_finite.sum(axis=0)
        crossings = np.minimum((draws <= 0).sum(axis=0), (draws >= 0).sum(axis=0))
        z = ndtri(np.minimum((crossings + 1) / (count + 1), 0.5))
        # Where no resample crosses zero, counting can say no more, so their mean and spread take over.
        mean = draws.sum(axis=0, where=is_finite) / np.maximum(count, 1)
        variance = np.square(draws - mean).sum(axis=0, where=is_finite) / np.maximum(count, 1)
        gaussian_z = -np.abs(mean) / np.maximum(np.sqrt(variance), 1e-300)
        z = np.where(crossings == 0, np.minimum(z, gaussian_z), z)
        # Resampling loses the correlation of errors across block edges, and so understates the variance.
        z /= np.sqrt(1 + ERROR_MEMORY / self.block)
        p_value = 2 * stdtr(blocks - 1, z * np.sqrt((blocks - 1) / blocks))
        return np.where(count > 0, p_value, np.nan)

    def _blocks(self, span: ArrayLike) -> Floats:
        blocks = np.asarray(span) / self.block
        return np.where(blocks >= MIN_BLOCKS, blocks, np.nan)


def block_years(years: int) -> int:
    """How many years stay together when a yearly record of this length is resampled or shuffled."""
    return min(MAX_BLOCK_YEARS, max(years // 6, 1))


def block_orders(years: int, shuffles: int, seed: int) -> np.ndarray:
    """The true order, then shuffles that keep blocks of years together, as ``(1 + shuffle, year)``."""
    random, blocks = np.random.default_rng(seed), np.arange(years) // block_years(years)
    orders = np.argsort(random.random((shuffles, years))[:, blocks], axis=1, kind="stable")
    return np.vstack([np.arange(years), (orders + random.integers(years, size=(shuffles, 1))) % years])


def permutation_p_value(statistic: ArrayLike, null: Floats, tolerance: ArrayLike = 0.0) -> Floats:
    """The one-sided p-value of a permutation or surrogate test, in which a high statistic is significant.

    The true order counts as one of the permutations, so the p-value is never zero.

    Parameters
    ----------
    statistic
        The statistic of the data as they are. Where it is NaN, so is the p-value.
    null
        The statistic of each shuffle or surrogate, on the first axis. NaN is left out. If this has only
        one axis, every statistic is compared with all of it.
    tolerance
        How far below the statistic a value may be, through round-off, and still count as a tie.

    Examples
    --------
    >>> print(permutation_p_value(2.5, np.array([0.0, 1.0, 2.0, 3.0])))
    0.4
    """
    threshold, count = np.subtract(statistic, tolerance), np.isfinite(null).sum(axis=0)
    # Searching a shared null distribution avoids comparing every statistic with every value.
    as_high = count - np.sort(null).searchsorted(threshold) if null.ndim == 1 else (null >= threshold).sum(0)
    return np.where(np.isnan(threshold), np.nan, (1 + as_high) / (1 + count))


def false_discovery_rates(p_values: Floats) -> Floats:
    """Adjust p-values for their number along the last axis, as Benjamini and Hochberg (1995) do."""
    order, count = np.argsort(-p_values, axis=-1), p_values.shape[-1]
    scaled = np.take_along_axis(p_values, order, -1) * count / np.arange(count, 0, -1)
    rates = np.empty_like(scaled)
    np.put_along_axis(rates, order, np.minimum.accumulate(scaled, axis=-1), -1)
    return rates


def surrogate_p_value(score_of: Callable[[Floats], float], values: Floats, seed: int) -> float:
    """How often a series with the same autocorrelation and gaps, but random phases, scores as high.

    ``values`` has time on its first axis. All its columns are shifted by the same phases.
    """
    random, columns = np.random.default_rng(seed), values.reshape(len(values), -1)
    is_gap, mean = np.isnan(columns), np.ma.masked_invalid(columns).mean(axis=0).filled(0)
    filled, null = np.where(is_gap, mean, columns), []
    for _ in range(SURROGATES):
        surrogate = phase_shifted(filled, random.random((len(values), 1))) + mean
        null.append(score_of(np.where(is_gap, np.nan, surrogate).reshape(values.shape)))
    return float(permutation_p_value(score_of(values), np.array(null), tolerance=1e-9))


def phase_shifted(series: Floats, turns: Floats) -> Floats:
    """The anomalies of ``(time, series)``, with the phase of each frequency shifted by so many ``turns``.

    Each series keeps its autocorrelation. Series that are shifted differently lose their coupling.
    """
    spectrum = np.fft.rfft(series - series.mean(axis=0), axis=0)
    below_nyquist = (len(series) + 1) // 2
    spectrum[:below_nyquist] *= np.exp(2j * np.pi * turns[:below_nyquist])
    return np.fft.irfft(spectrum, len(series), axis=0)
