"""Which series can be forecast, and which can serve as predictors."""

from collections.abc import Container, Sequence

import numpy as np

from tradewind import indices, timeline
from tradewind.errors import InputError, ShortRecordError
from tradewind.inputs import Inputs

SHORTEST_RECORD = 120  # months to train on
AMPLE_RECORD = 180  # months that a predictor must share with the others, if the target is long
STALE_AFTER = 12  # months by which a predictor may end before the target
MAX_SERIES = 50


def find_series(data: Inputs, name: str) -> str:
    """The data's own name for a series, however the caller spelled it."""
    known = indices.index_named(name)
    wanted = known.name if known else name.lower()
    for candidate in (name, *(series for series in data if series.lower() == wanted)):
        if candidate in data:
            return candidate
    if f"{wanted}_total" in data:
        raise InputError(
            f"The data hold {wanted} as totals, not anomalies. Give a base period, such as --base 1991-2020."
        )
    raise InputError(f"The data hold no {name}. They have: {', '.join(data)}.")


def series_for(wanted: Sequence[str], held: Container[str]) -> str | None:
    """The first of the ``wanted`` indices that is ``held``, as an anomaly, a total or standardised.

    Any form will do, since each model takes its own anomalies.
    """
    forms = (name + ending for name in wanted for ending in ("", "_total", "_standardized"))
    return next((name for name in forms if name in held), None)


def check_target(data: Inputs, name: str, window: int) -> None:
    """Refuse a series that cannot be forecast as means over ``window`` months."""
    if name not in data.indices:
        raise InputError(
            f"{name} is not one number a month. Select one series of it, or average it with tradewind.read."
        )
    if data.window(name) not in (1, window):
        raise InputError(
            f"{name} is already a {data.window(name)}-month mean, so it cannot give {window}-month means. "
            f"Use it as a predictor, or hindcast it with --window {data.window(name)}."
        )
    values = data.table([name]).values
    if np.isfinite(values).any() and np.nanmin(values) == np.nanmax(values):
        raise InputError(f"{name} never varies, so there is nothing to forecast. Check its column.")


def check_record(
    history: Inputs, name: str, least: int = SHORTEST_RECORD, *, is_held_out: bool = False
) -> None:
    """Refuse a series with fewer than ``least`` months to train on."""
    count = len(history.months_known(name))
    if count < least:
        where = "are left outside a held-out block" if is_held_out else f"before {timeline.iso(history.end)}"
        remedy = "smaller blocks, fewer leads" if is_held_out else "a later start"
        raise ShortRecordError(
            f"The record of {name} is too short: {count} months {where}, where {least} ({least // 12} years) "
            f"are needed. Give {remedy} or a longer record."
        )


def choose_predictors(history: Inputs, targets: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The targets and then the usable predictors; and why each other series is left out."""
    for target in targets:
        check_record(history, target)
    shared = history.months_known(targets[0])
    # The months that all the series share are those from which a missing one is estimated.
    needed = max(SHORTEST_RECORD, min(AMPLE_RECORD, 3 * len(shared) // 4))
    chosen, refused, last, monthly = list(targets), {}, shared[-1], history.indices
    for name in history:
        if name in targets:
            continue
        if name not in monthly:
            refused[name] = "it is not one number a month"
            continue
        months = history.months_known(name)
        overlap = shared if np.array_equal(shared, months) else np.intersect1d(shared, months, True)
        if len(months) and months[-1] < last - STALE_AFTER:
            refused[name] = f"it stops in {timeline.in_words(months[-1])}"
        elif len(overlap) < needed:
            refused[name] = f"it shares only {len(overlap)} months with the rest, and {needed} are needed"
        else:
            chosen.append(name)
            shared = overlap
    if len(chosen) > MAX_SERIES:
        raise InputError(f"The data hold {len(chosen)} series, past the limit of {MAX_SERIES}. Give fewer.")
    return chosen, refused
