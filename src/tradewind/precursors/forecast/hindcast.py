"""The year-ahead outlook as each earlier year would have seen it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tradewind.prepare.episodes import WARM, Seasons
from tradewind.timeline import Floats, Months


@dataclass(frozen=True)
class AnnualHindcast:
    """The same outlook, issued once for each of the ``years`` in which precursors are watched.

    Each is issued ``cut`` months after the January that follows: at 0 with October–December as the newest
    season, at 1 with November–January, and below 0 before the year is out.
    """

    seasons: Seasons
    years: np.ndarray
    cut: int = 1

    @property
    def inits(self) -> Months:
        return 12 * (self.years + 1) + self.cut

    @cached_property
    def views(self) -> list[Seasons]:
        return [self.seasons.before(init) for init in self.inits.tolist()]

    @cached_property
    def known_onsets(self) -> Floats:
        """As ``(issue, year)``: whether an El Niño began the year after, as far as each issue knew."""
        return np.array([view.onsets(self.years + 1) for view in self.views])

    @cached_property
    def known_peaks(self) -> Floats:
        return np.array([view.peaks(self.years + 1) for view in self.views])

    @cached_property
    def onsets(self) -> Floats:
        return self.seasons.onsets(self.years + 1)

    @cached_property
    def newest(self) -> Floats:
        return self.seasons.at(self.inits - 2)

    @cached_property
    def autumn(self) -> Floats:
        """October–December, or the newest season before it."""
        return self.seasons.at(self.inits - 2 - max(self.cut, 0))

    @cached_property
    def is_quiet(self) -> np.ndarray:
        """Where no El Niño is under way, so that one could begin."""
        return self.newest < WARM
