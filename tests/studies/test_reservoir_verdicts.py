import numpy as np
import pytest
import xarray as xr
from scipy import stats
from verdict_checks import array, changed, check_rules

from tradewind.studies.reservoir import estimates, verdicts
from tradewind.studies.reservoir.protocol import FORECASTERS

REGIMES = SUB, SUPER = ["subcritical", "supercritical"]
ZC, WIND, NO_WIND = MODELS = ["zebiak-cane", "wind", "no wind"]
SKILL = {
    "run": range(3),
    "regime": REGIMES,
    "inputs": [WIND, NO_WIND, "placebo wind"],
    "forecaster": FORECASTERS,
}
OPTIMA = {"regime": REGIMES, "model": MODELS, "cnop_lead": [3, 6, 9]}


def exact(values):
    return values.expand_dims(limit=3)


def test_intervals_over_runs_are_students_and_skip_the_runs_that_a_regime_lacks():
    values = array([[1, 2], [2, 5], [4, 6], [3, np.nan]], run=range(4), regime=REGIMES)
    found = estimates.over_runs(values).sel(regime=SUPER)
    np.testing.assert_allclose(found[1:], stats.ttest_1samp([2, 5, 6], 0).confidence_interval())
    assert estimates.ratio_over_runs(values).sel(regime=SUPER)[0] == pytest.approx(60 ** (1 / 3))
    gain, low, _ = estimates.between_regimes(values).values
    assert gain / (gain - low) == pytest.approx(
        stats.ttest_ind([2, 5, 6], [1, 2, 4, 3], equal_var=False).statistic / stats.t.ppf(0.975, 2)
    )
    assert np.isnan(estimates.over_runs(values[:1])[:, 1:]).all()


def test_intervals_over_years_keep_each_years_starts_together():
    yearly = np.random.default_rng(0).normal(size=200)
    starts = xr.Dataset(
        {"value": ("start", yearly.repeat(3))}, {"start_year": ("start", np.arange(200).repeat(3))}
    )
    mean, low, high = estimates.over_years(
        estimates.resampled_years(starts)["value"].mean("start"), 200
    ).values
    assert mean == pytest.approx(yearly.mean())
    assert high - low == pytest.approx(2 * 1.96 * yearly.std() / 200**0.5, rel=0.25)


def test_the_rules_on_the_model_itself():
    def judge(std=(0.2, 0.42), ends=(0.019, 0.11), period=4.4, summer_peaks=4, barrier=(4, 6)):
        peaks = array(0, regime=REGIMES, event=["El Niño", "La Niña"], month=range(1, 13))
        peaks.loc[{"month": [10, 11, 12, 1, 2]}] = 1
        peaks.loc[{"regime": SUPER, "month": 9}] = summer_peaks
        results = {
            "calm_std": array(ends, calm_drag=[0.79, 0.8]),
            "calm_period": array(period, calm_drag=[0.79, 0.8]),
            "peaks": peaks,
            "barrier": (("regime", "month"), [[month] * 7 + [12] * 5 for month in barrier]),
        }
        yield verdicts.amplitude(array(std, run=range(3), regime=REGIMES))
        yield verdicts.bifurcation(xr.Dataset(results), is_lamont=True)
        yield from verdicts.seasonality(xr.Dataset(results))

    check_rules(
        judge,
        ("Fig. 1", {"std": (0.2, 0.44)}),
        *(("A2", change) for change in ({"ends": (0.03, 0.2)}, {"ends": (0, 0.09)}, {"period": 4.6})),
        ("A3", {"summer_peaks": 5}),
        ("A4", {"barrier": (5, 7)}),
    )


def test_the_rules_on_skill():
    correlation = array(0.6, **SKILL, lead=[3, 6, 9, 12, 15, 18])
    reservoir, late = {"forecaster": "reservoir"}, [9, 12, 15, 18]
    correlation.loc[reservoir] = np.array([[0.72] * 3, [0.8, 0.78, 0.78]])[..., None]
    correlation.loc[reservoir | {"regime": SUB, "inputs": WIND}] = [0.74, 0.74, 0.7, 0.7, 0.7, 0.7]
    errors = array(0.2, **SKILL, season=["MAM", "SON"], lead=[3, 6])
    errors.loc[{"regime": SUB, "season": "MAM"}] = [[0.34, 0.5], [0.36, 0.54], [0.36, 0.54]]
    errors.loc[{"regime": SUPER, "season": "MAM"}] = [[0.2, 0.35], [0.3, 0.5], [0.3, 0.5]]

    def values(where=None, to=0):
        return verdicts.skill_values(
            changed(correlation, where, to), changed(errors, where and where | {"lead": 6}, to)
        )

    check_rules(
        values,
        *((regime, {"where": {"regime": regime}, "to": 0.9}) for regime in REGIMES),
    )

    def gains(where=None, to=0):
        return verdicts.skill_gains(changed(correlation, where, to))

    memory, other = {"forecaster": "linear with memory"}, reservoir | {"inputs": "placebo wind"}
    check_rules(
        gains,
        ("regressor, subcritical", {"where": memory | {"regime": SUB}, "to": 0.75}),
        ("regressor, supercritical|is larger", {"where": memory | {"regime": SUPER}, "to": 0.8}),
        (
            "does better|is larger",
            {"where": reservoir | {"regime": SUB, "inputs": NO_WIND, "lead": late}, "to": 0.99},
        ),
        ("helps at 3–18", {"where": other | {"regime": SUPER}, "to": 0.8}),
        ("helps at 3–6", {"where": other | {"regime": SUB}, "to": 0.75}),
        ("hurts", {"where": reservoir | {"regime": SUB, "inputs": WIND, "lead": late}, "to": 0.73}),
    )

    def barrier(where=None, to=0):
        return verdicts.spring_barrier(changed(errors, where, to))

    check_rules(
        barrier,
        ("eases", {"where": memory | {"regime": SUPER}, "to": 0.2}),
        ("still", {"where": {"season": "SON", "regime": SUB, "inputs": NO_WIND}, "to": 0.5}),
    )


def survey(noises):
    """Growth as the paper has it. Zebiak–Cane's is 1 at the median, and more spread than the reservoirs'."""
    ratios = [[[1, 1, 1], [2, 2, 2], [1, 0.7, 0.7]], [[1, 1, 1], [2, 1, 0.7], [2, 0.7, 0.7]]]
    spread = array([[-0.5, -0.1, -0.1], [0, 0, 0], [0.5, 0.1, 0.1]], survey_start=range(3), model=MODELS)
    return array(ratios, noise=noises, run=range(3), **OPTIMA) + spread


def test_the_rules_on_sensitivity():
    def judge(where=None, to=0, error=0.5):
        growth = changed(survey(["fitted"]), where, to)
        errors = array(
            1,
            run=range(3),
            survey_start=range(3),
            regime=REGIMES,
            model=MODELS,
            initial_error=["none", "worst"],
        )
        yield from verdicts.main_claims(growth)
        yield from verdicts.sensitivity(growth.isel(noise=0))
        yield from verdicts.against_the_model(changed(errors, {"model": [WIND, NO_WIND]}, error))

    def case(regime, model, lead, to):
        return {
            "where": {"regime": regime, "model": model, "cnop_lead": lead},
            "to": to + np.arange(3) / 1000,
        }

    check_rules(
        judge,
        ("main claim.*supercritical", case(SUPER, WIND, 9, 1.1)),
        ("main claim.*subcritical", case(SUB, NO_WIND, 9, 1.1)),
        ("at 3 months", case(SUPER, NO_WIND, 3, 0.9)),
        ("6 months, without", case(SUPER, NO_WIND, 6, 1.1)),
        ("6 months, with wind", case(SUPER, WIND, 6, 1.3)),
        ("at all leads", case(SUB, WIND, 6, 0.9)),
        ("less spread", case(SUPER, ZC, 6, 1)),
        ("Abstract", {"error": 1.1}),
    )


@pytest.mark.parametrize(("first", "verdict"), [("fitted", "reproduced"), ("persistent", "inconclusive")])
def test_where_the_noises_disagree_only_the_fitted_one_can_decide(first, verdict):
    growth = changed(survey([first, "white"]), {"noise": "white", "model": NO_WIND}, 1.5)
    _, claim = verdicts.main_claims(growth)
    assert claim.verdict == verdict
    assert claim.measured == f"{first} 0.70 (0.70 to 0.70); white 1.50 (1.50 to 1.50)"


def test_the_rules_on_the_seasons_and_on_the_sst_part():
    growth = array(1, season=["DJF", "MAM", "JJA", "SON"], start=range(2), **OPTIMA)
    growth.loc[{"season": "SON", "model": ZC}] = 0.7
    sst = array([[0.05, 0.03, 0.01], [-0.05] * 3, [0.04] * 3], start=range(2), **OPTIMA)
    sst.loc[{"regime": SUB, "model": NO_WIND}] = 0.02

    def seasons(where=None, to=0):
        by_season = changed(growth, where, to)
        return verdicts.seasonal_sensitivity(
            {name: by_season.sel(season=name, drop=True) for name in growth.season.values}, exact
        )

    check_rules(
        seasons,
        ("spring than", {"where": {"season": ["MAM", "JJA"], "model": ZC}, "to": 0.6}),
        ("winter", {"where": {"season": "DJF", "regime": SUB}, "to": 0.6}),
        ("summer", {"where": {"season": "JJA", "regime": SUPER}, "to": 0.7}),
        ("Table D2", {"where": {"season": "SON", "model": WIND}, "to": 0.7}),
    )
    check_rules(
        lambda where=None, to=0: verdicts.sst_part(changed(sst, where, to), exact),
        ("leaves the SST", {"where": {"model": ZC, "cnop_lead": 3}, "to": 0.005}),
        ("keeps a larger", {"where": {"model": NO_WIND, "regime": SUB}, "to": 0.005}),
        ("smallest", {"where": {"model": WIND, "regime": SUPER}, "to": 0.015}),
    )


def test_the_rules_on_signs():
    # A warm event that grows, a cold one that decays, and neutral starts before each kind of event.
    phase, later = np.array([1, -1, 0, 0]), np.array([1, 0, 1, -1])
    signs = array(-1, **OPTIMA, start=range(4))
    signs.loc[{"model": ZC}] = [-1, 1, -1, 1]
    signs.loc[{"model": NO_WIND, "cnop_lead": 9}] = 1
    signs.loc[{"model": WIND, "cnop_lead": 9, "regime": SUPER}] = [1, 1, -1, -1]
    starts = {"phase": phase, "initial_nino3": 0.5 * phase, "later_phase": later, "later_nino3": later}

    def judge(where=None, to=0):
        optima = dict.fromkeys(["sst", "depth"], changed(signs, where, to))
        return verdicts.signs(
            xr.Dataset({name: ("start", each) for name, each in starts.items()} | optima), exact
        )

    late = {"cnop_lead": 9}
    check_rules(
        judge,
        ("either sign", {"where": {"model": ZC, "cnop_lead": 3}, "to": [-1, 1, 1, 1]}),
        ("warm or cold start", {"where": {"model": ZC}, "to": [1, -1, -1, 1]}),
        ("from a neutral", {"where": {"model": ZC}, "to": [-1, 1, 1, -1]}),
        ("at 3 months the reservoir", {"where": {"model": WIND, "cnop_lead": 3}, "to": 1}),
        ("subcritical", {"where": late | {"model": NO_WIND, "regime": SUB}, "to": -1}),
        ("reinforces", {"where": late | {"model": WIND, "regime": SUPER}, "to": [1, -1, 1, 1]}),
        ("without wind", {"where": late | {"model": NO_WIND, "regime": SUPER}, "to": -1}),
    )
