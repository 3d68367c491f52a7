"""Where a study finds its inputs: in a folder, or else in the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from tradewind.errors import InputError

Result = TypeVar("Result")


@dataclass
class Shelf:
    folder: Path | None
    notes: list[str] = field(default_factory=list)

    def sources(self, pattern: str, catalogued: str | None = None) -> list[str]:
        """The files of that pattern at any depth of the folder; with no folder, the catalogue's source."""
        if self.folder is None:
            return [catalogued] if catalogued else []
        return [str(path) for path in sorted(self.folder.rglob(pattern))]

    def first(self, sources: list[str], use: Callable[[str], Result]) -> Result | None:
        """What ``use`` makes of the first source that suits it."""
        for source in sources:
            try:
                return use(source)
            except InputError as error:
                note = f"{Path(source).name} is not used: {str(error).removeprefix(f'{source}: ')}"
                self.notes += [note] * (note not in self.notes)
        return None
