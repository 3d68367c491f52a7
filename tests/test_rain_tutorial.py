"""The tutorial on rain runs as it is written, and finds what it says."""

import re
import shutil

import pytest
import xarray as xr
import yaml
from test_manual import PAGES, ROOT, blocks, commands

from tradewind.data import CATALOGUE
from tradewind.teleconnections import settings_file

PAGE = PAGES["rain-tutorial.md"]
(SETTINGS,) = blocks(PAGE, "yaml")


def test_gauges_become_a_verified_outlook(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("gauges.csv", "gauges-2023.csv"):
        shutil.copy(ROOT / "examples" / name, name)
    (tmp_path / "gauges.yaml").write_text(SETTINGS)
    assert len(SETTINGS.splitlines()) <= 10
    assert blocks(PAGE, "text")[0] in (tmp_path / "gauges.csv").read_text()
    for arguments in commands(PAGE):
        assert (result := command(*arguments)).status == 0, result.err

    forecast = xr.load_dataset("ond-2023/forecast.nc")
    assert forecast.season == "OND 2023" and forecast.normal == "1991–2020"
    assert forecast.target_exceedance.sel(target="The coast", amount=400).item() == pytest.approx(60, abs=7)
    skill = xr.load_dataset("ond-2023/skill.nc").isel(model=0)
    assert skill.mean_rpss_with_trend.item() == pytest.approx(0.2, abs=0.05)
    assert skill.mean_roc_area.sel(category=["below", "above"]).min() > 0.7
    assert xr.load_dataset("verified/verification.nc").mean_rpss.item() == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("line", re.findall(r"`(predict\w+: .*)` \|", PAGE))
def test_each_other_source_gives_valid_settings(line):
    change, settings = yaml.safe_load(line), yaml.safe_load(SETTINGS)
    if "predictors" in change:
        del settings["predictor"]
    loaded = settings_file.load(settings | change)[0]
    for field in (*loaded.predictors, loaded.predictand):
        assert field.data in CATALOGUE or field.data.endswith((".csv", ".nc"))
