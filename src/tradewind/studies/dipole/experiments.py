"""The paper's experiments on observed SST: trained before 1983, and tested on 1983–2019."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import sources
from tradewind.data.archives import read_hindcasts
from tradewind.data.history import as_inputs
from tradewind.evaluate import invoke
from tradewind.explain.composites import strong_events
from tradewind.inputs import Inputs
from tradewind.models import Blend, Cnn, MtlNet, Oscillator, Persistence, Ridge, TropicalRidge
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.protocol import Fitted
from tradewind.runtime.progress import reporting
from tradewind.studies.dipole import simulated
from tradewind.studies.dipole.comparison import LEAD_OFFSET, Comparison
from tradewind.studies.request import StudyRequest
from tradewind.timeline import Floats
from tradewind.workflows.interpret import LEADS, interpret

FIRST_YEAR, LAST_YEAR = 1983, 2019
# From the longest lead for the first SON to the shortest for the last.
INITS = np.arange(timeline.month_of(FIRST_YEAR, 9) - max(LEADS), timeline.month_of(LAST_YEAR, 11))
FIRST_MONTHS = {"SON": 9, "JJA": 6, "MAM": 3}
HEADLINE_LEADS = [1, 3, 5, 7, 12]
EVENTS = {"positive": [1994, 1997, 2006, 2015, 2019], "negative": [1992, 1996, 1998, 2010, 2016]}
DIPOLE = ("dmi", "dmi_west", "dmi_east")
PAPERS_BOX, HADISST_BOX = (-55, 60, 0, 360), (-20, 20, 20, 300)
ABLATIONS: dict[str, dict[str, Any]] = {
    "no LSTM": {"lstm": False},
    "no ENSO task": {"tasks": DIPOLE},
    "western pole primary": {"primary": "dmi_west"},
    "eastern pole primary": {"primary": "dmi_east"},
    "constant weights": {"enso_weight": (1.0, 1.0)},
    "falling ENSO weight": {"enso_weight": (4.0, 1.0)},
}
MAIN_MODELS = ("blend", "mtl-net", "cnn", "tropical-ridge", "ridge", "oscillator", "persistence")
REFERENCE = "ridge at 6°, refitted"
MIN_DYNAMICAL_FORECASTS = 10


def measure(request: StudyRequest) -> dict[str, Any]:
    """The results on observations, if ERSSTv5 is at hand, and unless the study is quick, on simulations."""
    with reporting(request.progress):
        experiments = request.load(partial(DipoleExperiments, request), "ersstv5*.nc", "ersst-v5")
        results = experiments.results() if experiments else {}
        if not request.quick:
            results["simulated"] = simulated.measure(request.seed)
    return results


class DipoleExperiments:
    """The network, its variants and its rivals, all on one record of SST."""

    def __init__(self, request: StudyRequest, source: str) -> None:
        self.request = request
        self.sst = sources.read(source, years=(1880, LAST_YEAR + 1), variables="sst")["sst"]
        data = as_inputs(self.sst, before=int(INITS[0]), with_maps=True)[0]
        self.data = Inputs({name: data[name] for name in (*data.indices, "sst_map")})
        self.models = self._comparison("dmi", {})
        self.training: dict[str, Any] = {"members": 2, "epochs": 3} if request.quick else {}
        self.network = MtlNet(primary="dmi", **self.training)

    def results(self) -> dict[str, Any]:
        models, son = self.models, _in_season("SON")
        self._add_rivals()
        fitted, dipole_and_poles = models.add_trained_once("mtl-net", self.network, *DIPOLE)
        headline = list(models.forecasts)
        pole_gains = self._add_ablations(dipole_and_poles)
        other_sst = None
        if not self.request.quick:
            other_sst = self.request.load(self._other_sst, "HadISST*.nc", "hadisst")
            wide = replace(self.network, box=PAPERS_BOX)
            fitted, _ = models.add_trained_once("the paper’s domain", wide, *DIPOLE)
            models.add_trained_once("a network for each lead", replace(self.network, season="SON"), *DIPOLE)
        variants = [name for name in models.forecasts if name not in headline]
        skill = models.skill(son)
        years, observed = np.arange(FIRST_YEAR, LAST_YEAR + 1), models.observed[son[:, 0], 0]
        anomalies = models.forecasts["mtl-net"] - models.climatology
        series = {f"lead {lead}": anomalies[son[:, lead - 1], lead - 1] for lead in (1, 3, 6, 12)}
        return {
            "dataset": skill,
            "seasons": {
                name: models.skill(_in_season(name, FIRST_YEAR + 1), MAIN_MODELS) for name in ("JJA", "MAM")
            },
            "headline": skill["correlation"].sel(model=headline, lead=HEADLINE_LEADS),
            "headline_gains": {
                name: models.gain(name, REFERENCE, son, HEADLINE_LEADS)
                for name in headline
                if name != REFERENCE
            },
            "gains": {name: models.gain("mtl-net", name, son) for name in (*variants, "cnn", "ridge")},
            "late_gain": models.gain("mtl-net", "no ENSO task", son, range(5, 16)),
            "pole_gains": pole_gains,
            "other_sst": other_sst,
            "years": years,
            "series": {"observed": observed, **series},
            "events": strong_events(years, observed),
            "dynamical": self._dynamical_systems(),
            "interpretation": self._interpretation(fitted),
        }

    def _comparison(self, target: str, forecasts: dict[str, Floats]) -> Comparison:
        """The climatology is of the 30 years before each start, so that warming is not scored as skill."""
        models = Comparison(self.data, target, INITS, self.request.seed, forecasts=forecasts)
        preprocessor = FieldPreprocessor.of_series(self.data, models.task())
        models.climatology = preprocessor.normals(self.data, INITS)[:, 0]
        return models

    def _add_rivals(self) -> None:
        blend = Blend(network=MtlNet(**{"members": 5, **self.training}))
        for model in (blend, Cnn(**self.training), TropicalRidge(), Ridge(), Oscillator(), Persistence()):
            self.models.add_trained_once(model.name, model)
        coarse = self.sst.sel(lat=slice(-41, 45)).coarsen(lat=3, lon=3, boundary="trim").reduce(np.mean)
        self.models.add_refitted(REFERENCE, Ridge(), Inputs({"dmi": self.data["dmi"], "sst_map": coarse}))
        if not self.request.quick:
            self.models.add_refitted("blend, refitted", blend)

    def _add_ablations(self, dipole_and_poles: Floats) -> dict[str, Floats]:
        """Add each variant of the network. Returns what each pole gains by being the primary task."""
        models, by_primary = self.models, {}
        models.forecasts["the dipole from its poles"] = dipole_and_poles[:, 1] - dipole_and_poles[:, 2]
        for name, changes in ABLATIONS.items():
            variant = replace(self.network, **changes)
            _, by_primary[variant.primary] = models.add_trained_once(name, variant, *DIPOLE)
        models.add_trained_once("a single task", replace(self.network, tasks=()))
        recent = Inputs({name: array.sel(time=slice("1940", None)) for name, array in self.data.items()})
        models.add_trained_once("trained from 1940", self.network, *DIPOLE, training=recent)
        gains = {}
        for k, pole in enumerate(DIPOLE[1:], 1):
            pair = {"primary": by_primary[pole][:, k], "secondary": dipole_and_poles[:, k]}
            gains[pole] = self._comparison(pole, pair).gain("primary", "secondary", _in_season("SON"))
        return gains

    def _other_sst(self, source: str) -> dict[str, Any]:
        """One network's forecasts from the maps of two products, both cut to the same first month."""
        other = as_inputs(source, with_maps=True)[0]["sst_map"]
        first = max(timeline.months_of(other["time"].values)[0], timeline.month_of(FIRST_YEAR - 30))
        shared_months = slice(timeline.iso(first), None)
        network = replace(self.network, box=HADISST_BOX)
        fitted = network.fit(self.data.before(INITS[0]), self.models.task(*DIPOLE))
        has_history, forecasts = first + 36 <= INITS, {}
        for name, maps in (("ERSSTv5", self.data["sst_map"]), ("HadISST", other)):
            data = Inputs({"dmi": self.data["dmi"], "sst_map": maps.sel(time=shared_months)})
            forecasts[name] = np.full((len(INITS), len(LEADS)), np.nan)
            forecasts[name][has_history] = invoke.predict(fitted, data, INITS[has_history]).mean[:, 0]
        pair = replace(self.models, forecasts=forecasts)
        is_scored = _in_season("SON", max(timeline.year_of(first) + 4, FIRST_YEAR))
        return {"skill": pair.skill(is_scored), "gain": pair.gain("HadISST", "ERSSTv5", is_scored)}

    def _dynamical_systems(self) -> dict[str, Any]:
        """Each system beside the network, on the starts and leads that it has."""
        request, son, results = self.request, _in_season("SON"), {}
        in_hindcasts = [file for file in request.sources("*.nc") if Path(file).parent.name == "hindcasts"]
        files = dict.fromkeys(request.sources("*_fc_dmi.nc") + in_hindcasts)
        for _, archive in request.usable(files, lambda source: read_hindcasts(source, "dmi")):
            for model in archive["model"].values.tolist():
                theirs, name = self._seasonal_means(archive.sel(model=model)), model.removesuffix("_fc_dmi")
                if (np.isfinite(theirs) & son).sum() >= MIN_DYNAMICAL_FORECASTS:
                    forecasts = {"mtl-net": self.models.forecasts["mtl-net"], name: theirs}
                    pair = replace(self.models, forecasts=forecasts)
                    results[name] = {"skill": pair.skill(son), "gain": pair.gain("mtl-net", name, son)}
        return results

    def _seasonal_means(self, members: xr.DataArray) -> Floats:
        """A system's monthly anomalies as seasons. The first lead's season has one observed month."""
        task, leads = self.models.task(), np.arange(max(LEADS) + 3)
        monthly = members.mean("member").reindex(init=timeline.first_days(INITS), lead=leads)
        observed = FieldPreprocessor.of_series(self.data, task).anomalies(self.data).at(INITS - 1)
        seasonal = task.periods(np.vstack([observed.T, monthly.values.T])[..., None], (1,))[:, 0]
        return seasonal + self.models.climatology

    def _interpretation(self, fitted: Fitted) -> xr.Dataset:
        """Sea level joins the composites, as the nearest thing to heat content."""
        ocean = self.request.load(lambda file: as_inputs(file, with_maps=True)[0], "godas*ssh*.nc", "godas")
        sea_level = {"ssh_map": ocean["ssh_map"]} if ocean and "ssh_map" in ocean else {}
        data = Inputs({**self.data, **sea_level})
        leads = [lead - LEAD_OFFSET for lead in (3, 12)]
        return interpret(fitted, data, start=timeline.iso(INITS[0]), leads=leads, events=EVENTS)


def _in_season(season: str, first_year: int = FIRST_YEAR) -> np.ndarray:
    """Whether each ``(init, lead)`` is a forecast of that season in a test year."""
    first_months = timeline.month_of(np.arange(first_year, LAST_YEAR + 1), FIRST_MONTHS[season])
    return np.isin(timeline.period_starts(INITS, LEADS), first_months)
