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
_NAME_WORDS = 8  # the most in a month's name, as `_words` counts them
_MAX_WORDS = 60
_MIN_NAMES = 3
_HEADER_ROWS = 60


class _Vocabulary(NamedTuple):
    """One language: the English ``names`` of its months and seasons, and ``fillers`` like "de" or "年"."""

    names: dict[Words, str]
    fillers: set[str]


def read_in_english(
    sheet: Sheet, read: Callable[[Sheet], Result], is_sure: Callable[[Result], bool] = lambda _: True
) -> Result:
    """Call ``read`` on a sheet; if it fails or ``is_sure`` doubts it, translate the sheet and call it again.

    English is tried first because other languages are slow to load.
    """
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
        for col, cell in enumerate(row.cells):
            if not NUMBER.fullmatch(cell):
                columns[col].append(cell)
    by_column = {col: found for col, cells in columns.items() if (found := _translation(cells))}
    translated = []
    for row in rows:
        by_header = headers.get(tuple(row.cells), {})
        cells = [by_header.get(c) or by_column.get(col, {}).get(c, c) for col, c in enumerate(row.cells)]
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
    phrases = {words[k : k + n] for words in patterns for n in range(1, _NAME_WORDS + 1) for k in range(20)}
    best, most = None, _MIN_NAMES - 1
    for vocabulary in map(_vocabulary, _locales()):
        found = phrases & vocabulary.names.keys()
        if (count := len({vocabulary.names[phrase] for phrase in found})) > most:
            best, most = vocabulary, count
        if count >= 12:
            break
    if best is None:
        return {}
    if 9 <= most < 12:
        best = _with_respellings(best, phrases)
    # A word in every heading, as in "Ene (mm)", is no part of the month.
    counts = Counter(word for words in split.values() for word in set(words))
    best = best._replace(
        fillers=best.fillers | {word for word, count in counts.items() if count >= 12 and is_header}
    )
    english = {cell: text for cell, words in split.items() if (text := _translated(words, best))}
    return english if 2 * len(english) > len(split) or most >= 12 else {}


def _with_respellings(vocabulary: _Vocabulary, phrases: set[Words]) -> _Vocabulary:
    """Add local spellings of the few months that were not found, such as Agt for Agustus."""
    names = vocabulary.names
    found = {names[phrase] for phrase in phrases if phrase in names}
    absent = {"".join(words): name for words, name in names.items() if name.istitle() and name not in found}
    words = [phrase[0] for phrase in phrases if len(phrase) == 1 and len(phrase[0]) > 2]
    matches = {word: difflib.get_close_matches(word, absent, 1) for word in words}
    respellings: dict[Words, str] = {(word,): absent[close[0]] for word, close in matches.items() if close}
    return vocabulary._replace(names=respellings | names)


def _translated(words: Words, vocabulary: _Vocabulary) -> str:
    """A month, a season or a date in English; empty if it has any other word."""
    english, k = [], 0
    while k < len(words):
        lengths = range(min(_NAME_WORDS, len(words) - k), 0, -1)
        if length := next((n for n in lengths if _key(words[k : k + n]) in vocabulary.names), 0):
            english.append(vocabulary.names[_key(words[k : k + length])])
        elif words[k].isdigit():
            english.append(words[k])
        elif words[k] not in vocabulary.fillers:
            return ""
        k += length or 1
    return "" if all(map(str.isdigit, english)) else " ".join(english)


@cache
def _locales() -> list[str]:
    """The official languages, the most widespread first, and then their national forms."""
    from babel.core import get_global
    from babel.localedata import locale_identifiers

    pairs = [
        (language, territory)
        for territory, languages in get_global("territory_languages").items()
        for language, details in languages.items()
        if details.get("official_status")
    ]
    languages = [language for language, _ in Counter(language for language, _ in pairs).most_common()]
    national = [f"{language}_{territory}" for language, territory in pairs if language != "en"]
    known = set(locale_identifiers())
    return [locale for locale in languages + national if locale in known]


@cache
def _vocabulary(locale: str) -> _Vocabulary:
    from babel import Locale
    from babel.units import format_unit

    details = Locale.parse(locale)
    names: dict[Words, str] = {}
    # People shorten the months in their own way, and name seasons by their initials.
    guesses: dict[Words, set[str]] = defaultdict(set)
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for number, name in details.months[context][width].items():
                words, english = _key(_words(name)), timeline.season_name(number - 1, 1)
                if not all(map(str.isdigit, words)):
                    names[words] = english
                for length in range(3, len(words[0]) if len(words) == 1 else 0):
                    guesses[(words[0][:length],)].add(english)
    month = tuple(
        word for word in _words(format_unit(1, "duration-month", locale=details)) if not word.isdigit()
    )
    for number in range(12):  # as in "Mes 1"
        guesses[(*month, str(number + 1))].add(timeline.season_name(number, 1))
    initials = 2 * [unaccented(details.months["stand-alone"]["wide"][number + 1])[0] for number in range(12)]
    for first in range(12):
        for window in (3, 4):
            guesses[("".join(initials[first : first + window]),)].add(timeline.season_name(first, window))
    unambiguous = {words: meanings.pop() for words, meanings in guesses.items() if len(meanings) == 1}
    patterns = " ".join(str(p) for p in (*details.date_formats.values(), details.datetime_skeletons["yMMMM"]))
    literals = re.sub(r"'([^']*)'|[A-Za-z]+", r" \1 ", patterns)
    return _Vocabulary(unambiguous | names, set(_words(literals)))
