"""Canonical correlation analysis (CCA), the classic method of seasonal forecasting."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind.errors import InputError
from tradewind.evaluate.scores.continuous import correlation_from_moments
from tradewind.models.field.linear import LinearMap
from tradewind.models.field.protocol import TrainingSet, held_out_blocks
from tradewind.prepare.svd import SVD
from tradewind.timeline import Floats

X_MODES, Y_MODES = (2, 4, 8, 16), (2, 4, 8)  # the numbers of EOFs that are tried by default
PYCPT_MODES = {"x_modes": "1-8", "y_modes": "1-6", "cca_modes": "1-3"}
MAX_MODES = 30
BLOCKS = 5
MAX_PAIRS_OF_PLACES = 1_000_000  # that are compared to fill gaps
MIN_SHARED_YEARS = 4  # of two places, for one to fill the other's gaps

Modes = int | str | tuple[int | str, ...] | None


@dataclass(frozen=True)
class Cca:
    """Canonical correlation analysis between the leading EOFs of the predictors and of the predictand.

    By default all the predictors are taken together, and five blocks of the training years choose the number
    of EOFs of each side, and of canonical pairs.

    With any of the settings it follows the Climate Predictability Tool (CPT), as PyCPT runs it. Each
    predictor is fitted alone, and their forecasts are averaged. A setting is a number, a range such as
    ``"1-8"`` from which the training years choose, or a list with one of these for each predictor.

    Parameters
    ----------
    x_modes
        The EOFs of a predictor. If only the other settings are given, it is ``"1-8"``.
    y_modes
        The EOFs of the predictand, or else ``"1-6"``.
    cca_modes
        The canonical pairs, or else ``"1-3"``. There are never more than the EOFs of either side.
    """

    name: ClassVar[str] = "cca"
    model_kind: ClassVar[str] = "field"
    x_modes: Modes = None
    y_modes: Modes = None
    cca_modes: Modes = None

    def __post_init__(self) -> None:
        for setting in PYCPT_MODES:
            self._ranges(setting)

    def fit(self, training: TrainingSet) -> LinearMap:
        """Fit to one fold's `TrainingSet`."""
        if self != Cca():
            return self._fit_as_cpt(training)
        x, y = training.x_modes, training.y_modes
        amplitudes, patterns = y.amplitudes[:, : max(Y_MODES)], y.eofs[: max(Y_MODES)]
        choice, held_out = _choose_by_default(x.pcs, amplitudes[None])
        to_modes = _map_to_modes(x, amplitudes, *choice[0])
        return _fitted(training, to_modes, patterns, held_out[0])

    @property
    def forecast_in_blocks(self) -> Callable[[Floats, Floats], Floats]:
        """A function that cross-validates many predictands at once, as the permutation test needs.

        It takes the predictors' principal components as ``(year, mode)``, and the amplitudes of those of each
        predictand as ``(predictand, year, mode)``. It returns the leading modes of the amplitudes, with each
        block of years forecast from the others. A model with settings has no such function.
        """
        if self != Cca():
            raise AttributeError("Only the default CCA can be tested by permutation.")
        return lambda pcs, amplitudes: _choose_by_default(pcs, amplitudes[..., : max(Y_MODES)])[1]

    def _fit_as_cpt(self, training: TrainingSet) -> LinearMap:
        predictors = training.predictor_columns or (slice(None),)
        ranges = [self._ranges(setting, len(predictors)) for setting in PYCPT_MODES]
        y = _filled(training.y, training.is_gap)
        y_modes = SVD.of(y * _unit_variance(y) * np.sqrt(training.area))
        pcs = y_modes.pcs[:, : max(map(max, ranges[1]))]
        sizes = y_modes.singular_values[: pcs.shape[1]] / y_modes.singular_values[0]
        factors = _unit_variance(training.x) * training.input_weights
        to_modes, held_out = np.zeros((len(factors), len(sizes))), np.zeros_like(pcs)
        for columns, x_counts, y_counts, pair_counts in zip(predictors, *ranges, strict=True):
            x = SVD.of(training.x[:, columns] * factors[columns])
            if not x.singular_values.size:  # this predictor does not vary
                continue
            most = max(len(y) * (BLOCKS - 1) // BLOCKS - 2, 1)  # leaves each block's fit some freedom
            choice, forecast = _choose(x.pcs, (pcs * sizes)[None], x_counts, y_counts, pair_counts, most)
            # The blocks may have had too few years for the modes that were asked for.
            counts = np.maximum(choice[0], [x_counts[0], y_counts[0], pair_counts[0]])
            to_modes[columns] = factors[columns, None] * _map_to_modes(x, pcs * sizes, *counts)
            held_out += forecast[0]
        return _fitted(training, to_modes, pcs.T @ y / sizes[:, None] / len(predictors), held_out)

    def _ranges(self, setting: str, predictors: int | None = None) -> list[range]:
        """The numbers of modes that a setting allows for each predictor."""
        given = PYCPT_MODES[setting] if getattr(self, setting) is None else getattr(self, setting)
        entries = list(given) if isinstance(given, list | tuple) else [given] * (predictors or 1)
        if predictors and len(entries) != predictors:
            raise InputError(
                f"cca has {len(entries)} entries in {setting}, but a list needs one for each predictor, and "
                f"there {'is 1' if predictors == 1 else f'are {predictors}'}. Write a range as 1-8."
            )
        ranges = []
        for entry in entries:
            ends = re.fullmatch(r"(\d{1,3})(?: ?[-–] ?(\d{1,3}))?", str(entry))
            if not (ends and 1 <= int(ends[1]) <= int(ends[2] or ends[1]) <= MAX_MODES):
                raise InputError(
                    f"{setting} is {entry!r}. Give a number from 1 to {MAX_MODES}, or a range such as 1-8."
                )
            ranges.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
        return ranges


def canonical_maps(x: Floats, y: Floats) -> Floats:
    """Return the maps from x to y through one canonical pair, two, and so on."""
    whiten_x, cross_correlation, y_root = _whitened(x, y)
    left, correlations, right = np.linalg.svd(cross_correlation, full_matrices=False)
    return np.einsum("ik,k,kj->kij", whiten_x @ left, correlations, right @ y_root).cumsum(axis=0)


def _fitted(training: TrainingSet, to_modes: Floats, patterns: Floats, held_out: Floats) -> LinearMap:
    errors = training.y - held_out @ patterns
    return LinearMap(to_modes, patterns, *training.spread_and_calibration(errors, from_blocks=True))


def _map_to_modes(x: SVD, y: Floats, x_count: int, y_count: int, pairs: int) -> Floats:
    """The map from the predictors' cells to the amplitudes ``y``. Those past ``y_count`` get zero."""
    weights = canonical_maps(x.pcs[:, :x_count], y[:, :y_count])[:pairs][-1]
    weights = np.pad(weights, ((0, 0), (0, y.shape[1] - weights.shape[1])))
    return x.eofs[:x_count].T @ (weights / x.singular_values[:x_count, None])


def _choose_by_default(x: Floats, y: Floats) -> tuple[np.ndarray, Floats]:
    return _choose(x, y, X_MODES, Y_MODES, range(1, max(Y_MODES) + 1), len(x) // 3)


def _choose(
    x: Floats, y: Floats, x_counts: Sequence[int], y_counts: Sequence[int], pair_counts: range, most: int
) -> tuple[np.ndarray, Floats]:
    """For each predictand in ``y``, find the best numbers of EOFs and pairs, and their held-out forecasts.

    Neither side takes more than ``most`` EOFs.
    """
    x_counts, y_counts = (
        sorted({min(count, modes.shape[-1], most) for count in counts})
        for counts, modes in ((x_counts, x), (y_counts, y))
    )
    is_held, x = held_out_blocks(len(x), BLOCKS), x[:, : x_counts[-1]]
    # The roots are triangular, so their leading rows and columns serve any smaller number of EOFs.
    whiten_x, cross_correlation, y_root = _whitened(
        x * ~is_held[..., None], y[:, None, :, : y_counts[-1]] * ~is_held[..., None]
    )
    block, position = is_held.argmax(axis=0), is_held.cumsum(axis=1).T[is_held.T] - 1
    held = np.zeros((BLOCKS, position.max() + 1, x.shape[1]))
    held[block, position] = x
    white_x = held @ whiten_x
    best_error, choices, best = np.full(len(y), np.inf), np.zeros((len(y), 3), int), np.zeros_like(y)
    for x_count in x_counts:
        for y_count in y_counts:
            cross = cross_correlation[..., :x_count, :y_count]
            vectors = np.linalg.eigh(cross.mT @ cross)[1][..., ::-1]
            variates = white_x[..., :x_count] @ cross @ vectors
            patterns = vectors.mT @ y_root[..., :y_count, :y_count]
            pairs = np.unique(np.minimum(pair_counts, min(x_count, y_count)))
            is_kept = np.arange(y_count) < pairs[:, None, None, None, None]
            forecasts = ((variates * is_kept) @ patterns)[:, :, block, position]
            errors = np.sum(forecasts * (forecasts - 2 * y[..., :y_count]), axis=(-2, -1))
            wins = np.flatnonzero(errors.min(axis=0) < best_error)
            chosen = errors.argmin(axis=0)[wins]
            best_error[wins], best[wins] = errors[chosen, wins], 0
            best[wins, :, :y_count] = forecasts[chosen, wins]
            choices[wins, :2], choices[wins, 2] = (x_count, y_count), pairs[chosen]
    return choices, best


def _whitened(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """The matrix that whitens x, the correlations of the white x and y, and the matrix that restores y."""
    x_root, y_root = (np.linalg.cholesky(z.mT @ z + 1e-9 * np.eye(z.shape[-1])) for z in (x, y))
    whiten_x = np.linalg.inv(x_root).mT
    return whiten_x, np.linalg.solve(y_root, y.mT @ x @ whiten_x).mT, y_root.mT


def _unit_variance(anomalies: Floats) -> Floats:
    """The factor that gives each cell a variance of 1. CPT applies it even to cells that hardly vary."""
    deviation = anomalies.std(axis=0)
    return 1 / np.where(deviation > 1e-6 * deviation.max(), deviation, np.inf)


def _filled(y: Floats, is_gap: np.ndarray | None) -> Floats:
    """Fill each gap by regression on the best-correlated place that has that year, as CPT does.

    A large map keeps the mean in its gaps.
    """
    if is_gap is None or is_gap.any(axis=0).sum() * y.shape[1] > MAX_PAIRS_OF_PLACES:
        return y
    gappy, has = np.flatnonzero(is_gap.any(axis=0)), 1.0 * ~is_gap
    own, own_has = y[:, gappy].T, has[:, gappy].T
    # Each is a mean over the years that two places share, as (place with gaps, other place).
    count = np.maximum(own_has @ has, 1)
    terms = own_has @ y, own @ has, own_has @ y**2, own**2 @ has, own @ y
    other_mean, own_mean, other_square, _, product = means = [term / count for term in terms]
    correlation = np.where(count >= MIN_SHARED_YEARS, correlation_from_moments(means, if_constant=0), 0)
    slope = (product - own_mean * other_mean) / np.maximum(other_square - other_mean**2, 1e-12)
    filled = y.copy()
    for year in np.flatnonzero(is_gap.any(axis=1)):
        rows = np.flatnonzero(is_gap[year, gappy])
        usable = correlation[rows] * has[year]
        pair = rows, (best := usable.argmax(axis=1))
        estimate = own_mean[pair] + slope[pair] * (y[year, best] - other_mean[pair])
        filled[year, gappy[rows]] = np.where(usable.max(axis=1) > 0, estimate, 0)
    return filled - filled.mean(axis=0)
