"""Guidance in a world whose dynamical models have known faults."""

import numpy as np
import pytest
import xarray as xr
from synthetic import autoregression, monthly, rotation

import tradewind as tw
from tradewind import timeline
from tradewind.data.guidance import as_series
from tradewind.models import Blend, Guided, Oscillator

FIRST, YEARS, LEADS = timeline.month_of(1950), 50, 6
TEST = {"start": "1985-01", "end": "1998-12", "leads": range(10)}
MODEL = Oscillator(members=40)


@pytest.fixture(scope="module")
def world():
    """An oscillating El Niño, and a dipole that follows it."""
    nino34, wwv = autoregression(rotation(), 12 * YEARS) / 3
    dmi = 0.4 * nino34 + 0.1 * autoregression(0.6, 12 * YEARS, seed=1)[0]
    return tw.Inputs(monthly(nino34=nino34, wwv=wwv, dmi=dmi))


def forecasts(world, seed=0, error=0.12, first=1965):
    """A model that knows the future, but for an error that grows with the lead. As ``(init, lead)``."""
    inits = np.arange(timeline.month_of(first), FIRST + 12 * YEARS - LEADS)
    truth = world.table(["nino34"]).at(inits[:, None] + np.arange(LEADS))[..., 0]
    errors = error * np.random.default_rng(seed).normal(size=truth.shape).cumsum(axis=1)
    return xr.DataArray(truth + errors, {"init": inits, "lead": np.arange(LEADS)})


def given(world, **models):
    return world.with_series({name: as_series(means, name, "nino34", 1) for name, means in models.items()})


def hindcast(data, target="nino34", **options):
    return tw.hindcast(MODEL, data, target, **TEST | options).isel(model=0)


def errors(past, world, target="nino34"):
    inits = timeline.months_of(past.init.values)
    return past.forecast - tw.Task((target,), tuple(past.lead.values)).observed(world, inits)[:, 0]


def rmse(past, world, target="nino34"):
    return np.sqrt((errors(past, world, target) ** 2).mean("init"))


@pytest.fixture(scope="module")
def alone(world):
    return hindcast(world)


@pytest.fixture(scope="module")
def guided(world):
    return hindcast(given(world, one=forecasts(world)))


def test_guidance_helps_at_its_own_leads_and_past_them_with_no_jump(world, alone, guided):
    ratio = rmse(guided, world) / rmse(alone, world)
    assert (ratio[:5] < 0.6).all() and (ratio[5:] < 0.95).all()
    change = np.sqrt(((guided.forecast - alone.forecast) ** 2).mean("init")).values
    assert np.all(np.abs(np.log(change[4:] / change[3:-1])) < 0.2)


def test_the_range_narrows_and_still_covers(world, alone, guided):
    low, high = guided.members.quantile([0.1, 0.9], "member") - guided.forecast + errors(guided, world)
    assert 0.75 < ((low < 0) & (high > 0)).mean() < 0.92
    assert (guided.members.std("member") < 0.8 * alone.members.std("member")).sel(lead=2).all()


@pytest.mark.parametrize("model", [Guided("linear"), Blend(["oscillator", "linear"])])
def test_members_are_trajectories_that_vary_as_the_errors_do(world, model):
    past = tw.hindcast(model, given(world, one=forecasts(world, error=3)), **TEST).isel(model=0)
    error, scatter = errors(past, world), past.members - past.forecast
    real, drawn = (xr.corr(each.sel(lead=1), each.sel(lead=9)).item() for each in (error, scatter))
    assert drawn == pytest.approx(real, abs=0.2) and drawn < 0.6


def test_drift_amplitude_and_totals_are_learned_away(world, guided):
    clean = forecasts(world)
    drift = 27 + np.cos(2 * np.pi * (clean.init + clean.lead) / 12) - 0.2 * clean.lead
    faulty = hindcast(given(world, one=1.6 * clean + drift))
    np.testing.assert_allclose(rmse(faulty, world), rmse(guided, world), rtol=0.15)


def test_a_jump_in_the_bias_costs_only_its_first_months(world, guided):
    clean, jump = forecasts(world), timeline.month_of(1990, 4)
    jumped = hindcast(given(world, one=clean + 1.5 * (clean.init >= jump)))
    later = {"init": slice("1990-10", None)}
    np.testing.assert_allclose(rmse(jumped.sel(later), world), rmse(guided.sel(later), world), rtol=0.2)


def test_a_late_model_counts_for_less_and_an_absent_one_for_nothing(world, alone, guided):
    clean = forecasts(world)
    past = hindcast(given(world, one=clean[timeline.calendar_month(clean.init) <= 6]))
    month = past.init.dt.month
    late, none, timely = (
        rmse(each[{"init": month == 7}], world).sel(lead=2) for each in (past, alone, guided)
    )
    assert timely < late < 0.9 * none
    xr.testing.assert_allclose(past.forecast[month > 8], alone.forecast[month > 8])


def test_a_model_with_no_hindcasts_helps_a_little_unless_it_gives_totals(world, alone):
    new, year = forecasts(world, first=1995), {"start": "1995-01", "end": "1995-12"}
    anomalies, totals = (hindcast(given(world, new=new + offset), **year) for offset in (0, 27))
    reference = alone.sel(init="1995")
    assert rmse(anomalies, world).mean() < 0.9 * rmse(reference, world).mean()
    xr.testing.assert_allclose(totals.forecast, reference.forecast)


def test_useless_guidance_costs_little_alone_or_beside_a_good_model(world, alone, guided):
    clean = forecasts(world)
    useless = forecasts(world, seed=1).roll(init=60)
    for models, reference in (({"bad": useless}, alone), ({"bad": useless, "one": clean}, guided)):
        assert (rmse(hindcast(given(world, **models)), world) < 1.02 * rmse(reference, world)).all()


def test_a_second_model_helps(world):
    one, two = (forecasts(world, seed, error=0.3) for seed in (0, 1))
    single, both = (hindcast(given(world, **models)) for models in ({"one": one}, {"one": one, "two": two}))
    assert (rmse(both, world) < 0.95 * rmse(single, world))[:4].all()


def test_guidance_for_el_nino_reaches_the_dipole(world):
    with_guidance, without = (hindcast(data, "dmi") for data in (given(world, one=forecasts(world)), world))
    assert (rmse(with_guidance, world, "dmi") < 0.9 * rmse(without, world, "dmi"))[1:7].all()


def test_a_start_sees_its_own_issue_and_no_later_one(world, guided):
    clean, change = forecasts(world), timeline.month_of(1992, 7)
    changed = hindcast(given(world, one=clean.where(clean.init < change, -clean)))
    xr.testing.assert_equal(changed.sel(init=slice("1992-06")), guided.sel(init=slice("1992-06")))
    assert (changed.forecast != guided.forecast).sel(init="1992-07").all()


def test_it_keeps_the_contract(world):
    data = given(world, one=forecasts(world)).before(timeline.month_of(1975))
    assert tw.check_model(Guided("oscillator"), data, "dmi")[-1] == "reloads and predicts the same"


def test_one_lead_is_forecast_as_it_is_among_others(world, guided):
    single = hindcast(given(world, one=forecasts(world)), leads=[9])
    xr.testing.assert_allclose(single.forecast, guided.forecast.sel(lead=[9]))


def test_references_are_not_guided(world):
    data, models = given(world, one=forecasts(world)), ["persistence", "climatology"]
    xr.testing.assert_equal(*(tw.hindcast(models, each, start="1998-01").forecast for each in (data, world)))


def test_a_short_model_still_counts_where_only_a_longer_one_reaches(world):
    short, long = forecasts(world, error=0.05).sel(lead=slice(2)), forecasts(world, seed=1, error=0.3)
    one, other, both = (
        rmse(hindcast(given(world, **models)), world)
        for models in ({"short": short}, {"long": long}, {"short": short, "long": long})
    )
    assert (both < np.minimum(one, other))[3:].all()


def test_a_model_that_later_adds_the_index_itself_changes_no_earlier_forecast(world):
    means, switch = forecasts(world), timeline.month_of(1998, 7)
    relative = world.with_series({"relative": as_series(means, "one", "rnino34", 1)})
    both = relative.with_series({"own": as_series(means[means.init >= switch], "one", "nino34", 1)})
    before, after = (hindcast(data, start="1997-01") for data in (relative, both))
    xr.testing.assert_allclose(*(each.sel(init=slice("1998-06")) for each in (before, after)))


def test_a_saved_model_corrects_a_new_model_by_its_hindcasts(world):
    past = world.before(timeline.month_of(1990))
    fitted = tw.fit(MODEL, given(past, one=forecasts(world)).before(past.end), leads=range(4))
    clean, totals = (
        fitted.predict(given(past, new=forecasts(world, seed=1) + offset)).mean for offset in (0, 27)
    )
    assert np.abs(totals - clean).max() < 0.3 * np.abs(fitted.predict(past).mean - clean).max()
