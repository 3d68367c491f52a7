"""Chooses the indices that an outlook forecasts."""

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.prepare import selection
from tradewind.protocol import Model, suits
from tradewind.workflows.outlook.start import SHORTEST_RECORD

# Each part of the page, with the indices that can stand for it, best first.
_DEFAULT_TARGETS = (("roni",), ("nino34", "oni"), ("dmi",))


def default_targets(data: Inputs) -> list[str]:
    """The indices that an outlook forecasts when none is named."""
    available = {*data.indices, *(["roni"] if "rnino34" in data.indices else [])}
    found = [
        next(filter(available.__contains__, choices))
        for choices in _DEFAULT_TARGETS
        if available & set(choices)
    ]
    if "nino34_total" in available and found in ([], ["dmi"]):
        return ["nino34"]  # which meets the error that says how to convert totals
    if found:
        return found
    raise InputError(
        f"The data hold no RONI, Niño 3.4, ONI or dipole index, only {', '.join(data)}. Choose one with "
        "--target, or say what a file holds, as in --data nino34=FILE."
    )


def reason_to_skip(history: Inputs, series: str) -> str:
    """Why a series cannot be forecast, or nothing if it can."""
    known = history.months_known(series)
    if len(known) < SHORTEST_RECORD:
        return f"its record has {len(known)} months, and {SHORTEST_RECORD} are needed"
    if known[-1] < history.end - 1 - selection.STALE_AFTER:
        return f"its data stop in {timeline.in_words(known[-1])}"
    return ""


def refused_targets(model: Model, history: Inputs, targets: dict[str, str]) -> list[str]:
    """The targets that the model cannot be trained for, provided that it suits another."""
    unsuited = [label for label, series in targets.items() if not suits(model, history, Task((series,)))]
    refused = []
    for label in unsuited if len(unsuited) < len(targets) else ():
        try:
            invoke.fit(model, history, Task((targets[label],)))
        except InputError:
            refused.append(label)
    return refused
