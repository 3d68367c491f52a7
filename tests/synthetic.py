"""Records whose truth is known."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter


def monthly(start="1950-01", **series):
    length = len(next(iter(series.values())))
    time = pd.date_range(start, periods=length, freq="MS", unit="s")
    return xr.Dataset(
        {name: ("time", np.asarray(values, float)) for name, values in series.items()}, {"time": time}
    )


def autoregression(matrix, months, seed=0):
    """x(t+1) = matrix x(t) + unit noise, as (series, month)."""
    matrix = np.atleast_2d(matrix)
    values = np.random.default_rng(seed).normal(size=(months + 100, len(matrix)))
    for month in range(1, len(values)):
        values[month] += matrix @ values[month - 1]
    return values[100:].T


def rotation(period=48, damping=0.96):
    angle = 2 * np.pi / period
    return damping * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def cpc_monthly(series):
    rows = (f"{time.year} {time.month:3d} {value:6.2f}" for time, value in series.items())
    return "YR   MTH   ANOM\n" + "\n".join(rows) + "\n"


def psl(series, title):
    table = series.groupby([series.index.year, series.index.month]).first().unstack().fillna(-99.99)
    rows = "".join(f" {year}" + "".join(f"{v:8.2f}" for v in row) + "\n" for year, row in table.iterrows())
    return f" {table.index[0]} {table.index[-1]}\n{rows}  -99.99\n {title}\n"


def globe(years):
    """Warming SST from 1980, with a four-year swing in the Pacific, weather, and a continent."""
    lat, lon, months = np.arange(-60.0, 61, 5), np.arange(0.0, 360, 5), np.arange(12 * years)[:, None, None]
    pacific = np.exp(-((lat[:, None] / 10) ** 2) - ((lon - 220) / 40) ** 2)
    weather = np.random.default_rng(0).normal(size=(12 * years, len(lat), len(lon)))
    sst = 28 - (lat[:, None] / 12) ** 2 + np.sin(months * np.pi / 24) * pacific + months / 500 + weather
    sst[:, 14:20, 3:9] = np.nan
    time = xr.date_range("1980-01", periods=12 * years, freq="MS")
    return xr.DataArray(sst, {"time": time, "lat": lat, "lon": lon}, name="sst", attrs={"units": "degC"})


def check_field():
    """The 730 days at 207 nodes on which other implementations of the precursors were run."""
    state, noise = 1, np.empty(730 * 208)
    for k in range(len(noise)):
        state = 48271 * state % (2**31 - 1)
        noise[k] = state / (2**31 - 1) - 0.5
    red = lfilter([1], [1, -0.8], noise.reshape(730, 208), axis=0)
    return on_the_papers_nodes(red[:, 1:] + 0.5 * red[:, :1])


def on_the_papers_nodes(values, start="2001-01-01"):
    time = xr.date_range(start, periods=len(values), calendar="noleap", use_cftime=True)
    coords = {"time": time, "lat": np.arange(30, -31, -7.5), "lon": np.arange(120, 286, 7.5)}
    return xr.DataArray(values.reshape(-1, 9, 23), coords, name="air")


def weather(days, *shape, memory=0.8, seed=0):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=(days, *shape)), axis=0)


PATCH = {"lat": slice(-15, -5), "lon": slice(100, 115)}


def planted(years, seed=0, first=1900, columns=24):
    """Three channels of noise. The dipole follows one patch of the zonal wind, four months on."""
    months, grid = 12 * years, {"lat": np.arange(-15.0, 21, 5), "lon": 40 + 5.0 * np.arange(columns)}
    time = xr.date_range(f"{first:04d}-01", periods=months, freq="MS", unit="s")
    noise = weather(months, 3, 8, columns, memory=0.3, seed=seed)
    data = xr.Dataset(
        {f"{name}_map": (("time", *grid), noise[:, k]) for k, name in enumerate(("sst", "u", "v"))},
        {"time": time, **grid},
    )
    driver = 0.6 * weather(months + 4, seed=seed + 1000)
    data["u_map"].loc[PATCH] += 1.5 * driver[4:, None, None]
    data["sst_map"][:, 6:, :3] = np.nan
    return data.assign(dmi=("time", 0.4 * driver[:-4] + 0.05 * weather(months, memory=0, seed=seed + 2000)))


def dynamical_forecasts(series, first="1995"):
    """A model that knows the next six months, but drifts and errs more with each. As ``(init, lead)``."""
    future = xr.concat([series.shift(time=-lead) for lead in range(6)], "lead").T.sel(time=slice(first, None))
    future = future.fillna(series)
    errors = 0.15 * weather(*future.shape, memory=0).cumsum(axis=1) - 0.1 * np.arange(6)
    return (future + errors).rename(time="init").assign_coords(lead=np.arange(6)).drop_attrs()
