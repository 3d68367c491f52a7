import numpy as np
import pandas as pd
import pytest
import xarray as xr
import xskillscore
from scipy import stats
from synthetic import monthly

import tradewind as tw
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.verify import Verification


@pytest.fixture(scope="module")
def past(sample):
    return tw.hindcast("oscillator", sample, start="2002-01")


@pytest.fixture(scope="module")
def pairs(past, sample):
    """Each forecast beside what came true, matched with pandas alone."""
    seasons = sample.nino34.to_series().rolling(3).mean().shift(-2)
    table = past.forecast.isel(model=0).to_dataframe().reset_index()
    table["truth"] = seasons.reindex(table.valid_time).values
    return table.dropna()


@pytest.mark.parametrize(
    ("by", "label", "choose"),
    [
        ("lead", 6, lambda t: t.lead == 6),
        ("start_month", 4, lambda t: t.init.dt.month == 4),
        ("season", "DJF", lambda t: t.valid_time.dt.month == 12),
        ("decade", 2010, lambda t: t.init.dt.year.between(2010, 2019)),
    ],
)
def test_scores_in_each_grouping(past, sample, pairs, by, label, choose):
    found = tw.verify(past, sample, by=by, resamples=50).sel({"model": "oscillator", by: label})
    f, o = (pairs[choose(pairs)][column].values for column in ("forecast", "truth"))
    assert found["count"] == len(f)
    assert found.correlation == pytest.approx(stats.pearsonr(f, o)[0])
    assert found.mae == pytest.approx(np.abs(f - o).mean())
    assert found.nrmse == pytest.approx(np.sqrt(np.mean((f - o) ** 2)) / np.ptp([f, o]))
    assert found.rmse_low < found.rmse < found.rmse_high


@pytest.mark.filterwarnings("ignore")
def test_climpred_gives_the_same_scores(past, sample):
    ensemble = tw.to_climpred(past.sel(lead=[0, 6, 18]), sample)
    ours = tw.verify(past, sample, resamples=0).sel(model="oscillator", lead=[0, 6, 18])
    for name, metric in {"correlation": "pearson_r", "rmse": "rmse", "mae": "mae", "crps": "crps"}.items():
        how = (
            {"comparison": "m2o", "dim": ["init", "member"]}
            if name == "crps"
            else {"comparison": "e2o", "dim": "init"}
        )
        theirs = ensemble.verify(metric=metric, alignment="maximize", **how).nino34
        np.testing.assert_allclose(theirs.squeeze(), ours[name], rtol=1e-9)


def test_categorical_skill_agrees_with_xskillscore(sample, pairs):
    past = tw.hindcast(["oscillator", "climatology"], sample, start="2002-01", leads=[6])
    truth = pairs[pairs.lead == 6].set_index("init").truth.to_xarray()
    members = past.members.sel(lead=6, init=truth.init, drop=True).drop_vars("valid_time", errors="ignore")
    rps = xskillscore.rps(truth, members, np.array([-0.5, 0.5]), dim="init").values
    brier = xskillscore.brier_score(truth >= 0.5, (members >= 0.5).mean("member"), dim="init").values
    ours = tw.verify(past, sample, resamples=0).sel(model="oscillator", lead=6)
    assert ours.rpss == pytest.approx(1 - rps[0] / rps[1])
    assert ours.bss_above == pytest.approx(1 - brier[0] / brier[1])


def known_forecast(spread):
    """Forecasts of a signal plus noise of 0.5, which claim a noise of ``spread``."""
    random = np.random.default_rng(1)
    signals = random.normal(size=3000)
    data = monthly("1700-01", nino34=signals + 0.5 * random.normal(size=3000))
    inits = tw.timeline.months_of(data.time.values)[200:]
    forecast = tw.Task(("nino34",), (0,), window=1).forecast(inits, signals[200:, None, None], spread=spread)
    past = forecast.to_dataset().expand_dims(model=["known", "linear", "persistence", "climatology"])
    return past.isel(target=0), data


def test_an_honest_forecast_is_reliable_and_an_overconfident_one_is_not():
    honest, bold = (
        tw.verify(*known_forecast(spread), resamples=0).isel(model=0, lead=0) for spread in (0.5, 0.2)
    )
    assert [honest[f"coverage_{level}"].item() for level in (50, 80, 95)] == pytest.approx(
        [0.5, 0.8, 0.95], abs=0.025
    )
    assert bold.coverage_80 == pytest.approx(2 * stats.norm.cdf(1.2816 * 0.4) - 1, abs=0.025)
    assert honest.reliability < 0.001 < bold.reliability
    diagram = tw.reliability(*known_forecast(0.5)).isel(model=0)
    np.testing.assert_allclose(diagram.observed_share, diagram.forecast_odds, atol=0.06)


def test_the_paired_test(past, sample):
    paired = tw.compare(past, sample, "oscillator", "persistence").sel(score="rmse")
    rmse = tw.verify(past, sample, resamples=0).rmse.mean("lead")
    assert paired.difference == pytest.approx(
        float(rmse.sel(model="oscillator") - rmse.sel(model="persistence"))
    )
    assert paired.high < 0
    assert paired.p_value < 0.01
    itself = tw.compare(past, sample, "oscillator", "oscillator", by="lead").sel(score="crps")
    assert (itself.p_value == 1).all()


def test_too_few_years_give_no_interval(past, sample):
    skill = tw.verify(past.sel(init=slice("2020", "2022")), sample).isel(model=0)
    assert skill.rmse.notnull().all()
    assert skill.rmse_low.isnull().all()


def test_models_are_scored_on_common_starts(past, sample):
    later = tw.hindcast("reservoir", sample, start="2020-01", members=20)
    skill = tw.verify([past, later], sample, resamples=0)
    alone = tw.verify(past.sel(init=slice("2020", None)), sample, resamples=0)
    xr.testing.assert_allclose(skill.rmse.sel(model="oscillator"), alone.rmse.sel(model="oscillator"))
    assert skill["count"].sel(lead=0) == len(pd.date_range("2020-01", "2024-10", freq="MS"))


def test_a_mean_or_probabilities_alone_get_the_scores_that_they_allow():
    coords = {"init": np.arange(24000, 24006), "lead": [0]}
    observed = xr.DataArray([[-1], [0], [0], [1], [1], [2.0]], coords, name="oni", attrs={"window": 3})
    ones = xr.ones_like(observed)
    forecasts = {
        "mean": xr.Dataset({"forecast": 2 * observed}),
        "odds": xr.Dataset({"below": 0.123 * ones, "above": 0.456 * ones}).isel(init=slice(5)),
        "climatology": xr.Dataset({"below": ones / 3, "above": ones / 3}),
    }
    skill = Verification(forecasts, observed).skill([], Bootstrap(resamples=0))
    mean, odds = skill.sel(model="mean"), skill.sel(model="odds")
    assert skill["count"] == 5
    assert [mean.correlation, mean.rmse, mean.bias] == pytest.approx([1, np.sqrt(3 / 5), 1 / 5])
    rps = (0.877**2 + 4 * 0.123**2 + 3 * 0.456**2 + 2 * 0.544**2) / 5
    assert [odds.rps, odds.rpss] == pytest.approx([rps, 1 - rps / (19 / 45)])
    assert np.isnan([mean.crps, mean.rpss, mean.reliability, odds.rmse, odds.crps, odds.coverage_80]).all()


def test_a_series_without_thresholds_has_no_categories_unless_there_is_a_climatology():
    random = np.random.default_rng(0)
    coords = {"init": np.arange(24000, 24600), "lead": [0]}
    observed = xr.DataArray(random.normal(size=(600, 1)), coords, name="rain", attrs={"window": 1})
    ensemble = xr.Dataset({"members": 0 * observed + xr.DataArray(np.linspace(-9, 9, 30), dims="member")})
    alone = Verification({"wide": ensemble}, observed)
    assert alone.skill([], Bootstrap(resamples=0)).rps.isnull().all()
    assert alone.reliability()["count"].sum() == 0
    # The climatology's terciles are ±3, so nearly every observation is in the middle category.
    skill = Verification({"climatology": ensemble}, observed).skill([], Bootstrap(resamples=0))
    assert skill.rps.item() == pytest.approx(2 / 9, abs=0.005)
