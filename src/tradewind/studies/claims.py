"""A paper's claims beside what was measured."""

import json
from collections.abc import Sequence
from typing import NamedTuple


class Claim(NamedTuple):
    """``verdict`` is ``reproduced``, ``not reproduced`` or ``no data``."""

    claim: str
    published: str
    measured: str
    verdict: str


def judged(claim: str, published: str, measured: str, holds: object) -> Claim:
    return Claim(claim, published, measured, "reproduced" if holds else "not reproduced")


def as_json(claims: Sequence[Claim]) -> str:
    return json.dumps([claim._asdict() for claim in claims], indent=1, ensure_ascii=False)
