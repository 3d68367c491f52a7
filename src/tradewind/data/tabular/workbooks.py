"""Turns an Excel or OpenDocument workbook into sheets of cells."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from tradewind.data.tabular.cells import MAX_CELLS, Row, Sheet, normalised
from tradewind.errors import InputError

MAX_UNPACKED_BYTES = 200 * 2**20
_EXCEL_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_OPEN_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^<>]*)?>")
_REPEATS = re.compile(rb'-repeated="(\d{1,9})"')


def is_workbook(content: bytes) -> bool:
    """Whether it begins as a zip archive does, or as the files of Excel 97 do."""
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def sheets_of(content: bytes) -> Iterator[Sheet]:
    """Every sheet, with its cells as text."""
    from python_calamine import CalamineError, load_workbook

    try:
        if content.startswith(b"PK"):
            _check_archive(zipfile.ZipFile(io.BytesIO(content)))
        workbook = load_workbook(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            _check_extent(sheet.height, sheet.width)
            rows = [
                Row(line, [_as_text(value) for value in values])
                for line, values in enumerate(sheet.to_python(), (sheet.start or (0, 0))[0] + 1)
            ]
            yield Sheet(name, [row for row in rows if any(row.cells)], [])
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"it is not a valid workbook ({error}). If it is a zip archive, unpack it. "
            "Otherwise save it again, or as CSV."
        ) from error


def _check_archive(archive: zipfile.ZipFile) -> None:
    """Check the sizes first, since the library allocates the whole rectangle around a sheet's cells."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. Save the table as a file of its own."
        )
    for name in archive.namelist():
        if name == "content.xml":
            _check_open_document(archive.read(name))
        elif name.endswith(".xml") and "worksheets/" in name:
            height, last = 0, b"A"
            for cell in _EXCEL_CELL.finditer(archive.read(name)):
                height, last = max(height, int(cell[2])), max(last, cell[1], key=_column_number)
            _check_extent(height, _column_number(last))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_open_document(xml: bytes) -> None:
    row = column = width = 0
    for tag in _OPEN_TAG.finditer(xml):
        attributes = tag[2] or b""
        count = int(repeats[1]) if (repeats := _REPEATS.search(attributes)) else 1
        if tag[1] == b"table":
            row = width = 0
        elif tag[1] == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value-type" in attributes:
                width = max(width, column)
                _check_extent(row, width)


def _check_extent(height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise InputError(
            f"a sheet reaches row {height:,} and column {width:,}, which makes more than {MAX_CELLS:,} "
            "cells. Move any far-off cell next to the table, or use netCDF."
        )


def _as_text(value: object) -> str:
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return normalised(str(value)).strip()
