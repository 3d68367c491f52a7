import numpy as np
import pytest

from tradewind.inputs import Table
from tradewind.prepare import climatology
from tradewind.prepare.gaps import bridge

MONTHS = np.arange(12 * 1980 + 4, 12 * 2010)


@pytest.fixture
def gappy():
    random = np.random.default_rng(0)
    values = random.normal(size=(len(MONTHS), 3)) + (np.sin(MONTHS * np.pi / 6) + 0.01 * MONTHS)[:, None]
    return np.where(random.random(values.shape) < 0.2, np.nan, values)


def test_a_trend_is_the_least_squares_line_through_the_values_present(gappy):
    trend = climatology.Trend.fit(gappy, MONTHS)
    for column, line in zip(gappy.T, trend.at(MONTHS).T, strict=True):
        is_valid = np.isfinite(column)
        np.testing.assert_allclose(
            line, np.polyval(np.polyfit(MONTHS[is_valid], column[is_valid], 1), MONTHS)
        )
    assert np.isnan(climatology.Trend.fit(np.array([np.nan, 1.0]), np.arange(2)).slope)


def test_the_cycle_and_the_trend_are_fitted_together(gappy):
    design = np.column_stack([np.eye(12)[MONTHS % 12], MONTHS - MONTHS[0]])
    for column, found in zip(gappy.T, climatology.detrended_anomalies(gappy, MONTHS).T, strict=True):
        is_valid = np.isfinite(column)
        fitted = design @ np.linalg.lstsq(design[is_valid], column[is_valid])[0]
        np.testing.assert_allclose(found, column - fitted, atol=1e-9)


def test_a_monthly_climatology_keeps_a_clear_trend_and_drops_a_doubtful_one(gappy):
    gappy[:, 0] += 0.09 * MONTHS
    gappy[:, 1] = climatology.detrended_anomalies(gappy, MONTHS)[:, 1] + 1e-4 * MONTHS
    gappy[:, 2] = 7
    table = Table(int(MONTHS[0]), gappy)
    fitted = climatology.MonthlyClimatology.fit(table)
    assert fitted.slope[0] == pytest.approx(0.1, rel=0.03)
    assert fitted.slope[1] == 0
    np.testing.assert_allclose(np.nanstd(fitted.standardise(table).values, axis=0), [1, 1, 0], atol=0.01)


def test_a_gap_is_bridged_from_its_past_alone():
    filled = bridge(np.array([[8.0], [np.nan], [np.nan], [np.nan], [100]]), np.array([0.5]), longest=2)
    np.testing.assert_array_equal(filled[:, 0], [8, 4, 2, np.nan, 100])
