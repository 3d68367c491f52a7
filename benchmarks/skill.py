"""Skill beside XRO's: causal, refitted yearly, on the same starts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from development import ALL_NOAA, CMIP6, DATA, NOAA
from peers import xro_hindcast

import tradewind as tw

LEADS = [0, 3, 6, 9, 12, 15, 18]
SCORES = ["correlation", "rmse", "crps", "coverage_80"]


def both(data, start, models="blend", target="nino34"):
    """Ours, XRO without noise, and the mean of 100 XRO members."""
    noisy = xro_hindcast(data, start, target=target).assign_coords(model=["xro-100"])
    return [tw.hindcast(models, data, target, start=start), xro_hindcast(data, start, 1, target), noisy]


def means(skill):
    return skill[SCORES].mean("lead").to_pandas()[SCORES]


def report_pairs(forecasts, data, first=0, last=18):
    forecasts = [each.sel(lead=slice(first, last)) for each in forecasts]
    print(f"\nleads {first}–{last}\n{means(tw.verify(forecasts, data, resamples=0)).round(3)}")
    for rival in ("xro", "xro-100"):
        paired = tw.compare(forecasts, data, "blend", rival).sel(score=SCORES[:3])
        print(f"blend less {rival}\n{paired.to_pandas().round(3)}")


def on_the_sample():
    data = tw.read("sample")
    forecasts = both(data, "2002-01", ["blend", "oscillator", "reservoir"])
    skill = tw.verify(forecasts, data)
    print(forecasts[0].attrs["notes"])
    for score in SCORES:
        table = skill[score].to_pandas()
        print(f"\n{score}\n{table[LEADS].assign(mean=table.mean(axis=1)).round(3)}")
    shortfall = (skill.correlation.sel(model="blend") - skill.correlation.sel(model="xro")).min()
    bands = skill.coverage_80.sel(model="blend").groupby_bins("lead", [-1, 5, 11, 18]).mean()
    print(f"\nworst lead against xro {shortfall:+.3f}; coverage at 0–5, 6–11, 12–18: {bands.values.round(3)}")
    report_pairs(forecasts, data)
    report_pairs(forecasts, data, 6)
    runs = [tw.hindcast("blend", data, start="2002-01", seed=seed) for seed in range(10)]
    seeds = pd.DataFrame([means(tw.verify(run, data, resamples=0)).loc["blend"] for run in runs])
    print(f"\nblend over ten seeds\n{seeds.agg(['min', 'mean', 'max']).round(3)}")
    print("\nThe dipole")
    report_pairs(both(data, "2002-01", target="dmi"), data, 0, 9)


def without_bundled_data():
    data, blend = tw.read("sample"), tw.models.Blend((tw.models.Oscillator(), tw.models.Reservoir()))
    skill = tw.verify(tw.hindcast(blend, data, start="2002-01"), data, resamples=0)
    print(f"\nWithout the early record and the prior\n{means(skill).round(3)}")


@dataclass
class Late:
    """A model whose predictors all stop so many months before each start."""

    model: object
    months: int

    def fit(self, history, task):
        return Late(self.model.fit(history, task), self.months)

    def predict(self, history):
        earlier = history.before(history.end - self.months)
        return self.model.predict(tw.Inputs({**earlier, "nino34": history["nino34"]}))


def with_late_and_short_predictors():
    data = tw.read("sample")
    models = {f"{months} months late": Late(tw.models.Blend(), months) for months in (0, 3, 6, 12)}
    print(means(tw.verify(tw.hindcast(models, data, start="2002-01"), data, resamples=0)).round(3))
    noise = xr.DataArray(np.random.default_rng(0).normal(size=data.sizes["time"]), data.coords)
    for label, own in {
        "alone": data,
        "noise": data.assign(noise=noise.sel(time=slice("1997", None))),
    }.items():
        skill = tw.verify(tw.hindcast("blend", own, start="2013-01"), data, resamples=0)
        print(f"From 2013, {label}: {means(skill).loc['blend'].round(3).to_dict()}")


def against_the_plume():
    """The ONI only scores the forecasts, since its base periods use later data."""
    past = tw.hindcast("blend", ALL_NOAA, start="2002-02", end="2024-09", leads=range(9))
    truth = [*ALL_NOAA, DATA / "indices/cpc/vintages/oni.ascii.2026-07.txt"]
    board = tw.leaderboard([past, DATA / "operational/iri/enso_plumes.json"], truth, target="oni")
    board = board.isel(archive=0).sel(model=["blend", "IRI mean", "IRI statistical mean"])
    for name in ("correlation", "rmse", "correlation_difference_low", "correlation_difference_high"):
        print(f"\n{name}\n{board[name].to_pandas().assign(mean=board[f'mean_{name}']).round(3).to_string()}")
    few = [DATA / "indices/cpc/ersst5.nino.mth.91-20.ascii", DATA / "indices/compiled/wwv_monthly.csv"]
    for label, own in {
        "From 2010": past.sel(init=slice("2010", None)),
        "With only the Niño regions and heat content": tw.hindcast(
            "blend", few, start="2002-02", end="2024-09", leads=range(9)
        ),
    }.items():
        board = tw.leaderboard([own, DATA / "operational/iri/enso_plumes.json"], truth, target="oni")
        means = board["mean_correlation"].isel(archive=0).sel(model=["blend", "IRI statistical mean"])
        print(f"\n{label}\n{means.to_pandas().round(3).to_string()}")


def on_the_providers_files():
    """Not detrended by anyone. XRO needs complete series, so both get the same ones, from 1982."""
    data = tw.read(NOAA)[["nino34", "wwv", "wwv_w", "u850_w", "u850_c", "dmi"]].sel(
        time=slice("1982", "2025")
    )
    data["wwv"], data["wwv_w"] = data.wwv / 1e14, data.wwv_w / 1e14
    forecasts = both(data, "2002-01")
    print("\nNOAA's files")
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
    without_bundled_data()
    with_late_and_short_predictors()
    if CMIP6.exists():
        on_the_providers_files()
        against_the_plume()
        on_simulations()
