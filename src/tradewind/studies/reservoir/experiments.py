"""Carries out the plan, piece by piece, and gathers the results as labelled data."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind.evaluate import tuning
from tradewind.explain import search
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.executor import in_threads
from tradewind.runtime.progress import Progress, tracked
from tradewind.studies.reservoir import runs as running
from tradewind.studies.reservoir import skill
from tradewind.studies.reservoir.plan import (
    CNOP_LEADS,
    PUBLISHED,
    REGIMES,
    SEASONS,
    SETUPS,
    SIZE,
    SKILL_LEADS,
    SPACE,
    Plan,
    Setup,
)
from tradewind.studies.reservoir.runs import Runs, first_step
from tradewind.studies.reservoir.skill import Experiment, ReservoirStart
from tradewind.workflows.simulate.run_file import open_run
from tradewind.zebiak_cane import Noise, grid
from tradewind.zebiak_cane.perturbation import Starts

MODELS = ("zebiak-cane", "wind", "no wind")
RANDOM_NUDGES = 50


class Experiments:
    def __init__(self, plan: Plan, kept: Checkpoints, trials: int, progress: Progress | None) -> None:
        self.plan, self.kept, self.progress = plan, kept, progress
        self.runs: dict[str, Runs] = {
            r: running.noisy_runs(plan, plan.drags[r], kept, progress) for r in REGIMES
        }
        search_all = partial(
            in_threads, partial(self._searched, trials), SETUPS, "Searching settings", progress
        )
        self.settings = dict(zip(SETUPS, search_all(), strict=True)) if trials else PUBLISHED

    def results(self) -> xr.Dataset:
        regimes = [xr.merge([self._record(r), self._skill(r), self._perturbations(r)]) for r in REGIMES]
        found = xr.concat(regimes, "regime", join="outer", data_vars="all")
        found = found.assign_coords(regime=list(REGIMES))
        calm = self.kept.arrays(partial(running.bifurcation, self.plan, self.progress), "bifurcation")
        found["calm_nino3"] = (("calm_step", "calm_drag"), calm["nino3"])
        found["noise_pattern"] = Noise.substitute().to_dataset()["pattern"].isel(mode=0).T
        return found.assign_coords(
            calm_drag=list(running.BIFURCATION_DRAGS), drag=("regime", list(self.plan.drags.values()))
        )

    def _experiment(self, setup: Setup, run: int = 0) -> Experiment:
        runs = self.runs[setup.regime]
        return Experiment(self.plan, runs.values[runs.screened[run]].astype(float), setup.wind)

    def _searched(self, trials: int, setup: Setup) -> dict[str, Any]:
        experiment = self._experiment(setup)

        def error_of(settings: dict[str, Any]) -> float:
            def work() -> dict[str, Any]:
                return experiment.reservoir(settings, 0, self.plan.test).validation_errors()

            return float(self.kept.arrays(work, "trial", setup, settings)["error"])

        return tuning.search(error_of, SPACE, trials, self.plan.seed)[0][1]

    def _record(self, regime: str) -> xr.Dataset:
        plan, runs = self.plan, self.runs[regime]
        monthly = runs.monthly_nino3(plan.training, plan.end)
        correlations = running.autocorrelation(monthly)
        variables = {
            "nino3": ("year", monthly),
            "test_std": runs.monthly_nino3(plan.test, plan.end).std(),
            "cnop_std": runs.monthly_nino3(plan.end - 50, plan.end).std(),
            "runs_passed": len(runs.screened),
            "peaks": (("event", "month"), running.peak_months(monthly)),
            "autocorrelation": (("month", "lag"), correlations),
            "barrier": ("month", running.barrier_months(correlations) + 1),
        }
        years = plan.training + np.arange(len(monthly)) / 12
        return xr.Dataset(
            variables, {"year": years, "event": ["El Niño", "La Niña"], "month": np.arange(1, 13)}
        )

    def _scored(self, setup: Setup, job: tuple[int, int]) -> dict[str, Any]:
        """One reservoir on one run."""

        def work() -> dict[str, Any]:
            trained = self._experiment(setup, job[0]).reservoir(self.settings[setup], job[1], self.plan.end)
            return {
                "forecasts": trained.test_forecasts(),
                **(trained.validation_errors() if job[0] == 0 else {}),
            }

        return self.kept.arrays(work, "skill", setup, self.settings[setup], job)

    def _skill(self, regime: str) -> xr.Dataset:
        plan, parts = self.plan, []
        count = min(plan.runs_scored, len(self.runs[regime].screened))
        jobs = [
            (run, k)
            for run in range(count)
            for k in range(plan.reservoirs_per_run if run else plan.reservoirs)
        ]
        for setup in (Setup(regime, True), Setup(regime, False)):
            scored = in_threads(
                partial(self._scored, setup), jobs, f"Reservoirs: {regime}, {setup.label}", self.progress
            )
            by_run = [
                np.array([s["forecasts"] for s, job in zip(scored, jobs, strict=True) if job[0] == run])
                for run in range(count)
            ]
            experiments = [self._experiment(setup, run) for run in range(count)]
            truths, linear = [e.truth() for e in experiments], [e.linear_forecasts() for e in experiments]
            each = [skill.correlation(*pair) for pair in zip(by_run, truths, strict=True)]
            correlation = [[c.mean(axis=0) for c in each], list(map(skill.correlation, linear, truths))]
            errors = np.abs(np.array([np.median(by_run[0], axis=0), linear[0]]) - truths[0])
            months = np.arange(errors.shape[1]) % 12
            variables = {
                "correlation": (("forecaster", "run", "lead"), correlation),
                "correlation_spread": ("lead", each[0].std(axis=0)),
                "mae": (
                    ("season", "forecaster", "lead"),
                    [errors[:, np.isin(months, m)].mean(axis=1) for m in SEASONS.values()],
                ),
            }
            parts.append(xr.Dataset(variables, {"run": np.arange(count)}))
        found = xr.concat(parts, "inputs", data_vars="all")
        found["mae"] /= self.runs[regime].monthly_nino3(plan.test, plan.end).std()
        return found.assign_coords(
            inputs=list(MODELS[1:]),
            forecaster=["reservoir", "linear"],
            lead=list(SKILL_LEADS),
            season=list(SEASONS),
        )

    def _best(self, setup: Setup) -> list[skill.Trained]:
        """For each lead, the best on the validation years. The paper picks on the test years."""
        errors = np.array([self._scored(setup, (0, k))["nino3_error"] for k in range(self.plan.reservoirs)])
        best = np.nanargmin(errors, axis=0).tolist()
        trained = {
            k: self._experiment(setup).reservoir(self.settings[setup], k, self.plan.end) for k in set(best)
        }
        return [trained[k] for k in best]

    def _perturbations(self, regime: str) -> xr.Dataset:
        plan, runs = self.plan, self.runs[regime]
        ensemble = open_run(runs.restart)
        starts = Starts(ensemble, runs.screened[0])
        reservoirs = [self._best(Setup(regime, wind)) for wind in (True, False)]
        settings = [self.settings[Setup(regime, wind)] for wind in (True, False)]
        # Each start is the last step of the month before, so that the months that follow are whole.
        steps = np.arange(first_step(plan.perturbed), first_step(plan.end), grid.STEPS_PER_MONTH) - 1

        def optimise(model: Any) -> tuple[Any, ...]:
            found = [_optima(model, CNOP_LEADS)]
            for best in reservoirs:
                by_lead = [
                    _optima(ReservoirStart(one, model.step), [lead])
                    for one, lead in zip(best, CNOP_LEADS, strict=True)
                ]
                found.append(tuple(map(np.concatenate, zip(*by_lead, strict=True))))
            return tuple(map(np.array, zip(*found, strict=True)))

        def one_year(year_steps: np.ndarray) -> dict[str, Any]:
            models = []
            for step in year_steps.tolist():
                ensemble.advance(step - ensemble.step)
                models.append(starts.at(ensemble))
            nudge, growth, random = map(np.array, zip(*in_threads(optimise, models), strict=True))
            return {"nudge": nudge, "growth": growth, "random": random}

        years = [
            self.kept.arrays(partial(one_year, year_steps), "cnop", regime, settings, int(year_steps[0]))
            for year_steps in tracked(list(steps.reshape(-1, 12)), f"CNOPs: {regime}", self.progress)
        ]
        nudge, growth, random = (
            np.concatenate([year[name] for year in years]) for name in ("nudge", "growth", "random")
        )
        scale, dims = runs.monthly_nino3(plan.end - 50, plan.end).std(), ("start", "model", "cnop_lead")
        variables = {
            "perturbation": ((*dims, "series"), nudge * ReservoirStart.weights),
            "growth": (dims, growth / scale),
            "random_growth": ((*dims, "trial"), random / scale),
            "initial_nino3": ("start", runs.values[runs.screened[0], steps, 0]),
        }
        coords = {
            "start_month": ("start", np.arange(len(steps)) % 12 + 1),
            "series": list(ReservoirStart.variables),
        }
        return xr.Dataset(variables, {"model": list(MODELS), "cnop_lead": list(CNOP_LEADS), **coords})


def _optima(system: Any, leads: Any) -> tuple[np.ndarray, ...]:
    nudges, growths, _ = zip(*search.batched(system, leads, SIZE), strict=True)
    return (
        np.array(nudges),
        np.array(growths),
        search.random_growth(system, leads, SIZE, RANDOM_NUDGES, seed=0),
    )
