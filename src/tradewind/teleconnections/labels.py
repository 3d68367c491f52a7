"""The long names and units of a teleconnection's results."""

from typing import Any

import xarray as xr

from tradewind.evaluate.terciles import LONG_NAMES

# "field" stands for the units of the field on whose grid a variable lies.
_VARIABLES = {
    "field": {
        "anomaly": "forecast anomaly",
        "total": "forecast value",
        "spread": "RMS error in held-out years",
        "quantile": "quantile of the forecast",
        "normal_quantile": "quantile of the normal",
        "normal_tercile": "tercile of the normal",
        "observed_total": "observed value",
        "normal_mean": "mean of the normal's training years",
        "forecast": "forecast anomaly from the normal",
        "observed": "observed anomaly from the normal",
        "forecast_detrended": "forecast anomaly from the trend",
        "observed_detrended": "observed anomaly from the trend",
        "rmse": "RMS error",
        "mean_rmse": "RMS error of the whole field",
        "rmse_by_year": "RMS error of each year's map",
        "index_forecast": "forecast mean of the target, less the trend",
        "index_observed": "observed mean of the target, less the trend",
        "baseline": "forecast of the target from predictors with no anomaly",
        "pattern": "regression on the principal component",
        "regime_pattern": "mean observed anomaly of the regime",
        "regression": "regression on one standard deviation of the target",
        "composite": "mean observed anomaly in high and low years",
        "composite_by_period": "mean observed anomaly in high and low years of each period",
        "forecast_composite": "mean forecast anomaly in high and low years",
        "forecast_composite_by_period": "mean forecast anomaly in high and low years of each period",
    },
    "predictand": {
        "attribution": "contribution to the forecast of the target",
        "attribution_composite": "mean attribution in high and low years",
        "attribution_composite_by_period": "mean attribution in high and low years of each period",
    },
    "percent": {
        "probability": "probability of each tercile",
        "percent_of_normal": "forecast value over the normal's mean",
        "exceedance": "probability of passing each amount",
        "percentile_exceedance": "probability of passing each percentile of the normal",
    },
    "1": {
        "observed_category": "observed tercile: 0 below, 1 normal, 2 above",
        "acc": "anomaly correlation without the trend",
        "acc_with_trend": "anomaly correlation with the trend",
        "rpss": "ranked probability skill score without the trend",
        "rpss_with_trend": "ranked probability skill score against the normal, with the trend",
        "mean_acc": "area mean of the anomaly correlation without the trend",
        "mean_acc_low": "lower limit of mean_acc",
        "mean_acc_high": "upper limit of mean_acc",
        "mean_acc_with_trend": "area mean of the anomaly correlation with the trend",
        "mean_rpss": "ranked probability skill score of the whole field without the trend",
        "mean_rpss_with_trend": "ranked probability skill score of the whole field with the trend",
        "gain": "mean_acc of the first model less that of this one",
        "gain_low": "lower limit of gain",
        "gain_high": "upper limit of gain",
        "p_value": "one-sided p-value of the skill without the trend",
        "field_p_value": "one-sided p-value of the whole field's skill without the trend",
        "false_discovery_rate": "p-value adjusted for the number of cells",
        "acc_by_year": "correlation across each year's map",
        "acc_by_period": "anomaly correlation in each period",
        "acc_by_predictor": "mean correlation of the forecasts from each predictor",
        "rpss_by_predictor": "ranked probability skill score of the odds from each predictor",
        "mean_rpss_with_trend_low": "lower limit of mean_rpss_with_trend",
        "mean_rpss_with_trend_high": "upper limit of mean_rpss_with_trend",
        "target_rpss": "ranked probability skill score of the region's mean, with the trend",
        "target_rpss_low": "lower limit of target_rpss",
        "target_rpss_high": "upper limit of target_rpss",
        "is_dry": "1 where the season is too dry to forecast",
        **{name: LONG_NAMES[name] for name in ("roc_area", "mean_roc_area", "hit_rate", "false_alarm_rate")},
        "acc_by_lag": "mean correlation of ridge regression from earlier seasons",
        "bin_share": "share of the forecasts in each bin of probability",
        "stated_probability": "mean forecast probability in each bin",
        "observed_frequency": "observed frequency in each bin of probability",
        "running_correlation": "running correlation of the target's forecast and observed means",
        "opportunity_level": "running correlation that steady skill seldom passes",
        "is_opportunity": "whether the running correlation passes that level",
        "events": "number of high and low years",
        "component": "standardised principal component",
        "variance_share": "share of the variance",
        "pattern_match": "correlation of the observed and forecast patterns",
        "mode_running_correlation": "running correlation of the first principal components",
        "regime_of_year": "regime of each year",
    },
}


def described(result: xr.Dataset, units: str, predictand_units: str = "", **attrs: Any) -> xr.Dataset:
    """Return a copy whose variables have their long names, their units if known, and any other ``attrs``."""
    result = result.copy()
    for kind, names in _VARIABLES.items():
        own = {"field": units, "predictand": predictand_units}.get(kind, kind)
        names = {f"target_{name}": f"{text}, for the region's mean" for name, text in names.items()} | names
        for name in names.keys() & result.data_vars.keys():
            result[name].attrs = {"long_name": names[name], **({"units": own} if own else {}), **attrs}
    axes = {"level": "percent", "percentile": "percent", "amount": units}
    for name in axes.keys() & result.coords.keys():
        result = result.assign_coords(
            {name: result[name].assign_attrs({"units": axes[name]} if axes[name] else {})}
        )
    return result
