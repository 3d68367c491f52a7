"""Makes the shipped mask of the open ocean from the shipped coastlines, which are Natural Earth's.

python scripts/make_open_ocean.py
"""

from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from tradewind.data.archives.sst import MASK_FILE, MASK_LAT, MASK_LON
from tradewind.prepare.regions import on_sphere

COAST_WIDTH = 1.5  # degrees; it takes in every cell of a 1° grid that touches one with land
# A point in the Pacific, the Atlantic, the Indian Ocean, the South China Sea and the Caribbean.
AT_SEA = ((0, 200), (0, 330), (0, 70), (13, 114), (15, 285))

points = np.load(Path(__file__).parents[1] / "src/tradewind/report/coastlines.npy").astype(float)
coast = np.vstack(np.linspace(points[:-1], points[1:], 20))
coast = coast[np.isfinite(coast).all(axis=1)]
grid = on_sphere(*np.meshgrid(MASK_LAT, MASK_LON, indexing="ij"))
distance = np.degrees(KDTree(on_sphere(coast[:, 1], coast[:, 0])).query(grid)[0])

# The coasts divide the other cells into seas and the interiors of continents.
areas = ndimage.label(distance > COAST_WIDTH)[0]
seas = [areas[MASK_LAT.searchsorted(lat), MASK_LON.searchsorted(lon)] for lat, lon in AT_SEA]
np.savez_compressed(MASK_FILE, is_open_ocean=np.isin(areas, seas))
