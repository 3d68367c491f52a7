"""Whether each model's skill is more than chance would give, by a test of that model itself.

Shuffling finished forecasts would not do, since under cross-validation each depends on the other years.
"""

import numpy as np

from tradewind.teleconnections import folds, forward_test, permutation_test
from tradewind.teleconnections.experiment import Experiment, Hindcast
from tradewind.timeline import Floats


def p_values(experiment: Experiment, hindcast: Hindcast) -> tuple[Floats, Floats]:
    """One-sided, for each scored cell as ``(model, cell)``, and for the whole field as ``(model,)``.

    The permutation test is the more powerful, but only the linear regressions can be refitted so often.
    """
    models = experiment.settings.models
    # CCA's permutation test uses every year, so a scheme that looks only ahead is better tested as it stands.
    is_forward = folds.is_forward(folds.folds_of(experiment.years, experiment.settings.scheme))
    linear: list[str] = [
        name
        for name, is_linear in zip(models, hindcast.is_linear, strict=True)
        if name in permutation_test.MODELS and is_linear.mean() >= 0.5 and not (name == "cca" and is_forward)
    ]
    found = permutation_test.p_values(experiment, linear) if linear else {}
    if others := [str(name) for name in models if name not in linear]:
        found |= forward_test.p_values(experiment, hindcast, others)
    local, field = zip(*(found[name] for name in models), strict=True)
    return np.array(local), np.array(field)
