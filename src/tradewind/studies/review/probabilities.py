"""Figs. 4 and 7 of the review: the classifier of events, and the deep ensemble."""

from dataclasses import replace

import numpy as np

from tradewind.models import Classifier, DeepEnsemble
from tradewind.models.classifier import filtered
from tradewind.prepare.episodes import Seasons
from tradewind.report import Summary
from tradewind.studies.resampling import Resamples
from tradewind.studies.review.records import ReviewRecords, mid_season, months_in
from tradewind.studies.review.state_of_the_art import SEASONS
from tradewind.timeline import month_in_year, month_of

WEAK_SEASONS = [4, 5, 6, 7]  # AMJ to JAS, by their centre months


def classifier(records: ReviewRecords) -> Summary:
    """Its lead is twelve months from the last month observed to the middle of the season."""
    if (data := records.inputs("nino34", "link_strength")) is None:
        return {}
    task, inits = records.task(10), np.arange(month_of(2000, 7), month_of(2013, 5))
    chances, placebo = (
        Classifier((name,), months=12, **records.training)
        .fit(data.before(inits[0]), task)
        .probabilities(data, inits)[:, 0]
        for name in ("link_strength", "nino34")
    )
    phases, resamples = Seasons.of(data, "nino34").phases, Resamples.of_months(inits)
    is_el_nino = phases.at(inits + 11) == 1
    base_rate = np.mean(phases.at(np.arange(phases.first, inits[0] - 6)) == 1)
    errors = [resamples.mean((each - is_el_nino) ** 2) for each in (chances, base_rate, placebo)]
    real, baseline, of_placebo = (-each / errors[1] for each in errors)
    return {
        "years": mid_season(inits, 10),
        "chances": chances,
        "is_el_nino": is_el_nino,
        "filtered": filtered(chances > 0.5, 1 / 12)[0],
        "brier_skill": resamples.gain(real, baseline, of_placebo, "The classifier on Niño 3.4’s own past"),
        "true_lead": 12 - 12 * filtered(is_el_nino, 1 / 12)[1].max(),
    }


def ensemble(records: ReviewRecords) -> Summary:
    """The deep ensemble's skill and spread at lead 3."""
    if (data := records.inputs("nino34", "wwv")) is None:
        return {}
    task, inits = replace(records.task(3), members=1000), months_in(2002, 2018)[:-5]
    forecast = DeepEnsemble(**records.training).fit(data.before(inits[0]), task).predict_many(data, inits)
    assert forecast.members is not None
    mean, spread = forecast.mean.ravel(), forecast.members.std(axis=-1).ravel()
    observed, resamples = task.observed(data, inits).ravel(), Resamples.of_months(inits)
    by_season = [month_in_year(inits + 4) == centre for centre in range(12)]
    skill = np.column_stack([resamples.correlation(mean, observed, rows) for rows in by_season])
    spreads = np.column_stack([resamples.mean(spread, rows) for rows in by_season])
    winter, summer = (spreads[:, SEASONS[name]].mean(axis=1) for name in ("winter", "summer"))
    weak, others = skill[:, WEAK_SEASONS].mean(axis=1), np.delete(skill, WEAK_SEASONS, axis=1).mean(axis=1)
    return {
        "years": mid_season(inits, 3),
        "mean": mean,
        "spread": spread,
        "observed": observed,
        "season_skill": skill[0],
        "season_spread": spreads[0],
        "correlation": resamples.estimate(resamples.correlation(mean, observed)),
        "rmse": resamples.estimate(np.sqrt(resamples.mean((mean - observed) ** 2))),
        "inside_one": resamples.estimate(resamples.mean(abs(mean - observed) <= spread)),
        "inside_two": resamples.estimate(resamples.mean(abs(mean - observed) <= 2 * spread)),
        "winter_spread": resamples.estimate(winter - summer),
        "weak_seasons": resamples.estimate(others - weak),
    }
