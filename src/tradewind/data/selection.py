"""The part of a source that a reader is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tradewind.prepare import climatology, series


@dataclass(frozen=True)
class Selection:
    """The part of a source that is wanted. It is cut out before anything is loaded."""

    box: Sequence[float] | str | None = None
    years: series.Years | None = None
    variables: Sequence[str] | None = None
    as_dated: bool = False  # every value under its own date, in place of monthly means
    may_be_yearly: bool = False  # as when the caller knows the season of a table with a row for each year
    may_be_gauges: bool = False  # so that a column of rain is no index, even at a place called Oni
    starts: Sequence[int] | None = None  # the calendar months in which a catalogue's forecasts may start
    latitudes: tuple[float, float] | None = None  # beyond which a regular grid's rows need not be read

    def rows(self, months: np.ndarray) -> np.ndarray:
        """The positions of the months that lie in the selected years."""
        if not self.years:
            return np.arange(len(months))
        return np.flatnonzero(climatology.is_in_years(months, series.parse_years(self.years)))

    def wants(self, name: object) -> bool:
        """Whether a variable is among those selected, in upper or lower case."""
        return not self.variables or str(name).lower() in [wanted.lower() for wanted in self.variables]
