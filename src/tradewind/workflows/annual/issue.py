"""Issues the year-ahead outlook: the odds for next winter, from whichever precursors are at hand."""

import datetime as dt
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from tradewind import indices, timeline
from tradewind.data import destinations, sources
from tradewind.data.history import Data, as_inputs, opened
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
from tradewind.precursors.forecast.issues import Issues
from tradewind.precursors.forecast.model import SERIES, Annual
from tradewind.prepare.episodes import WARM
from tradewind.prepare.series import Years, parse_years
from tradewind.report import wording
from tradewind.runtime.progress import Progress
from tradewind.timeline import When
from tradewind.workflows.annual import summary
from tradewind.workflows.annual.sources import PrecursorFinder
from tradewind.workflows.annual.summary import MIN_WINTERS, Summary, by_outcome, interval
from tradewind.workflows.hindcast import caveats, resolve_target
from tradewind.workflows.outlook.forecasts import MEMBERS
from tradewind.workflows.outlook.numbers import plain
from tradewind.workflows.outlook.start import check_bases, start_of, status_of

MIN_YEARS, MAX_YEARS = MIN_WINTERS + 2, 2000
# The series that can give the default target, best first, and the index that each gives.
TARGETS = {"oni": "oni", "nino34": "nino34", "roni": "roni", "rnino34": "roni", "nino34_total": "nino34"}


@dataclass(frozen=True, repr=False)
class AnnualOutlook:
    """Next winter's odds, as `annual` returns them.

    Attributes
    ----------
    summary
        Every number and sentence of the page, as in ``annual.json``. Beside the ``odds`` and their 90%
        ``intervals``, it holds the ``climatology``, the odds from the ``index_alone``, the ``blend``
        forecast, the ``track_record``, and the signals and skill of the ``precursors``.

    Examples
    --------
    >>> import tradewind as tw
    >>> winter = tw.annual(tw.read("sample")[["nino34"]], as_of="2016-01")
    >>> winter.summary["winter"], winter.summary["case"]
    ('November 2016–January 2017', 'under way')
    """

    summary: dict[str, Any]

    @property
    def headline(self) -> str:
        """The winter and its odds, in words."""
        return self.summary["headline"]

    @property
    def odds(self) -> dict[str, float]:
        """The probabilities of ``la_nina``, ``neutral`` and ``el_nino``, from 0 to 1."""
        return self.summary["odds"]

    def __repr__(self) -> str:
        return f"<AnnualOutlook from {self.summary['init']}: {self.headline}>"

    def write(self, folder: str | Path) -> Path:
        """Write ``index.html`` and ``annual.json``.

        Parameters
        ----------
        folder
            The folder to write to.

        Returns
        -------
        pathlib.Path
            The page's path.
        """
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
    """Issue the odds of La Niña, neutral and El Niño for November–January, from the end of the year before.

    The odds are the shares of the earlier winters that followed the same state of the index and the same
    alarms from the precursors. From October on, they are for the winter that begins next year.

    Parameters
    ----------
    data
        At least 22 years of the ONI, RONI or Niño 3.4, any other indices for the ``blend`` forecast, and any
        precursors under their usual names. None takes the live catalogue.
    links, entropy, percolation
        That precursor under any name, as a ready series or as a raw daily or weekly field.
    as_of
        Reissue the outlook from the data before this month, such as ``"2014-01"``.
    out
        A folder for ``index.html`` and ``annual.json``.
    learn
        The years to learn thresholds on, such as ``"1950-1979"``. With None, each year learns on all the
        earlier ones.
    threshold
        A fixed threshold for link strength, in place of a learned one.
    rule
        Under ``"ii"`` an alarm lapses if the index reaches 0.5 K later that year; under ``"i"`` it stands.
    target
        The index in which episodes are counted. None takes the first at hand of ONI, Niño 3.4 and RONI.
    base
        The base period for the indices of a field, such as ``"1991-2020"``.
    mirror
        A folder or URL that stands in for the providers of catalogued data.
    seed
        The seed of the intervals, the surrogates and the ``blend`` forecast.
    progress
        A function that wraps long loops, to show their progress.

    Returns
    -------
    AnnualOutlook
        The odds, and everything else that the page shows.

    Raises
    ------
    InputError
        If the data lack a long enough index, or a setting does not suit the precursors given.

    References
    ----------
    Ludescher et al. (2025), "Climate network and complexity approach predict neutral ENSO event for 2025",
    arXiv:2502.00643.

    Examples
    --------
    With no precursor, the odds rest on the index alone.

    >>> import tradewind as tw
    >>> winter = tw.annual(tw.read("sample")[["nino34"]], as_of="2014-01")
    >>> winter.summary["case"], round(sum(winter.odds.values()), 3)
    ('index alone', 1.0)
    """
    asked, notes = None if as_of is None else timeline.parse_month(as_of), list[str]()
    model = Annual(rule.lower(), parse_years(learn) if learn else None, threshold)
    check_seed(seed)
    named = {"links": links, "entropy": entropy, "percolation": percolation}
    given = sources.flat([data, *named.values()])
    destinations.check_folder(out, destinations.OUTLOOKS["annual.json"], given, is_reissue=asked is not None)
    finder = PrecursorFinder(mirror, notes, seed, progress)
    index_data = finder.take_precursors(data, named)
    if model.learn and not {"links", "percolation"} & set(finder.candidates):
        raise InputError("--learn needs link strength or c2, which the data lack. Name one with --links.")
    if threshold is not None and "links" not in finder.candidates:
        raise InputError("--threshold is for link strength, which the data lack. Give it with --links.")
    if index_data is None:
        index_data = read_live(mirror=mirror, before=asked)
    elif base and isinstance(index_data, list):
        index_data = opened(index_data, mirror=mirror, base=base)
    inputs, read_notes = as_inputs(index_data, mirror=mirror, before=asked)
    label, target = _target(inputs, target)
    known = inputs.before(start_of(inputs, target, asked))
    check_bases(known)
    _check_length(known, target)

    issues, task = Issues.up_to(known, target), Task((target,), seed=seed)
    precursors = finder.series(issues)
    assessments = {kind: _assess(model, kind, each, issues, seed, notes) for kind, each in precursors.items()}
    history = Inputs({target: known[target]} | {SERIES[kind]: each for kind, each in precursors.items()})
    history = history.before(issues.inits[-1])
    fitted = model.fit(history, task)

    settings = {"as_of": asked and timeline.iso(asked), "learn": model.learn, "threshold": threshold}
    numbers = {
        "status": status_of(known.end, asked),
        "init": timeline.iso(known.end),
        "data_through": timeline.iso(history.end - 1),
        "made": f"{dt.datetime.now(dt.UTC):%Y-%m-%d}",
        "year": int(issues.years[-1]),
        "winter": timeline.period_in_words(int(issues.winter_starts[-1])),
        "index": {"title": indices.title_of(label), "newest": plain(issues.newest[-1])}
        | {key: str(known.attrs(target).get(key, "")) for key in ("source", "base_period")},
        **summary.of_odds(fitted, seed),
        "blend": _blend(known, label, int(issues.winter_starts[-1]), seed, notes),
        "track_record": summary.of_track_record(fitted, history, task),
        "precursors": assessments,
        "observed": summary.of_observations(issues),
        "notes": list(dict.fromkeys(notes + read_notes + caveats(known))),
        **provenance({}, {}),
        "settings": settings | {"rule": model.rule, "seed": seed},
        "inputs": origins(known) | origins({kind: each.attrs for kind, each in precursors.items()}),
    }
    issued = AnnualOutlook(wording.annual_in_words(numbers) | numbers)
    if out is not None:
        issued.write(out)
    return issued


def _target(data: Inputs, name: str | None) -> tuple[str, str]:
    """Return the index's name, and the series in which its episodes are counted."""
    if not (name := name or next((index for each, index in TARGETS.items() if each in data), None)):
        raise InputError(
            f"The data hold no ONI, RONI or Niño 3.4, only {', '.join(data)}. "
            "Add one, or say what a file holds, as in --data oni=FILE."
        )
    label, series = resolve_target(data, name, Task.window)
    if label not in set(indices.ENSO_TEMPERATURES) - {"mei"}:
        raise InputError(f"Episodes are counted in an El Niño temperature, not in {label}. Try oni or roni.")
    return label, label if label in data else series


def _check_length(known: Inputs, target: str) -> None:
    if not MIN_YEARS <= (years := len(known.months_known(target)) / 12) <= MAX_YEARS:
        raise ShortRecordError(
            f"{target} has {int(years)} years before {timeline.iso(known.end)}, and the odds need "
            f"from {MIN_YEARS} to {MAX_YEARS}. Give another record, such as the ONI from 1950."
        )


def _assess(
    model: Annual, kind: str, series: xr.DataArray, issues: Issues, seed: int, notes: list[str]
) -> Summary:
    """Summarise a precursor's record, and note the reason if it gives no forecast this year."""
    title, alarm = wording.PRECURSOR_TITLES[kind], model.alarm(kind, issues, series)
    if isinstance(alarm, alarms.ThresholdAlarm):
        _check_settings(alarm, series, title)
    assessment = summary.of_precursor(alarm, series, seed)
    if assessment["signal"] is None:
        last = timeline.months_of(series.dropna("time", how="all")["time"].values)[-1]
        reason = wording.why_no_forecast(kind)
        if last < issues.watched_until[-1] - 1:
            reason = f"its last value by then is for {timeline.in_words(last)}"
        notes.append(f"{title} gives no forecast: {reason}.")
    return assessment | {"title": title, "name": str(series.name), "source": series.attrs["source"]}


def _check_settings(alarm: alarms.ThresholdAlarm, series: xr.DataArray, title: str) -> None:
    low, high = float(series.min()), float(series.max())
    if alarm.threshold is not None and not low < alarm.threshold <= high:
        raise InputError(
            f"The threshold is {alarm.threshold:g}, but link strength runs from {low:.2f} to {high:.2f}. "
            "Leave it out, to have one learned."
        )
    if alarm.learning_years and not alarms.has_enough(alarm.labels(series.values)[-1]):
        raise ShortRecordError(
            f"{title} has too little to learn from in {'–'.join(map(str, alarm.learning_years))}. "
            f"Choose a period that ends before {alarm.issues.years[-1]}, "
            f"with {alarms.MIN_YEARS} of its years and {alarms.MIN_ONSETS} onsets."
        )


def _blend(known: Inputs, label: str, winter_start: int, seed: int, notes: list[str]) -> Summary:
    """Forecast the winter with ``blend``, from the monthly index if that is as recent as the seasonal."""
    monthly = indices.monthly_name(label)
    is_current = monthly in known.indices and known.end - 1 in known.months_known(monthly)
    series, lead = monthly if is_current else label, winter_start - known.end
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
