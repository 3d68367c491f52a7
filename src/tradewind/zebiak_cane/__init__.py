"""The coupled anomaly model of Zebiak and Cane (1987), in JAX."""

from tradewind.zebiak_cane.ensemble import BlowUpError, Ensemble
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.outputs import FIELDS, INDICES
from tradewind.zebiak_cane.settings import Settings, describe_settings

__all__ = ["FIELDS", "INDICES", "BlowUpError", "Ensemble", "Noise", "Settings", "describe_settings"]
