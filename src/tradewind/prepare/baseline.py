"""The annual cycle, trend and scale of monthly series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tradewind.inputs import Table
from tradewind.timeline import Floats, Months

BASELINE_YEARS = 50
LONGEST_BRIDGE = 6


@dataclass(frozen=True)
class MonthlyClimatology:
    """What is expected of each series with no forecast at all, learned on its latest 50 years.

    The trend is flat before ``since``. ``memory`` is the anomalies' one-month autocorrelation.
    """

    cycle: Floats
    slope: Floats
    since: int
    scale: Floats
    memory: Floats

    @classmethod
    def learn(cls, table: Table) -> MonthlyClimatology:
        months, values = table.months[-12 * BASELINE_YEARS :], table.values[-12 * BASELINE_YEARS :]
        since = int(months[0])
        seen = np.isfinite(values)
        values = np.where(seen, values, 0)
        elapsed = (months - since)[:, None] * seen
        calendar = (months % 12 == np.arange(12)[:, None]).astype(float)
        counts = np.maximum(calendar @ seen, 1)
        mean_value, mean_time = calendar @ values / counts, calendar @ elapsed / counts
        anomaly = (values - mean_value[months % 12]) * seen
        time = (elapsed - mean_time[months % 12]) * seen

        leverage = (time**2).sum(axis=0)
        slope = (time * anomaly).sum(axis=0) / leverage
        residual = anomaly - slope * time
        variance = (residual**2).sum(axis=0) / seen.sum(axis=0)
        # A series that never varies gets a unit scale, and so stays at zero.
        variance = np.where(variance > 1e-24 * (values**2).max(axis=0), variance, 1)
        memory = np.clip((residual[1:] * residual[:-1]).sum(axis=0) / seen.sum(axis=0) / variance, 0, 0.98)

        # A few El Niños at one end of a record look like a trend, so keep only what exceeds two
        # standard errors.
        noise = 4 * variance * (1 + memory) / (1 - memory) / leverage
        slope *= 1 - noise / np.maximum(slope**2, noise)
        return cls(mean_value - slope * mean_time, slope, since, np.sqrt(variance), memory)

    def at(self, months: Months) -> Floats:
        """Expected values, with the series on a new last axis."""
        return self.cycle[months % 12] + self.slope * np.maximum(months - self.since, 0)[..., None]

    def standardise(self, table: Table) -> Table:
        return Table(table.first, (table.values - self.at(table.months)) / self.scale)


def bridge(anomalies: Floats, memory: Floats, longest: int | None = LONGEST_BRIDGE) -> Floats:
    """Fill the first ``longest`` months of each gap by letting the last value decay.

    The value after a gap is never used, so a bridged month knows nothing of its future.
    """
    rows = np.arange(len(anomalies))[:, None]
    latest = np.maximum.accumulate(np.where(np.isfinite(anomalies), rows, 0), axis=0)
    age = rows - latest
    bridged = np.take_along_axis(anomalies, latest, axis=0) * memory**age
    return np.nan_to_num(bridged) if longest is None else np.where(age <= longest, bridged, np.nan)
