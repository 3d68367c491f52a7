"""CCA with CPT's settings."""

import numpy as np
import pytest
import xarray as xr

import tradewind as tw
from tradewind.models import Cca
from tradewind.models.field.protocol import TrainingSet

# The season, the observations, and each model's file under PyCPT's name for it.
CASES = {
    "tanzania_ond": ("OND", "chirps_hindcast.nc", "{}_hindcast.nc"),
    "ethiopia_jas": ("JAS", "obs_PRCP_Jul-Sep.tsv", "{}_PRCP_Jul-Sep_iniJun.tsv"),
    "us_stations_jjas": ("JJAS", "GHCN.PRCP.tsv", "{}.PRCP.tsv"),
}


def training_set(x, y, **options):
    return TrainingSet(x - x.mean(axis=0), y - y.mean(axis=0), np.zeros(len(x), bool), len(x), **options)


@pytest.fixture
def linked():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 6))
    return x, x @ random.normal(size=(6, 3)) + 0.3 * random.normal(size=(40, 3))


def test_with_every_mode_it_is_the_mean_of_each_predictors_regression(linked):
    columns = (slice(0, 2), slice(2, 6))
    training = training_set(*linked, predictor_columns=columns)
    x, y = training.x, training.y
    expected = np.mean([x[:, each] @ np.linalg.lstsq(x[:, each], y)[0] for each in columns], axis=0)
    np.testing.assert_allclose(Cca((2, 4), 3, 3).fit(training).predict(x), expected, atol=1e-6)


def test_a_range_chooses_the_modes_that_the_link_needs(linked):
    training = training_set(*linked)
    chosen, whole = (
        model.fit(training).predict(training.x) for model in (Cca("1-6", "1-3", "1-3"), Cca(6, 3, 3))
    )
    np.testing.assert_allclose(chosen, whole, atol=1e-6)


def test_a_gap_is_filled_from_the_best_correlated_station(linked):
    x, y = linked
    y = np.column_stack([y, 2 * y[:, 0]]) - np.r_[y.mean(axis=0), 2 * y[:, 0].mean()]
    is_gap = np.zeros(y.shape, bool)
    is_gap[5, 3] = True
    gappy = training_set(x, y, is_gap=is_gap)
    gappy.y[is_gap] = 0
    filled, whole = (Cca(3, 2, 2).fit(each).predict(x) for each in (gappy, training_set(x, y)))
    np.testing.assert_allclose(filled, whole, atol=1e-6)


def test_wrong_modes_are_refused(linked):
    with pytest.raises(tw.InputError, match="x_modes is '8-1'"):
        Cca(x_modes="8-1")
    with pytest.raises(tw.InputError, match="one for each predictor, and there is 1"):
        Cca(x_modes=(1, 8)).fit(training_set(*linked))


def correlations_with_pycpt(folder, models):
    """Of the anomalies of our hindcast and PyCPT's, for the mean of the ``models``."""
    season, observed, pattern = CASES[folder.name]
    peer = xr.load_dataset(folder / "pycpt_cca.nc").sel(model=models)
    field = {"season": season, "detrend": "none"}
    settings = {
        "predictors": [field | {"data": str(folder / pattern.format(name))} for name in models],
        "predictand": field | {"data": str(folder / observed)},
        "models": "cca",
        "cca": dict(zip(("x_modes", "y_modes", "cca_modes"), peer["modes"].values.T.tolist(), strict=True)),
        "scheme": "cpt",
    }
    ours = tw.teleconnect(settings).hindcast["total"].sel(model="cca")
    theirs = peer["hindcast"].mean("model").rename(Y="lat", X="lon").reset_coords(drop=True)
    ours, theirs = xr.align(ours, theirs)
    assert ours.count() > 0.8 * theirs.count()
    return xr.corr(ours - ours.mean("year"), theirs - theirs.mean("year")).item()


@pytest.mark.parametrize("case", CASES)
def test_pycpts_hindcasts_are_reproduced(case, real):
    folder = real.parent / "rain" / case
    if not folder.exists():
        pytest.skip("The cases with PyCPT's results are absent.")
    models = xr.load_dataset(folder / "pycpt_cca.nc")["model"].values.tolist()[:-1]
    assert correlations_with_pycpt(folder, models) > 0.99
