"""The scores of tercile odds over a field: the RPSS, ROC and reliability that the WMO asks for.

Odds run from 0 to 1, as ``(..., category, year, cell)``. The observed ``category`` is 0, 1 or 2, as
``(year, cell)``. NaN in either marks a gap. ``area`` is the weight of each cell, on any scale.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.evaluate.scores import ranked_probability_score, reliability_table, roc_area
from tradewind.evaluate.significance import Bootstrap, block_years
from tradewind.timeline import Floats

CATEGORIES = ["below", "normal", "above"]
EQUAL_ODDS = np.full(3, 1 / 3)
RELIABILITY_BINS = 10
ROC_STEPS = 50  # between the thresholds 0 and 1
FINE_BINS = 1000  # the pooled ROC area takes the odds in one of these bins as tied
BATCH = 2**17  # cases that are scored at once, which limits the memory

LONG_NAMES = {
    "rpss": "ranked probability skill score against equal odds",
    "roc_area": "area under the ROC curve",
    "mean_rpss": "ranked probability skill score of the whole field",
    "mean_rpss_low": "lower limit of mean_rpss",
    "mean_rpss_high": "upper limit of mean_rpss",
    "rpss_by_year": "ranked probability skill score of each year's map",
    "mean_roc_area": "area under the ROC curve of all cells together",
    "hit_rate": "share of the events whose probability reached the threshold",
    "false_alarm_rate": "share of the non-events whose probability reached the threshold",
    "bin_share": "share of the forecasts in each bin of probability",
    "stated_probability": "mean forecast probability in each bin",
    "observed_frequency": "observed frequency in each bin of probability",
}


def tercile_scores(
    odds: Floats,
    category: Floats,
    area: Floats,
    years: np.ndarray,
    *,
    dims: Sequence[str] = ("model",),
    level: float = 0.95,
    seed: int = 0,
) -> xr.Dataset:
    """Score tercile odds against what was observed, in each cell and over the whole field.

    Parameters
    ----------
    odds, category, area
        As the module describes. ``category`` may also have the leading axes of ``odds``.
    years
        The year of each case. The bootstrap resamples blocks of years, so cases of one year stay together.
    dims
        The names of the leading axes of ``odds``, which every variable of the result has first.
    level, seed
        The confidence level of the interval, and the seed of its bootstrap.

    Returns
    -------
    xarray.Dataset
        The variables in `LONG_NAMES`. ``rpss`` and ``roc_area`` end in the dimension ``cell``.
    """
    leading = odds.shape[:-3]
    category = np.broadcast_to(category, leading + odds.shape[-2:])
    bootstrap = Bootstrap(level, block_years(len(np.unique(years))), seed=seed)
    each = [_scores(odds[k], category[k], area, years, bootstrap) for k in np.ndindex(leading)]
    variables = {
        name: (
            (*dims, *own_dims),
            np.reshape([scores[name][1] for scores in each], leading + np.shape(values)),
            {"long_name": LONG_NAMES[name], "units": "1"},
        )
        for name, (own_dims, values) in each[0].items()
    }
    thresholds = np.arange(ROC_STEPS + 1) / ROC_STEPS
    return xr.Dataset(variables, {"category": CATEGORIES, "threshold": thresholds, "year": years})


def rpss(odds: Floats, category: Floats, area: Floats) -> tuple[Floats, Floats]:
    """The ranked probability skill score against equal odds, of each cell and of the whole field."""
    return skill_score(*_rps_and_reference(odds, category), area)


def skill_score(score: Floats, reference: Floats, area: Floats) -> tuple[Floats, Floats]:
    """The skill score of each cell and of the whole field, from scores as ``(..., year, cell)``."""
    # A station with no value in any year adds nothing to either sum.
    years = np.maximum(np.isfinite(reference).sum(axis=-2), 1)
    score, reference = (np.nansum(each, axis=-2) / years for each in (score, reference))
    return 1 - _ratio(score, reference), 1 - _ratio(score @ area, reference @ area)


def hit_shares(odds: Floats, category: Floats, area: Floats) -> Floats:
    """How often the likeliest, the second and the least likely tercile was observed, on a new last axis.

    Terciles with the same odds share their ranks, so equal odds score a third each, as guessing does.
    """
    leading = np.broadcast_shapes(odds.shape[:-3], category.shape[:-2])
    odds, category = (
        np.broadcast_to(odds, leading + odds.shape[-3:]),
        np.broadcast_to(category, leading + odds.shape[-2:]),
    )
    # The area in which so many terciles had higher odds than the observed one, and so many others the same.
    areas = np.zeros((*leading, 3, 3))
    for *k, year in np.ndindex(category.shape[:-1]):
        stated, observed = odds[*k, :, year].round(6), category[*k, year]
        given = sum(stated[tercile] * (observed == tercile) for tercile in range(3))
        higher, tied = (
            (compare(stated, given)).sum(axis=0, dtype=np.int8) for compare in (np.greater, np.equal)
        )
        is_known = np.isfinite(given + observed)
        areas[*k] += np.bincount((3 * higher + tied - 1)[is_known], area[is_known], 9).reshape(3, 3)
    higher, others, rank = np.ogrid[:3, :3, :3]
    shares = ((higher <= rank) & (rank <= higher + others)) / (others + 1)
    return _ratio(np.tensordot(areas, shares, 2), areas.sum(axis=(-2, -1))[..., None])


def _scores(
    odds: Floats, category: Floats, area: Floats, years: np.ndarray, bootstrap: Bootstrap
) -> dict[str, tuple[tuple[str, ...], Floats]]:
    """Every score of one forecaster's ``(category, year, cell)``, with its dimensions."""
    cell_rpss, cell_roc_area = np.empty(len(area)), np.empty((3, len(area)))
    yearly, sums = np.zeros((2, len(years))), np.zeros((3, 3, FINE_BINS))
    step = max(BATCH // len(years), 1)
    for cells in (slice(first, first + step) for first in range(0, len(area), step)):
        # Rounding lets odds of 70% in single precision fall in the bin that starts at 70%.
        stated, observed = odds[..., cells].astype(float).round(6), category[:, cells]
        score, reference = _rps_and_reference(stated, observed)
        cell_rpss[cells] = skill_score(score, reference, area[cells])[0]
        weight = area[cells] / np.maximum(np.isfinite(reference).sum(axis=0), 1)
        yearly += [np.fmax(each, 0) @ weight for each in (score, reference)]
        for k in range(3):
            occurred = (observed == k) + 0 * reference
            cell_roc_area[k, cells] = roc_area(stated[k].T, occurred.T)
            table = np.nan_to_num(reliability_table(stated[k], occurred, FINE_BINS, area[cells]))
            sums[:, k] += [table[0], table[0] * table[1], table[0] * table[2]]
    draws = 1 - _ratio(*(yearly @ bootstrap.counts(years).T))
    low, high = bootstrap.interval(draws[1:], len(np.unique(years)))
    return {
        "rpss": (("cell",), cell_rpss),
        "roc_area": (("category", "cell"), cell_roc_area),
        "mean_rpss": ((), draws[0]),
        "mean_rpss_low": ((), low),
        "mean_rpss_high": ((), high),
        "rpss_by_year": (("year",), 1 - _ratio(*yearly)),
        **_pooled(*sums),
    }


def _pooled(weight: Floats, stated: Floats, events: Floats) -> dict[str, tuple[tuple[str, ...], Floats]]:
    """The ROC curve and the reliability table, from weighted sums as ``(category, fine bin)``."""
    hits, false_alarms = (_share_from_each_bin_up(each) for each in (events, weight - events))
    area = np.sum((hits[:, 1:] + hits[:, :-1]) / 2 * -np.diff(false_alarms), axis=-1)
    weight, stated, events = (
        each.reshape(3, RELIABILITY_BINS, -1).sum(-1) for each in (weight, stated, events)
    )
    curve, table, step = ("category", "threshold"), ("category", "bin"), FINE_BINS // ROC_STEPS
    return {
        "mean_roc_area": (("category",), area),
        "hit_rate": (curve, hits[:, ::step]),
        "false_alarm_rate": (curve, false_alarms[:, ::step]),
        "bin_share": (table, _ratio(weight, weight.sum(axis=-1, keepdims=True))),
        "stated_probability": (table, _ratio(stated, weight)),
        "observed_frequency": (table, _ratio(events, weight)),
    }


def _share_from_each_bin_up(weight: Floats) -> Floats:
    """The share of the weight at or above each edge of the bins. It falls from 1 to 0."""
    from_top = np.pad(weight[:, ::-1].cumsum(axis=-1)[:, ::-1], ((0, 0), (0, 1)))
    return _ratio(from_top, from_top[:, :1])


def _rps_and_reference(odds: Floats, category: Floats) -> tuple[Floats, Floats]:
    """The score of the odds, and that of equal odds on the same cases."""
    score = ranked_probability_score(odds, category, axis=-3)
    return score, ranked_probability_score(EQUAL_ODDS, category) + 0 * score


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)
