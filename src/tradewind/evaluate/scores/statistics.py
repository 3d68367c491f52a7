"""The scores of a hindcast, each written as a function of the means of per-case statistics.

Grouping and resampling change only those means, so they work alike, and at once, for every score.
"""

from collections import defaultdict
from collections.abc import Mapping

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
SKILL_STATISTICS = ("crps", "rps", "brier_below", "brier_above")  # those that the climatology must supply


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


def scores_from(
    means: Mapping[str, Floats], climatology: Mapping[str, Floats], count: Floats, value_range: Floats
) -> dict[str, Floats]:
    """Every score, from a model's and the climatology's mean statistics over ``count`` cases.

    A score is NaN if its statistics are absent, as those of members are for a forecast of the mean alone.
    """
    means, climatology = (defaultdict(lambda: count * np.nan, each) for each in (means, climatology))
    correlation = correlation_from_moments([means[name] for name in MOMENTS])
    rmse = np.sqrt(means["squared_error"])
    # Murphy's reliability term of the Brier score, over both kinds of event. Zero is perfect.
    reliability_terms = [
        means[f"error_in_bin_{k}"] ** 2 / np.maximum(means[f"share_in_bin_{k}"], 1e-12)
        for k in range(RELIABILITY_BINS)
    ]
    return {
        "correlation": np.where(count >= MIN_CORRELATED, correlation, np.nan),
        "rmse": rmse,
        "mae": means["absolute_error"],
        "bias": means["error"],
        "nrmse": rmse / value_range,
        "crps": means["crps"],
        "crpss": 1 - means["crps"] / climatology["crps"],
        "rps": means["rps"],
        "rpss": 1 - means["rps"] / climatology["rps"],
        "bss_above": 1 - means["brier_above"] / climatology["brier_above"],
        "bss_below": 1 - means["brier_below"] / climatology["brier_below"],
        "reliability": np.sum(reliability_terms, axis=0),
        **{f"coverage_{coverage}": means[f"coverage_{coverage}"] for coverage in COVERAGES},
    }


SCORES = tuple(scores_from({}, {}, np.ones(1), np.ones(1)))
