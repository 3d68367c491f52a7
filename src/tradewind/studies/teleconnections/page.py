"""The figures of the teleconnections study."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from scipy import stats

from tradewind import prepare
from tradewind.report import Summary, figures, maps
from tradewind.report.figures import INK, MUTED, Panel, Section
from tradewind.report.maps import map_panel, panels_on_one_scale
from tradewind.report.pages.teleconnection.diagnostics import series_panel
from tradewind.studies.teleconnections.atlantic import TARGETS
from tradewind.studies.teleconnections.composites import Composite
from tradewind.studies.teleconnections.rain import RUNNING_YEARS, WESTERN_CENTRAL
from tradewind.studies.teleconnections.runs import CaseRuns

ARROWS_ACROSS = 20


def sections(results: Summary) -> Iterator[Section]:
    """A section for each of the paper's figures that had its data."""
    dots = "Dots mark cells that pass the paper’s one-tailed t test at 5%."
    if atlantic := results["atlantic"]:
        caption = f"Fig. 3, from {atlantic['source']}. {dots}"
        yield Section("The tropical Atlantic", caption, list(_skill(atlantic["runs"], "K")))
        for name, composites in atlantic["composites"].items():
            caption = (
                f"Fig. 4: the {composites['events']} springs forecast warmer than half a standard deviation."
            )
            yield Section(f"Warm years in the {name}", caption, list(_warm_years(name, composites)))
    if europe := results["europe"]:
        caption = f"Figs. 5 and 6a, b, from {europe['source']}. {dots}"
        yield Section("Europe’s rain", caption, [*_skill(europe["runs"], "mm"), *_first_mode(europe["runs"])])
    if periods := results["periods"]:
        caption = f"Fig. 6c–g, at periods under seven years, from {periods['source']}."
        yield Section("How the link to rain changes", caption, list(_fluctuations(periods)))
        caption = "Fig. 7a–f. Wet is half a standard deviation above the mean in western central Europe."
        yield Section("Wet years in two periods", caption, list(_wet_years(periods)))
    if background := results["background"]:
        caption = "Fig. 7g, h: autumn in 1970–2007 less 1942–1969. Contours are the mean of both."
        yield Section("The background in two periods", caption, list(_background(background)))


def _skill(runs: CaseRuns, units: str) -> Iterator[Panel]:
    named = {"the paper’s detrending": runs.paper, "leak-free": runs.leak_free}
    freedom = len(runs.paper.years) - 2
    critical = stats.t.isf(0.05, freedom) / np.hypot(stats.t.isf(0.05, freedom), np.sqrt(freedom))
    for name, run in named.items():
        skill = run.correlation_map()
        yield map_panel(f"Correlation, {name}", skill, limit=1, dots=skill > critical)
    for name, run in named.items():
        means = {"forecast": prepare.box_mean(run.forecast), "observed": prepare.box_mean(run.observed)}
        yield series_panel(f"The predictand’s mean, {name}", means, f"Anomaly ({units})")
    by_year = {name: run.correlation_by_year() for name, run in named.items()}
    yield series_panel("Correlation across each year’s map", by_year, "Correlation")
    squares = {name: (run.forecast - run.observed) ** 2 for name, run in named.items()}
    by_year = {name: prepare.box_mean(each) ** 0.5 for name, each in squares.items()}
    yield series_panel("Error of each year’s map", by_year, f"RMS error ({units})")
    error = squares["the paper’s detrending"].mean("year") ** 0.5
    yield map_panel(f"RMS error ({units}), the paper’s detrending", error, colours="Purples")


def _warm_years(target: str, composites: Summary) -> Iterator[Panel]:
    winds = composites["atlantic_winds"]
    yield _with_circulation(
        "The forecast of spring’s SST (K).", composites["forecast"], winds, box=TARGETS[target]
    )
    caption = "Attribution to each cell (K). Contours are winter’s SST."
    yield _with_circulation(
        caption, composites["attribution"], composites["pacific_winds"], composites["sst"]
    )
    for pressure, others in composites["pressures"]:
        label = figures.with_units("Spring’s pressure", pressure.field.attrs.get("units", ""))
        yield _with_circulation(f"{label}, from {pressure.source}.", pressure.field, others)


def _first_mode(runs: CaseRuns) -> Iterator[Panel]:
    if "pattern" in runs.paper.diagnostics:
        mode = runs.paper.diagnostics.sel(mode=1)
        patterns = {
            f"{source.capitalize()}: {float(mode['variance_share'].sel(source=source)):.0%}": each
            for source, each in zip(mode["source"].values, mode["pattern"], strict=True)
        }
        # The forecasts vary far less than the rain, so each has a scale of its own.
        for title, pattern in patterns.items():
            yield map_panel(f"The first EOF (mm). {title} of the variance", pattern, colours=maps.DRY_WET)


def _fluctuations(periods: Summary) -> Iterator[Panel]:
    series = {name: each / (float(each.std()) or 1) for name, each in periods["series"].items()}
    subject = "The first component of the rain" if periods["is_whole_map"] else "The mean of those cells"
    yield series_panel(f"{subject}, and Niño 3.4", series, "Standard deviations")
    yield series_panel(f"Their correlations over {RUNNING_YEARS} years", periods["running"], "Correlation")
    if skill := {_period(period): field for period, field in periods.get("skill_maps", {}).items()}:
        yield from panels_on_one_scale("Correlation in each period", skill, limit=1)


def _wet_years(periods: Summary) -> Iterator[Panel]:
    composites = periods["composites"]
    for name, caption, box in (
        ("forecast", "The forecast of rain (mm)", WESTERN_CENTRAL),
        ("attribution", "Attribution to each cell (mm)", None),
    ):
        for period, each in composites.items():
            label = f"{caption} in {_period(period)}, from {each['events']} of the years"
            yield map_panel(label, each[name], colours=maps.DRY_WET, box=box)
    circulations = {
        "forecast": {period: each["circulation"] for period, each in composites.items()},
        "observed": periods["observed_wet"],
    }
    for kind, by_period in circulations.items():
        for period, fields in by_period.items():
            if sst := fields.get("sst"):
                caption = f"SST (K) in the autumns of {_period(period)} {kind} to be wet, from {sst.source}."
                yield _with_circulation(caption, sst.field, fields)
    for period, each in composites.items():
        if wet := each["rain"]:
            label = figures.with_units("Rain", wet.field.attrs.get("units", ""))
            caption = f"{label} in the autumns of {_period(period)} forecast to be wet, from {wet.source}."
            yield map_panel(caption, wet.field, colours=maps.DRY_WET)


def _background(background: Summary) -> Iterator[Panel]:
    for quantity, own in background.items():
        label = figures.with_units("SST" if quantity == "sst" else "Zonal wind at 200 hPa", own["units"])
        yield _with_circulation(f"{label}, from {own['source']}.", own["difference"], {}, own["climatology"])


def _with_circulation(
    caption: str,
    shaded: xr.DataArray,
    circulation: Mapping[str, Composite],
    contoured: xr.DataArray | None = None,
    **options: Any,
) -> Panel:
    """A map with any winds as arrows, and with the field ``contoured`` or else any height as contours."""
    winds = None
    if "u" in circulation and "v" in circulation:
        winds = xr.align(circulation["u"].field, circulation["v"].field)
        caption += f" Arrows are winds, from {circulation['u'].source}."
    if contoured is None and "z200" in circulation:
        contoured = circulation["z200"].field
        caption += f" Contours are the height of 200 hPa, from {circulation['z200'].source}."
    panel = map_panel(caption, shaded, **options)
    return panel._replace(draw=partial(_draw_over, panel.draw, winds, contoured))


def _draw_over(
    draw_map: figures.Drawing,
    winds: tuple[xr.DataArray, ...] | None,
    contoured: xr.DataArray | None,
    axes: Axes,
) -> None:
    draw_map(axes)
    axes.autoscale(False)
    if contoured is not None and min((shown := _within(contoured, axes)).shape) > 1:
        axes.contour(shown["lon"], shown["lat"], shown, 6, colors=MUTED, linewidths=0.6)
    if winds and (u := _within(winds[0], axes)).size:
        step = 1 + u.sizes["lon"] // ARROWS_ACROSS
        u, v = u[::step, ::step], _within(winds[1], axes)[::step, ::step]
        speed = float(f"{np.quantile(np.nan_to_num(np.hypot(u, v)), 0.95):.1g}") or 1.0
        arrows = axes.quiver(
            u["lon"], u["lat"], u, v, color=INK, scale=ARROWS_ACROSS * speed, width=0.003, zorder=4
        )
        label = f"{speed:g} {u.attrs.get('units', '').lower()}".strip()
        axes.quiverkey(arrows, 0.2, 0.05, speed, label, coordinates="figure", labelpos="E")


def _within(field: xr.DataArray, axes: Axes) -> xr.DataArray:
    """The part of a field that lies on a map, with that map's longitudes."""
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    field = field.assign_coords(lon=(field["lon"] - west) % 360 + west).drop_duplicates("lon")
    return field.sortby(["lat", "lon"]).sel(lat=slice(south, north), lon=slice(west, east))


def _period(years: tuple[int, int]) -> str:
    return f"{years[0]}–{years[1]}"
