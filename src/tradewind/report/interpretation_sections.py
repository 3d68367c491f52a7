"""The figures that explain a map network's forecasts, with their words."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind.prepare.maps import CHANNELS
from tradewind.report import figures, maps
from tradewind.report.figures import INK
from tradewind.report.sections import Panel, Section, map_panel

SIGNIFICANCE = 0.1


def sections(result: xr.Dataset, lead_offset: int = 0) -> Iterator[Section]:
    """``lead_offset`` turns leads into a paper's own."""
    if result.sizes["channel"] > 1:
        yield channel_importance(result, lead_offset)
    for lead in result["map_lead"].values:
        found, panels = result.sel(map_lead=lead), []
        if "attention" in found:
            above = found["attention"].where(found["attention"] > 0)
            panels += _pair(above, found["attention_p"], "attention above its mean, in deviations", "YlOrBr")
        for channel in found["channel"].values:
            own = found.sel(channel=channel)
            words = figures.with_units(
                f"attribution to {CHANNELS[channel]}", own["attribution"].attrs.get("units", "")
            )
            panels += _pair(own["attribution"], own["attribution_p"], words)
        for channel in filter(found.__contains__, CHANNELS):
            words = figures.with_units(
                f"{CHANNELS[channel]} in the three months seen", found[channel].attrs.get("units", "")
            )
            panels += _pair(found[channel], found[f"{channel}_p"], words)
        caption = (
            f"Means over the positive events ({result.attrs['positive_years']}) and the negative ones "
            f"({result.attrs['negative_years']}). "
            f"Dots pass a permutation test at {SIGNIFICANCE:.0%}, as a tenth of cells would by chance. "
            "Attention says where the network looks; attributions add up to its forecast."
        )
        yield Section(f"Lead {lead + lead_offset}", caption, panels)
    panels = [
        Panel(
            f"{phase} events: {figures.with_units(title, result[channel].attrs.get('units', ''))}",
            partial(_section, result, f"{channel}_section", phase),
            3.0,
        )
        for channel, title in CHANNELS.items()
        if channel in result
        for phase in result["phase"].values
    ]
    yield Section("Along the equator", "Means over 5°S–5°N, in the months up to each event.", panels)


def channel_importance(
    result: xr.Dataset, lead_offset: int = 0, title: str = "Which field matters"
) -> Section:
    labels = {"channel_attention": "Channel attention", "channel_attribution": "Share of the attribution"}
    panels, leads = [], result["lead"] + lead_offset
    for name, label in labels.items():
        if name in result:
            lines = {CHANNELS[c]: result[name].sel(channel=c) for c in result["channel"].values}
            panels.append(Panel(label, partial(figures.curves, leads, lines, "Lead (months)", label)))
    return Section(title, "Means over the strong events, by lead.", panels)


def _cropped(field: xr.DataArray, p_value: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Without the margins that other fields' grids added."""
    held = p_value.notnull()
    spans = {
        axis: slice(at[0], at[-1] + 1)
        for axis in {"lat", "lon"} & set(held.dims)
        if len(at := np.flatnonzero(held.any([dim for dim in held.dims if dim != axis])))
    }
    return field.isel(spans), p_value.isel(spans)


def _pair(field: xr.DataArray, p_value: xr.DataArray, words: str, colours: str = "RdBu_r") -> list[Panel]:
    field, p_value = _cropped(field, p_value)
    dots = (p_value < SIGNIFICANCE) & field.notnull()
    scale = {"limit": maps.colour_limit(field), "colours": colours}
    return [
        map_panel(f"{phase} events: {words}", field.sel(phase=phase), dots=dots.sel(phase=phase), **scale)
        for phase in field["phase"].values
    ]


def _section(result: xr.Dataset, name: str, phase: str, axes: Axes) -> None:
    field, p_value = (each.sel(phase=phase) for each in _cropped(result[name], result[f"{name}_p"]))
    limit = float(abs(result[name]).max()) or 1.0
    mesh = axes.pcolormesh(
        field["lon"], field["month"], field.values, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True
    )
    x, y = np.meshgrid(field["lon"], field["month"])
    is_marked = p_value.values < SIGNIFICANCE
    axes.scatter(x[is_marked], y[is_marked], 1.0, color=INK, linewidths=0, rasterized=True)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 3, 6, 10]))
    axes.xaxis.set_major_formatter(maps.longitude)
    axes.set(ylabel=f"Months from the start of {result.attrs['season']}", yticks=field["month"].values[::3])
    axes.figure.colorbar(mesh, ax=axes, pad=0.03)
