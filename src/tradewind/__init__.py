"""Forecasts of El Niño and the Indian Ocean Dipole that say how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tradewind._version import __version__

if TYPE_CHECKING:
    from tradewind import data, models, timeline
    from tradewind.data.sources import read
    from tradewind.errors import ContractError, InputError
    from tradewind.evaluate.splits import Blocked, Causal, LeaveOneOut
    from tradewind.forecast import Fitted, Forecast, Model, Task
    from tradewind.inputs import Inputs
    from tradewind.models.saving import load_model, save_model
    from tradewind.workflows.hindcasting import check_model, fit, hindcast
    from tradewind.workflows.issue import Outlook, outlook
    from tradewind.workflows.scorecard import write_scorecard
    from tradewind.workflows.scoring import compare, reliability, to_climpred, verify

# Names load on first use, so that `tradewind --help` does not wait for NumPy and xarray.
_HOMES = {
    "data.sources": ["read"],
    "errors": ["ContractError", "InputError"],
    "evaluate.splits": ["Blocked", "Causal", "LeaveOneOut"],
    "forecast": ["Fitted", "Forecast", "Model", "Task"],
    "inputs": ["Inputs"],
    "models.saving": ["load_model", "save_model"],
    "workflows.issue": ["Outlook", "outlook"],
    "workflows.hindcasting": ["check_model", "fit", "hindcast"],
    "workflows.scoring": ["compare", "reliability", "to_climpred", "verify"],
    "workflows.scorecard": ["write_scorecard"],
}

__all__ = [
    "Blocked", "Causal", "ContractError", "Fitted", "Forecast", "InputError", "Inputs", "LeaveOneOut",
    "Model", "Outlook", "Task", "__version__", "check_model", "compare", "data", "fit", "hindcast",
    "load_model", "models", "outlook", "read", "reliability", "save_model", "timeline", "to_climpred",
    "verify", "write_scorecard",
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
