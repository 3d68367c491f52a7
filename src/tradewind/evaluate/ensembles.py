"""Reduces an ensemble to the few numbers that its scores need, so that its members need not be kept."""

import numpy as np

from tradewind.evaluate.scores import category_limits, statistics
from tradewind.forecast import batches, category_odds, resample
from tradewind.timeline import Floats

EVENTS = ["below", "above"]
LIMITS = ["lower", "upper"]


def summarise(
    members: Floats, observed: Floats, target: str, count: int, limits: Floats | None
) -> dict[str, Floats]:
    """The `statistics.MEMBER_STATISTICS`, the odds of the `EVENTS` and their `LIMITS`, as ``(init, lead)``.

    They are NaN where there is no observation, or no member.

    Parameters
    ----------
    members
        As ``(init, lead, member)``. Absent members are NaN, and are filled from the rest.
    observed
        What came true.
    target
        The name of the series.
    count
        The number of members to score. The scores depend a little on it, so all models should share one.
    limits
        The edges of the categories, as ``(lower or upper, init, lead)``. With None, the members are the
        climatology, which sets them.
    """
    names = [*statistics.MEMBER_STATISTICS, *EVENTS, *LIMITS]
    summary = {name: np.full(observed.shape, np.nan) for name in names}
    for cases in batches(np.argwhere(np.isfinite(observed)), max(count, members.shape[-1])):
        batch = members[*cases.T]
        if not (has_members := np.isfinite(batch).any(axis=-1)).all():
            batch, cases = batch[has_members], cases[has_members]
        batch = resample(batch, count)
        edges = category_limits(target, batch) if limits is None else limits[:, *cases.T]
        found = statistics.of_members(batch, observed[*cases.T])
        found |= zip(EVENTS + LIMITS, [*category_odds(batch, *edges), *edges], strict=True)
        for name, values in found.items():
            summary[name][*cases.T] = values
    return summary
