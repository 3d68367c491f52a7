"""Reduces an outlook to the plain numbers of ``outlook.json``, from which its page is drawn."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.evaluate.scores import category_limits
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.verify import Verification
from tradewind.forecast import Task, category_odds
from tradewind.inputs import Inputs
from tradewind.prepare.maps import is_map
from tradewind.prepare.selection import choose_predictors
from tradewind.report import news, wording
from tradewind.workflows.outlook.event import Trajectories, peaks, present_state
from tradewind.workflows.outlook.numbers import plain

QUANTILES = (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)
TRACKED = ("correlation", "rmse", "crpss", "rpss", "coverage_80")
SEASONS_SHOWN = 24


def section(forecast: xr.Dataset, track: dict[str, Any], history: Inputs, series: str) -> dict[str, Any]:
    """One index's forecast, odds and track record. The first model is the issued one.

    ``history`` includes any estimated months, which are kept apart from the observed ones.
    """
    name = str(forecast["target"].item())
    events = indices.events_of(name)
    members = forecast["members"].values[0]
    lower, upper = category_limits(name, forecast["members"].sel(model="climatology").values)
    below, above = category_odds(members, lower, upper)
    quantiles = np.quantile(members, QUANTILES, axis=-1)
    scores = next(iter(track["models"].values()))
    has_skill = np.array([scores["correlation_low"], scores["crpss_low"]], dtype=float).min(axis=0) > 0
    seasons = [
        {
            "lead": int(lead),
            "season": timeline.period_label(history.end + lead),
            "first_month": timeline.iso(history.end + lead),
            "mean": plain(forecast["forecast"].values[0, k]),
            "quantiles": dict(zip(map(str, QUANTILES), plain(quantiles[:, k]), strict=True)),
            "odds": {
                "below": plain(below[k]),
                "neutral": plain(1 - below[k] - above[k]),
                "above": plain(above[k]),
            },
            "strengths": _strengths(members[k], events.strengths) if events and events.strengths else None,
            "has_skill": bool(has_skill[k]),
        }
        for k, lead in enumerate(forecast["lead"].values)
    ]
    past = np.arange(history.end - Task.window - SEASONS_SHOWN, history.end - Task.window) + 1
    observed = Task((series,), (0,)).observed(history, past).ravel()
    attrs = history.attrs(series)
    is_estimated = past + Task.window > attrs.get("first_estimated", history.end)
    paths = Trajectories.of(history, series, members)
    summary: dict[str, Any] = {
        "name": name,
        "title": indices.title_of(name),
        "series": series,
        "source": attrs.get("source", ""),
        "base_period": attrs.get("base_period", ""),
        "units": attrs.get("units", ""),
        "threshold": events.threshold if events else None,
        "strength_limits": dict(events.strengths) if events else {},
        "categories": {
            "below": events.below if events else "below normal",
            "neutral": "neutral" if events else "near normal",
            "above": events.above if events else "above normal",
        },
        "observed": [
            {
                "season": timeline.period_label(month),
                "first_month": timeline.iso(month),
                "value": None if is_estimate else plain(value),
                "estimate": plain(value) if is_estimate else None,
            }
            for month, value, is_estimate in zip(past.tolist(), observed, is_estimated, strict=True)
        ],
        "present": present_state(paths, history, series, events),
        "peaks": None,
        "seasons": seasons,
        "models": {str(m): plain(forecast["forecast"].sel(model=m).values) for m in forecast["model"].values},
        "track_record": track,
    }
    if events and events.strengths and (reach := wording.skilful_leads(summary)):
        summary["peaks"] = peaks(paths, seasons, events, reach)
    return {"headline": " ".join(news.of_index(summary)), **summary}


def of_guidance(explained: dict[str, Any]) -> dict[str, Any]:
    """The result of `FittedHooks.explain_guidance`, in plain numbers."""
    models = [each | {key: plain(each[key]) for key in ("mean", "weight")} for each in explained["models"]]
    return {"statistical": plain(explained["statistical"]), "models": models}


def track_record(scored: Verification, skill: xr.Dataset) -> dict[str, Any]:
    """Scores by lead for each model, with their limits."""
    names = [f"{score}{limit}" for score in TRACKED for limit in ("", "_low", "_high")]
    return {
        "scheme": skill.attrs["scheme"],
        "first_start": timeline.iso(scored.inits[0]),
        "level": skill.attrs["level"],
        "leads": skill["lead"].values.tolist(),
        "starts": skill["count"].values.tolist(),
        "models": {
            str(model): {name: plain(skill[name].values[k]) for name in names}
            for k, model in enumerate(skill["model"].values)
        },
    }


def same_start_month(scored: Verification, init: int) -> dict[str, Any]:
    """The first model's scores from this calendar month alone, since skill depends much on the season."""
    names = ("correlation", "rmse")
    skill = scored.skill(["start_month", "lead"], Bootstrap(resamples=0), names)
    scores = skill.sel(start_month=timeline.calendar_month(init)).isel(model=0)
    return {score: plain(scores[score].values) for score in names}


def source_rows(history: Inputs, data: Inputs, targets: Sequence[str]) -> list[dict[str, Any]]:
    """Each series' span and origin, and the part it played in forecasting the first target."""
    _, refused = choose_predictors(history, targets[:1])
    rows = []
    for name in filterfalse(is_map, data):
        attrs, is_index = data.attrs(name), name in data.indices
        known = data.months_known(name) if is_index else np.array([], dtype=int)
        before_start = known[known < history.end]
        is_used = name in targets or name not in refused
        rows.append(
            {
                "name": name,
                "title": indices.title_of(name),
                "role": "target" if name in targets else "predictor" if is_used else "not used",
                "reason": "" if is_used else refused[name],
                "first_month": timeline.iso(known[0] - data.window(name) + 1) if len(known) else None,
                "last_month": timeline.iso(known[-1]) if len(known) else None,
                "months_late": int(history.end - 1 - before_start[-1])
                if is_used and len(before_start)
                else 0,
                "months_missing": int(before_start[-1] - before_start[0] + 1 - len(before_start))
                if len(before_start)
                else 0,
                **{
                    key: str(attrs.get(key, ""))
                    for key in ("units", "source", "credit", "downloaded", "cache_age")
                },
            }
        )
    return rows


def _strengths(members: np.ndarray, classes: Sequence[tuple[str, float]]) -> dict[str, dict[str, float]]:
    """The odds of each class, on either side."""
    at_least = np.array([category_odds(members, -bound, bound) for _, bound in classes] + [(0, 0)])
    shares = -np.diff(at_least, axis=0)
    return {
        side: {name: plain(share) for (name, _), share in zip(classes, shares[:, k], strict=True)}
        for k, side in enumerate(("below", "above"))
    }
