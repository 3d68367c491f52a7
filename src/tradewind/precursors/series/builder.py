"""The steps that all three precursors share: open the data, take the nodes, and label and save the series."""

import json
from collections.abc import Sequence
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
from tradewind.precursors.series import saved
from tradewind.precursors.series.nodes import NodeLayout, at_nodes
from tradewind.precursors.series.record import MIN_COVER, NodeRecord
from tradewind.prepare import regions
from tradewind.prepare.series import Years
from tradewind.timeline import Floats

Sources: TypeAlias = Origin | Sequence[Origin]
TEMPERATURES = ("air", "t", "t2m", "tas", "ta", "sst", "tos")
SECOND_FIELD = ", second field"  # ends the name of each of its nodes


@dataclass
class SeriesBuilder:
    """Carries one precursor's series from its sources to its file, and collects notes on the way.

    ``settings`` are all that the values depend on, besides the data. With ``extend``, ``earlier`` becomes the
    series that ``out`` already holds.
    """

    settings: dict[str, Any]
    out: str | Path | None = None
    extend: bool = False
    years: Years | None = None
    mirror: str | Path | None = None
    notes: list[str] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    earlier: saved.SavedSeries | None = None
    _nodes: xr.DataArray = field(init=False)

    def __post_init__(self) -> None:
        check_seed(self.settings.get("seed", 0))
        if self.out is None and self.extend:
            raise InputError("To extend a series, name its file with --out.")
        if self.out is not None and Path(self.out).suffix.lower() not in (".csv", ".nc"):
            raise InputError(f"{self.out} must end in .csv or .nc. That says how to write it.")

    def open(self, data: Sources, variable: str | None, preferred: Sequence[str]) -> xr.DataArray:
        """Open a variable lazily, and record where it came from. The default is the first ``preferred``."""
        destinations.check_file(self.out, sources.flat([data]), self.mirror)
        opened = daily.open_variable(
            data, variable, preferred, years=self.years, mirror=self.mirror, notes=self.notes
        )
        self.inputs[str(opened.name)] = opened.attrs
        return opened

    def record(self, layout: NodeLayout, *fields: xr.DataArray, may_be_monthly: bool = False) -> NodeRecord:
        """Load the nodes of one field, or of two side by side, after any values saved with the series."""
        self._nodes, *others = (at_nodes(each, layout, self.notes) for each in fields)
        if others:
            names = [f"{name}{SECOND_FIELD}" for name in others[0]["node"].values]
            self._nodes = xr.concat([self._nodes, others[0].assign_coords(node=names)], "node", join="inner")
        self.settings["variables"] = [str(each.name).lower() for each in fields]
        if self.extend and Path(str(self.out)).exists():
            self.earlier = saved.SavedSeries.open(Path(str(self.out)), self.settings)
            self._nodes = self.earlier.extended_nodes(self._nodes, self.notes)
        is_gridded = len(regions.space_dims(fields[0])) > 1
        record = NodeRecord.of(self._nodes, is_gridded=is_gridded, may_be_monthly=may_be_monthly)
        if is_gridded and (lacking := int(np.isnan(record.values).all(axis=1).sum())):
            self.notes.append(f"The field has no values on {lacking} of its {len(record.values)} dates.")
        return record

    def new_ends(self, record: NodeRecord, ends: np.ndarray) -> np.ndarray:
        """Drop the ends of the windows that are saved already, except the last, which serves as a check."""
        if self.earlier is None:
            return ends
        done = record.dates(ends).searchsorted(self.earlier.series["time"].values[-1], side="right")
        return ends[max(done - 1, 0) :]

    def attributes(self) -> dict[str, Any]:
        """Return the provenance and the notes, as a dataset's attributes."""
        return provenance(self.settings, self.inputs) | {"notes": "\n".join(dict.fromkeys(self.notes))}

    def finish(
        self, dates: np.ndarray, values: dict[str, Floats], long_names: dict[str, str], other_cause: str = ""
    ) -> xr.Dataset:
        """Label the series, and write them if asked.

        The first of ``values`` is the precursor itself. ``other_cause`` ends the sentence that says why it
        can be undefined.
        """
        labelled = {name: ("time", values[name], {"long_name": long_names[name]}) for name in values}
        series = xr.Dataset(labelled, {"time": dates})
        if self.earlier is not None:
            series = self.earlier.extended_series(series)
            earlier = json.loads(self.earlier.series.attrs.get("inputs", "{}"))
            self.inputs |= {f"earlier {name}": origin for name, origin in earlier.items()}
        name = next(iter(values))
        cause = f"too few nodes have values on {MIN_COVER:.0%} of a window's dates{other_cause}"
        if not len(valid := np.flatnonzero(series[name].notnull())):
            raise InputError(f"{name} is nowhere defined: {cause}. Choose other nodes, or give fuller data.")
        series = series.isel(time=slice(valid[0], valid[-1] + 1))
        if missing := series.sizes["time"] - len(valid) + int((dates > series["time"].values[-1]).sum()):
            self.notes.append(f"{name} is undefined on {missing} dates, where {cause}.")
        series.attrs = self.attributes()
        if self.out is not None:
            saved.write(series, self._nodes, Path(self.out))
        return series
