"""Scores of a forecast that is a yes or a no, such as an alarm for the onset of El Niño."""

from functools import reduce
from math import comb
from typing import NamedTuple, Self

import numpy as np

from tradewind.timeline import Floats


class ContingencyTable(NamedTuple):
    """The counts of a record of yes-or-no forecasts.

    Attributes
    ----------
    cases
        The forecasts that were scored.
    events
        The cases in which the event occurred.
    hits
        The alarms that an event followed.
    false_alarms
        The alarms that no event followed.
    """

    cases: int
    events: int
    hits: int
    false_alarms: int

    @classmethod
    def of(cls, alarms: Floats, occurred: Floats) -> Self:
        """Count the cases of two series of ones and zeros, leaving out those where either is NaN."""
        is_paired = np.isfinite(alarms + occurred)
        alarm, event = alarms[is_paired] == 1, occurred[is_paired] == 1
        return cls(len(alarm), int(event.sum()), int((alarm & event).sum()), int((alarm & ~event).sum()))

    @property
    def peirce_score(self) -> float:
        """The hit rate minus the false-alarm rate."""
        return self.hits / max(self.events, 1) - self.false_alarms / max(self.cases - self.events, 1)

    def guessing_p(self, alarm_rate: float | None = None) -> float:
        """The probability that random alarms reach at least this Peirce score.

        By default the guesser raises alarms as often as the forecasts did. An ``alarm_rate`` equal to the
        share of events passes noise too often for a method whose alarms are more frequent than events.
        """
        if alarm_rate is None:
            alarm_rate = (self.hits + self.false_alarms) / max(self.cases, 1)
        non_events = self.cases - self.events
        hits, false_alarms = np.arange(self.events + 1)[:, None], np.arange(non_events + 1)
        probability = np.outer(_binomial(self.events, alarm_rate), _binomial(non_events, alarm_rate))
        is_as_good = (hits - self.hits) * non_events >= (false_alarms - self.false_alarms) * self.events
        return float(probability[is_as_good].sum())

    def fisher_p(self) -> float:
        """The one-sided p-value of Fisher's exact test."""
        alarms, non_events = self.hits + self.false_alarms, self.cases - self.events
        ways = (
            comb(self.events, hits) * comb(non_events, alarms - hits) for hits in range(self.hits, alarms + 1)
        )
        return sum(ways) / comb(self.cases, alarms)


def _binomial(trials: int, chance: float) -> Floats:
    """The probability of each number of successes. Importing `scipy.stats` would take far longer."""
    return reduce(np.convolve, [np.array([1 - chance, chance])] * trials, np.ones(1))


def roc_rates(alarms: Floats, occurred: Floats, weights: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """The hit rate and the false-alarm rate at each threshold, which are the points of a ROC curve.

    ``alarms`` holds ones and zeros as ``(case, threshold)``. ``occurred`` and ``weights`` have the cases on
    their last axis, and any axes before it come first in the results.
    """

    def alarm_rate(outcome: int) -> Floats:
        cases = (weights * (occurred == outcome)).astype(np.float32)
        return (cases @ alarms).astype(float) / np.maximum(cases.sum(axis=-1, keepdims=True), 1)

    return alarm_rate(1), alarm_rate(0)
