import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV

from tradewind.prepare.ridge import kernel_ridge, solve_ridge
from tradewind.prepare.svd import SVD, principal_components


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_the_modes_are_those_of_scikit_learn(shape):
    values = np.random.default_rng(0).normal(size=shape)
    anomalies, peer = values - values.mean(axis=0), PCA(3).fit(values)
    modes = SVD.of(anomalies)
    assert len(modes.eofs) == np.linalg.matrix_rank(anomalies)
    assert np.allclose(modes.amplitudes @ modes.eofs, anomalies)
    assert np.allclose(abs(modes.eofs[:3]), abs(peer.components_))
    series, shares = principal_components(anomalies, 3)
    assert np.allclose(shares, peer.explained_variance_ratio_)
    assert np.allclose(abs(series), abs(peer.transform(values) / peer.transform(values).std(axis=0)))


def test_a_tiny_penalty_gives_the_fit_that_passes_through_every_sample():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(20, 60)).astype(np.float32), random.normal(size=(20, 1))
    duals, constants, _ = kernel_ridge((x @ x.T).astype(float), y, np.array([1e-7]))
    assert np.allclose(x @ (duals @ x).T + constants, y, atol=1e-3)


def test_both_forms_of_ridge_are_that_of_scikit_learn():
    random, penalties = np.random.default_rng(0), np.geomspace(0.1, 1000, 9)
    x = random.normal(2, size=(25, 30))
    y = np.column_stack([x[:, :10].sum(axis=1), random.normal(size=25)]) + 5
    peer = RidgeCV(penalties, alpha_per_target=True, store_cv_results=True).fit(x, y)
    assert peer.alpha_[0] != peer.alpha_[1]
    duals, constants, errors = kernel_ridge(x @ x.T, y, penalties)
    assert np.allclose(duals @ x, peer.coef_)
    assert np.allclose(constants, peer.intercept_)
    assert np.allclose((errors**2).sum(axis=0), peer.cv_results_.sum(axis=0).min(axis=1))
    for column, alpha in enumerate(peer.alpha_):
        alone = kernel_ridge(x @ x.T, y[:, [column]], np.array([alpha]))
        for own, chosen in zip(alone, (duals[column], constants[column], errors[:, column]), strict=True):
            assert np.allclose(own.ravel(), chosen)

    x = x - x.mean(axis=0)
    weights, effective_number = solve_ridge(x.T @ x, x.T @ y[:, 0], np.full(30, peer.alpha_[0]))
    variances = np.linalg.svd(x, compute_uv=False) ** 2
    assert np.allclose(weights, peer.coef_[0])
    assert effective_number == pytest.approx(np.sum(variances / (variances + peer.alpha_[0])))
