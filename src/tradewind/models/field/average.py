"""The linear forecast of the default model: an average over many regressions, with none chosen.

Thirty years cannot tell which penalty, number of modes or predictor is best, and a choice among them adds
noise. So each regression is weighted by how plausible it is, and a little by its leave-one-out error.
"""

from typing import NamedTuple

import numpy as np

from tradewind.models.field.calibration import USUAL_WEIGHT, field_weights
from tradewind.models.field.local import LocalMap
from tradewind.models.field.protocol import TrainingSet
from tradewind.prepare.ridge import filter_factors
from tradewind.timeline import Floats

PENALTIES = np.logspace(-1.5, 2, 8)  # in units of the modes' mean strength
POWERS = (1.5, 3)  # of the singular values, which set how much ridge favours the strong modes
MAX_COMPONENTS = 30
TRUNCATED_SHARE = 0.85  # of the prior weight, against that of ridge
# Powers of the predictand's singular values, which damp its weak modes, and the prior weight of each.
DAMPINGS, DAMPING_PRIOR = np.array([0, 0.5, 1.5]), np.array([0.3, 0.4, 0.3])
TEMPERING, SHORT_RECORD = 0.4, 38  # the power of the likelihood, in a record of up to so many years
USUAL_LOCAL_SLOPE, LOCAL_PRIOR_YEARS = 0.25, 10
NEAREST_PRIOR, ONE_MODEL_PRIOR = 0.3, 0.2  # against that of the smoothed mean of all models
SAMPLED_CELLS = 500  # on which those are compared
USUAL_WEIGHTS_WITH_LOCAL = [0.55, 0.35]  # of the regressions on modes, and of the local forecast


class AverageFit(NamedTuple):
    """The forecast ``x @ to_modes @ eofs`` plus that of ``local``, and its leave-one-out forecasts."""

    to_modes: Floats
    local: LocalMap | None
    held_out: Floats


def candidates(training: TrainingSet) -> Floats:
    """Return the filter factors of every ridge, and then of every truncation, as ``(setting, mode)``."""
    values = training.x_modes.singular_values
    ridges = [filter_factors(values**power, np.mean(values**power) * PENALTIES) for power in POWERS]
    return np.vstack([*ridges, np.tri(min(len(values), len(training.x) // 3, MAX_COMPONENTS), len(values))])


def weigh(squared_errors: Floats, years: int) -> Floats:
    """Return the weights of the `candidates`, which lie along the last axis."""
    weights = _prior(squared_errors.shape[-1]) * _likelihood(
        squared_errors, squared_errors.min(-1, keepdims=True), years
    )
    return weights / weights.sum(axis=-1, keepdims=True)


def fit_average(training: TrainingSet) -> AverageFit:
    """Average the regressions on modes, add any local forecast, and scale each by how well it has done."""
    to_modes, held_out = _regressions_on_modes(training)
    forecasts: list[Floats] = [held_out @ training.y_modes.eofs]
    local = None
    if training.local:
        local, local_held_out = _local_regression(training, _best_mixture(training, training.local))
        forecasts.append(local_held_out)
    stacked = np.array(forecasts)
    weights = field_weights(
        stacked, training.left_out_y, USUAL_WEIGHTS_WITH_LOCAL if local else [USUAL_WEIGHT]
    )
    if local:
        local = local.scaled(np.full(len(local.weights), weights[1]))
    return AverageFit(weights[0] * to_modes, local, np.tensordot(weights, stacked, 1))


def _regressions_on_modes(training: TrainingSet) -> tuple[Floats, Floats]:
    """Return the average map to the predictand's modes, and its leave-one-out forecasts of them."""
    groups = [(slice(None), training)]
    if len(training.predictor_columns) > 1:
        groups += zip(training.predictor_columns, training.each_predictor, strict=True)
    groups = [(columns, each) for columns, each in groups if len(each.x_modes.singular_values)]
    factors = [candidates(each) for _, each in groups]
    amplitudes, strengths = training.y_modes.amplitudes, training.y_modes.singular_values
    observed = amplitudes / (1 - training.leverage)
    held_out = observed - np.concatenate(
        [each.leave_one_out_errors(own) for (_, each), own in zip(groups, factors, strict=True)]
    )
    dampings = (strengths / strengths[0]) ** DAMPINGS[:, None]
    squared_errors = (
        np.sum(observed**2)
        - 2 * np.einsum("sym,ym->sm", held_out, observed) @ dampings.T
        + np.einsum("sym,sym->sm", held_out, held_out) @ dampings.T**2
    ).clip(1e-30)
    prior = np.concatenate([_prior(len(own)) for own in factors])
    weights = np.outer(prior, DAMPING_PRIOR) * _likelihood(
        squared_errors, squared_errors.min(), len(observed)
    )
    weights = weights @ dampings / weights.sum()  # as (setting, predictand's mode)

    to_modes, ends = np.zeros((training.x.shape[1], len(strengths))), np.cumsum([len(own) for own in factors])
    for (columns, each), own, shares in zip(groups, factors, np.split(weights, ends[:-1]), strict=True):
        x = each.x_modes
        to_modes[columns] += x.eofs.T @ (own.T @ shares * (x.pcs.T @ amplitudes) / x.singular_values[:, None])
    return to_modes, np.einsum("sm,sym->ym", weights, held_out)


def _best_mixture(training: TrainingSet, local: LocalMap) -> LocalMap:
    """Move weight from the smoothed mean of all models to one model, or to the nearest cell alone.

    Each of those loses weight as far as its errors clearly exceed the best one's, from year to year.
    """
    cells = slice(None, None, 1 + len(local.columns) // SAMPLED_CELLS)
    model = np.searchsorted([each.stop for each in training.predictor_columns], local.columns[0], "right")
    is_nearest = np.diff(model, prepend=-1) > 0
    models = [np.ones(len(model)), *(model == each for each in np.unique(model))]
    masks = np.array([each * scale for scale in (1, is_nearest) for each in models])  # (candidate, neighbour)
    prior = np.outer([1, NEAREST_PRIOR], [1] + [ONE_MODEL_PRIOR] * (len(models) - 1)).ravel()
    nearby = (training.x[:, local.columns[cells]] * local.weights[cells]) @ masks.T  # (year, cell, candidate)
    scale, y = np.sqrt(np.mean(nearby**2, axis=(0, 1))) + 1e-30, training.y[:, cells]
    products = np.einsum("yck,yc->yk", nearby, y) / scale / y.shape[1]
    squares = np.einsum("yck,yck->yk", nearby, nearby) / scale**2 / y.shape[1]
    slope = max(products.mean(axis=0).max(), USUAL_LOCAL_SLOPE)
    losses = slope * squares - 2 * products
    excess = losses - losses[:, [losses.sum(axis=0).argmin()]]
    weights = prior * np.exp(-0.5 * len(y) * excess.mean(axis=0) ** 2 / (excess.var(axis=0) + 1e-20))
    return LocalMap(local.columns, local.weights * (weights / weights.sum() / scale @ masks))


def _local_regression(training: TrainingSet, local: LocalMap) -> tuple[LocalMap, Floats]:
    """Regress each cell on the models' standardised forecast there, with one slope for the whole field."""
    nearby = local.predict(training.x)
    scale = np.maximum(np.sqrt(np.einsum("ij,ij->j", nearby, nearby) / len(nearby)), 1e-9)
    nearby = nearby / scale
    products, squares = (np.einsum("ij,ij->i", nearby, each) / len(scale) for each in (training.y, nearby))
    top, bottom = products.sum() + USUAL_LOCAL_SLOPE * LOCAL_PRIOR_YEARS, squares.sum() + LOCAL_PRIOR_YEARS
    kept = 1 - training.leverage[:, 0]
    without_each_year = np.maximum((top - products / kept) / (bottom - squares / kept), 0)
    return local.scaled(max(top / bottom, 0) / scale), (without_each_year / kept)[:, None] * nearby


def _prior(settings: int) -> Floats:
    """The ridges have equal weights, and a truncation has less the more modes it keeps."""
    ridges = len(POWERS) * len(PENALTIES)
    truncations = 1 / np.arange(1, settings - ridges + 1)
    return np.r_[
        np.full(ridges, (1 - TRUNCATED_SHARE) / ridges), TRUNCATED_SHARE * truncations / truncations.sum()
    ]


def _likelihood(squared_errors: Floats, least: Floats, years: int) -> Floats:
    """Longer records do best with a sharper choice, as the errors of many cells then tell settings apart."""
    return (least / squared_errors) ** (TEMPERING * max(years / SHORT_RECORD, 1) ** 2 * years / 2)
