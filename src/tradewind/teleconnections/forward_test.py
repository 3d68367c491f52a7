"""A significance test for any model: when trained on earlier years, does it predict the later ones?

Without a true link, a forecast from the past is independent of each later year's innovation, which is the
part that the years before it do not explain. So the products of the two have a mean of zero, and the folds
add up as independent evidence.
"""

import dataclasses

import numpy as np
from scipy import linalg, special, stats

from tradewind.teleconnections import folds, memory
from tradewind.teleconnections.experiment import Experiment, Hindcast
from tradewind.timeline import Floats

MIN_TRAINING_YEARS = 10
FOLDS = 6


def p_values(experiment: Experiment, hindcast: Hindcast, names: list[str]) -> dict[str, tuple[Floats, float]]:
    """For each model, the p-value of each scored cell and that of the whole field."""
    settings, years, table = experiment.settings, experiment.years, experiment.predictand
    splits = folds.folds_of(years, settings.scheme)
    if folds.is_forward(splits):
        forecasts = hindcast.forecast[[settings.models.index(name) for name in names]]
    else:
        splits = _forward_folds(len(years))
        search = settings.search if names[0] == settings.models[0] else None
        retested = settings.model_copy(update={"models": tuple(names), "search": search})
        forecasts = dataclasses.replace(experiment, settings=retested).hindcast(splits=splits).forecast
    anomalies, climate = folds.anomalies(table.values, years, np.ones(len(years), bool), table.spec)
    innovations = _innovations(_normal_scores(anomalies[:, experiment.is_scored]), years)
    area = experiment.cells.weights()
    ends = np.cumsum([fold.test.sum() for fold in splits])[:-1]
    # A fold tells more if it tests more years, and if its model has had more years to learn from.
    weights = np.sqrt([fold.test.sum() * fold.train.sum() for fold in splits])
    weights /= np.linalg.norm(weights)
    by_model = {}
    for name, forecast in zip(names, forecasts / climate.scale[experiment.is_scored], strict=True):
        z_scores = [
            _z_scores(part, innovations, fold, area)
            for part, fold in zip(np.split(forecast, ends), splits, strict=True)
        ]
        local, field = (special.ndtr(-weights @ np.array(each)) for each in zip(*z_scores, strict=True))
        by_model[name] = local, float(field)
    return by_model


def _forward_folds(count: int) -> list[folds.Fold]:
    rows, none = np.arange(count), np.zeros(count, bool)
    blocks = np.array_split(rows[max(MIN_TRAINING_YEARS, count // (FOLDS + 1)) :], FOLDS)
    return [folds.Fold(rows < block[0], np.isin(rows, block), none) for block in blocks]


def _z_scores(forecast: Floats, innovations: Floats, fold: folds.Fold, area: Floats) -> tuple[Floats, float]:
    """One fold's sums of products in standard deviations, for each cell and for the field."""
    products = (forecast * innovations[fold.test]).sum(axis=0)
    # A forecast is built from its training years, so only later years show how well it matches by chance.
    later = innovations[np.flatnonzero(fold.train)[-1] + 1 :]
    cell_variance = np.maximum((forecast**2).sum(axis=0) * (innovations[2:] ** 2).mean(axis=0), 1e-300)
    field_variance = max((((forecast * area) @ later.T) ** 2).mean(axis=1).sum(), 1e-300)
    return products / np.sqrt(cell_variance), products @ area / np.sqrt(field_variance)


def _normal_scores(values: Floats) -> Floats:
    """Ranks as Gaussian deviates, so that one flood cannot decide the test. A gap is zero."""
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    return np.nan_to_num(special.ndtri(ranks / (np.isfinite(values).sum(axis=0) + 1)))


def _innovations(values: Floats, years: np.ndarray) -> Floats:
    """Each year's recursive residual, given the trend and autocorrelation of the years before it."""
    root = memory.root_of(values, years)
    white, line = (
        linalg.solve_triangular(root, each, lower=True) for each in (values, memory.line_of(years))
    )
    weights = np.zeros((len(years), len(years)))
    for row in range(2, len(years)):
        weights[row, : row + 1] = [*(-line[row] @ np.linalg.pinv(line[:row])), 1]
        weights[row] /= np.linalg.norm(weights[row])
    return weights @ white
