"""Puts each kind of model at its starts, in the form that the search perturbs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.history import Data, as_inputs
from tradewind.data.provenance import origins
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.splits import Causal
from tradewind.explain.protocols import Perturbable
from tradewind.explain.systems import ForecastSystem, IndexSystem
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.models.registry import as_model, imported
from tradewind.prepare.selection import check_record
from tradewind.protocol import name_of, needs_maps
from tradewind.workflows.hindcast import describe, resolve_target

_FREE_RUN_START = "0051-04"


class StartsRequest(NamedTuple):
    """The starts in order, or one None for the model's own, and what to forecast for so many ``months``."""

    inits: Sequence[int | None]
    target: str | None
    variables: Sequence[str] | None
    months: int
    seed: int


class SystemAtStart(NamedTuple):
    """A model at one start, and the attributes that describe it."""

    system: Perturbable
    attrs: dict[str, Any]


def systems_at_starts(model: Any, data: Data | None, request: StartsRequest) -> Iterator[SystemAtStart]:
    """The model at each start in turn. All the starts are checked before the first is given."""
    if (
        isinstance(model, str)
        and ":" in model
        and not model.lower().endswith(".nc")
        and not Path(model).is_file()
    ):
        model = imported(model)
    if isinstance(model, type) and hasattr(model, "run") and not hasattr(model, "fit"):
        try:
            model = model()
        except TypeError as error:
            raise InputError(f"{model.__name__} needs settings ({error}). Name an instance of it.") from error
    if isinstance(model, Perturbable) and (data is None or not hasattr(model, "fit")):
        if data is not None or request.target or request.variables or len(request.inits) > 1:
            raise InputError(
                f"{type(model).__name__} holds its own start and variables. Leave out the data, the target, "
                "the variables and further starts, or give it a fit method."
            )
        start = "" if request.inits[0] is None else timeline.iso(request.inits[0])
        return iter([SystemAtStart(model, {"model": type(model).__name__, "start": start})])
    if data is None:
        if request.target or request.variables:
            raise InputError(
                "A target and variables can be chosen only for a model trained on data. Give --data."
            )
        return _free_run(model, request)
    model = as_model(model)
    return (_observed_states if hasattr(model, "initial_state") else _trained)(model, data, request)


def _trained(model: Any, data: Data, request: StartsRequest) -> Iterator[SystemAtStart]:
    """A model of series, refitted as in a causal hindcast."""
    target, variables = request.target or "nino34", request.variables
    inputs, notes = as_inputs(data, before=request.inits[0], with_maps=needs_maps(model, [target]))
    series = resolve_target(inputs, target, Task.window)[1]
    check_record(inputs, series)
    inits = _within_record(inputs, series, request.inits)
    task = Task((series,), tuple(range(request.months)), inputs.window(series), request.seed)
    attrs = _described(model, inputs, notes)
    system: Perturbable
    for fold in Causal().folds(inits, refit_every=invoke.refit_interval(model)):
        training = fold.training(inputs)
        check_record(training, series)
        fitted = invoke.fit(model, training, task)
        for init in fold.inits:
            history = inputs.before(init)
            if hasattr(fitted, "propagator"):
                system = IndexSystem.of(fitted, history, variables)
            else:
                system = ForecastSystem.of(
                    fitted, IndexPreprocessor.learn(training, task), history, variables
                )
            variables = system.variables  # a series that joins later would change the size's meaning
            dates = {"start": timeline.iso(init), "trained_before": timeline.iso(training.end)}
            yield SystemAtStart(system, attrs | dates)


def _observed_states(model: Any, data: Data, request: StartsRequest) -> Iterator[SystemAtStart]:
    """Zebiak–Cane, in the state that its forecast starts from."""
    from tradewind.zebiak_cane.perturbation import PerturbableState, Starts

    if request.variables or (request.target or PerturbableState.target).lower() != PerturbableState.target:
        raise InputError(
            "zebiak-cane is perturbed in three boxes, and its target is nino3. Leave out others."
        )
    inputs, notes = as_inputs(data, before=request.inits[0], with_maps=True)
    attrs, starts = _described(model, inputs, notes), None
    # An SST field gives Niño 3, whose end is the default start. The model says what other data lack.
    has_sst = PerturbableState.target in inputs
    given = [inputs.end if init is None else init for init in request.inits]
    for init in _within_record(inputs, PerturbableState.target, request.inits) if has_sst else given:
        ensemble = model.initial_state(inputs.before(init))
        starts = starts or Starts(ensemble)
        yield SystemAtStart(starts.at(ensemble), attrs | {"start": timeline.iso(init)})


def _within_record(inputs: Inputs, series: str, inits: Sequence[int | None]) -> np.ndarray:
    """The starts, of which the latest possible is the month after the series ends."""
    latest = int(inputs.months_known(series)[-1]) + 1
    months = np.array([latest if init is None else init for init in inits])
    if months[-1] > latest:
        raise InputError(
            f"{series} ends in {timeline.in_words(latest - 1)}. Start by {timeline.iso(latest)}."
        )
    return months


def _described(model: Any, inputs: Inputs, notes: list[str]) -> dict[str, Any]:
    return {
        "model": name_of(model),
        "inputs": origins(inputs),
        "settings": {"model": describe(model)},
        "notes": "\n".join(notes),
    }


def _free_run(model: Any, request: StartsRequest) -> Iterator[SystemAtStart]:
    """The first member of a run of Zebiak–Cane, which goes on with its noise from one start to the next."""
    from tradewind.workflows.simulate.run_file import open_run
    from tradewind.zebiak_cane import Ensemble, Noise, grid
    from tradewind.zebiak_cane.perturbation import Starts

    default = None
    if isinstance(model, str) and model.lower() == "zebiak-cane":
        ensemble = Ensemble({"drag": 0.85}, noise=Noise.substitute(), seed=request.seed)
        default = timeline.parse_month(_FREE_RUN_START)
    elif isinstance(model, Ensemble):
        ensemble = model.first_member()
    elif isinstance(model, Path) or (isinstance(model, str) and Path(model).is_file()):
        ensemble = open_run(model).first_member()
    elif isinstance(model, xr.Dataset) or (isinstance(model, str) and model.lower().endswith(".nc")):
        raise InputError(
            "That is not the file of a run. Write one with `tradewind simulate --out`, and give its path."
        )
    else:
        raise InputError(f"{name_of(as_model(model))} needs data to be trained on. Give --data.")
    earliest = grid.calendar_month(ensemble.step) + 1
    inits = [(default or earliest) if init is None else init for init in request.inits]
    if inits[0] < earliest:
        raise InputError(
            f"The run is already past {timeline.iso(inits[0])}. Start at {timeline.iso(earliest)} or later."
        )
    starts = Starts(ensemble)
    for init in inits:
        ensemble.advance(grid.last_step_before(init) - ensemble.step)
        attrs = {
            "model": "zebiak-cane",
            "start": timeline.iso(init),
            "settings": ensemble.settings_of(0)._asdict() | {"step": ensemble.step},
            "inputs": origins({"background": ensemble.background}),
        }
        yield SystemAtStart(starts.at(ensemble), attrs)
