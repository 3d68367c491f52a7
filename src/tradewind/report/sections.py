"""The parts from which a page of figures is laid out."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import xarray as xr
from matplotlib.axes import Axes

from tradewind.report import maps

CHART_HEIGHT = 2.6  # inches
Digest = Mapping[str, Any]


class Panel(NamedTuple):
    caption: str
    draw: Callable[[Axes], None]
    height: float = CHART_HEIGHT
    is_wide: bool = False


class Section(NamedTuple):
    title: str
    caption: str
    panels: list[Panel]
    has_model_key: bool = False


def map_panel(caption: str, field: xr.DataArray, **options: Any) -> Panel:
    return Panel(caption, partial(maps.draw, field, **options), maps.height(field))


def alike_maps(fields: Mapping[str, xr.DataArray], **options: Any) -> list[Panel]:
    """Maps on one scale."""
    limit = max(map(maps.colour_limit, fields.values()))
    return [map_panel(caption, field, limit=limit, **options) for caption, field in fields.items()]
