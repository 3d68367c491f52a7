"""The study page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import xarray as xr

from tradewind.report import (
    reservoir_figures,
    reservoir_sections,
    teleconnection_sections,
)
from tradewind.report.render import draw_sections, render
from tradewind.report.sections import Section


def study_page(template: str, sections: Iterable[Section], claims: Sequence[Any], **values: Any) -> str:
    return render(template, claims=claims, figures=draw_sections(sections), **values)


def reservoir_study_page(results: xr.Dataset, claims: Sequence[Any], about: Mapping[str, Any]) -> str:
    sections = reservoir_sections.sections(results, about)
    labels = reservoir_figures.LABELS
    key = [(labels[model], colour) for model, colour in reservoir_figures.COLOURS.items()]
    return study_page(
        "studies/reservoir/page.html",
        sections,
        claims,
        results=results,
        about=about,
        model_key=key,
        model_labels=labels,
    )


def teleconnection_study_page(
    cases: Mapping[str, Any], claims: Sequence[Any], about: Mapping[str, Any]
) -> str:
    sections = [
        teleconnection_sections.with_and_without_leak(name, *case[:2]) for name, case in cases.items()
    ]
    return study_page("studies/teleconnections/page.html", sections, claims, cases=cases, about=about)
