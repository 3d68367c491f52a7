"""Episodes, alarms and the year-ahead odds."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from synthetic import autoregression, monthly, on_the_papers_nodes, rotation, weather

import tradewind as tw
from tradewind.data.daily import open_dated
from tradewind.precursors import ContingencyTable
from tradewind.precursors.forecast import alarms, odds
from tradewind.precursors.forecast.hindcast import AnnualHindcast
from tradewind.precursors.forecast.magnitude import Regression
from tradewind.precursors.forecast.significance import surrogate_p
from tradewind.prepare.episodes import Seasons

YEARS = np.arange(1950, 2014)


def seasons(data):
    return Seasons.of(tw.Inputs(tw.read(data)), "oni")


@pytest.fixture(scope="module")
def world():
    """An ONI; a link strength that rises before most onsets; and an entropy that knows their peaks."""
    values = autoregression(rotation(50, 0.95), 840)[0]
    oni = monthly(oni=0.9 * values / values.std())
    years, random = np.arange(1950, 2020), np.random.default_rng(0)
    peaks = seasons(oni).peaks(years + 1)
    dates = pd.date_range("1950-01-01", "2019-12-31", freq="10D")
    is_warned = np.isin(dates.year, years[np.isfinite(peaks) & (random.random(70) < 0.8)]) & (dates.month > 9)
    links = pd.DataFrame({"link_strength": 2.5 + 0.5 * is_warned + 0.03 * weather(len(dates))}, dates)
    entropy = np.where(np.isfinite(peaks), 1.1 + 0.4 * peaks, 1.0) + 0.05 * random.normal(size=70)
    return oni, links, pd.DataFrame({"entropy": entropy}, pd.to_datetime([f"{year}-12-31" for year in years]))


def test_a_half_is_rounded_upward_as_in_cpcs_tables():
    found = seasons(monthly("2000-09", oni=[-0.55, -0.45, 0.45]))
    np.testing.assert_allclose(found.values, [-0.5, -0.4, 0.5])


def test_episodes_need_five_seasons_after_rounding():
    values = [0, 0.45, 0.5, 1.2, 0.6, 0.45, 0, -0.45, -0.6, -0.6, -0.6, -0.44, 0.7, 0.7, 0.7]
    found = seasons(monthly("2000-09", oni=values))
    assert [(e.first - found.first, e.last - found.first, e.sign, e.peak) for e in found.episodes()] == [
        (1, 5, 1, 1.2)
    ]
    np.testing.assert_array_equal(found.phases.values, [0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, *[np.nan] * 3])
    np.testing.assert_array_equal(found.onsets(np.array([2000, 2001])), [1, np.nan])
    assert np.isnan(
        found.before(12 * 2001 + 2).onsets(np.array([2000]))
    ).all()  # DJF is only its fourth season


@pytest.mark.parametrize(
    ("tally", "guessing", "fisher"),
    [((12, 3, 3, 1), 0.00505, 0.018), ((13, 3, 3, 1), 0.00399, 0.014), ((43, 12, 9, 3), 2.4e-5, 6.6e-5)],
)
def test_the_published_p_values(tally, guessing, fisher):
    assert ContingencyTable(*tally).guessing_p(12 / 44) == pytest.approx(guessing, rel=0.015)
    assert ContingencyTable(*tally).fisher_p() == pytest.approx(fisher, rel=0.02)


@pytest.fixture(scope="module")
def azimuth(real):
    series = open_dated(real.parent / "daily/link_strength_azimuth_daily_1950_2013.csv", None, [])["S"]
    return series[alarms.thinned(series.time.values, series.values)]


@pytest.mark.parametrize(
    ("rule", "hits", "false", "missed", "fisher"),
    [
        (
            "i",
            "50 52 57 67 71 75 76 81 90 93 96 01 05 13",
            "55 65 69 79 84 94 04",
            "57 63 65 69 79 86 04 09",
            [0.042, 0.0024],
        ),
        (
            "ii",
            "50 52 67 71 75 81 90 93 96 01 05 13",
            "55 84",
            "57 58 63 65 69 77 79 86 04 09",
            [0.022, 0.0002],
        ),
    ],
)
def test_the_reference_table_of_alarms(real, azimuth, rule, hits, false, missed, fisher):
    replay = AnnualHindcast(seasons(real / "cpc/vintages/oni.ascii.2025-02.txt"), YEARS)
    said, onsets = (
        alarms.Crossing(replay, azimuth.time.values, rule, fixed=2.82).signals(azimuth.values),
        replay.onsets,
    )
    found = (
        YEARS[(said == 1) & (onsets == 1)],
        YEARS[(said == 1) & (onsets == 0)],
        YEARS[(said == 0) & (onsets == 1)] + 1,
    )
    assert [" ".join(f"{year % 100:02d}" for year in years) for years in found] == [hits, false, missed]
    periods = YEARS <= 1980, YEARS > 1980, (YEARS > 1980) & replay.is_quiet
    assert [ContingencyTable.of(said[p], onsets[p]).fisher_p() for p in periods] == pytest.approx(
        [*fisher, 0.0033], rel=0.02
    )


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


def test_the_regression_behind_the_forecast_for_2025(real):
    table, years = seasons(real / "cpc/vintages/oni_table_1dp.1950-2023.txt"), np.arange(1950, 2024)
    fitted = odds.LaNinaLogit.fit(table.at(12 * years + 10), table.winters(years + 1))
    assert (len(fitted.autumns), fitted.is_la_nina.sum(), fitted.like(-0.4)) == (26, 12, (8, 8))
    assert fitted.weights == pytest.approx([-1.9943, -2.0770], abs=5e-5)


def test_the_study_gives_the_papers_odds_and_admits_what_it_lacks(real, tmp_path, monkeypatch):
    from tradewind.studies.precursors import experiments

    monkeypatch.setattr(experiments, "QUICK_YEARS", 40)
    claims = tw.study("precursors", tmp_path, data=real.parent, quick=True)
    measured = {claim.measured: claim.verdict for claim in claims}
    assert measured["8.6%, 69.6%, 21.8%"] == measured["24.6%, 25.9%, 27.9%"] == "reproduced"
    assert measured["7 of 8"] == "not reproduced"
    assert [claim.verdict for claim in claims if claim.claim.startswith("Fig. 5")] == ["no data"] * 2
    assert len(json.loads((tmp_path / "claims.json").read_text())) == len(claims)


def test_the_study_runs_on_raw_reanalyses_and_on_nothing(world, tmp_path, monkeypatch):
    from tradewind.studies.precursors import experiments

    simulation = experiments.Experiments(None, True, 0, None)
    monkeypatch.setattr(experiments, "QUICK_YEARS", 30)
    small = simulation.simulation()
    monkeypatch.setattr(experiments.Experiments, "simulation", lambda _: small)
    assert "no data" in {
        claim.verdict for claim in tw.study("precursors", tmp_path / "none", data=tmp_path, quick=True)
    }
    values = autoregression(rotation(50, 0.95), 12 * 76)[0]
    monthly(oni=0.9 * values / values.std()).oni.to_series().to_csv(tmp_path / "oni.ascii.txt")
    on_the_papers_nodes(weather(365 * 77, 207).astype("f4"), "1948-01-01").to_netcdf(
        tmp_path / "air.sig995.all.nc"
    )
    time = xr.date_range("1979", "2024-12-31", calendar="noleap", use_cftime=True)
    peaks = np.nan_to_num(seasons(tmp_path / "oni.ascii.txt").peaks(np.arange(1980, 2026)))
    # The more white noise in a year, the higher its entropy.
    noisy = weather(len(time), 2, 11, memory=0.95) + np.repeat(peaks, 365)[:, None, None] * weather(
        len(time), 2, 11, memory=0, seed=1
    )
    xr.DataArray(
        noisy, {"time": time, "lat": [-2.5, 2.5], "lon": np.arange(190, 241, 5.0)}, name="t"
    ).to_netcdf(tmp_path / "era5.nc")
    verdicts = {
        claim.claim[:28]: claim.verdict
        for claim in tw.study("precursors", tmp_path / "raw", data=tmp_path, quick=True)
    }
    assert verdicts["Sect. 3.1: entropy correlate"] == "reproduced"
    assert verdicts["Fig. 3: 12 of the 13 forecas"] == "not reproduced"


def test_magnitude_equals_an_ordinary_regression_on_earlier_events(world):
    from scipy.stats import linregress

    oni, _, entropy = world
    replay = AnnualHindcast(seasons(oni), np.arange(1950, 2020))
    line = Regression(replay).lines(entropy.values)[60]
    assert line.events.max() < 60
    fitted = linregress(entropy.values[line.events, 0], replay.known_peaks[-1, line.events])
    assert (line.slope, line.intercept) == pytest.approx((fitted.slope, fitted.intercept))
    decoy = np.column_stack([np.random.default_rng(1).normal(size=70), entropy.values])
    assert Regression(replay).lines(decoy)[60].setting == 1


def test_every_case_has_odds_from_the_past_alone(world):
    oni, links, entropy = world
    whole = tw.annual([oni, links, entropy], as_of="2020-01").summary
    assert whole["track_record"]["gain"]["interval"][0] > 0
    assert whole["precursors"]["links"]["surrogate_p"] < 0.02
    said = np.array([whole["precursors"][kind]["signals"] for kind in ("links", "entropy")], dtype=float).sum(
        axis=0
    )
    is_quiet, found = oni.oni.values[10::12] < 0.45, {}
    cases = {
        "under way": ~is_quiet,
        "no alarm": is_quiet & (said == 0),
        "disagreement": said == 1,
        "alarm": said == 2,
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


def test_a_useless_precursor_passes_the_surrogate_test_as_seldom_as_it_should(world, monkeypatch):
    monkeypatch.setattr(tw.precursors.significance, "SURROGATES", 19)
    replay, dates = AnnualHindcast(seasons(world[0]), np.arange(1950, 2020)), world[1].index.values
    rule, onsets = alarms.Crossing(replay, dates), np.where(replay.is_quiet, replay.onsets, np.nan)
    p_values = [
        surrogate_p(
            lambda s: ContingencyTable.of(np.nan_to_num(rule.signals(s)), onsets).score,
            0.02 * weather(len(dates), memory=0.97, seed=k),
            k,
        )
        for k in range(30)
    ]
    assert 0.35 < np.mean(p_values) < 0.7
    assert np.mean(np.array(p_values) <= 0.05) <= 0.15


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


def test_a_yearly_series_threshold_owes_nothing_to_later_years(world):
    replay, dates = AnnualHindcast(seasons(world[0]), np.arange(1950, 2020)), world[2].index.values
    for seed in range(6):
        values = np.random.default_rng(seed).uniform(0.3, 0.6, 70)
        rule, changed = alarms.Crossing(replay, dates), np.where(replay.years == 2015, 0.02, values)
        np.testing.assert_array_equal(rule.thresholds(values)[:65], rule.thresholds(changed)[:65])


def test_a_daily_series_is_looked_at_on_the_same_days_wherever_it_begins():
    dates = pd.date_range("2001", "2004").values
    looked = [dates[skip:][alarms.thinned(dates[skip:], np.ones(len(dates) - skip))] for skip in (0, 3)]
    np.testing.assert_array_equal(looked[0][-100:], looked[1][-100:])
    sparse = np.where(np.arange(len(dates)) % 10 == 4, 1, np.nan)
    assert np.isfinite(sparse[alarms.thinned(dates, sparse)]).sum() == 110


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
