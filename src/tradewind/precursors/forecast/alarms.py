"""Alarms from a series that passes a threshold, and the learning of that threshold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tradewind import timeline
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError
from tradewind.precursors.forecast.hindcast import AnnualHindcast
from tradewind.prepare.episodes import WARM, spells
from tradewind.timeline import Floats

RULES = ("i", "ii")
RESOLUTION = 0.001
MIN_YEARS, MIN_ONSETS = 15, 3
CHECKED_EVERY = 10  # days


def thinned(dates: np.ndarray, values: Floats) -> np.ndarray:
    """The rows to look at. A daily series would cross too often, so each ten days give one."""
    rows = np.arange(len(dates))
    if usual_step(dates[np.isfinite(values)]) > 2 * usual_step(dates):  # a sparse column of a daily table
        rows = rows[np.isfinite(values)]
    if (step := usual_step(dates[rows])) > CHECKED_EVERY / 2:
        return rows
    stamps = Stamps.of(dates[rows])
    days = timeline.day_numbers(stamps.months, stamps.days)
    return rows[np.diff(days // CHECKED_EVERY, append=(days[-1] + step) // CHECKED_EVERY) > 0]


def usual_step(dates: np.ndarray) -> float:
    return float(np.median(np.diff(dates) / np.timedelta64(1, "D"))) if len(dates) > 1 else 365.0


@dataclass(frozen=True)
class Crossing:
    """An alarm is a rise through the threshold while the newest ONI is under 0.5 (rule i).

    Under rule ii it lapses if the ONI reaches 0.5 later that year. The threshold is ``fixed``; or is learned
    on the alarm years of ``learning``; or else anew for each year, on all the years before it. As in
    the paper, it is learned under rule i.
    """

    replay: AnnualHindcast
    dates: np.ndarray
    rule: str = "ii"
    learning: tuple[int, int] | None = None
    fixed: float | None = None

    @cached_property
    def plain(self) -> Crossing:
        return replace(self, rule="i")

    @cached_property
    def _months(self) -> np.ndarray:
        return timeline.months_of(self.dates)

    @cached_property
    def _may_sound(self) -> np.ndarray:
        months, seasons = self._months, self.replay.seasons
        inits = 12 * (months // 12 + 1) + self.replay.cut
        allowed = (
            (seasons.at(months - 2) < WARM) & (months < inits) & np.isin(months // 12, self.replay.years)
        )
        if self.rule == "ii":
            later = months[:, None] + np.arange(-1, 12)
            allowed &= ~((seasons.at(later) >= WARM) & (later <= inits[:, None] - 2)).any(axis=1)
        return allowed

    def _before(self, values: Floats) -> Floats:
        """A yearly value has no course to follow, so its level alone decides."""
        return np.zeros(len(values)) if usual_step(self.dates) > 300 else np.append(np.nan, values[:-1])

    def is_watched(self, values: Floats) -> np.ndarray:
        """The years through which the series ran, up to the last month that the issue could see."""
        step, years = usual_step(self.dates), self.replay.years
        stops = np.minimum(self.replay.inits, 12 * years + 12)
        months = self._months[np.isfinite(values) & ~np.isnan(self._before(values))]
        opening, late, closing = (
            months.searchsorted(at) for at in (12 * years, stops - 1 - (step > 20), stops)
        )
        expected = (stops - 12 * years) * 30.4 / step
        return (
            (closing - opening >= np.floor(0.8 * expected))
            & (closing > late)
            & np.isfinite(self.replay.newest)
        )

    def alarms(self, values: Floats, thresholds: Floats) -> Floats:
        """1 for a year with an alarm, as ``(year, threshold)``, for rising thresholds."""
        before = self._before(values)
        rises = self._may_sound & (values > before)
        rows = self._months[rises] // 12 - self.replay.years[0]
        edges = np.zeros((len(self.replay.years), len(thresholds) + 1), np.int32)
        for ends, sign in ((before, 1), (values, -1)):
            np.add.at(edges, (rows, thresholds.searchsorted(ends[rises], side="right")), sign)
        return (edges.cumsum(axis=1)[:, :-1] > 0).astype(np.float32)

    def alarm_dates(self, values: Floats, by_year: Floats) -> np.ndarray:
        """The first crossing in each year that has one, of that year's threshold."""
        levels = by_year[(self._months // 12 - self.replay.years[0]).clip(0, len(by_year) - 1)]
        dates = self.dates[self._may_sound & (self._before(values) < levels) & (levels <= values)]
        return dates[np.unique(timeline.months_of(dates) // 12, return_index=True)[1]]

    def candidates(self, values: Floats) -> Floats:
        low, high = np.nanmin([self._before(values), values]), np.nanmax(values)
        if high - low > 20:
            raise InputError(
                f"A precursor runs from {low:g} to {high:g}, which none can. Check its missing values."
            )
        return np.arange(np.floor(low / RESOLUTION), high / RESOLUTION + 1) * RESOLUTION

    def lessons(self, values: Floats) -> Floats:
        """As ``(issue, year)``: the outcomes that each issue may learn from, and otherwise NaN."""
        years = self.replay.years
        first, last = self.learning or (years[0], years[-1])
        is_used = self.is_watched(values) & (years >= first) & (years <= last) & (years < years[:, None])
        if self.learning:
            is_used &= years[:, None] > last
        return np.where(is_used, self.replay.known_onsets, np.nan)

    def thresholds(self, values: Floats) -> Floats:
        """The one that each issue uses; NaN where it has too little to learn from."""
        if self.fixed is not None:
            return np.where(self.replay.years > (self.learning or (0, -1))[1], self.fixed, np.nan)
        grid = self.candidates(values)
        return best_intervals(self.lessons(values), self.plain.alarms(values, grid), grid).mean(axis=1)

    def signals(self, values: Floats) -> Floats:
        """For each year: 1 for an alarm, 0 for none, and NaN for no forecast."""
        by_year = self.thresholds(values)
        sounded = np.isin(self.replay.years, timeline.months_of(self.alarm_dates(values, by_year)) // 12)
        return np.where(np.isfinite(by_year) & (sounded | self.is_watched(values)), sounded, np.nan)


def rates(outcomes: Floats, alarms: Floats, weights: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """The ROC's hit and false-alarm rates. ``outcomes`` has years last, and ``alarms`` has them first."""
    onsets, others = ((weights * (outcomes == kind)).astype(np.float32) for kind in (1, 0))
    hits, false = (
        (side @ alarms).astype(float) / np.maximum(side.sum(-1, keepdims=True), 1)
        for side in (onsets, others)
    )
    return hits, false


def best_intervals(outcomes: Floats, alarms: Floats, grid: Floats, weights: Floats | float = 1.0) -> Floats:
    """For each row of outcomes, the widest run of thresholds with the most hit rate less false-alarm rate."""
    intervals = np.full((len(outcomes), 2), np.nan)
    years, onsets = np.isfinite(outcomes).sum(axis=1), (outcomes == 1).sum(axis=1)
    is_enough = (years >= MIN_YEARS) & (onsets >= MIN_ONSETS)
    scores = np.subtract(*rates(outcomes, alarms, weights))
    for row in np.flatnonzero(is_enough & (scores.max(axis=1) > 1e-9)):
        runs = spells(scores[row] > scores[row].max() - 1e-9)
        start, stop = runs[np.diff(runs).argmax()]
        intervals[row] = grid[start], grid[stop - 1]
    return intervals
