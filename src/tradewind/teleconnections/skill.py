"""Scores of field forecasts, with their significance."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.evaluate.bootstrap import Bootstrap
from tradewind.teleconnections.experiment import Hindcast
from tradewind.teleconnections.samples import Cells
from tradewind.teleconnections.settings import Settings
from tradewind.timeline import Floats

BLOCK_YEARS = 5
RELIABILITY_BINS = 10
CATEGORIES = ["below", "normal", "above"]


def correlations(made: Floats, seen: Floats, counts: Floats) -> Floats:
    """Along the first axis, with each row of ``counts`` as weights. A flat forecast scores zero."""
    present = np.isfinite(seen)
    made, seen, total = made * present, np.where(present, seen, 0), np.maximum(counts @ present, 1e-300)
    f, o, ff, oo, fo = (counts @ table / total for table in (made, seen, made**2, seen**2, made * seen))
    varies = (ff - f**2 > 1e-24) & (oo - o**2 > 1e-24)
    return (fo - f * o) / np.sqrt(np.maximum((ff - f**2) * (oo - o**2), 1e-60)) * varies


def acc(made: Floats, seen: Floats) -> Floats:
    return correlations(made, seen, np.ones(len(made)))


def block_of(years: int) -> int:
    return min(BLOCK_YEARS, max(years // 6, 1))


def mean_acc(hindcast: Hindcast, area: Floats) -> float:
    return float(acc(hindcast.forecast[0], hindcast.observed) @ area)


def scores(hindcast: Hindcast, null: Floats, cells: Cells, settings: Settings) -> xr.Dataset:
    """Maps, years and area means for each model, and the first model's paired gain over each.

    ``null`` holds the correlations that chance gives, as ``(model, shuffle, cell)``.
    """
    seen, area, models = hindcast.observed, cells.weights(), list(settings.models)
    local = np.array([acc(made, seen) for made in hindcast.forecast])
    p_values = stats.norm.sf((local - null.mean(axis=1)) / np.maximum(null.std(axis=1), 1e-12))
    as_good = (null @ area >= (local @ area)[:, None]).sum(axis=1)
    squares = (hindcast.forecast - seen) ** 2
    outcome = np.where(np.isnan(hindcast.category), np.nan, hindcast.category == np.arange(3)[:, None, None])
    ranked, climate = (
        np.nanmean((np.cumsum(odds - outcome, axis=-3)[..., :2, :, :] ** 2).sum(axis=-3), axis=-2)
        for odds in (hindcast.odds, 1 / 3)
    )
    maps = {
        "acc": local,
        "rmse": np.sqrt(np.nanmean(squares, axis=1)),
        "p_value": p_values,
        "false_discovery_rate": stats.false_discovery_control(p_values, axis=1),
        "rpss": 1 - ranked / climate,
    }
    result = xr.Dataset({name: cells.mapped(values, model=models) for name, values in maps.items()})

    bootstrap = Bootstrap(1 - settings.significance, block_of(len(seen)), seed=settings.seed)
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
    has_area = np.isfinite(seen) @ area
    return result.assign(
        field_p_value=("model", (1 + as_good) / (1 + null.shape[1])),
        mean_rmse=("model", np.sqrt(np.nanmean(squares, axis=1) @ area)),
        mean_rpss=("model", 1 - ranked @ area / (climate @ area)),
        acc_by_year=(("model", "year"), [correlations(made.T, seen.T, area) for made in hindcast.forecast]),
        rmse_by_year=(("model", "year"), np.sqrt(np.nan_to_num(squares) @ area / has_area)),
        **_reliability(hindcast.odds, outcome, area),
    ).assign_coords(year=hindcast.years, category=CATEGORIES)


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
