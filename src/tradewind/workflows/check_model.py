"""Puts a model of any kind through the leak test of `evaluate.contract`."""

import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.history import Data, as_inputs
from tradewind.errors import InputError
from tradewind.evaluate import contract, hindcast, invoke
from tradewind.evaluate.contract import Predictions
from tradewind.evaluate.splits import Causal
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.registry import BUILT_IN, as_model, kind_of
from tradewind.precursors.forecast import hindcast as annual
from tradewind.protocol import name_of, suits
from tradewind.workflows import saving
from tradewind.workflows.hindcast import resolve_target, wants_maps


def check_model(
    model: Any, data: Data | None = None, target: str | None = None, *, kind: str | None = None
) -> list[str]:
    """Check that a model does not look ahead, repeats itself, and survives being saved.

    Changing all the data after a start must leave that start's forecast alone, and one seed must give one
    result. A built-in model must also predict the same once it is saved and loaded.

    Only the data that Tradewind hands to the model are changed. So the check cannot see look-ahead through
    data that a model fetches for itself, or through settings that were chosen on the test years.

    Parameters
    ----------
    model
        A built-in's name, ``"module:Class"``, a model or a scikit-learn regressor. It may forecast indices,
        fields or the year-ahead odds.
    data
        For a model of indices, the record to use in place of 14 years of the sample. The other kinds are
        checked on made-up records.
    target
        For a model of indices, the index to forecast. By default the sample gives a monthly and a seasonal
        one, and other data give their first.
    kind
        ``"index"``, ``"field"`` or ``"annual"``. Only the ``"ridge"`` of fields needs it, since a model of
        indices has the same name. A model whose ``fit`` takes one argument is a model of fields.

    Returns
    -------
    list of str
        What was shown.

    Raises
    ------
    ContractError
        If the model fails a check.

    Examples
    --------
    >>> import tradewind as tw
    >>> tw.check_model("pcr")
    ['same seed, same result', 'no look-ahead', 'reloads and predicts the same']
    """
    if kind is not None and kind not in BUILT_IN:
        raise InputError(f"{kind!r} is not a kind of model. Choose from {', '.join(BUILT_IN)}.")
    model = as_model(model, kind)
    kind = kind or kind_of(model, "field" if len(inspect.signature(model.fit).parameters) == 1 else "index")
    if kind == "index":
        return _check_index_model(model, data, target)
    if data is not None or target:
        raise InputError(f"{name_of(model)} is checked on a made-up record. Leave out the data and target.")
    return _check_field_model(model) if kind == "field" else _check_annual_model(model)


def _check_index_model(model: Any, data: Data | None, target: str | None) -> list[str]:
    with_maps = wants_maps([model], [target or "nino34"])
    inputs = _sample_record(with_maps) if data is None else as_inputs(data, with_maps=with_maps)[0]
    targets = [target] if target else ["nino34", "oni"] if data is None else inputs.indices[:1]
    tasks = [Task((resolve_target(inputs, name, 3)[1],)) for name in targets]
    for task in [task for task in tasks if suits(model, inputs, task)] or tasks:
        shown = _check_task(model, inputs, task)
    fitted = invoke.fit(model, inputs, task)
    return shown + _check_saved(model, fitted, lambda each: _arrays(each.predict(inputs)))


def _check_task(model: Any, data: Inputs, task: Task) -> list[str]:
    """Forecast from each month of the year before the record's last."""
    year = timeline.year_of(data.months_known(task.targets[0])[-1]) - 1
    inits = timeline.month_of(year, np.arange(1, 13))

    def forecasts(record: Inputs) -> Predictions:
        return _arrays(hindcast.run(model, record, task, inits, Causal()))

    return contract.check_hindcast(name_of(model), forecasts, data, inits)


def _check_field_model(model: Any) -> list[str]:
    """Forecast five springs in one batch, which gives a model the chance to use a later year's predictors."""
    from tradewind.teleconnections import samples, settings_file
    from tradewind.teleconnections.experiment import FieldExperiment
    from tradewind.teleconnections.trained import TrainedTeleconnection

    seasons = {"predictor": {"season": "DJF"}, "predictand": {"season": "MAM"}}
    scheme = {"name": "hold-out", "test": "2001-2005", "gap": 0}
    settings = settings_file.load(seasons | {"scheme": scheme, "models": [model]})[0]
    years, index = np.arange(1980, 2006), as_inputs("sample")[0]["nino34"]
    data = Inputs({name: _made_up_map(index, seed) for seed, name in enumerate(seasons)})

    def experiment(record: Inputs) -> FieldExperiment:
        predictor, predictand = (
            samples.SeasonalField.of(samples.yearly(record[name], spec), spec, years)
            for name, spec in zip(seasons, (*settings.predictors, settings.predictand), strict=True)
        )
        return FieldExperiment(settings, years, (predictor,), predictand)

    def forecasts(record: Inputs) -> Predictions:
        past = experiment(record).hindcast()
        return [past.total[0], past.odds[0].swapaxes(0, 1)]

    shown = contract.check_hindcast(name_of(model), forecasts, data, timeline.month_of(years[-5:], 3))
    trained = TrainedTeleconnection.of(experiment(data))
    return shown + _check_saved(
        model, trained, lambda each: [maps.values for maps in each.predict(data["predictor"]).values()]
    )


def _check_annual_model(model: Any) -> list[str]:
    """The year-ahead odds are learned anew from each issue's record, so there is nothing to save."""
    data, task, inits = annual.example()
    return contract.check_hindcast(
        name_of(model), lambda record: [annual.hindcast(model, record, task, inits)["odds"]], data, inits
    )


def _check_saved(model: Any, fitted: Any, forecasts: Callable[[Any], Predictions]) -> list[str]:
    if not saving.is_saveable(fitted):
        return []
    with tempfile.TemporaryDirectory() as folder:
        saving.save_model(fitted, path := Path(folder, "model.npz"))
        reloaded = saving.load_model(path)
    return [contract.check_reloaded(name_of(model), forecasts(fitted), forecasts(reloaded))]


def _arrays(forecast: Forecast) -> Predictions:
    return [forecast.mean] if forecast.members is None else [forecast.mean, forecast.members]


def _sample_record(with_maps: bool) -> Inputs:
    sample = as_inputs("sample")[0].before(timeline.parse_month("1993-01"))
    arrays = {**sample, "oni": sample["nino34"].rolling(time=3, center=True).mean().assign_attrs(window=3)}
    return Inputs(arrays | {"sst_map": _made_up_map(sample["nino34"])} if with_maps else arrays)


def _made_up_map(index: xr.DataArray, seed: int = 0) -> xr.DataArray:
    """A random pattern that follows the index, plus noise."""
    grid = {"lat": np.arange(-10.0, 11, 5), "lon": np.arange(180.0, 251, 5)}
    noise = np.random.default_rng(seed).normal(size=(len(index) + 1, *map(len, grid.values())))
    return index * xr.DataArray(noise[0], grid) + noise[1:]
