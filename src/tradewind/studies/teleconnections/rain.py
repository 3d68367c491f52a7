"""The paper's second case, in Figs. 5 to 7: the Pacific and Europe's rain in autumn."""

from typing import Any

import numpy as np
import xarray as xr

from tradewind import prepare
from tradewind.prepare import Box
from tradewind.report import Summary
from tradewind.studies.resampling import Resamples
from tradewind.studies.teleconnections import composites
from tradewind.studies.teleconnections.atlantic import PACIFIC_CENTRE
from tradewind.studies.teleconnections.composites import GRID, attribution_share, box_average, high_years
from tradewind.studies.teleconnections.records import SeasonalRecords, described
from tradewind.studies.teleconnections.runs import (
    DEFAULT_MODEL,
    PAPERS_NETWORK,
    PLACEBO,
    FieldPair,
    Run,
    cells_in,
    run_case,
)
from tradewind.teleconnections import skill
from tradewind.teleconnections.diagnostics import EVENT_THRESHOLD, FILTER_YEARS
from tradewind.teleconnections.settings import is_among

# The paper's text names its regions, but does not give their edges.
WESTERN_CENTRAL = Box(43, 53, -5, 15)
SKILFUL_REGIONS = (Box(65, 72, 15, 30), Box(40, 44, -9, 2), Box(47, 54, 15, 25))
NORTH_WEST_PACIFIC, EQUATORIAL_PACIFIC = Box(25, 55, 140, 180), Box(-10, 10, 120, 290)
NINO34, JET = Box(-5, 5, 190, 240), Box(20, 60, 140, 220)
SUBTROPICS, MIDLATITUDES = Box(20, 30, 140, 220), Box(40, 50, 140, 220)
CASE: dict[str, Any] = {
    "predictor": {"season": "OND", "box": (-20, 75, 120, 290), "grid": 2},
    "predictand": {"season": "OND", "box": (35, 75, -10, 30), "grid": 2.5, "combine": "sum"},
}
EARLIEST, EARLIER, LATER = (1914, 1941), (1942, 1969), (1970, 2007)
GLOBAL_FIELDS = ("sst", "u", "v", "z200")
SEASONS, RUNNING_YEARS = ("OND", "OND"), 20


def europe(records: SeasonalRecords) -> Summary:
    """Figs. 5 and 6a, b, which need the whole map."""
    x = records.covering("sst", CASE["predictor"]["box"], **CASE["predictor"])
    y = records.covering("rain", CASE["predictand"]["box"], **CASE["predictand"])
    if x is None or y is None:
        return {}
    runs = run_case(
        FieldPair(x, y, SEASONS, {"western central Europe": WESTERN_CENTRAL}, records.request),
        _models(records),
    )
    years, by_year = runs.paper.years, runs.paper.correlation_by_year().values
    resamples = Resamples.of_years(years)
    real, placebo = (run.mean_correlation(resamples, *SKILFUL_REGIONS) for run in (runs.paper, runs.placebo))
    result = {
        "runs": runs,
        "is_papers_network": runs.paper.is_papers_network,
        "source": f"{described(x)} and {described(y)}",
        "skill": resamples.gain(real, np.zeros(1), placebo, PLACEBO),
    }
    if _has(years, (1950, 1979)) and _has(years, (2000, 2009)):
        good, poor = (resamples.mean(by_year, is_among(years, each)) for each in ((1950, 1979), (2000, 2009)))
        result["decades"] = resamples.estimate(good - poor)
    if "pattern" in runs.paper.diagnostics:
        first_mode = runs.paper.diagnostics.sel(mode=1)
        result["variance_shares"] = first_mode["variance_share"].values
        result["matches"] = [
            float(run.diagnostics["pattern_match"][0]) if "pattern" in run.diagnostics else 0.0
            for run in (runs.paper, runs.placebo)
        ]
    return result


def periods(records: SeasonalRecords, of_europe: Summary) -> Summary:
    """Figs. 6c–g and 7a–f. If the whole map lacks their years, cells in western central Europe stand in."""
    x = records.covering("sst", CASE["predictor"]["box"], **CASE["predictor"])
    is_whole_map = bool(of_europe) and _has_both(of_europe["runs"].paper.years)
    if x is None:
        return {}
    if is_whole_map:
        run, source = of_europe["runs"].paper, of_europe["source"]
    elif (y := _western_central_rain(records, x["year"].values)) is not None:
        run = FieldPair(x, y, SEASONS, {}, records.request).as_in_the_paper(_models(records))
        source = f"{described(x)} and {int(y.notnull().any('year').sum())} cells of {described(y)}"
    else:
        return {}
    years = run.years
    resamples, wet = Resamples.of_years(years), high_years(run)
    nino34 = prepare.detrend(box_average(x.sel(year=years), NINO34))
    wet_years = {period: wet[is_among(wet, period)] for period in (EARLIER, LATER)}
    north_west, earlier, later = (
        attribution_share(run, 0, box, wet_years[period], resamples)
        for box, period in (
            (NORTH_WEST_PACIFIC, EARLIER),
            (EQUATORIAL_PACIFIC, EARLIER),
            (EQUATORIAL_PACIFIC, LATER),
        )
    )
    observed = run.diagnostics["index_observed"].values[0]
    was_wet = years[observed - observed.mean() > EVENT_THRESHOLD * observed.std()]
    standardised = nino34.values / nino34.values.std()
    return {
        "source": source,
        "is_whole_map": is_whole_map,
        "is_papers_network": run.is_papers_network,
        **_fluctuations(run, nino34, resamples, is_whole_map=is_whole_map),
        "wet_counts": [len(each) for each in wet_years.values()],
        "nino34_when_wet": [
            composites.of_events(resamples, resamples.mean(standardised, np.isin(years, each)), each)
            for each in wet_years.values()
        ],
        "north_west_pacific": composites.of_events(resamples, north_west - earlier, wet_years[EARLIER]),
        "tropics_emerge": composites.of_events(resamples, later - earlier, *wet_years.values()),
        "observed_wet": {
            period: composites.circulation(
                records, "OND", PACIFIC_CENTRE, was_wet[is_among(was_wet, period)], GLOBAL_FIELDS
            )
            for period in wet_years
        },
        "composites": {
            period: _composites(records, run, each) for period, each in wet_years.items() if len(each)
        },
    }


def background(records: SeasonalRecords) -> Summary:
    """Fig. 7g, h: how the North Pacific's SST and jet differ between the two periods."""
    result = {}
    for quantity in ("sst", "u200"):
        field = records.covering(quantity, JET, season="OND", box=(20, 60, 120, 240), grid=2.5)
        if field is None or not _has_both(years := field["year"].values):
            continue
        if quantity == "sst":
            index = box_average(field, SUBTROPICS) - box_average(field, MIDLATITUDES)
        else:
            westerlies = field.clip(0).where(cells_in(field, JET)).mean("lon").fillna(0)
            index = (westerlies * field["lat"]).sum("lat") / westerlies.sum("lat")
        is_used = is_among(years, (EARLIER[0], LATER[1]))
        field, years, values = field.isel(year=is_used), years[is_used], index.values[is_used]
        resamples = Resamples.of_years(years)
        earlier, later = (resamples.mean(values, is_among(years, each)) for each in (EARLIER, LATER))
        means = [field.sel(year=slice(*each)).mean("year") for each in (EARLIER, LATER)]
        result[quantity] = {
            "source": described(field),
            "change": resamples.estimate(later - earlier),
            "climatology": field.mean("year"),
            "difference": means[1] - means[0],
            "units": field.attrs.get("units", ""),
        }
    return result


def _fluctuations(run: Run, nino34: xr.DataArray, resamples: Resamples, *, is_whole_map: bool) -> Summary:
    """Fig. 6c–g, at periods under seven years. A positive component is wet in western central Europe."""
    series = {
        source: run.diagnostics[f"index_{source}"].isel(target=0) for source in ("forecast", "observed")
    }
    if is_whole_map and "component" in run.diagnostics:
        components = run.diagnostics["component"].sel(mode=1)
        sign = float(np.sign(xr.corr(components.sel(source="observed"), series["observed"])))
        series = {source: sign * components.sel(source=source) for source in series}
    series = {name: _high_pass(each) for name, each in (series | {"Niño 3.4": nino34}).items()}
    forecast, observed, enso = (each.values for each in series.values())
    is_earlier, is_later = (is_among(resamples.times, each) for each in (EARLIER, LATER))
    result = {
        "series": series,
        "running": {
            "skill": _running(series["forecast"], series["observed"]),
            "rain, Niño 3.4": _running(series["observed"], series["Niño 3.4"]),
            "forecast, Niño 3.4": _running(series["forecast"], series["Niño 3.4"]),
        },
        "best_period": resamples.estimate(skill.acc(forecast, observed, resamples.counts * is_earlier)),
        "link_to_enso": [
            resamples.estimate(resamples.correlation(observed, enso, each)) for each in (is_earlier, is_later)
        ],
    }
    if is_whole_map:
        forecasts, outcomes = _high_pass(run.forecast), _high_pass(run.observed)
        result["skill_maps"] = {
            period: xr.corr(forecasts.sel(year=slice(*period)), outcomes, dim="year")
            for period in (EARLIEST, EARLIER, LATER)
            if _has(resamples.times, period)
        }
    return result


def _composites(records: SeasonalRecords, run: Run, years: np.ndarray) -> Summary:
    """Fig. 7 for one period."""
    return {
        "events": len(years),
        "forecast": run.forecast.sel(year=years).mean("year"),
        "attribution": run.pacific["attribution"].isel(target=0).sel(year=years).mean("year"),
        "circulation": composites.circulation(records, "OND", PACIFIC_CENTRE, years, GLOBAL_FIELDS),
        "rain": composites.composite(
            records.covering("rain", (-10, 60, 0, 140), season="OND", grid=GRID), years
        ),
    }


def _models(records: SeasonalRecords) -> tuple[str, ...]:
    """The paper says that this link is nonlinear, which the default model, mostly linear, would not show."""
    return DEFAULT_MODEL if records.request.quick else PAPERS_NETWORK


def _western_central_rain(records: SeasonalRecords, years: np.ndarray) -> xr.DataArray | None:
    """The cells in that box of the first record that has both periods, however few they are."""
    for source, field in records.monthly("rain").items():
        if prepare.regions.is_regular(field) and (is_inside := cells_in(field, WESTERN_CENTRAL)).any():
            box = None if is_inside.all() else WESTERN_CENTRAL
            rain = records.yearly("rain", source, season="OND", combine="sum", box=box)
            if rain is not None and _has_both(np.intersect1d(rain["year"], years)):
                return rain
    return None


def _high_pass(series: xr.DataArray) -> xr.DataArray:
    return prepare.butterworth(series.reset_coords(drop=True), FILTER_YEARS)


def _running(first: xr.DataArray, second: xr.DataArray) -> xr.DataArray:
    one, other = (
        each.rolling(year=RUNNING_YEARS, center=True).construct("window") for each in (first, second)
    )
    return xr.corr(one, other, dim="window").where(one.notnull().all("window"))


def _has(years: np.ndarray, period: tuple[int, int]) -> bool:
    return bool(is_among(years, period).sum() > period[1] - period[0])


def _has_both(years: np.ndarray) -> bool:
    return _has(years, EARLIER) and _has(years, LATER)
