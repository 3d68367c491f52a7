"""Turns sources into what index models learn from. Fields of the ocean become their standard indices."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import sources
from tradewind.data.files import Arrays, is_field
from tradewind.data.gridded import labelled
from tradewind.data.gridded.fields import gridded_names
from tradewind.data.sources import Origin
from tradewind.data.tabular.codes import without_codes
from tradewind.errors import InputError
from tradewind.indices import KNOWN, MAX_SST_ANOMALY
from tradewind.inputs import Inputs
from tradewind.prepare import maps, ocean_indices
from tradewind.units import temperature_scale

Data: TypeAlias = Origin | Sequence[Origin] | Inputs


def as_inputs(
    data: Data, *, mirror: str | Path | None = None, before: int | None = None, with_maps: bool = False
) -> tuple[Inputs, list[str]]:
    """Data in any accepted form, with notes on how they were read.

    A field's indices take their base period from ``before`` that month. Fields that are loaded also reach
    the models as they are. Of an ensemble, the first member is used. ``with_maps`` adds the 5° maps that
    some models take.
    """
    if isinstance(data, Inputs):
        return data, []
    notes: list[str] = []
    parts = []
    for source in sources.flat([data]):
        arrays = _arrays(source, mirror, notes)
        if ensembles := {
            name: array.isel(member=0) for name, array in arrays.items() if "member" in array.dims
        }:
            notes.append(sources.FIRST_MEMBER_NOTE)
        parts.append(with_field_indices(arrays | ensembles, notes, before, with_maps))
    if not (arrays := sources.first_wins(parts, notes)):
        raise InputError(f"The data give no index. {' '.join(notes)}")
    return Inputs(arrays), list(dict.fromkeys(notes))


def opened(
    names: Sequence[Origin], *, mirror: str | Path | None = None, base: str | None = None
) -> list[xr.Dataset]:
    """Each source by itself, with its fields unloaded, as `as_inputs` takes them."""
    datasets = []
    for name in sources.flat(names):
        notes: list[str] = []
        arrays = sources.open_source(name, mirror, notes)
        if base:
            arrays = sources.with_anomalies(arrays, base)
            arrays |= {
                key: array.assign_attrs(base_period=base) for key, array in arrays.items() if is_field(array)
            }
        datasets.append(sources.on_one_axis(arrays, notes))
    return datasets


def with_field_indices(arrays: Arrays, notes: list[str], before: int | None, with_maps: bool) -> Arrays:
    """Without the seasonal indices, which would repeat the monthly ones, or any field that is on disk."""
    fields = maps.with_heat_content({name: array for name, array in arrays.items() if is_field(array)})
    derived = ocean_indices.indices_of(fields, before=before) | (maps.maps_of(fields) if with_maps else {})
    kept = {
        name: array.compute()
        for name, array in arrays.items()
        if "time" in array.dims and (not array.chunks or maps.is_map(name))
    }
    if not derived and (unused := [name for name in fields if name not in kept]):
        notes.append(
            f"No standard index comes from {', '.join(unused)}. Make one with `tradewind data indices --box`."
        )
    return kept | {name: array for name, array in derived.items() if name not in ("oni", "roni", *kept)}


def _arrays(source: Origin, mirror: str | Path | None, notes: list[str]) -> Arrays:
    if not isinstance(source, xr.Dataset | xr.DataArray):
        return sources.open_source(source, mirror, notes)
    dataset = labelled.as_dataset(source)
    notes += str(dataset.attrs.get("notes", "")).splitlines()
    ready = _ready(dataset)
    rest = dataset.drop_vars(list(ready))
    if ready and not any("time" in array.dims for array in rest.data_vars.values()):
        return ready
    arrays = sources.open_source(rest, mirror, notes)
    loaded = {
        name: array.compute() for name, array in arrays.items() if name in rest and not rest[name].chunks
    }
    return ready | arrays | loaded


def _ready(dataset: xr.Dataset) -> Arrays:
    """What needs no reading: all that `read` gave, and users' arrays that are neither series nor grids."""
    if "time" not in dataset.dims or dataset["time"].dtype.kind not in "MO":
        return {}
    months, gridded = timeline.months_of(dataset["time"].values), gridded_names(dataset)
    is_monthly = len(np.unique(months)) == len(months)
    ready = {}
    for name, array in dataset.data_vars.items():
        is_fahrenheit = temperature_scale(array.attrs.get("units")) == "degF"
        was_read = "sha256" in array.attrs and is_monthly and not is_fahrenheit
        if "time" in array.dims and set(array.dims) - {"time", "member"}:
            if was_read or name not in gridded:
                ready[str(name)] = array
        elif array.dims == ("time",) and was_read:
            # What was read may have been edited since.
            array = array.copy(data=without_codes(array.values))
            is_total = name in KNOWN and KNOWN[str(name)].is_sst and array.min() > MAX_SST_ANOMALY
            if not is_total:
                ready[str(name)] = array
    return ready
