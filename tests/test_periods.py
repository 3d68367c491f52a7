"""Properties of target periods and seasonal means, for any month, lead and window."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from synthetic import monthly

import tradewind as tw
from tradewind import timeline

MONTHS = st.integers(12 * 1850, 12 * 2020)


@given(MONTHS, st.integers(-1, 40), st.integers(2, 12))
def test_a_period_is_the_months_that_pandas_counts(init, lead, window):
    ramp = tw.Inputs(monthly(timeline.iso(init - 12), x=np.arange(init - 12, init + 60)))
    months = pd.period_range(pd.Period(timeline.iso(init), "M") + lead, periods=window)
    forecast = tw.Task(("x",), (lead,), window).forecast(init, 0)
    assert forecast.task.observed(ramp, forecast.inits).item() == np.mean(12 * months.year + months.month - 1)
    assert forecast.to_dataset().valid_time.values == months[0].to_timestamp()
    assert timeline.season_name(init + lead, window) == "".join(month.strftime("%b")[0] for month in months)


@given(MONTHS, st.integers(1, 7), st.integers(8, 20))
def test_a_mean_is_unknown_until_its_last_month_has_ended(first, window, observed):
    means = pd.Series(np.arange(first, first + 30)).rolling(window, center=True).max()
    data = monthly(timeline.iso(first), x=means).x.assign_attrs(window=window)
    assert tw.Inputs({"x": data}).before(first + observed)["x"].max() == first + observed - 1
