"""A setting that cannot be used is refused by name, with its value and its limits."""

import math
import re

import pytest

import tradewind as tw
from tradewind.runtime.checks import check_range


def test_a_range_includes_its_ends_and_excludes_nan():
    for value in (30, 3650):
        check_range("window", value, 30, 3650)
    for value in (29, 3651, math.nan):
        with pytest.raises(tw.InputError) as refusal:
            check_range("window", value, 30, 3650, "days")
        assert str(refusal.value) == f"window is {value}, but must be from 30 to 3,650 days."


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("Reservoir", {"leak": 0}, "leak is 0, but must be positive."),
        ("Reservoir", {"leak": 1.5}, "leak is 1.5, but must be from 0 to 1."),
        ("Hybrid", {"moving_average": 2}, "moving_average is 2, but must be one of 0, 1."),
        ("Cnn", {"members": 0}, "members is 0, but must be from 1 to 200."),
        ("MtlNet", {"task_filters": 0}, "task_filters is 0, but must be from 1 to 256."),
        ("Ridge", {"index_weight": -1}, "index_weight is -1, but must be at least 0."),
        ("Ridge", {"months": ()}, "The number of months is 0, but must be from 1 to 24."),
        ("Ridge", {"months": (0, 0)}, "months is (0, 0), but must be"),
        ("Ridge", {"months": (1, math.nan)}, "months is (1, nan), but must be"),
        ("Ridge", {"penalty": math.inf}, "penalty is inf, but must be positive and finite."),
    ],
)
def test_a_model_names_the_setting_that_it_refuses(model, settings, message):
    with pytest.raises(tw.InputError, match=re.escape(message)):
        getattr(tw.models, model)(**settings)
