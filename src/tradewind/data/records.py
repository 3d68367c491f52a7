"""From a column of dated numbers to a clean monthly record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.data.dates import Stamps
from tradewind.errors import InputError
from tradewind.timeline import Floats, Months

_NINES = [9.9, 9.99, 9.999, 99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 999.999]
_NINES += [9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 888, 888.8, 8888, 32767, 32768]


@dataclass
class Column:
    """A series as a file gives it.

    ``titles`` are the lines above its table and ``notes`` the file's other remarks. ``missing`` are the
    codes that the file declares, and ``axes`` any dimensions after time.
    """

    label: str
    values: Floats
    stamps: Stamps
    lines: Sequence[int] = ()
    titles: list[str] = field(default_factory=list)
    units: str = ""
    header: str = ""
    notes: list[str] = field(default_factory=list)
    missing: tuple[float, ...] = ()
    axes: dict[str, np.ndarray] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)

    def subset(self, rows: np.ndarray, label: str) -> "Column":
        months, days, lengths, window = self.stamps
        stamps = Stamps(months[rows], days[rows], lengths[rows], window)
        lines = np.asarray(self.lines)[rows].tolist()
        return replace(self, label=label, values=self.values[rows], stamps=stamps, lines=lines, titles=[])


def without_codes(values: Floats, declared: Sequence[float] = ()) -> Floats:
    """With NaN for declared missing-value codes, and for the usual undeclared ones.

    An undeclared code must stand apart from the real values: −9.9 is a fair radiation anomaly, and
    99.9 a fair rainfall.
    """
    values = np.where(np.isin(values, declared) | ~(np.abs(values) < 1e19), np.nan, values).astype(float)
    single = values.astype(np.float32)
    suspect = np.isin(np.abs(single), np.array(_NINES, np.float32))
    real = values[~suspect & np.isfinite(values)]
    if not len(real):
        return np.full_like(values, np.nan)
    low, high = real.min(), real.max()
    commonest = np.unique(real[real != 0], return_counts=True)[1].max(initial=1)
    for code in np.unique(single[suspect]):
        found = single == code
        margin = 0 if code <= -99 or code < 0 <= low else (high - low) / 2
        if not low - margin <= code <= high + margin or found.sum() > 2 * commonest:
            values[found] = np.nan
    return values


def monthly(column: Column) -> tuple[Months, Floats]:
    """Consecutive months and their values. Finer data give the means of complete months only."""
    order = np.lexsort((column.stamps.days, column.stamps.months))
    months, days, lengths = (part[order] for part in column.stamps[:3])
    values = without_codes(column.values, column.missing)[order]
    steps = np.diff(days) + np.diff(months) * lengths[:-1]
    step = float(np.median(steps[steps > 0])) if np.any(steps > 0) else 30.0
    is_monthly = step > 20
    repeats = np.flatnonzero(np.diff(months) == 0 if is_monthly else steps == 0)
    if len(repeats):
        at = repeats[0]
        when = timeline.iso(months[at]) + ("" if is_monthly else f"-{int(days[at]) + 1:02d}")
        place = (
            "lines {} and {}: ".format(*(column.lines[row] for row in order[at : at + 2]))
            if column.lines
            else ""
        )
        raise InputError(f"{place}{when} appears twice. Keep one of the duplicates.")
    span = np.arange(months[0], months[-1] + 1)
    record = np.full((len(span), *values.shape[1:]), np.nan)
    if is_monthly:
        record[months - span[0]] = values
        return span, record
    firsts = np.flatnonzero(np.diff(months, prepend=months[0] - 1))
    lasts = np.append(firsts[1:], len(months)) - 1
    inner_gaps = np.where(np.diff(months) == 0, steps, 0)
    complete = (
        (days[firsts] < step - 1e-3)
        & (lengths[lasts] - days[lasts] <= step * (1.2 if step > 8 else 1.01))
        & (np.maximum.reduceat(np.append(inner_gaps, 0), firsts) < 1.5 * step)
    )
    # A week that runs into the next month would carry that month's weather into a forecast's past.
    counted = ~((abs(step - 7) < 0.5) & (days + 3 >= lengths))
    flat = np.where(counted[:, None], values.reshape(len(values), -1), 0)
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(flat, firsts) / np.add.reduceat(counted.astype(int), firsts)[:, None]
    record[months[firsts][complete] - span[0]] = means[complete].reshape(-1, *values.shape[1:])
    return span, record
