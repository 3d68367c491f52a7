"""The claims of Ling et al., each with the rule that decides it. Leads are the paper's."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import xarray as xr

from tradewind.prepare import box_mean
from tradewind.report import Summary
from tradewind.studies.claims import Claim, judged, no_data
from tradewind.studies.dipole.comparison import LEAD_OFFSET
from tradewind.studies.dipole.experiments import EVENTS
from tradewind.timeline import Floats

_PRIMARY = "Supp. Fig. 11: the dipole is better as the primary task than under the {} pole"
# Each variant that the full network should beat, and the claim that says so.
VARIANTS = {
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
_KEY_REGIONS = (
    ("3a", "positive", 3, "the tropical western Pacific", (-10, 10, 120, 170)),
    ("3b", "negative", 3, "the tropical western Pacific", (-10, 10, 120, 170)),
    ("4a", "positive", 12, "the central North Pacific", (20, 45, 160, 210)),
    ("4b", "negative", 12, "the tropical Pacific", (-10, 10, 160, 270)),
)
_BEYOND_THESE_DATA = (
    no_data("Supp. Fig. 1: pre-training on CMIP6 as well as CMIP5 helps", "higher skill"),
    no_data("Supp. Fig. 1: winds help, mostly beyond lead 7", "higher skill"),
    no_data(
        "Supp. Fig. 5: attention favours SST at lead 1, winds to lead 3, and then heat content",
        "in that order",
    ),
    no_data("Figs. 3, 4: the winds, pressure and heat content before strong events", "composites"),
    no_data("Fig. 2: it beats 13 of 14 dynamical systems at lead 1", "13 of 14"),
)


def claims(results: Summary) -> list[Claim]:
    """Every claim. Only the results on observations are judged."""
    if "dataset" not in results:
        return [no_data("Fig. 2: skill up to lead 7", "0.5"), *_BEYOND_THESE_DATA]
    return [
        *skill_by_lead(results["dataset"].sel(model="mtl-net")),
        *dynamical_systems(results["dynamical"]),
        other_sst(results["other_sst"]),
        *ablations(results["gains"], results["late_gain"], results["pole_gains"]),
        events(results["events"]),
        *attention(results["interpretation"]["attention"]),
        *_BEYOND_THESE_DATA,
    ]


def skill_by_lead(skill: xr.Dataset) -> Iterator[Claim]:
    """From the network's correlation for SON."""
    seventh, low, high = (float(skill[f"correlation{limit}"].sel(lead=7)) for limit in ("", "_low", "_high"))
    claim = "Fig. 2a: SON is forecast usefully at lead 7 (a correlation of 0.45 or more)"
    yield judged(claim, "about 0.5", _with_interval(seventh, low, high, sign=""), seventh >= 0.45)
    dip, rebound, late = (
        float(skill["correlation"].sel(lead=slice(*leads)).mean()) for leads in ((8, 9), (10, 12), (13, 15))
    )
    claim = "Fig. 2a: skill rebounds at leads 10–12 (above that of 8–9)"
    yield judged(claim, "a rebound", f"{rebound:.2f} against {dip:.2f}", rebound > dip)
    yield judged("Fig. 2a: skill at leads 13–15 (0.3 or more)", "about 0.4", f"{late:.2f}", late >= 0.3)


def dynamical_systems(systems: Summary) -> Iterator[Claim]:
    """From the network's gain over each system."""
    for name, system in systems.items():
        gain, low, high = system["gain"]
        claim = f"Fig. 2a: it beats a dynamical system, here {name} (interval above zero)"
        yield judged(claim, "most of 14", _with_interval(gain, low, high), low > 0)


def other_sst(comparison: Summary | None) -> Claim:
    """From the gain of taking the maps from HadISST."""
    claim = "Supp. Fig. 4: another SST product as input makes no difference (interval includes zero)"
    if comparison is None:
        return no_data(claim, "no difference")
    gain, low, high = comparison["gain"]
    return judged(claim, "no difference", _with_interval(gain, low, high), low <= 0 <= high)


def ablations(
    gains: Mapping[str, Floats], late_gain: Floats, pole_gains: Mapping[str, Floats]
) -> Iterator[Claim]:
    """From the full network's gain over each variant."""
    by_claim = {claim: gains[name] for name, claim in VARIANTS.items()}
    by_claim["Supp. Fig. 1: the ENSO task helps from lead 5"] = late_gain
    for pole, side in (("dmi_west", "western"), ("dmi_east", "eastern")):
        by_claim[f"Supp. Fig. 3: the {side} pole is better as the primary task"] = pole_gains[pole]
    for words, (gain, low, high) in by_claim.items():
        claim, measured = f"{words} (interval above zero)", _with_interval(gain, low, high)
        yield judged(claim, "higher skill", measured, low > 0, has_data=np.isfinite(gain))


def events(strong_years: Mapping[str, Sequence[int]]) -> Claim:
    """From the years of each phase in which the observed dipole was strong."""
    shared = sum(len(set(strong_years[phase]) & set(years)) for phase, years in EVENTS.items())
    claim = "The paper’s ten events are beyond one standard deviation (nine or more)"
    return judged(claim, "10", str(shared), shared >= 9)


def attention(composites: xr.DataArray) -> Iterator[Claim]:
    """From the maps of attention before each phase's events, in standard deviations."""
    for figure, phase, lead, region, box in _KEY_REGIONS:
        mean = float(box_mean(composites.sel(phase=phase, map_lead=lead - LEAD_OFFSET), box))
        claim = f"Fig. {figure}: attention at lead {lead} before {phase} events is on {region}"
        claim += " (0.5 deviations or more)"
        yield judged(claim, "a key region", f"{mean:+.2f}", mean >= 0.5, has_data=np.isfinite(mean))


def _with_interval(value: float, low: float, high: float, sign: str = "+") -> str:
    return f"{value:{sign}.3f} ({low:{sign}.2f} to {high:{sign}.2f})".replace("-", "−")
