"""Maps of fields and of stations."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from tradewind.prepare import Box
from tradewind.prepare.regions import latitude_label, longitude_label
from tradewind.report import outlines, tiling
from tradewind.report.figures import (
    BACKING,
    FULL_WIDTH,
    GUIDE,
    HALF_WIDTH,
    INK,
    MUTED,
    Panel,
    colour_bar,
    short_label,
)
from tradewind.report.outlines import Extent

WARM_COLD, DRY_WET = "RdBu_r", "BrBG"  # the diverging scales
DRY, WET = "dry", "wet"  # the halves of the scale for rain
MASKED = "#d9dde2"
MAX_STATION_NAMES = 30
CAPITAL_WIDTH = 0.08  # inches, in a station's name under its bar
MAX_BARS = 60  # more stations are drawn as lines, which is much quicker
MAX_DOTS_ACROSS = 60  # a finer grid shows the dots of only some cells
BOX_COLOUR = "#7b2d8e"
PIXELS_PER_INCH = 180  # of an image that has more detail than its cells
OUTLINE_STEPS = 60  # to the inch; finer detail would only swell the page
_OUTLINE_COLOURS = {"shores": "#456a85", "borders": INK}


def map_panel(caption: str, field: xr.DataArray, **options: Any) -> Panel:
    """A map as a panel, as tall as its shape asks. The options are those of `draw`."""
    panel = Panel(caption, partial(draw, field, **options))
    if not has_places(field):
        return panel
    return panel._replace(height=float(np.clip(0.62 + 2.95 * shape_of(extent_of(field)), 1.7, 3.5)))


def panels_on_one_scale(
    caption: str, fields: Mapping[str, xr.DataArray], dots: xr.DataArray | None = None, **options: Any
) -> list[Panel]:
    """A map for each title, in one figure with one colour scale. The options are those of `draw`.

    ``dots`` mark the first map only. Stations without coordinates get a figure of bars for each title.
    """
    options = {"limit": max(map(colour_limit, fields.values())) or 1.0} | options
    first, each_dots = next(iter(fields.values())), [dots, *[None] * (len(fields) - 1)]
    if not has_places(first):
        return [
            map_panel(f"{title}: {caption}", field, dots=own_dots, **options)
            for (title, field), own_dots in zip(fields.items(), each_dots, strict=True)
        ]
    is_wide = len(fields) > 2
    tiles = tiles_for(first, list(fields), FULL_WIDTH if is_wide else HALF_WIDTH, right=0.8)

    def draw_all(axes: Axes) -> None:
        for tile, field, own_dots in zip(tiles.axes(axes), fields.values(), each_dots, strict=True):
            shown = _map(field, tile, dots=own_dots, **options)
        figure: Any = axes.figure
        (width, height), top = figure.get_size_inches(), axes.get_position()
        left = top.x0 + tiles.columns * (tiles.wide + tiling.GAP) / width
        tall = min(tiles.height - tiling.TICKS - tiling.TITLE, 2.2) / height
        _label_scale(figure.colorbar(shown, cax=figure.add_axes((left, top.y1 - tall, 0.11 / width, tall))))

    return [Panel(caption, draw_all, tiles.height, is_wide)]


def tiles_for(field: xr.DataArray, titles: Sequence[str], width: float, right: float) -> tiling.Tiling:
    """The layout of several maps of a field's area, in a figure of that width with that right margin."""
    shape = shape_of(extent_of(field))
    narrowest = 3.4 if shape < 0.45 else 2.3 if shape < 0.6 else 1.5  # inches
    most_columns = int(np.clip((width - 0.6 - right) // narrowest, 1, 4))
    return tiling.fitted(titles, shape, width, (0.6, right), most_columns)


def colour_limit(field: xr.DataArray) -> float:
    """Where the colour scale ends: short of the largest values, which would wash out the rest."""
    return float(np.quantile(np.nan_to_num(np.abs(field.values)), 0.995))


def draw(field: xr.DataArray, axes: Axes, **options: Any) -> None:
    """Draw a grid or stations, with a colour bar. Stations without coordinates are drawn as bars.

    The scale has the ``colours`` of that name. It runs ``limit`` to either side of any ``centre`` if it is
    diverging, and otherwise from zero to ``limit``. ``dots`` is true where a cell is to be marked, ``box`` is
    outlined, and ``shades_gaps`` makes missing cells grey.
    """
    if (shown := _map(field, axes, **options)) is not None:
        _label_scale(colour_bar(shown, axes, aspect=14, shrink=0.9))


def _map(
    field: xr.DataArray,
    axes: Axes,
    *,
    limit: float | None = None,
    centre: float = 0,
    colours: str = WARM_COLD,
    dots: xr.DataArray | None = None,
    box: Box | None = None,
    shades_gaps: bool = False,
) -> Any:
    """Returns what a colour bar should explain, or None for bars."""
    limit = limit or colour_limit(field - centre) or 1.0
    scale: dict[str, Any] = {
        "cmap": _colour_map(colours).with_extremes(bad=MASKED if shades_gaps else "none"),
        "norm": Normalize(centre - limit if colours in (WARM_COLD, DRY_WET) else 0, centre + limit),
    }
    if not has_places(field):
        _station_bars(field, axes, scale["cmap"](scale["norm"](field.values)), dots, centre)
        return None
    (lon, lat), extent = places(field), extent_of(field)
    if field.ndim == 1:
        size = float(np.clip(axes.bbox.width**2 / 25 / field.size, 6, 50))
        edges: dict[str, Any] = {"edgecolors": MUTED, "linewidths": 0.3, "zorder": 3}
        shown: Any = axes.scatter(lon, lat, size, field.values, plotnonfinite=shades_gaps, **edges, **scale)
    else:
        # An image is quicker to draw than a mesh. It needs extra pixels only if the spacing is uneven.
        is_even = all(np.allclose(np.diff(np.sort(each), 2), 0, atol=1e-3) for each in (lon, lat))
        shape = (len(lat), len(lon)) if is_even else (6 * len(lat), 6 * len(lon))
        pixels = field.values[cells_under_pixels(field, shape)]
        shown = axes.imshow(pixels, origin="lower", extent=extent, interpolation="none", **scale)
    if dots is not None:
        step = 1 + max(field.shape) // MAX_DOTS_ACROSS if field.ndim == 2 else 1
        x, y = (lon, lat) if field.ndim == 1 else np.meshgrid(lon[::step], lat[::step])
        is_marked = dots.values[(slice(None, None, step),) * field.ndim]
        axes.plot(x[is_marked], y[is_marked], ".", color=INK, markersize=1.5, markeredgewidth=0, zorder=4)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    add_coasts(axes, aspect_of(extent), box)
    return shown


def _label_scale(bar: Colorbar) -> None:
    bar.locator = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10])
    bar.ax.yaxis.set_major_formatter(lambda value, _: f"{value:.3g}".replace("-", "−"))
    bar.ax.tick_params(labelsize=8)
    bar.ax.xaxis.set_visible(False)


def has_places(field: xr.DataArray) -> bool:
    """Whether a field can be drawn as a map, which stations without coordinates cannot."""
    return "lat" in field.coords and bool(np.isfinite(field["lat"].values).any())


def places(field: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """The longitudes and latitudes. Longitudes run east from the widest gap, so they have no jump."""
    lon, lat = field["lon"].values.astype(float), field["lat"].values.astype(float)
    if "lon" in field.dims and np.diff(np.sort(lon)).max(initial=0) <= max(360 - np.ptp(lon), 30):
        return lon, lat
    around = np.sort(lon[np.isfinite(lon)] % 360)
    gaps = np.diff(around, prepend=around[-1] - 360)
    west = around[np.argmax(gaps > 0.99 * gaps.max())]
    return (lon - west + 1e-6) % 360 + west - 1e-6, lat


def extent_of(field: xr.DataArray) -> Extent:
    """The edges of a grid's outer cells, or of an area with room around the stations."""
    lon, lat = places(field)
    spans = [np.nanmax(each) - np.nanmin(each) for each in (lon, lat)]
    if "lon" in field.dims:
        step = max(span / max(len(each) - 1, 1) for span, each in zip(spans, (lon, lat), strict=True)) or 1
        x, y = (np.ptp(each) / (len(each) - 1) / 2 if len(each) > 1 else step / 2 for each in (lon, lat))
    else:
        x, y = (max(0.1 * max(spans), (0.7 * max(spans) - span) / 2, 0.6, 1.5 - span) for span in spans)
        x, y = min(x, 180 - spans[0] / 2), min(y, 12)
    return np.nanmin(lon) - x, np.nanmax(lon) + x, max(np.nanmin(lat) - y, -90), min(np.nanmax(lat) + y, 90)


def aspect_of(extent: Extent) -> float:
    """How much longer a degree of latitude is than one of longitude, in the middle of the map."""
    return float(1 / np.cos(np.radians(np.clip(np.mean(extent[2:]), -65, 65))))


def shape_of(extent: Extent) -> float:
    """A map's height over its width."""
    west, east, south, north = extent
    return aspect_of(extent) * (north - south) / (east - west)


def add_coasts(axes: Axes, aspect: float, box: Box | None = None) -> None:
    """Put coasts, borders, a frame and degrees around what has been drawn."""
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    inches = axes.bbox.width / axes.figure.dpi
    for name, points in outlines.within((west, east, south, north), round(OUTLINE_STEPS * inches)).items():
        axes.plot(*points.T, color=_OUTLINE_COLOURS[name], linewidth=0.6 if inches > 3 else 0.4)
    axes.set(xlim=(west, east), ylim=(south, north), aspect=aspect)
    if box:
        outline_box(box, axes)
    label_longitudes(axes)
    label_latitudes(axes)
    axes.spines[["top", "right"]].set_visible(True)


def outline_box(box: Box, axes: Axes, name: str = "") -> None:
    """Draw the edge of a box on a map, with any name inside its north-west corner."""
    (west, east), north = axes.get_xlim(), axes.get_ylim()[1]
    for left in box.west + np.array([-360, 0, 360]):
        if left < east and left + box.width > west:
            edge = Rectangle((left, box.south), box.width, box.north - box.south, fill=False)
            axes.add_artist(edge).set(edgecolor=BOX_COLOUR, linewidth=1.1, zorder=2.5)
            if name:
                corner = max(left, west), min(box.north, north)
                style: dict[str, Any] = {"size": 8, "color": BOX_COLOUR, "va": "top", "bbox": BACKING}
                axes.annotate(short_label(name, 24), corner, (3, -3), textcoords="offset points", **style)


def cells_under_pixels(field: xr.DataArray, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """The index that makes an image of a grid's ``(lat, lon)``, from the south-west, whatever its spacing."""
    (west, east, south, north), (lon, lat) = extent_of(field), places(field)
    nearest = []
    for centres, first, last, count in ((lat, south, north, shape[0]), (lon, west, east, shape[1])):
        order, pixels = np.argsort(centres), first + (last - first) * (np.arange(count) + 0.5) / count
        nearest.append(order[np.searchsorted((centres[order][1:] + centres[order][:-1]) / 2, pixels)])
    return np.ix_(*nearest)


def station_names(field: xr.DataArray | xr.Dataset) -> np.ndarray:
    """The stations' names, or their identifiers where they have none."""
    identifiers = field["station"].values.astype(str)
    if "station_name" not in field.coords:
        return identifiers
    names = field["station_name"].values.astype(str)
    return np.where(np.isin(names, ["", "nan"]), identifiers, names)


def label_longitudes(axes: Axes) -> None:
    """Mark the horizontal axis in degrees east and west."""
    inches = axes.bbox.width / axes.figure.dpi
    axes.xaxis.set_major_locator(MaxNLocator(int(np.clip(1.6 * inches, 2, 5)), steps=[1, 2, 3, 6, 9, 10]))
    axes.xaxis.set_major_formatter(lambda x, _: longitude_label(x) if x % 180 else longitude_label(x)[:-1])


def label_latitudes(axes: Axes) -> None:
    """Mark the vertical axis in degrees north and south."""
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 5, 6, 10]))
    axes.yaxis.set_major_formatter(lambda y, _: latitude_label(y) if y else "0°")


def _colour_map(name: str) -> Colormap:
    if name in (DRY, WET):
        return ListedColormap(colormaps[DRY_WET](np.linspace(0.5, 1 if name == WET else 0, 128)))
    return colormaps[name]


def _station_bars(
    field: xr.DataArray, axes: Axes, colours: np.ndarray, dots: xr.DataArray | None, centre: float
) -> None:
    positions = np.arange(field.size)
    if field.size > MAX_BARS:
        axes.vlines(positions, centre, field.values, colours.tolist(), linewidth=max(200 / field.size, 0.5))
    else:
        axes.bar(positions, field.values - centre, 0.7, centre, color=colours, edgecolor=MUTED, linewidth=0.3)
    axes.axhline(centre, **GUIDE)
    if dots is not None:
        axes.scatter(positions[dots.values], field.values[dots.values], 8, color=INK, linewidths=0)
    named = positions[:: 1 + field.size // MAX_STATION_NAMES]
    names = [short_label(name, 14) for name in station_names(field)[named]]
    is_crowded = len(names) * max(map(len, names)) > 50
    axes.set_xticks(named, names, rotation=90 if is_crowded else 0, size=7, parse_math=False)
    if is_crowded:
        left, bottom, width, height = axes.get_position().bounds
        figure: Any = axes.figure
        room = (0.15 + CAPITAL_WIDTH * max(map(len, names))) / figure.get_size_inches()[1]
        rise = float(np.clip(room - bottom, 0, 0.6 * height))
        axes.set_position((left, bottom + rise, width, height - rise))
    axes.set_xlim(-0.7, field.size - 0.3)
