"""Forecasts with a model that was trained and saved before."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import cf, destinations, field_export, sources
from tradewind.data.guidance import GuidanceSources
from tradewind.data.history import Data, as_inputs
from tradewind.data.provenance import provenance
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.models.registry import kind_of
from tradewind.models.trained import TrainedModel
from tradewind.report import wording
from tradewind.runtime import atomic
from tradewind.runtime.checksums import checksum
from tradewind.teleconnections.exceedance import exceedance
from tradewind.workflows import saving
from tradewind.workflows.guidance import guidance_notes, with_guidance
from tradewind.workflows.hindcast import labelled


def predict(
    model: str | Path,
    data: Data,
    *,
    guidance: GuidanceSources | None = None,
    year: int | None = None,
    amount: float | Sequence[float] = (),
    percentile: float | Sequence[float] = (),
    mirror: str | Path | None = None,
    out: str | Path | None = None,
) -> xr.Dataset:
    """Make a new forecast with a saved model.

    A model of indices forecasts from where its target's record ends. A teleconnection forecasts one season.

    Parameters
    ----------
    model
        A file that `save_model`, `fit` or `teleconnect` wrote.
    data
        Sources that hold the model's inputs, with the names and units that it learned. A teleconnection takes
        a source for each predictor, in any order if their names tell them apart, or one that holds them all.
        A dynamical model needs only its new forecast.
    guidance
        For a model that was trained with guidance, the centres' newest forecasts. Earlier ones help to
        correct them.
    year
        For a teleconnection, the year in which the forecast season ends. By default, the latest possible.
    amount, percentile
        For a teleconnection, amounts and percentiles of the normal whose chance of being passed is wanted,
        as from `exceedance`. They take the place of those in its settings.
    mirror
        A folder or an address that stands in for the providers.
    out
        A netCDF or CSV file to write. A teleconnection can also write its odds as CPT text (``.tsv``).

    Returns
    -------
    xarray.Dataset
        For indices, the mean ``forecast`` and its ``members``. For a teleconnection, maps of the ``anomaly``,
        ``total``, ``spread``, ``normal_mean`` and each ``quantile``, and each tercile's ``probability`` in
        percent. The variables whose names begin with ``target_`` are for the named regions.

    Raises
    ------
    InputError
        If the data lack an input, or differ in their units, scale or age from those in training.

    Examples
    --------
    >>> import tempfile, tradewind as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fitted = tw.fit("climatology", "sample", leads=[0, 3], out=f"{folder}/model.npz")
    ...     tw.predict(f"{folder}/model.npz", "sample")["lead"].values
    array([0, 3])
    """
    destinations.check_file(out, [model, *sources.flat([data, guidance])], mirror)
    trained = saving.load_model(model)
    path, out = Path(model), None if out is None else Path(out)
    if guidance is not None and not hasattr(trained, "explain_guidance"):
        raise InputError(f"{model} was trained without guidance. Train it again with --guidance.")
    if kind_of(trained) == "field":
        field_export.check_name(out)
        result = _with_exceedance(trained.predict(data, year, mirror=mirror), amount, percentile)
        result.attrs |= provenance(json.loads(trained.settings), {"model": path})
        if out:
            field_export.write(result, out)
        return result
    if year is not None:
        raise InputError("A model of indices forecasts from where the data end. Leave out --year.")
    if np.size(amount) or np.size(percentile):
        raise InputError("Only a teleconnection takes --amount and --percentile. Leave them out.")
    return _predict_indices(trained, path, data, guidance, mirror, out)


def _with_exceedance(
    forecast: xr.Dataset, amount: float | Sequence[float], percentile: float | Sequence[float]
) -> xr.Dataset:
    if not (np.size(amount) or np.size(percentile)):
        return forecast
    chances = exceedance(forecast, amount=amount, percentile=percentile)
    replaced = [dim for dim in ("amount", "percentile") if dim in chances.dims]
    return forecast.drop_dims(replaced, errors="ignore").assign(chances)


def _predict_indices(
    fitted: TrainedModel,
    path: Path,
    data: Data,
    guidance: GuidanceSources | None,
    mirror: str | Path | None,
    out: Path | None,
) -> xr.Dataset:
    if out and out.suffix.lower() not in (".nc", ".csv"):
        raise InputError(f"{out} must end in .nc or .csv. That says how to write a forecast of indices.")
    task, trained_before = fitted.task, fitted.trained_before
    inputs, notes = as_inputs(data, mirror=mirror, before=trained_before, with_maps=True)
    if absent := [name for name in task.targets if name not in inputs.indices]:
        raise InputError(f"The model forecasts {', '.join(absent)}, which these data lack.")
    init = int(inputs.months_known(task.targets[0])[-1]) + 1
    inputs = with_guidance(inputs, guidance, notes, mirror, init)
    history = inputs.before(init)
    if hasattr(fitted, "explain_guidance"):
        notes += guidance_notes(fitted.explain_guidance(history)["models"], history)
    result = labelled({path.stem: fitted.predict(history)}, inputs, task.targets)
    for series in fitted.inputs:
        if late := init - 1 - int(history.months_known(series.name)[-1]):
            notes.append(wording.late_note(indices.title_of(series.name), late, init))
    if trained_before and init < trained_before - 1:
        notes.append(
            f"The model was trained through {timeline.in_words(trained_before - 1)}, "
            "so it has seen what it forecasts."
        )
    result.attrs |= provenance({"model": checksum(path)}, inputs)
    result.attrs |= {
        "notes": "\n".join(notes + result.attrs["notes"].splitlines()),
        "season": f"the periods from {timeline.in_words(init)}",
        "base_before": timeline.iso(trained_before or init),
    }
    if out and out.suffix.lower() == ".csv":
        quantiles = {
            f"quantile_{level}": result["members"].quantile(level, "member").drop_vars("quantile")
            for level in (0.1, 0.5, 0.9)
        }
        with atomic.replacing(out) as scratch:
            write_csv(result[["forecast"]].assign(quantiles).to_dataframe().reset_index(), scratch, "%.5g")
    elif out:
        with atomic.replacing(out) as scratch:
            cf.write_netcdf(result, scratch)
    return result
