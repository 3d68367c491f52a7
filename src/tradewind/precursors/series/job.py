"""What the three precursors share: from sources to nodes, and from windows to a saved series."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from tradewind.data import daily, destinations, sources
from tradewind.data.provenance import provenance
from tradewind.data.sources import Origin
from tradewind.errors import InputError
from tradewind.forecast import check_seed
from tradewind.precursors.series import nodes as network
from tradewind.precursors.series import saved
from tradewind.precursors.series.nodes import Layout
from tradewind.precursors.series.record import MIN_COVER, Record
from tradewind.prepare import regions
from tradewind.prepare.series import Years
from tradewind.timeline import Floats

Sources: TypeAlias = Origin | Sequence[Origin]
TEMPERATURES = ("air", "t", "t2m", "tas", "ta", "sst", "tos")


@dataclass
class Job:
    """One precursor's run. ``settings`` are all that its values depend on, besides the data."""

    settings: dict[str, Any]
    out: str | Path | None = None
    extend: bool = False
    years: Years | None = None
    mirror: str | Path | None = None
    notes: list[str] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    earlier: saved.Saved | None = None

    def __post_init__(self) -> None:
        check_seed(self.settings.get("seed", 0))
        if self.out is None and self.extend:
            raise InputError("To extend a series, name its file with --out.")
        if self.out is not None and Path(self.out).suffix.lower() not in (".csv", ".nc"):
            raise InputError(f"{self.out} must end in .csv or .nc. That says how to write it.")

    def open(self, data: Sources, variable: str | None, preferred: Sequence[str]) -> xr.DataArray:
        destinations.check_file(self.out, sources.flat([data]), self.mirror)
        found = daily.open_variable(
            data, variable, preferred, years=self.years, mirror=self.mirror, notes=self.notes
        )
        self.inputs[str(found.name)] = found.attrs
        return found

    def record(self, layout: Layout, *fields: xr.DataArray, may_be_monthly: bool = False) -> Record:
        """The nodes of one field, or of two side by side, after any that the saved series holds."""
        parts = [network.at_nodes(each, layout, self.notes) for each in fields]
        if parts[1:]:
            parts[1] = parts[1].assign_coords(
                node=[f"{name}, second field" for name in parts[1]["node"].values]
            )
        self._nodes = xr.concat(parts, "node", join="inner") if parts[1:] else parts[0]
        self.settings["variables"] = [str(each.name).lower() for each in fields]
        if self.extend and Path(str(self.out)).exists():
            self.earlier = saved.Saved.open(Path(str(self.out)), self.settings)
            self._nodes = self.earlier.nodes_then(self._nodes, self.notes)
        is_gridded = len(regions.space_dims(fields[0])) > 1
        record = Record.of(self._nodes, is_gridded=is_gridded, may_be_monthly=may_be_monthly)
        if is_gridded and (lacking := int(np.isnan(record.values).all(axis=1).sum())):
            self.notes.append(f"The field has no values on {lacking} of its {len(record.values)} dates.")
        return record

    def wanted(self, record: Record, ends: np.ndarray) -> np.ndarray:
        """Of the steps at which windows end, those from the saved series' last on."""
        if self.earlier is None:
            return ends
        done = record.dates(ends).searchsorted(self.earlier.series["time"].values[-1], side="right")
        return ends[max(done - 1, 0) :]

    def finish(
        self,
        dates: np.ndarray,
        values: Mapping[str, Floats],
        meanings: Mapping[str, str],
        undefined: str = "",
    ) -> xr.Dataset:
        """Label the series, the first of which is the precursor itself, and write them if asked."""
        series = xr.Dataset(
            {name: ("time", column, {"long_name": meanings[name]}) for name, column in values.items()},
            {"time": dates},
        )
        if self.earlier is not None:
            series = self.earlier.followed_by(series)
            earlier = json.loads(self.earlier.series.attrs.get("inputs", "{}"))
            self.inputs |= {f"earlier {name}": origin for name, origin in earlier.items()}
        name = next(iter(values))
        cause = f"too few nodes have values on {MIN_COVER:.0%} of a window's dates{undefined}"
        if not len(held := np.flatnonzero(series[name].notnull())):
            raise InputError(f"{name} is nowhere defined: {cause}. Choose other nodes, or give fuller data.")
        series = series.isel(time=slice(held[0], held[-1] + 1))
        if missing := series.sizes["time"] - len(held) + int((dates > series["time"].values[-1]).sum()):
            self.notes.append(f"{name} is undefined on {missing} dates, where {cause}.")
        series.attrs = provenance(self.settings, self.inputs) | {
            "notes": "\n".join(dict.fromkeys(self.notes))
        }
        if self.out is not None:
            saved.write(series, self._nodes, Path(self.out))
        return series
