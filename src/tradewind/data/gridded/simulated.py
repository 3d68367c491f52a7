"""Tells a model's output from observations, so that the two are never joined."""

import re

import xarray as xr

RUN_TITLE = "A run of the Zebiak–Cane model"
MODEL_CALENDARS = ("360_day", "noleap", "365_day", "all_leap", "366_day")


def is_simulation(dataset: xr.Dataset) -> bool:
    """Whether data are a model's, by their global attributes or by a calendar that only models use."""
    attrs = dataset.attrs
    if attrs.get("simulated") or attrs.get("title") == RUN_TITLE or "experiment_id" in attrs:
        return True
    # ERSST's monthly files are observations, in a 360-day calendar up to 2007.
    titles = [attrs.get("title"), *(array.attrs.get("long_name") for array in dataset.data_vars.values())]
    if re.search("ersst|extended reconstructed", str(titles), re.IGNORECASE):
        return False
    return any(has_model_calendar(time) for time in dataset.variables.values() if time.ndim < 2)


def has_model_calendar(time: xr.Variable | xr.DataArray) -> bool:
    """Whether a time axis is in a calendar without real leap years."""
    attrs = time.encoding | time.attrs
    # The IRI Data Library counts observations in months, which takes a 360-day calendar.
    if str(attrs.get("units")).startswith("month") or "pointwidth" in attrs:
        return False
    first = time.values.flat[0] if time.dtype.kind == "O" and time.size else None
    return str(getattr(first, "calendar", attrs.get("calendar"))).lower() in MODEL_CALENDARS
