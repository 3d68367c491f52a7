"""Makes the shipped coasts, lakes and borders for maps of a region, from Natural Earth's 1:10m set.

That set is in the public domain, and conda-forge's cartopy_offlinedata holds it. With pyshp and shapely:

    python scripts/make_outlines.py share/cartopy/shapefiles/natural_earth
"""

import sys
from pathlib import Path

import numpy as np
import shapefile
import shapely

from tradewind.report.outlines import FILE, STEPS_PER_DEGREE

TOLERANCE = 0.02  # degrees
POLAR_TOLERANCE, POLAR_LATITUDE = 0.1, 58  # the fjords would take most of the file
MIN_LAKE_AREA = 0.06  # square degrees, or about 700 km²
MIN_ISLAND_LENGTH = 0.15  # degrees of coast, which keeps small island states


def shapes(name: str) -> list[shapely.Geometry]:
    reader = shapefile.Reader(Path(sys.argv[1], name))
    return [shapely.geometry.shape(shape) for shape in reader.shapes() if shape.points]


def packed(name: str, lines: list[shapely.Geometry], min_length: float = 0) -> dict[str, np.ndarray]:
    """The steps from each point to the next, which compress well, and the number of points in each line."""
    simple = []
    for line in shapely.get_parts(shapely.line_merge(shapely.multilinestrings(shapely.get_parts(lines)))):
        is_polar = abs(line.centroid.y) > POLAR_LATITUDE
        if line.length >= (10 * min_length if is_polar else min_length):
            simple.append(line.simplify(POLAR_TOLERANCE if is_polar else TOLERANCE).segmentize(1))
    points = np.round(shapely.get_coordinates(simple) * STEPS_PER_DEGREE)
    steps = np.diff(points, axis=0, prepend=0).T.astype(np.int16, order="C")
    return {name: steps, f"{name}_counts": shapely.get_num_points(simple)}


lakes = [lake.boundary for lake in shapes("physical/ne_10m_lakes") if lake.area >= MIN_LAKE_AREA]
np.savez_compressed(
    FILE,
    **packed("shores", shapes("physical/ne_10m_coastline") + lakes, MIN_ISLAND_LENGTH),
    **packed("borders", shapes("cultural/ne_10m_admin_0_boundary_lines_land")),
)
