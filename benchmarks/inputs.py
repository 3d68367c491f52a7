"""Made-up inputs of the usual size and of ten times that. No setting was tuned to any of them."""

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr
import yaml
from scipy.signal import lfilter

import tradewind as tw

MODES = ["nino34", "wwv", "dmi", "npmm", "spmm", "iob", "siod", "tna", "atl3", "sasd"]


def red_noise(*shape, memory=0.8, seed=0):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=shape), axis=0).astype("f4")


def field(name, time, lat, lon, memory=0.8):
    values = red_noise(len(time), len(lat), len(lon), memory=memory)
    return xr.DataArray(values, {"time": time, "lat": lat, "lon": lon}, name=name)


def months(years):
    return xr.date_range(end="2024-12", periods=12 * years, freq="MS", unit="s")


def swing(years):
    """A noisy four-year oscillation, of El Niño's size."""
    values = lfilter([1], [1, -1.85, 0.87], np.random.default_rng(1).normal(size=12 * years + 8))
    return values / values.std()


def indices(years):
    table = pd.DataFrame(0.3 * red_noise(12 * years, len(MODES)), months(years).rename("time"), MODES)
    table["nino34"], table["wwv"] = 0.2 * table.nino34 + swing(years)[:-8], table.wwv + swing(years)[8:]
    return table.round(3)


def sst(years, step):
    lat, lon = np.arange(-60.0, 61, step), np.arange(0.0, 360, step)
    pattern = np.exp(-((lat[:, None] / 15) ** 2)) * np.cos(np.radians(lon - 220))
    weather = field("sst", months(years), lat, lon)
    return (27 + 0.3 * weather + (swing(years)[8:, None, None] * pattern).astype("f4")).assign_attrs(
        units="degC"
    )


def air(years):
    days = xr.date_range(end="2024-12-31", periods=365 * years, calendar="noleap", use_cftime=True)
    return field("air", days, np.arange(30, -31, -7.5), np.arange(120, 286, 7.5))


def sea_level(years):
    weeks = xr.date_range(end="2024-12-25", periods=52 * years, freq="7D", unit="s")
    return field("ssh", weeks, 20 - 1.5 * np.arange(27), 140 + 4.5 * np.arange(32), 0.97)


def fine_sst(path, years):
    """At a quarter of a degree, written a month at a time: 50 MB a year."""
    axes = {
        "time": np.arange(12 * years),
        "lat": np.arange(89.875, -90, -0.25),
        "lon": np.arange(0.125, 360, 0.25),
    }
    with netCDF4.Dataset(path, "w") as file:
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
        file["time"].units = f"months since {2025 - years}-01-01"
        values, weather = (
            file.createVariable("sst", "f4", tuple(axes), fill_value=False),
            red_noise(720, 1440, memory=0),
        )
        values.units = "K"
        for month in range(12 * years):
            values[month] = 300 + weather * np.float32(np.sin(month / 7))


def _settings(path, _):
    predictor = {"data": "sst.nc", "season": "DJF", "box": [-30, 30, 120, 290]}
    predictand = {"data": "sst.nc", "season": "MAM", "box": [-10, 40, -80, 20]}
    path.write_text(yaml.safe_dump({"predictor": predictor, "predictand": predictand}))


def _hindcast(path, scale):
    past = tw.hindcast("oscillator", indices(46 * scale), start=f"{2025 - 23 * scale}-01")
    tw.data.write(past, path)


def _forecasts(path, scale):
    past = tw.hindcast("linear", indices(46 * scale), start=f"{2025 - 23 * scale}-01", leads=range(9))
    past.forecast.to_dataframe()[["forecast"]].rename({"linear": "mine"}).round(2).to_csv(path)


def _daily(scale):
    days = xr.date_range(end="2024-12-31", periods=365 * 12 * scale, unit="s", name="date")
    return pd.DataFrame(red_noise(len(days), 20), days).add_prefix("s").round(3)


def _links(scale):
    days = xr.date_range(end="2024-12-31", periods=36 * 46 * scale, freq="10D", unit="s", name="date")
    return pd.DataFrame({"link_strength": 2.8 + 0.02 * red_noise(len(days), memory=0.97)}, days)


# Each writes its file at a scale of 1 or 10. A field grows in cells, and a record in years.
MAKERS = {
    "indices.csv": lambda path, scale: indices(46 * scale).to_csv(path),
    "daily.csv": lambda path, scale: _daily(scale).to_csv(path),
    "links.csv": lambda path, scale: _links(scale).to_csv(path),
    "forecasts.csv": _forecasts,
    "hindcast.nc": _hindcast,
    "model.npz": lambda path, scale: tw.fit("blend", indices(46 * scale), out=path),
    "sst.nc": lambda path, scale: sst(60, 5 / scale**0.5).to_netcdf(path),
    "stress.nc": lambda path, scale: (
        (sst(60, 5 / scale**0.5) / 900).rename("taux").assign_attrs(units="Pa").roll(time=7).to_netcdf(path)
    ),
    "fine.nc": lambda path, scale: fine_sst(path, 20 * scale),
    "air.nc": lambda path, scale: air(15 * scale).to_netcdf(path),
    "sea.nc": lambda path, scale: sea_level(35 * scale).to_netcdf(path),
    "settings.yaml": _settings,
}
