"""``--guidance`` in hindcasts and saved models."""

import pytest
import xarray as xr
from synthetic import dynamical_forecasts

import tradewind as tw


@pytest.fixture
def files(sample, tmp_path, monkeypatch):
    """Observations through 2022, a model's hindcasts, and its forecast for January 2023."""
    monkeypatch.chdir(tmp_path)
    sample[["nino34", "wwv"]].sel(time=slice("2022")).to_netcdf("observed.nc")
    forecasts = dynamical_forecasts(sample.nino34).to_dataset().assign_attrs(title="Model A")
    forecasts.sel(init=slice("2023-01")).to_netcdf("all.nc")
    forecasts.sel(init=["2023-01-01"]).to_netcdf("newest.nc")


def test_a_saved_model_forecasts_as_the_hindcast_does(files, command):
    common = ["--data", "observed.nc", "--guidance", "all.nc"]
    fitted = command("fit", *common, "--data", "./observed.nc", "--model", "oscillator", "--out", "model.npz")
    assert fitted.status == 0 and "Note: wwv is taken from observed.nc" in fitted.err
    done = command("predict", "model.npz", *common, "--out", "next.nc")
    assert "takes in Model A" in done.err
    past = tw.hindcast("oscillator", "observed.nc", start="2023-01", guidance="all.nc")
    assert xr.load_dataset("next.nc").forecast.values.ravel() == pytest.approx(past.forecast.values.ravel())
    assert "reforecasts" in past.notes and "all.nc" in past.inputs


def test_a_saved_model_needs_only_the_newest_forecast_and_can_do_without(files):
    tw.fit("oscillator", "observed.nc", guidance="all.nc", out="model.npz")
    whole, newest, none = (
        tw.predict("model.npz", "observed.nc", guidance=g) for g in ("all.nc", "newest.nc", None)
    )
    assert abs(newest - whole).forecast.max() < 0.3 * abs(none - whole).forecast.max()
    assert "no guidance is taken in" in none.notes
    alone = tw.hindcast("oscillator", "observed.nc", start="2023-01")
    assert none.forecast.values.ravel() == pytest.approx(alone.forecast.values.ravel())


def test_a_model_trained_without_guidance_refuses_it(files):
    tw.fit("linear", "observed.nc", out="model.npz")
    with pytest.raises(tw.InputError, match="Train it again with --guidance"):
        tw.predict("model.npz", "observed.nc", guidance="all.nc")


def test_guidance_is_never_replaced_by_a_result(files, command):
    tw.fit("oscillator", "observed.nc", guidance="all.nc", out="model.npz")
    before = xr.load_dataset("all.nc")
    done = command("predict", "model.npz", "--data", "observed.nc", "--guidance", "all.nc", "--out", "all.nc")
    assert done.status == 2
    xr.testing.assert_identical(xr.load_dataset("all.nc"), before)


def test_a_guided_and_an_unguided_hindcast_are_scored_side_by_side(files):
    for name, guidance in (("guided", "all.nc"), ("plain", None)):
        models = ["damped-persistence", "persistence"]
        past = tw.hindcast(models, "observed.nc", start="2022-01", leads=[3], guidance=guidance)
        past.to_netcdf(f"{name}.nc")
    errors = tw.verify(["guided.nc", "plain.nc"], "observed.nc", resamples=0).rmse.squeeze().to_series()
    assert errors["damped-persistence (guided)"] < errors["damped-persistence (plain)"]
    assert errors.index.str.startswith("persistence").sum() == 1
