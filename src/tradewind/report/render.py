"""Fills a template to make a self-contained HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable
from typing import Any

import jinja2
import numpy as np

from tradewind import timeline
from tradewind._version import __version__
from tradewind.report import figures, outlines, wording


def render(template: str, **values: Any) -> str:
    """The page that a template makes of ``values``. Templates are named by their path in the package."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tradewind", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=number,
        interval=interval,
        percent=wording.percent,
        month=lambda text: timeline.in_words(timeline.parse_month(text)),
        upper_first=wording.upper_first,
        amount=wording.amount,
        units=wording.shown_units,
        period=wording.period,
        short_period=wording.short_period,
    )
    environment.tests["finite"] = _is_finite
    environment.globals.update(version=__version__, colours=figures.colours, map_credit=outlines.CREDIT)
    return environment.get_template(template).render(values)


def number(value: Any, digits: int = 2, signed: bool = False) -> str:
    """A number with a true minus sign, or a dash if it is missing."""
    if not _is_finite(value):
        return "–"
    sign = "+" if signed else ""
    style = ".3g" if abs(value) >= 1e5 else f".{digits}f"
    return f"{float(value):{sign}z{style}}".replace("-", "−")


def interval(limits: Iterable[Any], digits: int = 2, signed: bool = False) -> str:
    """Two limits, as in "0.31 to 0.58"."""
    return " to ".join(number(limit, digits, signed) for limit in limits)


def _is_finite(value: Any) -> bool:
    return value is not None and bool(np.isfinite(value))
