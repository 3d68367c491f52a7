"""The skill of field forecasts: maps, area means with confidence intervals, and scores for each year."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from tradewind.evaluate.scores import correlation, ranked_probability_score, rmse
from tradewind.evaluate.significance import Bootstrap, block_years, false_discovery_rates
from tradewind.evaluate.terciles import EQUAL_ODDS, skill_score, tercile_scores
from tradewind.models.field.ridge import FieldRidge
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.hindcasts import FieldHindcast
from tradewind.teleconnections.settings import TeleconnectionSettings
from tradewind.timeline import Floats

BOOTSTRAP_BATCHES = 10  # to limit the memory that the resamples take
ALL_PREDICTORS = "all together"


def acc(forecast: Floats, observed: Floats, weights: Floats | None = None) -> Floats:
    """The anomaly correlation along the first axis. A constant forecast has no skill, and scores zero."""
    return correlation(forecast, observed, weights, if_constant=0)


def scores(
    experiment: FieldExperiment, hindcast: FieldHindcast, p_values: tuple[Floats, Floats]
) -> xr.Dataset:
    """Each model's maps, area means and yearly scores, and the first model's paired gain over it.

    Scores of correlation and ``rpss`` are of anomalies from the trend, unless their names end in
    ``_with_trend``. The ROC, the reliability and the scores of the targets are of the odds as issued.
    """
    cells, settings, models = experiment.cells, experiment.settings, list(experiment.settings.models)
    observed, area = hindcast.observed, cells.weights()
    local_p_values, field_p_values = p_values
    rpss, mean_rpss = skill_score(hindcast.rps, hindcast.equal_rps, area)
    issued = _tercile_scores(hindcast.odds, hindcast.category, area, hindcast.years, settings)
    maps = {
        "acc": np.array([acc(forecast, observed) for forecast in hindcast.forecast]),
        "acc_with_trend": np.array([acc(total, hindcast.observed_total) for total in hindcast.total]),
        "rmse": np.nan_to_num(rmse(hindcast.forecast, observed, axis=-2)),
        "p_value": local_p_values,
        "false_discovery_rate": false_discovery_rates(local_p_values),
        "rpss": rpss,
        "rpss_with_trend": issued["rpss"].values,
    }
    means = _mean_acc_and_gain(experiment, hindcast, maps["acc"] @ area) | {
        "mean_rpss": mean_rpss,
        **{f"mean_rpss_with_trend{end}": issued[f"mean_rpss{end}"].values for end in ("", "_low", "_high")},
        "field_p_value": field_p_values,
        "mean_acc_with_trend": maps["acc_with_trend"] @ area,
        "mean_rmse": np.sqrt(maps["rmse"] ** 2 @ area),
    }
    is_known = np.isfinite(observed)
    coverage = np.maximum(is_known @ area, 1e-30)
    yearly = {
        "acc_by_year": [acc(forecast.T, observed.T, area) for forecast in hindcast.forecast],
        "rmse_by_year": [
            np.sqrt(np.where(is_known, forecast - observed, 0) ** 2 @ area / coverage)
            for forecast in hindcast.forecast
        ],
    }
    variables: dict[str, Any] = {
        **{name: cells.mapped(values, model=models) for name, values in maps.items()},
        "roc_area": cells.mapped(issued["roc_area"].values, model=models, category=issued["category"].values),
        **{name: ("model", values) for name, values in means.items()},
        **{name: (("model", "year"), values) for name, values in yearly.items()},
        **{
            str(name): array
            for name, array in issued.items()
            if "category" in array.dims and name != "roc_area"
        },
        **_of_targets(hindcast, settings),
        **_of_predictors(experiment, hindcast),
    }
    return xr.Dataset(variables).assign_coords(year=hindcast.years, target=experiment.target_names)


def _tercile_scores(
    odds: Floats, category: Floats, area: Floats, years: np.ndarray, settings: TeleconnectionSettings
) -> xr.Dataset:
    return tercile_scores(odds, category, area, years, level=1 - settings.significance, seed=settings.seed)


def _of_targets(hindcast: FieldHindcast, settings: TeleconnectionSettings) -> dict[str, xr.DataArray]:
    targets, dims = hindcast.targets, ("model", "target")
    each = [
        _tercile_scores(
            targets.odds[..., [k]], targets.category[:, [k]], np.ones(1), hindcast.years, settings
        )
        for k in range(targets.category.shape[1])
    ]
    variables = {
        f"target_rpss{end}": np.column_stack([scores[f"mean_rpss{end}"] for scores in each])
        for end in ("", "_low", "_high")
    }
    variables["target_acc"] = np.array([acc(forecast, targets.observed) for forecast in targets.forecast])
    return {name: xr.DataArray(values, dims=dims) for name, values in variables.items()}


def _of_predictors(experiment: FieldExperiment, hindcast: FieldHindcast) -> dict[str, xr.DataArray]:
    if len(experiment.predictors) > 1 and not experiment.sample.all():
        settings = experiment.settings.with_models({"ridge": FieldRidge()})  # which is quick, and is not used
        experiment = replace(experiment, settings=settings).of_sample()
        hindcast = experiment.hindcast(explain=True)
    if hindcast.forecast_by_predictor is None or hindcast.rps_by_predictor is None:
        return {}
    area = experiment.cells.weights()
    names = {"predictor": [*(field.name for field in experiment.predictors), ALL_PREDICTORS]}
    equal_rps = ranked_probability_score(EQUAL_ODDS, hindcast.category)
    correlations = [acc(forecast, hindcast.observed) @ area for forecast in hindcast.forecast_by_predictor]
    return {
        "acc_by_predictor": xr.DataArray(correlations, names),
        "rpss_by_predictor": xr.DataArray(skill_score(hindcast.rps_by_predictor, equal_rps, area)[1], names),
    }


def _mean_acc_and_gain(
    experiment: FieldExperiment, hindcast: FieldHindcast, mean_acc: Floats
) -> dict[str, Floats]:
    settings, sample = experiment.settings, experiment.sample
    bootstrap = Bootstrap(1 - settings.significance, block_years(len(hindcast.years)), seed=settings.seed)
    counts, area = bootstrap.counts(hindcast.years), experiment.cells.only(sample).weights()
    observed, batches = hindcast.observed[:, sample], np.array_split(counts, BOOTSTRAP_BATCHES)
    draws = np.column_stack(
        [
            np.concatenate([acc(forecast, observed, batch) @ area for batch in batches])
            for forecast in hindcast.forecast[..., sample]
        ]
    )
    draws += mean_acc - draws[0]
    means: dict[str, Floats] = {}
    for name, values in (("mean_acc", draws), ("gain", draws[:, :1] - draws)):
        low, high = bootstrap.interval(values[1:], np.ptp(hindcast.years) + 1)
        means |= {name: values[0], f"{name}_low": low, f"{name}_high": high}
    return means
