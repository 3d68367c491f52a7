"""Each score against a library or an analytic case."""

import numpy as np
import pytest
import xarray as xr
import xskillscore
from scipy import stats
from sklearn import calibration, metrics

from tradewind.evaluate import scores
from tradewind.forecast import normal_scores


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def pair(random):
    """Forecasts and observations of 40 years at 3 places, with a gap in each."""
    observed = random.normal(size=(40, 3))
    forecast = observed + random.normal(size=(40, 3))
    forecast[3, 0] = observed[7, 1] = np.nan
    return forecast, observed


def without_gaps(forecast, observed):
    is_paired = np.isfinite(forecast + observed)
    return forecast[is_paired], observed[is_paired]


def test_continuous_scores_leave_out_gaps(pair):
    forecast, observed = pair
    for place in range(3):
        f, o = without_gaps(forecast[:, place], observed[:, place])
        error = metrics.root_mean_squared_error(o, f)
        assert scores.correlation(forecast, observed)[place] == pytest.approx(stats.pearsonr(f, o)[0])
        assert scores.rmse(forecast, observed)[place] == pytest.approx(error)
        assert scores.nrmse(forecast, observed)[place] == pytest.approx(error / np.ptp([f, o]))


@pytest.mark.parametrize("score", [scores.correlation, scores.rmse, scores.nrmse])
def test_continuous_scores_broadcast_along_any_axis(pair, score):
    forecast, observed = pair
    expected = [score(forecast, observed), score(-forecast, observed)]
    np.testing.assert_allclose(score(np.stack([forecast, -forecast]), observed, axis=-2), expected)
    assert score(forecast[:, 0], observed[:, 0]) == pytest.approx(expected[0][0])
    assert np.isnan(score(forecast, observed * np.nan)).all()


def test_counts_give_the_correlation_of_each_resample(pair, random):
    forecast, observed = pair
    rows = random.integers(40, size=(5, 40))
    counts = np.array([np.bincount(each, minlength=40) for each in rows])
    expected = [stats.pearsonr(*without_gaps(forecast[each, 0], observed[each, 0]))[0] for each in rows]
    np.testing.assert_allclose(scores.correlation(forecast, observed, counts)[:, 0], expected)


def test_a_weighted_correlation_agrees_with_xarray(pair, random):
    weights = random.random(40)
    expected = xr.corr(*map(xr.DataArray, pair), "dim_0", weights=xr.DataArray(weights))
    np.testing.assert_allclose(scores.correlation(*pair, weights), expected)


def test_correlation_keeps_its_digits_on_totals_and_is_undefined_for_a_constant(pair):
    forecast, observed = pair
    np.testing.assert_allclose(scores.correlation(forecast + 1e7, observed), scores.correlation(*pair))
    constant = np.full((40, 1), 0.1, np.float32)
    assert np.isnan(scores.correlation(constant, observed)).all()
    assert (scores.correlation(constant, observed, if_constant=0) == 0).all()


def test_crps_of_a_gaussian(random):
    observed = np.array([0.0, 0.7, -2.0])
    exact = observed * (2 * stats.norm.cdf(observed) - 1) + 2 * stats.norm.pdf(observed) - 1 / np.sqrt(np.pi)
    members = np.tile(random.permutation(normal_scores(2000)), (3, 1))
    np.testing.assert_allclose(scores.crps(members, observed), exact, atol=1e-3)


def test_ranked_probability_score_agrees_with_xskillscore(random):
    probabilities, category = random.dirichlet(np.ones(4), 30), random.integers(4, size=30)
    labelled = (
        xr.DataArray(each, dims=("case", "category")) for each in (np.eye(4)[category], probabilities)
    )
    expected = xskillscore.rps(*labelled, None, dim=[], input_distributions="p")
    np.testing.assert_allclose(scores.ranked_probability_score(probabilities, category), expected)
    np.testing.assert_allclose(scores.ranked_probability_score(probabilities.T, category, axis=0), expected)


def test_ranked_probability_score_of_equal_odds():
    found = scores.ranked_probability_score(np.full(3, 1 / 3), np.array([0, 1, 2, np.nan]))
    np.testing.assert_allclose(found, [5 / 9, 2 / 9, 5 / 9, np.nan])


def test_brier_score_and_reliability_agree_with_scikit_learn(random):
    probability = random.random(500)
    occurred = 1.0 * (random.random(500) < probability**2)
    brier = metrics.brier_score_loss(occurred, probability)
    assert scores.brier_score(probability, occurred).mean() == pytest.approx(brier)
    table = scores.reliability_table(probability, occurred, 5)
    expected = calibration.calibration_curve(occurred, probability, n_bins=5)
    np.testing.assert_allclose(table[[2, 1]], expected)


def test_reliability_with_weights_gaps_and_an_empty_bin():
    probability, occurred = np.array([0.1, 0.3, 0.2, 1.0]), np.array([0, 1, np.nan, 1])
    table = scores.reliability_table(probability, occurred, 3, weights=np.array([3, 1, 9, 2]))
    np.testing.assert_allclose(table, [[4, 0, 2], [0.15, np.nan, 1], [0.25, np.nan, 1]])


def test_the_contingency_table_agrees_with_scipy():
    alarms, occurred = np.repeat([[1, 1, 0, 0, np.nan], [1, 0, 1, 0, 1]], [6, 3, 2, 19, 4], axis=1)
    table = scores.ContingencyTable.of(alarms, occurred)
    assert table == (30, 8, 6, 3)
    assert table.peirce_score == pytest.approx(6 / 8 - 3 / 22)
    assert table.fisher_p() == pytest.approx(stats.fisher_exact([[6, 3], [2, 19]], "greater").pvalue)
    # Only one run of guesses in 2⁵ is perfect.
    assert scores.ContingencyTable(5, 2, 2, 0).guessing_p(0.5) == pytest.approx(1 / 32)


def test_roc_rates_agree_with_scikit_learn(random):
    signal = random.normal(size=50)
    occurred = 1.0 * (signal + random.normal(size=50) > 0.5)
    false_alarm_rate, hit_rate, thresholds = metrics.roc_curve(occurred, signal)
    found = scores.roc_rates(1.0 * (signal[:, None] >= thresholds), occurred)
    np.testing.assert_allclose(found, [hit_rate, false_alarm_rate])
