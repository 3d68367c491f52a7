"""The correlations that chance gives: every fold is fitted anew on the predictand's years in random order.

Shuffling finished forecasts would not do, since cross-validation gives unrelated fields a negative score.
A linear model's forecasts are weighted sums of years, so all the refits are products of small matrices.
"""

import numpy as np

from tradewind.parallel import in_threads
from tradewind.teleconnections import folds, regressions, skill
from tradewind.teleconnections.experiment import Experiment
from tradewind.timeline import Floats

SHUFFLES, FEWEST_SHUFFLES = 399, 99
# The others cannot be refitted so often, and borrow from the linear model most like them.
STAND_INS = {"network": "blend", "paper": "blend", "ridge": "ridge", "pcr": "pcr", "cca": "pcr"}


def null_correlations(experiment: Experiment) -> Floats:
    """As ``(model, shuffle, cell)``."""
    settings, years, table = experiment.settings, experiment.years, experiment.predictand
    count, kinds = len(years), sorted({STAND_INS[name] for name in settings.models})
    anomalies, climate = folds.anomalies(table.values, years, np.ones(count, bool), table.spec)
    y = np.nan_to_num(anomalies / climate.scale).astype(np.float32)
    orders = _block_orders(count, int(np.clip(1e8 / count**2, FEWEST_SHUFFLES, SHUFFLES)), settings.seed)
    likeness = (y @ y.T)[orders[:, :, None], orders[:, None]].reshape(len(orders), -1)

    def weights_of(fold: folds.Fold) -> tuple[Floats, list[tuple[Floats, Floats]]]:
        """Of years in the observed anomalies; and of settings in each shuffle, and years in each setting."""
        ready = experiment.prepared(fold)
        detrended = folds.anomalies(np.eye(count), years, fold.train, table.spec)[0]
        problem, inputs, known = ready.problem, ready.problem.inputs, detrended[fold.train].astype(np.float32)
        modes, tested = inputs.vectors.T @ known, ready.x[fold.test] @ inputs.patterns.T / inputs.sizes

        def scored(shares: Floats) -> tuple[Floats, Floats]:
            errors = problem.left_out(shares, known).astype(np.float32)
            squares = likeness @ (errors.transpose(0, 2, 1) @ errors).reshape(len(shares), -1).T
            return np.maximum(squares, 1e-30), (tested * shares[:, None] @ modes).astype(np.float32)

        found = []
        squares, rows = scored(problem.pcr_shares())
        for kind in kinds:
            if kind == "blend":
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

    null = np.concatenate(in_threads(correlations, np.array_split(np.arange(len(orders)), 8)))
    return null[:, [kinds.index(STAND_INS[name]) for name in settings.models]].transpose(1, 0, 2)


def _block_orders(count: int, shuffles: int, seed: int) -> np.ndarray:
    """Runs of years stay together, and so keep their memory."""
    random, blocks = np.random.default_rng(seed), np.arange(count) // skill.block_of(count)
    orders = np.argsort(random.random((shuffles, count))[:, blocks], axis=1, kind="stable")
    return (orders + random.integers(count, size=(shuffles, 1))) % count
