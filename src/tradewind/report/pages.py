"""Self-contained HTML pages: no script, and nothing to fetch."""

import base64
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import jinja2
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import indices, timeline
from tradewind._version import __version__
from tradewind.report import (
    annual_figures,
    annual_sections,
    cnop_figures,
    figures,
    interpretation_sections,
    leaderboard_sections,
    maps,
    reservoir_figures,
    reservoir_sections,
    teleconnection_sections,
    wording,
)
from tradewind.report.sections import Panel, Section

_HALF = (4.6, 2.9)  # inches: half of a wide page, or all of a narrow one


def outlook_page(summary: Mapping[str, Any]) -> str:
    drawn = [
        {
            "plume": _image(partial(figures.plume, section, False), 9.6, 3.9),
            "poles": [_image(partial(figures.plume, pole, True), *_HALF) for pole in section["poles"]],
            "narrow_plume": _image(partial(figures.plume, section, True), 4.3, 3.5),
            **_skill_figures(
                section["track_record"], section["units"], [not s["has_skill"] for s in section["seasons"]]
            ),
        }
        for section in summary["indices"]
    ]
    return _render("outlook.html", outlook=summary, drawn=drawn)


def scorecard_page(results: Mapping[str, Any]) -> str:
    drawn = _skill_figures(results["track_record"], results["units"], [])
    drawn["start_month"] = _image(partial(figures.skill_by_start_month, results["by_start_month"]), *_HALF)
    drawn["reliability"] = _image(partial(figures.reliability, results["reliability"].isel(model=0)), *_HALF)
    return _render("scorecard.html", drawn=drawn, **results)


def leaderboard_page(board: xr.Dataset) -> str:
    tables = [leaderboard_sections.ranked(board, name) for name in board["archive"].values.tolist()]
    drawn = _drawn(leaderboard_sections.section(board, table) for table in tables)
    title, labels = indices.title_of(board.attrs["target"]), leaderboard_sections.LABELS
    return _render("leaderboard.html", board=board, tables=tables, figures=drawn, title=title, labels=labels)


def cnop_page(result: xr.Dataset) -> str:
    leads = [result.sel(lead=lead) for lead in result["lead"].values]
    drawn = [{"paths": _image(partial(cnop_figures.paths, row), *_HALF)} for row in leads]
    for images, row in zip(drawn, leads, strict=True):
        for name in {"sst", "thermocline"} & set(result):
            images[name] = _image(partial(cnop_figures.field_map, row[name]), 4.6, 2.0)
    growths = (result["growth"].values, result["random_growth"].values, list(map(str, result["lead"].values)))
    random = _image(partial(cnop_figures.against_random, *growths, "Months"), *_HALF)
    title = indices.title_of(result.attrs["target"])
    return _render("cnop.html", result=result, leads=leads, drawn=drawn, random=random, title=title)


def reservoir_study_page(results: xr.Dataset, claims: Sequence[Any], about: Mapping[str, Any]) -> str:
    sections = reservoir_sections.sections(results, about)
    labels = reservoir_figures.LABELS
    key = [(labels[model], colour) for model, colour in reservoir_figures.COLOURS.items()]
    return study_page(
        "reservoir_study.html",
        sections,
        claims,
        results=results,
        about=about,
        model_key=key,
        model_labels=labels,
    )


def teleconnection_page(result: Any) -> str:
    own, *others = (
        each.attrs for name, each in result.maps.items() if name == "predictand" or "attribution" in each
    )
    title = f"{own['season']} {own['name']} from " + " and ".join(
        f"{each['season']} {each['name']}" for each in others
    )
    return _render(
        "teleconnection.html",
        title=result.settings.title or title,
        result=result,
        inputs=json.loads(result.skill.attrs["inputs"]),
        figures=_drawn(teleconnection_sections.sections(result)),
    )


def teleconnection_study_page(
    cases: Mapping[str, Any], claims: Sequence[Any], about: Mapping[str, Any]
) -> str:
    sections = [
        teleconnection_sections.with_and_without_leak(name, *case[:2]) for name, case in cases.items()
    ]
    return study_page("teleconnection_study.html", sections, claims, cases=cases, about=about)


def annual_page(summary: Mapping[str, Any]) -> str:
    odds = _image(partial(annual_figures.odds, summary), *_HALF)
    methods = dict(zip(summary["precursors"], _drawn(annual_sections.of_precursors(summary)), strict=True))
    rest = _drawn([annual_sections.cooling(summary["cooling"])])
    return _render("annual.html", outlook=summary, odds=odds, methods=methods, figures=rest)


def interpretation_page(result: xr.Dataset) -> str:
    return _render(
        "interpretation.html", result=result, figures=_drawn(interpretation_sections.sections(result))
    )


def study_page(template: str, sections: Iterable[Section], claims: Sequence[Any], **values: Any) -> str:
    return _render(template, claims=claims, figures=_drawn(sections), **values)


def _drawn(sections: Iterable[Section]) -> list[tuple[Section, list[tuple[str, str, bool]]]]:
    def drawn(panel: Panel) -> tuple[str, str, bool]:
        width = 9.6 if panel.is_wide else maps.WIDTH
        return panel.caption, _image(panel.draw, width, panel.height), panel.is_wide

    return [(section, list(map(drawn, section.panels))) for section in sections]


def _skill_figures(track: Mapping[str, Any], units: str, unskilful: Sequence[bool]) -> dict[str, str]:
    labels = {"correlation": "Correlation", "rmse": figures.with_units("RMS error", units)}
    return {
        score: _image(partial(figures.skill, track, score, label, unskilful), *_HALF)
        for score, label in labels.items()
    }


def _image(draw: Callable[[Axes], None], width: float, height: float) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figures.svg(draw, width, height)).decode()


def _number(value: Any, digits: int = 2, signed: bool = False) -> str:
    if value is None or not np.isfinite(value):
        return "–"
    style = ".3g" if abs(value) >= 1e5 else f".{digits}f"
    return f"{float(value):{'+' * signed}z{style}}".replace("-", "−")


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tradewind.report"),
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
