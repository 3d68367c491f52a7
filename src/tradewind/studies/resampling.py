"""Intervals for a study's statistics. Scores from the same resamples can be subtracted, which pairs them."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tradewind.evaluate.scores.continuous import correlation, joint_range
from tradewind.evaluate.significance import Bootstrap, block_years
from tradewind.studies.claims import (
    Claim,
    Estimate,
    Placebo,
    effect_verdict,
    joint_verdict,
    judged_effect,
    no_data,
    with_interval,
)
from tradewind.timeline import Floats


class Gain(NamedTuple):
    """What a change gains, beside its placebo."""

    estimate: Estimate
    placebo: Placebo


class Part(NamedTuple):
    """One effect of a claim that needs several. ``paper`` and ``tolerance`` are as for `effect_verdict`."""

    name: str
    estimate: Estimate | None
    paper: float
    tolerance: float | None = None


class Resamples:
    """A block bootstrap of months or years. Each score has a first axis: the sample, then its resamples."""

    def __init__(self, times: np.ndarray, bootstrap: Bootstrap) -> None:
        self.times, self.bootstrap = times, bootstrap

    @classmethod
    def of_months(cls, months: np.ndarray) -> "Resamples":
        return cls(months, Bootstrap())

    @classmethod
    def of_years(cls, years: np.ndarray) -> "Resamples":
        return cls(years, Bootstrap(block=block_years(len(years))))

    @cached_property
    def counts(self) -> Floats:
        return self.bootstrap.counts(self.times)

    def mean(self, values: np.ndarray, where: np.ndarray | bool = True) -> Floats:
        """The mean along the first axis, of the values that are present at the times chosen."""
        weights = self.counts * where
        total = np.tensordot(weights, np.isfinite(values), 1)
        return np.tensordot(weights, np.nan_to_num(values), 1) / np.where(total > 0, total, np.nan)

    def correlation(self, forecast: Floats, observed: Floats, where: np.ndarray | bool = True) -> Floats:
        return correlation(forecast, observed, self.counts * where)

    def nrmse(self, forecast: Floats, observed: Floats) -> Floats:
        """The range that divides the error is that of the whole sample."""
        return np.sqrt(self.mean((forecast - observed) ** 2)) / joint_range(forecast, observed)

    def estimate(self, scores: Floats) -> tuple[float, float, float]:
        """The sample's score, and the limits of its 95% interval."""
        low, high = self.bootstrap.interval(scores[1:], np.ptp(self.times) + 1)
        return float(scores[0]), float(low), float(high)

    def gain(self, changed: Floats, baseline: Floats, placebo: Floats, name: str) -> Gain:
        """From three scores for which higher is better. ``name`` says what the placebo is."""
        differences = (changed - baseline, placebo - baseline, changed - placebo)
        estimate, *of_placebo = map(self.estimate, differences)
        return Gain(estimate, Placebo(name, *of_placebo))


def judged_gain(claim: str, published: str, gain: Gain | None, least: float) -> Claim:
    """A claim that a change helps, where ``least`` is the smallest gain that matters."""
    estimate, placebo = gain or (None, None)
    return judged_effect(claim, published, estimate, least, placebo=placebo)


def judged_parts(claim: str, published: str, parts: Iterable[Part], preface: str = "") -> Claim:
    """A claim that needs all its parts to hold. ``preface`` opens the words on what was measured."""
    verdicts, words = [], []
    for name, estimate, paper, tolerance in parts:
        if estimate is None or np.isnan(next(iter(estimate))):
            return no_data(claim, published)
        verdicts.append(effect_verdict(estimate, paper, tolerance=tolerance))
        words.append(f"{name} {with_interval(estimate, signed=tolerance is None, digits=2)}")
    return Claim(claim, published, preface + "; ".join(words), joint_verdict(verdicts))
