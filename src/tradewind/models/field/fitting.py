"""Trains any model of fields, and adds what a user's own model lacks."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tradewind.errors import ContractError
from tradewind.models.field.calibration import Calibration
from tradewind.models.field.protocol import (
    FieldModel,
    FittedFieldModel,
    TrainingSet,
    held_out_blocks,
)
from tradewind.timeline import Floats

ERROR_BLOCKS = 5
PATH_STEPS = 8  # from zero to a year's predictors


def fit_field_model(model: FieldModel, training: TrainingSet) -> FittedFieldModel:
    """Train a model. If it only predicts, measure its errors in blocks of the training years."""
    # A user's model may train itself in place, which would carry one fold's years into the next.
    fitted = copy.deepcopy(model).fit(training)
    if all(hasattr(fitted, name) for name in ("spread", "calibration", "attribute")):
        return fitted
    errors = held_out_errors(model, training, ERROR_BLOCKS)
    return _Completed(
        fitted, training.x_modes.eofs, *training.spread_and_calibration(errors, from_blocks=True)
    )


def held_out_errors(model: FieldModel, training: TrainingSet, blocks: int) -> Floats:
    """Return the errors, as ``(year, cell)``, when each block of years is forecast from the others."""
    errors = []
    for is_held in held_out_blocks(len(training.x), blocks):
        x, y = (values - values[~is_held].mean(axis=0) for values in (training.x, training.y))
        no_year = np.zeros(np.sum(~is_held), bool)
        rest = replace(training, x=x[~is_held], y=y[~is_held], is_validation=no_year, trend_leverage=0)
        if training.is_gap is not None:
            rest = replace(
                rest, y=np.where(training.is_gap, 0, y)[~is_held], is_gap=training.is_gap[~is_held]
            )
        forecast, observed = copy.deepcopy(model).fit(rest).predict(x[is_held]), y[is_held]
        if np.shape(forecast) != observed.shape:
            raise ContractError(f"predict gave the shape {np.shape(forecast)} in place of {observed.shape}.")
        errors.append(observed - forecast)
    return np.vstack(errors)


@dataclass(frozen=True)
class _Completed:
    """A user's fitted model, with attributions by finite differences along the training years' ``eofs``."""

    fitted: Any
    eofs: Floats
    spread: Floats
    calibration: Calibration

    def predict(self, x: Floats) -> Floats:
        return np.asarray(self.fitted.predict(x))

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        # With the year's own direction among those probed, the attributions add up to its forecast.
        directions = np.linalg.qr(np.vstack([x, self.eofs]).T)[0].T
        step, slopes = max(float(np.linalg.norm(x)), 1e-6) / PATH_STEPS, []
        for point in (np.arange(PATH_STEPS)[:, None] + 0.5) / PATH_STEPS * x:
            change = self.predict(point + step / 2 * directions) - self.predict(point - step / 2 * directions)
            slopes.append(change @ weights / step)
        return x * (np.mean(slopes, axis=0) @ directions)
