"""Keeps the finished pieces of long jobs, so that an interrupted one can go on.

A checkpoint only saves time. One that cannot be written or read is done without.
"""

from __future__ import annotations

import io
import os
import pickle
import shutil
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from tradewind.errors import InputError
from tradewind.runtime import atomic
from tradewind.runtime.caches import cache_folder
from tradewind.runtime.checksums import checksum, joint_checksum
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress, tracked

SECONDS_BETWEEN_SAVES = 2.0
DAYS_KEPT = 100  # without use
Arrays = dict[str, np.ndarray]
_KNOWN_CODE = {"tradewind", "sklearn", "numpy", "builtins", "copyreg"}


@dataclass(eq=False)
class _Shelf:
    folder: Path
    used: set[Path] = field(default_factory=set)


_shelves: list[_Shelf] = []


@contextmanager
def resumable(folder: str | Path | None = None, *, keep: bool = False) -> Iterator[None]:
    """Inside, long jobs save their finished pieces, and take up any that an interrupted run left.

    Every command runs in this. The default ``folder`` is in the cache. The pieces are deleted when the block
    succeeds, unless ``keep`` is set.
    """
    shelf = _Shelf(cache_folder() / "checkpoints" if folder is None else Path(folder))
    _shelves.append(shelf)
    try:
        yield
    finally:
        _shelves.remove(shelf)
    with suppress(OSError):
        oldest = time.time() - DAYS_KEPT * 86_400
        abandoned = (
            [] if folder else [path for path in shelf.folder.iterdir() if path.stat().st_mtime < oldest]
        )
        for path in {*abandoned} - shelf.used if keep else {*abandoned, *shelf.used}:
            shutil.rmtree(path, ignore_errors=True)


@dataclass(frozen=True)
class Checkpoints:
    """One job's pieces, filed under a checksum of all that they depend on. With no folder, none is kept."""

    folder: Path | None = None

    @classmethod
    def of(cls, *dependencies: Any) -> Checkpoints:
        if not _shelves:
            return cls()
        import joblib

        folder = _shelves[-1].folder / joblib.hash((_code(), dependencies), "sha1")
        _shelves[-1].used.add(folder)
        with suppress(OSError):
            os.utime(folder)
        return cls(folder)

    def path(self, *piece: Any, ending: str = ".npz") -> Path:
        import joblib

        assert self.folder is not None
        return self.folder / f"{piece[0]}-{joblib.hash(repr(piece))[:16]}{ending}"

    def load(self, *piece: Any) -> Arrays | None:
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
            if self.folder is not None:
                with np.load(self.path(*piece)) as saved:
                    return dict(saved)
        return None

    def save(self, arrays: dict[str, Any], *piece: Any) -> None:
        if self.folder is not None:
            with (
                suppress(InputError),
                atomic.replacing(self.path(*piece)) as scratch,
                scratch.open("wb") as file,
            ):
                np.savez(file, **arrays)

    def arrays(self, work: Callable[[], dict[str, Any]], *piece: Any) -> Arrays:
        if (found := self.load(*piece)) is None:
            found = {name: np.asarray(values) for name, values in work().items()}
            self.save(found, *piece)
        return found

    def map(
        self,
        executor: Executor[Any, Arrays],
        items: Sequence[Any],
        description: str,
        progress: Progress | None,
    ) -> list[Arrays]:
        """As `Executor.map`, without the items that are done. A quick job writes nothing."""
        is_begun = self.folder is not None and self.folder.is_dir()
        done = {k: saved for k in range(len(items) * is_begun) if (saved := self.load("item", k)) is not None}
        left, unsaved, saved_at = [k for k in range(len(items)) if k not in done], [], time.monotonic()
        with closing(executor.results([items[k] for k in left])) as results:
            for k in tracked(left, description, progress if left else None):
                done[k] = next(results)
                unsaved.append(k)
                if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                    for each in unsaved:
                        self.save(done[each], "item", each)
                    unsaved, saved_at = [], time.monotonic()
        return [done[k] for k in range(len(items))]


def is_known_code(model: Any) -> bool:
    """Whether it is made only of Tradewind's and scikit-learn's parts, so that its settings say all about it.

    A user's own class may have been edited since an earlier run, or may read files of its own.
    """
    packages = set()

    class Watcher(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, type | FunctionType):
                packages.add(str(value.__module__).partition(".")[0])
            return NotImplemented

    try:
        Watcher(io.BytesIO()).dump(model)
    except Exception:
        return False
    return packages <= _KNOWN_CODE


@cache
def _code() -> str:
    """Of Tradewind's own files, since a version number does not change with every edit."""
    files = Path(__file__).parents[1].rglob("*")
    return joint_checksum(checksum(path) for path in sorted(files) if path.suffix in (".py", ".npz", ".nc"))
