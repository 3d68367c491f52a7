"""What a study was asked to do, and where it finds its inputs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from tradewind.errors import InputError
from tradewind.runtime.progress import Progress

Result = TypeVar("Result")


@dataclass(frozen=True)
class StudyRequest:
    """The options of `tradewind.study`. ``notes`` gathers what the page should say of unusable inputs."""

    folder: Path | None = None
    quick: bool = False
    seed: int = 0
    trials: int = 0
    progress: Progress | None = None
    notes: list[str] = field(default_factory=list)

    def sources(self, pattern: str, catalogued: str | None = None) -> list[str]:
        """The files that match at any depth of the folder or, with no folder, the catalogue's source."""
        if self.folder is None:
            return [catalogued] if catalogued else []
        return [str(path) for path in sorted(self.folder.rglob(pattern))]

    def usable(self, sources: Iterable[str], use: Callable[[str], Result]) -> Iterator[tuple[str, Result]]:
        """Each source that ``use`` does not refuse, with what it returns. Each refusal becomes a note."""
        for source in sources:
            try:
                yield source, use(source)
            except InputError as error:
                reason = str(error).removeprefix(f"{source}: ")
                self.notes.append(f"{Path(source).name} is not used: {reason}")

    def first_usable(self, sources: Iterable[str], use: Callable[[str], Result]) -> Result | None:
        """What ``use`` returns for the first source that it does not refuse."""
        return next((result for _, result in self.usable(sources, use)), None)

    def load(
        self, use: Callable[[str], Result], pattern: str, catalogued: str | None = None
    ) -> Result | None:
        """The same, for the first of the `sources` of that pattern."""
        return self.first_usable(self.sources(pattern, catalogued), use)
