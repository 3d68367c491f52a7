"""What a model of fields is given, and what it must offer: forecasts, and how far to trust them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from tradewind.models.field.calibration import USUAL_WEIGHT, Calibration, field_weights
from tradewind.models.field.local import LocalMap
from tradewind.prepare import ridge
from tradewind.prepare.svd import SVD
from tradewind.timeline import Floats

FILLING_ROUNDS = 3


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
    predictor_columns
        The columns of ``x`` that belong to each predictor.
    input_weights
        The factor by which each column of ``x`` was multiplied, so that cells count by their area.
    area
        Each column of ``y``'s share of the map.
    is_gap
        Where ``y`` is zero because it has no value, or None if it has them all.
    local
        The sum of the dynamical models' forecasts around each of the predictand's cells, if there are any.
    target_weights
        As ``(target, cell)``. They turn ``y`` into the standardised mean of each named region.
    """

    x: Floats
    y: Floats
    is_validation: np.ndarray
    padded_size: int
    seed: int = 0
    grid_index: np.ndarray | None = None
    trend_leverage: Floats | float = 0.0
    predictor_columns: tuple[slice, ...] = ()
    input_weights: Floats | float = 1.0
    area: Floats | float = 1.0
    is_gap: np.ndarray | None = None
    local: LocalMap | None = None
    target_weights: Floats | None = None

    @cached_property
    def x_modes(self) -> SVD:
        """The EOFs and principal components of the predictors."""
        return SVD.of(self.x)

    @cached_property
    def y_modes(self) -> SVD:
        """The EOFs and principal components of the predictand."""
        return SVD.of(self.y)

    def filled(self) -> TrainingSet:
        """Return the same years, with each gap estimated from what the other cells did in that year."""
        if self.is_gap is None:
            return self
        y = self.y
        for _ in range(FILLING_ROUNDS):
            modes = SVD.of(y)
            variances = modes.singular_values**2
            above_noise = np.maximum(1 - 2 * np.median(variances) / variances, 0)
            y = np.where(self.is_gap, modes.amplitudes * above_noise @ modes.eofs, self.y)
        return replace(self, y=y - y.mean(axis=0), is_gap=None)

    @cached_property
    def each_predictor(self) -> tuple[TrainingSet, ...]:
        """The same years with one predictor at a time."""
        weights, alone = np.broadcast_to(self.input_weights, self.x.shape[1]), []
        for columns in self.predictor_columns:
            each = replace(
                self,
                x=self.x[:, columns],
                predictor_columns=(slice(0, columns.stop - columns.start),),
                input_weights=weights[columns],
                local=self.local and self.local.within(columns),
            )
            vars(each).update(
                y_modes=self.y_modes, left_out_y=self.left_out_y
            )  # which need not be found again
            alone.append(each)
        return tuple(alone)

    @property
    def leverage(self) -> Floats:
        """Each year's leverage on the mean and the trend that were removed, as a column."""
        return np.broadcast_to(1 / len(self.y) + self.trend_leverage, len(self.y))[:, None]

    @cached_property
    def left_out_y(self) -> Floats:
        """Each year's anomalies from the mean and the trend of the other years."""
        return self.y / (1 - self.leverage)

    def leave_one_out_errors(self, factors: Floats, y: Floats | None = None) -> Floats:
        """Return the errors of filter factors ``(setting, mode)``, in the predictand's modes or in ``y``."""
        y = self.y_modes.amplitudes if y is None else y
        return ridge.leave_one_out_errors(self.x_modes.pcs, factors, y, self.trend_leverage)

    def spread_and_calibration(
        self, errors: Floats, *, from_blocks: bool = False, slope: float | None = None
    ) -> tuple[Floats, Calibration]:
        """Summarise a model's errors, as ``(year, cell)``, when each year or each block is left out.

        A model that has already scaled its forecasts gives the whole field's ``slope``.
        """
        observed = self.y if from_blocks else self.left_out_y
        if self.is_gap is not None:
            errors = np.where(self.is_gap, 0, errors)
        forecast = observed - errors
        if slope is None:
            slope = field_weights(forecast[None], observed, [USUAL_WEIGHT])[0]
        calibration = Calibration.about(slope, forecast, observed)
        if self.target_weights is not None:
            means = (each @ self.target_weights.T for each in (forecast, observed))
            calibration = replace(calibration, of_targets=Calibration.about(slope, *means))
        counts = len(errors) if self.is_gap is None else np.maximum((~self.is_gap).sum(axis=0), 1)
        return np.sqrt(np.einsum("ij,ij->j", errors, errors) / counts), calibration


def held_out_blocks(years: int, count: int) -> np.ndarray:
    """Return masks, as ``(block, year)``, that divide the years into ``count`` runs."""
    return np.arange(years) * count // years == np.arange(count)[:, None]


def rms(errors: Floats) -> Floats:
    """Return each cell's root mean square over the years."""
    return np.sqrt((errors**2).mean(axis=0))
