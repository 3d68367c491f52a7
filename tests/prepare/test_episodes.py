"""Episodes by the five-season rule."""

import numpy as np
from annual_world import seasons
from synthetic import monthly

from tradewind.timeline import APRIL, MARCH, month_of


def test_a_half_is_rounded_upward_as_in_cpcs_tables():
    found = seasons(monthly("2000-09", oni=[-0.55, -0.45, 0.45]))
    np.testing.assert_allclose(found.values, [-0.5, -0.4, 0.5])


def test_episodes_need_five_seasons_after_rounding():
    values = [0, 0.45, 0.5, 1.2, 0.6, 0.45, 0, -0.45, -0.6, -0.6, -0.6, -0.44, 0.7, 0.7, 0.7]
    found = seasons(monthly("2000-09", oni=values))
    np.testing.assert_array_equal(found.peaks(np.array([2000, 2001])), [1.2, np.nan])
    np.testing.assert_array_equal(found.phases.values, [0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, *[np.nan] * 3])
    np.testing.assert_array_equal(found.onsets(np.array([2000, 2001])), [1, np.nan])
    # Before March, DJF is the newest season, and only the run's fourth.
    assert np.isnan(found.before(month_of(2001, MARCH)).onsets(np.array([2000]))).all()
    # An El Niño has no peak until a later season has ended it.
    assert np.isnan(found.before(month_of(2001, APRIL)).peaks(np.array([2000]))).all()
