"""The claims of Ludescher et al. and of the review, each with the rule that decides it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tradewind.evaluate.scores import ContingencyTable, correlation
from tradewind.precursors.forecast.odds import three_odds
from tradewind.report import Summary
from tradewind.studies.absent import needing
from tradewind.studies.claims import (
    Check,
    Claim,
    Finding,
    arithmetic,
    judged,
    judged_effect,
    no_data,
    with_interval,
    with_setup,
)
from tradewind.studies.resampling import Gain, Part, judged_gain, judged_parts

# The authors' own counts, and the p-value that they print for each.
PUBLISHED_COUNTS = {
    "the 13 real-time forecasts": (ContingencyTable(13, 3, 3, 1), 4.0e-3),
    "all 43 forecasts": (ContingencyTable(43, 12, 9, 3), 2.4e-5),
}
NO_ONSET_RIGHT, LA_NINA = (31 / 34, 11 / 12), 0.238
CANCELLED_ALARMS = (1957, 1976, 1994, 2004, 2019, 2023)
NCEP = "NCEP/NCAR Reanalysis 1"
# The review praises these three as predictors. It only mentions the others.
ATTRIBUTES = {"c2": "c2", "largest_jump": "the largest jump", "zonal_skewness": "the zonal skewness"}
LEAST_STRENGTH = 0.1  # the least change in S that would matter: a third of its standard deviation
LEAST_GAIN, GOOD_GAIN = 0.02, 0.05  # in correlation


def claims(results: Summary) -> list[Finding]:
    """Every claim, and our own checks. Each part of the results is None without its data."""
    links = results["links"]
    on_links = [
        *needing(
            "the ONI, and air.sig995.*.nc or link_strength*daily*.csv",
            [*threshold(links), *alarms(links), rise_and_drop(links)],
        ),
        *needing("the ONI, and link strength to 2024", [real_time_record(links)]),
    ]
    on_buoys = needing("tao*daily*.nc", [cooperativity(results["buoys"])])
    is_borrowed = links is not None and links["source"] != NCEP
    simulated = "our own Zebiak–Cane run, thresholds and linear forecast"
    return [
        *with_setup(on_links, series=f"link strength from {links['source']}" if is_borrowed else ""),
        *with_setup(on_buoys, data="the TAO buoys from 1992, and not the reanalysis"),
        *needing("the ONI and era5*.nc", entropy(results["entropy"])),
        *needing("the ONI", odds(results["odds"])),
        *p_values(PUBLISHED_COUNTS),
        combined_odds(NO_ONSET_RIGHT, LA_NINA),
        *with_setup(percolation(results["simulation"]), model=simulated),
        *with_setup(c2_against_volume(results["c2"]), series="c2 from Nooteboom et al. (2018)"),
    ]


def threshold(links: Summary | None) -> Iterator[Finding]:
    """The oldest table of the ONI is the nearest to the one that the authors learned on."""
    claim = (
        "Sect. 2.1: the best threshold for alarm years 1950–1979 (its middle, within 0.05)",
        "2.815 to 2.834",
    )
    if links is None:
        yield no_data(*claim)
        return
    words = [f"{low:.3f} to {high:.3f}, by {name}" for name, (low, high) in links["learned"].items()]
    middle = np.mean(next(iter(links["learned"].values())))
    yield judged(*claim, words[0], abs(middle - 2.8245) <= 0.05)
    if len(words) > 1:
        yield Check("Is the best threshold the same by later tables of the ONI?", "; ".join(words[1:]))


def alarms(links: Summary | None) -> Iterator[Finding]:
    """From the alarms at the paper's threshold, after the years that it was learned on."""
    skill = (
        "Fig. 2: rule i’s alarms foretell onsets after 1980 (the hit rate minus the false-alarm rate)",
        "0.62: 9 of 12, and 4 of 31",
    )
    all_clear = (
        "Sect. 2.2: under rule ii, “no onset” is right more often than the climatological rate",
        "by 0.19: 31 of 34, against 31 of 43",
    )
    every = "Fig. 2: every alarm of rule ii after 1980 is right", "9 of 9"
    cancels = (
        "Fig. 2: rule ii cancels at least these alarms, of those in the series",
        _years(CANCELLED_ALARMS),
    )
    if links is None or not links["later_i"]["record"]:
        yield from (no_data(*claim) for claim in (skill, all_clear, every, cancels))
        return

    def against_surrogates(claim: tuple[str, str], gain: Gain, paper: float, counts: str) -> Claim:
        verdict = judged_gain(*claim, gain, paper)
        return verdict._replace(measured=f"{verdict.measured}: {counts}")

    years, onsets, hits, false_alarms = _counts(links["later_i"])
    first, last = links["later_i"]["scored_years"]
    counts = f"{hits} of {onsets}, and {false_alarms} of {years - onsets}, in {first}–{last}"
    yield against_surrogates(skill, links["skill_i"]["peirce"], 9 / 12 - 4 / 31, counts)
    years, onsets, hits, false_alarms = _counts(links["later_ii"])
    counts = f"{years - onsets - false_alarms} of {years - hits - false_alarms}"
    yield against_surrogates(all_clear, links["skill_ii"]["all_clear"], 31 / 34 - 31 / 43, counts)
    yield judged(*every, f"{hits} of {hits + false_alarms}", hits > 0 and false_alarms == 0)
    by_i, by_ii = ({int(alarm["year"]) for alarm in links[rule]["alarms"]} for rule in ("i", "ii"))
    expected, cancelled = set(CANCELLED_ALARMS) & set(links["observed"]["years"]), by_i - by_ii
    yield judged(*cancels, _years(sorted(cancelled)), expected <= cancelled)
    fisher, surrogate = (
        links["later_ii"]["record"]["quiet_years"]["fisher_p"],
        links["later_ii"]["surrogate_p"],
    )
    if surrogate is not None:
        question = "Has rule ii skill among the years that end without an El Niño?"
        yield Check(
            question, f"p = {fisher:.2g} by Fisher’s test, and {surrogate:.2g} against surrogate series"
        )


def rise_and_drop(links: Summary | None) -> Claim:
    """From the mean anomaly of S before each onset, and during each event."""
    claim = (
        "Sect. 2.1: S is above its mean in the July–December before an onset, and below it in the event "
        f"(the least that matters is {LEAST_STRENGTH})",
        "rises, then drops",
    )
    before, during = links["around_onsets"] if links and links["around_onsets"] else (None, None)
    return judged_parts(
        *claim, [Part("before", before, LEAST_STRENGTH), Part("during", during, -LEAST_STRENGTH)]
    )


def real_time_record(links: Summary | None) -> Claim:
    """It is judged only if the series covers twelve of the years."""
    claim = "Fig. 3: 12 of the 13 forecasts for 2012–2024 were right, and 2024 had no alarm"
    if links is None:
        return no_data(claim, "12 of 13")
    cases, events, hits, false_alarms = links["real_time"]
    wrong = false_alarms + events - hits
    holds = wrong <= 1 and links["ii"]["signal"] == "no alarm"
    return judged(claim, "12 of 13", f"{cases - wrong} of {cases}", holds, has_data=cases >= 12)


def cooperativity(buoys: Summary | None) -> Claim:
    """From the link strength of the TAO buoys, minus that of their surrogates."""
    claim = (
        "Sect. 2.1: S measures cooperation, so it is above that of uncoupled nodes with the same persistence "
        f"(the least that matters is {LEAST_STRENGTH})"
    )
    excess = None if buoys is None else buoys["excess"]
    return judged_effect(claim, "a cooperative mode", excess, LEAST_STRENGTH)


def entropy(method: Summary | None) -> Iterator[Claim]:
    """From the regression of each El Niño's peak on the entropy of the year before."""
    match = "Sect. 3.1: entropy correlates with the next year’s magnitude (within 0.1)", "0.90"
    latest = "Fig. 5: the entropy of 2024, and its threshold (each within 0.15)", "0.79; 1.31"
    quiet = "Fig. 5: “no onset” is right, in years with a low ONI (within 10 points)", "11 of 12"
    misses = "Fig. 5: the only El Niño that it missed began in 2009", "2009"
    magnitude = "Sect. 1: the magnitude that it forecast for 2023 (within the paper’s error)", "1.49 ± 0.37 K"
    if method is None or not method["line"]:
        yield from (no_data(*claim) for claim in (match, latest, quiet, misses, magnitude))
        return
    values, peaks, signals, magnitudes = (
        np.array(method[key], dtype=float) for key in ("entropy", "peaks", "signals", "magnitudes")
    )
    yield judged_effect(*match, _fisher_interval(values, peaks), 0.9, tolerance=0.1)
    pair = values[-1], method["line"]["threshold"]
    yield judged(*latest, "{:.2f}; {:.2f}".format(*pair), np.allclose(pair, (0.79, 1.31), rtol=0, atol=0.15))
    onsets, years = (
        np.array(method["observed"]["onsets"], dtype=float),
        np.add(method["observed"]["years"], 1),
    )
    outcomes = onsets[(signals == 0) & method["is_quiet"]]
    right, count = int((outcomes == 0).sum()), int(np.isfinite(outcomes).sum())
    yield judged(*quiet, f"{right} of {count}", right / max(count, 1) >= 11 / 12 - 0.1)
    missed = years[(signals == 0) & (onsets == 1)].tolist()
    yield judged(*misses, _years(missed), missed == [2009])
    (forecast,) = magnitudes[years == 2023]
    yield judged(
        *magnitude, f"{forecast:.2f} K", abs(forecast - 1.49) <= 0.37, has_data=np.isfinite(forecast)
    )


def odds(forecast: Summary | None) -> Iterator[Finding]:
    """From the pairs of years in the ONI, which tell La Niña from neutral."""
    pairs = "Fig. 6: where no El Niño came, neutral years were always followed by neutral ones", "8 of 8"
    chance = "Fig. 7: La Niña in 2025 if no El Niño comes (within 0.1 point)", f"{LA_NINA:.1%}"
    if forecast is None:
        yield from (no_data(*claim) for claim in (pairs, chance))
        return
    rule, vintage = forecast["cooling"]["laplace"], forecast["vintage"]
    yield judged(*pairs, f"{rule['neutral']} of {rule['cases']}", rule["neutral"] == rule["cases"] == 8)
    la_nina, (low, high) = forecast["cooling"]["la_nina"], forecast["cooling"]["interval"]
    measured = f"{la_nina:.1%} (90% interval {low:.0%} to {high:.0%}), by {vintage}"
    yield judged(*chance, measured, abs(la_nina - LA_NINA) <= 0.001)
    if later := list(forecast["by_vintage"].values())[1:]:
        yield Check("What chance of La Niña do later tables of the ONI give?", _percentages(later))
    if outcome := {-1: "La Niña", 0: "neutral", 1: "El Niño"}.get(forecast["outcome"]):
        question = "What was the winter of 2025–26, by the five-season rule? It cannot test a probability."
        yield Check(question, outcome)


def p_values(counts: Mapping[str, tuple[ContingencyTable, float]]) -> Iterator[Claim]:
    """The paper's guesser raises an alarm in 12 years of 44."""
    for label, (table, published) in counts.items():
        p = table.guessing_p(12 / 44)
        claim = f"Sect. 2.2: the p-value of {label}, from the authors’ own counts (within 2%)"
        measured = f"{p:.2e}; Fisher’s test gives {table.fisher_p():.1e}"
        yield arithmetic(claim, f"{published:.1e}", measured, abs(p / published - 1) <= 0.02)


def combined_odds(no_onset_right: Sequence[float], la_nina: float) -> Claim:
    """The paper rounds the mean of its two rates before it multiplies; without that, neutral is 69.7%."""
    chances = three_odds(1 - np.round(np.mean(no_onset_right), 3), la_nina)[::-1]
    return arithmetic(
        "Fig. 8: El Niño, neutral and La Niña in 2025, from the authors’ own figures (within 0.1 point)",
        "8.6%, 69.6%, 21.8%",
        _percentages(chances.tolist()),
        np.allclose(chances, (0.086, 0.696, 0.218), rtol=0, atol=0.001),
    )


def percolation(simulation: Summary) -> Iterator[Finding]:
    """From the networks of the Zebiak–Cane model.

    Each attribute sums up the past year, so Niño 3's own mean over that year is the placebo.
    """
    sweep = simulation["sweep"]
    peaks = [float(sweep[name].idxmax()) for name in ("c2", "c3", "c4")]
    peaks.append(float(sweep["giant"].diff("threshold").idxmax()))
    yield judged(
        "Review, 3.2: as links are added, c2, c3 and c4 peak in turn, before the giant grows fastest",
        "in that order",
        "at thresholds " + ", ".join(f"{peak:.4f}" for peak in peaks),
        peaks == sorted(peaks, reverse=True) and peaks[0] > peaks[-1],
    )
    placebo = f"Niño 3’s own 12-month mean adds {with_interval(simulation['placebo_gain'])} to Niño 3 alone"
    for name, gain in simulation["gains_over_placebo"].items():
        plain = with_interval(simulation["gains"][name])
        if name not in ATTRIBUTES:
            question = (
                f"What does {name.replace('_', ' ')} add to Niño 3 and its 12-month mean, a year ahead?"
            )
            yield Check(question, f"{with_interval(gain)}; to Niño 3 alone, {plain}")
            continue
        claim = (
            f"Review, 3.3: {ATTRIBUTES[name]} is a good predictor, beside Niño 3 and its 12-month mean "
            f"(a year ahead it adds more than {LEAST_GAIN} in correlation, where {GOOD_GAIN} would be good)"
        )
        verdict = judged_effect(claim, "good prediction properties", gain, GOOD_GAIN, none=LEAST_GAIN)
        yield verdict._replace(placebo=f"{placebo}, where this attribute adds {plain}.")


def c2_against_volume(products: Summary | None) -> Iterator[Check]:
    """The review's claim is about its hybrid model, and so the review study judges it."""
    for name, product in (products or {}).items():
        c2, volume = (product["by_lag"][series][12] for series in ("c2", "wwv"))
        yield Check(
            f"Does c2 correlate better than warm water volume with the ONI 12 months on, in {name}?",
            f"{c2:.2f} against {volume:.2f}, a difference of {with_interval(product['lead'], digits=2)}",
        )


def _fisher_interval(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """The correlation of independent pairs, with its 95% interval by Fisher's transformation."""
    r, pairs = float(correlation(first, second)), int(np.isfinite(first + second).sum())
    half_width = 1.96 / np.sqrt(pairs - 3) if pairs > 3 else np.nan
    low, high = np.tanh(np.arctanh(np.clip(r, -0.9999, 0.9999)) + np.array([-half_width, half_width]))
    return r, low, high


def _counts(record: Summary) -> Iterator[int]:
    return (record["record"]["all_years"][name] for name in ("years", "onsets", "hits", "false_alarms"))


def _years(years: Sequence[int]) -> str:
    return ", ".join(map(str, years)) or "none"


def _percentages(chances: list[float]) -> str:
    return ", ".join(f"{chance:.1%}" for chance in chances)
