"""Issues the monthly outlook: the forecast, its odds and its track record."""

import datetime as dt
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from tradewind import indices, timeline
from tradewind.data import cf, destinations
from tradewind.data.guidance import GuidanceSources
from tradewind.data.history import Data
from tradewind.data.products import read_products
from tradewind.data.provenance import provenance
from tradewind.data.sources import Origin, flat
from tradewind.data.text_files import text_writer
from tradewind.errors import InputError
from tradewind.forecast import Task
from tradewind.models.registry import as_model
from tradewind.protocol import name_of
from tradewind.report import news, wording
from tradewind.runtime.progress import Progress
from tradewind.timeline import When
from tradewind.workflows.guidance import REFORECAST_NOTE, guidance_notes, guided, outlook_guidance
from tradewind.workflows.hindcast import (
    caveats,
    describe,
    listed,
    resolve_target,
    wants_maps,
)
from tradewind.workflows.outlook.forecasts import forecast_targets, join_targets
from tradewind.workflows.outlook.last_issue import with_last_issue
from tradewind.workflows.outlook.official import OfficialOdds
from tradewind.workflows.outlook.own_words import own_words
from tradewind.workflows.outlook.past_events import beside_past_events
from tradewind.workflows.outlook.start import NO_HEAT_NOTE, find_start, status_of
from tradewind.workflows.outlook.summary import (
    source_rows,
)
from tradewind.workflows.outlook.targets import default_targets, reason_to_skip, refused_targets

if TYPE_CHECKING:
    from tradewind.workflows.outlook.rain import RainRequest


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
    rain
        If rain was asked for, ``probability(category, lead, lat, lon)`` in percent, with the normal and the
        skill. ``station`` replaces the grid for gauges. It is the content of ``rain.nc``.
    """

    forecast: xr.Dataset
    summary: dict[str, Any]
    rain: xr.Dataset | None = None

    @property
    def headline(self) -> str:
        """The news in a few sentences: the present state, the likely peak, the dipole, and any rain."""
        return self.summary["headline"]

    def __repr__(self) -> str:
        return f"<Outlook from {self.summary['init']}: {self.headline}>"

    def write(self, folder: str | Path) -> Path:
        """Write ``index.html``, ``forecast.nc``, ``outlook.json`` and any ``rain.nc``.

        Parameters
        ----------
        folder
            Where to write them. An issued outlook that is already there is never lost, and the page says
            what has changed since the last one.

        Returns
        -------
        Path
            The page.
        """
        from tradewind.report.pages.outlook import outlook_page

        summary = with_last_issue(self.summary, folder)
        writers = {
            "forecast.nc": lambda path: cf.write_netcdf(self.forecast, path),
            "outlook.json": text_writer(json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)),
        }
        if (rain := self.rain) is not None:
            writers[destinations.RAIN] = lambda path: cf.write_netcdf(rain, path)
        page, outdated = outlook_page(summary, rain), re.escape(destinations.RAIN)
        return destinations.write_folder(folder, page, writers, outlook=summary, outdated=outdated)


def outlook(
    data: Data | None = None,
    *,
    guidance: GuidanceSources | None = None,
    as_of: When | None = None,
    out: str | Path | None = None,
    target: str | Sequence[str] | None = None,
    rain: Origin | None = None,
    region: Sequence[float] | str | None = None,
    model: Any = "blend",
    base: str | None = None,
    official: str | Path | None = None,
    title: str | None = None,
    text: str | None = None,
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
        in, as `models.Guided` describes. None gives a live outlook its default sources, and ``"none"`` turns
        those off.
    as_of
        A past start, such as ``"2015-04"``, to reissue the outlook with nothing from that month on. None
        starts after the newest month in which the first target is observed, or can be estimated from other
        products.
    out
        A folder for the page and its files. None writes nothing.
    target
        The name of the series to forecast, or a list of names. None means RONI, Niño 3.4 and the dipole,
        wherever the data hold them.
    rain
        A record of rain, as a grid or as gauges, in any source that `read` takes. It adds the odds of each
        tercile at leads 0–6. It may end years before the start, and nothing from the start on is used.
    region
        The part of that record to use: south, north, west and east, in degrees. None takes all of it.
    model
        A model, a built-in model's name, ``"module:Class"`` or a scikit-learn regressor.
    base
        A base period, such as ``"1991-2020"``, for indices in ``data`` that are totals or come from fields.
    official
        A saved copy of CPC's official odds, to show beside the forecast's. They do not change the forecast.
    title, text
        Your own title and paragraph for the top of the page, as plain text.
    mirror
        A folder or an address that holds copies of the providers' files.
    seed
        The source of every random number.
    progress
        A function that wraps a sequence and a description to show progress, such as ``rich.progress.track``.

    Returns
    -------
    Outlook
        Its ``headline``, ``summary``, ``forecast`` and ``rain``.

    Examples
    --------
    >>> import tradewind as tw
    >>> issued = tw.outlook("sample", as_of="1997-07", target="nino34", model="oscillator")
    >>> winter = issued.summary["indices"][0]["seasons"][5]
    >>> winter["season"], winter["odds"]["above"] > 0.8
    ('DJF 1997–98', True)
    """
    asked = None if as_of is None else timeline.parse_month(as_of)
    check_destination(out, [data, guidance, official], as_of, rain)
    words = own_words(title, text)
    official_odds = None if official is None else OfficialOdds.read(official)
    model = as_model(model)
    rain_request = _rain_request(rain, region, mirror)
    with_maps = wants_maps([model], listed(target or "dmi"))
    products = read_products(data, mirror=mirror, before=asked, base=base, with_maps=with_maps)
    inputs = products.inputs
    names = [target] if isinstance(target, str) else list(target or default_targets(inputs))
    targets = dict(resolve_target(inputs, name, Task.window) for name in names)
    start = find_start(products, list(targets.values()), asked)
    init, history, notes = start.init, start.observed, start.notes + products.notes
    for label, series in list(targets.items()):
        if reason := reason_to_skip(start.history, series):
            notes.append(f"{indices.title_of(label)} is not forecast: {reason}.")
            del targets[label]
    if not target:
        for label in refused_targets(model, history, targets):
            notes.append(f"{indices.title_of(label)} is not forecast: {name_of(model)} cannot forecast it.")
            del targets[label]

    rain_outlook = rain_request and rain_request.fit(history, targets)
    is_dynamical = getattr(model, "is_dynamical", False)
    known = outlook_guidance(
        history, guidance, data is None, mirror, notes, progress, is_dynamical=is_dynamical
    )
    model = guided(model, known)
    forecasts, sections, hindcasts = forecast_targets(model, known, start, targets, seed, progress)
    joined = join_targets(forecasts)
    if known.has_guidance:
        used = [each for part in sections if part["guidance"] for each in part["guidance"]["models"]]
        notes += [*guidance_notes(used, known), REFORECAST_NOTE]

    notes += dict.fromkeys(note for each in forecasts for note in each.attrs["notes"].splitlines())
    sources = source_rows(history, inputs if asked is None else history, list(targets.values()))
    for row in sources:
        row["months_estimated"] = len(each.months) if (each := start.estimates.get(row["name"])) else 0
        row["months_late"] = max(row["months_late"] - row["months_estimated"], 0)
    status = status_of(init, asked)
    settings: dict[str, Any] = {
        "model": describe(model),
        "as_of": None if asked is None else timeline.iso(asked),
        "seed": seed,
    }
    origins, sentences = {name: known.attrs(name) for name in known}, news.of_outlook(sections)
    rain_maps, rain_summary = None, None
    if rain_outlook:
        rain_maps, rain_summary = rain_outlook.issue(joined, hindcasts, seed, progress)
        settings["region"], origins["rain"] = rain_summary["region"], rain_outlook.request.field.attrs
        sentences.append(rain_summary["headline"])
        notes += rain_outlook.notes
    record, estimated = provenance(settings, origins), start.estimated()
    shown_odds = official_odds and official_odds.beside(sections, init, notes, is_reissue=asked is not None)
    summary = {
        "headline": wording.staleness(init, status) + " ".join(sentences),
        "news": sentences,
        "cautions": news.cautions(
            sections[0], estimated, lacks_heat=NO_HEAT_NOTE in notes, is_dynamical=is_dynamical
        ),
        **words,
        "status": status,
        "init": timeline.iso(init),
        "data_through": timeline.iso(init - 1),
        "made": f"{dt.datetime.now(dt.UTC):%Y-%m-%d}",
        "model": name_of(model),
        "indices": sections,
        "rain": rain_summary,
        "sources": sources,
        "estimated": estimated,
        "weekly": start.weekly(),
        "past_events": beside_past_events(history, sections[0]),
        "official": shown_odds,
        "guidance_caveat": REFORECAST_NOTE if known.has_guidance else "",
        "notes": wording.source_notes(sources, init) + notes,
        "caveats": caveats(history),
        **record,
        "settings": settings,
        "inputs": json.loads(record["inputs"]),
    }
    attrs = {
        "scheme": "causal",
        "seed": seed,
        "status": status,
        "estimated": json.dumps(estimated),
        "notes": "\n".join(summary["notes"]),
        "caveats": "\n".join(summary["caveats"]),
    }
    if rain_maps is not None:
        rain_maps = rain_maps.assign_attrs(record | attrs)
    issued = Outlook(joined.assign_attrs(record | attrs), with_last_issue(summary, out), rain_maps)
    if out is not None:
        issued.write(out)
    return issued


def check_destination(
    out: str | Path | None, sources: Sequence[Any], as_of: When | None, rain: Origin | None
) -> None:
    names = [
        name
        for name in destinations.OUTLOOKS["outlook.json"]
        if name != destinations.RAIN or rain is not None
    ]
    destinations.check_folder(out, names, flat([*sources, rain]), is_reissue=as_of is not None)


def _rain_request(
    rain: Origin | None, region: Sequence[float] | str | None, mirror: str | Path | None
) -> "RainRequest | None":
    if rain is None:
        if region is not None:
            raise InputError("--region says where to forecast rain. Give its record with --rain.")
        return None
    # Imported here, so that an outlook without rain does not wait for it.
    from tradewind.workflows.outlook.rain import RainRequest

    return RainRequest.of(rain, region, mirror)
