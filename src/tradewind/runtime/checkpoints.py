"""Keeps the finished pieces of long jobs, so that an interrupted one can go on.

A checkpoint only saves time, so one that cannot be written or read is ignored.
"""

import hashlib
import io
import os
import pickle
import shutil
import time
import zipfile
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, Self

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
Compute = Callable[[Sequence[Any]], Generator[Arrays, None, None]]  # from items to their results, in order
_KNOWN_CODE = {"tradewind", "sklearn", "numpy", "builtins", "copyreg"}


# Inside `resumable`: its folder, and the jobs' own folders that have been used under it.
_active: ContextVar[tuple[Path, set[Path]] | None] = ContextVar("resumable", default=None)


@contextmanager
def resumable(folder: str | Path | None = None, *, keep: bool = False) -> Iterator[None]:
    """Let long jobs inside this block resume after an interruption.

    Such jobs save their finished pieces, and take up any that an interrupted run left. Every command runs
    inside one of these blocks.

    Parameters
    ----------
    folder
        Where to keep the pieces. None means Tradewind's cache.
    keep
        Whether to keep them when the block succeeds. Otherwise they are deleted then.

    Examples
    --------
    >>> import tradewind as tw
    >>> with tw.resumable():
    ...     past = tw.hindcast("linear", "sample", start="2020-01")
    """
    used: set[Path] = set()
    token = _active.set((_in_cache() if folder is None else Path(folder), used))
    try:
        yield
    finally:
        _active.reset(token)
    for path in () if keep else used:
        shutil.rmtree(path, ignore_errors=True)
    if folder is None:
        _delete_abandoned()


def _in_cache() -> Path:
    return cache_folder() / "checkpoints"


def _delete_abandoned() -> None:
    with suppress(OSError):
        for path in _in_cache().iterdir():
            if time.time() - path.stat().st_mtime > DAYS_KEPT * 86_400:
                shutil.rmtree(path, ignore_errors=True)


@dataclass(frozen=True)
class Checkpoints:
    """One job's pieces, filed under a checksum of all that they depend on. With no folder, none is kept."""

    folder: Path | None = None

    @classmethod
    def of(cls, *dependencies: Any) -> Self:
        """Return the checkpoints of a job inside `resumable`. Outside it, nothing is saved."""
        if (active := _active.get()) is None:
            return cls()
        parent, used = active
        used.add(folder := _job_folder(parent, dependencies))
        return cls(folder)

    @classmethod
    def lasting(cls, *dependencies: Any) -> Self:
        """Return checkpoints that stay in the cache after the job, for a later one to reuse."""
        folder = _job_folder(_in_cache(), dependencies)
        _delete_abandoned()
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
            path = self.path(*piece)
            with suppress(InputError), atomic.replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, **arrays)

    def arrays(self, work: Callable[[], dict[str, Any]], *piece: Any) -> Arrays:
        if (found := self.load(*piece)) is None:
            found = {name: np.asarray(values) for name, values in work().items()}
            self.save(found, *piece)
        return found

    def map(
        self, executor: Executor[Any, Arrays], items: Sequence[Any], label: str, progress: Progress | None
    ) -> list[Arrays]:
        """As `Executor.map`, without the items that are done. A quick job writes nothing."""
        return list(self.results(executor.results, items, label, progress))

    def results(
        self, compute: Compute, items: Sequence[Any], label: str, progress: Progress | None
    ) -> Generator[Arrays, None, None]:
        """As `map`, one result at a time."""
        is_begun = self.folder is not None and self.folder.is_dir()
        done = {k for k in range(len(items)) if is_begun and self.path("item", k).is_file()}
        left, unsaved, saved_at = (
            [item for k, item in enumerate(items) if k not in done],
            {},
            time.monotonic(),
        )
        with closing(compute(left)) as results:
            for k in tracked(range(len(items)), label, progress if left else None):
                if k in done:
                    yield self.load("item", k) or next(compute([items[k]]))
                    continue
                unsaved[k] = result = next(results)
                if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                    for each, arrays in unsaved.items():
                        self.save(arrays, "item", each)
                    unsaved, saved_at = {}, time.monotonic()
                yield result
            next(results, None)  # so that it can finish


class KeptResults:
    """The results that a recurring job needs again, such as the past years of a monthly outlook's hindcast.

    Each is filed under all the data that it depends on. They share one file, which keeps only those that the
    latest run used, so it does not grow when providers revise their data.
    """

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints, self._used = checkpoints, set[str]()
        self._pieces: dict[str, Arrays] = {}
        for label, values in (checkpoints.load("pieces") or {}).items():
            piece, _, name = label.partition(".")
            self._pieces.setdefault(piece, {})[name] = values
        self._saved = set(self._pieces)

    def get(self, key: Hashable) -> Arrays | None:
        self._used.add(piece := self._name(key))
        return dict(self._pieces[piece]) if piece in self._pieces else None

    def put(self, key: Hashable, arrays: Arrays) -> None:
        if self._checkpoints.folder is not None:
            self._used.add(piece := self._name(key))
            self._pieces[piece] = dict(arrays)

    def results(
        self, compute: Compute, key: Callable[[Any], Hashable], items: Sequence[Any]
    ) -> Generator[Arrays, None, None]:
        """Yield each item's result, and ``compute`` only those that are not kept."""
        kept = [self.get(key(item)) for item in items]
        with closing(compute([item for item, own in zip(items, kept, strict=True) if not own])) as results:
            for item, own in zip(items, kept, strict=True):
                self.put(key(item), result := own or next(results))
                yield result
            next(results, None)  # so that it can finish

    def save(self) -> None:
        used = {piece: arrays for piece, arrays in self._pieces.items() if piece in self._used}
        if set(used) - self._saved:
            labelled = {f"{piece}.{name}": values for piece in used for name, values in used[piece].items()}
            self._checkpoints.save(labelled, "pieces")

    @staticmethod
    def _name(key: Hashable) -> str:
        return hashlib.sha1(repr(key).encode()).hexdigest()


def _job_folder(parent: Path, dependencies: Any) -> Path:
    import joblib

    folder = parent / joblib.hash((_code_checksum(), dependencies), "sha1")
    with suppress(OSError):
        os.utime(folder)  # so that it does not count as abandoned
    return folder


def is_known_code(model: Any) -> bool:
    """Whether a model is built only from Tradewind and scikit-learn, so that its settings fully describe it.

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
def _code_checksum() -> str:
    """A checksum of Tradewind's own files, since the version number does not change with every edit."""
    files = Path(__file__).parents[1].rglob("*")
    return joint_checksum(checksum(path) for path in sorted(files) if path.suffix in (".py", ".npz", ".nc"))
