"""Opens the fields that a teleconnection's settings name, and pairs their seasons by year."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.data import sources
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.sources import Origin
from tradewind.errors import InputError
from tradewind.teleconnections import samples
from tradewind.teleconnections.samples import SeasonalField
from tradewind.teleconnections.settings import (
    MIN_TESTED_YEARS,
    MIN_TRAINING_YEARS,
    Seasonal,
    TeleconnectionSettings,
    is_among,
)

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
    monthly
        Each predictor before it is reduced to seasons.
    """

    settings: TeleconnectionSettings
    years: np.ndarray
    predictors: tuple[SeasonalField, ...]
    predictand: SeasonalField
    composites: list[SeasonalField]
    seasons: list[xr.DataArray]
    monthly: list[xr.DataArray]

    def earlier_seasons(self, lag: int) -> list[xr.DataArray]:
        """Return the predictors' seasons, moved back by that many months."""
        last_month = self.settings.predictand.season[-1]
        return [
            samples.yearly(field, spec, last_month, lag)
            for field, spec in zip(self.monthly, self.settings.predictors, strict=True)
        ]


def origins_of(
    settings: TeleconnectionSettings, folder: Path, predictor: Given, predictand: Origin | None
) -> list[Origin]:
    """Return every source that `open_fields` would read, without opening any."""
    return [origin for _, origin, _ in _requests(settings, folder, predictor, predictand)]


def open_fields(
    settings: TeleconnectionSettings,
    folder: Path,
    predictor: Given,
    predictand: Origin | None,
    mirror: str | Path | None,
    notes: list[str],
) -> OpenedFields:
    """Open the settings' fields, whose paths begin at ``folder``, or the sources given in their place."""
    # These lists hold the predictors, then the predictand, and then the fields that are only composited.
    count, requests = len(settings.predictors), _requests(settings, folder, predictor, predictand)
    monthly, seasons = [], []
    for k, (spec, origin, is_given) in enumerate(requests):
        monthly.append(samples.monthly(spec, origin, notes, any_name=is_given, mirror=mirror))
        seasons.append(
            samples.yearly(monthly[k], spec, settings.predictand.season[-1] if k < count else None)
        )
    years = _shared_years(seasons[: count + 1], settings, notes)
    fields = [
        SeasonalField.of(seasons[k], spec, years, needs_every_year=k <= count, may_have_gaps=k == count)
        for k, (spec, *_) in enumerate(requests)
    ]
    fields = _with_distinct_names(fields, predictand=count)
    notes += _notes_on_stations(fields[count])
    return OpenedFields(
        settings,
        years,
        tuple(fields[:count]),
        fields[count],
        fields[count + 1 :],
        seasons[:count],
        monthly[:count],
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
    origins, seasons = samples.one_source_each(sources.flat([data]), len(specs)), []
    for spec, variable, origin in zip(specs, variables, origins, strict=True):
        field = samples.monthly(spec.model_copy(update={"variable": variable}), origin, notes, mirror=mirror)
        seasons.append(samples.yearly(field, spec, predictand.season[-1], adds_plainly=adds_plainly))
    return seasons


def _requests(
    settings: TeleconnectionSettings, folder: Path, predictor: Given, predictand: Origin | None
) -> list[tuple[Seasonal, Origin, bool]]:
    """Each field's settings and source, and whether that source was given in place of the settings' own."""
    specs = [*settings.predictors, settings.predictand, *settings.composites]
    given = samples.one_source_each(predictor, len(settings.predictors))
    given += [predictand, *[None] * len(settings.composites)]
    return [
        (spec, _beside(folder, spec.data) if origin is None else origin, origin is not None)
        for spec, origin in zip(specs, given, strict=True)
    ]


def _beside(folder: Path, data: str) -> str:
    """A path in a settings file is relative to that file."""
    if not data or data.partition("@")[0].lower() in (*CATALOGUE, "sample"):
        return data
    name, equals, path = data.partition("=") if re.match(r"\w+=", data) else ("", "", data)
    return f"{name}{equals}{folder / Path(path).expanduser()}"


def _shared_years(
    seasons: list[xr.DataArray], settings: TeleconnectionSettings, notes: list[str]
) -> np.ndarray:
    years = reduce(np.intersect1d, [field["year"].values for field in seasons])
    if settings.years:
        first, last = settings.years
        years = years[is_among(years, settings.years)]
        if len(years) <= last - first:
            notes.append(f"Of {first}–{last}, the data hold {len(years)} years.")
    if len(years) < (needed := MIN_TRAINING_YEARS + MIN_TESTED_YEARS):
        raise InputError(
            f"The fields share {len(years)} years, and {needed} are needed. Give longer records."
        )
    if len(years) > MAX_YEARS:
        raise InputError(
            f"The fields share {len(years)} years, past the limit of {MAX_YEARS}. Choose fewer with years."
        )
    return years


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
    left_out, needed = field.cells.labels[~field.cells.used], samples.years_needed(len(field.values))
    return [
        f"{len(left_out)} of the stations {'has' if len(left_out) == 1 else 'have'} values in fewer than "
        f"{needed} of the {len(field.values)} years, and cannot be forecast: "
        f"{', '.join(left_out[:10])}{' and others' if len(left_out) > 10 else ''}."
    ]
