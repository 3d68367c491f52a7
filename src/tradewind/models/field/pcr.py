"""Principal-component regression between fields."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind.models.field.linear import LinearMap, SpectralFilter
from tradewind.models.field.protocol import TrainingSet
from tradewind.timeline import Floats

MAX_COMPONENTS = 30


def truncations(training: TrainingSet) -> Floats:
    """Return the filter factors that keep the first mode, the first two, and so on up to half of them."""
    modes = len(training.x_modes.singular_values)
    return np.tri(min(MAX_COMPONENTS, max(modes // 2, 1)), modes)


@dataclass(frozen=True)
class Pcr:
    """Regression of every cell of the predictand on the predictors' leading principal components.

    Their number is chosen by leaving out each training year in turn.
    """

    name: ClassVar[str] = "pcr"
    model_kind: ClassVar[str] = "field"
    filters: ClassVar = (SpectralFilter(truncations),)

    def fit(self, training: TrainingSet) -> LinearMap:
        """Fit to one fold's `TrainingSet`."""
        return self.filters[0].fit(training)
