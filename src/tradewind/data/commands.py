"""The data commands: summaries, the catalogue's list, indices of fields, and conversion between formats."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data import cf, destinations, sources
from tradewind.data.files import is_field
from tradewind.data.gridded import cpt, labelled
from tradewind.data.history import as_inputs
from tradewind.data.remote import cache
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.sources import Origin, read
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.indices import window_of
from tradewind.prepare import Box, ocean_indices
from tradewind.prepare.maps import is_map, with_heat_content
from tradewind.prepare.series import Years
from tradewind.runtime import atomic


def summary(data: xr.Dataset) -> pd.DataFrame:
    """A row for each series: its span, gaps, range and origin."""
    rows = []
    for name, array in data.data_vars.items():
        axis = "time" if "time" in array.dims else "year"
        others = [dim for dim in array.dims if dim != axis]
        parts = {
            "held": array.notnull().any(others),
            "min": array.min(),
            "mean": array.mean(),
            "max": array.max(),
        }
        found = xr.Dataset(parts).compute()
        times = array[axis].values[found["held"].values] if found["held"].any() else array[axis].values
        steps, label = (timeline.months_of(times), timeline.iso) if axis == "time" else (times, str)
        rows.append(
            {
                "name": name,
                "first": label(steps[0]),
                "last": label(steps[-1]),
                "gaps": steps[-1] - steps[0] + 1 - int(found["held"].sum()),
                "window": array.attrs.get("window", 1),
                **{key: float(found[key]) for key in ("min", "mean", "max")},
                "units": array.attrs.get("units", ""),
                "source": array.attrs.get("source", ""),
                **(
                    {"shape": ", ".join(f"{array.sizes[dim]} {dim}" for dim in others)}
                    if len(data.sizes) > 1
                    else {}
                ),
            }
        )
    return pd.DataFrame(rows)


def listing(*, mirror: str | Path | None = None) -> pd.DataFrame:
    """A row for each catalogue source, with the dates of its cached vintages."""
    return pd.DataFrame(
        {
            "name": name,
            "description": source.description,
            "default": "yes" if source.default else "",
            "vintages": ", ".join(f"{v.first_seen:%Y-%m-%d}" for v in cache.vintages(name, mirror=mirror)),
        }
        for name, source in CATALOGUE.items()
    )


def convert(source: Origin, out: str | Path, **options: Any) -> xr.Dataset:
    """Read a source, with any of `read`'s options, and `write` it. Returns what was read, with its notes."""
    _check_destination(Path(out), [source], options.get("mirror"))
    data = read(source, **options)
    write(data, out)
    return data


def indices(
    *origins: Origin | Sequence[Origin],
    base: Years | None = None,
    box: Sequence[float] | str | None = None,
    out: str | Path | None = None,
    mirror: str | Path | None = None,
) -> xr.Dataset:
    """The standard indices of fields of SST, sea level or heat content; or any field's anomaly in a ``box``.

    The default ``base`` is the latest 30 years that end a decade. Fields may be larger than memory.
    """
    if out is not None:
        _check_destination(Path(out), sources.flat(origins), mirror)
    parts, notes = [], list[str]()
    for origin in sources.flat(origins):
        fields = {
            name: array
            for name, array in sources.open_source(origin, mirror, notes).items()
            if is_field(array) and "time" in array.dims
        }
        if box is None:
            parts.append(ocean_indices.indices_of(with_heat_content(fields), base))
        else:
            parts.append(
                {
                    f"{name}_box": ocean_indices.box_index(field, Box.of(box), base)
                    for name, field in fields.items()
                }
            )
        if not parts[-1]:
            label = sources.label_of(origin)
            if not fields:
                raise InputError(f"{label} holds no monthly field. Give data on a grid.")
            raise InputError(
                f"{label} has {', '.join(fields)}, but no SST, sea level or heat content "
                "across a standard index's box. "
                "Name the field, as in sst=FILE, or give a box of your own."
            )
    result = sources.on_one_axis(sources.first_wins(parts, notes), notes)
    if out is not None:
        write(result, out)
    return result


def maps(
    *origins: Origin | Sequence[Origin], out: str | Path | None = None, mirror: str | Path | None = None
) -> xr.Dataset:
    """One record's fields as the map models take them: 5° maps, with the standard indices beside them.

    It is a small file to train or pre-train on, in place of the full fields.
    """
    if out is not None:
        _check_destination(Path(out), sources.flat(origins), mirror)
    inputs, notes = as_inputs(sources.flat(origins), mirror=mirror, with_maps=True)
    names = [name for name in inputs if is_map(name)]
    if not names:
        raise InputError(
            "The data hold no grid of SST, heat content, sea level or wind. Name one as in sst=FILE."
        )
    grids = [inputs[name].assign_coords(lon=inputs[name]["lon"] % 360).astype("float32") for name in names]
    grids = (
        list(xr.align(*grids, join="outer", exclude=["time"]))
        if grids[1:]
        else [inputs[names[0]].astype("float32")]
    )
    result = sources.on_one_axis(
        dict(zip(names, grids, strict=True)) | {name: inputs[name] for name in inputs.indices}, notes
    )
    if out is not None:
        write(result, out)
    return result


def write(data: xr.Dataset | xr.DataArray, out: str | Path) -> None:
    """Write tidy CSV (``.csv``), netCDF (``.nc``) or CPT's text format (``.tsv`` or ``.txt``)."""
    out, data = Path(out), labelled.as_dataset(data)
    _check_destination(out, [])
    with atomic.replacing(out) as path:
        if out.suffix.lower() == ".nc":
            if illegal := [name for name in data if not re.fullmatch(r"\w[^/]*", str(name))]:
                raise InputError(
                    f"netCDF does not allow the name {illegal[0]!r}. Rename that column, or write .csv."
                )
            cf.write_netcdf(data, path)
        elif out.suffix.lower() == ".csv":
            write_csv(_as_table(data), path)
        else:
            path.write_text(cpt.as_text(data), encoding="utf-8")


def _check_destination(out: Path, origins: Sequence[Origin], mirror: str | Path | None = None) -> None:
    if out.suffix.lower() not in (".csv", ".nc", ".tsv", ".txt"):
        raise InputError(f"{out} must end in .csv, .nc or, for CPT, .tsv. That says how to write it.")
    destinations.check_file(out, origins, mirror)


def _as_table(data: xr.Dataset) -> pd.DataFrame:
    """A row for each month; or for each station and month."""
    dims = ["station", "time"] if "station" in data.dims else ["time"]
    if "time" not in data.dims:
        raise InputError("Only monthly series fit a CSV file. Write .nc.")
    headings = {}
    for name, array in data.data_vars.items():
        if set(array.dims) != set(dims):
            raise InputError(
                f"{name} runs along {' and '.join(map(str, array.dims))}, but this CSV file can hold only "
                f"{' and '.join(dims)}. Write .nc."
            )
        window = array.attrs.get("window", 1)
        headings[name] = str(name) if window == window_of(str(name)) else f"{name} ({window}-month mean)"
    table = data.assign_coords(time=data["time"].values.astype("datetime64[D]").astype(str))
    table = table.to_dataframe(dims).reset_index()
    places = [name for name in ("station", "station_name", "lat", "lon") if name in table and dims[1:]]
    return table[[*places, "time", *headings]].rename(columns=headings)
