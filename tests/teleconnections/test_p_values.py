"""Each p-value passes noise at its stated rate. `benchmarks/significance.py` measures that more closely."""

import numpy as np
import pytest
from scipy import signal

from tradewind.evaluate import invoke
from tradewind.teleconnections import diagnostics, forward_test, p_values, permutation_test, settings_file
from tradewind.teleconnections.cells import Cells
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.samples import SeasonalField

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
        SeasonalField(settings.predictand, "noise", {}, cells, shared + red(random, len(YEARS), 12))
        for _ in "xy"
    )
    return FieldExperiment(settings, YEARS, (x,), y)


def by_forward_test(trial, hindcast):
    local, field = forward_test.p_values(trial, hindcast, ["ridge"])["ridge"]
    return [local], [field]


@pytest.mark.parametrize("test", [p_values.of_skill, by_forward_test])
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
        forecast, error = red(random, 50, 2).T
        values, level = diagnostics.running_correlation(forecast, forecast + error, settings)
        passed.append(np.nanmax(values) > level)
    assert 0.02 < np.mean(passed) < 0.2
