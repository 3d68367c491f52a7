import numpy as np
import pytest

from tradewind.evaluate.scores import nrmse
from tradewind.studies.resampling import Part, Resamples, judged_gain, judged_parts


def test_the_first_resample_is_the_sample_less_its_gaps():
    forecast, observed = np.random.default_rng(0).normal(size=(2, 120, 1))
    observed[5] = np.nan
    resamples = Resamples.of_months(np.arange(120))
    assert resamples.mean(observed, np.arange(120) < 60)[0] == pytest.approx(np.nanmean(observed[:60]))
    assert resamples.nrmse(forecast, observed)[0] == pytest.approx(nrmse(forecast, observed))


def test_the_interval_of_a_mean_of_independent_years_is_about_students():
    values, resamples = np.random.default_rng(0).normal(size=600), Resamples.of_years(np.arange(600))
    _, low, high = resamples.estimate(resamples.mean(values))
    assert high - low == pytest.approx(2 * 1.96 * values.std() / np.sqrt(600), rel=0.15)


def test_pairing_shows_a_small_steady_gain_unless_the_placebo_has_it_too():
    resamples = Resamples.of_years(np.arange(60))
    baseline = resamples.mean(10 * np.random.default_rng(0).normal(size=60))

    def verdict(placebo):
        gain = resamples.gain(baseline + 0.1, baseline, baseline + placebo, "Noise")
        return judged_gain("It helps", "0.1", gain, 0.1).verdict

    assert (verdict(0), verdict(0.11)) == ("reproduced", "not reproduced")


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        ((1, 0.5, 2), "reproduced"),
        ((1, -1, 2), "inconclusive"),
        ((0, -1, 0.5), "not reproduced"),
        (None, "no data"),
    ],
)
def test_a_claim_is_as_good_as_its_weakest_part(second, verdict):
    assert judged_parts("Both", "1", [Part("One", (1, 0.5, 2), 1), Part("two", second, 1)]).verdict == verdict
