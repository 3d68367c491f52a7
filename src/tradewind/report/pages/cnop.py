"""The page of optimal perturbations."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind import indices, timeline
from tradewind.report import figures, maps
from tradewind.report.figures import ACCENT, COLD, GREY, GUIDE, INK, PALE_COLD, PALE_WARM, WARM, Panel, image
from tradewind.report.render import render
from tradewind.timeline import Floats, Months

_SERIES_COLOURS = (WARM, COLD, PALE_COLD, PALE_WARM, ACCENT, GREY, INK)
_FORECASTS = (
    ("unperturbed", INK, "unperturbed"),
    ("perturbed", ACCENT, "optimum"),
    ("field_perturbed", WARM, "full-field optimum"),
)


def cnop_page(result: xr.Dataset) -> str:
    """The page for the result of `tradewind.cnop`. Of many starts, the most sensitive is shown in full."""
    overview, start = None, result.attrs.get("start", "")
    if "init" in result.dims:
        overview = _overview(result)
        result = result.isel(init=int(result["growth"].isel(lead=-1).argmax("init")))
        start = timeline.iso(timeline.months_of(result["init"].values[None])[0])
    optima = [result.sel(lead=lead) for lead in result["lead"].values]
    images = [{"paths": image(partial(_paths, optimum))} for optimum in optima]
    for own_images, optimum in zip(images, optima, strict=True):
        for name in {"sst", "thermocline"} & set(result):
            own_images[name] = image(partial(basin_map, optimum[name]), height=2.0)
    return render(
        "report/pages/cnop.html",
        title=indices.title_of(result.attrs["target"]),
        overview=overview,
        start=start,
        result=result,
        optima=optima,
        images=images,
        random_image=image(partial(against_random, result, result["lead"].values, "Months")),
    )


def _overview(result: xr.Dataset) -> dict[str, Any]:
    """The table and the figures that sum up many starts."""
    inits = timeline.months_of(result["init"].values)
    growth = result["growth"].transpose("lead", "init")
    by_lead = {
        f"{lead} months": values for lead, values in zip(growth["lead"].values, growth.values, strict=True)
    }
    panels = [Panel("growth from each start", partial(_by_start, inits, by_lead), is_wide=True)]
    if len(np.unique(timeline.month_in_year(inits))) > 1:
        caption = "growth by the month of the start: the median, and the middle half of the starts"
        panels.append(Panel(caption, partial(_by_start_month, inits, by_lead)))
    label = f"{indices.title_of(result.attrs['target'])} in the first month, unperturbed"
    first_month = result["unperturbed"].isel(month=0).values
    panels.append(Panel("growth by the state at the start", partial(_by_state, first_month, label, by_lead)))
    shares = ((result["perturbation"] / result["weight"]) ** 2).transpose("lead", "series", "init")
    shares = (shares / shares.sum("series")).mean("init")
    panels.append(Panel("each variable's mean share of the optimum's squared size", partial(_shares, shares)))
    return {
        "starts": [timeline.iso(init) for init in inits],
        "growth": growth.quantile([0.25, 0.5, 0.75], "init").transpose("lead", ...).values,
        "size": abs(result["perturbation"]).median("init").values,
        "positive": (result["perturbation"] > 0).mean("init").values,
        "each_growth": growth.values.T,
        "panels": panels,
    }


def _by_start(inits: Months, by_lead: Mapping[str, Floats], axes: Axes) -> None:
    figures.line_chart(inits, by_lead, "Start", "Growth", axes)
    months = int(np.ptp(inits))
    spacing = 12 * math.ceil(months / 96) if months >= 24 else 3  # whole years, or seasons
    ticks = np.arange(inits[0], inits[-1] + 1, spacing)
    axes.set_xticks(ticks, [timeline.iso(month) for month in ticks])
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])


def _by_start_month(inits: Months, by_lead: Mapping[str, Floats], axes: Axes) -> None:
    months = timeline.month_in_year(inits)
    shown = np.unique(months)
    for name, colour in figures.colours(list(by_lead)).items():
        low, median, high = np.transpose(
            [np.percentile(by_lead[name][months == m], [25, 50, 75]) for m in shown]
        )
        axes.fill_between(shown, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.plot(shown, median, color=colour, marker="o", markersize=3, label=name)
    axes.set_xticks(shown, [timeline.season_name(month, 1) for month in shown], fontsize=8)
    axes.set(xlabel="Start month", ylabel="Growth", ylim=(0, 1.2 * axes.get_ylim()[1]))
    figures.top_legend(axes)


def _by_state(states: Floats, label: str, by_lead: Mapping[str, Floats], axes: Axes) -> None:
    for name, colour in figures.colours(list(by_lead)).items():
        axes.scatter(states, by_lead[name], 14, color=colour, alpha=0.7, linewidths=0, label=name)
    axes.set(xlabel=label, ylabel="Growth", ylim=(0, 1.2 * axes.get_ylim()[1]))
    figures.top_legend(axes)


def _shares(shares: xr.DataArray, axes: Axes) -> None:
    positions, below = np.arange(shares.sizes["lead"]), shares.cumsum("series") - shares
    for k, name in enumerate(shares["series"].values):
        colour, label = _SERIES_COLOURS[k % len(_SERIES_COLOURS)], figures.short_label(name)
        axes.bar(positions, shares[:, k], 0.6, below[:, k], color=colour, label=label)
    axes.set_xticks(positions, shares["lead"].values)
    axes.set(xlabel="Months", ylabel="Share", ylim=(0, 1.2), yticks=[0, 0.5, 1])
    figures.top_legend(axes)


def against_random(optima: xr.Dataset, labels: np.ndarray, x_label: str, axes: Axes) -> None:
    """Each optimum's ``growth``, above the ``random_growth`` of other perturbations of its size."""
    growth, random = optima["growth"].values, optima["random_growth"].values
    positions, jitter = np.arange(len(growth)), np.linspace(-0.15, 0.15, random.shape[1])
    axes.scatter(positions[:, None] + jitter, random, 6, color=GREY, label="random")
    axes.scatter(positions, growth, 70, color=WARM, marker="*", label="optimum")
    axes.set_xticks(positions, labels)
    axes.set(xlabel=x_label, ylabel="Growth")
    axes.set(xlim=(-0.6, len(growth) - 0.4), ylim=(0, 1.3 * max(growth.max(), 1e-9)))
    figures.top_legend(axes)


def basin_map(field: xr.DataArray, axes: Axes) -> None:
    """A field of the Zebiak–Cane model. Its ocean has no coasts, so the equator and date line are drawn."""
    limit = float(abs(field).max()) or 1.0
    figures.heat_map(field["lon"], field["lat"], field, axes, limit=limit, colours=maps.WARM_COLD)
    axes.axhline(0, **GUIDE)
    axes.axvline(180, **GUIDE)
    maps.label_longitudes(axes)
    maps.label_latitudes(axes)


def _paths(optimum: xr.Dataset, axes: Axes) -> None:
    lead = int(optimum["lead"])
    paths = optimum.sel(month=slice(None, lead))
    for name, colour, label in _FORECASTS:
        if name in paths:
            axes.plot(paths["month"], paths[name], color=colour, marker="o", markersize=2.5, label=label)
    axes.set(xlabel="Month", ylabel=indices.title_of(optimum.attrs["target"]), xlim=(0.7, lead + 0.3))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
