"""The paper's claims, each with the rule that decides it."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.studies.claims import Claim, judged
from tradewind.studies.reservoir.plan import BEST_SETUPS, PHASE_LIMITS, REGIMES, SEASONS, SIZE

SUB, SUPER = REGIMES
CLOSE = 0.07  # in correlation, or in error over the standard deviation
MOST = 2 / 3  # the share of starts that makes a preference
SHORT, LONG = [3, 6], [9, 12, 15, 18]


def with_summaries(results: xr.Dataset) -> xr.Dataset:
    """Adds what both the figures and the verdicts speak of."""
    nudge = results["perturbation"]
    limit = xr.DataArray([PHASE_LIMITS[regime] for regime in REGIMES], dims="regime")
    season_of = {month + 1: name for name, months in SEASONS.items() for month in months}
    seasons = np.array([season_of[month] for month in results["start_month"].values])
    quartiles = [
        results["growth"].isel(start=seasons == name).quantile([0.25, 0.5, 0.75], "start") for name in SEASONS
    ]
    ending = results["calm_nino3"].isel(calm_step=slice(-results.sizes["calm_step"] // 10, None))
    return results.assign(
        growth_quartiles=xr.concat(quartiles, "season"),
        sst=nudge.sel(series="nino3", drop=True),
        depth=nudge.sel(series=["h_east", "h_west"]).sum("series"),
        phase=np.sign(results["initial_nino3"]) * (abs(results["initial_nino3"]) > limit),
        calm_std=ending.std("calm_step"),
    ).assign_coords(start_season=("start", seasons))


def claims(results: xr.Dataset) -> list[Claim]:
    spring = results.isel(start=results["start_season"] == "MAM")
    return [
        *_model(results),
        *_skill(results),
        *_barrier(results),
        *_growth(results, spring),
        *_shapes(spring),
        *_phases(spring),
    ]


def _listed(values: xr.DataArray, digits: int = 2) -> str:
    return ", ".join(f"{value:z.{digits}f}" for value in np.ravel(values))


def _shares(values: xr.DataArray) -> str:
    return ", ".join("no starts" if np.isnan(value) else f"{value:.0%}" for value in np.ravel(values))


def _model(r: xr.Dataset) -> Iterator[Claim]:
    std = r["test_std"]
    yield judged(
        "Fig. 1: Niño3's standard deviation in the test years, in both regimes (within 20%; the noise "
        "was calibrated to this)",
        "0.24, 0.47 K",
        f"{_listed(std)} K",
        (abs(std / [0.24, 0.47] - 1) <= 0.2).all(),
    )
    ends = r["calm_std"].sel(calm_drag=[0.79, 0.8])
    yield judged(
        "Fig. A2: without noise, the cycle dies at a drag of 0.79 and persists at 0.80 (a claim about "
        "the Lamont background only)",
        "dies; persists",
        f"final standard deviations {_listed(ends, 3)} K",
        ends[0] < 0.02 < 0.1 < ends[1],
    )
    peaks = r["peaks"].sum("event")
    winter = peaks.sel(month=[10, 11, 12, 1, 2]).sum("month") / peaks.sum("month")
    yield judged(
        "Fig. A3: events peak in winter, in both regimes (most in October–February)",
        "winter",
        _shares(winter),
        (winter > 0.5).all(),
    )
    commonest = [int(np.bincount(months).argmax()) for months in r["barrier"].values]
    yield judged(
        "Fig. A4: autocorrelation falls fastest in May, in both regimes (commonest month, within one)",
        "May",
        ", ".join(timeline.MONTH_NAMES[m - 1] for m in commonest),
        all(abs(m - 5) <= 1 for m in commonest),
    )


def _skill(r: xr.Dataset) -> Iterator[Claim]:
    reservoir, linear = (
        r["correlation"].sel(forecaster=method, drop=True) for method in ("reservoir", "linear")
    )
    for setup, published in zip(BEST_SETUPS, (0.75, 0.8), strict=True):
        runs = reservoir.sel(regime=setup.regime, inputs=setup.label, lead=12).dropna("run")
        yield judged(
            f"Fig. 2: the reservoir's 12-month correlation, {setup.regime}, {setup.label} "
            f"(median of runs, within {CLOSE})",
            str(published),
            f"{_listed(runs.median())} ({runs.size} runs, {_listed(runs.min())} to {_listed(runs.max())})",
            abs(runs.median() - published) <= CLOSE,
        )
    gain = (reservoir - linear).median("run")
    for words, leads in (("3 and 6", SHORT), ("9 to 18", LONG)):
        least = gain.sel(lead=leads).min()
        yield judged(
            f"Fig. 2: the reservoir beats the linear regressor at {words} months, in all four set-ups "
            "(median of runs)",
            "always",
            f"least gain in correlation {_listed(least, 3)}",
            least > 0,
        )
    means = gain.sel(lead=SHORT + LONG).mean(["lead", "inputs"])
    yield judged(
        "Fig. 2: that gain is larger in the supercritical regime",
        "larger",
        f"subcritical, supercritical: {_listed(means, 3)}",
        means[1] > means[0],
    )
    wind = (reservoir.sel(inputs="wind") - reservoir.sel(inputs="no wind")).median("run")
    for regime, leads, sign in ((SUPER, SHORT + LONG, 1), (SUB, SHORT, 1), (SUB, LONG, -1)):
        effect = wind.sel(regime=regime, lead=leads)
        verb, months = "helps" if sign > 0 else "hurts", ", ".join(map(str, leads))
        yield judged(
            f"Fig. 2: wind {verb} at {months} months, {regime}",
            "at each",
            f"change in correlation {_listed(effect, 3)}",
            (sign * effect > 0).all(),
        )


def _barrier(r: xr.Dataset) -> Iterator[Claim]:
    published = ([[0.34, 0.5], [0.36, 0.54]], [[0.2, 0.35], [0.3, 0.5]])
    for setup, values in zip(BEST_SETUPS, published, strict=True):
        mae = r["mae"].sel(regime=setup.regime, inputs=setup.label, lead=SHORT)
        spring, autumn = mae.sel(season="MAM"), mae.sel(season="SON")
        yield judged(
            f"Fig. 3: spring errors at 3 and 6 months, reservoir then linear, {setup.regime} "
            f"(within {CLOSE})",
            _listed(xr.DataArray(values)),
            _listed(spring),
            (abs(spring - values) <= CLOSE).all(),
        )
        yield judged(
            f"Fig. 3: autumn starts do better at those leads, {setup.regime}",
            "lower errors",
            _listed(autumn),
            (autumn < spring).all(),
        )


def _growth(r: xr.Dataset, spring: xr.Dataset) -> Iterator[Claim]:
    median = spring["growth"].median("start")
    ratio = median / median.sel(model="zebiak-cane")
    both = ["wind", "no wind"]
    for words, regime, models, leads, is_more in (
        ("at 3 months", SUPER, both, [3], True),
        ("at all leads, with wind", SUB, ["wind"], [3, 6, 9], True),
        ("at 9 months", SUPER, both, [9], False),
        ("at 9 months, without wind", SUB, ["no wind"], [9], False),
    ):
        ratios = ratio.sel(regime=regime, model=models, cnop_lead=leads)
        yield judged(
            f"Fig. 4: the reservoir is {'more' if is_more else 'less'} sensitive than Zebiak–Cane "
            f"{words}, {regime}",
            f"ratio {'above' if is_more else 'below'} 1",
            f"ratio of median growth {_listed(ratios)}",
            ((ratios > 1) == is_more).all(),
        )
    quartiles = (
        spring["growth"].sel(regime=SUPER, cnop_lead=[6, 9]).quantile([0.25, 0.75], "start").diff("quantile")
    )
    spread = quartiles.sel(model=both) / quartiles.sel(model="zebiak-cane")
    yield judged(
        "Fig. 4: the reservoir's growth is less spread at 6 and 9 months, supercritical",
        "ratio below 1",
        f"ratio of interquartile ranges {_listed(spread)}",
        (spread < 1).all(),
    )
    autumn = r["growth"].isel(start=r["start_season"] == "SON").median("start")
    seasonal = (median / autumn).sel(cnop_lead=9)
    physical, learned = seasonal.sel(model="zebiak-cane"), seasonal.sel(model=both)
    yield judged(
        "Fig. D1: Zebiak–Cane is more sensitive from spring than from autumn at 9 months, in both regimes",
        "ratio above 1",
        _listed(physical),
        (physical > 1).all(),
    )
    yield judged(
        "Table D2: the reservoir is about as sensitive from spring as from autumn at 9 months (within 25%)",
        "ratio near 1",
        _listed(learned),
        (abs(learned - 1) <= 0.25).all(),
    )
    wins = (r["growth"] >= 0.999 * r["random_growth"].max("trial")).mean()
    yield judged(
        f"Fig. B2: a CNOP of size {SIZE} grows at least as much as 50 random perturbations "
        "(to 0.1%, in 95% of cases)",
        "always",
        f"{float(wins):.1%}",
        wins >= 0.95,
    )


def _shapes(spring: xr.Dataset) -> Iterator[Claim]:
    sst = abs(spring["sst"]).median("start")
    physical, learned = sst.sel(model="zebiak-cane"), sst.sel(model=["wind", "no wind"], cnop_lead=9)
    yield judged(
        "Fig. 5: with lead, Zebiak–Cane's optimum leaves the SST for the thermocline, in both regimes",
        "SST part falls",
        f"median size at 3, 6, 9 months: {_listed(physical, 3)} K",
        (physical.diff("cnop_lead") < 0).all(),
    )
    yield judged(
        "Figs. 5, 6: at 9 months the reservoir's optimum keeps a larger SST part, in all four set-ups",
        "larger",
        f"{_listed(learned, 3)} K",
        (learned > physical.sel(cnop_lead=9, drop=True)).all(),
    )
    least = learned.sel(regime=SUB, model="no wind")
    yield judged(
        "Fig. 5: that part is smallest in the subcritical regime without wind",
        "smallest",
        f"{_listed(least, 3)} K",
        least == learned.min(),
    )
    cooling = (spring["sst"] < 0).mean("start").sel(model=["wind", "no wind"])
    early, late = cooling.sel(cnop_lead=3), cooling.sel(regime=SUB, cnop_lead=9)
    yield judged(
        "Fig. 5: at 3 months the reservoir's optimum cools the SST, in all four set-ups "
        "(two starts in three)",
        "cools",
        f"cools in {_shares(early)}",
        (early >= MOST).all(),
    )
    yield judged(
        "Fig. 5: at 9 months, subcritical, it cools with wind and warms without (two starts in three)",
        "cools; warms",
        f"cools in {_shares(late)}",
        late[0] >= MOST and late[1] <= 1 - MOST,
    )


def _phases(spring: xr.Dataset) -> Iterator[Claim]:
    phase = spring["phase"].where(spring["phase"] != 0)
    for figure, words, part, choice, sign in (
        (
            "D2",
            "Zebiak–Cane's 9-month thermocline optimum opposes",
            "depth",
            {"model": "zebiak-cane", "cnop_lead": 9},
            -1,
        ),
        (
            "D2",
            "Zebiak–Cane's 3-month SST optimum opposes",
            "sst",
            {"model": "zebiak-cane", "cnop_lead": 3},
            -1,
        ),
        (
            "D3",
            "supercritical, with wind, the reservoir's 9-month SST optimum reinforces",
            "sst",
            {"model": "wind", "cnop_lead": 9, "regime": SUPER},
            1,
        ),
    ):
        agrees = ((sign * np.sign(spring[part]) == phase).where(phase.notnull())).sel(choice).mean("start")
        yield judged(
            f"Fig. {figure}: {words} a warm or cold start (two starts in three)",
            "as a rule",
            _shares(agrees),
            (agrees >= MOST).all(),
        )
