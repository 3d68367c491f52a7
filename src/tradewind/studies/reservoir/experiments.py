"""Carries out the protocol, piece by piece, and gathers the results in one dataset."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind.data.provenance import provenance
from tradewind.evaluate import invoke, tuning
from tradewind.evaluate.scores import correlation
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.executor import in_threads
from tradewind.runtime.progress import tracked
from tradewind.studies.request import StudyRequest
from tradewind.studies.reservoir import noises, perturbations, runs
from tradewind.studies.reservoir import protocol as paper
from tradewind.studies.reservoir.forecasters import DrivenReservoir, ReservoirStart, SyntheticRecord
from tradewind.studies.reservoir.perturbations import joined
from tradewind.studies.reservoir.protocol import CNOP_LEADS, REGIMES, SEASONS, ReservoirProtocol, Setup
from tradewind.timeline import Floats, calendar_month, decimal_year
from tradewind.workflows.simulate.run_file import open_run
from tradewind.zebiak_cane import Noise, background
from tradewind.zebiak_cane.perturbation import Starts


def measure(request: StudyRequest) -> dict[str, Any]:
    """The ``dataset`` of results, the ``protocol`` that was followed, and the labels of the ``models``."""
    protocol = ReservoirProtocol.choose(request.folder, request.quick, request.seed)
    inputs: dict[str, Any] = {"background": background.load(protocol.background)}
    if observed := noises.fitted(request):
        inputs["noise"] = observed.noise.to_dataset()
    followed = asdict(protocol) | {"background": "Lamont" if protocol.background else "shipped"}
    with invoke.fit_cache():  # the jobs fill the cores, so each keeps to one BLAS thread
        checkpoints = Checkpoints.of(followed, inputs)
        kinds, factors = noises.kinds(observed, protocol, checkpoints)
        main, *others = (
            ReservoirExperiments(request, protocol, checkpoints, kind, noise) for kind, noise in kinds.items()
        )
        settings = main.searched_settings(request.trials) if request.trials else paper.PUBLISHED_SETTINGS
        for experiments in (main, *others):
            experiments.settings = settings
        dataset = _with_summaries(main.results())
        surveys = [experiments.survey() for experiments in (main, *others)]
    by_noise = xr.concat(surveys, "noise", join="outer", data_vars="all").assign_coords(noise=list(kinds))
    dataset = xr.merge([dataset, by_noise], join="outer")
    followed |= {
        "quick": request.quick,
        "trials": request.trials,
        "screen": [paper.SCREEN_YEARS, paper.SCREEN_LIMIT],
        "settings": {f"{setup.regime}, {setup.label}": each for setup, each in settings.items()},
        "noise_sources": list(observed.sources) if observed else [],
        "noise_factors": factors,
    }
    dataset.attrs = provenance(followed, inputs)
    return {"dataset": dataset, "protocol": followed, "models": paper.MODELS}


class ReservoirExperiments:
    """The runs of each regime under one ``kind`` of noise, and all that is measured on them."""

    def __init__(
        self,
        request: StudyRequest,
        protocol: ReservoirProtocol,
        checkpoints: Checkpoints,
        kind: str,
        noise: Noise,
    ) -> None:
        self.protocol, self.checkpoints, self.progress = protocol, checkpoints, request.progress
        self.kind, self.noise, self.settings = kind, noise, paper.PUBLISHED_SETTINGS
        self.runs = {
            regime: runs.noisy_runs(protocol, drag, kind, noise, checkpoints, self.progress)
            for regime, drag in protocol.drags.items()
        }

    def results(self) -> xr.Dataset:
        """The paper's experiments."""
        parts = (self._variability, self._skill, self._perturbations)
        by_regime = [xr.merge([part(regime) for part in parts]) for regime in REGIMES]
        results = xr.concat(by_regime, "regime", join="outer", data_vars="all")
        bifurcation = partial(runs.bifurcation, self.protocol, self.progress)
        noise_free = self.checkpoints.arrays(bifurcation, "bifurcation")
        results["calm_nino3"] = (("calm_step", "calm_drag"), noise_free["nino3"])
        drags = "regime", list(self.protocol.drags.values())
        return results.assign_coords(regime=list(REGIMES), drag=drags, calm_drag=list(runs.BIFURCATION_DRAGS))

    def survey(self) -> xr.Dataset:
        """The paper's main comparison on every scored run, since runs differ more than starts do."""
        by_regime = [self._regime_survey(regime) for regime in REGIMES]
        survey = xr.concat(by_regime, "regime", join="outer", data_vars="all")
        noise = self.noise.to_dataset().isel(mode=0)
        survey = survey.assign(noise_pattern=noise["pattern"].T, noise_persistence=noise["persistence"])
        return survey.assign_coords(regime=list(REGIMES))

    def searched_settings(self, trials: int) -> dict[Setup, dict[str, Any]]:
        """Each set-up's best settings on the main run's validation years."""
        search_one = partial(self._search_settings, trials)
        best = in_threads(search_one, paper.SETUPS, "Searching settings", self.progress)
        return dict(zip(paper.SETUPS, best, strict=True))

    def _scored(self, regime: str) -> list[int]:
        """The members that are scored. The first is the main run."""
        return self.runs[regime].screened[: self.protocol.runs_scored]

    def _record(self, setup: Setup, run: int = 0, *, is_placebo: bool = False) -> SyntheticRecord:
        """One of the scored runs. A placebo has another run's wind, which says nothing of this one."""
        noisy = self.runs[setup.regime]
        member = noisy.screened[run]
        values = noisy.values[member].astype(float)
        if is_placebo:
            other = noisy.screened[run - 1] if len(noisy.screened) > 1 else member - 1
            values[:, -1] = noisy.values[other, :, -1]
        return SyntheticRecord(self.protocol, values, setup.wind)

    def _reservoir(self, setup: Setup, run: int, number: int, *, is_placebo: bool = False) -> DrivenReservoir:
        """No two runs share a reservoir's weights, so that their results are independent."""
        record, protocol = self._record(setup, run, is_placebo=is_placebo), self.protocol
        return record.reservoir(self.settings[setup], run * protocol.reservoirs + number, protocol.end)

    def _deviation(self, regime: str, first_year: int, run: int = 0) -> float:
        """The standard deviation of a run's Niño3, from that year on."""
        return self.runs[regime].monthly_nino3(first_year, self.protocol.end, run).std()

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
            "peaks": (("event", "month"), runs.peak_months(monthly)),
            "autocorrelation": (("month", "lag"), autocorrelation),
            "barrier": ("month", runs.barrier_months(autocorrelation) + 1),
        }
        years = protocol.training + decimal_year(np.arange(len(monthly)))
        return xr.Dataset(
            variables, {"year": years, "event": ["El Niño", "La Niña"], "month": np.arange(1, 13)}
        )

    def _forecasts(self, setup: Setup, is_placebo: bool, job: tuple[int, int]) -> dict[str, Any]:
        """One reservoir's forecasts of one run's test years and, on the main run, its validation errors."""
        run, number = job

        def work() -> dict[str, Any]:
            reservoir = self._reservoir(setup, run, number, is_placebo=is_placebo)
            errors = reservoir.validation_errors() if run == 0 else {}
            return {"forecasts": reservoir.test_forecasts(), **errors}

        return self.checkpoints.arrays(work, "skill", setup, is_placebo, self.settings[setup], job)

    def _skill(self, regime: str) -> xr.Dataset:
        by_inputs = [
            self._setup_skill(Setup(regime, wind), is_placebo)
            for wind, is_placebo in ((True, False), (False, False), (True, True))
        ]
        labels = {
            "inputs": [*paper.RESERVOIRS, paper.PLACEBO_WIND],
            "forecaster": paper.FORECASTERS,
            "lead": list(paper.SKILL_LEADS),
            "season": list(SEASONS),
        }
        return xr.concat(by_inputs, "inputs", data_vars="all").assign_coords(labels)

    def _setup_skill(self, setup: Setup, is_placebo: bool) -> xr.Dataset:
        """Each forecaster's correlation, and its errors by start season, on each run."""
        protocol, count = self.protocol, len(self._scored(setup.regime))
        sizes = [protocol.reservoirs_per_run] * count
        if not is_placebo:
            sizes[0] = protocol.reservoirs
        jobs = [(run, number) for run, size in enumerate(sizes) for number in range(size)]
        description = f"Reservoirs: {setup.regime}, {paper.PLACEBO_WIND if is_placebo else setup.label}"
        finished = in_threads(partial(self._forecasts, setup, is_placebo), jobs, description, self.progress)
        by_run = np.split(np.array([job["forecasts"] for job in finished]), np.cumsum(sizes)[:-1])
        scores = []
        for run, forecasts in enumerate(by_run):
            record = self._record(setup, run, is_placebo=is_placebo)
            scores.append(_scores(record, forecasts, self._deviation(setup.regime, protocol.test, run)))
        skill = xr.concat(scores, "run", data_vars="all").assign_coords(run=np.arange(count))
        return skill.assign(correlation_spread=skill["correlation_spread"].isel(run=0, drop=True))

    def _best_reservoirs(self, setup: Setup) -> list[DrivenReservoir]:
        """For each CNOP lead, the best on the validation years. The paper picks on the test years."""
        numbers = range(self.protocol.reservoirs)
        errors = [self._forecasts(setup, False, (0, k))["nino3_error"] for k in numbers]
        best = np.nanargmin(errors, axis=0).tolist()
        reservoirs = {k: self._reservoir(setup, 0, k) for k in set(best)}
        return [reservoirs[k] for k in best]

    def _perturbations(self, regime: str) -> xr.Dataset:
        """Each model's optimal perturbations, from the main run's last years."""
        protocol, noisy = self.protocol, self.runs[regime]
        ensemble = open_run(noisy.restart)
        starts = Starts(ensemble, noisy.screened[0])
        setups = [Setup(regime, wind) for wind in (True, False)]
        optima_from = partial(perturbations.optima_of_each_model, list(map(self._best_reservoirs, setups)))
        settings, years = [self.settings[each] for each in setups], range(protocol.perturbed, protocol.end)
        steps = np.array([[runs.start_step(year, month) for month in paper.START_MONTHS] for year in years])

        def one_year(year_steps: np.ndarray) -> dict[str, Floats]:
            states = []
            for step in year_steps.tolist():
                ensemble.advance(step - ensemble.step)
                states.append(starts.at(ensemble))
            return joined(np.stack, in_threads(optima_from, states))

        by_year = [
            self.checkpoints.arrays(partial(one_year, each), "cnop", regime, settings, int(each[0]))
            for each in tracked(list(steps), f"CNOPs: {regime}", self.progress)
        ]
        optima, deviation = joined(np.concatenate, by_year), self._deviation(regime, protocol.end - 50)
        dims = ("start", "model", "cnop_lead")
        variables = {
            "perturbation": ((*dims, "series"), optima["point"] * ReservoirStart.weights),
            "growth": (dims, optima["growth"] / deviation),
            "random_growth": ((*dims, "trial"), optima["random"] / deviation),
            "initial_nino3": ("start", noisy.values[noisy.screened[0], steps.ravel(), 0]),
            "later_nino3": ("start", noisy.month_ahead(0, steps.ravel(), CNOP_LEADS[-1])),
        }
        coords = {
            "model": list(paper.MODELS),
            "cnop_lead": list(CNOP_LEADS),
            "start_year": ("start", np.repeat(years, len(paper.START_MONTHS))),
            "start_month": ("start", np.tile(paper.START_MONTHS, len(years))),
            "series": list(ReservoirStart.variables),
        }
        return xr.Dataset(variables, coords)

    def _regime_survey(self, regime: str) -> xr.Dataset:
        """Each run's amplitude and skill, and each model's growth and error from some of its springs."""
        protocol, noisy, members = self.protocol, self.runs[regime], self._scored(regime)
        setups = [Setup(regime, wind) for wind in (True, False)]
        years = range(protocol.perturbed, protocol.end, protocol.survey_every)
        steps = np.array([runs.start_step(year, SEASONS["MAM"][k % 3]) for k, year in enumerate(years)])

        def one_run(run_and_states: tuple[int, list[Any]]) -> dict[str, Floats]:
            run, states = run_and_states
            reservoirs = [self._reservoir(setup, run, 0) for setup in setups]
            found = joined(np.stack, [perturbations.near_optima_of_each_model(reservoirs, s) for s in states])
            observed = reservoirs[0].record.observed()
            return {
                "growth": found["growth"] / self._deviation(regime, protocol.end - 50, run),
                "error": found["forecast"] - noisy.month_ahead(run, steps, CNOP_LEADS[-1])[:, None, None],
                "correlation": np.array([correlation(r.test_forecasts(), observed) for r in reservoirs]),
                "std": np.array(self._deviation(regime, protocol.test, run)),
            }

        def work() -> dict[str, Floats]:
            ensemble = open_run(noisy.restart)
            starts, by_step = [Starts(ensemble, member) for member in members], []
            for step in steps.tolist():
                ensemble.advance(step - ensemble.step)
                by_step.append([each.at(ensemble) for each in starts])
            jobs = list(enumerate(map(list, zip(*by_step, strict=True))))
            return joined(np.stack, in_threads(one_run, jobs, f"{self.kind} noise: {regime}", self.progress))

        found = self.checkpoints.arrays(work, "survey", self.kind, regime, [self.settings[s] for s in setups])
        variables = {
            "survey_growth": (("run", "survey_start", "model", "cnop_lead"), found["growth"]),
            "survey_error": (("run", "survey_start", "model", "initial_error"), found["error"]),
            "survey_correlation": (("run", "reservoir", "lead"), found["correlation"]),
            "survey_std": ("run", found["std"]),
            "runs_passed": len(noisy.screened),
        }
        coords = {
            "run": np.arange(len(members)),
            "model": list(paper.MODELS),
            "cnop_lead": list(CNOP_LEADS),
            "initial_error": ["none", "worst"],
            "reservoir": paper.RESERVOIRS,
            "lead": list(paper.SKILL_LEADS),
        }
        return xr.Dataset(variables, coords)


def _scores(record: SyntheticRecord, forecasts: Floats, deviation: float) -> xr.Dataset:
    """The skill on one run of its reservoirs, from ``(reservoir, month, lead)``, and of both regressions."""
    observed = record.observed()
    linear = [record.linear_forecasts(), record.linear_forecasts(paper.PLACEBO_LAGS)]
    by_reservoir = correlation(forecasts, observed, axis=-2)
    errors = np.abs(np.array([np.median(forecasts, axis=0), *linear]) - observed) / deviation
    start_months = calendar_month(np.arange(len(observed)))
    by_season = [errors[:, np.isin(start_months, months)].mean(axis=1) for months in SEASONS.values()]
    by_forecaster = [by_reservoir.mean(axis=0), *(correlation(each, observed) for each in linear)]
    variables = {
        "correlation": (("forecaster", "lead"), by_forecaster),
        "correlation_spread": ("lead", by_reservoir.std(axis=0)),
        "mae": (("season", "forecaster", "lead"), by_season),
    }
    return xr.Dataset(variables)


def _with_summaries(results: xr.Dataset) -> xr.Dataset:
    """Add the quantities that both the figures and the verdicts use."""
    season_of = {month: name for name, months in SEASONS.items() for month in months}
    seasons = np.array([season_of[month] for month in results["start_month"].values])
    quartiles = [
        results["growth"].isel(start=seasons == name).quantile([0.25, 0.5, 0.75], "start") for name in SEASONS
    ]
    optima, nino3 = results["perturbation"], results[["initial_nino3", "later_nino3"]]
    limit = xr.DataArray([paper.PHASE_LIMITS[regime] for regime in REGIMES], dims="regime")
    phases = np.sign(nino3) * (abs(nino3) > limit)
    last_tenth = results["calm_nino3"].isel(calm_step=slice(-results.sizes["calm_step"] // 10, None))
    return results.assign(
        growth_quartiles=xr.concat(quartiles, "season"),
        sst=optima.sel(series="nino3", drop=True),
        depth=optima.sel(series=["h_east", "h_west"]).sum("series"),
        phase=phases["initial_nino3"],
        later_phase=phases["later_nino3"],
        calm_std=last_tenth.std("calm_step"),
        calm_period=("calm_drag", runs.periods(results["calm_nino3"].values)),
    ).assign_coords(start_season=("start", seasons))
