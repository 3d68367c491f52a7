"""Intervals that allow for autocorrelation, by resampling blocks of consecutive starts."""

from dataclasses import dataclass

import numpy as np

from tradewind.errors import InputError
from tradewind.timeline import Floats, Months

MIN_BLOCKS = 3
BLOCK_YEARS = 5
MEAN_MEMORY = 6  # months: the mean lag at which errors of forecasts up to 18 months ahead are correlated


@dataclass(frozen=True)
class Bootstrap:
    """A circular bootstrap of ``block``-month runs, with intervals at confidence ``level``."""

    level: float = 0.95
    block: int = 24
    resamples: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (0 < self.level < 1 and self.block >= 1 and 0 <= self.resamples <= 100_000):
            raise InputError(
                f"{self} needs a level between 0 and 1, a block of 1 or more, and 0–100,000 resamples."
            )

    def counts(self, inits: Months) -> Floats:
        """How often each start is drawn, as ``(resample, init)``. The first row is the sample itself."""
        span = int(inits.max() - inits.min()) + 1
        origins = np.random.default_rng(self.seed).integers(
            span, size=(self.resamples, -(-span // self.block))
        )
        drawn = (
            np.repeat(origins, self.block, axis=1) + np.arange(origins.shape[1] * self.block) % self.block
        )[:, :span]
        flat = (drawn % span + span * np.arange(self.resamples)[:, None]).ravel()
        counts = np.bincount(flat, minlength=self.resamples * span).reshape(-1, span)
        return np.vstack([np.ones(len(inits)), counts[:, inits - inits.min()]])

    def interval(self, draws: Floats, months: Floats) -> tuple[Floats, Floats]:
        """Percentile limits along the first axis, for groups whose starts span so many months.

        Few blocks make plain percentiles too narrow, so they are widened as by Student's t.
        """
        from scipy.special import ndtr, stdtrit

        blocks = self._blocks(months)
        tail = ndtr(np.sqrt(blocks / (blocks - 1)) * stdtrit(blocks - 1, (1 - self.level) / 2))
        ranked = np.sort(np.vstack([draws, np.full((1, *draws.shape[1:]), np.nan)]), axis=0)
        last = np.maximum(np.isfinite(ranked).sum(axis=0) - 1, 0)
        offset = np.floor(np.nan_to_num(tail) * last).astype(int)
        low, high = (np.take_along_axis(ranked, rank[None], axis=0)[0] for rank in (offset, last - offset))
        return np.where(np.isnan(tail), np.nan, low), np.where(np.isnan(tail), np.nan, high)

    def p_value(self, draws: Floats, months: Floats) -> Floats:
        """Two-sided, for a true value of zero. It is a little stricter than `interval`."""
        from scipy.special import ndtri, stdtr

        blocks = self._blocks(months)
        count = np.isfinite(draws).sum(axis=0)
        tail = (np.minimum((draws <= 0).sum(axis=0), (draws >= 0).sum(axis=0)) + 1) / (count + 1)
        score = ndtri(np.minimum(tail, 0.5))
        # Where no resample crosses zero, counting can say no more, so their mean and spread take over.
        seen = np.ma.masked_invalid(draws)
        beyond = (-np.abs(seen.mean(axis=0)) / np.ma.maximum(seen.std(axis=0), 1e-300)).filled(0)
        score = np.where(tail * (count + 1) < 1.5, np.minimum(score, beyond), score)
        # Blocks cut the ties between errors on either side of their edges, and so understate the variance.
        score /= np.sqrt(1 + MEAN_MEMORY / self.block)
        p_value = 2 * stdtr(blocks - 1, score * np.sqrt((blocks - 1) / blocks))
        return np.where(count > 0, p_value, np.nan)

    def _blocks(self, months: Floats) -> Floats:
        blocks = np.asarray(months) / self.block
        return np.where(blocks >= MIN_BLOCKS, blocks, np.nan)


def block_of(years: int) -> int:
    """How many years stay together when a yearly record is resampled or shuffled."""
    return min(BLOCK_YEARS, max(years // 6, 1))


def block_orders(count: int, shuffles: int, seed: int) -> np.ndarray:
    """The years in their own order, and then in random ones in which runs of years stay together."""
    random, blocks = np.random.default_rng(seed), np.arange(count) // block_of(count)
    orders = np.argsort(random.random((shuffles, count))[:, blocks], axis=1, kind="stable")
    return np.vstack([np.arange(count), (orders + random.integers(count, size=(shuffles, 1))) % count])
