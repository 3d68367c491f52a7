"""Made-up inputs of the usual size and of ten times that. No setting was tuned to any of them."""

import re
import shutil
from functools import partial

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr
import yaml
from scipy.ndimage import gaussian_filter, zoom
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


def pacific():
    """SST, and a sea level whose tilt leads it."""
    warmth = sst(45, 5).sel(lat=slice(-25, 25))
    tilt = (
        swing(45)[4:-4, None, None]
        * np.exp(-((warmth.lat.values[:, None] / 8) ** 2))
        * (warmth.lon.values - 200)
        / 900
    )
    level = 0.01 * red_noise(*warmth.shape, seed=2) + tilt
    return xr.Dataset({"sst": warmth, "ssh": warmth.copy(data=level.astype("f4")).assign_attrs(units="m")})


def wetness(side):
    """Smooth patterns on a square grid, for each month of 46 years. El Niño drives part of them."""
    patterns = gaussian_filter(red_noise(12 * 46, 40, 40, memory=0.5, seed=3), (0, 4, 4))
    patterns = patterns / patterns.std() + swing(46)[8:, None, None] * np.linspace(-0.4, 0.8, 40, dtype="f4")
    axes = {"time": months(46), "lat": np.linspace(-12, 4, side), "lon": np.linspace(28, 44, side)}
    return xr.DataArray(zoom(patterns.astype("f4"), (1, side / 40, side / 40), order=1), axes)


def rain(side, seed=0):
    """Skewed rain, which is dry in the north-east."""
    signal = wetness(side)
    normal = 4 * (1 - np.linspace(0, 0.99, side, dtype="f4")[:, None] * np.linspace(0, 1, side, dtype="f4"))
    weather = np.random.default_rng(seed).standard_gamma(3, signal.shape, "f4") / 3
    return (np.exp(0.3 * signal) * normal * weather).rename("precip").assign_attrs(units="mm/day")


def _model_rain(seed, path, _):
    """A dynamical model's October–December, from each September."""
    monthly = rain(40, seed).sel(time=slice("1987", None))
    season = monthly.rolling(time=3, center=True).mean()[10::12]
    season.assign_attrs(units="mm/day", window=3).to_netcdf(path)


def _gauges(path, scale):
    """A row for each station and year, with a twentieth of the months missing."""
    random, grid = np.random.default_rng(4), rain(50).sel(time=slice("2023"))
    chosen = grid.stack(station=["lat", "lon"])[:, random.permutation(2500)[: 200 * scale]]
    amounts = np.where(random.random(chosen.shape) < 0.05, np.nan, 30 * chosen.values).round()
    rows = [
        (f"Gauge {k}", *np.round(place, 2), year)
        for k, place in enumerate(chosen.station.values)
        for year in range(1979, 2024)
    ]
    index = pd.MultiIndex.from_tuples(rows, names=["station", "lat", "lon", "year"])
    pd.DataFrame(amounts.T.reshape(-1, 12), index, months(1).strftime("%b")).to_csv(path)


def _rain_settings(path, scale):
    predictors = [{"data": f"{name}.nc", "season": "OND"} for name in "abc"]
    _write_settings(path, scale, predictors=predictors, predictand={"data": "rainfall.nc", "season": "OND"})


def _gauge_settings(path, scale):
    predictor = {"data": "usual.csv", "variable": ["nino34", "dmi"], "season": [7, 8]}
    predictand = {"data": "gauges.csv", "season": "OND", "combine": "sum", "units": "mm"}
    _write_settings(
        path, scale, predictor=predictor, predictand=predictand, targets={"West": [-12, 4, 28, 36]}
    )


def _rain_result(path, scale):
    """Both the saved model and the hindcast's terciles."""
    make_those_in("rain.yaml", path.parent, scale)
    if not (folder := path.with_name("issued")).exists():
        tw.teleconnect(path.with_name("rain.yaml"), out=folder)
    shutil.copy(folder / "model.npz", path.with_name("rain.npz"))
    shutil.copy(folder / "hindcast.nc", path.with_name("terciles.nc"))


def _centres(path, scale):
    """Dynamical models' Niño 3.4 and dipole, with ten members that drift and err more with each month."""
    path.mkdir()
    truth = indices(46)[["nino34", "dmi"]].loc["1993":].to_xarray().rename(time="init")
    future = xr.concat([truth.shift(init=-lead) for lead in range(6)], "lead").fillna(0)
    for model in range(4 * scale):
        shared, own = (
            red_noise(6, truth.sizes["init"], count, memory=1, seed=100 * model + count) for count in (1, 10)
        )
        errors = 0.12 * (shared + own) + 0.03 * (model % 5 - 2) * np.arange(6)[:, None, None]
        members = future + xr.DataArray(errors, dims=("lead", "init", "member"))
        members.assign_coords(lead=np.arange(6)).assign_attrs(title=f"Model {model}").to_netcdf(
            path / f"model{model}.nc"
        )


def _write_settings(path, scale, **settings):
    path.write_text(text := yaml.safe_dump(settings))
    make_those_in(text, path.parent, scale)


def _settings(path, scale):
    predictor = {"data": "sst.nc", "season": "DJF", "box": [-30, 30, 120, 290]}
    predictand = {"data": "sst.nc", "season": "MAM", "box": [-10, 40, -80, 20]}
    _write_settings(path, scale, predictor=predictor, predictand=predictand)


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
    "usual.csv": lambda path, _: indices(46).to_csv(path),
    "two.csv": lambda path, _: indices(46)[["nino34", "wwv"]].to_csv(path),
    "centres": _centres,
    "pacific.nc": lambda path, _: pacific().to_netcdf(path),
    "control.nc": lambda path, _: tw.simulate(60, noise=True, drag=0.85, out=path).close(),
    "rainfall.nc": lambda path, scale: (
        rain(round((5000 * scale) ** 0.5)).sel(time=slice("2023")).to_netcdf(path)
    ),
    **{f"{name}.nc": partial(_model_rain, seed) for seed, name in enumerate("abc", 1)},
    "gauges.csv": _gauges,
    "rain.yaml": _rain_settings,
    "gauges.yaml": _gauge_settings,
    "rain.npz": _rain_result,
    "terciles.nc": _rain_result,
}


def make_those_in(text, folder, scale):
    """Write the inputs that a command or a settings file names, unless the folder has them."""
    for name in re.findall(r"[\w.]+", text):
        if name in MAKERS and not (folder / name).exists():
            MAKERS[name](folder / name, scale)
