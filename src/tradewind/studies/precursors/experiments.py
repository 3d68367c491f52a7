"""The measurements behind the precursors study. Each is None where its data are not at hand."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.signal import lfilter

from tradewind import precursors, timeline
from tradewind.data import daily
from tradewind.data.history import Data, as_inputs
from tradewind.evaluate.scores import ContingencyTable, correlation
from tradewind.inputs import Inputs
from tradewind.precursors.forecast import alarms, odds
from tradewind.precursors.forecast.issues import Issues
from tradewind.precursors.forecast.magnitude import EntropyAlarm
from tradewind.precursors.forecast.model import Annual, Predictors
from tradewind.precursors.series import nodes
from tradewind.precursors.series.link_strength import LagWindows, link_means
from tradewind.precursors.series.links import PACIFIC, in_papers_basin
from tradewind.prepare.episodes import Seasons
from tradewind.report import Summary
from tradewind.studies.measures import correlation_gain
from tradewind.studies.precursors import skill
from tradewind.studies.precursors.verdicts import ATTRIBUTES, NCEP, NO_ONSET_RIGHT
from tradewind.studies.request import StudyRequest
from tradewind.timeline import Floats
from tradewind.workflows.annual import summary
from tradewind.workflows.annual.summary import by_outcome
from tradewind.workflows.hindcast import hindcast
from tradewind.workflows.simulate.run import simulate
from tradewind.workflows.verify import compare

# Inputs from the paper, which cannot be recomputed without the reanalyses.
THRESHOLD, AUTUMN_2024 = 2.82, -0.4
CPC_JANUARY_2025 = (0.35, 0.44, 0.21)
LEARNING, ISSUED = (1950, 1979), timeline.month_of(2025)
LAGS = np.arange(25)
PREDICTORS = (*ATTRIBUTES, "cross_clustering", "connectivity", "link_strength", "entropy", "h_west")
YEARS, QUICK_YEARS, SHOWN_YEARS = 400, 100, 25  # of simulation


def measure(request: StudyRequest) -> Summary:
    """The result of each experiment, under its name."""
    vintages, grid = _oni_vintages(request), nodes.lattice(PACIFIC, 7.5)
    return {
        "nodes": {"points": grid, "is_basin": in_papers_basin(*grid.T)},
        "links": links(request, vintages) if vintages else None,
        "entropy": entropy(request, _papers_oni(vintages)) if vintages else None,
        "odds": odds_for_2025(vintages, request.seed) if vintages else None,
        "c2": c2(request, _papers_oni(vintages)) if vintages else None,
        "buoys": request.load(lambda source: buoys(source, request.seed), "tao*daily*.nc"),
        "persistence": persistence(request.seed),
        "simulation": simulation(request),
    }


def links(request: StudyRequest, vintages: dict[str, Seasons]) -> Summary | None:
    """The alarms of link strength under each rule, and the threshold that each vintage would teach."""
    if (series := _link_strength(request)) is None:
        return None
    series = alarms.at_check_dates(series)
    months, values = timeline.months_of(series["time"].values), series.values
    issues = Issues(_papers_oni(vintages), np.arange(1950, min(timeline.year_of(months[-1]), 2024) + 1))
    alarm = alarms.ThresholdAlarm(issues, series["time"].values, series.attrs["step_days"])
    labels = {"title": "Link strength", "name": "S", "source": series.attrs["source"]}
    records, learned, grid = {}, {}, alarm.candidates(values)
    for rule in alarms.RULES:
        for key, learning_years in ((rule, None), (f"later_{rule}", (1950, 1980))):
            published = replace(alarm, rule=rule, learning_years=learning_years, threshold=THRESHOLD)
            records[key] = summary.of_precursor(published, series, request.seed) | labels
        records[f"skill_{rule}"] = skill.alarm_skill(published, values, request.seed)
    for name, seasons in vintages.items():
        learner = replace(alarm.rule_i, issues=Issues(seasons, issues.years), learning_years=LEARNING)
        learned[name] = alarms.best_intervals(learner.alarms(values, grid), learner.labels(values), grid)[-1]
    # The authors forecast in real time from 2011, and changed to rule ii in 2022.
    signals = np.where(issues.years < 2022, *(np.array(records[r]["signals"], float) for r in alarms.RULES))
    onset_years, offsets = issues.years[issues.onsets == 1] + 1, np.arange(-24, 24)
    composite = [np.nanmean(values[np.isin(months - k, timeline.month_of(onset_years))]) for k in offsets]
    return records | {
        "source": labels["source"],
        "observed": summary.of_observations(issues),
        "learned": learned,
        "real_time": ContingencyTable.of(signals, np.where(issues.years >= 2011, issues.onsets, np.nan)),
        "around_onsets": skill.around_onsets(values, months, onset_years),
        "composite": xr.DataArray(composite, {"month": offsets}, attrs={"mean": float(np.nanmean(values))}),
    }


def entropy(request: StudyRequest, oni: Seasons) -> Summary | None:
    """The entropy's alarms and magnitudes, from ERA5."""
    era5 = _yearly_files(request, "era5*.nc", "era5-daily")
    series = request.first_usable(era5, lambda source: precursors.entropy(source, years=(1979, 2024)))
    if series is None:
        return None
    issues = Issues(oni, np.arange(1979, 2025))
    record = summary.of_precursor(EntropyAlarm(issues), series["entropy"], request.seed)
    return record | {
        "source": "ERA5",
        "observed": summary.of_observations(issues),
        "is_quiet": issues.is_quiet,
    }


def odds_for_2025(vintages: dict[str, Seasons], seed: int) -> Summary:
    """The paper's odds, and La Niña's share of them by each vintage of the ONI."""
    years, fits = np.arange(1950, 2025), {}
    for name, seasons in vintages.items():
        fits[name] = Annual().fit_predictors(Predictors("oni", Issues(seasons.before(ISSUED), years, 0), {}))
    la_nina = {name: float(fitted.la_nina.probability(AUTUMN_2024)) for name, fitted in fits.items()}
    name, fitted = next(iter(fits.items()))
    analogues = replace(fitted.analogues(fitted.training), autumn=AUTUMN_2024, is_quiet=True)
    # The paper rounds their mean before it multiplies; without that, neutral is 69.7%.
    combined = odds.three_odds(1 - np.round(np.mean(NO_ONSET_RIGHT), 3), la_nina[name])
    return {
        "vintage": name,
        "cooling": summary.of_la_nina(fitted.training.issues, analogues, seed),
        "by_vintage": la_nina,
        "odds": by_outcome(combined),
        "climatology": by_outcome(analogues.climatology()),
        "CPC, for ASO": {"odds": by_outcome(CPC_JANUARY_2025)},
        "outcome": list(vintages.values())[-1].winters(np.array([2025]))[0],
    }


def c2(request: StudyRequest, oni: Seasons) -> Summary | None:
    """Each product's c2, and the warm water volume in the same months, against the later ONI."""
    if (volume := request.load(_inputs, "wwv_monthly*", "wwv")) is None:
        return None
    products = {}
    for source, series in request.usable(request.sources("c2*.csv"), _inputs):
        months = np.intersect1d(series.months_known("c2"), volume.months_known("wwv"))
        pair = {name: data.table([name]).at(months) for name, data in (("c2", series), ("wwv", volume))}
        later, years = oni.at(months[:, None] + LAGS), timeline.year_of(months)
        products[Path(source).stem] = {
            "by_lag": {name: correlation(values, later) for name, values in pair.items()},
            "lead": skill.correlation_lead(pair["c2"][:, 0], pair["wwv"][:, 0], later[:, 12], years),
        }
    return products or None


def buoys(source: str, seed: int) -> Summary:
    """Link strength and entropy of the TAO buoys from 1992, when the array was complete."""
    complete = {"time": slice("1992", None)}
    links = precursors.links(source, surrogate=True, seed=seed).sel(complete)
    excess = links["link_strength"] - links["uncoupled_link_strength"]
    return {
        "links": links,
        "entropy": precursors.entropy(source)["entropy"].sel(complete),
        "excess": skill.mean_over_years(excess.values, excess["time"].dt.year.values),
    }


def persistence(seed: int) -> xr.DataArray:
    """S of independent first-order autoregressions."""
    memories, noise = [0, 0.5, 0.8, 0.9, 0.95, 0.98], np.random.default_rng(seed).normal(size=(4715, 207))
    is_basin, is_usable, windows = np.arange(207) < 14, np.ones((11, 207), bool), LagWindows(every=365)
    series = (lfilter([1], [1, -memory], noise, axis=0)[500:] for memory in memories)
    strengths = [link_means(each, is_basin, is_usable, windows)[:, 0].mean() for each in series]
    return xr.DataArray(strengths, {"memory": memories})


def simulation(request: StudyRequest) -> Summary:
    """What each attribute of a noisy Zebiak–Cane run adds to a linear forecast, and adds to a placebo."""
    years, progress = QUICK_YEARS if request.quick else YEARS, request.progress
    run = simulate(years, noise=True, drag=0.85, seed=request.seed, fields=["sst", "thermocline", "u_wind"])
    run = run.isel(member=0, drop=True)
    percolation = partial(precursors.percolation, run, progress=progress)
    joint = percolation(variable="sst", second_variable="u_wind", threshold=0.8)
    series = [
        run[["nino3", "h_west"]],
        percolation(variable="thermocline", threshold=0.99),
        joint[["cross_clustering", "connectivity"]],
        precursors.links(run, variable="sst", own_nodes=True, every=30, progress=progress),
        precursors.entropy(run, variable="sst"),
    ]
    record, start = _inputs(series), timeline.iso(timeline.month_of(years // 2))

    def forecasts(label: str, data: Inputs) -> xr.Dataset:
        return hindcast({label: "linear"}, data, "nino3", start=start, leads=11, members=2)

    def gains_over(baseline: Inputs, candidates: dict[str, xr.DataArray]) -> dict[str, Floats]:
        alone, gains = forecasts("alone", baseline), {}
        for name, values in candidates.items():
            helped = forecasts(name, Inputs({**baseline, name: values}))
            gains[name] = correlation_gain(compare([helped, alone], nino3, name, "alone", block=48))
        return gains

    nino3, predictors = Inputs({"nino3": record["nino3"]}), {name: record[name] for name in PREDICTORS}
    placebo = {"past_year": record["nino3"].rolling(time=12).mean()}
    levels, field = 1 - np.geomspace(1e-4, 0.2, 24), run["thermocline"].isel(time=slice(-36 * 30, None))
    sweep = [precursors.percolation(field, threshold=level, every=365).mean() for level in levels]
    return {
        "years": years,
        "gains": gains_over(nino3, predictors),
        "placebo_gain": gains_over(nino3, placebo)["past_year"],
        "gains_over_placebo": gains_over(Inputs({**nino3, **placebo}), predictors),
        "record": xr.Dataset(dict(record)).tail(time=12 * SHOWN_YEARS),
        "sweep": xr.concat(sweep, "threshold").assign_coords(threshold=levels),
    }


def _inputs(source: Data) -> Inputs:
    return as_inputs(source)[0]


def _oni_vintages(request: StudyRequest) -> dict[str, Seasons]:
    """Each table of the ONI that reaches 2023, from the oldest to the newest."""
    files = request.sources("oni_table*.txt") + request.sources("oni.ascii*.txt", "oni")
    tables = request.usable(files, lambda source: Seasons.of(_inputs(source), "oni"))
    vintages = {Path(source).name: oni for source, oni in tables if _reaches(oni, timeline.month_of(2024))}
    return dict(sorted(vintages.items(), key=lambda vintage: len(vintage[1].values)))


def _papers_oni(vintages: dict[str, Seasons]) -> Seasons:
    """The oldest table that was whole when the paper was written, or else the newest."""
    return next((oni for oni in vintages.values() if _reaches(oni, ISSUED)), list(vintages.values())[-1])


def _reaches(oni: Seasons, month: int) -> bool:
    return oni.first + len(oni.values) >= month


def _link_strength(request: StudyRequest) -> xr.DataArray | None:
    """Computed from the reanalysis, or else read from a table."""
    ncep = _yearly_files(request, "air.sig995.*.nc", "ncep-daily")
    if links := request.first_usable(ncep, partial(precursors.links, progress=request.progress)):
        return links["link_strength"].assign_attrs(source=NCEP)
    table = request.load(lambda source: daily.open_dated(source, None, []), "link_strength*daily*.csv")
    return list(table.values())[-1] if table else None


def _yearly_files(request: StudyRequest, pattern: str, catalogued: str) -> list[str]:
    """Find a record that has a file for each year, as one pattern that covers them all."""
    sources = request.sources(pattern, catalogued)
    return [str(Path(sources[0]).with_name(pattern))] if sources and request.folder else sources
