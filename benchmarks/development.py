"""The records on which model settings are chosen: observations before 2002, and simulations.

``python benchmarks/development.py`` scores the default models on them. No test year is in any.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import tradewind as tw
from tradewind.data.history import as_inputs
from tradewind.evaluate import hindcast

DATA = Path(os.environ.get("TRADEWIND_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
NOAA = [
    DATA / "indices" / file
    for file in (
        "cpc/Rnino34.ascii.txt",
        "psl/nina34.anom.data",
        "compiled/nino_ml.csv",
        "psl/dmi.had.long.data",
    )
]
# NOAA's monthly indices: those that begin by 1951, and then the subsurface and the winds too.
LONG_NOAA = [
    DATA / "indices" / file
    for file in (
        "cpc/ersst5.nino.mth.91-20.ascii",
        "psl/dmi.had.long.data",
        "psl/tna.data",
        "psl/tsa.data",
        "cpc/soi",
        "ncei/ersst.v5.pdo.dat",
    )
]
ALL_NOAA = [*LONG_NOAA, DATA / "indices/compiled/nino_ml.csv"]
CMIP6 = DATA / "indices/xro/CROdata_timeseries_CMIP6.nc"
BEFORE_TEST = {"time": slice(None, "2001-12")}
BOXES = {  # south, north, west, east
    "nino34": (-5, 5, 190, 240),
    "npmm": (10, 25, 200, 240),
    "spmm": (-25, -15, 250, 270),
    "iob": (-20, 20, 40, 100),
    "west": (-10, 10, 50, 70),
    "east": (-10, 0, 90, 110),
    "tna": (5, 25, 305, 345),
    "atl3": (-3, 3, 340, 360),
    "south_west": (-25, -10, 65, 85),
    "south_east": (-30, -5, 90, 120),
}


def ersst_modes():
    """Like the sample but longer: SST modes from ERSSTv5, and ORAS5's thermocline, 1958–2001."""
    sst = xr.open_dataset(DATA / "fields/ersstv5_sst_2deg_185401-202012.nc").sst.sel(
        time=slice("1958", "2001")
    )
    sst = (sst.groupby("time.month") - sst.groupby("time.month").mean()).sortby("lat")
    modes = {n: sst.sel(lat=slice(*b[:2]), lon=slice(*b[2:])).mean(["lat", "lon"]) for n, b in BOXES.items()}
    modes["dmi"] = modes.pop("west") - modes.pop("east")
    modes["siod"] = modes.pop("south_west") - modes.pop("south_east")
    depth = tw.read(DATA / "indices/xro/CROdata_timeseries_oras5.nc")[["Hm"]].sel(BEFORE_TEST)
    return tw.read(xr.Dataset(modes), depth.rename(Hm="wwv"))


@cache
def cases():
    """Each group's ``(data, target, first start, scheme)``."""
    sample, modes = tw.read("sample").sel(BEFORE_TEST), ersst_modes()
    noaa = tw.read(NOAA).sel(BEFORE_TEST)
    cmip = tw.read(CMIP6).sel(time=slice("1900", "1945"))
    depths = tw.read(DATA / "indices/xro/CROdata_timeseries_oras5.nc").sel(BEFORE_TEST)
    like_noaa = tw.read(LONG_NOAA).sel(time=slice("1958", "2001")).assign(wwv=depths.Hm, wwv_w=depths.Hw)
    simulations = [cmip.isel(model=k, drop=True) for k in range(0, 48, 3)]
    groups = {
        "sample": [(sample, "nino34", "1979-06", tw.Blocked(2, gap=0))],
        "noaa": [(noaa, "rnino34", "1982-06", tw.Blocked(1, gap=0))],
        "all noaa": [(tw.read(ALL_NOAA).sel(BEFORE_TEST), "nino34", "1982-06", tw.Blocked(1, gap=0))],
        "like noaa": [(like_noaa, "nino34", "1978-01", tw.Causal())],
        "ersst causal": [(modes, "nino34", "1978-01", tw.Causal())],
        "ersst blocked": [(modes, "nino34", "1958-06", tw.Blocked(4, gap=0))],
        "ersst dipole": [(modes, "dmi", "1958-06", tw.Blocked(4, gap=0))],
        "cmip6": [(run, "nino34", "1923-01", tw.Causal()) for run in simulations],
    }
    return {group: [(as_inputs(data)[0], *rest) for data, *rest in runs] for group, runs in groups.items()}


def score(model):
    """Means over leads 0–18: correlation, RMSE over the observed spread, and coverage of 80% intervals."""
    found = {}
    for group, runs in cases().items():
        rows = []
        for data, target, start, scheme in runs:
            task = tw.Task((target,), members=40)
            inits = hindcast.starts_between(data, target, tw.timeline.parse_month(start))
            forecast, truth = hindcast.run(model, data, task, inits, scheme), task.observed(data, inits)
            error = np.sqrt(np.nanmean((forecast.mean - truth) ** 2, axis=0)).mean() / np.nanstd(truth)
            low, high = np.quantile(forecast.members, [0.1, 0.9], axis=-1, method="hazen")
            pairs = zip(forecast.mean[:, 0].T, truth[:, 0].T, strict=True)
            correlation = np.mean([pd.Series(f).corr(pd.Series(o)) for f, o in pairs])
            rows.append((correlation, error, ((low <= truth) & (truth <= high))[np.isfinite(truth)].mean()))
        found[group] = np.mean(rows, axis=0)
    return pd.DataFrame(found, index=["correlation", "rmse", "coverage"])


if __name__ == "__main__":
    names = ("blend", "oscillator", "reservoir", "linear")
    print(pd.concat({name: score(tw.models.MODELS[name]()) for name in names}).round(3).to_string())
