"""The early record and the prior join only the series that they fit."""

import numpy as np
import pytest
from synthetic import weather

import tradewind as tw
from tradewind.models.index import early_record
from tradewind.protocol import suitable_parts

TASK = tw.Task(("nino34",))


@pytest.fixture(scope="module")
def pair(sample):
    return sample[["nino34", "wwv"]].sel(time=slice(None, "2001"))


def mean_of(model, data):
    return tw.fit(model, data).predict(tw.Inputs(data)).mean


@pytest.mark.parametrize(
    "model", [tw.models.Extended(tw.models.Oscillator()), "prior"], ids=["early", "prior"]
)
def test_a_depth_that_counts_upward_gives_the_same_forecast(pair, model):
    np.testing.assert_allclose(mean_of(model, pair.assign(wwv=-pair.wwv)), mean_of(model, pair), atol=0.02)


def test_totals_give_the_same_forecast_as_anomalies(pair):
    totals = tw.read(pair.nino34, (pair.wwv + 130 + 5 * np.cos(pair.time.dt.month)).rename("wwv"))
    assert set(totals) == {"nino34", "wwv_total"}
    np.testing.assert_allclose(mean_of("blend", totals), mean_of("blend", pair), atol=1e-3)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data.rename(wwv="wwv_w"),
        lambda data: data.rename(wwv="h_west"),
        lambda data: data.assign(wwv=("time", weather(data.sizes["time"]))),
        lambda data: data.assign(wwv=data.nino34 + 0.1 * weather(data.sizes["time"])),
    ],
    ids=["western", "simulated western", "noise", "eastern"],
)
def test_other_series_are_not_taken_for_the_basins_heat_content(pair, spoil):
    data = tw.Inputs(spoil(pair))
    assert not tw.models.Extended().suits(data, TASK)
    assert tw.models.Prior().fit(data, TASK).heat_sign == 0


def test_a_mode_of_the_opposite_sign_is_turned(sample):
    history = tw.Inputs(sample.assign(turned=-sample.iob))
    correlations = early_record.lagged_correlations(history, "nino34", ["iob", "turned"])
    assert [early_record.sign_of("iob", each) for each in correlations.values()] == [1, -1]


def test_observed_years_never_join_a_simulation(pair):
    marked = pair.assign(nino34=pair.nino34.assign_attrs(simulated=1))
    future = pair.assign_coords(time=tw.timeline.first_days(12 * 2200 + np.arange(pair.sizes["time"])))
    for data in (marked, future):
        parts = suitable_parts(tw.models.Blend(), tw.Inputs(data), TASK)
        assert [part.name for part in parts] == ["oscillator", "reservoir"]


def test_results_say_when_bundled_data_were_used(pair, tmp_path):
    tw.outlook(pair, out=tmp_path)
    tw.fit("blend", pair, out=tmp_path / "blend.npz")
    texts = [
        (tmp_path / "index.html").read_text(encoding="utf-8"),
        tw.hindcast("blend", pair, start="2001-01").notes,
        tw.predict(tmp_path / "blend.npz", pair).notes,
    ]
    assert all("record of 1958–1978" in text and "CMIP6" in text for text in texts)
    assert "bundled" not in tw.hindcast("oscillator", pair, start="2001-01").notes
