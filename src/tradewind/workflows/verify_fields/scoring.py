"""Scores tercile forecasts of a field."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.data import sources
from tradewind.data.archives.amounts import holds_amounts
from tradewind.data.archives.terciles import ANY_LEAD
from tradewind.errors import InputError
from tradewind.evaluate import terciles
from tradewind.prepare import regions
from tradewind.prepare.series import Years, parse_years
from tradewind.timeline import Floats
from tradewind.workflows.verify_fields import places
from tradewind.workflows.verify_fields.amounts import score_amounts
from tradewind.workflows.verify_fields.forecasters import (
    Case,
)
from tradewind.workflows.verify_fields.pairs import MIN_INTERVAL_YEARS, NO_PLACES, mapped, paired
from tradewind.workflows.verify_fields.thresholds import thresholds_for

RANKS = ["likeliest", "second", "least likely"]


def verify_fields(
    forecasts: Any,
    data: Any,
    *,
    variable: str | None = None,
    normal: Years | None = None,
    level: float = 0.95,
    mirror: str | Path | None = None,
) -> xr.Dataset:
    """Score odds, or else amounts, on the seasons and places that all of them share with the observations."""
    notes: list[str] = []
    period = parse_years(normal) if normal else None
    pairs = paired(forecasts, data, variable, mirror, notes)
    if all(map(holds_amounts, sources.flat([forecasts]))):
        return score_amounts(pairs, period, level, notes)
    issued, records, layout = pairs.issued, pairs.records, pairs.layout
    cases = list(records)
    thresholds = [
        thresholds_for(case, issued[case], record, pairs.fields[0], layout, period, cases[0].year)
        for case, record in records.items()
    ]
    notes += [each.note for each in thresholds]
    observed = pairs.observed
    limits = np.stack([each.terciles for each in thresholds], axis=1)
    odds = np.array(
        [[places.onto(each.odds, layout).values for each in issued[case]] for case in cases], np.float32
    )
    odds = np.moveaxis(odds.reshape(*odds.shape[:3], -1), 0, 2)
    is_forecast = np.isfinite(odds.sum(axis=(0, 1)))
    is_scored = is_forecast & np.isfinite(observed + limits.sum(axis=0))
    notes += _notes_on_places(is_forecast, is_scored)
    category = np.where(is_scored, (observed > limits).sum(axis=0), np.nan)
    result = _scores(odds, category, cases, layout, level)
    record = records[cases[0]]
    units = {"units": record.units} if record.units else {}
    result = result.assign(
        probability=mapped(
            100 * odds, ["model", "category", "case"], layout, "probability of each tercile", units="percent"
        ),
        observed=mapped(observed, ["case"], layout, "observed value", **units),
        normal_tercile=mapped(limits, ["tercile", "case"], layout, "terciles of the normal", **units),
        observed_category=mapped(category, ["case"], layout, "observed tercile: 0 below, 1 normal, 2 above"),
    ).assign_coords(tercile=["lower", "upper"])
    if "station" in layout.dims:
        result = result.isel(station=is_forecast.any(axis=0))
    return pairs.labelled(result, {"normal": period, "level": level}, notes)


def _notes_on_places(is_forecast: np.ndarray, is_scored: np.ndarray) -> list[str]:
    if not is_scored.any():
        raise InputError(NO_PLACES)
    if unscored := int(is_forecast.any(axis=0).sum() - is_scored.any(axis=0).sum()):
        return [
            f"Of the places with a forecast, {unscored:,} could not be scored. They have no observation, or "
            "too few different values in the normal to have terciles."
        ]
    return []


def _scores(
    odds: Floats, category: Floats, cases: list[Case], layout: xr.DataArray, level: float
) -> xr.Dataset:
    area, years = regions.areas(layout).values.ravel(), np.array([case.year for case in cases])
    scores = terciles.tercile_scores(odds, category, np.nan_to_num(area, nan=1), years, level=level)
    if len(np.unique(years)) < MIN_INTERVAL_YEARS:
        scores = scores.assign(
            {name: scores[name].where(False) for name in ("mean_rpss_low", "mean_rpss_high")}
        )
    by_case = np.moveaxis(odds, 2, 1)[..., None, :], category[:, None]
    variables: dict[str, Any] = {
        name: mapped(scores[name].values, list(scores[name].dims[:-1]), layout, **scores[name].attrs)
        for name in ("rpss", "roc_area")
    }
    others = {
        "hit_share": (
            ("model", "rank"),
            terciles.hit_shares(odds, category, area),
            "share of the cases in which the tercile of that rank was observed",
        ),
        "rpss_by_case": (
            ("model", "case"),
            np.transpose([terciles.rpss(odds[:, :, [k]], category[[k]], area)[1] for k in range(len(cases))]),
            "ranked probability skill score of each map",
        ),
        "hit_share_by_case": (
            ("model", "case"),
            terciles.hit_shares(*by_case, area)[..., 0],
            "share of each map in which the likeliest tercile was observed",
        ),
        "observed_share": (
            ("category", "case"),
            _shares(category, area),
            "share of each map that was observed in each tercile",
        ),
        "count": (("case",), np.isfinite(category).sum(axis=1), "number of places scored"),
    }
    leads = np.array([case.lead for case in cases])
    if len(known := np.unique(leads[leads != ANY_LEAD])):
        by_lead = [
            terciles.rpss(odds[:, :, leads == lead], category[leads == lead], area)[1] for lead in known
        ]
        others["rpss_by_lead"] = (
            ("model", "lead"),
            np.transpose(by_lead),
            "ranked probability skill score at each lead",
        )
        scores = scores.assign_coords(lead=("lead", known, {"units": "months"}))
    variables |= {
        name: (dims, values, {"long_name": title, "units": "1"})
        for name, (dims, values, title) in others.items()
    }
    return scores.drop_dims(["cell", "year"]).assign(variables).assign_coords(rank=RANKS)


def _shares(category: Floats, area: Floats) -> Floats:
    by_category = np.array([(category == k) @ area for k in range(3)])
    return by_category / np.where(by_category.any(axis=0), by_category.sum(axis=0), np.nan)
