"""Finds an outlook's start, and estimates the months before it that late series lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data.products import Products
from tradewind.errors import InputError
from tradewind.forecast import Forecast
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.prepare import selection, sisters
from tradewind.prepare.sisters import Estimate
from tradewind.workflows.outlook.numbers import plain

SHORTEST_RECORD = selection.SHORTEST_RECORD + 72  # ten years to train on, and six for the track record
WEEKS_SHOWN = 26
HALF_WEEK = np.timedelta64(3, "D")  # from a week's middle day to its last
NO_HEAT_NOTE = (
    "The data hold no up-to-date heat content of the equatorial Pacific, which is El Niño's main predictor, "
    "so the forecast has less skill beyond the first seasons. Warm water volume (wwv) would supply it."
)


@dataclass(frozen=True)
class Start:
    """What is known at an outlook's start.

    Attributes
    ----------
    observed
        The observations before the start, for training, the track record and verification.
    history
        The same with the `estimates` filled in, only to forecast from.
    estimates
        Those of each late series.
    origins
        For each late series, the sisters that its estimate comes from.
    weeks
        The weekly Niño indices. A reissue has only the weeks that ended before its start.
    notes
        What a reader should know about these data.
    """

    observed: Inputs
    history: Inputs
    estimates: dict[str, Estimate]
    origins: dict[str, list[xr.DataArray]]
    weeks: dict[str, xr.DataArray]
    notes: list[str]

    @property
    def init(self) -> int:
        """The first month that is not observed."""
        return self.observed.end

    def widened(self, forecast: Forecast) -> Forecast:
        """Add the error of the estimates to a forecast that was made from `history`."""
        if not self.estimates:
            return forecast
        preprocessor = IndexPreprocessor.learn(self.observed, forecast.task)
        return forecast.widened(preprocessor.variance_from(self.estimates, self.init))

    def estimated(self) -> list[dict[str, Any]]:
        """The estimated months with their errors, as ``outlook.json`` gives them."""
        return [
            {
                "series": name,
                "title": indices.title_of(name),
                "units": self.observed.attrs(name).get("units", ""),
                "window": self.observed.window(name),
                "from": [
                    {"series": sister.name}
                    | {key: str(sister.attrs.get(key, "")) for key in ("source", "sha256", "credit")}
                    for sister in self.origins[name]
                ],
                "months": [
                    {"month": timeline.iso(month), "value": plain(value), "error": plain(error)}
                    for month, value, error in zip(each.months, each.values, each.errors, strict=True)
                ],
            }
            for name, each in self.estimates.items()
        ]

    def weekly(self) -> list[dict[str, Any]]:
        """The latest weekly values of the Niño indices, for display, as ``outlook.json`` gives them."""
        return [
            {
                "series": name,
                "title": indices.title_of(name),
                "source": weeks.attrs.get("source", ""),
                "units": weeks.attrs.get("units", ""),
                "weeks": [
                    {"date": str(day)[:10], "value": plain(value), "after_start": bool(is_later)}
                    for day, value, is_later in zip(
                        weeks["time"].values, weeks.values, _reaches(weeks, self.init), strict=True
                    )
                ][-WEEKS_SHOWN:],
            }
            for name, weeks in self.weeks.items()
            if weeks.size
        ]


def find_start(products: Products, targets: Sequence[str], asked: int | None) -> Start:
    """Start after the newest whole month in which the first target is observed or can be estimated."""
    data, headline = products.inputs, targets[0]
    selection.check_record(data, headline, SHORTEST_RECORD)
    pool = [*(data[name] for name in data.indices), *products.sisters]
    limit = timeline.this_month() if asked is None else asked
    newest, _ = _estimate(data.before(limit), headline, pool)
    init = start_of(data, headline, asked, newest)
    observed = data.before(init)
    selection.check_record(observed, headline, SHORTEST_RECORD)
    check_bases(observed)

    predictors = selection.choose_predictors(observed, [headline])[0]
    estimates, origins = {}, {}
    for name in dict.fromkeys([*targets, *predictors]):
        estimate, used = _estimate(observed, name, pool)
        if estimate is not None:
            estimates[name], origins[name] = estimate, used
    history = observed.with_series({name: _filled(observed, name, each) for name, each in estimates.items()})
    notes = [_estimate_note(observed, name, each, origins[name]) for name, each in estimates.items()]
    if asked is None:
        notes += _unused_sister_notes(headline, products.sisters, init, limit)
    is_enso = any(sisters.are_related(headline, name) for name in ("nino34", "nino12"))
    if is_enso and selection.series_for(indices.HEAT_CONTENTS, predictors) is None:
        notes.insert(0, NO_HEAT_NOTE)
    weeks = products.weekly
    if asked is not None:
        weeks = {name: each[~_reaches(each, init)] for name, each in weeks.items()}
    return Start(observed, history, estimates, origins, weeks, notes)


def start_of(data: Inputs, series: str, asked: int | None, estimate: Estimate | None = None) -> int:
    """The month after the series' last value or its ``estimate``; or the one ``asked`` for, if it can be."""
    selection.check_record(data, series, SHORTEST_RECORD)
    known = np.union1d(data.months_known(series), estimate.months if estimate else []).astype(int)
    latest = int(known[-1]) + 1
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
    earlier = known[known < asked]
    if len(earlier) and earlier[-1] < asked - 1 - selection.STALE_AFTER:
        raise InputError(
            f"{series} has no value from {timeline.in_words(earlier[-1] + 1)} to the start, "
            f"{timeline.iso(asked)}. Fill that gap, or give --as-of {timeline.iso(earlier[-1] + 1)}."
        )
    return asked


def status_of(init: int, asked: int | None) -> str:
    return "reissued" if asked is not None else "current" if init >= timeline.this_month() - 1 else "old"


def check_bases(history: Inputs) -> None:
    for name in history:
        if history.attrs(name).get("base_end", 0) >= timeline.year_of(history.end):
            raise InputError(
                f"The base period of {name} reaches past the start, {timeline.iso(history.end)}. "
                f"Choose one that ends by {timeline.year_of(history.end) - 1}."
            )


def _estimate(
    observed: Inputs, name: str, pool: Sequence[xr.DataArray]
) -> tuple[Estimate | None, list[xr.DataArray]]:
    """The estimate of the months that a series lacks before the start, and the sisters that it comes from."""
    known = observed.months_known(name)
    if not len(known) or known[-1] == observed.end - 1:
        return None, []
    related = [each for each in pool if sisters.are_related(name, str(each.name))]
    records = [Inputs({each.name: each}).before(observed.end) for each in related]
    estimate = sisters.estimate(observed.only([name]), records)
    return estimate, [related[k] for k in estimate.sisters] if estimate else []


def _filled(observed: Inputs, name: str, estimate: Estimate) -> xr.DataArray:
    """The series with its estimates, and an attribute that says where they begin."""
    stamps = timeline.first_days(estimate.months - timeline.months_after_stamp(observed.window(name)))
    series = observed[name].dropna("time")
    times = np.concatenate([timeline.first_days(timeline.months_of(series["time"].values)), stamps])
    attrs = series.attrs | {"first_estimated": int(estimate.months[0])}
    return xr.DataArray(np.append(series.values, estimate.values), {"time": times}, "time", name, attrs)


def _estimate_note(observed: Inputs, name: str, estimate: Estimate, used: Sequence[xr.DataArray]) -> str:
    first, attrs = int(estimate.months[0]), observed.attrs(name)
    period = timeline.period_in_words(first, len(estimate.months))
    if observed.window(name) > 1:
        period = f"the seasons that end in {period}"
    origins = ", ".join(map(_described, used))
    error = f"{estimate.errors.max():.2g} {attrs.get('units', '')}".strip()
    return (
        f"{indices.title_of(name)} stops in {timeline.in_words(first - 1)}. It is estimated for {period}, "
        f"with a standard error of up to {error} that the forecast allows for, from {origins}."
    )


def _unused_sister_notes(headline: str, others: Sequence[xr.DataArray], init: int, limit: int) -> list[str]:
    """Say why a product that is newer than the start did not move it."""
    ends = [(each, min(Inputs({each.name: each}).end, limit)) for each in others]
    return [
        f"{_described(each)} runs to {timeline.in_words(end - 1)}, but cannot estimate "
        f"{indices.title_of(headline)} that far. It must follow that index closely, and overlap it for ten "
        "years up to its last months."
        for each, end in ends
        if end > init and sisters.are_related(headline, str(each.name))
    ]


def _described(series: xr.DataArray) -> str:
    return f"{indices.title_of(str(series.name))} in {series.attrs.get('source', 'memory')}"


def _reaches(weeks: xr.DataArray, month: int) -> np.ndarray:
    """Which weeks have a day in that month or later."""
    return timeline.months_of(weeks["time"].values + HALF_WEEK) >= month
