import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import equinox as eqx
import jax
import numpy as np
import pytest
import xarray as xr
import yaml
from sklearn.cross_decomposition import CCA
from sklearn.linear_model import RidgeCV

import tradewind as tw
from tradewind.models.field.cca import canonical_maps
from tradewind.models.field.fitting import fit_field_model
from tradewind.models.field.ridge import PENALTIES
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.teleconnections import settings_file

EXAMPLES = Path(__file__).parents[2] / "examples"
LAT, LON = np.arange(-10.0, 11, 4), np.arange(180.0, 220, 4)
PATCH = (np.abs(LAT[:, None]) < 5) & (LON < 192)
BASE = {
    "predictor": {"season": "DJF"},
    "predictand": {"season": "MAM"},
    "scheme": "blocked",
    "years": "1901-1980",
}
SMALL = {"layers": [16, 8], "epochs": 60, "learning_rate": 0.01, "batch": 16}


def planted(link=lambda signal: signal, seed=0, years=82):
    """A patch of one field in winter drives all of another in spring. Both warm."""
    random = np.random.default_rng(seed)
    signal = np.repeat(random.normal(size=years + 1), 12)[3 : 12 * years + 3, None, None]
    noise = (
        random.normal(size=(2, 12 * years, len(LAT), len(LON))) + np.arange(12 * years)[:, None, None] / 300
    )
    coords = {"time": xr.date_range("1900-01", periods=12 * years, freq="MS"), "lat": LAT, "lon": LON}
    x = xr.DataArray(noise[0] + 2 * signal * PATCH, coords, name="sst")
    return x.where((x.lat < 8) | (x.lon < 210)), xr.DataArray(noise[1] + link(signal), coords, name="rain")


def run(fields=None, **changes):
    x, y = fields or planted()
    return tw.teleconnect(BASE | changes, predictor=x, predictand=y)


def test_ridge_and_cca_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 12))
    y = x @ random.normal(size=(12, 5)) + 4 * random.normal(size=(40, 5))
    own = tw.models.TrainingSet(x - x.mean(0), y - y.mean(0), np.zeros(40, bool), 40)
    peer = RidgeCV(PENALTIES * (own.x_modes.singular_values**2).mean()).fit(own.x, own.y)
    np.testing.assert_allclose(tw.models.FieldRidge().fit(own).predict(own.x), peer.predict(own.x), atol=1e-8)
    left, right = CCA(1, tol=1e-14, max_iter=5000).fit_transform(own.x, own.y)
    through_pair = (
        np.outer(left / left.std(), (right / right.std()).T @ own.y / 40) * np.corrcoef(left.T, right.T)[0, 1]
    )
    np.testing.assert_allclose(own.x @ canonical_maps(own.x, own.y)[0], through_pair, atol=1e-4)


def test_a_planted_link_is_found_and_traced_to_its_region():
    result = run(targets={"north": [0, 10, 180, 216]})
    assert (result.skill.mean_acc > 0.75).all() and (result.skill.field_p_value < 0.01).all()
    assert (result.skill.mean_rpss > 0.3).all()
    own = result.skill.isel(model=0)
    assert (abs(own.stated_probability - own.observed_frequency) * own.bin_share).sum() / 3 < 0.04
    forecast, observed = result.hindcast.forecast_detrended, result.hindcast.observed_detrended
    np.testing.assert_allclose(result.skill.acc, xr.corr(forecast, observed, "year"), atol=1e-5)
    parts = result.maps["sst"].attribution_composite.sel(target="north", phase="high")
    assert parts.where(PATCH).sum() / parts.sum() > 0.85
    assert result.diagnostics.pattern_match[0] > 0.99
    assert xr.corr(*result.diagnostics.component.sel(mode=1)) > 0.9


def test_the_network_beats_ridge_on_a_nonlinear_link():
    scores = run(planted(lambda signal: signal**2)).skill
    assert scores.mean_acc[0] > 0.6
    assert scores.gain_low.sel(model="ridge") > 0.3


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"models": ["cca"]},
        {
            "models": ["paper"],
            "paper": SMALL | {"input_skip": True, "layer_skips": True, "l1": 1e-3, "loss": "huber"},
        },
        {"models": ["paper"], "paper": SMALL | {"convolutions": 1, "epochs": 15}},
    ],
)
def test_attributions_add_up_and_a_saved_model_forecasts_the_same(changes, tmp_path):
    fields = planted(lambda signal: signal + signal**2)
    result = run(fields, scheme={"name": "hold-out", "test": "1961-1980"}, **changes)
    found = result.diagnostics
    assert result.skill.mean_acc[0] > 0.3
    total = result.maps["sst"].attribution.sum(["lat", "lon"]) + found.baseline
    np.testing.assert_allclose(total, found.index_forecast, atol=0.02 if "paper" in changes else 1e-4)
    tw.save_model(result.trained, tmp_path / "model.npz")
    again = tw.predict(tmp_path / "model.npz", fields[0])
    assert again.season == "MAM 1981"
    xr.testing.assert_allclose(again, result.forecast)


@pytest.mark.parametrize("detrend", ["linear", "moving"])
@pytest.mark.parametrize(("scheme", "spoiled"), [("leave-one-out", (1948, 1952)), ("causal", (1948, 1981))])
def test_no_tested_or_neighbouring_year_reaches_a_forecast(scheme, spoiled, detrend):
    x, y = planted(lambda signal: signal**2)
    is_kept = (y.time.dt.year < spoiled[0]) | (y.time.dt.year > spoiled[1])
    changed = (
        x.where(is_kept | x.time.dt.year.isin([1949, 1950]) | (x.time.dt.month == 12), 9 * x),
        y.where(is_kept, 9 * y),
    )
    settings = {side: BASE[side] | {"detrend": detrend} for side in ("predictor", "predictand")}
    first, second = (
        run(fields, scheme={"name": scheme, "test": "1950-1954"}, **settings).hindcast.sel(year=1950)
        for fields in ((x, y), changed)
    )
    names = ["forecast", "forecast_detrended", "total", "probability", "normal_mean"]
    xr.testing.assert_equal(first[names], second[names])


def test_a_window_of_opportunity_is_found_only_where_there_is_one():
    x, y = planted()
    unlinked = y.where(
        (y.time.dt.year > 1925) & (y.time.dt.year <= 1950), planted(lambda signal: signal / 2, seed=1)[1]
    )
    best = run((x, unlinked), scheme="leave-one-out", models=["ridge"]).diagnostics.is_opportunity.squeeze()
    assert best.sel(year=slice(1935, 1942)).any() and not best.sel(year=slice(1955, None)).any()
    assert not run((x, y)).diagnostics.is_opportunity.any()


def test_a_search_inside_the_folds_finds_the_setting_that_works():
    search = {"trials": 6, "space": {"learning_rate": [1e-9, 0.01]}}
    fields, scheme = planted(lambda signal: signal**2), {"name": "hold-out", "test": "1961-1980"}
    assert run(fields, scheme=scheme, network={"learning_rate": 1e-9}).skill.mean_acc[0] < 0.4
    assert run(fields, scheme=scheme, network={"learning_rate": 1e-9}, search=search).skill.mean_acc[0] > 0.6


def test_a_users_own_architecture():
    class Own(eqx.Module):
        layer: eqx.nn.Linear

        def __call__(self, x, key):
            return jax.vmap(self.layer)(x)

    x, y = planted()
    settings = BASE | {"models": ["paper"], "paper": {"learning_rate": 0.01, "epochs": 50}}
    result = tw.teleconnect(
        settings, predictor=x, predictand=y, architecture=lambda i, o, key: Own(eqx.nn.Linear(i, o, key=key))
    )
    assert result.skill.mean_acc[0] > 0.5


def test_a_users_own_model_that_only_predicts_gets_odds_and_attributions(tmp_path, monkeypatch):
    (tmp_path / "own_field_model.py").write_text(
        "from dataclasses import dataclass\n"
        "from sklearn.linear_model import Ridge\n"
        "@dataclass\n"
        "class Own:\n"
        "    alpha: float = 1e9\n"
        "    def fit(self, training):\n"
        "        return Ridge(self.alpha).fit(training.x, training.y)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    result = run(models=["own_field_model:Own", "ridge"], own={"alpha": 100})
    own, built_in = (result.skill.sel(model=name) for name in ("own", "ridge"))
    assert abs(own.mean_rpss - built_in.mean_rpss) < 0.05 and own.field_p_value < 0.01
    attribution, series = result.maps["sst"].attribution, result.diagnostics
    np.testing.assert_allclose(
        attribution.sum(["lat", "lon"]) + series.baseline, series.index_forecast, atol=1e-6
    )
    assert result.trained is None and result.forecast.season == "MAM 1981"
    assert json.loads(result.skill.settings)["own"] == {"alpha": 100}


def test_attributions_by_finite_differences_are_exact_for_ridge():
    class Own:
        def fit(self, training):
            return RidgeCV().fit(training.x, training.y)

    x, y, weights = np.split(np.random.default_rng(0).normal(size=(21, 50)), [44, 47], axis=1)
    fitted = fit_field_model(Own(), tw.models.TrainingSet(x[1:], y[1:], np.zeros(20, bool), 20))
    exact = x[0] * (weights[0] @ RidgeCV().fit(x[1:], y[1:]).coef_)
    np.testing.assert_allclose(fitted.attribute(x[0], weights[0]), exact, atol=1e-10)


def test_the_command_with_every_comparison(command, tmp_path):
    xr.merge(planted()).to_netcdf(tmp_path / "both.nc")
    sst = {"data": "both.nc", "variable": "sst", "season": "DJF"}
    settings = BASE | {
        "title": "<b>Rain</b>",
        "predictors": [
            sst | {"name": "west", "box": [-10, 10, 180, 196]},
            sst | {"name": "east", "box": [-10, 10, 200, 216]},
        ],
        "predictand": {"data": "both.nc", "variable": "rain", "season": "MAM", "combine": "sum"},
        "composites": [sst | {"season": "JJA"}],
        "periods": ["1901-1940", "1941-1980"],
        "lags": [3, 6],
    }
    del settings["predictor"]
    (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings))
    assert command("teleconnect", tmp_path / "settings.yaml", "--out", tmp_path / "out").status == 0
    scores = xr.load_dataset(tmp_path / "out" / "skill.nc")
    assert scores.acc.dims == ("model", "lat", "lon") and scores.model[0] == "network"
    assert (scores.acc_by_predictor > 0.6).values.tolist() == [True, False, True]
    assert (scores.acc_by_lag > 0.6).values.tolist() == [True, True, False]
    page = (tmp_path / "out" / "index.html").read_text()
    assert "&lt;b&gt;Rain" in page and "Two periods" in page
    for name in ("new.csv", "new.tsv"):
        assert (
            command(
                "predict",
                tmp_path / "out" / "model.npz",
                "--data",
                tmp_path / "both.nc",
                "--out",
                tmp_path / name,
            ).status
            == 0
        )
    odds = tw.read(tmp_path / "new.tsv").rain
    np.testing.assert_allclose(
        odds, xr.load_dataset(tmp_path / "out" / "forecast.nc").probability.transpose(*odds.dims), atol=1e-5
    )
    assert (odds.time.item(), odds.window) == (np.datetime64("1981-04-01", "s").item(), 3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"epochs": 3}, "epochs: no such setting"),
        ({"predictor": {"season": "DJX"}}, "not a run of months"),
        ({"predictor": {"season": "DJF", "box": [30, 60, 180, 200]}}, "no point in"),
        ({"paper": {"dropout": 0.3}}, "not among the models"),
        ({"search": {"space": {"depth": [1]}}}, "depth: no such setting"),
        ({"years": "1901-1910"}, "share 10 years"),
        ({"years": 1950}, "years: 1950 is not a period"),
        ({"predictor": {"season": []}}, "season: .. is not a run of months"),
        ({"predictor": {"season": 6, "window": 10}}, "belongs to detrend: moving"),
        ({"normal": "1976-2005"}, "holds 5 of the years"),
        ({"periods": ["1901-1940", "1901-1940"]}, "periods are the same"),
        ({"scheme": "hold-out"}, "needs its test years"),
        ({"models": ["lasso"]}, "Choose from network, paper, ridge, pcr, cca, or give module:Class"),
        ({"models": ["ridge", "Ridge"]}, "named twice"),
        ({"models": []}, "models: .* at least 1"),
        ({"models": [RidgeCV()]}, "not a model of fields"),
        ({"network": 3}, "network needs its settings as keys"),
        ({"network": {"epochs": 0}}, "network: epochs is 0, but must be from 1"),
        ({"network": {"loss": "l3"}}, "network.loss: Input should be 'mse'"),
        ({"models": "ridge", "search": {"space": {"width": [1]}}}, "ridge.width: no such setting"),
        ({"scheme": {"validation": "1901-1910"}}, "validation years stop the paper's network"),
    ],
)
def test_bad_settings_say_why(changes, cause):
    with pytest.raises(tw.InputError, match=cause):
        run(**changes)


def test_python_tags_are_never_run(tmp_path):
    (tmp_path / "settings.yaml").write_text(f"title: !!python/object/apply:os.mkdir [{tmp_path / 'made'}]")
    with pytest.raises(tw.InputError, match="title"):
        settings_file.load(tmp_path / "settings.yaml")
    assert not (tmp_path / "made").exists()


def test_nn4casts_own_file(real):
    path = real.parent / "nn4cast" / "dict_hyperparms.yaml"
    settings, notes = settings_file.load(path)
    paper = settings.field_models["paper"]
    assert (paper.layers, paper.activations) == ((1024, 1024, 256, 64), ("relu", "elu", "elu", "elu"))
    assert (settings.scheme.test, settings.predictand.divide_by, settings.predictors[0].units) == (
        (2000, 2019),
        100,
        "°C",
    )
    assert all(key in " ".join(notes) for key in ("mapbar", "outputs_path", "years_finally"))
    given = yaml.load(path.read_text(), settings_file._InertLoader)
    for x, y, jump, first_test, earlier in [
        ([12, 1, 2], [3, 4, 5], 0, 2001, 0),
        ([12, 1, 2], [3, 4, 5], 1, 2001, 0),
        ([9, 10], [3, 4], 1, 2001, 0),
        ([9, 10], [12, 1], 0, 2001, 0),
        ([9, 10], [11, 12], 1, 2001, 1),
    ]:
        found = settings_file.load(given | {"months_x": x, "months_y": y, "jump_year": jump})[0]
        assert (found.scheme.test[0], found.predictors[0].years_earlier) == (first_test, earlier)


def test_the_atlantic_case(ersst):
    scores = tw.teleconnect(EXAMPLES / "atlantic.yaml", predictor=ersst, predictand=ersst).skill
    assert scores.mean_acc[0] == pytest.approx(0.410, abs=0.005)
    assert scores.mean_acc_with_trend[0] > scores.mean_acc[0] + 0.1
    assert scores.gain_low.sel(model="ridge") > 0


def test_east_africas_rains_reach_cpt(real, command, tmp_path):
    sst, rain = (next(real.parent.glob(f"fields/{name}*")) for name in ("ersstv5_sst_2deg", "gpcp_v23"))
    result = tw.teleconnect(EXAMPLES / "east-africa.yaml", predictor=sst, predictand=rain, out=tmp_path)
    assert result.skill.mean_acc_low[0] > 0
    np.testing.assert_allclose(result.hindcast.probability.mean(["year", "lat", "lon"]), 100 / 3, atol=3)
    assert (
        command("predict", tmp_path / "model.npz", "--data", sst, "--out", tmp_path / "ond.tsv").status == 0
    )
    assert "cpt:ncats=3\ncpt:field=precip, cpt:T=2020-10/12" in (tmp_path / "ond.tsv").read_text()


def test_an_interrupted_run_takes_up_its_finished_folds(tmp_path, monkeypatch):
    whole, lengths = run(models="ridge"), []

    def interrupted(items, description):
        if description == "Folds":
            lengths.append(len(items))
        for number, item in enumerate(items):
            if lengths == [5] and number == 3:
                raise KeyboardInterrupt
            yield item

    monkeypatch.setattr("tradewind.runtime.checkpoints.SECONDS_BETWEEN_SAVES", 0)
    x, y = planted()
    again = partial(
        tw.teleconnect, BASE | {"models": "ridge"}, predictor=x, predictand=y, progress=interrupted
    )
    with pytest.raises(KeyboardInterrupt), tw.resumable(tmp_path):
        again()
    with tw.resumable(tmp_path), patch.object(Checkpoints, "save") as save:
        xr.testing.assert_equal(again().hindcast, whole.hindcast)
    assert [call.args[-1] for call in save.call_args_list] == [3, 4]


def test_a_saved_model_refuses_another_quantity_and_a_rerun_leaves_nothing_stale(tmp_path):
    x, y = planted()
    x.attrs["units"] = "degC"
    tw.teleconnect(BASE | {"models": "ridge"}, predictor=x, predictand=y, out=tmp_path)
    for other, cause in [
        (y, "hold rain, not sst"),
        (x.assign_attrs(units="mm/day"), "learned degC"),
        (x + 28, "far from every training year"),
        (x.sel(time=slice("1970")), "after 1980"),
    ]:
        with pytest.raises(tw.InputError, match=cause):
            tw.predict(tmp_path / "model.npz", other)
    assert (tmp_path / "forecast.nc").exists()
    tw.teleconnect(
        BASE | {"models": "ridge", "years": "1901-1981"}, predictor=x.rename("t"), predictand=y, out=tmp_path
    )
    assert not {"forecast.nc", "attributions_sst.nc"} & {path.name for path in tmp_path.iterdir()}


def test_a_forecast_says_why_a_year_is_impossible_and_when_the_trend_is_carried_far():
    result, sst = run(models="ridge", years="1901-1940"), planted()[0]
    assert "lies 41 years past the training years" in result.notes[-1]
    assert "lies 6 years past" in result.trained.predict(sst, 1946).notes
    assert "years past" not in result.trained.predict(sst, 1945).notes
    for year, cause in [
        (1930, "trained through 1940.*hindcast.nc"),
        (1990, "latest that they allow is MAM 1981"),
    ]:
        with pytest.raises(tw.InputError, match=cause):
            result.trained.predict(sst, year)


def test_a_skipped_month_drops_its_season_from_a_cpt_file(real):
    path, season = real.parent / "cpt" / "UCSB.PRCP.tsv", {"season": "JJAS"}
    settings = {"predictor": season, "predictand": season | {"skip": "1997-06"}, "models": "cca"}
    years = tw.teleconnect(settings, predictor=path.with_name("SPEAR.PRCP.tsv"), predictand=path).skill.year
    assert set(range(1992, 2022)) - set(years.values) == {1997}


def test_a_short_record_with_no_link_is_not_overfitted():
    result = run(
        (planted()[0], planted(seed=1)[1]),
        years="1901-1930",
        scheme="leave-one-out",
        models=["network", "ridge"],
    )
    assert (result.skill.mean_rmse < 1.05 * result.hindcast.observed_detrended.std()).all()


def test_a_model_stored_in_format_1_forecasts_as_it_did():
    found = tw.predict(Path(__file__).parents[1] / "stored" / "teleconnection-1.npz", planted()[0])
    assert found.anomaly.mean().item() == pytest.approx(-1.0315, abs=1e-4)
    assert found.probability.sel(category="below").mean().item() == pytest.approx(66.011, abs=1e-3)
    assert "format 1" in found.notes


@pytest.mark.parametrize(("last_level", "is_floored"), [(3, True), (0, False)])
def test_totals_from_a_model_of_format_1_are_never_negative(last_level, is_floored, tmp_path):
    stored = tw.load_model(Path(__file__).parents[1] / "stored" / "teleconnection-1.npz")
    inputs, rain = stored.climatologies
    drying = replace(rain, slope=0 * rain.slope - 0.2, level=0 * rain.level + last_level + 0.2 * 1940)
    tw.save_model(replace(stored, climatologies=(inputs, drying)), tmp_path / "model.npz")
    total = tw.predict(tmp_path / "model.npz", planted()[0]).total
    assert (total == 0).all() if is_floored else (total < -5).all()
