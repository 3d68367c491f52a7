"""Opens the fields that a teleconnection's settings name, and pairs their seasons by year."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import sources
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.sources import Origin
from tradewind.errors import InputError
from tradewind.teleconnections import matching, rain_units, samples
from tradewind.teleconnections.cells import years_needed
from tradewind.teleconnections.records import Reader, Record
from tradewind.teleconnections.samples import SeasonalField
from tradewind.teleconnections.settings import (
    MAX_PREDICTORS,
    MIN_TESTED_YEARS,
    Seasonal,
    TeleconnectionSettings,
    is_among,
)

CPT_MAX_MISSING = 0.1  # of a place's years, and then of a year's places
MAX_YEARS = 1000
Given = Origin | Sequence[Origin] | None


@dataclass(frozen=True)
class OpenedFields:
    """A teleconnection's fields, in the ``years`` that the predictors and the predictand share.

    Attributes
    ----------
    settings
        The settings, with what the data decide filled in.
    seasons
        Each predictor in all of its years, from which the new forecast is made.
    records
        Each predictor before it is reduced to seasons.
    """

    settings: TeleconnectionSettings
    years: np.ndarray
    predictors: tuple[SeasonalField, ...]
    predictand: SeasonalField
    composites: list[SeasonalField]
    seasons: list[xr.DataArray]
    records: list[Record]

    def earlier_seasons(self, lag: int) -> list[xr.DataArray]:
        """Return the predictors' seasons, those that are observed moved back by that many months."""
        return [
            samples.paired(field, spec, self.settings.predictand, lag if spec.lead is None else 0)
            for spec, field in self.records
        ]


class _Request(NamedTuple):
    """A field's settings and sources, and whether those were given in place of the settings' own."""

    spec: Seasonal
    origins: list[Origin]
    is_given: bool


def origins_of(
    settings: TeleconnectionSettings, folder: Path, predictor: Given, predictand: Given
) -> list[Origin]:
    """Return every source that `open_fields` would read, without opening any."""
    requests = _requests(settings, folder, predictor, predictand)
    return [origin for request in requests for origin in request.origins]


def open_fields(
    settings: TeleconnectionSettings,
    folder: Path,
    predictor: Given,
    predictand: Given,
    mirror: str | Path | None,
    notes: list[str],
) -> OpenedFields:
    """Open the settings' fields, whose paths begin at ``folder``, or the sources given in their place."""
    reader, count = Reader(mirror, notes), len(settings.predictors)
    requests = _requests(settings, folder, predictor, predictand)
    target, *others = (
        reader.predictand(spec, origins, settings.years, any_name=is_given)
        for spec, origins, is_given in requests[count:]
    )
    records = []
    for spec, origins, is_given in requests[:count]:
        records += reader.predictors(spec, origins, target, any_name=is_given)
    records = _named(records)
    _check_predictors(
        records, settings, is_one_source=len(sources.flat([predictor])) == 1 and requests[0].is_given
    )
    decided = {
        "predictors": tuple(record.spec for record in records),
        "predictand": target.spec,
        "composites": tuple(record.spec for record in others),
    }
    settings = settings.model_copy(update=decided)

    notes += filter(None, map(_note_on_years, [*records, target]))
    observed = samples.yearly(target.field, target.spec)
    seasons = [samples.paired(field, spec, target.spec) for spec, field in records]
    years = _shared_years(seasons, observed, settings, notes)
    if settings.scheme.name == "cpt":
        observed, years = _without_gaps_as_cpt(observed.sel(year=years), notes)
    fields = [
        SeasonalField.of(each, record.spec, years) for each, record in zip(seasons, records, strict=True)
    ]
    fields.append(SeasonalField.of(observed, target.spec, years, may_have_gaps=True))
    fields += [
        SeasonalField.of(samples.yearly(field, spec), spec, years, needs_every_year=False)
        for spec, field in others
    ]
    count = len(records)
    fields = _with_distinct_names(fields, predictand=count)
    if settings.scheme.name != "cpt":
        notes += _notes_on_stations(fields[count])
    notes += rain_units.notes_on(fields[count])
    notes += _notes_on_overlap(settings.predictors, seasons, target.spec)
    notes += _notes_on_latest_years(settings.predictors, seasons, after=years[-1])
    return OpenedFields(
        settings, years, tuple(fields[:count]), fields[count], fields[count + 1 :], seasons, records
    )


def new_seasons(
    specs: Sequence[Seasonal],
    predictand: Seasonal,
    variables: Sequence[str],
    data: Origin | Sequence[Origin],
    mirror: str | Path | None,
    notes: list[str],
    *,
    adds_plainly: bool = False,
) -> list[xr.DataArray]:
    """Read each of a saved model's predictors, whose ``variables`` it learned, as one season a year."""
    specs = [spec.model_copy(update={"variable": name}) for spec, name in zip(specs, variables, strict=True)]
    reader = Reader(mirror, notes)
    given = sources.flat([data])
    matched = matching.sources_of(specs, given, reader.holds, notes)
    seasons = [
        samples.paired(
            reader.new_predictor(spec, origins, is_named=matching.is_named_for(specs, number, given)),
            spec,
            predictand,
            adds_plainly=adds_plainly,
        )
        for number, (spec, origins) in enumerate(zip(specs, matched, strict=True))
    ]
    if not len(_intersection(seasons)):
        raise InputError(
            f"The predictors have no year in common: {_spans(specs, seasons)}. Give all for the same year."
        )
    notes += _notes_on_latest_years(specs, seasons, after=0)
    return seasons


def _requests(
    settings: TeleconnectionSettings, folder: Path, predictor: Given, predictand: Given
) -> list[_Request]:
    """Those of the predictors, then of the predictand, and then of the fields that are only composited."""
    specs, requests = [*settings.predictors, settings.predictand, *settings.composites], []
    given = [*_for_each(predictor, settings.predictors), predictand, *[None] * len(settings.composites)]
    for spec, own in zip(specs, given, strict=True):
        origins: list[Origin] = [_beside(folder, path) for path in spec.sources]
        if own is not None:
            origins = sources.flat([own])
            paths = tuple(os.fspath(each) for each in origins if isinstance(each, str | os.PathLike))
            spec = spec.model_copy(update={"data": paths[0] if len(paths) == 1 else paths or ""})
            origins += [_beside(folder, path) for path in spec.forecast]
        requests.append(_Request(spec, origins, own is not None))
    return requests


def _for_each(given: Given, specs: Sequence[Seasonal]) -> list[Any]:
    """Share out the sources in order. A lone source serves all, and a lone predictor takes all."""
    origins: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if len(origins) in (1, len(specs)):
        return origins * (len(specs) // len(origins))
    replaced = list(dict.fromkeys(spec.data for spec in specs))
    if len(replaced) == len(origins):
        return [origins[replaced.index(spec.data)] for spec in specs]
    if len(specs) == 1 and origins:
        return [origins]
    raise InputError(
        f"There are {len(specs)} predictors and {len(origins)} sources. Give one, or one for each."
    )


def _beside(folder: Path, data: str) -> str:
    """A path in a settings file is relative to that file."""
    if data.partition("@")[0].lower() in (*CATALOGUE, "sample"):
        return data
    name, equals, path = data.partition("=") if re.match(r"\w+=", data) else ("", "", data)
    return f"{name}{equals}{folder / Path(path).expanduser()}"


def _named(records: list[Record]) -> list[Record]:
    """Call each dynamical model by its file, and so too fields that nothing but their files tells apart."""
    kinds, named = [(field.name, spec.season, spec.box) for spec, field in records], []
    for (spec, field), kind in zip(records, kinds, strict=True):
        if not spec.name and "model" not in field.attrs and spec.sources:
            is_alike = (
                len({other.spec.sources for other, its in zip(records, kinds, strict=True) if its == kind})
                > 1
            )
            if is_alike or spec.lead is not None:
                name = matching.model_name(spec.sources[0])
                if len({other.field.name for other in records if other.spec.sources == spec.sources}) > 1:
                    name = f"{name}_{field.name}"
                spec = spec.model_copy(update={"name": name or None})
        named.append(Record(spec, field))
    return named


def _check_predictors(
    records: list[Record], settings: TeleconnectionSettings, *, is_one_source: bool
) -> None:
    if len(records) > MAX_PREDICTORS:
        raise InputError(
            f"The sources hold {len(records)} predictors, past the limit of {MAX_PREDICTORS}. "
            "Choose among them with variable."
        )
    if settings.lags and all(record.spec.lead is not None for record in records):
        raise InputError("Lags move observed predictors, but these are all forecasts. Give each a start.")
    models = [
        (field.name, spec.season, spec.box, spec.lead) for spec, field in records if spec.lead is not None
    ]
    if is_one_source and len(set(models)) < len(models):
        raise InputError("One source cannot stand for several dynamical models. Give one for each predictor.")


def _intersection(seasons: Sequence[xr.DataArray]) -> np.ndarray:
    return reduce(np.intersect1d, [field["year"].values for field in seasons])


def _name(spec: Seasonal, field: xr.DataArray) -> str:
    return spec.name or str(field.name)


def _runs(years: np.ndarray) -> str:
    """Years in words, as in ``1982–1990, 2011``."""
    runs = np.split(years, np.flatnonzero(np.diff(years) > 1) + 1) if len(years) else []
    words = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(words if len(words) < 7 else [*words[:5], "…", words[-1]]) or "no year"


def _spans(specs: Sequence[Seasonal], seasons: Sequence[xr.DataArray]) -> str:
    pairs = zip(specs, seasons, strict=True)
    return "; ".join(f"{_name(spec, field)} has {_runs(field['year'].values)}" for spec, field in pairs)


def _shared_years(
    seasons: list[xr.DataArray], observed: xr.DataArray, settings: TeleconnectionSettings, notes: list[str]
) -> np.ndarray:
    wanted = observed["year"].values[is_among(observed["year"].values, settings.years)]
    years = np.intersect1d(wanted, _intersection(seasons))
    if settings.years and len(years) <= settings.years[1] - settings.years[0]:
        notes.append("Of {}–{}, the data hold {} years.".format(*settings.years, len(years)))
    if len(years) < (needed := settings.scheme.min_training_years + MIN_TESTED_YEARS):
        spans = _spans([*settings.predictors, settings.predictand], [*seasons, observed])
        raise InputError(
            f"The fields share {len(years)} years, and {needed} are needed. Give longer records: {spans}."
        )
    if len(years) > MAX_YEARS:
        raise InputError(
            f"The fields share {len(years)} years, past the limit of {MAX_YEARS}. Choose fewer with years."
        )
    usable = np.intersect1d(wanted, np.concatenate([field["year"].values for field in seasons]))
    if len(usable) > len(years):
        lacking = [
            f"{_name(spec, field)} lacks {_runs(absent)}"
            for spec, field in zip(settings.predictors, seasons, strict=True)
            if len(absent := np.setdiff1d(usable, field["year"].values))
        ]
        notes.append(
            f"Only years with every predictor are used, which leaves {len(years)} of {len(usable)}: "
            f"{'; '.join(lacking)}."
        )
    return years


def _note_on_years(record: Record) -> str:
    """Say how the rows of a table by year are dated, where that is open to doubt."""
    (first, *_, last), field = 2 * record.spec.season, record.field
    if "year" not in field.dims:
        return ""
    name, year = record.spec.season_name, int(field["year"][0])
    if field.attrs.get("spans_two_years"):
        return f"The years of {field.name}, such as {year}/{year + 1}, are taken to run from July to June."
    if field.attrs.get("dated_month") in record.spec.season:
        return f"Each value of {field.name} is taken as the whole {name} in which its date lies."
    if first <= last:
        return ""
    return (
        f"The year {year} of {field.name} is taken as the {name} that ends in {year}. If that season begins "
        f"in {year}, write the years as {year}/{year + 1}."
    )


def _notes_on_overlap(
    specs: Sequence[Seasonal], seasons: list[xr.DataArray], predictand: Seasonal
) -> list[str]:
    """Say which predictors are known only once the predictand's season has begun."""
    late = []
    for spec, field in zip(specs, seasons, strict=True):
        last = timeline.month_of(field["year"].values, predictand.season[-1])
        if np.any(field["start"].values > last - len(predictand.season) + 1):
            late.append(_name(spec, field))
    if not late:
        return []
    return [
        f"The season of {' and '.join(late)} runs into {predictand.season_name}, so this forecast could not "
        "be issued beforehand. For an outlook, give the predictors an earlier season."
    ]


def _notes_on_latest_years(specs: Sequence[Seasonal], seasons: list[xr.DataArray], after: int) -> list[str]:
    """Say which predictors keep the forecast from a later year that others have."""
    lasts = [int(field["year"].values.max(initial=0)) for field in seasons]
    if max(lasts) <= max(after, min(lasts)):
        return []
    ends = [
        f"{_name(spec, field)} ends in {last}"
        for spec, field, last in zip(specs, seasons, lasts, strict=True)
        if last < max(lasts)
    ]
    return [f"A forecast needs every predictor. Some reach {max(lasts)}, but {' and '.join(ends)}."]


def _without_gaps_as_cpt(observed: xr.DataArray, notes: list[str]) -> tuple[xr.DataArray, np.ndarray]:
    """Leave out the places with many gaps, and then the years, by CPT's rule."""
    space, count = observed.dims[1:], observed.count("year")
    is_kept = observed.sizes["year"] - count <= int(CPT_MAX_MISSING * observed.sizes["year"] + 0.5)
    observed = observed.where(is_kept)
    is_full = (observed.count(space) >= (1 - CPT_MAX_MISSING) * is_kept.sum() - 1e-9).values
    places, years = int(((count > 0) & ~is_kept).sum()), observed["year"].values
    if places or not is_full.all():
        notes.append(
            f"As in CPT, {places} places that lack more than {CPT_MAX_MISSING:.0%} of the years are left "
            f"out, and then the years that lack more than {CPT_MAX_MISSING:.0%} of the places: "
            f"{_runs(years[~is_full])}."
        )
    if is_full.sum() < 2 * MIN_TESTED_YEARS:
        raise InputError(f"CPT's rule for gaps leaves {is_full.sum()} years. Choose another scheme.")
    return observed, years[is_full]


def _with_distinct_names(fields: list[SeasonalField], predictand: int) -> list[SeasonalField]:
    """Give each field a name that can be part of a file's. The predictand's files do not use its own."""
    renamed, taken = [], {"predictand"}
    for k, field in enumerate(fields):
        name = re.sub(r"[^\w-]+", "_", field.name).strip("_")[:60] or "field"
        if k != predictand:
            name = f"{name}_{k + 1}" if name.lower() in taken else name
            taken.add(name.lower())
        renamed.append(replace(field, name=name))
    return renamed


def _notes_on_stations(field: SeasonalField) -> list[str]:
    if field.cells.stations is None or field.cells.used.all():
        return []
    left_out, needed = field.cells.labels[~field.cells.used], years_needed(len(field.values))
    return [
        f"{len(left_out)} of the stations {'has' if len(left_out) == 1 else 'have'} values in fewer than "
        f"{needed} of the {len(field.values)} years, and cannot be forecast: "
        f"{', '.join(left_out[:10])}{' and others' if len(left_out) > 10 else ''}."
    ]
