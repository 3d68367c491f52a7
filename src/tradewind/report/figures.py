"""The style of every figure, the panels and sections that hold them, and the charts that pages share.

A function that draws takes its data first and the axes last, so that ``partial`` makes it a `Drawing`.
"""

import base64
import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from tradewind.prepare.episodes import spells
from tradewind.report import Summary

Drawing = Callable[[Axes], None]

HALF_WIDTH, FULL_WIDTH = 4.6, 9.6  # inches; on a phone, a half-width figure fills the screen
LARGE_WIDTH = 6.4  # of a figure that has a row to itself, and still fits a phone
LEAD_LABEL = "Lead (months)"
INK, MUTED, GREY, PALE_GREY, RULE = "#1b2733", "#5b6876", "#8a94a0", "#cfd5dc", "#c5ccd4"
WARM, COLD, PALE_WARM, PALE_COLD, ACCENT = "#c0392b", "#2166ac", "#f6b9a4", "#a9cdea", "#1f6f78"
PHASE_COLOURS = {-1: COLD, 0: GREY, 1: WARM}
GUIDE: dict[str, Any] = {"color": RULE, "linewidth": 0.8, "zorder": 1}  # for zero lines and diagonals
THRESHOLD: dict[str, Any] = {"linewidth": 0.8, "linestyle": (0, (4, 3))}
BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3}  # behind words on a map

_LINE_COLOURS = {
    "oscillator": "#d9822b",
    "reservoir": "#8e5bb5",
    "extended": "#c2477f",
    "extended-oscillator": "#e0b000",
    "longest": "#6b4f2a",
    "prior": "#2b8fd9",
    "linear": "#3f9142",
    "persistence": GREY,
    "climatology": "#b59a6a",
    "observed": MUTED,
}
_SPARE_COLOURS = ("#c2477f", "#2b8fd9", "#6b4f2a", "#7a8b1f", "#e0b000", INK, "#00a896")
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


class Panel(NamedTuple):
    """One figure and its caption. It takes half of the page's width unless it ``is_wide`` or ``is_large``."""

    caption: str
    draw: Drawing
    height: float = 2.6  # inches
    is_wide: bool = False
    is_large: bool = False

    @property
    def width(self) -> float:
        return FULL_WIDTH if self.is_wide else LARGE_WIDTH if self.is_large else HALF_WIDTH

    def image(self) -> str:
        return image(self.draw, self.width, self.height)


class Section(NamedTuple):
    """Panels under one heading. ``legend`` gives the colour of each label, if the panels share a legend."""

    title: str
    caption: str
    panels: list[Panel]
    legend: Mapping[str, str] | None = None


def image(draw: Drawing, width: float = HALF_WIDTH, height: float = 2.9) -> str:
    """A figure of that size in inches, as an SVG data URL."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")  # the browser sets the text
        figure = Figure((width, height))
        # Fixed margins: automatic layout would draw every figure twice.
        draw(figure.add_axes((0.76 / width, 0.5 / height, 1 - 0.94 / width, 1 - 0.62 / height)))
        svg, no_metadata = io.BytesIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(svg, format="svg", transparent=True, metadata=no_metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def colours(names: Sequence[str]) -> dict[str, str]:
    """A colour for each line. The first stands out, and built-in models keep their colour on every page."""
    first, *others = names
    spare = cycle(colour for colour in _SPARE_COLOURS if colour not in map(_LINE_COLOURS.get, others))
    return {first: ACCENT} | {name: _LINE_COLOURS.get(name) or next(spare) for name in others}


def with_units(label: str, units: str) -> str:
    """The label with its units in brackets, if it has any."""
    return f"{label} ({units})" if units else label


def short_label(name: object, length: int = 18) -> str:
    """A user's name for something, cut to fit a figure and without the characters that SVG forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= length else f"{text[: length - 1]}…"


def plot_lines(x: Any, lines: Mapping[str, Any], axes: Axes, *, first_width: float = 1.6) -> None:
    """One line for each name, with the first heavier and on top. A few points are each marked."""
    marker = "o" if len(x) < 10 else ""
    for name, colour in colours(list(lines)).items():
        weight: Any = {"linewidth": first_width, "zorder": 3} if colour == ACCENT else {"linewidth": 1.0}
        values = np.array(lines[name], dtype=float)
        axes.plot(x, values, color=colour, marker=marker, markersize=4, label=name, **weight)


def line_chart(x: Any, lines: Mapping[Any, Any], x_label: str, y_label: str, axes: Axes) -> None:
    """Lines with labelled axes. Where there are several, room is made above them for a legend."""
    plot_lines(x, lines, axes)
    axes.set(xlabel=x_label, ylabel=y_label)
    if len(lines) > 1:
        columns = 3 if axes.bbox.width < 6 * axes.figure.dpi else 6
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + 0.11 * (high - low) * math.ceil(len(lines) / columns))
        top_legend(axes, columns)


def top_legend(axes: Axes, columns: int = 5) -> None:
    """A compact legend along the top of the axes."""
    axes.legend(ncols=columns, loc="upper left", borderaxespad=0.1, columnspacing=1, handlelength=1.4)


def colour_bar(shown: Any, axes: Axes, **options: Any) -> Colorbar:
    """The scale of what is shown, with room on its right for the labels."""
    return axes.figure.colorbar(shown, ax=axes, pad=0.03, fraction=0.19, anchor=(0, 0.5), **options)


def line_panel(
    caption: str, x: Any, lines: Mapping[Any, Any], x_label: str, y_label: str, **layout: Any
) -> Panel:
    """A `line_chart` as a panel, whose ``height`` and ``is_wide`` may be given."""
    return Panel(caption, partial(line_chart, x, lines, x_label, y_label), **layout)


def band(x: Any, low: ArrayLike, high: ArrayLike, axes: Axes, *, alpha: float = 0.16) -> None:
    """Shade a range around the first line."""
    axes.fill_between(x, *np.array([low, high], dtype=float), color=ACCENT, alpha=alpha, linewidth=0)


def hatch(x: Sequence[int], is_marked: Sequence[bool], axes: Axes) -> None:
    """Hatch the columns that are marked, such as the leads with no skill."""
    for first, stop in spells(is_marked):
        left, right = x[first] - 0.5, x[stop - 1] + 0.5
        axes.axvspan(left, right, facecolor="none", edgecolor=PALE_GREY, hatch="///", linewidth=0)


def heat_map(x: Any, y: Any, values: Any, axes: Axes, *, limit: float = 1, colours: str = "BrBG") -> None:
    """Values on a diverging scale to ``±limit``."""
    is_large = np.size(values) > 300  # as shapes, that many cells would swell the page
    mesh = axes.pcolormesh(x, y, values, cmap=colours, vmin=-limit, vmax=limit, rasterized=is_large)
    colour_bar(mesh, axes).locator = MaxNLocator(4, symmetric=True, steps=[1, 2, 5, 10])


def reliability(curves: Mapping[str, tuple[str, Any, Any, Any]], axes: Axes) -> None:
    """A reliability diagram.

    Each category has a colour and three values for each bin: the mean forecast probability, the observed
    frequency, and the bin's share of all forecasts.
    """
    axes.plot([0, 1], [0, 1], **GUIDE)
    for category, (colour, probability, frequency, share) in curves.items():
        axes.plot(probability, frequency, color=colour, linewidth=1, label=category)
        axes.scatter(probability, frequency, 6 + 140 * share, color=colour, clip_on=False)
    axes.set(xlabel="Forecast probability", ylabel="Observed frequency", xlim=(0, 1), ylim=(0, 1))
    axes.legend()


def gain_chart(gains: Mapping[str, np.ndarray], axes: Axes) -> None:
    """One row for each difference in correlation, which comes with its lower and upper limit."""
    gain, low, high = np.transpose(list(gains.values()))
    axes.axvline(0, **GUIDE)
    axes.hlines(list(gains), low, high, color=ACCENT)
    axes.plot(gain, list(gains), "o", color=ACCENT)
    axes.invert_yaxis()
    axes.set_xlabel("Gain in correlation")
    axes.set_position((0.38, 0.18, 0.58, 0.78))


def skill_images(
    track_record: Summary, units: str, lacks_skill: Sequence[bool] = (), lead_label: str = LEAD_LABEL
) -> dict[str, str]:
    """Each model's ``correlation`` and ``rmse`` by lead, hatched at the leads that lack skill.

    A score that there were too few starts to compute is left out.
    """
    labels = {"correlation": "Correlation", "rmse": with_units("RMS error", units)}
    return {
        score: image(partial(_skill_by_lead, track_record, score, (lead_label, label), lacks_skill))
        for score, label in labels.items()
        if any(value is not None for model in track_record["models"].values() for value in model[score])
    }


def _skill_by_lead(
    track: Summary, score: str, labels: tuple[str, str], lacks_skill: Sequence[bool], axes: Axes
) -> None:
    leads, first = track["leads"], next(iter(track["models"].values()))
    lines = {name: scores[score] for name, scores in track["models"].items()}
    if score == "correlation" and "climatology" in list(lines)[1:]:
        del lines["climatology"]  # it hardly varies, so its correlation is noise
    hatch(leads, lacks_skill, axes)
    band(leads, first[f"{score}_low"], first[f"{score}_high"], axes)
    plot_lines(leads, lines, axes, first_width=2.6)
    if "same_start_month" in track:
        same_month = np.array(track["same_start_month"][score], dtype=float)
        axes.plot(leads, same_month, color=ACCENT, linewidth=1.3, linestyle=(0, (4, 2)))
    axes.axhline(0, **GUIDE)
    if score == "correlation":
        axes.set_ylim(max(axes.get_ylim()[0], -0.4), 1)
    axes.set(xlabel=labels[0], ylabel=labels[1], xticks=leads[:: max(len(leads) // 6, 1)])
    axes.margins(x=0.02)
