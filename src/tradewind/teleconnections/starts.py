"""Takes one season's forecasts, all from one start month, out of a dynamical model's hindcasts."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.tabular.dates import period_of
from tradewind.errors import InputError
from tradewind.prepare.series import season_months
from tradewind.teleconnections.settings import Seasonal


def has_starts(field: xr.DataArray) -> bool:
    """Whether the values are forecasts whose starts are known."""
    return "time" in field.dims and ("lead" in field.dims or "start" in field.coords or "lead" in field.attrs)


def season_named(name: str) -> tuple[int, ...]:
    """Return the months of a heading such as ``OND`` or ``Oct-Dec``, or none for any other."""
    if not (period := period_of(name)):
        return ()
    first = period[0] - timeline.stamp_of(0, period[1])
    return tuple(timeline.calendar_month(first + k) for k in range(period[1]))


def with_season(spec: Seasonal, field: xr.DataArray, predictand: Seasonal | None) -> Seasonal:
    """Fill in an absent season: the predictand's for a forecast of it, or else the data's only one."""
    if spec.season:
        return spec
    if predictand and has_starts(field) and _leads_of(field, predictand.season):
        return spec.model_copy(update={"season": predictand.season})
    if "year" in field.dims and (named := season_named(str(field.name))):
        return spec.model_copy(update={"season": named})
    if "time" in field.dims:
        dated, window = field if field.chunks else field.dropna("time", how="all"), _window(field)
        months = np.unique(timeline.calendar_month(_first_months(dated))).tolist()
        runs = [[timeline.calendar_month(month - 1 + k) for k in range(len(months))] for month in months]
        if len(months) == 1:
            season = [timeline.calendar_month(months[0] - 1 + k) for k in range(window)]
            return spec.model_copy(update={"season": tuple(season_months(season))})
        if window == 1 and len(months) < 12 and months in map(sorted, runs):
            return spec.model_copy(update={"season": tuple(season_months(months))})
    cause = (
        "holds several seasons" if "time" in field.dims else "is by year, and does not say of which season"
    )
    raise InputError(f"{label_of(field)} {cause}. Give its season in the settings, as in season: OND.")


def with_start(spec: Seasonal, parts: Sequence[xr.DataArray]) -> Seasonal:
    """Fill in the ``start`` and ``lead`` that all of a model's files have, and refuse files that differ."""
    first = spec.season[0]
    dated = [(part, _leads_of(part, spec.season)) for part in parts if has_starts(part)]
    if spec.lead is not None and spec.start not in (None, start_month(first, spec.lead)):
        raise InputError(
            f"A lead of {spec.lead} for {spec.season_name} is a start in {_in_words(first, [spec.lead])}. "
            "Give start or lead, not both."
        )
    for part, leads in dated:
        if not leads:
            raise InputError(
                f"{label_of(part)} forecasts no whole {spec.season_name} from one start. Give a start no "
                "later than the season's first month, with a lead for each of its months."
            )
    if not dated:
        lead = spec.lead if spec.start is None or spec.lead else timeline.month_in_year(first - spec.start)
    else:
        lead = _shared_lead(spec, dated)
    return spec if lead is None else spec.model_copy(update={"lead": lead, "start": start_month(first, lead)})


def _shared_lead(spec: Seasonal, dated: list[tuple[xr.DataArray, list[int]]]) -> int:
    first = spec.season[0]
    shared = sorted(set.intersection(*(set(leads) for _, leads in dated)))
    leads = [lead for lead in shared if spec.lead in (None, lead)]
    leads = [lead for lead in leads if spec.start in (None, start_month(first, lead))]
    # A file by target and lead has a place for starts that it never held.
    for part, own in dated:
        if "lead" in part.dims and len(own) > 1:
            leads = [lead for lead in leads if _has_values(part, spec.season, lead)]
    if leads and len({start_month(first, lead) for lead in leads}) == 1:
        return leads[0]
    if leads:
        raise InputError(
            f"{label_of(dated[0][0])} forecasts {spec.season_name} from starts in {_in_words(first, leads)}. "
            f"Choose one, as in start: {_in_words(first, leads[:1])[:3]}."
        )
    held = []
    for part, own in dated:
        with_values = [lead for lead in own if _has_values(part, spec.season, lead)]
        held.append(f"{label_of(part)} forecasts {spec.season_name} from {_in_words(first, with_values)}")
    if spec.start is None and spec.lead is None:
        raise InputError(f"{', but '.join(held)}. A forecast needs hindcasts from its own start month.")
    wanted = timeline.month_in_year(first - (spec.start or 0)) if spec.lead is None else spec.lead
    raise InputError(
        f"{', and '.join(held)}, but this predictor starts in {_in_words(first, [wanted])} (lead {wanted}). "
        "Give forecasts and hindcasts from that start month."
    )


def from_one_start(field: xr.DataArray, season: Sequence[int], lead: int) -> xr.DataArray:
    """Return the months of a season, or its mean, as they were forecast ``lead`` months before it began."""
    if not has_starts(field):
        return field
    rows = _rows(field, season, lead)
    field = field.drop_vars("start", errors="ignore")
    if "lead" not in field.dims:
        return field.isel(time=np.sort(np.concatenate(rows)))
    months = [field.sel(lead=lead + k, drop=True).isel(time=own) for k, own in enumerate(rows)]
    return xr.concat(months, "time", coords="minimal", compat="override").sortby("time")


def label_of(field: xr.DataArray) -> str:
    """What messages call a field: its file, if it has one."""
    source = str(field.attrs.get("source", "memory"))
    return str(field.name) if source == "memory" else source


def _leads_of(field: xr.DataArray, season: Sequence[int]) -> list[int]:
    """The leads from which the field has every part of the season."""
    leads = field["lead"].values if "lead" in field.dims else _row_leads(field)
    candidates = np.unique(leads[leads >= 0]).astype(int).tolist()
    return [lead for lead in candidates if all(map(len, _rows(field, season, lead)))]


def _has_values(field: xr.DataArray, season: Sequence[int], lead: int) -> bool:
    return bool(from_one_start(field, season, lead).notnull().any())


def _rows(field: xr.DataArray, season: Sequence[int], lead: int) -> list[np.ndarray]:
    """For each month of the season, or for its mean, the steps of time that come from that lead's start."""
    if _window(field) not in (1, len(season)):
        return [np.empty(0, int)]
    months, rows = timeline.calendar_month(_first_months(field)), []
    for k, month in enumerate(season[: len(season) // _window(field)]):
        has_lead = lead + k in field["lead"].values if "lead" in field.dims else _row_leads(field) == lead + k
        rows.append(np.flatnonzero((months == month) & has_lead))
    return rows


def _row_leads(field: xr.DataArray) -> np.ndarray:
    """The lead of each step of time, or −1 where it has no start."""
    if "start" not in field.coords:
        return np.full(field.sizes["time"], int(field.attrs["lead"]))
    leads, is_known = np.full(field.sizes["time"], -1), field["start"].notnull().values
    leads[is_known] = _first_months(field)[is_known] - timeline.months_of(field["start"].values[is_known])
    return leads


def _window(field: xr.DataArray) -> int:
    return int(field.attrs.get("window", 1))


def _first_months(field: xr.DataArray) -> np.ndarray:
    return timeline.months_of(field["time"].values) - timeline.stamp_of(0, _window(field))


def start_month(first: int, lead: int) -> int:
    """Return the calendar month that is ``lead`` months before the calendar month ``first``."""
    return int(timeline.calendar_month(timeline.month_of(0, first) - lead))


def _in_words(first: int, leads: Sequence[int]) -> str:
    names = dict.fromkeys(timeline.MONTH_NAMES[start_month(first, lead) - 1] for lead in leads)
    return ", ".join(names) or "no start"
