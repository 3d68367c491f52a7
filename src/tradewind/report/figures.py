"""Figures as SVG, each at a wide and a narrow size so that its text stays legible."""

import io
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tradewind import timeline
from tradewind.prepare.episodes import spells

INK, MUTED, WARM, COLD, BAND = "#1b2733", "#5b6876", "#c0392b", "#2166ac", "#1f6f78"
RULE = "#c5ccd4"
_COLOURS = {
    "oscillator": "#d9822b",
    "reservoir": "#8e5bb5",
    "extended": "#c2477f",
    "extended-oscillator": "#e0b000",
    "longest": "#6b4f2a",
    "prior": "#2b8fd9",
    "linear": "#3f9142",
    "persistence": "#8a94a0",
    "climatology": "#b59a6a",
}
_SPARE = ("#c2477f", "#2b8fd9", "#6b4f2a", "#7a8b1f", "#e0b000", "#1b2733", "#00a896")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tradewind",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "text.parse_math": False,
    "text.color": MUTED,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "savefig.dpi": 200,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


def colours(models: Sequence[str]) -> dict[str, str]:
    """The first model is the one being judged; built-ins keep their colour on every page."""
    spare = cycle(colour for colour in _SPARE if colour not in map(_COLOURS.get, models[1:]))
    return {models[0]: BAND} | {name: _COLOURS.get(name) or next(spare) for name in models[1:]}


def svg(draw: Callable[[Axes], None], width: float, height: float) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((width, height))
        # Fixed margins: automatic layout would draw every figure twice.
        draw(figure.add_axes((0.76 / width, 0.5 / height, 1 - 0.94 / width, 1 - 0.62 / height)))
        buffer = io.BytesIO()
        figure.savefig(
            buffer,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        )
    return buffer.getvalue()


def plume(section: Mapping[str, Any], narrow: bool, axes: Axes) -> None:
    seasons, observed = section["seasons"], section["observed"][-9 if narrow else 0 :]
    past, future = (
        [timeline.parse_month(row["first_month"]) for row in rows] for rows in (observed, seasons)
    )
    values = np.array([row["value"] for row in observed], dtype=float)
    _hatch(axes, future, [not season["has_skill"] for season in seasons])
    for low, high, alpha in (("0.025", "0.975", 0.1), ("0.1", "0.9", 0.16), ("0.25", "0.75", 0.22)):
        bottom, top = ([season["quantiles"][level] for season in seasons] for level in (low, high))
        axes.fill_between(future, bottom, top, color=BAND, alpha=alpha, linewidth=0)
    if threshold := section["threshold"]:
        axes.axhline(0, color=RULE, linewidth=0.8)
        for level, colour in ((threshold, WARM), (-threshold, COLD)):
            axes.axhline(level, color=colour, linewidth=0.8, linestyle=(0, (4, 3)))
    _lines(axes, future, section["models"])
    axes.plot(past, values, color=INK, linewidth=2, marker="o", markersize=2.5)
    axes.plot(
        [past[-1], future[0]], [values[-1], seasons[0]["mean"]], color=BAND, linestyle=":", linewidth=1.4
    )
    ticks = [
        month for month in range(past[0], future[-1] + 1) if (month - future[0]) % (6 if narrow else 3) == 0
    ]
    axes.set_xticks(ticks, [timeline.period_label(month).replace(" ", "\n") for month in ticks])
    axes.set(
        xlim=(past[0] - 0.5, future[-1] + (1.5 if narrow else 0.7)),
        ylabel=with_units(section["title"], section["units"]),
    )


def skill(track: Mapping[str, Any], score: str, label: str, unskilful: Sequence[bool], axes: Axes) -> None:
    leads, models = track["leads"], track["models"]
    _hatch(axes, leads, unskilful)
    first = next(iter(models.values()))
    bottom, top = (np.array(first[f"{score}_{limit}"], dtype=float) for limit in ("low", "high"))
    axes.fill_between(leads, bottom, top, color=BAND, alpha=0.16, linewidth=0)
    _lines(
        axes,
        leads,
        {name: scores[score] for name, scores in models.items()},
        hidden="climatology" * (score != "rmse"),
    )
    if "same_start_month" in track:
        same = np.array(track["same_start_month"][score], dtype=float)
        axes.plot(leads, same, color=BAND, linewidth=1.3, linestyle=(0, (4, 2)))
    axes.axhline(0, color=RULE, linewidth=0.8)
    if score != "rmse":
        axes.set_ylim(max(axes.get_ylim()[0], -0.4), 1)
    axes.set(xlabel="Lead (months)", ylabel=label, xticks=leads[:: max(len(leads) // 6, 1)])
    axes.margins(x=0.02)


def skill_by_start_month(scores: xr.Dataset, axes: Axes) -> None:
    months = scores["start_month"].values
    mesh = axes.pcolormesh(
        scores["lead"].values,
        np.arange(len(months)),
        scores["correlation"].values,
        cmap="BrBG",
        vmin=-1,
        vmax=1,
        shading="nearest",
    )
    axes.set_yticks(range(len(months)), [timeline.season_name(month - 1, 1) for month in months])
    axes.set(
        xlabel="Lead (months)",
        ylabel="Start month",
        xticks=scores["lead"].values[:: max(scores.sizes["lead"] // 6, 1)],
    )
    axes.invert_yaxis()
    axes.figure.colorbar(mesh, ax=axes, pad=0.03, ticks=[-1, -0.5, 0, 0.5, 1])


def reliability(table: xr.Dataset, axes: Axes) -> None:
    axes.plot([0, 100], [0, 100], color=RULE, linewidth=0.8)
    for event, colour in (("below", COLD), ("above", WARM)):
        rows = table.sel(event=event)
        odds, share = 100 * rows["forecast_odds"].values, 100 * rows["observed_share"].values
        axes.plot(odds, share, color=colour)
        axes.scatter(
            odds, share, 8 + 120 * rows["count"].values / max(int(rows["count"].sum()), 1), color=colour
        )
    axes.set(xlabel="Forecast odds (%)", ylabel="How often it came (%)", xlim=(0, 100), ylim=(0, 102))


def curves(x: Any, lines: Mapping[Any, Any], across: str, up: str, axes: Axes) -> None:
    """The first line stands out."""
    for (name, colour), values in zip(colours(list(lines)).items(), lines.values(), strict=True):
        style: Any = {"linewidth": 1.6, "zorder": 3} if colour == BAND else {"linewidth": 1.0}
        axes.plot(x, values, color=colour, marker="o" * (len(x) < 10), markersize=4, label=name, **style)
    axes.set(xlabel=across, ylabel=up)
    if len(lines) > 1:
        columns, (low, high) = 3 if axes.bbox.width < 6 * axes.figure.dpi else 6, axes.get_ylim()
        axes.set_ylim(low, high + 0.11 * (high - low) * -(-len(lines) // columns))
        axes.legend(ncols=columns, loc="upper left", borderaxespad=0.1, columnspacing=1, handlelength=1.4)


def gains(found: Mapping[str, np.ndarray], axes: Axes) -> None:
    """Each is a difference in correlation, and its limits."""
    gain, low, high = np.transpose(list(found.values()))
    axes.axvline(0, color=RULE, linewidth=0.8)
    axes.hlines(list(found), low, high, color=BAND)
    axes.plot(gain, list(found), "o", color=BAND)
    axes.invert_yaxis()
    axes.set_xlabel("Gain in correlation")
    axes.set_position((0.38, 0.18, 0.58, 0.78))


def _lines(axes: Axes, x: Sequence[int], lines: Mapping[str, Any], hidden: str = "") -> None:
    for k, (name, colour) in enumerate(colours(list(lines)).items()):
        if k == 0 or name != hidden:
            values, marker = np.array(lines[name], dtype=float), "o" if len(x) == 1 else ""
            axes.plot(
                x, values, color=colour, marker=marker, linewidth=1.1 if k else 2.6, zorder=2 if k else 3
            )


def _hatch(axes: Axes, x: Sequence[int], marked: Sequence[bool]) -> None:
    for first, stop in spells(marked):
        axes.axvspan(
            x[first] - 0.5, x[stop - 1] + 0.5, facecolor="none", edgecolor="#cfd5dc", hatch="///", linewidth=0
        )


def with_units(label: str, units: str) -> str:
    return f"{label} ({units})" if units else label
