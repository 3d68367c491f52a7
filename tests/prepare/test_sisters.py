import numpy as np
import pytest
from synthetic import autoregression, monthly

import tradewind as tw
from tradewind.prepare import sisters

MONTHS = 480
TRUTH = autoregression(0.9, MONTHS)[0]  # its innovations have a variance of one
NOISE = np.random.default_rng(1).normal(size=MONTHS)


def estimated(late, own=TRUTH, **others):
    end = tw.timeline.month_of(1950) + MONTHS
    index = tw.Inputs(monthly(nino34=own[:-late])).before(end)
    return sisters.estimate(index, [tw.Inputs(monthly(**{k: v})).before(end) for k, v in others.items()])


def test_the_error_is_that_of_the_best_linear_estimate():
    found = estimated(1, other=TRUTH + 0.5 * NOISE)
    best = (1 / 1 + 1 / 0.5**2) ** -0.5  # the forecast's and the sister's precisions add
    assert found.errors[0] == pytest.approx(best, rel=0.1)


def test_another_scale_annual_cycle_and_drifting_offset_do_no_harm():
    months = np.arange(MONTHS)
    other = 27 + 2 * np.sin(months * np.pi / 6) + 0.5 * (TRUTH + 0.02 * NOISE + (months / MONTHS) ** 2)
    found = estimated(4, other=other)
    np.testing.assert_allclose(found.values, TRUTH[-4:], atol=0.2)


def test_seasonal_means_give_back_the_months_and_only_those_that_they_cover():
    centred = np.convolve(TRUTH, np.ones(3) / 3, "same")
    found = estimated(3, oni=centred[:-2])  # the last season ends one month before the start
    np.testing.assert_allclose(found.values, TRUTH[-3:-1], atol=0.15)


@pytest.mark.parametrize(
    "other",
    [
        autoregression(0.9, MONTHS, seed=5)[0],
        np.where(np.arange(MONTHS) > MONTHS - 60, TRUTH, np.nan),
        np.roll(TRUTH, 3),
        np.zeros(MONTHS),
    ],
    ids=["unrelated", "short", "old news", "constant"],
)
def test_a_useless_sister_estimates_nothing(other):
    assert estimated(2, other=other) is None


def test_a_gap_in_a_sister_does_not_rule_it_out():
    other = np.where(np.arange(MONTHS) == MONTHS - 7, np.nan, TRUTH + 0.02 * NOISE)
    np.testing.assert_allclose(estimated(2, other=other).values, TRUTH[-2:], atol=0.1)


def test_which_names_are_related():
    assert sisters.are_related("rnino34", "nino34_oisst")
    assert not sisters.are_related("nino34", "wwv")
