"""Scores the rain outlook on PyCPT's three cases, on other regions of GPCP, and on noise.

python benchmarks/rain.py DATA [cases] [regions] [noise]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter

import tradewind as tw

DATA = Path(sys.argv[1])
# Each case's season, its models' hindcasts and its observations.
CASES = {
    "tanzania_ond": ("OND", "[cf][ol][lo]*_hindcast.nc", "chirps_hindcast.nc"),
    "ethiopia_jas": ("JAS", "N*_iniJun.tsv", "obs_PRCP_Jul-Sep.tsv"),
    "us_stations_jjas": ("JJAS", "[CS]*.PRCP.tsv", "GHCN.PRCP.tsv"),
}
# The first month of the season, and the box.
REGIONS = {
    "Sahel": (7, [8, 18, -17, 30]),
    "India": (7, [8, 30, 70, 88]),
    "North-east Brazil": (3, [-15, 0, -48, -34]),
    "La Plata": (10, [-38, -22, -65, -48]),
    "Eastern Australia": (9, [-38, -15, 135, 153]),
    "Philippines": (1, [5, 20, 117, 128]),
    "Central America": (7, [8, 22, -105, -78]),
    "Europe": (6, [40, 58, -8, 25]),
}


def mean_over_cells(scores):
    return scores.rpss_with_trend.mean(scores.rpss.dims[1:]).to_series()


def cases():
    rows, sums = {}, 0
    for name, (season, models, observed) in CASES.items():
        folder = DATA / "rain" / name
        settings = {
            "predictors": [{"data": str(path), "season": season} for path in sorted(folder.glob(models))],
            "predictand": {"data": str(folder / observed), "season": season},
        }
        scores = tw.teleconnect(settings).skill
        first = scores.isel(model=0)
        limits = {end: first[f"mean_rpss_with_trend_{end}"].item() for end in ("low", "high")}
        rows[name] = {**mean_over_cells(scores), **limits}
        print(first.rpss_by_predictor.to_series().round(3).to_dict())
        share = first.bin_share / 3 / len(CASES)
        sums += np.nansum([share, share * first.stated_probability, share * first.observed_frequency], axis=1)
    table = pd.DataFrame(rows)
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())
    sums = sums[:, sums[0] > 0]
    bins = {"share": sums[0], "stated": sums[1] / sums[0], "observed": sums[2] / sums[0]}
    print((100 * pd.DataFrame(bins)).round(1).to_string())


def regions():
    sst, rain = (next(DATA.glob(f"fields/{name}*")) for name in ("ersstv5_sst_2deg", "gpcp_v23"))
    sst, rain = (tw.read(path).sel(time=slice("1978", None)).load() for path in (sst, rain))
    for years in ("1980-2016", "2002-2016"):
        rows = {}
        for name, (first, box) in REGIONS.items():
            months = [(first + k - 1) % 12 + 1 for k in range(-3, 3)]
            settings = {
                "predictor": {"season": months[:2], "box": [-30, 30, 30, 358], "grid": 5},
                "predictand": {"season": months[3:], "box": box},
                "years": years,
            }
            rows[name] = mean_over_cells(tw.teleconnect(settings, predictor=sst, predictand=rain).skill)
        table = pd.DataFrame(rows).T
        print(years, table.round(3).to_string(), table.mean().round(3).to_dict(), sep="\n")


def noise(trials=20):
    """A model that is unrelated to the rain. Both are skewed, and smooth in space."""
    random = np.random.default_rng(0)
    settings = {"predictor": {"season": "OND"}, "predictand": {"season": "OND"}, "models": "network"}
    for years in (15, 35):
        time, rows = xr.date_range("1981-11", periods=years, freq="12MS"), []
        coords = {"time": time, "lat": np.arange(12.0), "lon": np.arange(12.0)}
        for _ in range(trials):
            smooth = gaussian_filter(random.normal(size=(2, years, 12, 12)), (0, 0, 2, 2), mode="wrap")
            model, rain = (
                xr.DataArray(
                    3 * np.exp(0.3 * each), coords, name="rain", attrs={"units": "mm/day", "window": 3}
                )
                for each in smooth / smooth.std()
            )
            result = tw.teleconnect(settings, predictor=model, predictand=rain)
            distance = abs(result.hindcast.probability - 100 / 3).mean().item()
            rows.append([distance, result.skill.mean_rpss_with_trend.item()])
        print("{} years: {:.1f} points from a third, RPSS {:.3f}".format(years, *np.mean(rows, axis=0)))


for part in sys.argv[2:] or ("cases", "regions", "noise"):
    {"cases": cases, "regions": regions, "noise": noise}[part]()
