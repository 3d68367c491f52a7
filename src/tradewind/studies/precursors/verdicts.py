"""The claims of Ludescher et al. and of the review, each with the rule that decides it."""

from collections.abc import Iterator, Mapping

import numpy as np

from tradewind.evaluate.scores import ContingencyTable, correlation
from tradewind.report import Summary
from tradewind.studies.claims import Claim, judged, no_data

# The authors' own counts, and the p-value that they print for each.
PUBLISHED_COUNTS = {
    "12 real-time forecasts": (ContingencyTable(12, 3, 3, 1), 0.005),
    "13 real-time forecasts": (ContingencyTable(13, 3, 3, 1), 4.0e-3),
    "all 43 forecasts": (ContingencyTable(43, 12, 9, 3), 2.4e-5),
}
CANCELLED_ALARMS = (1957, 1976, 1994, 2004, 2019, 2023)
ATTRIBUTES = ("c2", "largest_jump", "zonal_skewness", "cross_clustering", "connectivity")


def claims(results: Summary) -> list[Claim]:
    """Every claim. Each function below judges one part of the results, which is None without its data."""
    return [
        *link_strength(results["links"]),
        real_time_record(results["links"]),
        *p_values(PUBLISHED_COUNTS),
        cooperativity(results["buoys"]),
        *entropy(results["entropy"]),
        *odds(results["odds"]),
        c2_against_volume(results["c2"]),
        *percolation(results["simulation"]),
    ]


def link_strength(links: Summary | None) -> Iterator[Claim]:
    """The threshold, by the oldest and the newest table of the ONI, and the alarms at the paper's."""
    if links is None:
        yield no_data("Fig. 2: alarms from link strength foretell El Niño’s onset", "9 of 12 onsets")
        return
    vintages = list(links["learned"].items())
    for name, (low, high) in dict([vintages[0], vintages[-1]]).items():
        claim = f"Sect. 2.1: the best threshold for alarm years 1950–1979, by {name} (within 0.05)"
        yield judged(
            claim, "2.815 to 2.834", f"{low:.3f} to {high:.3f}", abs((low + high) / 2 - 2.8245) <= 0.05
        )
    span = "–".join(map(str, links["later_i"]["scored_years"]))
    counts = links["later_i"]["record"]["all_years"]
    hits, onsets, false_alarms = counts["hits"], counts["onsets"], counts["false_alarms"]
    others = counts["years"] - onsets
    yield judged(
        f"Fig. 2: rule i’s hit rate and false-alarm rate at 2.82, in {span} (each within 0.1)",
        "9 of 12; 4 of 31",
        f"{hits} of {onsets}; {false_alarms} of {others}",
        abs(hits / onsets - 9 / 12) <= 0.1 and abs(false_alarms / others - 4 / 31) <= 0.1,
    )
    rule_ii = links["later_ii"]
    hits, false_alarms = (rule_ii["record"]["all_years"][name] for name in ("hits", "false_alarms"))
    claim = f"Fig. 2: every alarm of rule ii is right, in {span}"
    yield judged(claim, "9 of 9", f"{hits} of {hits + false_alarms}", false_alarms == 0)
    by_i, by_ii = ({int(alarm["year"]) for alarm in links[rule]["alarms"]} for rule in ("i", "ii"))
    expected, cancelled = set(CANCELLED_ALARMS) & set(links["observed"]["years"]), by_i - by_ii
    published, measured = (", ".join(map(str, sorted(years))) for years in (expected, cancelled))
    claim = "Fig. 2: rule ii cancels at least the alarms of these years"
    yield judged(claim, published, measured, expected <= cancelled)
    fisher, surrogate = rule_ii["record"]["quiet_years"]["fisher_p"], rule_ii["surrogate_p"]
    claim = (
        "Sect. 2.2: the skill is more than the ONI condition’s, and than surrogate series’ (both p < 0.05)"
    )
    yield judged(claim, "not tested", f"p = {fisher:.2g}; p = {surrogate:.2g}", max(fisher, surrogate) < 0.05)
    composite, mean = links["composite"], links["composite"].attrs["mean"]
    before, winter = (float(composite.sel(month=slice(*months)).mean()) for months in ((-6, -1), (11, 16)))
    claim = "Sect. 2.1: S is above its mean in the July–December before an onset, and below it in the event"
    measured = f"{before:.2f}, then {winter:.2f}; mean {mean:.2f}"
    yield judged(claim, "rises, then drops", measured, before > mean > winter)


def real_time_record(links: Summary | None) -> Claim:
    """It is judged only if the series covers twelve of the years."""
    claim = "Fig. 3: 12 of the 13 forecasts for 2012–2024 were right, and 2024 had no alarm"
    if links is None:
        return no_data(claim, "12 of 13")
    cases, events, hits, false_alarms = links["real_time"]
    wrong = false_alarms + events - hits
    holds = wrong <= 1 and links["ii"]["signal"] == "no alarm"
    return judged(claim, "12 of 13", f"{cases - wrong} of {cases}", holds, has_data=cases >= 12)


def p_values(counts: Mapping[str, tuple[ContingencyTable, float]]) -> Iterator[Claim]:
    """The paper's guesser raises an alarm in 12 years of 44."""
    for label, (table, published) in counts.items():
        p = table.guessing_p(12 / 44)
        claim = f"Sect. 2.2: the p-value of {label}, from the authors’ own counts (within 2%)"
        measured = f"{p:.2e}; Fisher’s {table.fisher_p():.1e}"
        yield judged(claim, f"{published:.1e}", measured, abs(p / published - 1) <= 0.02)


def cooperativity(buoys: Summary | None) -> Claim:
    """From the link strength of the TAO buoys, and of their surrogates."""
    claim = (
        "Sect. 2.1: S measures cooperation (on the buoys, it is above that of uncoupled nodes with the same "
        "persistence in three windows of four)"
    )
    if buoys is None:
        return no_data(claim, "a cooperative mode")
    share = float((buoys["links"]["link_strength"] > buoys["links"]["uncoupled_link_strength"]).mean())
    measured = f"above in {share:.0%}; the two correlate at {buoys['coupling']:.2f}"
    return judged(claim, "a cooperative mode", measured, share >= 0.75)


def entropy(method: Summary | None) -> Iterator[Claim]:
    """From the regression of each El Niño's peak on the entropy of the year before."""
    match = "Sect. 3.1: entropy correlates with the next year’s magnitude (within 0.1)", "0.90"
    latest = "Fig. 5: the entropy of 2024, and its threshold (each within 0.15)", "0.79; 1.31"
    quiet = "Fig. 5: “no onset” is right, in years with a low ONI (within 10 points)", "11 of 12"
    if method is None or not method["line"]:
        yield from (no_data(*claim) for claim in (match, latest, quiet))
        return
    values, peaks, signals = (np.array(method[key], dtype=float) for key in ("entropy", "peaks", "signals"))
    r = correlation(values, peaks)
    yield judged(*match, f"{r:.2f}", r >= 0.8)
    pair = values[-1], method["line"]["threshold"]
    yield judged(*latest, "{:.2f}; {:.2f}".format(*pair), np.allclose(pair, (0.79, 1.31), rtol=0, atol=0.15))
    onsets = np.array(method["observed"]["onsets"], dtype=float)[(signals == 0) & method["is_quiet"]]
    right, count = int((onsets == 0).sum()), int(np.isfinite(onsets).sum())
    yield judged(*quiet, f"{right} of {count}", right / max(count, 1) >= 11 / 12 - 0.1)


def odds(forecast: Summary | None) -> Iterator[Claim]:
    """From the forecast for 2025."""
    if forecast is None:
        yield no_data("Figs. 6–8: the odds for 2025", "8.6, 69.6 and 21.8%")
        return
    rule = forecast["cooling"]["laplace"]
    claim = (
        "Fig. 6: neutral years were followed by neutral ones and never by La Niña, "
        "so Laplace’s rule gives 0.90"
    )
    measured = f"{rule['neutral']} of {rule['cases']}; {1 - rule['la_nina']:.2f}"
    yield judged(claim, "8 of 8", measured, rule["neutral"] == rule["cases"] == 8)
    la_nina, (low, high) = forecast["cooling"]["la_nina"], forecast["cooling"]["interval"]
    claim = f"Fig. 7: La Niña in 2025 if no El Niño comes, by {forecast['vintage']} (within 0.1 point)"
    measured = f"{la_nina:.1%} (90% interval {low:.0%} to {high:.0%})"
    yield judged(claim, "23.8%", measured, abs(la_nina - 0.238) <= 0.001)
    if later := list(forecast["by_vintage"].values())[1:]:
        claim = "Fig. 7: the same by later tables of the ONI (within 5 points)"
        yield judged(claim, "23.8%", _percentages(later), np.allclose(later, 0.238, rtol=0, atol=0.05))
    chances = [forecast["odds"][name] for name in ("el_nino", "neutral", "la_nina")]
    yield judged(
        "Fig. 8: El Niño, neutral and La Niña in 2025, with the paper’s 31/34 and 11/12 as inputs "
        "(within 0.1 point)",
        "8.6%, 69.6%, 21.8%",
        _percentages(chances),
        np.allclose(chances, (0.086, 0.696, 0.218), rtol=0, atol=0.001),
    )
    outcome = {-1: "La Niña", 0: "neutral", 1: "El Niño"}.get(forecast["outcome"], "")
    claim = "The winter of 2025–26, by the five-season rule"
    yield judged(claim, "neutral", outcome, outcome == "neutral", has_data=outcome)


def c2_against_volume(products: Summary | None) -> Claim:
    """From each product's correlations with the ONI, by lag."""
    claim = (
        "Review, 3.3: c2 correlates better than warm water volume with the ONI 12 months on, in every product"
    )
    if products is None:
        return no_data(claim, "better")
    pairs = [(by_lag["c2"][12], by_lag["wwv"][12]) for by_lag in products.values()]
    measured = "; ".join(f"{c2:.2f} against {volume:.2f}" for c2, volume in pairs)
    return judged(claim, "better", measured, all(c2 > volume for c2, volume in pairs))


def percolation(simulation: Summary) -> Iterator[Claim]:
    """From the networks of the Zebiak–Cane model."""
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
    for name in ATTRIBUTES:
        gain, low, high = simulation["gains"][name]
        claim = (
            f"Review, 3.3: on Zebiak–Cane, {name} adds to a linear forecast a year ahead "
            "(interval above zero)"
        )
        yield judged(claim, "good prediction properties", f"{gain:+.3f} ({low:+.3f} to {high:+.3f})", low > 0)


def _percentages(chances: list[float]) -> str:
    return ", ".join(f"{chance:.1%}" for chance in chances)
