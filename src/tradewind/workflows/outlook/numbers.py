"""Numbers as the outlooks' JSON files hold them."""

from typing import Any

import numpy as np


def plain(values: Any) -> Any:
    """Numbers as JSON takes them: five significant figures, and None for NaN."""
    if np.ndim(values):
        return [plain(value) for value in values]
    return float(f"{round(float(values), 12):.5g}") + 0.0 if np.isfinite(values) else None
