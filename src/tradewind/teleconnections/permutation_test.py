"""A test of significance for the linear models, which are fitted anew on shuffled years of the predictand.

A linear model's forecasts are weighted sums of years, so all the refits are products of small matrices. The
true order of the years goes through the same products, so the test compares like with like.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from tradewind.evaluate.significance import block_orders
from tradewind.runtime.executor import in_threads
from tradewind.teleconnections import folds, memory, regressions, skill
from tradewind.teleconnections.experiment import Experiment
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats

SHUFFLES, MIN_SHUFFLES = 399, 99
MODELS = ("network", "ridge", "pcr", "cca")  # the network is a linear blend while its corrections stay silent
MAX_POOLED = 2000  # cells


class Shuffles(NamedTuple):
    """The standardised predictand is ``root @ white[order]``. The first of the ``orders`` is the true one."""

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
    """For each model, those of the scored cells and that of the whole field."""
    shuffles, area = Shuffles.of(experiment), experiment.cells.weights()
    found = {"cca": _tested(_of_cca(experiment, shuffles), area)} if "cca" in names else {}
    if kinds := [name for name in names if name != "cca"]:
        each = _of_regressions(experiment, shuffles, kinds)
        found |= {name: _tested(correlations, area) for name, correlations in zip(kinds, each, strict=True)}
    return found


def _tested(correlations: Floats, area: Floats) -> tuple[Floats, float]:
    """From correlations as ``(order, cell)``."""
    # Cells pool their standardised correlations, for a finer p-value than one cell's shuffles give.
    scores = (correlations - correlations.mean(axis=0)) / np.maximum(correlations.std(axis=0), 1e-12)
    pooled = np.sort(scores[1:, :: 1 + len(area) // MAX_POOLED], axis=None)
    means = correlations @ area
    return (1 + len(pooled) - pooled.searchsorted(scores[0])) / (1 + len(pooled)), float(
        np.mean(means >= means[0])
    )


def _of_cca(experiment: Experiment, shuffles: Shuffles) -> Floats:
    """Correlations as ``(order, cell)``, in the five blocks of all years by which CCA chooses its modes."""
    every = np.ones(len(experiment.years), bool)
    x = experiment.prepared(folds.Fold(every, ~every, ~every)).problem.inputs.vectors
    detrend = folds.anomalies(np.eye(len(every)), experiment.years, every, shuffles.spec)[0] @ shuffles.root
    modes, scored = regressions.SVD.of(shuffles.white.astype(float)), shuffles.white[:, experiment.is_scored]
    leading = (modes.vectors * modes.sizes)[:, : regressions.MAX_CANONICAL]
    patterns = modes.patterns[: regressions.MAX_CANONICAL, experiment.is_scored]

    def correlations(orders: np.ndarray) -> list:
        made = regressions.cca_choices(x, detrend @ leading[orders])[1]
        return [
            skill.acc(own @ patterns, detrend @ scored[order])
            for own, order in zip(made, orders, strict=True)
        ]

    return np.concatenate(in_threads(correlations, np.array_split(shuffles.orders, 8)))


def _of_regressions(experiment: Experiment, shuffles: Shuffles, kinds: list[str]) -> Floats:
    """Correlations as ``(model, order, cell)``, under the experiment's own scheme."""
    (y, root, orders, spec), settings, years = shuffles, experiment.settings, experiment.years
    likeness = (y @ y.T)[orders[:, :, None], orders[:, None]].reshape(len(orders), -1)
    y, count = y[:, experiment.is_scored], len(years)

    def weights_of(fold: folds.Fold) -> tuple[Floats, list[tuple[Floats, Floats]]]:
        """Of years in the observed anomalies; and of settings in each shuffle, and years in each setting."""
        ready = experiment.prepared(fold)
        detrended = folds.anomalies(np.eye(count), years, fold.train, spec)[0] @ root
        problem, inputs, known = ready.problem, ready.problem.inputs, detrended[fold.train].astype(np.float32)
        modes, tested = inputs.vectors.T @ known, ready.x[fold.test] @ inputs.patterns.T / inputs.sizes

        def scored(shares: Floats) -> tuple[Floats, Floats]:
            errors = problem.left_out(shares, known).astype(np.float32)
            squares = likeness @ (errors.transpose(0, 2, 1) @ errors).reshape(len(shares), -1).T
            return np.maximum(squares, 1e-30), (tested * shares[:, None] @ modes).astype(np.float32)

        found = []
        squares, rows = scored(problem.pcr_shares())
        for kind in kinds:
            if kind == "network":
                own, own_rows = scored(problem.ridge_shares(regressions.MILD))
                shares = regressions.RIDGE_SHARE, 1 - regressions.RIDGE_SHARE
                beliefs = [
                    share * regressions.belief(each, len(known))
                    for share, each in zip(shares, (own, squares), strict=True)
                ]
                found.append((np.hstack(beliefs), np.vstack([own_rows, rows])))
            else:
                own, own_rows = (squares, rows) if kind == "pcr" else scored(problem.ridge_shares())
                found.append((np.eye(own.shape[1], dtype=np.float32)[own.argmin(axis=1)], own_rows))
        return detrended[fold.test], found

    done = in_threads(weights_of, folds.folds_of(years, settings.scheme))
    observed = np.vstack([rows for rows, _ in done]).astype(np.float32)

    def correlations(batch: np.ndarray) -> list:
        made = [
            np.concatenate([np.tensordot(each[k][0][batch], each[k][1], 1) for _, each in done], axis=1)
            for k in range(len(kinds))
        ]
        return [
            [skill.acc(rows[at].astype(np.float32) @ y[order], seen) for rows in made]
            for at, order in enumerate(orders[batch])
            for seen in [observed @ y[order]]
        ]

    return np.concatenate(in_threads(correlations, np.array_split(np.arange(len(orders)), 8))).swapaxes(0, 1)
