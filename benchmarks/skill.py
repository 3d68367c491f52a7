"""Skill beside XRO's: causal, refitted yearly, on the same starts."""

import pandas as pd
import xarray as xr
from development import CMIP6, NOAA
from peers import xro_hindcast

import tradewind as tw

LEADS = [0, 3, 6, 9, 12, 15, 18]
SCORES = ["correlation", "rmse", "crps", "coverage_80"]


def both(data, start, models="blend"):
    """Ours, XRO without noise, and the mean of 100 XRO members."""
    noisy = xro_hindcast(data, start).assign_coords(model=["xro-100"])
    return [tw.hindcast(models, data, start=start), xro_hindcast(data, start, members=1), noisy]


def means(skill):
    return skill[SCORES].mean("lead").to_pandas()[SCORES]


def report_pairs(forecasts, data):
    for rival in ("xro", "xro-100"):
        paired = tw.compare(forecasts, data, "blend", rival).sel(score=SCORES[:3])
        print(f"\nblend less {rival}, mean over leads 0–18\n{paired.to_pandas().round(3)}")


def on_the_sample():
    data = tw.read("sample")
    forecasts = both(data, "2002-01", ["blend", "oscillator", "reservoir"])
    skill = tw.verify(forecasts, data)
    print(forecasts[0].attrs["notes"])
    for score in SCORES:
        table = skill[score].to_pandas()
        print(f"\n{score}\n{table[LEADS].assign(mean=table.mean(axis=1)).round(3)}")
    report_pairs(forecasts, data)
    runs = [tw.hindcast("blend", data, start="2002-01", seed=seed) for seed in range(10)]
    seeds = pd.DataFrame([means(tw.verify(run, data, resamples=0)).loc["blend"] for run in runs])
    print(f"\nblend over ten seeds\n{seeds.agg(['min', 'mean', 'max']).round(3)}")


def on_the_providers_files():
    """Not detrended by anyone. XRO needs complete series, so both get the same ones, from 1982."""
    data = tw.read(NOAA)[["nino34", "wwv", "wwv_w", "u850_w", "u850_c", "dmi"]].sel(
        time=slice("1982", "2025")
    )
    data["wwv"], data["wwv_w"] = data.wwv / 1e14, data.wwv_w / 1e14
    forecasts = both(data, "2002-01")
    print(f"\nNOAA's files\n{means(tw.verify(forecasts, data)).round(3)}")
    report_pairs(forecasts, data)


def on_simulations():
    """Runs and years that played no part in choosing the settings."""
    runs = tw.read(CMIP6)[["nino34", "Hm", "Hw"]].sel(time=slice("1965", None))
    skills = []
    for number in range(1, 48, 6):
        data = runs.isel(model=number, drop=True)
        skills.append(tw.verify(both(data, "1988-01"), data, resamples=0))
    skill = xr.concat(skills, "run")
    wins = skill.rmse.mean("lead").sel(model="blend") < skill.rmse.mean("lead").sel(model="xro")
    print(f"\nCMIP6 medians; blend wins {int(wins.sum())} of 8\n{means(skill.median('run')).round(3)}")


if __name__ == "__main__":
    on_the_sample()
    if CMIP6.exists():
        on_the_providers_files()
        on_simulations()
