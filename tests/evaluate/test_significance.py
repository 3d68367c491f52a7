"""Each p-value passes noise at its stated rate. `benchmarks/significance.py` measures that more closely."""

import numpy as np
import pytest
import xarray as xr
from scipy import signal

from tradewind.evaluate import invoke
from tradewind.explain.composites import composite
from tradewind.precursors.forecast.significance import ContingencyTable
from tradewind.teleconnections import chance, diagnostics, forward_test, permutation_test, settings_file
from tradewind.teleconnections.experiment import Experiment
from tradewind.teleconnections.samples import Cells, Table

YEARS = np.arange(1991, 2021)


def red(random, *shape):
    return signal.lfilter([1], [1, -0.5], random.normal(size=shape), axis=0)


def experiment(random, link=0.0, **changes):
    """Both fields have memory and a trend."""
    given = {"predictor": {"season": "JJA"}, "predictand": {"season": "OND"}, "models": ["ridge", "cca"]}
    settings = settings_file.load(given | {"scheme": {"name": "blocked", "blocks": 3}} | changes)[0]
    cells = Cells(np.zeros(12), np.zeros(12), np.arange(12).astype(str), np.ones(12, bool))
    shared = link * random.normal(size=(len(YEARS), 1)) + YEARS[:, None] / 10
    x, y = (
        Table(settings.predictand, "noise", {}, cells, shared + red(random, len(YEARS), 12)) for _ in "xy"
    )
    return Experiment(settings, YEARS, (x,), y)


def by_forward_test(trial, hindcast):
    local, field = forward_test.p_values(trial, hindcast, ["ridge"])["ridge"]
    return [local], [field]


@pytest.mark.parametrize("test", [chance.p_values, by_forward_test])
def test_noise_passes_as_seldom_as_stated_and_a_link_is_found(test, monkeypatch):
    monkeypatch.setattr(permutation_test, "SHUFFLES", 19)
    monkeypatch.setattr(permutation_test, "MIN_SHUFFLES", 19)
    random = np.random.default_rng(0)
    with invoke.fit_cache():
        trials = [experiment(random) for _ in range(40)] + [experiment(random, link=2)]
        local, field = map(np.array, zip(*(test(trial, trial.hindcast()) for trial in trials), strict=True))
    np.testing.assert_allclose((local[:-1] <= 0.1).mean(axis=(0, 2)), 0.1, atol=0.04)
    assert (field[:-1] <= 0.1).mean(axis=0).max() <= 0.2
    np.testing.assert_allclose(field[:-1].mean(axis=0), 0.52, atol=0.12)
    assert field[-1].max() <= 0.05


def test_steady_skill_seldom_has_a_window_of_opportunity():
    random, passed = np.random.default_rng(0), []
    settings = experiment(random, running_years=12, significance=0.1).settings
    for _ in range(60):
        made, error = red(random, 50, 2).T
        values, level = diagnostics._running(made, made + error, settings)
        passed.append(np.nanmax(values) > level)
    assert 0.02 < np.mean(passed) < 0.2


def test_a_guesser_with_many_alarms_passes_as_seldom_as_stated():
    random = np.random.default_rng(0)
    tallies = [
        ContingencyTable.of(1.0 * (random.random(44) < 0.5), 1.0 * (random.random(44) < 0.15))
        for _ in range(600)
    ]
    assert 0.025 < np.mean([tally.guessing_p() <= 0.05 for tally in tallies]) < 0.075


def test_composites_of_skewed_noise_pass_as_seldom_as_stated():
    values = np.random.default_rng(0).lognormal(size=(len(YEARS), 3000)) - np.exp(0.5)
    events = {"positive": [1994, 1997, 2006, 2015, 2019]}
    values[np.isin(YEARS, events["positive"]), 0] += 20
    found = composite(xr.DataArray(values, {"year": YEARS}, ("year", "cell"), "rain"), events).rain_p
    assert 0.03 < (found <= 0.05).mean() < 0.07 and found[0, 0] < 0.02
