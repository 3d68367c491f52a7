"""El Niño and La Niña episodes by the five-season rule, and what was known of them at each time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.indices import ENSO
from tradewind.inputs import Inputs, Table
from tradewind.timeline import Floats, Months

MIN_SEASONS = 5
WARM = ENSO.threshold


@dataclass(frozen=True)
class Seasons:
    """Three-month means, rounded to one decimal as NOAA rounds them before it counts episodes.

    ``values`` has one for each month, and the first is centred on the month ``first``.
    """

    first: int
    values: Floats

    @classmethod
    def of(cls, data: Inputs, series: str) -> Seasons:
        """Take the seasons of a monthly or a seasonal index."""
        table, is_seasonal = data.table([series]), data.window(series) == 3
        means = table.values[:, 0] if is_seasonal else timeline.period_means(table.values[:, 0], 3, 1)
        rounded = np.floor(means * 10 + 0.5 + 1e-5) / 10  # a half goes up, so −0.45 is −0.4
        return cls(table.first + (-1 if is_seasonal else 1), rounded)

    def at(self, centres: Months) -> Floats:
        """Return the seasons centred on those months, with NaN outside the record."""
        return Table(self.first, self.values[:, None]).at(centres)[..., 0]

    def before(self, init: int) -> Seasons:
        """Keep the seasons that had ended when the month ``init`` began."""
        return Seasons(self.first, self.values[: max(init - 1 - self.first, 0)])

    @cached_property
    def _runs(self) -> tuple[Floats, np.ndarray, np.ndarray]:
        """Each season's sign, with NaN added at both ends; and the starts and stops of runs of one sign."""
        signs = np.pad(np.sign(self.values) * (np.abs(self.values) >= WARM), 1, constant_values=np.nan)
        edges = np.flatnonzero(signs[1:] != signs[:-1]) + 1
        return signs, edges[:-1], edges[1:]

    @cached_property
    def phases(self) -> Seasons:
        """1 in an El Niño, −1 in a La Niña and otherwise 0; NaN in a run that may yet become an episode."""
        signs, starts, stops = self._runs
        is_open = np.isnan(signs[starts - 1] + signs[stops]) & (signs[starts] != 0)
        phases = np.where(stops - starts >= MIN_SEASONS, signs[starts], np.where(is_open, np.nan, 0))
        return Seasons(self.first, np.repeat(phases, stops - starts))

    def onsets(self, years: np.ndarray) -> Floats:
        """Return 1 where an El Niño's first season is centred in the year, else 0; or NaN if undecided."""
        months = timeline.month_of(years)[:, None] + np.arange(-1, 12)  # with the December before
        phases = self.phases.at(months)
        begins = ((phases[:, 1:] == 1) & (phases[:, :-1] < 1)).any(axis=1)
        # A cold spell of unknown length cannot hide an onset.
        may_be_warm = np.isnan(phases) & ~(self.at(months) < WARM)
        is_open = may_be_warm[:, 1:].any(axis=1) | (may_be_warm[:, 0] & (phases[:, 1] == 1))
        return np.where(begins, 1, np.where(is_open, np.nan, 0))

    def peaks(self, years: np.ndarray) -> Floats:
        """Return the peak of the first El Niño that began in each year, once it is over; otherwise NaN."""
        signs, starts, stops = self._runs
        has_ended = (stops - starts >= MIN_SEASONS) & (signs[starts] == 1) & np.isfinite(signs[stops])
        peaks: dict[int, float] = {}
        for start, stop in zip(starts[has_ended] - 1, stops[has_ended] - 1, strict=True):
            peaks.setdefault(timeline.year_of(self.first + start), self.values[start:stop].max())
        return np.where(self.onsets(years) == 1, [peaks.get(year, np.nan) for year in years.tolist()], np.nan)

    def winters(self, years: np.ndarray) -> Floats:
        """Return the phase of the November–January that begins in each year."""
        return self.phases.at(timeline.month_of(years, timeline.DECEMBER))


def spells(flags: ArrayLike) -> np.ndarray:
    """Return where each run of true values starts and stops, as ``(run, 2)``."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
