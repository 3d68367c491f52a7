"""Reads one predictor or predictand from its sources, which may be a hindcast and a forecast."""

from __future__ import annotations

import dataclasses
import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from tradewind import prepare, timeline
from tradewind.data import sources
from tradewind.data.files import Arrays, blamed_on, is_field
from tradewind.data.gridded import fields
from tradewind.data.gridded.containers import gridded_files, is_zarr
from tradewind.data.remote import nmme_fields
from tradewind.data.remote.catalogue import listed_as
from tradewind.data.selection import Selection
from tradewind.data.sources import Origin
from tradewind.errors import InputError
from tradewind.indices import KNOWN
from tradewind.prepare import regions
from tradewind.runtime.checksums import joint_checksum
from tradewind.teleconnections import rain_units, samples, starts, suitability
from tradewind.teleconnections.settings import Seasonal

MAX_UNKNOWN_INDICES = 12  # a table of more plain columns, none of them a known index, holds stations
MARGIN = 5.0  # degrees round the predictand, for a catalogue's forecasts that have no box


class Record(NamedTuple):
    """A field that is not yet loaded, and its settings with all that the data decide filled in."""

    spec: Seasonal
    field: xr.DataArray


@dataclass(frozen=True)
class Reader:
    """Opens sources at a ``mirror``, and adds its remarks to ``notes``."""

    mirror: str | Path | None
    notes: list[str]
    _contents: dict[int, Arrays] = dataclasses.field(default_factory=dict, init=False)

    def predictand(
        self, spec: Seasonal, origins: Sequence[Origin], years: tuple[int, int] | None, *, any_name: bool
    ) -> Record:
        """Read an observed field. Of one that is fetched for its box, only the ``years`` are."""
        is_cut = all(source and source.needs_box for source in map(listed_as, origins))
        years = (years[0] - 1, years[1]) if years and is_cut else None  # a season may begin the year before
        opened = self.opened(spec, origins, years, may_be_gauges=not spec.variable)
        parts = self._chosen(spec, opened, any_name=any_name)
        field = self._joined([samples.of_one_level(part) for part in parts], is_forecast=False)
        if not spec.units and spec.divide_by == 1:
            field = rain_units.with_likely_units(field, self.notes)
        return Record(starts.with_season(spec, field, None), field)

    def predictors(
        self, spec: Seasonal, origins: Sequence[Origin], predictand: Record, *, any_name: bool
    ) -> list[Record]:
        """Read a predictor. Unless a variable is named, a source of several indices or models gives each."""
        if any(source and source.is_forecast for source in map(listed_as, origins)):
            defaults = {
                "box": spec.box or _around(predictand.field),
                "season": spec.season or predictand.spec.season,
            }
            spec = spec.model_copy(update=defaults)
        opened, records = self.opened(spec, origins), []
        names = [] if spec.variable else _own_predictors(opened[0])
        for own in [spec.with_variable(name) for name in names] or [spec]:
            parts = self._chosen(own, opened, any_name=any_name and not names)
            own = starts.with_start(starts.with_season(own, parts[0], predictand.spec), parts)
            if "models" in parts[0].attrs and not own.name:
                own = own.model_copy(update={"name": "multi-model mean"})
            records.append(Record(own, self._as_predictor(own, parts)))
        return records

    def new_predictor(self, spec: Seasonal, origins: Sequence[Origin], *, is_named: bool) -> xr.DataArray:
        """Read a saved model's predictor. A dynamical model's must have the start month of its hindcasts."""
        parts = self._chosen(spec, self.opened(spec, origins), any_name=False)
        if spec.lead is not None:
            if not (is_named or any(map(starts.has_starts, parts))):
                raise InputError(
                    f"{starts.label_of(parts[0])} records no start and is not named like {spec.name}, so "
                    f"it may hold observations. If it is that model's forecast, give it as {spec.name}=FILE."
                )
            starts.with_start(spec, parts)
        return self._as_predictor(spec, parts)

    def holds(self, origin: Origin, spec: Seasonal) -> bool:
        """Whether a source has a saved model's predictor. Nothing is downloaded to find out."""
        if source := listed_as(origin):
            return source in map(listed_as, spec.sources) or source.gives == spec.variable
        if id(origin) not in self._contents:
            self._contents[id(origin)] = self.opened(spec.model_copy(update={"box": None}), [origin])[0]
        arrays, variable = self._contents[id(origin)], spec.variable or ""
        is_forecast = (
            spec.lead is not None and len(arrays) == 1 and any(map(starts.has_starts, arrays.values()))
        )
        is_table = variable == samples.STATIONS and not any(map(is_field, arrays.values()))
        return bool(samples.named(_with_mean(arrays, variable), variable)) or is_forecast or is_table

    def opened(
        self,
        spec: Seasonal,
        origins: Sequence[Origin],
        years: tuple[int, int] | None = None,
        *,
        may_be_gauges: bool = False,
    ) -> list[Arrays]:
        """Open each source in the box, without loading it. Files of forecasts are kept apart."""
        if not origins or any(isinstance(origin, str) and not origin for origin in origins):
            raise InputError(
                "A field has no data. Give its file in the settings, or with --predictor or --predictand."
            )
        opened = []
        for origin in origins:
            selection = Selection(spec.box, years, may_be_yearly=True, may_be_gauges=may_be_gauges)
            if (source := listed_as(origin)) and source.is_forecast:
                models = spec.variable.split("+") if spec.variable else None
                selection = Selection(spec.box, variables=models, starts=_start_months(spec))
            files = self._files_of_forecasts(origin, selection)
            opened += [sources.open_source(each, self.mirror, self.notes, selection) for each in files]
        return [_by_model(arrays) for arrays in opened]

    def _files_of_forecasts(self, origin: Origin, selection: Selection) -> Sequence[Origin]:
        """The files of a folder or a pattern; or the source itself, if `sources` can join what it holds."""
        if not isinstance(origin, str | os.PathLike) or (path := Path(origin)).is_file() or is_zarr(path):
            return [origin]
        if files := gridded_files(path):
            first = sources.open_source(files[0], None, [], selection)
            return files if any(map(starts.has_starts, first.values())) else [origin]
        return [origin] if path.is_dir() else sorted(glob.glob(str(path))) or [origin]  # noqa: PTH207

    def _chosen(self, spec: Seasonal, opened: list[Arrays], *, any_name: bool) -> list[xr.DataArray]:
        """The field in each source. The only field in a file of forecasts may have any name."""
        parts = []
        for arrays in opened:
            arrays = _with_mean(arrays, spec.variable or "")
            is_forecast = spec.lead is not None or any(map(starts.has_starts, arrays.values()))
            is_lone = is_forecast and not any("model" in array.attrs for array in arrays.values())
            part = samples.chosen_field(arrays, spec, self.notes, any_name=any_name or is_lone)
            # A saved model must be given the mean of the same models, so their list becomes its name.
            parts.append(part.rename(part.attrs["models"]) if "models" in part.attrs else part)
        return parts

    def _as_predictor(self, spec: Seasonal, parts: list[xr.DataArray]) -> xr.DataArray:
        if spec.lead is not None:
            parts = [starts.from_one_start(part, spec.season, spec.lead) for part in parts]
        parts = [samples.of_one_level(_ensemble_mean(part)) for part in parts]
        return self._joined(parts, is_forecast=spec.lead is not None)

    def _joined(self, parts: list[xr.DataArray], *, is_forecast: bool) -> xr.DataArray:
        if len(parts) == 1:
            return parts[0]
        labels = " and ".join(dict.fromkeys(map(starts.label_of, parts)))
        axis = "time" if all("time" in part.dims for part in parts) else "year"
        if any(axis not in part.dims for part in parts):
            raise InputError(f"Of {labels}, some are by year and some by month. Give them all alike.")
        parts = [part if part.chunks else part.dropna(axis, how="all") for part in parts]
        parts.sort(key=lambda part: part[axis].values[0])
        parts = [_like(parts[0], part) for part in parts]
        if is_forecast:
            for k in range(len(parts) - 1):
                parts[k] = self._before(parts[k], parts[k + 1], axis)
        if axis == "year":
            whole = xr.concat(parts, axis, coords="minimal", compat="override").sortby(axis)
            if not whole.indexes[axis].is_unique:
                raise InputError(f"{labels} hold some of the same years. Give each year once.")
        else:
            with blamed_on(labels):
                whole = fields.joined([part.drop_vars("start", errors="ignore") for part in parts])
        checksum = joint_checksum(str(part.attrs.get("sha256", "")) for part in parts)
        return whole.assign_attrs(source=labels, sha256=checksum)

    def _before(self, hindcast: xr.DataArray, forecast: xr.DataArray, axis: str) -> xr.DataArray:
        """Cut a hindcast that runs on into the years of the forecast."""
        is_earlier = hindcast[axis].values < forecast[axis].values[0]
        if not np.isin(hindcast[axis].values, forecast[axis].values).any():
            return hindcast
        names = starts.label_of(hindcast), starts.label_of(forecast)
        if 2 * is_earlier.sum() <= len(is_earlier):
            raise InputError(
                f"{' and '.join(names)} forecast the same years, so they are not one model's hindcast and "
                "forecast. Give each model a predictor of its own."
            )
        first = forecast[axis].values[:1]
        year = first[0] if axis == "year" else timeline.year_of(timeline.months_of(first)[0])
        self.notes.append(f"{names[0]} is used only before {year}, when {names[1]} begins.")
        return hindcast.isel({axis: is_earlier})


def _start_months(spec: Seasonal) -> list[int]:
    """The calendar months from which a catalogue's forecasts of the season may start."""
    leads = range(nmme_fields.LEADS - len(spec.season) + 1) if spec.lead is None else [spec.lead]
    return [spec.start] if spec.start else [starts.start_month(spec.season[0], lead) for lead in leads]


def _around(field: xr.DataArray) -> prepare.Box:
    """A box of whole degrees that holds a field, with a margin."""
    lat, lon = (field[axis].values[np.isfinite(field[axis].values)] for axis in ("lat", "lon"))
    if not lat.size:
        raise InputError("The stations have no places, so give the predictor a box that holds them.")
    lon = min(lon % 360, (lon + 180) % 360 - 180, key=np.ptp)
    south, west = (np.floor(each.min() - MARGIN) for each in (lat, lon))
    north, east = (np.ceil(each.max() + MARGIN) for each in (lat, lon))
    return prepare.Box.of([max(south, -90), min(north, 90), max(west, -180), east])


def _with_mean(arrays: Arrays, variable: str) -> Arrays:
    """Add the mean of a source's models, if the variable is ``mean`` or lists some, as in ``A+B``."""
    models = {name: array for name, array in arrays.items() if "model" in array.attrs}
    if not models or not ("+" in variable or variable.lower() == nmme_fields.MEAN):
        return arrays
    if "+" in variable:
        if absent := [name for name in variable.split("+") if not samples.named(models, name)]:
            raise InputError(
                f"The mean {variable} needs {', '.join(absent)}, but the data hold only {', '.join(models)}. "
                "Train on the models that there are."
            )
        models = dict(samples.named(models, name).popitem() for name in variable.split("+"))
    return {variable: nmme_fields.mean_of(models)}


def _by_model(arrays: Arrays) -> Arrays:
    """Split a file's only variable along its axis of models, if it has one."""
    if len(arrays) != 1 or "model" not in (array := next(iter(arrays.values()))).dims:
        return arrays
    names = array["model"].values.astype(str).tolist()
    return {
        name: array.isel(model=k, drop=True).rename(name).assign_attrs(model=name)
        for k, name in enumerate(names)
    }


def _own_predictors(arrays: Arrays) -> list[str]:
    """The variables of a source that are each a predictor: its models, or the indices of its table."""
    if models := [name for name, array in arrays.items() if "model" in array.attrs]:
        return models
    if len(arrays) == 1 or any(is_field(array) or "station" in array.dims for array in arrays.values()):
        return []
    return list(arrays) if len(arrays) <= MAX_UNKNOWN_INDICES or KNOWN.keys() & arrays.keys() else []


def _ensemble_mean(field: xr.DataArray) -> xr.DataArray:
    """A free run's members are unrelated, so their mean is no predictor."""
    if "member" not in field.dims or field.attrs.get("simulated"):
        return field
    return field.mean("member", keep_attrs=True)


def _like(first: xr.DataArray, part: xr.DataArray) -> xr.DataArray:
    """Give a later part of a record the first one's name, places and spelling of units."""
    units = str(first.attrs.get("units", ""))
    if not suitability.are_same_units(given := str(part.attrs.get("units", "")), units):
        raise InputError(
            f"{starts.label_of(part)} is in {given}, but {starts.label_of(first)} in {units}. Convert one."
        )
    if regions.is_regular(first) and regions.is_regular(part):
        if not all(np.array_equal(first[axis], part[axis]) for axis in ("lat", "lon")):
            part = prepare.regrid(part, first)
    elif "station" in first.indexes and "station" in part.indexes:
        if first.attrs.get("is_index") and part.attrs.get("is_index"):
            part = part.assign_coords(station=first["station"].values)
        part = part.reindex(station=first["station"].values).assign_coords(first["station"].coords)
    return part.rename(first.name).assign_attrs(units=units)
