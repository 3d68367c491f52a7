"""The rules that all the studies' verdicts share."""

import numpy as np
import pytest

from tradewind.studies import claims
from tradewind.studies.claims import Check, Placebo


@pytest.mark.parametrize(
    ("limits", "rule", "verdict"),
    [
        ((0.01, 0.03), {"paper": 0.1}, "reproduced"),
        ((-0.01, 0.11), {"paper": 0.1}, "inconclusive"),
        ((-0.01, 0.09), {"paper": 0.1}, "not reproduced"),
        ((-0.3, -0.1), {"paper": 0.1}, "not reproduced"),
        ((np.nan, np.nan), {"paper": 0.1}, "inconclusive"),
        ((0.7, 0.9), {"paper": 0.5, "none": 1}, "reproduced"),
        ((0.4, 1.1), {"paper": 0.5, "none": 1}, "inconclusive"),
        ((0.9, 1.1), {"paper": 0.5, "none": 1}, "not reproduced"),
        ((0.3, 0.62), {"paper": 0.5, "tolerance": 0.05}, "reproduced"),
        ((0.2, 0.46), {"paper": 0.5, "tolerance": 0.05}, "inconclusive"),
        ((-0.01, 1.0), {"paper": 0.5, "tolerance": 0.05}, "inconclusive"),
        ((0.2, 0.44), {"paper": 0.5, "tolerance": 0.05}, "not reproduced"),
        ((0.6, 0.8), {"paper": 0.5, "tolerance": 0.05}, "not reproduced"),
        ((-0.13, 0.51), {"paper": 0.5, "tolerance": 0.05}, "inconclusive"),
        ((-0.04, 0.04), {"paper": 0, "tolerance": 0.05}, "reproduced"),
        ((-0.2, 0.04), {"paper": 0, "tolerance": 0.05}, "inconclusive"),
        ((0.02, 0.2), {"paper": 0, "tolerance": 0.05}, "not reproduced"),
    ],
)
def test_an_effect_is_judged_by_its_interval(limits, rule, verdict):
    assert (
        claims.judged_effect("It helps", "", (np.nan_to_num(np.mean(limits)), *limits), **rule).verdict
        == verdict
    )


def test_a_gain_must_beat_its_placebo():
    def judge(*placebo, gain=(0.12, 0.1, 0.14)):
        return claims.judged_effect("It helps", "", gain, 0.1, placebo=Placebo("Shuffled", *placebo))

    assert judge((0.0, -0.01, 0.01)).verdict == "reproduced"
    assert judge((0.11, 0.1, 0.12)).verdict == "not reproduced"
    assert judge((-0.3, -0.4, -0.2), gain=(0.0, -0.01, 0.01)).verdict == "not reproduced"
    paired = judge((0.05, 0.0, 0.1), (0.07, -0.01, 0.15))
    assert paired.verdict == "inconclusive"
    assert (
        paired.placebo
        == "Shuffled: +0.050 (+0.000 to +0.100). Beyond the placebo: +0.070 (−0.010 to +0.150)."
    )


def test_a_missing_estimate_is_no_data_and_has_no_setup():
    missing = [claims.judged_effect("It helps", "", each, 0.1) for each in (None, [np.nan] * 3)]
    *missing, check = claims.with_setup([*missing, Check("Why?", "1")], model="ours", series="Azimuth’s")
    assert missing == [claims.no_data("It helps", "")] * 2
    assert check.setup == "Model: ours. Another group’s series: Azimuth’s."


def test_a_claim_of_several_parts_is_as_weak_as_its_weakest():
    assert claims.joint_verdict(["reproduced", "reproduced"]) == "reproduced"
    assert claims.joint_verdict(["reproduced", "inconclusive"]) == "inconclusive"
    assert claims.joint_verdict(["not reproduced", "inconclusive"]) == "not reproduced"


def test_a_right_sum_is_not_counted_as_reproduced():
    sums = [claims.arithmetic("A sum", "2", "2", holds) for holds in (True, True, False)]
    assert claims.tally(sums) == (
        "Verdicts on 3 claims: 0 reproduced, 1 not reproduced, 0 inconclusive, 2 arithmetic only, 0 no data."
    )
