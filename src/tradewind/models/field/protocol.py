"""What a model of fields is given, and what it must offer: forecasts, and how far to trust them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from tradewind.prepare import ridge
from tradewind.prepare.svd import SVD
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

MAX_EXPLAINED = 0.99
POOLED_WEIGHT = 10.0  # of the whole field's slope, against a cell's own sum of squared forecasts


class FieldModel(Protocol):
    """An immutable description of a method, which works on standardised anomalies as ``(year, cell)``.

    Besides ``fit``, a model may declare these:

    - ``name``, its label in the results, and ``model_kind = "field"``.
    - ``uses_validation_years``, if it stops its training on `TrainingSet.is_validation`.
    - ``filters``, the `SpectralFilter` objects of a linear model, or ``forecast_in_blocks`` as `Cca` has it.
      Either lets its skill be tested by permutation, and any other model gets the forward test.
    """

    def fit(self, training: TrainingSet) -> FittedFieldModel:
        """Learn from the training years alone."""


class FittedFieldModel(Protocol):
    """A trained model of fields. A user's own needs only ``predict``, since `fit_field_model` adds the rest.

    One with ``filters`` may also say ``is_linear = False``, when a fit has gone beyond them.
    """

    @property
    def spread(self) -> Floats:
        """Each cell's RMS error in years that were held out."""

    @property
    def calibration(self) -> Calibration:
        """How far the forecasts of those years could be trusted."""

    def predict(self, x: Floats) -> Floats:
        """Forecast each row of predictors from that row alone."""

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        """Return one year's integrated gradients, from zero, of a weighted sum of the forecast cells."""


@dataclass(frozen=True)
class TrainingSet:
    """One fold's training years, as standardised anomalies with no gaps.

    Attributes
    ----------
    x, y
        The predictors and the predictand, as ``(year, cell)``.
    is_validation
        A mask of the years that the settings name for stopping a network. It may be all false.
    padded_size
        The most years that any fold has. A network pads its data to this, so that it compiles once.
    seed
        The source of all random numbers.
    grid_index
        For one predictor on a grid, the column of ``x`` at each ``(lat, lon)``, or −1 where it has no data.
    trend_leverage
        Each year's leverage on the trend that was removed. Without it, a short record seems to fit perfectly.
    """

    x: Floats
    y: Floats
    is_validation: np.ndarray
    padded_size: int
    seed: int = 0
    grid_index: np.ndarray | None = None
    trend_leverage: Floats | float = 0.0

    @cached_property
    def x_modes(self) -> SVD:
        """The EOFs and principal components of the predictors."""
        return SVD.of(self.x)

    @cached_property
    def y_modes(self) -> SVD:
        """The EOFs and principal components of the predictand."""
        return SVD.of(self.y)

    def leave_one_out_errors(self, factors: Floats, y: Floats | None = None) -> Floats:
        """Return the errors of filter factors ``(setting, mode)``, in the predictand's modes or in ``y``."""
        y = self.y_modes.amplitudes if y is None else y
        return ridge.leave_one_out_errors(self.x_modes.pcs, factors, y, self.trend_leverage)

    def spread_and_calibration(self, errors: Floats) -> tuple[Floats, Calibration]:
        """Summarise a model's leave-one-out errors, which are given as ``(year, cell)``."""
        # Leaving a year out also moves the mean and the trend away from it.
        observed = self.y / np.reshape(1 - 1 / len(self.y) - self.trend_leverage, (-1, 1))
        return rms(errors), Calibration.of(observed, errors)


def held_out_blocks(years: int, count: int) -> np.ndarray:
    """Return masks, as ``(block, year)``, that divide the years into ``count`` runs."""
    return np.arange(years) * count // years == np.arange(count)[:, None]


def rms(errors: Floats) -> Floats:
    """Return each cell's root mean square over the years."""
    return np.sqrt((errors**2).mean(axis=0))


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
