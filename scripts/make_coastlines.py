"""Makes the shipped coastlines from Natural Earth's 1:110m set, which is in the public domain.

conda-forge's cartopy_offlinedata holds it. With pyshp installed:

    python scripts/make_coastlines.py ne_110m_coastline.shp
"""

import sys
from pathlib import Path

import numpy as np
import shapefile

lines = [[*shape.points, (np.nan, np.nan)] for shape in shapefile.Reader(sys.argv[1]).shapes()]
np.save(
    Path(__file__).parents[1] / "src/tradewind/report/coastlines.npy", np.vstack(lines).astype(np.float32)
)
