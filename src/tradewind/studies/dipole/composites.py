"""Figs. 3 and 4: the fields before the paper's strong events, and where the network looks before them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.explain.composites import MIN_EVENTS
from tradewind.explain.protocols import Interpretable
from tradewind.inputs import Inputs
from tradewind.models.neural.architecture import MONTHS
from tradewind.prepare import Box, box_mean
from tradewind.prepare.regions import UncoveredError
from tradewind.studies.claims import Placebo
from tradewind.studies.dipole.comparison import mean_with_interval
from tradewind.studies.dipole.periods import EVENTS, LEAD_OFFSET, YEARS, son_inits
from tradewind.timeline import Floats

LEVEL = 0.9  # the paper tests its composites at 10%
MIN_OTHER_YEARS = 10
# The paper names its regions, and gives no edges.
WEST_PACIFIC, AUSTRALIA = Box(-10, 10, 120, 170), Box(-35, -15, 115, 150)
ARABIAN_SEA, NORTH_PACIFIC = Box(5, 25, 50, 75), Box(25, 45, 160, 210)
NORTHWEST_PACIFIC, SOUTHEAST_PACIFIC = Box(20, 45, 130, 180), Box(-50, -25, 220, 280)
TROPICAL_PACIFIC, WEST_OF_DATE_LINE = Box(-10, 10, 160, 270), Box(-5, 5, 150, 180)
OFF_MEXICO, EAST_PACIFIC = Box(10, 25, 200, 240), Box(-5, 5, 205, 275)
# Where attention should be, by lead and phase.
KEY_REGIONS = {
    3: {
        "positive": (WEST_PACIFIC, AUSTRALIA, NORTHWEST_PACIFIC, SOUTHEAST_PACIFIC),
        "negative": (WEST_PACIFIC, AUSTRALIA, ARABIAN_SEA),
    },
    12: {"positive": (NORTH_PACIFIC, OFF_MEXICO), "negative": (TROPICAL_PACIFIC,)},
}


class Precursor(NamedTuple):
    """An anomaly of that ``sign`` in the three months seen at ``lead``, before one phase's events."""

    figure: str
    words: str
    channel: str
    box: Box
    phase: str
    lead: int
    sign: int


PRECURSORS = (
    Precursor("3c", "westerlies in the western Pacific in MJJ", "u", WEST_OF_DATE_LINE, "positive", 3, 1),
    Precursor("3d", "easterlies in the western Pacific in MJJ", "u", WEST_OF_DATE_LINE, "negative", 3, -1),
    Precursor("3d", "a warm Arabian Sea in MJJ", "sst", ARABIAN_SEA, "negative", 3, 1),
    Precursor("3e", "high pressure over Australia in MJJ", "slp", AUSTRALIA, "positive", 3, 1),
    Precursor("3f", "low pressure over Australia in MJJ", "slp", AUSTRALIA, "negative", 3, -1),
    Precursor("4c", "a North Pacific low in the previous ASO", "slp", NORTH_PACIFIC, "positive", 12, -1),
    Precursor("4c", "warmth off Mexico in the previous ASO", "sst", OFF_MEXICO, "positive", 12, 1),
    Precursor("4d", "El Niño in the previous ASO", "sst", Box(-5, 5, 190, 240), "negative", 12, 1),
    Precursor("4e", "more heat in the eastern Pacific by JAS", "heat", EAST_PACIFIC, "positive", 1, 1),
    Precursor("4f", "less heat in the eastern Pacific by JAS", "heat", EAST_PACIFIC, "negative", 1, -1),
)  # fmt: skip


def precursors(fields: Mapping[str, xr.DataArray]) -> dict[Precursor, Floats]:
    """The `anomaly_before_events` of each precursor that the fields cover. Sea level may stand for heat."""
    found = {}
    for precursor in PRECURSORS:
        channel = "ssh" if precursor.channel == "heat" and "heat" not in fields else precursor.channel
        if channel in fields and (estimate := anomaly_before_events(fields[channel], precursor)) is not None:
            found[precursor] = estimate
    return found


def anomaly_before_events(field: xr.DataArray, precursor: Precursor) -> Floats | None:
    """The events' mean less that of the years with no event, in standard deviations, with Student's limits.

    The trend is removed first. None means that the field covers too little of the box or of the years.
    """
    try:
        series = box_mean(field, precursor.box)
    except UncoveredError:
        return None
    monthly = Inputs({"box": series}).table(["box"])
    values = monthly.at(son_inits(YEARS, precursor.lead)[:, None] + np.arange(-MONTHS, 0)).mean(axis=(1, 2))
    years, values = YEARS[np.isfinite(values)], values[np.isfinite(values)]
    is_event, is_other = np.isin(years, EVENTS[precursor.phase]), ~np.isin(years, list(EVENTS.values()))
    if is_event.sum() < MIN_EVENTS or is_other.sum() < MIN_OTHER_YEARS or not np.ptp(values):
        return None
    values = values - np.polyval(np.polyfit(years, values, 1), years)
    events, others = values[is_event] / values.std(), values[is_other] / values.std()
    return np.array(
        [events.mean() - others.mean(), *stats.ttest_ind(events, others).confidence_interval(LEVEL)]
    )


def attention_maps(fitted: Interpretable, data: Inputs) -> xr.DataArray:
    """The standardised spatial attention for each test year's SON, as ``(lead, year, lat, lon)``."""
    from tradewind.explain.attention import attention

    preprocessor, maps = fitted.preprocessor, []
    for lead in KEY_REGIONS:
        inits = son_inits(YEARS, lead)
        maps.append(attention(fitted, preprocessor.latest(data, inits, MONTHS), inits, lead - LEAD_OFFSET)[1])
    coords = {"lead": list(KEY_REGIONS), "year": YEARS, "lat": preprocessor.lat, "lon": preprocessor.lon}
    return xr.DataArray(np.array(maps), coords, name="attention")


def attention_on_key_regions(
    maps: xr.DataArray, untrained: xr.DataArray
) -> dict[int, tuple[Floats, Placebo]]:
    """By lead, the mean over the ten events of the attention on their own phase's regions, with limits.

    Even an untrained network attends to strong anomalies, so its maps are the placebo. A lead is left out if
    the maps do not cover its regions.
    """
    found = {}
    for lead in KEY_REGIONS:
        with suppress(UncoveredError):
            real, placebo = _on_key_regions(maps, lead), _on_key_regions(untrained, lead)
            estimate, gain, excess = (
                mean_with_interval(each, LEVEL) for each in (real, placebo, real - placebo)
            )
            found[lead] = estimate, Placebo("The same network untrained", gain, excess)
    return found


def _on_key_regions(maps: xr.DataArray, lead: int) -> Floats:
    by_phase = [
        np.mean([box_mean(maps.sel(lead=lead, year=EVENTS[phase]), box) for box in boxes], axis=0)
        for phase, boxes in KEY_REGIONS[lead].items()
    ]
    return np.concatenate(by_phase)


def dependence_on_input(maps: xr.DataArray) -> dict[int, tuple[float, float]]:
    """By lead, the share of the attention's variance that is between years, and its phases' correlation."""
    found = {}
    for lead in KEY_REGIONS:
        own = maps.sel(lead=lead)
        positive, negative = (own.sel(year=years).mean("year") for years in EVENTS.values())
        found[lead] = float(own.var("year").mean() / own.var()), float(xr.corr(positive, negative))
    return found
