"""Chooses the terciles that say whether an observed season was below, near or above normal."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.archives.terciles import IssuedOdds
from tradewind.errors import InputError
from tradewind.prepare import amounts
from tradewind.teleconnections import normals
from tradewind.teleconnections.cells import years_needed
from tradewind.timeline import Floats
from tradewind.workflows.verify_fields import places
from tradewind.workflows.verify_fields.forecasters import Case
from tradewind.workflows.verify_fields.observations import SeasonRecord, converter

ENOUGH_EARLIER_YEARS = 20  # for a normal that lies wholly before the forecasts
MAX_BIAS = 0.1  # between two records' terciles, as a share of the distance from the lower to the upper
MAX_RATIO = 10  # between a season's rain and the forecast's terciles, over the whole map
_COMMON_YEAR = 2001  # any year but a leap year


class Thresholds(NamedTuple):
    """The ``terciles`` as ``(2, place)``, and a sentence on where they come from."""

    terciles: Floats
    note: str


def thresholds_for(
    case: Case,
    forecasts: Sequence[IssuedOdds],
    record: SeasonRecord,
    observed: xr.DataArray,
    layout: xr.DataArray,
    normal: tuple[int, int] | None,
    first_year: int,
) -> Thresholds:
    """The terciles that a forecast was issued against, if they fit the observations, or else the record's.

    ``observed`` has the observations' own places, and ``first_year`` is that of the first season verified.
    """
    stated = next(filter(None, map(_stated_normal, forecasts)), None)
    period, is_normal = normal_years(case, record, normal, stated, first_year)
    own = _of_record(record, is_normal) if is_normal.sum() >= normals.MIN_YEARS else None
    holder = None if normal else next((each for each in forecasts if each.terciles is not None), None)
    issued = None if holder is None else _as_issued(holder, case, record, observed, layout)
    if issued is not None and (own is None or _agree(issued, own, record.years[is_normal], stated)):
        _check_size(issued, case, record)
        source = "the forecast’s own" + (", from the normal of {}–{}".format(*stated) if stated else "")
        return Thresholds(issued, f"The terciles are {source}.")
    if own is None:
        reason = (
            "The forecast’s terciles are of another quantity or other places, so they"
            if holder
            else "The terciles"
        )
        within = " in {}–{}".format(*normal) if normal else ""
        raise InputError(
            f"{reason} must come from the observations. Those hold {is_normal.sum()} other years of "
            f"{timeline.season_name(case.first, case.window)}{within}, and {normals.MIN_YEARS} are needed. "
            f"Add the earlier record with another --data{', or change --normal' if normal else ''}."
        )
    first, last = max(period[0], record.years[0]), min(period[1], record.years[-1])
    note = (
        f"The terciles are those of the observations in {first}–{last}. No season counts in its own normal."
    )
    if holder:
        note += " The forecast’s own terciles do not fit these observations, so they are not used."
    return Thresholds(own, note)


def normal_years(
    case: Case,
    record: SeasonRecord,
    normal: tuple[int, int] | None,
    stated: tuple[int, int] | None,
    first_year: int,
) -> tuple[tuple[int, int], np.ndarray]:
    """The normal's period, and which years of the record count in it. The case's own never does."""
    is_other_year = record.years != case.year
    period = normal or _default_period(record.years, is_other_year, stated, first_year)
    return period, is_other_year & (record.years >= period[0]) & (record.years <= period[1])


def _stated_normal(forecast: IssuedOdds) -> tuple[int, int] | None:
    years = re.fullmatch(r"(\d{4})\D(\d{4})", str(forecast.attrs.get("normal_years", "")))
    return (int(years[1]), int(years[2])) if years else None


def _default_period(
    years: np.ndarray, is_other_year: np.ndarray, stated: tuple[int, int] | None, first_year: int
) -> tuple[int, int]:
    """The forecast's normal if the record has enough of it, or else the usual one of the earlier years."""
    if stated and np.sum(is_other_year & (years >= stated[0]) & (years <= stated[1])) >= normals.MIN_YEARS:
        return stated
    earlier = years[years < first_year]
    usable = earlier if len(earlier) >= ENOUGH_EARLIER_YEARS else years
    first, last = normals.period_of(usable, None)
    is_filled = np.sum(is_other_year & (years >= first) & (years <= last)) >= normals.MIN_YEARS
    return (first, last) if is_filled else (int(years[0]), int(years[-1]))


def _of_record(record: SeasonRecord, is_normal: np.ndarray) -> Floats:
    """NaN where too few years have a value, or where so many are equal that there are no three thirds."""
    values = record.field.values[is_normal]
    needed = years_needed(len(values))
    is_usable = (np.isfinite(values).sum(axis=0) >= min(needed, normals.MIN_YEARS)) & ~normals.is_tied(values)
    return np.where(is_usable, normals.terciles_of(values), np.nan)


def _as_issued(
    forecast: IssuedOdds, case: Case, record: SeasonRecord, observed: xr.DataArray, layout: xr.DataArray
) -> Floats | None:
    """The forecast's terciles in the record's units, unless they are of another quantity or other places."""
    terciles, units = forecast.terciles, str(forecast.attrs.get("units", ""))
    # A gauge varies more than the mean of a grid's cell, so neither's terciles fit the other.
    if terciles is None or len({"station" in each.dims for each in (terciles, observed, layout)}) > 1:
        return None
    convert = converter(units, millimetres_a_day(forecast.attrs, case), record)
    return convert and convert(places.onto(terciles, layout).values.reshape(2, -1).astype(float))


def millimetres_a_day(attrs: dict[str, Any], case: Case) -> float | None:
    """The size of the unit of a forecast's values, if they are of rain and its attributes make it plain."""
    if "millimetres_a_day" in attrs:
        return float(attrs["millimetres_a_day"])
    months = timeline.month_of(_COMMON_YEAR, np.array(case.months))
    days = amounts.days_in(months).sum()
    if rate := amounts.rate_in(attrs):
        depth, periods = amounts.millimetres(rate.amount), rate.periods(months).sum()
    elif attrs.get("is_monthly_mean") or attrs.get("combine") == "sum":
        depth, periods = (
            amounts.millimetres(attrs.get("units")),
            1 if attrs.get("combine") == "sum" else case.window,
        )
    else:
        return None
    return depth and float(depth * periods / days)


def _agree(issued: Floats, own: Floats, years: np.ndarray, stated: tuple[int, int] | None) -> bool:
    """Whether terciles of the ``stated`` normal and of the record's ``years`` could be of one record."""
    first, last = stated or (1, normals.NORMAL_YEARS)
    count, shared = last - first + 1, np.sum((years >= first) & (years <= last))
    # Terciles of different years differ by chance. This is well over the usual size of that.
    chance = 2 * np.sqrt(max(1 / len(years) + 1 / count - 2 * shared / (len(years) * count), 0))
    is_paired = np.isfinite(issued + own).all(axis=0)
    if not is_paired.any():
        return True
    issued, own = issued[:, is_paired], own[:, is_paired]
    return bool(np.mean(np.abs(issued - own)) <= (MAX_BIAS + chance) * np.mean(own[1] - own[0]))


def _check_size(terciles: Floats, case: Case, record: SeasonRecord) -> None:
    """Refuse observations that are far from the forecast's terciles, as those in other units are."""
    values = record.field.values[record.years == case.year][0]
    is_paired = np.isfinite(values + terciles.sum(axis=0))
    if not is_paired.any():
        return
    observed, (lower, upper) = values[is_paired].mean(), terciles[:, is_paired].mean(axis=1)
    if record.field.is_rain and lower > 0:
        # One gauge can have almost no rain in a season, but a whole map cannot.
        is_far = observed > MAX_RATIO * upper or (
            is_paired.sum() > MAX_RATIO and observed < lower / MAX_RATIO
        )
    else:
        is_far = abs(observed - (lower + upper) / 2) > MAX_RATIO * (upper - lower)
    if is_far:
        raise InputError(
            f"The observations of {case.label} average {observed:.3g}, but the forecast’s terciles average "
            f"{lower:.3g} and {upper:.3g}. One may be anomalies, or in other units. Give data like "
            "those that the forecast was made from, or their whole record."
        )
