"""Explains a map network's forecasts of strong events."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import cf, destinations
from tradewind.data.history import Data, as_inputs
from tradewind.data.provenance import provenance
from tradewind.data.sources import flat
from tradewind.errors import InputError
from tradewind.explain.composites import MIN_EVENTS, composite, strong_events
from tradewind.explain.protocols import Interpretable
from tradewind.forecast import Task
from tradewind.inputs import Inputs, Table
from tradewind.models.neural.architecture import MONTHS
from tradewind.models.preprocessing.fields import FieldPreprocessor, channels_of
from tradewind.models.registry import as_model
from tradewind.models.trained import TrainedModel
from tradewind.prepare.series import season_months
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import Months, When
from tradewind.workflows.hindcast import describe, fit

LEADS = tuple(range(-1, 14))  # the paper's 1 to 15
SECTION_MONTHS = np.arange(-15, 3)  # from the season's first
EQUATOR = slice(-5, 5)
Phases = dict[str, list[int]]  # the years of each phase's events


def interpret(
    model: Any,
    data: Data,
    target: str = "dmi",
    *,
    start: When,
    season: str = "SON",
    leads: Sequence[int] = (1, 10),
    events: Mapping[str, Sequence[int]] | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Train a network that takes maps, and explain its forecasts of later strong events.

    It shows where the network looks (its attention), which anomalies its forecasts come from (integrated
    gradients), and what the fields themselves did before the events.

    Parameters
    ----------
    model
        ``"mtl-net"``, ``"cnn"``, a model of either kind, or one that is fitted already.
    data
        The fields and indices, as for `read`.
    target
        The index to forecast.
    start
        The model is trained on the data before this month. Only events forecast from then on are explained.
    season
        The months forecast, such as ``"SON"``. A season belongs to the year of its first month.
    leads
        The leads, in months, to draw maps for.
    events
        The years of each phase, such as ``{"positive": [1994, 1997]}``. Without it, the positive and
        negative events are the years in which the season is beyond one standard deviation.
    out
        A folder in which to write ``index.html`` and ``interpretation.nc``.
    seed
        The seed of the training.
    progress
        A function that takes a sequence and a description and yields the items, to show progress.

    Returns
    -------
    xarray.Dataset
        Each channel's importance by lead, as ``channel_attribution`` and ``channel_attention``. For each
        phase, composites of the ``attribution`` in the target's units, of the ``attention``, and of each
        field and its equatorial section, each with a p-value named as in ``attention_p``.

    References
    ----------
    Ling et al. (2022), Nat. Commun. 13, 7681.
    """
    destinations.check_folder(out, ("index.html", "interpretation.nc"), flat([data]))
    first, months = timeline.parse_month(start), season_months(season)
    inputs, notes = as_inputs(data, before=first, with_maps=True)
    fitted: Any = model.fitted if isinstance(model, TrainedModel) else model
    if not isinstance(fitted, Interpretable):
        if not getattr(model := as_model(model), "is_interpretable", False):
            raise InputError("Only the map networks can be interpreted. Choose mtl-net or cnn.")
        wanted = sorted({*(lead for lead in LEADS if lead >= 0 or len(months) > 1), *leads})
        history, window = inputs.before(first), len(months)
        fitted = fit(model, history, target, leads=wanted, window=window, seed=seed, progress=progress).fitted
    task, name = fitted.preprocessor.task, fitted.preprocessor.series[0]
    has_season = task.window == len(months) and fitted.season in (None, months[0] - 1)
    if not (has_season and set(leads) <= set(task.leads)):
        raise InputError(
            f"The model was not trained for {season} at leads {', '.join(map(str, leads))}. Choose its own."
        )

    phases = _phases(fitted.preprocessor, inputs, first, months[0], events)
    seasons = timeline.month_of(np.unique(np.concatenate(list(phases.values()))), months[0])
    parts = [
        *_network_composites(fitted, inputs, seasons, leads, phases, progress),
        *_field_composites(inputs, name, seasons, leads, phases),
    ]
    result = xr.merge(parts, join="outer", compat="no_conflicts")
    result.attrs = provenance({"model": describe(model), "start": timeline.iso(first), "seed": seed}, inputs)
    result.attrs |= {"title": indices.title_of(name), "season": season.upper(), "notes": "\n".join(notes)}
    result.attrs |= {f"{phase}_years": ", ".join(map(str, each)) for phase, each in phases.items()}
    if out is not None:
        from tradewind.report.pages.interpretation import interpretation_page

        writers = {"interpretation.nc": lambda path: cf.write_netcdf(result, path)}
        destinations.write_folder(out, interpretation_page(result), writers)
    return result


def _phases(
    preprocessor: FieldPreprocessor, data: Inputs, start: int, month: int, events: Mapping | None
) -> Phases:
    """The events of the season that begins in that calendar ``month``, all forecast from ``start`` on."""
    task, phases = preprocessor.task, Phases()
    seasons = np.arange(start + max(task.leads), data.end - task.window + 1)
    seasons = seasons[timeline.month_in_year(seasons) == month - 1]
    if events:
        phases = {phase: sorted(map(int, years)) for phase, years in events.items()}
    elif len(seasons):
        observed = preprocessor.outcomes(data, seasons - task.leads[0])[:, 0, 0]
        phases = strong_events(timeline.year_of(seasons), observed) if np.isfinite(observed).sum() > 1 else {}
    are_held = all(np.isin(years, timeline.year_of(seasons)).all() for years in phases.values())
    if min(map(len, phases.values()), default=0) < MIN_EVENTS or not are_held:
        raise InputError(
            f"Each phase needs {MIN_EVENTS} events that were forecast from {timeline.iso(start)} on, and "
            "lie in the data. Choose an earlier start."
        )
    return phases


def _network_composites(
    fitted: Interpretable,
    data: Inputs,
    seasons: Months,
    map_leads: Sequence[int],
    phases: Phases,
    progress: Progress | None,
) -> Iterator[xr.Dataset]:
    """Each channel's importance, and the composite maps. ``seasons`` are the events' first months."""
    from tradewind.explain.attention import attention, attributions

    preprocessor, rows = fitted.preprocessor, []
    grid = {"lat": preprocessor.lat, "lon": preprocessor.lon}
    coords = {"year": timeline.year_of(seasons), "channel": list(preprocessor.channels), **grid}
    units = {"units": data.attrs(preprocessor.series[0]).get("units", "")}
    for lead in tracked(preprocessor.task.leads, "Attributions", progress):
        inits = seasons - lead
        maps = preprocessor.latest(data, inits, MONTHS)
        parts = np.where(preprocessor.is_used, attributions(fitted, maps, inits, lead).sum(axis=1), np.nan)
        row = xr.Dataset({"attribution": (list(coords), parts, units)}, coords)
        if fitted.design.has_attention:
            channel, spatial = attention(fitted, maps, inits, lead)
            row["channel_attention"] = ("year", "channel"), channel
            row["attention"] = ("year", "lat", "lon"), spatial
        rows.append(row)
    by_lead = xr.concat(rows, "lead").assign_coords(lead=list(preprocessor.task.leads))
    # The cells are summed first, since noise in single cells would flatter a channel that cancels out.
    sizes = abs(by_lead["attribution"].sum(["lat", "lon"])).mean("year")
    yield xr.Dataset({"channel_attribution": sizes / sizes.sum("channel")})
    if fitted.design.has_attention:
        yield by_lead[["channel_attention"]].mean("year")
    for name in sorted({"attribution", "attention"} & set(map(str, by_lead))):
        yield composite(by_lead[name].sel(lead=list(map_leads)).rename(lead="map_lead"), phases)


def _field_composites(
    data: Inputs, target: str, seasons: Months, leads: Sequence[int], phases: Phases
) -> Iterator[xr.Dataset]:
    """Composites of every field that spans some of the events, whether the network takes it or not."""
    for channel, field in channels_of(data).items():
        history = data.before(timeline.months_of(field["time"].values)[-1] + 1)
        try:
            preprocessor, table = FieldPreprocessor.learn(history, Task((target,)), channels=[channel])
        except InputError:
            continue
        units = {"units": field.attrs.get("units", "")}
        around = partial(_anomalies_around, preprocessor, table, seasons)
        # The networks take the last few months before each start.
        inputs = [around("map_lead", leads, -np.array(leads) - back) for back in range(1, MONTHS + 1)]
        yield composite(xr.concat(inputs, "back").mean("back").rename(channel).assign_attrs(units), phases)
        section = around("month", SECTION_MONTHS, SECTION_MONTHS).sel(lat=EQUATOR).mean("lat")
        yield composite(section.rename(f"{channel}_section").assign_attrs(units), phases)


def _anomalies_around(
    preprocessor: FieldPreprocessor, table: Table, seasons: Months, dim: str, labels: Any, offsets: Months
) -> xr.DataArray:
    """One field's anomalies in its own units, at ``offsets`` in months from each season's first month."""
    values = table.at(seasons[:, None] + offsets)[:, :, 0] * preprocessor.map_scale[0]
    coords = {"year": timeline.year_of(seasons), dim: list(labels)}
    grid = {"lat": preprocessor.lat, "lon": preprocessor.lon}
    return xr.DataArray(np.where(preprocessor.is_used[0], values, np.nan), coords | grid)
