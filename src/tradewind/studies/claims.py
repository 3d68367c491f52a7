"""A paper's claims beside what was measured, and the rules that give the verdicts."""

import math
from collections.abc import Iterable
from typing import NamedTuple

REPRODUCED, NOT_REPRODUCED, INCONCLUSIVE, ARITHMETIC_ONLY, NO_DATA = VERDICTS = (
    "reproduced",
    "not reproduced",
    "inconclusive",
    "arithmetic only",
    "no data",
)

Estimate = Iterable[float]  # a value, and then the lower and upper limits of its interval


class Claim(NamedTuple):
    """One claim of a paper, and the verdict on it.

    Attributes
    ----------
    claim
        What the paper says, and the rule that decides it.
    published
        The paper's value or words.
    measured
        What the study found. It is empty if there were no data.
    verdict
        ``"reproduced"``, ``"not reproduced"``, ``"inconclusive"`` if the interval holds both the paper's
        effect and none, ``"arithmetic only"`` if only sums on the authors' own figures were checked, or
        ``"no data"``.
    placebo
        For a gain, what a change gains that lacks the ingredient to which the paper gives the credit.
    setup
        Where the model or the data are not the paper's, or a series is another group's.
    """

    claim: str
    published: str
    measured: str
    verdict: str
    placebo: str = ""
    setup: str = ""


class Check(NamedTuple):
    """A measurement that bears on a paper, but tests no claim of it. It has no verdict and is not counted."""

    question: str
    measured: str
    setup: str = ""


Finding = Claim | Check


class Placebo(NamedTuple):
    """A change like the paper's, without the ingredient to which the paper gives the credit.

    ``gain`` is what the placebo gains. ``excess`` is what the paper's change gains over the placebo, from a
    paired comparison. Without it, the placebo's gain is subtracted from the paper's change's.
    """

    name: str
    gain: Estimate
    excess: Estimate | None = None


def judged(claim: str, published: str, measured: str, holds: object, *, has_data: object = True) -> Claim:
    """A claim that has no sampling error to speak of, with a verdict by whether its rule ``holds``."""
    if not has_data:
        return no_data(claim, published)
    return Claim(claim, published, measured, REPRODUCED if holds else NOT_REPRODUCED)


def judged_effect(
    claim: str,
    published: str,
    estimate: Estimate | None,
    paper: float,
    *,
    tolerance: float | None = None,
    none: float = 0.0,
    placebo: Placebo | None = None,
    measured: str | None = None,
) -> Claim:
    """A claim with the `effect_verdict` on its estimate, which must also stand against the placebo.

    An estimate that is None or NaN gives "no data". ``measured`` replaces the estimate's usual wording.
    """
    value, low, high = (math.nan,) * 3 if estimate is None else estimate
    if math.isnan(value):
        return no_data(claim, published)
    verdict = effect_verdict((value, low, high), paper, tolerance=tolerance, none=none)
    if measured is None:
        measured = with_interval((value, low, high), signed=tolerance is None or paper == 0)
    if placebo is None:
        return Claim(claim, published, measured, verdict)

    gain = tuple(placebo.gain)
    excess = tuple(
        [each - gain[0] for each in (value, low, high)] if placebo.excess is None else placebo.excess
    )
    if verdict == REPRODUCED:
        verdict = effect_verdict(excess, paper - none)
    words = f"{placebo.name}: {with_interval(gain)}. Beyond the placebo: {with_interval(excess)}."
    return Claim(claim, published, measured, verdict, words)


def effect_verdict(
    estimate: Estimate, paper: float, *, tolerance: float | None = None, none: float = 0.0
) -> str:
    """The verdict on an effect that is ``paper`` in the paper, and would be ``none`` if there were none.

    - Without a ``tolerance`` the claim is that there is an effect. It is reproduced if the whole interval
      is on the paper's side of none.
    - With one, the claim is the effect's size. The value must also be within the tolerance of the paper's.
      If only the interval comes that near, the verdict is inconclusive.
    - If the paper's value is none, the claim is that there is no difference. It is reproduced if the whole
      interval is within the tolerance.

    Otherwise it is inconclusive if the interval holds both the paper's value and none, or is unknown.

    Examples
    --------
    >>> effect_verdict((0.02, -0.05, 0.12), paper=0.1)
    'inconclusive'
    >>> effect_verdict((0.02, -0.01, 0.05), paper=0.1)
    'not reproduced'
    """
    value, low, high = estimate
    margin = tolerance or 0.0
    if math.isnan(low) or math.isnan(high):
        return INCONCLUSIVE
    if paper == none:
        is_shown, is_open = none - margin <= low and high <= none + margin, low <= none <= high
    else:
        is_clear = low > none if paper > none else high < none
        is_shown = is_clear and (tolerance is None or abs(value - paper) <= tolerance)
        is_open = low - margin <= paper <= high + margin
    if is_shown:
        return REPRODUCED
    return INCONCLUSIVE if is_open else NOT_REPRODUCED


def joint_verdict(verdicts: Iterable[str]) -> str:
    """The verdict on a claim that needs all its parts to hold, such as one about several leads."""
    found = set(verdicts)
    return next((each for each in (NOT_REPRODUCED, INCONCLUSIVE, REPRODUCED) if each in found), NO_DATA)


def arithmetic(claim: str, published: str, measured: str, holds: object) -> Claim:
    """A sum on the authors' own figures. A right one says nothing of the world, but a wrong one fails."""
    return Claim(claim, published, measured, ARITHMETIC_ONLY if holds else NOT_REPRODUCED)


def no_data(claim: str, published: str) -> Claim:
    """A claim whose files are missing."""
    return Claim(claim, published, "", NO_DATA)


def with_setup(
    findings: Iterable[Finding], *, model: str = "", data: str = "", series: str = ""
) -> list[Finding]:
    """Adds to each finding where our model or data are not the paper's, or whose ``series`` we took."""
    departures = {"Model": model, "Data": data, "Another group’s series": series}
    words = " ".join(f"{kind}: {text}." for kind, text in departures.items() if text)
    return [
        finding._replace(setup=f"{finding.setup} {words}".strip()) if finding.measured else finding
        for finding in findings
    ]


def with_interval(estimate: Estimate, *, signed: bool = True, digits: int = 3) -> str:
    """An estimate in words.

    Examples
    --------
    >>> with_interval((0.02, -0.01, 0.05), digits=2)
    '+0.02 (−0.01 to +0.05)'
    """
    value, low, high = estimate
    style = f"+.{digits}f" if signed else f".{digits}f"
    limits = "" if math.isnan(low) else f" ({low:{style}} to {high:{style}})"
    return f"{value:{style}}{limits}".replace("-", "−")


def tally(claims: Iterable[Claim]) -> str:
    """How many claims got each verdict, as a sentence."""
    verdicts = [claim.verdict for claim in claims]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in VERDICTS)
    return f"Verdicts on {len(verdicts)} claims: {counts}."
