"""A paper's claims beside what was measured."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from tradewind.data import cf, destinations
from tradewind.data.text_files import text_writer


class Claim(NamedTuple):
    """``verdict`` is ``reproduced``, ``not reproduced`` or ``no data``."""

    claim: str
    published: str
    measured: str
    verdict: str


def judged(claim: str, published: str, measured: str, holds: object) -> Claim:
    return Claim(claim, published, measured, "reproduced" if holds else "not reproduced")


def no_data(claim: str, published: str) -> Claim:
    return Claim(claim, published, "", "no data")


def judged_if(has_data: object, claim: str, published: str, measured: str, holds: object) -> Claim:
    return judged(claim, published, measured, holds) if has_data else no_data(claim, published)


def write_study(out: Path, page: str, claims: Sequence[Claim], results: xr.Dataset | None = None) -> None:
    listed = json.dumps([claim._asdict() for claim in claims], indent=1, ensure_ascii=False)
    writers = {"claims.json": text_writer(listed)}
    if results is not None:
        writers["results.nc"] = partial(cf.write_netcdf, results)
    destinations.write_folder(out, page, writers)
