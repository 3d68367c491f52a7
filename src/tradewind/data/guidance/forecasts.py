"""One model's forecasts of one index from one source, as the means of its sound members."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tradewind import indices
from tradewind.data.archives.netcdf import are_totals

# A member is corrupt if it lies farther from the others' median than both of these.
CORRUPT_KELVIN, CORRUPT_DEVIATIONS = 3.0, 6.0
MIN_MEMBERS_TO_JUDGE = 4
MAX_MONTHS_LATE = 2  # an older issue cannot stand in for one that is not out
NAMED = "named"  # the layout of any file whose model the user has named


@dataclass(frozen=True)
class Forecasts:
    """``means`` has a row for each start, as a month number, and a column for each lead.

    ``window`` is the months that each value averages. Only files of one ``layout`` are joined, since two
    providers' copies of a model differ in their members and base periods. ``is_real_time`` marks an archive
    of forecasts as they were issued, whose models changed over the years.
    """

    model: str
    index: str
    window: int
    means: pd.DataFrame
    layout: str
    source: str = ""
    sha256: str = ""
    credit: str = ""
    is_real_time: bool = False

    @property
    def is_total(self) -> bool:
        is_sst = self.index in indices.KNOWN and indices.KNOWN[self.index].is_sst
        return is_sst and are_totals(self.means.to_numpy())


def ensemble_means(members: np.ndarray, index: str) -> tuple[np.ndarray, int]:
    """The means of ``(init, lead, member)`` without any corrupt member, and the number of those."""
    is_present = np.isfinite(members)
    is_corrupt = np.zeros((len(members), 1, members.shape[-1]), bool)
    if members.shape[-1] >= MIN_MEMBERS_TO_JUDGE and index in indices.KNOWN and indices.KNOWN[index].is_sst:
        distance = np.abs(members - _median(members))
        limit = np.maximum(CORRUPT_KELVIN, CORRUPT_DEVIATIONS * 1.4826 * _median(distance))
        can_judge = is_present.sum(axis=-1, keepdims=True) >= MIN_MEMBERS_TO_JUDGE
        is_corrupt = ((distance > limit) & can_judge).any(axis=1, keepdims=True)
    is_used = is_present & ~is_corrupt
    counts = is_used.sum(axis=-1)
    return np.where(is_used, members, 0).sum(axis=-1) / np.where(counts, counts, np.nan), int(
        is_corrupt.sum()
    )


def _median(values: np.ndarray) -> np.ndarray:
    """Of the last axis without its NaNs. NumPy's own is far slower on short rows, and warns of empty ones."""
    counts = np.isfinite(values).sum(axis=-1, keepdims=True)
    middle = np.concatenate([(counts - 1) // 2, counts // 2], axis=-1)
    return np.take_along_axis(np.sort(values), middle, axis=-1).mean(axis=-1, keepdims=True)
