import cftime
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import monthly

import tradewind as tw
from tradewind import timeline


@given(st.integers(12 * 1000, 12 * 9000))
def test_months_agree_with_pandas(month):
    period = pd.Period(timeline.iso(month), "M")
    assert period.ordinal + 12 * 1970 == month == timeline.parse_month(timeline.iso(month))
    assert timeline.months_of(timeline.first_days([month]))[0] == month


def test_model_calendars():
    assert timeline.iso(timeline.months_of([cftime.Datetime360Day(2, 2, 30)])[0]) == "0002-02"


@pytest.mark.parametrize("text", ["2002", "2002-13", "01-2002", "spring"])
def test_a_bad_month_is_refused(text):
    with pytest.raises(tw.InputError, match="YYYY-MM"):
        timeline.parse_month(text)


def test_labels_across_new_year():
    december = timeline.parse_month("1999-12")
    assert timeline.period_label(december) == "DJF 1999–00"
    assert timeline.period_in_words(december) == "December 1999–February 2000"
    assert timeline.period_in_words(december + 3) == "March–May 2000"


def test_with_data_through_march_lead_zero_is_april_to_june():
    inputs = tw.Inputs(monthly("2000-01", x=np.arange(1, 25)))
    april = np.array([timeline.parse_month("2000-04")])
    assert tw.Task(("x",), (0, 2)).observed(inputs, april).ravel().tolist() == [5, 7]
    assert inputs.before(april[0])["x"].values.tolist() == [1, 2, 3]


def test_a_seasonal_index_is_known_when_its_window_ends_and_is_not_averaged_again():
    inputs = tw.Inputs(monthly("2000-01", oni=np.arange(1, 25) ** 2, mei=np.arange(1, 25)))
    april = timeline.parse_month("2000-04")
    assert inputs.before(april)["oni"].values[-1] == 2**2  # JFM
    assert inputs.before(april)["mei"].values[-1] == 3  # February–March
    assert tw.Task(("oni",), (0,)).observed(inputs, np.array([april])).item() == 5**2  # AMJ


def test_series_of_any_cadence_are_cut_at_the_start():
    days = pd.date_range("2000-01-01", "2000-06-30", name="time")
    daily = pd.Series(1.0, days).to_xarray().expand_dims(station=["a", "b"])
    history = tw.Inputs({"air": daily}).before(timeline.parse_month("2000-04"))
    assert history["air"].time.values[-1] == np.datetime64("2000-03-31")
    assert list(history["air"].station.values) == ["a", "b"]
    assert history.indices == []
