"""The page that explains a map network's forecasts of strong events."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.prepare.maps import CHANNELS
from tradewind.report import figures, maps
from tradewind.report.figures import INK, LEAD_LABEL, Panel, Section
from tradewind.report.render import render

SIGNIFICANCE = 0.1


def interpretation_page(result: xr.Dataset) -> str:
    """The page for the result of `tradewind.interpret`."""
    return render("report/pages/interpretation.html", result=result, sections=sections(result))


def sections(result: xr.Dataset, lead_offset: int = 0) -> Iterator[Section]:
    """The page's figures. ``lead_offset`` is added to each lead, for a paper that counts leads otherwise."""
    if result.sizes["channel"] > 1:
        yield channel_importance(result, lead_offset)
    caption = (
        f"Means over the positive events ({result.attrs['positive_years']}) and the negative ones "
        f"({result.attrs['negative_years']}). "
        f"Dots pass a permutation test at {SIGNIFICANCE:.0%}, as a tenth of cells would by chance. "
        "Attention says where the network looks; attributions add up to its forecast."
    )
    for lead in result["map_lead"].values:
        yield Section(f"Lead {lead + lead_offset}", caption, list(_composites(result.sel(map_lead=lead))))
    panels = [
        Panel(
            f"{phase} events: {_with_units(title, result[channel])}",
            partial(_along_the_equator, result, f"{channel}_section", phase),
            height=3.0,
        )
        for channel, title in CHANNELS.items()
        if channel in result and result[f"{channel}_section"].notnull().any()
        for phase in result["phase"].values
    ]
    yield Section("Along the equator", "Means over 5°S–5°N, in the months up to each event.", panels)


def channel_importance(
    result: xr.Dataset, lead_offset: int = 0, title: str = "Which field matters"
) -> Section:
    """Each input field's share of the attention and of the attribution, by lead."""
    labels = {"channel_attention": "Channel attention", "channel_attribution": "Share of the attribution"}
    panels = []
    for name, label in labels.items():
        if name in result:
            lines = {
                CHANNELS[channel]: result[name].sel(channel=channel) for channel in result["channel"].values
            }
            panels.append(figures.line_panel(label, result["lead"] + lead_offset, lines, LEAD_LABEL, label))
    return Section(title, "Means over the strong events, by lead.", panels)


def _composites(at_lead: xr.Dataset) -> Iterator[Panel]:
    if "attention" in at_lead:
        above = at_lead["attention"].where(at_lead["attention"] > 0)
        yield from _by_phase(
            above, at_lead["attention_p"], "attention above its mean, in deviations", "YlOrBr"
        )
    for channel in at_lead["channel"].values:
        attribution, p_value = (
            at_lead[name].sel(channel=channel) for name in ("attribution", "attribution_p")
        )
        yield from _by_phase(
            attribution, p_value, _with_units(f"attribution to {CHANNELS[channel]}", attribution)
        )
    for channel, title in CHANNELS.items():
        if channel in at_lead:
            label = _with_units(f"{title} in the three months seen", at_lead[channel])
            yield from _by_phase(at_lead[channel], at_lead[f"{channel}_p"], label)


def _by_phase(
    field: xr.DataArray, p_value: xr.DataArray, label: str, colours: str = maps.WARM_COLD
) -> Iterator[Panel]:
    """A map for each phase, on one scale, with dots where it is significant."""
    field, p_value = _cropped(field, p_value)
    dots = (p_value < SIGNIFICANCE) & field.notnull()
    scale = {"limit": maps.colour_limit(field), "colours": colours}
    for phase in field["phase"].values:
        yield maps.map_panel(
            f"{phase} events: {label}", field.sel(phase=phase), dots=dots.sel(phase=phase), **scale
        )


def _along_the_equator(result: xr.Dataset, name: str, phase: str, axes: Axes) -> None:
    field, p_value = (each.sel(phase=phase) for each in _cropped(result[name], result[f"{name}_p"]))
    limit = float(abs(result[name]).max()) or 1.0
    figures.heat_map(field["lon"], field["month"], field.values, axes, limit=limit, colours=maps.WARM_COLD)
    x, y = np.meshgrid(field["lon"], field["month"])
    is_significant = p_value.values < SIGNIFICANCE
    axes.scatter(x[is_significant], y[is_significant], 1.0, color=INK, linewidths=0, rasterized=True)
    maps.label_longitudes(axes)
    axes.set(ylabel=f"Months from the start of {result.attrs['season']}", yticks=field["month"].values[::3])


def _cropped(field: xr.DataArray, p_value: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Both, without the empty margins that they gained by sharing a dataset with larger grids."""
    has_value = p_value.notnull()
    spans = {}
    for axis in {"lat", "lon"} & set(has_value.dims):
        filled = np.flatnonzero(has_value.any([dim for dim in has_value.dims if dim != axis]))
        if len(filled):
            spans[axis] = slice(filled[0], filled[-1] + 1)
    return field.isel(spans), p_value.isel(spans)


def _with_units(label: str, field: xr.DataArray) -> str:
    return figures.with_units(label, field.attrs.get("units", ""))
