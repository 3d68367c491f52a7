"""How far a model's forecasts of fields can be trusted, as measured on held-out years."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

MAX_EXPLAINED = 0.99
POOLED_WEIGHT = 10.0  # of the whole field's slope, against a cell's own sum of squared forecasts


@saveable("calibration")
@dataclass(frozen=True)
class Calibration:
    """Each cell's ``slope`` of outcomes on held-out forecasts, and the share of variance ``explained``."""

    slope: Floats | float
    explained: Floats | float

    @classmethod
    def of(cls, observed: Floats, errors: Floats) -> Calibration:
        """Fit to standardised anomalies and the errors of their held-out forecasts, as ``(year, cell)``."""
        forecast = observed - errors
        covariance, variance = np.mean(forecast * observed, axis=0), np.mean(forecast**2, axis=0)
        # One cell's few years say little, so its slope is shrunk toward that of the whole field.
        pooled = np.clip(covariance.sum() / max(variance.sum(), 1e-30), 0, 1)
        prior = POOLED_WEIGHT / len(observed)
        slope = np.clip((covariance + prior * pooled) / (variance + prior), 0, 1)
        signal, noise = slope**2 * variance, np.mean((observed - slope * forecast) ** 2, axis=0)
        return cls(slope, np.minimum(signal / np.maximum(signal + noise, 1e-30), MAX_EXPLAINED))


UNCALIBRATED = Calibration(1.0, 0.0)  # for files of format 1, whose odds come from the spread
