"""The claims of Ling et al., each with the rule that decides it. Leads are the paper's."""

from collections.abc import Iterable, Iterator, Mapping

from tradewind.report import Summary
from tradewind.studies.claims import (
    INCONCLUSIVE,
    NO_DATA,
    NOT_REPRODUCED,
    Check,
    Claim,
    Finding,
    Placebo,
    effect_verdict,
    joint_verdict,
    judged_effect,
    no_data,
    with_interval,
    with_setup,
)
from tradewind.studies.dipole import files
from tradewind.studies.dipole.composites import KEY_REGIONS, PRECURSORS, Precursor
from tradewind.studies.dipole.periods import EVENTS, LAST_YEAR
from tradewind.studies.dipole.ranking import Standing
from tradewind.studies.dipole.training_data import SHARED_YEARS, WINDS
from tradewind.timeline import Floats

# The paper's text gives the size of one gain, 0.73 against 0.69, which stands for all its gains.
GAIN = 0.04
TOLERANCE = 0.05  # in correlation
RMSE_GAIN = 0.02  # K
STANDS_OUT = 0.5  # standard deviations, of a composite or of attention
PREFERENCE = 0.05  # in channel attention, whose weights run from 0 to 1
_PRIMARY = "Supp. Fig. 11: the dipole is better as the primary task than under the {} pole"
_POLE = "Supp. Fig. 3: the {} pole is better as the primary task"
# Each variant that the full network should beat, and the claim that says so.
VARIANTS = {
    "cnn": "Supp. Fig. 1: it beats the single-task CNN",
    "no LSTM": "Supp. Fig. 1: the LSTM helps",
    "a single task": "Supp. Fig. 1: the other tasks help",
    "no ENSO task": "Supp. Fig. 1: the ENSO task helps from lead 5",
    "trained from 1940": "Supp. Fig. 1: more training data help, here the years 1880–1939",
    "western pole primary": _PRIMARY.format("western"),
    "eastern pole primary": _PRIMARY.format("eastern"),
    "the dipole from its poles": "Supp. Fig. 11: it is better than the difference of the poles’ forecasts",
    "constant weights": "Supp. Fig. 12: a rising ENSO weight beats others, here a constant one",
    "falling ENSO weight": "Supp. Fig. 12: a rising ENSO weight beats others, here a falling one",
    "western pole secondary": _POLE.format("western"),
    "eastern pole secondary": _POLE.format("eastern"),
}
_OUR_NETWORK = {
    "model": "our sizes, a linear shortcut, one network for all leads, and only the tropics",
    "data": "ERSSTv5 alone, with no climate models’ runs",
}
_SYSTEMS = f"hindcasts of {{}} for ten years or more, in {'/ or '.join(files.SYSTEM_FOLDERS)}/"
_WIND_FILES = f"both winds for {SHARED_YEARS} years, in {files.names_of(*WINDS)}"
_HEAT_FILES = files.names_of("heat", "ssh")


def claims(results: Summary) -> list[Finding]:
    """Every claim, and then our own checks. Only the results on observations are judged."""
    findings = [
        *with_setup(skill_by_lead(results.get("by_lead", {})), **_OUR_NETWORK),
        *dynamical_systems(results.get("standings", {})),
        *with_setup(ablations(results.get("losses", {})), **_OUR_NETWORK),
        *second_archive(results.get("second_archive")),
        *channels(results),
        *other_products(results),
        *attention(results.get("key_regions", {})),
        *composites(results.get("precursors", {}), results.get("products", {})),
    ]
    if "dataset" not in results:
        return [*_needing(f"SST from 1880 to {LAST_YEAR}, in {files.SST_FILES}", findings)]
    return [*findings, *checks(results)]


def _needing(missing: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """The findings, in which a claim with no data names the files that it lacks."""
    for finding in findings:
        if isinstance(finding, Claim) and finding.verdict == NO_DATA:
            finding = finding._replace(setup=f"Needs {missing}. {finding.setup}".strip())
        yield finding


def _gain(claim: str, published: str, gain: tuple[Floats, Placebo] | None) -> Claim:
    estimate, placebo = gain or (None, None)
    return judged_effect(
        f"{claim} (a gain of {GAIN} in correlation)", published, estimate, GAIN, placebo=placebo
    )


def _joint(claim: str, published: str, parts: Mapping[str, Claim]) -> Claim:
    """One claim whose parts must all hold."""
    if not parts or any(part.verdict == NO_DATA for part in parts.values()):
        return no_data(claim, published)
    measured = "; ".join(f"{name}: {part.measured}" for name, part in parts.items())
    placebos = " ".join(f"For {name}: {part.placebo}" for name, part in parts.items() if part.placebo)
    return Claim(claim, published, measured, joint_verdict(part.verdict for part in parts.values()), placebos)


def skill_by_lead(found: Mapping[str, Floats]) -> Iterator[Claim]:
    """From the network's correlation for SON."""
    within = f"a correlation within {TOLERANCE} of the paper’s"
    claim = f"Fig. 2a: SON is forecast usefully at lead 7 ({within})"
    yield judged_effect(claim, "about 0.5", found.get("lead 7"), 0.5, tolerance=TOLERANCE)
    claim = f"Fig. 2a: skill rebounds at leads 10–12 (a gain of {GAIN} over leads 8–9)"
    yield judged_effect(claim, "a rebound", found.get("rebound"), GAIN)
    claim = f"Fig. 2a: SON is forecast at leads 13–15 ({within})"
    yield judged_effect(claim, "about 0.4", found.get("leads 13–15"), 0.4, tolerance=TOLERANCE)


def dynamical_systems(standings: Mapping[str, Standing | None]) -> Iterator[Finding]:
    """From the network's standing among the systems, on their common starts."""

    def part(name: str, paper: float, none: float = 0.0) -> Claim:
        standing = standings.get(name)
        estimate, placebo = standing[:2] if standing else (None, None)
        measured = standing and with_interval(standing.estimate, signed=not none)
        return judged_effect(name, "", estimate, paper, none=none, placebo=placebo, measured=measured)

    def ranked(claim: Claim, name: str, index: str) -> Iterator[Finding]:
        if standing := standings.get(name):
            series = f"{', '.join(standing.systems)}, on {standing.years} or more common years"
            yield from with_setup([claim], series=f"{series}, in place of the paper’s 14", **_OUR_NETWORK)
        else:
            yield from _needing(_SYSTEMS.format(index), [claim])

    claim = "Fig. 2a: it beats nearly all dynamical systems at lead 1 (the share beaten, against one half)"
    first_lead = part("first lead", 13 / 14, none=0.5)._replace(claim=claim, published="13 of 14")
    yield from ranked(first_lead, "first lead", "the dipole")
    rule = f"at leads 1–7 (a gain over the median system of {GAIN} in correlation"
    claim = f"Fig. 2a, b: it beats most systems for SON {rule}, and of {RMSE_GAIN} K in RMSE)"
    parts = {"correlation": part("SON", GAIN), "RMSE": part("rmse", RMSE_GAIN)}
    yield from ranked(_joint(claim, "most of 14", parts), "SON", "the dipole")
    for season in ("JJA", "MAM"):
        claim = f"Supp. Fig. 2: it beats most systems for {season} {rule})"
        yield from ranked(
            part(season, GAIN)._replace(claim=claim, published="most of 14"), season, "the dipole"
        )
    claim = f"Supp. Fig. 3: it beats most systems for each pole {rule})"
    parts = {"west": part("dmi_west", GAIN), "east": part("dmi_east", GAIN)}
    yield from ranked(_joint(claim, "most of 14", parts), "dmi_west", "SST or of both poles")


def ablations(losses: Mapping[str, tuple[Floats, Placebo]]) -> Iterator[Claim]:
    """From what the full network loses by becoming each variant.

    An interval over the years leaves out the chance in training. So a claim fails only if it also fails with
    the placebo, which is the full network from another seed.
    """
    for name, words in VARIANTS.items():
        claim = _gain(words, "higher skill", losses.get(name))
        if claim.verdict == NOT_REPRODUCED:
            with_other_seed = losses[name][1].excess
            if with_other_seed is not None and effect_verdict(with_other_seed, GAIN) != NOT_REPRODUCED:
                claim = claim._replace(verdict=INCONCLUSIVE)
        yield claim


def second_archive(gain: tuple[Floats, Placebo] | None) -> Iterator[Finding]:
    """From the single-task network, pre-trained on one archive and on both."""
    claim = _gain("Supp. Fig. 1: pre-training on CMIP6 as well as CMIP5 helps", "higher skill", gain)
    missing = f"climate models’ runs in both {'/ and '.join(files.ARCHIVES)}/"
    return _needing(missing, with_setup([claim], model="our sizes", data="SST alone, from the runs at hand"))


def channels(results: Summary) -> Iterator[Finding]:
    """From the network that also sees the winds, and heat content or sea level."""
    winds, preferences = results.get("winds"), results.get("channel_preferences", {})
    helps = _gain("Supp. Fig. 1: winds help beyond lead 7", "higher skill", winds and winds["gain"])
    claim = "Supp. Fig. 5: attention favours SST at lead 1, winds to lead 3, and then heat content"
    parts = {name: judged_effect(name, "", each, PREFERENCE) for name, each in preferences.items()}
    favours = _joint(f"{claim} (by {PREFERENCE} in weight)", "in that order", parts)
    findings = [*_needing(_WIND_FILES, [helps]), *_needing(f"{_WIND_FILES}, and {_HEAT_FILES}", [favours])]
    yield from with_setup(findings, **_channel_setup(results))


def _channel_setup(results: Summary) -> dict[str, str]:
    if not (winds := results.get("winds")):
        return {}
    names = ", ".join(dict.fromkeys(_product(results.get("products", {}), each) for each in ("heat", *WINDS)))
    runs = f"{winds['runs'] or 'no'} climate models’ runs"
    data = f"{names.strip(', ')}, with {runs}, tested from {winds['first_year']}"
    return {
        "model": "our sizes, a linear shortcut, and one network for all leads",
        "data": data,
    }


def _product(products: Mapping[str, list[str]], channel: str) -> str:
    if channel == "heat" and "heat" not in products and "ssh" in products:
        return f"{products['ssh'][0]} (sea level for heat content)"
    return "ERSSTv5" if channel == "sst" else products.get(channel, [""])[0]


def other_products(results: Summary) -> Iterator[Finding]:
    """From the gain of giving a trained network another product's maps."""

    def no_difference(field: str, comparison: Summary | None) -> Claim:
        claim = f"Supp. Fig. 4: another product’s {field} as input makes no difference (within {TOLERANCE})"
        return judged_effect(
            claim, "no difference", comparison["gain"] if comparison else None, 0, tolerance=TOLERANCE
        )

    sst, winds = (
        no_difference("SST", results.get("other_sst")),
        no_difference("wind", results.get("other_winds")),
    )
    data = "the other product replaces ERSSTv5 where it has values"
    yield from _needing(files.names_of("sst"), with_setup([sst], model=_OUR_NETWORK["model"], data=data))
    yield from _needing(f"two products of {_WIND_FILES}", with_setup([winds], **_channel_setup(results)))


def attention(on_key_regions: Mapping[int, tuple[Floats, Placebo]]) -> list[Finding]:
    """From the attention before the ten events. The two phases make one measurement at each lead."""
    findings = []
    for figure, lead in zip((3, 4), KEY_REGIONS, strict=True):
        claim = f"Fig. {figure}a, b: attention at lead {lead} is on each phase’s key regions"
        rule = f"({STANDS_OUT} standard deviations above the map’s mean)"
        estimate, placebo = on_key_regions.get(lead, (None, None))
        findings.append(
            judged_effect(f"{claim} {rule}", "key regions", estimate, STANDS_OUT, placebo=placebo)
        )
    model = "our sizes, a linear shortcut, one network for all leads, and a gain for each place"
    return with_setup(findings, model=model, data="ERSSTv5 alone, and our edges for the regions")


def composites(found: Mapping[Precursor, Floats], products: Mapping[str, list[str]]) -> Iterator[Finding]:
    """From the anomalies before each phase's events."""
    for each in PRECURSORS:
        words = (
            f"Fig. {each.figure}: before {each.phase} events, {each.words} ({STANDS_OUT} standard deviations)"
        )
        claim = judged_effect(words, "significant at 10%", found.get(each), each.sign * STANDS_OUT)
        data = f"{_product(products, each.channel)}, detrended, and our edges for the region"
        findings = with_setup([claim], data=data)
        if each.channel == "sst":
            yield from findings
        else:
            names = _HEAT_FILES if each.channel == "heat" else files.names_of(each.channel)
            yield from _needing(f"{names} that covers {each.box} before the events", findings)


def checks(results: Summary) -> Iterator[Check]:
    """Whether our network is a fair stand-in for the paper's, and its events the same."""
    for leads in ("at lead 1", "from lead 3"):
        gain = results["by_lead"][f"over persistence {leads}"]
        yield Check(f"What does the network gain over persistence {leads}, for SON?", with_interval(gain))
    for lead, (share, correlation) in results["attention_varies"].items():
        yield Check(
            f"Does the spatial attention at lead {lead} depend on the input?",
            f"{share:.0%} of its variance is between years. The phases’ maps correlate at {correlation:.2f}.",
        )
    shared = sum(len(set(results["events"][phase]) & set(years)) for phase, years in EVENTS.items())
    yield Check(
        "How many of the paper’s ten events are beyond one standard deviation in ERSSTv5?", str(shared)
    )
