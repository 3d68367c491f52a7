"""Averages over the years in which a target's forecast is high: of attributions, and of the circulation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from tradewind.prepare import Box, regions
from tradewind.studies.claims import Estimate
from tradewind.studies.resampling import Resamples
from tradewind.studies.teleconnections.records import SeasonalRecords, described
from tradewind.studies.teleconnections.runs import Run, cells_in
from tradewind.teleconnections import diagnostics, trend
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats

GLOBE = Box(-90, 90, 0, 360)
GRID = 5  # degrees, for the fields that are only composited
MIN_EVENTS, MIN_RESAMPLED_EVENTS = 3, 5  # for a map, and for an interval
Term = tuple[int, str, Box]  # of an index: its sign, its quantity and the box that it is averaged over


class Composite(NamedTuple):
    """The mean anomaly of a field in some years, and words on its source and the number of those years."""

    field: xr.DataArray
    source: str


class Contrast(NamedTuple):
    """By how many standard deviations an index is higher in the high years than in the others."""

    estimate: Estimate
    source: str


def high_years(run: Run, target: int = 0) -> np.ndarray:
    is_high = diagnostics.high_and_low_years(run.diagnostics).isel(target=target).sel(phase="high")
    return is_high["year"].values[is_high.values]


def attribution_share(run: Run, target: int, box: Box, years: np.ndarray, resamples: Resamples) -> Floats:
    """The share of the mean attribution in those years that comes from a box, in each resample."""
    part, whole = (attribution_from(run, target, each, years, resamples) for each in (box, GLOBE))
    return part / np.where(whole != 0, whole, np.nan)


def attribution_from(run: Run, target: int, box: Box, years: np.ndarray, resamples: Resamples) -> Floats:
    """What a box adds to the target's forecast, on average in those years, in each resample."""
    attribution = run.pacific["attribution"].isel(target=target)
    by_year = np.nansum(attribution.values[:, cells_in(attribution, box)], axis=1)
    return resamples.mean(by_year, np.isin(attribution["year"], years))


def of_events(resamples: Resamples, scores: Floats, *groups: np.ndarray) -> Estimate:
    """An estimate from some groups of years. Resampling a very few would give far too narrow an interval."""
    if min(map(len, groups)) < MIN_RESAMPLED_EVENTS:
        return float(scores[0]), np.nan, np.nan
    return resamples.estimate(scores)


def composite(field: xr.DataArray | None, years: np.ndarray) -> Composite | None:
    """The anomalies are from the field's own record, which need not have all the years."""
    if field is None or (count := np.isin(field["year"], years).sum()) < MIN_EVENTS:
        return None
    mean = _anomalies(field).isel(year=np.isin(field["year"], years)).mean("year", keep_attrs=True)
    return Composite(mean, f"{described(field)}, {count} of the years")


def circulation(
    records: SeasonalRecords, season: str, centre: Box, years: np.ndarray, quantities: Sequence[str]
) -> dict[str, Composite]:
    """The composite of each quantity that some record has around the centre of a map."""
    fields = {each: records.covering(each, centre, season=season, grid=GRID) for each in quantities}
    return {name: found for name, field in fields.items() if (found := composite(field, years))}


def contrast(
    records: SeasonalRecords, season: str, terms: Sequence[Term], run: Run, target: int
) -> Contrast | None:
    """Each quantity comes from one record, which must reach across all its boxes."""
    series, sources = [], []
    for sign, quantity, box in terms:
        around = _around([each for _, own, each in terms if own == quantity])
        if (field := records.covering(quantity, around, season=season, grid=GRID)) is None:
            return None
        series.append(sign * box_average(_anomalies(field), box))
        sources.append(described(field))
    index = xr.concat(xr.align(*series, run.diagnostics["year"])[:-1], "term").sum("term", skipna=False)
    index = index.dropna("year")
    years = index["year"].values
    is_high = np.isin(years, high_years(run, target))
    if is_high.all() or not is_high.any():
        return None
    resamples, values = Resamples.of_years(years), index.values / index.values.std()
    difference = resamples.mean(values, is_high) - resamples.mean(values, ~is_high)
    estimate = of_events(resamples, difference, years[is_high], years[~is_high])
    return Contrast(
        estimate, f"{' and '.join(dict.fromkeys(sources))}, with {is_high.sum()} of the high years"
    )


def box_average(field: xr.DataArray, box: Box) -> xr.DataArray:
    """The mean of whichever cells the field has in the box."""
    return field.weighted(regions.areas(field) * cells_in(field, box)).mean(["lat", "lon"])


def _anomalies(field: xr.DataArray) -> xr.DataArray:
    """A damped trend suits records of any length."""
    table = field.values.reshape(field.sizes["year"], -1).astype(float)
    values = trend.anomalies(table, field["year"].values, Seasonal(detrend="damped"))[0]
    return field.copy(data=values.reshape(field.shape))


def _around(boxes: Sequence[Box]) -> Box:
    south, north, west, east = np.transpose(boxes)
    return Box(south.min(), north.max(), west.min(), east.max())
