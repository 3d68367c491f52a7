"""A permutation test for the linear models, which are fitted again on shuffled years of the predictand.

A linear model's forecasts are weighted sums of years, so all the refits are products of small matrices. The
true order of the years goes through the same products, so the test compares like with like.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from tradewind.evaluate.significance import block_orders, permutation_p_value
from tradewind.evaluate.splits import Fold
from tradewind.models.field.cca import Y_MODES
from tradewind.models.field.protocol import TrainingSet
from tradewind.prepare.svd import SVD
from tradewind.runtime.executor import in_threads
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.settings import Seasonal
from tradewind.teleconnections.trend import anomalies, root_of, trend_leverage
from tradewind.timeline import Floats

SHUFFLES, MIN_SHUFFLES = 399, 99
BATCHES = 8  # of shuffles, for the threads to share


class Shuffles(NamedTuple):
    """The predictand without its autocorrelation, and the orders in which to take its years.

    A shuffled, standardised predictand is ``root @ white[order]``. The first order is the true one.
    """

    white: Floats
    root: Floats
    orders: np.ndarray
    spec: Seasonal

    @classmethod
    def of(cls, experiment: FieldExperiment) -> Shuffles:
        years, spec = experiment.years, experiment.predictand.spec
        if spec.detrend == "none":
            spec = spec.model_copy(update={"detrend": "linear"})
        observed, climatology = anomalies(experiment.predictand.values, years, spec)
        standard = np.nan_to_num(observed / climatology.scale)
        # The autocorrelation is taken out before the years are shuffled, and put back after.
        root = root_of(standard, years)
        white = linalg.solve_triangular(root, standard, lower=True).astype(np.float32)
        count = int(np.clip(1e8 / len(years) ** 2, MIN_SHUFFLES, SHUFFLES))
        return cls(white, root, block_orders(len(years), count, experiment.settings.seed), spec)


class Columns(NamedTuple):
    """The predictand's columns in which the true order is scored, and those in which the shuffles are."""

    scored: np.ndarray
    sampled: np.ndarray


def p_values(experiment: FieldExperiment, names: list[str]) -> dict[str, tuple[Floats, float]]:
    """For each model, the p-value of each scored cell and that of the whole field."""
    sample = experiment.sample
    area = experiment.cells.only(sample).weights()
    columns = Columns(np.flatnonzero(experiment.is_scored), np.flatnonzero(experiment.is_scored)[sample])
    experiment = experiment.without_damping()
    shuffles = Shuffles.of(experiment)
    models = {name: experiment.settings.field_models[name] for name in names}
    filtered = [name for name in names if hasattr(models[name], "filters")]
    correlations = {
        name: _block_correlations(experiment, shuffles, models[name], columns)
        for name in names
        if name not in filtered
    }
    if filtered:
        by_model = _filter_correlations(experiment, shuffles, filtered, columns)
        correlations.update(zip(filtered, by_model, strict=True))
    return {name: _cell_and_field_p_values(*each, sample, area) for name, each in correlations.items()}


def _cell_and_field_p_values(
    true: Floats, shuffled: Floats, sample: np.ndarray, area: Floats
) -> tuple[Floats, float]:
    """From the true order's correlation in every cell, and the shuffles' as ``(order, sampled cell)``."""
    every = np.vstack([true[sample], shuffled])
    # Cells pool their standardised correlations, for a finer p-value than one cell's shuffles give.
    axis = 0 if sample.all() else None
    mean, deviation = every.mean(axis=axis), np.maximum(every.std(axis=axis), 1e-12)
    local = permutation_p_value((true - mean) / deviation, ((shuffled - mean) / deviation).ravel())
    means = every @ area
    return local, float(permutation_p_value(means[0], means[1:]))


def _in_every_order(
    correlations: Callable[[np.ndarray, np.ndarray], Floats], shuffles: Shuffles, columns: Columns
) -> tuple[Floats, Floats]:
    """Call a function of the orders' numbers and the cells, for the true order and then for the shuffles."""
    batches = np.array_split(np.arange(1, len(shuffles.orders)), BATCHES)
    shuffled = in_threads(lambda batch: correlations(batch, columns.sampled), batches)
    return correlations(np.zeros(1, int), columns.scored)[0], np.concatenate(shuffled)


def _block_correlations(
    experiment: FieldExperiment, shuffles: Shuffles, model: Any, columns: Columns
) -> tuple[Floats, Floats]:
    """Correlations in the blocks of all years by which a model chooses its modes."""
    years = experiment.years
    pcs = SVD.of(experiment.standardised_predictors(np.ones(len(years), bool))[0]).pcs
    detrend = anomalies(np.eye(len(years)), years, shuffles.spec)[0] @ shuffles.root
    modes = SVD.of(shuffles.white.astype(float))
    leading = modes.amplitudes[:, : max(Y_MODES)]

    def correlations(batch: np.ndarray, cells: np.ndarray) -> Floats:
        orders, patterns, white = (
            shuffles.orders[batch],
            modes.eofs[: max(Y_MODES), cells],
            shuffles.white[:, cells],
        )
        forecasts = model.forecast_in_blocks(pcs, detrend @ leading[orders])
        return np.array(
            [
                _correlation(forecast, patterns, _unit(detrend, white[order]))
                for forecast, order in zip(forecasts, orders, strict=True)
            ]
        )

    return _in_every_order(correlations, shuffles, columns)


def _filter_correlations(
    experiment: FieldExperiment, shuffles: Shuffles, names: list[str], columns: Columns
) -> list[tuple[Floats, Floats]]:
    """Each model's correlations under the experiment's own scheme."""
    white, orders = shuffles.white, shuffles.orders
    gram = (white @ white.T)[orders[:, :, None], orders[:, None]].reshape(len(orders), -1)
    by_fold = in_threads(
        lambda fold: _fold_weights(experiment, shuffles, gram, names, fold), experiment.folds
    )
    observed_weights = np.vstack([weights for weights, _ in by_fold])

    def correlations(batch: np.ndarray, cells: np.ndarray) -> Floats:
        forecast_weights = [
            np.concatenate([refits[name].year_weights(batch) for _, refits in by_fold], axis=1)
            for name in names
        ]
        by_order, scored = [], white[:, cells]
        for row, order in enumerate(orders[batch]):
            shuffled = scored[order]
            observed = _unit(observed_weights, shuffled)
            by_order.append([_correlation(weights[row], shuffled, observed) for weights in forecast_weights])
        return np.array(by_order)

    true, shuffled = _in_every_order(correlations, shuffles, columns)
    return list(zip(true, shuffled.swapaxes(0, 1), strict=True))


def _unit(weights: Floats, values: Floats) -> Floats:
    """The series ``weights @ values``, centred and of length one. With no gaps, this is quick."""
    series = (weights - weights.mean(axis=0)).astype(np.float32) @ values.astype(np.float32, copy=False)
    return series / np.sqrt(np.einsum("ij,ij->j", series, series) + 1e-30)


def _correlation(weights: Floats, values: Floats, observed: Floats) -> Floats:
    return np.einsum("ij,ij->j", _unit(weights, values), observed)


class _Refits(NamedTuple):
    """One model's fits to every shuffle in one fold. A setting is a penalty or a number of components."""

    setting_weights: Floats  # (order, setting)
    forecast_weights: Floats  # (setting, test year, year)

    def year_weights(self, orders: np.ndarray) -> Floats:
        """The weight of each year in each forecast, as ``(order, test year, year)``."""
        return np.tensordot(self.setting_weights[orders], self.forecast_weights, 1).astype(np.float32)


def _fold_weights(
    experiment: FieldExperiment, shuffles: Shuffles, gram: Floats, names: list[str], fold: Fold
) -> tuple[Floats, dict[str, _Refits]]:
    """The weight of each year in a fold's observed anomalies, and each model's refits.

    ``gram`` holds, for each order, the products of every pair of years summed over the cells.
    """
    years, is_training = experiment.years, experiment.is_training(fold)
    x, leverage = (
        experiment.standardised_predictors(is_training)[0],
        trend_leverage(years[is_training], experiment.predictand.spec),
    )
    detrended = anomalies(np.eye(len(years)), years, shuffles.spec, is_training)[0] @ shuffles.root
    y = detrended[is_training].astype(np.float32)
    training = TrainingSet(x[is_training], y, np.zeros(len(y), bool), len(years), trend_leverage=leverage)
    modes, is_tested = training.x_modes, experiment.is_tested(fold)
    projected, test_pcs = modes.pcs.T @ y, x[is_tested] @ modes.eofs.T / modes.singular_values

    @cache  # models may share their candidates
    def fits(candidates: Callable[[TrainingSet], Floats]) -> tuple[Floats, Floats]:
        """Each setting's leave-one-out squared error in each order, and its forecast weights."""
        factors = candidates(training)
        errors = training.leave_one_out_errors(factors, y).astype(np.float32)
        squares = gram @ (errors.mT @ errors).reshape(len(factors), -1).T
        return np.maximum(squares, 1e-30), (test_pcs * factors[:, None] @ projected).astype(np.float32)

    refits = {}
    for name in names:
        filters = experiment.settings.field_models[name].filters
        refits[name] = _Refits(
            np.hstack([each.share * each.weigh(fits(each.candidates)[0], len(y)) for each in filters]),
            np.vstack([fits(each.candidates)[1] for each in filters]),
        )
    return detrended[is_tested], refits
