"""Judges the units of rain by its values, where a file states none or states them wrongly."""

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.teleconnections.samples import SeasonalField

MIN_YEARS = 10
MIN_MILLIMETRES = 40  # in a tenth of the values; rain in inches, or in mm a day, is seldom so large
MIN_VARIATION = 0.1  # of a typical year from the median, as a share of it; temperatures vary far less
MAX_MILLIMETRES_A_DAY = 120  # above the normal of the wettest month at the wettest gauges
MAX_TYPICAL_MILLIMETRES_A_DAY = 50  # of a map's median place
MIN_MAP_PLACES = 5


def with_likely_units(field: xr.DataArray, notes: list[str]) -> xr.DataArray:
    """Label gauges that state no units as ``mm``, if they vary as rain does and are too large for inches."""
    if field.attrs.get("units") or "station" not in field.dims or not field.size or (field < 0).any():
        return field
    if "time" in field.dims:
        months = timeline.calendar_month(timeline.months_of(field["time"].values))
    else:
        months = np.zeros(len(field))
    values, variations = field.values, []
    for month in np.unique(months):
        own = values[months == month]
        own = own[:, np.sum(own > 0, axis=0) >= MIN_YEARS]
        if own.size:
            middle = np.nanmedian(own, axis=0)
            variations += list(np.nanmedian(abs(own - middle), axis=0) > MIN_VARIATION * middle)
    if not variations or np.mean(variations) <= 0.5 or np.nanquantile(values, 0.9) < MIN_MILLIMETRES:
        return field
    notes.append(f"{field.attrs.get('source', field.name)} states no units. It is taken as rain in mm.")
    return field.assign_attrs(units="mm")


def notes_on(predictand: SeasonalField) -> list[str]:
    """Doubt units that make the rain heavier than anywhere on Earth, and say when "mm" is no total."""
    if not (millimetres_a_day := predictand.millimetres_a_day()):
        return []
    units, spec = predictand.attrs.get("units"), predictand.spec
    typical = np.nanmedian(predictand.values, axis=0) * millimetres_a_day
    is_map_too_wet = len(typical) >= MIN_MAP_PLACES and np.median(typical) > MAX_TYPICAL_MILLIMETRES_A_DAY
    if is_map_too_wet or typical.max() > MAX_MILLIMETRES_A_DAY:
        return [
            f"The rain’s units, {units}, look wrong: they mean up to {typical.max():.0f} mm a day in a usual "
            "season. The odds do not depend on them, but the amounts and the mask of dry places do. Give the "
            "predictand its true units, as in units: mm/month."
        ]
    is_mean = spec.combine == "mean" and len(spec.season) > 1 and predictand.attrs.get("is_from_months")
    if is_mean and units == "mm":
        period = predictand.attrs.get("mean_of", "month")
        return [f"Amounts are in mm a {period}. For the season’s total, give the predictand combine: sum."]
    return []
