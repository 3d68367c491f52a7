"""Runs the models for an outlook: each target's forecast and its track record."""

from dataclasses import replace
from typing import Any, NamedTuple

import xarray as xr

from tradewind import timeline
from tradewind.data.provenance import provenance
from tradewind.evaluate import hindcast, invoke
from tradewind.evaluate.calibration import Probabilistic
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.splits import Causal
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.registry import REFERENCES, as_model
from tradewind.prepare import maps, selection
from tradewind.protocol import Model, manages_own_parallelism, name_of, releases_gil, suitable_parts
from tradewind.runtime.checkpoints import is_known_code
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress, reporting
from tradewind.workflows.hindcast import (
    labelled,
    wants_maps,
)
from tradewind.workflows.outlook.start import Start
from tradewind.workflows.outlook.summary import (
    TRACKED,
    of_guidance,
    same_start_month,
    section,
    track_record,
)
from tradewind.workflows.outlook.targets import reason_to_skip
from tradewind.workflows.verify import verification

MEMBERS = 1000  # enough for odds in whole percent
TRACK_YEARS = 25
POLES = ("dmi_west", "dmi_east")


class _Part(NamedTuple):
    """One target's forecast, its part of the page, and the members of its track record."""

    forecast: xr.Dataset
    section: dict[str, Any]
    hindcast: xr.DataArray


def join_targets(forecasts: list[xr.Dataset]) -> xr.Dataset:
    """The targets' forecasts as one dataset."""
    joined = xr.concat(
        forecasts,
        "target",
        data_vars="all",
        coords="minimal",
        compat="override",
        join="outer",
        combine_attrs="drop_conflicts",
    )
    # The blend's parts differ by target, and joining them sorts the names. The issued model stays first.
    return joined.sel(model=list(dict.fromkeys(name for each in forecasts for name in each["model"].values)))


def forecast_targets(
    model: Model, history: Inputs, start: Start, targets: dict[str, str], seed: int, progress: Progress | None
) -> tuple[list[xr.Dataset], list[dict[str, Any]], dict[str, xr.DataArray]]:
    """Each target's forecast, its part of the page and its hindcast. The dipole's part holds its poles'."""
    poles = [name for name in POLES if "dmi" in targets and name in history.indices and name not in targets]
    poles = [name for name in poles if not reason_to_skip(history, name)]
    jobs = [*targets.items(), *((name, name) for name in poles)]

    memory = invoke.Memory()  # so that the targets share their small results

    def forecast_target(job: tuple[str, str], progress: Progress | None = None) -> _Part:
        label, series = job
        with invoke.fit_cache(replace(memory, recent=invoke.RecentWork())), reporting(progress):
            track, past = _track_record(model, history, series, seed, progress)
            forecast, guidance = _forecast(
                model, history, start, Task((series,), seed=seed, members=MEMBERS), label
            )
        channels = usable_channels(history.observations()) if wants_maps([model], [label]) else {}
        found = section(forecast.isel(target=0, init=0), track, start.history, series)
        found |= {
            "guidance": guidance,
            "poles": [],
            "maps": [maps.CHANNELS[channel] for channel in channels],
        }
        return _Part(forecast, found, past)

    in_threads = []
    if releases_gil(model):
        in_threads = [job for job in jobs if not manages_own_parallelism(model, history, Task(job[1:]))]
    takes_turns = history.has_guidance and is_known_code(model)  # guidance is nearly all small operations
    executor = Executor(forecast_target, releases_gil=True, takes_turns=takes_turns)
    with invoke.fit_cache():
        found = executor.map(in_threads, "Forecasts and track records", progress)
        done = dict(zip(in_threads, found, strict=True))
        done |= {job: forecast_target(job, progress) for job in jobs if job not in done}
    parts = {label: done[label, series].section for label, series in jobs}
    if poles:
        parts["dmi"]["poles"] = [parts.pop(name) for name in poles]
    hindcasts = {label: done[label, series].hindcast for label, series in jobs}
    return [done[job].forecast for job in jobs], list(parts.values()), hindcasts


def _forecast(
    model: Model, training: Inputs, start: Start, task: Task, label: str
) -> tuple[xr.Dataset, dict[str, Any] | None]:
    """The forecasts of the chosen model, its parts and the references; and what any guidance adds."""
    history = training.with_series({name: start.history[name] for name in start.estimates})
    chosen = Probabilistic(model, training, task)
    forecasts = {name_of(model): chosen.predict(history)}
    for other in (*suitable_parts(model, start.observed, task), *map(as_model, REFERENCES)):
        if name_of(other) not in forecasts:
            forecasts[name_of(other)] = Probabilistic(other, start.observed, task).predict(start.history)
    # Climatology does not depend on the latest months, and its members set the limits of the terciles.
    forecasts |= {name: start.widened(each) for name, each in forecasts.items() if name != "climatology"}
    guidance = None
    if hasattr(chosen.fitted, "explain_guidance"):
        guidance = of_guidance(chosen.fitted.explain_guidance(history))
    notes = "\n".join(forecasts[name_of(model)].notes)
    return labelled(forecasts, history, [label]).assign_attrs(notes=notes), guidance


def _track_record(
    model: Model, history: Inputs, series: str, seed: int, progress: Progress | None
) -> tuple[dict[str, Any], xr.DataArray]:
    """The scores of a causal hindcast, and its members as ``(init, lead, member)``."""
    earliest = int(history.months_known(series)[selection.SHORTEST_RECORD - 1]) + 1
    start = max(earliest, timeline.month_of(timeline.year_of(history.end) - TRACK_YEARS))
    task, inits = Task((series,), seed=seed), hindcast.starts_between(history, series, start)
    forecast = hindcast.run(model, history, task, inits, Causal(), progress, is_recurring=True)
    past = labelled({name_of(model): forecast}, history, [series]).isel(target=0)
    past.attrs |= provenance({}, history) | {"scheme": Causal.name}
    scored = verification(past, history.observations())
    # At 90%, an interval that excludes zero is a one-sided test at 5%.
    track = track_record(scored, scored.skill(["lead"], Bootstrap(level=0.9), TRACKED))
    return track | {"same_start_month": same_start_month(scored, history.end)}, past["members"].isel(model=0)
