"""Decides which index a column holds, and whether as an anomaly."""

import itertools
import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data.tabular import labels, temperatures
from tradewind.data.tabular.columns import Column, monthly, step_of
from tradewind.data.tabular.labels import GENERIC_LABEL
from tradewind.errors import InputError
from tradewind.indices import KNOWN, MAX_SST_ANOMALY, Index, plain
from tradewind.timeline import Floats, Months

Kind = Literal["anomaly", "total", "standardized", ""]


# CPC's files never name their index, but their headers and first months differ.
_CPC_FILES = {
    "seas yr total anom": ("oni", "1950-01", "centred 30-year periods"),
    "seas yr anom": ("roni", "1950-01", "1991–2020"),
    "yr mth anom": ("rnino34", "1949-12", "1991–2020"),
    "yr mon total climadjust anom": ("nino34", "1950-01", "centred 30-year periods"),
}
_KIND_WORDS: dict[Kind, str] = {
    "standardized": r"\b(?:standardi[sz]ed|norm)\b",
    "anomaly": r"ann?om|\bssta\b",
    "total": r"\b(?:totals?|original|abs|absolute|climadjust|sst|volume)\b",
}


@dataclass
class _Draft:
    """A monthly or yearly series, while its name, kind and units are being worked out."""

    column: Column
    months: Months
    values: Floats
    label: str
    units: str
    index: Index | None = None
    kind: Kind = ""
    is_titled: bool = False  # the lines around the table describe this series
    attrs: dict[str, Any] = field(default_factory=dict)


Candidate = TypeVar("Candidate", Column, _Draft)


def name_columns(
    columns: list[Column], file_name: str, given_name: str = "", *, may_be_gauges: bool = False
) -> dict[str, xr.DataArray]:
    """Monthly series, each known index as an anomaly under its standard name; others keep the file's."""
    all_series = _with_values([_monthly_series(column) for column in columns])
    sheets = [list(sheet) for _, sheet in itertools.groupby(all_series, lambda series: series.column.sheet)]
    for sheet in sheets:
        if all(GENERIC_LABEL.fullmatch(plain(series.label)) for series in sheet):
            # Among several sheets, the file's name does not identify any one of them.
            _label_by_subject(sheet, f"{sheet[0].column.sheet}." if sheets[1:] else file_name, given_name)
    for number, series in enumerate(all_series, 1):
        series.label = series.label or f"column_{number}"
    for previous, series in itertools.pairwise(all_series):
        if re.fullmatch(r"anom\w*", plain(series.label)) and not series.is_titled:  # NINO3 ANOM NINO4 ANOM
            series.label = f"{previous.label}_{series.label}"
    are_gauges = may_be_gauges and _are_gauges(all_series)
    for series in all_series:
        _identify(series, None if are_gauges else indices.index_described(series.label))
    for series in [series for series in all_series if _is_ambiguous(series, all_series)]:
        _identify(series, None)
    if given_name:
        _rename(all_series, given_name)
    for series in all_series:
        _convert(series)
    return _arrays(all_series)


def name_at_stations(columns: list[Column], file_name: str, given_name: str = "") -> dict[str, xr.DataArray]:
    """Variables at stations, each under its heading or, if it has none, the file's name."""
    all_series = [_monthly_series(column) for column in columns]
    for series in all_series:
        stem = file_name.rsplit(".", 1)[0] or "stations"
        series.label = given_name if given_name and len(all_series) == 1 else series.label or stem
        series.kind = _kind_by_words(series)
        if np.isfinite(series.values).any():
            _convert(series)
    return _arrays(all_series)


def name_as_dated(columns: list[Column], given_name: str = "") -> dict[str, xr.DataArray]:
    """Series at their own dates and not averaged by month, each under the file's own label."""
    columns = _with_values(columns)
    arrays: dict[str, xr.DataArray] = {}
    for number, column in enumerate(columns, 1):
        name = given_name if given_name and len(columns) == 1 else labels.parse_label(column.label).name
        times, values = column.in_order(column.stamps.times())
        attrs = {"units": column.units, "long_name": " ".join(column.titles), **column.attrs}
        _add(arrays, name or f"column_{number}", column.as_array(values, "time", times).assign_attrs(attrs))
    return arrays


def _with_values(candidates: list[Candidate]) -> list[Candidate]:
    if not (filled := [each for each in candidates if np.isfinite(each.values).any()]):
        raise InputError("it holds no values. Check that the export or download finished.")
    return filled


def _add(arrays: dict[str, xr.DataArray], name: str, array: xr.DataArray) -> None:
    if name in arrays:
        raise InputError(f"two columns hold {name}. Give each column its own name in the header.")
    arrays[name] = array.rename(name)


def _monthly_series(column: Column) -> _Draft:
    label = labels.parse_label("" if column.label == "0" else column.label)  # pandas' name for a lone series
    window = label.window or column.stamps.window
    if column.is_yearly:
        years, values = column.in_order(timeline.year_of(column.stamps.months))
        months = timeline.month_of(years, 12)
    else:
        months, values = monthly(replace(column, stamps=column.stamps._replace(window=window)))
    attrs = {"window": window, **step_of(column.stamps)}
    return _Draft(column, months, values, label.name, label.units or column.units, attrs=attrs)


def _label_by_subject(all_series: list[_Draft], file_name: str, given_name: str) -> None:
    for number, series in enumerate(all_series, 1):
        series.is_titled = True
        if subject := given_name or _subject(series, file_name):
            series.label = f"{subject} {series.label}".strip()
        elif not series.label or (
            len(all_series) == 1 and plain(series.label) in ("value", "values", "anom", "anomaly")
        ):
            stem = file_name.rsplit(".", 1)[0] or "series"
            series.label = stem if len(all_series) == 1 else f"{stem}_{number}"


def _subject(series: _Draft, file_name: str) -> str | None:
    """The index of a table whose columns do not name it: by content, and only then by the file's name."""
    by_name = labels.subject_of([file_name])
    if by_name and (other := labels.other_subject([*series.column.titles, series.column.sheet])):
        return other
    name, first, _ = _cpc_file(series.column)
    is_whole = first == timeline.iso(series.months[0])
    # A relative index looks just like the plain one, so a name that disagrees with the layout is refused.
    if by_name and name == f"r{by_name.name}" and (name == "roni" or not is_whole):
        raise _ambiguity_error(name, by_name)
    if is_whole:
        return name
    index = labels.subject_of(series.column.titles + series.column.notes)
    if index and by_name and by_name.name.startswith(f"{index.name}_"):
        index = by_name  # a title may say "DMI" above one of its poles
    if not index and name and "total" in series.column.header:
        if by_name is None or by_name.events is indices.ENSO:
            return name
        raise _ambiguity_error(name, by_name)
    index = index or by_name
    return index.name if index else None


def _cpc_file(column: Column) -> tuple[str, str, str]:
    """Recognise one of CPC's files, even if a user translated the headings of its year and month."""
    if column.header.endswith("total climadjust anom"):
        return _CPC_FILES["yr mon total climadjust anom"]
    return _CPC_FILES.get(column.header, ("", "", ""))


def _ambiguity_error(name: str, by_name: Index) -> InputError:
    return InputError(
        f"it is laid out as CPC's {name} but named as {by_name.name}. "
        f"Say which: {name}=FILE or {by_name.name}=FILE."
    )


def _are_gauges(all_series: list[_Draft]) -> bool:
    """Whether the columns hold amounts, so that one with the name of an index has it by chance."""
    if any(np.nanmin(series.values) < 0 for series in all_series):
        return False
    if len(all_series) > 1:
        named = [series for series in all_series if indices.index_described(series.label)]
        return 2 * len(named) <= len(all_series)
    low, high = np.nanquantile(all_series[0].values, [0.25, 0.75])
    return bool(high - low > MAX_SST_ANOMALY)


def _is_ambiguous(series: _Draft, all_series: list[_Draft]) -> bool:
    """Whether only a qualifier in its label, as in ``nino34_ersst``, tells it from another column."""
    others = (other for other in all_series if other is not series and other.index is series.index)
    has_qualifier = series.index is not None and not indices.index_named(series.label)
    return has_qualifier and any(other.kind == series.kind for other in others)


def _kind_by_words(series: _Draft) -> Kind:
    clues = plain(series.label) if series.column.label else plain(" ".join(series.column.titles[-1:]))
    return next((kind for kind, word in _KIND_WORDS.items() if re.search(word, clues)), "")


def _convert(series: _Draft) -> None:
    """Convert temperatures to °C or kelvin. Titles give the unit only of a known index or a lone series."""
    index, unit = series.index, series.units
    is_sea = index is not None and index.units == "K"
    if not unit and (is_sea or (series.is_titled and index is None) or series.column.stations):
        unit = temperatures.scale_in(series.column.titles + series.column.notes)
    is_total = series.kind == "total" if index or series.kind == "anomaly" else None
    if series.kind != "standardized":
        series.values, series.units = temperatures.converted(series.values, unit, is_total, is_sea)


def _identify(series: _Draft, index: Index | None) -> None:
    """Set the series' index, kind, window and base period from its label, values and titles."""
    column = series.column
    remarks = column.titles + column.notes
    series.index = index
    if series.index and labels.is_relative(series.index, remarks):
        series.index = KNOWN.get(f"r{series.index.name}", series.index)
    series.kind = _kind_by_words(series)
    if series.index:
        series.kind = _kind_by_values(series, series.index)
    if series.attrs["window"] == 1:
        stated = labels.window_in(remarks if series.is_titled else column.titles)
        series.attrs["window"] = stated or (series.index.window if series.index else 1)
    cpc_name, _, cpc_base = _cpc_file(column)
    if series.index and series.index.name == cpc_name:
        series.attrs["base_period"] = cpc_base
    elif base := labels.base_period_in(remarks):
        series.attrs["base_period"] = base
    if not series.units and "m**3" in " ".join(remarks):
        series.units = "m3"


def _check_values(series: _Draft, is_wrong: np.ndarray, cause: str) -> None:
    if is_wrong.any():
        at = tuple(np.argwhere(is_wrong)[0])
        raise InputError(
            f"{series.label} is {series.values[at]:g} in {timeline.iso(series.months[at[0]])}, {cause}. "
            "Correct it, or write NaN if it is missing."
        )


def _kind_by_values(series: _Draft, index: Index) -> Kind:
    """Tell totals from anomalies by the values, since labels are often wrong."""
    values = series.values[np.isfinite(series.values)]
    if index.is_sst:
        is_large = np.abs(series.values) > MAX_SST_ANOMALY
        is_total = 2 * is_large.sum() > len(values)
        is_wrong = np.isfinite(series.values) & (is_large != is_total)
        _check_values(series, is_wrong, "among totals" if is_total else "among anomalies")
        # No region's anomaly has come near 9 K, so that is a missing-value code.
        series.values = np.where(np.abs(series.values) == 9, np.nan, series.values)
        return "total" if is_total else "standardized" if series.kind == "standardized" else "anomaly"
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    if len(values) >= 24 and high > low:
        _check_values(
            series, np.abs(series.values - middle) > 5 * (high - low), "far from all its other values"
        )
    if index.totals_beyond == np.inf:
        return series.kind if series.kind in ("anomaly", "standardized") else ""
    if series.kind in ("anomaly", "standardized"):
        # An event can keep a short run of anomalies far from zero.
        return "total" if len(values) >= 24 and abs(values.mean()) > 5 * values.std() > 0 else series.kind
    deviations = index.totals_beyond if len(values) >= 120 else 5
    far_from_zero = len(values) > 5 and abs(values.mean()) > deviations * values.std()
    words = plain(f"{series.label} {series.column.titles}")
    is_called_total = series.kind == "total" and "volume" not in words
    return "total" if far_from_zero or is_called_total else ""


def _rename(all_series: list[_Draft], name: str) -> None:
    subjects = {series.index or GENERIC_LABEL.sub("", plain(series.label)).strip() for series in all_series}
    if len(subjects) > 1:
        raise InputError(f"it holds several series, so {name}= cannot name it. Rename its columns instead.")
    for series in all_series:
        series.label = name if len(all_series) == 1 else f"{name} {series.kind}".strip()
        series.index = indices.index_named(name)
        if series.index:
            series.kind = _kind_by_values(series, series.index)
            series.attrs["window"] = indices.window_of(series.index.name, series.attrs["window"])


def _arrays(all_series: list[_Draft]) -> dict[str, xr.DataArray]:
    preference = ["anomaly", "", "standardized", "total"]
    arrays: dict[str, xr.DataArray] = {}
    for series in all_series:
        name, attrs = series.label, series.attrs | {"units": series.units}
        if index := series.index:
            same_index = [other for other in all_series if other.index is index]
            best = min(same_index, key=lambda other: preference.index(other.kind))
            if series.kind != best.kind:
                continue
            is_anomaly = series.kind in ("anomaly", "") or (series.kind == "standardized" and not index.units)
            name = index.name if is_anomaly else f"{index.name}_{series.kind}"
            attrs["long_name"] = index.title if is_anomaly else f"{index.title}, {series.kind}"
            if is_anomaly:
                attrs["units"] = index.units if index.is_sst else series.units or index.units
        if series.column.is_yearly:
            array = series.column.as_array(series.values, "year", timeline.year_of(series.months))
        else:
            array = series.column.as_array(series.values, "time", timeline.first_days(series.months))
        _add(arrays, name, array.assign_attrs(attrs | series.column.attrs))
    return arrays
