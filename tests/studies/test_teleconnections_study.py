import numpy as np
import pandas as pd
import pytest
import xarray as xr
from verdict_checks import array, captions, check_rules, without_data

import tradewind as tw
from tradewind.prepare import Box
from tradewind.studies.claims import Placebo
from tradewind.studies.request import StudyRequest
from tradewind.studies.resampling import Gain
from tradewind.studies.teleconnections import atlantic, experiments, rain, runs, verdicts

NOTHING = (0, -0.01, 0.01)
CLEAR = Gain((0.4, 0.3, 0.5), Placebo("Noise", NOTHING))
SHARED_WITH_THE_PLACEBO = Gain(CLEAR.estimate, Placebo("Noise", CLEAR.estimate, NOTHING))
YEARS = np.arange(1940, 2011)
LAT, LON = np.arange(-35.0, 80, 5), np.arange(0.0, 360, 5)


def near(value):
    return value, value - 0.01, value + 0.01


def judge(rules, result):
    return lambda **changes: rules(result | changes)


def test_the_rules_on_the_atlantic():
    skill = {"skill": CLEAR, "best_cell": (0.81, 0.5), "leak": near(0.03), "skilful_years": near(0.6)}
    check_rules(
        judge(verdicts.atlantic_skill, skill | {"in_1980s": near(0.1)}),
        ("whole", {"skill": SHARED_WITH_THE_PLACEBO}),
        ("best cell", {"best_cell": (0.79, 0.9)}),
        ("lends no skill", {"leak": near(0.1)}),
        ("most years", {"skilful_years": near(0.5)}),
        ("1980s", {"in_1980s": NOTHING}),
    )
    sources = {"central_pacific": CLEAR, "central_area": 0.3, "map_likeness": 0.9}
    check_rules(
        judge(verdicts.atlantic_sources, sources | {"opposing_pacific": near(-0.05)}),
        ("major", {"central_pacific": SHARED_WITH_THE_PLACEBO}),
        ("against", {"opposing_pacific": near(0.05)}),
    )
    words = dict(zip(atlantic.FEATURES, ["Senegal", "converge", "Oscillation", "trade"], strict=True))
    check_rules(
        judge(verdicts.circulation, dict.fromkeys(words, (near(0.5), "A file"))),
        *((pattern, {name: (NOTHING, "A file")}) for name, pattern in words.items()),
    )


def test_the_rules_on_the_rain():
    modes = {"variance_shares": np.array([0.21, 0.53]), "matches": (0.91, 0.5)}
    check_rules(
        judge(verdicts.rain_map, modes | {"skill": CLEAR, "decades": near(0.4)}),
        ("5a", {"skill": SHARED_WITH_THE_PLACEBO}),
        ("5b", {"decades": NOTHING}),
        ("share", {"variance_shares": np.array([0.19, 0.44])}),
        ("share", {"variance_shares": np.array([0.3, 0.55])}),
        ("match", {"matches": (0.89, 0.5)}),
        ("match", {"matches": (0.95, 0.96)}),
    )
    reversal = [near(-0.5), near(0.5)]
    periods = {"best_period": near(0.41), "link_to_enso": reversal, "nino34_when_wet": reversal}
    check_rules(
        judge(verdicts.two_periods, periods | {"north_west_pacific": near(0.2), "tropics_emerge": near(0.2)}),
        ("6c", {"best_period": near(0.3)}),
        ("6d", {"link_to_enso": [near(0.5), near(0.5)]}),
        ("7c", {"nino34_when_wet": [near(-0.5), NOTHING]}),
        ("7b", {"north_west_pacific": NOTHING}),
        ("7e", {"tropics_emerge": NOTHING}),
    )
    few = verdicts.two_periods(periods | {"wet_counts": (1, 0)})
    assert [claim.verdict for claim in few] == 2 * ["reproduced"] + 3 * ["inconclusive"]
    check_rules(
        judge(verdicts.background, {"sst": {"change": near(0.2)}, "u200": {"change": near(1)}}),
        ("SST", {"sst": {"change": NOTHING}}),
        ("jet", {"u200": {"change": near(-1)}}),
    )


def test_the_papers_detrending_leaves_a_jump_in_a_straight_line():
    detrended = runs.detrend_as_in_the_paper(array(range(7), year=range(2000, 2007)), window=3)
    np.testing.assert_allclose(detrended, [-3, -2, -1, 1, 1, 1, 1])


def in_box(series, *box):
    return np.multiply.outer(series, Box(*box).holds(LAT[:, None], LON))


def write(folder, file, name, by_year, units, noise=0.1):
    """Each year's map lasts from the December before it through November."""
    by_year = by_year + noise * np.random.default_rng(len(file)).normal(size=by_year.shape)
    time = pd.date_range(f"{YEARS[0] - 1}-12", periods=12 * len(YEARS), freq="MS")
    coords = {"time": time, "lat": LAT, "lon": LON}
    field = xr.DataArray(by_year.repeat(12, axis=0).astype("f4"), coords, name=name, attrs={"units": units})
    field.to_netcdf(folder / file)


@pytest.fixture
def planted(tmp_path, monkeypatch):
    """A world as the paper describes it, on a coarse grid and with a quick model."""
    for module in (atlantic, rain):
        monkeypatch.setattr(module, "DEFAULT_MODEL", ("ridge",))
        monkeypatch.setattr(module, "CASE", {side: each | {"grid": 5} for side, each in module.CASE.items()})
    enso, north = np.random.default_rng(1).normal(size=(2, len(YEARS)))
    is_later = YEARS >= 1970
    # The north-west Pacific is active in the earlier period, against La Niña, and ENSO in the later one.
    north, enso = np.where(is_later, 0, north), np.where(is_later, enso, -0.2 * north)
    enso[YEARS == 1970] = 0  # its December lies in the earlier period
    sst = (
        20
        + in_box(enso, -10, 10, 170, 210)
        + in_box(enso, -10, 40, 295, 20)
        + in_box(north, 35, 55, 140, 180)
    )
    write(tmp_path, "HadISST_sst.nc", "sst", sst - in_box(0.6 * is_later, 40, 50, 185, 220), "degC")
    wet = 80 + 10 * in_box(north + enso, 35, 75, -15, 35)
    write(tmp_path, "cru_ts.pre.nc", "pre", wet, "mm/month", noise=3)
    atlantic_winds = in_box(enso, 5, 25, 295, 350)
    u = atlantic_winds + in_box(enso, -5, 5, 150, 180) - in_box(enso, -5, 5, 200, 230)
    write(tmp_path, "uwnd.10m.nc", "uwnd", u, "m/s")
    write(tmp_path, "vwnd.10m.nc", "vwnd", atlantic_winds, "m/s")
    # The one feature with the wrong sign: a positive North Atlantic Oscillation.
    write(tmp_path, "era_slp.nc", "msl", 1010 + in_box(enso, 25, 45, 315, 355), "hPa")
    write(tmp_path, "z200.nc", "z", 12000 + 20 * in_box(enso, -15, 15, 180, 240), "m")
    jet = 50 * np.exp(-(((LAT - 38 - 2 * is_later[:, None]) / 6) ** 2))
    write(tmp_path, "u200.nc", "u", jet[..., None] * np.ones(len(LON)), "m/s")
    return tmp_path


def test_the_study_finds_what_is_planted_in_every_field(planted):
    claims = tw.study("teleconnections", planted / "out", data=planted, quick=True)

    def claim_on(words):
        (claim,) = [each for each in claims if words in each.claim]
        return claim

    assert without_data(claims) == []
    for words in (
        "whole",
        "major",
        "Senegal",
        "converge",
        "trade",
        "5a",
        "6d",
        "7b",
        "7e",
        "contrast",
        "jet",
    ):
        assert claim_on(words).verdict == "reproduced", claim_on(words).measured
    assert claim_on("Oscillation").verdict == "not reproduced"
    assert claim_on("jet").measured.startswith(("+1.9", "+2.0"))
    drawn = " ".join(captions(planted / "out"))
    for words in ("from era_slp.nc", "Arrows are winds", "from z200.nc", "in each period", "200 hPa (m/s)"):
        assert words in drawn


def test_a_few_cells_of_rain_serve_the_two_periods_but_not_the_map(planted):
    for name in ("uwnd.10m.nc", "vwnd.10m.nc", "era_slp.nc", "z200.nc", "u200.nc"):
        (planted / name).unlink()
    cells = xr.load_dataset(planted / "cru_ts.pre.nc").sel(lat=[45, 50], lon=[5, 10])
    cells.to_netcdf(planted / "cru_ts.pre.nc")
    findings = verdicts.claims(experiments.measure(StudyRequest(planted, quick=True)))
    by_figure = {each.claim.split(":")[0]: each for each in findings}
    assert (by_figure["Fig. 7e"].verdict, by_figure["Fig. 5a"].verdict) == ("reproduced", "no data")
    assert "4 cells of cru_ts.pre.nc" in by_figure["Fig. 7e"].setup
    assert "uwnd*.nc" in by_figure["Fig. 4c"].setup and "cru*pre*.nc" in by_figure["Fig. 5a"].setup
