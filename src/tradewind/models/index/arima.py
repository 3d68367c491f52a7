"""ARIMA(p, 1, q) with q of 0 or 1, by conditional least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.models.preprocessing.indices import complete_rows
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

MEMORY = 48  # months of history from which the latest shock is found
MAX_THETA = 0.9  # so that the unknown shock before those months has died away


@saveable("arima", renamed={"carry": "theta"})
@dataclass(frozen=True)
class Arima:
    """``weights`` act on the latest changes, newest first, and ``theta`` on the latest shock."""

    weights: Floats
    theta: float

    @classmethod
    def fit(cls, values: Floats, order: int, has_moving_average: bool) -> Arima:
        from scipy.optimize import minimize_scalar
        from scipy.signal import lfilter

        table = sliding_window_view(np.diff(values), order + 1)[:, ::-1]
        table = table[complete_rows(table)]

        def regression(theta: float) -> tuple[Floats, float]:
            """Given the moving average, the rest is a linear regression on the filtered changes."""
            filtered = lfilter([1], [1, theta], table, axis=0)
            weights = np.linalg.lstsq(filtered[:, 1:], filtered[:, 0])[0]
            return weights, float(np.mean((filtered[:, 0] - filtered[:, 1:] @ weights) ** 2))

        theta = 0.0
        if has_moving_average:
            nearest = min(np.linspace(-MAX_THETA, MAX_THETA, 19), key=lambda each: regression(each)[1])
            bounds = max(nearest - 0.1, -MAX_THETA), min(nearest + 0.1, MAX_THETA)
            theta = float(minimize_scalar(lambda each: regression(each)[1], bounds=bounds).x)
        return cls(regression(theta)[0], theta)

    def paths(self, past: Floats, months: int) -> Floats:
        """From ``(start, month)``, newest first, to ``(month, start)``."""
        changes, order = -np.diff(past, axis=1), len(self.weights)
        shock = np.zeros(len(past))
        for back in reversed(range(changes.shape[1] - order)):
            expected = changes[:, back + 1 : back + 1 + order] @ self.weights + self.theta * shock
            shock = changes[:, back] - expected
        ahead = []
        for step in range(months):
            ahead.append(changes[:, :order] @ self.weights + self.theta * shock * (step == 0))
            changes = np.column_stack([ahead[-1], changes[:, :order]])
        return past[:, 0] + np.cumsum(ahead, axis=0)
