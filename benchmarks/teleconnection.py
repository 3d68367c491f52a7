"""Times a teleconnection and the paper's network, and measures how often chance passes for skill.

python benchmarks/teleconnection.py ERSSTV5.nc
"""

import sys
import time
from pathlib import Path

import numpy as np

import tradewind as tw
from tradewind.evaluate import running
from tradewind.teleconnections import chance, samples, settings_file, skill
from tradewind.teleconnections.experiment import Experiment

SETTINGS, SST = Path(__file__).parents[1] / "examples/atlantic.yaml", sys.argv[1]
SHUFFLES = 200


def whole_run():
    began = time.perf_counter()
    scores = tw.teleconnect(SETTINGS, predictor=SST, predictand=SST).skill
    print(f"In Python, without the page: {time.perf_counter() - began:.1f} s")
    print(
        scores[["mean_acc", "gain", "gain_low", "gain_high", "mean_rmse", "mean_rpss", "field_p_value"]]
        .to_dataframe()
        .to_string()
    )


def experiment(order=slice(None), **changes):
    settings = BASE.model_copy(update=changes)
    shuffled = samples.Table(Y.spec, Y.name, Y.attrs, Y.cells, Y.values[order])
    return Experiment(settings, YEARS, (X,), shuffled)


def paper_network():
    """Five leave-one-out folds, compilation included."""
    scheme = BASE.scheme.model_copy(update={"test": (1958, 1962)})
    began = time.process_time()
    experiment(models=("paper",), scheme=scheme).hindcast()
    print(f"The paper's network: {(time.process_time() - began) / 5:.1f} CPU s a fold")


def false_alarms():
    random, p_values = np.random.default_rng(0), []
    blocked = BASE.scheme.model_copy(update={"name": "blocked"})
    for _ in range(SHUFFLES):
        shuffled = experiment(random.permutation(len(YEARS)), models=("network", "ridge"), scheme=blocked)
        scores = skill.scores(
            shuffled.hindcast(), chance.null_correlations(shuffled), Y.cells, shuffled.settings
        )
        p_values.append(scores.field_p_value.values)
    for level in (0.05, 0.1):
        print(
            f"Shuffled years pass the {level:.0%} test, network and ridge: "
            f"{np.mean(np.array(p_values) <= level, axis=0)}"
        )


whole_run()
BASE, YEARS = settings_file.load(SETTINGS)[0], np.arange(1901, 2020)
X, Y = (
    samples.Table.of(samples.yearly(samples.monthly(spec, SST, []), spec), spec, YEARS)
    for spec in (BASE.predictors[0], BASE.predictand)
)
with running.one_job():
    paper_network()
    false_alarms()
