"""The measurements behind the precursors study. Each is None where its data are not at hand."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import precursors, timeline
from tradewind.data import daily
from tradewind.data.history import as_inputs
from tradewind.inputs import Inputs
from tradewind.precursors.forecast import alarms, odds
from tradewind.precursors.forecast.hindcast import AnnualHindcast
from tradewind.precursors.forecast.significance import ContingencyTable
from tradewind.precursors.series import nodes
from tradewind.precursors.series.link_strength import Windows, link_means
from tradewind.precursors.series.links import PACIFIC, in_papers_basin
from tradewind.prepare.episodes import Seasons
from tradewind.runtime.progress import Progress
from tradewind.studies.measures import correlation, correlation_gain
from tradewind.studies.shelf import Shelf
from tradewind.workflows.annual.summary import Digest, by_outcome, cooling, crossing, observed, regression
from tradewind.workflows.hindcast import hindcast
from tradewind.workflows.simulate.run import simulate
from tradewind.workflows.verify import compare

# Inputs from the paper, which cannot be recomputed without the reanalyses.
THRESHOLD, AUTUMN_2024, NO_ONSET_RIGHT = 2.82, -0.4, (31 / 34, 11 / 12)
CPC_JANUARY_2025 = (0.35, 0.44, 0.21)
LEARNING, ISSUED = (1950, 1979), 12 * 2025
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


@dataclass
class Experiments:
    shelf: Shelf
    quick: bool
    seed: int
    progress: Progress | None

    def results(self) -> Digest:
        has_oni = bool(self.vintages)
        grid = nodes.lattice(PACIFIC, 7.5)
        return {
            "nodes": {"points": grid, "is_basin": in_papers_basin(*grid.T)},
            "links": self.links() if has_oni else None,
            "entropy": self.entropy() if has_oni else None,
            "odds": self.odds() if has_oni else None,
            "c2": self.c2() if has_oni else None,
            "buoys": self.shelf.first(self.shelf.sources("tao*daily*.nc"), self.buoys),
            "persistence": self.persistence(),
            "simulation": self.simulation(),
        }

    @cached_property
    def vintages(self) -> dict[str, Seasons]:
        """Each table of the ONI that reaches 2023, from the oldest to the newest."""
        found = {}
        for source in self.shelf.sources("oni_table*.txt") + self.shelf.sources("oni.ascii*.txt", "oni"):
            seasons = self.shelf.first([source], lambda name: Seasons.of(as_inputs(name)[0], "oni"))
            if seasons is not None and seasons.first + len(seasons.values) >= 12 * 2024:
                found[Path(source).name] = seasons
        return dict(sorted(found.items(), key=lambda item: len(item[1].values)))

    @cached_property
    def oni(self) -> Seasons:
        """The oldest table that was whole when the paper was written."""
        whole = (each for each in self.vintages.values() if each.first + len(each.values) >= ISSUED)
        return next(whole, list(self.vintages.values())[-1])

    def _yearly(self, pattern: str, catalogued: str) -> list[str]:
        found = self.shelf.sources(pattern, catalogued)
        return [str(Path(found[0]).with_name(pattern))] if found and self.shelf.folder else found

    def links(self) -> Digest | None:
        series = self.shelf.first(
            self._yearly("air.sig995.*.nc", "ncep-daily"),
            lambda source: precursors.links(source, progress=self.progress)["link_strength"].assign_attrs(
                source="NCEP/NCAR Reanalysis 1"
            ),
        )
        if series is None:
            ready = self.shelf.sources("link_strength*daily*.csv")
            series = self.shelf.first(
                ready, lambda source: list(daily.open_dated(source, None, []).values())[-1]
            )
        if series is None:
            return None
        series = series[alarms.thinned(series["time"].values, series.values)]
        dates, values = series["time"].values, series.values
        replay = AnnualHindcast(self.oni, np.arange(1950, min(timeline.months_of(dates)[-1] // 12, 2024) + 1))
        found: Digest = {"source": series.attrs["source"], "observed": observed(replay)}
        named = {"title": "Link strength", "name": "S", "source": found["source"]}
        for rule in alarms.RULES:
            whole = alarms.Crossing(replay, dates, rule, fixed=THRESHOLD)
            found[rule] = crossing(whole, values, None, self.seed)[1] | named
            later = alarms.Crossing(replay, dates, rule, (1950, 1980), THRESHOLD)
            found[f"later_{rule}"] = crossing(later, values, None, self.seed)[1] | named
        grid, found["learned"] = later.candidates(values), {}
        for name, seasons in self.vintages.items():
            learner = alarms.Crossing(AnnualHindcast(seasons, replay.years), dates, "i", LEARNING)
            found["learned"][name] = alarms.best_intervals(
                learner.lessons(values), learner.alarms(values, grid), grid
            )[-1]
        is_real_time = replay.years >= 2011
        said = np.where(
            replay.years < 2022, *(np.array(found[rule]["signals"], dtype=float) for rule in alarms.RULES)
        )
        found["real_time"] = ContingencyTable.of(said[is_real_time], replay.onsets[is_real_time])
        months, onsets = timeline.months_of(dates), replay.years[replay.onsets == 1] + 1
        offsets = np.arange(-24, 24)
        found["composite"] = xr.DataArray(
            [np.nanmean(values[np.isin(months - offset, 12 * onsets)]) for offset in offsets],
            {"month": offsets},
        ).assign_attrs(mean=float(np.nanmean(values)))
        return found

    def entropy(self) -> Digest | None:
        series = self.shelf.first(
            self._yearly("era5*.nc", "era5-daily"),
            lambda source: precursors.entropy(source, years=(1979, 2024)),
        )
        if series is None:
            return None
        replay = AnnualHindcast(self.oni, np.arange(1979, 2025))
        digest = regression(replay, series["entropy"], None, self.seed)[1]
        return digest | {
            "source": "ERA5",
            "observed": observed(replay),
            "is_quiet": replay.is_quiet,
        }

    def odds(self) -> Digest:
        years, by_vintage = np.arange(1950, 2024), {}
        for name, seasons in self.vintages.items():
            known = seasons.before(ISSUED)
            by_vintage[name] = odds.LaNinaLogit.fit(known.at(12 * years + 10), known.winters(years + 1))
        name, seasons = next(iter(self.vintages.items()))
        replay = AnnualHindcast(seasons.before(ISSUED), np.arange(1950, 2025), 0)
        evidence = odds.Evidence(replay, len(replay.years) - 1, {})
        evidence.autumn, evidence.is_quiet = AUTUMN_2024, True
        # The paper rounds their mean before it multiplies; without that, neutral is 69.7%.
        combined = odds.split(1 - np.round(np.mean(NO_ONSET_RIGHT), 3), evidence.cooling.chance(AUTUMN_2024))
        return {
            "vintage": name,
            "cooling": cooling(replay, evidence, self.seed),
            "by_vintage": {name: float(fitted.chance(AUTUMN_2024)) for name, fitted in by_vintage.items()},
            "odds": by_outcome(combined),
            "climatology": by_outcome(evidence.climatology()),
            "CPC, for ASO": {"odds": by_outcome(CPC_JANUARY_2025)},
            "outcome": list(self.vintages.values())[-1].winters(np.array([2025]))[0],
        }

    def c2(self) -> dict[str, Digest] | None:
        """Each product's c2, and the warm water volume in the same months, against the later ONI."""
        volume = self.shelf.first(
            self.shelf.sources("wwv_monthly*", "wwv"), lambda source: as_inputs(source)[0]
        )
        found = {}
        for source in self.shelf.sources("c2*.csv"):
            if volume is not None and (series := self.shelf.first([source], lambda name: as_inputs(name)[0])):
                months = np.intersect1d(series.months_known("c2"), volume.months_known("wwv"))
                found[Path(source).stem] = {
                    name: correlation(held.table([name]).at(months), self.oni.at(months[:, None] + LAGS))
                    for name, held in (("c2", series), ("wwv", volume))
                }
        return found or None

    def buoys(self, source: str) -> Digest:
        """From 1992, when the array was complete."""
        links = precursors.links(source, surrogate=True, seed=self.seed).sel(time=slice("1992", None))
        entropy = precursors.entropy(source)["entropy"].sel(time=slice("1992", None))
        return {
            "links": links,
            "entropy": entropy,
            "coupling": float(xr.corr(links["link_strength"], links["uncoupled_link_strength"])),
        }

    def persistence(self) -> xr.DataArray:
        """S of independent first-order autoregressions."""
        from scipy.signal import lfilter

        memories = [0, 0.5, 0.8, 0.9, 0.95, 0.98]
        noise = np.random.default_rng(self.seed).normal(size=(4715, 207))
        is_basin, counted = np.arange(207) < 14, np.ones((11, 207), bool)
        strengths = [
            link_means(
                lfilter([1], [1, -memory], noise, axis=0)[500:], is_basin, counted, Windows(every=365)
            )[:, 0].mean()
            for memory in memories
        ]
        return xr.DataArray(strengths, {"memory": memories})

    def simulation(self) -> Digest:
        """What each attribute of a noisy Zebiak–Cane run adds to a linear forecast from Niño 3 alone."""
        years = QUICK_YEARS if self.quick else YEARS
        run = simulate(years, noise=True, drag=0.85, seed=self.seed, fields=["sst", "thermocline", "u_wind"])
        run = run.isel(member=0, drop=True)
        joint = precursors.percolation(
            run, variable="sst", second_variable="u_wind", threshold=0.8, progress=self.progress
        )
        series = [
            run[["nino3", "h_west"]],
            precursors.percolation(run, variable="thermocline", threshold=0.99, progress=self.progress),
            joint[["cross_clustering", "connectivity"]],
            precursors.links(run, variable="sst", own_nodes=True, every=30, progress=self.progress),
            precursors.entropy(run, variable="sst"),
        ]
        record, start = as_inputs(series)[0], timeline.iso(12 * (years // 2))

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
