"""The scores of every kind of forecast: a mean, ensemble members, category probabilities or alarms.

They take plain arrays, with the forecast first and the observation second. NaN marks a gap.
"""

from tradewind.evaluate.scores.contingency import ContingencyTable, roc_rates
from tradewind.evaluate.scores.continuous import correlation, nrmse, rmse
from tradewind.evaluate.scores.probabilistic import (
    brier_score,
    category_limits,
    crps,
    ranked_probability_score,
    reliability_table,
)

__all__ = [
    "ContingencyTable",
    "brier_score",
    "category_limits",
    "correlation",
    "crps",
    "nrmse",
    "ranked_probability_score",
    "reliability_table",
    "rmse",
    "roc_rates",
]
