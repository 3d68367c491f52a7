"""Chooses and runs the significance test that suits each model.

Shuffling finished forecasts is not valid, because under cross-validation each depends on the other years.
"""

import numpy as np

from tradewind.teleconnections import forward_test, permutation_test
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.hindcasts import FieldHindcast
from tradewind.timeline import Floats


def of_skill(experiment: FieldExperiment, hindcast: FieldHindcast) -> tuple[Floats, Floats]:
    """Return one-sided p-values of each scored cell, as ``(model, cell)``, and of each model's field.

    The permutation test is the more powerful, but only the linear regressions can be refitted so often.
    """
    models = experiment.settings.field_models
    linear = [
        name
        for (name, model), is_linear in zip(models.items(), hindcast.is_linear, strict=True)
        if (hasattr(model, "filters") and is_linear.mean() >= 0.5)
        # Blocks use every year, so the forward test suits a forward scheme better.
        or (hasattr(model, "forecast_in_blocks") and not experiment.is_forward)
    ]
    by_model = permutation_test.p_values(experiment, linear) if linear else {}
    if others := [name for name in models if name not in linear]:
        by_model |= forward_test.p_values(experiment, hindcast, others)
    local, field = zip(*(by_model[name] for name in models), strict=True)
    return np.array(local), np.array(field)
