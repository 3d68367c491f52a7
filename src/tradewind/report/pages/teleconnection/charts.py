"""The figures that a forecaster reads: the outlook's maps, exceedance curves, and the WMO's scores."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tradewind.prepare import Box
from tradewind.report import figures, maps, terciles
from tradewind.report.figures import ACCENT, INK, MUTED, THRESHOLD, Panel
from tradewind.report.pages.teleconnection.diagnostics import anomaly_colours
from tradewind.report.pages.teleconnection.summary import MIN_RPSS, SeasonalSummary

MAX_THRESHOLD_MAPS = 8  # the tables and files have every threshold


class Charts(NamedTuple):
    """The panels of each part of the page. ``regions`` has those of each region, under its name."""

    tercile_map: Panel | None
    regions: dict[str, list[Panel]]
    forecast_maps: list[Panel]
    scores: list[Panel]


def of(result: Any, outlook: SeasonalSummary) -> Charts:
    """The figures of the first model of the result of `tradewind.teleconnect`."""
    name = "Rain" if outlook.quantity == "rain" else result.maps["predictand"].attrs["name"]
    label = figures.with_units(figures.short_label(name, 24), outlook.units)
    names = ["target_total", "target_observed_total", "target_probability", "target_observed_category"]
    hindcast = result.hindcast[names].isel(model=0)
    regions = {
        region.name: [_past_years(hindcast.sel(target=region.name), label, outlook.quantity)]
        for region in outlook.regions
    }
    scores = list(_scores(result.skill.isel(model=0), outlook.quantity))
    if result.forecast is None:
        return Charts(None, regions, [], scores)
    forecast = result.forecast.isel(time=0)
    caption = (
        f"The chance of passing each value in {outlook.period}, and in the normal years of "
        f"{forecast.attrs['normal']}. Dashed lines are the terciles."
    )
    for name, panels in regions.items():
        if (own := forecast.sel(target=name))["target_quantile"].notnull().any():
            panels.insert(0, Panel(caption, partial(_exceedance, own, label), height=2.7))
    tercile_map = terciles.tercile_map(
        forecast["probability"],
        forecast["is_dry"],
        forecast["rpss"] < MIN_RPSS,
        quantity=outlook.quantity,
        boxes={name: box for name, box in result.settings.targets.items() if isinstance(box, Box)},
    )
    colours = anomaly_colours(result.maps["predictand"])
    return Charts(tercile_map, regions, list(_forecast_maps(forecast, outlook, colours)), scores)


def _forecast_maps(forecast: xr.Dataset, outlook: SeasonalSummary, colours: str) -> Iterator[Panel]:
    """Stations without coordinates have these numbers in their table instead."""
    if not maps.has_places(forecast["anomaly"]):
        return
    panel, with_units = (
        partial(maps.map_panel, shades_gaps=True),
        partial(figures.with_units, units=outlook.units),
    )
    if outlook.has_percent:
        percent = forecast["percent_of_normal"]
        limit = float(np.clip(maps.colour_limit(percent - 100), 20, 100))
        yield panel("Percent of normal", percent, centre=100, limit=limit, colours=colours)
    yield panel(with_units("Anomaly"), forecast["anomaly"], colours=colours)
    yield panel(with_units("Expected error"), forecast["spread"], colours="Purples")
    is_rain = outlook.quantity == "rain"
    odds = {
        "Driest third" if is_rain else "Lowest third": forecast["probability"].sel(category="below"),
        "Wettest third" if is_rain else "Highest third": forecast["probability"].sel(category="above"),
    }
    scale: dict[str, Any] = {"limit": 100, "shades_gaps": True}
    yield from maps.panels_on_one_scale("Chance of each outer tercile (%)", odds, colours="Purples", **scale)
    chances = [
        field
        for name in ("exceedance", "percentile_exceedance")
        if name in forecast
        for field in forecast[name]
    ]
    if chances:
        titles = (f"Over {threshold}" for threshold in outlook.thresholds)
        yield from maps.panels_on_one_scale(
            "Chance of passing each threshold (%)",
            dict(islice(zip(titles, chances, strict=True), MAX_THRESHOLD_MAPS)),
            colours=maps.WET if is_rain else "Reds",
            **scale,
        )


def _scores(skill: xr.Dataset, quantity: str) -> Iterator[Panel]:
    yield maps.map_panel(
        "Ranked probability skill score (RPSS). Above zero, the odds beat a third for each tercile.",
        skill["rpss_with_trend"],
        limit=0.5,
    )
    areas = {
        f"{name.capitalize()} normal": skill["roc_area"].sel(category=name) for name in ("below", "above")
    }
    yield from maps.panels_on_one_scale(
        "ROC area. Above 0.5, the odds were higher in the years when that tercile came.",
        areas,
        centre=0.5,
        limit=0.5,
    )
    yield terciles.roc_chart(skill, quantity=quantity)
    yield terciles.reliability_chart(skill, quantity=quantity)


def _exceedance(forecast: xr.Dataset, label: str, axes: Axes) -> None:
    chance = 100 - forecast["level"].values
    for limit in forecast["target_normal_tercile"].values:
        axes.axvline(limit, color=figures.GREY, zorder=1, **THRESHOLD)
    axes.plot(
        forecast["target_quantile"].values, chance, color=ACCENT, linewidth=2.2, label="Forecast", zorder=3
    )
    axes.plot(forecast["target_normal_quantile"].values, chance, color=MUTED, linewidth=1.2, label="Normal")
    axes.set(xlabel=label, ylabel="Chance of more", ylim=(0, 100), yticks=range(0, 101, 25))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.yaxis.set_major_formatter(PercentFormatter())
    axes.grid(axis="y", color=figures.PALE_GREY, linewidth=0.4)
    axes.legend(loc="upper right")


def _past_years(hindcast: xr.Dataset, label: str, quantity: str) -> Panel:
    def draw(axes: Axes) -> None:
        years, observed = hindcast["year"].values, hindcast["target_observed_total"].values
        category = np.nan_to_num(hindcast["target_observed_category"].values, nan=1).astype(int)
        axes.plot(years, hindcast["target_total"].values, color=ACCENT, linewidth=1.6, label="Forecast")
        axes.plot(years, observed, color=INK, linewidth=0.5, label="Observed")
        axes.scatter(years, observed, 16, np.array(terciles.category_colours(quantity))[category], zorder=3)
        low, high = axes.get_ylim()
        axes.set(xlabel="Year", ylabel=label, ylim=(low, high + 0.12 * (high - low)))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(useOffset=False)
        figures.top_legend(axes)

    caption = "Past forecasts, each made without its year. A dot has the colour of the tercile that came."
    return Panel(caption, draw, height=2.7)
