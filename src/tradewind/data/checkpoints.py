"""Keeps each finished piece of a long job, so that an interrupted one can go on."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tradewind._version import __version__
from tradewind.data import store


class Checkpoints:
    """Pieces are filed under a checksum of all that they depend on, so other settings never find them."""

    def __init__(self, folder: Path, settings: Any) -> None:
        self.folder, self._settings = folder, (__version__, settings)

    def path(self, *piece: Any, ending: str) -> Path:
        digest = hashlib.sha256(json.dumps([self._settings, piece], default=str).encode()).hexdigest()
        return self.folder / f"{piece[0]}-{digest[:16]}{ending}"

    def arrays(self, work: Callable[[], dict[str, Any]], *piece: Any) -> dict[str, np.ndarray]:
        path = self.path(*piece, ending=".npz")
        if not path.exists():
            found = work()
            with store.replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, **found)
        with np.load(path) as saved:
            return dict(saved)
