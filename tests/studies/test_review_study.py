import numpy as np
import pandas as pd
import pytest
import xarray as xr
from verdict_checks import captions, check_rules, claims_among, without_data

import tradewind as tw
from tradewind.studies.claims import Placebo
from tradewind.studies.request import StudyRequest
from tradewind.studies.resampling import Gain
from tradewind.studies.review import (
    early_networks,
    experiments,
    hybrid_forecasts,
    page,
    probabilities,
    state_of_the_art,
    verdicts,
)
from tradewind.studies.review.records import ReviewRecords, delayed

NOTHING = (0, -0.01, 0.01)
CLEAR = Gain((0.3, 0.2, 0.4), Placebo("Noise", NOTHING))
ABSENT = Gain(NOTHING, Placebo("Noise", NOTHING))
SHARED_WITH_THE_PLACEBO = Gain(CLEAR.estimate, Placebo("Noise", CLEAR.estimate, NOTHING))
HYBRID = {"wind": "a trade-wind index"}
TIME = pd.date_range("1980-01", "2020-12", freq="MS")


def near(value):
    return value, value - 0.01, value + 0.01


def judge(rules, result):
    return lambda **changes: rules(result | changes)


def test_the_rules_on_the_state_of_the_art():
    check_rules(
        judge(verdicts.pattern, {"peak": (5, 250)}), ("1B", {"peak": (10, 250)}), ("1B", {"peak": (0, 160)})
    )
    check_rules(
        judge(verdicts.june_issues, {"winter_2015": np.array([1.5, 2, 0]), "winter_2014": (0.5, 0.9)}),
        ("2015", {"winter_2015": np.array([1.4, 2])}),
        ("2014", {"winter_2014": (0.9, 0.4)}),
    )
    check_rules(
        judge(verdicts.barrier, {"margins": [near(1), near(2)]}),
        ("3B", {"margins": [near(-1), near(2)]}),
        ("3B", {"margins": [near(1), NOTHING]}),
    )
    models = {"CFS": np.full(9, 0.6), "UBC NNET": np.full(9, 0.3)}
    plume = {"models": models, "persistence": np.full(9, 0.29), "beyond_lead_6": near(0.4)}
    check_rules(
        judge(verdicts.plume, plume | {"dynamical": CLEAR, "after_spring": near(0.3)}),
        ("under 0.5", {"beyond_lead_6": near(0.5)}),
        ("dynamical", {"dynamical": SHARED_WITH_THE_PLACEBO}),
        ("June–September", {"after_spring": NOTHING}),
        ("UBC", {"persistence": np.full(9, 0.31)}),
        ("UBC", {"models": models | {"CCA": np.full(9, 0.2)}}),
    )


def test_the_rules_on_the_early_networks_and_the_classifier():
    early = {"year_ahead": near(0.8), "own_history": NOTHING, "extended": NOTHING, "averaging": CLEAR}
    check_rules(
        judge(verdicts.early, early), ("0.6", {"year_ahead": near(0.5)}), ("alone", {"averaging": ABSENT})
    )
    pair = {"gain": CLEAR, "years": (1980, 2000, 2010), "sources": "files", "is_field": True}
    check_rules(judge(verdicts.pressure_or_wind, pair), ("pressure", {"gain": SHARED_WITH_THE_PLACEBO}))
    check_rules(
        judge(verdicts.split, {"observed": {"gain": CLEAR}}), ("split", {"observed": {"gain": ABSENT}})
    )
    months = {"is_el_nino": np.array([True, False]), "filtered": np.array([True, False]), "true_lead": 8}
    check_rules(
        judge(verdicts.classifier, months | {"brier_skill": CLEAR}), ("Brier", {"brier_skill": ABSENT})
    )


def test_the_rules_on_the_hybrid():
    gains = dict.fromkeys(["over_arima", "c2", "longer_lead"], CLEAR)
    errors = {"inside_spread": near(0.3), "nrmse": np.ones(3), "best_on_the_test": np.ones(3)}
    check_rules(
        judge(verdicts.hybrid, HYBRID | gains | errors),
        ("ARIMA", {"over_arima": SHARED_WITH_THE_PLACEBO}),
        ("warm water volume", {"c2": ABSENT}),
        ("than at lead 6", {"longer_lead": ABSENT}),
        ("84", {"inside_spread": near(0.6)}),
    )
    assert ["c2" in claim for claim in without_data(verdicts.hybrid(errors | {"over_arima": CLEAR}))] == [
        True
    ] * 2
    check_rules(judge(verdicts.against_cfs, {"gain": CLEAR}), ("CFSv2", {"gain": ABSENT}))
    check_rules(judge(verdicts.wind_component, {"gain": CLEAR}), ("second", {"gain": ABSENT}))
    case = HYBRID | {"forecast": np.full(6, -0.5), "cfs": np.zeros(9), "observed": np.zeros(13)}
    check_rules(
        judge(verdicts.may_2017, case | {"rmse": (0.2, 0.6), "year_ahead": [-1.6]}),
        ("closer", {"rmse": (0.7, 0.6)}),
        ("closer", {"cfs": np.full(9, -1.0)}),
        ("strong", {"year_ahead": [-1.4]}),
    )
    check_rules(judge(verdicts.december_2018, case), ("6B", {"forecast": np.full(6, 0.5)}))


def test_the_rules_on_the_deep_ensemble():
    scores = {
        "correlation": near(0.56),
        "rmse": near(0.77),
        "inside_one": near(0.64),
        "inside_two": near(0.87),
    }
    check_rules(
        judge(verdicts.ensemble, scores | {"winter_spread": near(0.1), "weak_seasons": near(0.2)}),
        ("RMSE", {"correlation": near(0.5)}),
        ("RMSE", {"rmse": near(0.8)}),
        ("shares", {"inside_one": near(0.7)}),
        ("shares", {"inside_two": near(0.8)}),
        ("winter", {"winter_spread": NOTHING}),
        ("AMJ", {"weak_seasons": NOTHING}),
    )


def test_with_no_files_each_claim_names_those_that_it_needs(tmp_path):
    claims = tw.study("review", tmp_path / "out", data=tmp_path, quick=True)
    assert {(claim.verdict, claim.setup[:8]) for claim in claims} == {("no data", "It needs")}
    (needs,) = [claim.setup for claim in claims if "than on wind" in claim.claim]
    assert "*slp*.nc" in needs and "*wind*.nc" in needs
    assert captions(tmp_path / "out") == ["Red noise."]
    text = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert float(text.split("in pure red noise?</td><td>")[1][:6]) > 0.1


def test_the_placebo_takes_nothing_from_later_than_the_first_fourteen_years():
    months = np.arange(len(TIME))
    taken = delayed(xr.DataArray(months, {"time": TIME})).values
    assert set(abs(taken - months)) == {84} and np.all(taken <= np.maximum(months, 167))


def red_noise(seed, months=520):
    from scipy.signal import lfilter

    return lfilter([0.44], [1, -0.9], np.random.default_rng(seed).normal(size=months))


def records_with(folder, nino34, **fields):
    """Each field has a strong first pattern of noise, and its series as the second."""
    lat, lon = np.arange(-20.0, 21, 5), np.arange(150.0, 281, 5)
    first, second = np.ones((len(lat), len(lon))), np.outer(np.ones(len(lat)), np.linspace(-1, 1, len(lon)))
    for seed, (name, (variable, series)) in enumerate(fields.items(), 10):
        values = 3 * red_noise(seed, len(TIME))[:, None, None] * first + series[:, None, None] * second
        values += 0.05 * np.random.default_rng(seed).normal(size=values.shape)
        xr.DataArray(values, {"time": TIME, "lat": lat, "lon": lon}, name=variable).to_netcdf(
            folder / f"{name}.nc"
        )
    records = ReviewRecords(StudyRequest(folder, quick=True))
    for name, values in (("nino34", nino34), ("wwv", red_noise(5, len(TIME)))):
        records.series[name] = xr.DataArray(values, {"time": TIME}, name=name)
    return records


@pytest.mark.parametrize(("leading", "verdict"), [("slp", "reproduced"), ("u", "not reproduced")])
def test_pressure_beats_wind_only_if_it_is_planted_to_lead(leading, verdict, tmp_path):
    signal, noise = red_noise(0), red_noise(1, len(TIME))
    series = {"slp": noise, "u": noise} | {leading: signal[14 : 14 + len(TIME)]}
    records = records_with(
        tmp_path, signal[: len(TIME)], era_slp=("slp", series["slp"]), era_wind=("u", series["u"])
    )
    (claim,) = verdicts.pressure_or_wind(early_networks.pressure_or_wind(records))
    assert claim.verdict == verdict
    assert "era_slp.nc and era_wind.nc, trained on 1980–2006 and tested on 2007–2020" in claim.setup


def test_the_hybrid_finds_a_precursor_planted_in_the_winds_second_component(tmp_path):
    signal = red_noise(0)
    precursor = signal[7 : 7 + len(TIME)]
    result = hybrid_forecasts.wind_component(
        records_with(tmp_path, signal[: len(TIME)], era_wind=("u", precursor))
    )
    seasonal = pd.Series(precursor).rolling(3).mean().values[23:467]
    assert abs(np.corrcoef(result["component"], seasonal)[0, 1]) > 0.95
    (claim,) = verdicts.wind_component(result)
    assert claim.verdict == "reproduced"
    assert len(list(page._hybrid({"hybrid": {}, "against_cfs": {}, "wind_component": result}))) == 1


def test_the_forecast_of_2017_follows_a_planted_cycle_and_sees_nothing_after_its_start(tmp_path):
    cycle = 2 * np.cos(2 * np.pi * (np.arange(len(TIME)) - TIME.get_loc("2017-11-01")) / 44 + np.pi)
    cycle += 0.05 * np.random.default_rng(0).normal(size=len(TIME))

    def forecast(nino34):
        records = records_with(tmp_path, nino34)
        for name, seed in (("u850_w", 1), ("c2_altimetry", 2)):
            records.series[name] = xr.DataArray(red_noise(seed, len(TIME)), {"time": TIME})
        return hybrid_forecasts.may_2017(records)

    result, changed = forecast(cycle), forecast(np.where(TIME >= "2017-06-01", 1, cycle))
    np.testing.assert_allclose(result["forecast"], result["observed"][:6], atol=0.4)
    for name in ("forecast", "year_ahead"):
        np.testing.assert_array_equal(result[name], changed[name])
    assert [claim.verdict for claim in verdicts.may_2017(result)] == ["no data", "reproduced"]
    (panel,) = page._cases({"may_2017": result, "december_2018": {}})
    assert panel.image()


def test_the_experiments_on_the_real_records(real, tmp_path, monkeypatch):
    """Those that the planted data leave out."""
    kept = [
        *(getattr(state_of_the_art, name) for name in ("pattern", "june_issues", "plume", "barrier")),
        early_networks.early,
        probabilities.classifier,
        probabilities.ensemble,
        hybrid_forecasts.hybrid,
        hybrid_forecasts.against_cfs,
    ]
    records = ReviewRecords(StudyRequest(real.parent, quick=True))
    results = {each.__name__: each(records) if each in kept else {} for each in experiments.EXPERIMENTS}
    monkeypatch.setattr(experiments, "measure", lambda _: results)
    claims = claims_among(tw.study("review", tmp_path))
    assert len(without_data(claims)) == 6
    by_words = {words: claim for claim in claims for words in ("UBC", "dynamical") if words in claim.claim}
    assert by_words["UBC"].verdict == "reproduced"
    assert by_words["dynamical"].measured.startswith("+0.146")
    assert {"Lead 3.", "Lead 12.", "Lead 6, beside CFSv2.", "By the season forecast."} <= set(
        captions(tmp_path)
    )
