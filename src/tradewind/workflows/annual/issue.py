"""Issues the year-ahead outlook: the odds for next winter, from whichever precursors are at hand."""

import datetime as dt
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tradewind import indices, timeline
from tradewind.data import destinations, history, sources
from tradewind.data.history import Data, as_inputs
from tradewind.data.live import read_live
from tradewind.data.provenance import origins, provenance
from tradewind.data.sources import Origin
from tradewind.data.text_files import text_writer
from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import Probabilistic
from tradewind.forecast import Task, category_odds, check_seed
from tradewind.inputs import Inputs
from tradewind.models.meta.blend import Blend
from tradewind.precursors.forecast import alarms
from tradewind.precursors.forecast.hindcast import AnnualHindcast
from tradewind.precursors.forecast.odds import Evidence
from tradewind.prepare.episodes import WARM, Seasons
from tradewind.prepare.series import Years, parse_years
from tradewind.report import annual_wording
from tradewind.runtime.progress import Progress
from tradewind.timeline import Floats, When
from tradewind.workflows.annual.sources import Finder, Precursor
from tradewind.workflows.annual.summary import (
    LEVEL,
    MIN_WINTERS,
    Digest,
    by_outcome,
    cooling,
    crossing,
    interval,
    observed,
    regression,
    track_record,
)
from tradewind.workflows.hindcast import caveats, resolve_target
from tradewind.workflows.outlook.issue import MEMBERS, check_bases, start_of, status_of
from tradewind.workflows.outlook.summary import plain

EARLIEST = 9  # from October on, the outlook turns to the winter after next
MAX_YEARS = 2000


@dataclass(frozen=True, repr=False)
class AnnualOutlook:
    """``summary`` holds everything that the page says."""

    summary: dict[str, Any]

    @property
    def headline(self) -> str:
        return self.summary["headline"]

    @property
    def odds(self) -> dict[str, float]:
        return self.summary["odds"]

    def __repr__(self) -> str:
        return f"<AnnualOutlook from {self.summary['init']}: {self.headline}>"

    def write(self, folder: str | Path) -> Path:
        """Write ``index.html`` and ``annual.json``. Returns the page's path."""
        from tradewind.report.pages.annual import annual_page

        writers = {"annual.json": text_writer(json.dumps(self.summary, ensure_ascii=False, allow_nan=False))}
        return destinations.write_folder(folder, annual_page(self.summary), writers, outlook=self.summary)


def annual(
    data: Data | None = None,
    *,
    links: Origin | None = None,
    entropy: Origin | None = None,
    percolation: Origin | None = None,
    as_of: When | None = None,
    out: str | Path | None = None,
    learn: Years | None = None,
    threshold: float | None = None,
    rule: str = "ii",
    target: str | None = None,
    base: str | None = None,
    mirror: str | Path | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> AnnualOutlook:
    """The odds of La Niña, neutral and El Niño in November–January of the year after the one just watched.

    ``data`` holds the ONI or Niño 3.4, any other indices for the ``blend`` forecast, and any precursors under
    their usual names. ``links``, ``entropy`` and ``percolation`` each name a ready series or a raw field.
    Thresholds are learned on the alarm years ``learn``; by default, anew each year on all the earlier ones.
    """
    asked, notes = None if as_of is None else timeline.parse_month(as_of), list[str]()
    learning = parse_years(learn) if learn else None
    if (rule := rule.lower()) not in alarms.RULES:
        raise InputError(f"{rule!r} is not an alarm rule. Choose i or ii.")
    check_seed(seed)
    named = sources.flat([data, links, entropy, percolation])
    destinations.check_folder(out, destinations.OUTLOOKS["annual.json"], named, is_reissue=asked is not None)
    finder = Finder(mirror, notes, seed, progress)
    given = [] if data is None or isinstance(data, Inputs) else sources.flat([data])
    rest, offers = finder.sort(given, {"links": links, "entropy": entropy, "percolation": percolation})
    if given and not rest:
        raise InputError("The data hold only precursors. Add the ONI or Niño 3.4, as with --data oni.")
    record: Any = history.opened(rest, mirror=mirror, base=base) if rest and base else rest or data
    inputs, read_notes = as_inputs(
        read_live(mirror=mirror, before=asked) if record is None else record, mirror=mirror, before=asked
    )
    label, series = resolve_target(inputs, target or _default_target(inputs), Task.window)
    if label not in set(indices.ENSO_TEMPERATURES) - {"mei"}:
        raise InputError(
            f"Episodes are counted in an El Niño temperature, which {label} is not. Try oni or roni."
        )
    series = label if label in inputs else series
    known = inputs.before(start_of(inputs, series, asked))
    check_bases(known)
    replay = _replay(known, series)

    signals, methods, inputs_used = {}, {}, origins(known)
    for kind, offered in offers.items():
        if precursor := finder.first_usable(kind, offered, _stop(replay) - 1):
            fixed = threshold if kind == "links" else None
            if assessed := _assess(kind, precursor, replay, (rule, learning, fixed), seed, notes):
                signals[kind], methods[kind] = assessed
                inputs_used[kind] = precursor.origin
    if learning and not offers["links"] + offers["percolation"]:
        raise InputError(
            "--learn is for thresholds, but the data hold no link strength or c2. Name one with --links."
        )
    if threshold is not None and not offers["links"]:
        raise InputError("--threshold is for link strength, which the data lack. Give it with --links.")

    settings = {
        "as_of": asked and timeline.iso(asked),
        "learn": learning,
        "threshold": threshold,
        "rule": rule,
    }
    summary = {
        "status": status_of(known.end, asked),
        "init": timeline.iso(known.end),
        "data_through": timeline.iso(replay.inits[-1] - 1),
        "made": f"{dt.datetime.now(dt.UTC):%Y-%m-%d}",
        "year": int(replay.years[-1]),
        "winter": timeline.period_in_words(12 * int(replay.years[-1]) + 22),
        "index": {
            "title": indices.title_of(label),
            "newest": plain(replay.newest[-1]),
            **_described(known, series),
        },
        **_odds(replay, signals, methods, seed),
        "blend": _blend(known, label, int(replay.years[-1]) + 1, seed, notes),
        "track_record": track_record(replay, signals, seed),
        "precursors": methods,
        "observed": observed(replay),
        "notes": list(dict.fromkeys(notes + read_notes + caveats(known))),
        **provenance({}, {}),
        "settings": settings | {"seed": seed},
        "inputs": origins(inputs_used),
    }
    issued = AnnualOutlook(annual_wording.in_words(summary) | summary)
    if out is not None:
        issued.write(out)
    return issued


def _default_target(data: Inputs) -> str:
    held = [name for name in ("oni", "nino34", "roni", "rnino34", "nino34_total") if name in data]
    if not held:
        raise InputError(
            f"The data hold no ONI, RONI or Niño 3.4, only {', '.join(data)}. "
            "Add one, or say what a file holds, as in --data oni=FILE."
        )
    return {"rnino34": "roni", "nino34_total": "nino34"}.get(held[0], held[0])


def _replay(known: Inputs, series: str) -> AnnualHindcast:
    """Nothing after the January that follows a year bears on it, so later starts repeat February's."""
    year, months = (known.end - EARLIEST) // 12, known.months_known(series)
    if not 12 * (MIN_WINTERS + 2) <= len(months) <= 12 * MAX_YEARS:
        raise ShortRecordError(
            f"{series} has {len(months) // 12} years before {timeline.iso(known.end)}, and the odds need "
            f"from {MIN_WINTERS + 2} to {MAX_YEARS}. Give another record, such as the ONI from 1950."
        )
    cut = min(known.end - 12 * (year + 1), 1)
    replay = AnnualHindcast(
        Seasons.of(known, series).before(12 * (year + 1) + cut), np.arange(months[0] // 12, year + 1), cut
    )
    if np.isnan(replay.newest[-1] + replay.autumn[-1]):
        raise InputError(
            f"{series} has a gap around the end of {year}, which the odds start from. Fill it in."
        )
    return replay


def _stop(replay: AnnualHindcast) -> int:
    """The first month of the precursors that the outlook does not see."""
    return int(min(replay.inits[-1], 12 * replay.years[-1] + 12))


def _assess(
    kind: str,
    precursor: Precursor,
    replay: AnnualHindcast,
    options: tuple[Any, ...],
    seed: int,
    notes: list[str],
) -> tuple[Floats, Digest] | None:
    title, stop = annual_wording.TITLES[kind], _stop(replay)
    is_known = timeline.months_of(precursor.values["time"].values) < stop
    values, uncoupled = (None if each is None else each[is_known] for each in precursor[:2])
    assert values is not None
    held = timeline.months_of(values.dropna("time", how="all")["time"].values)
    if len(held) < 2 or held[-1] < 12 * replay.years[0]:
        notes.append(f"{title} is not used: it has no values from {replay.years[0]} to {replay.years[-1]}.")
        return None
    if values.min() == values.max():
        raise InputError(f"{title} never varies in {precursor.origin['source']}. Check its column.")
    if kind == "entropy":
        signals, digest = regression(replay, values, uncoupled, seed)
    else:
        rows = alarms.thinned(values["time"].values, values.values)
        rule = alarms.Crossing(replay, values["time"].values[rows], *options)
        if rule.fixed is not None and not values.min() < rule.fixed <= values.max():
            raise InputError(
                f"The threshold is {rule.fixed:g}, but link strength runs from {float(values.min()):.2f} to "
                f"{float(values.max()):.2f}. Leave it out, to have one learned."
            )
        if rule.learning:
            _check_learning(rule, values.values[rows], title)
        surrogate = None if uncoupled is None else uncoupled.values[rows]
        signals, digest = crossing(rule, values.values[rows], surrogate, seed)
    if digest["signal"] is None:
        stops = f"its last value by then is for {timeline.in_words(held[-1])}" if held[-1] < stop - 1 else ""
        notes.append(f"{title} gives no forecast: {stops or annual_wording.TOO_LITTLE[kind == 'entropy']}.")
    return signals, digest | {"title": title, "name": str(values.name), "source": precursor.origin["source"]}


def _check_learning(rule: alarms.Crossing, values: Floats, title: str) -> None:
    lessons = rule.lessons(values)[-1]
    if np.isfinite(lessons).sum() < alarms.MIN_YEARS or np.nansum(lessons) < alarms.MIN_ONSETS:
        raise ShortRecordError(
            f"{title} has too little to learn from in {'–'.join(map(str, rule.learning or ()))}. "
            f"Choose a period that ends before {rule.replay.years[-1]}, "
            f"with {alarms.MIN_YEARS} of its years and {alarms.MIN_ONSETS} onsets."
        )


def _odds(
    replay: AnnualHindcast, signals: Mapping[str, Floats], methods: Mapping[str, Digest], seed: int
) -> Digest:
    evidence = Evidence(replay, len(replay.years) - 1, signals)
    said = {methods[kind]["signal"] for kind in evidence.same_signal}
    together = np.all([evidence.is_alike, *evidence.same_signal.values()], axis=0)

    def basis(years: np.ndarray) -> Digest:
        return by_outcome(evidence.counts(years).tolist())

    case = "disagreement" if len(said) > 1 else next(iter(said), "index alone")
    return {
        "case": case if evidence.is_quiet else "under way",
        "odds": by_outcome(plain(evidence.odds())),
        "intervals": by_outcome(interval(evidence.draws(seed))),
        "level": LEVEL,
        "climatology": by_outcome(plain(evidence.climatology())),
        "index_alone": by_outcome(plain(evidence.without_precursors().odds())),
        "earlier_winters": {
            "index_alone": basis(evidence.is_alike),
            **{kind: basis(years) for kind, years in evidence.same_signal.items()},
            **({"together": basis(together)} if len(evidence.same_signal) > 1 else {}),
        },
        "cooling": cooling(replay, evidence, seed),
    }


def _blend(known: Inputs, label: str, year: int, seed: int, notes: list[str]) -> Digest:
    """From the monthly index where it is as recent, since a season's mean hides its last month."""
    monthly = indices.monthly_name(label)
    is_current = monthly in known.indices and known.end - 1 in known.months_known(monthly)
    series, lead = monthly if is_current else label, 12 * year + 10 - known.end
    task = Task((series,), seed=seed, members=MEMBERS)
    with invoke.fit_cache():
        forecast = Probabilistic(Blend(), known, task).predict(known)
    assert forecast.members is not None
    notes += [f"blend: {note}" for note in forecast.notes]
    members = forecast.members[0, 0, lead]
    below, above = category_odds(members, -WARM, WARM)
    return {
        "series": series,
        "lead": lead,
        "mean": plain(forecast.mean[0, 0, lead]),
        "interval": interval(members),
        "odds": by_outcome(plain([below, 1 - below - above, above])),
    }


def _described(data: Inputs, series: str) -> dict[str, str]:
    return {key: str(data.attrs(series).get(key, "")) for key in ("source", "base_period")}
