"""Runs a teleconnection from its settings to its results, and forecasts new seasons from a saved one."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.data import cf, commands, destinations
from tradewind.data.provenance import provenance
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.sources import Origin
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.runtime import atomic
from tradewind.runtime.progress import Progress, tracked
from tradewind.teleconnections import (
    chance,
    diagnostics,
    folds,
    labels,
    normals,
    odds,
    samples,
    settings_file,
    skill,
)
from tradewind.teleconnections.experiment import Experiment, Hindcast
from tradewind.teleconnections.networks import Architecture
from tradewind.teleconnections.samples import Table
from tradewind.teleconnections.saved import Trained
from tradewind.teleconnections.settings import Seasonal, Settings

MAX_YEARS = 1000
FILES = ("index.html", "skill.nc", "hindcast.nc", "diagnostics.nc", "forecast.nc", "model.npz")
# An earlier run's forecast, model or maps must not pass for this run's.
OUTDATED = r"forecast\.nc|model\.npz|(attributions|composites)_.+\.nc"


@dataclass(frozen=True)
class Teleconnection:
    """``maps`` has the predictand's composites, and each other field's under its name.

    ``forecast`` is None unless the predictors go on past the last year of the samples.
    """

    settings: Settings
    skill: xr.Dataset
    hindcast: xr.Dataset
    diagnostics: xr.Dataset
    maps: dict[str, xr.Dataset]
    forecast: xr.Dataset | None
    trained: Trained | None
    notes: list[str]

    def write(self, folder: str | Path, inputs: Sequence[Origin] = ()) -> Path:
        """Write the page and the results, but never over the ``inputs``. Returns the page's path."""
        from tradewind.report.pages.teleconnection import teleconnection_page

        files = {
            "skill": self.skill,
            "hindcast": self.hindcast,
            "diagnostics": self.diagnostics,
            "forecast": self.forecast,
        }
        files |= {
            ("attributions_" if "attribution" in maps else "composites_") + name: maps
            for name, maps in self.maps.items()
        }
        writers: dict[str, Any] = {
            f"{name}.nc": partial(cf.write_netcdf, data.assign_attrs(self.skill.attrs))
            for name, data in files.items()
            if data is not None
        }
        if self.trained:
            writers["model.npz"] = self.trained.save
        return destinations.write_folder(
            folder, teleconnection_page(self), writers, inputs=inputs, outdated=OUTDATED
        )


def teleconnect(
    settings: str | Path | Mapping[str, Any],
    *,
    predictor: Origin | Sequence[Origin] | None = None,
    predictand: Origin | None = None,
    out: str | Path | None = None,
    architecture: Architecture | None = None,
    progress: Progress | None = None,
) -> Teleconnection:
    """Forecast one seasonal field from others, score that on unseen years, and explain it.

    ``settings`` is a YAML file, NN4CAST's or Tradewind's, or the same as a dict. ``predictor`` and
    ``predictand`` take the place of its data. ``architecture(inputs, outputs, key)`` returns an Equinox
    module, which takes the place of the paper's network.
    """
    chosen, notes = settings_file.load(settings)
    if architecture and "paper" not in chosen.models:
        raise InputError("An architecture takes the place of the paper's network. Add paper to the models.")
    folder = Path() if isinstance(settings, Mapping) else Path(settings).parent
    specs = [*chosen.predictors, chosen.predictand, *chosen.composites]
    given = [*_for_each(predictor, chosen), predictand, *[None] * len(chosen.composites)]
    origins = [
        _beside(folder, spec.data) if origin is None else origin
        for spec, origin in zip(specs, given, strict=True)
    ]
    destinations.check_folder(out, FILES, origins)
    fields = [
        samples.monthly(spec, origin, notes, any_name=other is not None)
        for spec, origin, other in zip(specs, origins, given, strict=True)
    ]
    count, last_month = len(chosen.predictors), chosen.predictand.season[-1]
    seasons = [
        samples.yearly(field, spec, last_month if k < count else None)
        for k, (field, spec) in enumerate(zip(fields, specs, strict=True))
    ]
    years = _shared_years(seasons[: count + 1], chosen, notes)
    read = _named_apart(
        [
            Table.of(field, spec, years, is_sampled=k <= count)
            for k, (field, spec) in enumerate(zip(seasons, specs, strict=True))
        ],
        count,
    )
    experiment = Experiment(chosen, years, tuple(read[:count]), read[count], architecture)
    cells = experiment.cells
    notes += _notes_on_predictand(experiment)
    targets = {name: cells.weights(box) for name, box in chosen.targets.items()}
    targets = targets or {"area mean": cells.weights()}
    _check_periods(chosen, years)

    with invoke.fit_cache():
        hindcast = experiment.hindcast(list(targets.values()), progress)
        scores = skill.scores(hindcast, chance.p_values(experiment, hindcast), cells, chosen)
        scores = scores.assign(_alternatives(experiment, fields[:count], progress))
        found = diagnostics.indices(experiment, hindcast, targets)
        maps = diagnostics.maps(experiment, hindcast, found, read[count + 1 :])
        found = xr.merge([found, diagnostics.modes(experiment, hindcast)], compat="override", join="exact")
        trained = Trained.of(experiment)
    try:
        forecast = trained.forecast(seasons[:count])
    except InputError as error:
        forecast = None
        notes.append(f"There is no new forecast. {error}")
    inputs = {table.name: table.attrs for table in read}
    notes = list(dict.fromkeys(notes))
    scores.attrs = provenance(chosen.model_dump(mode="json"), inputs) | {"notes": "\n".join(notes)}
    scores.attrs["normal"], units = trained.normal_period, trained.units
    maps = {name: labels.described(each, each.attrs["units"], units) for name, each in maps.items()}
    scores, found, past = (
        labels.described(each, units) for each in (scores, found, _labelled(experiment, hindcast))
    )
    savable = None if architecture and chosen.models[0] == "paper" else trained
    result = Teleconnection(
        chosen, scores, past.assign_attrs(normal=trained.normal_period), found, maps, forecast, savable, notes
    )
    if out is not None:
        result.write(out, origins)
    return result


def predict_field(
    model: str | Path, data: Sequence[Origin], year: int | None, out: str | Path | None
) -> xr.Dataset:
    trained = Trained.load(model)
    settings, seasons = Settings.model_validate_json(trained.settings), []
    notes = trained.notes
    for spec, variable, origin in zip(
        settings.predictors, trained.variables, _for_each(data, settings), strict=True
    ):
        field = samples.monthly(spec.model_copy(update={"variable": variable}), origin, notes)
        seasons.append(
            samples.yearly(field, spec, settings.predictand.season[-1], adds_plainly=trained.is_format_1)
        )
    result = trained.forecast(seasons, year)
    result.attrs |= provenance(settings.model_dump(mode="json"), {"model": model})
    result.attrs["notes"] = "\n".join(notes)
    if out is not None and Path(out).suffix.lower() == ".csv":
        wide = result.drop_dims("category").assign(result["probability"].to_dataset("category"))
        with atomic.replacing(Path(out)) as path:
            write_csv(wide.to_dataframe().dropna(subset="anomaly").reset_index(), path)
    elif out is not None:
        for_cpt = result["probability"].rename(trained.name).assign_attrs(units="probability (%)")
        commands.write(result if Path(out).suffix.lower() == ".nc" else for_cpt, out)
    return result


def _for_each(given: Origin | Sequence[Origin] | None, settings: Settings) -> list[Any]:
    """One source serves every predictor."""
    origins = list(given) if isinstance(given, list | tuple) else [given]
    if len(origins) not in (1, len(settings.predictors)):
        raise InputError(
            f"There are {len(settings.predictors)} predictors and {len(origins)} sources. "
            "Give one, or one for each."
        )
    return origins * (len(settings.predictors) // len(origins))


def _beside(folder: Path, data: str) -> str:
    """A path in a settings file is relative to that file."""
    if not data or data.partition("@")[0].lower() in CATALOGUE:
        return data
    name, equals, path = data.partition("=") if re.match(r"\w+=", data) else ("", "", data)
    return f"{name}{equals}{folder / Path(path).expanduser()}"


def _shared_years(seasons: list[xr.DataArray], settings: Settings, notes: list[str]) -> np.ndarray:
    years = reduce(np.intersect1d, [field["year"].values for field in seasons])
    if settings.years:
        first, last = settings.years
        years = years[(years >= first) & (years <= last)]
        if len(years) <= last - first:
            notes.append(f"Of {first}–{last}, the data hold {len(years)} years.")
    if len(years) < folds.MIN_YEARS + folds.MIN_TESTED:
        raise InputError(
            f"The fields share {len(years)} years, "
            f"and {folds.MIN_YEARS + folds.MIN_TESTED} are needed. Give longer records."
        )
    if len(years) > MAX_YEARS:
        raise InputError(
            f"The fields share {len(years)} years, past the limit of {MAX_YEARS}. Choose fewer with years."
        )
    return years


def _notes_on_predictand(experiment: Experiment) -> list[str]:
    (first, last), wanted, table = experiment.normal_period, experiment.settings.normal, experiment.predictand
    notes = [f"Anomalies and odds are against the normal of {first}–{last}."]
    if wanted and wanted != (first, last):
        notes[0] += f" That is what the record has of {wanted[0]}–{wanted[1]}."
    splits = folds.folds_of(experiment.years, experiment.settings.scheme)
    is_normal = (experiment.years >= first) & (experiment.years <= last)
    if lacking := sum(
        fold.test.sum() for fold in splits if (fold.train & is_normal).sum() < normals.MIN_YEARS
    ):
        notes[0] += (
            f" For {lacking} of the tested years, fewer than {normals.MIN_YEARS} of those years train, "
            "so the nearest training years are their normal."
        )
    if table.spec.detrend == "none":
        notes.append(
            "The predictand has detrend: none, so every score includes any trend. The p-values do not."
        )
    if table.cells.stations is not None and not table.cells.used.all():
        left_out = table.cells.stations[~table.cells.used]
        notes.append(
            f"{len(left_out)} stations lack more than {1 - samples.MIN_PRESENT:.0%} of the years and are "
            f"left out: {', '.join(left_out[:10])}{' and others' if len(left_out) > 10 else ''}."
        )
    return [*notes, *filter(None, [experiment.mask_note])]


def _check_periods(settings: Settings, years: np.ndarray) -> None:
    tested = years[np.any([fold.test for fold in folds.folds_of(years, settings.scheme)], axis=0)]
    for first, last in settings.periods or ():
        if np.sum((tested >= first) & (tested <= last)) < folds.MIN_TESTED:
            raise InputError(
                f"{first}–{last} holds fewer than {folds.MIN_TESTED} of the years tested, "
                f"{tested[0]}–{tested[-1]}. Change that period."
            )


def _named_apart(read: list[Table], predictand: int) -> list[Table]:
    """With names that can stand in a file's name, and that differ."""
    taken = ["predictand"]
    for k, table in enumerate(read):
        name = re.sub(r"[^\w-]+", "_", table.name).strip("_")[:60] or "field"
        name += f"_{k + 1}" * (name.lower() in taken and k != predictand)
        taken += [name.lower()] * (k != predictand)
        read[k] = dataclasses.replace(table, name=name)
    return read


def _alternatives(
    experiment: Experiment, monthly: list[xr.DataArray], progress: Progress | None
) -> dict[str, xr.DataArray]:
    """Ridge's skill from each predictor alone and from all; and from earlier seasons, on shared years."""
    settings, found = experiment.settings, {}
    if len(experiment.predictors) > 1:
        choices: dict[str, tuple[Table, ...]] = {table.name: (table,) for table in experiment.predictors}
        choices["all together"] = experiment.predictors
        values = [_ridge_skill(experiment, predictors=choice) for choice in choices.values()]
        found["acc_by_predictor"] = xr.DataArray(values, {"predictor": list(choices)})
    if settings.lags:
        lags, last_month = sorted({0, *settings.lags}), settings.predictand.season[-1]
        pairs: list[tuple[xr.DataArray, Seasonal]] = list(zip(monthly, settings.predictors, strict=True))
        seasons = [[samples.yearly(field, spec, last_month, lag) for field, spec in pairs] for lag in lags]
        years = reduce(
            np.intersect1d, [field["year"].values for each in seasons for field in each], experiment.years
        )
        predictand = dataclasses.replace(
            experiment.predictand, values=experiment.predictand.values[np.isin(experiment.years, years)]
        )
        values = []
        for each in tracked(seasons, "Lags", progress):
            predictors = tuple(
                Table.of(field, spec, years) for field, spec in zip(each, settings.predictors, strict=True)
            )
            earlier = _ridge_skill(experiment, years=years, predictors=predictors, predictand=predictand)
            values.append(earlier)
        found["acc_by_lag"] = xr.DataArray(values, {"months_earlier": lags})
    return found


def _ridge_skill(experiment: Experiment, **changes: Any) -> float:
    settings = experiment.settings.model_copy(update={"models": ("ridge",), "search": None})
    other = dataclasses.replace(experiment, settings=settings, **changes)
    return skill.mean_acc(other.hindcast(), other.cells.weights())


def _labelled(experiment: Experiment, hindcast: Hindcast) -> xr.Dataset:
    models, years, mapped = list(experiment.settings.models), hindcast.years, experiment.cells.mapped
    made = {
        "forecast": hindcast.total - hindcast.normal,
        "total": hindcast.total,
        "forecast_detrended": hindcast.forecast,
    }
    seen = {
        "observed": hindcast.observed_total - hindcast.normal,
        "observed_detrended": hindcast.observed,
        "observed_category": hindcast.category,
        "normal_mean": hindcast.normal,
    }
    variables = {
        name: mapped(values, model=models, year=years).astype(np.float32) for name, values in made.items()
    }
    variables |= {name: mapped(values, year=years).astype(np.float32) for name, values in seen.items()}
    chances = mapped(100 * hindcast.odds, model=models, category=odds.CATEGORIES, year=years)
    return xr.Dataset(variables | {"probability": chances.astype(np.float32)})
