"""Reads the series in a text table or a workbook."""

from pathlib import Path

import xarray as xr

from tradewind.data.selection import Selection
from tradewind.data.tabular import cells, layouts, station_columns, workbooks
from tradewind.data.tabular.columns import Column, by_year_if_yearly
from tradewind.data.tabular.encoding import decode
from tradewind.data.tabular.naming import name_as_dated, name_at_stations, name_columns
from tradewind.data.tabular.tables import NoTableError
from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.prepare.climatology import months_along

MAX_TABLE_BYTES = 50 * 2**20


def table_bytes(path: Path, limit: int = MAX_TABLE_BYTES) -> bytes:
    """The content of a file, which is refused if it is too large, compressed or empty."""
    if path.stat().st_size > limit:
        raise InputError(f"it is larger than {limit >> 20} MB. Split it into several files, or use netCDF.")
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        raise InputError("it is packed with gzip. Unpack it first, as with gunzip.")
    if not content.strip():
        raise InputError("it is empty. Export or download it again.")
    return content


def read_table(content: bytes, file_name: str, name: str, selection: Selection) -> dict[str, xr.DataArray]:
    """The series in a file's content. ``name`` is the user's name for its only series, if any."""
    may_be_yearly = selection.as_dated or selection.may_be_yearly
    if workbooks.is_workbook(content):
        columns = _workbook_columns(content, may_be_yearly)
    else:
        columns = layouts.columns_of(cells.text_sheet(decode(content)), may_be_yearly)
    if selection.may_be_yearly:
        columns = [by_year_if_yearly(column) for column in columns]
    arrays = named_series(columns, file_name, name, selection)
    return {key: _selected(array, selection) for key, array in arrays.items()}


def named_series(
    columns: list[Column], file_name: str, name: str, selection: Selection
) -> dict[str, xr.DataArray]:
    """Labelled arrays from columns, monthly unless the selection asks for the file's own dates."""
    if selection.as_dated:
        return name_as_dated(columns, name)
    series, at_stations = [c for c in columns if not c.stations], [c for c in columns if c.stations]
    arrays = {}
    if series or not at_stations:
        arrays = name_columns(series, file_name, name, may_be_gauges=selection.may_be_gauges)
    return arrays | name_at_stations(at_stations, file_name, name)


def _selected(array: xr.DataArray, selection: Selection) -> xr.DataArray:
    """Cut the selected years and box out of stations that have coordinates, as out of any field."""
    if "lat" not in array.coords:
        return array
    axis = array.dims[0]
    array = array.isel({axis: selection.rows(months_along(array, str(axis)))})
    return array if selection.box is None else regions.cut(array, selection.box)


def _workbook_columns(content: bytes, may_be_yearly: bool) -> list[Column]:
    """The series of every sheet that has a table. Sheets of notes are passed over."""
    columns = []
    for sheet in workbooks.sheets_of(content):
        try:
            columns += layouts.columns_of(sheet, may_be_yearly)
        except NoTableError:
            continue
        except InputError as error:
            raise InputError(f"sheet {sheet.name!r}, {error}") from error
    if not columns:
        raise InputError("no sheet has rows with a date and a value. Add a column of dates.")
    return station_columns.from_sheets(columns)
