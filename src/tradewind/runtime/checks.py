"""Checks of a user's settings. Each error names the setting, its value and what is allowed."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from tradewind.errors import InputError


def check_range(name: str, value: float, lowest: float, highest: float = math.inf, unit: str = "") -> None:
    """Refuse a setting unless it lies from ``lowest`` to ``highest``."""
    if not lowest <= value <= highest:
        limits = f"at least {lowest:,g}" if math.isinf(highest) else f"from {lowest:,g} to {highest:,g}"
        raise InputError(f"{name} is {value}, but must be {limits} {unit}".rstrip() + ".")


def check_ranges(model: Any, **ranges: tuple[float, float]) -> None:
    """Apply `check_range` to those attributes of a model, or to each of their elements."""
    for name, limits in ranges.items():
        for value in np.ravel(getattr(model, name)).tolist():
            check_range(name, value, *limits)


def check_positive(**settings: float) -> None:
    """Refuse any of those settings that is not above zero."""
    for name, value in settings.items():
        if not value > 0:
            raise InputError(f"{name} is {value}, but must be positive.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a setting that is not among the choices."""
    if value not in choices:
        raise InputError(f"{name} is {value!r}, but must be one of {', '.join(map(str, choices))}.")
