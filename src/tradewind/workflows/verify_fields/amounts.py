"""Scores forecasts of a field that give one amount at each place, and no odds."""

import numpy as np
import xarray as xr

from tradewind.data.archives.amounts import IssuedAmounts
from tradewind.errors import InputError
from tradewind.evaluate.scores.continuous import correlation, rmse
from tradewind.evaluate.significance import Bootstrap, block_years
from tradewind.prepare import regions
from tradewind.teleconnections.normals import MIN_YEARS
from tradewind.timeline import Floats
from tradewind.workflows.verify_fields import places
from tradewind.workflows.verify_fields.forecasters import Case
from tradewind.workflows.verify_fields.observations import converter
from tradewind.workflows.verify_fields.pairs import MIN_INTERVAL_YEARS, NO_PLACES, FieldPairs, mapped
from tradewind.workflows.verify_fields.thresholds import millimetres_a_day, normal_years

MEAN_SCORES = ("mean_msss", "mean_msss_low", "mean_msss_high", "mean_correlation", "mean_rmse", "mean_bias")
FAR_OFF = 4  # the forecasts' mean error, in standard deviations of the observations, that is worth a note


def score_amounts(
    pairs: FieldPairs[IssuedAmounts], normal: tuple[int, int] | None, level: float, notes: list[str]
) -> xr.Dataset:
    """Score the amounts at each place and over the whole field, beside the normal as a forecast."""
    cases, layout = list(pairs.records), pairs.layout
    forecast = np.stack(
        [[_in_observed_units(each, case, pairs) for each in pairs.issued[case]] for case in cases], 1
    )
    observed = np.where(np.isfinite(forecast).all(axis=0), pairs.observed, np.nan)
    if np.isnan(observed).all():
        raise InputError(NO_PLACES)
    error, years = forecast - observed, np.array([case.year for case in cases])
    area = np.nan_to_num(regions.areas(layout).values.ravel(), nan=1)
    has_years = len(np.unique(years)) >= MIN_INTERVAL_YEARS

    reference = (_normals(pairs, normal, notes) - observed) ** 2
    squares = np.where(np.isfinite(reference), error**2, np.nan)
    bootstrap = Bootstrap(level, block_years(len(np.unique(years))))
    draws = _skill(*(np.nan_to_num(each) @ area @ bootstrap.counts(years).T for each in (squares, reference)))
    low, high = np.where(has_years, bootstrap.interval(draws.T[1:], len(np.unique(years))), np.nan)

    anomalies = (_less_each_seasons_mean(each, cases) for each in (observed + error, observed[None]))
    has_enough = has_years & (np.isfinite(observed).sum(axis=0) >= MIN_INTERVAL_YEARS)
    correlations = np.where(has_enough, correlation(*anomalies, axis=1, if_constant=0), np.nan)
    errors, biases = rmse(forecast, observed, axis=1), _mean(error, axis=1)
    if np.any(np.abs(_mean(biases, area)) > FAR_OFF * np.sqrt(_mean(_mean(reference, axis=0), area))):
        notes.append("Some forecasts are far from the observations. One may be anomalies, or in other units.")

    record = pairs.records[cases[0]]
    units, one = {"units": record.units} if record.units else {}, {"units": "1"}
    skill = "mean squared skill score against the normal"
    skills = _skill(_mean(squares, axis=1), _mean(reference, axis=0))
    by_case = ("model", "case")
    scores = {
        "forecast": mapped(forecast, list(by_case), layout, "forecast value", **units),
        "observed": mapped(observed, ["case"], layout, "observed value", **units),
        "msss": mapped(skills, ["model"], layout, skill, **one),
        "correlation": mapped(correlations, ["model"], layout, "anomaly correlation", **one),
        "rmse": mapped(errors, ["model"], layout, "root-mean-square error", **units),
        "bias": mapped(biases, ["model"], layout, "mean error", **units),
    }
    means = {
        "mean_msss": ("model", draws[:, 0], skill, one),
        "mean_msss_low": ("model", low, f"lower limit of the {skill}", one),
        "mean_msss_high": ("model", high, f"upper limit of the {skill}", one),
        "mean_correlation": ("model", _mean(correlations, area), "mean of the places' correlations", one),
        "mean_rmse": ("model", np.sqrt(_mean(errors**2, area)), "root-mean-square error", units),
        "mean_bias": ("model", _mean(biases, area), "mean error", units),
        "rmse_by_case": (
            by_case,
            np.sqrt(_mean(error**2, area)),
            "root-mean-square error of each map",
            units,
        ),
        "bias_by_case": (by_case, _mean(error, area), "mean error of each map", units),
        "count": ("case", np.isfinite(observed).sum(axis=1), "number of places scored", one),
    }
    result = xr.Dataset(scores).assign(
        {
            name: (dims, values, {"long_name": title, **attrs})
            for name, (dims, values, title, attrs) in means.items()
        }
    )
    return pairs.labelled(result, {"normal": normal, "level": level}, notes)


def _in_observed_units(forecast: IssuedAmounts, case: Case, pairs: FieldPairs) -> Floats:
    units, record = forecast.attrs["units"], pairs.records[case]
    convert = converter(units, millimetres_a_day(forecast.attrs, case), record)
    if convert is None:
        raise InputError(
            f"The forecast is in {units}, and the observations in {record.units}. Give one quantity."
        )
    return convert(places.onto(forecast.values, pairs.layout).values.ravel().astype(float))


def _normals(pairs: FieldPairs, normal: tuple[int, int] | None, notes: list[str]) -> Floats:
    """The observed mean over each case's normal, as ``(case, place)``. It is NaN with too few years."""
    means, first_year = [], next(iter(pairs.records)).year
    for case, record in pairs.records.items():
        (first, last), is_normal = normal_years(case, record, normal, None, first_year)
        values = record.field.values[is_normal]
        means.append(np.where(np.isfinite(values).sum(axis=0) >= MIN_YEARS, _mean(values, axis=0), np.nan))
        if len(values) < MIN_YEARS:
            notes.append(f"The skill score needs a normal of {MIN_YEARS} other years of observations.")
        else:
            years = f"{max(first, record.years[0])}–{min(last, record.years[-1])}"
            notes.append(
                f"The skill score is against the observed mean of {years}, without the season itself."
            )
    return np.array(means)


def _less_each_seasons_mean(values: Floats, cases: list[Case]) -> Floats:
    """Without this, the annual cycle would pass for skill. ``values`` are ``(model, case, place)``."""
    anomalies = values.copy()
    for months in {case.months for case in cases}:
        rows = [case.months == months for case in cases]
        anomalies[:, rows] -= _mean(values[:, rows], axis=1)[:, None]
    return anomalies


def _mean(values: Floats, weights: Floats | float = 1.0, axis: int = -1) -> Floats:
    """The mean of the values that are present, and NaN if none is."""
    total = (np.isfinite(values) * weights).sum(axis)
    return np.nansum(values * weights, axis) / np.where(total > 0, total, np.nan)


def _skill(score: Floats, reference: Floats) -> Floats:
    return 1 - score / np.where(reference > 0, reference, np.nan)
