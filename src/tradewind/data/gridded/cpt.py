"""The Climate Predictability Tool's version 10 text format: grids, stations, indices and probabilities."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.tabular.cells import to_number
from tradewind.errors import InputError
from tradewind.prepare import regions

FIRST_LINE = "xmlns:cpt=http://iri.columbia.edu/CPT/v10/"
CATEGORIES = ("below", "normal", "above")
MISSING = -999
MAX_BYTES = 500 * 2**20
MAX_NAME_LENGTH = 16
_BYTES_PER_VALUE = 8
_HOUR = r"(?:[T ][\d:.]+)?"
_DATE = re.compile(rf"(\d{{4}})-(\d\d?)(-\d\d?)?{_HOUR}(?:/(?:(\d{{4}})-)?(\d\d?)(-\d\d?)?{_HOUR})?")


@dataclass
class _TaggedBlock:
    """One table of a CPT file: its first line, its ``cpt:`` tags, and its numbered rows."""

    line: int
    tags: dict[str, str]
    rows: list[tuple[int, list[str]]] = field(default_factory=list)


def parse(text: str) -> xr.Dataset:
    """Read a CPT file's fields. Seasonal values get a ``window``, and probabilities stay in percent."""
    by_field: dict[str, list[xr.DataArray]] = defaultdict(list)
    for block in _blocks(text):
        by_field[block.tags.get("field", "field")].append(_array(block))
    if not by_field:
        raise InputError(
            "it has no block of data. A block opens with cpt:nrow, cpt:ncol, cpt:row and cpt:col."
        )
    arrays: dict[str, xr.DataArray] = {}
    for name, parts in by_field.items():
        if len({part.attrs["window"] for part in parts}) > 1:
            raise InputError(
                f"{name} has periods of different lengths. Put each season in a file of its own."
            )
        dims: list[str] = [dim for dim in ("category", "member", "time") if dim in parts[0].dims]
        whole = _assembled(parts, dims, name)
        if "index" in whole.dims:
            arrays |= {str(label): whole.sel(index=label, drop=True) for label in whole["index"].values}
        else:
            arrays[name] = whole
    try:
        named = [array.rename(name) for name, array in arrays.items()]
        merged = xr.merge(named, join="exact", compat="override", combine_attrs="override")
        return merged.drop_attrs(deep=False)
    except ValueError as error:
        raise InputError(
            "its fields differ in their grids or dates. Put each in a file of its own."
        ) from error


def _blocks(text: str) -> Iterator[_TaggedBlock]:
    block, tags = None, dict[str, str]()
    for number, line in enumerate(text.splitlines(), 1):
        found = dict(re.findall(r"cpt:(\w+)=([^,]*)", line))
        if found and set(found) - {"nfields", "ncats"}:
            if block:
                yield block
            # A later block leaves out the tags that have not changed.
            tags = tags | {key.lower(): value.strip() for key, value in found.items()}
            block = _TaggedBlock(number, tags)
        elif block and line.strip() and not found:
            cells = line.split("\t") if "\t" in line else line.split()
            block.rows.append((number, [cell.strip() for cell in cells]))
    if block:
        yield block


def _array(block: _TaggedBlock) -> xr.DataArray:
    tags = block.tags
    if absent := [f"cpt:{key}" for key in ("nrow", "ncol", "row", "col") if key not in tags]:
        raise InputError(f"line {block.line}: the block lacks {', '.join(absent)}. Add the tags.")
    labels = {
        cells[0][4:].lower(): (line, cells[1:])
        for line, cells in block.rows
        if cells[0].lower().startswith("cpt:")
    }
    rows = [(line, cells) for line, cells in block.rows if not cells[0].lower().startswith("cpt:")]
    columns = [cell for cell in rows[0][1] if cell] if rows else []
    if (str(len(rows) - 1), str(len(columns))) != (tags["nrow"], tags["ncol"]):
        raise InputError(
            f"line {block.line}: the block promises {tags['nrow']} rows of {tags['ncol']}, but has "
            f"{max(len(rows) - 1, 0)} of {len(columns)}. Is the file cut short?"
        )
    numbers = [_numbers(cells[1:], len(columns), line) for line, cells in rows[1:]]
    values = np.reshape(numbers, (-1, len(columns)))
    values[np.isclose(values, to_number(tags.get("missing", "")) or np.nan, rtol=1e-7, atol=0)] = np.nan
    kind = (tags["row"].lower(), tags["col"].lower())
    if kind == ("y", "x"):
        lat = [_numbers(cells[:1], 1, line)[0] for line, cells in rows[1:]]
        coords: dict[str, Any] = {"lat": lat, "lon": _numbers(columns, len(columns), rows[0][0])}
        periods, values, dims = [_period(tags.get("t", ""), block.line)], values[None], ["time", "lat", "lon"]
    elif kind in (("t", "station"), ("t", "index")) and rows[1:]:
        periods = [_period(cells[0], line) for line, cells in rows[1:]]
        dims, coords = ["time", kind[1]], {kind[1]: columns}
        for key, (line, cells) in labels.items():
            if key == "name":
                coords["station_name"] = (kind[1], (cells + [""] * len(columns))[: len(columns)])
            elif key in ("x", "y"):
                coords["lon" if key == "x" else "lat"] = (kind[1], _numbers(cells, len(columns), line))
        if "station_name" in coords and _short_names(coords["station_name"][1]) == columns:
            coords[kind[1]] = coords.pop("station_name")[1]
    else:
        raise InputError(
            f"line {block.line}: rows of {kind[0]} and columns of {kind[1]} are not a known layout."
        )
    if len({window for _, window in periods}) > 1:
        raise InputError(
            f"line {block.line}: the block has periods of different lengths. "
            "Put each season in a file of its own."
        )
    coords["time"] = timeline.first_days([timeline.stamp_of(*period) for period in periods])
    if "s" in tags:  # of the first row
        firsts = np.array([first for first, _ in periods])
        starts = _period(tags["s"], block.line)[0] + firsts - firsts[0]
        coords["start"] = ("time", timeline.first_days(starts))
    attrs = {"units": tags.get("units", ""), "window": periods[0][1]}
    outer = {dim: tags[key] for dim, key in (("member", "m"), ("category", "c")) if tags.get(key)}
    array = xr.DataArray(values, coords, dims, attrs=attrs)
    return array.expand_dims({dim: [int(_numbers([tag], 1, block.line)[0])] for dim, tag in outer.items()})


def _numbers(cells: list[str], count: int, line: int) -> list[float]:
    numbers = [to_number(cell) for cell in cells[:count]]
    if None in numbers or len(numbers) < count or any(cells[count:]):
        raise InputError(f"line {line}: it should hold {count} numbers. Correct it.")
    return [number for number in numbers if number is not None]


def _period(text: str, line: int) -> tuple[int, int]:
    """The first month and the length of ``1960-06``, ``1980-06/09`` or ``1982-12/1983-02``."""
    match = _DATE.fullmatch(text)
    if match:
        year, month, day, last_year, last_month, last_day = match.groups()
        if not last_month or (day and not last_day and not last_year):  # one month, or some of its days
            last_month = month
        if not last_year:
            last_year = year if int(last_month) >= int(month) else int(year) + 1
        first = timeline.month_of(int(year), int(month))
        window = timeline.month_of(int(last_year), int(last_month)) + 1 - first
        if 1 <= int(month) <= 12 and 1 <= int(last_month) <= 12 and window > 0:
            return first, window
    raise InputError(f"line {line}: {text!r} is not a CPT date such as 1980-06 or 1980-06/09. Correct it.")


def _assembled(parts: list[xr.DataArray], dims: list[str], name: str) -> xr.DataArray:
    groups = defaultdict(list)
    for part in parts:
        groups[part[dims[0]].values[0]].append(part)
    pieces = parts if dims == ["time"] else [_assembled(group, dims[1:], name) for group in groups.values()]
    try:
        whole = xr.concat(pieces, dims[0], join="exact", coords="minimal", compat="override").sortby(dims[0])
    except ValueError as error:
        raise InputError(f"the blocks of {name} differ in their grids or dates. Make them alike.") from error
    if not whole.indexes[dims[0]].is_unique:
        raise InputError(
            f"{name} has a date twice, perhaps from two starts. Put each lead in a file of its own."
        )
    is_terciles = dims[0] == "category" and whole.sizes["category"] == len(CATEGORIES)
    return whole.assign_coords(category=list(CATEGORIES)) if is_terciles else whole


def as_text(data: xr.Dataset) -> str:
    """CPT text for indices, or for fields on regular grids or at stations, by ``category`` or ``member``."""
    if any("time" not in array.dims for array in data.data_vars.values()):
        raise InputError(
            "CPT needs the months of every value, and these data have no 'time' axis. Write .nc."
        )
    if _BYTES_PER_VALUE * sum(array.size for array in data.values()) > MAX_BYTES:
        raise InputError(f"As CPT text, these data pass {MAX_BYTES >> 20} MB. Choose a box, or write .nc.")
    arrays = {str(name): array for name, array in data.data_vars.items() if array.ndim > 1}
    if indices := [name for name in data if data[name].dims == ("time",)]:
        if len({data[name].attrs.get("window", 1) for name in indices}) > 1:
            raise InputError(
                "A CPT file holds one length of period, but these indices differ. Write them apart."
            )
        window = data[indices[0]].attrs.get("window", 1)
        units = {data[name].attrs.get("units", "") for name in indices}
        table = data[indices].to_dataarray("index").drop_attrs(deep=False)
        arrays["index"] = table.assign_attrs(window=window, units=units.pop() if len(units) == 1 else "")
    lines = [FIRST_LINE]
    if len(arrays) > 1 or "category" not in data.dims:
        lines.append(f"cpt:nfields={len(arrays)}")
    if "category" in data.dims:
        lines.append(f"cpt:ncats={data.sizes['category']}")
    for name, array in arrays.items():
        # PyCPT takes a field that is named like a dimension for that dimension, and finds no data.
        label = f"{name}_values" if name in ("index", "station", "T", "X", "Y", "M", "C") else _word(name)
        lines += _field_lines(label, array.compute().dropna("time", how="all"), {})
    return "\n".join(lines) + "\n"


def _field_lines(name: str, array: xr.DataArray, tags: dict[str, Any]) -> Iterator[str]:
    is_grid = regions.is_regular(array)
    column_dim = "X" if is_grid else next((dim for dim in ("station", "index") if dim in array.dims), None)
    outer = [dim for dim in ("time" if is_grid else "", "member", "category") if dim in array.dims]
    if column_dim is None or array.ndim != len(outer) + 2:
        raise InputError(f"CPT cannot hold {name} on {array.dims}. Regrid it, or select one level.")
    window = int(array.attrs.get("window", 1))
    if outer:
        for k in range(array.sizes[outer[0]]):
            part = array.isel({outer[0]: k})
            part_tags: dict[str, Any] = {"M": k + 1}
            if outer[0] == "category":
                part_tags = {"C": k + 1, "clim_prob": f"{1 / array.sizes['category']:.6f}"}
            elif outer[0] == "time":
                part_tags = {"T": _date(part["time"].values, window)}
            yield from _field_lines(name, part, tags | part_tags)
        return
    if is_grid:
        table = array.sortby("lat", ascending=False).transpose("lat", "lon")
    else:
        table = array.transpose("time", column_dim)
    all_tags = {"field": name, **tags, **_start_tags(table, window)}
    all_tags |= {
        "nrow": len(table),
        "ncol": table.shape[1],
        "row": "Y" if is_grid else "T",
        "col": column_dim,
    }
    all_tags |= {"units": re.sub(r"[,\s]+", " ", str(array.attrs.get("units", ""))), "missing": MISSING}
    yield ", ".join(f"cpt:{key}={value}" for key, value in all_tags.items())
    if is_grid:
        yield _line("", table["lon"].values)
    else:
        labels = [_cell(label) for label in table[column_dim].values]
        heads = _short_names(labels) if column_dim == "station" else [_word(label) for label in labels]
        yield "\t".join(["", *heads])
        if "station_name" in table.coords:
            labels = [_cell(label) for label in table["station_name"].values]
        if column_dim == "station" and labels != heads:
            yield "\t".join(["cpt:Name", *labels])
        for key, axis in (("X", "lon"), ("Y", "lat")):
            if axis in table.coords:
                yield _line(f"cpt:{key}", table[axis].values)
    for label, values in zip(table[table.dims[0]].values, table.fillna(MISSING).values, strict=True):
        yield _line(f"{label:.9g}" if is_grid else _date(label, window), values)


def _start_tags(table: xr.DataArray, window: int) -> dict[str, str]:
    """The tags of a forecast's start and lead. CPT's lead runs to the middle of the period."""
    if "start" not in table.coords or not table["start"].size or table["start"].isnull().any():
        return {}
    starts, times = (timeline.months_of(np.atleast_1d(table[name].values)) for name in ("start", "time"))
    if len(leads := np.unique(times - timeline.stamp_of(starts, window))) > 1:
        return {}
    return {"S": f"{timeline.iso(starts[0])}-01T00:00", "L": f"{leads[0] + window / 2:.1f} months"}


def _short_names(names: list[str]) -> list[str]:
    """Names as CPT takes them: short, without spaces, and numbered if they would then repeat."""
    short = [_word(name)[:MAX_NAME_LENGTH] for name in names]
    if len(set(short)) == len(short):
        return short
    return [f"{number}_{name}"[:MAX_NAME_LENGTH] for number, name in enumerate(short, 1)]


def _line(label: str, values: np.ndarray) -> str:
    return "\t".join([label, *map("{:.9g}".format, values.tolist())])


def _cell(text: object) -> str:
    return re.sub(r"[\t\r\n]", " ", str(text)).strip()


def _word(text: object) -> str:
    return re.sub(r"[\s,=]+", "_", str(text)).lstrip("+-@")


def _date(time: np.ndarray, window: int) -> str:
    """The inverse of `_period`, from the period's centre month."""
    month = int(timeline.months_of(np.atleast_1d(time))[0]) - timeline.stamp_of(0, window)
    first, last = timeline.iso(month), timeline.iso(month + window - 1)
    return first if window == 1 else f"{first}/{last.removeprefix(first[:5])}"
