"""Carries out the protocol, piece by piece, and gathers the results in one dataset."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind.data.provenance import provenance
from tradewind.evaluate import invoke, tuning
from tradewind.evaluate.scores import correlation
from tradewind.explain import search
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.executor import in_threads
from tradewind.runtime.progress import tracked
from tradewind.studies.request import StudyRequest
from tradewind.studies.reservoir import protocol as paper
from tradewind.studies.reservoir import runs
from tradewind.studies.reservoir.forecasters import DrivenReservoir, ReservoirStart, SyntheticRecord
from tradewind.studies.reservoir.protocol import CNOP_LEADS, REGIMES, SEASONS, ReservoirProtocol, Setup
from tradewind.timeline import Floats, calendar_month, decimal_year
from tradewind.workflows.simulate.run_file import open_run
from tradewind.zebiak_cane import Noise, background, grid
from tradewind.zebiak_cane.perturbation import Starts


def measure(request: StudyRequest) -> dict[str, Any]:
    """The ``dataset`` of results, the ``protocol`` that was followed, and the labels of the ``models``."""
    protocol = ReservoirProtocol.choose(request.folder, request.quick, request.seed)
    inputs = {"background": background.load(protocol.background)}
    followed = asdict(protocol) | {"background": "Lamont" if protocol.background else "shipped"}
    with invoke.fit_cache():  # the jobs fill the cores, so each keeps to one BLAS thread
        experiments = ReservoirExperiments(request, protocol, Checkpoints.of(followed, inputs))
        dataset = _with_summaries(experiments.results())
    followed |= {
        "quick": request.quick,
        "trials": request.trials,
        "screen": [paper.SCREEN_YEARS, paper.SCREEN_LIMIT],
        "settings": {f"{setup.regime}, {setup.label}": each for setup, each in experiments.settings.items()},
    }
    dataset.attrs = provenance(followed, inputs)
    return {"dataset": dataset, "protocol": followed, "models": paper.MODELS}


class ReservoirExperiments:
    """The noisy runs of each regime, the reservoirs' settings for each set-up, and all that is measured."""

    def __init__(self, request: StudyRequest, protocol: ReservoirProtocol, checkpoints: Checkpoints) -> None:
        self.protocol, self.checkpoints, self.progress = protocol, checkpoints, request.progress
        self.runs = {
            regime: runs.noisy_runs(protocol, drag, checkpoints, self.progress)
            for regime, drag in protocol.drags.items()
        }
        self.settings = paper.PUBLISHED_SETTINGS
        if request.trials:
            search_one = partial(self._search_settings, request.trials)
            best = in_threads(search_one, paper.SETUPS, "Searching settings", self.progress)
            self.settings = dict(zip(paper.SETUPS, best, strict=True))

    def results(self) -> xr.Dataset:
        parts = (self._variability, self._skill, self._perturbations)
        by_regime = [xr.merge([part(regime) for part in parts]) for regime in REGIMES]
        results = xr.concat(by_regime, "regime", join="outer", data_vars="all")
        bifurcation = partial(runs.bifurcation, self.protocol, self.progress)
        noise_free = self.checkpoints.arrays(bifurcation, "bifurcation")
        results["calm_nino3"] = (("calm_step", "calm_drag"), noise_free["nino3"])
        results["noise_pattern"] = Noise.substitute().to_dataset()["pattern"].isel(mode=0).T
        drags = "regime", list(self.protocol.drags.values())
        return results.assign_coords(regime=list(REGIMES), drag=drags, calm_drag=list(runs.BIFURCATION_DRAGS))

    def _record(self, setup: Setup, run: int = 0) -> SyntheticRecord:
        """One of the runs that passed the screen. The first is the main run."""
        regime = self.runs[setup.regime]
        return SyntheticRecord(self.protocol, regime.values[regime.screened[run]].astype(float), setup.wind)

    def _deviation(self, regime: str, first_year: int) -> float:
        """The standard deviation of the main run's Niño3, from that year on."""
        return self.runs[regime].monthly_nino3(first_year, self.protocol.end).std()

    def _search_settings(self, trials: int, setup: Setup) -> dict[str, Any]:
        record = self._record(setup)

        def error_of(settings: dict[str, Any]) -> float:
            def work() -> dict[str, Any]:
                return record.reservoir(settings, 0, self.protocol.test).validation_errors()

            return float(self.checkpoints.arrays(work, "trial", setup, settings)["error"])

        return tuning.search(error_of, paper.SEARCH_SPACE, trials, self.protocol.seed)[0][1]

    def _variability(self, regime: str) -> xr.Dataset:
        """The main run's Niño3, with its amplitude, its phase locking and its spring barrier."""
        protocol = self.protocol
        monthly = self.runs[regime].monthly_nino3(protocol.training, protocol.end)
        autocorrelation = runs.autocorrelation(monthly)
        variables = {
            "nino3": ("year", monthly),
            "test_std": self._deviation(regime, protocol.test),
            "cnop_std": self._deviation(regime, protocol.end - 50),
            "runs_passed": len(self.runs[regime].screened),
            "peaks": (("event", "month"), runs.peak_months(monthly)),
            "autocorrelation": (("month", "lag"), autocorrelation),
            "barrier": ("month", runs.barrier_months(autocorrelation) + 1),
        }
        years = protocol.training + decimal_year(np.arange(len(monthly)))
        return xr.Dataset(
            variables, {"year": years, "event": ["El Niño", "La Niña"], "month": np.arange(1, 13)}
        )

    def _forecasts(self, setup: Setup, job: tuple[int, int]) -> dict[str, Any]:
        """One reservoir's forecasts of one run's test years and, on the main run, its validation errors."""
        run, number = job

        def work() -> dict[str, Any]:
            reservoir = self._record(setup, run).reservoir(self.settings[setup], number, self.protocol.end)
            errors = reservoir.validation_errors() if run == 0 else {}
            return {"forecasts": reservoir.test_forecasts(), **errors}

        return self.checkpoints.arrays(work, "skill", setup, self.settings[setup], job)

    def _skill(self, regime: str) -> xr.Dataset:
        by_inputs = [self._setup_skill(Setup(regime, wind)) for wind in (True, False)]
        skill = xr.concat(by_inputs, "inputs", data_vars="all")
        skill["mae"] /= self._deviation(regime, self.protocol.test)
        labels = {
            "inputs": paper.RESERVOIRS,
            "forecaster": ["reservoir", "linear"],
            "lead": list(paper.SKILL_LEADS),
            "season": list(SEASONS),
        }
        return skill.assign_coords(labels)

    def _setup_skill(self, setup: Setup) -> xr.Dataset:
        """Both forecasters' correlation on each run, and their errors by start season on the main run."""
        protocol = self.protocol
        count = min(protocol.runs_scored, len(self.runs[setup.regime].screened))
        sizes = [protocol.reservoirs] + [protocol.reservoirs_per_run] * (count - 1)
        jobs = [(run, number) for run, size in enumerate(sizes) for number in range(size)]
        description = f"Reservoirs: {setup.regime}, {setup.label}"
        finished = in_threads(partial(self._forecasts, setup), jobs, description, self.progress)
        forecasts = np.split(np.array([job["forecasts"] for job in finished]), np.cumsum(sizes)[:-1])
        records = [self._record(setup, run) for run in range(count)]
        observed, linear = (
            [each.observed() for each in records],
            [each.linear_forecasts() for each in records],
        )
        by_reservoir = [correlation(*pair, axis=-2) for pair in zip(forecasts, observed, strict=True)]
        by_run = [[each.mean(axis=0) for each in by_reservoir], list(map(correlation, linear, observed))]
        errors = np.abs(np.array([np.median(forecasts[0], axis=0), linear[0]]) - observed[0])
        start_months = calendar_month(np.arange(errors.shape[1]))
        by_season = [errors[:, np.isin(start_months, months)].mean(axis=1) for months in SEASONS.values()]
        variables = {
            "correlation": (("forecaster", "run", "lead"), by_run),
            "correlation_spread": ("lead", by_reservoir[0].std(axis=0)),
            "mae": (("season", "forecaster", "lead"), by_season),
        }
        return xr.Dataset(variables, {"run": np.arange(count)})

    def _best_reservoirs(self, setup: Setup) -> list[DrivenReservoir]:
        """For each CNOP lead, the best on the validation years. The paper picks on the test years."""
        errors = [self._forecasts(setup, (0, k))["nino3_error"] for k in range(self.protocol.reservoirs)]
        best, record = np.nanargmin(errors, axis=0).tolist(), self._record(setup)
        reservoirs = {k: record.reservoir(self.settings[setup], k, self.protocol.end) for k in set(best)}
        return [reservoirs[k] for k in best]

    def _perturbations(self, regime: str) -> xr.Dataset:
        """Each model's optimal perturbations, from every month of the main run's last years."""
        protocol, noisy = self.protocol, self.runs[regime]
        ensemble = open_run(noisy.restart)
        starts = Starts(ensemble, noisy.screened[0])
        setups = [Setup(regime, wind) for wind in (True, False)]
        reservoirs, settings = (
            [self._best_reservoirs(each) for each in setups],
            [self.settings[each] for each in setups],
        )
        # Each start is the last step of the month before, so that the months that follow are whole.
        steps = (
            np.arange(
                runs.first_step(protocol.perturbed), runs.first_step(protocol.end), grid.STEPS_PER_MONTH
            )
            - 1
        )

        def one_year(year_steps: np.ndarray) -> dict[str, Floats]:
            states = []
            for step in year_steps.tolist():
                ensemble.advance(step - ensemble.step)
                states.append(starts.at(ensemble))
            return _joined(np.stack, in_threads(partial(_optima_of_each_model, reservoirs), states))

        years = [
            self.checkpoints.arrays(
                partial(one_year, year_steps), "cnop", regime, settings, int(year_steps[0])
            )
            for year_steps in tracked(list(steps.reshape(-1, 12)), f"CNOPs: {regime}", self.progress)
        ]
        optima, deviation = _joined(np.concatenate, years), self._deviation(regime, protocol.end - 50)
        dims = ("start", "model", "cnop_lead")
        variables = {
            "perturbation": ((*dims, "series"), optima["point"] * ReservoirStart.weights),
            "growth": (dims, optima["growth"] / deviation),
            "random_growth": ((*dims, "trial"), optima["random"] / deviation),
            "initial_nino3": ("start", noisy.values[noisy.screened[0], steps, 0]),
        }
        coords = {
            "model": list(paper.MODELS),
            "cnop_lead": list(CNOP_LEADS),
            "start_month": ("start", calendar_month(np.arange(len(steps)))),
            "series": list(ReservoirStart.variables),
        }
        return xr.Dataset(variables, coords)


def _optima_of_each_model(reservoirs: list[list[DrivenReservoir]], state: Any) -> dict[str, Floats]:
    """From one state of Zebiak–Cane: its own optima, then each set-up's, with a reservoir for each lead."""
    by_model = [_optima(state, CNOP_LEADS)]
    for best in reservoirs:
        starts = [ReservoirStart(reservoir, state.step) for reservoir in best]
        by_lead = [_optima(start, [lead]) for start, lead in zip(starts, CNOP_LEADS, strict=True)]
        by_model.append(_joined(np.concatenate, by_lead))
    return _joined(np.stack, by_model)


def _optima(system: Any, leads: Sequence[int]) -> dict[str, Floats]:
    """At each lead, the optimal ``point``, its ``growth``, and the growth of ``random`` ones."""
    points, growths, _ = zip(*search.batched(system, leads, paper.PERTURBATION_SIZE), strict=True)
    random = search.random_growth(system, leads, paper.PERTURBATION_SIZE, paper.RANDOM_PERTURBATIONS, seed=0)
    return {"point": np.array(points), "growth": np.array(growths), "random": random}


def _joined(join: Any, parts: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: join([part[name] for part in parts]) for name in parts[0]}


def _with_summaries(results: xr.Dataset) -> xr.Dataset:
    """Add the quantities that both the figures and the verdicts use."""
    season_of = {month: name for name, months in SEASONS.items() for month in months}
    seasons = np.array([season_of[month] for month in results["start_month"].values])
    quartiles = [
        results["growth"].isel(start=seasons == name).quantile([0.25, 0.5, 0.75], "start") for name in SEASONS
    ]
    optima, nino3 = results["perturbation"], results["initial_nino3"]
    limit = xr.DataArray([paper.PHASE_LIMITS[regime] for regime in REGIMES], dims="regime")
    last_tenth = results["calm_nino3"].isel(calm_step=slice(-results.sizes["calm_step"] // 10, None))
    return results.assign(
        growth_quartiles=xr.concat(quartiles, "season"),
        sst=optima.sel(series="nino3", drop=True),
        depth=optima.sel(series=["h_east", "h_west"]).sum("series"),
        phase=np.sign(nino3) * (abs(nino3) > limit),
        calm_std=last_tenth.std("calm_step"),
    ).assign_coords(start_season=("start", seasons))
