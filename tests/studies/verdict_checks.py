"""Checks the rules that decide a study's claims, on made-up measurements."""

import re

import numpy as np
import xarray as xr

from tradewind.studies.claims import Claim

PASSES = ("reproduced", "arithmetic only")


def claims_among(findings):
    return [finding for finding in findings if isinstance(finding, Claim)]


def check_rules(judge, *failures):
    """``judge()`` gives claims that must all be reproduced.

    Each failure is a pattern and keyword arguments for ``judge``. With those, exactly the claims that match
    the pattern must fail. Every claim must fail at least once. Checks of our own are left out.
    """
    claims = claims_among(judge())
    assert claims and [claim for claim in claims if claim.verdict not in PASSES] == []
    never_failed = {claim.claim for claim in claims}
    for pattern, changes in failures:
        expected = [claim.claim for claim in claims if re.search(pattern, claim.claim)]
        failed = [
            claim.claim for claim in claims_among(judge(**changes)) if claim.verdict == "not reproduced"
        ]
        assert expected and failed == expected, changes
        never_failed -= set(failed)
    assert not never_failed


def without_data(claims):
    return [claim.claim for claim in claims_among(claims) if claim.verdict == "no data"]


def array(values, **coords):
    """The values, repeated along as many leading dimensions as they lack."""
    shape = [len(labels) for labels in coords.values()]
    return xr.DataArray(np.broadcast_to(np.array(values, float), shape).copy(), coords, list(coords))


def changed(values, where, to):
    """A copy with the values at ``where`` replaced. With no ``where``, it is the same."""
    values = values.copy()
    if where:
        values.loc[where] = to
    return values


def captions(folder):
    """The captions of the figures on the page in that folder."""
    return re.findall(r"<figcaption>(.*?)</figcaption>", (folder / "index.html").read_text(encoding="utf-8"))
