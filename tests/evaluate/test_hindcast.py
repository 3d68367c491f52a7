"""The evaluation owns time."""

import tracemalloc
from dataclasses import dataclass, field

import numpy as np
import pytest
import xarray as xr
from synthetic import autoregression, monthly

import tradewind as tw
from tradewind.protocol import needs_maps
from tradewind.timeline import iso, parse_month


@dataclass
class Spy:
    """Forecasts zero, and notes what it was shown."""

    refit_every: int = 1
    trained_on: list = field(default_factory=list)
    shown: list = field(default_factory=list)

    def __deepcopy__(self, memo):
        return self  # so that the notes are taken here

    def fit(self, history, task):
        self.task = task
        self.trained_on.append(history.months_known("nino34"))
        return self

    def predict(self, history):
        self.shown.append((history.end, history.months_known("nino34")[-1]))
        return self.task.forecast(history.end, 0, spread=1)


class Peeker:
    """Uses the end of the batch's history for every start in it."""

    def fit(self, history, task):
        self.task = task
        return self

    def predict(self, history):
        return self.predict_many(history, [history.end])

    def predict_many(self, history, inits):
        return self.task.forecast(inits, history["nino34"].values[-1], spread=1)


class SlyPeeker(Peeker):
    """Peeks only for some starts: by default, those in June."""

    def __init__(self, is_chosen=lambda inits: inits % 12 == 5):
        self.is_chosen = is_chosen

    def predict_many(self, history, inits):
        peek = np.where(self.is_chosen(np.array(inits)), history["nino34"].values[-1], 0)
        return self.task.forecast(inits, peek[:, None, None], spread=1)


class MeanOnly:
    def fit(self, history, task):
        self.task = task
        return self

    def predict(self, history):
        return self.task.forecast(history.end, 3.0)


@pytest.mark.parametrize(
    "model",
    [
        Peeker(),
        SlyPeeker(),
        SlyPeeker(lambda inits: inits % 12 == 0),
        SlyPeeker(lambda inits: (inits % 12 > 0) & (inits // 12 == 2005)),
    ],
    ids=["always", "in June", "in January", "in one fold"],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_batch_that_looks_ahead_is_stopped(sample, model, seed):
    with pytest.raises(tw.ContractError, match="looks ahead"):
        tw.hindcast(model, sample, start="2002-01", seed=seed)


def test_a_model_that_trains_itself_in_place_gives_one_answer(sample):
    class InPlace:
        def __init__(self):
            self.state = {}

        def fit(self, history, task):
            self.task, self.state["level"] = task, history["nino34"].values[-12:].mean()
            return self

        def predict(self, history):
            return self.task.forecast(history.end, self.state["level"])

    model = InPlace()
    fitted = tw.fit(model, sample, leads=[0])
    assert fitted.predict(tw.Inputs(sample)).mean.item() == pytest.approx(sample.nino34[-12:].mean())
    assert model.state == {}


@pytest.mark.parametrize("spoil", [lambda x: x + 27, lambda x: x * 1e14, lambda x: x / 100])
def test_a_truth_of_totals_or_in_other_units_is_refused(sample, spoil):
    data = monthly("1979-01", x=sample.nino34)
    past = tw.hindcast("persistence", data, "x", start="2020-01", leads=[0])
    assert tw.verify(past, data + 0.01, resamples=0).rmse.sel(model="persistence") < 0.5
    with pytest.raises(tw.InputError, match="totals, or in other units"):
        tw.verify(past, spoil(data))


def test_an_absent_member_is_left_out_of_the_scores(sample):
    past = tw.hindcast("linear", sample, start="2015-01", leads=[3])
    gapped = past.copy(deep=True)
    gapped["members"][..., 7, 0, 50] = np.nan
    whole, found = (tw.verify(each, sample, resamples=0) for each in (past, gapped))
    xr.testing.assert_allclose(found[["crps", "coverage_80"]], whole[["crps", "coverage_80"]], atol=1e-3)


@pytest.mark.parametrize(
    ("every", "ends"), [(1, ["2021-06", "2021-12", "2022-12"]), (2, ["2021-06", "2022-12"])]
)
def test_causal_refits_on_the_past_alone(sample, every, ends):
    spy = Spy(every)
    tw.hindcast(spy, sample, start="2021-07", end="2023-03")
    assert [iso(months[-1]) for months in spy.trained_on] == ends
    assert spy.shown == [(init, init - 1) for init in range(parse_month("2021-07"), parse_month("2023-04"))]


@pytest.mark.parametrize(("scheme", "years"), [(tw.Blocked(5, gap=6), 5), (tw.LeaveOneOut(gap=6), 1)])
def test_blocked_schemes_hold_out_every_month_forecast_and_a_gap(sample, scheme, years):
    spy = Spy()
    past = tw.hindcast(spy, sample, start="1990-01", end="1994-12", scheme=scheme)
    held_out = np.setdiff1d(np.arange(parse_month("1979-01"), parse_month("2025-01")), spy.trained_on[0])
    last_start = parse_month("1990-01") + 12 * years - 1
    assert (iso(held_out[0]), held_out[-1]) == ("1989-07", last_start + 18 + 2 + 6)
    assert all(init == last + 1 for init, last in spy.shown)
    assert tw.verify(past, sample, resamples=0).scheme == scheme.name


def test_the_blend_under_a_blocked_scheme_ignores_the_years_held_out(sample):
    data = sample.sel(time=slice(None, "2004"))
    changed = data.where(
        (data.time < np.datetime64("1994-01")) | (data.time > np.datetime64("1996-12")), -data
    )
    first, second = (
        tw.hindcast("blend", d, start="1994-01", end="1994-12", scheme="blocked") for d in (data, changed)
    )
    xr.testing.assert_allclose(first.members.isel(init=0), second.members.isel(init=0))
    assert not np.allclose(first.forecast.isel(init=6), second.forecast.isel(init=6))


@pytest.mark.parametrize(
    "name",
    [name for name, model in tw.models.MODELS.items() if not needs_maps(model(), ["nino34"])] + ["hybrid"],
)
def test_a_ragged_record_gives_the_same_forecast_when_cut_at_the_start(sample, name):
    data = sample[["nino34", "wwv", "dmi", "tna"]].sel(time=slice(None, "2001")).copy(deep=True)
    data["wwv"].loc["2000-03":"2000-09"] = np.nan
    data["dmi"].loc[:"1982-12"] = np.nan
    data["tna"].loc["1999-11":] = np.nan
    data["oni"] = sample.nino34.rolling(time=3, center=True).mean().sel(time=data.time)
    cut = data.sel(time=slice(None, "2000-05")).copy(deep=True)
    cut["oni"].loc["2000-05"] = np.nan  # AMJ is not yet known
    whole, short = (tw.hindcast(name, d, start="2000-01").sel(init="2000-06") for d in (data, cut))
    xr.testing.assert_allclose(whole.members, short.members, atol=1e-5)


def test_a_mean_alone_gets_the_spread_of_its_earlier_errors():
    data = monthly(x=autoregression(0, 600)[0])
    past = tw.hindcast(MeanOnly(), data, "x", start="1995-01", leads=[0], window=1)
    assert past.members.std("member").mean() == pytest.approx(np.sqrt(3**2 + 1), rel=0.05)


def test_quantiles_and_members_give_probabilities():
    task = tw.Task(("x",), (0,), members=1000)
    gaussian = task.forecast(0, quantiles={0.1: 2 - 1.2816, 0.5: 2, 0.9: 2 + 1.2816})
    assert (gaussian.members > 2 + 1.96).mean() == pytest.approx(0.025, abs=0.001)
    assert (task.forecast(0, members=[0, 0, 0, 1]).members == 1).mean() == 0.25


def test_results_are_labelled_and_record_their_making(sample):
    past = tw.hindcast(
        ["persistence", tw.models.Oscillator(members=7)], sample, "Nino3.4", start="2024-01", seed=3
    )
    assert past.forecast.dims == ("model", "init", "lead")
    assert past.valid_time.sel(init="2024-04-01", lead=2) == np.datetime64("2024-06")
    assert (past.scheme, past.seed, past.forecast.units) == ("causal", 3, "K")
    assert sample.nino34.sha256 in past.inputs
    assert "trend over all of 1979–2024" in past.notes
    both = tw.hindcast("linear", sample, ["nino34", "iod"], start="2010-01")
    assert tw.verify(both, sample, resamples=0).rmse.sel(model="linear").shape == (2, 19)


def test_roni_is_forecast_from_the_monthly_index_and_scored_against_itself(sample):
    data = tw.read(
        sample.nino34.rename("rnino34"),
        (sample.nino34.rolling(time=3, center=True).mean() + 1).rename("roni"),
    )
    past = tw.hindcast("persistence", data, "roni", start="2000-01")
    assert past.forecast.sel(init="2016-01-01", lead=0).item() == sample.nino34.sel(time="2015-12").item()
    assert tw.verify(past, data, resamples=0).bias.sel(model="persistence", lead=0) == pytest.approx(
        -1, abs=0.05
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "1985-01"}, "too short: 72 months"),
        ({"start": "2026-01"}, "starts from 1979-02 to 2025-01"),
        ({"target": "nino5"}, "no nino5"),
        ({"model": "magic"}, "not a model"),
        ({"model": "cca"}, "not a model of indices. It belongs to `tradewind teleconnect`"),
        ({"model": "annual"}, "belongs to `tradewind annual`"),
        ({"model": "nowhere:Model"}, "could not be loaded"),
        ({"scheme": "random"}, "not a scheme"),
        ({"members": 10**6}, "members is 1000000"),
        ({"model": [tw.models.Linear(1), tw.models.Linear(2)]}, "Two models are called linear"),
        ({"data": monthly(oni=np.arange(200) % 3), "target": "oni", "window": 1}, "already a 3-month mean"),
        ({"data": monthly(nino34=27 + np.arange(200) % 3)}, "--base"),
    ],
)
def test_impossible_hindcasts_say_why(sample, options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.hindcast(**{"model": "linear", "data": sample, "start": "2002-01"} | options)


@pytest.mark.parametrize("scheme", ["causal", "hold-out"])
def test_a_large_ensemble_is_made_and_scored_in_batches_without_a_copy(sample, monkeypatch, scheme):
    def scored():
        past = tw.hindcast(
            "linear", sample, ["dmi", "wwv"], start="2019-01", leads=range(4), members=5000, scheme=scheme
        )
        return past, tw.verify(past, sample, target="dmi", resamples=0)

    monkeypatch.setattr("tradewind.forecast.BATCH_VALUES", 10**9)
    whole, whole_skill = scored()
    monkeypatch.setattr("tradewind.forecast.BATCH_VALUES", 80_000)
    tracemalloc.start()
    past, skill = scored()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * past.nbytes
    assert past["members"].values.flags.c_contiguous  # or netCDF would copy it
    xr.testing.assert_allclose(past, whole)
    xr.testing.assert_allclose(skill, whole_skill)
