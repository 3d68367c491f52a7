"""Opens one daily or weekly variable, on a grid or at stations."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from tradewind.data import sources
from tradewind.data.files import Arrays, is_field, join_files
from tradewind.data.selection import Selection
from tradewind.data.sources import Origin, label_of
from tradewind.data.tabular.stations import position_in
from tradewind.errors import InputError
from tradewind.prepare.series import Years


def open_dated(
    source: Origin, mirror: str | Path | None, notes: list[str], years: Years | None = None
) -> Arrays:
    """Open a source with every value at its own date, not averaged by month."""
    return sources.open_source(source, mirror, notes, Selection(years=years, as_dated=True))


def open_variable(
    data: Origin | Sequence[Origin],
    variable: str | None,
    preferred: Sequence[str],
    *,
    years: Years | None,
    mirror: str | Path | None,
    notes: list[str],
) -> xr.DataArray:
    """One variable as ``(time, ...)`` with ``lat`` and ``lon``, unloaded. Sources are joined in time.

    If no ``variable`` is named and there are several, the first of those ``preferred`` is taken. A table's
    columns are taken as stations.
    """
    origins = sources.flat([data])
    fields = [
        _chosen(open_dated(origin, mirror, notes, years), variable, preferred, label_of(origin), notes)
        for origin in origins
    ]
    name = str(fields[0].name)
    if other := next((field.name for field in fields if field.name != name), None):
        raise InputError(f"The sources hold {name} and {other}. Give files of one variable, or choose it.")
    if len(fields) == 1:
        return fields[0]
    return join_files([{name: field} for field in fields], label_of(origins[0]))[name]


def _chosen(
    arrays: Arrays, variable: str | None, preferred: Sequence[str], label: str, notes: list[str]
) -> xr.DataArray:
    fields = {name.lower(): array for name, array in arrays.items() if array.ndim > 1}
    if not fields:
        stations = xr.concat(list(arrays.values()), "station", join="outer")
        fields = {"stations": stations.assign_coords(station=list(arrays)).rename("stations")}
    wanted = [variable.lower()] if variable else list(fields) if len(fields) == 1 else preferred
    field = next((fields[name] for name in wanted if name in fields), None)
    if field is None:
        raise InputError(f"{label} holds {', '.join(fields)}. Choose one of them with --variable.")
    if "time" not in field.dims:
        raise InputError(f"{label} has one value a year. Give daily or weekly data.")
    if "member" in field.dims:
        notes.append(sources.FIRST_MEMBER_NOTE)
        field = field.isel(member=0, drop=True)
    field = field.transpose("time", ...)
    if not is_field(field):
        lat, lon = zip(*(position_in(str(name)) for name in field[field.dims[-1]].values), strict=True)
        field = field.assign_coords(lat=(field.dims[-1], list(lat)), lon=(field.dims[-1], list(lon)))
    if extra := set(field.dims) - {"time", *field["lat"].dims, *field["lon"].dims}:
        raise InputError(
            f"{label}: {field.name} has several values along {extra.pop()}. Give a file with one of them."
        )
    return field
