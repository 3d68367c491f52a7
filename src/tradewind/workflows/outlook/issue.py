"""Issues the monthly outlook: the forecast, its odds and its track record."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from tradewind import indices, timeline
from tradewind.data import cf, destinations
from tradewind.data.guidance import GuidanceSources
from tradewind.data.history import Data, as_inputs
from tradewind.data.live import read_live
from tradewind.data.provenance import provenance
from tradewind.data.sources import flat
from tradewind.data.text_files import text_writer
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import Probabilistic
from tradewind.evaluate.significance import Bootstrap
from tradewind.forecast import Model, Task, manages_own_parallelism, name_of, suitable_parts
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.registry import REFERENCES, as_model
from tradewind.prepare import maps, selection
from tradewind.report import wording
from tradewind.runtime.executor import parallel_map
from tradewind.runtime.progress import Progress, reporting
from tradewind.timeline import When
from tradewind.workflows.guidance import REFORECAST_NOTE, guidance_notes, guided, with_guidance
from tradewind.workflows.hindcast import (
    caveats,
    describe,
    hindcast,
    labelled,
    listed,
    resolve_target,
    wants_maps,
)
from tradewind.workflows.outlook.summary import (
    of_guidance,
    same_start_month,
    section,
    source_rows,
    track_record,
)
from tradewind.workflows.verify import verification

MEMBERS = 1000  # enough for odds in whole percent
SHORTEST_RECORD = selection.SHORTEST_RECORD + 72  # ten years to train on, and six for the track record
TRACK_YEARS = 25
POLES = ("dmi_west", "dmi_east")
# Each part of the page, with the indices that can stand for it, best first.
_DEFAULT_TARGETS = (("roni",), ("nino34", "oni"), ("dmi",))


@dataclass(frozen=True, repr=False)
class Outlook:
    """A monthly outlook, as `outlook` returns it.

    Attributes
    ----------
    forecast
        ``forecast(model, target, init, lead)`` and its ``members``, in each target's units. The issued model
        is first, followed by its parts and the references.
    summary
        Everything that the page says, as plain numbers and text. It is the content of ``outlook.json``.
    """

    forecast: xr.Dataset
    summary: dict[str, Any]

    @property
    def headline(self) -> str:
        """The forecast in one sentence."""
        return self.summary["headline"]

    def __repr__(self) -> str:
        return f"<Outlook from {self.summary['init']}: {self.headline}>"

    def write(self, folder: str | Path) -> Path:
        """Write ``index.html``, ``forecast.nc`` and ``outlook.json``.

        Parameters
        ----------
        folder
            Where to write them. An issued outlook that is already there is never lost.

        Returns
        -------
        Path
            The page.
        """
        from tradewind.report.pages.outlook import outlook_page

        writers = {
            "forecast.nc": lambda path: cf.write_netcdf(self.forecast, path),
            "outlook.json": text_writer(
                json.dumps(self.summary, indent=1, ensure_ascii=False, allow_nan=False)
            ),
        }
        return destinations.write_folder(folder, outlook_page(self.summary), writers, outlook=self.summary)


def outlook(
    data: Data | None = None,
    *,
    guidance: GuidanceSources | None = None,
    as_of: When | None = None,
    out: str | Path | None = None,
    target: str | Sequence[str] | None = None,
    model: Any = "blend",
    mirror: str | Path | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Outlook:
    """Issue a monthly outlook: the forecast, its odds by season, and its track record.

    Parameters
    ----------
    data
        A dataset, or any source that `read` takes, or a list of those. None means the providers' live files.
    guidance
        Other centres' forecasts with their hindcasts, as a source or a list of them. The model takes them
        in, as `models.Guided` describes.
    as_of
        A past start, such as ``"2015-04"``, to reissue the outlook with nothing from that month on. None
        starts after the first target's last month.
    out
        A folder for the page and its files. None writes nothing.
    target
        The name of the series to forecast, or a list of names. None means RONI, Niño 3.4 and the dipole,
        wherever the data hold them.
    model
        A model, a built-in model's name, ``"module:Class"`` or a scikit-learn regressor.
    mirror
        A folder or an address that holds copies of the providers' files.
    seed
        The source of every random number.
    progress
        A function that wraps a sequence and a description to show progress, such as ``rich.progress.track``.

    Returns
    -------
    Outlook
        Its ``headline``, ``summary`` and ``forecast``.

    Examples
    --------
    >>> import tradewind as tw
    >>> issued = tw.outlook("sample", as_of="1997-07", target="nino34", model="oscillator")
    >>> winter = issued.summary["indices"][0]["seasons"][5]
    >>> winter["season"], winter["odds"]["above"] > 0.8
    ('DJF 1997–98', True)
    """
    asked = None if as_of is None else timeline.parse_month(as_of)
    check_destination(out, [data, guidance], as_of)
    model = as_model(model)
    inputs, notes = as_inputs(
        read_live(mirror=mirror, before=asked) if data is None else data,
        mirror=mirror,
        before=asked,
        with_maps=wants_maps([model], listed(target or "dmi")),
    )
    names = [target] if isinstance(target, str) else list(target or _default_targets(inputs))
    targets = dict(resolve_target(inputs, name, Task.window) for name in names)
    first_series = next(iter(targets.values()))
    init = start_of(inputs, first_series, asked)
    history = inputs.before(init)
    selection.check_record(history, first_series, SHORTEST_RECORD)
    check_bases(history)
    for label, series in list(targets.items()):
        if reason := _reason_to_skip(history, series):
            notes.append(f"{indices.title_of(label)} is not forecast: {reason}.")
            del targets[label]

    known = with_guidance(history, guidance, notes, mirror).before(init)
    model = guided(model, known)
    forecasts, sections = _sections(model, known, targets, seed, progress)
    if known.has_guidance:
        used = [each for part in sections if part["guidance"] for each in part["guidance"]["models"]]
        notes += [*guidance_notes(used, known), REFORECAST_NOTE]

    notes += dict.fromkeys(note for each in forecasts for note in each.attrs["notes"].splitlines())
    sources = source_rows(history, inputs if asked is None else history, list(targets.values()))
    status = status_of(init, asked)
    settings = {
        "model": describe(model),
        "as_of": None if asked is None else timeline.iso(asked),
        "seed": seed,
    }
    record = provenance(settings, known)
    summary = {
        "headline": wording.headline(sections[0], init, status),
        "status": status,
        "init": timeline.iso(init),
        "data_through": timeline.iso(init - 1),
        "made": f"{dt.datetime.now(dt.UTC):%Y-%m-%d}",
        "model": name_of(model),
        "indices": sections,
        "sources": sources,
        "notes": wording.source_notes(sources, init) + notes,
        "caveats": caveats(history),
        **record,
        "settings": settings,
        "inputs": json.loads(record["inputs"]),
    }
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
    joined = joined.sel(
        model=list(dict.fromkeys(name for each in forecasts for name in each["model"].values))
    )
    attrs = {
        "scheme": "causal",
        "seed": seed,
        "status": status,
        "notes": "\n".join(summary["notes"]),
        "caveats": "\n".join(summary["caveats"]),
    }
    issued = Outlook(joined.assign_attrs(record | attrs), summary)
    if out is not None:
        issued.write(out)
    return issued


def check_destination(out: str | Path | None, sources: Sequence[Any], as_of: When | None) -> None:
    names = destinations.OUTLOOKS["outlook.json"]
    destinations.check_folder(out, names, flat(sources), is_reissue=as_of is not None)


def _sections(
    model: Model, history: Inputs, targets: dict[str, str], seed: int, progress: Progress | None
) -> tuple[list[xr.Dataset], list[dict[str, Any]]]:
    """Each target's forecast and its part of the page. The dipole's part also holds its poles'."""
    poles = [name for name in POLES if "dmi" in targets and name in history.indices and name not in targets]
    poles = [name for name in poles if not _reason_to_skip(history, name)]
    jobs = [*targets.items(), *((name, name) for name in poles)]

    def forecast_target(
        job: tuple[str, str], progress: Progress | None = None
    ) -> tuple[xr.Dataset, dict[str, Any]]:
        label, series = job
        with invoke.fit_cache(), reporting(progress):
            track = _track_record(model, history, series, seed, progress)
            forecast, guidance = _forecast(model, history, Task((series,), seed=seed, members=MEMBERS), label)
        channels = usable_channels(history.observations()) if wants_maps([model], [label]) else {}
        found = section(forecast.isel(target=0, init=0), track, history, series)
        return forecast, found | {
            "guidance": guidance,
            "poles": [],
            "maps": [maps.CHANNELS[channel] for channel in channels],
        }

    in_threads = []
    if getattr(model, "releases_gil", False):
        in_threads = [job for job in jobs if not manages_own_parallelism(model, history, Task(job[1:]))]
    with invoke.fit_cache():
        done = dict(
            zip(
                in_threads,
                parallel_map(forecast_target, in_threads, "Forecasts and track records", progress),
                strict=True,
            )
        )
        done |= {job: forecast_target(job, progress) for job in jobs if job not in done}
    parts = {label: done[label, series][1] for label, series in jobs}
    if poles:
        parts["dmi"]["poles"] = [parts.pop(name) for name in poles]
    return [done[job][0] for job in jobs], list(parts.values())


def status_of(init: int, asked: int | None) -> str:
    return "reissued" if asked is not None else "current" if init >= timeline.this_month() - 1 else "old"


def check_bases(history: Inputs) -> None:
    for name in history:
        if history.attrs(name).get("base_end", 0) >= timeline.year_of(history.end):
            raise InputError(
                f"The base period of {name} reaches past the start, {timeline.iso(history.end)}. "
                f"Choose one that ends by {timeline.year_of(history.end) - 1}."
            )


def _default_targets(data: Inputs) -> list[str]:
    available = {*data.indices, *(["roni"] if "rnino34" in data.indices else [])}
    found = [
        next(filter(available.__contains__, choices))
        for choices in _DEFAULT_TARGETS
        if available & set(choices)
    ]
    if "nino34_total" in available and found in ([], ["dmi"]):
        return ["nino34"]  # which meets the error that says how to convert totals
    if found:
        return found
    raise InputError(
        f"The data hold no RONI, Niño 3.4, ONI or dipole index, only {', '.join(data)}. Choose one with "
        "--target, or say what a file holds, as in --data nino34=FILE."
    )


def start_of(data: Inputs, series: str, asked: int | None) -> int:
    selection.check_record(data, series, SHORTEST_RECORD)
    latest = int(data.months_known(series)[-1]) + 1
    last_month = timeline.in_words(latest - 1)
    if asked is None and latest > timeline.this_month():
        raise InputError(
            f"{series} runs to {last_month}, which has not ended. Choose the start with --as-of."
        )
    if asked is not None and asked > latest:
        raise InputError(
            f"An outlook as of {timeline.iso(asked)} needs {series} through {timeline.in_words(asked - 1)}, "
            f"but it ends in {last_month}. Give newer data, or --as-of {timeline.iso(latest)}."
        )
    if asked is None:
        return latest
    earlier = data.before(asked).months_known(series)
    if len(earlier) and earlier[-1] < asked - 1 - selection.STALE_AFTER:
        raise InputError(
            f"{series} has no value from {timeline.in_words(earlier[-1] + 1)} to the start, "
            f"{timeline.iso(asked)}. Fill that gap, or give --as-of {timeline.iso(earlier[-1] + 1)}."
        )
    return asked


def _reason_to_skip(history: Inputs, series: str) -> str:
    known = history.months_known(series)
    if len(known) < SHORTEST_RECORD:
        return f"its record has {len(known)} months, and {SHORTEST_RECORD} are needed"
    if known[-1] < history.end - 1 - selection.STALE_AFTER:
        return f"its data stop in {timeline.in_words(known[-1])}"
    return ""


def _forecast(
    model: Model, history: Inputs, task: Task, label: str
) -> tuple[xr.Dataset, dict[str, Any] | None]:
    """The forecasts of the chosen model, its parts and the references; and what any guidance adds."""
    chosen, observations = Probabilistic(model, history, task), history.observations()
    forecasts = {name_of(model): chosen.predict(history)}
    for other in (*suitable_parts(model, observations, task), *map(as_model, REFERENCES)):
        if name_of(other) not in forecasts:
            forecasts[name_of(other)] = Probabilistic(other, observations, task).predict(observations)
    guidance = None
    if hasattr(chosen.fitted, "explain_guidance"):
        guidance = of_guidance(chosen.fitted.explain_guidance(history))
    notes = "\n".join(forecasts[name_of(model)].notes)
    return labelled(forecasts, history, [label]).assign_attrs(notes=notes), guidance


def _track_record(
    model: Model, history: Inputs, series: str, seed: int, progress: Progress | None
) -> dict[str, Any]:
    earliest = int(history.months_known(series)[selection.SHORTEST_RECORD - 1]) + 1
    start = max(earliest, timeline.month_of(timeline.year_of(history.end) - TRACK_YEARS))
    past = hindcast(model, history, series, start=timeline.iso(start), seed=seed, progress=progress)
    scored = verification(past, history.observations())
    # At 90%, an interval that excludes zero is a one-sided test at 5%.
    track = track_record(scored, scored.skill(["lead"], Bootstrap(level=0.9)))
    return track | {"same_start_month": same_start_month(scored, history.end)}
