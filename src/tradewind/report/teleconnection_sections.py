"""The figures of a teleconnection's page, with their words."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import prepare
from tradewind.report import figures, maps
from tradewind.report.figures import BAND, COLD, INK, MUTED, RULE, WARM
from tradewind.report.sections import Panel, Section, alike_maps, map_panel

BROWN, GREEN = "#8c510a", "#01665e"


def _is_rain(field: xr.Dataset) -> bool:
    return field.attrs["quantity"] == "rain"


def _colours(field: xr.Dataset) -> str:
    """For anomalies of that field. Dry is brown and wet is green."""
    return maps.DRY_WET if _is_rain(field) else maps.WARM_COLD


def _lines(series: Mapping[str, xr.DataArray], label: str, axes: Axes, level: float = np.nan) -> None:
    for (name, values), colour in zip(series.items(), (BAND, MUTED), strict=False):
        axes.plot(
            values[values.dims[0]],
            values,
            color=colour,
            linewidth=1.3 if colour == BAND else 0.8,
            label=name,
            marker="o" if len(values) < 15 else "",
        )
        axes.set_xlabel(str(values.dims[0]).replace("_", " ").capitalize())
    axes.axhline(0, color=RULE, linewidth=0.8, zorder=0)
    if np.isfinite(level):
        axes.axhline(level, color=WARM, linewidth=0.9, linestyle="--")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set_ylabel(label)
    if len(series) > 1:
        axes.margins(y=0.2)
        axes.legend(ncols=2, loc="upper left")


def _chart(caption: str, series: Mapping[str, xr.DataArray], label: str, level: float = np.nan) -> Panel:
    return Panel(caption, partial(_lines, series, label, level=level))


def _reliability(scores: xr.Dataset, is_rain: bool, axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=RULE, linewidth=0.8)
    low, high = (BROWN, GREEN) if is_rain else (COLD, WARM)
    for category, colour in (("below", low), ("normal", MUTED), ("above", high)):
        own = scores.sel(category=category)
        own = own.isel(bin=(own["bin_share"] > 0.002).values)
        axes.plot(
            own["stated_probability"], own["observed_frequency"], color=colour, linewidth=1, label=category
        )
        axes.scatter(
            own["stated_probability"], own["observed_frequency"], 4 + 150 * own["bin_share"], color=colour
        )
    axes.set(xlabel="Forecast probability", ylabel="Observed frequency", xlim=(0, 1), ylim=(0, 1))
    axes.legend()


def _bars(values: xr.DataArray, axes: Axes) -> None:
    axes.bar_label(axes.bar(values[values.dims[0]].values, values, 0.5, color=BAND), fmt="%.2f", color=INK)
    axes.margins(y=0.15)
    axes.set_ylabel("Mean correlation")


def _forecast(new: xr.Dataset, own: xr.Dataset, with_units: Callable[[str], str]) -> Section:
    words, scales = ("highest", "lowest"), ("Reds", "Blues")
    if _is_rain(own):
        words, scales = ("wettest", "driest"), (maps.WET, maps.DRY)
    panel = partial(map_panel, shades_gaps=True)
    odds = [
        panel(
            f"Chance of the {word} third (%)",
            new["probability"].sel(category=name),
            limit=100,
            colours=colours,
        )
        for name, word, colours in zip(("above", "below"), words, scales, strict=True)
    ]
    gaps = (
        " Grey cells are masked or have no data."
        if new["anomaly"].isnull().any() and "lat" in new.coords
        else ""
    )
    return Section(
        f"The forecast for {new.attrs['season']}",
        f"From the first model, trained on every year. The anomaly and the thirds are against the normal of "
        f"{new.attrs['normal']}, and the trend is part of the forecast.{gaps}",
        [
            panel(with_units("Anomaly"), new["anomaly"], colours=_colours(own)),
            panel(with_units("Expected error"), new["spread"], colours="Purples"),
            *odds,
        ],
    )


def sections(result: Any) -> Iterator[Section]:
    settings, own = result.settings, result.maps["predictand"]
    scores, with_units = result.skill.isel(model=0), partial(figures.with_units, units=own.attrs["units"])
    if result.forecast is not None:
        yield _forecast(result.forecast.isel(time=0), own, with_units)

    def by_year(name: str) -> dict[str, xr.DataArray]:
        return {
            model: result.skill[name].sel(model=model)
            for model in dict.fromkeys([settings.models[0], *{"ridge"} & set(settings.models)])
        }

    yield Section(
        f"Skill of {settings.models[0]}",
        f"Dots mark cells that are significant with false discoveries held to {settings.significance:.0%}. "
        "Warming makes a field predictable without any teleconnection, so the skill is shown without the "
        f"trend and with it. With the trend, the normal is {result.skill.attrs['normal']}.",
        [
            map_panel(
                "Correlation, without the trend",
                scores["acc"],
                limit=1,
                dots=scores["false_discovery_rate"] <= settings.significance,
            ),
            map_panel("Correlation, with the trend", scores["acc_with_trend"], limit=1),
            map_panel("Ranked probability skill, without the trend", scores["rpss"], limit=0.5),
            map_panel("Ranked probability skill, with the trend", scores["rpss_with_trend"], limit=0.5),
            _chart("Correlation across each year’s map", by_year("acc_by_year"), "Correlation"),
            _chart("Error of each year’s map", by_year("rmse_by_year"), with_units("RMS error")),
            map_panel(with_units("RMS error"), scores["rmse"], colours="Purples"),
            Panel(
                "Reliability. A larger dot is a commoner forecast.",
                partial(_reliability, scores, _is_rain(own)),
            ),
        ],
    )
    compared = []
    if "acc_by_predictor" in scores:
        compared.append(
            Panel("Each predictor alone, and all together", partial(_bars, scores["acc_by_predictor"]))
        )
    if "acc_by_lag" in scores:
        by_lag = {"ridge": scores["acc_by_lag"]}
        compared.append(_chart("With the predictors’ seasons moved back", by_lag, "Mean correlation"))
    if compared:
        yield Section(
            "Other predictors and lags", "These use ridge regression, under the same scheme.", compared
        )
    for target in own["target"].values:
        yield _target(result, str(target), with_units)
    if "acc_by_period" in own:
        yield _periods(result)
    if "pattern" in result.diagnostics:
        yield from _modes(result.diagnostics, with_units, settings.running_years, _colours(own))


def _target(result: Any, target: str, with_units: Callable[[str], str]) -> Section:
    settings, found = result.settings, result.diagnostics.sel(target=target)
    fields = {name: each.sel(target=target) for name, each in result.maps.items()}
    own = fields.pop("predictand")
    means = {"forecast": found["index_forecast"], "observed": found["index_observed"]}
    panels = [_chart("The box’s mean", means, with_units("Anomaly from the trend"))]
    words = (
        f"High and low years are the {' and '.join(map(str, own['events'].values))} whose forecast lies "
        "beyond half a standard deviation. "
        "A year’s attributions add up to its forecast less a baseline, here at most "
        f"{float(abs(found['baseline']).max()):.2g}. They show what the model uses, not causes."
    )
    if found["running_correlation"].notnull().any():
        level, best = float(found["opportunity_level"]), found["year"].values[found["is_opportunity"].values]
        caption = (
            f"Correlation over {settings.running_years} years. Steady skill seldom passes the dashed line."
        )
        panels.append(_chart(caption, {"": found["running_correlation"]}, "Correlation", level))
        words += (
            f" Windows of opportunity are centred on {', '.join(map(str, best))}."
            if len(best)
            else " No window of years is better than chance allows."
        )
    for phase in own["phase"].values:
        pair = {
            with_units(f"{kind}, in {phase} years"): own[name].sel(phase=phase)
            for kind, name in (("Forecast", "forecast_composite"), ("Observed", "composite"))
        }
        panels += alike_maps(pair, colours=_colours(own), box=settings.targets.get(target))
    for name, each in fields.items():
        label = f"{each.attrs['season']} {name}"
        its_units = partial(figures.with_units, units=each.attrs["units"])
        if "attribution" in each:
            parts, caption = each["attribution_composite"], f"Attribution to each cell of {label}"
            panels += alike_maps(
                {
                    with_units(f"{caption}, in {phase} years"): parts.sel(phase=phase)
                    for phase in own["phase"].values
                },
                colours=_colours(own),
            )
        panels += [
            map_panel(
                its_units(f"{label}, in high years"),
                each["composite"].sel(phase="high"),
                colours=_colours(each),
            ),
            map_panel(
                its_units(f"{label}, regressed on one deviation of the observed mean"),
                each["regression"],
                colours=_colours(each),
            ),
        ]
    return Section(f"Where the forecast of {target} comes from", words, panels)


def _periods(result: Any) -> Section:
    own = result.maps["predictand"]
    first, second = map(str, own["period"].values)
    skill = own["acc_by_period"]
    panels = [
        map_panel(f"Correlation, {period}", skill.sel(period=period), limit=1) for period in (first, second)
    ]
    for name, each in result.maps.items():
        if "attribution" in each:
            high = each["attribution_composite_by_period"].isel(target=0).sel(phase="high")
            panels += alike_maps(
                {
                    f"Attribution to {name} in high years, {period}": high.sel(period=period)
                    for period in (first, second)
                },
                colours=_colours(own),
            )
    panels.append(
        map_panel(f"Correlation, {second} less {first}", skill.diff("period").isel(period=0), limit=1)
    )
    return Section(
        "Two periods",
        f"Attributions are for {own['target'].values[0]}. Short periods differ much by chance.",
        panels,
    )


def _modes(
    found: xr.Dataset, with_units: Callable[[str], str], window: int, colours: str
) -> Iterator[Section]:
    panels = []
    for mode in found["mode"].values:
        own = found.sel(mode=mode)
        for source in own["source"].values:
            match = f"; match {float(own['pattern_match']):.2f}" if source == "forecast" else ""
            caption = (
                with_units(f"Mode {mode}, {source}")
                + f": {float(own['variance_share'].sel(source=source)):.0%} of the variance{match}"
            )
            panels.append(map_panel(caption, own["pattern"].sel(source=source), colours=colours))
    components = {name: found["component"].sel(source=name, mode=1) for name in ("forecast", "observed")}
    panels.append(_chart("The first mode’s components", components, "Standard deviations"))
    if "mode_running_correlation" in found and found["mode_running_correlation"].notnull().any():
        caption = f"Their correlation over {window} years, at periods under seven years"
        panels.append(_chart(caption, {"": found["mode_running_correlation"]}, "Correlation"))
    yield Section(
        "Modes of variability",
        "Each observed EOF stands beside the forecasts’ most similar one. Forecasts are made of observed "
        "patterns, so a close match is no proof of skill.",
        panels,
    )
    seen, made = found["regime_of_year"].values
    regimes = {}
    for k in found["regime"].values:
        shares = f"{np.mean(seen == k):.0%} of years, forecast in {np.mean(made == k):.0%}"
        regimes[with_units(f"Regime {k}") + f": {shares}"] = found["regime_pattern"].sel(regime=k)
    words = (
        "Clusters of the observed modes, by k-means. The forecast has the right one in "
        f"{np.mean(seen == made):.0%} of years; always naming the commonest gives {np.mean(seen == 1):.0%}."
    )
    yield Section("Regimes", words, alike_maps(regimes, colours=colours))


def with_and_without_leak(title: str, paper: Any, leak_free: Any) -> Section:
    runs = {"the paper’s detrending": paper, "leak-free": leak_free}
    scores = {name: result.skill.isel(model=0) for name, result in runs.items()}
    panels = [
        map_panel(f"Correlation, {name}", own["acc"], limit=1, dots=own["p_value"] < 0.05)
        for name, own in scores.items()
    ]
    for name, result in runs.items():
        hindcast = result.hindcast.isel(model=0, missing_dims="ignore")
        means = {kind: prepare.box_mean(hindcast[f"{kind}_detrended"]) for kind in ("forecast", "observed")}
        panels.append(_chart(f"The predictand’s mean, {name}", means, "Anomaly"))
    by_year = {name: own["acc_by_year"] for name, own in scores.items()}
    panels.append(_chart("Correlation across each year’s map", by_year, "Correlation"))
    colours = _colours(paper.maps["predictand"])
    parts = paper.maps["Pacific"]["attribution_composite"].isel(target=0).sel(phase="high")
    caption = f"Attribution for the target “{parts['target'].item()}” in high years, the paper’s detrending"
    panels.append(map_panel(caption, parts, colours=colours))
    panels += [
        map_panel(
            f"The first EOF, {source}",
            paper.diagnostics["pattern"].sel(mode=1, source=source),
            colours=colours,
        )
        for source in ("observed", "forecast")
    ]
    years, used = leak_free.skill["year"].values, json.loads(leak_free.skill.attrs["inputs"]).values()
    names = " and ".join(dict.fromkeys(source["source"] for source in used))
    return Section(
        title,
        f"From {names}, {years[0]}–{years[-1]}. Dots mark cells that are significant at 5%, each by itself.",
        panels,
    )
