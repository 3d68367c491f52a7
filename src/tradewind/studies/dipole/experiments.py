"""The paper's experiments on observations: trained before 1983, and tested on 1983–2019."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tradewind import timeline
from tradewind.data import sources
from tradewind.data.history import as_inputs
from tradewind.explain.composites import strong_events
from tradewind.inputs import Inputs
from tradewind.models import Blend, Cnn, MtlNet, Oscillator, Persistence, Ridge, TropicalRidge
from tradewind.models.maps.convolutional import PAPER_BOX
from tradewind.prepare.maps import map_name
from tradewind.runtime.progress import reporting
from tradewind.studies.dipole import composites, files, simulated, training_data
from tradewind.studies.dipole.comparison import Comparison
from tradewind.studies.dipole.periods import (
    EVENTS,
    FIRST_MONTHS,
    INITS,
    LAST_YEAR,
    LEAD_OFFSET,
    YEARS,
    in_season,
)
from tradewind.studies.dipole.ranking import Ranking
from tradewind.studies.dipole.training_data import WINDS
from tradewind.studies.request import StudyRequest
from tradewind.timeline import Floats
from tradewind.workflows.interpret import interpret

Result = TypeVar("Result")
HEADLINE_LEADS, USEFUL_LEADS = [1, 3, 5, 7, 12], range(1, 8)
POLES = {"dmi_west": "western pole", "dmi_east": "eastern pole"}
DIPOLE = ("dmi", *POLES)
VARIANT_MEMBERS = 5
ABLATIONS: dict[str, dict[str, Any]] = {
    "no LSTM": {"lstm": False},
    # A task is dropped by its weight, so that the shortcut keeps its predictors.
    "no ENSO task": {"enso_weight": (0.0, 0.0)},
    "a single task": {"enso_weight": (1.0, 1.0), "primary_weight": 1000.0},
    "western pole primary": {"primary": "dmi_west"},
    "eastern pole primary": {"primary": "dmi_east"},
    "constant weights": {"enso_weight": (1.0, 1.0)},
    "falling ENSO weight": {"enso_weight": (4.0, 1.0)},
}
MAIN_MODELS = ("blend", "mtl-net", "cnn", "tropical-ridge", "ridge", "oscillator", "persistence")
REFERENCE, FULL, RESEEDED = "ridge at 6°, refitted", "the full network", "The same network with another seed"
WIDE, PAPER = "mtl-net, the paper’s domain", "mtl-net, the paper’s domain and design"


def measure(request: StudyRequest) -> dict[str, Any]:
    """The results on observations, if ERSSTv5 is at hand, and unless the study is quick, on simulations."""
    with reporting(request.progress):
        experiments = request.load(partial(DipoleExperiments, request), files.SST_FILES, "ersst-v5")
        results = experiments.results() if experiments else {}
        if not request.quick:
            results["simulated"] = simulated.measure(request.seed)
    return results


class DipoleExperiments:
    """The network, its variants and its rivals. An experiment whose files are absent gives None."""

    def __init__(self, request: StudyRequest, source: str) -> None:
        self.request = request
        self.sst = sources.read(source, years=(1880, LAST_YEAR + 1), variables="sst")["sst"]
        data = as_inputs(self.sst, before=int(INITS[0]), with_maps=True)[0]
        self.data = Inputs({name: data[name] for name in (*data.indices, "sst_map")})
        self.models = self._comparison("dmi")
        self.training: dict[str, Any] = {"members": 2, "epochs": 2} if request.quick else {}
        self.network = MtlNet(primary="dmi", **{"members": VARIANT_MEMBERS, **self.training})
        self.products, self.runs = files.observed_fields(request), files.archived_runs(request)
        self.fields = files.main_products(self.products)

    def results(self) -> dict[str, Any]:
        models, son = self.models, in_season("SON")
        self._add_rivals()
        fitted, _ = models.add_trained_once("mtl-net", MtlNet(primary="dmi", **self.training), *DIPOLE)
        wide, _ = models.add_trained_once(WIDE, replace(self.network, box=PAPER_BOX), *DIPOLE)
        if not self.request.quick:
            models.add_trained_once(PAPER, replace(self.network, preset="paper"), *DIPOLE)
        headline = list(models.forecasts)
        poles = self._add_ablations()
        variants = [name for name in models.forecasts if name not in (*headline, FULL, RESEEDED)]
        losses = {name: models.loss_by_changing(FULL, name, RESEEDED, son) for name in ("cnn", *variants)}
        losses["no ENSO task"] = models.loss_by_changing(FULL, "no ENSO task", RESEEDED, son, range(5, 16))
        for pole, each in poles.items():
            losses[f"{POLES[pole]} secondary"] = each.loss_by_changing("mtl-net", "secondary", RESEEDED, son)
        second_archive = self._second_archive()
        skill, observed = models.skill(son), models.observed[son[:, 0], 0]
        anomalies = models.forecasts["mtl-net"] - models.climatology
        series = {f"lead {lead}": anomalies[son[:, lead - 1], lead - 1] for lead in (1, 3, 6, 12)}
        return {
            "dataset": skill,
            "seasons": {name: models.skill(in_season(name), MAIN_MODELS) for name in ("JJA", "MAM")},
            "headline": skill["correlation"].sel(model=headline, lead=HEADLINE_LEADS),
            "headline_gains": {
                name: models.gain(name, REFERENCE, son, HEADLINE_LEADS)
                for name in headline
                if name != REFERENCE
            },
            "by_lead": skill_by_lead(models),
            "losses": losses,
            "second_archive": second_archive,
            "other_sst": self._other_sst(fitted),
            **self._more_channels(),
            **self._rankings(poles),
            "years": YEARS,
            "series": {"observed": observed, **series},
            "events": strong_events(YEARS, observed),
            "precursors": composites.precursors({"sst": self.data["sst_map"], **self.fields}),
            **self._interpretation(wide),
            "products": {channel: list(by_name) for channel, by_name in self.products.items()},
        }

    def _comparison(self, target: str, seed_offset: int = 0) -> Comparison:
        return Comparison.of_anomalies(self.data, target, INITS, self.request.seed + seed_offset)

    def _noting_refusal(self, source: str, experiment: Callable[[], Result]) -> Result | None:
        return self.request.first_usable([source], lambda _: experiment())

    def _add_rivals(self) -> None:
        blend, cnn = Blend(), Cnn(**{"members": VARIANT_MEMBERS, **self.training})
        for model in (blend, cnn, TropicalRidge(), Ridge(), Oscillator(), Persistence()):
            self.models.add_trained_once(model.name, model)
        coarse = self.sst.sel(lat=slice(-41, 45)).coarsen(lat=3, lon=3, boundary="trim").reduce(np.mean)
        self.models.add_refitted(REFERENCE, Ridge(), Inputs({"dmi": self.data["dmi"], "sst_map": coarse}))
        if not self.request.quick:
            self.models.add_refitted("blend, refitted", blend)

    def _add_ablations(self) -> dict[str, Comparison]:
        """Add each variant of the network. Returns each pole's forecasts, as the primary task and not."""
        models, by_primary = self.models, {}
        _, full = models.add_trained_once(FULL, self.network, *DIPOLE)
        _, reseeded = self._comparison("dmi", 1).add_trained_once(RESEEDED, self.network, *DIPOLE)
        models.forecasts |= {RESEEDED: reseeded[:, 0], "the dipole from its poles": full[:, 1] - full[:, 2]}
        for name, changes in ABLATIONS.items():
            variant = replace(self.network, **changes)
            _, by_primary[variant.primary] = models.add_trained_once(name, variant, *DIPOLE)
        recent = Inputs({name: array.sel(time=slice("1940", None)) for name, array in self.data.items()})
        models.add_trained_once("trained from 1940", self.network, *DIPOLE, training=recent)
        poles = {pole: self._comparison(pole) for pole in POLES}
        for k, (pole, each) in enumerate(poles.items(), 1):
            each.add_trained_once("persistence", Persistence())
            each.forecasts |= {
                "mtl-net": by_primary[pole][:, k],
                "secondary": full[:, k],
                RESEEDED: reseeded[:, k],
            }
        return poles

    def _second_archive(self) -> Any:
        """The paper makes this comparison with its single-task network."""
        if set(self.runs) != set(files.ARCHIVES):
            return None
        network = Cnn(**{"members": VARIANT_MEMBERS, **self.training})
        archives = (self.runs[name] for name in files.ARCHIVES)
        experiment = partial(training_data.second_archive, self.models, network, *archives)
        return self._noting_refusal(" or ".join(files.ARCHIVES), experiment)

    def _other_sst(self, fitted: Any) -> dict[str, Any] | None:
        products = self.products.get("sst", {})
        return self.request.first_usable(
            products, lambda name: training_data.other_products(self.models, fitted, {"sst": products[name]})
        )

    def _more_channels(self) -> dict[str, Any]:
        """The experiments that need the winds, pre-trained on whatever runs there are."""
        if not set(WINDS) <= set(self.fields):
            return {}
        return self._noting_refusal(next(iter(self.products["u"])), self._with_winds) or {}

    def _with_winds(self) -> dict[str, Any]:
        fields = {channel: field for channel, field in self.fields.items() if channel != "slp"}
        models = training_data.on_shared_months(self.models, fields)
        runs = tuple(run for archive in self.runs.values() for run in archive)
        box = self.network.box if self.request.quick else PAPER_BOX
        network = replace(self.network, box=box, pretrain=runs)
        fitted, winds = training_data.winds(models, network, ["sst", *fields])
        results: dict[str, Any] = {"winds": winds | {"runs": len(runs)}}
        if len(fields) > len(WINDS):
            weights = training_data.channel_attention(fitted, models)  # type: ignore[arg-type]
            results["channel_attention"] = weights.mean("member")
            results["channel_preferences"] = training_data.channel_preferences(weights)
        if all(len(self.products[channel]) > 1 for channel in WINDS):
            others = {channel: list(self.products[channel].values())[1] for channel in WINDS}
            experiment = partial(training_data.other_products, models, fitted, others)
            results["other_winds"] = self._noting_refusal(list(self.products["u"])[1], experiment)
        return results

    def _rankings(self, poles: dict[str, Comparison]) -> dict[str, Any]:
        systems = files.dynamical_systems(self.request, tuple(POLES))
        seasons = {
            name: Ranking.of(self.models, systems.get("dmi", {}), in_season(name)) for name in FIRST_MONTHS
        }
        standings = {name: ranking.gain_over_median(USEFUL_LEADS) for name, ranking in seasons.items()}
        for pole, models in poles.items():
            ranking = Ranking.of(models, systems.get(pole, {}), in_season("SON"))
            standings[pole] = ranking.gain_over_median(USEFUL_LEADS)
        standings["rmse"] = seasons["SON"].gain_over_median(USEFUL_LEADS, "rmse")
        standings["first lead"] = seasons["SON"].share_beaten(1)
        by_lead = {name: ranking.by_lead() for name, ranking in seasons.items() if ranking.takes_part}
        return {"standings": standings, "rankings": by_lead}

    def _interpretation(self, fitted: Any) -> dict[str, Any]:
        attention = composites.attention_maps(fitted, self.data)
        untrained = composites.attention_maps(fitted.untrained(self.request.seed), self.data)
        data = Inputs({**self.data, **{map_name(channel): field for channel, field in self.fields.items()}})
        leads = [lead - LEAD_OFFSET for lead in composites.KEY_REGIONS]
        return {
            "key_regions": composites.attention_on_key_regions(attention, untrained),
            "attention_varies": composites.dependence_on_input(attention),
            "interpretation": interpret(
                fitted, data, start=timeline.iso(INITS[0]), leads=leads, events=EVENTS
            ),
        }


def skill_by_lead(models: Comparison) -> dict[str, Floats]:
    """The features of the network's correlation for SON that the paper points to, with their limits."""
    draws = models.resampled(in_season("SON"))
    network, persistence = (draws.correlation(name) for name in ("mtl-net", "persistence"))

    def mean(values: Floats, first: int, last: int) -> Floats:
        return values[:, (first <= draws.leads) & (draws.leads <= last)].mean(axis=1)

    features = {
        "lead 7": mean(network, 7, 7),
        "rebound": mean(network, 10, 12) - mean(network, 8, 9),
        "leads 13–15": mean(network, 13, 15),
        "over persistence at lead 1": mean(network - persistence, 1, 1),
        "over persistence from lead 3": mean(network - persistence, 3, 15),
    }
    return {name: draws.estimate(values) for name, values in features.items()}
