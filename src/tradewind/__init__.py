"""Forecasts of El Niño and the Indian Ocean Dipole that say how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tradewind._version import __version__

if TYPE_CHECKING:
    from tradewind import data, models, precursors, prepare, timeline, zebiak_cane
    from tradewind.data.checkpoints import resumable
    from tradewind.data.sources import read
    from tradewind.errors import ContractError, InputError
    from tradewind.evaluate.splits import Blocked, Causal, LeaveOneOut
    from tradewind.evaluate.tuning import Tuning
    from tradewind.forecast import Fitted, Forecast, Model, Task
    from tradewind.inputs import Inputs
    from tradewind.models.saving import load_model, save_model
    from tradewind.models.tuned import Tuned
    from tradewind.studies import study
    from tradewind.workflows.annual import AnnualOutlook, annual
    from tradewind.workflows.hindcasting import check_model, fit, hindcast, tune
    from tradewind.workflows.interpretation import interpret
    from tradewind.workflows.issue import Outlook, outlook
    from tradewind.workflows.perturbations import cnop
    from tradewind.workflows.prediction import predict
    from tradewind.workflows.ranking import leaderboard
    from tradewind.workflows.scorecard import write_scorecard
    from tradewind.workflows.scoring import compare, reliability, to_climpred, verify
    from tradewind.workflows.simulation import simulate
    from tradewind.workflows.teleconnection import Teleconnection, teleconnect
    from tradewind.workflows.wind_noise import fit_noise

# Names load on first use, so that `tradewind --help` does not wait for NumPy and xarray.
_HOMES = {
    "data.checkpoints": ["resumable"],
    "data.sources": ["read"],
    "errors": ["ContractError", "InputError"],
    "evaluate.splits": ["Blocked", "Causal", "LeaveOneOut"],
    "forecast": ["Fitted", "Forecast", "Model", "Task"],
    "inputs": ["Inputs"],
    "models.saving": ["load_model", "save_model"],
    "evaluate.tuning": ["Tuning"],
    "models.tuned": ["Tuned"],
    "studies": ["study"],
    "workflows.annual": ["AnnualOutlook", "annual"],
    "workflows.interpretation": ["interpret"],
    "workflows.perturbations": ["cnop"],
    "workflows.simulation": ["simulate"],
    "workflows.teleconnection": ["Teleconnection", "teleconnect"],
    "workflows.prediction": ["predict"],
    "workflows.wind_noise": ["fit_noise"],
    "workflows.issue": ["Outlook", "outlook"],
    "workflows.hindcasting": ["check_model", "fit", "hindcast", "tune"],
    "workflows.scoring": ["compare", "reliability", "to_climpred", "verify"],
    "workflows.ranking": ["leaderboard"],
    "workflows.scorecard": ["write_scorecard"],
}

__all__ = [
    "AnnualOutlook", "Blocked", "Causal", "ContractError", "Fitted", "Forecast", "InputError", "Inputs",
    "LeaveOneOut", "Model", "Outlook", "Task", "Teleconnection", "Tuned", "Tuning", "__version__", "annual",
    "check_model", "cnop", "compare", "data", "fit", "fit_noise", "hindcast", "interpret", "leaderboard",
    "load_model", "models", "outlook", "precursors", "predict", "prepare", "read", "reliability",
    "resumable", "save_model", "simulate", "study", "teleconnect", "timeline", "to_climpred", "tune",
    "verify", "write_scorecard", "zebiak_cane",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tradewind' has no attribute {name!r}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"tradewind.{home}"), name)
    return import_module(f"tradewind.{name}")


def __dir__() -> list[str]:
    return __all__
