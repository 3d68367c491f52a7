"""Writes the names of stations on a map, where they cover no marker and no other name."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from tradewind.report.figures import BACKING, INK, short_label

FONT_SIZE = 7  # points
LETTER_WIDTH, CAPITAL_WIDTH = 0.6, 0.72  # of the font's size; generous, since the browser picks the font
POINTS_PER_NAME = 2000  # of the map's area; more names would hide the map
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))  # in order of preference


def write(names: Sequence[str], lon: np.ndarray, lat: np.ndarray, radius: float, axes: Axes) -> None:
    """Write as many names as fit, those of lone stations first. ``radius`` is the markers', in points."""
    axes.apply_aspect()
    to_points = 72 / axes.figure.dpi
    markers = axes.transData.transform(np.column_stack([lon, lat])) * to_points
    frame = axes.bbox.get_points() * to_points
    most = int(np.ptp(frame, axis=0).prod() / POINTS_PER_NAME) + 1
    # Markers and names are rectangles, each with a centre and half of its size.
    centres, halves = markers, np.full(markers.shape, 0.85 * radius)
    for station in _loneliest_first(markers)[: 10 * most]:
        label = short_label(names[station])
        half = np.array([_width(label), 1.1 * FONT_SIZE]) / 2
        choices = markers[station] + np.array(_SIDES) * (half + radius + (1.5, 0.5))
        is_inside = ((choices - half > frame[0]) & (choices + half < frame[1])).all(axis=1)
        is_clear = (np.abs(choices[:, None] - centres) >= half + halves).any(axis=2).all(axis=1)
        if not (is_inside & is_clear).any():
            continue
        side = int(np.argmax(is_inside & is_clear))
        across = _SIDES[side][0]
        x, y = axes.transData.inverted().transform((choices[side] - (across * half[0], 0)) / to_points)
        alignment = {1: "left", 0: "center", -1: "right"}[across]
        axes.text(x, y, label, size=FONT_SIZE, color=INK, ha=alignment, va="center", bbox=BACKING)
        centres, halves = np.vstack([centres, choices[side]]), np.vstack([halves, half])
        if len(centres) == len(markers) + most:
            return


def _width(label: str) -> float:
    """In points. Letters beyond the alphabets, such as Chinese ones, are square."""
    widths = (
        1 if ord(each) > 0x1000 else CAPITAL_WIDTH if each.isupper() else LETTER_WIDTH for each in label
    )
    return FONT_SIZE * sum(widths)


def _loneliest_first(markers: np.ndarray) -> np.ndarray:
    _, square, counts = np.unique(markers // 30, axis=0, return_inverse=True, return_counts=True)
    return np.argsort(counts[square.ravel()], kind="stable")
