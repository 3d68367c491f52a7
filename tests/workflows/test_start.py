"""The outlook's start when files stop in different months."""

import numpy as np
import pandas as pd
import pytest

import tradewind as tw
from tradewind.data.products import read_products
from tradewind.workflows.outlook.start import NO_HEAT_NOTE, find_start


def start_from(data, as_of=None, **options):
    asked = as_of and tw.timeline.parse_month(as_of)
    return find_start(read_products(data, before=asked, **options), ["nino34"], asked)


@pytest.fixture(scope="module")
def record(sample):
    return sample[["nino34", "wwv"]].sel(time=slice("1997-10"))


@pytest.fixture(scope="module")
def frozen(record):
    return record.assign(nino34=record.nino34.sel(time=slice("1997-05")))


@pytest.fixture(scope="module")
def weeks(sample):
    """Another analysis, a little warmer and with noise of its own, to the middle of November 1997."""
    dates = pd.date_range("1979-01-03", "1997-11-12", freq="7D", name="date")
    values = sample.nino34.to_series().reindex(dates, method="ffill").rename("nino34")
    return values + 0.3 + 0.3 * np.random.default_rng(0).normal(size=len(dates))


@pytest.fixture(scope="module")
def issued(frozen, weeks):
    return tw.outlook([frozen, weeks], model="linear")


def test_a_frozen_index_is_estimated_and_the_result_says_so(issued, record):
    (estimate,) = issued.summary["estimated"]
    months = pd.DataFrame(estimate["months"])
    assert (issued.summary["init"], list(months.month[[0, 4]])) == ("1997-11", ["1997-06", "1997-10"])
    assert np.all(np.abs(months.value - record.nino34.values[-5:]) < 3 * months.error)
    assert months.error.between(0.05, 0.25).all()
    assert any("It is estimated for June–October 1997" in note for note in issued.summary["notes"])


def test_estimates_are_not_observations(issued, frozen):
    index, without = issued.summary["indices"][0], tw.outlook(frozen, model="linear").summary
    assert without["init"] == "1997-06"  # later heat content alone does not move the start
    assert index["track_record"]["models"] == without["indices"][0]["track_record"]["models"]


def test_the_error_widens_the_forecast_as_an_autoregression_would_carry_it(frozen, weeks):
    start = start_from([frozen[["nino34"]], weeks])
    task = tw.Task(("nino34",), (0, 18), window=1)
    forecast = task.forecast(start.init, 0.0, spread=0.2)
    added = start.widened(forecast).members.var(axis=-1) - forecast.members.var(axis=-1)
    near, far = added.ravel() / start.estimates["nino34"].errors[-1] ** 2
    assert 0.7 < near < 1.6
    assert far < 0.3 * near


def test_a_sister_changes_nothing_when_the_index_is_up_to_date(record, weeks):
    start = start_from([record, weeks])
    assert not start.estimates
    assert start.history.fingerprint() == start_from(record).history.fingerprint()


def test_a_reissue_sees_no_week_that_reaches_its_start(frozen, weeks):
    # The week about 30 July 1997 ends on 2 August.
    changed = weeks.where(weeks.index < "1997-07-30", -2.0)
    one, other = (start_from([frozen, each], "1997-08") for each in (weeks, changed))
    assert one.estimated()[0]["months"] == other.estimated()[0]["months"]
    assert one.weekly() == other.weekly()
    assert one.weekly()[0]["weeks"][-1]["date"] == "1997-07-23"


def test_weeks_after_the_start_are_shown_and_marked(issued, weeks):
    shown = issued.summary["weekly"][0]["weeks"]
    assert [week["after_start"] for week in shown[-4:]] == [False, True, True, True]
    assert shown[-1]["value"] == pytest.approx(weeks.iloc[-1], abs=1e-3)


def test_a_sister_too_short_to_use_is_named(frozen, weeks):
    start = start_from([frozen, weeks["1996":]])
    assert tw.timeline.iso(start.init) == "1997-06"
    assert "runs to October 1997, but cannot estimate Niño 3.4" in start.notes[0]


def test_a_seasonal_index_is_estimated_from_a_monthly_one(record):
    oni = record.nino34.rolling(time=3, center=True).mean().rename("oni")
    start = find_start(read_products([oni[:-4], record]), ["oni"], None)
    assert tw.timeline.iso(start.init) == "1997-11"
    np.testing.assert_allclose(start.history["oni"][-3:], oni[-4:-1], atol=0.05)


def test_standby_heat_content_is_used_only_when_the_usual_one_is_absent(record, tmp_path):
    (tmp_path / "detrend.nino34.ascii.txt").write_text(record.nino34.to_series().to_csv())
    assert start_from(None, mirror=tmp_path).notes == [NO_HEAT_NOTE]
    (tmp_path / "heat_content_index.txt").write_text(record.wwv.to_series().rename("heat_content").to_csv())
    start = start_from(None, mirror=tmp_path)
    assert (list(start.history), start.notes) == (["nino34", "heat_content"], [])
    (tmp_path / "wwv.dat").write_text(record.wwv.to_series().to_csv())
    assert list(start_from(None, mirror=tmp_path).history) == ["nino34", "wwv"]


def test_the_providers_frozen_files(real):
    products = read_products(None, mirror=real)
    start = find_start(products, ["rnino34"], None)
    assert tw.timeline.iso(start.init) == "2026-08"
    # CPC's RONI for May–July 2026, in a later analysis than the monthly file's, is 0.98.
    assert start.history["rnino34"][-3:].mean() == pytest.approx(0.98, abs=0.2)
    latest = {each["series"]: each["weeks"][-1]["value"] for each in start.weekly()}
    assert (latest["nino34"], latest["rnino34"], latest["nino4"]) == (2.7, 1.8, 1.0)
