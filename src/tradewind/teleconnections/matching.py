"""Decides which of the sources that are given to a saved model belongs to which of its predictors."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from tradewind.data.sources import Origin, label_of
from tradewind.errors import InputError
from tradewind.teleconnections.settings import Seasonal

_ROLE = re.compile(r"(?:hind|(?:re)?fore)casts?|[hf]cst", re.IGNORECASE)


def model_name(source: str) -> str:
    """Return a file's stem without the words for hindcast and forecast; or its folder, if that is all."""
    path = Path(source.rpartition("=")[2])
    stems = (
        re.sub(r"[\W_]*[*?\0][\W_]*", "_", _ROLE.sub("\0", part)) for part in (path.stem, path.parent.name)
    )
    return next(filter(None, (stem.strip("_") for stem in stems)), "")


def are_twins(first: Seasonal, second: Seasonal) -> bool:
    """Whether two predictors differ in nothing but their sources, so that one source cannot be both."""
    keys = ["variable", "season"]
    if first.lead is None or second.lead is None:
        keys += ["box", "grid", "box_mean", "years_earlier"]
    is_one_source = bool(first.sources) and first.sources == second.sources
    return not is_one_source and all(getattr(first, key) == getattr(second, key) for key in keys)


def sources_of(
    specs: Sequence[Seasonal],
    origins: Sequence[Origin],
    holds: Callable[[Origin, Seasonal], bool],
    notes: list[str],
) -> list[list[Origin]]:
    """Return each predictor's sources: by their names, or else by their variables and then their order.

    ``holds`` says whether a source has a predictor's variable.
    """
    origins, matched = list(origins), [list[int]() for _ in specs]
    for k, origin in enumerate(origins):
        if isinstance(origin, str) and (named := _named(origin, specs)) is not None:
            origins[k] = origin.partition("=")[2]
            matched[named].append(k)
    if len(specs) == 1:
        return [_distinct(origins)]
    for k in sorted(set(range(len(origins))).difference(*matched)):
        for number in _most_alike(origins[k], specs):
            if holds(origins[k], specs[number]):
                matched[number].append(k)
    spare = sorted(set(range(len(origins))).difference(*matched))
    waiting = defaultdict(list)
    for number, spec in enumerate(specs):
        if not matched[number]:
            waiting[tuple(k for k in spare if len(origins) == 1 or holds(origins[k], spec))].append(number)
    for candidates, numbers in waiting.items():
        if len(candidates) == len(numbers):
            for k, number in zip(candidates, numbers, strict=True):
                matched[number] = [k]
                if len(numbers) > 1 or any(
                    are_twins(specs[number], other) for other in _others(specs, number)
                ):
                    notes.append(f"{label_of(origins[k])} is taken as {_name(specs, number)}, by its order.")
        elif len(candidates) <= 1 or len(numbers) == 1:
            for number in numbers:
                holding = (k for k, origin in enumerate(origins) if holds(origin, specs[number]))
                matched[number] = list(candidates) or list(holding)[:1]
    _check(specs, origins, matched)
    return [_distinct([origins[k] for k in own]) for own in matched]


def is_named_for(specs: Sequence[Seasonal], number: int, given: Sequence[Origin]) -> bool:
    """Whether a predictor's source is known by its name, or is data in memory, which have none."""
    return any(
        not isinstance(origin, str | os.PathLike)
        or _named(os.fspath(origin), specs) == number
        or (len(specs) > 1 and number in _most_alike(origin, specs))
        or any(_stem_words(source) <= _stem_words(os.fspath(origin)) for source in specs[number].sources)
        for origin in given
    )


def _stem_words(source: str) -> set[str]:
    return _words(Path(source).name)


def _check(specs: Sequence[Seasonal], origins: Sequence[Origin], matched: list[list[int]]) -> None:
    names = [_name(specs, number) for number in range(len(specs))]
    remedy = f"The predictors are {', '.join(names)}. Give a source for each, as in {names[-1]}=FILE."
    for number, own in enumerate(matched):
        if not own:
            raise InputError(f"No source is known to hold the predictor {names[number]}. {remedy}")
        for other in range(number):
            if (shared := set(own) & set(matched[other])) and are_twins(specs[number], specs[other]):
                raise InputError(
                    f"{label_of(origins[min(shared)])} cannot be both {names[other]} and {names[number]}. "
                    f"{remedy}"
                )
    if unused := set(range(len(origins))).difference(*matched):
        raise InputError(f"{label_of(origins[min(unused)])} holds none of the predictors. {remedy}")


def _others(specs: Sequence[Seasonal], number: int) -> list[Seasonal]:
    return [*specs[:number], *specs[number + 1 :]]


def _name(specs: Sequence[Seasonal], number: int) -> str:
    return specs[number].name or specs[number].variable or f"number {number + 1}"


def _named(text: str, specs: Sequence[Seasonal]) -> int | None:
    """The predictor in ``NAME=FILE``. The name of a variable renames the file's own, and is left alone."""
    name, equals, _ = text.lower().partition("=")
    if not equals or Path(text).exists() or name in [(spec.variable or "").lower() for spec in specs]:
        return None
    return next((k for k, spec in enumerate(specs) if (spec.name or "").lower() == name), None)


def _words(source: str) -> set[str]:
    """The words of a file's name and its folder's, except those that tell a forecast from a hindcast."""
    path = Path(source.rpartition("=")[2])
    text = _ROLE.sub(" ", f"{path.parent.name} {path.stem}".lower())
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<!\d)(?:19|20)\d\d(?!\d)", " ", text)))


def _most_alike(origin: Origin, specs: Sequence[Seasonal]) -> list[int]:
    """The predictors that were trained on the source whose name is most like this one, if any is."""
    if not isinstance(origin, str | os.PathLike):
        return []
    words: dict[object, set[str]] = defaultdict(set)
    for number, spec in enumerate(specs):
        words[spec.sources or number].update(*map(_words, [*spec.sources, spec.name or ""]))
    common, given = set.intersection(*words.values()), _words(os.fspath(origin))
    # Of two names that share as many words with it, the one with fewer other words is nearer.
    scores = {key: (len((own - common) & given), -len(own - given)) for key, own in words.items()}
    best = [key for key, score in scores.items() if score == max(scores.values())]
    is_named = len(best) == 1 and (scores[best[0]][0] > 0 or scores[best[0]][1] == 0)
    return [number for number, spec in enumerate(specs) if is_named and (spec.sources or number) == best[0]]


def _distinct(origins: list[Origin]) -> list[Origin]:
    keys = [os.fspath(each) if isinstance(each, str | os.PathLike) else id(each) for each in origins]
    return list(dict(zip(keys, origins, strict=True)).values())
