"""The year-ahead outlook, from its sources to its page."""

import json

import numpy as np
import pandas as pd
import pytest
from annual_world import make_world
from synthetic import weather

import tradewind as tw
from tradewind.evaluate import significance


@pytest.fixture(scope="module")
def world():
    return make_world()


@pytest.mark.parametrize(
    ("table", "best"), [("vintages/oni.ascii.2025-02.txt", [2.842, 2.853]), ("oni.ascii.txt", [2.615, 2.666])]
)
def test_the_learned_threshold_is_fragile(real, table, best):
    links = real.parent / "daily/link_strength_azimuth_daily_1950_2013.csv"
    found = tw.annual([real / "cpc" / table, links], learn="1950-1979", as_of="2014-02").summary[
        "precursors"
    ]["links"]
    assert found["fragility"]["best"] == best
    assert found["threshold"] == pytest.approx(np.mean(best), abs=1e-4)
    assert found["scored_years"][0] == 1980


def test_every_case_has_odds_from_the_past_alone(world, monkeypatch):
    oni, links, entropy = world
    whole = tw.annual([oni, links, entropy], as_of="2020-01").summary
    assert whole["track_record"]["gain"]["interval"][0] > 0
    assert whole["precursors"]["links"]["surrogate_p"] < 0.02
    monkeypatch.setattr(significance, "SURROGATES", 9)
    alarms = np.array(
        [whole["precursors"][kind]["signals"] for kind in ("links", "entropy")], dtype=float
    ).sum(axis=0)
    is_quiet, found = oni.oni.values[10::12] < 0.45, {}
    cases = {
        "under way": ~is_quiet,
        "no alarm": is_quiet & (alarms == 0),
        "disagreement": alarms == 1,
        "alarm": alarms == 2,
    }
    for case, years in cases.items():
        year = 1950 + np.flatnonzero(years[:-1])[-1]
        found[case] = then = tw.annual([oni, links, entropy], as_of=f"{year + 1}-01").summary
        assert then["case"] == case
        assert sum(then["odds"].values()) == pytest.approx(1, abs=1e-4)
        assert all(low < then["odds"][name] < high for name, (low, high) in then["intervals"].items())
        cut = tw.annual([oni.sel(time=slice(f"{year}-11")), links[: str(year)], entropy[: str(year)]]).summary
        for key in ("odds", "intervals", "blend", "precursors", "track_record"):
            assert cut[key] == then[key]
        for kind, method in then["precursors"].items():
            assert method["signals"] == whole["precursors"][kind]["signals"][: year - 1949]
    chances = [found[case]["odds"]["el_nino"] for case in ("no alarm", "disagreement", "alarm")]
    assert chances == sorted(chances)
    assert np.ptp(found["disagreement"]["intervals"]["el_nino"]) > np.ptp(
        found["alarm"]["intervals"]["el_nino"]
    )


def test_the_command_takes_a_yearly_table_and_keeps_names_as_text(world, command, tmp_path):
    oni, links, entropy = world
    oni.oni.to_series().to_csv(tmp_path / "oni.csv")
    links.rename(columns={"link_strength": "mine"}).to_csv(tmp_path / "<b>.csv", index_label="date")
    entropy.set_axis(entropy.index.year).to_csv(tmp_path / "e.csv", index_label="Year", sep=";", decimal=",")
    sources = ["--data", tmp_path / "oni.csv", "--data", tmp_path / "e.csv", "--links", tmp_path / "<b>.csv"]
    run = command("annual", *sources, "--out", tmp_path / "out")
    assert (run.status, "Not current" in run.out) == (0, True)
    saved = json.loads((tmp_path / "out/annual.json").read_text())
    assert saved["odds"] == tw.annual([oni, links, entropy]).odds
    assert saved["winter"] == "November 2020–January 2021"
    assert "&lt;b&gt;.csv" in (tmp_path / "out/index.html").read_text()
    assert (
        "too little to learn"
        in command("annual", *sources, "--learn", "1950-1955", "--out", tmp_path / "no").err
    )
    assert "only precursors" in command("annual", "--data", tmp_path / "e.csv", "--out", tmp_path / "no").err


@pytest.mark.parametrize(
    ("as_of", "lead", "through"),
    [("2010-10", 13, "2010-09"), ("2011-02", 9, "2011-01"), ("2011-09", 2, "2011-01")],
)
def test_each_start_looks_to_the_same_winter(world, as_of, lead, through, tmp_path):
    found = tw.annual(world, as_of=as_of, out=tmp_path).summary
    assert (found["winter"], found["blend"]["lead"], found["data_through"]) == (
        "November 2011–January 2012",
        lead,
        through,
    )
    assert ("the blend gives" in found["headline"]) == (lead < 9)


def test_raw_fields_give_the_same_alarms_as_their_series(world, tmp_path):
    oni = world[0].sel(time=slice("1975-11"))
    names = [f"{lat}{lon}w" for lat in ("0n", "5n") for lon in (170, 155, 140, 125)]
    table = pd.DataFrame(weather(9496, 8), pd.date_range("1950", periods=9496), names)
    raw = tw.annual(oni, links=table, entropy=table, out=tmp_path).summary["precursors"]
    ready = tw.annual([oni, tw.precursors.links(table)]).summary["precursors"]
    assert raw["links"]["signals"] == ready["links"]["signals"]
    assert "uncoupled_nodes" in raw["links"]["record"]
    assert raw["entropy"]["setting"].startswith("m = ")


def test_mistaken_sources_and_settings_are_named(world):
    oni, links, entropy = world
    for data, options, cause in (
        (oni, {"links": entropy}, "holds entropy, not links"),
        ([oni, links], {"threshold": 28.2}, "runs from 2."),
        ([oni, oni.rename(oni="soi")], {"target": "soi"}, "El Niño temperature"),
        (oni, {"seed": -1}, "seed is -1"),
    ):
        with pytest.raises(tw.InputError, match=cause):
            tw.annual(data, **options)
    assert tw.annual([oni, links[:"1980"], links]).odds == tw.annual([oni, links]).odds


def test_a_series_that_changes_its_cadence_is_not_taken_for_a_leak(world):
    oni, links, _ = world
    mixed = pd.concat([links[:"1994"].resample("ME").max(), links["1995":]])
    assert tw.annual([oni, mixed], threshold=2.8).summary["track_record"]["first_year"] > 1970
