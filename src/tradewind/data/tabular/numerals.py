"""Reads a table's numbers, whichever mark it has for decimals and for thousands."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tradewind.data.tabular.cells import to_number
from tradewind.data.tabular.codes import without_codes
from tradewind.data.tabular.tables import RawTable
from tradewind.errors import InputError
from tradewind.timeline import Floats

# Thousands that cannot be taken for decimals: 1.276,5 or 1,276.5, 1 276 and 1.276.000.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ '’,.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"(?!-9+[.,][09]+$)[-+]?(?:\d*([.,])\d+|[\d '’,.]+\d{3}([.,])\d\d?)")
_MARKS = {",": "comma", ".": "point"}


@dataclass
class NumberReader:
    """Reads a table's numbers. If a column leaves 1.276 ambiguous, the other columns may settle it."""

    table: RawTable

    def read(self, cols: Sequence[int]) -> Floats:
        """The numbers in the columns of one series, as ``(row, column)``."""
        cells = [row.cell(col) for row in self.table.rows for col in cols]

        def place(cell: str) -> str:
            row, k = divmod(cells.index(cell), len(cols))
            return f"line {self.table.lines[row]}, column {self.table.name(cols[k]) or cols[k] + 1}"

        numbers = {cell: _number(cell) for cell in dict.fromkeys(cells)}
        if wrong := next((cell for cell, number in numbers.items() if number is None), ""):
            raise InputError(
                f"{place(wrong)}: {wrong[:40]!r} is not a number. Correct it, or write NaN if it is missing."
            )
        for mark, word in _MARKS.items():
            ambiguous = [cell for cell in numbers if mark in cell and _AMBIGUOUS.fullmatch(cell)]
            if not ambiguous or mark in (column_marks := _decimal_marks(numbers)):
                continue
            marks, look_too_small = column_marks or self._table_marks, _look_too_small(ambiguous, numbers)
            if marks and mark not in marks and (column_marks or look_too_small):
                numbers |= {cell: float(cell.replace(mark, "")) for cell in ambiguous}
            elif look_too_small or (mark not in marks and (marks or mark == ",")):
                raise InputError(
                    f"{place(ambiguous[0])}: the {word} in {ambiguous[0]!r} could mark decimals or "
                    "thousands. Write numbers with a decimal point and no mark for thousands."
                )
        return np.array([numbers[cell] for cell in cells], dtype=float).reshape(-1, len(cols))

    @cached_property
    def _table_marks(self) -> set[str]:
        return _decimal_marks(
            {cell for row in self.table.rows for cell in row.cells[self.table.date_col + 1 :]}
        )


def _number(cell: str) -> float | None:
    number = to_number(cell)
    if number is None and (grouped := _GROUPED.fullmatch(cell)):
        return to_number(cell.replace(grouped[1], ""))
    return number


def _decimal_marks(cells: Collection[str]) -> set[str]:
    """The marks that surely precede decimals. A code such as -99.9 may be typed otherwise, so is skipped."""
    matches = (_DECIMAL.fullmatch(cell) for cell in cells if not _AMBIGUOUS.fullmatch(cell))
    return {match[1] or match[2] for match in matches if match}


def _look_too_small(ambiguous: list[str], numbers: dict[str, float | None]) -> bool:
    """Whether, read as decimals, they are far smaller than the whole numbers, as 1.276 is beside 920."""
    values = without_codes(np.abs(np.array(list(numbers.values()), dtype=float)))
    is_whole = np.array([cell.lstrip("+-").isdigit() for cell in numbers])
    largest = np.nanmax(values[is_whole], initial=0)
    return bool(largest >= 100 and largest > 10 * max(abs(numbers[cell] or 0) for cell in ambiguous))
