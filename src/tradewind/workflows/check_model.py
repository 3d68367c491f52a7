"""Checks that a model keeps the contract: no look-ahead, one result for one seed, and the same once saved."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.history import Data, as_inputs
from tradewind.errors import ContractError
from tradewind.evaluate import contract, invoke
from tradewind.forecast import Task, name_of, suits
from tradewind.inputs import Inputs
from tradewind.models import saving
from tradewind.models.registry import as_model
from tradewind.runtime.archive import UnsavableError
from tradewind.workflows.hindcast import resolve_target, wants_maps


def check_model(model: Any, data: Data | None = None, target: str | None = None) -> list[str]:
    """Raise `ContractError` unless the model keeps the contract. Returns what was shown.

    Changing all data after a start must leave its forecast alone, one seed must give one result, and
    a built-in model must predict the same once saved and loaded. By default this runs on 14 years of
    the sample, for a monthly target and for a seasonal one.
    """
    model = as_model(model)
    with_maps = wants_maps([model], [target or "nino34"])
    inputs = _check_data(with_maps) if data is None else as_inputs(data, with_maps=with_maps)[0]
    targets = [target] if target else ["nino34", "oni"] if data is None else inputs.indices[:1]
    tasks = [Task((resolve_target(inputs, name, 3)[1],)) for name in targets]
    for task in [task for task in tasks if suits(model, inputs, task)] or tasks:
        shown = contract.check(model, inputs, task)
    fitted = invoke.fit(model, inputs, task)
    with tempfile.TemporaryDirectory() as folder:
        try:
            saving.save_model(fitted, Path(folder, "model.npz"))
        except UnsavableError:
            return shown
        if not invoke.agree(
            fitted.predict(inputs), saving.load_model(Path(folder, "model.npz")).predict(inputs)
        ):
            raise ContractError(f"{name_of(model)} predicts differently once saved and loaded.")
    return [*shown, "reloads and predicts the same"]


def _check_data(with_maps: bool) -> Inputs:
    sample = as_inputs("sample")[0].before(timeline.parse_month("1993-01"))
    seasonal = sample["nino34"].rolling(time=3, center=True).mean().assign_attrs(window=3)
    grid = {"lat": np.arange(-10.0, 11, 5), "lon": np.arange(180.0, 251, 5)}
    noise = np.random.default_rng(0).normal(size=(len(seasonal) + 1, *map(len, grid.values())))
    made_up = sample["nino34"] * xr.DataArray(noise[0], grid) + noise[1:]
    return Inputs({**sample, "oni": seasonal, **({"sst_map": made_up} if with_maps else {})})
