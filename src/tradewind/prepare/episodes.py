"""El Niño and La Niña episodes by the five-season rule, and what was known of them at each time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.indices import ENSO
from tradewind.inputs import Inputs, Table
from tradewind.timeline import Floats, Months

SEASONS = 5
WARM = ENSO.threshold


class Episode(NamedTuple):
    """From its first season's centre month to its last's. ``sign`` is 1 for El Niño, −1 for La Niña."""

    first: int
    last: int
    sign: int
    peak: float
    is_over: bool


@dataclass(frozen=True)
class Seasons:
    """Three-month means at their centre months, rounded to one decimal as NOAA does before it counts."""

    first: int
    values: Floats

    @classmethod
    def of(cls, data: Inputs, series: str) -> Seasons:
        table, is_seasonal = data.table([series]), data.window(series) == 3
        means = table.values[:, 0] if is_seasonal else timeline.period_means(table.values[:, 0], 3, 1)
        rounded = np.floor(means * 10 + 0.5 + 1e-5) / 10  # a half goes up, so −0.45 is −0.4
        return cls(table.first + (-1 if is_seasonal else 1), rounded)

    def at(self, centres: Months) -> Floats:
        return Table(self.first, self.values[:, None]).at(centres)[..., 0]

    def before(self, init: int) -> Seasons:
        return Seasons(self.first, self.values[: max(init - 1 - self.first, 0)])

    @cached_property
    def _runs(self) -> tuple[Floats, np.ndarray, np.ndarray]:
        """The signs, with NaN at each end; and where each run of one sign starts and stops among them."""
        signs = np.pad(np.sign(self.values) * (np.abs(self.values) >= WARM), 1, constant_values=np.nan)
        edges = np.flatnonzero(signs[1:] != signs[:-1]) + 1
        return signs, edges[:-1], edges[1:]

    @cached_property
    def phases(self) -> Seasons:
        """1 in an El Niño, −1 in a La Niña, else 0; NaN for a short run whose length is not known."""
        signs, starts, stops = self._runs
        is_open = np.isnan(signs[starts - 1] + signs[stops]) & (signs[starts] != 0)
        phases = np.where(stops - starts >= SEASONS, signs[starts], np.where(is_open, np.nan, 0))
        return Seasons(self.first, np.repeat(phases, stops - starts))

    def episodes(self) -> list[Episode]:
        signs, starts, stops = self._runs
        is_episode = (stops - starts >= SEASONS) & (signs[starts] != 0)
        return [
            Episode(
                self.first + start - 1,
                self.first + stop - 2,
                int(signs[start]),
                float(max(self.values[start - 1 : stop - 1], key=abs)),
                bool(np.isfinite(signs[stop])),
            )
            for start, stop in zip(starts[is_episode].tolist(), stops[is_episode].tolist(), strict=True)
        ]

    def onsets(self, years: np.ndarray) -> Floats:
        """1 if an El Niño's first season is centred in that year, 0 if none is, and NaN if undecided."""
        phases = self.phases.at(12 * years[:, None] + np.arange(-1, 12))
        begins = ((phases[:, 1:] == 1) & (phases[:, :-1] < 1)).any(axis=1)
        # A cold spell of unknown length cannot hide an onset.
        may_be_warm = np.isnan(phases) & ~(self.at(12 * years[:, None] + np.arange(-1, 12)) < WARM)
        is_open = may_be_warm[:, 1:].any(axis=1) | (may_be_warm[:, 0] & (phases[:, 1] == 1))
        return np.where(begins, 1, np.where(is_open, np.nan, 0))

    def peaks(self, years: np.ndarray) -> Floats:
        """The highest value of the El Niño that began in each year, once it is over; else NaN."""
        found = {e.first // 12: e.peak for e in reversed(self.episodes()) if e.sign == 1 and e.is_over}
        return np.where(self.onsets(years) == 1, [found.get(year, np.nan) for year in years.tolist()], np.nan)

    def winters(self, years: np.ndarray) -> Floats:
        """The phase in November–January from each year."""
        return self.phases.at(12 * years + 11)


def spells(flags: ArrayLike) -> np.ndarray:
    """Where each run of true values starts and stops, as ``(run, 2)``."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
