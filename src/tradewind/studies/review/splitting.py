"""How much skill a random split into training and test samples invents."""

import numpy as np

from tradewind.forecast import Task
from tradewind.inputs import Inputs, Table
from tradewind.models.neural.config import TRAINING, VALIDATION, MlpConfig, segment_roles
from tradewind.models.preprocessing import features
from tradewind.report import Summary
from tradewind.studies.resampling import Resamples
from tradewind.studies.review.records import ReviewRecords
from tradewind.timeline import month_of

LEADS = (3, 6, 9, 12, 15, 18)
FOLDS, WIDTH = 5, 32
NOISE_YEARS = 41


def split(records: ReviewRecords) -> Summary:
    """The skill under each way of splitting the samples, in the observations and in red noise."""
    seed = records.request.seed
    cases = {"observed": records.inputs("nino34", "wwv"), "red noise": red_noise(seed)}
    return {name: skill_by_split(data, seed) for name, data in cases.items() if data is not None}


def skill_by_split(data: Inputs, seed: int) -> Summary:
    """One network's correlation by lead, with five folds of random months and with five runs of years."""
    from tradewind.models.neural.mlp_ensemble import train_all

    task, random = Task(("nino34",), LEADS), np.random.default_rng(seed)
    inputs = features.Lagged(features.preprocessor_for(data, task, ["wwv"], "The study"), 12)
    inits = inputs.starts(data)
    x, y = inputs.of(data, inits), inputs.preprocessor.outcomes(data, inits)[:, 0].T
    is_drawn = random.permutation(len(inits)) % FOLDS == np.arange(FOLDS)[:, None]
    at_random = np.tile(np.where(is_drawn, VALIDATION, TRAINING), (len(LEADS), 1, 1))
    in_runs = segment_roles(inits, y, FOLDS, np.array(LEADS) + task.window)
    skill, masks, resamples = (
        [],
        (np.ones(x.shape[1], bool), np.ones(WIDTH, bool)),
        Resamples.of_months(inits),
    )
    for roles, own_seed in ((at_random, seed), (in_runs, seed), (in_runs, seed + 1)):
        # The fold held out also decides when to stop, which flatters both splits.
        flat, outcomes = roles.reshape(-1, len(inits)), y.repeat(FOLDS, axis=0)
        outputs = train_all(MlpConfig(activation="relu"), x, outcomes, flat, masks, own_seed)(x)
        held_out = (outputs.reshape(roles.shape) * (roles == VALIDATION)).sum(axis=1)
        skill.append(resamples.correlation(held_out.T, y.T))
    real, baseline, placebo = (each[:, LEADS.index(12)] for each in skill)
    return {
        "correlation": {"random months": skill[0][0], "runs of years": skill[1][0]},
        "gain": resamples.gain(real, baseline, placebo, "Runs of years again, with other random weights"),
    }


def red_noise(seed: int) -> Inputs:
    """Two unrelated series. At lead 12, the best correlation is about 0.9 ** 14 = 0.2."""
    from scipy.signal import lfilter

    noise = lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=(12 * NOISE_YEARS, 2)), axis=0)
    return Inputs.of_table(["nino34", "wwv"], Table(month_of(1980), noise))
