"""Alarms from a series that rises through a threshold, and the learning of that threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError
from tradewind.evaluate.scores import roc_rates
from tradewind.precursors.forecast.issues import SEASON_DELAY, Issues
from tradewind.prepare.episodes import WARM, spells
from tradewind.timeline import Floats

RULES = ("i", "ii")
RESOLUTION = 0.001  # between the thresholds that are tried
MAX_RANGE = 20  # no precursor varies so much, but one with a code for missing values does
MIN_YEARS, MIN_ONSETS = 15, 3
MIN_COVER = 0.8  # the share of its values that a year needs, for the lack of an alarm to count
CHECK_STEP = 10  # days between the dates on which a daily series is checked
MONTHLY_STEP, YEARLY_STEP = 20, 300  # days: a series with longer steps counts as monthly, or as yearly
DAYS_IN_MONTH = 30.4


def median_step(dates: np.ndarray) -> float:
    """Return the median days between dates. A single date counts as yearly."""
    return float(np.median(np.diff(dates) / np.timedelta64(1, "D"))) if len(dates) > 1 else 365.0


def at_check_dates(series: xr.DataArray) -> xr.DataArray:
    """Keep every tenth day of a daily series, which would otherwise cross a threshold too often.

    The result notes its step in the attribute ``step_days``. It and any part of it then pass through here
    unchanged, so that every issue treats the series alike.
    """
    if "step_days" in series.attrs:
        return series
    if median_step(series.dropna("time")["time"].values) > 2 * median_step(series["time"].values):
        series = series.dropna("time")  # a sparse column of a daily table
    if (step := median_step(series["time"].values)) <= CHECK_STEP / 2:
        stamps = Stamps.of(series["time"].values)
        days = timeline.day_numbers(stamps.months, stamps.days)
        series = series[np.diff(days // CHECK_STEP, append=(days[-1] + step) // CHECK_STEP) > 0]
    return series.assign_attrs(step_days=median_step(series["time"].values))


@dataclass(frozen=True, eq=False)
class ThresholdAlarm:
    """Raises an alarm when a series rises through a threshold while the newest season is under 0.5 K.

    The methods take the series' values, so that one instance serves its surrogates too.

    Attributes
    ----------
    issues
        The outlooks for which alarms are wanted.
    dates, step
        The dates on which the series is checked, and the days between them.
    rule
        Under ``"ii"`` an alarm lapses if the index reaches 0.5 K later that year; under ``"i"`` it stands.
        As in the paper, the threshold is always learned under rule i.
    learning_years
        The first and last year to learn the threshold on. With None, each issue learns on all earlier years.
    threshold
        A fixed threshold, in place of a learned one.
    """

    issues: Issues
    dates: np.ndarray
    step: float
    rule: str = "ii"
    learning_years: tuple[int, int] | None = None
    threshold: float | None = None

    def values_of(self, series: xr.DataArray) -> Floats:
        """Return the values that the other methods take, which are those on the check dates."""
        return at_check_dates(series).values

    def signals(self, values: Floats) -> Floats:
        """Return 1 for each year with an alarm, 0 for one without, and NaN for one with no forecast."""
        thresholds = self.thresholds(values)
        alarm_years = timeline.year_of(timeline.months_of(self.alarm_dates(values, thresholds)))
        has_alarm = np.isin(self.issues.years, alarm_years)
        return np.where(np.isfinite(thresholds) & (has_alarm | self._is_watched(values)), has_alarm, np.nan)

    def thresholds(self, values: Floats) -> Floats:
        """Return each issue's threshold, or NaN where it has too little to learn from."""
        if self.threshold is not None:
            return np.where(self._may_forecast, self.threshold, np.nan)
        grid = self.candidates(values)
        return best_intervals(self.rule_i.alarms(values, grid), self.labels(values), grid).mean(axis=1)

    def alarm_dates(self, values: Floats, thresholds: Floats) -> np.ndarray:
        """Return the date of the first alarm in each year that has one, at that year's threshold."""
        levels = thresholds[self._rows.clip(0, len(thresholds) - 1)]
        is_alarm = self._is_allowed & (self._previous(values) < levels) & (levels <= values)
        return self.dates[is_alarm][np.unique(self._rows[is_alarm], return_index=True)[1]]

    def alarms(self, values: Floats, thresholds: Floats) -> Floats:
        """Return 1 where a year has an alarm, as ``(year, threshold)``, for thresholds in rising order."""
        previous = self._previous(values)
        rises = self._is_allowed & (values > previous)
        # Each rise passes a run of thresholds. Marking the run's two ends and summing fills it in.
        edges = np.zeros((len(self.issues.years), len(thresholds) + 1), np.int32)
        for ends, sign in ((previous, 1), (values, -1)):
            np.add.at(edges, (self._rows[rises], thresholds.searchsorted(ends[rises], side="right")), sign)
        return (edges.cumsum(axis=1)[:, :-1] > 0).astype(np.float32)

    def candidates(self, values: Floats) -> Floats:
        """Return the thresholds to try, which span the series."""
        low, high = np.nanmin([self._previous(values), values]), np.nanmax(values)
        if high - low > MAX_RANGE:
            raise InputError(f"A precursor cannot run from {low:g} to {high:g}. Check its missing values.")
        return np.arange(np.floor(low / RESOLUTION), high / RESOLUTION + 1) * RESOLUTION

    def labels(self, values: Floats) -> Floats:
        """Return the onsets that each issue may learn from, as ``(issue, year)``, and otherwise NaN."""
        years = self.issues.years
        first, last = self.learning_years or (years[0], years[-1])
        is_usable = self._is_watched(values) & (years >= first) & (years <= last)
        is_training = is_usable & (years < years[:, None]) & self._may_forecast[:, None]
        return np.where(is_training, self.issues.known_onsets, np.nan)

    @cached_property
    def rule_i(self) -> Self:
        """The same alarm under rule i."""
        return replace(self, rule="i")

    @cached_property
    def _may_forecast(self) -> np.ndarray:
        """Which issues come after the learning years."""
        return self.issues.years > (self.learning_years[1] if self.learning_years else -1)

    @cached_property
    def _months(self) -> np.ndarray:
        return timeline.months_of(self.dates)

    @cached_property
    def _rows(self) -> np.ndarray:
        """The number of the issue that watches each date."""
        return timeline.year_of(self._months) - self.issues.years[0]

    @cached_property
    def _is_allowed(self) -> np.ndarray:
        """The dates on which a rise counts as an alarm."""
        months, years, seasons = self._months, timeline.year_of(self._months), self.issues.seasons
        inits = timeline.month_of(years + 1) + self.issues.offset
        is_allowed = (seasons.at(months - SEASON_DELAY) < WARM) & (months < inits)
        if self.rule == "ii":
            later = months[:, None] + np.arange(-1, 12)
            is_allowed &= ~((seasons.at(later) >= WARM) & (later <= inits[:, None] - SEASON_DELAY)).any(1)
        return is_allowed & np.isin(years, self.issues.years)

    def _previous(self, values: Floats) -> Floats:
        """Return the value before each. A yearly one rises from zero, so that its level alone decides."""
        return np.zeros(len(values)) if self.step > YEARLY_STEP else np.append(np.nan, values[:-1])

    def _is_watched(self, values: Floats) -> np.ndarray:
        """Return the years with most of their values, including one shortly before the issue."""
        starts, stops = timeline.month_of(self.issues.years), self.issues.watched_until
        months = self._months[np.isfinite(values + self._previous(values))]
        recent = stops - (2 if self.step > MONTHLY_STEP else 1)
        first, first_recent, stop = months.searchsorted([starts, recent, stops])
        needed = np.floor(MIN_COVER * ((stops - starts) * DAYS_IN_MONTH / self.step))
        return (stop - first >= needed) & (stop > first_recent) & np.isfinite(self.issues.newest)


def has_enough(labels: Floats) -> np.ndarray:
    """Return whether the years on the last axis are enough to learn a threshold from."""
    return (np.isfinite(labels).sum(axis=-1) >= MIN_YEARS) & ((labels == 1).sum(axis=-1) >= MIN_ONSETS)


def best_intervals(alarms: Floats, labels: Floats, grid: Floats, weights: Floats | float = 1.0) -> Floats:
    """Find the widest run of thresholds with the highest Peirce score, for each row of ``labels``.

    ``alarms`` is ``(year, threshold)`` and ``labels`` is ``(row, year)``. The result holds each run's lowest
    and highest threshold. It is NaN where the years are too few, or no threshold beats chance.
    """
    scores = np.subtract(*roc_rates(alarms, labels, weights))
    highest = scores.max(axis=1)
    # In the flattened rows, each followed by a false value, no run goes on into the next row.
    is_best = np.pad(scores > highest[:, None] - 1e-9, [(0, 0), (0, 1)])
    starts, stops = spells(is_best.ravel()).T
    rows, first = np.divmod(starts, is_best.shape[1])
    widest_first = np.lexsort((starts - stops, rows))
    chosen = widest_first[rows.searchsorted(np.arange(len(labels)))]
    intervals = grid[np.column_stack([first, first + stops - starts - 1])[chosen]]
    intervals[~(has_enough(labels) & (highest > 1e-9))] = np.nan
    return intervals
