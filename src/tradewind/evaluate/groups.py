"""Groups forecasts by lead, start month, season or decade, and sums over each group in each resample."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.timeline import Floats

GROUPINGS = ("lead", "start_month", "season", "decade")
MAX_SUMS = 2**20  # held at a time, so that fine groupings need little memory


class Groups:
    """The group of each case, where a case is an ``(init, lead)`` at which ``observed`` has a value.

    Attributes
    ----------
    labels
        The coordinate of each grouping in ``by``.
    shape
        The lengths of those coordinates. The groups are numbered in this shape's flat order.
    sizes
        The number of cases in each group.
    months
        The length of each group's record, which sets how many blocks the bootstrap has.
    """

    def __init__(self, observed: xr.DataArray, by: Sequence[str]) -> None:
        self.labels, group = _numbered(observed, by)
        self.shape = tuple(len(labels) for labels in self.labels.values())
        self._is_case = np.isfinite(observed.values)
        self._group = group[self._is_case]
        self.sizes = np.bincount(self._group, minlength=int(np.prod(self.shape)))

        # What counts toward an interval is the years of starts, however many starts each year has.
        years = timeline.year_of(observed["init"].values)[np.nonzero(self._is_case)[0]]
        has_year = np.zeros((np.ptp(years) + 1, len(self.sizes)), bool)
        has_year[years - years.min(), self._group] = True
        self.months = 12.0 * has_year.sum(axis=0)

        # A start reaches only a few groups. Starts that reach the same ones are resampled in one product.
        patterns, pattern = np.unique(group, axis=0, return_inverse=True)
        self._alike = [(np.flatnonzero(pattern.ravel() == k), each) for k, each in enumerate(patterns)]

    def resampled_sums(self, statistics: Floats, counts: Floats) -> Iterator[tuple[slice, Floats]]:
        """Sum ``(statistic, case)`` over each group, with each start taken as often as ``counts`` says.

        Yields one batch of groups after another, with its sums as ``(statistic, resample, group)``.
        """
        values = np.zeros((*self._is_case.shape, len(statistics)))
        values[self._is_case] = statistics.T
        by_start = []
        for starts, group_of_lead in self._alike:
            order = np.argsort(group_of_lead, kind="stable")
            groups, first_leads = np.unique(group_of_lead[order], return_index=True)
            sums = np.add.reduceat(values[starts][:, order], first_leads, axis=1)
            by_start.append((groups, sums, counts if len(self._alike) == 1 else counts[:, starts]))
        size = max(MAX_SUMS // (len(counts) * len(statistics)), 1)
        for first in range(0, len(self.sizes), size):
            totals = np.zeros((len(self.sizes[first : first + size]), len(statistics), len(counts)))
            for groups, sums, own_counts in by_start:
                own = slice(*groups.searchsorted([first, first + size]))
                if own.stop > own.start:
                    totals[groups[own] - first] += np.tensordot(sums[:, own], own_counts, (0, 1))
            yield slice(first, first + size), np.moveaxis(totals, 0, -1)

    def columns(self, values: Floats) -> Floats:
        """Lay out the cases' values with a column for each group, padded with NaN."""
        order = np.argsort(self._group, kind="stable")
        table = np.full((len(self.sizes), self.sizes.max()), np.nan)
        table[np.arange(table.shape[1]) < self.sizes[:, None]] = values[order]
        return table.T


def _numbered(observed: xr.DataArray, by: Sequence[str]) -> tuple[dict[str, Any], np.ndarray]:
    """The labels of each grouping, and the number of the group of each ``(init, lead)``."""
    if set(by) - set(GROUPINGS) or len(set(by)) < len(by):
        raise InputError(f"Scores cannot be grouped by {', '.join(by)}. Choose from {', '.join(GROUPINGS)}.")
    inits, leads, window = observed["init"].values, observed["lead"].values, int(observed.attrs["window"])
    keys = {
        "lead": leads,
        "start_month": timeline.month_in_year(inits[:, None]) + 1,
        "season": timeline.month_in_year(timeline.stamp_of(timeline.period_starts(inits, leads), window)),
        "decade": timeline.year_of(inits[:, None]) // 10 * 10,
    }
    labels: dict[str, Any] = {}
    group = np.zeros(observed.shape, dtype=int)
    for dim in by:
        labels[dim], number = np.unique(np.broadcast_to(keys[dim], group.shape), return_inverse=True)
        group = group * len(labels[dim]) + number.reshape(group.shape)
    if "season" in by:
        labels["season"] = [timeline.season_name(stamp - window // 2, window) for stamp in labels["season"]]
    return labels, group
