"""Writes a precursor's series, and opens it again to be extended."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.data import cf, commands, daily
from tradewind.data.provenance import check_format
from tradewind.errors import InputError
from tradewind.runtime import atomic

REVISED_DAYS = 120  # providers replace their newest months with final values
MAX_JUMP = 8  # standard deviations of the change from one step to the next
_AFRESH = "Leave out --extend to compute it afresh"


class SavedSeries(NamedTuple):
    """A series from an earlier run. Only a netCDF file keeps its ``nodes``' values; CSV has None."""

    path: Path
    series: xr.Dataset
    nodes: xr.DataArray | None

    @classmethod
    def open(cls, path: Path, settings: Mapping[str, Any]) -> "SavedSeries":
        """Read the file, and refuse it if it was made with other settings."""
        if path.suffix.lower() == ".csv":
            return cls(path, xr.Dataset(daily.open_dated(path, None, [])), None)
        try:
            coder = xr.coders.CFDatetimeCoder(time_unit="s")
            series = xr.load_dataset(path, engine="netcdf4", decode_times=coder, decode_timedelta=False)
            check_format(int(series.attrs["format_version"]), path)
            nodes = xr.load_dataset(path, engine="netcdf4", group="nodes", decode_times=coder)["values"]
        except (OSError, KeyError, RuntimeError) as error:
            raise InputError(f"{path} is not a series that Tradewind saved. {_AFRESH}.") from error
        old, new = json.loads(series.attrs["settings"]), json.loads(json.dumps(settings))
        if changed := [f"{key} = {old.get(key)}" for key in new if old.get(key) != new[key]]:
            raise InputError(f"{path} was made with {', '.join(changed)}. Give the same again. {_AFRESH}.")
        return cls(path, series, nodes)

    def extended_nodes(self, new: xr.DataArray, notes: list[str]) -> xr.DataArray:
        """Append new values of the nodes to the saved ones, after checking that they share a source."""
        if (old := self.nodes) is None:
            return new
        has_same_nodes = sorted(old["node"].values) == sorted(new["node"].values)
        if not has_same_nodes or old["time"].dtype.kind != new["time"].dtype.kind:
            raise InputError(f"{self.path} was made on other nodes, or in another calendar. {_AFRESH}.")
        new, last = new.sel(node=old["node"]), old["time"].values[-1]
        saved, overlap = xr.align(old, new, exclude=["node"])
        differs = (abs(saved - overlap) > 1e-3 * old.std("time") + 1e-6 * abs(saved)).any("node")
        if len(revised := saved["time"].values[differs.values]):
            if pd.Timedelta(last - revised[0]).days > REVISED_DAYS:
                raise InputError(
                    f"These data differ from those behind {self.path} on {str(revised[0])[:10]}, "
                    f"and sources are never spliced. {_AFRESH}."
                )
            notes.append(f"The provider has revised {len(revised)} dates. The saved values are kept.")
        new = new.isel(time=new["time"].values > last)
        if len(new) and new["time"].values[0] - last > 2.5 * (last - old["time"].values[-2]):
            raise InputError(
                f"{self.path} has data to {str(last)[:10]}, but the new data begin on "
                f"{str(new['time'].values[0])[:10]}. Give the dates between as well."
            )
        whole = xr.concat([old.astype(float), new], "time", coords="minimal", compat="override")
        steps = whole.diff("time").mean("node").values
        if len(new) and abs(steps[len(old) - 1]) > MAX_JUMP * np.nanstd(steps[: len(old) - 1]):
            raise InputError(
                f"The new data jump away from those behind {self.path}, as another source or unit would. "
                f"{_AFRESH}."
            )
        return whole.rename(new.name)

    def extended_series(self, new: xr.Dataset) -> xr.Dataset:
        """Append new rows to the saved series.

        ``new`` begins with the last saved date. A CSV file holds no settings, so that row must match.
        """
        last = self.series["time"].values[-1]
        if self.nodes is None:
            names = [name for name in new if name in self.series]
            repeat = new.reindex(time=[last])
            defined = {name for name in new if name in names or new[name].count()}
            is_same = set(self.series) == defined and all(
                np.allclose(self.series[name][-1], repeat[name], rtol=1e-4, equal_nan=True) for name in names
            )
            if not is_same:
                raise InputError(
                    f"These data and settings do not give the last row of {self.path}. "
                    f"A CSV file is extended from the whole record, with the same settings. {_AFRESH}."
                )
        parts = [self.series, new.isel(time=new["time"].values > last)]
        return xr.concat(parts, "time", data_vars="all").assign_attrs(new.attrs)


def write(series: xr.Dataset, nodes: xr.DataArray, out: Path) -> None:
    """Write the series. A netCDF file also takes the nodes' values, so that new data alone can extend it."""
    if out.suffix.lower() == ".csv":
        commands.write(series, out)
        return
    with atomic.replacing(out) as path:
        cf.write_netcdf(series, path)
        values = nodes.astype(np.float32).drop_attrs().drop_encoding().to_dataset(name="values")
        values.to_netcdf(path, mode="a", group="nodes", engine="netcdf4")
