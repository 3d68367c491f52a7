"""Sorts the files of forecasts by who made them, and lists the seasons that all have forecast."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tradewind import timeline
from tradewind.data.archives import amounts, terciles
from tradewind.data.archives.amounts import IssuedAmounts
from tradewind.data.archives.terciles import ANY_LEAD, IssuedOdds
from tradewind.errors import InputError

_OUR_NAMES = ("forecast", "hindcast", "rain")  # files that are known by their folder


class Case(NamedTuple):
    """A season, by its first month and its length, and the lead at which it was forecast."""

    first: int
    window: int
    lead: int

    @property
    def year(self) -> int:
        """The year of the season's last month."""
        return int(timeline.year_of(self.first + self.window - 1))

    @property
    def months(self) -> tuple[int, ...]:
        """The season's calendar months."""
        return tuple(int(timeline.calendar_month(self.first + k)) for k in range(self.window))

    @property
    def label(self) -> str:
        return timeline.period_label(self.first, self.window)


Issued = TypeVar("Issued", IssuedOdds, IssuedAmounts)
Forecaster = dict[Case, Issued]


def read_forecasters(sources: Sequence[Any], notes: list[str]) -> dict[str, Forecaster]:
    """Each forecaster's forecasts, under its name.

    Unnamed files that share no season are one forecaster's issues. Otherwise files belong together if their
    names differ only in their digits, and failing that each stands alone.
    """
    files: list[tuple[str, tuple[str, str, str], list[Any]]] = []
    are_amounts = all(map(amounts.holds_amounts, sources))
    for number, source in enumerate(sources, 1):
        name, file = terciles.named(source)
        if isinstance(file, Path) and not file.exists():
            raise InputError(f"{file} does not exist. Give the file of a forecast.")
        if not (are_amounts or terciles.holds_terciles(file)):
            label = file if isinstance(file, Path) else f"Forecast {number}"
            raise InputError(f"{label} holds no tercile odds of a field, as the others do. Verify it apart.")
        issued = amounts.read(file) if are_amounts else terciles.read(file)
        files.append((name, _names_for(file, number, len(sources)), issued))
    unnamed = [own for name, own, _ in files if not name]
    if len({own[0] for own in unnamed}) > 1 and (
        one := _grouped([(name or "all issues", issued) for name, _, issued in files])
    ):
        notes.append(
            "The files forecast different seasons, so they are scored as one forecaster’s issues. "
            "To keep forecasters apart, give each file as NAME=FILE."
        )
        return one
    for k in (0, 1, 2) if len(unnamed) > 1 else (1,):
        if grouped := _grouped([(name or own[k], issued) for name, own, issued in files]):
            return grouped
    raise InputError(
        "Two files give forecasts of one season under the same name. Leave one out, or name them apart, "
        "as in NAME=FILE."
    )


def common_cases(forecasters: dict[str, Forecaster], notes: list[str]) -> list[Case]:
    """The cases that all forecasters have. One that states no lead stands for each of the others' leads."""
    cases = set(chain(*forecasters.values()))
    cases -= {case._replace(lead=ANY_LEAD) for case in cases if case.lead != ANY_LEAD}
    common = sorted(case for case in cases if all(forecast_of(each, case) for each in forecasters.values()))
    if not common:
        spans = "; ".join(f"{name}: {span_of(sorted(each))}" for name, each in forecasters.items())
        raise InputError(f"The forecasters have no season in common ({spans}). Verify them apart.")
    if others := sorted(cases - set(common)):
        notes.append(f"Left out, because not every forecaster has them: {span_of(others)}.")
    return common


def forecast_of(forecaster: Forecaster[Issued], case: Case) -> Issued | None:
    """A forecaster's forecast for a case, if it has one."""
    return forecaster.get(case) or forecaster.get(case._replace(lead=ANY_LEAD))


def span_of(cases: Sequence[Case]) -> str:
    """The seasons of some cases, in words."""
    labels = list(dict.fromkeys(case.label for case in cases))
    return (
        ", ".join(labels) if len(labels) <= 3 else f"{len(labels)} seasons from {labels[0]} to {labels[-1]}"
    )


def _names_for(file: Any, number: int, count: int) -> tuple[str, str, str]:
    """A file's name without its digits, with them, and in full."""
    if not isinstance(file, Path):
        return "forecast", f"forecast {number}" if count > 1 else "forecast", f"forecast {number}"
    name = file.stem
    if name in _OUR_NAMES and file.parent.name not in ("", ".."):
        name = file.parent.name
    return re.sub(r"[\W_]*\d+", "", name).strip("_- ") or "forecast", name, str(file)


def _grouped(files: list[tuple[str, list[Issued]]]) -> dict[str, Forecaster] | None:
    """The forecasts under each name, or None if a name would then have two of one season."""
    grouped: dict[str, Forecaster] = defaultdict(dict)
    for name, issued in files:
        for each in issued:
            label = " ".join(filter(None, [name if len(files) > 1 or not each.model else "", each.model]))
            case = Case(each.first, each.window, each.lead)
            if case in grouped[label]:
                return None
            grouped[label][case] = each
    return dict(grouped)
