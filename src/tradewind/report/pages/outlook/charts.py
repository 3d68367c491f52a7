"""The charts of the monthly outlook."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import Summary, figures, wording
from tradewind.report.figures import ACCENT, COLD, GUIDE, INK, MUTED, THRESHOLD, WARM

# The quantiles that bound each shaded range, and its opacity.
RANGES = (("0.025", "0.975", 0.1), ("0.1", "0.9", 0.16), ("0.25", "0.75", 0.22))
MODEL_COLOURS = (
    "#d9822b", "#8e5bb5", "#2b8fd9", "#c2477f", "#3f9142", "#6b4f2a", "#e0b000", "#0b3567", "#e5735c",
    "#7a8b1f", "#00c2b2", "#74140f", "#b59a6a", "#f08bd0", "#8a94a0",
)  # fmt: skip
EVENT_COLOURS = {
    "above": ("#e0b000", "#d9822b", "#c2477f", WARM),
    "below": (COLD, "#00a896", "#8e5bb5", "#5fb0e8"),
}


def dynamical_models(index: Summary) -> list[Summary]:
    """The dynamical models that forecast this index itself."""
    models = index["guidance"]["models"] if index["guidance"] else []
    return [each for each in models if each["index"] == index["series"]]


def model_colours(outlook: Summary) -> dict[str, str]:
    """A colour for each dynamical model, which it keeps in every plume."""
    sections = [each for index in outlook["indices"] for each in (index, *index["poles"])]
    names = dict.fromkeys(model["name"] for index in sections for model in dynamical_models(index))
    return dict(zip(names, cycle(MODEL_COLOURS)))


def plume(index: Summary, colours: dict[str, str], axes: Axes, *, is_narrow: bool = False) -> None:
    """The observations, the forecast with its ranges, and the dynamical models."""
    seasons, observed = index["seasons"], index["observed"][-7 if is_narrow else -13 :]
    past, future = (
        [timeline.parse_month(row["first_month"]) for row in rows] for rows in (observed, seasons)
    )
    figures.hatch(future, [not season["has_skill"] for season in seasons], axes)
    for *levels, alpha in RANGES:
        low, high = ([season["quantiles"][level] for season in seasons] for level in levels)
        figures.band(future, low, high, axes, alpha=alpha)
    for model in dynamical_models(index):
        axes.plot(
            future, _floats(model["mean"]), color=colours[model["name"]], linewidth=1.1, marker=".", zorder=4
        )
    if index["guidance"] and index["guidance"]["models"]:
        axes.plot(future, _floats(index["guidance"]["statistical"]), "--", color=MUTED, linewidth=1.3)
    axes.plot(future, [season["mean"] for season in seasons], color=ACCENT, linewidth=2.8, zorder=3)
    _observations(past, observed, (future[0], seasons[0]["mean"]), axes)
    if index["threshold"]:
        _thresholds(index, axes)
    spacing, margin = (6, 1.5) if is_narrow else (3, 0.9)
    ticks = [month for month in range(past[0], future[-1] + 1) if (month - future[0]) % spacing == 0]
    labels = [wording.short_period(timeline.iso(month)).replace(" ", "\n") for month in ticks]
    axes.set_xticks(ticks, labels)
    axes.set_xlim(past[0] - 0.5, future[-1] + margin)
    axes.set_ylabel(figures.with_units(index["title"], wording.shown_units(index["units"])))


def past_events(series: Summary, axes: Axes) -> None:
    """A series in this year's months, and in the same months of past events."""
    months = [timeline.parse_month(month) for month in series["months"]]
    now = _floats(series["values"])
    # A volume is near 1e14, and the margins leave no room for an offset above the axis.
    power = int(np.log10(np.nanmax(np.abs(now)))) if np.nanmax(np.abs(now)) >= 1e4 else 0
    colours = {side: iter(each) for side, each in EVENT_COLOURS.items()}
    axes.axhline(0, **GUIDE)
    axes.plot(months, now / 10.0**power, color=INK, linewidth=2.6, zorder=3, label="now")
    for event in series["events"]:
        values, colour = _floats(event["values"]) / 10.0**power, next(colours[event["category"]])
        axes.plot(months, values, color=colour, linewidth=1.1, label=event["label"])
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.22 * (high - low))
    figures.top_legend(axes, 3)
    ticks = months[2::3]
    axes.set_xticks(ticks, [timeline.period_label(month, 1).replace(" ", "\n") for month in ticks])
    units = wording.shown_units(series["units"])
    if power:
        units = f"10{str(power).translate(str.maketrans('0123456789', '⁰¹²³⁴⁵⁶⁷⁸⁹'))} {units}".strip()
    axes.set_ylabel(figures.with_units("Difference from normal", units))


def _observations(months: list[int], rows: list[Summary], forecast: tuple[int, float], axes: Axes) -> None:
    """A line through the observed seasons, and dots through the estimated ones to the forecast's first."""
    values, estimates = (_floats([row[key] for row in rows]) for key in ("value", "estimate"))
    either = np.fmax(values, estimates)
    known = np.flatnonzero(np.isfinite(either))
    known = known[known >= np.flatnonzero(np.isfinite(values)).max(initial=0)]
    bridge = [*np.take(months, known), forecast[0]], [*either[known], forecast[1]]
    axes.plot(*bridge, ":", color=ACCENT, linewidth=1.4)
    axes.plot(months, values, color=INK, linewidth=2, marker="o", markersize=2.5)
    axes.plot(months, estimates, "o", color=INK, markerfacecolor="white", markersize=4.5)


def _thresholds(index: Summary, axes: Axes) -> None:
    axes.axhline(0, **GUIDE)
    for side, sign, colour, align in (("above", 1, WARM, "bottom"), ("below", -1, COLD, "top")):
        level = sign * index["threshold"]
        axes.axhline(level, color=colour, **THRESHOLD)
        axes.annotate(
            wording.upper_first(index["categories"][side]), (0, level), (3, 2 * sign),
            axes.get_yaxis_transform(), "offset points", color=colour, fontsize=8, va=align,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
        )  # fmt: skip


def _floats(values: list[float | None]) -> np.ndarray:
    return np.array(values, dtype=float)
