"""Writes the forecast of a field as CF netCDF, as a table, or as CPT's text of tercile probabilities."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data import cf
from tradewind.data.gridded import cpt
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.runtime import atomic

TABLE_PERCENTILES = (10, 25, 50, 75, 90)
WHOLE_MAP = "area mean"  # the target of settings that name no region
STATED_ATTRS = ("variable", "quantity", "combine", "millimetres_a_day", "normal_years")
_PLACES = ("station", "station_name", "lat", "lon")
_PLAIN_COLUMNS = ("anomaly", "total", "spread", "normal_mean", "percent_of_normal", "rpss")
# Each of these variables becomes a column for each value along its own dimension.
_SPREAD_COLUMNS = {
    "probability": ("category", "{}"),
    "normal_tercile": ("tercile", "{}_tercile"),
    "quantile": ("level", "percentile_{:g}"),
    "exceedance": ("amount", "chance_above_{:g}"),
    "percentile_exceedance": ("percentile", "chance_above_normal_percentile_{:g}"),
}


def check_name(out: str | Path | None) -> None:
    """Refuse a file whose ending names no format."""
    if out is not None and Path(out).suffix.lower() not in (".nc", ".csv", ".tsv", ".txt"):
        raise InputError(f"{out} must end in .csv, .nc or, for CPT, .tsv. That says how to write it.")


def write(forecast: xr.Dataset, out: str | Path) -> None:
    """Write one file, in the format that its ending names."""
    check_name(out)
    suffix = Path(out).suffix.lower().replace(".txt", ".tsv")
    with atomic.replacing(Path(out)) as scratch:
        writers(forecast)[f"forecast{suffix}"](scratch)


def writers(forecast: xr.Dataset, stem: str = "forecast") -> dict[str, Callable[[Path], object]]:
    """A writer of each format, under its file's name, as `destinations.write_folder` takes them."""
    return {
        f"{stem}.nc": partial(cf.write_netcdf, forecast),
        f"{stem}.csv": lambda path: write_csv(table(forecast), path, "%.7g"),
        f"{stem}.tsv": lambda path: path.write_text(cpt_text(forecast), encoding="utf-8"),
    }


def cpt_text(forecast: xr.Dataset) -> str:
    """The tercile probabilities of a forecast, or of a hindcast's first model, as CPT writes them."""
    odds = by_time(forecast)["probability"].isel(model=0, drop=True, missing_dims="ignore")
    odds = odds.assign_attrs(units="probability (%)")
    if forecast.attrs.get("start") and odds.sizes["time"] == 1:
        start = timeline.parse_month(forecast.attrs["start"])
        # CPT has no lead for a forecast that has seen part of its season.
        if timeline.stamp_of(start, odds.attrs["window"]) <= timeline.months_of(odds["time"].values)[0]:
            odds = odds.assign_coords(start=("time", timeline.first_days([start])))
    return cpt.as_text(odds.to_dataset(name=forecast.attrs.get("variable") or "probability"))


def by_time(result: xr.Dataset) -> xr.Dataset:
    """A hindcast with the middle month of each season in place of its ``year``. A forecast is unchanged."""
    if "year" not in result.dims:
        return result
    season = _predictand_settings(result).get("season")
    window, last_month = (
        (len(season), season[-1]) if season else map(result.attrs.get, ("window", "last_month"))
    )
    if not (window and last_month):
        raise InputError("The hindcast does not say which season it forecasts. Give its hindcast.nc.")
    first = timeline.month_of(result["year"].values, int(last_month)) - int(window) + 1
    time = timeline.first_days(timeline.stamp_of(first, int(window)))
    result = result.rename(year="time").assign_coords(time=time)
    return result.assign({name: array.assign_attrs(window=int(window)) for name, array in result.items()})


def table(forecast: xr.Dataset) -> pd.DataFrame:
    """A row for each place that has a forecast, and after them one for the mean of each named region."""
    rows = _rows(forecast, "")
    if "target_probability" in forecast and forecast["target"].values.tolist() != [WHOLE_MAP]:
        regions = _rows(forecast, "target_").rename(columns={"target": "region"})
        rows = pd.concat([rows, regions], ignore_index=True)
    labels = [name for name in ("time", "region", *_PLACES) if name in rows]
    return rows[labels + [name for name in rows if name not in labels]].assign(
        months=int(forecast["probability"].attrs.get("window", 1)),
        units=forecast["total"].attrs.get("units", ""),
        **stated(forecast),
    )


def stated(result: xr.Dataset) -> dict[str, Any]:
    """What a result says of its quantity and its normal, which is needed to verify it."""
    attrs = _predictand_settings(result) | {"normal_years": result.attrs.get("normal")} | result.attrs
    return {key: attrs[key] for key in STATED_ATTRS if attrs.get(key)}


def _predictand_settings(result: xr.Dataset) -> dict[str, Any]:
    return dict(json.loads(result.attrs.get("settings", "{}")).get("predictand", {}))


def _rows(forecast: xr.Dataset, prefix: str) -> pd.DataFrame:
    """The table of the variables whose names start with ``prefix``."""
    columns = {name: forecast[prefix + name] for name in _PLAIN_COLUMNS if prefix + name in forecast}
    for name, (dim, heading) in _SPREAD_COLUMNS.items():
        if (array := forecast.get(prefix + name)) is not None:
            labels = array[dim].values
            for label in labels[np.isin(labels, TABLE_PERCENTILES)] if dim == "level" else labels:
                columns[heading.format(label)] = array.sel({dim: label}, drop=True)
    order = list(columns["below"].transpose("time", ...).dims)
    return xr.Dataset(columns).to_dataframe(order).dropna(subset="below").reset_index()
