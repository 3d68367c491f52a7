"""The scores of a hindcast, each written as a function of the means of per-case statistics.

Grouping and resampling change only those means, so they work alike, and at once, for every score.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tradewind.evaluate.scores.continuous import correlation_from_moments, moment_terms
from tradewind.evaluate.scores.probabilistic import (
    brier_score,
    crps_of_sorted,
    probability_bin,
    ranked_probability_score,
)
from tradewind.timeline import Floats

COVERAGES = (50, 80, 95)  # percent
RELIABILITY_BINS = 5
MIN_CORRELATED = 5  # cases; two points always lie on a line
MOMENTS = ("f", "o", "ff", "oo", "fo")
MEMBER_STATISTICS = ("crps", *(f"coverage_{coverage}" for coverage in COVERAGES))


def of_mean(mean: Floats, observed: Floats) -> dict[str, Floats]:
    """The statistics of a forecast's mean, for each case."""
    # Correlation ignores a shift, and without one its sums lose their digits on totals.
    shift, error = observed.mean(), mean - observed
    moments = dict(zip(MOMENTS, moment_terms(mean - shift, observed - shift), strict=True))
    return moments | {"error": error, "squared_error": error**2, "absolute_error": np.abs(error)}


def of_members(members: Floats, observed: Floats) -> dict[str, Floats]:
    """The statistics of an ensemble, as ``(case, member)``."""
    members = np.sort(members, axis=-1)
    statistics = {"crps": crps_of_sorted(members, observed)}
    # The quantiles of the ranks say where those of the members lie, so that no case is searched again.
    levels = 0.5 + np.outer(COVERAGES, [-1, 1]) / 200
    ranks = np.quantile(np.arange(members.shape[-1]), levels, method="hazen")
    under, over = (members.T[rounded(ranks).astype(int)] for rounded in (np.floor, np.ceil))
    limits = under + (over - under) * (ranks % 1)[..., None]
    for coverage, (low, high) in zip(COVERAGES, limits, strict=True):
        statistics[f"coverage_{coverage}"] = (low <= observed) & (observed <= high)
    return statistics


def of_probabilities(probabilities: Floats, occurred: Floats) -> dict[str, Floats]:
    """The statistics of the outer categories' probabilities. Both arrays are ``(below or above, case)``."""
    below, above = probabilities
    category = 1 - occurred[0] + occurred[1]
    statistics = {
        "rps": ranked_probability_score(np.stack([below, 1 - below - above, above]), category, axis=0)
    }
    statistics["brier_below"], statistics["brier_above"] = brier_score(probabilities, occurred)
    bins = probability_bin(probabilities, RELIABILITY_BINS)
    for k in range(RELIABILITY_BINS):
        statistics[f"share_in_bin_{k}"] = np.mean(bins == k, axis=0)
        statistics[f"error_in_bin_{k}"] = np.mean((probabilities - occurred) * (bins == k), axis=0)
    return statistics


class Score(NamedTuple):
    """A ``function`` of the means of some ``statistics``. It is NaN for a forecast that lacks any of them.

    ``climatology_x`` is the climatology's statistic ``x``. ``count`` is the number of cases, and ``range`` is
    their `joint_range`.
    """

    statistics: tuple[str, ...]
    function: Callable[..., Floats] = np.asarray


def _correlation(count: Floats, *moments: Floats) -> Floats:
    return np.where(count >= MIN_CORRELATED, correlation_from_moments(moments), np.nan)


def _skill(statistic: str) -> Score:
    return Score((statistic, f"climatology_{statistic}"), lambda own, climatology: 1 - own / climatology)


def _reliability(*means: Floats) -> Floats:
    """Murphy's reliability term of the Brier score, over both kinds of event. Zero is perfect."""
    bins = zip(means[::2], means[1::2], strict=True)
    return np.sum([error**2 / np.maximum(share, 1e-12) for error, share in bins], axis=0)


_IN_BINS = tuple(f"{name}_in_bin_{k}" for k in range(RELIABILITY_BINS) for name in ("error", "share"))
SCORES = {
    "correlation": Score(("count", *MOMENTS), _correlation),
    "rmse": Score(("squared_error",), np.sqrt),
    "mae": Score(("absolute_error",)),
    "bias": Score(("error",)),
    "nrmse": Score(("squared_error", "range"), lambda square, value_range: np.sqrt(square) / value_range),
    "crps": Score(("crps",)),
    "crpss": _skill("crps"),
    "rps": Score(("rps",)),
    "rpss": _skill("rps"),
    "bss_above": _skill("brier_above"),
    "bss_below": _skill("brier_below"),
    "reliability": Score(_IN_BINS, _reliability),
    **{f"coverage_{coverage}": Score((f"coverage_{coverage}",)) for coverage in COVERAGES},
}
