"""The part of a source that a reader is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tradewind.prepare import series


@dataclass(frozen=True)
class Selection:
    """The part of a source that is wanted. It is cut out before anything is loaded."""

    box: Sequence[float] | str | None = None
    years: series.Years | None = None
    variables: Sequence[str] | None = None
    as_dated: bool = False  # every value under its own date, in place of monthly means

    def rows(self, months: np.ndarray) -> np.ndarray:
        first, last = series.parse_years(self.years) if self.years else (-np.inf, np.inf)
        return np.flatnonzero((months // 12 >= first) & (months // 12 <= last))

    def wants(self, name: object) -> bool:
        return not self.variables or str(name).lower() in [wanted.lower() for wanted in self.variables]
