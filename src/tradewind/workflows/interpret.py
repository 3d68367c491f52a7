"""Explains a map network's forecasts of strong events."""

from collections.abc import Iterator, Mapping, Sequence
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
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.maps.convolutional import Cnn, FittedNetworks
from tradewind.models.neural.architecture import MONTHS
from tradewind.models.preprocessing.fields import FieldPreprocessor, channels_of
from tradewind.models.registry import as_model
from tradewind.models.trained import TrainedModel
from tradewind.prepare.series import season_months
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import When
from tradewind.workflows.hindcast import describe, fit

LEADS = tuple(range(-1, 14))  # the paper's 1 to 15
SECTION_MONTHS = np.arange(-15, 3)  # from the season's first
EQUATOR = slice(-5, 5)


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
    """Train ``mtl-net`` or ``cnn`` on the data before ``start``, and explain its forecasts of later events.

    ``model`` may also be one that is trained already. ``events`` gives each phase's years; by default they
    are those in which the ``season`` is beyond one standard deviation. ``leads`` are those to draw maps for.

    Returns each channel's importance by lead; and composites of the attention, the attributions, each field
    and its equatorial section, each with a p-value named as in ``attention_p``.
    """
    destinations.check_folder(out, ("index.html", "interpretation.nc"), flat([data]))
    first, months = timeline.parse_month(start), season_months(season)
    inputs, notes = as_inputs(data, before=first, with_maps=True)
    fitted: Any = model.fitted if isinstance(model, TrainedModel) else model
    if not isinstance(fitted, FittedNetworks):
        if not isinstance(model := as_model(model), Cnn):
            raise InputError("Only the map networks can be interpreted. Choose mtl-net or cnn.")
        wanted = sorted({*(lead for lead in LEADS if lead >= 0 or len(months) > 1), *leads})
        fitted = fit(
            model,
            inputs.before(first),
            target,
            leads=wanted,
            window=len(months),
            seed=seed,
            progress=progress,
        ).fitted
    task, name = fitted.preprocessor.task, fitted.preprocessor.series[0]
    if (
        not set(leads) <= set(task.leads)
        or task.window != len(months)
        or fitted.season not in (None, months[0] - 1)
    ):
        raise InputError(
            f"The model was not trained for {season} at leads {', '.join(map(str, leads))}. Choose its own."
        )

    # A season takes the year of its first month, and counts if all its forecasts start after the training.
    openings = np.arange(first + max(task.leads), inputs.end - task.window + 1)
    openings = openings[openings % 12 == months[0] - 1]
    came = (
        fitted.preprocessor.outcomes(inputs, openings - task.leads[0])[:, 0, 0]
        if len(openings)
        else np.array([])
    )
    if events:
        phases = {phase: sorted(map(int, years)) for phase, years in events.items()}
    else:
        phases = strong_events(openings // 12, came) if np.isfinite(came).sum() > 1 else {}
    years = np.unique([year for each in phases.values() for year in each]).astype(int)
    if min(map(len, phases.values()), default=0) < MIN_EVENTS or not np.isin(years, openings // 12).all():
        raise InputError(
            f"Each phase needs {MIN_EVENTS} events that were forecast from {timeline.iso(first)} on, and "
            "lie in the data. Choose an earlier start."
        )
    openings = 12 * years + months[0] - 1
    parts = [
        *_of_network(fitted, inputs, openings, leads, phases, progress),
        *_of_fields(inputs, name, openings, leads, phases),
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


def _of_network(
    fitted: FittedNetworks,
    data: Inputs,
    openings: np.ndarray,
    drawn: Sequence[int],
    phases: Any,
    progress: Progress | None,
) -> Iterator[xr.Dataset]:
    from tradewind.explain.attention import attention, attributions

    preprocessor, found = fitted.preprocessor, []
    coords = {
        "year": openings // 12,
        "channel": list(preprocessor.channels),
        "lat": preprocessor.lat,
        "lon": preprocessor.lon,
    }
    for lead in tracked(preprocessor.task.leads, "Attributions", progress):
        inits = openings - lead
        maps = preprocessor.latest(data, inits, MONTHS)
        parts = np.where(preprocessor.is_used, attributions(fitted, maps, inits, lead).sum(axis=1), np.nan)
        row = xr.Dataset(
            {
                "attribution": (
                    list(coords),
                    parts,
                    {"units": data.attrs(preprocessor.series[0]).get("units", "")},
                )
            },
            coords,
        )
        if fitted.design.has_attention:
            channel, spatial = attention(fitted, maps, inits, lead)
            row = row.assign(
                channel_attention=(("year", "channel"), channel), attention=(("year", "lat", "lon"), spatial)
            )
        found.append(row)
    by_lead = xr.concat(found, "lead").assign_coords(lead=list(preprocessor.task.leads))
    # What a channel's cells add up to, since noise in single cells would flatter a channel that cancels out.
    sizes = abs(by_lead["attribution"].sum(["lat", "lon"])).mean("year")
    importance = xr.Dataset({"channel_attribution": sizes / sizes.sum("channel")})
    if fitted.design.has_attention:
        importance = importance.assign(by_lead[["channel_attention"]].mean("year"))
    yield importance
    for name in {"attribution", "attention"} & set(by_lead):
        yield composite(by_lead[name].sel(lead=list(drawn)).rename(lead="map_lead"), phases)


def _of_fields(
    data: Inputs, target: str, openings: np.ndarray, leads: Sequence[int], phases: Any
) -> Iterator[xr.Dataset]:
    """Every map in the data that spans some of the events, whether the network takes it or not."""
    for channel, field in channels_of(data).items():
        held = data.before(timeline.months_of(field["time"].values)[-1] + 1)
        try:
            preprocessor, table = FieldPreprocessor.learn(held, Task((target,)), channels=[channel])
        except InputError:
            continue

        def at(
            months: np.ndarray,
            dim: str,
            labels: Any,
            preprocessor: FieldPreprocessor = preprocessor,
            table: Any = table,
        ) -> xr.DataArray:
            values = np.where(
                preprocessor.is_used[0], table.at(months)[:, :, 0] * preprocessor.map_scale[0], np.nan
            )
            return xr.DataArray(
                values,
                {"year": openings // 12, dim: labels, "lat": preprocessor.lat, "lon": preprocessor.lon},
            )

        units = {"units": field.attrs.get("units", "")}
        inputs = [
            at(openings[:, None] - np.array(leads) - back, "map_lead", list(leads))
            for back in range(1, MONTHS + 1)
        ]
        yield composite(xr.concat(inputs, "back").mean("back").rename(channel).assign_attrs(units), phases)
        section = at(openings[:, None] + SECTION_MONTHS, "month", SECTION_MONTHS).sel(lat=EQUATOR).mean("lat")
        yield composite(section.rename(f"{channel}_section").assign_attrs(units), phases)
