"""The claims of Galván Fraile et al., each with the rule that decides it.

Where the paper gives only the direction of an effect, the rule names the least effect that matters.
"""

from collections.abc import Iterator

import numpy as np

from tradewind.report import Summary
from tradewind.studies.absent import needing
from tradewind.studies.claims import (
    INCONCLUSIVE,
    Check,
    Claim,
    Finding,
    judged,
    judged_effect,
    with_interval,
    with_setup,
)
from tradewind.studies.resampling import Part, judged_gain, judged_parts
from tradewind.studies.teleconnections.composites import MIN_RESAMPLED_EVENTS
from tradewind.studies.teleconnections.records import FILES
from tradewind.studies.teleconnections.runs import PLACEBO

SST, RAIN, PRESSURE, JET = (" or ".join(FILES[name]) for name in ("sst", "rain", "slp", "u200"))
WINDS = f"{' or '.join(FILES['u'][:-1])}, or {FILES['u'][-1]} with {FILES['v'][-1]}"
MODEL = "Tradewind’s default, which is mostly linear, and not the paper’s network"
CIRCULATION = {
    "south_westerlies": (
        "Fig. 4c: the eastern box’s warm years have south-westerly anomalies off Senegal",
        f"the Atlantic’s winds in {WINDS}",
    ),
    "convergence": (
        "Fig. 4e: in the western box’s warm years, the winds converge on the central Pacific",
        f"the Pacific’s winds in {WINDS}",
    ),
    "negative_nao": (
        "Fig. 4e: those years have a negative North Atlantic Oscillation",
        f"the North Atlantic’s pressure in {PRESSURE}",
    ),
    "weak_trades": (
        "Fig. 4e: those years have weaker trade winds over the tropical North Atlantic",
        f"the Atlantic’s winds in {WINDS}",
    ),
}


def claims(results: Summary) -> list[Finding]:
    """Every claim, in the paper's order."""
    atlantic, europe, periods = (results[name] for name in ("atlantic", "europe", "periods"))
    of_atlantic = [*atlantic_skill(atlantic), *atlantic_sources(atlantic)]
    of_rain = _data(periods, "HadISST and CRU")
    if periods and not periods["is_whole_map"]:
        of_rain += ". The mean of those cells stands in for the paper’s first component and its box"
    of_periods = with_setup(two_periods(periods), model=_model(periods), data=of_rain)
    return [
        *needing(
            f"both oceans’ SST in {SST}",
            with_setup(of_atlantic, model=MODEL, data=_data(atlantic, "HadISST")),
        ),
        *circulation(atlantic),
        *papers_attributions(atlantic),
        *needing(
            f"{SST}, and the whole of Europe’s rain in {RAIN}",
            with_setup(rain_map(europe), model=_model(europe), data=_data(europe, "HadISST and CRU")),
        ),
        *needing(f"{SST}, and western Europe’s rain for 1942–2007 in {RAIN}", of_periods),
        *background(results["background"]),
    ]


def atlantic_skill(result: Summary) -> Iterator[Finding]:
    best, leak_free = result.get("best_cell", (np.nan, np.nan))
    yield judged_gain(
        "Fig. 3a: the Pacific in winter forecasts the whole tropical Atlantic in spring "
        "(a mean correlation of 0.3)",
        "High skill",
        result.get("skill"),
        0.3,
    )
    yield judged(
        "Fig. 3a: the best cell’s correlation (within 0.1)",
        "0.9",
        f"{best:.2f}; leak-free, {leak_free:.2f}",
        abs(best - 0.9) <= 0.1,
        has_data=np.isfinite(best),
    )
    yield judged_effect(
        "Sects. 3.1, 4.1: that skill is the Pacific’s alone, so the detrending lends no skill "
        "(the mean correlation is within 0.05 of the leak-free one)",
        "Only Pacific information",
        result.get("leak"),
        0,
        tolerance=0.05,
    )
    share, median = result.get("skilful_years"), f"the median is {result.get('median_year', np.nan):.2f}"
    yield judged_effect(
        "Fig. 3b: most years’ maps correlate at 0.4 or more (60% of the years)",
        "0.4 to 0.8 in most years",
        share,
        0.6,
        none=0.5,
        measured=share and f"{with_interval(share, signed=False, digits=2)} of the years; {median}",
    )
    yield judged_effect(
        "Fig. 3b: the 1980s are forecast better than the other years (by 0.1)",
        "Better",
        result.get("in_1980s"),
        0.1,
    )


def atlantic_sources(result: Summary) -> Iterator[Finding]:
    central = judged_gain(
        "Fig. 4b, d: 170°E–150°W is a major source for both boxes "
        "(its share of the attribution is 0.1 above its share of the area)",
        "A major contributor",
        result.get("central_pacific"),
        0.1,
    )
    if central.measured:
        context = (
            f" above {result['central_area']:.2f}. The two boxes’ maps correlate at "
            f"{result['map_likeness']:.2f}, and are averaged"
        )
        central = central._replace(measured=central.measured + context)
    yield central
    yield judged_effect(
        "Fig. 4b, d: 130°W–110°W contributes against the forecast (a share of −0.05)",
        "Negative",
        result.get("opposing_pacific"),
        -0.05,
    )


def papers_attributions(result: Summary) -> Iterator[Finding]:
    for central, opposing in result.get("of_papers_network", ()):
        yield Check(
            "What shares of the attribution do Fig. 4’s regions have with the paper’s network?",
            f"170°E–150°W: {with_interval(central)}; 130°W–110°W: {with_interval(opposing)}",
        )


def circulation(result: Summary) -> Iterator[Finding]:
    for name, (words, files) in CIRCULATION.items():
        estimate, source = result.get(name) or (None, "")
        claim = judged_effect(
            f"{words} (by 0.5 standard deviations over the other years)", "In the composite", estimate, 0.5
        )
        with_source = with_setup([claim], model=MODEL, data=f"{source}; the paper used ERA-20C")
        yield from needing(f"{SST}, and {files}", with_source)


def rain_map(result: Summary) -> Iterator[Finding]:
    yield judged_gain(
        "Fig. 5a: there is skill in northern Scandinavia, northern Spain and eastern central Europe "
        "(a mean correlation of 0.15)",
        "Significant",
        result.get("skill"),
        0.15,
    )
    decades = judged_effect(
        "Fig. 5b: each year’s map is forecast better in 1950–1979 than in 2000–2009 (by 0.4)",
        "Above 0.4, and about 0",
        result.get("decades"),
        0.4,
    )
    yield from needing(f"{SST}, and the whole of Europe’s rain for 1950–2009 in {RAIN}", [decades])
    shares = result.get("variance_shares", np.full(2, np.nan))
    yield judged(
        "Fig. 6a, b: the first EOF’s share of the variance, observed and forecast (within 10 points)",
        "30% and 44%",
        f"{shares[0]:.0%} and {shares[1]:.0%}",
        np.all(np.abs(shares - np.array([0.3, 0.44])) <= 0.1),
        has_data=np.isfinite(shares).all(),
    )
    match, placebo = result.get("matches", (np.nan, np.nan))
    claim = judged(
        "Fig. 6a, b: the forecasts have the observed first EOF (a match above 0.9, and above the placebo’s)",
        "0.98",
        f"{match:.2f}, with the most similar of the forecasts’ first three",
        match > max(0.9, placebo),
        has_data=np.isfinite(match),
    )
    yield claim._replace(placebo=f"{PLACEBO}: {placebo:.2f}.") if claim.measured else claim


def two_periods(result: Summary) -> Iterator[Finding]:
    yield judged_effect(
        "Fig. 6c: forecast and observed rain correlate in 1942–1969 (0.4 to 0.7, at periods under 7 years)",
        "0.4 to 0.7",
        result.get("best_period"),
        0.55,
        tolerance=0.15,
    )
    earlier, later = result.get("link_to_enso", (None, None))
    yield judged_parts(
        "Fig. 6d: the observed rain’s correlation with Niño 3.4 changes sign (−0.3 in 1942–1969, then +0.3)",
        "Negative, then positive",
        [Part("In 1942–1969,", earlier, -0.3), Part("in 1970–2007,", later, 0.3)],
    )
    counts = result.get("wet_counts")
    for claim in _wet_years(result):
        if counts and min(counts) < MIN_RESAMPLED_EVENTS:
            words = "Only {} and {} autumns of the two periods are forecast wet; the paper has 11 and 7"
            yield claim._replace(measured=words.format(*counts), verdict=INCONCLUSIVE)
        else:
            yield claim


def _wet_years(result: Summary) -> Iterator[Claim]:
    earlier, later = result.get("nino34_when_wet", (None, None))
    yield judged_parts(
        "Fig. 7c, f: autumns forecast wet have La Niña in 1942–1969 and El Niño in 1970–2007 "
        "(0.5 standard deviations of Niño 3.4)",
        "Weak La Niña, then strong El Niño",
        [Part("In 1942–1969,", earlier, -0.5), Part("in 1970–2007,", later, 0.5)],
    )
    yield judged_effect(
        "Fig. 7b: in 1942–1969 the wet forecasts come from around 40°N, 160°E, and not from the equator "
        "(a share of the attribution that is larger by 0.2)",
        "Most of the signal",
        result.get("north_west_pacific"),
        0.2,
    )
    yield judged_effect(
        "Fig. 7e: the equatorial Pacific contributes more in 1970–2007 (a share that is larger by 0.2)",
        "It emerges",
        result.get("tropics_emerge"),
        0.2,
    )


def background(result: Summary) -> Iterator[Finding]:
    rules = {
        "sst": ("the North Pacific’s meridional contrast of SST is stronger (by 0.2 K)", 0.2, SST, "HadISST"),
        "u200": ("the North Pacific’s jet lies farther north (by 0.3° of latitude)", 0.3, JET, "ERA-20C"),
    }
    for quantity, (words, least, files, papers) in rules.items():
        own = result.get(quantity, {})
        claim = judged_effect(
            f"Fig. 7g, h: in 1970–2007 {words}", "Than in 1942–1969", own.get("change"), least
        )
        yield from needing(f"{files}, for 1942–2007", with_setup([claim], data=_data(own, papers)))


def _model(result: Summary) -> str:
    if result.get("is_papers_network"):
        return (
            "the paper’s network with NN4CAST’s default sizes, in five blocks and not year by year. "
            "It keeps its best weights, where NN4CAST keeps its last"
        )
    return MODEL


def _data(result: Summary, papers: str) -> str:
    return f"{result.get('source')}; the paper used {papers}"
