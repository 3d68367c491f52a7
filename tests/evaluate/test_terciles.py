import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tradewind.evaluate import terciles

YEARS = np.arange(1981, 2011)


@pytest.fixture(scope="module")
def case():
    """Reliable odds in whole percent, so with ties, and observations with gaps."""
    random = np.random.default_rng(0)
    odds = np.moveaxis(random.multinomial(100, random.dirichlet([3, 3, 3], (30, 200))) / 100, -1, 0)
    category = 1.0 * (random.random((30, 200)) > odds.cumsum(axis=0)[:2]).sum(axis=0)
    category[random.random(category.shape) < 0.1] = np.nan
    category[:, 0] = np.nan
    return odds.astype(np.float32), category, random.uniform(0.5, 1, 200)


def test_roc_agrees_with_scikit_learn(case, monkeypatch):
    monkeypatch.setattr(terciles, "BATCH", 1000)
    odds, category, area = case
    scores, has = terciles.tercile_scores(*case, YEARS, dims=()), np.isfinite(category)
    weights = np.broadcast_to(area, category.shape)
    for k in range(3):
        pooled = roc_auc_score(category[has] == k, odds[k][has], sample_weight=weights[has])
        assert scores["mean_roc_area"][k] == pytest.approx(pooled)
        assert scores["roc_area"][k, 7] == pytest.approx(
            roc_auc_score(category[has[:, 7], 7] == k, odds[k, has[:, 7], 7])
        )
        hit_rate = np.average(odds[k][category == k] > 0.415, weights=weights[category == k])
        assert scores["hit_rate"][k].sel(threshold=0.42) == pytest.approx(hit_rate)
    assert scores["roc_area"][:, 0].isnull().all()


def test_reliable_odds_lie_on_the_diagonal(case):
    scores = terciles.tercile_scores(*case, YEARS, dims=())
    error = (scores["stated_probability"] - scores["observed_frequency"]).where(scores["bin_share"] > 0.1)
    assert abs(error).max() < 0.04
    assert scores["mean_rpss_low"] < scores["mean_rpss"] < scores["mean_rpss_high"]
    each, whole = terciles.rpss(*case)
    np.testing.assert_allclose(scores["rpss"], each, atol=1e-6)
    assert scores["mean_rpss"] == pytest.approx(whole, abs=1e-6)


def test_perfect_and_equal_odds_score_their_known_values(case):
    _, category, area = case
    perfect = 1.0 * (category == np.arange(3)[:, None, None])
    odds = np.array([perfect, np.full_like(perfect, 1 / 3)])
    odds[1, :, :10] = np.nan  # a forecaster is scored on the cases that it has
    scores = terciles.tercile_scores(odds, category, area, YEARS)
    np.testing.assert_allclose(scores["mean_rpss"], [1, 0], atol=1e-5)
    np.testing.assert_allclose(scores["mean_roc_area"], [[1] * 3, [0.5] * 3])
    np.testing.assert_allclose(terciles.hit_shares(odds, category, area), [[1, 0, 0], [1 / 3] * 3])


def test_one_season_has_a_score_but_no_interval():
    odds = np.array([0.2, 0.3, 0.5]).reshape(3, 1, 1)
    scores = terciles.tercile_scores(odds, np.array([[2.0]]), np.ones(1), np.array([2020]), dims=())
    assert scores["mean_rpss"] == pytest.approx(1 - 0.29 / (5 / 9))
    assert scores["mean_rpss_low"].isnull()
