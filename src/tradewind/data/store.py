"""Writes results whole or not at all, with a record of what made them."""

import glob
import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tradewind._version import __version__
from tradewind.errors import InputError
from tradewind.inputs import Inputs

FORMAT_VERSION = 2
ABANDONED_AFTER = 3600  # seconds without a write, after which a scratch file is a killed run's
MOST_CHECKED_BYTES, PIECES, PIECE_BYTES = 2**29, 512, 2**16


@contextmanager
def replacing(path: Path, *, keep_if_interrupted: bool = False) -> Iterator[Path]:
    """A scratch path that takes the place of ``path`` if the block succeeds."""
    prefix = f".{path.name[:100]}."
    scratch, is_kept = path.with_name(f"{prefix}{uuid.uuid4().hex}.part"), False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            flush(scratch)
            scratch.replace(path)
        except KeyboardInterrupt:
            is_kept = keep_if_interrupted
            raise
        finally:
            if not is_kept:
                scratch.unlink(missing_ok=True)
    except (OSError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not str(error).startswith("NetCDF"):
            raise
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} could not be written ({cause}). Make room, or choose another place."
        ) from error
    with suppress(OSError):
        for left in path.parent.glob(f"{glob.escape(prefix)}{'?' * 32}.part"):
            if time.time() - left.stat().st_mtime > ABANDONED_AFTER:
                left.unlink()


def flush(path: Path) -> None:
    """Some file systems report a full disk only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def text_writer(text: str) -> Callable[[Path], object]:
    return lambda path: path.write_text(text, encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path, float_format: str | None = None) -> None:
    """Labels that a spreadsheet would run as formulas get a leading apostrophe."""

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if is_formula else cell

    labels = {name: table[name].map(inert) for name in table.select_dtypes(exclude="number")}
    table.assign(**labels).rename(columns=inert).to_csv(path, index=False, float_format=float_format)


def stamp(settings: Mapping[str, Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes that record the version, the settings and each input's checksum."""
    return {
        "tradewind_version": __version__,
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
        "inputs": json.dumps(inputs),
    }


def origins(data: Inputs) -> dict[str, Any]:
    return {name: {key: data.attrs(name).get(key, "") for key in ("source", "sha256")} for name in data}


def provenance(data: Inputs, settings: Mapping[str, Any]) -> dict[str, Any]:
    return stamp(settings, origins(data))


def checksum(source: str | Path | xr.Dataset | xr.DataArray) -> str:
    """Of a file's bytes, a folder's files, or labelled data's values."""
    if not isinstance(source, str | Path):
        arrays = source.data_vars.values() if isinstance(source, xr.Dataset) else [source]
        return hashlib.sha256(b"".join(array.values.tobytes() for array in arrays)).hexdigest()
    if Path(source).is_dir():
        return joint_checksum(checksum(path) for path in sorted(Path(source).rglob("*")) if path.is_file())
    with Path(source).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_checksum(path: Path) -> str:
    """For the record of an input. Reading all of a huge one would take longer than the job that needs a part.

    So its checksum begins with ``sampled:``, and covers its size and evenly spaced pieces.
    """
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    ends = np.cumsum([each.stat().st_size for each in files])
    if ends[-1] <= MOST_CHECKED_BYTES:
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


def checksums(**sources: str | Path | xr.Dataset | xr.DataArray) -> dict[str, Any]:
    return {name: {"sha256": checksum(source)} for name, source in sources.items()}


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, but this Tradewind reads up to {FORMAT_VERSION}. Upgrade it."
        )
