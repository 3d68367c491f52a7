"""What map models share: from history to anomaly maps and outcomes, and back to a forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate import invoke
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs, Table
from tradewind.models.preprocessing.indices import unbroken
from tradewind.prepare import Box, maps
from tradewind.prepare.climatology import RUNNING_YEARS, running_climatology
from tradewind.prepare.selection import SHORTEST_RECORD
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months, month_in_year

DIPOLE_TASKS = ("dmi", "dmi_west", "dmi_east", "nino34")
MAX_MONTHS_LATE = 3  # for so long, a channel's last map stands in for the missing ones
MIN_COVER = 0.8
MAX_SCALE_RATIO = 4.0  # between a year of new anomalies and those in training
SPIN_UP = 24  # months left out at a record's start, where the climatology rests on one year or none
_SCALARS = ("sst", "heat", "ssh")


def channels_of(history: Inputs) -> dict[str, xr.DataArray]:
    """The maps in the data by channel. If the data hold only raw fields, the maps are derived from them."""
    if found := _by_channel({name: history.view(name) for name in history if maps.is_map(name)}):
        return found
    fields = {name: history.view(name) for name in history if name not in history.indices}
    gridded = {name: field for name, field in fields.items() if {"lat", "lon"} <= set(field.coords)}
    return _by_channel(maps.maps_of(gridded))


def _by_channel(data: Mapping[Any, xr.DataArray]) -> dict[str, xr.DataArray]:
    return {channel: data[name] for channel in maps.CHANNELS if (name := maps.map_name(channel)) in data}


def usable_channels(history: Inputs) -> dict[str, xr.DataArray]:
    """The maps that have ten years of data, and reach to within three months of the start."""
    return {
        channel: field
        for channel, field in channels_of(history).items()
        if len(field) >= SHORTEST_RECORD
        and timeline.months_of(field["time"].values[-1:])[0] >= history.end - 1 - MAX_MONTHS_LATE
    }


def _grid_in(field: xr.DataArray, box: Sequence[float] | str | None) -> tuple[Floats, Floats]:
    lat, lon = field["lat"].values, field["lon"].values
    if box is None:
        return lat, lon
    region = Box.of(box)
    east = region.eastward(lon)
    columns = np.argsort(east)[np.sort(east) <= region.width]
    return lat[(lat >= region.south) & (lat <= region.north)], lon[columns]


@saveable("map-frame")
@dataclass(frozen=True)
class FieldPreprocessor:
    """Turns a history into standardised anomaly maps for a model, and its output back into a forecast.

    ``channels`` are the fields that the model was trained on. ``series`` are its targets, and then any
    indices that it learns beside them. All anomalies are from the mean of the 30 years before. ``is_used`` is
    ``(channel, lat, lon)``, and is false on land.
    """

    task: Task
    series: tuple[str, ...]
    windows: tuple[int, ...]
    channels: tuple[str, ...]
    lat: Floats
    lon: Floats
    is_used: np.ndarray
    map_scale: Floats
    series_scale: Floats
    units: tuple[str, ...] = ()

    @classmethod
    def learn(
        cls,
        history: Inputs,
        task: Task,
        helpers: Sequence[str] = (),
        channels: Sequence[str] | None = None,
        box: Sequence[float] | str | None = None,
    ) -> tuple[Self, Table]:
        """Fit to the training period. Returns the preprocessor, and that period's `maps`."""
        fields = usable_channels(history)
        in_box = [name for name, field in fields.items() if min(map(len, _grid_in(field, box))) > 1]
        wanted = (channels,) if isinstance(channels, str) else tuple(dict.fromkeys(channels or in_box))
        if missing := [name for name in helpers if name not in history and name not in indices.KNOWN]:
            raise InputError(f"The data hold no {missing[0]} to learn beside the target. Check the spelling.")
        if unknown := [str(name) for name in wanted if name not in maps.CHANNELS]:
            raise InputError(f"{unknown[0]!r} is not a channel. Choose from {', '.join(maps.CHANNELS)}.")
        if not wanted or set(wanted) - set(fields):
            absent = " and ".join(name for name in wanted if name not in fields)
            absent = absent or "SST, heat content, sea level or wind"
            raise (ShortRecordError if channels_of(history) else InputError)(
                f"This model needs a monthly field of {absent}, with {SHORTEST_RECORD // 12} years up to "
                f"{timeline.iso(history.end - 1)}. It must reach into the model's box, {box}. "
                "Give one with --data; name an unusual one as in sst=FILE."
            )
        lat, lon = _grid_in(fields[wanted[0]], box)
        if min(len(lat), len(lon)) < 2:
            title = maps.CHANNELS[wanted[0]]
            raise InputError(f"The field of {title} hardly reaches into the box {box}. Set another box.")
        present = [name for name in helpers if name in history.indices]
        auxiliary = [name for name in present if history.window(name) in (1, task.window)]
        series = tuple(dict.fromkeys([*task.targets, *auxiliary]))
        everywhere = np.ones((len(wanted), len(lat), len(lon)), bool)
        windows, unscaled = tuple(map(history.window, series)), (np.ones(len(wanted)), np.ones(len(series)))
        preprocessor = cls(task, series, windows, wanted, lat, lon, everywhere, *unscaled)
        raw = preprocessor._raw_anomalies(fields, history.end)
        counts = np.isfinite(raw.values).sum(axis=0)
        units = tuple(str(fields[name].attrs.get("units", "")) for name in wanted)
        is_used = counts > 0.9 * counts.max(axis=(1, 2), keepdims=True, initial=0)
        if empty := [maps.CHANNELS[name] for k, name in enumerate(wanted) if not is_used[k].any()]:
            raise InputError(f"The field of {empty[0]} has no values on the model's grid. Leave it out.")
        return replace(preprocessor, units=units, is_used=is_used)._scaled(raw, history)

    @classmethod
    def of_series(cls, history: Inputs, task: Task) -> Self:
        """A preprocessor with no maps, which leaves the targets in their own units."""
        nothing, windows = np.empty(0), tuple(map(history.window, task.targets))
        return cls(task, task.targets, windows, (), nothing, nothing, nothing, nothing, np.ones(len(windows)))

    def for_run(self, run: Inputs) -> tuple[Self, Table]:
        """Rescale to another record, such as a climate model's run. Also returns that record's `maps`."""
        return self._scaled(self._raw_anomalies(channels_of(run), run.end), run)

    def _scaled(self, raw: Table, history: Inputs) -> tuple[Self, Table]:
        values = self._without_map_mean(raw.values)
        counts = (values != 0).sum(axis=(0, 2, 3))
        map_scale = np.sqrt(np.einsum("tcyx,tcyx->c", values, values, dtype=float) / np.maximum(counts, 1))
        unscaled = replace(self, series_scale=np.ones(len(self.series))).anomalies(history).values
        series_scale = np.ma.masked_invalid(unscaled).std(axis=0).filled(1)
        map_scale, series_scale = (np.where(scale > 0, scale, 1) for scale in (map_scale, series_scale))
        preprocessor = replace(self, map_scale=map_scale, series_scale=series_scale)
        return preprocessor, preprocessor._standardised(raw, values)

    @property
    def wraps(self) -> bool:
        return bool(len(self.lon) * np.median(np.diff(self.lon) % 360) > 359)

    def maps(self, history: Inputs, first: int) -> Table:
        """Standardised anomalies as ``(month, channel, lat, lon)``: zero on land, NaN in an empty month."""
        fields = channels_of(history)
        if absent := [maps.CHANNELS[channel] for channel in self.channels if channel not in fields]:
            raise InputError(f"The model was trained with {' and '.join(absent)}, which these data lack.")
        raw = self._raw_anomalies(fields, history.end, first)
        return self._standardised(raw, self._without_map_mean(raw.values))

    def _raw_anomalies(self, fields: dict[str, xr.DataArray], end: int, first: int | None = None) -> Table:
        present = [channel for channel in self.channels if channel in fields]
        months_held = {channel: timeline.months_of(fields[channel]["time"].values) for channel in present}
        start = min((months[0] for months in months_held.values() if len(months)), default=end)
        first = start if first is None else first
        origin = max(min(start, first), first - 12 * RUNNING_YEARS - MAX_MONTHS_LATE)
        values = np.full((max(end - origin, 0), *self.is_used.shape), np.nan, np.float32)
        for channel, months in months_held.items():
            rows = slice(months.searchsorted(origin), None)
            values[months[rows] - origin, self.channels.index(channel)] = self._on_grid(fields[channel][rows])
        values -= running_climatology(values)[:-12]
        has_map = np.asarray(np.isfinite(values).any(axis=(2, 3)))
        for month, channel in np.argwhere(~has_map):
            if month and has_map[max(month - MAX_MONTHS_LATE, 0) : month, channel].any():
                values[month, channel] = values[month - 1, channel]
        return Table(int(first), values[first - origin :])

    def _without_map_mean(self, raw: Floats) -> Floats:
        """Zero the land, and take each scalar map's own mean from it, since that is mostly warming."""
        is_valid = np.isfinite(raw) & self.is_used
        values = np.where(is_valid, raw, np.float32(0))
        means = values.sum(axis=(2, 3)) / np.maximum(is_valid.sum(axis=(2, 3)), 1)
        means *= np.isin(self.channels, _SCALARS)
        values -= means[..., None, None].astype(np.float32) * is_valid
        return values

    def _standardised(self, raw: Table, masked: Floats) -> Table:
        masked /= self.map_scale[:, None, None].astype(np.float32)
        masked[~masked.any(axis=(1, 2, 3))] = np.nan
        return Table(raw.first, masked)

    def check_suited(self, history: Inputs) -> None:
        """Refuse fields that a saved model would misread."""
        fields = usable_channels(history)
        for channel, units, is_used in zip(self.channels, self.units, self.is_used, strict=True):
            title = maps.CHANNELS[channel]
            if channel not in fields:
                raise InputError(
                    f"The model needs {title} for ten years or more, up to {timeline.iso(history.end - 1)}, "
                    "to take anomalies from. Give the whole record."
                )
            if len({units, str(fields[channel].attrs.get("units", ""))} - {""}) > 1:
                raise InputError(f"The model was trained on {title} in {units}. Convert it to that.")
            if (share := np.isfinite(self._on_grid(fields[channel][-1:])[0][is_used]).mean()) < MIN_COVER:
                raise InputError(f"The field of {title} covers {share:.0%} of the model's grid. Widen it.")
        recent = np.nan_to_num(self.maps(history, history.end - 12).values).swapaxes(0, 1)
        for channel, values, is_used in zip(self.channels, recent, self.is_used, strict=True):
            if not 1 / MAX_SCALE_RATIO < (ratio := values[:, is_used].std()) < MAX_SCALE_RATIO:
                raise InputError(
                    f"The field of {maps.CHANNELS[channel]} varies {ratio:.2g} times as much as the one that "
                    "the model was trained on. Check its units, or train the model again on these data."
                )

    def _on_grid(self, field: xr.DataArray) -> Floats:
        return field.assign_coords(lon=field["lon"] % 360).reindex(lat=self.lat, lon=self.lon % 360).values

    def has_maps_for(self, history: Inputs, inits: Months) -> np.ndarray:
        return np.isfinite(self._recent_maps(history, inits, 1).at(inits - 1)[:, 0, 0, 0])

    def _recent_maps(self, history: Inputs, inits: Months, months: int) -> Table:
        """The `maps` from at least a year before the starts, which `has_maps_for` and `latest` share."""
        first = int(inits.min()) - max(months, 12)
        return invoke.memoize_briefly(self, (history.fingerprint(), first), lambda: self.maps(history, first))

    def latest(self, history: Inputs, inits: Months, months: int) -> Floats:
        """The maps before each start, oldest first, as ``(init, month, channel, lat, lon)``."""
        found = self._recent_maps(history, inits, months).at(inits[:, None] + np.arange(-months, 0))
        if (lacks_map := np.isnan(found[:, -1, 0, 0, 0])).any():
            raise ShortRecordError(
                f"The fields have no values in the months before {timeline.iso(inits[lacks_map][0])}. "
                "Give fields that reach each start, or end the hindcast earlier."
            )
        return np.nan_to_num(found, copy=False)

    def _table(self, history: Inputs) -> Table:
        present = [name for name in self.series if name in history.indices]
        table = history.table(present) if present else Table(history.end, np.empty((0, 0)))
        values = np.full((len(table.values), len(self.series)), np.nan)
        values[:, [self.series.index(name) for name in present]] = table.values
        return Table(table.first, values)

    def anomalies(self, history: Inputs) -> Table:
        """The standardised anomalies of the series."""
        table = self._table(history)
        normals = running_climatology(table.values)[:-12]
        return Table(table.first, (table.values - normals) / self.series_scale)

    def _periods(self, table: Table, inits: Months, *, is_normal: bool) -> Floats:
        """The series, or their climatology as it was known at each start, as ``(init, series, lead)``."""
        steps = np.arange(self.task.first_step, self.task.horizon)
        steps = np.where(steps < 0, steps, month_in_year(steps)) if is_normal else steps
        values = running_climatology(table.values) if is_normal else table.values
        return self.task.periods(Table(table.first, values).at(inits + steps[:, None]), self.windows)

    def normals(self, history: Inputs, inits: Months) -> Floats:
        return self._periods(self._table(history), inits, is_normal=True)

    def outcomes(self, history: Inputs, inits: Months) -> Floats:
        """What followed each start, as standardised anomalies of ``(init, series, lead)``."""
        table = self._table(history)
        observed, normal = (self._periods(table, inits, is_normal=is_normal) for is_normal in (False, True))
        return (observed - normal) / self.series_scale[:, None]

    def starts(self, history: Inputs, table: Table, months: int) -> Months:
        """The starts to train on, which have maps for so many months before them and an outcome after."""
        if not len(table.values):
            return table.months
        is_complete = unbroken(table.values[:, :1, 0, 0], months)
        inits = table.months[is_complete & (table.months >= table.first + SPIN_UP)] + 1
        return inits[np.isfinite(self.outcomes(history, inits)[:, : len(self.task.targets)]).any(axis=(1, 2))]

    def forecast(self, history: Inputs, inits: Months, anomalies: Floats, spread: Floats) -> Forecast:
        """Make a forecast from standardised anomalies. ``spread`` has a row for each start month."""
        count = len(self.task.targets)
        normal, scale = self.normals(history, inits)[:, :count], self.series_scale[:count, None]
        spreads, leads = spread[month_in_year(inits)], np.array(self.task.leads)
        for row in np.flatnonzero(late := self._months_late(history, inits)):
            # A late map is worth only what it was in its own month, at a lead that much longer.
            later = np.abs(leads[:, None] + late[row] - leads).argmin(axis=1)
            spreads[row] = np.maximum(spreads[row], spread[month_in_year(inits[row] - late[row])][:, later])
        return self.task.forecast(inits, np.nan_to_num(normal) + scale * anomalies, spread=scale * spreads)

    def _months_late(self, history: Inputs, inits: Months) -> Months:
        """By how much the maps are late at each start, on average over the channels."""
        fields, late = channels_of(history), np.zeros(len(inits))
        for channel in self.channels:
            months = timeline.months_of(fields[channel]["time"].values)
            late += inits - 1 - months[np.maximum(months.searchsorted(inits) - 1, 0)]
        return np.ceil(np.maximum(late, 0) / max(len(self.channels), 1)).astype(np.int64)
