"""The skill of field forecasts: maps, area means with confidence intervals, and scores for each year."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.evaluate.scores import correlation, ranked_probability_score, reliability_table, rmse
from tradewind.evaluate.significance import Bootstrap, block_years
from tradewind.teleconnections.experiment import FieldHindcast
from tradewind.teleconnections.odds import CATEGORIES
from tradewind.teleconnections.samples import Cells
from tradewind.teleconnections.settings import TeleconnectionSettings
from tradewind.timeline import Floats

RELIABILITY_BINS = 10
BOOTSTRAP_BATCHES = 10  # to limit the memory that the resamples of a large grid take


def acc(forecast: Floats, observed: Floats, weights: Floats | None = None) -> Floats:
    """The anomaly correlation along the first axis. A constant forecast has no skill, and scores zero."""
    return correlation(forecast, observed, weights, if_constant=0)


def scores(
    hindcast: FieldHindcast, p_values: tuple[Floats, Floats], cells: Cells, settings: TeleconnectionSettings
) -> xr.Dataset:
    """Each model's maps, area means and yearly scores, and the first model's paired gain over it.

    Scores are of anomalies from the trend, unless their names end in ``_with_trend``.
    """
    observed, area = hindcast.observed, cells.weights()
    local_p_values, field_p_values = p_values
    rps_with_trend = ranked_probability_score(hindcast.odds, hindcast.category, axis=-3)
    equal_rps_with_trend = ranked_probability_score(np.full(3, 1 / 3), hindcast.category)
    rpss, mean_rpss = _skill_score(hindcast.rps, hindcast.equal_rps, area)
    rpss_with_trend, mean_rpss_with_trend = _skill_score(rps_with_trend, equal_rps_with_trend, area)
    maps = {
        "acc": np.array([acc(forecast, observed) for forecast in hindcast.forecast]),
        "acc_with_trend": np.array([acc(total, hindcast.observed_total) for total in hindcast.total]),
        "rmse": np.nan_to_num(rmse(hindcast.forecast, observed, axis=-2)),
        "p_value": local_p_values,
        "false_discovery_rate": stats.false_discovery_control(local_p_values, axis=1),
        "rpss": rpss,
        "rpss_with_trend": rpss_with_trend,
    }
    means = _mean_acc_and_gain(hindcast, area, settings) | {
        "mean_rpss": mean_rpss,
        "mean_rpss_with_trend": mean_rpss_with_trend,
        "field_p_value": field_p_values,
        "mean_acc_with_trend": maps["acc_with_trend"] @ area,
        "mean_rmse": np.sqrt(maps["rmse"] ** 2 @ area),
    }
    squared_error = np.nan_to_num((hindcast.forecast - observed) ** 2)
    yearly = {
        "acc_by_year": [acc(forecast.T, observed.T, area) for forecast in hindcast.forecast],
        "rmse_by_year": np.sqrt(squared_error @ area / (np.isfinite(observed) @ area)),
    }
    variables = {
        **{name: cells.mapped(values, model=list(settings.models)) for name, values in maps.items()},
        **{name: ("model", values) for name, values in means.items()},
        **{name: (("model", "year"), values) for name, values in yearly.items()},
        **_reliability(hindcast, area),
    }
    return xr.Dataset(variables).assign_coords(year=hindcast.years, category=CATEGORIES)


def _skill_score(score: Floats, reference: Floats, area: Floats) -> tuple[Floats, Floats]:
    """The skill score of each cell and of the whole field, from scores as ``(..., year, cell)``."""
    # A station with no value in any tested year adds nothing to either sum.
    years = np.maximum(np.isfinite(reference).sum(axis=0), 1)
    score, reference = (np.nansum(each, axis=-2) / years for each in (score, reference))
    return 1 - score / np.where(reference > 0, reference, np.nan), 1 - score @ area / (reference @ area)


def _mean_acc_and_gain(
    hindcast: FieldHindcast, area: Floats, settings: TeleconnectionSettings
) -> dict[str, Floats]:
    bootstrap = Bootstrap(1 - settings.significance, block_years(len(hindcast.years)), seed=settings.seed)
    batches = np.array_split(bootstrap.counts(hindcast.years), BOOTSTRAP_BATCHES)
    draws = np.column_stack(
        [
            np.concatenate([acc(forecast, hindcast.observed, counts) @ area for counts in batches])
            for forecast in hindcast.forecast
        ]
    )
    means: dict[str, Floats] = {}
    for name, values in (("mean_acc", draws), ("gain", draws[:, :1] - draws)):
        low, high = bootstrap.interval(values[1:], np.ptp(hindcast.years) + 1)
        means |= {name: values[0], f"{name}_low": low, f"{name}_high": high}
    return means


def _reliability(hindcast: FieldHindcast, area: Floats) -> dict[str, Any]:
    occurred = [np.where(np.isnan(hindcast.category), np.nan, hindcast.category == k) for k in range(3)]
    tables = [
        [reliability_table(odds[k], occurred[k], RELIABILITY_BINS, area) for k in range(3)]
        for odds in hindcast.odds
    ]
    weight, probability, frequency = np.moveaxis(np.array(tables), 2, 0)
    dims = ("model", "category", "bin")
    return {
        "bin_share": (dims, weight / weight.sum(axis=-1, keepdims=True)),
        "stated_probability": (dims, probability),
        "observed_frequency": (dims, frequency),
    }
