"""Canonical correlation analysis (CCA) between fields."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind.models.field.linear import LinearMap
from tradewind.models.field.protocol import TrainingSet, held_out_blocks
from tradewind.timeline import Floats

X_MODES, Y_MODES = (2, 4, 8, 16), (2, 4, 8)  # the numbers of EOFs that are tried
BLOCKS = 5


@dataclass(frozen=True)
class Cca:
    """Canonical correlation analysis between the leading EOFs of the predictors and of the predictand.

    Five blocks of the training years choose the number of EOFs of each side, and of canonical pairs.
    """

    name: ClassVar[str] = "cca"
    model_kind: ClassVar[str] = "field"

    def fit(self, training: TrainingSet) -> LinearMap:
        """Fit to one fold's `TrainingSet`."""
        x, y = training.x_modes, training.y_modes
        (x_count, y_count, pairs), held_out = (each[0] for each in _choose(x.pcs, y.amplitudes[None]))
        weights = canonical_maps(x.pcs[:, :x_count], y.amplitudes[:, :y_count])[pairs - 1]
        from_modes = weights / x.singular_values[:x_count, None] @ y.eofs[:y_count]
        errors = training.y - held_out @ y.eofs[: held_out.shape[1]]
        return LinearMap(
            x.eofs[:x_count].T, from_modes, *training.spread_and_calibration(errors, from_blocks=True)
        )

    def forecast_in_blocks(self, pcs: Floats, amplitudes: Floats) -> Floats:
        """Cross-validate many predictands at once, as the permutation test needs.

        Parameters
        ----------
        pcs
            The predictors' principal components, as ``(year, mode)``.
        amplitudes
            Those of each predictand, as ``(predictand, year, mode)``.

        Returns
        -------
        numpy.ndarray
            The leading modes of ``amplitudes``, with each block of years forecast from the others.
        """
        return _choose(pcs, amplitudes)[1]


def _choose(x: Floats, y: Floats) -> tuple[np.ndarray, Floats]:
    """For each predictand in ``y``, find the best numbers of EOFs and pairs, and their held-out forecasts."""
    y, most = y[..., : max(Y_MODES)], len(x) // 3
    best_error, choices, best = np.full(len(y), np.inf), np.zeros((len(y), 3), int), np.zeros_like(y)
    for x_count in sorted({min(count, x.shape[1], most) for count in X_MODES}):
        for y_count in sorted({min(count, y.shape[2], most) for count in Y_MODES}):
            forecasts = np.zeros((min(x_count, y_count), *y.shape))
            for is_held in held_out_blocks(len(x), BLOCKS):
                maps = canonical_maps(x[~is_held, :x_count], y[:, ~is_held, :y_count])
                forecasts[:, :, is_held, :y_count] = x[is_held, :x_count] @ maps
            for pairs, forecast in enumerate(forecasts, start=1):
                error = ((y - forecast) ** 2).sum(axis=(1, 2))
                wins = error < best_error
                best_error[wins], best[wins] = error[wins], forecast[wins]
                choices[wins] = x_count, y_count, pairs
    return choices, best


def canonical_maps(x: Floats, y: Floats) -> Floats:
    """Return the maps from x to y through one canonical pair, two, and so on. ``y`` may be a stack."""
    x_root, y_root = (np.linalg.cholesky(z.mT @ z + 1e-9 * np.eye(z.shape[-1])) for z in (x, y))
    whiten_x = np.linalg.inv(x_root)
    cross_correlation = whiten_x @ np.linalg.solve(y_root, y.mT @ x).mT
    left, correlations, right = np.linalg.svd(cross_correlation, full_matrices=False)
    by_pair = np.einsum("...ik,...k,...kj->k...ij", whiten_x.T @ left, correlations, right @ y_root.mT)
    return np.cumsum(by_pair, axis=0)
