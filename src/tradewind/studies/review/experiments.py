"""The measurements behind the review's study. Each is None where its data are not at hand."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.archives import Archive, read_archive
from tradewind.data.history import as_inputs
from tradewind.data.sources import read
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models import Classifier, DeepEnsemble, EofNetwork, Hybrid
from tradewind.models.classifier import filtered
from tradewind.models.index.hybrid import ARCHITECTURES
from tradewind.prepare.episodes import Seasons
from tradewind.runtime.progress import Progress, tracked
from tradewind.studies.measures import correlation
from tradewind.studies.review import splitting
from tradewind.studies.shelf import Shelf
from tradewind.timeline import Floats, Months

Digest = dict[str, Any]
LAGS = np.arange(13)
MIN_ISSUES = 60  # of a model in the plume, at a lead


def nrmse(forecast: Floats, truth: Floats) -> float:
    pair = np.stack([forecast, truth])[:, np.isfinite(forecast + truth)]
    return float(np.sqrt(np.mean((pair[0] - pair[1]) ** 2)) / np.ptp(pair))


def nrmse_by_lead(forecasts: Floats, truths: Floats) -> list[float]:
    return list(map(nrmse, forecasts.T, truths.T))


def months(first_year: int, last_year: int) -> Months:
    return np.arange(12 * first_year, 12 * last_year + 12)


@dataclass
class Experiments:
    shelf: Shelf
    quick: bool
    seed: int

    def results(self, progress: Progress | None) -> Digest:
        parts = (
            self.barrier,
            self.plume,
            self.early,
            self.classifier,
            self.hybrid,
            self.ensemble,
            self.split,
        )
        return {part.__name__: part() for part in tracked(parts, "Experiments", progress)}

    def _series(self, name: str, pattern: str, catalogued: str | None = None) -> xr.DataArray | None:
        def opened(source: str) -> xr.DataArray:
            found = read(source)
            return found[name] if name in found else list(found.values())[-1]

        return self.shelf.first(self.shelf.sources(pattern, catalogued), opened)

    @cached_property
    def series(self) -> dict[str, xr.DataArray]:
        found = {
            "oni": self._series("oni", "oni.ascii.txt", "oni"),
            "nino34": self._series("nino34", "ersst5.nino.mth*", "ersst5"),
            "wwv": self._series("wwv", "wwv*.dat", "wwv"),
            "u850_w": self._series("u850_w", "wpac850*", "wpac850"),
            "c2": self._series("c2", "c2_*orap5*.csv"),
            "link_strength": self._series("link_strength", "link_strength*daily*.csv"),
        }
        return {name: array for name, array in found.items() if array is not None}

    def _inputs(self, *names: str) -> Inputs | None:
        return Inputs({name: self.series[name] for name in names}) if set(names) <= set(self.series) else None

    def _task(self, *leads: int, window: int = 3) -> Task:
        return Task(("nino34",), leads, window, self.seed)

    @property
    def _effort(self) -> dict[str, Any]:
        return {"epochs": 60} if self.quick else {}

    def barrier(self) -> Digest | None:
        """The ONI's correlation with itself, as ``(centre month of the first season, lag)``."""
        if (data := self._inputs("oni")) is None:
            return None
        centres, table = months(1980, 2018).reshape(-1, 12).T, data.table(["oni"])
        later = table.at(centres[..., None] + 1 + LAGS)[..., 0]
        found = np.array([correlation(each[:, :1], each) for each in later])
        return {"correlation": found, "lasting": (found > 0.5).cumprod(axis=1).sum(axis=1) - 1}

    @cached_property
    def archive(self) -> Archive | None:
        return self.shelf.first(
            self.shelf.sources("enso_plumes.json") + self.shelf.sources("ensofcst_ALL*"), read_archive
        )

    def _issued(self, name: str, inits: Months, leads: Any) -> Floats | None:
        for entry in self.archive.entries if self.archive else ():
            if entry.name == name:
                return entry.values["forecast"].reindex(init=inits, lead=list(leads)).values
        return None

    def plume(self) -> Digest | None:
        """As Barnston et al. had it: seasons up to JFM 2011."""
        if (data := self._inputs("oni", "nino34")) is None or self.archive is None:
            return None
        inits, leads = months(2002, 2011)[1:], tuple(range(9))
        truth = Task(("oni",), leads).observed(data, inits)[:, 0]
        truth[timeline.period_starts(inits, leads) > 12 * 2011] = np.nan

        def skill(forecast: Any, rows: Any = slice(None), fewest: int = MIN_ISSUES) -> Floats:
            is_enough = np.isfinite(forecast + truth)[rows].sum(axis=0) >= fewest
            return np.where(is_enough, correlation(forecast[rows], truth[rows]), np.nan)

        found = {each.name: skill(self._issued(each.name, inits, leads)) for each in self.archive.entries}
        models = {each.name: found[each.name] for each in self.archive.entries if each.is_minor}
        mean = self._issued("IRI mean", inits, leads)
        return {
            "models": {name: values for name, values in models.items() if np.isfinite(values).any()},
            "means": {name: values for name, values in found.items() if name not in models},
            "persistence": skill(np.repeat(data.table(["nino34"]).at(inits - 1), len(leads), axis=1)),
            "before_spring": skill(mean, inits % 12 < 4, 20),
            "after_spring": skill(mean, np.isin(inits % 12, range(5, 9)), 20),
        }

    def early(self) -> Digest | None:
        """Trained on 1952–1981, and tested on the years after."""
        field = self.shelf.first(
            self.shelf.sources("hadslp2*.nc"), lambda name: as_inputs(f"slp={name}", with_maps=True)[0]
        )
        if field is None or "nino34" not in self.series:
            return None
        recent = {name: field[name].sel(time=slice("1951", None)) for name in field}
        data = Inputs({"nino34": self.series["nino34"], **recent})
        task, inits = self._task(0, 3, 6, 9, 12, 15), months(1982, 1996)
        truth, found = task.observed(data, inits)[:, 0], {}
        for name, is_extended in (("extended EOFs", True), ("EOFs", False)):
            fitted = EofNetwork(extended=is_extended, **self._effort).fit(data.before(inits[0]), task)
            found[name] = correlation(fitted.predict_many(data, inits).mean[:, 0], truth)
        members = fitted.networks(fitted.inputs.of(data, inits)).reshape(len(task.leads), -1, len(inits))
        found["one network on EOFs"] = np.mean(
            [correlation(each.T, truth) for each in members.swapaxes(0, 1)], axis=0
        )
        return {"leads": task.leads, "correlation": found}

    def classifier(self) -> Digest | None:
        """Twelve months from the last month seen to the middle of the season."""
        if (data := self._inputs("nino34", "link_strength")) is None:
            return None
        task, inits = self._task(10), np.arange(12 * 2000 + 6, 12 * 2013 + 4)
        fitted = Classifier(months=12, **self._effort).fit(data.before(inits[0]), task)
        chances, phases = fitted.chances(data, inits)[:, 0], Seasons.of(data, "nino34").phases
        happened = phases.at(inits + 11) == 1
        usual = np.mean(phases.at(np.arange(phases.first, inits[0] - 6)) == 1)
        return {
            "years": (inits + 11.5) / 12,
            "chances": chances,
            "happened": happened,
            "filtered": filtered(chances > 0.5, 1 / 12)[0],
            "skill": 1 - np.mean((chances - happened) ** 2) / np.mean((usual - happened) ** 2),
            "true_lead": 12 - 12 * filtered(happened, 1 / 12)[1].max(),
        }

    def hybrid(self) -> Digest | None:
        if (data := self._inputs("nino34", "wwv", "u850_w")) is None:
            return None
        model, inits, leads = Hybrid(**self._effort), months(2007, 2013), (3, 6, 12)
        task = self._task(*leads)
        truth = task.observed(data, inits)[:, 0]
        fitted, tried = model.search(data.before(inits[0]), task)
        linear = fitted.linear(data, inits)
        made = {
            "hybrid": fitted.predict_many(data, inits).mean[:, 0],
            "ARIMA": fitted.preprocessor.restore(inits, linear)[:, 0],
        }
        if (with_c2 := self._inputs("nino34", "wwv", "u850_w", "c2")) is not None:
            made["with c2"] = (
                model.fit(with_c2.before(inits[0]), task).predict_many(with_c2, inits).mean[:, 0]
            )
        scores = {name: nrmse_by_lead(each, truth) for name, each in made.items()}
        extra = (
            tried(fitted.attributes(data, inits))
            .reshape(len(leads), len(ARCHITECTURES), -1)
            .transpose(1, 2, 0)
        )
        each = fitted.preprocessor.restore(inits, linear + extra[:, :, None])[:, :, 0]
        scores["best on the test"] = [
            min(nrmse(f, truth[:, k]) for f in each[..., k]) for k in range(len(leads))
        ]
        return {
            "leads": leads,
            "inits": inits,
            "truth": truth,
            "made": made,
            "nrmse": scores,
            "cfs": self._against_cfs(model, data),
        }

    def _against_cfs(self, model: Hybrid, data: Inputs) -> dict[str, list[float]] | None:
        """The plume has CFSv2 from 2011."""
        inits, task = months(2011, 2018), self._task(3, 6)
        if (theirs := self._issued("NCEP CFSv2", inits, task.leads)) is None:
            return None
        truth = np.where(np.isfinite(theirs), task.observed(data, inits)[:, 0], np.nan)
        ours = model.fit(data.before(inits[0]), task).predict_many(data, inits).mean[:, 0]
        return {"hybrid": nrmse_by_lead(ours, truth), "CFSv2": nrmse_by_lead(theirs, truth)}

    def ensemble(self) -> Digest | None:
        if (data := self._inputs("nino34", "wwv")) is None:
            return None
        task, inits = replace(self._task(3), members=1000), months(2002, 2018)[:-5]
        forecast = DeepEnsemble(**self._effort).fit(data.before(inits[0]), task).predict_many(data, inits)
        assert forecast.members is not None
        mean, spread = forecast.mean.ravel(), forecast.members.std(axis=-1).ravel()
        truth = task.observed(data, inits).ravel()
        by_season = [(inits + 4) % 12 == centre for centre in range(12)]
        return {
            "years": (inits + 4.5) / 12,
            "mean": mean,
            "spread": spread,
            "truth": truth,
            "correlation": correlation(mean, truth),
            "rmse": np.sqrt(np.mean((mean - truth) ** 2)),
            "inside": [np.mean(abs(mean - truth) <= count * spread) for count in (1, 2)],
            "season_skill": np.array([correlation(mean[rows], truth[rows]) for rows in by_season]),
            "season_spread": np.array([spread[rows].mean() for rows in by_season]),
        }

    def split(self) -> Digest:
        data = self._inputs("nino34", "wwv") or as_inputs("sample")[0]
        cases = {"observed": data, "red noise": splitting.red_noise(data, self.seed)}
        return {name: splitting.skill_by_split(each, self.seed) for name, each in cases.items()}
