"""A permutation test for the linear models, which are fitted again on shuffled years of the predictand.

A linear model's forecasts are weighted sums of years, so all the refits are products of small matrices. The
true order of the years goes through the same products, so the test compares like with like.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from tradewind.evaluate.significance import block_orders, permutation_p_value
from tradewind.runtime.executor import in_threads
from tradewind.teleconnections import folds, memory, regressions, skill
from tradewind.teleconnections.experiment import Experiment
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats

SHUFFLES, MIN_SHUFFLES = 399, 99
MODELS = ("network", "ridge", "pcr", "cca")  # the network is linear unless its corrections are used
MAX_POOLED_CELLS = 2000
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
    def of(cls, experiment: Experiment) -> Shuffles:
        years, spec = experiment.years, experiment.predictand.spec
        if spec.detrend == "none":
            spec = spec.model_copy(update={"detrend": "linear"})
        anomalies, climate = folds.anomalies(
            experiment.predictand.values, years, np.ones(len(years), bool), spec
        )
        standard = np.nan_to_num(anomalies / climate.scale)
        # The autocorrelation is taken out before the years are shuffled, and put back after.
        root = memory.root_of(standard, years)
        white = linalg.solve_triangular(root, standard, lower=True).astype(np.float32)
        count = int(np.clip(1e8 / len(years) ** 2, MIN_SHUFFLES, SHUFFLES))
        return cls(white, root, block_orders(len(years), count, experiment.settings.seed), spec)


def p_values(experiment: Experiment, names: list[str]) -> dict[str, tuple[Floats, float]]:
    """For each model, the p-value of each scored cell and that of the whole field."""
    shuffles, area = Shuffles.of(experiment), experiment.cells.weights()
    correlations = {}
    if "cca" in names:
        correlations["cca"] = _cca_correlations(experiment, shuffles)
    if others := [name for name in names if name != "cca"]:
        correlations.update(zip(others, _regression_correlations(experiment, shuffles, others), strict=True))
    return {name: _cell_and_field_p_values(each, area) for name, each in correlations.items()}


def _cell_and_field_p_values(correlations: Floats, area: Floats) -> tuple[Floats, float]:
    """From correlations as ``(order, cell)``."""
    # Cells pool their standardised correlations, for a finer p-value than one cell's shuffles give.
    standardised = (correlations - correlations.mean(axis=0)) / np.maximum(correlations.std(axis=0), 1e-12)
    pooled = standardised[1:, :: 1 + len(area) // MAX_POOLED_CELLS].ravel()
    means = correlations @ area
    return permutation_p_value(standardised[0], pooled), float(permutation_p_value(means[0], means[1:]))


def _cca_correlations(experiment: Experiment, shuffles: Shuffles) -> Floats:
    """Correlations as ``(order, cell)``, in the five blocks of all years by which CCA chooses its modes."""
    every = np.ones(len(experiment.years), bool)
    x = experiment.prepared(folds.Fold(every, ~every, ~every)).problem.inputs.vectors
    detrend = folds.anomalies(np.eye(len(every)), experiment.years, every, shuffles.spec)[0] @ shuffles.root
    modes, scored = regressions.SVD.of(shuffles.white.astype(float)), shuffles.white[:, experiment.is_scored]
    leading = (modes.vectors * modes.sizes)[:, : regressions.MAX_CANONICAL]
    patterns = modes.patterns[: regressions.MAX_CANONICAL, experiment.is_scored]

    def correlations(orders: np.ndarray) -> list:
        forecasts = regressions.cca_choices(x, detrend @ leading[orders])[1]
        return [
            skill.acc(forecast @ patterns, detrend @ scored[order])
            for forecast, order in zip(forecasts, orders, strict=True)
        ]

    return np.concatenate(in_threads(correlations, np.array_split(shuffles.orders, BATCHES)))


def _regression_correlations(experiment: Experiment, shuffles: Shuffles, names: list[str]) -> Floats:
    """Correlations as ``(model, order, cell)``, under the experiment's own scheme."""
    white, orders = shuffles.white, shuffles.orders
    gram = (white @ white.T)[orders[:, :, None], orders[:, None]].reshape(len(orders), -1)
    by_fold = in_threads(
        lambda fold: _fold_weights(experiment, shuffles, gram, names, fold),
        folds.folds_of(experiment.years, experiment.settings.scheme),
    )
    observed_weights = np.vstack([weights for weights, _ in by_fold]).astype(np.float32)
    scored = white[:, experiment.is_scored]

    def correlations(batch: np.ndarray) -> list[list[Floats]]:
        forecast_weights = [
            np.concatenate([refits[name].year_weights(batch) for _, refits in by_fold], axis=1)
            for name in names
        ]
        by_order = []
        for row, order in enumerate(orders[batch]):
            shuffled = scored[order]
            observed = observed_weights @ shuffled
            by_order.append([skill.acc(weights[row] @ shuffled, observed) for weights in forecast_weights])
        return by_order

    batches = np.array_split(np.arange(len(orders)), BATCHES)
    return np.concatenate(in_threads(correlations, batches)).swapaxes(0, 1)


class _Refits(NamedTuple):
    """One model's fits to every shuffle in one fold. A setting is a penalty or a number of components."""

    setting_weights: Floats  # (order, setting)
    forecast_weights: Floats  # (setting, test year, year)

    def year_weights(self, orders: np.ndarray) -> Floats:
        """The weight of each year in each forecast, as ``(order, test year, year)``."""
        return np.tensordot(self.setting_weights[orders], self.forecast_weights, 1).astype(np.float32)


def _fold_weights(
    experiment: Experiment, shuffles: Shuffles, gram: Floats, names: list[str], fold: folds.Fold
) -> tuple[Floats, dict[str, _Refits]]:
    """The weight of each year in a fold's observed anomalies, and each model's refits.

    ``gram`` holds, for each order, the products of every pair of years summed over the cells.
    """
    years, prepared = experiment.years, experiment.prepared(fold)
    detrended = folds.anomalies(np.eye(len(years)), years, fold.train, shuffles.spec)[0] @ shuffles.root
    problem, training = prepared.problem, detrended[fold.train].astype(np.float32)
    inputs = problem.inputs
    projected, test_pcs = (
        inputs.vectors.T @ training,
        prepared.x[fold.test] @ inputs.patterns.T / inputs.sizes,
    )

    def fits(filter_factors: Floats) -> tuple[Floats, Floats]:
        """Each setting's leave-one-out squared error in each order, and its forecast weights."""
        errors = problem.left_out(filter_factors, training).astype(np.float32)
        squares = gram @ (errors.mT @ errors).reshape(len(filter_factors), -1).T
        return np.maximum(squares, 1e-30), (test_pcs * filter_factors[:, None] @ projected).astype(np.float32)

    def best(squares: Floats, weights: Floats) -> _Refits:
        return _Refits(np.eye(len(weights), dtype=np.float32)[squares.argmin(axis=1)], weights)

    pcr_squares, pcr_weights = fits(problem.pcr_shares())
    refits = {"pcr": best(pcr_squares, pcr_weights)}
    if "ridge" in names:
        refits["ridge"] = best(*fits(problem.ridge_shares()))
    if "network" in names:
        ridge_squares, ridge_weights = fits(problem.ridge_shares(regressions.MILD))
        of_ridge = regressions.RIDGE_SHARE * regressions.belief(ridge_squares, len(training))
        of_pcr = (1 - regressions.RIDGE_SHARE) * regressions.belief(pcr_squares, len(training))
        refits["network"] = _Refits(np.hstack([of_ridge, of_pcr]), np.vstack([ridge_weights, pcr_weights]))
    return detrended[fold.test], refits
