"""The skill of link strength and of c2, with intervals from resampling blocks of years."""

import numpy as np

from tradewind import timeline
from tradewind.evaluate.scores import roc_rates
from tradewind.evaluate.significance import SURROGATES, Bootstrap, block_years, phase_shifted
from tradewind.precursors.forecast.alarms import ThresholdAlarm
from tradewind.studies.claims import Estimate
from tradewind.studies.resampling import Gain, Resamples
from tradewind.timeline import Floats, Months

# Months from January of an onset year: July–December of the year before, and the event's December–May.
BEFORE, DURING = range(-6, 0), range(11, 17)
PLACEBO = "The same rule on series with S’s spectrum and random phases"


def alarm_skill(alarm: ThresholdAlarm, values: Floats, seed: int) -> dict[str, Gain]:
    """Two scores of the alarms, each beside a placebo that keeps the skill of the condition on the ONI.

    ``peirce`` is the hit rate minus the false-alarm rate. ``all_clear`` is how much more often "no onset" is
    right than it would be in any year. There are none if no year can be scored.
    """
    signals, onsets = alarm.signals(values), alarm.issues.onsets
    if not (is_scored := np.isfinite(signals + onsets)).any():
        return {}
    random, anomalies = np.random.default_rng(seed), np.nan_to_num(values - np.nanmean(values))[:, None]
    level = np.where(np.isnan(values), np.nan, np.nanmean(values))
    surrogates = (phase_shifted(anomalies, random.random(anomalies.shape))[:, 0] for _ in range(SURROGATES))
    placebo = np.mean([np.nan_to_num(alarm.signals(level + each)) for each in surrogates], axis=0)
    alarms, onsets = np.column_stack([signals, placebo])[is_scored], onsets[is_scored]
    years = Resamples.of_years(alarm.issues.years[is_scored])
    peirce = np.subtract(*roc_rates(alarms, onsets, years.counts)).T
    right = [years.mean(onsets == 0, where=1 - each) for each in alarms.T]
    return {
        "peirce": years.gain(peirce[0], np.zeros(1), peirce[1], PLACEBO),
        "all_clear": years.gain(right[0], years.mean(onsets == 0), right[1], PLACEBO),
    }


def around_onsets(values: Floats, months: Months, onset_years: np.ndarray) -> list[Estimate]:
    """The mean anomaly of the series `BEFORE` an onset and `DURING` the event, if it spans any."""
    anomalies, januaries = values - np.nanmean(values), timeline.month_of(onset_years)
    januaries = januaries[(januaries + BEFORE[0] >= months[0]) & (januaries + DURING[-1] <= months[-1])]
    if not len(januaries):
        return []
    events = Resamples(np.arange(len(januaries)), Bootstrap(block=1))
    means = (
        np.array([np.nanmean(anomalies[np.isin(months - january, window)]) for january in januaries])
        for window in (BEFORE, DURING)
    )
    return [events.estimate(events.mean(each)) for each in means]


def mean_over_years(values: Floats, years: np.ndarray) -> Estimate:
    """The mean of values that fall in those years."""
    resamples = _by_year(years)
    return resamples.estimate(resamples.mean(values))


def correlation_lead(first: Floats, second: Floats, outcome: Floats, years: np.ndarray) -> Estimate:
    """How much better the first series correlates with the outcome than the second."""
    resamples = _by_year(years)
    return resamples.estimate(resamples.correlation(first, outcome) - resamples.correlation(second, outcome))


def _by_year(years: np.ndarray) -> Resamples:
    """For several values in each year, which are drawn together."""
    return Resamples(years, Bootstrap(block=block_years(len(np.unique(years)))))
