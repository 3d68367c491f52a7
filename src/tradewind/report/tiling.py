"""Lays out maps of one size in rows and columns, without the second drawing that automatic layout takes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from tradewind.report.figures import INK

GAP, TICKS, TITLE, NO_TITLE = 0.14, 0.3, 0.26, 0.1  # inches


class Tiling(NamedTuple):
    """A tile for each of the ``titles``, which may be empty. Sizes and margins are in inches."""

    titles: Sequence[str]
    columns: int
    wide: float
    tall: float
    left: float
    right: float

    @property
    def height(self) -> float:
        """That of all the rows, with their titles and the labels under them."""
        return math.ceil(len(self.titles) / self.columns) * self._row_height + TICKS

    def axes(self, first: Axes) -> Iterator[Axes]:
        """Yield each tile, from the top of the figure. Only those on the left and at the foot have ticks."""
        figure: Any = first.figure
        size = figure.get_size_inches()
        west = (self.left + size[0] - self.right - self.columns * (self.wide + GAP) + GAP) / 2
        for k, title in enumerate(self.titles):
            row, column = divmod(k, self.columns)
            corner = west + column * (self.wide + GAP), size[1] - (row + 1) * self._row_height
            position = (*corner / size, *(self.wide, self.tall) / size)
            tile = figure.add_axes(position) if k else first
            tile.set_position(position)
            tile.set_title(title, size=8.5, color=INK, y=1, pad=4)
            tile.tick_params(labelsize=7.5, length=2)
            tile.yaxis.set_visible(column == 0)
            tile.xaxis.set_visible(k + self.columns >= len(self.titles))
            yield tile

    @property
    def _row_height(self) -> float:
        return self.tall + (TITLE if any(self.titles) else NO_TITLE)


def fitted(
    titles: Sequence[str], shape: float, width: float, margins: tuple[float, float], most_columns: int
) -> Tiling:
    """The largest tiles of that ``shape``, their height over their width, in rows that are equally full."""
    columns = math.ceil(len(titles) / math.ceil(len(titles) / most_columns))
    wide = min((width - sum(margins) + GAP) / columns - GAP, min(0.8 * width, 4.8) / shape)
    return Tiling(titles, columns, wide, wide * shape, *margins)
