"""Fills gaps in anomalies from earlier values alone."""

import numpy as np

from tradewind.timeline import Floats

MAX_BRIDGE = 6  # months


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
