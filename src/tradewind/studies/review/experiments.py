"""The measurements behind the review's study. Each is None where its data are not at hand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.archives import Archive, read_archive
from tradewind.data.history import as_inputs
from tradewind.data.sources import read
from tradewind.evaluate.scores import correlation, nrmse, rmse
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models import Classifier, DeepEnsemble, EofNetwork, Hybrid
from tradewind.models.classifier import filtered
from tradewind.models.index.hybrid import ARCHITECTURES
from tradewind.prepare.episodes import Seasons
from tradewind.report import Summary
from tradewind.runtime.progress import tracked
from tradewind.studies.request import StudyRequest
from tradewind.studies.review import splitting
from tradewind.timeline import Floats, Months, month_in_year, month_of

# Each series' files in a folder of inputs, and its source in the catalogue.
SOURCES = {
    "oni": ("oni.ascii.txt", "oni"),
    "nino34": ("ersst5.nino.mth*", "ersst5"),
    "wwv": ("wwv*.dat", "wwv"),
    "u850_w": ("wpac850*", "wpac850"),
    "c2": ("c2_*orap5*.csv", None),
    "link_strength": ("link_strength*daily*.csv", None),
}
LAGS = np.arange(13)
MIN_ISSUES, MIN_SEASON_ISSUES = 60, 20  # of a model in the plume at one lead: in all, and from four months


def measure(request: StudyRequest) -> Summary:
    """The result of each experiment, under its name."""
    run = ReviewExperiments(request)
    parts = (run.barrier, run.plume, run.early, run.classifier, run.hybrid, run.ensemble, run.split)
    return {part.__name__: part() for part in tracked(parts, "Experiments", request.progress)}


class ReviewExperiments:
    """One method for each part of the review."""

    def __init__(self, request: StudyRequest) -> None:
        self.request = request
        self.training: dict[str, Any] = {"epochs": 60} if request.quick else {}
        self.series = {name: request.load(partial(_read, name), *where) for name, where in SOURCES.items()}

    def barrier(self) -> Summary | None:
        """The ONI's correlation with itself, as ``(centre month of the first season, lag)``."""
        if (data := self._inputs("oni")) is None:
            return None
        centres = _months(1980, 2018).reshape(-1, 12)
        later = data.table(["oni"]).at(centres[..., None] + 1 + LAGS)[..., 0]
        by_lag = correlation(later[..., :1], later)
        return {"correlation": by_lag, "months_lasting": (by_lag > 0.5).cumprod(axis=1).sum(axis=1) - 1}

    def plume(self) -> Summary | None:
        """The skill of IRI's plume as Barnston et al. (2012) scored it, on the seasons up to JFM 2011."""
        if (data := self._inputs("oni", "nino34")) is None or self._archive is None:
            return None
        inits, leads = _months(2002, 2011)[1:], tuple(range(9))
        observed = Task(("oni",), leads).observed(data, inits)[:, 0]
        observed[timeline.period_starts(inits, leads) > month_of(2011)] = np.nan

        def skill(forecast: Any, rows: Any = slice(None), min_issues: int = MIN_ISSUES) -> Floats:
            is_enough = np.isfinite(forecast + observed)[rows].sum(axis=0) >= min_issues
            return np.where(is_enough, correlation(forecast[rows], observed[rows]), np.nan)

        models, means = {}, {}
        for entry in self._archive.entries:
            by_lead = skill(self._issued(entry.name, inits, leads))
            if not entry.is_minor:
                means[entry.name] = by_lead
            elif np.isfinite(by_lead).any():
                models[entry.name] = by_lead
        mean, start_month = self._issued("IRI mean", inits, leads), timeline.calendar_month(inits)
        return {
            "models": models,
            "means": means,
            "persistence": skill(np.repeat(data.table(["nino34"]).at(inits - 1), len(leads), axis=1)),
            "before_spring": skill(mean, np.isin(start_month, [1, 2, 3, 4]), MIN_SEASON_ISSUES),
            "after_spring": skill(mean, np.isin(start_month, [6, 7, 8, 9]), MIN_SEASON_ISSUES),
        }

    def early(self) -> Summary | None:
        """The early networks on EOFs of pressure, trained on 1952–1981 and tested on the years after."""
        pressure = self.request.load(lambda file: as_inputs(f"slp={file}", with_maps=True)[0], "hadslp2*.nc")
        if pressure is None or (index := self._inputs("nino34")) is None:
            return None
        data = Inputs({**index, **{name: pressure[name].sel(time=slice("1951", None)) for name in pressure}})
        task, inits = self._task(0, 3, 6, 9, 12, 15), _months(1982, 1996)
        observed, skill = task.observed(data, inits)[:, 0], {}
        for name, is_extended in (("extended EOFs", True), ("EOFs", False)):
            fitted = EofNetwork(extended=is_extended, **self.training).fit(data.before(inits[0]), task)
            skill[name] = correlation(fitted.predict_many(data, inits).mean[:, 0], observed)
        members = fitted.networks(fitted.inputs.of(data, inits)).reshape(len(task.leads), -1, len(inits))
        skill["one network on EOFs"] = correlation(members, observed.T[:, None], axis=-1).mean(axis=1)
        return {"leads": task.leads, "correlation": skill}

    def classifier(self) -> Summary | None:
        """Its lead is twelve months from the last month observed to the middle of the season."""
        if (data := self._inputs("nino34", "link_strength")) is None:
            return None
        task, inits = self._task(10), np.arange(month_of(2000, 7), month_of(2013, 5))
        fitted = Classifier(months=12, **self.training).fit(data.before(inits[0]), task)
        chances, phases = fitted.probabilities(data, inits)[:, 0], Seasons.of(data, "nino34").phases
        is_el_nino = phases.at(inits + 11) == 1
        base_rate = np.mean(phases.at(np.arange(phases.first, inits[0] - 6)) == 1)
        return {
            "years": _mid_season(inits, 10),
            "chances": chances,
            "is_el_nino": is_el_nino,
            "filtered": filtered(chances > 0.5, 1 / 12)[0],
            "brier_skill": 1 - np.mean((chances - is_el_nino) ** 2) / np.mean((base_rate - is_el_nino) ** 2),
            "true_lead": 12 - 12 * filtered(is_el_nino, 1 / 12)[1].max(),
        }

    def hybrid(self) -> Summary | None:
        """ARIMA with a network for its residuals, beside ARIMA alone and the best network in hindsight."""
        if (data := self._inputs("nino34", "wwv", "u850_w")) is None:
            return None
        model, inits, task = Hybrid(**self.training), _months(2007, 2013), self._task(3, 6, 12)
        observed = task.observed(data, inits)[:, 0]
        fitted, candidates = model.search(data.before(inits[0]), task)
        linear = fitted.linear(data, inits)
        forecasts = {
            "hybrid": fitted.predict_many(data, inits).mean[:, 0],
            "ARIMA": fitted.preprocessor.restore(inits, linear)[:, 0],
        }
        if (with_c2 := self._inputs("nino34", "wwv", "u850_w", "c2")) is not None:
            forecasts["with c2"] = _forecast(model, with_c2, inits, task)
        errors = {name: nrmse(forecast, observed) for name, forecast in forecasts.items()}
        residuals = candidates(fitted.network_inputs(data, inits)).reshape(
            len(task.leads), len(ARCHITECTURES), -1
        )
        by_architecture = fitted.preprocessor.restore(
            inits, linear + residuals.transpose(1, 2, 0)[:, :, None]
        )
        errors["best on the test"] = nrmse(by_architecture[:, :, 0], observed, axis=1).min(axis=0)
        return {
            "leads": task.leads,
            "years": _mid_season(inits[:, None], np.array(task.leads)),
            "observed": observed,
            "forecasts": forecasts,
            "nrmse": errors,
            "cfs": self._against_cfs(model, data),
        }

    def ensemble(self) -> Summary | None:
        """The deep ensemble's skill and spread at lead 3."""
        if (data := self._inputs("nino34", "wwv")) is None:
            return None
        task, inits = replace(self._task(3), members=1000), _months(2002, 2018)[:-5]
        forecast = DeepEnsemble(**self.training).fit(data.before(inits[0]), task).predict_many(data, inits)
        assert forecast.members is not None
        mean, spread = forecast.mean.ravel(), forecast.members.std(axis=-1).ravel()
        observed = task.observed(data, inits).ravel()
        by_season = [month_in_year(inits + 4) == centre for centre in range(12)]
        return {
            "years": _mid_season(inits, 3),
            "mean": mean,
            "spread": spread,
            "observed": observed,
            "correlation": correlation(mean, observed),
            "rmse": rmse(mean, observed),
            "inside": [np.mean(abs(mean - observed) <= count * spread) for count in (1, 2)],
            "season_skill": np.array([correlation(mean[rows], observed[rows]) for rows in by_season]),
            "season_spread": np.array([spread[rows].mean() for rows in by_season]),
        }

    def split(self) -> Summary:
        """The skill under two ways of splitting the samples. Without the records, it uses the sample data."""
        data, seed = self._inputs("nino34", "wwv") or as_inputs("sample")[0], self.request.seed
        cases = {"observed": data, "red noise": splitting.red_noise(data, seed)}
        return {name: splitting.skill_by_split(series, seed) for name, series in cases.items()}

    def _against_cfs(self, model: Hybrid, data: Inputs) -> dict[str, Floats] | None:
        """The NRMSE of both, on the starts that the plume has for CFSv2, which begin in 2011."""
        inits, task = _months(2011, 2018), self._task(3, 6)
        if (theirs := self._issued("NCEP CFSv2", inits, task.leads)) is None:
            return None
        observed = np.where(np.isfinite(theirs), task.observed(data, inits)[:, 0], np.nan)
        return {
            "hybrid": nrmse(_forecast(model, data, inits, task), observed),
            "CFSv2": nrmse(theirs, observed),
        }

    def _inputs(self, *names: str) -> Inputs | None:
        series = {name: array for name in names if (array := self.series[name]) is not None}
        return Inputs(series) if len(series) == len(names) else None

    def _task(self, *leads: int) -> Task:
        return Task(("nino34",), leads, seed=self.request.seed)

    @cached_property
    def _archive(self) -> Archive | None:
        files = self.request.sources("enso_plumes.json") + self.request.sources("ensofcst_ALL*")
        return self.request.first_usable(files, read_archive)

    def _issued(self, name: str, inits: Months, leads: Sequence[int]) -> Floats | None:
        """The forecasts of one of the plume's models, as ``(init, lead)``."""
        for entry in self._archive.entries if self._archive else ():
            if entry.name == name:
                return entry.values["forecast"].reindex(init=inits, lead=list(leads)).values
        return None


def _read(name: str, source: str) -> xr.DataArray:
    table = read(source)
    return table[name] if name in table else list(table.values())[-1]


def _forecast(model: Hybrid, data: Inputs, inits: Months, task: Task) -> Floats:
    return model.fit(data.before(inits[0]), task).predict_many(data, inits).mean[:, 0]


def _months(first_year: int, last_year: int) -> Months:
    return np.arange(month_of(first_year), month_of(last_year + 1))


def _mid_season(inits: Months, lead: Any) -> Floats:
    return timeline.decimal_year(inits + lead + 1.5)
