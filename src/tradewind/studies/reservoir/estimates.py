"""Intervals over runs or over years, and the verdict on a claim that is made for several cases at once.

An estimate has a ``limit`` dimension, with its value and the two limits of its 95% interval.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from tradewind.evaluate.significance import Bootstrap
from tradewind.studies.claims import INCONCLUSIVE, NO_DATA, Claim, Placebo, joint_verdict, judged_effect
from tradewind.studies.claims import with_interval as worded
from tradewind.studies.reservoir.protocol import MODELS, REGIMES

YEARS_BOOTSTRAP = Bootstrap(block=4, resamples=500)  # a block is one cycle of the model
_SIDES = xr.DataArray([0, -1, 1], dims="limit")


def over_runs(values: xr.DataArray) -> xr.DataArray:
    """The mean of independent runs, with Student's interval."""
    return _student(values.mean("run"), _squared_error(values), values.count("run") - 1)


def ratio_over_runs(ratios: xr.DataArray) -> xr.DataArray:
    """The same for ratios, whose mean is geometric."""
    return xr.apply_ufunc(np.exp, over_runs(xr.apply_ufunc(np.log, ratios)))


def between_regimes(values: xr.DataArray) -> xr.DataArray:
    """The supercritical runs' mean minus the subcritical runs'. The two sets of runs are not paired."""
    first, second = (values.sel(regime=regime, drop=True) for regime in REGIMES)
    freedom = values.count("run").min("regime") - 1
    return _student(second.mean("run") - first.mean("run"), _squared_error(values).sum("regime"), freedom)


def resampled_years(starts: xr.Dataset) -> xr.Dataset:
    """The starts, and then bootstrap draws of their years, along ``resample``.

    Sets of starts from the same years get the same draws, so they can be compared draw by draw.
    """
    counts = YEARS_BOOTSTRAP.counts(starts["start_year"].values).astype(int)
    drawn = [np.repeat(np.arange(len(row)), row) for row in counts]
    return starts.drop_vars([name for name in starts.coords if "start" in starts[name].dims]).isel(
        start=xr.DataArray(drawn, dims=("resample", "start"))
    )


def over_years(draws: xr.DataArray, years: int) -> xr.DataArray:
    """The estimate from a statistic of `resampled_years`."""
    draws = draws.transpose("resample", ...)
    low, high = YEARS_BOOTSTRAP.interval(draws.values[1:], np.full(draws.shape[1:], years))
    value = draws.isel(resample=0)
    return xr.concat([value, value.copy(data=low), value.copy(data=high)], "limit")


def growth_ratios(survey_growth: xr.DataArray) -> xr.DataArray:
    """Each model's median growth over that of Zebiak–Cane in the same run."""
    median = survey_growth.median("survey_start")
    return ratio_over_runs(median / median.sel(model="zebiak-cane", drop=True))


def judged_in_all(
    claim: str,
    published: str,
    estimates: xr.DataArray,
    paper: ArrayLike,
    *,
    placebo: tuple[str, xr.DataArray, xr.DataArray] | None = None,
    **rule: Any,
) -> Claim:
    """A claim that must hold in every case of the estimates.

    ``paper`` is one value, or one for each case. ``placebo`` has the fields of a `Placebo`.
    """
    verdicts, placebos = [], []
    papers = np.broadcast_to(paper, estimates.isel(limit=0).shape).ravel().tolist()
    for (label, where), expected in zip(_cases(estimates), papers, strict=True):
        control = None
        if placebo:
            control = Placebo(placebo[0], placebo[1][where].values, placebo[2][where].values)
            placebos.append(
                f"{label}{worded(control.gain)}, and beyond it {worded(placebo[2][where].values)}"
            )
        verdict = judged_effect(
            claim, published, estimates[where].values, expected, placebo=control, **rule
        ).verdict
        verdicts.append(INCONCLUSIVE if verdict == NO_DATA else verdict)  # a short run may lack a phase
    is_change = rule.get("none", 0) == 0 and "tolerance" not in rule
    measured = listed(estimates, signed=is_change, digits=3 if is_change else 2)
    placebo_words = f"{placebo[0]}: {'; '.join(placebos)}." if placebo else ""
    return Claim(claim, published, measured, joint_verdict(verdicts), placebo_words)


def listed(estimates: xr.DataArray, *, signed: bool = False, digits: int = 2) -> str:
    """Each case's label and estimate."""
    words = []
    for label, where in _cases(estimates):
        estimate = estimates[where].values
        words.append(
            label + ("no starts" if np.isnan(estimate[0]) else worded(estimate, signed=signed, digits=digits))
        )
    return "; ".join(words)


def _cases(estimates: xr.DataArray) -> Iterator[tuple[str, dict[str, int]]]:
    dims = [str(dim) for dim in estimates.dims if dim != "limit"]
    for position in np.ndindex(*(estimates.sizes[dim] for dim in dims)):
        where = dict(zip(dims, position, strict=True))
        names = [_label(dim, estimates[dim].values[k]) for dim, k in where.items()]
        yield f"{', '.join(names)} " if names else "", where


def _label(dim: str, value: Any) -> str:
    if dim.endswith("lead"):
        return f"{value} months"
    return MODELS[value] if value == "zebiak-cane" else str(value)


def _squared_error(values: xr.DataArray) -> xr.DataArray:
    count = values.count("run")
    return ((values - values.mean("run")) ** 2).sum("run") / (count * (count - 1)).where(count > 1)


def _student(mean: xr.DataArray, squared_error: xr.DataArray, freedom: xr.DataArray) -> xr.DataArray:
    half_width = xr.apply_ufunc(stdtrit, freedom.astype(float), 0.975) * np.sqrt(squared_error)
    return mean + (half_width * _SIDES).where(_SIDES != 0, 0)
