"""Every registered model passes the leak test, and a faulty model of each kind fails it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tradewind as tw
from tradewind.models.registry import BUILT_IN
from tradewind.timeline import calendar_month
from tradewind.workflows import saving

SHOWN = ["same seed, same result", "no look-ahead", "reloads and predicts the same"]
BRIEF = {"index": {"members": 1, "epochs": 2}, "field": {"members": 2, "epochs": 5, "layers": (4,)}}


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in BUILT_IN for name in BUILT_IN[kind]])
def test_every_registered_model_keeps_the_contract(kind, name):
    model = BUILT_IN[kind][name]
    if hasattr(model, "epochs"):
        name = model(**{key: value for key, value in BRIEF[kind].items() if hasattr(model, key)})
    if name == "zebiak-cane":
        name = model(initialisation="nudging", months=4)  # the fit by gradients has a quicker test of its own
    assert tw.check_model(name, kind=kind) == (SHOWN[:2] if kind == "annual" else SHOWN)


def test_scikit_learn_regressors_keep_the_contract(sample):
    early = sample.sel(time=slice(None, "1991"))
    assert tw.check_model(make_pipeline(StandardScaler(), Ridge()), early) == SHOWN[:2]
    assert tw.check_model(ExtraTreesRegressor(2, max_depth=2), early) == SHOWN[:2]


class OwnIndexModel:
    def fit(self, history, task):
        self.task = task
        return self


class PeeksInJune(OwnIndexModel):
    def predict(self, history):
        return self.predict_many(history, [history.end])

    def predict_many(self, history, inits):
        peek = np.where(calendar_month(np.array(inits)) == 6, history["nino34"].values[-1], 0)
        return self.task.forecast(inits, peek[:, None, None], spread=1)


class UnseededIndex(OwnIndexModel):
    def predict(self, history):
        return self.task.forecast(history.end, np.random.default_rng().normal(), spread=1)


class OwnFieldModel:
    def fit(self, training):
        self.ridge = Ridge().fit(training.x, training.y)
        return self

    def predict(self, x):
        return self.ridge.predict(x)


class CentresOnTestYears(OwnFieldModel):
    def predict(self, x):
        return super().predict(x - x.mean(axis=0))


class UnseededField(OwnFieldModel):
    def predict(self, x):
        return super().predict(x) + np.random.default_rng().normal()


class ThresholdFromAllYears(tw.models.Annual):
    def alarm(self, kind, issues, series):
        alarm = super().alarm(kind, issues, series)
        return alarm if kind == "entropy" else replace(alarm, threshold=alarm.thresholds(series.values)[-1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PeeksInJune, "looks ahead"),
        (UnseededIndex, "two results"),
        (CentresOnTestYears, "looks ahead"),
        (UnseededField, "two results"),
        (ThresholdFromAllYears, "looks ahead"),
    ],
)
def test_a_faulty_model_of_each_kind_is_caught(model, message):
    with pytest.raises(tw.ContractError, match=message):
        tw.check_model(model)


def test_a_users_sound_model_of_fields_passes():
    assert tw.check_model(OwnFieldModel()) == SHOWN[:2]


def test_a_fold_that_trains_on_its_test_years_is_caught(monkeypatch):
    monkeypatch.setattr("tradewind.evaluate.splits.Fold.may_train_on", lambda fold, months: months > 0)
    with pytest.raises(tw.ContractError, match="looks ahead"):
        tw.check_model("cca")


def test_a_model_that_changes_when_reloaded_is_caught(monkeypatch):
    load = saving.load_model
    monkeypatch.setattr(saving, "load_model", lambda path: replace(load(path), floor=100.0))
    with pytest.raises(tw.ContractError, match="once saved and loaded"):
        tw.check_model("pcr")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "maps"}, "not a kind"),
        ({"kind": "index"}, "not a model of indices"),
        ({"data": "sample"}, "made-up"),
    ],
)
def test_options_that_do_not_suit_the_model_are_refused(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.check_model("cca", **options)
