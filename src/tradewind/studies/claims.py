"""A paper's claims beside what was measured."""

from typing import NamedTuple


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
        ``"reproduced"``, ``"not reproduced"`` or ``"no data"``.
    """

    claim: str
    published: str
    measured: str
    verdict: str


def judged(claim: str, published: str, measured: str, holds: object, *, has_data: object = True) -> Claim:
    """The claim, with a verdict by whether its rule ``holds``."""
    if not has_data:
        return no_data(claim, published)
    return Claim(claim, published, measured, "reproduced" if holds else "not reproduced")


def no_data(claim: str, published: str) -> Claim:
    """A claim that the data at hand cannot decide."""
    return Claim(claim, published, "", "no data")
