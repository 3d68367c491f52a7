"""Checksums of files and of labelled data."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xarray as xr

MAX_CHECKED_BYTES, PIECES, PIECE_BYTES = 2**29, 512, 2**16


def checksum(source: str | Path | xr.Dataset | xr.DataArray) -> str:
    """Return the SHA-256 of a file's bytes, a folder's files, or labelled data's values."""
    if not isinstance(source, str | Path):
        arrays = source.data_vars.values() if isinstance(source, xr.Dataset) else [source]
        return hashlib.sha256(b"".join(array.values.tobytes() for array in arrays)).hexdigest()
    if Path(source).is_dir():
        return joint_checksum(checksum(path) for path in sorted(Path(source).rglob("*")) if path.is_file())
    with Path(source).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_checksum(path: Path) -> str:
    """Return the checksum that a result records for an input.

    Reading all of a huge input would take longer than a job that needs part of it. Its checksum therefore
    begins with ``sampled:``, and covers its size and evenly spaced pieces.
    """
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    ends = np.cumsum([each.stat().st_size for each in files])
    if ends[-1] <= MAX_CHECKED_BYTES:
        return checksum(path)
    digest = hashlib.sha256(ends.tobytes())
    for place in np.linspace(0, ends[-1] - PIECE_BYTES, PIECES, dtype=int):
        number = ends.searchsorted(place, side="right")
        with files[number].open("rb") as file:
            file.seek(place - ends[number], os.SEEK_END)
            digest.update(file.read(PIECE_BYTES))
    return f"sampled:{digest.hexdigest()}"


def joint_checksum(parts: Iterable[str]) -> str:
    return hashlib.sha256("".join(parts).encode()).hexdigest()
