"""A significance test for any model: when trained on earlier years, does it predict the later ones?

Without a true link, a forecast from the past is independent of each later year's innovation, which is the
part that the years before it do not explain. So the products of the two have a mean of zero, and the folds
add up as independent evidence.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from tradewind import timeline
from tradewind.evaluate.splits import Fold
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.hindcasts import FieldHindcast
from tradewind.teleconnections.normals import rank_scores
from tradewind.teleconnections.settings import SchemeSettings
from tradewind.teleconnections.trend import anomalies, line_of, root_of
from tradewind.timeline import Floats

MIN_TRAINING_YEARS = 10
FOLDS = 6


def p_values(
    experiment: FieldExperiment, hindcast: FieldHindcast, names: list[str]
) -> dict[str, tuple[Floats, float]]:
    """For each model, the p-value of each scored cell and that of the whole field."""
    experiment = experiment.without_damping()
    settings, years, predictand = experiment.settings, experiment.years, experiment.predictand
    if experiment.is_forward:
        folds, forecasts = (
            experiment.folds,
            hindcast.forecast[[settings.models.index(name) for name in names]],
        )
    else:
        retested = settings.with_models({name: settings.field_models[name] for name in names})
        # A plain scheme lifts any limit on the years that train.
        experiment = replace(experiment, settings=retested.model_copy(update={"scheme": SchemeSettings()}))
        tested = timeline.month_of(years[max(MIN_TRAINING_YEARS, len(years) // (FOLDS + 1)) :])
        folds = [
            Fold(block, withheld_from=block[0]) for block in np.array_split(tested, min(FOLDS, len(tested)))
        ]
        forecasts = experiment.hindcast(folds=folds).forecast
    observed, climatology = anomalies(predictand.values, years, predictand.spec)
    innovations = _innovations(np.nan_to_num(rank_scores(observed[:, experiment.is_scored])), years)
    ends = np.cumsum([len(fold.inits) for fold in folds])[:-1]
    # A fold tells more if it tests more years, and if its model has had more years to learn from.
    weights = np.sqrt([len(fold.inits) * experiment.is_training(fold).sum() for fold in folds])
    weights /= np.linalg.norm(weights)
    area, by_model = experiment.cells.weights(), {}
    for name, forecast in zip(names, forecasts / climatology.scale[experiment.is_scored], strict=True):
        z_scores = [
            _z_scores(part, innovations, experiment.is_training(fold), experiment.is_tested(fold), area)
            for part, fold in zip(np.split(forecast, ends), folds, strict=True)
        ]
        local, field = (special.ndtr(-weights @ np.array(each)) for each in zip(*z_scores, strict=True))
        by_model[name] = local, float(field)
    return by_model


def _z_scores(
    forecast: Floats, innovations: Floats, is_training: np.ndarray, is_tested: np.ndarray, area: Floats
) -> tuple[Floats, float]:
    """One fold's sums of products in standard deviations, for each cell and for the field."""
    products = (forecast * innovations[is_tested]).sum(axis=0)
    # A forecast is built from its training years, so only later years show how well it matches by chance.
    later = innovations[np.flatnonzero(is_training)[-1] + 1 :]
    cell_variance = np.maximum((forecast**2).sum(axis=0) * (innovations[2:] ** 2).mean(axis=0), 1e-300)
    field_variance = max((((forecast * area) @ later.T) ** 2).mean(axis=1).sum(), 1e-300)
    return products / np.sqrt(cell_variance), products @ area / np.sqrt(field_variance)


def _innovations(values: Floats, years: np.ndarray) -> Floats:
    """Each year's recursive residual, given the trend and autocorrelation of the years before it."""
    root = root_of(values, years)
    white, line = (linalg.solve_triangular(root, each, lower=True) for each in (values, line_of(years)))
    weights = np.zeros((len(years), len(years)))
    for row in range(2, len(years)):
        weights[row, : row + 1] = [*(-line[row] @ np.linalg.pinv(line[:row])), 1]
        weights[row] /= np.linalg.norm(weights[row])
    return weights @ white
