"""Reads a table's numbers, whichever mark it has for decimals and for thousands."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tradewind.data.tabular.blocks import Block
from tradewind.data.tabular.cells import to_number
from tradewind.data.tabular.codes import without_codes
from tradewind.data.tabular.headers import Header
from tradewind.errors import InputError
from tradewind.timeline import Floats

# Thousands that cannot be taken for decimals: 1.276,5 or 1,276.5, 1 276 and 1.276.000.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ '’,.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"(?!-9+[.,][09]+$)[-+]?(?:\d*([.,])\d+|[\d '’,.]+\d{3}([.,])\d\d?)")
_MARKS = {",": "comma", ".": "point"}


@dataclass
class Numerals:
    """Where a column leaves the meaning of a mark in doubt, the rest of its table may settle it."""

    block: Block
    header: Header

    def read(self, columns: Sequence[int]) -> Floats:
        """The columns of one series, as ``(row, column)``."""
        cells = [row.cell(at) for row in self.block.records for at in columns]

        def place(cell: str) -> str:
            row, k = divmod(cells.index(cell), len(columns))
            return f"line {self.block.lines[row]}, column {self.header.name(columns[k]) or columns[k] + 1}"

        numbers = {cell: _number(cell) for cell in dict.fromkeys(cells)}
        if wrong := next((cell for cell, number in numbers.items() if number is None), ""):
            raise InputError(
                f"{place(wrong)}: {wrong[:40]!r} is not a number. Correct it, or write NaN if it is missing."
            )
        for mark, word in _MARKS.items():
            doubtful = [cell for cell in numbers if mark in cell and _DOUBTFUL.fullmatch(cell)]
            if not doubtful or mark in (own := _decimal_marks(numbers)):
                continue
            marks, is_dwarfed = own or self._marks, _are_dwarfed(doubtful, numbers)
            if marks and mark not in marks and (own or is_dwarfed):
                numbers |= {cell: float(cell.replace(mark, "")) for cell in doubtful}
            elif is_dwarfed or (mark not in marks and (marks or mark == ",")):
                raise InputError(
                    f"{place(doubtful[0])}: the {word} in {doubtful[0]!r} could mark decimals or thousands. "
                    "Write numbers with a decimal point and no mark for thousands."
                )
        return np.array([numbers[cell] for cell in cells], dtype=float).reshape(-1, len(columns))

    @cached_property
    def _marks(self) -> set[str]:
        return _decimal_marks(
            {cell for row in self.block.records for cell in row.cells[self.block.clock + 1 :]}
        )


def _number(cell: str) -> float | None:
    number = to_number(cell)
    if number is None and (grouped := _GROUPED.fullmatch(cell)):
        return to_number(cell.replace(grouped[1], ""))
    return number


def _decimal_marks(cells: Collection[str]) -> set[str]:
    """The marks that surely stand before decimals. A code such as -99.9 is often typed in another way."""
    matches = (_DECIMAL.fullmatch(cell) for cell in cells if not _DOUBTFUL.fullmatch(cell))
    return {match[1] or match[2] for match in matches if match}


def _are_dwarfed(doubtful: list[str], numbers: dict[str, float | None]) -> bool:
    """Whether the whole numbers beside them are far larger, as 920 is beside 1.276."""
    values = without_codes(np.abs(np.array(list(numbers.values()), dtype=float)))
    is_whole = np.array([cell.lstrip("+-").isdigit() for cell in numbers])
    largest = np.nanmax(values[is_whole], initial=0)
    return bool(largest >= 100 and largest > 10 * max(abs(numbers[cell] or 0) for cell in doubtful))
