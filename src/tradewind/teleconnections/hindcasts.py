"""The forecasts of the tested years, as the folds of an experiment return them."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from tradewind.runtime.checkpoints import Arrays
from tradewind.timeline import Floats


@dataclass(frozen=True)
class ColumnHindcast:
    """Forecasts of some columns, which are cells or regions. Each array ends in ``(year, column)``.

    Attributes
    ----------
    observed, forecast
        Anomalies from the trend. Every forecast has a first axis of models.
    rps, equal_rps
        Ranked probability scores for the terciles of those anomalies, of the models and of equal odds.
    observed_total, total
        The values themselves, with the trend.
    normal
        The mean of the normal's training years.
    category, odds
        The observed tercile of the normal, and each tercile's probability as ``(model, tercile, ...)``.
    """

    observed: Floats
    forecast: Floats
    rps: Floats
    equal_rps: Floats
    observed_total: Floats
    total: Floats
    normal: Floats
    category: Floats
    odds: Floats


@dataclass(frozen=True)
class FieldHindcast(ColumnHindcast):
    """Forecasts of the scored cells, with those of the named regions and their explanations.

    Attributes
    ----------
    years
        The tested years.
    targets
        The forecasts of the named regions' means.
    attribution
        The first model's integrated gradients, as ``(target, year, predictors' cell)``.
    baseline
        Its forecast from predictors with no anomaly, as ``(target, year)``.
    is_linear
        False where a model with ``filters`` went beyond them, as ``(model, year)``.
    forecast_by_predictor, rps_by_predictor
        With several predictors, the forecasts from each and then from all, and the scores of their odds.
    """

    years: np.ndarray
    targets: ColumnHindcast
    attribution: Floats
    baseline: Floats
    is_linear: np.ndarray
    forecast_by_predictor: Floats | None = None
    rps_by_predictor: Floats | None = None

    @classmethod
    def of(cls, joined: Arrays) -> FieldHindcast:
        """Sort the arrays that the folds returned."""
        targets = ColumnHindcast(*(joined.pop(f"target_{field.name}") for field in fields(ColumnHindcast)))
        # These have no cells, and were given a last axis only so that their years join like the others'.
        by_year = {name: joined.pop(name)[..., 0] for name in ("years", "baseline", "is_linear")}
        return cls(**joined, **by_year, targets=targets)
