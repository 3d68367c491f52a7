import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import signal

import tradewind as tw
from tradewind.zebiak_cane import (
    Noise,
    grid,
)


def test_the_noise_recipe_recovers_a_planted_pattern():
    random, planted = np.random.default_rng(0), Noise.substitute(persistence=0.7, deviation=0.1)
    steps = signal.lfilter([np.sqrt(1 - 0.7**2)], [1, -0.7], random.normal(size=7200))
    amplitude = steps.reshape(-1, 3).mean(axis=1)[:, None, None]
    enso = signal.lfilter([1], [1, -0.9], random.normal(size=2400))[:, None, None]
    coords = {"time": pd.date_range("1800-01", periods=2400, freq="MS"), "lon": grid.LON, "lat": grid.LAT}
    sst = 27 + enso * grid.NINO3 + 0.1 * random.normal(size=(2400, *grid.SHAPE))
    stress = 0.3 * enso * grid.CENTRAL + amplitude * planted.patterns + 0.01 * random.normal(size=sst.shape)
    stress = xr.DataArray(
        (stress + np.cos(np.arange(2400) * np.pi / 6)[:, None, None]) / 10, coords, attrs={"units": "N m-2"}
    )
    stress = stress.assign_coords(lon=(stress.lon + 180) % 360 - 180).isel(lat=slice(None, None, -1))
    found = Noise.load(tw.fit_noise(stress, xr.DataArray(sst, coords)))
    np.testing.assert_allclose(found.patterns, planted.patterns, atol=0.008)
    assert found.persistence == pytest.approx([0.7], abs=0.04)


@pytest.mark.parametrize("winds", ["NCEP_wind10m_5x5.nc", "monthly_navy_winds.cdf"])
def test_the_noise_recipe_on_real_winds(real, command, tmp_path, winds):
    fields = [real.parent / "fields" / name for name in (winds, "ersstv5_sst_2deg_185401-202012.nc")]
    assert (
        command("noise", "--stress", fields[0], "--sst", fields[1], "--out", tmp_path / "noise.nc").status
        == 0
    )
    assert 0.1 < xr.load_dataset(tmp_path / "noise.nc").variance_share < 0.3
    assert 0.2 < tw.simulate(30, noise=tmp_path / "noise.nc", drag=0.7).nino3.std() < 2


def test_the_noise_fit_refuses_wrong_fields_and_passes_over_spoiled_months(real, tmp_path):
    winds = tw.read(real.parent / "fields" / "monthly_navy_winds.cdf")
    sst = tw.read(real.parent / "fields" / "ersstv5_sst_2deg_185401-202012.nc", years=(1982, 1992))
    whole = tw.fit_noise(winds, sst)
    assert "UWND, with VWND. It covers 100%" in whole.notes
    holed = tw.fit_noise(winds.where((winds.time != winds.time[50]) | (winds.lon > 200)), sst)
    assert "100%" in holed.notes
    assert holed.persistence.item() == pytest.approx(whole.persistence.item(), abs=0.05)
    for stress, temperature, cause in [
        (winds.VWND, sst, "named like taux"),
        (winds, winds.UWND, "named like sst"),
        (winds.isel(lon=(winds.lon < 100) | (winds.lon > 290)), sst, "covers 0%"),
        (winds.isel(time=slice(None, None, 2)), sst, "consecutive months"),
        (0 * winds.UWND, sst, "nothing but an annual cycle"),
    ]:
        with pytest.raises(tw.InputError, match=cause):
            tw.fit_noise(stress, temperature)
    tw.data.write(winds, tmp_path / "winds.nc")
    with pytest.raises(tw.InputError, match="being read"):
        tw.fit_noise(tmp_path / "winds.nc", sst, out=tmp_path / "winds.nc")
