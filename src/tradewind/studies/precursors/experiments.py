"""The measurements behind the precursors study. Each is None where its data are not at hand."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import precursors, timeline
from tradewind.data import daily
from tradewind.data.history import as_inputs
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
from tradewind.studies.measures import correlation_gain
from tradewind.studies.request import StudyRequest
from tradewind.workflows.annual import summary
from tradewind.workflows.annual.summary import Summary, by_outcome
from tradewind.workflows.hindcast import hindcast
from tradewind.workflows.simulate.run import simulate
from tradewind.workflows.verify import compare

# Inputs from the paper, which cannot be recomputed without the reanalyses.
THRESHOLD, AUTUMN_2024, NO_ONSET_RIGHT = 2.82, -0.4, (31 / 34, 11 / 12)
CPC_JANUARY_2025 = (0.35, 0.44, 0.21)
LEARNING, ISSUED = (1950, 1979), timeline.month_of(2025)
ATTRIBUTES = (
    "c2",
    "largest_jump",
    "zonal_skewness",
    "cross_clustering",
    "connectivity",
    "link_strength",
    "entropy",
)
LAGS = np.arange(25)
YEARS, QUICK_YEARS = 400, 100  # of simulation


def measure(request: StudyRequest) -> Summary:
    """Run every experiment for which the request has data."""
    return PrecursorExperiments(request).results()


@dataclass
class PrecursorExperiments:
    """The experiments, which share the vintages of the ONI."""

    request: StudyRequest

    def results(self) -> Summary:
        has_oni = bool(self.vintages)
        grid = nodes.lattice(PACIFIC, 7.5)
        return {
            "nodes": {"points": grid, "is_basin": in_papers_basin(*grid.T)},
            "links": self.links() if has_oni else None,
            "entropy": self.entropy() if has_oni else None,
            "odds": self.odds() if has_oni else None,
            "c2": self.c2() if has_oni else None,
            "buoys": self.request.first_usable(self.request.sources("tao*daily*.nc"), self.buoys),
            "persistence": self.persistence(),
            "simulation": self.simulation(),
        }

    @cached_property
    def vintages(self) -> dict[str, Seasons]:
        """Each table of the ONI that reaches 2023, from the oldest to the newest."""
        found = {}
        for source in self.request.sources("oni_table*.txt") + self.request.sources("oni.ascii*.txt", "oni"):
            seasons = self.request.first_usable([source], lambda name: Seasons.of(as_inputs(name)[0], "oni"))
            if seasons is not None and seasons.first + len(seasons.values) >= timeline.month_of(2024):
                found[Path(source).name] = seasons
        return dict(sorted(found.items(), key=lambda item: len(item[1].values)))

    @cached_property
    def oni(self) -> Seasons:
        """The oldest table that was whole when the paper was written."""
        whole = (each for each in self.vintages.values() if each.first + len(each.values) >= ISSUED)
        return next(whole, list(self.vintages.values())[-1])

    def _yearly(self, pattern: str, catalogued: str) -> list[str]:
        """Find a record that has a file for each year, as one pattern that covers them all."""
        found = self.request.sources(pattern, catalogued)
        return [str(Path(found[0]).with_name(pattern))] if found and self.request.folder else found

    def links(self) -> Summary | None:
        """The alarms of link strength under each rule, and the threshold that each vintage would teach."""
        series = self.request.first_usable(
            self._yearly("air.sig995.*.nc", "ncep-daily"),
            lambda source: precursors.links(source, progress=self.request.progress)[
                "link_strength"
            ].assign_attrs(source="NCEP/NCAR Reanalysis 1"),
        )
        if series is None:
            ready = self.request.sources("link_strength*daily*.csv")
            series = self.request.first_usable(
                ready, lambda source: list(daily.open_dated(source, None, []).values())[-1]
            )
        if series is None:
            return None
        series = alarms.at_check_dates(series)
        months, values = timeline.months_of(series["time"].values), series.values
        issues = Issues(self.oni, np.arange(1950, min(timeline.year_of(months[-1]), 2024) + 1))
        alarm = alarms.ThresholdAlarm(issues, series["time"].values, series.attrs["step_days"])
        found: Summary = {"source": series.attrs["source"], "observed": summary.of_observations(issues)}
        labels = {"title": "Link strength", "name": "S", "source": found["source"]}
        for rule in alarms.RULES:
            for key, learning_years in ((rule, None), (f"later_{rule}", (1950, 1980))):
                published = replace(alarm, rule=rule, learning_years=learning_years, threshold=THRESHOLD)
                found[key] = summary.of_precursor(published, series, self.request.seed) | labels
        grid, found["learned"] = alarm.candidates(values), {}
        for name, seasons in self.vintages.items():
            learner = replace(alarm.rule_i, issues=Issues(seasons, issues.years), learning_years=LEARNING)
            best = alarms.best_intervals(learner.alarms(values, grid), learner.labels(values), grid)
            found["learned"][name] = best[-1]
        # The authors forecast in real time from 2011, and changed to rule ii in 2022.
        signals = np.where(issues.years < 2022, *(np.array(found[r]["signals"], float) for r in alarms.RULES))
        found["real_time"] = ContingencyTable.of(
            signals, np.where(issues.years >= 2011, issues.onsets, np.nan)
        )
        onset_years, offsets = timeline.month_of(issues.years[issues.onsets == 1] + 1), np.arange(-24, 24)
        found["composite"] = xr.DataArray(
            [np.nanmean(values[np.isin(months - offset, onset_years)]) for offset in offsets],
            {"month": offsets},
        ).assign_attrs(mean=float(np.nanmean(values)))
        return found

    def entropy(self) -> Summary | None:
        """The entropy's alarms and magnitudes, from ERA5."""
        series = self.request.first_usable(
            self._yearly("era5*.nc", "era5-daily"),
            lambda source: precursors.entropy(source, years=(1979, 2024)),
        )
        if series is None:
            return None
        issues = Issues(self.oni, np.arange(1979, 2025))
        record = summary.of_precursor(EntropyAlarm(issues), series["entropy"], self.request.seed)
        return record | {
            "source": "ERA5",
            "observed": summary.of_observations(issues),
            "is_quiet": issues.is_quiet,
        }

    def odds(self) -> Summary:
        """The paper's odds for 2025, and La Niña's share of them by each vintage of the ONI."""
        years, fits = np.arange(1950, 2025), {}
        for name, seasons in self.vintages.items():
            fits[name] = Annual().fit_predictors(
                Predictors("oni", Issues(seasons.before(ISSUED), years, 0), {})
            )
        la_nina = {name: float(fitted.la_nina.probability(AUTUMN_2024)) for name, fitted in fits.items()}
        name, fitted = next(iter(fits.items()))
        analogues = replace(fitted.analogues(fitted.training), autumn=AUTUMN_2024, is_quiet=True)
        # The paper rounds their mean before it multiplies; without that, neutral is 69.7%.
        combined = odds.three_odds(1 - np.round(np.mean(NO_ONSET_RIGHT), 3), la_nina[name])
        return {
            "vintage": name,
            "cooling": summary.of_la_nina(fitted.training.issues, analogues, self.request.seed),
            "by_vintage": la_nina,
            "odds": by_outcome(combined),
            "climatology": by_outcome(analogues.climatology()),
            "CPC, for ASO": {"odds": by_outcome(CPC_JANUARY_2025)},
            "outcome": list(self.vintages.values())[-1].winters(np.array([2025]))[0],
        }

    def c2(self) -> dict[str, Summary] | None:
        """Each product's c2, and the warm water volume in the same months, against the later ONI."""
        volume = self.request.first_usable(
            self.request.sources("wwv_monthly*", "wwv"), lambda source: as_inputs(source)[0]
        )
        found = {}
        for source in self.request.sources("c2*.csv"):
            if volume is not None and (
                series := self.request.first_usable([source], lambda name: as_inputs(name)[0])
            ):
                months = np.intersect1d(series.months_known("c2"), volume.months_known("wwv"))
                found[Path(source).stem] = {
                    name: correlation(data.table([name]).at(months), self.oni.at(months[:, None] + LAGS))
                    for name, data in (("c2", series), ("wwv", volume))
                }
        return found or None

    def buoys(self, source: str) -> Summary:
        """Link strength and entropy of the TAO buoys from 1992, when the array was complete."""
        links = precursors.links(source, surrogate=True, seed=self.request.seed).sel(time=slice("1992", None))
        entropy = precursors.entropy(source)["entropy"].sel(time=slice("1992", None))
        return {
            "links": links,
            "entropy": entropy,
            "coupling": float(
                correlation(links["link_strength"].values, links["uncoupled_link_strength"].values)
            ),
        }

    def persistence(self) -> xr.DataArray:
        """S of independent first-order autoregressions."""
        from scipy.signal import lfilter

        memories = [0, 0.5, 0.8, 0.9, 0.95, 0.98]
        noise = np.random.default_rng(self.request.seed).normal(size=(4715, 207))
        is_basin, is_usable = np.arange(207) < 14, np.ones((11, 207), bool)
        strengths = [
            link_means(
                lfilter([1], [1, -memory], noise, axis=0)[500:], is_basin, is_usable, LagWindows(every=365)
            )[:, 0].mean()
            for memory in memories
        ]
        return xr.DataArray(strengths, {"memory": memories})

    def simulation(self) -> Summary:
        """What each attribute of a noisy Zebiak–Cane run adds to a linear forecast from Niño 3 alone."""
        years = QUICK_YEARS if self.request.quick else YEARS
        run = simulate(
            years, noise=True, drag=0.85, seed=self.request.seed, fields=["sst", "thermocline", "u_wind"]
        )
        run = run.isel(member=0, drop=True)
        joint = precursors.percolation(
            run, variable="sst", second_variable="u_wind", threshold=0.8, progress=self.request.progress
        )
        series = [
            run[["nino3", "h_west"]],
            precursors.percolation(
                run, variable="thermocline", threshold=0.99, progress=self.request.progress
            ),
            joint[["cross_clustering", "connectivity"]],
            precursors.links(run, variable="sst", own_nodes=True, every=30, progress=self.request.progress),
            precursors.entropy(run, variable="sst"),
        ]
        record, start = as_inputs(series)[0], timeline.iso(timeline.month_of(years // 2))

        def forecasts(*names: str) -> xr.Dataset:
            data = Inputs({name: record[name] for name in ("nino3", *names)})
            return hindcast(
                {" ".join(names) or "alone": "linear"}, data, "nino3", start=start, leads=11, members=2
            )

        alone, gains = forecasts(), {}
        for name in (*ATTRIBUTES, "h_west"):
            paired = compare(
                [forecasts(name), alone], Inputs({"nino3": record["nino3"]}), name, "alone", block=48
            )
            gains[name] = correlation_gain(paired)
        levels, field = 1 - np.geomspace(1e-4, 0.2, 24), run["thermocline"].isel(time=slice(-36 * 30, None))
        sweep = [precursors.percolation(field, threshold=level, every=365).mean() for level in levels]
        return {
            "years": years,
            "gains": gains,
            "record": xr.Dataset(dict(record)).isel(time=slice(-12 * 25, None)),
            "sweep": xr.concat(sweep, "threshold").assign_coords(threshold=levels),
        }
