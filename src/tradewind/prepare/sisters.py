"""Estimates the months that an index lacks from its sisters: other products of it, or of a related index.

Each missing month has its own regression, which is trained on the earlier times with the same sisters at hand
for the same months. So a weekly mean, a seasonal mean and another analysis each get the weight that they have
earned, and errors that they share are not counted twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tradewind import indices, timeline
from tradewind.inputs import Inputs, Table
from tradewind.prepare.climatology import Trend, calendar_means, mean_with_gaps
from tradewind.timeline import Floats, Months

FAMILIES = (
    ("rnino34", "nino34", "roni", "oni", "nino3", "rnino3", "nino4", "rnino4"),
    ("nino12", "rnino12", "icen"),
    ("wwv", "t300", "heat_content", "heat_eq", "ssh_eq"),
)
MAX_MONTHS = 120  # that are estimated after an index's last value
TRAINING_MONTHS = 360
MIN_SAMPLES = 96
OFFSET_MONTHS = 12  # the latest, over which the offset between two products is averaged
MIN_CORRELATION = 0.6  # below which a series only shares the index's name
MAX_ERROR_RATIO = 0.85  # of the error with sisters to that from the index's own past
MIN_GAIN = 0.03  # the share of the error that a further sister must remove
PENALTY = 0.1  # against the sum of squared standardised errors
FOLDS = 10
# Sisters are chosen by the same errors that are reported, and products drift apart. On starts before 2002,
# errors from n samples were too small by about this number over n.
OPTIMISM = 18
MIN_VARIANCE_RATIO = 0.7  # of the error in a quiet month to the mean error


@dataclass(frozen=True)
class Estimate:
    """The months after an index's last value, in its own units.

    Attributes
    ----------
    months
        Consecutive month numbers. For a seasonal index, each is the last month of a window.
    values
        The estimate for each.
    past_errors
        The cross-validated errors of the same estimates at earlier times, as ``(time, month)`` with NaN in
        gaps. Row ``k`` is for ``k + 1`` months ago.
    sisters
        The positions of the sisters that were used.
    """

    months: Months
    values: Floats
    past_errors: Floats
    sisters: tuple[int, ...]

    @property
    def errors(self) -> Floats:
        """The root-mean-square error of each value."""
        return np.sqrt(mean_with_gaps(self.past_errors**2))


def are_related(name: str, other: str) -> bool:
    """Whether two series' names say that one may help to estimate the other."""
    pair = {index.name if (index := indices.index_described(each)) else each for each in (name, other)}
    return len(pair) == 1 or any(pair <= set(family) for family in FAMILIES)


def estimate(index: Inputs, sisters: Sequence[Inputs]) -> Estimate | None:
    """Estimate the months from an index's last value up to its ``end``, as far as the sisters allow.

    The index and each sister are `Inputs` of one series, with the same ``end``.
    """
    (name,) = index
    last = int(index.months_known(name)[-1])
    record = _Record.of(index, last)
    candidates = {k: _Record.of(each, last) for k, each in enumerate(sisters)}
    fits = {k: _Sister.of(each, record, last) for k, each in candidates.items() if each.has_news(last)}
    usable = {k: sister for k, sister in fits.items() if sister is not None}

    # The first is the present, and the rest are the earlier times to train on.
    anchors = last - np.arange(TRAINING_MONTHS + 1)
    found, used = [], set[int]()
    for step in range(1, min(index.end - last, MAX_MONTHS + 1)):
        if (result := _estimate_month(record, usable, anchors, step)) is None:
            break
        found.append(result[:2])
        used.update(result[2])
    if not found:
        return None
    months = last + 1 + np.arange(len(found))
    anomalies, errors = (np.array(each) for each in zip(*found, strict=True))
    values = record.cycle[timeline.month_in_year(months)] + record.scale * anomalies
    return Estimate(months, values, record.scale * errors.T, tuple(sorted(used)))


@dataclass(frozen=True)
class _Record:
    """A series as standardised anomalies from its annual ``cycle`` up to the index's last month."""

    table: Table
    window: int
    cycle: Floats
    scale: float

    @classmethod
    def of(cls, series: Inputs, last: int) -> _Record:
        (name,), first = series, last - TRAINING_MONTHS - OFFSET_MONTHS
        table = series.table([name], first)
        is_past = table.months <= last
        cycle = calendar_means(table.values[is_past], table.months[is_past])[:, 0]
        anomalies = table.values[:, 0] - cycle[timeline.month_in_year(table.months)]
        scale = float(np.sqrt(mean_with_gaps(anomalies**2))) or 1.0
        return cls(Table(first, anomalies / scale), series.window(name), cycle, scale)

    def has_news(self, last: int) -> bool:
        return bool(np.isfinite(self.table.values[self.table.months > last]).any())

    def means(self, window: int) -> Floats:
        """The means over the ``window`` months that end in each month."""
        lags = np.arange(window if self.window == 1 else 1)
        return self.table.at(self.table.months[:, None] - lags).mean(axis=1)


@dataclass(frozen=True)
class _Sister:
    """A sister on the index's scale, and its mean ``offset`` from the index in the year up to each month."""

    table: Table
    offset: Table
    window: int
    correlation: float

    @classmethod
    def of(cls, sister: _Record, index: _Record, last: int) -> _Sister | None:
        window, table = max(sister.window, index.window), sister.table
        own, other = index.means(window), sister.means(window)
        shared = np.isfinite(own + other)
        if shared.sum() < MIN_SAMPLES or not (own[shared].std() and other[shared].std()):
            return None
        correlation = float(np.corrcoef(own[shared], other[shared])[0, 1])
        ratio = own[shared].std() / other[shared].std()
        # Records that span different years have different annual cycles, even if the products agree.
        gaps = ratio * other - own
        cycle = calendar_means(gaps[:, None], table.months)[timeline.month_in_year(table.months), 0]
        recent = Table(table.first, gaps - cycle).at(table.months - np.arange(OFFSET_MONTHS)[:, None])
        offset = Table(table.first, mean_with_gaps(recent))
        if correlation < MIN_CORRELATION or np.isnan(offset.values[last - table.first]):
            return None
        return cls(Table(table.first, ratio * table.values - cycle), offset, sister.window, correlation)

    def observes(self, month: int) -> bool:
        return bool(np.isfinite(self.table.at(month + np.arange(self.window))).any())

    def predictors(self, anchors: Months, step: int) -> Floats:
        """Its values at each anchor and around the month to estimate, wherever the present has them."""
        steps = np.union1d(0, np.arange(max(step - 3, 0), step + 3))
        values = self.table.at(anchors[:, None] + steps) - self.offset.at(anchors)[:, None]
        return values[:, np.isfinite(values[0])]


def _estimate_month(
    record: _Record, sisters: dict[int, _Sister], anchors: Months, step: int
) -> tuple[float, Floats, list[int]] | None:
    """The anomaly ``step`` months after the last, its past errors, and the sisters that are worth using."""
    latest = record.table.at(anchors)
    past = record.table.at(anchors - np.arange(OFFSET_MONTHS)[:, None])
    # Everything is a change from the last value, so that no level learned decades ago comes back.
    own = np.column_stack([np.ones(len(anchors)), past[1] - latest, mean_with_gaps(past) - latest])
    own = own[:, np.isfinite(own[0])]
    change = record.table.at(anchors + step) - latest
    rows, offered = np.isfinite(change + own.sum(axis=1)), {}
    for key in sorted(sisters, key=lambda key: -sisters[key].correlation):
        values = sisters[key].predictors(anchors, step) - latest[:, None]
        shared = rows & np.isfinite(values).all(axis=1)
        if values.size and shared.sum() >= MIN_SAMPLES:
            rows, offered[key] = shared, values
    if not offered:
        return None

    def fit(keys: list[int]) -> tuple[Floats, Floats]:
        design = np.hstack([own, *(offered[key] for key in keys)])
        weights, errors = _cross_validated(design[rows], change[rows])
        return latest + design @ weights, errors

    def rmse(keys: list[int]) -> float:
        return float(np.sqrt(np.mean(fit(keys)[1] ** 2)))

    chosen: list[int] = []
    while rest := [key for key in offered if key not in chosen]:
        best = min(([*chosen, key] for key in rest), key=rmse)
        if rmse(best) > (1 - MIN_GAIN) * rmse(chosen):
            break
        chosen = best
    is_observed = any(sisters[key].observes(anchors[0] + step) for key in chosen)
    if not is_observed or rmse(chosen) > MAX_ERROR_RATIO * rmse([]):
        return None
    fitted, errors = fit(chosen)
    past_errors = np.full(len(anchors), np.nan)
    past_errors[rows] = errors * _inflation(fitted[0], fitted[rows], errors)
    return fitted[0], past_errors[1:], chosen


def _inflation(value: float, past_values: Floats, errors: Floats) -> float:
    """The factor from past errors to this value's: products differ more in a strong event."""
    line = Trend.fit(errors**2, past_values**2)
    variance = np.mean(errors**2)
    expected = variance + max(float(line.slope), 0) * (value**2 - np.mean(past_values**2))
    ratio = max(expected / variance, MIN_VARIANCE_RATIO) if variance else 1
    return np.sqrt(ratio) * (1 + OPTIMISM / len(errors))


def _cross_validated(design: Floats, outcomes: Floats) -> tuple[Floats, Floats]:
    """A ridge regression's weights, and each sample's error when its block of years is left out."""
    folds = np.arange(len(design)) * FOLDS // len(design)
    kept = design.T * (folds != np.arange(FOLDS + 1)[:, None])[:, None]  # the last keeps every sample
    gram = kept @ design + PENALTY * np.eye(design.shape[1])
    weights = np.linalg.solve(gram, kept @ outcomes[:, None])[..., 0]
    return weights[-1], outcomes - (design * weights[folds]).sum(axis=1)
