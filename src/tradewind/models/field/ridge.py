"""Ridge regression between fields."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind.models.field.linear import LinearMap, SpectralFilter
from tradewind.models.field.protocol import TrainingSet
from tradewind.prepare.ridge import filter_factors
from tradewind.timeline import Floats

PENALTIES = np.logspace(-2, 3, 21)  # in units of the mean eigenvalue


def ridge_factors(training: TrainingSet) -> Floats:
    """Return each penalty's filter factors."""
    strengths = training.x_modes.singular_values**2
    return filter_factors(strengths, strengths.mean() * PENALTIES)


@dataclass(frozen=True)
class FieldRidge:
    """Ridge regression from every cell of the predictors to every cell of the predictand.

    One penalty serves the whole field. It is chosen by leaving out each training year in turn.
    """

    name: ClassVar[str] = "ridge"
    model_kind: ClassVar[str] = "field"
    filters: ClassVar = (SpectralFilter(ridge_factors),)

    def fit(self, training: TrainingSet) -> LinearMap:
        """Fit to one fold's `TrainingSet`."""
        return self.filters[0].fit(training)
