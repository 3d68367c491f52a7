"""Reads issued tercile forecasts of a field: Tradewind's own results and exports, and any in CPT's format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data import cf, field_export, files
from tradewind.data.gridded import containers, cpt
from tradewind.data.provenance import check_format
from tradewind.data.tabular.encoding import decode
from tradewind.data.tabular.table_file import table_bytes
from tradewind.errors import InputError

ANY_LEAD = -1
SUM_TOLERANCE = 0.035  # of three probabilities from 1, which allows for rounding
_TERCILES = ("lower", "upper")
_NORMAL_YEARS = ("normal_first_year", "normal_last_year")  # in an outlook, for each lead
_OPENING_BYTES = 2**16


@dataclass(frozen=True)
class IssuedOdds:
    """One forecast of one season, on a grid or at stations.

    Attributes
    ----------
    model
        The model's name, in a file that has several.
    first, window
        The season's first month, as a month number, and its length.
    lead
        The lead, in a file that has several, and otherwise `ANY_LEAD`.
    odds
        From 0 to 1, with ``category`` first.
    terciles
        The normal's lower and upper tercile, if the file holds them.
    attrs
        The ``units`` of the terciles, and what the file says of `field_export.STATED_ATTRS`.
    """

    model: str
    first: int
    window: int
    lead: int
    odds: xr.DataArray
    terciles: xr.DataArray | None
    attrs: dict[str, Any]


def named(source: Any) -> tuple[str, Any]:
    """Split ``NAME=FILE``, and take the forecast's file from a folder of results. The name may be empty."""
    if not isinstance(source, str | Path):
        return "", getattr(source, "forecast", source) if hasattr(source, "trained") else source
    name, path = "", Path(source)
    if not path.exists() and (given := re.fullmatch(r"([^=/\\]+)=(.+)", str(source))):
        name, path = given[1], Path(given[2])
    if path.is_dir():
        inside = (path / file for file in ("rain.nc", "forecast.nc", "hindcast.nc"))
        path = next((file for file in inside if file.is_file()), path)
    return name, path


def holds_terciles(source: Any) -> bool:
    """Whether a source gives the odds of a field's terciles."""
    source = named(source)[1]
    if isinstance(source, xr.Dataset):
        return _has_odds(source)
    if not (isinstance(source, Path) and source.is_file()):
        return False
    with files.blamed_on(str(source)):
        if containers.is_netcdf(source):
            with containers.open_lazily(source) as dataset:
                return _has_odds(dataset)
        opening = opening_of(source)
    if "xmlns:cpt" in opening:
        return "cpt:ncats" in opening or "cpt:C=" in opening
    headings = set(re.split(r'["\s]*[,;]["\s]*', opening.partition("\n")[0].strip()))
    return set(cpt.CATEGORIES) <= headings and bool(headings & {"lat", "station"})


def read(source: Path | xr.Dataset) -> list[IssuedOdds]:
    """Every forecast in a file or a dataset for which `holds_terciles` is true."""
    with files.blamed_on(str(source) if isinstance(source, Path) else "The forecast in memory"):
        issued = list(_each_forecast(_dataset(source)))
        if not issued:
            raise InputError("it has no probabilities. Give a forecast that is not masked everywhere.")
        return issued


def _has_odds(dataset: xr.Dataset) -> bool:
    dims = set(dataset["probability"].dims) if "probability" in dataset else set()
    return "category" in dims and bool(dims & {"lat", "station"})


def opening_of(path: Path) -> str:
    """The start of a text file. Without its zero bytes, it reads the same in any encoding."""
    with path.open("rb") as file:
        return file.read(_OPENING_BYTES).replace(b"\0", b"").decode("ascii", "ignore")


def _dataset(source: Path | xr.Dataset) -> xr.Dataset:
    if isinstance(source, xr.Dataset):
        return field_export.by_time(source)
    if containers.is_netcdf(source):
        with xr.open_dataset(source, engine="netcdf4", decode_timedelta=False) as whole:
            check_format(int(whole.attrs.get("format_version", 0)), source)
            wanted = [name for name in ("probability", "normal_tercile", *_NORMAL_YEARS) if name in whole]
            return field_export.by_time(whole[wanted].load())
    text = decode(table_bytes(source, cpt.MAX_BYTES))
    return _from_cpt(text) if "xmlns:cpt" in text[:200] else _from_table(text)


def _from_cpt(text: str) -> xr.Dataset:
    fields = cpt.parse(text)
    fields = fields[[name for name, array in fields.items() if "category" in array.dims]]
    if not fields:
        raise InputError("it has no categories. Give the file of CPT's forecast probabilities.")
    shares = np.array(re.findall(r"cpt:clim_prob=(\d*\.\d+)", text), float)
    if fields.sizes["category"] != len(cpt.CATEGORIES) or np.any(np.abs(shares - 1 / 3) > 0.015):
        raise InputError("its categories are not terciles. Give three that are equally likely in the normal.")
    name, odds = next(iter(fields.items()))
    if not {"lat", "station"} & set(odds.dims):  # CPT's indices are places with no position
        odds = fields.to_dataarray("station").assign_attrs(odds.attrs)
    elif len(fields) > 1:
        raise InputError(f"it has the fields {', '.join(map(str, fields))}. Put each in a file of its own.")
    return xr.Dataset({"probability": odds}, attrs={"variable": str(name)})


def _from_table(text: str) -> xr.Dataset:
    """The places of a table that `field_export.table` made."""
    try:
        rows = pd.read_csv(StringIO(text), dtype={"station": str}, keep_default_na=False, na_values=[""])
        space = ["station"] if "station" in rows else ["lat", "lon"]
        rows = rows.dropna(subset=space).assign(
            time=lambda rows: pd.to_datetime(rows["time"], format="ISO8601")
        )
        if "station" in rows:
            rows["station"] = rows["station"].str.removeprefix("'")
        columns = rows.set_index(["time", *space]).select_dtypes("number").to_xarray()
        odds = columns[list(cpt.CATEGORIES)].to_dataarray("category")
        result = xr.Dataset({"probability": odds.assign_attrs(window=int(rows["months"].iloc[0]))})
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(
            "it is not a table as Tradewind writes it, with a row for each place and the columns time, "
            "months, below, normal and above. Give the forecast's .nc or .tsv file."
        ) from error
    if "station" in rows:
        places = rows.drop_duplicates("station").set_index("station").loc[result["station"].values]
        known = [name for name in ("lat", "lon", "station_name") if name in places]
        result = result.assign_coords({name: ("station", places[name].to_numpy()) for name in known})
    stated = rows.iloc[0].dropna()
    if "lower_tercile" in columns:
        terciles = columns[[f"{name}_tercile" for name in _TERCILES]].to_dataarray("tercile")
        result["normal_tercile"] = terciles.assign_attrs(units=str(stated.get("units", "")))
    result.attrs = {key: stated[key] for key in field_export.STATED_ATTRS if key in stated}
    return (
        result
        if "station" in rows
        else result.reindex({dim: _whole_axis(result[dim].values) for dim in space})
    )


def _whole_axis(centres: np.ndarray) -> np.ndarray:
    """Put back the rows or columns of a grid that a table leaves out because they are masked."""
    steps = np.diff(centres)
    if not len(steps):
        return centres
    counts = np.rint(steps / steps.min()).astype(int).clip(max=1000)
    runs = [
        start + step * np.arange(count) / count
        for start, step, count in zip(centres, steps, counts, strict=False)
    ]
    return np.concatenate([*runs, centres[-1:]])


def _each_forecast(dataset: xr.Dataset) -> Iterator[IssuedOdds]:
    window = dataset["probability"].attrs.get("window", dataset.attrs.get("window"))
    if not window or not {"time", "valid_time"} & set(dataset.coords):
        raise InputError("it does not say which season it forecasts. Give a whole forecast.")
    attrs = field_export.stated(dataset)
    if "normal_tercile" in dataset:
        attrs["units"] = cf.with_original_attrs(dataset["normal_tercile"].attrs).get("units", "")
    if "valid_time" in dataset.coords:  # an outlook's, whose terciles are of the mean of the months
        attrs["is_monthly_mean"] = True
    space = ["station"] if "station" in dataset["probability"].dims else ["lat", "lon"]
    if space == ["lat", "lon"]:
        dataset = dataset if dataset.indexes["lat"].is_monotonic_increasing else dataset.sortby("lat")
    outer = [dim for dim in ("model", "init", "lead", "time") if dim in dataset["probability"].dims]
    if dataset["probability"].ndim != len(outer) + len(space) + 1:
        raise InputError("its probabilities have members or levels. Give one forecast for each place.")
    for position in product(*(range(dataset.sizes[dim]) for dim in outer)):
        one = dataset.isel(dict(zip(outer, position, strict=True)))
        if "valid_time" in one.coords:
            first = _month(one["valid_time"])
        else:
            first = _month(one["time"]) - timeline.stamp_of(0, int(window))
        model, lead = (one[dim].item() if dim in outer else None for dim in ("model", "lead"))
        if _NORMAL_YEARS[0] in one:
            attrs = attrs | {"normal_years": "–".join(f"{one[name].item():.0f}" for name in _NORMAL_YEARS)}
        one = one.drop_vars([name for name, coord in one.coords.items() if not coord.ndim])
        if one["probability"].count():
            odds = _as_fractions(one["probability"].transpose("category", *space))
            terciles = one["normal_tercile"].transpose("tercile", *space) if "normal_tercile" in one else None
            lead = ANY_LEAD if lead is None else int(lead)
            yield IssuedOdds(str(model or ""), first, int(window), lead, odds, terciles, attrs)


def _month(date: xr.DataArray) -> int:
    return int(timeline.months_of(np.atleast_1d(date.values))[0])


def _as_fractions(probability: xr.DataArray) -> xr.DataArray:
    """Probabilities in percent or as fractions, scaled to add up to 1. Three zeros mark a masked place."""
    values = probability.sel(category=list(cpt.CATEGORIES)).values.astype(np.float32)
    total = values.sum(axis=0)
    total = np.where(total == 0, np.nan, total)
    whole = 100 if np.nanmax(total, initial=0) > 2 else 1
    if np.any(is_wrong := (np.abs(total / whole - 1) > SUM_TOLERANCE) | (values < -1e-3).any(axis=0)):
        odds = ", ".join(f"{value:g}" for value in values[:, is_wrong][:, 0])
        raise InputError(
            f"at {is_wrong.sum():,} places its probabilities are not shares of {whole}, as in {odds}. "
            "Correct them, or the code that marks missing values."
        )
    return probability.assign_coords(category=list(cpt.CATEGORIES)).copy(data=values.clip(0) / total)
