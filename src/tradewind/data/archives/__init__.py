"""Past forecasts that Tradewind did not make: IRI's, CPC's, NMME's, XRO's and users' own."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from tradewind import timeline
from tradewind.data import files
from tradewind.data.archives import centres, single_issues, table
from tradewind.data.archives.axes import NotForecastsError
from tradewind.data.archives.entries import HINDCAST, Archive, Entry, values_from_members
from tradewind.data.archives.netcdf import read_hindcasts
from tradewind.data.gridded.containers import is_netcdf
from tradewind.data.tabular import cells, languages, table_file, workbooks
from tradewind.data.tabular.encoding import decode
from tradewind.errors import InputError
from tradewind.indices import monthly_name

__all__ = ["Archive", "Entry", "read_archive", "read_hindcasts"]


def read_archive(path: str | Path, index: str = "nino34") -> Archive:
    """Read the forecasters in a file, whose layout is recognised by its content.

    ``index`` chooses the variable of a netCDF file, or the box of its SST. Other files give all they hold.
    """
    path = Path(path)
    if path.is_file() and is_netcdf(path):
        return _from_netcdf(path, monthly_name(index))
    with files.blamed_on(str(path)):
        content = table_file.table_bytes(path)
        if workbooks.is_workbook(content):
            return _from_sheets(list(workbooks.sheets_of(content)), path.stem)
        text = decode(content)
        if entries := single_issues.entries_in(text, path.stem):
            return Archive(entries)
        if text.lstrip().startswith(("{", "[")):
            return centres.from_json(text)
        if re.search(r"<table\b", text, re.IGNORECASE):
            return centres.from_page(text)
        if centres.PLUME_ROW.search(text):
            return centres.from_plume_text(text)
        return _from_sheets([cells.text_sheet(text)], path.stem)


def _from_sheets(sheets: list[cells.Sheet], stem: str) -> Archive:
    """The forecasters of every sheet. One that several sheets have is named after each sheet."""
    words = [stem, *(row.text for sheet in sheets for row in [*sheet.rows[:3], *sheet.comments])]
    mentions_xro = any(re.search("(?<![a-z])xro(?![a-z])", text.lower()) for text in words)
    parts, failure = {}, InputError("it has no sheet.")
    for sheet in sheets:
        try:
            parts[sheet.name] = languages.read_in_english(
                sheet, partial(table.from_sheet, stem=stem, mentions_xro=mentions_xro)
            )
        except NotForecastsError as error:
            failure = error
    if not parts:
        raise failure
    by_sheet = [(name, entry) for name, part in parts.items() for entry in part.entries]
    counts = Counter((entry.name, entry.index) for _, entry in by_sheet)
    entries = [
        replace(entry, name=name if entry.name == stem else f"{entry.name} ({name})")
        if counts[entry.name, entry.index] > 1 and len(parts) > 1
        else entry
        for name, entry in by_sheet
    ]
    return Archive(entries, next(iter(parts.values())).notes)


def _from_netcdf(path: Path, index: str) -> Archive:
    """Each model of a netCDF file as a minor entry, after their mean; or its only model."""
    hindcasts = read_hindcasts(path, index)
    hindcasts = hindcasts.assign_coords(init=timeline.months_of(hindcasts["init"].values))
    names = hindcasts["model"].values.tolist()
    models = {name: values_from_members(hindcasts.sel(model=name, drop=True)) for name in names}
    entries = [Entry(name, index, HINDCAST, values, 1, len(models) > 1) for name, values in models.items()]
    if len(models) > 1:
        mean = hindcasts.mean("member").mean("model").to_dataset(name="forecast")
        entries.insert(0, Entry("multi-model mean", index, HINDCAST, mean, 1))
    return Archive(entries, ["Its anomalies may be from a model climate that includes the years scored."])
