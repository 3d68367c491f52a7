"""Pairs each forecast with what was observed, and scores the pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import sources
from tradewind.data.archives import terciles as archive
from tradewind.data.archives.terciles import ANY_LEAD, IssuedOdds
from tradewind.data.provenance import provenance
from tradewind.errors import InputError
from tradewind.evaluate import terciles
from tradewind.prepare import amounts, regions
from tradewind.prepare.series import Years, parse_years
from tradewind.teleconnections import rain_units
from tradewind.timeline import Floats
from tradewind.units import temperature_scale
from tradewind.workflows.verify_terciles import observations, places
from tradewind.workflows.verify_terciles.forecasters import (
    Case,
    common_cases,
    forecast_of,
    read_forecasters,
    span_of,
)
from tradewind.workflows.verify_terciles.observations import SeasonRecord
from tradewind.workflows.verify_terciles.thresholds import thresholds_for

MIN_INTERVAL_YEARS = 10  # fewer cannot show how much the score varies from year to year
RANKS = ["likeliest", "second", "least likely"]
_NO_PLACES = (
    "No place has a forecast, an observation and a normal. Give observations of the forecast’s area, or of "
    "stations with the same names or positions."
)


def verify_terciles(
    forecasts: Any,
    data: Any,
    *,
    variable: str | None = None,
    normal: Years | None = None,
    level: float = 0.95,
    mirror: str | Path | None = None,
) -> xr.Dataset:
    """Score tercile forecasts on the seasons and places that all of them share with the observations."""
    notes: list[str] = []
    period, given = parse_years(normal) if normal else None, sources.flat([forecasts])
    forecasters = read_forecasters(given, notes)
    issued = {
        case: [one for each in forecasters.values() if (one := forecast_of(each, case))]
        for case in common_cases(forecasters, notes)
    }
    maps = [each.odds for row in issued.values() for each in row]
    fields = observations.open_observed(sources.flat([data]), variable, maps[0], mirror, notes)
    fields = [_with_units(field, next(iter(issued.values())), notes) for field in fields]
    layout = places.shared_layout(maps, fields[0])
    records = _records(issued, fields, layout, notes)
    cases = list(records)
    thresholds = [
        thresholds_for(case, issued[case], record, fields[0], layout, period, cases[0].year)
        for case, record in records.items()
    ]
    notes += [each.note for each in thresholds]
    observed = np.array(
        [record.field.values[record.years == case.year][0] for case, record in records.items()]
    )
    limits = np.stack([each.terciles for each in thresholds], axis=1)
    odds = np.array(
        [[places.onto(each.odds, layout).values for each in issued[case]] for case in cases], np.float32
    )
    odds = np.moveaxis(odds.reshape(*odds.shape[:3], -1), 0, 2)
    is_forecast = np.isfinite(odds.sum(axis=(0, 1)))
    is_scored = is_forecast & np.isfinite(observed + limits.sum(axis=0))
    notes += _notes_on_places(is_forecast, is_scored, maps[0], fields[0])
    category = np.where(is_scored, (observed > limits).sum(axis=0), np.nan)
    result = _scores(odds, category, cases, layout, level)
    record = records[cases[0]]
    units = {"units": record.units} if record.units else {}
    result = result.assign(
        probability=_mapped(
            100 * odds, ["model", "category", "case"], layout, "probability of each tercile", units="percent"
        ),
        observed=_mapped(observed, ["case"], layout, "observed value", **units),
        normal_tercile=_mapped(limits, ["tercile", "case"], layout, "terciles of the normal", **units),
        observed_category=_mapped(category, ["case"], layout, "observed tercile: 0 below, 1 normal, 2 above"),
    ).assign_coords(model=list(forecasters), tercile=["lower", "upper"], **_case_coords(cases))
    if "station" in layout.dims:
        result = result.isel(station=is_forecast.any(axis=0))
        result = result if np.isfinite(result["lat"]).any() else result.drop_vars(["lat", "lon"])
    files = [file for _, file in map(archive.named, given) if isinstance(file, Path)]
    inputs = {str(file): file for file in files} | {
        f"observed {k}": each.attrs for k, each in enumerate(fields, 1)
    }
    return result.assign_attrs(
        provenance({"normal": period, "level": level}, inputs),
        variable=record.field.name,
        quantity=_quantity(record, issued[cases[0]]),
        notes="\n".join(dict.fromkeys(notes)),
    )


def _with_units(field: xr.DataArray, forecasts: list[IssuedOdds], notes: list[str]) -> xr.DataArray:
    """Gauges that state no units are in millimetres if the forecast is, or if their values show it."""
    is_in_millimetres = any(each.attrs.get("units") == "mm" for each in forecasts)
    if is_in_millimetres and "station" in field.dims and not field.attrs.get("units"):
        return field.assign_attrs(units="mm")
    return rain_units.with_likely_units(field, notes)


def _records(
    issued: dict[Case, list[IssuedOdds]],
    fields: Sequence[xr.DataArray],
    layout: xr.DataArray,
    notes: list[str],
) -> dict[Case, SeasonRecord]:
    """The observed record of each case's season, for the cases that have been observed."""
    combine = next(
        (each.attrs["combine"] for row in issued.values() for each in row if "combine" in each.attrs), "mean"
    )
    seasons = {case.months for case in issued}
    if len(seasons) > 1 and any("time" not in field.dims for field in fields):
        raise InputError(
            "The observations have one value a year, but the forecasts are of several seasons. Give monthly "
            "observations, or verify each season apart."
        )
    by_season = {months: observations.season_record(fields, layout, months, combine) for months in seasons}
    records = {
        case: record for case in issued if (record := by_season[case.months]) and case.year in record.years
    }
    unobserved = span_of([case for case in issued if case not in records])
    if not records:
        is_elsewhere = not places.onto(xr.ones_like(places.layout_of(fields[0])), layout).count()
        if is_elsewhere:
            raise InputError(_NO_PLACES)
        dates = [timeline.months_of(each["time"].values) for each in fields if "time" in each.dims]
        held = ""
        if dates:
            window = int(fields[0].attrs.get("window", 1))
            months = np.concatenate(dates) - timeline.stamp_of(0, window)
            first, last = (Case(int(month), window, ANY_LEAD).label for month in (months.min(), months.max()))
            held = f" They run from {first} to {last}."
        raise InputError(
            f"The observations do not hold all of {unobserved} at the forecast’s places.{held} "
            "Give data that cover the season."
        )
    if unobserved:
        notes.append(f"Left out, because the observations do not cover them: {unobserved}.")
    return records


def _notes_on_places(
    is_forecast: np.ndarray, is_scored: np.ndarray, forecast: xr.DataArray, observed: xr.DataArray
) -> list[str]:
    if not is_scored.any():
        raise InputError(_NO_PLACES)
    notes, at_stations = [], ["station" in each.dims for each in (forecast, observed)]
    if at_stations[0] != at_stations[1]:
        notes.append("Each station is compared with the grid’s cell that it lies in.")
    if unscored := int(is_forecast.any(axis=0).sum() - is_scored.any(axis=0).sum()):
        notes.append(
            f"Of the places with a forecast, {unscored:,} could not be scored. They have no observation, or "
            "too few different values in the normal to have terciles."
        )
    return notes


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
        name: _mapped(scores[name].values, list(scores[name].dims[:-1]), layout, **scores[name].attrs)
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
            terciles.rpss(*by_case, area)[1],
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


def _mapped(
    values: Floats, dims: list[Any], layout: xr.DataArray, long_name: str, **attrs: Any
) -> xr.DataArray:
    shaped = values.reshape(*values.shape[:-1], *layout.shape)
    return xr.DataArray(shaped, layout.coords, [*dims, *layout.dims], attrs={"long_name": long_name, **attrs})


def _case_coords(cases: list[Case]) -> dict[str, Any]:
    return {
        "season": ("case", [case.label for case in cases]),
        "valid_time": ("case", timeline.first_days([case.first for case in cases])),
        "case_lead": ("case", [np.nan if case.lead == ANY_LEAD else case.lead for case in cases]),
    }


def _quantity(record: SeasonRecord, forecasts: list[IssuedOdds]) -> str:
    """What was observed. It is an error if the forecasts are plainly of something else."""
    observed = (
        "temperature" if temperature_scale(record.units) else "rain" if record.field.is_rain else "other"
    )
    for attrs in (each.attrs for each in forecasts):
        is_rain = amounts.is_rain(str(attrs.get("variable", "")), attrs.get("units", ""))
        forecast = attrs.get("quantity") or ("rain" if is_rain else "other")
        if {forecast, observed} == {"rain", "temperature"} and (observed == "temperature" or record.units):
            raise InputError(
                f"The forecast is of {forecast}, but the observations are of {observed}. Give {forecast}."
            )
    return observed
