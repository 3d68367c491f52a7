"""Opens a record of rain, and cuts it into the seasons that an outlook forecasts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import sources
from tradewind.data.remote.catalogue import listed_as
from tradewind.data.selection import Selection
from tradewind.errors import InputError
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.prepare import Box, amounts
from tradewind.teleconnections import rain_units, samples
from tradewind.teleconnections.cells import Cells
from tradewind.teleconnections.impacts.drivers import observed_indices
from tradewind.teleconnections.impacts.season import MIN_TRAINING_YEARS, RainSeason
from tradewind.teleconnections.samples import SeasonalField
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats

MAX_YEARS = 75  # the latest; one line cannot follow the trend of a longer record
MAX_VALUES = 150_000_000


def open_rain(
    source: sources.Origin, box: Box | None, mirror: str | Path | None, notes: list[str]
) -> xr.DataArray:
    """Open a source's rain in a box, without loading it. Of several fields, the first of rain is used."""
    spec, label = Seasonal(season=(1,), box=box), sources.label_of(source)
    if box is None and (listed := listed_as(source)) and listed.needs_box:
        raise InputError(f"{label} is fetched only for a region. Give one, as in --region -12,0,29,41.")
    selection = Selection(box, may_be_yearly=True, may_be_gauges=True)
    arrays = sources.open_source(source, mirror, notes, selection)
    try:
        field = samples.chosen_field(arrays, spec, notes)
    except InputError:
        names = [name for name, each in arrays.items() if amounts.is_rain(name, each.attrs.get("units", ""))]
        if set(arrays) & set(indices.KNOWN) and not names:
            raise _not_rain(label, ", ".join(arrays)) from None
        if len(arrays) == 1 or not names:
            raise
        field = samples.chosen_field({names[0]: arrays[names[0]]}, spec, notes)
        notes.append(f"{label} holds several variables, and the rain is taken from {names[0]}.")
    units = str(field.attrs.get("units", ""))
    is_named = amounts.is_rain(f"{field.name} {field.attrs.get('long_name', '')}", units)
    if not is_named and (field.name in indices.KNOWN or (units and not amounts.millimetres(units))):
        raise _not_rain(label, f"{field.name} in {units}" if units else str(field.name))
    if "time" not in field.dims:
        raise InputError(f"{label} has one value a year, and does not say for which months. Give months.")
    return samples.of_one_level(field)


@dataclass(frozen=True)
class RainRecord:
    """The ``seasons`` that have enough years, by lead, on common ``cells``.

    ``is_amount`` is false for anomalies, which have no percent of normal.
    """

    cells: Cells
    seasons: dict[int, RainSeason]
    is_amount: bool
    notes: list[str]

    @classmethod
    def before(
        cls, init: int, field: xr.DataArray, history: Inputs, series: Sequence[str], leads: Iterable[int]
    ) -> RainRecord:
        """Load what had fallen before a start, and pair each lead's season with the observed ``series``."""
        leads, known, notes = list(leads), history.months_known(series[0]), list[str]()
        field = rain_units.with_likely_units(_loaded(field, int(known[0]), init), notes)
        nearby = sorted({lead + shift for lead in leads for shift in (-1, 0, 1)})
        yearly = {lead: each for lead in nearby if (each := _season(field, init + lead)) is not None}
        first_months = {}
        for lead in yearly.keys() & leads:
            months = _first_months(yearly[lead], init + lead)
            first_months[lead] = months[np.isfinite(observed_indices(history, series[:1], months)[:, 0])]
        usable = [lead for lead in leads if len(first_months.get(lead, ())) >= MIN_TRAINING_YEARS]
        if not usable:
            raise InputError(
                f"The rain in {source_of(field)} and {indices.title_of(series[0])} share "
                f"at most {max(map(len, first_months.values()), default=0)} years of the seasons from "
                f"{timeline.period_label(init + leads[0])} to {timeline.period_label(init + leads[-1])} "
                f"before the start, and {MIN_TRAINING_YEARS} are needed. Give a longer record of both."
            )
        each_seasons = [Cells.of(yearly[lead], may_have_gaps=True) for lead in usable]
        cells = replace(each_seasons[0], used=np.any([each.used for each in each_seasons], axis=0))

        def rain_at(lead: int, months: np.ndarray) -> Floats:
            years = timeline.year_of(months + Task.window - 1)
            return yearly[lead].reindex(year=years).values[:, cells.used].astype(np.float32, order="C")

        seasons, is_amount = {}, True
        for lead in usable:
            months = first_months[lead]
            rain = rain_at(lead, months)
            spec = _spec(init + lead).model_copy(update={"name": "rain"})
            described = SeasonalField(spec, "rain", yearly[lead].attrs, cells, rain)
            adjacent = tuple(rain_at(lead + k, months + k) for k in (-1, 1) if lead + k in yearly)
            observed = observed_indices(history, series, months)
            seasons[lead] = RainSeason(
                months, rain, adjacent, observed, described.millimetres_a_day() or np.nan
            )
            is_amount &= described.floor() is not None
        return cls(cells, seasons, is_amount, notes)


def source_of(field: xr.DataArray) -> str:
    """Return what messages call the rain's source."""
    return str(field.attrs.get("source", field.name))


def _not_rain(label: str, held: str) -> InputError:
    return InputError(f"{label} holds {held}, and no rain. Give --rain a grid or a table of gauges.")


def _last_months(field: xr.DataArray) -> np.ndarray:
    window = int(field.attrs.get("window", 1))
    return timeline.months_of(field["time"].values) + timeline.months_after_stamp(window)


def _loaded(field: xr.DataArray, first: int, init: int) -> xr.DataArray:
    """The values from ``first`` on that were complete before the start."""
    ends = _last_months(field)
    is_kept = (ends >= first) & (ends < init)
    field = field.isel(time=is_kept & (ends > ends[is_kept].max(initial=first) - 12 * MAX_YEARS))
    if field.size > MAX_VALUES:
        raise InputError(
            f"The rain in {source_of(field)} has {field.size:,} values, past the limit "
            f"of {MAX_VALUES:,}. Give a smaller --region, or a coarser grid."
        )
    return field.astype(np.float32).compute()


def _spec(first_month: int) -> Seasonal:
    return Seasonal(season=tuple(timeline.calendar_month(first_month + np.arange(Task.window)).tolist()))


def _season(field: xr.DataArray, first_month: int) -> xr.DataArray | None:
    """Each year's season that begins in that calendar month, or None if the record never holds it."""
    ends = _last_months(field)
    last = ends[timeline.month_in_year(ends) == timeline.month_in_year(first_month + Task.window - 1)]
    parts = np.arange(Task.window // int(field.attrs.get("window", 1)))
    if not np.isin(last[:, None] - parts, ends).all(axis=1).any():
        return None
    season = samples.yearly(field, _spec(first_month))
    return season if season.sizes["year"] else None


def _first_months(season: xr.DataArray, first_month: int) -> np.ndarray:
    last = timeline.calendar_month(first_month + Task.window - 1)
    return timeline.month_of(season["year"].values, last) - Task.window + 1
