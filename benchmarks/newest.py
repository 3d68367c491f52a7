"""What it costs when an index's file stops one to five months early, and whether the stated error is right.

With the argument ``development``, only starts before 2002 are scored. With ``blend``, the forecasts are the
blend's and not the oscillator's, from fewer starts.
"""

import sys

import numpy as np
import pandas as pd
from development import DATA

import tradewind as tw
from tradewind.data.products import Products, read_products
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import Probabilistic
from tradewind.models.registry import as_model
from tradewind.prepare import sisters
from tradewind.workflows.outlook.start import find_start

RELATIVE, NINO34, NINO12, DIPOLE, ONI, RONI, HEAT, *WEEKLY = (
    DATA / "indices" / file
    for file in (
        "cpc/Rnino34.ascii.txt", "psl/nina34.anom.data", "psl/nina1.anom.data", "psl/dmi.had.long.data",
        "cpc/oni.ascii.txt", "cpc/RONI.ascii.txt", "compiled/wwv_monthly.csv",
        "cpc/wksst9120.for", "cpc/rel_wksst9120.txt",
    )
)  # fmt: skip
FIELD = DATA / "fields/ersstv5_sst_2deg_185401-202012.nc"
# The seasonal files are from ERSSTv6, and the monthly ones from ERSSTv5, so none repeats its target.
CASES = {
    "rnino34 from weekly values": ("rnino34", RELATIVE, WEEKLY),
    "rnino34 from RONI and the ONI": ("rnino34", RELATIVE, [RONI, ONI]),
    "rnino34 from both": ("rnino34", RELATIVE, [*WEEKLY, RONI, ONI]),
    "rnino34 from nino34": ("rnino34", RELATIVE, [NINO34]),
    "nino34 from weekly values": ("nino34", NINO34, WEEKLY),
    "oni from weekly values": ("oni", ONI, WEEKLY),
    "nino12 from weekly values": ("nino12", NINO12, WEEKLY),
    "dmi from the field": ("dmi", DIPOLE, [FIELD]),
}
MONTHS_LATE, LEADS = range(1, 6), (0, 1, 2)
Z_80 = 1.2816


def sisters_in(files, name):
    found = [read_products(file, before=tw.timeline.month_of(1991)).inputs for file in files]
    return [each[other] for each in found for other in each.indices if sisters.are_related(name, other)]


def estimates(name, file, others, inits):
    """The error of the estimate of the month before each start, and the error that was stated."""
    index = read_products(file).inputs.only([name])
    records, truth = [tw.Inputs({each.name: each}) for each in sisters_in(others, name)], index.table([name])
    for init in inits[inits <= min(each.end for each in [index, *records])]:
        for late in MONTHS_LATE:
            frozen = index.before(init - late).before(init)
            found = sisters.estimate(frozen, [each.before(init) for each in records])
            if found is None or found.months[-1] < init - 1:
                yield late, np.nan, np.nan
            else:
                yield late, found.values[-1] - truth.at(found.months)[-1, 0], found.errors[-1]


def score_estimates(rows):
    table = pd.DataFrame(rows, columns=["months late", "error", "stated"])
    made = table.dropna().assign(covered=lambda each: each.error.abs() < Z_80 * each.stated)
    groups = made.groupby("months late")
    return pd.DataFrame(
        {
            "starts": table.groupby("months late").size(),
            "estimated": groups.size(),
            "rmse": groups.error.agg(root_mean_square),
            "stated": groups.stated.agg(root_mean_square),
            "coverage_80": groups.covered.mean(),
        }
    )


def forecasts(model, inits):
    """Forecasts of the same seasons of RONI, with Niño 3.4's relative index on time or frozen."""
    data, others = read_products([RELATIVE, HEAT]).inputs, sisters_in(WEEKLY, "rnino34")
    task = tw.Task(("rnino34",), tuple(range(LEADS[-1] + MONTHS_LATE[-1] + 1)), members=200)

    def errors(forecast, init):
        truth, leads = task.observed(data, np.array([init]))[0, 0], np.add(LEADS, init - forecast.inits[0])
        low, high = np.quantile(forecast.members[0, 0, leads], [0.1, 0.9], axis=-1)
        truth = truth[list(LEADS)]
        return zip(LEADS, forecast.mean[0, 0, leads] - truth, (low <= truth) & (truth <= high), strict=True)

    for init in inits:
        history = data.before(init)
        cases = {("on time", 0): Probabilistic(model, history, task).predict(history)}
        for late in MONTHS_LATE:
            earlier = data.before(init - late)
            frozen = history.with_series({"rnino34": earlier["rnino34"]})
            start = find_start(Products(frozen, others), ["rnino34"], init)
            forecast = Probabilistic(model, start.observed, task).predict(start.history)
            cases["estimated", late], cases["estimated, not widened", late] = (
                start.widened(forecast),
                forecast,
            )
            cases["earlier start", late] = Probabilistic(model, earlier, task).predict(earlier)
        yield from ((*case, *row) for case, forecast in cases.items() for row in errors(forecast, init))


def score_forecasts(rows):
    table = pd.DataFrame(rows, columns=["case", "months late", "lead", "error", "covered"])
    scores = table.groupby(["case", "months late", "lead"]).agg(
        rmse=("error", root_mean_square), coverage_80=("covered", "mean")
    )
    return scores.unstack("lead")


def root_mean_square(values):
    return np.sqrt(np.mean(values**2))


def main(arguments):
    first, stop = (1993, 2002) if "development" in arguments else (2002, 2025)
    inits = np.arange(tw.timeline.month_of(first), tw.timeline.month_of(stop))
    if "blend" in arguments:
        model, inits = "blend", inits[::5]  # which goes through the calendar months
    else:
        model = "oscillator"
        for title, case in CASES.items():
            print(f"\n{title}\n{score_estimates(estimates(*case, inits)).round(3).to_string()}", flush=True)
    with invoke.fit_cache():
        scores = score_forecasts(forecasts(as_model(model), inits))
    print(f"\nRONI by the {model}, {len(inits)} starts\n{scores.round(3).to_string()}")


if __name__ == "__main__":
    main(sys.argv[1:])
