"""The pages that compare issued forecasts of a field with what was observed."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from tradewind.report import figures, maps, terciles
from tradewind.report.figures import INK, Panel
from tradewind.report.render import render

MAPPED_CASES, MAPPED_FORECASTERS = 4, 3
MAX_LISTED_STATIONS = 200
ENOUGH_YEARS = 10  # for scores that say something of the forecaster, and for maps of them


def verification_page(scores: xr.Dataset) -> str:
    """The page for the result of `tradewind.verify` on tercile forecasts."""
    scores = scores.isel(case=scores["count"].values > 0)
    quantity, first = scores.attrs["quantity"], scores.isel(model=0)
    years = len(np.unique(scores["valid_time"].dt.year))
    charts = [
        chart(scores.sel(model=name), quantity=quantity)
        for name in scores["model"].values[:MAPPED_FORECASTERS]
        for chart in (terciles.roc_chart, terciles.reliability_chart)
    ]
    mapped, skill_maps = MAPPED_CASES if years < ENOUGH_YEARS else 1, []
    if years >= ENOUGH_YEARS:
        skill_maps.append(maps.map_panel("RPSS at each place. Red is better than equal odds.", first["rpss"]))
        area = first["roc_area"].sel(category=["below", "above"]).mean("category", skipna=False)
        skill_maps.append(maps.map_panel("ROC area of the two outer terciles, less 0.5.", area - 0.5))
    return render(
        "report/pages/verification.html",
        scores=scores,
        subject=quantity if quantity != "other" else scores.attrs["variable"],
        seasons=list(dict.fromkeys(scores["season"].values.tolist())),
        labels=[_label(scores.isel(case=k)) for k in range(scores.sizes["case"])],
        places=int(scores["observed_category"].notnull().any("case").sum()),
        is_short=years < ENOUGH_YEARS,
        comparisons=[_comparison(scores.isel(case=k)) for k in range(scores.sizes["case"])[::-1][:mapped]],
        charts=dict(zip(scores["model"].values, zip(charts[::2], charts[1::2], strict=True), strict=False)),
        skill_maps=skill_maps,
        category_labels=terciles.CATEGORY_LABELS,
    )


def amounts_page(scores: xr.Dataset) -> str:
    """The page for the result of `tradewind.verify` on forecasts of amounts."""
    quantity, first = scores.attrs["quantity"], scores.isel(model=0)
    latest, colours = first.isel(case=-1), maps.DRY_WET if quantity == "rain" else maps.WARM_COLD
    units = scores["observed"].attrs.get("units", "the observations’ units")
    error = latest["forecast"] - latest["observed"]
    panels = [maps.map_panel(f"Forecast minus observed, {_label(latest)} ({units}).", error, colours=colours)]
    if first["correlation"].count():
        panels.append(maps.map_panel("Correlation at each place.", first["correlation"], limit=1))
    return render(
        "report/pages/verification_amounts.html",
        scores=scores,
        subject=quantity if quantity != "other" else scores.attrs["variable"],
        seasons=scores["season"].values.tolist(),
        units=units,
        is_short=len(np.unique(scores["valid_time"].dt.year)) < ENOUGH_YEARS,
        panels=panels,
    )


def _label(case: xr.Dataset) -> str:
    lead = case["case_lead"].item()
    return f"{case['season'].item()}, lead {lead:.0f}" if np.isfinite(lead) else str(case["season"].item())


def _comparison(case: xr.Dataset) -> dict[str, Any]:
    """One season's forecasts beside what was observed, and its stations if they are few enough to list."""
    quantity, category = case.attrs["quantity"], case["observed_category"]
    panels = [
        terciles.tercile_map(
            case["probability"].sel(model=name),
            quantity=quantity,
            caption=f"The forecast of {name}." if case.sizes["model"] > 1 else "The forecast.",
            is_large=False,
        )
        for name in case["model"].values[:MAPPED_FORECASTERS]
    ]
    if maps.has_places(category):
        caption = "What fell." if quantity == "rain" else "What was observed."
        panels.insert(1, Panel(caption, partial(_observed_map, category, quantity), height=panels[0].height))
    stations = []
    if (
        "station" in case.dims
        and (scored := case.isel(station=category.notnull().values)).sizes["station"] <= MAX_LISTED_STATIONS
    ):
        stations = list(
            zip(
                maps.station_names(scored),
                scored["probability"].values[0].T,
                scored["normal_tercile"].values.T,
                scored["observed"].values,
                scored["observed_category"].values.astype(int),
                strict=True,
            )
        )
    return {
        "label": _label(case),
        "shares": case["observed_share"].values,
        "panels": panels,
        "stations": stations,
    }


def _observed_map(category: xr.DataArray, quantity: str, axes: Axes) -> None:
    colours = [each[shade] for each, shade in zip(terciles.shades(quantity), (3, 0, 3), strict=True)]
    scale: dict[str, Any] = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": 2.5}
    extent = maps.extent_of(category)
    if "station" in category.dims:
        size = float(np.clip(80 / np.sqrt(category.size), 3.5, 11))
        axes.scatter(
            *maps.places(category), size**2, category.values, edgecolors=INK, lw=0.4, zorder=3, **scale
        )
    else:
        across = round(maps.PIXELS_PER_INCH * figures.HALF_WIDTH)
        cells = maps.cells_under_pixels(category, (max(round(across * maps.shape_of(extent)), 1), across))
        axes.imshow(category.values[cells], origin="lower", extent=extent, interpolation="none", **scale)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    left, _, width, _ = axes.get_position().bounds
    height = axes.figure.get_size_inches()[1]  # type: ignore[union-attr]
    axes.set_position((left, 1.25 / height, width, 1 - 1.35 / height))  # level with the forecast's map
    maps.add_coasts(axes, maps.aspect_of(extent))
    swatches = [Patch(facecolor=colour) for colour in colours]
    axes.figure.legend(
        swatches, terciles.CATEGORY_LABELS, ncols=3, loc="center", bbox_to_anchor=(0.5, 0.65 / height)
    )
