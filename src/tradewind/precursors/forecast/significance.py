"""Hits and false alarms, and how often chance would do as well."""

from typing import NamedTuple

import numpy as np

from tradewind.timeline import Floats


class ContingencyTable(NamedTuple):
    """Of ``years`` forecasts, ``onsets`` were followed by an El Niño's onset."""

    years: int
    onsets: int
    hits: int
    false_alarms: int

    @classmethod
    def of(cls, signals: Floats, onsets: Floats) -> "ContingencyTable":
        is_scored = np.isfinite(signals + onsets)
        alarm, onset = signals[is_scored] == 1, onsets[is_scored] == 1
        return cls(len(alarm), int(onset.sum()), int((alarm & onset).sum()), int((alarm & ~onset).sum()))

    @property
    def score(self) -> float:
        """The hit rate less the false-alarm rate."""
        return self.hits / max(self.onsets, 1) - self.false_alarms / max(self.years - self.onsets, 1)

    def guessing_p(self, chance: float | None = None) -> float:
        """The paper's test: that a guesser scores as well, who raises each year's alarm with that ``chance``.

        The default is the share of years that have an alarm. The paper takes the share with an onset, which
        passes chance too often for a method whose alarms are more frequent than onsets.
        """
        from scipy.stats import binom

        others = self.years - self.onsets
        chance = (self.hits + self.false_alarms) / max(self.years, 1) if chance is None else chance
        hits, false = np.arange(self.onsets + 1)[:, None], np.arange(others + 1)
        is_as_good = (hits - self.hits) * others >= (false - self.false_alarms) * self.onsets
        return float(
            (binom.pmf(hits, self.onsets, chance) * binom.pmf(false, others, chance))[is_as_good].sum()
        )

    def fisher_p(self) -> float:
        """Fisher's exact test, one-sided."""
        from scipy.stats import hypergeom

        return float(hypergeom.sf(self.hits - 1, self.years, self.onsets, self.hits + self.false_alarms))
