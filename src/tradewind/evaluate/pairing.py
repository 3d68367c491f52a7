"""Scores forecasts of any kind beside a yardstick, on the starts and leads that both cover."""

from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate.bootstrap import Bootstrap
from tradewind.evaluate.verify import Verification
from tradewind.forecast import member_levels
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


def paired(values: xr.Dataset, scored: Verification, cells: np.ndarray, bootstrap: Bootstrap) -> xr.Dataset:
    """Each score by lead and as ``mean_<score>``, with its ``_difference`` from the first model's."""
    rows, columns = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
    values = _aligned(values, scored).isel(init=rows, lead=columns)
    others = [0, *(k for k, name in enumerate(scored.models) if k and name == "climatology")]
    ours = scored.hindcast.isel(model=others, init=rows, lead=columns)
    truth = np.where(cells, scored.truth, np.nan)[np.ix_(rows, columns)]
    mean = values["forecast"].values if "forecast" in values else np.zeros(truth.shape)

    def judged(members: Floats) -> xr.Dataset:
        both = {
            "forecast": (ours["forecast"].dims, np.concatenate([mean[None], ours["forecast"].values])),
            "members": (ours["members"].dims, np.concatenate([members[None], ours["members"].values])),
        }
        coords: dict[str, Any] = {"model": ["entry", "yardstick", "climatology"][: len(others) + 1]}
        coords |= {name: ours[name] for name in ("init", "lead", "target")}
        return _scores(Verification(xr.Dataset(both, coords, ours.attrs), truth), bootstrap)

    found = judged(_members(values, mean, ours.sizes["member"]))
    lacking = [score for score, needs in NEEDS.items() if not needs & set(values)]
    return found.assign(
        {name: found[name] * np.nan for name in found if any(score in str(name) for score in lacking)}
    )


def _aligned(values: xr.Dataset, scored: Verification) -> xr.Dataset:
    return values.reindex(init=scored.inits, lead=scored.hindcast["lead"].values).transpose(
        "init", "lead", ...
    )


def _members(values: xr.Dataset, mean: Floats, count: int) -> Floats:
    """As many as the yardstick has. Odds become members that fall in the three categories that often."""
    levels = member_levels(count)
    if "members" in values:
        ranked = np.sort(values["members"].values, axis=-1)
        present = np.isfinite(ranked).sum(axis=-1, keepdims=True)
        return np.take_along_axis(ranked, (levels * present).astype(int), axis=-1)
    if "below" in values:
        below, above = (values[side].values[..., None] for side in ("below", "above"))
        return _FAR * ((levels > 1 - above).astype(float) - (levels < below))
    return np.repeat(mean[..., None], count, axis=-1)


def _scores(both: Verification, bootstrap: Bootstrap) -> xr.Dataset:
    skill = both.skill(["lead"], Bootstrap(resamples=0)).sel(model="entry", drop=True)
    gains = {
        prefix: both.difference(("entry", "yardstick"), by, bootstrap)
        for prefix, by in (("", ["lead"]), ("mean_", []))
    }
    found = {"count": skill["count"]}
    for score in NEEDS:
        found |= {score: skill[score], f"mean_{score}": skill[score].mean()}
        for prefix, gain in gains.items():
            for suffix, name in (("", "difference"), ("_low", "low"), ("_high", "high")):
                found[f"{prefix}{score}_difference{suffix}"] = gain[name].sel(score=score, drop=True)
    starts = {
        "first_start": timeline.first_days(both.inits[0]),
        "last_start": timeline.first_days(both.inits[-1]),
    }
    return xr.Dataset(found | starts | {"starts": len(both.inits)}).drop_vars("target")
