"""Chooses and runs the significance test that suits each model.

Shuffling finished forecasts is not valid, because under cross-validation each depends on the other years.
"""

import numpy as np

from tradewind.teleconnections import folds, forward_test, permutation_test
from tradewind.teleconnections.experiment import Experiment, Hindcast
from tradewind.timeline import Floats


def p_values(experiment: Experiment, hindcast: Hindcast) -> tuple[Floats, Floats]:
    """One-sided p-values of each scored cell, as ``(model, cell)``, and of the field, as ``(model,)``.

    The permutation test is the more powerful, but only the linear regressions can be refitted so often.
    """
    models = experiment.settings.models
    # CCA's permutation test uses every year, so the forward test suits a forward scheme better.
    is_forward = folds.is_forward(folds.folds_of(experiment.years, experiment.settings.scheme))
    linear: list[str] = [
        name
        for name, is_linear in zip(models, hindcast.is_linear, strict=True)
        if name in permutation_test.MODELS and is_linear.mean() >= 0.5 and not (name == "cca" and is_forward)
    ]
    by_model = permutation_test.p_values(experiment, linear) if linear else {}
    if others := [str(name) for name in models if name not in linear]:
        by_model |= forward_test.p_values(experiment, hindcast, others)
    local, field = zip(*(by_model[name] for name in models), strict=True)
    return np.array(local), np.array(field)
