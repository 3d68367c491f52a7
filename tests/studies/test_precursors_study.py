import numpy as np
import pytest
import xarray as xr
from synthetic import autoregression, monthly, on_the_papers_nodes, rotation, weather
from verdict_checks import array, captions, check_rules, without_data

import tradewind as tw
from tradewind.evaluate.scores import ContingencyTable
from tradewind.prepare.episodes import Seasons
from tradewind.studies.precursors import experiments, verdicts
from tradewind.studies.request import StudyRequest


def test_the_rules_on_link_strength():
    def judge(old=2.78, new=2.87, i=(8, 7), ii=0, cancelled=(1957, 1976), p=(0.04, 0.04), swing=(0.1, -0.1)):
        counts = {"years": 43, "onsets": 12, "hits": i[0], "false_alarms": i[1]}
        record = {"all_years": {"hits": 9, "false_alarms": ii}, "quiet_years": {"fisher_p": p[0]}}
        composite = array(2.7 + np.repeat(swing, 24), month=range(-24, 24)).assign_attrs(mean=2.7)
        return verdicts.link_strength(
            {
                "learned": {"old": (old - 0.1, old + 0.1), "between": (0, 0), "new": (new, new)},
                "later_i": {"scored_years": (1981, 2023), "record": {"all_years": counts}},
                "later_ii": {"record": record, "surrogate_p": p[1]},
                "i": {"alarms": [{"year": year + 0.5} for year in (1957, 1971, 1976, 1981)]},
                "ii": {"alarms": [{"year": year + 0.5} for year in {1957, 1976, 1981} - set(cancelled)]},
                "observed": {"years": range(1950, 1990)},
                "composite": composite,
            }
        )

    check_rules(
        judge,
        ("by old", {"old": 2.77}),
        ("by new", {"new": 2.88}),
        ("hit rate", {"i": (7, 4)}),
        ("hit rate", {"i": (9, 8)}),
        ("every alarm", {"ii": 1}),
        ("cancels", {"cancelled": (1957, 1981)}),
        ("surrogate", {"p": (0.06, 0.01)}),
        ("surrogate", {"p": (0.01, 0.06)}),
        ("above its mean", {"swing": (-0.1, -0.2)}),
        ("above its mean", {"swing": (0.2, 0.1)}),
    )


def test_the_rule_on_the_real_time_record():
    def judge(counts=(13, 3, 3, 1), signal="no alarm"):
        return [verdicts.real_time_record({"real_time": ContingencyTable(*counts), "ii": {"signal": signal}})]

    failures = [{"counts": (13, 3, 2, 1)}, {"counts": (13, 3, 3, 2)}, {"signal": "alarm"}]
    check_rules(judge, *(("12 of the 13", changes) for changes in failures))
    assert judge()[0].measured == "12 of 13"
    assert judge(counts=(11, 3, 3, 0))[0].verdict == "no data"


def test_the_rule_on_p_values():
    def judge(error=1.01):
        # The chance that a guesser who says yes in 12 years of 44 has one hit and one right rejection.
        return verdicts.p_values({"two": (ContingencyTable(2, 1, 1, 0), error * 12 / 44 * 32 / 44)})

    check_rules(judge, ("two", {"error": 1.03}), ("two", {"error": 0.97}))


def test_the_rules_on_the_buoys_and_on_c2():
    def judge(coupled=(3, 3, 3, 1), c2=0.31):
        links = {"link_strength": np.array(coupled), "uncoupled_link_strength": 2}
        yield verdicts.cooperativity({"links": links, "coupling": 0.5})
        products = {"one": 0.9, "other": c2}
        yield verdicts.c2_against_volume(
            {name: {"c2": [0] * 12 + [r], "wwv": [0.3] * 13} for name, r in products.items()}
        )

    check_rules(judge, ("cooperation", {"coupled": (9, 9, 1, 1)}), ("c2", {"c2": 0.29}))


def test_the_rules_on_entropy():
    def judge(peaks=(1, 2, 3.5), latest=0.93, threshold=1.17, missed=2):
        # Three El Niños that were forecast; twelve quiet years without an alarm; and one that was not quiet.
        return verdicts.entropy(
            {
                "entropy": [1.4, 1.6, 1.8, *[1] * 12, latest],
                "peaks": [*peaks, *[None] * 13],
                "signals": [1] * 3 + [0] * 13,
                "is_quiet": np.arange(16) < 15,
                "observed": {"onsets": [1] * (3 + missed) + [0] * (12 - missed) + [1]},
                "line": {"threshold": threshold},
            }
        )

    check_rules(
        judge,
        ("correlates", {"peaks": (1, 3, 2.5)}),
        ("of 2024", {"latest": 0.95}),
        ("of 2024", {"threshold": 1.15}),
        ("no onset", {"missed": 3}),
    )
    assert len(without_data(verdicts.entropy({"line": None}))) == 3


def test_the_rules_on_the_odds_for_2025():
    def judge(laplace=(8, 8), la_nina=0.2385, later=0.28, neutral=0.6965, outcome=0):
        rule = {"neutral": laplace[0], "cases": laplace[1], "la_nina": 0.1}
        return verdicts.odds(
            {
                "vintage": "old",
                "cooling": {"laplace": rule, "la_nina": la_nina, "interval": (0.1, 0.4)},
                "by_vintage": {"old": 0.9, "newer": 0.24, "newest": later},
                "odds": {"la_nina": 0.218, "neutral": neutral, "el_nino": 0.086},
                "outcome": outcome,
            }
        )

    check_rules(
        judge,
        ("Laplace", {"laplace": (7, 8)}),
        ("Laplace", {"laplace": (7, 7)}),
        ("if no El Niño comes", {"la_nina": 0.24}),
        ("later tables", {"later": 0.29}),
        ("Fig. 8", {"neutral": 0.698}),
        ("2025–26", {"outcome": -1}),
    )
    (unjudged,) = without_data(judge(outcome=np.nan))
    assert "2025–26" in unjudged


def test_the_rules_on_percolation():
    def judge(order=(0, 1, 2, 3), useless=None):
        thresholds, steps = [0.99, 0.9, 0.8, 0.7, 0.6], np.arange(5)
        sweep = {
            name: array(steps == at, threshold=thresholds)
            for name, at in zip(("c2", "c3", "c4"), order[:3], strict=True)
        }
        sweep["giant"] = array(steps >= order[3], threshold=thresholds)
        gains = dict.fromkeys(verdicts.ATTRIBUTES, (0.05, 0.01, 0.09)) | {useless: (0.2, -0.01, 0.4)}
        return verdicts.percolation({"sweep": xr.Dataset(sweep), "gains": gains})

    check_rules(
        judge,
        *(("in turn", {"order": order}) for order in [(1, 0, 2, 3), (0, 1, 3, 2), (2, 2, 2, 2)]),
        *((f"{name} adds", {"useless": name}) for name in verdicts.ATTRIBUTES),
    )


@pytest.fixture(scope="module")
def simulation():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(experiments, "QUICK_YEARS", 30)
        return experiments.simulation(StudyRequest(quick=True))


@pytest.fixture
def study(simulation, monkeypatch, tmp_path):
    """The quick study of a folder. The simulation needs no data, so the tests share one."""
    monkeypatch.setattr(experiments, "simulation", lambda _: simulation)
    return lambda folder: tw.study("precursors", tmp_path / "out", data=folder, quick=True)


def test_the_study_gives_the_papers_odds_and_admits_what_it_lacks(study, real, tmp_path):
    claims = study(real.parent)
    measured = {claim.measured: claim.verdict for claim in claims}
    assert measured["8.6%, 69.6%, 21.8%"] == measured["24.6%, 25.9%, 27.9%"] == "reproduced"
    assert measured["7 of 8"] == "not reproduced"
    assert [claim.verdict for claim in claims if claim.claim.startswith("Fig. 5")] == ["no data"] * 2
    assert "S of the TAO buoys, and of their surrogates." in captions(tmp_path / "out")


def test_with_no_data_only_the_authors_counts_and_the_simulation_are_judged(study, tmp_path):
    judged = [claim.claim for claim in study(tmp_path) if claim.verdict != "no data"]
    assert len(judged) == 9
    assert all("own counts" in claim or "Zebiak–Cane" in claim for claim in judged)


def test_the_study_runs_on_raw_reanalyses(study, tmp_path):
    values = autoregression(rotation(50, 0.95), 12 * 76)[0]
    oni = monthly(oni=0.9 * values / values.std())
    oni.oni.to_series().to_csv(tmp_path / "oni.ascii.txt")
    air = on_the_papers_nodes(weather(365 * 77, 207).astype("f4"), "1948-01-01")
    air.to_netcdf(tmp_path / "air.sig995.all.nc")
    time = xr.date_range("1979", "2024-12-31", calendar="noleap", use_cftime=True)
    peaks = np.nan_to_num(Seasons.of(tw.Inputs(tw.read(oni)), "oni").peaks(np.arange(1980, 2026)))
    # The more white noise in a year, the higher its entropy.
    red, white = weather(len(time), 2, 11, memory=0.95), weather(len(time), 2, 11, memory=0, seed=1)
    coords = {"time": time, "lat": [-2.5, 2.5], "lon": np.arange(190, 241, 5.0)}
    era5 = xr.DataArray(red + np.repeat(peaks, 365)[:, None, None] * white, coords, name="t")
    era5.to_netcdf(tmp_path / "era5.nc")
    by_opening = {claim.claim[:28]: claim.verdict for claim in study(tmp_path)}
    assert by_opening["Sect. 3.1: entropy correlate"] == "reproduced"
    assert by_opening["Fig. 3: 12 of the 13 forecas"] == "not reproduced"
