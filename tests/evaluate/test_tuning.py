from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from synthetic import autoregression, monthly

import tradewind as tw


@dataclass(frozen=True)
class Scaled:
    factor: float = 0.0

    def fit(self, history, task):
        return FittedScaled(self.factor, task)


@dataclass
class FittedScaled:
    factor: float
    task: tw.Task

    def predict(self, history):
        return self.task.forecast(history.end, self.factor * history.table(["x"]).values[-1, 0], spread=1)


def test_the_search_finds_the_autocorrelation_and_ignores_later_years():
    data = monthly(x=autoregression(0.7, 840)[0])
    options = {"start": "1960-01", "end": "2009-12", "leads": 0, "window": 1, "trials": 25}
    found = tw.tune(Scaled(), {"factor": (-1.0, 1.0)}, data, "x", **options)
    assert found.model.factor == pytest.approx(0.7, abs=0.1)
    assert found.trials.error.is_monotonic_increasing
    changed = data.where(data.time < np.datetime64("2010-01"), -data)
    assert tw.tune(Scaled(), {"factor": (-1.0, 1.0)}, changed, "x", **options).trials.equals(found.trials)


@pytest.mark.parametrize(
    ("model", "space", "read"),
    [
        ("reservoir", {"size": (4, 16), "networks": [1, 2]}, lambda m: m.size),
        ("oscillator", {"current.remote": (1.0, 1e3, "log")}, lambda m: m.current.remote),
        (Ridge(), {"regressor.alpha": (1.0, 1e3, "log")}, lambda m: m.regressor.alpha),
    ],
)
def test_any_models_settings_can_be_searched(sample, model, space, read):
    found = tw.tune(model, space, sample, start="1998-01", end="2001-12", trials=3, leads=6)
    assert read(found.model) == found.trials.iloc[0, 0]
    assert found.trials.error.nunique() == 3


def test_a_model_tuned_inside_each_fit_keeps_the_contract(sample):
    model = tw.Tuned(tw.models.Linear(), {"ridge": (1.0, 1e3, "log")}, trials=3, years=3)
    assert "no look-ahead" in tw.check_model(model, sample.sel(time=slice(None, "1996")))


@pytest.mark.parametrize(
    ("space", "message"), [({"depth": (1, 2)}, "no setting 'depth'"), ({"ridge": 3}, "list of choices")]
)
def test_a_bad_space_says_why(sample, space, message):
    with pytest.raises(tw.InputError, match=message):
        tw.tune("linear", space, sample, start="1998-01", end="2001-12")


def test_whole_bounds_of_a_float_setting_span_every_number(sample):
    found = tw.tune("reservoir", {"leak": (0, 1)}, sample, start="1995-01", end="1997-12", trials=3)
    assert found.trials.leak.between(0, 1, inclusive="neither").all()
    assert tw.Tuned("reservoir", {"leak": (0, 1)}).name == "tuned-reservoir"
