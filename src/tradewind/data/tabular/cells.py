"""From text to rows of cells, and from a cell to a number."""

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
    line: int
    cells: list[str]

    @property
    def text(self) -> str:
        return " ".join(cell for cell in self.cells if cell)

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet(NamedTuple):
    """``spaced`` cells were split at white space, so an empty one leaves no trace."""

    name: str
    rows: list[Row]
    comments: list[Row]
    spaced: bool = False


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS or set(cell) == {"*"}


def to_number(cell: str) -> float | None:
    """The cell's number, NaN if it says that there is none, or None for any other text."""
    if NUMBER.fullmatch(cell):
        number = float(cell.replace(",", ".").lower().replace("d", "e"))
        return number if math.isfinite(number) else None
    return math.nan if is_blank(cell) else None


def carried_down(cells: Sequence[str]) -> np.ndarray:
    """People and merged cells give a name once, and leave the cells after it empty."""
    given = np.array(cells, dtype=object)
    return given[np.maximum.accumulate(np.where(given != "", np.arange(len(given)), 0))]


def one_spelling(names: Iterable[str]) -> list[str]:
    """Names that differ only in case, spacing or a final stop take the commonest of their spellings."""
    names = list(names)
    usual: dict[str, str] = {}
    spelling = {
        name: usual.setdefault(" ".join(name.casefold().rstrip(".").split()), name)
        for name, _ in sorted(Counter(names).items(), key=lambda item: (-item[1], len(item[0])))
    }
    return [spelling[name] for name in names]


def normalised(text: str) -> str:
    """With plain digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°")).translate(_DASHES)


def text_sheet(text: str) -> Sheet:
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
    """The mark that divides most rows of figures without leaving several numbers in one cell."""
    figures = [line for line in lines if re.search(r"\d", line) and not _is_comment(line)]
    sample = figures[:: len(figures) // 100 + 1]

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
    before = ""
    for number, line in enumerate(lines, 1):
        # Fortran's fixed widths fuse a negative number to its neighbour, as in "20.6-0.1".
        line = re.sub(r"(?<=\d)-(?=\d*\.\d)", " -", line)
        line = re.sub(r"(?<=\d) (?=\d\d:\d\d)", "T", line)
        cells = [cell.strip('"') for cell in re.findall(r'"[^"]*"(?!\S)|\S+', line)]
        is_short_year = 1 < len(cells) < len(before.split()) == 13 and all(map(NUMBER.fullmatch, cells))
        if is_short_year and _widest_gap(line) > _widest_gap(before) + 3:
            raise InputError(f"line {number}: it has a hole among its months. Write NaN for a missing value.")
        before = line if cells and NUMBER.fullmatch(cells[0]) else ""
        yield Row(number, cells)


def _widest_gap(line: str) -> int:
    return max(map(len, re.findall(r" +", line.strip())), default=0)


def _with_commented_header(sheet: Sheet, separator: str | None) -> Sheet:
    """NumPy's ``savetxt`` and many programs write the column names as the last comment."""
    above = [row for row in sheet.comments if sheet.rows and row.line < sheet.rows[0].line]
    if above and any(map(NUMBER.fullmatch, sheet.rows[0].cells)):
        names = [cell.strip() for cell in above[-1].text.split(separator)]
        are_names = re.match("year|yr|yy|date|time", names[0], re.IGNORECASE) or any(
            map(index_named, names[1:])
        )
        if len(names) == len(sheet.rows[0].cells) and are_names:
            comments = [row for row in sheet.comments if row is not above[-1]]
            return sheet._replace(rows=[Row(above[-1].line, names), *sheet.rows], comments=comments)
    return sheet
