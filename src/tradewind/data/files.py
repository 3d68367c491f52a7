"""Reads one file, whatever its name, by what it holds."""

from pathlib import Path

import xarray as xr

from tradewind.data import cells, labelled, layouts, store
from tradewind.data.blocks import NoTableError
from tradewind.data.naming import name_columns
from tradewind.data.records import Column
from tradewind.errors import InputError

MAX_TABLE_BYTES = 50 * 2**20


def read_file(path: Path, name: str = "", shown_as: str = "") -> dict[str, xr.DataArray]:
    """The file's series by name. ``name`` names the series of a file that does not."""
    shown_as = shown_as or str(path)
    try:
        arrays = name_columns(_columns(path), Path(shown_as).name, name)
    except InputError as error:
        raise InputError(f"{shown_as}: {error}") from error
    except OSError as error:
        raise InputError(f"{shown_as}: {error.strerror}. Give the path of a readable file.") from error
    checksum = store.checksum(path)
    for array in arrays.values():
        array.attrs.update(source=Path(shown_as).name, sha256=checksum)
    return arrays


def _columns(path: Path) -> list[Column]:
    with path.open("rb") as file:
        content = file.read(MAX_TABLE_BYTES + 1)
    if content.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")):
        with labelled.open_netcdf(path) as dataset:
            return labelled.columns_of(dataset)
    if len(content) > MAX_TABLE_BYTES:
        raise InputError(f"it is larger than {MAX_TABLE_BYTES >> 20} MB. Keep fewer columns, or use netCDF.")
    if not content.strip():
        raise InputError("it is empty. Export or download it again.")
    if content.startswith(b"PK\x03\x04"):
        return _workbook_columns(content)
    return layouts.columns_of(cells.text_sheet(content))


def _workbook_columns(content: bytes) -> list[Column]:
    """The series of every sheet that has a table. Sheets of notes are passed over."""
    columns = []
    for sheet in cells.workbook_sheets(content):
        try:
            columns += layouts.columns_of(sheet)
        except NoTableError:
            continue
        except InputError as error:
            raise InputError(f"sheet {sheet.name!r}, {error}") from error
    if not columns:
        raise InputError("no sheet has rows with a date and a value. Add a column of dates.")
    return columns
