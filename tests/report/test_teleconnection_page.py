import dataclasses
import html
import re

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import tradewind as tw
from tradewind.report import figures
from tradewind.report.pages.teleconnection import charts, diagnostics, summary, teleconnection_page

NAMES = ["<i>Linked</i>", "Also linked", "Noisy", "Desert"]
SETTINGS = {"predictor": {"season": "JJA"}, "scheme": "blocked", "models": "ridge", "modes": 1}


def monthly(seasons, name, units, **space):
    """Every month of a year has that year's values."""
    time = xr.date_range("1980-01", periods=12 * len(seasons), freq="MS")
    return xr.DataArray(
        np.repeat(seasons, 12, axis=0), {"time": time} | space, name=name, attrs={"units": units}
    )


@pytest.fixture(scope="module")
def result():
    """Gauges without coordinates. The signal of the forecast year is strongly wet."""
    random = np.random.default_rng(0)
    signal = np.append(random.normal(size=40), 1.8)
    sst = 27 + signal[:, None, None] + 0.3 * random.normal(size=(41, 2, 2))
    rain = np.exp(signal[:-1, None] * [0.4, 0.4, 0, 0] + 0.2 * random.normal(size=(40, 4))) * [3, 3, 3, 0.01]
    settings = SETTINGS | {
        "predictand": {"season": "OND", "combine": "sum"},
        "targets": {"<b>East</b>": NAMES[:2], "West": NAMES[2:3]},
        "amounts": [300],
        "percentiles": [80],
    }
    return tw.teleconnect(
        settings,
        predictor=monthly(sst, "sst", "degC", lat=[0.0, 2], lon=[200.0, 202]),
        predictand=monthly(rain, "rain", "mm/day", station=NAMES),
    )


@pytest.fixture
def page_of(monkeypatch):
    """A page without its images, which take most of the time."""
    monkeypatch.setattr(figures, "image", lambda *arguments: "")
    return teleconnection_page


def cells(page, heading):
    row = re.search(rf"<th>{re.escape(html.escape(heading))}</th>(.*?)</tr>", page, re.DOTALL)[1]
    return re.findall(r"<td[^>]*>(.*?)</td>", row)


def test_the_outlook_comes_first_and_the_research_last(result, page_of):
    page = page_of(result, ["forecast.csv", "diagnostics.nc"])
    parts = [
        "a wetter season than normal at 2 of the 3 stations",
        "<img",
        "<h2>&lt;b&gt;East",
        "<h2>Stations",
    ]
    parts += ["<h2>How far to trust it", "ROC curves", 'href="forecast.csv"', "Modes of variability"]
    positions = [page.index(part) for part in parts]
    assert positions == sorted(positions)
    assert "<i>Linked" not in page and "<b>East" not in page and "forecast.tsv" not in page
    assert not re.search(r"\bnan\b", page)


def test_the_tables_have_the_numbers_of_the_forecast(result, page_of):
    page, forecast = page_of(result), result.forecast.isel(time=0)
    for heading, prefix, own in (
        (NAMES[0], "", forecast.isel(station=0)),
        ("Forecast", "target_", forecast.isel(target=0)),
    ):
        shown = [float(each) for each in re.findall(r"\d+", " ".join(cells(page, heading)[:9]))]
        expected = [own[prefix + "probability"], own[prefix + "quantile"].sel(level=[50, 10, 90])]
        expected += [
            own[prefix + name] for name in ("percent_of_normal", "exceedance", "percentile_exceedance")
        ]
        np.testing.assert_allclose(shown[:9], np.hstack(expected), atol=1)
    assert cells(page, "Normal")[-1] == "20%"
    assert cells(page, "Desert") == ["Too dry in this season for a forecast"]


def test_a_region_without_skill_is_told_so(result):
    east, west = summary.of(result).regions
    assert east.sentence.startswith("The odds favour a wetter season than normal")
    assert "high skill" in east.record and "chance" not in east.record
    assert "no skill" in west.sentence and "no skill" in west.record and "favour" not in west.sentence


def test_without_a_forecast_the_page_opens_with_the_skill(result, page_of):
    page = page_of(dataclasses.replace(result, forecast=None, notes=["The reason."]))
    assert page.index("years that the model had not seen") < page.index("The reason.") < page.index("<h2>")
    assert re.search("<h2>(.*?)</h2>", page)[1] == "How far to trust it"
    assert float(cells(page, NAMES[0])[0]) == pytest.approx(
        result.skill.rpss_with_trend.values[0, 0], abs=0.005
    )


def test_dry_is_brown_and_wet_is_green(result):
    panels = [panel for section in diagnostics.sections(result) for panel in section.panels]
    attribution = next(panel for panel in panels if panel.caption.startswith("Attribution"))
    attribution.draw(axes := Figure().subplots())
    dry, wet = axes.images[0].cmap([0.0, 1.0])
    assert dry[0] > dry[1] > dry[2] and wet[1] > wet[2] > wet[0]


def test_a_wet_forecast_lies_above_the_normal_curve(result):
    charts.of(result, summary.of(result)).regions["<b>East</b>"][0].draw(axes := Figure().subplots())
    curves = {line.get_label(): line.get_data() for line in axes.lines}
    usual_median = np.interp(-50, -curves["Normal"][1], curves["Normal"][0])
    assert np.interp(usual_median, *curves["Forecast"]) > 90
