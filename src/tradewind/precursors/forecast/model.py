"""The year-ahead method as a model: it is fitted to the history before an issue, and gives three odds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import xarray as xr

from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.precursors.forecast.alarms import RULES, ThresholdAlarm, at_check_dates
from tradewind.precursors.forecast.issues import Issues
from tradewind.precursors.forecast.magnitude import EntropyAlarm
from tradewind.precursors.forecast.odds import Analogues, LaNinaLogit
from tradewind.runtime.checks import check_choice
from tradewind.timeline import Floats

SERIES = {"links": "link_strength", "entropy": "entropy", "percolation": "c2"}  # each precursor's input
MIN_FORECASTS = 5  # earlier ones, before a precursor counts in the odds


class Predictors(NamedTuple):
    """The state of the index at each issue, and each precursor's signal as that issue saw it."""

    target: str
    issues: Issues
    signals: dict[str, Floats]

    def before(self, month: int) -> Predictors:
        """Keep the issues up to the start of that month."""
        issues = self.issues.before(month)
        signals = {kind: signal[: len(issues.years)] for kind, signal in self.signals.items()}
        return Predictors(self.target, issues, signals)


@dataclass(frozen=True)
class Annual:
    """The odds of La Niña, neutral and El Niño for November–January, from the end of the year before.

    Each precursor gives a signal in each year: an alarm for an onset of El Niño, or none. The odds are
    the shares of the winters that followed the same signals before. The model reads its target and any of
    ``link_strength``, ``entropy`` and ``c2``. `tradewind.annual` issues its outlook.

    Parameters
    ----------
    rule
        Under ``"ii"`` an alarm lapses if the index reaches 0.5 K later that year; under ``"i"`` it stands.
    learn
        The first and last year to learn thresholds on. With None, each issue learns on all earlier years.
    threshold
        A fixed threshold for link strength, in place of a learned one.

    References
    ----------
    Ludescher et al. (2025), "Climate network and complexity approach predict neutral ENSO event for 2025",
    arXiv:2502.00643.
    """

    name: ClassVar[str] = "annual"
    model_kind: ClassVar[str] = "annual"
    rule: str = "ii"
    learn: tuple[int, int] | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, RULES)

    def fit(self, history: Inputs, task: Task) -> FittedAnnual:
        """Learn from the years in the history. Of the task, only the first target is used."""
        return self.fit_predictors(self.predictors(history, task.targets[0]))

    def fit_predictors(self, training: Predictors) -> FittedAnnual:
        """As `fit`, from predictors that are computed already."""
        return FittedAnnual(self, training, LaNinaLogit.fit(training.issues.autumn, training.issues.winters))

    def predictors(self, history: Inputs, target: str) -> Predictors:
        """Compute the predictors of every issue up to the history's end, in one batch.

        No issue's predictors may depend on data from after it. The hindcast checks that.
        """
        issues, signals = Issues.up_to(history, target), {}
        for kind, name in SERIES.items():
            if name in history and len(series := history[name]) > 1:
                alarm = self.alarm(kind, issues, series)
                signals[kind] = alarm.signals(alarm.values_of(series))
            elif name in history:  # it has not begun yet
                signals[kind] = np.full(len(issues.years), np.nan)
        return Predictors(target, issues, signals)

    def alarm(self, kind: str, issues: Issues, series: xr.DataArray) -> ThresholdAlarm | EntropyAlarm:
        """Return the rule that turns that kind of precursor's series into signals."""
        if kind == "entropy":
            return EntropyAlarm(issues)
        series, threshold = at_check_dates(series), self.threshold if kind == "links" else None
        dates = series["time"].values
        return ThresholdAlarm(issues, dates, series.step_days, self.rule, self.learn, threshold)


@dataclass(frozen=True)
class FittedAnnual:
    """The training years with their signals and winters, and the regression for La Niña."""

    model: Annual
    training: Predictors
    la_nina: LaNinaLogit

    def predict(self, history: Inputs) -> Floats:
        """Return the odds of La Niña, neutral and El Niño, as issued at the history's end."""
        return self.analogues(self.model.predictors(history, self.training.target)).odds()

    def analogues(self, predictors: Predictors) -> Analogues:
        """Find the training years that resemble the last issue of those predictors."""
        past, is_quiet = self.training.issues, bool(predictors.issues.is_quiet[-1])
        same_state = np.isfinite(past.winters + past.newest) & (past.is_quiet == is_quiet)
        same_signal = {}
        for kind, earlier in self.training.signals.items():
            signal = predictors.signals.get(kind, [np.nan])[-1]
            # With an El Niño under way there is no onset to warn of, so no precursor counts.
            if is_quiet and np.isfinite(signal) and np.isfinite(earlier[same_state]).sum() >= MIN_FORECASTS:
                same_signal[kind] = same_state & (earlier == signal)
        autumn = float(predictors.issues.autumn[-1])
        return Analogues(past.winters, same_state, same_signal, is_quiet, autumn, self.la_nina)
