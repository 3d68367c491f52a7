"""The review's forecasters, and the blend's parts that learn from other records."""

import warnings
from operator import attrgetter

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter
from scipy.stats import norm
from statsmodels.tsa.arima.model import ARIMA
from synthetic import autoregression, monthly, planted, rotation

import tradewind as tw
from tradewind.models import Classifier, DeepEnsemble, EofNetwork, Extended, Hybrid
from tradewind.models.classifier import filtered
from tradewind.models.index import early_record
from tradewind.models.index.arima import MEMORY, Arima
from tradewind.models.index.hybrid import ARCHITECTURES
from tradewind.models.neural.config import LEVELS, TRAINING, VALIDATION, MlpConfig, segment_roles
from tradewind.models.neural.mlp_ensemble import train_all
from tradewind.models.preprocessing import features

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1.5, 1.5, (1200, 1))
NOISE = RANDOM.normal(size=1200)
ROLES = np.where(np.arange(1200) < 960, TRAINING, VALIDATION)[None]
PROBES = np.array([[-1.0], [0.0], [1.0]])


def one_network(head, y, **options):
    masks = np.ones(1, bool), np.ones(16, bool)
    return train_all(MlpConfig(head, learning_rate=0.03), X, y[None], ROLES, masks, 0, **options)


def correlations(model, data, target, start, **options):
    past = tw.hindcast({"model": model}, data, target, start=start, **options)
    return tw.verify(past, data, resamples=0).correlation.to_pandas()


@pytest.mark.parametrize("carry", [0.0, 0.6])
def test_arima_forecasts_as_statsmodels_does(carry):
    values = lfilter([1, carry], [1, -0.5, 0.3], np.random.default_rng(1).normal(size=3000)).cumsum()
    ours = Arima.fit(values, 2, bool(carry))
    with warnings.catch_warnings(action="ignore"):
        theirs = ARIMA(values, order=(2, 1, int(bool(carry)))).fit()
    np.testing.assert_allclose([*ours.weights, *[ours.theta] * bool(carry)], theirs.params[:-1], atol=0.005)
    np.testing.assert_allclose(
        ours.paths(values[::-1][None, :MEMORY], 12)[:, 0], theirs.forecast(12), atol=0.03
    )


def test_arima_stays_sane_on_a_series_that_needed_no_differencing():
    values = lfilter([1], [1, -0.7], np.random.default_rng(2).normal(size=3000))
    windows = np.lib.stride_tricks.sliding_window_view(values, MEMORY + 12)
    paths = Arima.fit(values, 12, True).paths(windows[:, MEMORY - 1 :: -1], 12)
    assert np.std(paths[-1] - windows[:, -1]) < 1.15 * values.std()


def test_the_gaussian_head_learns_a_spread_that_depends_on_the_input():
    made = one_network("gaussian", X[:, 0] ** 2 + (0.5 + 0.3 * X[:, 0]) * NOISE)(PROBES)[0]
    np.testing.assert_allclose(made, [[1, 0.2], [0, 0.5], [1, 0.8]], atol=0.06, rtol=0.2)


def test_quantiles_are_right_and_cannot_cross_even_far_outside_the_data():
    network = one_network("quantiles", X[:, 0] + 0.5 * NOISE)
    np.testing.assert_allclose(network(PROBES)[0], PROBES + 0.5 * norm.ppf(LEVELS), atol=0.16)
    assert (np.diff(network(np.linspace(-1000, 1000, 101)[:, None])[0]) >= 0).all()


def test_sample_weight_moves_the_forecast_to_the_weighted_mean():
    y = (NOISE > 0).astype(float)
    assert one_network("mean", y, sample_weight=1 + 3 * y)(PROBES).mean() == pytest.approx(0.8, abs=0.05)


def test_segments_stop_in_turn_and_keep_their_distance():
    inits = np.arange(200)
    roles = segment_roles(inits, np.zeros((1, 200)), 5, np.array([6]))[0]
    assert ((roles == VALIDATION).sum(axis=0) == 1).all()
    for row in roles:
        assert np.abs(inits[row == TRAINING][:, None] - inits[row == VALIDATION]).min() == 7


@pytest.mark.parametrize(
    "options", [{}, {"head": "quantiles", "bagging": True, "extreme_weight": 0.1}, {"lasso": True}]
)
def test_the_ensemble_nears_the_best_forecast_of_an_oscillation(options):
    nino34, wwv = autoregression(rotation(), 1800) / 4
    data = monthly("1850-01", nino34=nino34, wwv=wwv)
    model = DeepEnsemble(months=2, refit_every=100, **options)
    past = tw.hindcast(model, data, start="1900-01", leads=[5], window=1)
    skill = tw.verify(past, data, resamples=0).isel(model=0, lead=0)
    assert skill.correlation == pytest.approx(0.96**6, abs=0.07)
    assert skill.coverage_80 == pytest.approx(0.8, abs=0.09)


def test_the_lasso_keeps_the_inputs_that_matter():
    x = np.random.default_rng(2).normal(size=(400, 30))
    is_kept = features.chosen_by_lasso(x, x[:, 3] - x[:, 7] + NOISE[:400])
    assert is_kept[[3, 7]].all()
    assert is_kept.sum() < 15


def test_the_hybrid_adds_what_arima_cannot_see():
    heat = autoregression(0.0, 725, seed=3)[0]
    data = monthly("1940-01", nino34=np.abs(heat[:-5]) + 0.1 * NOISE[:720], wwv=heat[5:])
    history, task = tw.Inputs(data).before(12 * 1985), tw.Task(("nino34",), (4,), 1)
    fitted, tried = Hybrid().search(history, task)
    assert len(set(ARCHITECTURES)) == len(tried.layers[0]) == 84
    later, inits = tw.Inputs(data), np.arange(12 * 1985, 12 * 1999)
    truth = task.observed(later, inits).ravel()
    assert np.corrcoef(fitted.linear(later, inits).ravel(), truth)[0, 1] < 0.2
    assert np.corrcoef(fitted.predict_many(later, inits).mean.ravel(), truth)[0, 1] > 0.8


def test_the_hybrid_trades_heat_content_for_c2_at_long_leads():
    nino34, wwv, c2 = autoregression(0.5 * np.eye(3), 400)
    fitted = tw.fit(Hybrid(epochs=2), monthly(nino34=nino34, wwv=wwv, c2=c2), leads=[3, 12])
    seen = [
        {name for name, is_seen in zip(fitted.preprocessor.names, row, strict=False) if is_seen}
        for row in fitted.networks.masks[0]
    ]
    assert seen == [{"nino34", "wwv"}, {"nino34", "c2"}]


@pytest.mark.parametrize(("is_extended", "inputs"), [(False, 29), (True, 8)])
def test_the_early_networks_have_the_reviews_inputs_and_find_a_wind_pattern(is_extended, inputs):
    data = planted(60).assign_coords(lon=lambda data: data.lon + 100)
    model = EofNetwork(extended=is_extended, refit_every=100)
    assert tw.fit(model, data, "dmi", leads=[1]).networks.masks[0].shape[1] == inputs
    found = correlations(model, data, "dmi", "1945-01", leads=[1])[1]
    assert found["model"] > found["linear"] + 0.15


def test_the_classifier_reads_a_precursor_a_year_ahead():
    swing = np.convolve(autoregression(0.9, 1000, seed=4)[0], np.ones(5) / 12, "valid")
    data = monthly("1920-01", nino34=swing[:-15], link_strength=swing[15:])
    past = tw.hindcast(Classifier(refit_every=100), data, start="1970-01", leads=[13])
    assert tw.verify(past, data, resamples=0).bss_above.isel(model=0, lead=0) > 0.6


def test_the_filter_joins_erases_and_says_how_long_it_waited():
    def run(text):
        kept, waited = filtered(np.array([mark == "#" for mark in text]), 1 / 36)
        return "".join(".#"[int(each)] for each in kept), 36 * waited

    assert run("..###..." + "#" * 15 + "..")[0] == "........" + "#" * 15 + ".."
    assert run("#" * 8 + "." + "#" * 8 + "...")[0] == "#" * 17 + "..."
    assert run("#" * 8 + ".." + "#" * 8 + "...")[0] == "." * 21
    np.testing.assert_allclose(run("#" * 20)[1], [*range(14, 0, -1), *[0] * 6])


def test_the_prior_forecasts_observations_that_it_never_saw(sample):
    found = correlations("prior", sample.sel(time=slice(None, "2001")), "nino34", "1989-01", leads=[6, 9])
    assert (found.loc["model"] > found.loc["persistence"] + 0.25).all()


def test_the_early_record_never_stands_in_for_years_that_are_held_out(sample, monkeypatch):
    names, early = early_record.load()
    nino34 = xr.concat(
        [monthly("1958-01", x=early.values[:252, names.index("nino34")]).x, sample.nino34], "time"
    )
    data = xr.Dataset({"nino34": nino34.drop_attrs(), "wwv": sample.wwv})

    def forecast():
        return tw.hindcast(Extended(), data, start="1965-01", end="1969-12", scheme="blocked").forecast

    before, changed = forecast(), early.values.copy()
    changed[84:156] *= -1
    monkeypatch.setattr(early_record, "load", lambda: (names, type(early)(early.first, changed)))
    xr.testing.assert_equal(before, forecast())


def test_the_blend_takes_only_the_parts_that_suit_the_data(sample):
    early = sample.sel(time=slice(None, "1992"))
    assert tw.fit("blend", early).names == (
        "oscillator",
        "reservoir",
        "extended",
        "extended-oscillator",
        "prior",
    )
    assert "prior" not in tw.fit("blend", early, "dmi").names
    simulated = early.assign_coords(time=xr.date_range("1790", periods=early.sizes["time"], freq="MS"))
    assert "prior" not in tw.fit("blend", simulated).names
    young = sample.assign(wwv=sample.wwv.sel(time=slice("2000", None)))
    longest = dict(zip(*attrgetter("names", "parts")(tw.fit("blend", young, leads=[0])), strict=True))[
        "longest"
    ]
    assert set(longest.preprocessor.names) == set(sample) - {"wwv"}
    assert tw.fit("blend", early[["nino34"]]).names == ("oscillator", "reservoir", "prior")
    assert tw.fit("blend", early[["tna"]], "tna").names == ("oscillator", "reservoir")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head": "skew"}, "head is 'skew', but must be one of gaussian, quantiles, mean"),
        ({"segments": 1}, "segments is 1, but must be at least 2"),
        ({"dropout": 1}, "dropout is 1, but must be from 0 to 0.999"),
        ({"width": 10**6}, "too large"),
        ({"predictors": "wind"}, "no wind"),
    ],
)
def test_impossible_ensembles_say_why(sample, options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.fit(DeepEnsemble(**options), sample)
