import re

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import tradewind as tw
from tradewind.report.pages import teleconnection


def field(seasons, name, units):
    """Every month of a year has that year's map."""
    time = xr.date_range("1980-01", periods=12 * len(seasons), freq="MS")
    coords = {"time": time, "lat": np.arange(0.0, 12, 2), "lon": np.arange(30.0, 46, 2)}
    return xr.DataArray(np.repeat(seasons, 12, axis=0), coords, name=name, attrs={"units": units})


def test_dry_is_brown_and_wet_is_green():
    signal, sst_noise, rain_noise = np.random.default_rng(0).normal(size=(3, 41, 6, 8))
    sst = field(27 + signal[:, :1, :1] + 0.3 * sst_noise, "sst", "degC")
    rain = field(np.exp(signal[:, :1, :1] + 0.4 * rain_noise)[:-1], "rain", "mm/day")
    settings = {"predictor": {"season": "JJA"}, "predictand": {"season": "OND", "combine": "sum"}}
    result = tw.teleconnect(
        settings | {"scheme": "blocked", "models": ["ridge"]}, predictor=sst, predictand=rain
    )
    colours = {}
    for section in teleconnection.sections(result):
        for panel in section.panels:
            if re.match(r"Anomaly|Chance|Observed|Attribution|Mode 1|Regime 1", panel.caption):
                panel.draw(axes := Figure().subplots())
                colours[panel.caption] = axes.collections[0].cmap([0.0, 1.0])
    assert "Anomaly (mm)" in colours and len(colours) == 10
    dry = [colours.pop("Chance of the driest third (%)")[1]]
    wet = [colours.pop("Chance of the wettest third (%)")[1]]
    assert all(red > green > blue for red, green, blue, _ in dry + [low for low, _ in colours.values()])
    assert all(green > blue > red for red, green, blue, _ in wet + [high for _, high in colours.values()])


def test_the_scorecard_of_one_start_shows_only_what_it_can_score(sample, tmp_path):
    def page(start, end):
        tw.write_scorecard(
            tw.hindcast(["persistence", "climatology"], sample, start=start, end=end), sample, tmp_path
        )
        return (tmp_path / "index.html").read_text(encoding="utf-8")

    one, many = page("2015-06", "2015-06"), page("2005-01", "2015-06")
    assert "too few starts" in one and "too few starts" not in many
    assert 'alt="Correlation' in many and 'alt="Correlation' not in one
    assert "– to –" not in one and "p = –" not in one
    assert "p = 0.000" not in many
