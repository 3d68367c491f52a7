"""The review's claims, each with the rule that decides it.

Where the review gives only the direction of an effect, the rule names the least effect that matters.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from tradewind.prepare.regions import latitude_label, longitude_label
from tradewind.report import Summary
from tradewind.studies.absent import needing
from tradewind.studies.claims import (
    Check,
    Estimate,
    Finding,
    judged,
    judged_effect,
    with_interval,
    with_setup,
)
from tradewind.studies.resampling import Part, judged_gain, judged_parts
from tradewind.studies.review.early_networks import MIN_SHARED_YEARS
from tradewind.studies.review.hybrid_forecasts import TRADE_INDEX
from tradewind.studies.review.records import FIELDS, SERIES

NINO34, ONI, WWV = (SERIES[name][0] for name in ("nino34", "oni", "wwv"))
PRESSURE, WIND, SST = (" or ".join(FIELDS[channel][0]) for channel in ("slp", "u", "sst"))
PLUME = "enso_plumes.json"
ATTRIBUTES = f"{NINO34}, {WWV} and either {SERIES['u850_w'][0]} or a field of wind"
EARLY_DESIGN = "ten networks of four hidden units, since the review gives no sizes"
FAIR_CHOICE = (
    "the architecture is chosen on the training years, where the review’s figure chose it on the test"
)
C2_SERIES = "c2 is that of Nooteboom et al., detrended over its whole record"


def claims(results: Summary) -> list[Finding]:
    """Every claim, in the review's order, and the checks of our own."""
    return [
        finding for name, (rules, files) in RULES.items() for finding in needing(files, rules(results[name]))
    ]


def pattern(result: Summary) -> list[Finding]:
    lat, lon = result.get("peak", (np.nan, np.nan))
    claim = judged(
        "Fig. 1B: the first EOF of SST peaks in the equatorial east Pacific "
        "(within 5° of the equator, east of 180°)",
        "Largest in the east",
        f"It peaks at {latitude_label(lat)}, {longitude_label(lon)}",
        abs(lat) <= 5 and lon > 180,
        has_data=result,
    )
    return with_setup([claim], data=f"{result.get('source')} at 5°; the review used HadISST")


def june_issues(result: Summary) -> Iterator[Finding]:
    winter = result.get("winter_2015", np.empty(0))
    strong = int(np.sum(winter >= 1.5))
    yield judged(
        "Fig. 2: from June 2015, most of IRI’s models forecast a strong El Niño (1.5 K or more in NDJ)",
        "Most did very well",
        f"{strong} of {len(winter)} models",
        2 * strong > len(winter),
        has_data=len(winter),
    )
    mean, cfs = result.get("winter_2014", (np.nan, np.nan))
    yield judged(
        "Sect. 2: from June 2014, both IRI’s mean and CFSv2 forecast El Niño (0.5 K or more in NDJ)",
        "Both did",
        f"{mean:.2f} K and {cfs:.2f} K",
        min(mean, cfs) >= 0.5,
        has_data=np.isfinite(mean + cfs),
    )


def plume(result: Summary) -> list[Finding]:
    late = result.get("beyond_lead_6")
    skills = {name: each[6] for name, each in result.get("models", {}).items() if np.isfinite(each[6])}
    ubc, persistence = skills.pop("UBC NNET", np.nan), result["persistence"][6] if result else np.nan
    beaten = sum(value < ubc for value in skills.values())
    findings = [
        judged_effect(
            "Fig. 3A: in 2002–2011, IRI’s models average a correlation under 0.5 at leads 7 and 8 (by 0.05)",
            "Under 0.5",
            late,
            0.45,
            none=0.5,
            measured=late and _level(late),
        ),
        judged_gain(
            "Sect. 2: the dynamical models’ mean beats the statistical ones’ at leads 0–8 "
            "(by 0.05 in correlation)",
            "Better",
            result.get("dynamical"),
            0.05,
        ),
        judged_effect(
            "Sect. 2: starts in June–September beat those in January–April at lead 4 (by 0.2 in correlation)",
            "Much better",
            result.get("after_spring"),
            0.2,
        ),
        judged(
            "Fig. 3A: at lead 6, UBC’s network beats only persistence",
            "Second lowest",
            f"{ubc:.2f}, above {beaten} of {len(skills)} other models; persistence {persistence:.2f}",
            not beaten and ubc > persistence,
            has_data=np.isfinite(ubc),
        ),
    ]
    return with_setup(findings, data="the plume is scored against today’s ONI")


def barrier(result: Summary) -> Iterator[Finding]:
    lasting = ", ".join(f"{name} {value:.1f}" for name, value in result.get("months_lasting", {}).items())
    margins = result.get("margins", (None, None))
    yield judged_parts(
        "Fig. 3B: anomalies last least from spring and most from summer "
        "(by a month of correlation above 0.5)",
        "Spring least, summer most",
        [Part("Spring is shortest by", margins[0], 1), Part("summer is longest by", margins[1], 1)],
        f"Months: {lasting}. ",
    )


def early(result: Summary) -> list[Finding]:
    skill = result.get("year_ahead")
    findings: list[Finding] = [
        judged_effect(
            "Sect. 3.1: networks on EOFs of pressure pass a correlation of 0.6 at lead 12 (to 0.05)",
            "Above 0.6",
            skill,
            max(0.6, skill[0]) if skill else 0.6,
            tolerance=0.05,
            measured=skill and f"{_level(skill)}; on Niño 3.4’s own past, {_level(result['own_history'])}",
        ),
        judged_gain(
            "Sect. 3.1: the mean of several networks beats one alone at leads 0–15 (by 0.02 in correlation)",
            "Better",
            result.get("averaging"),
            0.02,
        ),
    ]
    if result:
        question = "What do eight inputs from extended EOFs gain in correlation over 29 from plain ones?"
        findings.append(Check(question, with_interval(result["extended"])))
    data = f"{result.get('source')}, trained to 1981 and tested on 1982–1996"
    return with_setup(findings, model=EARLY_DESIGN, data=data)


def pressure_or_wind(result: Summary) -> list[Finding]:
    claim = judged_gain(
        "Sect. 3.1: the early networks do better on pressure than on wind stress at long leads "
        "(by 0.05 in correlation, at leads 9–15)",
        "Better",
        result.get("gain"),
        0.05,
    )
    if not result:
        return [claim]
    first, tested, last = result["years"]
    data = f"{result['sources']}, trained on {first}–{tested - 1} and tested on {tested}–{last}"
    if result["is_field"]:
        data += ". The zonal component stands in for the whole wind stress"
    else:
        data += f". They stand in for EOFs, since no two tropical fields share {MIN_SHARED_YEARS} years"
    return with_setup([claim], model=EARLY_DESIGN, data=data)


def split(result: Summary) -> Iterator[Finding]:
    claim = judged_gain(
        "Sect. 3.1: a random split of the months inflates the skill (by 0.1 in correlation, at lead 12)",
        "Not independent",
        result.get("observed", {}).get("gain"),
        0.1,
    )
    yield from with_setup([claim], model="one network of ours, since the review makes no such experiment")
    if noise := result.get("red noise"):
        question = "How much correlation does a random split invent at lead 12, in pure red noise?"
        yield Check(question, with_interval(noise["gain"].estimate))


def classifier(result: Summary) -> Iterator[Finding]:
    claim = judged_gain(
        "Fig. 4: the classifier forecasts El Niño 12 months ahead (with a Brier skill of 0.1)",
        "Skilful",
        result.get("brier_skill"),
        0.1,
    )
    yield from with_setup(
        [claim],
        data="a year of monthly link strength, in place of 14 network attributes every ten days",
        series="the link strength is the Azimuth Project’s, with a seasonal cycle from its whole record",
    )
    if result:
        hits, false_alarms = (
            result["filtered"][result["is_el_nino"] == each].mean() for each in (True, False)
        )
        flagged = f"{hits:.0%} of El Niño months, and {false_alarms:.0%} of the others"
        yield Check("Which months does the classifier flag, once it is filtered as in Fig. 4B?", flagged)
        question = "What lead does that filter, which looks at later forecasts, leave a perfect forecast?"
        yield Check(question, f"{result['true_lead']:.0f} months of the 12, at the start of an event")


def hybrid(result: Summary) -> list[Finding]:
    inside = result.get("inside_spread")
    with_c2 = [
        judged_gain(
            "Sect. 3.3: at lead 12, c2 serves the hybrid better than warm water volume (5% off the NRMSE)",
            "Better",
            result.get("c2"),
            0.05,
        ),
        judged_gain(
            "Fig. 5C: with c2, the hybrid is better at lead 12 than at lead 6 (5% off the NRMSE)",
            "Better",
            result.get("longer_lead"),
            0.05,
        ),
    ]
    findings = [
        judged_gain(
            "Sect. 3.3: the network’s attributes improve on ARIMA at leads 3 and 6 (5% off the NRMSE)",
            "Better",
            result.get("over_arima"),
            0.05,
        ),
        *needing(f"{SERIES['c2'][0]}, {ATTRIBUTES}", with_setup(with_c2, series=C2_SERIES)),
        judged_effect(
            "Sect. 3.4: the spread of the 84 networks misses most observations (it holds 40% or fewer)",
            "Most are outside",
            inside,
            0.4,
            none=0.5,
            measured=inside and f"It holds {_level(inside)} of them",
        ),
    ]
    findings = _with_hybrid_setup(findings, result)
    if result:
        gains = ", ".join(f"{gain:.0%}" for gain in 1 - result["best_on_the_test"] / result["nrmse"])
        question = (
            "How much of the hybrid’s NRMSE goes if the best of 84 is chosen on the test, as in Fig. 5?"
        )
        findings.append(Check(question, f"{gains} at leads 3, 6 and 12"))
    return findings


def against_cfs(result: Summary) -> list[Finding]:
    claim = judged_gain(
        "Fig. 5A, B: the hybrid beats CFSv2 at leads 3 and 6 (5% off the NRMSE)",
        "Better",
        result.get("gain"),
        0.05,
    )
    return _with_hybrid_setup(
        [claim], result, "CFSv2’s issues of 2011–2018 in IRI’s plume, not its reforecasts"
    )


def wind_component(result: Summary) -> list[Finding]:
    claim = judged_gain(
        "Sect. 3.3: the second principal component of the zonal wind informs the hybrid at leads 3 and 6 "
        "(5% off the NRMSE)",
        "A useful attribute",
        result.get("gain"),
        0.05,
    )
    data = (
        f"{result.get('source')}, in place of a modified wind stress. It is trained on "
        f"{result.get('first_year')}–2006 and tested on 2007–2018"
    )
    return with_setup([claim], model=FAIR_CHOICE, data=data)


def may_2017(result: Summary) -> list[Finding]:
    ours, theirs = result.get("rmse", (np.nan, np.nan))
    colder = np.mean(result["cfs"][: len(result["forecast"])] - result["forecast"]) if result else np.nan
    closer = judged(
        "Fig. 6A: from May 2017, the hybrid is colder than CFSv2 and closer to what followed, at leads 0–5",
        "Much colder and closer",
        f"Colder by {colder:+.2f} K; RMSE {ours:.2f} K against {theirs:.2f} K, in this one forecast",
        colder > 0 and ours < theirs,
        has_data=np.isfinite(ours + theirs),
    )
    lowest = min(*result["forecast"], *result["year_ahead"]) if "year_ahead" in result else np.nan
    strong = judged(
        "Fig. 6A: it forecasts a strong La Niña within a year (below −1.5 K)",
        "Below −1.5 K",
        f"Its lowest value is {lowest:+.2f} K",
        lowest < -1.5,
        has_data=np.isfinite(lowest),
    )
    findings = [
        *needing(f"{PLUME}, {ATTRIBUTES}", [closer]),
        *needing(f"{SERIES['c2_altimetry'][0]}, {ATTRIBUTES}", with_setup([strong], series=C2_SERIES)),
    ]
    return _with_hybrid_setup(findings, result)


def december_2018(result: Summary) -> list[Finding]:
    forecast, observed = (result[name][4] if result else np.nan for name in ("forecast", "observed"))
    claim = judged(
        "Fig. 6B: from December 2018, the hybrid ends El Niño by June 2019 (under 0.5 K in MJJ)",
        "It ends by June",
        f"{forecast:+.2f} K, where {observed:+.2f} K was observed",
        forecast < 0.5,
        has_data=result,
    )
    return _with_hybrid_setup([claim], result)


def ensemble(result: Summary) -> list[Finding]:
    findings = [
        judged_parts(
            "Fig. 7: the deep ensemble’s correlation and RMSE at lead 3 (within 0.1)",
            "0.65 and 0.68 K",
            [
                Part("Correlation", result.get("correlation"), 0.65, 0.1),
                Part("RMSE", result.get("rmse"), 0.68, 0.1),
            ],
        ),
        judged_parts(
            "Fig. 7A: the shares inside one and two of its deviations (within 10 and 5 points)",
            "55% and 91%",
            [
                Part("One:", result.get("inside_one"), 0.55, 0.1),
                Part("two:", result.get("inside_two"), 0.91, 0.05),
            ],
        ),
        judged_effect(
            "Fig. 7A: its deviation is larger for winter than for summer (by 0.05 K)",
            "Larger",
            result.get("winter_spread"),
            0.05,
        ),
        judged_effect(
            "Fig. 7B: its correlation is higher for the other seasons than for AMJ to JAS (by 0.1)",
            "Higher",
            result.get("weak_seasons"),
            0.1,
        ),
    ]
    return with_setup(
        findings, model="the noise, dropout and penalties are ours, since the review gives none"
    )


def _with_hybrid_setup(findings: Iterable[Finding], result: Summary, data: str = "") -> list[Finding]:
    wind = f"the second principal component is of the zonal wind in {result.get('wind')}"
    if result.get("wind") == TRADE_INDEX:
        wind = f"{TRADE_INDEX} stands in for the wind’s second component, for want of a long field of wind"
    return with_setup(findings, model=FAIR_CHOICE, data="; ".join(filter(None, [data, wind])))


def _level(estimate: Estimate) -> str:
    return with_interval(estimate, signed=False, digits=2)


# For each experiment, its rules and the files that it takes.
RULES = {
    "pattern": (pattern, f"{SST}, for 1950–2010"),
    "june_issues": (june_issues, f"{PLUME} and {NINO34}"),
    "plume": (plume, f"{PLUME}, {ONI} and {NINO34}"),
    "barrier": (barrier, ONI),
    "early": (early, f"{NINO34}, and the tropical Pacific’s pressure for 1951–1996 in {PRESSURE}"),
    "pressure_or_wind": (
        pressure_or_wind,
        f"{NINO34}, and {MIN_SHARED_YEARS} shared years of the tropical Pacific in {PRESSURE} and in {WIND}, "
        f"or else of {SERIES['soi'][0]} and {SERIES['u850_w'][0]}",
    ),
    "split": (split, f"{NINO34} and {WWV}"),
    "classifier": (classifier, f"{NINO34} and {SERIES['link_strength'][0]}"),
    "hybrid": (hybrid, ATTRIBUTES),
    "against_cfs": (against_cfs, f"{PLUME}, {ATTRIBUTES}"),
    "wind_component": (wind_component, f"{NINO34}, {WWV}, and the Pacific’s wind for 1992–2018 in {WIND}"),
    "may_2017": (may_2017, ATTRIBUTES),
    "december_2018": (december_2018, ATTRIBUTES),
    "ensemble": (ensemble, f"{NINO34} and {WWV}"),
}
