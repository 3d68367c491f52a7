"""The coupled anomaly model of Zebiak and Cane (1987), in JAX.

`tradewind.simulate` runs it and writes a file, and an `Ensemble` steps it by hand. One step, `model.step`,
advances the SST in the `surface` layer, then the `atmosphere` that it heats, then the `ocean` that the wind
drives, all as anomalies from a prescribed `background`.
"""

from tradewind.zebiak_cane.ensemble import BlowUpError, Ensemble
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.outputs import FIELDS, INDICES
from tradewind.zebiak_cane.settings import Settings, describe_settings

__all__ = ["FIELDS", "INDICES", "BlowUpError", "Ensemble", "Noise", "Settings", "describe_settings"]
