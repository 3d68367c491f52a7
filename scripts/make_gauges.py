"""Makes the made-up rain gauges of the rain tutorial: ``python scripts/make_gauges.py``.

No value is an observation. The rain of October to December follows the bundled sample's indices, with noise.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import tradewind as tw

EXAMPLES = Path(__file__).parents[1] / "examples"
HEADING = "# Made-up monthly rain for Tradewind's tutorial. These are not observations.\n"
YEARS = range(1981, 2024)
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
USUAL_RAIN = np.array([35, 35, 85, 170, 120, 45, 35, 35, 35, 80, 130, 75])  # mm
SHAPE = 3  # of the gamma distribution of a month's rain
MISSING = 0.01  # the share of the months
# Each gauge's latitude, longitude, wetness, and correlation with the indices.
GAUGES = {
    "Lakeside": (-0.2, 34.8, 1.5, 0.35),
    "West Hills": (1.0, 35.1, 1.3, 0.0),
    "Rift Valley": (-0.4, 36.1, 1.0, 0.45),
    "Highlands": (-0.3, 37.4, 1.6, 0.65),
    "South Plains": (-2.0, 36.9, 0.8, 0.6),
    "East Plains": (-0.6, 39.5, 0.6, 0.75),
    "North Hills": (2.3, 38.0, 0.8, 0.6),
    "Far North": (3.5, 40.6, 0.4, 0.7),
    "Desert": (3.2, 35.6, 0.05, 0.3),
    "North Coast": (-2.2, 40.7, 0.9, 0.7),
    "Mid Coast": (-3.2, 40.0, 1.1, 0.7),
    "South Coast": (-4.2, 39.4, 1.2, 0.65),
}

random = np.random.default_rng(0)
indices = tw.read("sample").sel(time=slice(str(YEARS[0]), str(YEARS[-1])))
driver = stats.zscore(sum(stats.zscore(indices[name].values) for name in ("nino34", "dmi")).reshape(-1, 12))
shared_weather = random.normal(size=driver.shape)
tables = []
for name, (lat, lon, wetness, correlation) in GAUGES.items():
    link = np.where(np.arange(12) >= MONTHS.index("Oct"), correlation, 0)
    weather = 0.6 * shared_weather + 0.8 * random.normal(size=driver.shape)
    rank = stats.norm.cdf(link * driver + np.sqrt(1 - link**2) * weather)
    rain = pd.DataFrame(stats.gamma.ppf(rank, SHAPE) * wetness * USUAL_RAIN / SHAPE, columns=MONTHS)
    labels = pd.DataFrame({"station": name, "lat": lat, "lon": lon, "year": YEARS})
    tables.append(labels.join(rain.round().mask(random.random(rain.shape) < MISSING).astype("Int64")))
table = pd.concat(tables)
is_last = table["year"] == YEARS[-1]
for file, rows in {"gauges.csv": table[~is_last], f"gauges-{YEARS[-1]}.csv": table[is_last]}.items():
    (EXAMPLES / file).write_text(HEADING + rows.to_csv(index=False), encoding="utf-8")
