"""Puts the names of months and seasons into English, from any language that Babel knows."""

import contextlib
import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple, TypeVar

from tradewind import timeline
from tradewind.data.tabular import wide
from tradewind.data.tabular.cells import NUMBER, Row, Sheet, to_number
from tradewind.errors import InputError
from tradewind.indices import unaccented

Words = tuple[str, ...]
Result = TypeVar("Result")

# A Chinese character is a word, and the vowel signs of South Asian scripts are part of one.
_WORD = re.compile(r"\d+|[\u4e00-\u9fff]|(?:[^\W\d_\u4e00-\u9fff]|[\u0900-\u109f])+")
_LONGEST_NAME = 8  # in words, as `_words` counts them
_MAX_WORDS = 60
_MIN_NAMES = 3
_HEADER_ROWS = 60


class _Vocabulary(NamedTuple):
    """``names`` gives the English of each month and season. ``fillers`` stand in dates, like "de" or "年"."""

    names: dict[Words, str]
    fillers: set[str]


def read_in_english(
    sheet: Sheet, read: Callable[[Sheet], Result], is_sure: Callable[[Result], bool] = lambda _: True
) -> Result:
    """What ``read`` makes of a sheet. Other languages are slow to load, so English is tried first."""
    # Many languages share some of the English names, so a header with only some of them is suspect.
    if not any(wide.names_some_months(row.cells) for row in sheet.rows[:_HEADER_ROWS]):
        with contextlib.suppress(InputError):
            if is_sure(result := read(sheet)):
                return result
    return read(sheet._replace(rows=_in_english(sheet.rows)))


def _in_english(rows: list[Row]) -> list[Row]:
    """The rows, with each header and each column that holds foreign months or seasons translated.

    Only a whole run of such names is translated, so a station called Mayo keeps its name.
    """
    worded = (row.cells for row in rows[:_HEADER_ROWS] if sum(to_number(c) is None for c in row.cells) > 3)
    headers = {tuple(cells): _translation(cells, is_header=True) for cells in worded}
    columns = defaultdict(list)
    for row in rows:
        for at, cell in enumerate(row.cells):
            if not NUMBER.fullmatch(cell):
                columns[at].append(cell)
    down = {at: found for at, cells in columns.items() if (found := _translation(cells))}
    translated = []
    for row in rows:
        across = headers.get(tuple(row.cells), {})
        cells = [across.get(cell) or down.get(at, {}).get(cell, cell) for at, cell in enumerate(row.cells)]
        translated.append(Row(row.line, cells))
    return translated


def _words(text: str) -> Words:
    return tuple(_WORD.findall(unaccented(text)))


def _key(words: Words) -> Words:
    return tuple(word.lstrip("0") for word in words)


def _translation(cells: Iterable[str], is_header: bool = False) -> dict[str, str]:
    """The cells in English, by the language that names the most months among them."""
    split = {cell: _words(cell) for cell in set(cells) if len(cell) < 40}
    split = {cell: words for cell, words in split.items() if not all(map(str.isdigit, words))}
    lettered = {word for words in split.values() for word in words if not word.isdigit()}
    if len(split) < _MIN_NAMES or len(lettered) > _MAX_WORDS:
        return {}
    # Years and days would make every cell of a long column a new one.
    patterns = {
        _key(tuple(w for w in words if not (w.isdigit() and int(w) > 12))) for words in split.values()
    }
    runs = {words[at : at + n] for words in patterns for n in range(1, _LONGEST_NAME + 1) for at in range(20)}
    best, most = None, _MIN_NAMES - 1
    for vocabulary in map(_vocabulary, _locales()):
        found = runs & vocabulary.names.keys()
        if (count := len({vocabulary.names[run] for run in found})) > most:
            best, most = vocabulary, count
        if count >= 12:
            break
    if best is None:
        return {}
    if 9 <= most < 12:
        best = _with_respellings(best, runs)
    # A word in every heading, as in "Ene (mm)", is no part of the month.
    counts = Counter(word for words in split.values() for word in set(words))
    best = best._replace(
        fillers=best.fillers | {word for word, count in counts.items() if count >= 12 and is_header}
    )
    english = {cell: text for cell, words in split.items() if (text := _translated(words, best))}
    return english if 2 * len(english) > len(split) or most >= 12 else {}


def _with_respellings(vocabulary: _Vocabulary, runs: set[Words]) -> _Vocabulary:
    """The few months that are not found may be spelled in a local way, as Agt is for Agustus."""
    found = {vocabulary.names[run] for run in runs if run in vocabulary.names}
    absent = {
        "".join(words): name
        for words, name in vocabulary.names.items()
        if name not in found and name.istitle()
    }
    respellings = {
        run: absent[close[0]]
        for run in runs
        if len(run) == 1 and len(run[0]) > 2 and (close := difflib.get_close_matches(run[0], absent, 1))
    }
    return vocabulary._replace(names=respellings | vocabulary.names)


def _translated(words: Words, vocabulary: _Vocabulary) -> str:
    """A month, a season or a date in English; empty if it has any other word."""
    english, at = [], 0
    while at < len(words):
        lengths = range(min(_LONGEST_NAME, len(words) - at), 0, -1)
        if length := next((n for n in lengths if _key(words[at : at + n]) in vocabulary.names), 0):
            english.append(vocabulary.names[_key(words[at : at + length])])
        elif words[at].isdigit():
            english.append(words[at])
        elif words[at] not in vocabulary.fillers:
            return ""
        at += length or 1
    return "" if all(map(str.isdigit, english)) else " ".join(english)


@cache
def _locales() -> list[str]:
    """The official languages, the most widespread first, and then their national forms."""
    from babel.core import get_global
    from babel.localedata import locale_identifiers

    pairs = [
        (language, territory)
        for territory, languages in get_global("territory_languages").items()
        for language, facts in languages.items()
        if facts.get("official_status")
    ]
    languages = [language for language, _ in Counter(language for language, _ in pairs).most_common()]
    national = [f"{language}_{territory}" for language, territory in pairs if language != "en"]
    known = set(locale_identifiers())
    return [locale for locale in languages + national if locale in known]


@cache
def _vocabulary(locale: str) -> _Vocabulary:
    from babel import Locale
    from babel.units import format_unit

    facts = Locale.parse(locale)
    names: dict[Words, str] = {}
    # People shorten the months in their own way, and name seasons by their initials.
    guesses: dict[Words, set[str]] = defaultdict(set)
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for number, name in facts.months[context][width].items():
                words, english = _key(_words(name)), timeline.season_name(number - 1, 1)
                if not all(map(str.isdigit, words)):
                    names[words] = english
                for length in range(3, len(words[0]) if len(words) == 1 else 0):
                    guesses[(words[0][:length],)].add(english)
    month = tuple(
        word for word in _words(format_unit(1, "duration-month", locale=facts)) if not word.isdigit()
    )
    for number in range(12):  # as in "Mes 1"
        guesses[(*month, str(number + 1))].add(timeline.season_name(number, 1))
    initials = 2 * [unaccented(facts.months["stand-alone"]["wide"][number + 1])[0] for number in range(12)]
    for first in range(12):
        for window in (3, 4):
            guesses[("".join(initials[first : first + window]),)].add(timeline.season_name(first, window))
    sure = {words: meanings.pop() for words, meanings in guesses.items() if len(meanings) == 1}
    patterns = " ".join(str(p) for p in (*facts.date_formats.values(), facts.datetime_skeletons["yMMMM"]))
    literals = re.sub(r"'([^']*)'|[A-Za-z]+", r" \1 ", patterns)
    return _Vocabulary(sure | names, set(_words(literals)))
