"""What the dynamical models add. With the argument ``development``, only starts before 2002 are scored."""

import sys

import numpy as np
import pandas as pd
import xarray as xr
from development import ALL_NOAA, DATA

import tradewind as tw

C3S = [DATA / f"guidance/{name}.nc" for name in ("seas5", "cfsv2", "cmcc", "dwd")]
IRI, NMME = DATA / "operational/iri", DATA / "operational/nmme/nmme_n34a_GMSTa_199106-202606.nc"
PLUME, CESM = IRI / "enso_plumes.json", DATA / "operational/cesm/CESM_fc_dmi.nc"
# The ONI only scores the forecasts, since its base periods use later data.
TRUTH = [*ALL_NOAA, DATA / "indices/cpc/vintages/oni.ascii.2026-07.txt"]
TEST = {"start": "2002-02", "end": "2024-09"}


def hindcasts(cases, data=ALL_NOAA, target="nino34", **options):
    """The blend with each case's guidance, under that case's name."""
    return [
        tw.hindcast({name: "blend"}, data, target, guidance=guidance, **options)
        for name, guidance in cases.items()
    ]


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}")


def another_years(path):
    """The same forecasts, issued five years later than they were."""
    forecasts = xr.load_dataset(path)
    return forecasts.assign_coords(init=forecasts.indexes["init"] + pd.DateOffset(years=5))


def development():
    """The RMSE with guidance over that without, at leads 0–8. Nine years are too few for a causal test."""
    data = tw.read(ALL_NOAA).sel(time=slice("2002-10"))
    short = {"data": data, "start": "1993-01", "scheme": tw.LeaveOneOut(gap=0)}
    long = {"data": data[["dmi"]], "start": "1950-01", "target": "dmi"}
    ratios = {}
    for name, guidance, months, options in (
        ("four models", C3S, range(1, 13), short),
        ("four models, dipole", C3S, range(1, 13), short | {"target": "dmi"}),
        ("four models, Niño 1+2", C3S, range(1, 13), short | {"target": "nino12"}),
        ("NMME in June", NMME, [6], short),
        ("CESM, dipole", CESM, [1, 4, 7, 10], long),
    ):
        pair = hindcasts({"with": guidance, "without": None}, end="2001-12", leads=range(9), **options)
        pair = [each.sel(init=each.init.dt.month.isin(months)) for each in pair]
        rmse = tw.verify(pair, data, resamples=0).rmse
        ratios[name] = (rmse.sel(model="with") / rmse.sel(model="without")).to_series()
    show("RMSE with guidance over that without", pd.DataFrame(ratios).T)


def el_nino():
    cases = {"four models": C3S, "and the plume": [*C3S, PLUME], "SEAS5": C3S[0], "none": None}
    pasts = hindcasts(cases | {"another year's": [another_years(path) for path in C3S]}, **TEST)
    archives = [PLUME, IRI / "enso_iri_prob.json", IRI / "enso_cpc_prob.json"]
    skill = tw.verify(pasts, TRUTH, target="oni", resamples=0)
    for score in ("correlation", "rmse"):
        show(score, skill[score].to_pandas().assign(mean=skill[score].sel(lead=slice(8)).mean("lead")))
    show("80% range", skill.coverage_80.groupby_bins("lead", [-1, 2, 5, 8, 18]).mean().to_pandas())
    for past in pasts[:2]:
        for archive in archives:
            board = tw.leaderboard([past.sel(lead=slice(8)), archive], TRUTH, target="oni").isel(archive=0)
            score = "correlation" if archive == PLUME else "rpss"
            rows = board.sel(model=[name for name in board.model.values if name.startswith(("IRI", "CPC p"))])
            columns = [
                f"mean_{score}{suffix}"
                for suffix in ("", "_difference", "_difference_low", "_difference_high")
            ]
            show(
                f"{past.model.item()}: {score}", rows[[*columns, "starts"]].to_pandas()[[*columns, "starts"]]
            )
            show("by lead", rows[f"{score}_difference"].to_pandas())


def related_indices():
    for target, data in (
        ("dmi", ALL_NOAA),
        ("nino12", ALL_NOAA),
        ("rnino34", [DATA / "indices/cpc/Rnino34.ascii.txt", *ALL_NOAA]),
    ):
        pair = hindcasts({"four models": C3S, "none": None}, data, target, **TEST)
        correlation = tw.verify(pair, data, resamples=0).correlation.to_pandas().loc[["four models", "none"]]
        show(
            target,
            correlation.assign(
                **{"0–3": correlation.iloc[:, :4].mean(axis=1), "0–8": correlation.iloc[:, :9].mean(axis=1)}
            ),
        )
        gain = tw.compare([each.sel(lead=np.arange(4)) for each in pair], data, "four models", "none")
        show("gain at leads 0–3", gain.sel(score=["correlation"]).to_pandas())


if __name__ == "__main__":
    if not C3S[0].exists():
        sys.exit(f"The dynamical models' forecasts are not in {DATA}. Set TRADEWIND_TEST_DATA.")
    development()
    if sys.argv[1:] != ["development"]:
        el_nino()
        related_indices()
