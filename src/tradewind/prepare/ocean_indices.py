"""The standard indices of a field of SST, sea level or heat content."""

import re
from collections.abc import Mapping

import xarray as xr

from tradewind import indices, timeline
from tradewind.errors import InputError
from tradewind.prepare import climatology, regions, series
from tradewind.prepare.box_means import box_means
from tradewind.prepare.regions import Box, UncoveredError

# The least share of a standard box that must have values. On a coarse grid, a third of some boxes is land.
MIN_SHARE_OF_BOX, MIN_SHARE_WITH_LAND = 2 / 3, 0.55
_WITH_LAND = ("nino12", "dmi_east", "iob", "tropics", "siod_minus")
POSSIBLE_SST = (0.5, 45.0)  # °C, in any standard box; a zero there stands for a missing value
SCALING_YEARS = (1950, 2020)  # over which CPC gives the relative index the plain one's variance

SST_BOXES = {
    "nino34": Box(-5, 5, 190, 240),
    "nino12": Box(-10, 0, 270, 280),
    "nino3": Box(-5, 5, 210, 270),
    "nino4": Box(-5, 5, 160, 210),
    "dmi_west": Box(-10, 10, 50, 70),
    "dmi_east": Box(-10, 0, 90, 110),
    "npmm": Box(10, 25, 200, 240),
    "spmm": Box(-25, -15, 250, 270),
    "iob": Box(-20, 20, 40, 100),
    "tna": Box(5, 25, 305, 345),
    "atl3": Box(-3, 3, 340, 360),
    "tropics": Box(-20, 20, 0, 360),
    "siod_plus": Box(-25, -10, 65, 85),
    "siod_minus": Box(-30, -10, 90, 120),
    "sasd_plus": Box(-45, -35, 300, 360),
    "sasd_minus": Box(-30, -20, 320, 20),
}
INDEX_LATITUDES = (-55.0, 35.0)  # every standard box, with a margin of one row of a coarse grid
DIFFERENCES = {
    "dmi": ("dmi_west", "dmi_east"),
    "siod": ("siod_plus", "siod_minus"),
    "sasd": ("sasd_plus", "sasd_minus"),
}
_EQUATORIAL = {"_eq": Box(-5, 5, 120, 280), "_w": Box(-5, 5, 120, 205), "_e": Box(-5, 5, 205, 280)}
_ORIGIN_ATTRS = ("source", "sha256", "credit", "downloaded", "cache_age", "simulated")
# In order of preference where a file holds several.
_KINDS = (
    ("sst", r"sst|tos|sosstsst|analysed_sst|.*sea.surface.temp.*"),
    ("sst", r"ssta|anom|ts|skt"),
    ("ssh", r"sshg?|zos|sla|adt|sossheig|.*sea.(surface.height|level)(?!.*pressure).*"),
    ("heat", r"t300|hc|ohc\w*|sohtc300|d20|z20|so20chgt|thermocline|.*heat.content.*|.*20.?c.isotherm.*"),
    ("u", r"u|uwnd|uas|u10|u_wind|(eastward|zonal).wind"),
    ("v", r"v|vwnd|vas|v10|v_wind|(northward|meridional).wind"),
    ("slp", r"m?slp|msl|psl|.*sea.level.pressure.*"),
    ("u", r"uflx|tauuo?|tau_?x"),
    ("v", r"vflx|tauvo?|tau_?y"),
)


def indices_of(
    fields: dict[str, xr.DataArray], base: series.Years | None = None, before: int | None = None
) -> dict[str, xr.DataArray]:
    """The standard indices of whichever fields are SST, sea level or heat content."""
    by_name: dict[str, xr.DataArray] = {}
    for kind, field in chosen_fields(fields).items():
        if kind in ("sst", "ssh", "heat"):
            by_name |= _standard_indices(kind, field, base_of(field, base, before), before)
    return by_name


def box_index(field: xr.DataArray, box: Box, base: series.Years | None) -> xr.DataArray:
    """The anomaly of any field in one box."""
    years = base_of(field, base, None)
    if not (by_name := _box_anomalies(field, {"box": box}, years, None)):
        raise InputError(f"{field.name} has no values in {box} in {years[0]}–{years[1]}. Is the box on land?")
    attrs = {"long_name": f"Anomaly of {field.name} in {box}", "window": field.attrs.get("window", 1)}
    return by_name["box"].rename(field.name).assign_attrs(attrs, base_end=years[1])


def chosen_fields(fields: Mapping[str, xr.DataArray]) -> dict[str, xr.DataArray]:
    """The SST, sea level, heat content, winds and pressure among some fields, by name or description."""
    chosen: dict[str, xr.DataArray] = {}
    for kind, pattern in _KINDS:
        for name, field in fields.items():
            names = (name, field.attrs.get("standard_name", ""), field.attrs.get("long_name", ""))
            is_match = any(re.fullmatch(pattern, str(text), re.IGNORECASE) for text in names)
            if is_match and "time" in field.dims and not re.search("err|_map$", name):
                chosen.setdefault(kind, field)
    return chosen


def _box_anomalies(
    field: xr.DataArray,
    boxes: Mapping[str, Box],
    base: tuple[int, int],
    min_shares: Mapping[str, float] | None,
    valid: tuple[float, float] | None = None,
) -> dict[str, xr.DataArray]:
    """For each box of which the field has enough in some months."""
    if extra := set(field.dims) - {"time", "member", *regions.space_dims(field)}:
        raise InputError(
            f"{field.name} also runs along {', '.join(map(str, extra))}. Select one value of it."
        )
    series.check_base(field["time"].rename(field.name), base)
    attrs = field.attrs | {"base_period": f"{base[0]}–{base[1]}"}
    means = box_means(field, boxes, base, min_shares, valid).items()
    return {name: mean.anomaly.assign_attrs(attrs) for name, mean in means if mean.anomaly.count()}


def _covers(field: xr.DataArray, box: Box) -> bool:
    try:
        regions.inside(field, box)
    except UncoveredError:
        return False
    return True


def base_of(field: xr.DataArray, base: series.Years | None, before: int | None) -> tuple[int, int]:
    """The base period: as given, or else the latest 30 years that end a decade and precede ``before``.

    A short record gives fewer years, which need not end a decade.
    """
    if stated := base or field.attrs.get("base_period"):
        return series.parse_years(stated)
    months = timeline.months_of(field["time"].values)
    end = min(int(months.max()) + 1, before or 2**62)
    earliest, latest = timeline.year_of(int(months.min()) - 1) + 1, timeline.year_of(end) - 1  # whole years
    last = latest // 10 * 10 if latest // 10 * 10 - earliest >= 19 else latest
    if last < earliest:
        raise InputError(
            f"{field.name} has no whole year to take anomalies from. Give a longer record or a later start."
        )
    return max(last - 29, earliest), last


def _standard_indices(
    kind: str, field: xr.DataArray, base: tuple[int, int], before: int | None
) -> dict[str, xr.DataArray]:
    """Anomalies of every standard index whose box the field covers."""
    boxes = SST_BOXES if kind == "sst" else {kind + side: box for side, box in _EQUATORIAL.items()}
    covered = {name: box for name, box in boxes.items() if _covers(field, box)}
    min_shares = {name: MIN_SHARE_WITH_LAND if name in _WITH_LAND else MIN_SHARE_OF_BOX for name in covered}
    is_total = kind == "sst" and field.isel(time=[0, len(field["time"]) // 2]).max() > indices.MAX_SST_ANOMALY
    valid = POSSIBLE_SST if is_total else None
    by_name = _box_anomalies(field, covered, base, min_shares, valid) if covered else {}
    for name, (plus, minus) in DIFFERENCES.items():
        if plus in by_name and minus in by_name:
            by_name[name] = by_name[plus] - by_name[minus]
    if "nino34" in by_name and "tropics" in by_name:
        plain, years = by_name["nino34"], _scaling_years(field, base, before)
        by_name["rnino34"] = _rescaled(plain - by_name["tropics"], plain, years)
    for name, monthly in (("oni", "nino34"), ("roni", "rnino34")):
        if monthly in by_name and field.attrs.get("window", 1) == 1:
            by_name[name] = by_name[monthly].rolling(time=3, center=True).mean()
    origin = {key: field.attrs[key] for key in _ORIGIN_ATTRS if key in field.attrs}
    origin |= {"base_period": f"{base[0]}–{base[1]}", "base_end": base[1]}
    described = {}
    for name in filter(by_name.__contains__, indices.KNOWN):
        known = indices.KNOWN[name]
        units, window = known.units or field.attrs.get("units", ""), field.attrs.get("window", 1)
        attrs = {"long_name": known.title, "units": units, "window": max(known.window, window)}
        described[name] = by_name[name].drop_attrs(deep=False).rename(name).assign_attrs(attrs | origin)
    return described


def _scaling_years(field: xr.DataArray, base: tuple[int, int], before: int | None) -> tuple[int, int]:
    """CPC's years, as far as they are whole and precede the start; or the base period, if that is longer."""
    months = timeline.months_of(field["time"].values)
    first = max(SCALING_YEARS[0], timeline.year_of(int(months.min())))
    last = min(SCALING_YEARS[1], timeline.year_of(min(int(months.max()) + 1, before or 2**62)) - 1)
    return (first, last) if last - first >= base[1] - base[0] else base


def _rescaled(relative: xr.DataArray, plain: xr.DataArray, base: tuple[int, int]) -> xr.DataArray:
    """Scale each calendar month of the relative index to the plain index's variance in those years."""
    months = timeline.months_of(plain["time"].values)
    is_base = climatology.is_in_years(months, base)
    calendar = xr.DataArray(timeline.month_in_year(months), dims="time", name="month")
    wanted, actual = (data.isel(time=is_base).groupby(calendar[is_base]).std() for data in (plain, relative))
    return relative * (wanted / actual.where(actual > 0)).sel(month=calendar).drop_vars("month")
