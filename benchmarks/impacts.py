"""The skill of rain from forecast indices. The argument ``development`` leaves out the four main regions."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from development import ALL_NOAA, DATA
from guidance import C3S, show

import tradewind as tw
from tradewind import timeline
from tradewind.data.history import as_inputs
from tradewind.evaluate.terciles import rpss, tercile_scores
from tradewind.prepare import Box
from tradewind.teleconnections.impacts.drivers import Drivers
from tradewind.teleconnections.impacts.record import RainRecord, open_rain

GPCP = DATA / "fields/gpcp_v23_precip_2.5deg_197901-201707.nc"
SERIES, LEADS, YEARS = ("nino34", "dmi"), (1, 3), (1996, 2016)  # the years of a season's first month
# Each has its box, its season's first month, and the RPSS of plain ridge regression at those leads.
REGIONS = {
    "East Africa, OND": ((-12, 12, 28, 52), 10, (0.19, 0.12)),
    "Indonesia, ASO": ((-10, 6, 95, 141), 8, (0.35, 0.29)),
    "Southern Africa, DJF": ((-30, -12, 15, 38), 12, (0.12, 0.10)),
    "Northern South America, DJF": ((-5, 12, 282, 310), 12, (0.25, 0.23)),
}
OTHER_REGIONS = {
    "Australia": (-38, -12, 113, 154),
    "South Asia": (8, 30, 68, 92),
    "Southern North America": (20, 38, 243, 280),
    "South-east South America": (-38, -20, 295, 315),
    "West Africa": (4, 18, -18, 15),
    "Europe": (38, 60, -10, 30),
}
# With five years left out, the terciles are those of all the other years. A causal normal is the outlook's.
SCHEMES = {"five years out": (tw.LeaveOneOut(gap=24), (1900, 2100)), "causal": (tw.Causal(), None)}


def hindcasts(history, drivers, box, first_month):
    """Yield each scheme and lead, with the years, odds and observed terciles of the scored seasons."""
    rain = open_rain(GPCP, Box.of(box), None, [])
    season = RainRecord.before(timeline.month_of(2018, first_month), rain, history, SERIES, [0]).seasons[0]
    for name, (scheme, normal_years) in SCHEMES.items():
        for lead in LEADS:
            years, odds, category = replace(season, normal_years=normal_years).hindcast(drivers[lead], scheme)
            years = years - (first_month > 10)
            is_scored = (years >= YEARS[0]) & (years <= YEARS[1])
            yield name, lead, (years[is_scored], odds[:, is_scored], category[is_scored])


def mean_rpss(years, odds, category):
    return np.nanmean(rpss(odds, category, np.ones(odds.shape[-1]))[0])


def reliability(cases):
    """Stated odds and observed frequencies of the two outer terciles, in the bins with 1% of the cases."""
    odds = np.concatenate([odds.reshape(3, 1, -1) for _, odds, _ in cases], axis=-1)
    category = np.concatenate([category.reshape(1, -1) for *_, category in cases], axis=-1)
    scores = tercile_scores(odds, category, np.ones(category.size), np.zeros(1, int), dims=())
    outer = scores.sel(category=["below", "above"])
    share = outer.bin_share.mean("category")
    table = outer[["stated_probability", "observed_frequency"]].weighted(outer.bin_share).mean("category")
    return table.assign(share=share).to_pandas().query("share >= 0.01")


def score(history, drivers, regions):
    """Show the RPSS of each region, as the mean over its seasons, and the reliability of them all."""
    rows, cases = [], {name: [] for name in SCHEMES}
    for region, (box, first_months) in regions.items():
        for first_month in first_months:
            for scheme, lead, case in hindcasts(history, drivers, box, first_month):
                rows.append({"region": region, "scheme": scheme, "lead": lead, "rpss": mean_rpss(*case)})
                cases[scheme].append(case)
    table = pd.DataFrame(rows).pivot_table("rpss", "region", ["scheme", "lead"], sort=False)
    table.loc["Mean"] = table.mean()
    show("RPSS", table)
    for scheme, own in cases.items():
        show(f"Reliability, {scheme}", reliability(own))


if __name__ == "__main__":
    if not GPCP.exists():
        sys.exit(f"GPCP is not in {DATA}. Set TRADEWIND_TEST_DATA.")
    history = as_inputs(ALL_NOAA)[0]
    past = {
        series: tw.hindcast("blend", ALL_NOAA, series, start="1993-01", guidance=C3S, leads=LEADS).members[0]
        for series in SERIES
    }
    drivers = {lead: Drivers.of(past, history, lead, seed=0) for lead in LEADS}
    score(history, drivers, {name: (box, (3, 6, 9, 12)) for name, box in OTHER_REGIONS.items()})
    if sys.argv[1:] != ["development"]:
        score(history, drivers, {name: (box, [month]) for name, (box, month, _) in REGIONS.items()})
        show("Plain ridge, five years out", pd.DataFrame({k: v[2] for k, v in REGIONS.items()}, LEADS).T)
