"""Writes a file whole or not at all."""

import glob
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tradewind.errors import InputError

ABANDONED_AFTER = 3600  # seconds without a write, after which a scratch file is a killed run's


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
        message = f"{path} could not be written ({cause}). Make room, or choose another place."
        raise InputError(message) from error
    with suppress(OSError):
        for left in path.parent.glob(f"{glob.escape(prefix)}{'?' * 32}.part"):
            if time.time() - left.stat().st_mtime > ABANDONED_AFTER:
                left.unlink()


def flush(path: Path) -> None:
    """Force a file onto the disk. Some file systems report a full disk only then."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
