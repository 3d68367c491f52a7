"""The claims of Ludescher et al. and of the review, each with the rule that decides it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tradewind.precursors.forecast.significance import ContingencyTable
from tradewind.studies.claims import Claim, judged, judged_if, no_data
from tradewind.studies.measures import correlation

Digest = dict[str, Any]


def claims(results: Digest) -> list[Claim]:
    return [
        *_network(results["links"]),
        *_p_values(),
        _cooperativity(results["buoys"]),
        *_entropy(results["entropy"]),
        *_odds(results["odds"]),
        *_percolation(results["c2"], results["simulation"]),
    ]


def _network(links: Digest | None) -> Iterator[Claim]:
    real_time = "Fig. 3: 12 of the 13 forecasts for 2012–2024 were right, and 2024 had no alarm", "12 of 13"
    if links is None:
        yield no_data("Fig. 2: alarms from link strength foretell El Niño’s onset", "9 of 12 onsets")
        yield no_data(*real_time)
        return
    vintages = list(links["learned"].items())
    for name, (low, high) in dict([vintages[0], vintages[-1]]).items():
        yield judged(
            f"Sect. 2.1: the best threshold for alarm years 1950–1979, by {name} (within 0.05)",
            "2.815 to 2.834",
            f"{low:.3f} to {high:.3f}",
            abs((low + high) / 2 - 2.8245) <= 0.05,
        )
    first, second = (links[f"later_{rule}"]["record"] for rule in ("i", "ii"))
    span, own = "–".join(map(str, links["later_i"]["scored_years"])), first["all_years"]
    others = own["years"] - own["onsets"]
    yield judged(
        f"Fig. 2: rule i’s hit rate and false-alarm rate at 2.82, in {span} (each within 0.1)",
        "9 of 12; 4 of 31",
        f"{own['hits']} of {own['onsets']}; {own['false_alarms']} of {others}",
        abs(own["hits"] / own["onsets"] - 9 / 12) <= 0.1
        and abs(own["false_alarms"] / others - 4 / 31) <= 0.1,
    )
    own = second["all_years"]
    yield judged(
        f"Fig. 2: every alarm of rule ii is right, in {span}",
        "9 of 9",
        f"{own['hits']} of {own['hits'] + own['false_alarms']}",
        not own["false_alarms"],
    )
    sounded = [{int(alarm["year"]) for alarm in links[rule]["alarms"]} for rule in ("i", "ii")]
    expected = {year for year in (1957, 1976, 1994, 2004, 2019, 2023) if year in links["observed"]["years"]}
    yield judged(
        "Fig. 2: rule ii cancels at least the alarms of these years",
        ", ".join(map(str, sorted(expected))),
        ", ".join(map(str, sorted(sounded[0] - sounded[1]))),
        expected <= sounded[0] - sounded[1],
    )
    fisher, surrogate = second["quiet_years"]["fisher_p"], links["later_ii"]["surrogate_p"]
    yield judged(
        "Sect. 2.2: the skill is more than the ONI condition’s, and than surrogate series’ (both p < 0.05)",
        "not tested",
        f"p = {fisher:.2g}; p = {surrogate:.2g}",
        max(fisher, surrogate) < 0.05,
    )
    composite = links["composite"]
    before, winter = (float(composite.sel(month=slice(*months)).mean()) for months in ((-6, -1), (11, 16)))
    yield judged(
        "Sect. 2.1: S is above its mean in the July–December before an onset, and below it in the event",
        "rises, then drops",
        f"{before:.2f}, then {winter:.2f}; mean {composite.attrs['mean']:.2f}",
        before > composite.attrs["mean"] > winter,
    )
    tally = links["real_time"]
    right = tally.years - tally.false_alarms - (tally.onsets - tally.hits)
    is_quiet = links["ii"]["signal"] == "no alarm"
    holds = tally.years - right <= 1 and is_quiet
    yield judged_if(tally.years >= 12, *real_time, f"{right} of {tally.years}", holds)


def _p_values() -> Iterator[Claim]:
    for label, tally, published in (
        ("12 real-time forecasts", ContingencyTable(12, 3, 3, 1), 0.005),
        ("13 real-time forecasts", ContingencyTable(13, 3, 3, 1), 4.0e-3),
        ("all 43 forecasts", ContingencyTable(43, 12, 9, 3), 2.4e-5),
    ):
        p = tally.guessing_p(12 / 44)
        yield judged(
            f"Sect. 2.2: the p-value of {label}, from the authors’ own counts (within 2%)",
            f"{published:.1e}",
            f"{p:.2e}; Fisher’s {tally.fisher_p():.1e}",
            abs(p / published - 1) <= 0.02,
        )


def _cooperativity(buoys: Digest | None) -> Claim:
    claim = (
        "Sect. 2.1: S measures cooperation (on the buoys, it is above that of uncoupled nodes with the same "
        "persistence in three windows of four)",
        "a cooperative mode",
    )
    if buoys is None:
        return no_data(*claim)
    share = float((buoys["links"]["link_strength"] > buoys["links"]["uncoupled_link_strength"]).mean())
    return judged(
        *claim, f"above in {share:.0%}; the two correlate at {buoys['coupling']:.2f}", share >= 0.75
    )


def _entropy(found: Digest | None) -> Iterator[Claim]:
    match = "Sect. 3.1: entropy correlates with the next year’s magnitude (within 0.1)", "0.90"
    latest = "Fig. 5: the entropy of 2024, and its threshold (each within 0.15)", "0.79; 1.31"
    quiet = "Fig. 5: “no onset” is right, in years with a low ONI (within 10 points)", "11 of 12"
    if found is None or not found["line"]:
        yield from (no_data(*claim) for claim in (match, latest, quiet))
        return
    entropy, peaks, signals = (np.array(found[key], dtype=float) for key in ("entropy", "peaks", "signals"))
    r = correlation(entropy, peaks)
    yield judged(*match, f"{r:.2f}", r >= 0.8)
    pair = entropy[-1], found["line"]["threshold"]
    yield judged(*latest, "{:.2f}; {:.2f}".format(*pair), np.allclose(pair, (0.79, 1.31), rtol=0, atol=0.15))
    onsets = np.array(found["observed"]["onsets"], dtype=float)[(signals == 0) & found["is_quiet"]]
    right, count = int((onsets == 0).sum()), int(np.isfinite(onsets).sum())
    yield judged(*quiet, f"{right} of {count}", right / max(count, 1) >= 11 / 12 - 0.1)


def _odds(found: Digest | None) -> Iterator[Claim]:
    if found is None:
        yield no_data("Figs. 6–8: the odds for 2025", "8.6, 69.6 and 21.8%")
        return
    cooling, odds = found["cooling"], found["odds"]
    rule = cooling["laplace"]
    yield judged(
        "Fig. 6: neutral years were followed by neutral ones and never by La Niña, "
        "so Laplace’s rule gives 0.90",
        "8 of 8",
        f"{rule['neutral']} of {rule['cases']}; {1 - rule['la_nina']:.2f}",
        rule["neutral"] == rule["cases"] == 8,
    )
    yield judged(
        f"Fig. 7: La Niña in 2025 if no El Niño comes, by {found['vintage']} (within 0.1 point)",
        "23.8%",
        f"{cooling['la_nina']:.1%} (90% interval {cooling['interval'][0]:.0%} to "
        f"{cooling['interval'][1]:.0%})",
        abs(cooling["la_nina"] - 0.238) <= 0.001,
    )
    if later := list(found["by_vintage"].values())[1:]:
        yield judged(
            "Fig. 7: the same by later tables of the ONI (within 5 points)",
            "23.8%",
            ", ".join(f"{chance:.1%}" for chance in later),
            np.allclose(later, 0.238, rtol=0, atol=0.05),
        )
    ordered = [odds[name] for name in ("el_nino", "neutral", "la_nina")]
    yield judged(
        "Fig. 8: El Niño, neutral and La Niña in 2025, with the paper’s 31/34 and 11/12 as inputs "
        "(within 0.1 point)",
        "8.6%, 69.6%, 21.8%",
        ", ".join(f"{chance:.1%}" for chance in ordered),
        np.allclose(ordered, (0.086, 0.696, 0.218), rtol=0, atol=0.001),
    )
    outcome = {-1: "La Niña", 0: "neutral", 1: "El Niño"}.get(found["outcome"])
    claim = "The winter of 2025–26, by the five-season rule", "neutral"
    yield judged(*claim, outcome, outcome == "neutral") if outcome else no_data(*claim)


def _percolation(c2: Digest | None, simulation: Digest) -> Iterator[Claim]:
    claim = (
        "Review, 3.3: c2 correlates better than warm water volume with the ONI 12 months on, in every product"
    )
    if c2 is None:
        yield no_data(claim, "better")
    else:
        pairs = [(each["c2"][12], each["wwv"][12]) for each in c2.values()]
        measured = "; ".join("{:.2f} against {:.2f}".format(*pair) for pair in pairs)
        yield judged(claim, "better", measured, all(own > other for own, other in pairs))
    sweep = simulation["sweep"]
    peaks = [float(sweep[name].idxmax()) for name in ("c2", "c3", "c4")]
    peaks.append(float(sweep["giant"].diff("threshold").idxmax()))
    yield judged(
        "Review, 3.2: as links are added, c2, c3 and c4 peak in turn, before the giant grows fastest "
        "(Zebiak–Cane)",
        "in that order",
        "at thresholds " + ", ".join(f"{peak:.4f}" for peak in peaks),
        peaks == sorted(peaks, reverse=True) and peaks[0] > peaks[-1],
    )
    for name in ("c2", "largest_jump", "zonal_skewness", "cross_clustering", "connectivity"):
        gain, low, high = simulation["gains"][name]
        yield judged(
            f"Review, 3.3: on Zebiak–Cane, {name} adds to a linear forecast a year ahead "
            "(interval above zero)",
            "good prediction properties",
            f"{gain:+.3f} ({low:+.3f} to {high:+.3f})",
            low > 0,
        )
