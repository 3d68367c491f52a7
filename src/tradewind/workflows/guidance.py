"""Brings the ``guidance`` argument of the outlook, hindcasts and saved models into a job."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tradewind import timeline
from tradewind.data.guidance import GuidanceSources, read_guidance
from tradewind.data.guidance.live import default_sources
from tradewind.inputs import Inputs
from tradewind.models.meta.guided import Guided
from tradewind.protocol import Model, name_of
from tradewind.report import news
from tradewind.runtime.progress import Progress, reporting

UNGUIDED = ("persistence", "climatology")  # skill is measured against these, so they stay as they are
REFORECAST_NOTE = (
    "The dynamical models' past forecasts may be reforecasts, which were run later with better analyses and "
    "with models developed on those years. They can flatter the skill beside that of real-time forecasts."
)


def with_guidance(
    inputs: Inputs,
    guidance: GuidanceSources | None,
    notes: list[str],
    mirror: str | Path | None = None,
    start: int | None = None,
) -> Inputs:
    """Add the guidance, if there is any, to the observations. ``start`` is that of a single forecast."""
    return inputs if guidance is None else inputs.with_series(read_guidance(guidance, mirror, notes, start))


def outlook_guidance(
    history: Inputs,
    guidance: GuidanceSources | None,
    is_live: bool,
    mirror: str | Path | None,
    notes: list[str],
    progress: Progress | None = None,
    *,
    is_dynamical: bool = False,
) -> Inputs:
    """Add the guidance for an outlook that starts where the history ends.

    A live outlook that is given none takes the live sources. If none is at hand, one note says so and why.
    """
    remarks: list[str] = []
    sources = default_sources(mirror, remarks) if guidance is None and is_live else guidance
    with reporting(progress):
        known = with_guidance(history, sources, remarks, mirror, history.end).before(history.end)
    notes += remarks if known.has_guidance else [" ".join([news.without_guidance(is_dynamical), *remarks])]
    return known


def guided(model: Model, inputs: Inputs) -> Model:
    """Wrap a model so that it takes in any guidance among the inputs, unless it does that itself."""
    is_exempt = getattr(model, "takes_guidance", False) or name_of(model) in UNGUIDED
    return Guided(model) if inputs.has_guidance and not is_exempt else model


def guidance_notes(used: Sequence[Mapping[str, Any]], history: Inputs) -> list[str]:
    """Say which dynamical models are used, and which not. ``used`` is from `explain_guidance`."""
    start = timeline.in_words(history.end)
    names = list(dict.fromkeys(each["name"] for each in used))
    notes = [f"The forecast takes in {', '.join(names)}."]
    if not names:
        notes = [f"No other centre has a usable forecast for {start}, so no guidance is taken in."]
    for each in used:
        if late := each["months_late"]:
            issue = timeline.in_words(history.end - late)
            notes.append(
                f"{each['name']} has no forecast for {start}. That of {issue} is used, with less weight."
            )
        if not each["has_hindcasts"]:
            notes.append(f"{each['name']} has too few hindcasts to correct it, so it has less weight.")
    # A model that stopped years ago needs no mention.
    recent = (each.model for each in history.guidance() if each.table.months[-1] >= history.end - 12)
    if unused := [name for name in dict.fromkeys(recent) if name not in names]:
        notes.append(
            f"These have no usable forecast for {start}: {', '.join(unused)}. An issue must be under three "
            "months old and like its hindcasts, as totals or as anomalies, and those must show skill."
        )
    return list(dict.fromkeys(notes))
