"""The skill of link strength and of c2, with intervals from resampling blocks of years."""

from collections.abc import Callable

import numpy as np

from tradewind import timeline
from tradewind.evaluate.scores import correlation, roc_rates
from tradewind.evaluate.significance import SURROGATES, Bootstrap, block_years, phase_shifted
from tradewind.precursors.forecast.alarms import ThresholdAlarm
from tradewind.timeline import Floats, Months

# Months from January of an onset year: July–December of the year before, and the event's December–May.
BEFORE, DURING = range(-6, 0), range(11, 17)


def alarm_skill(alarm: ThresholdAlarm, values: Floats, seed: int) -> dict[str, Floats]:
    """Two scores, each as ``(gain, the placebo's gain, the first beyond the second)`` with its interval.

    ``peirce`` is the hit rate minus the false-alarm rate. ``all_clear`` is how much more often "no onset" is
    right than it would be in any year. The placebo applies the same rule to series with the same spectrum
    and random phases, so it keeps whatever skill the condition on the ONI has.
    """
    random, anomalies = np.random.default_rng(seed), np.nan_to_num(values - np.nanmean(values))[:, None]
    level = np.where(np.isnan(values), np.nan, np.nanmean(values))
    surrogates = (
        level + phase_shifted(anomalies, random.random(anomalies.shape))[:, 0] for _ in range(SURROGATES)
    )
    placebo = np.mean([np.nan_to_num(alarm.signals(each)) for each in surrogates], axis=0)
    signals, onsets = alarm.signals(values), alarm.issues.onsets
    is_scored = np.isfinite(signals + onsets)
    alarms, onsets = np.column_stack([signals, placebo])[is_scored], onsets[is_scored]

    def peirce(counts: Floats) -> Floats:
        return np.subtract(*roc_rates(alarms, onsets, counts))

    def all_clear(counts: Floats) -> Floats:
        right = counts * (onsets == 0)
        base_rate = right.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        return right @ (1 - alarms) / np.maximum(counts @ (1 - alarms), 1e-9) - base_rate

    # Each score's two columns become the gain, the placebo's gain and their difference.
    contrasts, years = np.array([[1, 0, 1], [0, 1, -1]]), alarm.issues.years[is_scored]
    return {
        "peirce": over_years(lambda counts: peirce(counts) @ contrasts, years, seed),
        "all_clear": over_years(lambda counts: all_clear(counts) @ contrasts, years, seed),
    }


def around_onsets(values: Floats, months: Months, onset_years: np.ndarray, seed: int) -> Floats:
    """The mean anomaly of the series `BEFORE` an onset and `DURING` the event, each with its interval."""
    anomalies = values - np.nanmean(values)
    januaries = timeline.month_of(onset_years)
    is_inside = (januaries + BEFORE[0] >= months[0]) & (januaries + DURING[-1] <= months[-1])
    means = [
        [np.nanmean(anomalies[np.isin(months - january, window)]) for window in (BEFORE, DURING)]
        for january in januaries[is_inside]
    ]
    return _over_cases(
        _mean_of(np.reshape(means, (-1, 2))), np.arange(len(means)), Bootstrap(block=1, seed=seed)
    )


def mean_over_years(values: Floats, years: np.ndarray, seed: int) -> Floats:
    """The mean of values that fall in those years, with its interval."""
    is_known = np.isfinite(values)
    return over_years(_mean_of(values[is_known, None]), years[is_known], seed)[0]


def correlation_lead(first: Floats, second: Floats, outcome: Floats, years: np.ndarray, seed: int) -> Floats:
    """How much better the first series correlates with the outcome than the second, with its interval."""

    def lead(counts: Floats) -> Floats:
        return (correlation(first, outcome, counts) - correlation(second, outcome, counts))[:, None]

    return over_years(lead, years, seed)[0]


def over_years(statistics: Callable[[Floats], Floats], years: np.ndarray, seed: int) -> Floats:
    """Rows of a value and its limits. ``statistics`` turns ``(resample, case)`` counts into columns."""
    return _over_cases(statistics, years, Bootstrap(block=block_years(len(np.unique(years))), seed=seed))


def _over_cases(statistics: Callable[[Floats], Floats], times: np.ndarray, bootstrap: Bootstrap) -> Floats:
    if not len(times):
        return np.full((statistics(np.empty((0, 0))).shape[1], 3), np.nan)
    draws = statistics(bootstrap.counts(times))
    return np.column_stack(
        [draws[0], *bootstrap.interval(draws[1:], np.full(draws.shape[1], np.ptp(times) + 1))]
    )


def _mean_of(values: Floats) -> Callable[[Floats], Floats]:
    return lambda counts: counts @ values / np.maximum(counts.sum(axis=1, keepdims=True), 1)
