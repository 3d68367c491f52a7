"""The figures of a tercile forecast: the map of the likeliest tercile, ROC curves and reliability.

Each function returns a `Panel`. ``quantity`` is "rain", "temperature" or "other", and chooses the colours.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from tradewind.evaluate.terciles import CATEGORIES
from tradewind.prepare import Box
from tradewind.report import maps, place_names, tiling
from tradewind.report.figures import GUIDE, INK, MUTED, RULE, Panel, short_label

CATEGORY_LABELS = ("Below normal", "Near normal", "Above normal")
STEPS = (40, 45, 50, 60, 70)  # percent, where each shade begins; a tercile under the first does not stand out
DRY, HATCH = "#f7d9e3", "#6b7682"
MIN_BIN_SHARE = 0.002  # of the forecasts, for a bin to be drawn in the reliability diagram
MAX_BAR_NAMES = 40

_GREYS = ("#dcdcdc", "#c4c4c4", "#a8a8a8", "#888888", "#666666")
_BROWNS = ("#f6e3b4", "#e8c880", "#d4a452", "#b5782b", "#8f5614")
_GREENS = ("#d3eec6", "#a1d99b", "#62bb6d", "#2f9a50", "#14753a")
_BLUES = ("#d0e3f4", "#9ecae1", "#5fa5d3", "#357fc0", "#1c5ca3")
_REDS = ("#fdd9c6", "#fcae8f", "#f4785a", "#dc4434", "#b01f1f")
_WHITE, _DRY, _NO_FORECAST = range(3 * len(STEPS), 3 * len(STEPS) + 3)  # the classes after the shades


def shades(quantity: str) -> tuple[tuple[str, ...], ...]:
    """Each tercile's colours, from pale to deep."""
    return (_BROWNS, _GREYS, _GREENS) if quantity == "rain" else (_BLUES, _GREYS, _REDS)


def category_colours(quantity: str) -> list[str]:
    """One colour for each tercile, for lines and bars."""
    return [each[3] for each in shades(quantity)]


def tercile_map(
    probability: xr.DataArray,
    is_dry: xr.DataArray | None = None,
    is_unskilful: xr.DataArray | None = None,
    *,
    quantity: str = "rain",
    caption: str = "",
    titles: Sequence[str] | None = None,
    boxes: Mapping[str, Box] | None = None,
    is_large: bool = True,
) -> Panel:
    """The likeliest tercile at each place, shaded by its probability, with a key.

    ``probability`` is in percent, by ``category`` and on a grid or at stations. With one more dimension,
    such as the lead, there is a map for each of its values, under ``titles``. ``is_dry`` and ``is_unskilful``
    mark places where they are true or 1, and may have that dimension too. ``boxes`` are outlined and named.
    A single map takes half of the page's width unless it ``is_large``. Stations without coordinates get bars.
    """
    space = ("station",) if "station" in probability.dims else ("lat", "lon")
    others = [dim for dim in probability.dims if dim not in ("category", *space)]
    odds = probability.sel(category=CATEGORIES).transpose("category", *others, *space)
    first = odds.isel(category=0, drop=True)
    layout = first.isel(dict.fromkeys(others, 0), drop=True)

    def marked(mask: xr.DataArray | None) -> np.ndarray:
        is_marked = xr.zeros_like(first, bool) if mask is None else (mask == 1).broadcast_like(first)
        return is_marked.transpose(*first.dims).values.reshape(-1, *layout.shape)

    values = odds.values.reshape(3, -1, *layout.shape)
    count = values.shape[1]
    if titles is None:
        titles = [f"{dim} {each}".capitalize() for dim in others for each in odds[dim].values if count > 1]
    classes = _classes(values, marked(is_dry))
    is_hatched = marked(is_unskilful) & (classes < _DRY)
    drawing = _Maps(layout, values, classes, is_hatched, quantity, list(titles) or [""], boxes or {})
    panel = Panel(caption or drawing.caption, drawing, is_wide=count > 1, is_large=is_large)
    return panel._replace(height=drawing.height(panel.width))


def roc_chart(scores: xr.Dataset, *, quantity: str = "rain", caption: str = "") -> Panel:
    """The ROC curves of one model, from its ``hit_rate``, ``false_alarm_rate`` and ``mean_roc_area``."""
    caption = caption or (
        "ROC curves, with their areas in the legend. The further a curve bows above the diagonal, the better "
        "the odds tell that tercile’s seasons from the others. An area of 0.5 is no skill, and 1 is perfect."
    )
    return Panel(caption, partial(_roc, scores, quantity), height=3.6)


def reliability_chart(scores: xr.Dataset, *, quantity: str = "rain", caption: str = "") -> Panel:
    """One model's ``observed_frequency`` against its ``stated_probability``, over its ``bin_share``."""
    caption = caption or (
        "Reliability. On the diagonal, a tercile came as often as the odds said. The bars show how often "
        "such odds were given, and a dot with a short bar rests on few forecasts."
    )
    return Panel(caption, partial(_reliability, scores, quantity), height=3.6)


def _classes(odds: np.ndarray, is_dry: np.ndarray) -> np.ndarray:
    """Each place's position in the list of colours. The odds are rounded as the tables round them."""
    known = np.nan_to_num(odds)
    step = np.digitize(known.max(axis=0).round(), STEPS) - 1
    return np.select(
        [is_dry, np.isnan(odds).any(axis=0), step < 0],
        [_DRY, _NO_FORECAST, _WHITE],
        known.argmax(axis=0) * len(STEPS) + step,
    )


@dataclass(frozen=True)
class _Maps:
    """Draws maps of the places in ``layout``. ``classes`` and ``is_unskilful`` have a row for each map."""

    layout: xr.DataArray
    odds: np.ndarray
    classes: np.ndarray
    is_unskilful: np.ndarray
    quantity: str
    titles: Sequence[str]
    boxes: Mapping[str, Box]

    @property
    def caption(self) -> str:
        if maps.has_places(self.layout):
            return "The likeliest tercile at each place, shaded by its probability."
        words = "The odds of each tercile, in percent. The stations have no coordinates, so there is no map."
        if self.layout.size > MAX_BAR_NAMES:
            words += " They are sorted by their odds, and only some are named."
        return words

    @property
    def colours(self) -> list[str]:
        no_forecast = "#e6f0f7" if self.quantity == "rain" else "#f3efe2"
        return [*(shade for each in shades(self.quantity) for shade in each), "#ffffff", DRY, no_forecast]

    def height(self, width: float) -> float:
        return self._tiling(width).height + self._key_height

    def __call__(self, axes: Axes) -> None:
        figure: Any = axes.figure
        width, height = figure.get_size_inches()
        tiles = self._tiling(width)
        for k, tile in enumerate(tiles.axes(axes)):
            if maps.has_places(self.layout):
                self._map(k, tiles.wide, tile)
            else:
                self._bars(k, tile)
        share = min(width - 0.3, 5.6) / width
        self._key(figure.add_axes(((1 - share) / 2, 0, share, self._key_height / height)))

    @property
    def _key_height(self) -> float:
        return 0.95 if maps.has_places(self.layout) else 0.5

    def _tiling(self, width: float) -> tiling.Tiling:
        if maps.has_places(self.layout):
            return maps.tiles_for(self.layout, self.titles, width, right=0.2)
        tiles = tiling.fitted(self.titles, 0.1, width, (1.5, 0.2), most_columns=4)
        return tiles._replace(tall=0.2 * min(self.layout.size, MAX_BAR_NAMES) + 0.1)

    def _map(self, k: int, wide: float, axes: Axes) -> None:
        extent = maps.extent_of(self.layout)
        axes.set(xlim=extent[:2], ylim=extent[2:])
        maps.add_coasts(axes, maps.aspect_of(extent))
        if "station" in self.layout.dims:
            self._stations(k, wide, axes)
        else:
            pixels = self._pixels(k, round(maps.PIXELS_PER_INCH * wide))
            axes.imshow(pixels, origin="lower", extent=extent, interpolation="none", aspect=axes.get_aspect())
        for name, box in self.boxes.items():
            maps.outline_box(box, axes, name)

    def _pixels(self, k: int, across: int) -> np.ndarray:
        """The grid as an image with its hatching, whose cost does not grow with the number of cells."""
        extent = maps.extent_of(self.layout)
        shape = max(round(across * maps.shape_of(extent)), 1), across
        cells = maps.cells_under_pixels(self.layout, shape)
        classes = self.classes[k][cells]
        is_stripe = np.subtract.outer(np.arange(shape[0]), np.arange(across)) % 14 < 2
        is_deep = classes % len(STEPS) >= len(STEPS) - 2  # grey stripes would not show there
        classes = np.where(self.is_unskilful[k][cells] & is_stripe, np.where(is_deep, _WHITE, -1), classes)
        return np.round(255 * to_rgba_array([*self.colours, HATCH])).astype(np.uint8)[classes]

    def _stations(self, k: int, wide: float, axes: Axes) -> None:
        lon, lat = maps.places(self.layout)
        is_shown = np.isfinite(lon + lat) & (self.classes[k] != _NO_FORECAST)
        is_crossed = is_shown & self.is_unskilful[k]
        diameter = float(np.clip(22 * wide / np.sqrt(self.layout.size), 3.5, min(11, 3.2 * wide)))
        colours = np.array(self.colours)[self.classes[k][is_shown]]
        axes.scatter(lon[is_shown], lat[is_shown], diameter**2, colours, edgecolors=INK, lw=0.4, zorder=3)
        axes.scatter(lon[is_crossed], lat[is_crossed], diameter**2 / 2, INK, marker="x", lw=0.5, zorder=3)
        if k == 0:
            names = maps.station_names(self.layout)[is_shown].tolist()
            place_names.write(names, lon[is_shown], lat[is_shown], diameter / 2, axes)

    def _bars(self, k: int, axes: Axes) -> None:
        """A bar of three odds for each station. Too many to name are sorted by their first forecast."""
        count, lean = self.layout.size, self.odds[0, 0] - self.odds[2, 0]
        order = np.arange(count) if count <= MAX_BAR_NAMES else np.argsort(lean, kind="stable")
        rows, is_dry = np.arange(count), self.classes[k, order] == _DRY
        odds = np.where(is_dry, 0, np.nan_to_num(self.odds[:, k, order]))
        colours = [each[1] for each in shades(self.quantity)]
        for values, ends, colour in zip(odds, odds.cumsum(axis=0), colours, strict=True):
            if count > MAX_BAR_NAMES:
                axes.fill_betweenx(rows, ends - values, ends, step="mid", color=colour, linewidth=0)
                continue
            axes.barh(rows, values, 0.8, ends - values, color=colour)
            for row in np.flatnonzero(values >= 10).tolist():
                middle = ends[row] - values[row] / 2
                axes.text(middle, row, f"{values[row]:.0f}", size=7, color=INK, ha="center", va="center")
        axes.barh(rows[is_dry], 100, 0.8, color=DRY)
        crossed = rows[self.is_unskilful[k, order]]
        axes.scatter(np.full(len(crossed), 102.5), crossed, 14, INK, marker="x", lw=0.5)
        named = rows[:: math.ceil(count / MAX_BAR_NAMES)]
        axes.set_yticks(named, [short_label(name) for name in maps.station_names(self.layout)[order[named]]])
        axes.set(xlim=(0, 105), ylim=(count - 0.4, -0.6))
        axes.set_xticks([100 / 3, 200 / 3], ["⅓", "⅔"])

    def _key(self, axes: Axes) -> None:
        """The three colour bars, and under them a legend of whatever else is on the maps."""
        axes.set(xlim=(0, 3), ylim=(0, 1))
        axes.set_axis_off()
        swatch = partial(Patch, edgecolor=MUTED, linewidth=0.4)
        entries: dict[str, Any] = {}
        if maps.has_places(self.layout):
            for k, colours in enumerate(shades(self.quantity)):
                lefts = k + 0.08 + 0.168 * np.arange(len(STEPS))
                axes.bar(lefts, 0.14, 0.168, 0.62, align="edge", color=colours)
                axes.text(k + 0.5, 0.82, f"{CATEGORY_LABELS[k]} (%)", size=8, color=INK, ha="center")
                for left, step in zip(lefts, STEPS, strict=True):
                    axes.text(left, 0.58, str(step), size=7, ha="center", va="top")
            entries[f"No tercile reaches {STEPS[0]}%"] = swatch(facecolor="white")
        else:
            for label, colours in zip(CATEGORY_LABELS, shades(self.quantity), strict=True):
                entries[label] = swatch(facecolor=colours[1])
        is_grid = "station" not in self.layout.dims
        if self.is_unskilful.any():
            hatched = swatch(facecolor="white", hatch="/////")
            crossed = Line2D([], [], color=INK, marker="x", markeredgewidth=0.6, linestyle="")
            entries["No skill in past years"] = hatched if is_grid else crossed
        if (self.classes == _DRY).any():
            entries["Dry season"] = swatch(facecolor=DRY)
        if is_grid and (self.classes == _NO_FORECAST).any():
            entries["No forecast"] = swatch(facecolor=self.colours[_NO_FORECAST])
        columns = 5 if axes.bbox.width > 5 * axes.figure.dpi else 2
        spacing = {"columnspacing": 1.1, "handlelength": 1.3, "handletextpad": 0.5, "labelspacing": 0.2}
        axes.legend(entries.values(), entries, ncols=columns, loc="lower center", borderaxespad=0, **spacing)


def _roc(scores: xr.Dataset, quantity: str, axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], **GUIDE)
    for category, label, colour in zip(CATEGORIES, CATEGORY_LABELS, category_colours(quantity), strict=True):
        own = scores[["false_alarm_rate", "hit_rate", "mean_roc_area"]].sel(category=category)
        if np.isfinite(area := own["mean_roc_area"].item()):
            x, y = (np.sort([0, *own[name].values, 1]) for name in ("false_alarm_rate", "hit_rate"))
            axes.plot(x, y, color=colour, linewidth=1.5, label=f"{label}: {area:.2f}")
    axes.set(xlabel="False-alarm rate", ylabel="Hit rate", xlim=(0, 1), ylim=(0, 1))
    if len(axes.lines) > 1:
        axes.legend(loc="lower right")


def _reliability(scores: xr.Dataset, quantity: str, axes: Axes) -> None:
    left, bottom, width, height = axes.get_position().bounds
    axes.set_position((left, bottom + 0.27 * height, width, 0.73 * height))
    sharpness = axes.figure.add_axes((left, bottom, width, 0.21 * height))
    axes.plot([0, 1], [0, 1], **GUIDE)
    axes.axhline(1 / 3, color=RULE, linewidth=0.8, linestyle=":", zorder=1)
    for k, colour in enumerate(category_colours(quantity)):
        share, stated, observed = (
            scores[name].sel(category=CATEGORIES[k]).values
            for name in ("bin_share", "stated_probability", "observed_frequency")
        )
        is_used, bins = share > MIN_BIN_SHARE, len(share)
        stated, observed = stated[is_used], observed[is_used]
        axes.plot(stated, observed, color=colour, linewidth=1, label=CATEGORY_LABELS[k])
        axes.scatter(stated, observed, 6 + 100 * share[is_used], color=colour, clip_on=False)
        middles = (np.arange(bins) + 0.23 + 0.27 * k) / bins
        sharpness.bar(middles[share > 0], share[share > 0], 0.27 / bins, color=colour)
    axes.set(ylabel="Observed frequency", xlim=(0, 1), ylim=(0, 1), xticks=[])
    axes.legend(loc="upper left")
    sharpness.set(xlabel="Forecast probability", ylabel="Share", xlim=(0, 1))
    sharpness.locator_params(axis="y", nbins=2)
    for axis in (axes.yaxis, sharpness.xaxis, sharpness.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
