"""Turns users' fields of wind or stress into a forcing on the Zebiak–Cane model's grid and clock."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.files import Arrays, is_field
from tradewind.data.gridded.labelled import as_dataset
from tradewind.data.selection import Selection
from tradewind.data.sources import Origin, flat, open_source
from tradewind.errors import InputError
from tradewind.prepare import regrid
from tradewind.prepare.climatology import calendar_means
from tradewind.timeline import Floats
from tradewind.workflows import wind_fields
from tradewind.zebiak_cane import grid
from tradewind.zebiak_cane.forcing import Forcing

MAX_GAP = 4 * grid.STEPS_PER_MONTH  # between two samples, so three months may be missing
MIN_YEARS = 3  # of totals, to take their annual cycle from
# The trade winds average about −5 m/s and −0.5 dyn/cm² over the basin. No lasting anomaly comes near that.
TOTAL_WIND, TOTAL_STRESS = -2.0, -0.15
MAX_SIZE = 100.0  # in m/s or in dyn/cm²


def read_winds(
    sources: Origin | Sequence[Origin], is_added: bool, notes: list[str]
) -> tuple[Forcing, dict[str, dict[str, str]]]:
    """The forcing, and the attributes of the fields that it came from. Choices are added to ``notes``."""
    fields: Arrays = {}
    is_steady = False
    for source in flat([sources]):
        undated = _undated(source)
        is_steady |= undated is not None
        opened = open_source(source if undated is None else undated, None, notes, Selection(as_dated=True))
        fields = {name: array for name, array in opened.items() if is_field(array)} | fields
    components = _components(fields, notes)
    is_stress = wind_fields.stress_factor(components[0]) is not None
    times, values = _on_model_grid(components, notes)
    if (peak := np.nanmax(np.abs(values))) > MAX_SIZE:
        raise InputError(
            f"{components[0].name} reaches {peak:.3g} {'dyn/cm²' if is_stress else 'm/s'}. "
            "Check its units and its missing values."
        )
    origins = {str(field.name): field.attrs for field in components}
    if is_steady:
        if len(times) > 1:
            raise InputError("Only one of the winds' two components has dates. Give both alike.")
        return Forcing(np.zeros(1), np.nan_to_num(values), None, is_stress, is_added), origins
    steps, values, span = _on_model_clock(times, values)
    is_total = _is_total(components[0], values, TOTAL_STRESS if is_stress else TOTAL_WIND)
    values = np.nan_to_num(_anomalies(components[0], steps, values, notes) if is_total else values)
    return Forcing(steps, values, span, is_stress, is_added), origins


def _undated(source: Origin) -> xr.Dataset | None:
    """A map with no time axis, under a made-up date so that it can be read. Other sources give None."""
    if not isinstance(source, str | os.PathLike):
        dataset = as_dataset(source)
    elif Path(source).suffix == ".nc" and Path(source).is_file():
        try:
            with xr.open_dataset(source, engine="netcdf4", decode_times=False) as file:
                if len(file.dims) != 2:
                    return None
                dataset = file.load()
        except (OSError, ValueError):  # the reader says what is wrong with the file
            return None
    else:
        return None
    if len(dataset.dims) != 2 or "time" in dataset.variables:
        return None
    return dataset.expand_dims(time=timeline.first_days([timeline.month_of(2000)]))


def _components(fields: Arrays, notes: list[str]) -> list[xr.DataArray]:
    """The zonal field and any meridional one, of stress if the source has both stress and wind."""
    candidates = wind_fields.matching(fields, f"{wind_fields.ZONAL}|{wind_fields.MERIDIONAL}")
    stresses = {str(field.name): field for field in candidates if wind_fields.stress_factor(field)}
    alike = stresses if wind_fields.matching(stresses, wind_fields.ZONAL) else fields
    meridional = []
    if wind_fields.matching(alike, wind_fields.MERIDIONAL):
        meridional = [wind_fields.named(alike, wind_fields.MERIDIONAL, "tauy")]
    if meridional and not wind_fields.matching(alike, wind_fields.ZONAL):
        notes.append(f"{meridional[0].name} has no zonal partner, so that component is zero.")
        return [xr.zeros_like(meridional[0]), *meridional]
    components = [wind_fields.named(alike, wind_fields.ZONAL, "taux"), *meridional]
    if not meridional:
        notes.append(f"{components[0].name} has no meridional partner, so that component is zero.")
    if len({wind_fields.stress_factor(field) is None for field in components}) > 1:
        raise InputError(
            f"{components[0].name} is a wind, but {components[1].name} is a stress. Give both alike."
        )
    return components


def _on_model_grid(components: list[xr.DataArray], notes: list[str]) -> tuple[np.ndarray, Floats]:
    """The times with data, and the values as ``(time, component, lon, lat)`` in m/s or dyn/cm²."""
    cells, moved = xr.Dataset(coords=grid.COORDS), []
    for field in components:
        # NCEP's momentum flux is upward, which is opposite to the stress on the ocean.
        sign = -1 if re.fullmatch("[uv]flx", str(field.name), re.IGNORECASE) else 1
        factor = sign * (wind_fields.stress_factor(field) or 1)
        moved.append(factor * regrid(field, cells).transpose("time", "lon", "lat").compute())
    aligned = xr.align(*moved, join="inner")
    values = np.zeros((aligned[0].sizes["time"], 2, *grid.SHAPE))
    values[:, : len(aligned)] = np.stack(aligned, axis=1)
    is_known = np.isfinite(values.sum(axis=1))
    if not is_known.any():
        raise InputError(
            f"{components[0].name} has no values in the model's ocean, 129°E–276°E and 19°S–19°N"
            f"{', at the dates of its partner' if len(components) > 1 else ''}. Give winds that cover it."
        )
    if not (covered := is_known.any(axis=0)).all():
        notes.append(f"The winds cover {covered.mean():.0%} of the model's cells. Elsewhere they are zero.")
    has_data = is_known.any(axis=(1, 2))
    return aligned[0]["time"].values[has_data], values[has_data]


def _on_model_clock(times: np.ndarray, values: Floats) -> tuple[Floats, Floats, tuple[int, int]]:
    """The step of each sample, the samples, and the first and last steps that they cover.

    A monthly value stands at the middle of its month. Finer values are averaged over each step.
    """
    months = timeline.months_of(times)
    first_steps = grid.last_step_before(months) + 1
    if len(np.unique(months)) == len(months):
        steps, span = first_steps + 1, (first_steps[0], first_steps[-1] + 2)
    else:
        thirds = np.minimum(xr.DataArray(times).dt.day.values - 1, 20) // 10
        steps, rows = np.unique(first_steps + thirds, return_index=True)
        counts = np.add.reduceat(np.isfinite(values).astype(float), rows)
        values = np.add.reduceat(np.nan_to_num(values), rows) / np.where(counts > 0, counts, np.nan)
        span = steps[0], steps[-1]
    if len(gaps := np.flatnonzero(np.diff(steps) > MAX_GAP)):
        before, after = (timeline.iso(grid.calendar_month(step)) for step in steps[gaps[0] : gaps[0] + 2])
        raise InputError(
            f"The winds have no values between {before} and {after}. Fill the gap, with zeros if it is calm."
        )
    return steps.astype(float), values, (int(span[0]), int(span[1]))


def _is_total(zonal: xr.DataArray, values: Floats, threshold: float) -> bool:
    """Whether winds that do not call themselves anomalies vary about a mean like the trade winds'."""
    if "base_period" in zonal.attrs or "anomal" in str(zonal.attrs.get("long_name", "")).lower():
        return False
    return bool(np.nanmean(values[:, 0]) < threshold and np.ptp(np.nan_to_num(values), axis=0).any())


def _anomalies(zonal: xr.DataArray, steps: Floats, values: Floats, notes: list[str]) -> Floats:
    """Remove the record's own annual cycle."""
    months = grid.calendar_month(steps.astype(int))
    first, last = timeline.iso(months[0]), timeline.iso(months[-1])
    if months[-1] + 1 - months[0] < 12 * MIN_YEARS:
        raise InputError(
            f"{zonal.name} seems to hold the trade winds themselves, and {first} to {last} is too short to "
            f"take anomalies from. Give {MIN_YEARS} years or more, or anomalies whose long_name says so."
        )
    notes.append(f"The winds are totals, so their annual cycle over {first} to {last} was removed.")
    cycle = calendar_means(values.reshape(len(values), -1), months).reshape(12, *values.shape[1:])
    month, third = np.divmod(steps.astype(int) % grid.STEPS_PER_YEAR, grid.STEPS_PER_MONTH)
    share = (third / grid.STEPS_PER_MONTH)[:, None, None, None]  # of the way to the next mid-month
    return values - (1 - share) * cycle[month] - share * cycle[(month + 1) % 12]
