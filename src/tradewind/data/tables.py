"""Summaries of data and of the catalogue, and conversion between formats."""

import os
import re
from pathlib import Path

import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data import cache, store
from tradewind.data.catalogue import CATALOGUE
from tradewind.data.sources import Origin, read
from tradewind.errors import InputError
from tradewind.indices import window_of


def summary(data: xr.Dataset) -> pd.DataFrame:
    """A row for each series: its span, gaps, range and origin."""
    rows = []
    for name, array in data.data_vars.items():
        months = timeline.months_of(array.dropna("time", how="all")["time"].values)
        rows.append(
            {
                "name": name,
                "first": timeline.iso(months[0]),
                "last": timeline.iso(months[-1]),
                "gaps": months[-1] - months[0] + 1 - len(months),
                "window": array.attrs.get("window", 1),
                "min": float(array.min()),
                "mean": float(array.mean()),
                "max": float(array.max()),
                "units": array.attrs.get("units", ""),
                "source": array.attrs.get("source", ""),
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


def convert(
    source: Origin, out: str | Path, *, mirror: str | Path | None = None, base: str | None = None
) -> None:
    """Write a source as tidy CSV or netCDF, by the ending of ``out``."""
    out = Path(out)
    if out.suffix.lower() not in (".csv", ".nc"):
        raise InputError(f"{out} must end in .csv or .nc, which says how to write it.")
    if isinstance(source, str | os.PathLike):
        origins = [Path(source).expanduser(), Path(os.fspath(source).partition("=")[2]).expanduser()]
        if out.resolve() in [origin.resolve() for origin in origins]:
            raise InputError(f"{out} is the file being read. Write to another name, so that nothing is lost.")
    data = read(source, mirror=mirror, base=base)
    with store.replacing(out) as path:
        if out.suffix.lower() == ".nc":
            if illegal := [name for name in data if not re.fullmatch(r"\w[^/]*", str(name))]:
                raise InputError(
                    f"netCDF does not allow the name {illegal[0]!r}. Rename that column, or write .csv."
                )
            store.write_netcdf(data, path)
        else:
            store.write_csv(_as_table(data), path)


def _as_table(data: xr.Dataset) -> pd.DataFrame:
    columns: dict[str, object] = {"time": data["time"].values.astype("datetime64[D]").astype(str)}
    for name, array in data.data_vars.items():
        if array.ndim > 1:
            raise InputError(
                f"{name} has more dimensions than time, so it does not fit a CSV file. Write .nc."
            )
        window = array.attrs["window"]
        is_implied = window == window_of(str(name))
        columns[str(name) if is_implied else f"{name} ({window}-month mean)"] = array.values
    return pd.DataFrame(columns)
