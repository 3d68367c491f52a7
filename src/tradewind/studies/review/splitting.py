"""How much skill a random split into training and test samples invents."""

import numpy as np

from tradewind.evaluate.scores import correlation
from tradewind.forecast import Task
from tradewind.inputs import Inputs, Table
from tradewind.models.neural.config import TRAINING, VALIDATION, MlpConfig, segment_roles
from tradewind.models.preprocessing import features
from tradewind.timeline import Floats

LEADS = (3, 6, 9, 12, 15, 18)
FOLDS, WIDTH = 5, 32


def skill_by_split(data: Inputs, seed: int) -> dict[str, Floats]:
    """One network's correlation by lead, with five folds of random months and with five runs of years."""
    from tradewind.models.neural.mlp_ensemble import train_all

    task, random = Task(("nino34",), LEADS), np.random.default_rng(seed)
    inputs = features.Lagged(features.preprocessor_for(data, task, ["wwv"], "The study"), 12)
    inits = inputs.starts(data)
    x, y = inputs.of(data, inits), inputs.preprocessor.outcomes(data, inits)[:, 0].T
    is_drawn = random.permutation(len(inits)) % FOLDS == np.arange(FOLDS)[:, None]
    splits = {
        "random months": np.tile(np.where(is_drawn, VALIDATION, TRAINING), (len(LEADS), 1, 1)),
        "runs of years": segment_roles(inits, y, FOLDS, np.array(LEADS) + task.window),
    }
    skill, masks = {}, (np.ones(x.shape[1], bool), np.ones(WIDTH, bool))
    for name, roles in splits.items():
        # The fold held out also decides when to stop, which flatters both splits.
        flat = roles.reshape(-1, len(inits))
        outputs = train_all(MlpConfig(activation="relu"), x, y.repeat(FOLDS, axis=0), flat, masks, seed)(x)
        held_out = (outputs.reshape(roles.shape) * (roles == VALIDATION)).sum(axis=1)
        skill[name] = correlation(held_out.T, y.T)
    return skill


def red_noise(like: Inputs, seed: int) -> Inputs:
    """Two unrelated series of the same length. At lead 12, the best correlation is about 0.9 ** 14 = 0.2."""
    from scipy.signal import lfilter

    table = like.table(["wwv"])
    noise = lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=(len(table.values), 2)), axis=0)
    return Inputs.of_table(["nino34", "wwv"], Table(table.first, noise))
