"""The research figures of a teleconnection: its correlations, where its skill comes from, and its modes."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind.prepare import Box
from tradewind.report import figures, maps
from tradewind.report.figures import GUIDE, THRESHOLD, WARM, Panel, Section
from tradewind.report.maps import map_panel, panels_on_one_scale
from tradewind.report.render import number
from tradewind.report.wording import upper_first


def sections(result: Any) -> Iterator[Section]:
    """The figures, in order."""
    predictand = result.maps["predictand"]
    yield _skill(result, predictand)
    for target in predictand["target"].values:
        yield _target(result, str(target))
    if "acc_by_period" in predictand:
        yield _periods(result, predictand)
    if "pattern" in result.diagnostics:
        yield _modes(result.diagnostics, predictand, result.settings.running_years)
        yield _regimes(result.diagnostics, predictand)


def anomaly_colours(field: xr.Dataset) -> str:
    """The colour scale for a field's anomalies. For rain, dry is brown and wet is green."""
    return maps.DRY_WET if field.attrs["quantity"] == "rain" else maps.WARM_COLD


def series_panel(
    caption: str, series: Mapping[str, xr.DataArray], label: str, threshold: float = np.nan
) -> Panel:
    """Series that share a dimension, such as the year, with a dashed line at any ``threshold``."""
    return Panel(caption, partial(_series, series, label, threshold))


def _skill(result: Any, predictand: xr.Dataset) -> Section:
    settings, scores = result.settings, result.skill.isel(model=0)
    shown = [model for model in settings.models if model in (settings.models[0], "ridge")]
    correlation, error = (
        {model: result.skill[name].sel(model=model) for model in shown}
        for name in ("acc_by_year", "rmse_by_year")
    )
    is_significant = scores["false_discovery_rate"] <= settings.significance
    error_label = _with_units("RMS error", predictand)
    correlations = {"Without the trend": scores["acc"], "With the trend": scores["acc_with_trend"]}
    rpss = {"Without the trend": scores["rpss"], "With the trend": scores["rpss_with_trend"]}
    panels = [
        *panels_on_one_scale("Correlation", correlations, limit=1, dots=is_significant),
        *panels_on_one_scale("Ranked probability skill", rpss, limit=0.5),
        series_panel("Correlation across each year’s map", correlation, "Correlation"),
        series_panel("Error of each year’s map", error, error_label),
        map_panel(error_label, scores["rmse"], colours="Purples"),
    ]
    if "acc_by_lag" in scores:
        caption = "Ridge regression, with the predictors’ seasons moved back"
        panels.append(series_panel(caption, {"ridge": scores["acc_by_lag"]}, "Mean correlation"))
    return Section(
        f"Skill of {settings.models[0]}, without the trend and with it",
        f"Dots mark cells that are significant with false discoveries held to {settings.significance:.0%}. "
        "Warming makes a field predictable without any teleconnection, so the skill is shown without the "
        f"trend and with it. With the trend, the normal is {result.skill.attrs['normal']}.",
        panels,
    )


def _target(result: Any, target: str) -> Section:
    """The forecasts of one region's mean, and the composites of its high and low years."""
    settings, index = result.settings, result.diagnostics.sel(target=target)
    fields = {name: field.sel(target=target) for name, field in result.maps.items()}
    predictand = fields.pop("predictand")
    means = {"forecast": index["index_forecast"], "observed": index["index_observed"]}
    panels = [series_panel("The region’s mean", means, _with_units("Anomaly from the trend", predictand))]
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
    composites = {
        f"{kind}, {phase} years": predictand[name].sel(phase=phase)
        for phase in predictand["phase"].values
        for kind, name in (("Forecast", "forecast_composite"), ("Observed", "composite"))
    }
    box = settings.targets.get(target)
    panels += panels_on_one_scale(
        _with_units("Mean anomalies", predictand),
        composites,
        colours=anomaly_colours(predictand),
        box=box if isinstance(box, Box) else None,
    )
    indices = {name: field for name, field in fields.items() if _is_index(field)}
    caption += "".join(_index_in_words(name, field) for name, field in indices.items())
    if shares := {
        figures.short_label(name): field["attribution"].isel(station=0)
        for name, field in indices.items()
        if "attribution" in field
    }:
        label = _with_units("Attribution", predictand)
        panels.append(series_panel("What each index adds to each year’s forecast", shares, label))
    for name, field in fields.items():
        if name not in indices:
            panels += _source_maps(f"{field.attrs['season']} {name}", field, predictand)
    return Section(f"{upper_first(target)}: where the forecast comes from", caption, panels)


def _is_index(field: xr.Dataset) -> bool:
    return field.sizes.get("station") == 1 and "lat" not in field.coords


def _index_in_words(name: str, field: xr.Dataset) -> str:
    high, low = (number(field["composite"].sel(phase=phase).item(), 2, True) for phase in ("high", "low"))
    label = _with_units(f"{field.attrs['season']} {name}", field)
    return f" The mean anomaly of {label} is {high} in high years and {low} in low years."


def _source_maps(title: str, field: xr.Dataset, predictand: xr.Dataset) -> Iterator[Panel]:
    """A field's attributions, if it is a predictor, and then its composite and its regression."""
    if "attribution" in field:
        yield from panels_on_one_scale(
            _with_units(f"Attribution to each cell of {title}", predictand),
            {
                f"{phase.capitalize()} years": field["attribution_composite"].sel(phase=phase)
                for phase in field["phase"].values
            },
            colours=anomaly_colours(predictand),
        )
    yield from panels_on_one_scale(
        f"{_with_units(title, field)}, in high years and regressed on one deviation of the observed mean",
        {"High years": field["composite"].sel(phase="high"), "Regression": field["regression"]},
        colours=anomaly_colours(field),
    )


def _periods(result: Any, predictand: xr.Dataset) -> Section:
    first, second = periods = predictand["period"].values.tolist()
    skill = predictand["acc_by_period"]
    correlations = {period: skill.sel(period=period) for period in periods}
    correlations[f"{second} less {first}"] = skill.diff("period").isel(period=0)
    panels = panels_on_one_scale("Correlation", correlations, limit=1)
    for name, field in result.maps.items():
        if "attribution" in field and not _is_index(field):
            high = field["attribution_composite_by_period"].isel(target=0).sel(phase="high")
            panels += panels_on_one_scale(
                f"Attribution to {name} in high years",
                {period: high.sel(period=period) for period in periods},
                colours=anomaly_colours(predictand),
            )
    caption = f"Attributions are for {predictand['target'].values[0]}. Short periods differ much by chance."
    return Section("Two periods", caption, panels)


def _modes(diagnostics: xr.Dataset, predictand: xr.Dataset, running_years: int) -> Section:
    patterns = {}
    for source in diagnostics["source"].values:
        for mode in diagnostics["mode"].values:
            eof = diagnostics[["pattern", "variance_share", "pattern_match"]].sel(mode=mode, source=source)
            title = f"{source.capitalize()} {mode}: {float(eof['variance_share']):.0%}"
            if source == "forecast":
                title += f", match {float(eof['pattern_match']):.2f}"
            patterns[title] = eof["pattern"]
    label = f"{_with_units('EOFs', predictand)}, with their shares of the variance"
    panels = panels_on_one_scale(label, patterns, colours=anomaly_colours(predictand))
    components = {
        name: diagnostics["component"].sel(source=name, mode=1) for name in ("forecast", "observed")
    }
    panels.append(series_panel("The first mode’s components", components, "Standard deviations"))
    if (running := diagnostics.get("mode_running_correlation")) is not None and running.notnull().any():
        label = f"Their correlation over {running_years} years, at periods under seven years"
        panels.append(series_panel(label, {"": running}, "Correlation"))
    caption = (
        "Each observed EOF is shown with the forecasts’ most similar one. Forecasts are made of observed "
        "patterns, so a close match is no proof of skill."
    )
    return Section("Modes of variability", caption, panels)


def _regimes(diagnostics: xr.Dataset, predictand: xr.Dataset) -> Section:
    observed, forecast = diagnostics["regime_of_year"].values
    patterns = {}
    for regime in diagnostics["regime"].values:
        title = f"{regime}: {np.mean(observed == regime):.0%}, forecast {np.mean(forecast == regime):.0%}"
        patterns[title] = diagnostics["regime_pattern"].sel(regime=regime)
    label = f"{_with_units('Each regime', predictand)}, with its share of the years and of the forecasts"
    caption = (
        "Clusters of the observed modes, by k-means. The forecast has the right one in "
        f"{np.mean(observed == forecast):.0%} of years; "
        f"always naming the commonest gives {np.mean(observed == 1):.0%}."
    )
    return Section(
        "Regimes", caption, panels_on_one_scale(label, patterns, colours=anomaly_colours(predictand))
    )


def _series(series: Mapping[str, xr.DataArray], label: str, threshold: float, axes: Axes) -> None:
    first = next(iter(series.values()))
    dimension = str(first.dims[0])
    axes.axhline(0, **GUIDE)
    if np.isfinite(threshold):
        axes.axhline(threshold, color=WARM, **THRESHOLD)
    figures.line_chart(first[dimension], series, dimension.replace("_", " ").capitalize(), label, axes)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _with_units(label: str, field: xr.Dataset) -> str:
    return figures.with_units(label, field.attrs["units"])
