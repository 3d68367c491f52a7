"""Turns sources into the inputs of models. Fields of the ocean become their standard indices."""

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
from tradewind.data.observed import open_observations, refuse_forecasts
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
    """Turn data in any accepted form into what a model's ``fit`` and ``predict`` take.

    Parameters
    ----------
    data
        A source or a list of them, as for `read`, or `Inputs`. Of an ensemble, the first member is used.
    mirror
        A server or a folder to fetch catalogue sources from, in place of their providers.
    before
        A month number. Indices that are computed from fields take their base period from before it.
    with_maps
        Whether to add the 5° maps that some models take.

    Returns
    -------
    inputs : Inputs
        The series, the fields' standard indices, and any fields that are in memory.
    notes : list of str
        The choices that were made in reading.
    """
    if isinstance(data, Inputs):
        return data, []
    notes: list[str] = []
    if not (arrays := sources.first_wins(arrays_by_source(data, mirror, notes, before, with_maps), notes)):
        raise InputError(f"The data give no index. {' '.join(notes)}")
    return Inputs(arrays), list(dict.fromkeys(notes))


def arrays_by_source(
    data: Origin | Sequence[Origin],
    mirror: str | Path | None,
    notes: list[str],
    before: int | None,
    with_maps: bool,
) -> list[Arrays]:
    """Each source's series and its fields' indices, before `as_inputs` keeps the first of each name."""
    parts = []
    for source in sources.flat([data]):
        arrays = _arrays(source, mirror, notes)
        ensembles = {name: array.isel(member=0) for name, array in arrays.items() if "member" in array.dims}
        if ensembles:
            notes.append(sources.FIRST_MEMBER_NOTE)
        parts.append(with_field_indices(arrays | ensembles, notes, before, with_maps))
    return parts


def opened(
    names: Sequence[Origin], *, mirror: str | Path | None = None, base: str | None = None
) -> list[xr.Dataset]:
    """Open each source as a dataset of its own, so that their grids may differ.

    Parameters
    ----------
    names
        Sources, as for `read`.
    mirror
        A server or a folder to fetch catalogue sources from, in place of their providers.
    base
        A base period, such as ``"1991-2020"``, for indices given as totals or computed from fields.

    Returns
    -------
    list of xarray.Dataset
        A dataset for each source, with its fields unloaded.
    """
    datasets = []
    for name in sources.flat(names):
        notes: list[str] = []
        arrays = open_observations(name, mirror, notes)
        if base:
            arrays = sources.with_anomalies(arrays, base)
            arrays |= {k: arrays[k].assign_attrs(base_period=base) for k in arrays if is_field(arrays[k])}
        datasets.append(sources.on_one_axis(arrays, notes))
    return datasets


def with_field_indices(arrays: Arrays, notes: list[str], before: int | None, with_maps: bool) -> Arrays:
    """Add the fields' standard indices, and drop the fields that are still on disk.

    The ONI and RONI are not added, since they would repeat the monthly indices.
    """
    fields = maps.with_heat_content({name: array for name, array in arrays.items() if is_field(array)})
    derived = ocean_indices.indices_of(fields, before=before) | (maps.maps_of(fields) if with_maps else {})
    in_memory = {
        name: array.compute()
        for name, array in arrays.items()
        if "time" in array.dims and (not array.chunks or maps.is_map(name))
    }
    if not derived and (unused := [name for name in fields if name not in in_memory]):
        notes.append(
            f"No standard index comes from {', '.join(unused)}. Make one with `tradewind data indices --box`."
        )
    return in_memory | {name: derived[name] for name in derived if name not in ("oni", "roni", *in_memory)}


def _arrays(source: Origin, mirror: str | Path | None, notes: list[str]) -> Arrays:
    if not isinstance(source, xr.Dataset | xr.DataArray):
        return open_observations(source, mirror, notes)
    dataset = labelled.as_dataset(source)
    if "lead" in dataset.dims:
        refuse_forecasts(dataset)
    notes += str(dataset.attrs.get("notes", "")).splitlines()
    usable = _usable_as_given(dataset)
    rest = dataset.drop_vars(list(usable))
    if usable and not any("time" in array.dims for array in rest.data_vars.values()):
        return usable
    arrays = open_observations(rest, mirror, notes)
    loaded = {name: arrays[name].compute() for name in arrays if name in rest and not rest[name].chunks}
    return usable | arrays | loaded


def _usable_as_given(dataset: xr.Dataset) -> Arrays:
    """The variables that need no reading: those from `read`, and any that are neither series nor grids."""
    if "time" not in dataset.dims or dataset["time"].dtype.kind not in "MO":
        return {}
    months, gridded = timeline.months_of(dataset["time"].values), gridded_names(dataset)
    is_monthly = len(np.unique(months)) == len(months)
    usable = {}
    for name, array in dataset.data_vars.items():
        is_fahrenheit = temperature_scale(array.attrs.get("units")) == "degF"
        was_read = "sha256" in array.attrs and is_monthly and not is_fahrenheit
        if "time" in array.dims and set(array.dims) - {"time", "member"}:
            if was_read or name not in gridded:
                usable[str(name)] = array
        elif array.dims == ("time",) and was_read:
            # What was read may have been edited since.
            array = array.copy(data=without_codes(array.values))
            is_total = name in KNOWN and KNOWN[str(name)].is_sst and array.min() > MAX_SST_ANOMALY
            if not is_total:
                usable[str(name)] = array
    return usable
