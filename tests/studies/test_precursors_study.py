import numpy as np
import pytest
import xarray as xr
from synthetic import autoregression, monthly, on_the_papers_nodes, rotation, weather
from verdict_checks import array, captions, check_rules, claims_among, without_data

import tradewind as tw
from tradewind import timeline
from tradewind.evaluate.scores import ContingencyTable
from tradewind.precursors.forecast.alarms import ThresholdAlarm
from tradewind.precursors.forecast.issues import Issues
from tradewind.prepare.episodes import Seasons
from tradewind.studies.claims import Placebo
from tradewind.studies.precursors import experiments, skill, verdicts
from tradewind.studies.request import StudyRequest
from tradewind.studies.resampling import Gain


def narrow(*values):
    return np.add.outer(values, [0, -0.01, 0.01]).tolist()


def gain(value, placebo):
    return Gain(*narrow(value), Placebo("Shuffled", *narrow(placebo, value - placebo)))


def test_the_rules_on_link_strength():
    def judge(old=2.78, placebo=0, all_clear=0.2, false_alarms=0, cancelled=(1957, 1976), swing=(0.1, -0.1)):
        counts = {"years": 43, "onsets": 12, "hits": 9, "false_alarms": false_alarms}
        record = {"all_years": counts, "quiet_years": {"fisher_p": 0.01}}
        later = {"scored_years": (1981, 2023), "record": record, "surrogate_p": 0.01}
        links = {
            "learned": {"old": (old - 0.1, old + 0.1), "new": (0, 0)},
            "later_i": later,
            "later_ii": later,
            "skill_i": {"peirce": gain(0.6, placebo)},
            "skill_ii": {"all_clear": gain(all_clear, 0)},
            "i": {"alarms": [{"year": year + 0.5} for year in (1957, 1971, 1976, 1981)]},
            "ii": {"alarms": [{"year": year + 0.5} for year in {1957, 1976, 1981} - set(cancelled)]},
            "observed": {"years": range(1950, 1990)},
            "around_onsets": narrow(*swing),
        }
        return [*verdicts.threshold(links), *verdicts.alarms(links), verdicts.rise_and_drop(links)]

    check_rules(
        judge,
        ("best threshold", {"old": 2.77}),
        ("hit rate", {"placebo": 0.6}),
        ("no onset", {"all_clear": 0}),
        ("every alarm", {"false_alarms": 1}),
        ("cancels", {"cancelled": (1957, 1981)}),
        ("above its mean", {"swing": (-0.1, -0.2)}),
        ("above its mean", {"swing": (0.2, 0.1)}),
    )


def test_a_planted_precursor_beats_its_placebo_and_an_unrelated_one_does_not():
    random = np.random.default_rng(0)
    index = np.zeros((200, 12))
    index[random.choice(np.arange(2, 200, 2), 40, replace=False), 4:11] = 1
    oni = tw.Inputs(tw.read(monthly(oni=index.ravel())))
    dates = oni["oni"]["time"].values
    months = timeline.months_of(dates)
    issues = Issues(Seasons.of(oni, "oni"), np.unique(months // 12)[:-1])
    alarm, planted = ThresholdAlarm(issues, dates, 30.4, "i", threshold=0.5), np.zeros((200, 12))
    planted[:-1, 6:] = index[1:, 4:5]
    peirce, (_, placebo, excess) = skill.alarm_skill(alarm, planted.ravel(), 0)["peirce"]
    assert peirce[0] == 1 and 0 < placebo[0] < 0.3 and excess[1] > 0.6
    _, low, high = skill.alarm_skill(alarm, random.permutation(planted).ravel(), 0)["peirce"].placebo.excess
    assert low < 0 < high
    before, during = skill.around_onsets(planted.ravel(), months, issues.years[issues.onsets == 1] + 1)
    assert before[0] == pytest.approx(0.9) and during[0] < 0.3


def test_the_rule_on_the_real_time_record():
    def judge(counts=(13, 3, 3, 1), signal="no alarm"):
        return [verdicts.real_time_record({"real_time": ContingencyTable(*counts), "ii": {"signal": signal}})]

    failures = [{"counts": (13, 3, 2, 1)}, {"counts": (13, 3, 3, 2)}, {"signal": "alarm"}]
    check_rules(judge, *(("12 of the 13", changes) for changes in failures))
    assert judge()[0].measured == "12 of 13"
    assert judge(counts=(11, 3, 3, 0))[0].verdict == "no data"


def test_the_rules_on_the_authors_sums():
    def judge(error=1.01, la_nina=0.238):
        # The chance that a guesser who says yes in 12 years of 44 has one hit and one right rejection.
        yield from verdicts.p_values({"two": (ContingencyTable(2, 1, 1, 0), error * 12 / 44 * 32 / 44)})
        yield verdicts.combined_odds((0.914, 0.914), la_nina)

    check_rules(judge, ("two", {"error": 1.03}), ("two", {"error": 0.97}), ("Fig. 8", {"la_nina": 0.241}))


def test_the_rule_on_the_buoys():
    def judge(excess=0.2):
        return [verdicts.cooperativity({"excess": narrow(excess)[0]})]

    check_rules(judge, ("cooperation", {"excess": 0}))


def test_the_rules_on_entropy():
    def judge(scatter=0.5, latest=0.93, threshold=1.17, missed=(2009,), magnitude=1.2):
        # Twenty El Niños, twelve quiet years without an alarm, and two that were not quiet.
        years, rising = np.arange(1990, 2024), np.linspace(1.4, 3.4, 20)
        return verdicts.entropy(
            {
                "entropy": [*rising, *[1] * 13, latest],
                "peaks": [*(rising + 0.5 * scatter * (-1) ** np.arange(20)), *[None] * 14],
                "signals": np.where((years < 2008) | (years > 2021), 1, 0),
                "magnitudes": np.where(years == 2022, magnitude, np.nan),
                "is_quiet": years < 2020,
                "observed": {"years": years, "onsets": np.isin(years + 1, missed)},
                "line": {"threshold": threshold},
            }
        )

    check_rules(
        judge,
        ("correlates", {"scatter": 5}),
        ("of 2024", {"latest": 0.95}),
        ("of 2024", {"threshold": 1.15}),
        ("only El Niño", {"missed": (2009, 2012)}),
        ("no onset|only El Niño", {"missed": (2009, 2012, 2015)}),
        ("for 2023", {"magnitude": 1.1}),
    )
    assert len(without_data(verdicts.entropy({"line": None}))) == 5


def test_the_rules_on_the_odds_for_2025():
    def judge(laplace=(8, 8), la_nina=0.2385):
        rule = {"neutral": laplace[0], "cases": laplace[1]}
        return verdicts.odds(
            {
                "vintage": "old",
                "cooling": {"laplace": rule, "la_nina": la_nina, "interval": (0.1, 0.4)},
                "by_vintage": {"old": 0.9, "newer": 0.5},
                "outcome": -1,
            }
        )

    check_rules(
        judge,
        ("Fig. 6", {"laplace": (7, 8)}),
        ("Fig. 6", {"laplace": (7, 7)}),
        ("Fig. 7", {"la_nina": 0.24}),
    )


def test_the_rules_on_percolation():
    def judge(order=(0, 1, 2, 3), useless="connectivity"):
        thresholds, steps = [0.99, 0.9, 0.8, 0.7, 0.6], np.arange(5)
        sweep = {
            name: array(steps == at, threshold=thresholds)
            for name, at in zip(("c2", "c3", "c4"), order[:3], strict=True)
        }
        sweep["giant"] = array(steps >= order[3], threshold=thresholds)
        gains = dict.fromkeys(experiments.PREDICTORS, (0.05, 0.03, 0.09))
        beyond = gains | {useless: (0.01, 0.005, 0.015)}
        return verdicts.percolation(
            {
                "sweep": xr.Dataset(sweep),
                "gains": gains,
                "placebo_gain": (0.4,) * 3,
                "gains_over_placebo": beyond,
            }
        )

    check_rules(
        judge,
        *(("in turn", {"order": order}) for order in [(1, 0, 2, 3), (0, 1, 3, 2), (2, 2, 2, 2)]),
        *((f"{words} is a good", {"useless": name}) for name, words in verdicts.ATTRIBUTES.items()),
    )


@pytest.fixture(scope="module")
def simulation():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(experiments, "QUICK_YEARS", 30)
        patch.setattr(experiments, "PREDICTORS", tuple(verdicts.ATTRIBUTES))
        return experiments.simulation(StudyRequest(quick=True))


@pytest.fixture
def study(simulation, monkeypatch, tmp_path):
    """The quick study of a folder. The simulation needs no data, so the tests share one."""
    monkeypatch.setattr(experiments, "simulation", lambda _: simulation)
    return lambda folder: tw.study("precursors", tmp_path / "out", data=folder, quick=True)


def test_the_study_gives_the_papers_odds_and_admits_what_it_lacks(study, real, tmp_path):
    claims = study(real.parent)
    measured = {claim.measured: claim.verdict for claim in claims}
    assert measured["8.6%, 69.6%, 21.8%"] == "arithmetic only"
    assert (measured["8 of 8"], measured["7 of 8"]) == ("reproduced", "not reproduced")
    assert {claim.verdict for claim in claims if claim.claim.startswith("Fig. 5")} == {"no data"}
    assert all("azimuth" in claim.setup for claim in claims if claim.claim.startswith("Fig. 2"))
    assert "S of the TAO buoys, and of their surrogates." in captions(tmp_path / "out")
    assert "24.6%, 25.9%, 27.9%" in (tmp_path / "out/index.html").read_text(encoding="utf-8")


def test_with_no_data_only_the_authors_counts_and_the_simulation_are_judged(simulation):
    absent = dict.fromkeys(["links", "entropy", "odds", "c2", "buoys"])
    claims = claims_among(verdicts.claims(absent | {"simulation": simulation}))
    assert len(claims) == 22
    assert [claim.verdict for claim in claims if "authors’ own" in claim.claim] == ["arithmetic only"] * 3
    judged = [claim for claim in claims if claim.verdict not in ("no data", "arithmetic only")]
    assert len(judged) == 4 and all("Zebiak–Cane" in claim.setup for claim in judged)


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
    claims = study(tmp_path)
    assert len(claims) == 22 and not any("series" in claim.setup for claim in claims)
    by_opening = {claim.claim[:28]: claim.verdict for claim in claims}
    assert by_opening["Sect. 3.1: entropy correlate"] == "reproduced"
    assert by_opening["Fig. 3: 12 of the 13 forecas"] == "not reproduced"
