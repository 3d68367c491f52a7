"""Scores of a forecast that is a distribution: ensemble members, or the probabilities of categories.

`crps`, `brier_score` and `ranked_probability_score` score each case, and lower is better. The caller
averages them, with whatever weights or resampling counts it needs.
"""

from functools import reduce
from itertools import accumulate

import numpy as np

from tradewind.indices import events_of
from tradewind.timeline import Floats


def crps(members: Floats, observed: Floats) -> Floats:
    """The continuous ranked probability score of members on the last axis, in the observations' units."""
    return crps_of_sorted(np.sort(members, axis=-1), observed)


def crps_of_sorted(members: Floats, observed: Floats) -> Floats:
    """The `crps`, E|X − y| − E|X − X′| / 2. Members in rising order give the second term without pairs."""
    count = members.shape[-1]
    mean_error = np.abs(members - observed[..., None]).mean(axis=-1)
    return mean_error - members @ (2 * np.arange(count) + 1.0 - count) / count**2


def brier_score(probability: Floats, occurred: Floats) -> Floats:
    """The squared error of an event's probability. ``occurred`` is 1 or 0, or NaN for a gap."""
    return (probability - occurred) ** 2


def ranked_probability_score(probabilities: Floats, category: Floats, *, axis: int = -1) -> Floats:
    """The sum of the Brier scores of the cumulative probabilities.

    Parameters
    ----------
    probabilities
        From 0 to 1, with the categories in rising order along ``axis``. The other axes broadcast against
        ``category``, so ``np.full(3, 1 / 3)`` scores equal odds everywhere.
    category
        The observed category, counted from 0, or NaN for a gap.
    axis
        The axis of ``probabilities`` along which the categories lie.

    Examples
    --------
    >>> print(ranked_probability_score(np.array([0.2, 0.3, 0.5]), np.array(2)).round(2))
    0.29
    """
    cumulative = accumulate(np.moveaxis(probabilities, axis, 0)[:-1].astype(float, copy=False))
    gaps = 0 * category
    return reduce(np.add, (brier_score(each, (category <= k) + gaps) for k, each in enumerate(cumulative)))


def reliability_table(
    probability: Floats, occurred: Floats, bins: int, weights: Floats | float = 1.0
) -> Floats:
    """The points of a reliability diagram, in equal bins of probability. An empty bin has NaN.

    Its rows are each bin's total weight, its mean probability, and how often the event occurred.
    ``occurred`` is 1 or 0, or NaN for a gap. All three arrays broadcast, and all their cases are pooled.
    """
    probability, occurred, weights = np.broadcast_arrays(probability, occurred, weights)
    is_paired = np.isfinite(probability + occurred)
    probability, occurred, weights = probability[is_paired], occurred[is_paired], weights[is_paired]
    bin_of_case = probability_bin(probability, bins)
    weight, forecast, observed = (
        np.bincount(bin_of_case, weights * each, bins).astype(float) for each in (1, probability, occurred)
    )
    divisor = np.where(weight > 0, weight, np.nan)
    return np.array([weight, forecast / divisor, observed / divisor])


def roc_area(probability: Floats, occurred: Floats) -> Floats:
    """The area under the ROC curve of each series along the last axis. It is 0.5 for no skill.

    It is the chance that a case with the event was given a higher probability than one without it. Ties, to
    six decimals, count half. ``occurred`` is 1 or 0, or NaN for a gap. A series that lacks either gets NaN.

    Examples
    --------
    >>> print(roc_area(np.array([0.1, 0.4, 0.35, 0.8]), np.array([0.0, 0.0, 1.0, 1.0])))
    0.75
    """
    is_paired = np.isfinite(probability + occurred)
    is_event = is_paired & (occurred == 1)
    events, cases = is_event.sum(axis=-1), is_paired.sum(axis=-1)
    # The outcome rides in the lowest bit, so that plain sorts rank the events. Gaps sort last.
    keys = np.where(is_paired, np.rint(probability * 1e6), 2e6).astype(np.int32, order="C") << 1 | is_event
    position = np.arange(keys.shape[-1])
    ranks_if_ties_win = np.einsum("...i,i", np.sort(keys) & 1, position)
    ranks_if_ties_lose = np.einsum("...i,i", ~np.sort(keys ^ 1) & 1, position)
    wins = (ranks_if_ties_win + ranks_if_ties_lose - events * (events - 1)) / 2
    pairs = events * (cases - events)
    return wins / np.where(pairs > 0, pairs, np.nan)


def probability_bin(probability: Floats, bins: int) -> np.ndarray:
    """The number of each probability's bin. One on an edge goes to the upper bin, despite round-off."""
    return np.minimum(probability * bins + 1e-9, bins - 1).astype(int)


def category_limits(target: str, climatology: Floats) -> tuple[Floats, Floats]:
    """An index's own event thresholds, or else the terciles of the climatology's members."""
    if events := events_of(target):
        limit = np.full(climatology.shape[:-1], events.threshold)
        return -limit, limit
    lower, upper = np.quantile(climatology, [1 / 3, 2 / 3], axis=-1, method="hazen")
    return lower, upper
