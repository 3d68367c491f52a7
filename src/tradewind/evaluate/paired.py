"""Scores one forecaster beside a yardstick, on the starts and leads that both cover.

The forecasts that these functions take are `aligned` with the verification's observations.
"""

from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.verify import Verification, has_values

SCORES = ("correlation", "rmse", "bias", "crps", "coverage_80", "rpss")


def shared_cases(forecast: xr.Dataset, verified: Verification) -> np.ndarray:
    """Which of the verification's ``(init, lead)`` this forecast has, and can be scored on."""
    return verified.is_scored & has_values(forecast)


def median_error(forecast: xr.Dataset, verified: Verification) -> float:
    """The median absolute error of the mean on the `shared_cases`; zero for probabilities alone."""
    if "forecast" not in forecast:
        return 0.0
    errors = forecast["forecast"].values - verified.observed.values
    return float(np.median(np.abs(errors[shared_cases(forecast, verified)])))


def against_yardstick(
    forecast: xr.Dataset, verified: Verification, is_scored: np.ndarray, bootstrap: Bootstrap
) -> xr.Dataset:
    """Each score by lead and as ``mean_<score>``, with its ``_difference`` from the yardstick's.

    The yardstick is the verification's first model. ``is_scored`` picks the ``(init, lead)`` to use.
    """
    forecasts = {"yardstick": verified.forecasts[verified.models[0]], "entry": forecast}
    if set(forecast) == {"forecast"}:  # scoring the yardstick's members would be wasted work
        forecasts["yardstick"] = forecasts["yardstick"][["forecast"]]
    elif "climatology" in verified.models:
        forecasts["climatology"] = verified.forecasts["climatology"]
    observed = verified.observed.where(is_scored).dropna("init", how="all").dropna("lead", how="all")
    pair = Verification(forecasts, observed)
    skill = pair.skill(["lead"], Bootstrap(resamples=0), SCORES).sel(model="entry").variables
    by_lead, overall = (
        pair.difference(("entry", "yardstick"), by, bootstrap, SCORES) for by in (["lead"], [])
    )

    variables: dict[str, Any] = {"count": skill["count"]}
    for score in SCORES:
        variables |= {score: skill[score], f"mean_{score}": skill[score].mean()}
        row = overall.indexes["score"].get_loc(score)
        for suffix, name in (("", "difference"), ("_low", "low"), ("_high", "high")):
            variables[f"{score}_difference{suffix}"] = by_lead.variables[name][row]
            variables[f"mean_{score}_difference{suffix}"] = overall.variables[name][row]
    first, last = timeline.first_days(pair.inits[[0, -1]])
    variables |= {"first_start": first, "last_start": last, "starts": len(pair.inits)}
    return xr.Dataset(variables, {"lead": skill["lead"].values})
