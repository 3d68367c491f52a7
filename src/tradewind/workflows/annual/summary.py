"""Boils each precursor's record down to the numbers of ``annual.json``, from which its page is drawn."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate.bootstrap import Bootstrap
from tradewind.precursors.forecast import alarms, odds
from tradewind.precursors.forecast.alarms import Crossing
from tradewind.precursors.forecast.hindcast import AnnualHindcast
from tradewind.precursors.forecast.magnitude import Regression
from tradewind.precursors.forecast.significance import ContingencyTable, surrogate_p
from tradewind.prepare.episodes import Seasons
from tradewind.report.annual_wording import OUTCOMES
from tradewind.timeline import Floats
from tradewind.workflows.outlook.summary import plain

LEVEL = 0.9
RESAMPLES = 500
MIN_WINTERS = 20
Digest = dict[str, Any]


def crossing(rule: Crossing, values: Floats, uncoupled: Floats | None, seed: int) -> tuple[Floats, Digest]:
    """A threshold rule's signal for each year, and its record."""
    replay, by_year, signals = rule.replay, rule.thresholds(values), rule.signals(values)
    dates = rule.alarm_dates(values, by_year)
    first_year = replay.years[0]
    found = _record(replay, rule.signals, values, uncoupled, seed) | {
        "rule": rule.rule,
        "threshold": plain(by_year[-1]),
        "thresholds": plain(by_year),
        "series": {"year": _decimal_years(rule.dates), "value": plain(values)},
        "alarms": [
            {"date": str(date)[:10], "year": year, "onset": plain(replay.onsets[int(year) - first_year])}
            for date, year in zip(dates, _decimal_years(dates), strict=True)
        ],
        "fragility": _fragility(rule, values, signals, seed),
    }
    return signals, found


def _fragility(rule: Crossing, values: Floats, signals: Floats, seed: int) -> Digest | None:
    """The ROC, and the thresholds that other draws of the same learning years would have given."""
    grid, lessons = rule.candidates(values), rule.lessons(values)[-1]
    sounded, taught = rule.plain.alarms(values, grid), np.isfinite(lessons)
    if np.isnan(best := alarms.best_intervals(lessons[None], sounded, grid)[0]).any():
        return None
    weights = np.random.default_rng(seed).multinomial(taught.sum(), taught / taught.sum(), RESAMPLES)
    drawn = alarms.best_intervals(np.tile(lessons, (RESAMPLES, 1)), sounded, grid, 1.0 * weights).mean(axis=1)
    drawn = np.sort(drawn[np.isfinite(drawn)])
    periods = {"learning": lessons}
    if rule.learning:
        periods["later"] = np.where(np.isfinite(signals), rule.replay.onsets, np.nan)
    curves = {name: alarms.rates(outcomes, sounded) for name, outcomes in periods.items()}
    return {
        "learning_years": rule.replay.years[taught][[0, -1]].tolist(),
        "best": plain(best),
        "resampled": interval(drawn),
        "share_with_alarm": plain(rule.alarms(values, drawn)[-1].mean()),
        "candidates": plain(grid),
        "roc": {
            name: {"hit_rate": plain(h), "false_alarm_rate": plain(f)} for name, (h, f) in curves.items()
        },
    }


def regression(
    replay: AnnualHindcast, entropy: xr.DataArray, uncoupled: xr.DataArray | None, seed: int
) -> tuple[Floats, Digest]:
    """The entropy's signal for each year, its record, and this year's magnitude."""
    rule, (values, surrogate) = Regression(replay), (_yearly(replay, each) for each in (entropy, uncoupled))
    assert values is not None
    lines, signals, peaks = rule.lines(values), rule.signals(values), replay.known_peaks[-1]
    magnitudes = np.array([line.magnitude if line else np.nan for line in lines])
    misses = (magnitudes - peaks)[np.isfinite(magnitudes + peaks)]
    hindcast_error = float(np.sqrt(np.mean(misses**2))) if len(misses) >= 3 else np.nan
    setting = next((line.setting for line in reversed(lines) if line), 0)
    found = _record(replay, rule.signals, values, surrogate, seed) | {
        "entropy": plain(values[:, setting]),
        "magnitudes": plain(magnitudes),
        "peaks": plain(peaks),
        "hindcast_error": plain(hindcast_error),
        "setting": str(entropy["setting"].values[setting]) if "setting" in entropy.dims else "",
        "line": None,
    }
    if line := lines[-1]:
        found["line"] = {
            **{name: plain(getattr(line, name)) for name in ("slope", "intercept", "threshold", "magnitude")},
            # The line's own error ignores the events that it missed, and the choice of its setting.
            "error": plain(np.fmax(line.error, hindcast_error)),
            "events": (replay.years[line.events] + 1).tolist(),
        }
    return signals, found


def _yearly(replay: AnnualHindcast, entropy: xr.DataArray | None) -> Floats | None:
    """As ``(year, setting)``: the value for the last month of each year that its issue could see."""
    if entropy is None:
        return None
    months = timeline.months_of(entropy["time"].values)
    wanted = np.minimum(replay.inits, 12 * replay.years + 12) - 1
    rows = months.searchsorted(wanted, side="right") - 1
    return np.where((months[rows] == wanted)[:, None], entropy.values.reshape(len(months), -1)[rows], np.nan)


def _record(
    replay: AnnualHindcast,
    signals_of: Callable[[Floats], Floats],
    values: Floats,
    uncoupled: Floats | None,
    seed: int,
) -> Digest:
    """The record, beside what needs no precursor: the ONI alone, and series that are not tied to El Niño."""
    signals = signals_of(values)
    onsets = np.where(np.isfinite(signals), replay.onsets, np.nan)
    when_quiet = np.where(replay.is_quiet, onsets, np.nan)
    tallies = {
        "all_years": ContingencyTable.of(signals, onsets),
        "oni_alone": ContingencyTable.of(replay.is_quiet.astype(float), onsets),
        "quiet_years": ContingencyTable.of(signals, when_quiet),
    }
    if uncoupled is not None:
        tallies["uncoupled_nodes"] = ContingencyTable.of(np.nan_to_num(signals_of(uncoupled)), when_quiet)

    def score(series: Floats) -> float:
        return ContingencyTable.of(np.nan_to_num(signals_of(series)), when_quiet).score

    scored = replay.years[np.isfinite(onsets)]
    both = np.isfinite(values + (np.nan if uncoupled is None else uncoupled))
    return {
        "signal": {1.0: "alarm", 0.0: "no alarm"}.get(signals[-1]),
        "signals": plain(signals),
        "scored_years": scored[[0, -1]].tolist() if len(scored) else None,
        "record": {name: described(tally) for name, tally in tallies.items()} if len(scored) else {},
        "surrogate_p": plain(surrogate_p(score, values, seed)) if tallies["quiet_years"].onsets else None,
        "uncoupled_correlation": (
            plain(np.corrcoef(values[both], uncoupled[both])[0, 1])
            if uncoupled is not None and both.sum() > 2 and values.ndim == 1
            else None
        ),
    }


def described(tally: ContingencyTable) -> Digest:
    tests = {"score": tally.score, "guessing_p": tally.guessing_p(), "fisher_p": tally.fisher_p()}
    return tally._asdict() | {name: plain(value) for name, value in tests.items()}


def observed(replay: AnnualHindcast) -> Digest:
    seasons: Seasons = replay.seasons
    return {
        "years": replay.years.tolist(),
        "onsets": plain(replay.onsets),
        "first_season": seasons.first,
        "seasons": plain(seasons.values),
        "phases": plain(seasons.phases.values),
    }


def cooling(replay: AnnualHindcast, evidence: odds.Evidence, seed: int) -> Digest:
    """La Niña against neutral: the cases, the logistic regression and Laplace's rule."""
    fitted, autumn = evidence.cooling, evidence.autumn
    neutral, alike = fitted.like(autumn)
    curve = np.linspace(-2.5, 0.5, 31)
    return {
        "applies": evidence.is_quiet,
        "autumn": plain(autumn),
        "season": timeline.season_name(replay.inits[-1] - 3 - max(replay.cut, 0)),
        "cases": len(fitted.autumns),
        "la_nina_cases": int(fitted.is_la_nina.sum()),
        "weights": None if fitted.weights is None else plain(fitted.weights),
        "la_nina": plain(fitted.chance(autumn)),
        "interval": interval(fitted.draws(autumn, np.random.default_rng(seed))),
        "laplace": {"neutral": neutral, "cases": alike, "la_nina": plain(1 - odds.laplace(neutral, alike))},
        "curve": {"autumn": plain(curve), "la_nina": plain(fitted.chance(curve))},
        "pairs": {
            "autumn": plain(replay.autumn),
            "winter": plain(replay.seasons.at(12 * replay.years + 23)),
            "phase": plain(evidence.winters),
        },
    }


def track_record(replay: AnnualHindcast, signals: Mapping[str, Floats], seed: int) -> Digest | None:
    """The ranked probability skill of these odds as each earlier year would have issued them."""
    winters, rows = replay.seasons.winters(replay.years + 1), []
    is_forecast = np.isfinite([*signals.values()] or [replay.newest]).any(axis=0)
    for issue in np.flatnonzero(np.isfinite(winters + replay.newest + replay.autumn) & is_forecast).tolist():
        evidence = odds.Evidence(replay, issue, signals)
        if np.isfinite(evidence.winters).sum() >= MIN_WINTERS:
            forecasts = [evidence.odds(), evidence.without_precursors().odds(), evidence.climatology()]
            rows.append(
                [replay.years[issue], *odds.ranked_probability_score(np.array(forecasts), winters[issue])]
            )
    if len(rows) < 10:
        return None
    years, *scores = np.transpose(rows)
    bootstrap = Bootstrap(LEVEL, seed=seed)
    own, alone, climate = np.array(scores) @ bootstrap.counts(12 * years.astype(int)).T
    skills = np.column_stack([1 - own / climate, 1 - alone / climate, (alone - own) / climate])
    low, high = bootstrap.interval(skills[1:], np.full(3, 12.0 * len(years)))
    return {
        "winters": len(years),
        "first_year": int(years[0]) + 1,
        **{
            name: {"rpss": plain(skills[0, k]), "interval": plain([low[k], high[k]])}
            for k, name in enumerate(("outlook", "oni_alone", "gain"))
        },
    }


def by_outcome(values: Any) -> Digest:
    return dict(zip(OUTCOMES, values, strict=True))


def interval(draws: Floats) -> list[Any]:
    return plain(np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).T)


def _decimal_years(dates: np.ndarray) -> list[float]:
    months = timeline.months_of(dates)
    return (months / 12 + (dates - timeline.first_days(months)) / np.timedelta64(372, "D")).round(3).tolist()
