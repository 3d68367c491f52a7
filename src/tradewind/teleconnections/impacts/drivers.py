"""The forecasts of El Niño and the dipole that drive the rain's odds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate.scores import correlation
from tradewind.forecast import Task, normal_scores, reordered
from tradewind.inputs import Inputs
from tradewind.timeline import Floats, Months

MIN_ERRORS = 24  # earlier starts, to estimate how the indices' errors are correlated


def observed_indices(history: Inputs, series: Sequence[str], first_months: Months) -> Floats:
    """Return the indices in the seasons that begin in those months, as ``(season, index)``."""
    return Task(tuple(series), (0,)).observed(history, first_months)[..., 0]


@dataclass(frozen=True)
class Drivers:
    """One lead's hindcast of one or two indices.

    ``members`` is ``(init, index, member)``, and ``errors`` of their means is ``(init, index)``.
    """

    lead: int
    inits: Months
    members: Floats
    errors: Floats
    seed: int

    @classmethod
    def of(cls, hindcasts: dict[str, xr.DataArray], history: Inputs, lead: int, seed: int) -> Drivers:
        """Take the starts that all have, from each series' members as ``(init, lead, member)``."""
        times = reduce(np.intersect1d, [each["init"].values for each in hindcasts.values()])
        members = np.stack([each.sel(lead=lead, init=times).values for each in hindcasts.values()], axis=1)
        inits = timeline.months_of(times)
        errors = members.mean(axis=-1) - observed_indices(history, list(hindcasts), inits + lead)
        return cls(lead, inits, members, errors, seed)

    def at(self, init: int) -> Floats:
        """Return the `coupled` members of one of the starts."""
        return self.coupled(self.members[self.inits.searchsorted(init)], init)

    def coupled(self, members: Floats, init: int) -> Floats:
        """Pair a start's members, given as ``(index, member)``, and return them as ``(member, index)``.

        Each index is forecast by itself, but their errors are correlated. The second one's members are put
        in an order that has that correlation.
        """
        if len(members) == 1:
            return members.T
        coupling, scores = self.error_correlation(init), normal_scores(members.shape[1])
        chance = np.random.default_rng(self.seed).permutation(scores)
        template = coupling * scores + np.sqrt(max(1 - coupling**2, 0)) * chance
        return np.column_stack([np.sort(members[0]), reordered(members[1], template)])

    def error_correlation(self, init: int) -> float:
        """Return the correlation of two indices' errors, in the seasons that had ended by a start."""
        is_known = (self.inits + self.lead + Task.window <= init) & np.isfinite(self.errors).all(axis=1)
        errors = self.errors[is_known]
        if len(errors) < MIN_ERRORS or not errors.std(axis=0).all():
            return 0.0
        return float(correlation(*errors.T))
