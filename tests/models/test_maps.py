"""From files to maps, ridge on maps, and other centres' hindcasts."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from synthetic import globe, planted

import tradewind as tw
from tradewind.data.archives import read_hindcasts
from tradewind.models import Blend, Ridge
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.prepare.climatology import running_climatology


def test_the_running_normal_is_the_mean_of_the_thirty_years_before():
    values = pd.Series(np.random.default_rng(0).normal(size=500)).mask(lambda s: s > 1.5).reindex(range(512))
    expected = values.groupby(values.index % 12).transform(
        lambda s: s.rolling(30, min_periods=1).mean().shift()
    )
    np.testing.assert_allclose(running_climatology(values.values[:500]), expected)


def test_heat_content_is_the_mean_over_the_top_300_metres(tmp_path, command):
    levels = np.array([5, 15, 25, 50, 100, 160, 225, 262, 303, 366, 459.0])
    edges = np.append(0, (levels[1:] + levels[:-1]) / 2).clip(max=300)
    profile = xr.DataArray(-levels / 20, {"level": ("level", levels, {"units": "m"})})
    sst = globe(12)
    ocean = (sst + profile + 273.15).transpose("time", "level", ...).rename("pottmp").assign_attrs(units="K")
    ocean[:, 3:, 0] = np.nan  # a shelf
    for year, part in ocean.groupby("time.year"):
        part.to_netcdf(tmp_path / f"pottmp.{year}.nc")
    sst.rename("tos").to_netcdf(tmp_path / "tos_Omon.nc")
    (sst / 10).rename("uas").sel(lat=slice(-20, 20)).assign_attrs(units="m s-1").to_netcdf(
        tmp_path / "uas_Amon.nc"
    )
    assert command("data", "maps", tmp_path, "--out", tmp_path / "out/run.nc").status == 0
    run = tw.data.history.as_inputs(tmp_path / "out/run.nc", with_maps=True)[0]
    assert {"sst_map", "heat_map", "u_map", "dmi", "dmi_west", "heat_eq"} <= set(run)
    expected = sst.sel(lat=slice(-55, 60)) - np.diff(edges) @ levels[:-1] / 300 / 20
    np.testing.assert_allclose(run["heat_map"], expected, atol=1e-4)
    in_centimetres = profile.assign_coords(level=("level", 100 * levels, {"units": "centimeters"}))
    np.testing.assert_allclose(tw.prepare.upper_mean(sst + in_centimetres)[:, 1:], expected, atol=1e-9)
    with pytest.raises(tw.InputError, match="to 300 m"):
        tw.prepare.upper_mean(ocean[:, :5])


def test_ridge_equals_scikit_learns_with_leave_one_out():
    from sklearn.linear_model import RidgeCV

    from tradewind.models.maps.ridge import PENALTIES

    data, task = tw.Inputs(planted(60)), tw.Task(("dmi",), (2,))
    preprocessor, table = FieldPreprocessor.learn(data, task)
    inits = preprocessor.starts(data, table, 3)
    inits = inits[inits % 12 == 0]
    x = preprocessor.latest(data, np.append(inits, data.end), 3).reshape(len(inits) + 1, -1).astype(float)
    unit = 3 * (np.nan_to_num(table.values) ** 2).sum(axis=(1, 2, 3)).mean()
    peer = RidgeCV(alphas=PENALTIES * unit).fit(x[:-1], preprocessor.outcomes(data, inits)[:, 0, 0])
    expected = (
        preprocessor.normals(data, np.array([data.end])).item()
        + preprocessor.series_scale[0] * peer.predict(x[-1:])[0]
    )
    assert Ridge().fit(data, task).predict(data).mean.item() == pytest.approx(expected, abs=1e-5)


def test_the_reference_ridge_has_its_known_skill(ersst):
    sst = tw.read(ersst, years="1880-2019").sst
    dmi = tw.data.indices(sst).dmi
    coarse = sst.sel(lat=slice(-41, 45)).coarsen(lat=3, lon=3, boundary="trim").reduce(np.mean)
    data, leads = tw.Inputs({"dmi": dmi, "sst_map": coarse}), (-1, 1, 3, 5)
    past = tw.hindcast("ridge", data, "dmi", start="1982-01", leads=leads, members=2).forecast[0]
    preprocessor, found = FieldPreprocessor.of_series(data, tw.Task(("dmi",), leads)), []
    for k, lead in enumerate(leads):
        inits = 12 * np.arange(1983, 2020) + 8 - lead
        made = past.values[inits - 12 * 1982, k] - preprocessor.normals(data, inits)[:, 0, k]
        found.append(np.corrcoef(made, preprocessor.outcomes(data, inits)[:, 0, k])[0, 1])
    assert found == pytest.approx([0.86, 0.66, 0.44, 0.25], abs=0.05)


@pytest.mark.parametrize("model", ["oscillator", "reservoir", "linear"])
def test_lead_minus_one_counts_the_month_already_seen(sample, model):
    seasons = tw.hindcast(model, sample, start="2020-01", leads=[-1, 0])
    pairs = tw.hindcast(model, sample, start="2020-01", leads=[0], window=2).forecast.values.ravel()
    seen = sample.nino34.sel(time=slice("2019-12", None)).values
    assert seasons.forecast.values[0, :, 0] == pytest.approx(
        (seen + 2 * pairs) / 3, abs=0.12 if model == "linear" else 0.02
    )


def test_the_blend_takes_up_maps_for_the_dipole_and_does_without_when_they_stop():
    data = planted(32)
    stopped = [data[["dmi"]], data.drop_vars("dmi").sel(time=slice("1930-02"))]
    models = {"maps": "blend", "indices": Blend(ridge=None, network=None)}
    past = tw.hindcast(models, stopped, "dmi", start="1922-01", leads=[1])
    skill = tw.verify(past, data).correlation
    assert skill.sel(model="maps") > skill.sel(model="indices") + 0.05
    xr.testing.assert_allclose(
        *(past.forecast.sel(model=name, init=slice("1930-07", None), drop=True) for name in models)
    )
    with pytest.raises(tw.InputError, match=r"no values in the months before 1930-0[78]"):
        tw.hindcast("ridge", stopped, "dmi", start="1930-01")
    with pytest.raises(tw.InputError, match="needs a monthly field"):
        tw.hindcast("mtl-net", "sample", "dmi", start="2020-01")
    assert "no look-ahead" in tw.check_model("blend", data.sel(time=slice("1914")), "dmi")


def test_the_blend_takes_a_network_only_when_one_of_its_settings_is_named():
    from tradewind.cli.model_options import configured

    assert Blend().network is None and configured(["blend"], ["network=none"], None) == [Blend()]
    (blend,) = configured(["blend"], ["network.members=2", "network.epochs=1"], None)
    assert (blend.network.members, blend.network.epochs, blend.network.shortcut) == (2, 1, False)


def test_the_outlook_shows_both_poles_and_a_saved_model_forecasts(tmp_path, command):
    globe(18).to_netcdf(tmp_path / "sst.nc")
    data = ["--data", tmp_path / "sst.nc", "--target", "dmi"]
    assert command("outlook", *data, "--out", tmp_path / "out").status == 0
    [dipole] = json.loads((tmp_path / "out/outlook.json").read_text())["indices"]
    assert ([pole["name"] for pole in dipole["poles"]], dipole["maps"]) == (["dmi_west", "dmi_east"], ["SST"])
    assert "Dipole, eastern pole" in (tmp_path / "out/index.html").read_text()

    assert command("fit", *data, "--set", "ridge.penalty=3", "--out", tmp_path / "m.npz").status == 0
    assert command("predict", tmp_path / "m.npz", *data[:2], "--out", tmp_path / "f.csv").status == 0
    made = pd.read_csv(tmp_path / "f.csv").forecast.values
    assert made == pytest.approx([season["mean"] for season in dipole["seasons"]], abs=0.02)
    for setting, cause in (
        ("colour=red", "no model"),
        ("network.members=many", "like 5"),
        ("network.members=0", "from 1"),
    ):
        assert cause in command("fit", *data, "--set", setting, "--out", tmp_path / "n.npz").err


def test_other_centres_layouts_give_the_same_dipole(tmp_path):
    starts, grid = pd.date_range("1993-07", periods=12, freq="12MS"), globe(1).isel(time=0, drop=True)
    truth = xr.DataArray(np.random.default_rng(0).normal(size=(12, 4, 3)), dims=["init", "lead", "member"])
    sst = (
        grid
        + truth * (grid.lon < 80)
        + np.arange(4.0)[None, None, None, :, None] * (grid.lon < 80).values[None, :, None, None, None]
    ).rename("sst")
    months = ("S", 12.0 * (starts.year - 1960) + 6, {"units": "months since 1960-01-01", "calendar": "360"})
    sst.rename(init="S", lead="L", member="M", lat="Y", lon="X").assign_coords(
        S=months, L=np.arange(4) + 0.5
    ).to_netcdf(tmp_path / "nmme.nc")
    c3s = (sst + 273.15).rename(
        init="forecast_reference_time", lead="forecastMonth", member="number", lat="latitude", lon="longitude"
    )
    c3s.assign_coords(forecast_reference_time=starts, forecastMonth=[1, 2, 3, 4]).rename("sst").to_netcdf(
        tmp_path / "c3s.nc"
    )
    for name in ("nmme", "c3s"):
        found = read_hindcasts(tmp_path / f"{name}.nc", "dmi").sel(model=name)
        np.testing.assert_allclose(found, truth - truth.mean(["init", "member"]), atol=1e-9)
        assert (found.lead.values.tolist(), list(found.init.values)) == ([0, 1, 2, 3], list(starts))
    truth.assign_coords(init=starts, lead=[1, 2, 3, 4]).rename("dmi").to_netcdf(tmp_path / "own.nc")
    with pytest.raises(tw.InputError, match="begin at 1"):
        read_hindcasts(tmp_path / "own.nc", "dmi")


def test_a_saved_model_refuses_fields_that_it_would_misread(tmp_path):
    data = planted(15)
    data["u_map"].attrs["units"] = "m s-1"
    tw.fit("ridge", data, "dmi", out=tmp_path / "m.npz")
    assert tw.predict(tmp_path / "m.npz", data).forecast.shape == (1, 1, 1, 19)
    for changed, cause in (
        (data.sel(lon=slice(80)), "covers 3"),
        (data.assign(u_map=data.u_map.assign_attrs(units="knots")), "in m s-1"),
        (data.sel(time=slice("1912", None)), "ten years or more"),
    ):
        with pytest.raises(tw.InputError, match=cause):
            tw.predict(tmp_path / "m.npz", changed)


def test_the_blend_passes_over_a_field_outside_its_box():
    data = planted(15)
    northern = [data[["dmi"]], data.drop_vars("dmi").assign_coords(lat=data.lat + 45)]
    assert "ridge" not in tw.fit(Blend(ridge=Ridge(box=(-20, 20, 0, 360))), northern, "dmi").names
