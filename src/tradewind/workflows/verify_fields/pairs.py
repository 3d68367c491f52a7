"""FieldPairs each forecast of a field with what was observed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import sources
from tradewind.data.archives import terciles as archive
from tradewind.data.archives.terciles import ANY_LEAD, IssuedOdds
from tradewind.data.provenance import provenance
from tradewind.errors import InputError
from tradewind.prepare import amounts
from tradewind.teleconnections import rain_units
from tradewind.timeline import Floats
from tradewind.units import temperature_scale
from tradewind.workflows.verify_fields import observations, places
from tradewind.workflows.verify_fields.forecasters import (
    Case,
    Issued,
    common_cases,
    forecast_of,
    read_forecasters,
    span_of,
)
from tradewind.workflows.verify_fields.observations import SeasonRecord

MIN_INTERVAL_YEARS = 10  # fewer cannot show how much the score varies from year to year
NO_PLACES = (
    "No place has a forecast, an observation and a normal. Give observations of the forecast’s area, or of "
    "stations with the same names or positions."
)


@dataclass(frozen=True)
class FieldPairs(Generic[Issued]):
    """The forecasts and the observations of the seasons that they all have.

    Attributes
    ----------
    names
        The forecasters.
    issued
        For each case, each forecaster's forecast.
    records
        For each case, the observed record of its season at the places of the ``layout``.
    fields
        The observations as they were opened.
    files
        The files that the forecasts came from.
    """

    names: list[str]
    issued: dict[Case, list[Issued]]
    records: dict[Case, SeasonRecord]
    layout: xr.DataArray
    fields: list[xr.DataArray]
    files: list[Path]

    @property
    def observed(self) -> Floats:
        """As ``(case, place)``."""
        return np.array(
            [each.field.values[each.years == case.year][0] for case, each in self.records.items()]
        )

    def labelled(self, scores: xr.Dataset, settings: dict[str, Any], notes: list[str]) -> xr.Dataset:
        """The scores with the names of the forecasters and seasons, and a record of the inputs."""
        cases = list(self.records)
        inputs = {str(file): file for file in self.files} | {
            f"observed {k}": each.attrs for k, each in enumerate(self.fields, 1)
        }
        if "station" in scores.dims and not np.isfinite(scores["lat"]).any():
            scores = scores.drop_vars(["lat", "lon"])
        return scores.assign_coords(
            model=self.names,
            season=("case", [case.label for case in cases]),
            valid_time=("case", timeline.first_days([case.first for case in cases])),
            case_lead=("case", [np.nan if case.lead == ANY_LEAD else case.lead for case in cases]),
        ).assign_attrs(
            provenance(settings, inputs),
            variable=self.records[cases[0]].field.name,
            quantity=_quantity(self.records[cases[0]], self.issued[cases[0]]),
            notes="\n".join(dict.fromkeys(notes)),
        )


def paired(
    forecasts: Any, data: Any, variable: str | None, mirror: str | Path | None, notes: list[str]
) -> FieldPairs:
    """Read the forecasts, and the observations of their seasons and places."""
    given = sources.flat([forecasts])
    forecasters = read_forecasters(given, notes)
    issued = {
        case: [one for each in forecasters.values() if (one := forecast_of(each, case))]
        for case in common_cases(forecasters, notes)
    }
    maps = [
        each.odds if isinstance(each, IssuedOdds) else each.values for row in issued.values() for each in row
    ]
    fields = observations.open_observed(sources.flat([data]), variable, maps[0], mirror, notes)
    fields = [_with_units(field, next(iter(issued.values())), notes) for field in fields]
    layout = places.shared_layout(maps, fields[0])
    records = _records(issued, fields, layout, notes)
    if ("station" in maps[0].dims) != ("station" in fields[0].dims):
        notes.append("Each station is compared with the grid’s cell that it lies in.")
    files = [file for _, file in map(archive.named, given) if isinstance(file, Path)]
    return FieldPairs(list(forecasters), issued, records, layout, fields, files)


def mapped(
    values: Floats, dims: list[Any], layout: xr.DataArray, long_name: str, **attrs: Any
) -> xr.DataArray:
    """Values whose last axis is the place, on the layout's grid or stations."""
    shaped = values.reshape(*values.shape[:-1], *layout.shape)
    return xr.DataArray(shaped, layout.coords, [*dims, *layout.dims], attrs={"long_name": long_name, **attrs})


def _with_units(field: xr.DataArray, forecasts: list[Issued], notes: list[str]) -> xr.DataArray:
    """Gauges that state no units are in millimetres if the forecast is, or if their values show it."""
    is_in_millimetres = any(each.attrs.get("units") == "mm" for each in forecasts)
    if is_in_millimetres and "station" in field.dims and not field.attrs.get("units"):
        return field.assign_attrs(units="mm")
    return rain_units.with_likely_units(field, notes)


def _records(
    issued: dict[Case, list[Issued]],
    fields: Sequence[xr.DataArray],
    layout: xr.DataArray,
    notes: list[str],
) -> dict[Case, SeasonRecord]:
    """The observed record of each case's season, for the cases that have been observed."""
    combine = next(
        (each.attrs["combine"] for row in issued.values() for each in row if "combine" in each.attrs), "mean"
    )
    seasons = {case.months for case in issued}
    if len(seasons) > 1 and any("time" not in field.dims for field in fields):
        raise InputError(
            "The observations have one value a year, but the forecasts are of several seasons. Give monthly "
            "observations, or verify each season apart."
        )
    by_season = {months: observations.season_record(fields, layout, months, combine) for months in seasons}
    records = {
        case: record for case in issued if (record := by_season[case.months]) and case.year in record.years
    }
    unobserved = span_of([case for case in issued if case not in records])
    if not records:
        is_elsewhere = not places.onto(xr.ones_like(places.layout_of(fields[0])), layout).count()
        if is_elsewhere:
            raise InputError(NO_PLACES)
        dates = [timeline.months_of(each["time"].values) for each in fields if "time" in each.dims]
        held = ""
        if dates:
            window = int(fields[0].attrs.get("window", 1))
            months = np.concatenate(dates) - timeline.stamp_of(0, window)
            first, last = (Case(int(month), window, ANY_LEAD).label for month in (months.min(), months.max()))
            held = f" They run from {first} to {last}."
        raise InputError(
            f"The observations do not hold all of {unobserved} at the forecast’s places.{held} "
            "Give data that cover the season."
        )
    if unobserved:
        notes.append(f"Left out, because the observations do not cover them: {unobserved}.")
    return records


def _quantity(record: SeasonRecord, forecasts: list[Issued]) -> str:
    """What was observed. It is an error if the forecasts are plainly of something else."""
    observed = (
        "temperature" if temperature_scale(record.units) else "rain" if record.field.is_rain else "other"
    )
    for attrs in (each.attrs for each in forecasts):
        is_rain = amounts.is_rain(str(attrs.get("variable", "")), attrs.get("units", ""))
        forecast = attrs.get("quantity") or ("rain" if is_rain else "other")
        if {forecast, observed} == {"rain", "temperature"} and (observed == "temperature" or record.units):
            raise InputError(
                f"The forecast is of {forecast}, but the observations are of {observed}. Give {forecast}."
            )
    return observed
