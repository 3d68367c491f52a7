"""Scores of field forecasts, with their significance."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.evaluate.significance import Bootstrap, block_years
from tradewind.teleconnections.experiment import Hindcast
from tradewind.teleconnections.odds import CATEGORIES, ranked_score
from tradewind.teleconnections.samples import Cells
from tradewind.teleconnections.settings import Settings
from tradewind.timeline import Floats

RELIABILITY_BINS = 10


def correlations(made: Floats, seen: Floats, counts: Floats) -> Floats:
    """Along the first axis, with each row of ``counts`` as weights. A flat forecast scores zero."""
    present = np.isfinite(seen)
    made, seen, total = made * present, np.where(present, seen, 0), np.maximum(counts @ present, 1e-300)
    f, o, ff, oo, fo = (counts @ table / total for table in (made, seen, made**2, seen**2, made * seen))
    varies = (ff - f**2 > 1e-13 * ff) & (oo - o**2 > 1e-13 * oo)
    return np.where(varies, (fo - f * o) / np.sqrt(np.maximum((ff - f**2) * (oo - o**2), 1e-300)), 0)


def acc(made: Floats, seen: Floats) -> Floats:
    return correlations(made, seen, np.ones(len(made)))


def mean_acc(hindcast: Hindcast, area: Floats) -> float:
    return float(acc(hindcast.forecast[0], hindcast.observed) @ area)


def scores(
    hindcast: Hindcast, p_values: tuple[Floats, Floats], cells: Cells, settings: Settings
) -> xr.Dataset:
    """Maps, years and area means for each model, and the first model's paired gain over each.

    Scores are of anomalies from the trend, unless their names end in ``_with_trend``.
    """
    seen, area, models = hindcast.observed, cells.weights(), list(settings.models)
    local_p_values, field_p_values = p_values
    squares = (hindcast.forecast - seen) ** 2
    outcome = np.where(np.isnan(hindcast.category), np.nan, hindcast.category == np.arange(3)[:, None, None])
    pairs = {
        "rpss": (hindcast.rps, hindcast.equal_rps),
        "rpss_with_trend": [ranked_score(odds, hindcast.category) for odds in (hindcast.odds, 1 / 3)],
    }
    ranked = {name: [_mean_of_years(each) for each in pair] for name, pair in pairs.items()}
    level = hindcast.normal[-1]
    maps = {
        "acc": np.array([acc(made, seen) for made in hindcast.forecast]),
        "acc_with_trend": np.array(
            [acc(made - level, hindcast.observed_total - level) for made in hindcast.total]
        ),
        "rmse": np.sqrt(_mean_of_years(squares)),
        "p_value": local_p_values,
        "false_discovery_rate": stats.false_discovery_control(local_p_values, axis=1),
        **{name: 1 - own / np.where(equal > 0, equal, np.nan) for name, (own, equal) in ranked.items()},
    }
    result = xr.Dataset({name: cells.mapped(values, model=models) for name, values in maps.items()})

    bootstrap = Bootstrap(1 - settings.significance, block_years(len(seen)), seed=settings.seed)
    counts, span = bootstrap.counts(hindcast.years), np.array(float(np.ptp(hindcast.years) + 1))
    draws = np.array(
        [
            np.concatenate([correlations(made, seen, part) @ area for part in np.array_split(counts, 10)])
            for made in hindcast.forecast
        ]
    ).T
    for name, values in (("mean_acc", draws), ("gain", draws[:, :1] - draws)):
        low, high = bootstrap.interval(values[1:], np.full(len(models), span))
        result = result.assign(
            {name: ("model", values[0]), f"{name}_low": ("model", low), f"{name}_high": ("model", high)}
        )
    for name, (own, equal) in ranked.items():
        result[f"mean_{name}"] = "model", 1 - own @ area / (equal @ area)
    has_area = np.isfinite(seen) @ area
    return result.assign(
        field_p_value=("model", field_p_values),
        mean_acc_with_trend=("model", maps["acc_with_trend"] @ area),
        mean_rmse=("model", np.sqrt(_mean_of_years(squares) @ area)),
        acc_by_year=(("model", "year"), [correlations(made.T, seen.T, area) for made in hindcast.forecast]),
        rmse_by_year=(("model", "year"), np.sqrt(np.nan_to_num(squares) @ area / has_area)),
        **_reliability(hindcast.odds, outcome, area),
    ).assign_coords(year=hindcast.years, category=CATEGORIES)


def _mean_of_years(values: Floats) -> Floats:
    """Zero for a station that has no value in any tested year."""
    return np.nansum(values, axis=-2) / np.maximum(np.isfinite(values).sum(axis=-2), 1)


def _reliability(odds: Floats, outcome: Floats, area: Floats) -> dict[str, Any]:
    tables = np.empty((3, len(odds), 3, RELIABILITY_BINS))
    for model, category in np.ndindex(len(odds), 3):
        stated, came = odds[model, category], outcome[category]
        bins = np.minimum(stated * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
        weights = np.isfinite(came) * area
        used, *sums = (
            np.bincount(bins.ravel(), (weights * values).ravel(), RELIABILITY_BINS)
            for values in (1, stated, np.nan_to_num(came))
        )
        tables[:, model, category] = [used / used.sum(), *(sums / np.where(used > 0, used, np.nan))]
    names = ("bin_share", "stated_probability", "observed_frequency")
    return {name: (("model", "category", "bin"), table) for name, table in zip(names, tables, strict=True)}
