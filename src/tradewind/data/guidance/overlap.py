"""Makes each model count once: its files are joined, and of two sources that have it, one is chosen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tradewind import timeline
from tradewind.data.guidance import names
from tradewind.data.guidance.forecasts import MAX_MONTHS_LATE, NAMED, Forecasts
from tradewind.runtime.checksums import joint_checksum

MIN_HINDCAST_YEARS = 3
_STARTS_COMPARED = 12


def each_model_once(found: Sequence[Forecasts], start: int | None, notes: list[str]) -> list[Forecasts]:
    """Join each model's files, and leave out whatever repeats a model. ``start`` is that of an outlook."""
    files = defaultdict(list)
    for each in found:
        files[each.model, each.index, each.window, each.layout, each.is_total].append(each)
    candidates, kept = [_joined(parts, notes) for parts in files.values()], list[Forecasts]()
    for each in sorted(candidates, key=lambda each: _drawbacks(each, start)):
        if (rival := next((other for other in kept if _repeats(each, other)), None)) is None:
            kept.append(each)
        else:
            notes.append(
                f"{each.model} in {each.source} is left out, because {rival.model} in {rival.source} is "
                "used and each model counts once."
            )
    return [each for each in candidates if any(each is other for other in kept)]


def _joined(parts: list[Forecasts], notes: list[str]) -> Forecasts:
    """One series from a model's files. Where two have the same start and lead, the first is used."""
    first = parts[0]
    if len(parts) == 1:
        return first
    by_start = pd.concat([part.means for part in parts]).sort_index(axis=1).groupby(level=0)
    sources = list(dict.fromkeys(part.source for part in parts))
    source = " and ".join(sources) if len(sources) < 3 else f"{sources[0]} and {len(sources) - 1} more files"
    if ((by_start.max() - by_start.min()) > 1e-3).any(axis=None):
        notes.append(
            f"{source}: a model has two forecasts for one start, and the first is used. If they are "
            "different models, name them apart, as in NAME=FILE."
        )
    sha256 = joint_checksum(part.sha256 for part in parts)
    return replace(first, means=by_start.first(), source=source, sha256=sha256)


def _drawbacks(each: Forecasts, start: int | None) -> tuple[bool, ...]:
    """Why another source of the same model would be better, gravest first. Among equals, the first wins."""
    inits = each.means.index.to_numpy()
    has_stopped = False
    if start is not None:
        inits = inits[inits <= start]
        has_stopped = not np.any(inits >= start - MAX_MONTHS_LATE)
    is_short = len(np.unique(timeline.year_of(inits))) <= MIN_HINDCAST_YEARS
    return has_stopped, is_short and each.is_total, names.is_mean(each.model), is_short, each.is_real_time


def _repeats(each: Forecasts, kept: Forecasts) -> bool:
    # Niño 3.4 and its relative index stand in for each other, so they must not come under two names.
    is_same_index = each.index == kept.index
    if not (is_same_index or {each.index, kept.index} == {"nino34", "rnino34"}):
        return False
    if each.model == kept.model:
        return is_same_index
    if each.source == kept.source and each.layout == kept.layout and each.is_real_time:
        return False  # a plume lists a centre's systems one after another
    if each.layout == kept.layout == NAMED:
        return _is_copy(each, kept)
    return names.share_a_model(each.model, kept.model) or _is_copy(each, kept)


def _is_copy(each: Forecasts, kept: Forecasts) -> bool:
    first, other = (forecasts.means.iloc[:_STARTS_COMPARED] for forecasts in (each, kept))
    return len(first.drop_duplicates()) == _STARTS_COMPARED and first.equals(other)
