"""Scores and times a teleconnection, and times the paper's network.

python benchmarks/teleconnection.py ERSSTV5.nc
"""

import sys
import time
from pathlib import Path

import numpy as np

import tradewind as tw
from tradewind.evaluate import invoke
from tradewind.teleconnections import samples, settings_file
from tradewind.teleconnections.experiment import FieldExperiment

SETTINGS, SST = Path(__file__).parents[1] / "examples/atlantic.yaml", sys.argv[1]


def whole_run():
    began = time.process_time()
    scores = tw.teleconnect(SETTINGS, predictor=SST, predictand=SST).skill
    print(f"In Python, without the page: {time.process_time() - began:.1f} CPU s")
    shown = ["mean_acc", "gain", "gain_low", "gain_high", "mean_rmse", "mean_rpss", "field_p_value"]
    print(scores[[*shown, "mean_acc_with_trend", "mean_rpss_with_trend"]].to_dataframe().to_string())


def paper_network():
    """Five leave-one-out folds, compilation included."""
    scheme = BASE.scheme.model_copy(update={"test": (1958, 1962)})
    settings = BASE.with_models({"paper": tw.models.PaperNetwork()}).model_copy(update={"scheme": scheme})
    began = time.process_time()
    FieldExperiment(settings, YEARS, (X,), Y).hindcast()
    print(f"The paper's network: {(time.process_time() - began) / 5:.1f} CPU s a fold")


whole_run()
BASE, YEARS = settings_file.load(SETTINGS)[0], np.arange(1901, 2020)
X, Y = (
    samples.SeasonalField.of(samples.yearly(samples.monthly(spec, SST, []), spec), spec, YEARS)
    for spec in (BASE.predictors[0], BASE.predictand)
)
with invoke.fit_cache():
    paper_network()
