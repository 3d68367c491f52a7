"""The claims of Ling et al., each with the rule that decides it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tradewind.prepare import box_mean
from tradewind.studies.claims import Claim, judged, judged_if, no_data
from tradewind.studies.dipole.observed import EVENTS

Results = dict[str, Any]
_PRIMARY = "Supp. Fig. 11: the dipole is better as the primary task than under the {} pole"
_BETTER = {
    "cnn": "Supp. Fig. 1: it beats the single-task CNN",
    "no LSTM": "Supp. Fig. 1: the LSTM helps",
    "a single task": "Supp. Fig. 1: the other tasks help",
    "trained from 1940": "Supp. Fig. 1: more training data help",
    "western pole primary": _PRIMARY.format("western"),
    "eastern pole primary": _PRIMARY.format("eastern"),
    "the dipole from its poles": "Supp. Fig. 11: it is better than the difference of the poles’ forecasts",
    "constant weights": "Supp. Fig. 12: a rising ENSO weight beats a constant one",
    "falling ENSO weight": "Supp. Fig. 12: a rising ENSO weight beats a falling one",
}
_BEYOND_THESE_DATA = (
    ("Supp. Fig. 1: pre-training on CMIP6 as well as CMIP5 helps", "higher skill"),
    ("Supp. Fig. 1: winds help, mostly beyond lead 7", "higher skill"),
    (
        "Supp. Fig. 5: attention favours SST at lead 1, winds to lead 3, and then heat content",
        "in that order",
    ),
    ("Figs. 3, 4: the winds, pressure and heat content before strong events", "composites"),
    ("Fig. 2: it beats 13 of 14 dynamical systems at lead 1", "13 of 14"),
)


def claims(results: Results) -> list[Claim]:
    own = (
        [*_skill(results), *_ablations(results), *_attention(results)]
        if "skill" in results
        else [no_data("Fig. 2: skill up to lead 7", "0.5")]
    )
    return [*own, *(no_data(*claim) for claim in _BEYOND_THESE_DATA)]


def _with_interval(*found: float, sign: str = "+") -> str:
    value, low, high = found
    return f"{value:{sign}.3f} ({low:{sign}.2f} to {high:{sign}.2f})".replace("-", "−")


def _skill(results: Results) -> Iterator[Claim]:
    own = results["skill"].sel(model="mtl-net")
    by_lead, seventh = own["correlation"], own.sel(lead=7)
    yield judged(
        "Fig. 2a: SON is forecast usefully at lead 7 (a correlation of 0.45 or more)",
        "about 0.5",
        _with_interval(*(float(seventh[f"correlation{limit}"]) for limit in ("", "_low", "_high")), sign=""),
        seventh["correlation"] >= 0.45,
    )
    dip, rebound, late = (
        float(by_lead.sel(lead=slice(*leads)).mean()) for leads in ((8, 9), (10, 12), (13, 15))
    )
    yield judged(
        "Fig. 2a: skill rebounds at leads 10–12 (above that of 8–9)",
        "a rebound",
        f"{rebound:.2f} against {dip:.2f}",
        rebound > dip,
    )
    yield judged("Fig. 2a: skill at leads 13–15 (0.3 or more)", "about 0.4", f"{late:.2f}", late >= 0.3)
    for name, found in results["dynamical"].items():
        yield judged(
            f"Fig. 2a: it beats a dynamical system, here {name} (interval above zero)",
            "most of 14",
            _with_interval(*found["gain"]),
            found["gain"][1] > 0,
        )
    claim = (
        "Supp. Fig. 4: another SST product as input makes no difference (interval includes zero)",
        "no difference",
    )
    if second := results["second_data"]:
        yield judged(*claim, _with_interval(*second["gain"]), second["gain"][1] <= 0 <= second["gain"][2])
    else:
        yield no_data(*claim)


def _ablations(results: Results) -> Iterator[Claim]:
    gains = {claim: results["gains"][name] for name, claim in _BETTER.items()}
    gains["Supp. Fig. 1: the ENSO task helps from lead 5"] = results["late_gain"]
    for pole, side in (("dmi_west", "western"), ("dmi_east", "eastern")):
        gains[f"Supp. Fig. 3: the {side} pole is better as the primary task"] = results["pole_gains"][pole]
    for claim, gain in gains.items():
        stated = f"{claim} (interval above zero)", "higher skill"
        yield judged_if(not np.isnan(gain[0]), *stated, _with_interval(*gain), gain[1] > 0)


def _attention(results: Results) -> Iterator[Claim]:
    found = results["events"]
    shared = sum(len(set(found[phase]) & set(years)) for phase, years in EVENTS.items())
    yield judged(
        "The paper’s ten events are beyond one standard deviation (nine or more)",
        "10",
        str(shared),
        shared >= 9,
    )
    attention = results["interpretation"]["attention"]
    for figure, phase, lead, where, box in (
        ("3a", "positive", 3, "the tropical western Pacific", (-10, 10, 120, 170)),
        ("3b", "negative", 3, "the tropical western Pacific", (-10, 10, 120, 170)),
        ("4a", "positive", 12, "the central North Pacific", (20, 45, 160, 210)),
        ("4b", "negative", 12, "the tropical Pacific", (-10, 10, 160, 270)),
    ):
        mean = float(box_mean(attention.sel(phase=phase, map_lead=lead - 2), box))
        claim = (
            f"Fig. {figure}: attention at lead {lead} before {phase} events is on {where} "
            "(0.5 deviations or more)",
            "a key region",
        )
        yield judged_if(not np.isnan(mean), *claim, f"{mean:+.2f}", mean >= 0.5)
