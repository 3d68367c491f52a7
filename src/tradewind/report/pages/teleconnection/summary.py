"""The numbers and sentences of a teleconnection's outlook: for the map, each region and each station."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.report import maps, terciles, wording
from tradewind.report.render import number

MIN_RPSS = 0.005  # less is printed as 0.00, and counts as no skill
GRADES = ((0.3, "high"), (0.15, "good"), (0.05, "modest"), (MIN_RPSS, "slight"))  # the least RPSS of each
CLEAR_LINK = 0.01  # the field's p-value
RANGE = (10, 90)  # the percentiles of the likely range
MIN_AREA = 0.05  # the least share of the map that the headline mentions
MAX_STATION_ROWS = 2000

_WARNINGS = {
    "none": "This forecast has shown no skill overall. ",
    "slight": "This forecast has shown only slight skill overall. ",
}
_OUTCOMES = {
    "rain": ("a drier season than normal", "near-normal rain", "a wetter season than normal"),
    "temperature": ("a cooler season than normal", "near-normal temperatures", "a warmer season than normal"),
    "other": ("below-normal values", "near-normal values", "above-normal values"),
}


class Distribution(NamedTuple):
    """What tables show of a forecast or of the normal. ``chances`` are of passing each threshold."""

    median: float
    likely_range: np.ndarray
    chances: np.ndarray


@dataclass(frozen=True)
class Place:
    """The forecast of a station or of a region's mean. Probabilities are fractions."""

    name: str
    odds: np.ndarray
    forecast: Distribution
    usual: Distribution
    normal: float
    normal_range: np.ndarray
    anomaly: float
    percent_of_normal: float
    rpss: float
    is_dry: bool

    @property
    def likeliest(self) -> int | None:
        """The tercile that stands out, if one does."""
        return int(self.odds.argmax()) if np.round(100 * self.odds.max()) >= terciles.STEPS[0] else None

    @property
    def grade(self) -> str:
        return grade(self.rpss)


@dataclass(frozen=True)
class Region:
    """A region's track record in words, and its forecast if there is one."""

    name: str
    record: str
    place: Place | None = None
    sentence: str = ""


@dataclass(frozen=True)
class SeasonalSummary:
    """What the top of the page says. Without a new forecast, it has only the track records."""

    quantity: str
    units: str
    record: str
    regions: list[Region]
    period: str = ""
    headline: str = ""
    digits: int = 2
    thresholds: Sequence[str] = ()
    has_percent: bool = False
    stations: Sequence[Place] = ()

    @property
    def departure(self) -> str:
        """The heading of the column that compares the forecast with the normal."""
        return "Percent of normal" if self.has_percent else "Anomaly"

    @property
    def tints(self) -> list[str]:
        """The background of each tercile's odds in a table, where it stands out."""
        return [shades[0] for shades in terciles.shades(self.quantity)]


def of(result: Any) -> SeasonalSummary:
    """Summarise the first model of the result of `tradewind.teleconnect`."""
    attrs, skill, forecast = result.maps["predictand"].attrs, result.skill.isel(model=0), result.forecast
    quantity, units = attrs["quantity"], _shown_units(attrs["units"])
    hindcast = result.hindcast[["target_probability", "target_observed_category"]].isel(model=0)
    records = {
        str(name): _region_record(skill.sel(target=name), hindcast.sel(target=name))
        for name in skill["target"].values
    }
    if forecast is None:
        return SeasonalSummary(
            quantity, units, _map_record(skill), [Region(*each) for each in records.items()]
        )
    months = len(result.settings.predictand.season)
    first_month = int(timeline.months_of(forecast["time"].values)[0]) - timeline.stamp_of(0, months)
    forecast = forecast.isel(time=0)
    digits = _digits(forecast["spread"])
    regions = [
        Region(place.name, records[place.name], place, _sentence(place, quantity, units, digits))
        for place in _places(forecast, list(records), "target_")
    ]
    is_listed = 0 < forecast.sizes.get("station", 0) <= MAX_STATION_ROWS
    stations = _places(forecast, maps.station_names(forecast).tolist()) if is_listed else []
    return SeasonalSummary(
        quantity,
        units,
        _map_record(skill),
        regions,
        timeline.period_in_words(first_month, months),
        _headline(forecast, quantity, skill["mean_rpss_with_trend"].item()),
        digits,
        _thresholds(forecast, units),
        quantity == "rain" and "percent_of_normal" in forecast,
        [station for station in stations if station.is_dry or np.isfinite(station.odds).all()],
    )


def station_scores(skill: xr.Dataset) -> list[tuple[str, np.ndarray]]:
    """Each scored station's RPSS, ROC areas of the outer terciles, and correlation. A grid has none."""
    if not 0 < skill.sizes.get("station", 0) <= MAX_STATION_ROWS:
        return []
    areas = skill["roc_area"].sel(category=["below", "above"])
    table = np.column_stack([skill["rpss_with_trend"], *areas, skill["acc_with_trend"]])
    rows = zip(maps.station_names(skill).tolist(), table, strict=True)
    return [(name, scores) for name, scores in rows if np.isfinite(scores[0])]


def grade(rpss: float) -> str:
    """One word for a ranked probability skill score."""
    return next((word for least, word in GRADES if rpss >= least), "none")


def listed(names: Sequence[str]) -> str:
    """Names as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _shown_units(units: str) -> str:
    """The page shows totals as well as anomalies, so kelvin stay kelvin."""
    return {"K": "K", "1": ""}.get(units, wording.shown_units(units))


def _digits(spread: xr.DataArray) -> int:
    """Enough decimals to show a typical error to a tenth or better."""
    typical = max(float(spread.median()), 1e-9)
    return int(np.clip(1 - np.floor(np.log10(typical)), 0, 10))


def _thresholds(forecast: xr.Dataset, units: str) -> list[str]:
    amounts = [f"{amount:g} {units}".rstrip() for amount in np.asarray(forecast.get("amount", []))]
    percentiles = np.asarray(forecast.get("percentile", []))
    return amounts + [f"{_ordinal(percentile)} percentile" for percentile in percentiles]


def _ordinal(value: float) -> str:
    endings: dict[float, str] = {} if 10 < value < 20 else {1: "st", 2: "nd", 3: "rd"}
    return f"{value:g}{endings.get(value % 10, 'th')}"


def _places(forecast: xr.Dataset, names: Sequence[str], prefix: str = "") -> list[Place]:
    """The stations, or with the prefix ``target_`` the regions."""
    space = "target" if prefix else "station"

    def rows(name: str, **choice: Any) -> np.ndarray:
        if prefix + name not in forecast:
            return np.full(len(names), np.nan)
        return forecast[prefix + name].sel(choice).transpose(space, ...).values

    def distributions(name: str, chances: np.ndarray) -> list[Distribution]:
        return list(map(Distribution, rows(name, level=50), rows(name, level=list(RANGE)), chances))

    exceedances = [rows(name) for name in ("exceedance", "percentile_exceedance") if name in forecast]
    columns = (
        rows("probability") / 100,
        distributions("quantile", np.hstack([np.empty((len(names), 0)), *exceedances]) / 100),
        distributions("normal_quantile", _usual_chances(forecast, rows("normal_quantile"))),
        rows("normal_mean"),
        rows("normal_tercile"),
        rows("anomaly"),
        rows("percent_of_normal"),
        rows("rpss"),
        rows("is_dry") == 1,
    )
    return [Place(*row) for row in zip(names, *columns, strict=True)]


def _usual_chances(forecast: xr.Dataset, quantiles: np.ndarray) -> np.ndarray:
    """How often the normal years pass each threshold, as ``(place, threshold)``."""
    amounts, percentiles = (np.asarray(forecast.coords.get(name, [])) for name in ("amount", "percentile"))
    levels = forecast["level"].values
    below = [np.append(np.interp(amounts, own, levels, 0, 100), percentiles) for own in quantiles]
    return 1 - np.array(below) / 100


def _headline(forecast: xr.Dataset, quantity: str, rpss: float) -> str:
    """Which terciles stand out, and over how much of the map."""
    odds = forecast["probability"]
    is_forecast = odds.notnull().all("category")
    area = is_forecast if "station" in odds.dims else is_forecast * np.cos(np.radians(odds["lat"]))
    is_favoured = (odds == odds.max("category")) & (odds.round() >= terciles.STEPS[0])
    sizes = (is_favoured * area).sum(area.dims).values
    shares, whole = sizes / float(area.sum()), int(is_forecast.sum())

    def where(k: int) -> str:
        if "station" in odds.dims:
            return "at the station" if whole == 1 else f"at {sizes[k]} of the {whole} stations"
        return "everywhere" if shares[k] == 1 else f"over {wording.percent(shares[k])} of the area"

    leanings = [f"{_OUTCOMES[quantity][k]} {where(k)}" for k in np.argsort(-shares) if shares[k] >= MIN_AREA]
    warning = _WARNINGS.get(grade(rpss), "")
    if not leanings:
        return (
            f"{warning}The odds are close to a third each in most or all places, so no outcome is favoured."
        )
    return f"{warning}The odds {'lean to' if warning else 'favour'} {listed(leanings)}."


def _sentence(place: Place, quantity: str, units: str, digits: int) -> str:
    if not np.isfinite(place.odds).all():
        return "There is no forecast for this region."
    below, normal, above = map(wording.percent, place.odds)
    odds = f"{below} for below normal, {normal} for near normal and {above} for above normal"
    if place.grade == "none":
        return (
            "The forecasts of this region have shown no skill, so plan for the usual range of seasons. "
            f"The odds are {odds}."
        )
    opening = "No outcome stands out"
    if place.likeliest is not None:
        opening = f"The odds favour {_OUTCOMES[quantity][place.likeliest]}"
    low, high, usual = (number(value, digits) for value in (*place.forecast.likely_range, place.normal))
    suffix = f" {units}".rstrip()
    return (
        f"{opening}: {odds}. There is an {RANGE[1] - RANGE[0]}% chance of {low} to {high}{suffix}, "
        f"where the normal is {usual}{suffix}."
    )


def _verdict(skill: xr.Dataset, name: str) -> str:
    """What one ranked probability skill score and its interval mean."""
    rpss, low, high = (skill[name + ending].item() for ending in ("", "_low", "_high"))
    score = f"RPSS {number(rpss)}"
    if np.isfinite(low):
        score += f", with an interval of {number(low)} to {number(high)}"
    if grade(rpss) == "none":
        return f"the odds had no skill: they did no better than a third for each tercile ({score})."
    doubt = "" if low > 0 else " That could be chance."
    if doubt and skill["field_p_value"].item() <= CLEAR_LINK:
        doubt = " The predictors are clearly linked to the map as a whole, but that score is uncertain."
    return f"the odds had {grade(rpss)} skill ({score}).{doubt}"


def _map_record(skill: xr.Dataset) -> str:
    years, rpss = skill["year"].values, skill["rpss_with_trend"]
    words = f"In {len(years)} years that the model had not seen ({years[0]}–{years[-1]}), " + _verdict(
        skill, "mean_rpss_with_trend"
    )
    if (scored := int(rpss.count())) > 1:
        kind = "stations" if "station" in rpss.dims else "cells"
        words += f" The RPSS reaches 0.01 for {int((rpss >= MIN_RPSS).sum()):,} of the {scored:,} {kind}."
    if grade(skill["mean_rpss_with_trend"].item()) == "none":
        words += " Chance alone would lift some that far." if scored > 1 else ""
    elif grade(skill["mean_rpss"].item()) == "none":
        words += " The skill comes from the trend, and not from the predictors."
    return words


def _region_record(skill: xr.Dataset, hindcast: xr.Dataset) -> str:
    observed = hindcast["target_observed_category"].values
    odds = hindcast["target_probability"].transpose("category", "year").values
    is_scored = np.isfinite(observed + odds.sum(axis=0))
    if not is_scored.any():
        return "No past forecast of this region could be scored."
    words = f"In {is_scored.sum()} past years, {_verdict(skill, 'target_rpss')}"
    stood_out = is_scored & (odds.max(axis=0).round() >= terciles.STEPS[0])
    if (count := stood_out.sum()) > 1:
        hits = np.sum(stood_out & (odds.argmax(axis=0) == observed))
        words += (
            f" A tercile stood out in {count} of them, and it came in {hits}, "
            f"where guessing would give about {count / 3:.0f}."
        )
    return words
