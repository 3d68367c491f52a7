"""Each p-value passes noise at its stated rate. `benchmarks/significance.py` measures that more closely."""

import numpy as np
import pytest
import xarray as xr
from scipy import signal, stats

from tradewind.evaluate import significance
from tradewind.evaluate.scores import ContingencyTable
from tradewind.evaluate.significance import Bootstrap
from tradewind.explain.composites import composite

YEARS = np.arange(1991, 2021)


def test_intervals_and_tests_hold_their_rate_on_autocorrelated_errors():
    inits, bootstrap = np.arange(276), Bootstrap()
    errors = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(400, 1000)), axis=0)[-276:]
    draws = (bootstrap.counts(inits) @ errors / 276)[1:]
    low, high = bootstrap.interval(draws, np.full(1000, 276))
    assert bootstrap.interval(draws[:, 0], 276) == (low[0], high[0])
    assert 0.91 < np.mean((low < 0) & (high > 0)) < 0.97
    assert 0.03 < np.mean(bootstrap.p_value(draws, np.full(1000, 276)) < 0.05) < 0.09


def test_shuffles_are_permutations_that_keep_blocks_together():
    orders = significance.block_orders(30, 50, seed=0)
    assert (orders[0] == np.arange(30)).all()
    assert (np.sort(orders) == np.arange(30)).all()
    assert (np.diff(orders.reshape(51, 6, 5)) % 30 == 1).all()
    assert len(np.unique(orders, axis=0)) > 45


def test_the_permutation_p_value_agrees_with_scipy():
    x, y = np.random.default_rng(0).integers(4, size=(2, 20, 3)).astype(float)
    test = stats.permutation_test(
        (x, y), lambda x, y, axis: (x - y).sum(axis), n_resamples=99, alternative="greater"
    )
    null = test.null_distribution
    np.testing.assert_allclose(significance.permutation_p_value(test.statistic, null), test.pvalue)
    assert significance.permutation_p_value(test.statistic[0], null[:, 0]) == pytest.approx(test.pvalue[0])


def test_the_permutation_p_value_leaves_out_gaps_and_counts_near_ties():
    null = np.array([0, 1 - 1e-12, 2, np.nan])
    for each in (null, null[:, None]):
        found = significance.permutation_p_value(np.array([1, 3, np.nan]), each, tolerance=1e-9)
        np.testing.assert_allclose(found, [3 / 4, 1 / 4, np.nan])


def test_surrogates_keep_the_spectrum_and_lose_the_timing():
    random = np.random.default_rng(0)
    series = signal.lfilter([1], [1, -0.5], random.normal(size=(200, 1)), axis=0)
    surrogate = significance.phase_shifted(series, random.random((200, 1)))
    np.testing.assert_allclose(*(np.abs(np.fft.rfft(each[:, 0]))[1:] for each in (series, surrogate)))
    assert significance.surrogate_p_value(lambda each: np.sum(each * series), series, seed=0) == 1 / 200
    assert significance.surrogate_p_value(np.var, series, seed=0) == 1


@pytest.mark.parametrize(
    ("counts", "guessing", "fisher"),
    [((12, 3, 3, 1), 0.00505, 0.018), ((13, 3, 3, 1), 0.00399, 0.014), ((43, 12, 9, 3), 2.4e-5, 6.6e-5)],
)
def test_the_published_p_values_of_alarms(counts, guessing, fisher):
    assert ContingencyTable(*counts).guessing_p(12 / 44) == pytest.approx(guessing, rel=0.015)
    assert ContingencyTable(*counts).fisher_p() == pytest.approx(fisher, rel=0.02)


def test_a_guesser_with_many_alarms_passes_as_seldom_as_stated():
    random = np.random.default_rng(0)
    tables = [
        ContingencyTable.of(1.0 * (random.random(44) < 0.5), 1.0 * (random.random(44) < 0.15))
        for _ in range(600)
    ]
    assert 0.025 < np.mean([table.guessing_p() <= 0.05 for table in tables]) < 0.075


def test_composites_of_skewed_noise_pass_as_seldom_as_stated():
    values = np.random.default_rng(0).lognormal(size=(len(YEARS), 3000)) - np.exp(0.5)
    events = {"positive": [1994, 1997, 2006, 2015, 2019]}
    values[np.isin(YEARS, events["positive"]), 0] += 20
    found = composite(xr.DataArray(values, {"year": YEARS}, ("year", "cell"), "rain"), events).rain_p
    assert 0.03 < (found <= 0.05).mean() < 0.07 and found[0, 0] < 0.02
