"""Reads CPT's deterministic forecasts of a field: an amount of rain or a temperature at each place."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from tradewind import timeline
from tradewind.data import files
from tradewind.data.archives.terciles import ANY_LEAD, named, opening_of
from tradewind.data.gridded import cpt
from tradewind.data.tabular.encoding import decode
from tradewind.data.tabular.table_file import table_bytes
from tradewind.errors import InputError
from tradewind.prepare import amounts

_AIR_TEMPERATURE = re.compile(r"t2ma?|tmp2m|tas|trefa?|tmean|tmax|tmin|air", re.IGNORECASE)


@dataclass(frozen=True)
class IssuedAmounts:
    """One season's ``values`` on a grid or at stations. The other attributes are those of `IssuedOdds`."""

    model: str
    first: int
    window: int
    lead: int
    values: xr.DataArray
    attrs: dict[str, Any]


def holds_amounts(source: Any) -> bool:
    """Whether a source is a CPT file of rain or air temperature. One of SST is a forecast of indices."""
    path = named(source)[1]
    if not (isinstance(path, Path) and path.is_file()):
        return False
    with files.blamed_on(str(path)):
        opening = opening_of(path)
    tags = {key: value.strip() for key, value in re.findall(r"cpt:(\w+)=([^,\r\n]*)", opening)}
    if "xmlns:cpt" not in opening or tags.keys() & {"ncats", "C"}:
        return False
    name, units = tags.get("field", ""), tags.get("units", "")
    return bool(amounts.is_rain(name, units) or units == "mm" or _AIR_TEMPERATURE.fullmatch(name))


def read(path: Path) -> list[IssuedAmounts]:
    """Every season in a file for which `holds_amounts` is true. Members are averaged."""
    with files.blamed_on(str(path)):
        fields = cpt.parse(decode(table_bytes(path, cpt.MAX_BYTES)))
        name, field = next(iter(fields.items()))
        if len(fields) > 1 or "time" not in field.dims or not {"lat", "station"} & set(field.dims):
            raise InputError("it is not one field with dates. Give one grid, or one table of stations.")
    window, units = int(field.attrs["window"]), field.attrs.get("units", "")
    # CPT's depths of rain, unlike its rates, are the totals of their season.
    attrs = {
        "variable": str(name),
        "units": units,
        "combine": "sum" if amounts.millimetres(units) else "mean",
    }
    field = field.drop_vars("start", errors="ignore").sortby(["lat"] if "lat" in field.dims else "time")
    field = field.mean("member") if "member" in field.dims else field
    firsts = timeline.months_of(field["time"].values) - timeline.stamp_of(0, window)
    return [
        IssuedAmounts("", int(first), window, ANY_LEAD, field.isel(time=k, drop=True), attrs)
        for k, first in enumerate(firsts)
    ]
