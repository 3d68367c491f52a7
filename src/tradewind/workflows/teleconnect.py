"""Runs a teleconnection from its settings to its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import extras
from tradewind.data import cf, destinations, field_export
from tradewind.data.provenance import provenance
from tradewind.data.sources import Origin
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.terciles import CATEGORIES
from tradewind.models import FieldRidge
from tradewind.models.field.paper import NetworkBuilder
from tradewind.runtime.progress import Progress, tracked
from tradewind.teleconnections import (
    diagnostics,
    labels,
    normals,
    opening,
    p_values,
    settings_file,
    skill,
)
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.hindcasts import FieldHindcast
from tradewind.teleconnections.samples import SeasonalField
from tradewind.teleconnections.settings import (
    MIN_TESTED_YEARS,
    TeleconnectionSettings,
    configured,
    is_among,
)
from tradewind.teleconnections.trained import TrainedTeleconnection
from tradewind.timeline import Floats
from tradewind.workflows import saving

FILES = (
    "index.html",
    "skill.nc",
    "hindcast.nc",
    "diagnostics.nc",
    "model.npz",
    "forecast.nc",
    "forecast.csv",
    "forecast.tsv",
)
# An earlier run's forecast, model or maps must not pass for this run's.
OUTDATED = r"forecast\.(nc|csv|tsv)|model\.npz|(attributions|composites)_.+\.nc"


@dataclass(frozen=True)
class Teleconnection:
    """The results of `teleconnect`. Every variable has a long name, and its units where they are known.

    Attributes
    ----------
    settings
        The settings that were used, with the defaults filled in.
    skill
        Each model's scores and p-values: maps such as ``acc`` and ``rpss``, area means, and scores by year.
    hindcast
        Each tested year's ``forecast``, ``observed`` anomaly and tercile ``probability`` in percent.
    diagnostics
        Each target's forecast and observed mean, running correlations, matched EOFs and regimes.
    maps
        Composites of the ``"predictand"``, and of each other field under its name. A predictor's also
        hold its attributions.
    forecast
        The coming season, as from `predict`. It is None unless the predictors go on past the last sample.
    trained
        The first model, trained on every year, for `save_model`. It is None for a model of your own.
    notes
        Sentences on how the data were read, and on anything that was left out.
    """

    settings: TeleconnectionSettings
    skill: xr.Dataset
    hindcast: xr.Dataset
    diagnostics: xr.Dataset
    maps: dict[str, xr.Dataset]
    forecast: xr.Dataset | None
    trained: TrainedTeleconnection | None
    notes: list[str]

    def write(self, folder: str | Path, inputs: Sequence[Origin] = ()) -> Path:
        """Write the page, the netCDF files and the saved model.

        Parameters
        ----------
        folder
            Where to write. The results of an earlier run there are replaced.
        inputs
            Sources that must not be overwritten.

        Returns
        -------
        pathlib.Path
            The page.
        """
        from tradewind.report.pages.teleconnection import teleconnection_page

        files = {name: getattr(self, name) for name in ("skill", "hindcast", "diagnostics")}
        for name, maps in self.maps.items():
            files[f"attributions_{name}" if "attribution" in maps else f"composites_{name}"] = maps
        writers: dict[str, Any] = {
            f"{name}.nc": partial(cf.write_netcdf, data.assign_attrs(self.skill.attrs))
            for name, data in files.items()
        }
        if self.forecast is not None:
            writers |= field_export.writers(self.forecast.assign_attrs(self.skill.attrs))
        if self.trained:
            writers["model.npz"] = partial(saving.save_model, self.trained)
        return destinations.write_folder(
            folder, teleconnection_page(self, list(writers)), writers, inputs=inputs, outdated=OUTDATED
        )


def teleconnect(
    settings: str | Path | Mapping[str, Any],
    *,
    predictor: Origin | Sequence[Origin] | None = None,
    predictand: Origin | None = None,
    mirror: str | Path | None = None,
    out: str | Path | None = None,
    architecture: NetworkBuilder | None = None,
    progress: Progress | None = None,
) -> Teleconnection:
    """Forecast one seasonal field from others, score the forecasts on unseen years, and explain them.

    Parameters
    ----------
    settings
        A YAML file, in Tradewind's layout or NN4CAST's, or the same as a dict. In a dict, ``models`` may
        also list model objects.
    predictor
        Data in place of those that the settings name: a source for each predictor, or one for all.
    predictand
        Data in place of the predictand's.
    mirror
        A folder or an address that stands in for the providers of catalogue sources.
    out
        A folder for the page and the results.
    architecture
        A function of the numbers of inputs and outputs and a JAX key. It returns an Equinox module, which
        takes the place of the paper's network.
    progress
        A function that wraps a sequence, under a description, to show progress.

    Returns
    -------
    Teleconnection
        The scores, the hindcast, the diagnostics and the forecast of the coming season.

    Raises
    ------
    InputError
        If a setting is wrong, or the fields share too few years.

    References
    ----------
    Galván Fraile et al. (2026), who describe NN4CAST.

    Examples
    --------
    One signal drives every cell of this made-up field through each year.

    >>> import numpy as np, xarray as xr, tradewind as tw
    >>> random = np.random.default_rng(0)
    >>> values = np.repeat(random.normal(size=(30, 1, 1)), 12, axis=0) + random.normal(size=(360, 2, 2))
    >>> time = xr.date_range("1991-01", periods=360, freq="MS")
    >>> sst = xr.DataArray(values, {"time": time, "lat": [-5, 5], "lon": [200, 220]}, name="sst")
    >>> settings = {"predictor": {"season": "JJA"}, "predictand": {"season": "OND"}, "models": "ridge"}
    >>> tw.teleconnect(settings, predictor=sst, predictand=sst).skill["mean_acc"].item() > 0.5
    True
    """
    folder = Path() if isinstance(settings, Mapping) else Path(settings).parent
    config, notes = settings_file.load(settings)
    if architecture:
        if "paper" not in config.models:
            raise InputError("An architecture takes the place of the paper's network. List paper in models.")
        config.field_models["paper"] = configured(
            config.field_models["paper"], {"architecture": architecture}
        )
    if config.search:
        extras.require("tune", "The setting search")
    origins = opening.origins_of(config, folder, predictor, predictand)
    destinations.check_folder(out, FILES, origins)
    opened = opening.open_fields(config, folder, predictor, predictand, mirror, notes)
    config, fields = opened.settings, [*opened.predictors, opened.predictand, *opened.composites]
    experiment = FieldExperiment(config, opened.years, opened.predictors, opened.predictand)
    notes += _notes_on_predictand(experiment)
    _check_periods(experiment)

    with invoke.fit_cache():
        scores, hindcast, series, maps = _test(experiment, opened, progress)
        trained = replace(
            TrainedTeleconnection.of(experiment),
            rpss=scores["rpss_with_trend"].values[0][experiment.cells.used],
            target_rpss=scores["target_rpss"].values[0],
        )
    try:
        forecast = trained.forecast(opened.seasons)
        notes += forecast.attrs["notes"].splitlines()
    except InputError as error:
        forecast = None
        notes.append(f"There is no new forecast. {error}")
        if any(field.is_dynamical for field in opened.predictors):
            notes[-1] += (
                " Give each model's newest file as its forecast in the settings, or to tradewind predict."
            )
    notes, units, normal = list(dict.fromkeys(notes)), trained.units, trained.normal_period
    scores.attrs = provenance(config.as_json(), {field.name: field.attrs for field in fields})
    result = Teleconnection(
        config,
        labels.described(scores, units).assign_attrs(notes="\n".join(notes), normal=normal),
        labels.described(hindcast, units).assign_attrs(normal=normal),
        labels.described(series, units),
        {name: labels.described(each, each.attrs["units"], units) for name, each in maps.items()},
        forecast,
        trained if saving.is_saveable(trained) else None,
        notes,
    )
    if out is not None:
        result.write(out, origins)
    return result


def _test(
    experiment: FieldExperiment, opened: opening.OpenedFields, progress: Progress | None
) -> tuple[xr.Dataset, xr.Dataset, xr.Dataset, dict[str, xr.Dataset]]:
    """Run the hindcast, and return its scores, its forecasts, its diagnostics and its maps."""
    hindcast = experiment.hindcast(progress, explain=True)
    scores = skill.scores(experiment, hindcast, p_values.of_skill(experiment, hindcast))
    if experiment.settings.lags:
        scores["acc_by_lag"] = _skill_by_lag(experiment, opened, progress)
    series = diagnostics.indices(experiment, hindcast)
    maps = diagnostics.maps(experiment, hindcast, series, opened.composites)
    series = xr.merge([series, diagnostics.modes(experiment, hindcast)], compat="override", join="exact")
    return scores, _labelled(experiment, hindcast), series, maps


def _notes_on_predictand(experiment: FieldExperiment) -> list[str]:
    (first, last), wanted, field = experiment.normal_period, experiment.settings.normal, experiment.predictand
    notes = [f"Anomalies and odds are against the normal of {first}–{last}."]
    if wanted and wanted != (first, last):
        notes[0] += f" That is what the record has of {wanted[0]}–{wanted[1]}."
    is_normal = is_among(experiment.years, (first, last))
    short = [
        fold
        for fold in experiment.folds
        if np.sum(experiment.is_training(fold) & is_normal) < normals.MIN_YEARS
    ]
    if lacking := sum(len(fold.inits) for fold in short):
        notes[0] += (
            f" For {lacking} of the tested years, fewer than {normals.MIN_YEARS} of those years train, "
            "so the nearest training years are their normal."
        )
    if field.spec.detrend == "none":
        notes.append(
            "The predictand has detrend: none, so every score includes any trend. The p-values do not."
        )
    return [*notes, *filter(None, [experiment.mask_note])]


def _check_periods(experiment: FieldExperiment) -> None:
    tested = experiment.years[np.any([experiment.is_tested(fold) for fold in experiment.folds], axis=0)]
    for first, last in experiment.settings.periods or ():
        if is_among(tested, (first, last)).sum() < MIN_TESTED_YEARS:
            raise InputError(
                f"{first}–{last} holds fewer than {MIN_TESTED_YEARS} of the years tested, "
                f"{tested[0]}–{tested[-1]}. Change that period."
            )


def _skill_by_lag(
    experiment: FieldExperiment, opened: opening.OpenedFields, progress: Progress | None
) -> xr.DataArray:
    """Score ridge from earlier seasons of the predictors, on the years that they all share."""
    settings = experiment.settings.with_models({"ridge": FieldRidge()})
    lags = sorted({0, *settings.lags})
    seasons = [opened.earlier_seasons(lag) for lag in lags]
    years = reduce(np.intersect1d, [field["year"].values for field in chain(*seasons)], experiment.years)
    predictand = experiment.predictand
    predictand = replace(predictand, values=predictand.values[np.isin(experiment.years, years)])
    values = []
    for each in tracked(seasons, "Lags", progress):
        earlier = tuple(map(partial(SeasonalField.of, years=years), each, settings.predictors))
        lagged = FieldExperiment(settings, years, earlier, predictand)
        hindcast = lagged.hindcast()
        values.append(skill.acc(hindcast.forecast[0], hindcast.observed) @ lagged.cells.weights())
    return xr.DataArray(values, {"months_earlier": lags})


def _labelled(experiment: FieldExperiment, hindcast: FieldHindcast) -> xr.Dataset:
    """The hindcast of the cells, and that of the named regions under names that begin with ``target_``."""
    by_year = {"year": hindcast.years}
    by_model = {"model": list(experiment.settings.models)} | by_year
    by_category = {"model": by_model["model"], "category": CATEGORIES} | by_year
    mapped, targets, spec = experiment.cells.mapped, hindcast.targets, experiment.predictand.spec

    def of_targets(values: Floats, axes: dict[str, Any]) -> xr.DataArray:
        return xr.DataArray(values, axes | {"target": experiment.target_names}).transpose(
            ..., "target", "year"
        )

    variables = {
        "forecast": mapped(hindcast.total - hindcast.normal, **by_model),
        "total": mapped(hindcast.total, **by_model),
        "forecast_detrended": mapped(hindcast.forecast, **by_model),
        "observed": mapped(hindcast.observed_total - hindcast.normal, **by_year),
        "observed_detrended": mapped(hindcast.observed, **by_year),
        "observed_category": mapped(hindcast.category, **by_year),
        "normal_mean": mapped(hindcast.normal, **by_year),
        "probability": mapped(hindcast.odds, **by_category),
        "target_total": of_targets(targets.total, by_model),
        "target_observed_total": of_targets(targets.observed_total, by_year),
        "target_observed_category": of_targets(targets.category, by_year),
        "target_probability": of_targets(100 * targets.odds, by_category),
    }
    variables["probability"] *= 100
    return (
        xr.Dataset(variables)
        .astype(np.float32, copy=False)
        .assign_attrs(
            variable=experiment.predictand.name,
            quantity=experiment.predictand.quantity,
            window=len(spec.season),
            last_month=spec.season[-1],
        )
    )
