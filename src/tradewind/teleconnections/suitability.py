"""Whether a new predictor is the quantity that a saved model learned."""

import re

import numpy as np

from tradewind.errors import InputError
from tradewind.prepare import amounts
from tradewind.timeline import Floats
from tradewind.units import temperature_scale

CHECKED_YEARS = 30  # the latest of a new predictor
MAX_MISSING = 0.1  # of its area
MIN_VALUES = 10  # below which an index may well be all near zero, or all on one side of it
MAX_DEPARTURE = 8.0  # standard deviations, in the median cell


def negative_share(values: Floats) -> float:
    """Return the share of the finite values that are below zero."""
    return float(np.sum(values < 0) / max(np.isfinite(values).sum(), 1))


def check_units(name: str, given: str, learned: str) -> None:
    """Refuse units that mean something else than those of training. Their spelling may differ."""
    if not are_same_units(given, learned):
        raise InputError(f"{name} is in {given}, but the model learned {learned}. Convert it.")


def are_same_units(first: str, second: str) -> bool:
    """Whether two spellings mean the same. Units that are not stated may be any."""
    return not (first and second) or _meaning(first) == _meaning(second)


def _meaning(units: str) -> object:
    if scale := temperature_scale(units):
        return "degC" if scale == "K" else scale  # totals in kelvin are read as °C, and anomalies are alike
    rate = amounts.rate_of(units)
    amount = rate.amount if rate else units
    return amounts.millimetres(amount) or re.sub(r"[^a-z\d]", "", amount.lower()), rate and rate[1:]


def check_values(
    name: str,
    values: Floats,
    expected: Floats,
    scale: Floats,
    area: Floats,
    learned_negative: float | None,
    *,
    is_dynamical: bool = False,
) -> None:
    """Refuse seasons, as ``(year, cell)``, whose last has gaps or that are unlike the training years.

    ``expected`` and ``scale`` are the trend and standard deviation that the model learned. The fewer the
    years, the more they may differ by chance.
    """
    if (missing := np.isnan(values[-1]) @ area) > MAX_MISSING:
        raise InputError(
            f"{name} lacks {missing:.0%} of the area that the model was trained on. Give the whole field."
        )
    remedy = "Check its units, and whether it holds totals or anomalies."
    departures, years = np.ma.masked_invalid((values - expected) / scale), len(values)
    offset = np.ma.median(abs(departures.mean(axis=0)))
    if np.ma.median(abs(departures[-1])) > MAX_DEPARTURE or offset > 2 + 6 / np.sqrt(years):
        raise InputError(f"{name} is far from every training year. {remedy}")
    negative = negative_share(values)
    if learned_negative is not None and learned_negative < 0.01 and negative > 0.3:
        raise InputError(
            f"{name} is often negative, as anomalies are, but the model learned totals. {remedy}"
        )
    # An ensemble mean varies little, so in an extreme year all of it may lie several deviations above normal.
    allowed = 1 if years >= 5 else 5 if is_dynamical else 2
    is_shifted = offset > allowed and departures.count() >= MIN_VALUES
    if learned_negative is not None and learned_negative > 0.3 and not negative and is_shifted:
        raise InputError(
            f"{name} is never negative, as totals are, but the model learned anomalies. {remedy}"
        )
    for recent in (years, 1):
        is_valid = np.isfinite(values[-recent:])
        given, learned = (each[-recent:][is_valid].mean() for each in (values**2, expected**2 + scale**2))
        ratio, allowed = np.sqrt(given / learned), np.exp(0.2 + 2.5 / np.sqrt(recent))
        if ratio >= allowed or (ratio <= 1 / allowed and is_valid.sum() >= MIN_VALUES):
            raise InputError(f"{name} is {ratio:.2g} times the size of what the model learned. {remedy}")
