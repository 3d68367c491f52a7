"""Maps of fields and of stations. The coastlines come from Natural Earth and ship with the package."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from tradewind.prepare import Box
from tradewind.prepare.regions import latitude_label, longitude_label
from tradewind.report.figures import GUIDE, INK, MUTED, Panel, colour_bar

WARM_COLD, DRY_WET = "RdBu_r", "BrBG"  # the diverging scales
DRY, WET = "dry", "wet"  # the halves of the scale for rain
MASKED = "#d9dde2"
MAX_STATION_NAMES = 30


def map_panel(caption: str, field: xr.DataArray, **options: Any) -> Panel:
    """A map as a panel, as tall as its shape asks. The options are those of `draw`."""
    panel = Panel(caption, partial(draw, field, **options))
    if "lat" not in field.coords:
        return panel
    tall, wide = (max(float(field[axis].max() - field[axis].min()), 1) for axis in ("lat", "lon"))
    return panel._replace(height=float(np.clip(0.62 + 2.95 * _aspect(field) * tall / wide, 1.7, 3.5)))


def panels_on_one_scale(fields: Mapping[str, xr.DataArray], **options: Any) -> list[Panel]:
    """A map for each caption, all with the same colour scale."""
    limit = max(map(colour_limit, fields.values()))
    return [map_panel(caption, field, limit=limit, **options) for caption, field in fields.items()]


def colour_limit(field: xr.DataArray) -> float:
    """Where the colour scale ends: short of the largest values, which would wash out the rest."""
    return float(np.quantile(np.nan_to_num(np.abs(field.values)), 0.995))


def draw(
    field: xr.DataArray,
    axes: Axes,
    *,
    limit: float | None = None,
    colours: str = WARM_COLD,
    dots: xr.DataArray | None = None,
    box: Box | None = None,
    shades_gaps: bool = False,
) -> None:
    """Draw a grid or stations. Stations without coordinates are drawn as bars.

    A diverging scale runs to ``±limit``, and any other from zero to ``limit``. ``dots`` is true where a cell
    is to be marked, ``box`` is outlined, and ``shades_gaps`` makes missing cells grey.
    """
    limit = limit or colour_limit(field) or 1.0
    scale: dict[str, Any] = {
        "cmap": _colour_map(colours).with_extremes(bad=MASKED if shades_gaps else "none"),
        "norm": Normalize(-limit if colours in (WARM_COLD, DRY_WET) else 0, limit),
    }
    if "lat" not in field.coords:
        _station_bars(field, axes, scale["cmap"](scale["norm"](field.values)), dots)
        return
    lat, lon = field["lat"].values, field["lon"].values
    if field.ndim == 1:
        first = lon[np.isfinite(lon)][0]
        lon = (lon - first + 180) % 360 - 180 + first
        shown: Any = axes.scatter(
            lon, lat, 28, field.values, edgecolors=MUTED, linewidths=0.3, plotnonfinite=shades_gaps, **scale
        )
    else:
        shown = axes.pcolormesh(lon, lat, field.values, rasterized=True, **scale)
    if dots is not None:
        x, y = (lon, lat) if field.ndim == 1 else np.meshgrid(lon, lat)
        axes.scatter(x[dots.values], y[dots.values], 0.8, color=INK, linewidths=0, rasterized=True)
    add_coasts(axes, _aspect(field), box)
    bar = colour_bar(shown, axes, aspect=14, shrink=0.9)
    bar.ax.yaxis.set_major_formatter(lambda value, _: f"{value:.3g}".replace("-", "−"))


def add_coasts(axes: Axes, aspect: float, box: Box | None = None) -> None:
    """Put coastlines, a frame and degrees around what has been drawn."""
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    for turn in (-360, 0, 360):
        x, y = _coasts()[:, 0] + turn, _coasts()[:, 1]
        is_near = (x > west - 15) & (x < east + 15) & (y > south - 15) & (y < north + 15)
        axes.plot(np.where(is_near, x, np.nan), y, color=INK, linewidth=0.5)
        if box:
            corner, tall = (box.west + turn, box.south), box.north - box.south
            axes.add_patch(Rectangle(corner, box.width, tall, fill=False, edgecolor="#7b2d8e", linewidth=1.2))
    axes.set(xlim=(west, east), ylim=(south, north), aspect=aspect)
    label_longitudes(axes)
    label_latitudes(axes)
    axes.spines[["top", "right"]].set_visible(True)


def label_longitudes(axes: Axes) -> None:
    """Mark the horizontal axis in degrees east and west."""
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 3, 6, 9, 10]))
    axes.xaxis.set_major_formatter(lambda x, _: longitude_label(x) if x % 180 else longitude_label(x)[:-1])


def label_latitudes(axes: Axes) -> None:
    """Mark the vertical axis in degrees north and south."""
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 5, 6, 10]))
    axes.yaxis.set_major_formatter(lambda y, _: latitude_label(y) if y else "0°")


@cache
def _coasts() -> np.ndarray:
    return np.load(Path(__file__).with_name("coastlines.npy"))


def _aspect(field: xr.DataArray) -> float:
    """How much longer a degree of latitude is than one of longitude, in the middle of the map."""
    return float(1 / np.cos(np.radians(np.clip(np.nanmean(field["lat"].values), -65, 65))))


def _colour_map(name: str) -> Colormap:
    if name in (DRY, WET):
        return ListedColormap(colormaps[DRY_WET](np.linspace(0.5, 1 if name == WET else 0, 128)))
    return colormaps[name]


def _station_bars(field: xr.DataArray, axes: Axes, colours: np.ndarray, dots: xr.DataArray | None) -> None:
    positions = np.arange(field.size)
    axes.bar(positions, field.values, 0.7, color=colours, edgecolor=MUTED, linewidth=0.3)
    axes.axhline(0, **GUIDE)
    if dots is not None:
        axes.scatter(positions[dots.values], field.values[dots.values], 8, color=INK, linewidths=0)
    named = positions[:: 1 + field.size // MAX_STATION_NAMES]
    names = [str(name)[:16] for name in field["station"].values[named]]
    axes.set_xticks(named, names, rotation=90 if len(named) > 6 else 0, parse_math=False)
    axes.set_xlim(-0.7, field.size - 0.3)
