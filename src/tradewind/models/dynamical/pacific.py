"""Maps of the tropical Pacific as the anomalies of SST, thermocline depth and stress that start a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError, ShortRecordError
from tradewind.inputs import Inputs, Table
from tradewind.models.preprocessing.fields import MAX_MONTHS_LATE, MAX_SCALE_RATIO, channels_of
from tradewind.prepare import maps
from tradewind.prepare.climatology import RUNNING_YEARS, calendar_means, mean_with_gaps
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

LON, LAT = np.arange(130.0, 276, maps.SPACING), np.arange(-15.0, 16, maps.SPACING)
TROPICS = {"lon": np.arange(0.0, 360, maps.SPACING), "lat": np.arange(-20.0, 21, maps.SPACING)}
MIN_YEARS = 5
BASIN_MONTHS, CELL_MONTHS = 48, 120  # of the running means that count as drift
MIN_COVER = 0.5  # of each equatorial box that a field is measured in
SMOOTHING = 25.0  # degrees of longitude; the model turns finer detail into spurious currents


class Role(NamedTuple):
    """A variable of the model, and the ``channels`` that can stand for it, best first.

    Its index is the mean of the first of its equatorial ``boxes``, minus that of any second. A field is
    scaled so that this index varies by ``per_kelvin`` for each kelvin of Niño 3.4, so its units and sign
    convention do not matter. It fades away from the equator as a Gaussian of ``width`` degrees, and
    its weight at the basin's eastern end is ``east_to_west`` times that at the western.
    """

    channels: tuple[str, ...]
    boxes: tuple[tuple[float, float], ...]
    per_kelvin: float
    width: float = np.inf
    east_to_west: float = 1.0

    @property
    def taper(self) -> Floats:
        along = self.east_to_west ** np.linspace(-0.5, 0.5, len(LON))
        return np.outer(along, np.exp(-0.5 * (LAT / self.width) ** 2))


SST = Role(("sst",), ((190, 240),), 1.0, 10.0, 2.8)
THERMOCLINE = Role(("ssh", "heat"), ((210, 270), (140, 180)), 21.0, 6.5, 0.52)
STRESS = Role(("u",), ((160, 210),), 0.17)
ROLES = (SST, THERMOCLINE, STRESS)
ROLE_OF = {channel: role for role in ROLES for channel in role.channels}


def usable(history: Inputs) -> tuple[str, ...]:
    """For each role, the first channel that is long enough, is up to date and covers the equator."""
    fields = channels_of(history)
    good = [name for name in ROLE_OF if name in fields and _is_usable(fields[name], name, history.end)]
    by_role = ([name for name in role.channels if name in good] for role in ROLES)
    return tuple(names[0] for names in by_role if names)


def has_thermocline(channels: Sequence[str]) -> bool:
    return any(ROLE_OF[channel] is THERMOCLINE for channel in channels)


def required(history: Inputs) -> tuple[str, ...]:
    """As `usable`, but SST must be among them."""
    if "sst" not in (channels := usable(history)):
        raise (ShortRecordError if "sst" in channels_of(history) else InputError)(
            f"zebiak-cane starts from a monthly field of SST across the equatorial Pacific, with {MIN_YEARS} "
            f"years up to {timeline.iso(history.end - 1)}, and these data hold none. Give one with --data, "
            "and a field of sea level too; name an unusual one as in sst=FILE or ssh=FILE."
        )
    return channels


@saveable("pacific-field")
@dataclass(frozen=True)
class PacificField:
    """One channel's ``normals`` as ``(calendar month, lon, lat)``, and the ``factor`` to the model's units.

    ``size`` is the root mean square of its anomalies in training, in those units.
    """

    channel: str
    units: str
    normals: Floats
    factor: float = 1.0
    size: float = 1.0

    @classmethod
    def learn(cls, channel: str, field: xr.DataArray, end: int, nino34: Table | None) -> Self:
        """Fit to the 30 years before ``end``. Every channel but SST is scaled by ``nino34``."""
        first = end - 12 * RUNNING_YEARS
        table = _table(field, first, end)
        normals = calendar_means(table.values.reshape(len(table.values), -1), table.months)
        unscaled = cls(
            channel, str(field.attrs.get("units", "")), normals.reshape(12, *table.values.shape[1:])
        )
        anomalies, role, factor = unscaled.anomalies(field, first, end), ROLE_OF[channel], 1.0
        if nino34 is not None:
            factor = role.per_kelvin * _ratio(nino34.at(anomalies.months), index_of(anomalies.values, role))
        return replace(unscaled, factor=factor, size=_size(factor * anomalies.values))

    def anomalies(self, field: xr.DataArray, first: int, end: int) -> Table:
        """As ``(month, lon, lat)`` in the model's units, with NaN on land and in months without a map.

        The basin's running mean is taken off, and then each cell's. The model would read warming, a rising
        sea or a reanalysis's drift as heat that is stored for El Niño, and no straight line follows those.
        """
        table = _table(field, first - BASIN_MONTHS - CELL_MONTHS, end)
        values = table.values - self.normals[timeline.month_in_year(table.months)]
        if self.channel == "sst":  # the winds answer to SST's departure from that of the whole tropics
            values -= mean_with_gaps(values.reshape(len(values), -1).T)[:, None, None]
        values = _pacific(values)
        values[~_has_map(values, ROLE_OF[self.channel])] = np.nan
        basin = mean_with_gaps(values.reshape(len(values), -1).T)
        values -= _trailing_mean(basin, BASIN_MONTHS)[:, None, None]
        values -= _trailing_mean(values, CELL_MONTHS)
        return Table(first, self.factor * values[first - table.first :])


@saveable("pacific-fields")
@dataclass(frozen=True)
class PacificPreprocessor:
    """Turns a history into what a model is pulled toward, with the training years' normals and factors."""

    fields: tuple[PacificField, ...]

    @classmethod
    def learn(cls, history: Inputs, channels: Sequence[str]) -> Self:
        """For those channels, of which SST is the first."""
        found = channels_of(history)
        sst = PacificField.learn("sst", found["sst"], history.end, None)
        anomalies = sst.anomalies(found["sst"], history.end - 12 * RUNNING_YEARS, history.end)
        nino34 = Table(anomalies.first, index_of(anomalies.values, SST))
        others = (PacificField.learn(name, found[name], history.end, nino34) for name in channels[1:])
        return cls((sst, *others))

    @property
    def has_thermocline(self) -> bool:
        return has_thermocline([field.channel for field in self.fields])

    def before(self, history: Inputs, inits: Months, months: int) -> Floats:
        """Smoothed anomalies of the months before each start, as ``(month, role, lon, lat, init)``."""
        wanted = inits + np.arange(-months, 0)[:, None]
        observed = np.full((months, len(ROLES), len(LON), len(LAT), len(inits)), np.nan)
        for field, table in zip(self.fields, self._anomalies(history, int(wanted.min())), strict=True):
            role = ROLE_OF[field.channel]
            smooth = _smoothed(table.values) * role.taper
            observed[:, ROLES.index(role)] = np.moveaxis(Table(table.first, smooth).at(wanted), 1, -1)
        return observed

    def months_late(self, history: Inputs, inits: Months) -> Months:
        """The months since each field's last map as ``(field, init)``, up to one more than is allowed."""
        recent = inits - 1 - np.arange(MAX_MONTHS_LATE + 1)[:, None]
        tables = self._anomalies(history, int(recent.min()))
        is_absent = np.array([np.isnan(table.at(recent)).all(axis=(2, 3)) for table in tables])
        return is_absent.cumprod(axis=1).sum(axis=1)

    def check_suited(self, history: Inputs) -> None:
        """Refuse fields that a saved model would misread."""
        tables, found = self._anomalies(history, history.end - 12), channels_of(history)
        for field, table in zip(self.fields, tables, strict=True):
            title, units = maps.CHANNELS[field.channel], str(found[field.channel].attrs.get("units", ""))
            if not _is_usable(found[field.channel], field.channel, history.end):
                raise InputError(
                    f"The model needs {title} across the equatorial Pacific for {MIN_YEARS} years or more, "
                    f"up to {timeline.iso(history.end - 1)}. Give the whole record."
                )
            if len({field.units, units} - {""}) > 1:
                raise InputError(f"The model was trained on {title} in {field.units}. Convert it to that.")
            ratio = _size(table.values) / field.size
            if ratio > MAX_SCALE_RATIO or 0 < ratio < MAX_SCALE_RATIO**-2:
                raise InputError(
                    f"The anomalies of {title} are {ratio:.2g} times the size of those in training. Check "
                    "the field's units, or train the model again on these data."
                )

    def _anomalies(self, history: Inputs, first: int) -> list[Table]:
        found = channels_of(history)
        if absent := [maps.CHANNELS[field.channel] for field in self.fields if field.channel not in found]:
            raise InputError(f"The model was trained with {' and '.join(absent)}, which these data lack.")
        return [field.anomalies(found[field.channel], first, history.end) for field in self.fields]


def index_of(values: Floats, role: Role) -> Floats:
    """A role's index for each map of ``(month, lon, lat)``."""
    first, *others = (mean_with_gaps(_in_box(values, box).T) for box in role.boxes)
    return first - sum(others)


def _is_usable(field: xr.DataArray, channel: str, end: int) -> bool:
    has_map = _has_map(_pacific(_table(field, end - 12 * RUNNING_YEARS, end).values), ROLE_OF[channel])
    # The dates decide whether it is up to date, since a scheme may have held out its last values.
    is_recent = timeline.months_of(field["time"].values[-1:]) >= end - 1 - MAX_MONTHS_LATE
    return has_map.sum() >= 12 * MIN_YEARS and bool(is_recent.any())


def _table(field: xr.DataArray, first: int, end: int) -> Table:
    """The tropics' cells as ``(month, lon, lat)``."""
    months = timeline.months_of(field["time"].values)
    recent = slice(*months.searchsorted([first, end]))
    given = {"lon": field["lon"].values % 360, "lat": field["lat"].values}
    (at_lon, lon), (at_lat, lat) = (
        np.intersect1d(TROPICS[dim], given[dim], return_indices=True)[1:] for dim in TROPICS
    )
    values = np.full((end - first, *map(len, TROPICS.values())), np.nan)
    cells = field.variable.transpose("time", "lon", "lat")[recent].values
    values[np.ix_(months[recent] - first, at_lon, at_lat)] = cells[:, lon[:, None], lat]
    return Table(first, values)


def _trailing_mean(values: Floats, months: int) -> Floats:
    """The mean of the values that are present in each month and those before it."""
    totals = np.cumsum([np.nan_to_num(values), np.isfinite(values)], axis=1)
    totals[:, months:] -= totals[:, :-months].copy()
    sums, counts = totals
    return sums / np.where(counts > 0, counts, np.nan)


def _pacific(tropics: Floats) -> Floats:
    return tropics[:, np.isin(TROPICS["lon"], LON)][:, :, np.isin(TROPICS["lat"], LAT)]


def _in_box(values: Floats, box: tuple[float, float]) -> Floats:
    return values[:, np.outer((box[0] <= LON) & (box[1] >= LON), np.abs(LAT) <= 5)]


def _has_map(values: Floats, role: Role) -> np.ndarray:
    return np.all([np.isfinite(_in_box(values, box)).mean(axis=1) >= MIN_COVER for box in role.boxes], axis=0)


def _smoothed(values: Floats) -> Floats:
    weights, is_known = np.exp(-0.5 * (np.subtract.outer(LON, LON) / SMOOTHING) ** 2), np.isfinite(values)
    return weights @ np.nan_to_num(values) / np.where(is_known, weights @ is_known, np.nan)


def _ratio(first: Floats, second: Floats) -> float:
    """The size of one series of anomalies over that of another, with the sign of their correlation."""
    both = np.isfinite(first + second)
    if not (size := _size(second[both])):
        return 0.0
    return float(np.sign(first[both] @ second[both]) * _size(first[both]) / size)


def _size(anomalies: Floats) -> float:
    """The root mean square of the values that are present, or zero."""
    return float(np.sqrt(np.nansum(anomalies**2) / max(np.isfinite(anomalies).sum(), 1)))
