"""Makes up for gaps from earlier values alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.timeline import Floats, Months

MAX_BRIDGE = 6  # months
BLOCK_VALUES = 4_000_000  # in memory at once


def bridge(anomalies: Floats, autocorrelation: Floats, longest: int | None = MAX_BRIDGE) -> Floats:
    """Fill the first ``longest`` steps of each gap in ``(time, series)`` by letting the last value decay.

    It decays by the series' ``autocorrelation`` at each step. The value after a gap is never used, since it
    may lie in a forecast's future. With no ``longest``, every gap is filled, and a leading one with zero.
    """
    rows = np.arange(len(anomalies))[:, None]
    latest = np.maximum.accumulate(np.where(np.isfinite(anomalies), rows, 0), axis=0)
    age = rows - latest
    bridged = np.take_along_axis(anomalies, latest, axis=0) * autocorrelation**age
    return np.nan_to_num(bridged) if longest is None else np.where(age <= longest, bridged, np.nan)


def spatial_means(values: Any, months: Months, mean: Callable[[Floats], Floats]) -> Floats:
    """Apply a ``mean`` over cells to ``(time, ...)`` values, without the jump that a cell's gap would make.

    Cells differ in their climate, so their anomalies and their climatologies are averaged apart. A cell's
    climatology is its mean in that calendar month so far. The values may be a Dask array.
    """
    sums, counts = np.zeros((2, 12, *values.shape[1:]))
    steps, means = max(BLOCK_VALUES // sums[0].size, 1), []
    for first in range(0, len(months), steps):
        block = np.asarray(values[first : first + steps], float)
        usual = np.full(block.shape, np.nan)
        for k, month in enumerate(timeline.month_in_year(months[first : first + steps])):
            sums[month] += np.nan_to_num(block[k])
            counts[month] += np.isfinite(block[k])
            np.divide(sums[month], counts[month], out=usual[k], where=counts[month] > 0)
        means.append(mean(block - usual) + mean(usual))
    return np.concatenate(means)
