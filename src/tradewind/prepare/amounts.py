"""Units of rain and other rates, and the amounts that they add up to over a month."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.timeline import Floats, Months

_DAYS = {
    r"s|secs?|seconds?": 1 / 86_400,
    r"min|minutes?": 1 / 1440,
    r"h|hrs?|hours?": 1 / 24,
    r"d|dy|days?|daily|d[ií]a|jour": 1.0,
    r"pentads?": 5.0,
    r"weeks?": 7.0,
    r"a|y|yr|years?": 365.25,
}
# These periods follow the calendar, so they are counted in months.
_MONTHS = {r"dekads?": 1 / 3, r"mo|mon|mth|months?|monthly|mes|mois": 1.0}
_MILLIMETRES = {
    r"mm|millimet(er|re)s?|(kg|l) ?(/ ?m2|[ .]?m-2)": 1.0,
    r"cm|centimet(er|re)s?": 10.0,
    r"m|met(er|re)s?": 1000.0,
    r"in|inch(es)?": 25.4,
}
_RAIN = re.compile(
    r"rain|precip|pr[ée]cip|prcp|lluvia|chuva|pluie|hujan|chirps"
    r"|(?<![a-z])(pr|pre|prec[clt]?|prate|ppt|pcp|apcp|tp|tprate|mtpr|rr|rfe)(?![a-z])"
)


class Rate(NamedTuple):
    """A unit of ``amount`` per period. The period is so many ``days``, or else so many ``months``."""

    amount: str
    days: float | None
    months: float | None

    def periods(self, months: Months) -> Floats:
        """How many of its periods each month holds."""
        if self.days:
            return days_in(months) / self.days
        return np.ones(np.shape(months)) / (self.months or 1)


def days_in(months: Months) -> Floats:
    """The length of each month, with leap days."""
    return (timeline.first_days(months + 1) - timeline.first_days(months)) / np.timedelta64(1, "D")


def rate_of(units: object) -> Rate | None:
    """Read units such as ``mm/day`` or ``kg m-2 s-1``; None if they are not per unit of time."""
    text = _plain(units)
    match = re.fullmatch(r"(.+?) ?(?:/| per | a ) ?(\w+)|(.+?)[ .*]+([a-z]+) ?-1|(mm)([a-z]+)-1", text)
    if grouped := re.fullmatch(r"(kg) ?/ ?\(m2[ .*]?(\w+)\)", text):
        amount, period = "kg m-2", grouped[2]
    elif match:
        amount, period = (part for part in match.groups() if part)
    else:
        return None
    days, months = _look_up(_DAYS, period), _look_up(_MONTHS, period)
    if not (days or months):
        return None
    if _look_up(_MILLIMETRES, amount) == 1:
        return Rate("mm", days, months)
    # The amount keeps its own capitals, as in "Pa".
    written = re.search(re.escape(amount), str(units), re.IGNORECASE)
    return Rate(written[0] if written else amount, days, months)


def rate_in(attrs: Mapping[Any, Any]) -> Rate | None:
    """The rate that a variable's units state; or for a mean of amounts, that of its ``mean_of`` period."""
    units = str(attrs.get("units", ""))
    if "mean_of" in attrs and (not units or millimetres(units)):
        rate = rate_of(f"{units or 1}/{attrs['mean_of']}")
        return rate and rate._replace(amount=units)
    return rate_of(units)


def millimetres(units: object) -> float | None:
    """The millimetres of water in one unit, such as 10 for ``cm``; None for other units."""
    factor, depth = re.fullmatch(r"(?:(\d[\d.]*(?:e[+-]?\d+)?) )?(.*)", _plain(units)).groups()  # type: ignore[union-attr]
    size = _look_up(_MILLIMETRES, depth)
    return size and size * float(factor or 1)


def is_rain(names: str, units: object) -> bool:
    """Whether a variable is rain: by its names, or by units that are hardly used for anything else."""
    rate = rate_of(units)
    depth = rate and millimetres(rate.amount)
    # Metres or centimetres a second are more often a speed, and millimetres a year a rise of the sea.
    is_water = bool(rate and depth and rate.days != 365.25 and (depth == 1 or (rate.days or 1) >= 1))
    if re.search(r"evap|wind|current|velocity|pressure|strain|terrain", names.lower()):
        return False
    return is_water or bool(_RAIN.search(names.lower()))


def _plain(units: object) -> str:
    text = str(units).lower().translate(str.maketrans("⁻−¹²_", "--12 "))
    return " ".join(re.sub(r"\*\*|[\^{}\[\]$]|of water( equivalent)?", "", text).split())


def _look_up(table: dict[str, float], text: str) -> float | None:
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, text)), None)
