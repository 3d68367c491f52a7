"""Figs. 5 and 6 of the review: the hybrid of ARIMA and a network, and what each of its attributes adds."""

from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate.scores import nrmse, rmse
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models import Hybrid
from tradewind.models.index.hybrid import ARCHITECTURES, FittedHybrid
from tradewind.models.preprocessing.fields import SPIN_UP
from tradewind.report import Summary
from tradewind.studies.resampling import Gain, Resamples
from tradewind.studies.review.records import ReviewRecords, delayed, mid_season, months_held, months_in
from tradewind.timeline import Floats, Months, month_of

LEADS, SHORT_LEADS = (3, 6, 12), (3, 6)
# A field of wind that is much shorter than the paper's 27 years would cost the networks their training years.
PREFERRED_WIND_YEARS, MIN_WIND_YEARS = 25, 15
CASE_LEADS = tuple(range(6))
TRADE_INDEX = "a trade-wind index"


def hybrid(records: ReviewRecords) -> Summary:
    """Fig. 5: trained to 2006 and tested on the starts of 2007–2013."""
    inits, task = months_in(2007, 2013), records.task(*LEADS)
    if (attributes := _attributes(records, inits)) is None:
        return {}
    data, wind = attributes
    observed, resamples = task.observed(data, inits)[:, 0], Resamples.of_months(inits)
    fitted, candidates = Hybrid(**records.training).search(data.before(inits[0]), task)
    linear = fitted.linear(data, inits)
    residuals = candidates(fitted.network_inputs(data, inits)).reshape(len(LEADS), len(ARCHITECTURES), -1)
    each = fitted.preprocessor.restore(inits, linear + residuals.transpose(1, 2, 0)[:, :, None])[:, :, 0]
    is_inside = (each.min(axis=0) <= observed) & (observed <= each.max(axis=0))
    forecasts = {
        "hybrid": fitted.predict_many(data, inits).mean[:, 0],
        "ARIMA": _arima(fitted, data, inits),
        "Niño 3.4 alone": _forecast(records, data.only(["nino34"]), inits, task),
    }
    real, baseline, placebo = (resamples.nrmse(forecast, observed) for forecast in forecasts.values())
    name = "The hybrid on Niño 3.4 and the season alone"
    result = {
        "wind": wind,
        "years": mid_season(inits[:, None], np.array(LEADS)),
        "observed": observed,
        "forecasts": forecasts,
        "nrmse": real[0],
        "best_on_the_test": nrmse(each, observed, axis=1).min(axis=0),
        "inside_spread": resamples.estimate(resamples.mean(is_inside).mean(axis=1)),
        "over_arima": _error_removed(resamples, real[:, :2], baseline[:, :2], placebo[:, :2], name),
    }
    if (c2 := records.series["c2"]) is not None:
        own_mean = data["nino34"].rolling(time=12).mean().reindex(time=c2["time"])
        with_c2, with_mean = (
            _forecast(records, Inputs({**data, "c2": series}), inits, records.task(12))
            for series in (c2, own_mean.drop_attrs())
        )
        errors = [resamples.nrmse(forecast, observed[:, 2:]) for forecast in (with_c2, with_mean)]
        name = "Niño 3.4’s own 12-month mean in the place of c2"
        result["with_c2"] = with_c2[:, 0]
        result["c2"] = _error_removed(resamples, errors[0], real[:, 2:], errors[1], name)
        result["longer_lead"] = _error_removed(resamples, errors[0], real[:, 1:2], errors[1], name)
    return result


def against_cfs(records: ReviewRecords) -> Summary:
    """On the starts that the plume has for CFSv2, which begin in 2011."""
    inits, task = months_in(2011, 2018), records.task(*SHORT_LEADS)
    theirs = records.issued("NCEP CFSv2", inits, SHORT_LEADS)
    if np.isnan(theirs).all() or (attributes := _attributes(records, inits)) is None:
        return {}
    data, wind = attributes
    observed = np.where(np.isfinite(theirs), task.observed(data, inits)[:, 0], np.nan)
    fitted, resamples = _fitted(records, data, inits[0], task), Resamples.of_months(inits)
    forecasts = fitted.predict_many(data, inits).mean[:, 0], theirs, _arima(fitted, data, inits)
    real, baseline, placebo = (resamples.nrmse(forecast, observed) for forecast in forecasts)
    return {
        "wind": wind,
        "years": mid_season(inits[:, None], np.array(SHORT_LEADS)),
        "lines": {"observed": observed, "hybrid": forecasts[0], "CFSv2": theirs},
        "gain": _error_removed(resamples, real, baseline, placebo, "ARIMA with no network"),
    }


def wind_component(records: ReviewRecords) -> Summary:
    """The hybrid with the wind's second principal component and with no wind, trained on the same years."""
    inits, task = months_in(2007, 2018), records.task(*SHORT_LEADS)
    found = records.spanning("u", inits[0] - 12 * MIN_WIND_YEARS, inits[-1] - 1)
    if found is None or (ocean := records.inputs("nino34", "wwv")) is None:
        return {}
    source, wind = found
    first = months_held(wind)[0] + SPIN_UP
    heat = ocean["wwv"].isel(time=months_held(ocean["wwv"]) >= first - 13)
    ocean = Inputs({"nino34": ocean["nino34"], "wwv": heat})
    observed, resamples = task.observed(ocean, inits)[:, 0], Resamples.of_months(inits)
    data = Inputs({**ocean, wind.name: wind})
    fitted = _fitted(records, data, inits[0], task)
    forecasts = (
        fitted.predict_many(data, inits).mean[:, 0],
        _forecast(records, ocean, inits, task),
        _forecast(records, Inputs({**ocean, wind.name: delayed(wind)}), inits, task),
    )
    real, baseline, placebo = (resamples.nrmse(forecast, observed) for forecast in forecasts)
    assert fitted.wind is not None
    months = np.arange(first, inits[-1] + 1)
    return {
        "source": source,
        "first_year": int(timeline.year_of(max(first, months_held(heat)[0]))),
        "years": timeline.decimal_year(months - 1.5),
        "component": fitted.wind.of(data, months)[:, -2],
        "gain": _error_removed(resamples, real, baseline, placebo, "The wind of seven years before"),
    }


def may_2017(records: ReviewRecords) -> Summary:
    """Fig. 6A."""
    return _one_forecast(records, month_of(2017, 6))


def december_2018(records: ReviewRecords) -> Summary:
    """Fig. 6B."""
    return _one_forecast(records, month_of(2019))


def _one_forecast(records: ReviewRecords, init: int) -> Summary:
    """The forecast to lead 5, and the forecasts at lead 12 from this start and the twelve before it."""
    inits, task, earlier = np.array([init]), records.task(*CASE_LEADS), np.arange(init - 12, init + 1)
    if (attributes := _attributes(records, earlier)) is None:
        return {}
    data, wind = attributes
    forecast, cfs = _forecast(records, data, inits, task)[0], records.issued("NCEP CFSv2", inits, range(9))[0]
    observed = records.task(*range(13)).observed(data, inits)[0, 0]
    result: dict[str, Any] = {
        "wind": wind,
        "years": mid_season(init, np.arange(13)),
        "forecast": forecast,
        "observed": observed,
        "cfs": cfs,
        "members": records.cfs_members(init),
        "rmse": [
            float(rmse(each[: len(CASE_LEADS)], observed[: len(CASE_LEADS)])) for each in (forecast, cfs)
        ],
    }
    if (c2 := records.series["c2_altimetry"]) is not None:
        with_c2 = Inputs({**data, "c2": c2})
        result["year_ahead"] = _forecast(records, with_c2, earlier, records.task(12))[:, 0]
    return result


def _attributes(records: ReviewRecords, inits: Months) -> tuple[Inputs, str] | None:
    """Niño 3.4, warm water volume and a wind, with the name of the wind's source."""
    if (ocean := records.inputs("nino34", "wwv")) is None or months_held(ocean["wwv"])[-1] < inits[-1] - 1:
        return None
    index = records.series["u850_w"]
    years = MIN_WIND_YEARS if index is None else PREFERRED_WIND_YEARS
    found: tuple[str, xr.DataArray] | None = records.spanning("u", inits[0] - 12 * years, inits[-1] - 1)
    if found is not None:
        return Inputs({**ocean, found[1].name: found[1]}), found[0]
    return None if index is None else (Inputs({**ocean, "u850_w": index}), TRADE_INDEX)


def _fitted(records: ReviewRecords, data: Inputs, init: int, task: Task) -> FittedHybrid:
    return Hybrid(**records.training).fit(data.before(init), task)


def _forecast(records: ReviewRecords, data: Inputs, inits: Months, task: Task) -> Floats:
    return _fitted(records, data, inits[0], task).predict_many(data, inits).mean[:, 0]


def _arima(fitted: FittedHybrid, data: Inputs, inits: Months) -> Floats:
    return fitted.preprocessor.restore(inits, fitted.linear(data, inits))[:, 0]


def _error_removed(resamples: Resamples, real: Floats, baseline: Floats, placebo: Floats, name: str) -> Gain:
    """As shares of the baseline's NRMSE, averaged over the leads."""
    changed, unchanged, of_placebo = (
        -(each / baseline[0]).mean(axis=1) for each in (real, baseline, placebo)
    )
    return resamples.gain(changed, unchanged, of_placebo, name)
