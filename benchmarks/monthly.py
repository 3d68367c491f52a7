"""The monthly outlook as forecasters run it: from the ERSST field, and live from a mirror.

The mirror holds the providers' own indices, ERSST and GPCP, and made-up files of NMME's number and size.
Each job is timed with empty caches, and then when its sources have grown by a month.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import peers
import timing
import xarray as xr
from development import DATA

import tradewind as tw
from tradewind import timeline
from tradewind.data.remote import nmme

TRADEWIND = Path(sys.executable).with_name("tradewind")
ERSST = DATA.resolve() / "fields/ersstv5_sst_2deg_185401-202012.nc"
GPCP = DATA.resolve() / "fields/gpcp_v23_precip_2.5deg_197901-201707.nc"
STARTS = ("2020-10", "2020-11")
NEW_BASE = "2021-01"  # the first start whose indices have the base period 1991–2020
FIRST_HINDCAST = 1991
SINCE_1960 = {"units": "months since 1960-01-01", "calendar": "360"}


def write_ersst(path, start):
    path.parent.mkdir(parents=True, exist_ok=True)
    with xr.open_dataset(ERSST) as whole:
        whole.isel(time=timeline.months_of(whole.time.values) < timeline.parse_month(start)).to_netcdf(path)


def write_nmme(mirror, start):
    """Each model's global forecast at 1°, from that calendar month of every year since 1991."""
    issue, random = timeline.parse_month(start), np.random.default_rng(0)
    nino34 = tw.read("sample").nino34.to_series().values
    grid = {"lat": np.arange(90, -91, -1, dtype="f4"), "lon": np.arange(360, dtype="f4")}
    pattern = np.exp(-((grid["lat"][:, None] / 10) ** 2)) * np.cos(np.radians(grid["lon"] - 215))
    weather = 0.3 * random.standard_normal((9, *pattern.shape), "f4")
    for model in nmme.MODELS:
        folder = mirror / f"{timeline.season_name(issue, 1).lower()}{timeline.year_of(issue)}ic" / model
        folder.mkdir(parents=True)
        for month in range(issue, timeline.month_of(FIRST_HINDCAST), -12):
            forecast = nino34[month - timeline.month_of(1979) :][:9] + random.normal(0, 0.5)
            values = (300 + weather + forecast[:, None, None] * pattern).astype("f4")
            first = month - timeline.month_of(1960)
            axes = {
                "target": ("target", np.float32(first + np.arange(9)), SINCE_1960),
                "initial_time": ("initial_time", np.float32([first]), SINCE_1960),
            }
            name = f"{model}.tmpsfc.{timeline.iso(month).replace('-', '')}.ENSMEAN.fcst.nc"
            dataset = xr.Dataset({"fcst": (("target", *grid), values, {"units": "K"})}, axes | grid)
            dataset.to_netcdf(folder / name, format="NETCDF3_CLASSIC")


def write_mirror(mirror, start):
    write_ersst(mirror / tw.data.CATALOGUE["ersst-v6"].file, start)
    write_nmme(mirror, start)
    (mirror / "gpcp").mkdir(exist_ok=True)
    shutil.copyfile(GPCP, mirror / tw.data.CATALOGUE["gpcp"].file)
    for path in DATA.glob("indices/[cp]*/*"):
        if path.is_file():
            shutil.copyfile(path, mirror / path.name.replace(".2021-02", "").removesuffix(".rebuilt"))


def time_outlooks():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def outlook(cache, *arguments):
            caches = dict.fromkeys(
                ["TRADEWIND_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"], str(folder / cache)
            )
            line = [TRADEWIND, "outlook", *arguments, "--out", f"{cache}-out"]
            os.sync()  # or the disk would still be writing the mirror while the outlook is timed
            return timing.process(line, cwd=folder, env=os.environ | caches)

        def from_field(start):
            write_ersst(folder / "sst.nc", start)
            return outlook("field", "--data", "sst.nc")

        def live(start):
            write_mirror(folder / "mirror", start)
            options = ["--rain", "gpcp", "--region", "-12,12,28,52", "--as-of", start]
            shutil.rmtree(folder / "live-out", ignore_errors=True)
            return outlook("live", "--mirror", "mirror", *options)

        first, later = map(from_field, STARTS)
        timing.record("`outlook`, and a month later", "ERSST from 1854", (first[0], *later))
        timing.record(
            "`outlook`, when the base period moves on", "ERSST from 1854", ("", *from_field(NEW_BASE))
        )
        first, later = map(live, STARTS)
        timing.record("`outlook` live, and a month later", "with NMME and rain", (first[0], *later))


def time_hindcast():
    """XRO's time here is the yardstick for the outlooks' times on another machine."""
    sample = tw.read("sample")
    peers.load()
    began = time.perf_counter()
    peers.xro_hindcast(sample)
    unit = time.perf_counter() - began
    times = []
    for _ in range(3):
        began = time.perf_counter()
        tw.hindcast("blend", sample, start="2002-01")
        times.append(time.perf_counter() - began)
    timing.record(
        "`hindcast --model blend`", "the sample", python=(times[0], min(times)), peer="XRO", theirs=unit
    )


def run():
    if ERSST.exists():
        time_outlooks()
    else:
        print(f"The outlooks are not timed, since ERSST is not in {DATA}. Set TRADEWIND_TEST_DATA.")
    time_hindcast()
