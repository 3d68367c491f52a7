"""The blend, with parts whose forecasts are known."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from synthetic import autoregression, monthly, rotation

import tradewind as tw
from tradewind import timeline
from tradewind.models import Blend, Climatology, Linear


@dataclass(frozen=True)
class Constant:
    """Forecasts ``value`` up to ``last_lead``, from the start months in ``months``, and NaN elsewhere."""

    value: float
    last_lead: int = 99
    months: tuple = tuple(range(1, 13))
    task: tw.Task | None = None

    def fit(self, history, task):
        return Constant(self.value, self.last_lead, self.months, task)

    def covers(self, history, inits):
        is_issued = np.isin(timeline.calendar_month(inits), self.months)
        return is_issued[:, None] & (np.array(self.task.leads) <= self.last_lead)

    def predict(self, history):
        assert timeline.calendar_month(history.end) in self.months
        mean = np.where(np.array(self.task.leads) <= self.last_lead, self.value, np.nan)
        return self.task.forecast(history.end, mean, spread=self.value)


@dataclass(frozen=True)
class ShortRange:
    """The linear model, for three leads and in all months but June."""

    fitted: object = None

    def fit(self, history, task):
        return ShortRange(Linear().fit(history, task))

    def covers(self, history, inits):
        leads = np.array(self.fitted.preprocessor.task.leads)
        return (timeline.calendar_month(inits) != 6)[:, None] & (leads < 3)

    def predict(self, history):
        return self.fitted.predict(history)

    def predict_many(self, history, inits):
        return self.fitted.predict_many(history, inits)


@pytest.fixture(scope="module")
def record():
    x, y = autoregression(rotation(), 480)
    return monthly(x=x, y=y)


def test_fixed_shares_go_to_the_parts_that_are_present(record):
    parts = Constant(1), Constant(2, last_lead=1), Constant(5, months=(1,))
    blend = Blend(parts, caution=math.inf, shares=(1, 3, {0: 0, 2: 4}))
    past = tw.hindcast(blend, record, "x", start="1980-01", end="1980-02", leads=[0, 1, 2]).isel(model=0)
    expected = [[7 / 4, 17 / 6, 21 / 5], [7 / 4, 7 / 4, 1]]
    np.testing.assert_allclose(past.forecast, expected)
    np.testing.assert_allclose(past.members.std("member"), expected, rtol=0.01)


def test_a_part_earns_its_weight_where_it_is_present_and_costs_nothing_elsewhere(record):
    models = {"blend": Blend((Climatology(), ShortRange()), caution=1), "climatology": Climatology()}
    past = tw.hindcast(models, record, "x", start="1978-01", leads=[1, 12])
    rmse = tw.verify(past, record, by=["start_month", "lead"], resamples=0).rmse
    ratio = rmse.sel(model="blend") / rmse.sel(model="climatology")
    assert ratio.sel(lead=1).drop_sel(start_month=6).mean() < 0.7
    assert ratio.sel(lead=1, start_month=6) == pytest.approx(1, abs=0.1)
    assert ratio.sel(lead=12).mean() == pytest.approx(1, abs=0.1)


def test_nan_where_a_part_claims_a_forecast_is_refused(record):
    with pytest.raises(tw.ContractError, match="NaN"):
        tw.fit(Blend((Constant(1), Constant(np.nan)), caution=math.inf), record, "x")


@pytest.mark.parametrize("shares", [(1,), (1, -1), (0, 0)])
def test_impossible_shares_are_refused(record, shares):
    with pytest.raises(tw.InputError, match="shares"):
        tw.fit(Blend((Constant(1), Constant(2)), shares=shares), record, "x")


def test_parts_may_be_named(record):
    assert tw.fit(Blend(["linear", "persistence"]), record, "x", leads=[1]).names == ("linear", "persistence")


class Remembering:
    """Looks ahead, and keeps the longest history that it has seen, so that it could do so alone too."""

    def fit(self, history, task):
        self.task, self.seen = task, history
        return self

    def predict(self, history):
        return self.predict_many(history, np.array([history.end]))

    def predict_many(self, history, inits):
        self.seen = max(self.seen, history, key=lambda each: each.end)
        return self.task.forecast(inits, np.nan_to_num(self.task.observed(self.seen, inits)), spread=1)


def test_a_part_that_remembers_a_batchs_later_data_is_stopped(sample):
    with pytest.raises(tw.ContractError, match="looks ahead"):
        tw.hindcast(Blend((Remembering(), Linear())), sample, start="1993-01", end="1995-12", leads=[0])
