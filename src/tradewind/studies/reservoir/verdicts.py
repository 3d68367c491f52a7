"""The claims of Guardamagna, Wieners and Dijkstra, each with the rule that decides it.

Where the paper gives a direction but no size, its effect is taken to be the least one that would matter.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.report import Summary
from tradewind.studies.absent import needing
from tradewind.studies.claims import Check, Claim, Finding, judged, no_data, with_setup
from tradewind.studies.reservoir import estimates
from tradewind.studies.reservoir.estimates import judged_in_all, listed, over_runs, ratio_over_runs
from tradewind.studies.reservoir.noises import FITTED
from tradewind.studies.reservoir.protocol import (
    BEST_SETUPS,
    PLACEBO_WIND,
    PUBLISHED_STD,
    REGIMES,
    RESERVOIRS,
    SEASONS,
    SUBCRITICAL,
    SUPERCRITICAL,
    in_season,
)

TOLERANCE = 0.05  # in correlation, or in error over the standard deviation
LEAST_GAIN = 0.02  # in the same units
MORE, LESS = 1.25, 0.8  # as ratios
ABOVE, BELOW = f"ratio above 1, taken as {MORE}", f"ratio below 1, taken as {LESS}"
MAJORITY = 2 / 3  # the share of starts that makes a preference
SHORT_LEADS, LONG_LEADS = [3, 6], [9, 12, 15, 18]
MEMORY = "The linear regressor, given the inputs of the past two years"

Interval = Callable[[xr.DataArray], xr.DataArray]


def claims(results: Summary) -> list[Finding]:
    """Every claim, in the order of the paper's argument, and then our own checks."""
    dataset, protocol = results["dataset"], results["protocol"]
    nearest = dataset.isel(noise=0, drop=True)
    has_fitted, is_lamont = FITTED in dataset["noise"], protocol["background"] == "Lamont"
    values = [amplitude(nearest["survey_std"]), *skill_values(dataset["correlation"], dataset["mae"])]
    checks = [*by_noise(dataset), optimality(dataset["growth"], dataset["random_growth"])]
    if not has_fitted:  # the substitute was calibrated to these very values, so it cannot test them
        checks += [Check(f"{claim.claim}, with noise calibrated to it", claim.measured) for claim in values]
        values = [no_data(claim.claim, claim.published) for claim in values]

    starts = dataset[["growth", "sst", "depth", "phase", "later_phase", "initial_nino3", "later_nino3"]]
    seasons = {name: estimates.resampled_years(in_season(starts, name)) for name in SEASONS}
    interval = partial(estimates.over_years, years=len(np.unique(dataset["start_year"])))
    on_main_run = [
        *seasonal_sensitivity({name: each["growth"] for name, each in seasons.items()}, interval),
        *sst_part(seasons["MAM"]["sst"], interval),
        *signs(seasons["MAM"], interval),
    ]
    noisy = [
        *seasonality(dataset),
        *needing("fields of wind and SST to fit the noise to", values),
        *skill_gains(dataset["correlation"]),
        *spring_barrier(dataset["mae"]),
        *main_claims(dataset["survey_growth"]),
        *sensitivity(nearest["survey_growth"]),
        *against_the_model(nearest["survey_error"]),
    ]
    noise = "a substitute for the paper’s noise"
    if has_fitted:
        noise = f"noise fitted to {protocol['noise_sources'][0]}, and scaled"
    model = "" if is_lamont else "the bundled background, at weaker drags"
    return [
        *needing("the Lamont background, as background.nc", [bifurcation(dataset, is_lamont)]),
        *with_setup(noisy, model=model, data=noise),
        *with_setup(on_main_run, model=model, data=f"{noise}; one run"),
        *checks,
    ]


def bifurcation(results: xr.Dataset, is_lamont: bool) -> Claim:
    """From the runs without noise. The threshold belongs to the Lamont background."""
    damped, sustained = results["calm_std"].sel(calm_drag=[0.79, 0.8]).values
    period = float(results["calm_period"].sel(calm_drag=0.8))
    return judged(
        "Fig. A2: without noise, the cycle dies at a drag of 0.79, and at 0.80 persists with a period of "
        "four years (within half a year)",
        "dies; persists",
        f"final standard deviations {damped:.3f} and {sustained:.3f} K; {period:.1f} years",
        damped < 0.02 and sustained > 0.1 and abs(period - 4) <= 0.5,
        has_data=is_lamont,
    )


def seasonality(results: xr.Dataset) -> Iterator[Claim]:
    """From the centuries of each regime's main run."""
    peaks = results["peaks"].sum("event")
    winter = peaks.sel(month=[10, 11, 12, 1, 2]).sum("month") / peaks.sum("month")
    claim = "Fig. A3: events peak in winter, in both regimes (most in October–February)"
    busiest = (timeline.MONTH_NAMES[k] for k in peaks.transpose(..., "month").values.argmax(axis=-1))
    measured = "; ".join(
        f"{share:.0%}, and most often in {month}" for share, month in zip(winter.values, busiest, strict=True)
    )
    yield judged(claim, "winter", measured, (winter > 0.5).all())
    commonest = [int(np.bincount(months).argmax()) for months in results["barrier"].values]
    claim = "Fig. A4: autocorrelation falls fastest in May, in both regimes (commonest month, within one)"
    measured = ", ".join(timeline.MONTH_NAMES[month - 1] for month in commonest)
    yield judged(claim, "May", measured, all(abs(month - 5) <= 1 for month in commonest))


def amplitude(std: xr.DataArray) -> Claim:
    """The noise is scaled to the subcritical amplitude alone, so the ratio is a test."""
    ratio = xr.apply_ufunc(np.exp, estimates.between_regimes(xr.apply_ufunc(np.log, std)))
    paper = PUBLISHED_STD[SUPERCRITICAL] / PUBLISHED_STD[SUBCRITICAL]
    claim = "Fig. 1: Niño3’s amplitude is twice as large in the supercritical regime (within 0.2)"
    return judged_in_all(claim, f"{paper:.2f}", ratio, paper, none=1, tolerance=0.2)


def skill_values(correlation: xr.DataArray, mae: xr.DataArray) -> Iterator[Claim]:
    """The skill that the paper prints, which is that of each regime's better set-up."""
    published_errors = ([[0.34, 0.5], [0.36, 0.54]], [[0.2, 0.35], [0.3, 0.5]])
    for setup, skill, errors in zip(BEST_SETUPS, (0.75, 0.8), published_errors, strict=True):
        case, words = {"regime": setup.regime, "inputs": setup.label}, f"{setup.regime}, {setup.label}"
        runs = correlation.sel(case).sel(forecaster="reservoir", lead=12)
        claim = f"Fig. 2: the reservoir’s 12-month correlation, {words} (within {TOLERANCE})"
        yield judged_in_all(claim, str(skill), over_runs(runs), skill, tolerance=TOLERANCE)
        runs = mae.sel(case).sel(season="MAM", forecaster=["reservoir", "linear"], lead=SHORT_LEADS)
        claim = f"Fig. 3: the errors from spring, {words} (each within {TOLERANCE})"
        found, published = over_runs(runs).transpose("forecaster", ...), ", ".join(map(str, np.ravel(errors)))
        yield judged_in_all(claim, published, found, errors, tolerance=TOLERANCE)


def skill_gains(correlation: xr.DataArray) -> Iterator[Claim]:
    """From each forecaster's correlation, for each set-up, run and lead."""
    least = f"(the least that matters is {LEAST_GAIN} in the mean correlation)"
    mean = correlation.sel(inputs=RESERVOIRS, lead=SHORT_LEADS + LONG_LEADS).mean(["lead", "inputs"])
    reservoir, linear, memory = _by_forecaster(mean)
    claim = f"Fig. 2: the reservoir does better in the supercritical regime {least}"
    yield judged_in_all(claim, "better", estimates.between_regimes(reservoir), LEAST_GAIN)
    gains = reservoir - linear, memory - linear, reservoir - memory
    for regime in REGIMES:
        gain, placebo, excess = (over_runs(each.sel(regime=regime)) for each in gains)
        claim = f"Fig. 2: its nonlinearity puts it ahead of the linear regressor, {regime} {least}"
        yield judged_in_all(claim, "a clear advantage", gain, LEAST_GAIN, placebo=(MEMORY, placebo, excess))
    gain, placebo, excess = map(estimates.between_regimes, gains)
    claim = f"Fig. 2: that advantage is larger in the supercritical regime {least}"
    yield judged_in_all(claim, "larger", gain, LEAST_GAIN, placebo=(MEMORY, placebo, excess))

    def wind_gains(regime: str, leads: list[int]) -> Iterator[xr.DataArray]:
        skill = correlation.sel(forecaster="reservoir", regime=regime, lead=leads).mean("lead")
        wind, without, other = (skill.sel(inputs=name, drop=True) for name in (*RESERVOIRS, PLACEBO_WIND))
        return map(over_runs, (wind - without, other - without, wind - other))

    for regime, leads in ((SUPERCRITICAL, SHORT_LEADS + LONG_LEADS), (SUBCRITICAL, SHORT_LEADS)):
        gain, placebo, excess = wind_gains(regime, leads)
        claim = f"Fig. 2: wind helps at {leads[0]}–{leads[-1]} months, {regime} {least}"
        yield judged_in_all(claim, "helps", gain, LEAST_GAIN, placebo=("Another run’s wind", placebo, excess))
    claim = f"Fig. 2: wind hurts at 9–18 months, {SUBCRITICAL} {least}"
    yield judged_in_all(claim, "hurts", next(wind_gains(SUBCRITICAL, LONG_LEADS)), -LEAST_GAIN)


def spring_barrier(mae: xr.DataArray) -> Iterator[Claim]:
    """From the mean absolute errors at 3 and 6 months, in each regime's better set-up."""
    errors = _in_best_setups(mae, "inputs").sel(lead=SHORT_LEADS).mean("lead")
    reservoir, linear, memory = _by_forecaster(errors.sel(season="MAM", drop=True))
    placebo = MEMORY, over_runs(linear - memory), over_runs(memory - reservoir)
    claim = "Fig. 3: its nonlinearity eases the spring barrier, with lower errors than the linear regressor"
    yield judged_in_all(
        claim, "by 0.03; 0.125", over_runs(linear - reservoir), [0.03, 0.125], placebo=placebo
    )
    autumn = errors.sel(season="SON", forecaster="reservoir", drop=True)
    claim = (
        f"Fig. 3: it still errs more from spring than from autumn (the least that matters is {LEAST_GAIN})"
    )
    yield judged_in_all(claim, "higher", over_runs(reservoir - autumn), LEAST_GAIN)


def main_claims(growth: xr.DataArray) -> Iterator[Claim]:
    """From the growth in every run under every noise.

    The verdict rests on the fitted noise. Without it, the interval is widened to hold those of all kinds.
    """
    ratios = estimates.growth_ratios(growth).sel(cnop_lead=9, drop=True)
    for regime, models, case in (
        (SUPERCRITICAL, RESERVOIRS, SUPERCRITICAL),
        (SUBCRITICAL, "no wind", f"{SUBCRITICAL}, no wind"),
    ):
        each = ratios.sel(regime=regime, model=models, drop=True).transpose("noise", ...)
        deciding, basis = each.isel(noise=0, drop=True).copy(), "the fitted noise decides"
        if FITTED not in each["noise"]:
            deciding[{"limit": 1}] = each.isel(limit=1).min("noise", skipna=False)
            deciding[{"limit": 2}] = each.isel(limit=2).max("noise", skipna=False)
            basis = "with no fitted noise, both kinds must agree"
        claim = (
            f"Fig. 4, the main claim: at 9 months the reservoir is less sensitive than Zebiak–Cane, {case} "
            f"(the ratio of median growth; {basis})"
        )
        yield judged_in_all(claim, BELOW, deciding, LESS, none=1)._replace(measured=listed(each))


def sensitivity(growth: xr.DataArray) -> Iterator[Claim]:
    """From the growth in every run, at the other leads and in the other set-up."""
    ratios = estimates.growth_ratios(growth)
    for when, regime, models, leads, paper in (
        ("at 3 months", SUPERCRITICAL, RESERVOIRS, 3, MORE),
        ("at 6 months, without wind", SUPERCRITICAL, "no wind", 6, LESS),
        ("at all leads, with wind", SUBCRITICAL, "wind", [3, 6, 9], MORE),
    ):
        degree, published = ("more", ABOVE) if paper > 1 else ("less", BELOW)
        claim = f"Fig. 4: it is {degree} sensitive {when}, {regime}"
        yield judged_in_all(
            claim, published, ratios.sel(regime=regime, model=models, cnop_lead=leads), paper, none=1
        )
    claim = f"Fig. 4: it is as sensitive at 6 months, with wind, {SUPERCRITICAL} (within 25%)"
    similar = ratios.sel(regime=SUPERCRITICAL, model="wind", cnop_lead=6)
    yield judged_in_all(claim, "ratio near 1", similar, 1, none=1, tolerance=0.25)
    quartiles = (
        growth.sel(regime=SUPERCRITICAL, cnop_lead=[6, 9])
        .dropna("run")
        .quantile([0.25, 0.75], "survey_start")
    )
    ranges = quartiles.diff("quantile").squeeze("quantile")
    spread = ratio_over_runs(ranges.sel(model=RESERVOIRS) / ranges.sel(model="zebiak-cane", drop=True))
    claim = f"Fig. 4: its growth is less spread, {SUPERCRITICAL} (the ratio of interquartile ranges)"
    yield judged_in_all(claim, BELOW, spread, LESS, none=1)


def against_the_model(error: xr.DataArray) -> Iterator[Finding]:
    """The paper infers this and does not measure it. Each model starts with its own worst initial error."""
    rmse = (error**2).mean("survey_start") ** 0.5
    ratios = ratio_over_runs(_in_best_setups(rmse, "model") / rmse.sel(model="zebiak-cane", drop=True))
    claim = (
        "Abstract: with an initial error, the reservoir forecasts better than Zebiak–Cane without its noise "
        "(9 months from spring, in the better set-up; the ratio of RMSE)"
    )
    yield judged_in_all(claim, BELOW, ratios.sel(initial_error="worst"), LESS, none=1)
    question = "What is the reservoir’s RMSE over Zebiak–Cane’s, 9 months from spring, with no initial error?"
    yield Check(question, listed(ratios.sel(initial_error="none")))


def seasonal_sensitivity(growth: dict[str, xr.DataArray], interval: Interval) -> Iterator[Claim]:
    """From the growth at 9 months of the main run's optima, by their season."""
    median = {season: each.sel(cnop_lead=9).median("start") for season, each in growth.items()}
    for name, season in (("spring", "MAM"), ("winter", "DJF")):
        ratios = interval((median[season] / median["SON"]).sel(model="zebiak-cane"))
        claim = f"Table D1: Zebiak–Cane is more sensitive from {name} than from autumn"
        yield judged_in_all(claim, ABOVE, ratios, MORE, none=1)
    for claim, ratios in (
        (
            "Sect. 3.3: it is as sensitive from summer as from spring",
            (median["JJA"] / median["MAM"]).sel(model="zebiak-cane"),
        ),
        (
            "Table D2: the reservoir is as sensitive from spring as from autumn",
            (median["MAM"] / median["SON"]).sel(model=RESERVOIRS),
        ),
    ):
        yield judged_in_all(
            f"{claim} (within 25%)", "ratio near 1", interval(ratios), 1, none=1, tolerance=0.25
        )


def sst_part(sst: xr.DataArray, interval: Interval) -> Iterator[Claim]:
    """From the size of the part of each spring optimum that perturbs the SST."""
    size = abs(sst).median("start")
    physical, learned = size.sel(model="zebiak-cane", drop=True), size.sel(model=RESERVOIRS, cnop_lead=9)
    late = physical.sel(cnop_lead=9, drop=True)
    claim = "Fig. 5: from 3 to 9 months, Zebiak–Cane’s optimum leaves the SST for the thermocline"
    yield judged_in_all(claim, BELOW, interval(late / physical.sel(cnop_lead=3)), LESS, none=1)
    claim = "Figs. 5, 6: at 9 months the reservoir’s optimum keeps a larger SST part"
    yield judged_in_all(claim, ABOVE, interval(learned / late), MORE, none=1)
    least = learned.sel(regime=SUBCRITICAL, model="no wind", drop=True)
    is_other = (learned["regime"] != SUBCRITICAL) | (learned["model"] != "no wind")
    ratio = least / learned.where(is_other).min(["regime", "model"])
    claim = "Fig. 5: that part is smallest in the subcritical regime without wind"
    yield judged_in_all(claim, BELOW, interval(ratio), LESS, none=1)


def signs(spring: xr.Dataset, interval: Interval) -> Iterator[Claim]:
    """From the signs of the spring optima, beside the phase of each start and of the months that follow."""
    sign, phase, later = spring[["sst", "depth"]].map(np.sign), spring["phase"], spring["later_phase"]
    depth, sst = (
        sign[part].sel(model="zebiak-cane", cnop_lead=lead, drop=True)
        for part, lead in (("depth", 9), ("sst", 3))
    )
    both = xr.concat([sst, depth], "part").assign_coords(part=["SST", "thermocline"])
    claim = (
        "Fig. 5: Zebiak–Cane’s optima take either sign, the SST’s at 3 months and the thermocline’s at 9 "
        "(positive in one to two starts in three)"
    )
    warm = interval((both > 0).mean("start"))
    yield judged_in_all(claim, "symmetrical", warm, 0.5, none=0.5, tolerance=MAJORITY - 0.5)

    early, late = (sign["sst"].sel(model=RESERVOIRS, cnop_lead=lead, drop=True) for lead in (3, 9))
    with_wind, without = (late.sel(model=name, drop=True) for name in RESERVOIRS)
    is_growing = spring["later_nino3"] * phase > abs(spring["initial_nino3"])
    wanted = xr.where(phase == 0, -1, xr.where(is_growing, phase, -phase))
    by_inputs = xr.DataArray([-1, 1], {"model": RESERVOIRS})
    for words, agrees in (
        ("Fig. D2: those optima oppose a warm or cold start", (both == -phase).where(phase != 0)),
        (
            "Fig. D2: from a neutral start, the thermocline’s opposes the event that follows",
            (depth == -later).where((phase == 0) & (later != 0)),
        ),
        ("Fig. 5: at 3 months the reservoir’s optimum cools the SST", early < 0),
        (
            "Fig. D3: at 9 months, subcritical, it cools with wind and warms without",
            (late == by_inputs).sel(regime=SUBCRITICAL),
        ),
        (
            "Fig. D3: supercritical, with wind, it reinforces a growing event, opposes a decaying one, "
            "and cools a neutral start",
            (with_wind == wanted).sel(regime=SUPERCRITICAL),
        ),
        ("Fig. D3: supercritical, without wind, it warms the SST", (without > 0).sel(regime=SUPERCRITICAL)),
    ):
        shares = interval(agrees.mean("start"))
        yield judged_in_all(
            f"{words} (the share of starts)", "as a rule, taken as 2 in 3", shares, MAJORITY, none=0.5
        )


def by_noise(results: xr.Dataset) -> Iterator[Check]:
    """How near each kind of noise comes to the paper's amplitudes and skill."""
    skill = _in_best_setups(results["survey_correlation"].sel(lead=12), "reservoir")
    for question, values in (
        ("What amplitudes does each noise give? The paper has 0.24 and 0.47 K.", results["survey_std"]),
        ("What 12-month correlations does each noise give? The paper has 0.75 and 0.8.", skill),
    ):
        yield Check(question, listed(over_runs(values).transpose("noise", ...)))


def optimality(growth: xr.DataArray, random_growth: xr.DataArray) -> Check:
    """From the growth of every optimum, and of its random rivals."""
    best = random_growth.max("trial")
    wins, reach = (
        float((growth >= 0.999 * best).mean()),
        (best / growth).mean(["regime", "start", "cnop_lead"]),
    )
    return Check(
        f"Does our search beat {random_growth.sizes['trial']} random perturbations, as in Fig. B2?",
        f"It does in {wins:.1%} of cases, to 0.1%. The best of them has {float(reach.min()):.1%} to "
        f"{float(reach.max()):.1%} of the optimum’s growth, according to the model.",
    )


def _by_forecaster(values: xr.DataArray) -> Iterator[xr.DataArray]:
    return (values.sel(forecaster=name, drop=True) for name in values["forecaster"].values)


def _in_best_setups(values: xr.DataArray, dim: str) -> xr.DataArray:
    """In each regime, the inputs that the paper finds better."""
    labels = xr.DataArray([setup.label for setup in BEST_SETUPS], {"regime": list(REGIMES)})
    return values.sel({dim: labels, "regime": labels["regime"]}, drop=True)
