"""Operations along time, which are the same for an index and for every cell of a field."""

import re
from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.prepare import amounts, climatology

Years = str | Sequence[int]
MIN_SHARE_OF_BASE = 0.8
_TWO_YEARS = 2 * list(range(1, 13))
_SEASONS = [
    (timeline.season_name(first, length).lower(), _TWO_YEARS[first : first + length])
    for length in range(1, 13)
    for first in range(12)
]


def parse_years(years: Years) -> tuple[int, int]:
    """The first and last year of ``"1991-2020"`` or ``(1991, 2020)``. Both are included."""
    parts = [str(year) for year in years] if isinstance(years, list | tuple) else re.split("[-–]", str(years))
    is_pair = len(parts) == 2 and all(part.strip().isdecimal() for part in parts)
    if not is_pair or int(parts[0]) > int(parts[1]):
        raise InputError(f"{years!r} is not a period of years. Write it as 1991-2020.")
    return int(parts[0]), int(parts[1])


def anomalies(data: xr.DataArray, base: Years) -> xr.DataArray:
    """Subtract each calendar month's mean over a base period.

    Parameters
    ----------
    data
        Monthly values on a ``time`` axis, with any other dimensions.
    base
        The base period, as ``"1991-2020"`` or ``(1991, 2020)``.

    Returns
    -------
    xarray.DataArray
        The anomalies in the data's units, with the attribute ``base_period``.

    Raises
    ------
    InputError
        If the data cover less than 80% of the base period.

    Examples
    --------
    >>> time = xr.date_range("2000-01", periods=36, freq="MS")
    >>> anomalies(xr.DataArray(time.year + time.month, {"time": time}), "2000-2001").values[::12]
    array([-0.5,  0.5,  1.5])
    """
    first, last = check_base(data, base)
    cycle = climatology.at_times_of(data, climatology.base_climatology(data, (first, last)))
    return (data - cycle).rename(data.name).assign_attrs(data.attrs, base_period=f"{first}–{last}")


def check_base(data: xr.DataArray, base: Years) -> tuple[int, int]:
    """The first and last year of a base period, which is refused if the data cover too little of it."""
    first, last = parse_years(base)
    months = _months(data)
    in_base = data.isel(time=climatology.is_in_years(months, (first, last)))
    has_values = in_base.notnull().any([dim for dim in data.dims if dim != "time"])
    months_a_year = len(np.unique(timeline.month_in_year(months)))
    if has_values.sum() < MIN_SHARE_OF_BASE * months_a_year * (last - first + 1):
        raise InputError(
            f"{data.name} covers less than {MIN_SHARE_OF_BASE:.0%} of {first}–{last}. "
            "Choose a base period inside its record."
        )
    return first, last


def season_months(season: str | int | Sequence[int]) -> list[int]:
    """Consecutive calendar months (1–12), from ``"DJF"``, ``"Jun"`` or their numbers in any order."""
    numbers = [season] if isinstance(season, int) else list(season) if isinstance(season, Sequence) else []
    if isinstance(season, str):
        matches = [months for name, months in _SEASONS if name == season.lower()]
    elif all(isinstance(number, int | np.integer) for number in numbers):
        matches = [months for _, months in _SEASONS if set(months) == set(numbers)]
        matches.sort(key=lambda months: months[0] != numbers[0])  # a whole year starts where it was given
    else:
        matches = []
    if not matches:
        raise InputError(f"{season!r} is not a run of months. Write it as DJF, Jun or [12, 1, 2].")
    return list(matches[0])


def seasonal(data: xr.DataArray, season: str | Sequence[int], how: str = "mean") -> xr.DataArray:
    """Take the mean or the sum of one season in each year, from complete seasons only.

    Parameters
    ----------
    data
        Monthly values, or values of that season, which are picked and not averaged again.
    season
        Consecutive months, as ``"DJF"``, ``"Jun"`` or ``[12, 1, 2]``.
    how
        ``"mean"`` or ``"sum"``. The sum of a rate is an amount: each month counts by its length, so that
        mm/day and kg m-2 s-1 give mm, and m/day gives m. Daily or dekadal amounts give their total. Other
        values are added as they are.

    Returns
    -------
    xarray.DataArray
        The seasons on a ``year`` axis. Each has the year of its last month, so DJF 1998 holds December 1997.

    Examples
    --------
    >>> time = xr.date_range("1997-01", periods=24, freq="MS")
    >>> rain = xr.DataArray(np.ones(24), {"time": time}, attrs={"units": "mm/day"})
    >>> winters = seasonal(rain, "DJF", "sum")
    >>> winters.year.item(), winters.item(), winters.units
    (1998, 90.0, 'mm')
    """
    if how not in ("mean", "sum"):
        raise InputError(f"{how!r} is not a way to combine months. Choose mean or sum.")
    wanted, window = season_months(season), int(data.attrs.get("window", 1))
    name = timeline.season_name(wanted[0] - 1, len(wanted))
    if window not in (1, len(wanted)):
        raise InputError(
            f"{data.name} holds {window}-month values, which cannot make {name}. Choose their season."
        )
    ends = _months(data) + timeline.months_after_stamp(window)
    needed = ends[timeline.month_in_year(ends) == wanted[-1] - 1][:, None] - np.arange(len(wanted) // window)
    needed = needed[np.isin(needed, ends).all(axis=1)]
    if not len(needed):
        raise InputError(f"{data.name} holds no complete {name}. Choose another season, or give more months.")
    order = np.argsort(ends)
    rows = xr.DataArray(order[ends[order].searchsorted(needed)], dims=("year", "part"))
    parts = data.isel(time=rows).drop_vars([coord for coord in data.coords if "time" in data[coord].dims])
    attrs = {key: value for key, value in data.attrs.items() if key != "window"} | {"season": name}
    if how == "sum" and (rate := amounts.rate_in(attrs)):
        periods = rate.periods(needed[..., None] - np.arange(window)).sum(axis=-1)
        parts = parts * xr.DataArray(periods, dims=("year", "part"))
        attrs = {key: value for key, value in attrs.items() if key not in ("standard_name", "mean_of")}
        attrs["units"] = rate.amount
    combined = parts.sum("part", skipna=False) if how == "sum" else parts.mean("part", skipna=False)
    combined = combined.rename(data.name).drop_attrs(deep=False)
    return combined.assign_coords(year=timeline.year_of(needed[:, 0])).assign_attrs(attrs)


def detrend(
    data: xr.DataArray, method: str = "linear", *, window: int = 30, fit: Years | None = None
) -> xr.DataArray:
    """Remove slow change from yearly values or from monthly anomalies.

    Parameters
    ----------
    data
        Values on a ``year`` or a ``time`` axis, with any other dimensions.
    method
        ``"linear"`` removes a least-squares line. ``"moving"`` removes the mean of the years before each
        value. That never looks ahead and makes no jump, but it leaves the first value NaN.
    window
        The years in the moving mean. Early in the record, it takes as many as there are.
    fit
        The years to fit the line to, as ``"1981-2010"``. Without it all are used, later ones too.

    Returns
    -------
    xarray.DataArray
        The detrended values, in the data's units.

    Examples
    --------
    >>> warming = xr.DataArray([0.0, 1.0, 2.0, 5.0], {"year": [2001, 2002, 2003, 2004]})
    >>> detrend(warming, fit="2001-2003").values
    array([0., 0., 0., 2.])
    """
    dim, years = _axis(data)
    if method == "moving":
        count = window * (1 if dim == "year" else 12)
        means = _regular(data, dim).rolling({dim: count}, min_periods=1).mean()
        trend = means.shift({dim: 1}).sel({dim: data[dim]})
    elif method == "linear":
        first, last = parse_years(fit) if fit else (-np.inf, np.inf)
        if (is_fitted := (years >= first) & (years < last + 1)).sum() < 2:
            raise InputError(
                f"{data.name} has too little in {fit} to fit a line. Choose years in its record."
            )
        trend = xr.apply_ufunc(
            lambda values: climatology.Trend.fit(values.T, years.values).at(years.values).T,
            data.where(is_fitted),
            input_core_dims=[[dim]],
            output_core_dims=[[dim]],
            dask="parallelized",
            output_dtypes=[float],
            dask_gufunc_kwargs={"allow_rechunk": True},
        )
    else:
        raise InputError(f"{method!r} is not a way to detrend. Choose linear or moving.")
    return (data - trend).transpose(*data.dims).rename(data.name).assign_attrs(data.attrs)


def butterworth(data: xr.DataArray, years: float, keep: str = "high", order: int = 4) -> xr.DataArray:
    """Filter in time with a Butterworth filter, run forward and backward so that nothing is shifted.

    The filter looks ahead: use it on finished results, never on a model's inputs.

    Parameters
    ----------
    data
        Values on a ``year`` or a ``time`` axis, with any other dimensions.
    years
        The period of the cut-off, in years.
    keep
        ``"high"`` keeps the shorter periods, and ``"low"`` the longer ones.
    order
        The order of the filter in each direction.

    Returns
    -------
    xarray.DataArray
        The filtered values, in the data's units. A series with any gap becomes NaN.
    """
    from scipy import signal

    dim, _ = _axis(data)
    per_year, even = (1 if dim == "year" else 12), _regular(data, dim)
    if keep not in ("high", "low") or not 2 / per_year < years < even.sizes[dim] / per_year:
        raise InputError(
            "A filter keeps 'high' or 'low', with a cut-off between two steps and the record's length."
        )
    sections = signal.butter(order, 1 / years, f"{keep}pass", fs=per_year, output="sos")
    padding = min(round(3 * years * per_year), even.sizes[dim] - 1)
    filtered = signal.sosfiltfilt(sections, even.values, axis=even.get_axis_num(dim), padlen=padding)
    return even.copy(data=filtered)


def _months(data: xr.DataArray) -> np.ndarray:
    if "time" not in data.dims:
        raise InputError(f"{data.name} has no months. Give monthly data, on a 'time' axis.")
    return timeline.months_of(data["time"].values)


def _axis(data: xr.DataArray) -> tuple[str, xr.DataArray]:
    """The time dimension, and its times in years."""
    if "year" in data.dims:
        return "year", data["year"].astype(float)
    return "time", xr.DataArray(timeline.months_of(data["time"].values) / 12, {"time": data["time"]})


def _regular(data: xr.DataArray, dim: str) -> xr.DataArray:
    """With NaN for any year or month that is left out."""
    if dim == "year":
        return data.reindex(year=np.arange(int(data["year"].min()), int(data["year"].max()) + 1))
    months = timeline.months_of(data["time"].values)
    return data.reindex(time=timeline.first_days(np.arange(months.min(), months.max() + 1)))
