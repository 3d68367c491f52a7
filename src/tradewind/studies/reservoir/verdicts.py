"""The claims of Guardamagna, Wieners and Dijkstra, each with the rule that decides it."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.report import Summary
from tradewind.studies.claims import Claim, judged
from tradewind.studies.reservoir.protocol import (
    BEST_SETUPS,
    PERTURBATION_SIZE,
    RESERVOIRS,
    SUBCRITICAL,
    SUPERCRITICAL,
    in_season,
)

TOLERANCE = 0.07  # in correlation, or in error over the standard deviation
MAJORITY = 2 / 3  # the share of starts that makes a preference
SHORT_LEADS, LONG_LEADS = [3, 6], [9, 12, 15, 18]


def claims(results: Summary) -> list[Claim]:
    """Every claim, in the order of the paper's argument."""
    dataset = results["dataset"]
    spring, autumn = in_season(dataset, "MAM"), in_season(dataset, "SON")
    return [
        *variability(dataset),
        *skill(dataset["correlation"]),
        *spring_barrier(dataset["mae"]),
        *sensitivity(spring["growth"]),
        *seasonal_sensitivity(spring["growth"], autumn["growth"]),
        optimality(dataset["growth"], dataset["random_growth"]),
        *sst_part(spring["sst"]),
        *signs_by_phase(spring),
    ]


def variability(results: xr.Dataset) -> Iterator[Claim]:
    """From the Zebiak–Cane runs themselves."""
    std = results["test_std"]
    claim = (
        "Fig. 1: Niño3's standard deviation in the test years, in both regimes (within 20%; the noise "
        "was calibrated to this)"
    )
    yield judged(claim, "0.24, 0.47 K", f"{_listed(std)} K", (abs(std / [0.24, 0.47] - 1) <= 0.2).all())
    ends = results["calm_std"].sel(calm_drag=[0.79, 0.8])
    claim = (
        "Fig. A2: without noise, the cycle dies at a drag of 0.79 and persists at 0.80 (a claim about "
        "the Lamont background only)"
    )
    measured = f"final standard deviations {_listed(ends, 3)} K"
    yield judged(claim, "dies; persists", measured, ends[0] < 0.02 and ends[1] > 0.1)
    peaks = results["peaks"].sum("event")
    winter = peaks.sel(month=[10, 11, 12, 1, 2]).sum("month") / peaks.sum("month")
    claim = "Fig. A3: events peak in winter, in both regimes (most in October–February)"
    yield judged(claim, "winter", _shares(winter), (winter > 0.5).all())
    commonest = [int(np.bincount(months).argmax()) for months in results["barrier"].values]
    claim = "Fig. A4: autocorrelation falls fastest in May, in both regimes (commonest month, within one)"
    measured = ", ".join(timeline.MONTH_NAMES[month - 1] for month in commonest)
    yield judged(claim, "May", measured, all(abs(month - 5) <= 1 for month in commonest))


def skill(correlation: xr.DataArray) -> Iterator[Claim]:
    """From both forecasters' correlation, for each set-up, run and lead."""
    reservoir, linear = (correlation.sel(forecaster=name, drop=True) for name in ("reservoir", "linear"))
    for setup, published in zip(BEST_SETUPS, (0.75, 0.8), strict=True):
        runs = reservoir.sel(regime=setup.regime, inputs=setup.label, lead=12).dropna("run")
        yield judged(
            f"Fig. 2: the reservoir's 12-month correlation, {setup.regime}, {setup.label} "
            f"(median of runs, within {TOLERANCE})",
            str(published),
            f"{_listed(runs.median())} ({runs.size} runs, {_listed(runs.min())} to {_listed(runs.max())})",
            abs(runs.median() - published) <= TOLERANCE,
        )
    gain = (reservoir - linear).median("run")
    for months, leads in (("3 and 6", SHORT_LEADS), ("9 to 18", LONG_LEADS)):
        least = gain.sel(lead=leads).min()
        claim = (
            f"Fig. 2: the reservoir beats the linear regressor at {months} months, in all four set-ups "
            "(median of runs)"
        )
        yield judged(claim, "always", f"least gain in correlation {_listed(least, 3)}", least > 0)
    means = gain.sel(lead=SHORT_LEADS + LONG_LEADS).mean(["lead", "inputs"])
    claim = "Fig. 2: that gain is larger in the supercritical regime"
    yield judged(claim, "larger", f"subcritical, supercritical: {_listed(means, 3)}", means[1] > means[0])
    wind = (reservoir.sel(inputs="wind") - reservoir.sel(inputs="no wind")).median("run")
    for regime, leads, verb, sign in (
        (SUPERCRITICAL, SHORT_LEADS + LONG_LEADS, "helps", 1),
        (SUBCRITICAL, SHORT_LEADS, "helps", 1),
        (SUBCRITICAL, LONG_LEADS, "hurts", -1),
    ):
        effect = wind.sel(regime=regime, lead=leads)
        claim = f"Fig. 2: wind {verb} at {_listed(leads, 0)} months, {regime}"
        yield judged(
            claim, "at each", f"change in correlation {_listed(effect, 3)}", (sign * effect > 0).all()
        )


def spring_barrier(mae: xr.DataArray) -> Iterator[Claim]:
    """From the mean absolute errors by start season, in each regime's better set-up."""
    published_errors = ([[0.34, 0.5], [0.36, 0.54]], [[0.2, 0.35], [0.3, 0.5]])
    for setup, published in zip(BEST_SETUPS, published_errors, strict=True):
        errors = mae.sel(regime=setup.regime, inputs=setup.label, lead=SHORT_LEADS)
        spring, autumn = errors.sel(season="MAM"), errors.sel(season="SON")
        claim = (
            f"Fig. 3: spring errors at 3 and 6 months, reservoir then linear, {setup.regime} "
            f"(within {TOLERANCE})"
        )
        yield judged(claim, _listed(published), _listed(spring), (abs(spring - published) <= TOLERANCE).all())
        claim = f"Fig. 3: autumn starts do better at those leads, {setup.regime}"
        yield judged(claim, "lower errors", _listed(autumn), (autumn < spring).all())


def sensitivity(growth: xr.DataArray) -> Iterator[Claim]:
    """From the growth of each model's optimal perturbations in spring."""
    median = growth.median("start")
    for when, regime, models, leads, is_more in (
        ("at 3 months", SUPERCRITICAL, RESERVOIRS, [3], True),
        ("at all leads, with wind", SUBCRITICAL, ["wind"], [3, 6, 9], True),
        ("at 9 months", SUPERCRITICAL, RESERVOIRS, [9], False),
        ("at 9 months, without wind", SUBCRITICAL, ["no wind"], [9], False),
    ):
        ratios = (median / median.sel(model="zebiak-cane")).sel(regime=regime, model=models, cnop_lead=leads)
        degree, published = ("more", "ratio above 1") if is_more else ("less", "ratio below 1")
        claim = f"Fig. 4: the reservoir is {degree} sensitive than Zebiak–Cane {when}, {regime}"
        yield judged(
            claim, published, f"ratio of median growth {_listed(ratios)}", ((ratios > 1) == is_more).all()
        )
    ranges = (
        growth.sel(regime=SUPERCRITICAL, cnop_lead=[6, 9]).quantile([0.25, 0.75], "start").diff("quantile")
    )
    ratios = ranges.sel(model=RESERVOIRS) / ranges.sel(model="zebiak-cane")
    claim = "Fig. 4: the reservoir's growth is less spread at 6 and 9 months, supercritical"
    yield judged(
        claim, "ratio below 1", f"ratio of interquartile ranges {_listed(ratios)}", (ratios < 1).all()
    )


def seasonal_sensitivity(spring: xr.DataArray, autumn: xr.DataArray) -> Iterator[Claim]:
    """From that growth in two seasons."""
    ratios = (spring.median("start") / autumn.median("start")).sel(cnop_lead=9)
    physical, learned = ratios.sel(model="zebiak-cane"), ratios.sel(model=RESERVOIRS)
    claim = "Fig. D1: Zebiak–Cane is more sensitive from spring than from autumn at 9 months, in both regimes"
    yield judged(claim, "ratio above 1", _listed(physical), (physical > 1).all())
    claim = (
        "Table D2: the reservoir is about as sensitive from spring as from autumn at 9 months (within 25%)"
    )
    yield judged(claim, "ratio near 1", _listed(learned), (abs(learned - 1) <= 0.25).all())


def optimality(growth: xr.DataArray, random_growth: xr.DataArray) -> Claim:
    """From the growth of every optimum, and of its random rivals."""
    wins = float((growth >= 0.999 * random_growth.max("trial")).mean())
    claim = (
        f"Fig. B2: a CNOP of size {PERTURBATION_SIZE} grows at least as much as "
        f"{random_growth.sizes['trial']} random perturbations (to 0.1%, in 95% of cases)"
    )
    return judged(claim, "always", f"{wins:.1%}", wins >= 0.95)


def sst_part(sst: xr.DataArray) -> Iterator[Claim]:
    """From the part of each spring optimum that perturbs the SST."""
    size = abs(sst).median("start")
    physical, learned = size.sel(model="zebiak-cane"), size.sel(model=RESERVOIRS, cnop_lead=9)
    claim = "Fig. 5: with lead, Zebiak–Cane's optimum leaves the SST for the thermocline, in both regimes"
    measured = f"median size at 3, 6, 9 months: {_listed(physical, 3)} K"
    yield judged(claim, "SST part falls", measured, (physical.diff("cnop_lead") < 0).all())
    claim = "Figs. 5, 6: at 9 months the reservoir's optimum keeps a larger SST part, in all four set-ups"
    is_larger = learned > physical.sel(cnop_lead=9, drop=True)
    yield judged(claim, "larger", f"{_listed(learned, 3)} K", is_larger.all())
    least = learned.sel(regime=SUBCRITICAL, model="no wind")
    claim = "Fig. 5: that part is smallest in the subcritical regime without wind"
    yield judged(claim, "smallest", f"{_listed(least, 3)} K", least == learned.min())
    cooling = (sst < 0).mean("start").sel(model=RESERVOIRS)
    early, late = cooling.sel(cnop_lead=3), cooling.sel(regime=SUBCRITICAL, cnop_lead=9)
    claim = (
        "Fig. 5: at 3 months the reservoir's optimum cools the SST, in all four set-ups (two starts in three)"
    )
    yield judged(claim, "cools", f"cools in {_shares(early)}", (early >= MAJORITY).all())
    claim = "Fig. 5: at 9 months, subcritical, it cools with wind and warms without (two starts in three)"
    yield judged(
        claim, "cools; warms", f"cools in {_shares(late)}", late[0] >= MAJORITY and late[1] <= 1 - MAJORITY
    )


def signs_by_phase(spring: xr.Dataset) -> Iterator[Claim]:
    """From the spring optima whose start is warm or cold."""
    physical = spring.sel(model="zebiak-cane")
    learned = spring.sel(model="wind", regime=SUPERCRITICAL)
    for words, optima, part, lead, sign in (
        ("D2: Zebiak–Cane's 9-month thermocline optimum opposes", physical, "depth", 9, -1),
        ("D2: Zebiak–Cane's 3-month SST optimum opposes", physical, "sst", 3, -1),
        (
            "D3: supercritical, with wind, the reservoir's 9-month SST optimum reinforces",
            learned,
            "sst",
            9,
            1,
        ),
    ):
        agrees = sign * np.sign(optima[part].sel(cnop_lead=lead)) == optima["phase"]
        share = agrees.where(optima["phase"] != 0).mean("start")
        claim = f"Fig. {words} a warm or cold start (two starts in three)"
        yield judged(claim, "as a rule", _shares(share), (share >= MAJORITY).all())


def _listed(values: ArrayLike, digits: int = 2) -> str:
    return ", ".join(f"{value:z.{digits}f}" for value in np.ravel(values))


def _shares(values: ArrayLike) -> str:
    return ", ".join("no starts" if np.isnan(value) else f"{value:.0%}" for value in np.ravel(values))
