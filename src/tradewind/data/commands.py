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
from tradewind.data.gridded.containers import REDUCED
from tradewind.data.guidance import live
from tradewind.data.history import as_inputs
from tradewind.data.remote import cache
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.selection import Selection
from tradewind.data.sources import Origin, read
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.indices import window_of
from tradewind.prepare import Box
from tradewind.prepare.maps import is_map, with_heat_content
from tradewind.prepare.ocean_indices import INDEX_LATITUDES, box_index, indices_of
from tradewind.prepare.series import Years
from tradewind.runtime import atomic


def summary(data: xr.Dataset) -> pd.DataFrame:
    """Describe each series and field of a dataset.

    Parameters
    ----------
    data
        A dataset from `read`.

    Returns
    -------
    pandas.DataFrame
        A row for each variable, with its ``first`` and ``last`` month, the number of ``gaps`` between them,
        its ``window`` in months, its ``min``, ``mean`` and ``max``, its ``units`` and its ``source``. If
        there are fields, ``shape`` gives their other dimensions.

    Examples
    --------
    >>> import tradewind as tw
    >>> tw.data.summary(tw.read("sample", variables="nino34"))[["name", "first", "last", "gaps"]]
         name    first     last  gaps
    0  nino34  1979-01  2024-12     0
    """
    table = pd.DataFrame(_summary_row(str(name), array) for name, array in data.data_vars.items())
    return table if len(data.sizes) > 1 else table.drop(columns="shape", errors="ignore")


def _summary_row(name: str, array: xr.DataArray) -> dict[str, Any]:
    axis = "time" if "time" in array.dims else "year"
    others = [dim for dim in array.dims if dim != axis]
    statistics = {"min": array.min(), "mean": array.mean(), "max": array.max()}
    computed = xr.Dataset(statistics | {"has_values": array.notnull().any(others)}).compute()
    has_values = computed["has_values"].values
    times = array[axis].values[has_values] if has_values.any() else array[axis].values
    steps, label = (timeline.months_of(times), timeline.iso) if axis == "time" else (times, str)
    return {
        "name": name,
        "first": label(steps[0]),
        "last": label(steps[-1]),
        "gaps": steps[-1] - steps[0] + 1 - int(has_values.sum()),
        "window": array.attrs.get("window", 1),
        **{key: float(computed[key]) for key in statistics},
        "units": array.attrs.get("units", ""),
        "source": array.attrs.get("source", ""),
        "shape": ", ".join(f"{array.sizes[dim]} {dim}" for dim in others),
    }


def listing(*, mirror: str | Path | None = None) -> pd.DataFrame:
    """List the catalogue. Nothing is downloaded.

    Parameters
    ----------
    mirror
        A server or a folder whose cached copies to list, in place of the providers'.

    Returns
    -------
    pandas.DataFrame
        A row for each source: its ``name`` and ``description``, whether a live outlook reads it by
        ``default``, and the dates of its cached ``vintages``. The live sources of guidance come last.
    """
    observations = [
        {
            "name": name,
            "description": source.description,
            "default": "yes" if source.default else "",
            "vintages": ", ".join(f"{v.first_seen:%Y-%m-%d}" for v in cache.vintages(name, mirror=mirror)),
        }
        for name, source in CATALOGUE.items()
    ]
    guidance = [
        {
            "name": name,
            "description": description,
            "default": "yes" if name in live.default_sources(mirror, []) else "",
            "vintages": ", ".join(live.cached_issues(name, mirror)),
        }
        for name, description in live.DESCRIPTIONS.items()
    ]
    return pd.DataFrame(observations + guidance)


def convert(source: Origin, out: str | Path, **options: Any) -> xr.Dataset:
    """Read a source, and write it in another format.

    Parameters
    ----------
    source
        Anything that `read` takes.
    out
        The file to write, as for `write`.
    **options
        Any options of `read`.

    Returns
    -------
    xarray.Dataset
        What was read, with its notes.
    """
    _check_destination(out, [source], options.get("mirror"))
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
    """Compute the standard indices of fields of SST, sea level or heat content.

    Every index whose box a field covers is computed. The fields may be larger than memory.

    Parameters
    ----------
    *origins
        Sources of fields, as for `read`.
    base
        The base period of the anomalies, such as ``"1991-2020"``. Without it, the latest 30 years that end a
        decade are used, or fewer in a short record.
    box
        South, north, west and east, in degrees. If given, the result is each field's mean anomaly in that
        box, named as in ``sst_box``, in place of the standard indices.
    out
        A file to write the result to, as for `write`.
    mirror
        A server or a folder to fetch catalogue sources from, in place of their providers.

    Returns
    -------
    xarray.Dataset
        Monthly anomalies, in K for SST and otherwise in the field's units.
    """
    _check_destination(out, sources.flat(origins), mirror)
    parts, notes = [], list[str]()
    selection = Selection(latitudes=INDEX_LATITUDES if box is None else None)
    for origin in sources.flat(origins):
        arrays = sources.open_source(origin, mirror, notes, selection)
        fields = {name: array for name, array in arrays.items() if is_field(array) and "time" in array.dims}
        if not fields:
            raise InputError(f"{sources.label_of(origin)} holds no monthly field. Give data on a grid.")
        if box is None:
            parts.append(indices_of(with_heat_content(fields), base))
        else:
            parts.append({f"{name}_box": box_index(fields[name], Box.of(box), base) for name in fields})
        if not parts[-1]:
            raise InputError(
                f"{sources.label_of(origin)} has {', '.join(fields)}, but no SST, sea level or heat content "
                "across a standard index's box. Name the field, as in sst=FILE, or give a box of your own."
            )
    result = sources.on_one_axis(sources.first_wins(parts, notes), notes)
    if out is not None:
        write(result.assign_attrs({REDUCED: 1}), out)
    return result


def maps(
    *origins: Origin | Sequence[Origin], out: str | Path | None = None, mirror: str | Path | None = None
) -> xr.Dataset:
    """Reduce one record's fields to the 5° maps and the indices that the map models take.

    The result is small, and can be trained or pre-trained on in place of the full fields.

    Parameters
    ----------
    *origins
        Sources of SST, ocean temperature, heat content, sea level, wind or pressure, as for `read`.
    out
        A netCDF file to write the result to.
    mirror
        A server or a folder to fetch catalogue sources from, in place of their providers.

    Returns
    -------
    xarray.Dataset
        ``sst_map`` and the like, in the fields' own units, and the standard indices.
    """
    _check_destination(out, sources.flat(origins), mirror)
    inputs, notes = as_inputs(sources.flat(origins), mirror=mirror, with_maps=True)
    names = [name for name in inputs if is_map(name)]
    if not names:
        raise InputError(
            "The data hold no grid of SST, heat content, sea level or wind. Name one as in sst=FILE."
        )
    grids = [inputs[name].astype("float32") for name in names]
    if len(grids) > 1:
        grids = [grid.assign_coords(lon=grid["lon"] % 360) for grid in grids]
        grids = list(xr.align(*grids, join="outer", exclude=["time"]))
    series = {name: inputs[name] for name in inputs.indices}
    result = sources.on_one_axis(dict(zip(names, grids, strict=True)) | series, notes)
    if out is not None:
        write(result.assign_attrs({REDUCED: 1}), out)
    return result


def write(data: xr.Dataset | xr.DataArray, out: str | Path) -> None:
    """Write data as CSV, netCDF or the text format of the Climate Predictability Tool (CPT).

    Parameters
    ----------
    data
        Series or fields. CSV can hold only monthly series, perhaps at stations.
    out
        The file to write. Its ending chooses the format: ``.csv``, ``.nc``, or ``.tsv`` or ``.txt`` for CPT.

    Raises
    ------
    InputError
        If the format cannot hold the data, or the file belongs to an earlier result.
    """
    out, data = Path(out), labelled.as_dataset(data)
    _check_destination(out, [], None)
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


def _check_destination(out: str | Path | None, origins: list[Origin], mirror: str | Path | None) -> None:
    if out is not None and Path(out).suffix.lower() not in (".csv", ".nc", ".tsv", ".txt"):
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
