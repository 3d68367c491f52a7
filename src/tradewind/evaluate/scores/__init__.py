"""The scores of every kind of forecast: a mean, ensemble members, category probabilities or alarms.

They take plain arrays, with the forecast first and the observation second. NaN marks a gap.
"""

from tradewind.evaluate.scores.contingency import ContingencyTable as ContingencyTable
from tradewind.evaluate.scores.contingency import roc_rates as roc_rates
from tradewind.evaluate.scores.continuous import correlation as correlation
from tradewind.evaluate.scores.continuous import nrmse as nrmse
from tradewind.evaluate.scores.continuous import rmse as rmse
from tradewind.evaluate.scores.probabilistic import brier_score as brier_score
from tradewind.evaluate.scores.probabilistic import category_limits as category_limits
from tradewind.evaluate.scores.probabilistic import crps as crps
from tradewind.evaluate.scores.probabilistic import ranked_probability_score as ranked_probability_score
from tradewind.evaluate.scores.probabilistic import reliability_table as reliability_table
from tradewind.evaluate.scores.probabilistic import roc_area as roc_area
