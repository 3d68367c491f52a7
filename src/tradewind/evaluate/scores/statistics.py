"""Each score is a statistic of single forecasts, and a function of that statistic's mean.

So grouping and resampling, which only change the means, work alike for all of them.
"""

from collections.abc import Callable, Mapping

import numpy as np

from tradewind.evaluate.scores.probabilistic import crps, probability_bin
from tradewind.forecast import category_odds
from tradewind.timeline import Floats

Means = Mapping[str, Floats]
COVERAGES = (50, 80, 95)
PROBABILITY_BINS = 5


def statistics(
    mean: Floats, members: Floats, truth: Floats, limits: tuple[Floats, Floats]
) -> dict[str, Floats]:
    ranked = np.sort(members, axis=-1)
    # Correlation ignores a shift, and without one its sums lose their digits on totals.
    shift = np.nanmean(truth) if np.isfinite(truth).any() else 0.0
    f, o = mean - shift, truth - shift
    found = {"f": f, "o": o, "ff": f * f, "oo": o * o, "fo": f * o}
    found |= {"squared": (f - o) ** 2, "absolute": np.abs(f - o), "crps": crps(ranked, truth)}
    for coverage in COVERAGES:
        low, high = np.quantile(ranked, [0.5 - coverage / 200, 0.5 + coverage / 200], axis=-1, method="hazen")
        found[f"inside_{coverage}"] = ((low <= truth) & (truth <= high)).astype(float)
    has_limits = np.where(np.isfinite(limits[0]), 1, np.nan)
    odds, happened = category_odds(ranked, *limits), category_odds(truth[..., None], *limits)
    for side, chance, outcome in zip(("below", "above"), odds, happened, strict=True):
        found[f"brier_{side}"] = (chance - outcome) ** 2 * has_limits
    for number in range(PROBABILITY_BINS):
        inside = [probability_bin(chance, PROBABILITY_BINS) == number for chance in odds]
        found[f"bin_{number}"] = np.mean(inside, axis=0) * has_limits
        found[f"miss_{number}"] = np.mean(np.subtract(odds, happened) * inside, axis=0)
    return found


def _correlation(m: Means, _: Means) -> Floats:
    variances = [
        np.where(m[x * 2] - m[x] ** 2 > 1e-12 * m[x * 2], m[x * 2] - m[x] ** 2, np.nan) for x in "fo"
    ]
    correlation = (m["fo"] - m["f"] * m["o"]) / np.sqrt(variances[0] * variances[1])
    return np.where(m["count"] >= 5, correlation, np.nan)  # two points always lie on a line


def _rps(m: Means) -> Floats:
    return m["brier_below"] + m["brier_above"]  # for three categories, the two outer Brier scores


def _reliability(m: Means, _: Means) -> Floats:
    """Murphy's reliability term of the Brier score, over both kinds of event. Zero is perfect."""
    terms = [m[f"miss_{k}"] ** 2 / np.maximum(m[f"bin_{k}"], 1e-12) for k in range(PROBABILITY_BINS)]
    return np.sum(terms, axis=0)


# Each takes the means of a model's statistics, and those of the climatology's.
SCORES: dict[str, Callable[[Means, Means], Floats]] = {
    "correlation": _correlation,
    "rmse": lambda m, _: np.sqrt(m["squared"]),
    "mae": lambda m, _: m["absolute"],
    "bias": lambda m, _: m["f"] - m["o"],
    "nrmse": lambda m, _: np.sqrt(m["squared"]) / m["range"],
    "crps": lambda m, _: m["crps"],
    "crpss": lambda m, climate: 1 - m["crps"] / climate["crps"],
    "rps": lambda m, _: _rps(m),
    "rpss": lambda m, climate: 1 - _rps(m) / _rps(climate),
    "bss_above": lambda m, climate: 1 - m["brier_above"] / climate["brier_above"],
    "bss_below": lambda m, climate: 1 - m["brier_below"] / climate["brier_below"],
    "reliability": _reliability,
    "coverage_50": lambda m, _: m["inside_50"],
    "coverage_80": lambda m, _: m["inside_80"],
    "coverage_95": lambda m, _: m["inside_95"],
}
