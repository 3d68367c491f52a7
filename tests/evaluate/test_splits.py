import numpy as np
import pytest

import tradewind as tw
from tradewind.evaluate.runner import run_folds
from tradewind.evaluate.splits import HoldOut
from tradewind.timeline import month_of, year_of

RECORD = month_of(np.arange(1990, 2010))
TESTED = month_of(np.arange(2000, 2005))


@pytest.mark.parametrize(
    ("scheme", "sizes", "withheld"),
    [
        (tw.Causal(), [1] * 5, range(2000, 2010)),
        (tw.Causal(gap=24), [1] * 5, range(1998, 2010)),
        (tw.LeaveOneOut(gap=24), [1] * 5, range(1998, 2003)),
        (tw.Blocked(years=2, gap=0), [2, 2, 1], range(2000, 2002)),
        (tw.Blocked(gap=12, blocks=2), [3, 2], range(1999, 2004)),
        (HoldOut(), [5], range(2000, 2010)),
        (HoldOut(gap=12, use_later_years=True), [5], range(1999, 2006)),
    ],
)
def test_schemes_divide_one_start_a_year_and_withhold_a_gap(scheme, sizes, withheld):
    folds = scheme.folds(TESTED)
    assert [len(fold.inits) for fold in folds] == sizes
    assert np.array_equal(np.concatenate([fold.inits for fold in folds]), TESTED)
    assert year_of(RECORD[~folds[0].may_train_on(RECORD)]).tolist() == list(withheld)


@pytest.mark.parametrize("scheme", [tw.Causal, tw.Blocked, tw.LeaveOneOut, HoldOut])
def test_a_negative_gap_is_refused(scheme):
    with pytest.raises(tw.InputError, match="gap of zero months or more"):
        scheme(gap=-1)


def test_the_runner_joins_the_arrays_that_every_fold_gives():
    def forecast_fold(fold):
        arrays = {"years": year_of(fold.inits)[None]}
        return arrays | {"members": arrays["years"]} if len(fold.inits) > 1 else arrays

    joined = run_folds(forecast_fold, tw.Blocked(years=2).folds(TESTED), axis=1)
    assert {name: values.tolist() for name, values in joined.items()} == {"years": [[*range(2000, 2005)]]}


@pytest.mark.parametrize("scheme", ["hold-out", tw.Causal(gap=18)])
def test_a_forward_scheme_forecasts_indices_with_a_spread_and_can_be_verified(sample, scheme):
    past = tw.hindcast("linear", sample, start="2018-01", end="2020-12", leads=range(3), scheme=scheme)
    causal = tw.hindcast("linear", sample, start="2018-01", end="2020-12", leads=range(3))
    assert 0 < abs(past["forecast"] - causal["forecast"]).max() < 0.3
    assert np.allclose(past["members"].std("member").mean(), causal["members"].std("member").mean(), rtol=0.1)
    assert tw.verify(past, sample, resamples=0).scheme == past.attrs["scheme"]
