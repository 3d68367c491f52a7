import numpy as np
import pandas as pd
import pytest
import xarray as xr
from synthetic import autoregression, monthly

import tradewind as tw

PERIOD = {"start": "2010-01", "scheme": "hold-out", "window": 1, "members": 20, "resamples": 200}
SMALL_RESERVOIR = tw.models.Reservoir(networks=2, size=40, remote_scale=0.3)


@pytest.fixture(scope="module")
def chain():
    """A slow source drives a relay with no memory, which drives the target. A bystander does nothing."""
    matrix = [[0.3, 0.8, 0, 0], [0, 0, 0.8, 0], [0, 0, 0.9, 0], [0, 0, 0, 0.8]]
    series = autoregression(matrix, 1200)
    return monthly(**dict(zip(("target", "relay", "source", "bystander"), series, strict=True)))


@pytest.mark.parametrize("model", [tw.models.Oscillator(), SMALL_RESERVOIR], ids=["oscillator", "reservoir"])
def test_the_planted_source_is_found_and_the_bystander_is_not(chain, model):
    found = tw.skill_sources(model, chain, "target", leads=[0, 3], **PERIOD)
    errors = found.sel(score="rmse", lead=3)
    assert found.mode.values.tolist() == ["relay", "source", "bystander"]
    assert (errors.loss_low.sel(mode="source") > 0.05).all()
    assert (abs(errors.loss.sel(mode="bystander")) < 0.03).all()
    # The source fills an empty relay again, but cannot act through one that is held still.
    relay = errors.sel(mode="relay")
    assert relay.loss_low.sel(experiment="uncoupled") > relay.loss_high.sel(experiment="uninitialised")
    # In the first month, nothing has yet evolved.
    first = found.forecast.sel(lead=0)
    np.testing.assert_allclose(first[0], first[1], atol=1e-5)


def test_the_loss_is_that_of_theory():
    """For x' = y + e and y' = 0.6 y + e, not knowing y raises the next month's error variance by var(y)."""
    x, y = autoregression([[0, 1], [0, 0.6]], 3000)
    options = PERIOD | {"start": "2100-01", "leads": 0}
    found = tw.skill_sources("oscillator", monthly(x=x, y=y), "x", **options).sel(score="rmse").squeeze()
    np.testing.assert_allclose(found.loss, np.sqrt(1 + 1 / (1 - 0.6**2)) - 1, atol=0.06)


def test_a_source_that_acts_in_one_season_shows_in_that_season():
    noise, driver = autoregression(np.zeros((2, 2)), 1200)
    is_july = np.arange(1200) % 12 == 6
    data = monthly(nino34=0.5 * noise + 2 * is_july * np.roll(driver, 1), wwv=driver)
    found = tw.skill_sources("oscillator", data, leads=0, experiments="uninitialized", **PERIOD)
    found = found.sel(score="rmse").squeeze()
    assert (found.loss_by_season.idxmax().item(), found.loss_by_start_month.idxmax().item()) == ("Jul", 7)
    assert found.loss_by_season_low.sel(season="Jul") > 0.2 > found.loss_by_season_high.sel(season="Jan")


def test_it_agrees_with_hindcast_and_compare_and_sees_no_later_data(sample):
    data, options = sample[["nino34", "wwv", "iob"]], {"start": "1994-01", "end": "2000-12", "leads": [6]}
    found = tw.skill_sources("oscillator", data, modes={"heat": "WWV"}, experiments="uncoupled", **options)
    past = tw.hindcast("oscillator", data, **options)
    np.testing.assert_allclose(found.control_forecast, past.forecast[0])

    both = xr.concat([past, past.assign_coords(model=["without"])], "model", data_vars="all")
    both.forecast[1] = found.forecast.values[0, 0]
    test, found = tw.compare(both, data, "without", "oscillator").sel(score="rmse"), found.sel(score="rmse")
    ours = [found[f"mean_loss{end}"].item() for end in ("", "_low", "_high", "_p_value")]
    np.testing.assert_allclose(ours, [test.difference, test.low, test.high, test.p_value])

    changed = data.where(data.time < np.datetime64("1996-07"), -data)
    other = tw.skill_sources("oscillator", changed, modes="wwv", experiments="uncoupled", **options)
    np.testing.assert_array_equal(other.forecast[0, 0, :31], found.forecast[0, 0, :31])


def test_the_command_writes_a_page_and_tables(command, tmp_path):
    options = [
        "--data",
        "sample",
        "--start",
        "1999-01",
        "--end",
        "2001-12",
        "--members",
        4,
        "--out",
        tmp_path,
    ]
    result = command("skill-sources", *options, "--mode", "<b>Indian=iob,dmi", "--experiment", "uncoupled")
    assert "<b>Indian" in result.out
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Indian" in page
    assert "There are no intervals" in page
    saved, table = xr.load_dataset(tmp_path / "skill_sources.nc"), pd.read_csv(tmp_path / "loss.csv")
    np.testing.assert_allclose(table.loss, saved.loss.values.ravel(), rtol=1e-4)
    assert saved.series.item() == "iob, dmi"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "linear"}, "Use oscillator or reservoir"),
        ({"modes": "rain"}, "hold no rain"),
        ({"modes": "nino34"}, "is the target"),
        ({"modes": []}, "no mode to take out"),
        ({"modes": "short"}, "does not use short, as it shares only"),
        ({"experiments": "nudged"}, "not nudged"),
    ],
)
def test_impossible_experiments_say_why(sample, options, message):
    data = sample.assign(short=sample.wwv.where(sample.time.dt.year > 2020))
    with pytest.raises(tw.InputError, match=message):
        tw.skill_sources(**{"model": "oscillator", "data": data, "start": "2024-01"} | options)
