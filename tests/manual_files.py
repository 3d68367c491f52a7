"""Small made-up files, under the names that the manual's shell examples use."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from synthetic import (
    autoregression,
    cpc_monthly,
    dynamical_forecasts,
    monthly,
    on_the_papers_nodes,
    rotation,
    weather,
)

import tradewind as tw

EXAMPLES = Path(__file__).parents[1] / "examples"


def write_all(folder, sample):
    """Fill the folder. Its subfolder ``mirror`` stands in for the providers."""
    shutil.copytree(EXAMPLES, folder / "examples")
    shutil.copy(EXAMPLES / "own_model.py", folder)
    _write_indices(folder, sample)
    _write_fields(folder, sample)
    _write_precursors(folder)
    _write_forecasts(folder, sample)


def _in_mirror(folder, name):
    path = folder / "mirror" / tw.data.CATALOGUE[name].file
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_indices(folder, sample):
    recent = sample.sel(time=slice("1990", "2008")).to_dataframe()
    recent.nino34.to_csv(folder / "nino34.csv")
    recent.wwv.to_excel(folder / "wwv.xlsx")

    _in_mirror(folder, "rnino34").write_text(cpc_monthly(sample.nino34.to_series()))
    for name in ("nino34", "wwv"):
        recent[name].to_csv(_in_mirror(folder, name))

    swings = autoregression(rotation(), 900)[0]
    oni = monthly("1950-01", oni=swings / swings.std()).oni.to_series()
    for path in (folder / "oni.ascii.txt", _in_mirror(folder, "oni")):
        oni.to_csv(path)


def _field(nino34, name, units, mean, scale):
    """A global field that follows Niño 3.4, with weather."""
    coords = {"time": nino34.time, "lat": np.arange(-75.0, 76, 10), "lon": np.arange(0.0, 360, 10)}
    noise = weather(*map(len, coords.values()), memory=0.5, seed=len(name))
    values = mean + scale * (nino34.values[:, None, None] + noise)
    return xr.DataArray(values.astype("float32"), coords, name=name, attrs={"units": units})


def _write_fields(folder, sample):
    sst = _field(sample.nino34, "sst", "degC", 26, 0.5)
    sst.to_netcdf(folder / "sst.nc")
    sst.sel(time=slice("1991", "2008")).to_netcdf(folder / "sst.mnmean.nc")
    (folder / "cmip6/CESM2").mkdir(parents=True)
    sst.rename("tos").to_netcdf(folder / "cmip6/CESM2/tos.nc")
    _field(sample.nino34, "precip", "mm/day", 4, 0.5).clip(0).to_netcdf(_in_mirror(folder, "gpcp"))
    _field(sample.nino34, "taux", "N m-2", 0, 0.001).to_netcdf(folder / "taux.nc")


def _write_precursors(folder):
    dates = pd.date_range("1950-01-01", "2024-12-31", freq="10D", name="time")
    links = pd.Series(2.8 + 0.05 * weather(len(dates)), dates, name="link_strength")
    links.to_xarray().to_netcdf(folder / "links.nc")
    year_ends = pd.date_range("1979", "2024-12-31", freq="YE", name="time")
    entropy = pd.Series(1.3 + 0.1 * weather(len(year_ends)), year_ends, name="entropy")
    entropy.to_xarray().to_netcdf(folder / "entropy.nc")

    air = on_the_papers_nodes(weather(4 * 365, 207), start="2023-01-01")
    for year, days in air.groupby("time.year"):
        days.to_netcdf(folder / f"air.sig995.{year}.nc")
    weeks = pd.date_range("1990-01-03", "2008-12-31", freq="7D")
    coords = {"time": weeks, "lat": np.arange(-20.0, 21, 10), "lon": np.arange(140.0, 281, 20)}
    xr.DataArray(weather(len(weeks), 5, 8), coords, name="sla").to_netcdf(folder / "sea_level.nc")


def _write_forecasts(folder, sample):
    relative = sample[["nino34"]].rename(nino34="rnino34")
    tw.outlook(relative, as_of="2020-01", model="persistence", out=folder / "outlook-2020-01")
    past = tw.hindcast("damped-persistence", sample, start="2004-01", end="2009-01")
    tw.write_scorecard(past, sample, folder / "hindcast", keep_hindcast=True)
    shutil.copytree(folder / "hindcast", folder / "other")

    dynamical_forecasts(sample.nino34).to_netcdf(folder / "seas5.nc")
    years = range(2004, 2009)
    (folder / "mine.csv").write_text(
        "\n".join(["init,lead,forecast", *(f"{year}-01,1,0.2" for year in years)])
    )
    plume = {"models": [{"model": "A model", "type": "Dynamical", "data": [0.3] * 9}]}
    odds = {"probabilities": [{"season": "JFM", "lanina": 30, "neutral": 40, "elnino": 30}]}
    for name, issue in {"enso_plumes.json": plume, "enso_cpc_prob.json": odds}.items():
        issues = [{"year": year, "months": [{"month": 0, **issue}]} for year in years]
        (folder / name).write_text(json.dumps({"years": issues}))
