"""Writes the text files of a result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd


def text_writer(text: str) -> Callable[[Path], object]:
    """A function that writes the text to a path, as `destinations.write_folder` takes it."""
    return lambda path: path.write_text(text, encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path, float_format: str | None = None) -> None:
    """Write a table as CSV. Labels that a spreadsheet would run as formulas get a leading apostrophe."""

    def escaped(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if is_formula else cell

    labels = {name: table[name].map(escaped) for name in table.select_dtypes(exclude="number")}
    # pandas would check and format each number in several calls of its own, which takes three times as long.
    if float_format:
        labels |= {name: _formatted(table[name], float_format) for name in table.select_dtypes("float")}
    table.assign(**labels).rename(columns=escaped).to_csv(path, index=False)


def _formatted(numbers: pd.Series, float_format: str) -> pd.Series:
    texts = [float_format % number for number in numbers.tolist()]
    return pd.Series(texts, numbers.index, object).mask(numbers.isna(), "")
