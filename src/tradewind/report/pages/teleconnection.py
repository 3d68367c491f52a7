"""The page of a teleconnection: its forecast, its skill, and where the skill comes from."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind.report import figures, maps
from tradewind.report.figures import ACCENT, COLD, GUIDE, INK, MUTED, THRESHOLD, WARM, Panel, Section
from tradewind.report.maps import map_panel, panels_on_one_scale
from tradewind.report.render import render

BROWN, GREEN = "#8c510a", "#01665e"
MIN_BIN_SHARE = 0.002  # of the forecasts, for a bin to be drawn in the reliability diagram


def teleconnection_page(result: Any) -> str:
    """The page for the result of `tradewind.teleconnect`."""
    predictors = " and ".join(_title(field) for field in result.maps.values() if "attribution" in field)
    return render(
        "report/pages/teleconnection.html",
        title=result.settings.title or f"{_title(result.maps['predictand'])} from {predictors}",
        result=result,
        inputs=json.loads(result.skill.attrs["inputs"]),
        sections=sections(result),
    )


def sections(result: Any) -> Iterator[Section]:
    """The page's figures, in order."""
    predictand = result.maps["predictand"]
    if result.forecast is not None:
        yield _forecast(result.forecast.isel(time=0), predictand)
    yield _skill(result, predictand)
    if panels := list(_alternatives(result.skill.isel(model=0))):
        yield Section(
            "Other predictors and lags", "These use ridge regression, under the same scheme.", panels
        )
    for target in predictand["target"].values:
        yield _target(result, str(target))
    if "acc_by_period" in predictand:
        yield _periods(result, predictand)
    if "pattern" in result.diagnostics:
        yield _modes(result.diagnostics, predictand, result.settings.running_years)
        yield _regimes(result.diagnostics, predictand)


def anomaly_colours(field: xr.Dataset) -> str:
    """The colour scale for a field's anomalies. For rain, dry is brown and wet is green."""
    return maps.DRY_WET if _is_rain(field) else maps.WARM_COLD


def series_panel(
    caption: str, series: Mapping[str, xr.DataArray], label: str, threshold: float = np.nan
) -> Panel:
    """Series that share a dimension, such as the year, with a dashed line at any ``threshold``."""
    return Panel(caption, partial(_series, series, label, threshold))


def _forecast(forecast: xr.Dataset, predictand: xr.Dataset) -> Section:
    thirds = (("above", "highest", "Reds"), ("below", "lowest", "Blues"))
    if _is_rain(predictand):
        thirds = (("above", "wettest", maps.WET), ("below", "driest", maps.DRY))
    panel = partial(map_panel, shades_gaps=True)
    panels = [
        panel(_with_units("Anomaly", predictand), forecast["anomaly"], colours=anomaly_colours(predictand)),
        panel(_with_units("Expected error", predictand), forecast["spread"], colours="Purples"),
    ]
    for category, word, colours in thirds:
        odds = forecast["probability"].sel(category=category)
        panels.append(panel(f"Chance of the {word} third (%)", odds, limit=100, colours=colours))
    caption = (
        "From the first model, trained on every year. The anomaly and the thirds are against the normal of "
        f"{forecast.attrs['normal']}, and the trend is part of the forecast."
    )
    if forecast["anomaly"].isnull().any() and "lat" in forecast.coords:
        caption += " Grey cells are masked or have no data."
    return Section(f"The forecast for {forecast.attrs['season']}", caption, panels)


def _skill(result: Any, predictand: xr.Dataset) -> Section:
    settings, scores = result.settings, result.skill.isel(model=0)
    shown = [model for model in settings.models if model in (settings.models[0], "ridge")]
    correlation, error = (
        {model: result.skill[name].sel(model=model) for model in shown}
        for name in ("acc_by_year", "rmse_by_year")
    )
    is_significant = scores["false_discovery_rate"] <= settings.significance
    error_label = _with_units("RMS error", predictand)
    return Section(
        f"Skill of {settings.models[0]}",
        f"Dots mark cells that are significant with false discoveries held to {settings.significance:.0%}. "
        "Warming makes a field predictable without any teleconnection, so the skill is shown without the "
        f"trend and with it. With the trend, the normal is {result.skill.attrs['normal']}.",
        [
            map_panel("Correlation, without the trend", scores["acc"], limit=1, dots=is_significant),
            map_panel("Correlation, with the trend", scores["acc_with_trend"], limit=1),
            map_panel("Ranked probability skill, without the trend", scores["rpss"], limit=0.5),
            map_panel("Ranked probability skill, with the trend", scores["rpss_with_trend"], limit=0.5),
            series_panel("Correlation across each year’s map", correlation, "Correlation"),
            series_panel("Error of each year’s map", error, error_label),
            map_panel(error_label, scores["rmse"], colours="Purples"),
            Panel(
                "Reliability. A larger dot is a commoner forecast.", partial(_reliability, scores, predictand)
            ),
        ],
    )


def _alternatives(scores: xr.Dataset) -> Iterator[Panel]:
    if "acc_by_predictor" in scores:
        yield Panel("Each predictor alone, and all together", partial(_bars, scores["acc_by_predictor"]))
    if "acc_by_lag" in scores:
        by_lag = {"ridge": scores["acc_by_lag"]}
        yield series_panel("With the predictors’ seasons moved back", by_lag, "Mean correlation")


def _target(result: Any, target: str) -> Section:
    """The forecasts of one box's mean, and the composites of its high and low years."""
    settings, index = result.settings, result.diagnostics.sel(target=target)
    fields = {name: field.sel(target=target) for name, field in result.maps.items()}
    predictand = fields.pop("predictand")
    means = {"forecast": index["index_forecast"], "observed": index["index_observed"]}
    panels = [series_panel("The box’s mean", means, _with_units("Anomaly from the trend", predictand))]
    caption = (
        f"High and low years are the {' and '.join(map(str, predictand['events'].values))} whose forecast "
        "lies beyond half a standard deviation. "
        "A year’s attributions add up to its forecast less a baseline, here at most "
        f"{float(abs(index['baseline']).max()):.2g}. They show what the model uses, not causes."
    )
    if index["running_correlation"].notnull().any():
        label = (
            f"Correlation over {settings.running_years} years. Steady skill seldom passes the dashed line."
        )
        level = float(index["opportunity_level"])
        panels.append(series_panel(label, {"": index["running_correlation"]}, "Correlation", level))
        if best_years := index["year"].values[index["is_opportunity"].values].tolist():
            caption += f" Windows of opportunity are centred on {', '.join(map(str, best_years))}."
        else:
            caption += " No window of years is better than chance allows."
    for phase in predictand["phase"].values:
        pair = {
            _with_units(f"{kind}, in {phase} years", predictand): predictand[name].sel(phase=phase)
            for kind, name in (("Forecast", "forecast_composite"), ("Observed", "composite"))
        }
        panels += panels_on_one_scale(
            pair, colours=anomaly_colours(predictand), box=settings.targets.get(target)
        )
    for name, field in fields.items():
        panels += _source_maps(f"{field.attrs['season']} {name}", field, predictand)
    return Section(f"Where the forecast of {target} comes from", caption, panels)


def _source_maps(title: str, field: xr.Dataset, predictand: xr.Dataset) -> Iterator[Panel]:
    """A field's attributions, if it is a predictor, and then its composite and its regression."""
    if "attribution" in field:
        attributions = {}
        for phase in field["phase"].values:
            caption = _with_units(f"Attribution to each cell of {title}, in {phase} years", predictand)
            attributions[caption] = field["attribution_composite"].sel(phase=phase)
        yield from panels_on_one_scale(attributions, colours=anomaly_colours(predictand))
    for words, values in (
        ("in high years", field["composite"].sel(phase="high")),
        ("regressed on one deviation of the observed mean", field["regression"]),
    ):
        yield map_panel(_with_units(f"{title}, {words}", field), values, colours=anomaly_colours(field))


def _periods(result: Any, predictand: xr.Dataset) -> Section:
    first, second = periods = predictand["period"].values.tolist()
    skill = predictand["acc_by_period"]
    panels = [map_panel(f"Correlation, {period}", skill.sel(period=period), limit=1) for period in periods]
    for name, field in result.maps.items():
        if "attribution" in field:
            high = field["attribution_composite_by_period"].isel(target=0).sel(phase="high")
            pair = {
                f"Attribution to {name} in high years, {period}": high.sel(period=period)
                for period in periods
            }
            panels += panels_on_one_scale(pair, colours=anomaly_colours(predictand))
    change = skill.diff("period").isel(period=0)
    panels.append(map_panel(f"Correlation, {second} less {first}", change, limit=1))
    caption = f"Attributions are for {predictand['target'].values[0]}. Short periods differ much by chance."
    return Section("Two periods", caption, panels)


def _modes(diagnostics: xr.Dataset, predictand: xr.Dataset, running_years: int) -> Section:
    panels = []
    for mode in diagnostics["mode"].values:
        for source in diagnostics["source"].values:
            eof = diagnostics.sel(mode=mode, source=source)
            label = _with_units(f"Mode {mode}, {source}", predictand)
            label += f": {float(eof['variance_share']):.0%} of the variance"
            if source == "forecast":
                label += f"; match {float(eof['pattern_match']):.2f}"
            panels.append(map_panel(label, eof["pattern"], colours=anomaly_colours(predictand)))
    components = {
        name: diagnostics["component"].sel(source=name, mode=1) for name in ("forecast", "observed")
    }
    panels.append(series_panel("The first mode’s components", components, "Standard deviations"))
    if (running := diagnostics.get("mode_running_correlation")) is not None and running.notnull().any():
        label = f"Their correlation over {running_years} years, at periods under seven years"
        panels.append(series_panel(label, {"": running}, "Correlation"))
    caption = (
        "Each observed EOF stands beside the forecasts’ most similar one. Forecasts are made of observed "
        "patterns, so a close match is no proof of skill."
    )
    return Section("Modes of variability", caption, panels)


def _regimes(diagnostics: xr.Dataset, predictand: xr.Dataset) -> Section:
    observed, forecast = diagnostics["regime_of_year"].values
    patterns = {}
    for regime in diagnostics["regime"].values:
        shares = f"{np.mean(observed == regime):.0%} of years, forecast in {np.mean(forecast == regime):.0%}"
        label = _with_units(f"Regime {regime}", predictand)
        patterns[f"{label}: {shares}"] = diagnostics["regime_pattern"].sel(regime=regime)
    caption = (
        "Clusters of the observed modes, by k-means. The forecast has the right one in "
        f"{np.mean(observed == forecast):.0%} of years; "
        f"always naming the commonest gives {np.mean(observed == 1):.0%}."
    )
    return Section("Regimes", caption, panels_on_one_scale(patterns, colours=anomaly_colours(predictand)))


def _series(series: Mapping[str, xr.DataArray], label: str, threshold: float, axes: Axes) -> None:
    first = next(iter(series.values()))
    dimension = str(first.dims[0])
    axes.axhline(0, **GUIDE)
    if np.isfinite(threshold):
        axes.axhline(threshold, color=WARM, **THRESHOLD)
    figures.line_chart(first[dimension], series, dimension.replace("_", " ").capitalize(), label, axes)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _reliability(scores: xr.Dataset, predictand: xr.Dataset, axes: Axes) -> None:
    low, high = (BROWN, GREEN) if _is_rain(predictand) else (COLD, WARM)
    curves = {}
    for category, colour in (("below", low), ("normal", MUTED), ("above", high)):
        bins = scores.sel(category=category)
        bins = bins.isel(bin=(bins["bin_share"] > MIN_BIN_SHARE).values)
        curves[category] = colour, bins["stated_probability"], bins["observed_frequency"], bins["bin_share"]
    figures.reliability(curves, axes)


def _bars(values: xr.DataArray, axes: Axes) -> None:
    axes.bar_label(axes.bar(values[values.dims[0]].values, values, 0.5, color=ACCENT), fmt="%.2f", color=INK)
    axes.margins(y=0.15)
    axes.set_ylabel("Mean correlation")


def _is_rain(field: xr.Dataset) -> bool:
    return field.attrs["quantity"] == "rain"


def _title(field: xr.Dataset) -> str:
    return f"{field.attrs['season']} {field.attrs['name']}"


def _with_units(label: str, field: xr.Dataset) -> str:
    return figures.with_units(label, field.attrs["units"])
