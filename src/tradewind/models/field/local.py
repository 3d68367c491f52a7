"""A forecast of each place from what dynamical models forecast around that place."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats


@saveable("local-map")
@dataclass(frozen=True)
class LocalMap:
    """Each cell as a weighted sum of a few ``columns`` of the predictors. Both are ``(cell, neighbour)``.

    The neighbours in one predictor come together, with the nearest first.
    """

    columns: np.ndarray
    weights: Floats

    def predict(self, x: Floats) -> Floats:
        return np.ascontiguousarray((self._matrix(x.shape[1]) @ x.T).T)

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        return x * (weights @ self._matrix(len(x)))

    def scaled(self, factors: Floats) -> LocalMap:
        """Return the map whose forecast of each cell is multiplied by its factor."""
        return LocalMap(self.columns, self.weights * factors[:, None])

    def within(self, columns: slice) -> LocalMap | None:
        """Return the part that reads one predictor's columns, counted from its first, if there is one."""
        is_own = (self.columns[0] >= columns.start) & (self.columns[0] < columns.stop)
        if not is_own.any():
            return None
        return LocalMap(self.columns[:, is_own] - columns.start, self.weights[:, is_own])

    def _matrix(self, width: int) -> Any:
        from scipy import sparse

        cells, neighbours = self.columns.shape
        rows = np.arange(cells + 1, dtype=np.int32) * neighbours  # or SciPy would copy the columns to match
        matrix = sparse.csr_array((self.weights.ravel(), self.columns.ravel(), rows), (cells, width))
        matrix.check_format()  # a damaged file could name columns that do not exist
        return matrix
