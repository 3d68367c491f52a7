"""Self-contained HTML pages: no script, and nothing to fetch."""

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind._version import __version__
from tradewind.report import (
    figures,
    maps,
    wording,
)
from tradewind.report.sections import Panel, Section

HALF_WIDTH = (4.6, 2.9)  # inches: half of a wide page, or all of a narrow one


def draw_sections(sections: Iterable[Section]) -> list[tuple[Section, list[tuple[str, str, bool]]]]:
    def drawn(panel: Panel) -> tuple[str, str, bool]:
        width = 9.6 if panel.is_wide else maps.WIDTH
        return panel.caption, image(panel.draw, width, panel.height), panel.is_wide

    return [(section, list(map(drawn, section.panels))) for section in sections]


def skill_figures(track: Mapping[str, Any], units: str, unskilful: Sequence[bool]) -> dict[str, str]:
    labels = {"correlation": "Correlation", "rmse": figures.with_units("RMS error", units)}
    return {
        score: image(partial(figures.skill, track, score, label, unskilful), *HALF_WIDTH)
        for score, label in labels.items()
    }


def image(draw: Callable[[Axes], None], width: float, height: float) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figures.svg(draw, width, height)).decode()


def _number(value: Any, digits: int = 2, signed: bool = False) -> str:
    if value is None or not np.isfinite(value):
        return "–"
    style = ".3g" if abs(value) >= 1e5 else f".{digits}f"
    return f"{float(value):{'+' * signed}z{style}}".replace("-", "−")


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tradewind", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number,
        percent=wording.percent,
        month=lambda text: timeline.in_words(timeline.parse_month(text)),
        upper_first=lambda text: text[:1].upper() + text[1:],
    )
    helpers = {
        "colours": figures.colours,
        "skilful_leads": wording.skilful_leads,
        "main_seasons": wording.MAIN_SEASONS,
    }
    return environment.get_template(template).render(version=__version__, **helpers, **values)
