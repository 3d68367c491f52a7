"""The skill of Zebiak–Cane as a forecaster.

With the argument ``development``, only starts before 2002 are scored. With ``test``, only the later ones are.
"""

import sys
import time

import pandas as pd
from development import DATA

import tradewind as tw
from tradewind.data.history import as_inputs
from tradewind.models import Blend, ZebiakCane

SST, SEA_LEVEL, WINDS = (
    DATA / "fields" / name
    for name in (
        "ersstv5_sst_2deg_185401-202012.nc",
        "godas_ssh_1deg_198001-202012.nc",
        "NCEP_wind10m_5x5.nc",
    )
)
PLUME, ONI = DATA / "operational/iri/enso_plumes.json", DATA / "indices/cpc/vintages/oni.ascii.2026-07.txt"
LEADS = range(9)
PUBLISHED = tw.zebiak_cane.Settings()._asdict()


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def development():
    """Each way to start, each choice of data, and the blend, from the starts of 1990–2001."""
    split = tw.timeline.parse_month("2002-01")
    everything = as_inputs([SST, SEA_LEVEL, WINDS], before=split, with_maps=True)[0].before(split)
    ocean = everything.only([name for name in everything if name not in ("u_map", "v_map")])
    published = {name: value for name, value in PUBLISHED.items() if hasattr(ZebiakCane, name)}
    cases = {
        "nudging": (ZebiakCane("nudging"), ocean),
        "variational": (ZebiakCane("variational"), ocean),
        "no tendency errors": (ZebiakCane("nudging", error_learning=(0, 0)), ocean),
        "full size": (ZebiakCane("nudging", scale=1), ocean),
        "full size, settings of 1987": (ZebiakCane("nudging", scale=1, **published), ocean),
        "with winds": (ZebiakCane("nudging"), everything),
        "SST alone": (ZebiakCane("nudging"), ocean.only(["nino34", "sst_map"])),
        "persistence": ("persistence", ocean),
        "blend": (Blend(), ocean),
        "blend with zebiak-cane": (Blend((*Blend().parts, ZebiakCane("nudging"))), ocean),
    }
    period, truth = {"start": "1990-01", "end": "2001-12", "leads": LEADS}, ocean.only(["nino34"])
    pasts = [tw.hindcast({name: model}, data, **period) for name, (model, data) in cases.items()]
    skill = tw.verify(pasts, truth, resamples=0).sel(model=list(cases))
    means = skill[["correlation", "rmse", "crps", "coverage_80"]].mean("lead").to_pandas()
    show("Means over leads 0–8", means.join(skill.correlation.sel(lead=[0, 3, 6]).to_pandas()))
    years = tw.timeline.decimal_year(tw.timeline.months_of(pasts[0].init.values))
    milder = [each.isel(init=(years < 1996.75) | (years >= 1998.5)) for each in pasts[:2]]
    show("Without 1997–98", tw.verify(milder, truth, resamples=0).correlation.mean("lead").to_pandas())
    for pair in (("variational", "nudging"), ("blend with zebiak-cane", "blend")):
        show(
            " minus ".join(pair),
            tw.compare(pasts, truth, *pair).sel(score=["correlation", "crps"]).to_pandas(),
        )


def test():
    """Against Lamont's own model, on the issues of IRI's plume that have it."""
    began = time.process_time()
    past = tw.hindcast("zebiak-cane", [SST, SEA_LEVEL], start="2002-02", end="2020-12").sel(lead=LEADS)
    print(f"The hindcast took {time.process_time() - began:.0f} CPU seconds.")
    board = tw.leaderboard([past, PLUME], [SST, ONI], target="oni").isel(archive=0)
    lamont = board.sel(model="LDEO")
    ours = lamont.correlation - lamont.correlation_difference
    by_lead = pd.DataFrame({"zebiak-cane": ours.to_series(), "LDEO": lamont.correlation.to_series()}).T
    show(f"Correlation on {lamont.starts.item()} issues", by_lead.assign(mean=by_lead.mean(axis=1)))
    for score in ("correlation", "rmse"):
        columns = [f"mean_{score}{end}" for end in ("", "_difference", "_difference_low", "_difference_high")]
        show(
            f"LDEO's {score}, and that minus ours", pd.Series({name: lamont[name].item() for name in columns})
        )
    own = tw.verify(past, [SST, ONI], target="oni", resamples=0)
    show("From every start", own[["correlation", "rmse", "bias", "coverage_80"]].mean("lead").to_pandas())


if __name__ == "__main__":
    if not SST.exists():
        sys.exit(f"The fields are not in {DATA}. Set TRADEWIND_TEST_DATA.")
    for part in (development, test):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
