"""Fetches the issue that is needed from the live sources, ``nmme`` and ``c3s``, and reads their cache."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import xarray as xr

from tradewind import extras, timeline
from tradewind.data.guidance import names
from tradewind.data.guidance.downloads import add_to_cache
from tradewind.data.guidance.forecasts import MAX_MONTHS_LATE, Forecasts
from tradewind.data.guidance.issue_cache import IssueCache
from tradewind.data.remote import c3s, cds, nmme
from tradewind.data.remote.cache import source_folder
from tradewind.data.remote.issues import Download, Request
from tradewind.errors import InputError, MissingExtraError, UnavailableError
from tradewind.runtime.checksums import checksum

DESCRIPTIONS = {
    "nmme": "Guidance: the North American Multi-Model Ensemble, from CPC",
    "c3s": "Guidance: the Copernicus seasonal forecasts; needs a CDS key",
}
QUEUE_SECONDS = 60.0  # that a forecast waits for the Climate Data Store


@dataclass(frozen=True)
class _Provider:
    """An issue is complete once it has all the ``models``. With ``takes_others``, any other is used too."""

    name: str
    credit: str
    models: Sequence[str]
    takes_others: bool
    downloads: Callable[[Request], Iterator[Download]]


def is_live_source(text: str) -> bool:
    """Whether the text names a live source. A file of that name comes first, but a folder needs ``./``."""
    return (text.lower() in DESCRIPTIONS or text.lower().startswith("c3s:")) and not Path(text).is_file()


def default_sources(mirror: str | Path | None, notes: list[str]) -> list[str]:
    """What a live outlook takes. It was not asked for C3S, so it does not stop for want of the extra."""
    if not cds.has_key():
        return ["nmme"]
    try:
        _require_extra("c3s", mirror)
    except MissingExtraError as error:
        notes.append(str(error))
        return ["nmme"]
    return ["nmme", "c3s"]


def _require_extra(provider: str, mirror: str | Path | None) -> None:
    if provider == "c3s" and not mirror:
        extras.require("c3s", "Downloading C3S")


def cached_issues(name: str, mirror: str | Path | None) -> list[str]:
    """The months whose issues have been fetched, as ``YYYY-MM``."""
    return IssueCache(source_folder(name, mirror)).fetched()


def from_provider(
    text: str, mirror: str | Path | None, notes: list[str], start: int | None
) -> list[Forecasts]:
    """Fetch the issue for ``start``, or else this month's, and read all that is cached up to it.

    A single forecast can do without guidance. Without a ``start``, it is an error to have none.
    """
    provider = _provider(text)
    cache = IssueCache(source_folder(provider.name, mirror))
    last = timeline.this_month() if start is None else start
    problem = _fetch(text, mirror, last, QUEUE_SECONDS)
    found = [
        Forecasts(_usual_name(model), index, 1, means, provider.name, provider.name,
                  checksum(xr.DataArray(means)), provider.credit)
        for model in _models(provider, cache)
        for index, means in cache.means(model, last).items()
    ]  # fmt: skip
    if problem and not found and start is None:
        raise UnavailableError(problem)
    if problem:
        notes.append(problem)
    return found


def fetch_newest(text: str, mirror: str | Path | None) -> Path:
    """Bring the newest issue into the cache, however long that takes, and return the cache's folder."""
    if problem := _fetch(text, mirror, timeline.this_month(), math.inf):
        raise UnavailableError(problem)
    return source_folder(_provider(text).name, mirror)


def _fetch(text: str, mirror: str | Path | None, start: int, patience: float) -> str:
    """Bring the newest issue up to ``start`` into the cache. Return what went wrong, or an empty string.

    ``patience`` is the seconds for which a request may wait in a queue.
    """
    provider, deadline = _provider(text), time.monotonic() + patience
    _require_extra(provider.name, mirror)
    cache, problems = IssueCache(source_folder(provider.name, mirror)), list[str]()
    newest = min(start, timeline.this_month())
    for issue in range(newest, newest - MAX_MONTHS_LATE - 1, -1):
        try:
            if _fetch_issue(provider, cache, issue, mirror, deadline, problems):
                break
        except InputError as error:  # as when the provider is out of reach, or the cache cannot be written
            problems.insert(0, str(error))
            break
    else:
        problems.append(f"it has no issue for {timeline.in_words(newest)} or the two months before")
    if not problems:
        return ""
    more = f" ({len(problems) - 1} more failures)" if problems[1:] else ""
    extent = " in full" if cache.models() else ""
    return f"{provider.name.upper()} could not be fetched{extent}: {problems[0].rstrip('.')}{more}."


def _fetch_issue(
    provider: _Provider,
    cache: IssueCache,
    issue: int,
    mirror: str | Path | None,
    deadline: float,
    problems: list[str],
) -> bool:
    """Fetch what is lacking of an issue, and say whether any model has it."""

    def models_with_issue() -> set[str]:
        months = [timeline.calendar_month(issue)]
        return {model for model in _models(provider, cache) if issue in cache.starts(model, months)}

    # The chosen systems may have changed since the issue was fetched.
    if cache.is_fresh(issue) and (provider.takes_others or models_with_issue() >= set(provider.models)):
        return True
    earlier_problems = len(problems)
    cached = partial(cache.starts, months=[timeline.calendar_month(issue)])
    request = Request(issue, mirror, cached, problems.append, cache.folder, deadline)
    add_to_cache(provider.downloads(request), cache, problems.append)
    if (present := models_with_issue()) and len(problems) == earlier_problems:
        is_old = issue < timeline.this_month() - 1
        cache.mark_fetched(issue, is_final=is_old or present >= set(provider.models))
    return bool(present)


def _provider(text: str) -> _Provider:
    name, _, settings = text.lower().partition(":")
    if name == "nmme":
        return _Provider(name, nmme.CREDIT, nmme.MODELS, True, nmme.downloads)
    systems = c3s.systems_named(settings)
    return _Provider(name, c3s.CREDIT, systems, False, partial(c3s.downloads, systems))


def _models(provider: _Provider, cache: IssueCache) -> Sequence[str]:
    return cache.models() if provider.takes_others else provider.models


def _usual_name(model: str) -> str:
    centre, is_system, number = model.partition("/")
    return names.system_name(centre, number) if is_system else names.name_from([model]) or model
