"""Scores forecasts of any kind beside a yardstick, on the starts and leads that both cover."""

from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate.scores.statistics import SCORES
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.verify import Verification
from tradewind.forecast import member_levels, resample
from tradewind.timeline import Floats

# Each score, and what a forecast must have to be given it: any of these.
NEEDS = {
    "correlation": {"forecast"},
    "rmse": {"forecast"},
    "bias": {"forecast"},
    "crps": {"members"},
    "coverage_80": {"members"},
    "rpss": {"members", "below"},
}
_FAR = 1e6  # past any threshold


def covered(values: xr.Dataset, scored: Verification) -> np.ndarray:
    """Which of the verification's ``(init, lead)`` these forecasts have, and can be scored on."""
    held = _aligned(values.drop_vars("members", errors="ignore"), scored)
    return scored.counted & np.all([np.isfinite(array.values) for array in held.values()], axis=0)


def typical_error(values: xr.Dataset, scored: Verification, cells: np.ndarray) -> float:
    """The median size of the mean's errors; zero for odds alone."""
    if "forecast" not in values:
        return 0.0
    errors = _aligned(values[["forecast"]], scored)["forecast"].values - scored.truth
    return float(np.median(np.abs(errors[cells])))


def paired(values: xr.Dataset, scored: Verification, cells: np.ndarray, bootstrap: Bootstrap) -> xr.Dataset:
    """Each score by lead and as ``mean_<score>``, with its ``_difference`` from the first model's."""
    rows, columns = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
    values = _aligned(values, scored).isel(init=rows, lead=columns)
    lacking = [score for score, needs in NEEDS.items() if not needs & set(values)]
    ours = scored.hindcast.isel(init=rows, lead=columns)
    if "rpss" in lacking:  # a mean alone needs neither members nor a climate
        ours = ours.isel(model=[0], member=[0])
    else:
        ours = ours.isel(model=[0, *(k for k, name in enumerate(scored.models) if name == "climatology")])
    truth = np.where(cells, scored.truth, np.nan)[np.ix_(rows, columns)]
    mean = values["forecast"].values if "forecast" in values else np.zeros(truth.shape)
    entry = {"forecast": mean, "members": _members(values, mean, ours.sizes["member"])}
    both = xr.Dataset(
        {
            name: (ours[name].dims, np.concatenate([own[None], ours[name].values]))
            for name, own in entry.items()
        },
        {name: ours[name] for name in ("init", "lead", "target")},
        ours.attrs,
    ).assign_coords(model=["entry", "yardstick", "climatology"][: ours.sizes["model"] + 1])
    return _scores(Verification(both, truth), bootstrap, lacking)


def _aligned(values: xr.Dataset, scored: Verification) -> xr.Dataset:
    leads = scored.hindcast["lead"].values
    return values.reindex(init=scored.inits, lead=leads).transpose("init", "lead", ...)


def _members(values: xr.Dataset, mean: Floats, count: int) -> Floats:
    """As many as the yardstick has. Odds become members that fall in the three categories that often."""
    levels = member_levels(count)
    if "members" in values:
        return resample(values["members"].values, count)
    if "below" in values:
        below, above = (values[side].values[..., None] for side in ("below", "above"))
        return _FAR * ((levels > 1 - above).astype(float) - (levels < below))
    return np.repeat(mean[..., None], count, axis=-1)


def _scores(both: Verification, bootstrap: Bootstrap, lacking: list[str]) -> xr.Dataset:
    skill = both.skill(["lead"], Bootstrap(resamples=0))
    by_lead, overall = (both.difference(("entry", "yardstick"), by, bootstrap) for by in (["lead"], []))
    found: dict[str, Any] = {"count": ("lead", skill["count"].values)}
    for score in NEEDS:
        row, blank = list(SCORES).index(score), np.nan if score in lacking else 0.0
        own = skill[score].values[0] + blank
        found |= {
            score: ("lead", own),
            f"mean_{score}": np.ma.masked_invalid(own).mean(keepdims=True).filled(np.nan)[0],
        }
        for suffix, name in (("", "difference"), ("_low", "low"), ("_high", "high")):
            found[f"{score}_difference{suffix}"] = "lead", by_lead[name].values[row] + blank
            found[f"mean_{score}_difference{suffix}"] = overall[name].values[row] + blank
    first, last = timeline.first_days(both.inits[[0, -1]])
    found |= {"first_start": first, "last_start": last, "starts": len(both.inits)}
    return xr.Dataset(found, {"lead": skill["lead"].values})
