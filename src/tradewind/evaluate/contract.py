"""The leak test: experiments that catch any kind of model that looks ahead or cannot repeat itself."""

from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import ContractError
from tradewind.inputs import GUIDANCE, Inputs
from tradewind.timeline import Floats, Months

Predictions = Sequence[Floats]  # such as a mean and its members, each with the starts on its first axis


def check_hindcast(
    name: str, hindcast: Callable[[Inputs], Predictions], data: Inputs, inits: Months
) -> list[str]:
    """Run a hindcast twice, and then with everything scrambled that a start must not know.

    Parameters
    ----------
    name
        The model's, for messages.
    hindcast
        Goes all the way from a record to the forecasts from ``inits``, with a fixed seed.
    data, inits
        The record, and at least two starts.

    Returns
    -------
    list of str
        What was shown.

    Raises
    ------
    ContractError
        If the two runs differ, or a forecast changes when only later data do.
    """
    original = hindcast(data)
    if not _agree(original, hindcast(data)):
        raise ContractError(f"{name} gives two results for one seed. Draw from the seed that it is given.")
    for count in sorted({1, len(inits) // 2, len(inits) - 1}):
        if not _agree(original, hindcast(_scrambled_from(data, inits[count - 1])), slice(count)):
            raise ContractError(
                f"{name} looks ahead: a forecast up to {timeline.iso(inits[count - 1])} changed "
                "when only later data did."
            )
    return ["same seed, same result", "no look-ahead"]


def check_reloaded(name: str, original: Predictions, reloaded: Predictions) -> str:
    """Raise `ContractError` unless a model forecasts the same once reloaded. Return what was shown."""
    if not _agree(original, reloaded):
        raise ContractError(f"{name} predicts differently once saved and loaded.")
    return "reloads and predicts the same"


def _agree(first: Predictions, second: Predictions, starts: slice = slice(None)) -> bool:
    """Whether the forecasts from those starts are alike to single precision, and have the same gaps."""
    return len(first) == len(second) and all(
        np.allclose(one[starts], other[starts], 0, 1e-5 * np.abs(np.nan_to_num(one)).max(), equal_nan=True)
        for one, other in zip(first, second, strict=True)
    )


def _scrambled_from(data: Inputs, init: int) -> Inputs:
    """Add noise to every value that is not known at ``init``, including seasons that straddle it."""
    random = np.random.default_rng(0)
    arrays = {}
    for name, array in data.items():
        last_month = timeline.months_of(array["time"].values) + timeline.months_after_stamp(data.window(name))
        if GUIDANCE in array.attrs:  # which is issued as its start month begins
            last_month = last_month - 1
        scrambled = array + 3 * float(array.std()) * random.standard_normal(array.shape)
        arrays[name] = array.where(xr.DataArray(last_month < init, dims="time"), scrambled)
    return Inputs(arrays)
