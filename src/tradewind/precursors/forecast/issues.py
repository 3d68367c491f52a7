"""The calendar of the year-ahead outlook, and what each year's issue knew of the index."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.prepare.episodes import WARM, Seasons
from tradewind.timeline import FEBRUARY, NOVEMBER, OCTOBER, Floats, Months

SEASON_DELAY = 2  # months from the centre of the newest complete season to the start of a forecast


@dataclass(frozen=True)
class Issues:
    """One outlook a year, each issued in the same calendar month.

    Attributes
    ----------
    seasons
        The index whose episodes are forecast.
    years
        The consecutive years in which precursors are watched. Each issue forecasts the year after.
    offset
        The months from the next January to the issue. It is 0 when October–December is the newest season,
        1 when November–January is, and negative before the watched year has ended.
    """

    seasons: Seasons
    years: np.ndarray
    offset: int = 1

    @classmethod
    def up_to(cls, history: Inputs, target: str) -> Self:
        """Return the issue at the end of the history, and those of all earlier years.

        From October on, an outlook watches the current year. It uses data through the next January, so
        every start from February to September gives the same result.
        """
        year = timeline.year_of(history.end)
        if history.end < timeline.month_of(year, OCTOBER):
            year -= 1
        init = min(history.end, timeline.month_of(year + 1, FEBRUARY))
        years = np.arange(timeline.year_of(history.months_known(target)[0]), year + 1)
        issues = cls(Seasons.of(history, target).before(init), years, init - timeline.month_of(year + 1))
        if np.isnan(issues.newest[-1] + issues.autumn[-1]):
            raise InputError(f"The odds start from the end of {year}, where {target} has a gap. Fill it in.")
        return issues

    def before(self, month: int) -> Self:
        """Keep the issues up to the start of that month, and the seasons that the last of them knew."""
        count = self.inits.searchsorted(month, side="right")
        return type(self)(self.seasons.before(self.inits[count - 1]), self.years[:count], self.offset)

    @cached_property
    def inits(self) -> Months:
        """The first month that each issue has not observed."""
        return timeline.month_of(self.years + 1) + self.offset

    @cached_property
    def watched_until(self) -> Months:
        """The first month of the precursors that each issue does not use."""
        return np.minimum(self.inits, timeline.month_of(self.years + 1))

    @cached_property
    def winter_starts(self) -> Months:
        """The first month of the November–January that each issue forecasts."""
        return timeline.month_of(self.years + 1, NOVEMBER)

    @cached_property
    def newest(self) -> Floats:
        """The newest season at each issue, in K."""
        return self.seasons.at(self.inits - SEASON_DELAY)

    @cached_property
    def autumn_centres(self) -> Months:
        """The centre month of October–December, or of the newest season if the issue comes earlier."""
        return self.watched_until - SEASON_DELAY

    @cached_property
    def autumn(self) -> Floats:
        """The index in that season, in K."""
        return self.seasons.at(self.autumn_centres)

    @cached_property
    def is_quiet(self) -> np.ndarray:
        """Whether the newest season is below the threshold of El Niño, so that one could begin."""
        return self.newest < WARM

    @cached_property
    def onsets(self) -> Floats:
        """Whether an El Niño began in the year after each issue's: 1, 0, or NaN while it is undecided."""
        return self.seasons.onsets(self.years + 1)

    @cached_property
    def winters(self) -> Floats:
        """The phase of the winter that each issue forecasts: −1, 0, 1, or NaN while it is undecided."""
        return self.seasons.winters(self.years + 1)

    @cached_property
    def known_seasons(self) -> list[Seasons]:
        """The index as each issue knew it."""
        return [self.seasons.before(init) for init in self.inits.tolist()]

    @cached_property
    def known_onsets(self) -> Floats:
        """The `onsets` as each issue knew them, as ``(issue, year)``."""
        return np.array([seasons.onsets(self.years + 1) for seasons in self.known_seasons])

    @cached_property
    def known_peaks(self) -> Floats:
        """The peaks of those El Niños that each issue knew to be over, as ``(issue, year)`` in K."""
        return np.array([seasons.peaks(self.years + 1) for seasons in self.known_seasons])
