"""Splits text into rows of cells, and reads a cell as a number."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tradewind.errors import InputError
from tradewind.indices import index_named

MAX_CELLS = 10_000_000

NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eEdD][-+]?\d+)?")
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "-", "--", "---", "?", ".", "_", "m"}
_BLANKS |= {"<na>", "nat", "n.d.", "nd", "n.a."}
_DASHES = str.maketrans("−–—", "---")


class Row(NamedTuple):
    """The cells of one row, as text, and its line number in the file."""

    line: int
    cells: list[str]

    @property
    def text(self) -> str:
        return " ".join(cell for cell in self.cells if cell)

    def cell(self, col: int) -> str:
        return self.cells[col] if col < len(self.cells) else ""


class Sheet(NamedTuple):
    """The rows of a text file or of one worksheet.

    If it is ``spaced``, the cells were split at white space, so an empty cell shifts those after it.
    """

    name: str
    rows: list[Row]
    comments: list[Row]
    spaced: bool = False


def check_widths(rows: Iterable[Row], width: int, exact: bool) -> None:
    """Refuse a row with values beyond the table's width or, if that must be ``exact``, with too few."""
    for row in rows:
        if any(row.cells[width:]) or (exact and len(row.cells) != width):
            raise InputError(
                f"line {row.line}: it has {len(row.cells)} cells where the others have {width}. "
                "Give each column one value, and write NaN for a missing one."
            )


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or says in words or signs that its value is missing."""
    return cell.lower() in _BLANKS or set(cell) == {"*"}


def to_number(cell: str) -> float | None:
    """The cell's number, NaN if it is blank, or None for any other text."""
    if NUMBER.fullmatch(cell):
        number = float(cell.replace(",", ".").lower().replace("d", "e"))
        return number if math.isfinite(number) else None
    return math.nan if is_blank(cell) else None


def forward_filled(cells: Sequence[str]) -> np.ndarray:
    """Fill each empty cell with the one before it, since merged cells and people give a name only once."""
    given = np.array(cells, dtype=object)
    return given[np.maximum.accumulate(np.where(given != "", np.arange(len(given)), 0))]


def one_spelling(names: Iterable[str]) -> list[str]:
    """Give names that differ only in case, spacing or a final stop the commonest of their spellings."""
    names = list(names)
    commonest: dict[str, str] = {}
    spelling = {
        name: commonest.setdefault(" ".join(name.casefold().rstrip(".").split()), name)
        for name, _ in sorted(Counter(names).items(), key=lambda item: (-item[1], len(item[0])))
    }
    return [spelling[name] for name in names]


def normalised(text: str) -> str:
    """The text with ordinary digits, spaces and minus signs in place of their Unicode variants."""
    return unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°")).translate(_DASHES)


def text_sheet(text: str) -> Sheet:
    """Split a text file into cells, at whichever separator it uses, and set its comments apart."""
    text = normalised(text)
    if re.search(r"<(!doctype html|html|body)\b", text[:2000], re.IGNORECASE):
        raise InputError("it is a web page, not a table. Download the data file itself.")
    # NumPy's savetxt writes even years and months as 1.990000000000000000e+03.
    text = re.sub(r"\d\.\d{18}e[-+]\d\d", lambda number: repr(float(number[0])), text)
    lines = io.StringIO(text, newline=None).read().split("\n")
    separator = _separator(lines)
    if len(lines) + (text.count(separator) if separator else len(text.split())) > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells. Split it into several files, or use netCDF.")
    comments = [Row(n, [line.strip("#% \t")]) for n, line in enumerate(lines, 1) if _is_comment(line)]
    lines = ["" if _is_comment(line) else line for line in lines]
    rows = _delimited(lines, separator) if separator else _spaced(lines)
    sheet = Sheet("", [row for row in rows if any(row.cells)], comments, spaced=not separator)
    return _with_commented_header(sheet, separator)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "%", "```")) and not line.lstrip().startswith("#N/A")


def _separator(lines: list[str]) -> str | None:
    """The character that separates the cells of most rows of numbers; None for white space."""
    numeric_lines = [line for line in lines if re.search(r"\d", line) and not _is_comment(line)]
    sample = numeric_lines[:: len(numeric_lines) // 100 + 1]

    def divides(line: str, mark: str) -> bool:
        words = line.split(mark)[0].split()
        return mark in line.strip(" ") and not (len(words) > 1 and all(map(NUMBER.fullmatch, words)))

    marks = (mark for mark in "\t;|," if 2 * sum(divides(line, mark) for line in sample) > len(sample))
    return next(marks, None)


def _delimited(lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row(reader.line_num, [cell.strip() for cell in cells])
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}. Look for an unclosed quote above it.") from error


def _spaced(lines: list[str]) -> Iterator[Row]:
    previous = ""
    for number, line in enumerate(lines, 1):
        # Fortran's fixed widths fuse a negative number to its neighbour, as in "20.6-0.1".
        line = re.sub(r"(?<=\d)-(?=\d*\.\d)", " -", line)
        line = re.sub(r"(?<=\d) (?=\d\d:\d\d)", "T", line)
        cells = [cell.strip('"') for cell in re.findall(r'"[^"]*"(?!\S)|\S+', line)]
        is_short_year = 1 < len(cells) < len(previous.split()) == 13 and all(map(NUMBER.fullmatch, cells))
        if is_short_year and _widest_gap(line) > _widest_gap(previous) + 3:
            raise InputError(f"line {number}: it has a hole among its months. Write NaN for a missing value.")
        previous = line if cells and NUMBER.fullmatch(cells[0]) else ""
        yield Row(number, cells)


def _widest_gap(line: str) -> int:
    return max(map(len, re.findall(r" +", line.strip())), default=0)


def _with_commented_header(sheet: Sheet, separator: str | None) -> Sheet:
    """Take the last comment as the header if it names the columns, as NumPy's ``savetxt`` writes it."""
    above = [row for row in sheet.comments if sheet.rows and row.line < sheet.rows[0].line]
    if above and any(map(NUMBER.fullmatch, sheet.rows[0].cells)):
        names = [cell.strip() for cell in above[-1].text.split(separator)]
        has_time = re.match("year|yr|yy|date|time", names[0], re.IGNORECASE)
        if len(names) == len(sheet.rows[0].cells) and (has_time or any(map(index_named, names[1:]))):
            comments = [row for row in sheet.comments if row is not above[-1]]
            return sheet._replace(rows=[Row(above[-1].line, names), *sheet.rows], comments=comments)
    return sheet
