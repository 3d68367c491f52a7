"""Reads a table's numbers, whichever mark it has for decimals and for thousands."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from tradewind.data.blocks import Block
from tradewind.data.cells import to_number
from tradewind.data.codes import without_codes
from tradewind.data.headers import Header
from tradewind.errors import InputError
from tradewind.timeline import Floats

# Thousands that cannot be taken for decimals: 1.276,5 or 1,276.5, 1 276 and 1.276.000.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ '’,.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_MARKS = {",": "comma", ".": "point"}


def read_numbers(block: Block, header: Header, columns: Sequence[int]) -> Floats:
    """The columns of one series, as ``(row, column)``."""
    cells = [row.cell(at) for row in block.records for at in columns]

    def place(cell: str) -> str:
        row, k = divmod(cells.index(cell), len(columns))
        return f"line {block.lines[row]}, column {header.name(columns[k]) or columns[k] + 1}"

    numbers = {cell: _number(cell) for cell in dict.fromkeys(cells)}
    if (wrong := next((cell for cell, number in numbers.items() if number is None), None)) is not None:
        raise InputError(
            f"{place(wrong)}: {wrong[:40]!r} is not a number. Correct it, or write NaN if it is missing."
        )
    for mark, word in _MARKS.items():
        doubtful = [cell for cell in numbers if mark in cell and _DOUBTFUL.fullmatch(cell)]
        if not doubtful or mark in (own := _decimal_marks(numbers)):
            continue
        marks = own or _decimal_marks(
            {cell for row in block.records for cell in row.cells[block.clock + 1 :]}
        )
        if marks == _MARKS.keys() - {mark}:
            numbers |= {cell: float(cell.replace(mark, "")) for cell in doubtful}
        elif (mark == "," and not marks) or _are_dwarfed(doubtful, numbers):
            raise InputError(
                f"{place(doubtful[0])}: the {word} in {doubtful[0]!r} could mark decimals or thousands. "
                "Write numbers with a decimal point and no mark for thousands."
            )
    return np.array([numbers[cell] for cell in cells], dtype=float).reshape(-1, len(columns))


def _number(cell: str) -> float | None:
    number = to_number(cell)
    if number is None and (grouped := _GROUPED.fullmatch(cell)):
        return to_number(cell.replace(grouped[1], ""))
    return number


def _decimal_marks(cells: Collection[str]) -> set[str]:
    """The marks that surely stand before decimals. A code such as -99.9 is often typed in another way."""
    return {
        match[1]
        for cell in cells
        if (match := re.fullmatch(r"(?!-9+[.,][09]+$)[-+]?\d*([.,])\d+", cell))
        and not _DOUBTFUL.fullmatch(cell)
    } | {
        match[1]
        for cell in cells
        if _GROUPED.fullmatch(cell) and (match := re.search(r"[ '’,.]\d{3}([.,])\d\d?$", cell))
    }


def _are_dwarfed(doubtful: list[str], numbers: dict[str, float | None]) -> bool:
    """Whether the whole numbers beside them are far larger, as 920 is beside 1.276."""
    values = without_codes(np.abs(np.array(list(numbers.values()), dtype=float)))
    is_doubtful = np.isin(list(numbers), doubtful)
    whole = values[~is_doubtful & np.isfinite(values)]
    return bool(
        len(whole) and whole.max() >= 100 and whole.max() > 10 * np.nanmax(values[is_doubtful], initial=0)
    )
