"""The paper's experiments on observed SST: trained before 1983, and tested on 1983–2019."""

from __future__ import annotations

from dataclasses import dataclass, replace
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
from tradewind.studies.dipole.page import PAPER_OFFSET
from tradewind.studies.dipole.trials import Trials
from tradewind.studies.shelf import Shelf
from tradewind.timeline import Floats
from tradewind.workflows.interpret import LEADS, interpret

FIRST_YEAR, LAST_YEAR = 1983, 2019
FIRST_START = 12 * FIRST_YEAR + 8 - max(LEADS)
SEASONS = {"SON": 8, "JJA": 5, "MAM": 2}
HEADLINE_LEADS = (1, 3, 5, 7, 12)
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
MAIN = ("blend", "mtl-net", "cnn", "tropical-ridge", "ridge", "oscillator", "persistence")


@dataclass
class Observed:
    shelf: Shelf
    effort: dict[str, Any]
    quick: bool
    sst: xr.DataArray
    trials: Trials

    @classmethod
    def of(cls, shelf: Shelf, effort: dict[str, Any], quick: bool, seed: int) -> Observed | None:
        def opened(source: str) -> Observed:
            sst = sources.read(source, years=(1880, LAST_YEAR + 1), variables="sst")["sst"]
            data = as_inputs(sst, before=FIRST_START, with_maps=True)[0]
            data = Inputs({name: data[name] for name in (*data.indices, "sst_map")})
            trials = Trials(data, "dmi", np.arange(FIRST_START, 12 * LAST_YEAR + 10), seed)
            trials.normal = _normal(trials)
            return cls(shelf, effort, quick, sst, trials)

        return shelf.first(shelf.sources("ersstv5*.nc", "ersst-v5"), opened)

    def season(self, name: str = "SON", first: int = FIRST_YEAR) -> np.ndarray:
        openings = timeline.period_starts(self.trials.inits, LEADS)
        return (openings % 12 == SEASONS[name]) & (openings // 12 >= first) & (openings // 12 <= LAST_YEAR)

    def results(self) -> dict[str, Any]:
        trials, son = self.trials, self.season()
        network = MtlNet(primary="dmi", **self.effort)
        fitted, poles = self._main_models(network)
        found = self._ablations(network, poles) | {"second_data": self._second_data(network)}
        if not self.quick:
            fitted = trials.trained_once("the paper’s domain", replace(network, box=PAPERS_BOX), *DIPOLE)[0]
            trials.trained_once("a network for each lead", replace(network, season="SON"), *DIPOLE)
        headline = [name for name in trials.means if name in MAIN or "refitted" in name]
        variants = [name for name in trials.means if name not in headline]
        skill = trials.skill(list(trials.means), son)
        years, truth = np.arange(FIRST_YEAR, LAST_YEAR + 1), trials.truth[son[:, 0], 0]
        anomalies = trials.means["mtl-net"] - trials.normal
        return found | {
            "skill": skill,
            "main": MAIN,
            "seasons": {
                name: trials.skill(MAIN, self.season(name, FIRST_YEAR + 1)) for name in ("JJA", "MAM")
            },
            "headline": {
                name: (
                    skill["correlation"].sel(model=name, lead=list(HEADLINE_LEADS)).values,
                    trials.gain(name, "ridge at 6°, refitted", son, HEADLINE_LEADS)
                    if "6°" not in name
                    else None,
                )
                for name in headline
            },
            "gains": {name: trials.gain("mtl-net", name, son) for name in (*variants, "cnn", "ridge")},
            "late_gain": trials.gain("mtl-net", "no ENSO task", son, range(5, 16)),
            "series": xr.Dataset(
                {
                    "observed": ("year", truth),
                    **{f"lead {n}": ("year", anomalies[son[:, n - 1], n - 1]) for n in (1, 3, 6, 12)},
                },
                {"year": years},
            ),
            "events": strong_events(years, truth),
            "dynamical": self._dynamical(),
            "interpretation": self._interpretation(fitted),
        }

    def _main_models(self, network: MtlNet) -> tuple[Any, Floats]:
        trials = self.trials
        blend = Blend(network=MtlNet(**{"members": 5, **self.effort}))
        models = (blend, Cnn(**self.effort), TropicalRidge(), Ridge(), Oscillator(), Persistence())
        for model in models:
            trials.trained_once(model.name, model)
        coarse = self.sst.sel(lat=slice(-41, 45)).coarsen(lat=3, lon=3, boundary="trim").reduce(np.mean)
        trials.refitted(
            "ridge at 6°, refitted", Ridge(), Inputs({"dmi": trials.data["dmi"], "sst_map": coarse})
        )
        if not self.quick:
            trials.refitted("blend, refitted", blend)
        return trials.trained_once("mtl-net", network, *DIPOLE)

    def _ablations(self, network: MtlNet, poles: Floats) -> dict[str, Any]:
        trials, as_primary = self.trials, {}
        trials.means["the dipole from its poles"] = poles[:, 1] - poles[:, 2]
        for name, changes in ABLATIONS.items():
            variant = replace(network, **changes)
            as_primary[changes.get("primary")] = trials.trained_once(name, variant, *DIPOLE)[1]
        trials.trained_once("a single task", replace(network, tasks=()))
        recent = Inputs({name: array.sel(time=slice("1940", None)) for name, array in trials.data.items()})
        trials.trained_once("trained from 1940", network, *DIPOLE, training=recent)
        gains = {}
        for k, pole in enumerate(DIPOLE[1:], 1):
            means = {"primary": as_primary[pole][:, k], "secondary": poles[:, k]}
            own = replace(trials, target=pole, means=means)
            own.normal = _normal(own)
            gains[pole] = own.gain("primary", "secondary", self.season())
        return {"pole_gains": gains}

    def _second_data(self, network: MtlNet) -> dict[str, Any] | None:
        """One network's forecasts from two products' maps, both from the later one's first month."""

        def compared(source: str) -> dict[str, Any]:
            other = as_inputs(source, with_maps=True)[0]["sst_map"]
            first = max(timeline.months_of(other["time"].values)[0], 12 * (FIRST_YEAR - 30))
            own = replace(self.trials, means={})
            fitted = replace(network, box=HADISST_BOX).fit(own.data.before(FIRST_START), own.task(*DIPOLE))
            rows = own.inits >= first + 36
            for name, maps in (("ERSSTv5", own.data["sst_map"]), ("HadISST", other)):
                data = Inputs(
                    {"dmi": own.data["dmi"], "sst_map": maps.sel(time=slice(timeline.iso(first), None))}
                )
                own.means[name] = np.full(own.truth.shape, np.nan)
                own.means[name][rows] = invoke.predict(fitted, data, own.inits[rows]).mean[:, 0]
            counted = self.season(first=max(first // 12 + 4, FIRST_YEAR))
            return {
                "skill": own.skill(list(own.means), counted),
                "gain": own.gain("HadISST", "ERSSTv5", counted),
            }

        return (
            None if self.quick else self.shelf.first(self.shelf.sources("HadISST*.nc", "hadisst"), compared)
        )

    def _dynamical(self) -> dict[str, Any]:
        """Each system beside the network, on the starts and leads that it has."""
        trials, found = self.trials, {}
        files = self.shelf.sources("*_fc_dmi.nc") + [
            name for name in self.shelf.sources("*.nc") if Path(name).parent.name == "hindcasts"
        ]
        for file in dict.fromkeys(files):
            archive = self.shelf.first([file], lambda name: read_hindcasts(name, "dmi"))
            for name in () if archive is None else archive["model"].values.tolist():
                assert archive is not None
                months = (
                    archive.sel(model=name)
                    .mean("member")
                    .reindex(init=timeline.first_days(trials.inits), lead=np.arange(max(LEADS) + 3))
                )
                preprocessor = FieldPreprocessor.of_series(trials.data, trials.task())
                seen = preprocessor.anomalies(trials.data).at(trials.inits - 1)
                means = trials.task().periods(np.vstack([seen.T, months.values.T])[..., None], (1,))[:, 0]
                pair = {"mtl-net": trials.means["mtl-net"], name: means + trials.normal}
                own = replace(trials, means=pair)
                if (np.isfinite(means) & self.season()).sum() >= 10:
                    found[name.removesuffix("_fc_dmi")] = {
                        "skill": own.skill(list(own.means), self.season()),
                        "gain": own.gain("mtl-net", name, self.season()),
                    }
        return found

    def _interpretation(self, fitted: Any) -> xr.Dataset:
        """Sea level joins the composites, as the nearest thing to heat content."""
        level = self.shelf.first(
            self.shelf.sources("godas*ssh*.nc", "godas"), lambda name: as_inputs(name, with_maps=True)[0]
        )
        data = Inputs(
            {**self.trials.data, **({"ssh_map": level["ssh_map"]} if level and "ssh_map" in level else {})}
        )
        leads = [lead - PAPER_OFFSET for lead in (3, 12)]
        return interpret(fitted, data, start=timeline.iso(FIRST_START), leads=leads, events=EVENTS)


def _normal(trials: Trials) -> Floats:
    """The mean of each target period in the 30 years before, so that warming is not scored as skill."""
    return FieldPreprocessor.of_series(trials.data, trials.task()).normals(trials.data, trials.inits)[:, 0]
