"""The numbers of ``annual.json``, from which the page is drawn."""

from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate import scores
from tradewind.evaluate.scores import ContingencyTable
from tradewind.evaluate.significance import Bootstrap, surrogate_p_value
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.precursors.forecast.alarms import ThresholdAlarm, best_intervals
from tradewind.precursors.forecast.hindcast import hindcast
from tradewind.precursors.forecast.issues import Issues
from tradewind.precursors.forecast.magnitude import EntropyAlarm
from tradewind.precursors.forecast.model import FittedAnnual
from tradewind.precursors.forecast.odds import Analogues, laplace
from tradewind.prepare.episodes import WARM
from tradewind.report.wording import OUTCOMES
from tradewind.timeline import Floats
from tradewind.workflows.outlook.numbers import plain

LEVEL = 0.9
RESAMPLES = 500  # of the learning years
MIN_WINTERS = 20  # that an issue must know, to be scored
MIN_SCORED_WINTERS, MIN_SCORED_PEAKS = 10, 3
SIGNALS = {1.0: "alarm", 0.0: "no alarm"}
Summary = dict[str, Any]


def of_odds(fitted: FittedAnnual, seed: int) -> Summary:
    """Summarise the last issue's odds, their references, and the earlier winters behind them."""
    analogues = fitted.analogues(fitted.training)
    signals = {SIGNALS[fitted.training.signals[kind][-1]] for kind in analogues.same_signal}
    case = "disagreement" if len(signals) > 1 else next(iter(signals), "index alone")
    earlier = {"index_alone": analogues.same_state, **analogues.same_signal}
    if len(analogues.same_signal) > 1:
        earlier["together"] = np.all(list(earlier.values()), axis=0)
    return {
        "case": case if analogues.is_quiet else "under way",
        "odds": by_outcome(plain(analogues.odds())),
        "intervals": by_outcome(interval(analogues.draws(seed))),
        "level": LEVEL,
        "climatology": by_outcome(plain(analogues.climatology())),
        "index_alone": by_outcome(plain(analogues.index_alone())),
        "earlier_winters": {name: by_outcome(analogues.counts(earlier[name]).tolist()) for name in earlier},
        "cooling": of_la_nina(fitted.training.issues, analogues, seed),
    }


def of_la_nina(issues: Issues, analogues: Analogues, seed: int) -> Summary:
    """Summarise La Niña against neutral: the cases, the logistic regression and Laplace's rule."""
    logit, autumn = analogues.la_nina, analogues.autumn
    neutral, cases = logit.neutral_after(autumn)
    curve = np.linspace(-2.5, 0.5, 31)
    return {
        "applies": analogues.is_quiet,
        "autumn": plain(autumn),
        "season": timeline.season_name(issues.autumn_centres[-1] - 1),
        "cases": len(logit.autumns),
        "la_nina_cases": int(logit.is_la_nina.sum()),
        "weights": None if logit.weights is None else plain(logit.weights),
        "la_nina": plain(logit.probability(autumn)),
        "interval": interval(logit.draws(autumn, np.random.default_rng(seed))),
        "laplace": {"neutral": neutral, "cases": cases, "la_nina": plain(1 - laplace(neutral, cases))},
        "curve": {"autumn": plain(curve), "la_nina": plain(logit.probability(curve))},
        "pairs": {
            "autumn": plain(issues.autumn),
            "winter": plain(issues.seasons.at(timeline.stamp_of(issues.winter_starts, 3))),
            "phase": plain(issues.winters),
        },
    }


def of_track_record(fitted: FittedAnnual, history: Inputs, task: Task) -> Summary | None:
    """Score the hindcast odds by their ranked probability skill, in the years with a signal."""
    _, issues, signals = fitted.training
    known_winters = np.isfinite([seasons.winters(issues.years + 1) for seasons in issues.known_seasons])
    is_scored = np.isfinite(issues.winters + issues.newest + issues.autumn)
    is_scored &= known_winters.sum(axis=1) >= MIN_WINTERS
    if signals:
        is_scored &= np.isfinite(list(signals.values())).any(axis=0)
    if len(years := issues.years[is_scored]) < MIN_SCORED_WINTERS:
        return None
    odds, categories = hindcast(fitted.model, history, task, issues.inits[is_scored]), issues.winters + 1
    bootstrap = Bootstrap(LEVEL, seed=task.seed)
    counts = bootstrap.counts(issues.inits[is_scored])
    outlook, index_alone, climatology = (
        counts @ scores.ranked_probability_score(odds[name], categories[is_scored])
        for name in ("odds", "index_alone", "climatology")
    )
    skills = np.column_stack([climatology - outlook, climatology - index_alone, index_alone - outlook])
    skills /= climatology[:, None]
    low, high = bootstrap.interval(skills[1:], np.full(3, 12 * len(years)))
    return {"winters": len(years), "first_year": int(years[0]) + 1} | {
        name: {"rpss": plain(skills[0, k]), "interval": plain([low[k], high[k]])}
        for k, name in enumerate(("outlook", "oni_alone", "gain"))
    }


def of_observations(issues: Issues) -> Summary:
    """Summarise the index, its episodes and their onsets."""
    return {
        "years": issues.years.tolist(),
        "onsets": plain(issues.onsets),
        "first_season": issues.seasons.first,
        "seasons": plain(issues.seasons.values),
        "phases": plain(issues.seasons.phases.values),
    }


def of_precursor(alarm: ThresholdAlarm | EntropyAlarm, series: xr.DataArray, seed: int) -> Summary:
    """Summarise a precursor's signals and their skill, beside references that need no precursor.

    The references are the index alone, surrogates of the series, and any series from uncoupled nodes that
    it carries as the coordinate ``uncoupled``.
    """
    issues, values = alarm.issues, alarm.values_of(series)
    signals = alarm.signals(values)
    onsets = np.where(np.isfinite(signals), issues.onsets, np.nan)
    quiet_onsets = np.where(issues.is_quiet, onsets, np.nan)

    def table_of(other: Floats) -> ContingencyTable:
        """Score other values in the same quiet years. Where they give no forecast, they raise no alarm."""
        return ContingencyTable.of(np.nan_to_num(alarm.signals(other)), quiet_onsets)

    tables = {
        "all_years": ContingencyTable.of(signals, onsets),
        "oni_alone": ContingencyTable.of(issues.is_quiet.astype(float), onsets),
        "quiet_years": ContingencyTable.of(signals, quiet_onsets),
    }
    coupling = p_value = np.nan
    if "uncoupled" in series.coords:
        uncoupled = alarm.values_of(series["uncoupled"])
        tables["uncoupled_nodes"] = table_of(uncoupled)
        if values.ndim == 1 and np.isfinite(values + uncoupled).sum() > 2:
            coupling = float(scores.correlation(values, uncoupled))
    if tables["quiet_years"].events:
        p_value = surrogate_p_value(lambda surrogate: table_of(surrogate).peirce_score, values, seed)
    scored = issues.years[np.isfinite(onsets)]
    summary = {
        "signal": SIGNALS.get(signals[-1]),
        "signals": plain(signals),
        "scored_years": scored[[0, -1]].tolist() if len(scored) else None,
        "record": {name: _of_table(table) for name, table in tables.items()} if len(scored) else {},
        "surrogate_p": plain(p_value),
        "uncoupled_correlation": plain(coupling),
    }
    if isinstance(alarm, EntropyAlarm):
        return summary | _of_magnitudes(alarm, values, series)
    return summary | _of_thresholds(alarm, values) | {"fragility": _fragility(alarm, values, onsets, seed)}


def _of_table(table: ContingencyTable) -> Summary:
    tests = {"score": table.peirce_score, "guessing_p": table.guessing_p(), "fisher_p": table.fisher_p()}
    counts = dict(zip(("years", "onsets", "hits", "false_alarms"), table, strict=True))
    return counts | {name: plain(value) for name, value in tests.items()}


def _of_thresholds(alarm: ThresholdAlarm, values: Floats) -> Summary:
    thresholds, issues = alarm.thresholds(values), alarm.issues
    dates = alarm.alarm_dates(values, thresholds)
    return {
        "rule": alarm.rule,
        "threshold": plain(thresholds[-1]),
        "thresholds": plain(thresholds),
        "series": {"year": _decimal_years(alarm.dates), "value": plain(values)},
        "alarms": [
            {"date": str(date)[:10], "year": year, "onset": plain(issues.onsets[int(year) - issues.years[0]])}
            for date, year in zip(dates, _decimal_years(dates), strict=True)
        ],
    }


def _fragility(alarm: ThresholdAlarm, values: Floats, later_onsets: Floats, seed: int) -> Summary | None:
    """Give the ROC, and the thresholds that resamples of the same learning years would have given."""
    grid, labels = alarm.candidates(values), alarm.labels(values)[-1]
    alarms, is_training = alarm.rule_i.alarms(values, grid), np.isfinite(labels)
    if np.isnan(best := best_intervals(alarms, labels[None], grid)[0]).any():
        return None
    count = is_training.sum()
    weights = np.random.default_rng(seed).multinomial(count, is_training / count, RESAMPLES)
    resampled = best_intervals(alarms, np.tile(labels, (RESAMPLES, 1)), grid, 1.0 * weights).mean(axis=1)
    resampled = np.sort(resampled[np.isfinite(resampled)])
    periods = {"learning": labels, "later": later_onsets} if alarm.learning_years else {"learning": labels}
    rates = {name: plain(scores.roc_rates(alarms, onsets)) for name, onsets in periods.items()}
    return {
        "learning_years": alarm.issues.years[is_training][[0, -1]].tolist(),
        "best": plain(best),
        "resampled": interval(resampled),
        "share_with_alarm": plain(alarm.alarms(values, resampled)[-1].mean()),
        "candidates": plain(grid),
        "roc": {name: {"hit_rate": hits, "false_alarm_rate": false} for name, (hits, false) in rates.items()},
    }


def _of_magnitudes(alarm: EntropyAlarm, entropy: Floats, series: xr.DataArray) -> Summary:
    forecasts, peaks = alarm.forecasts(entropy), alarm.issues.known_peaks[-1]
    magnitudes = np.array([each.magnitude if each else np.nan for each in forecasts])
    is_scored = np.isfinite(magnitudes + peaks).sum() >= MIN_SCORED_PEAKS
    hindcast_error = scores.rmse(magnitudes, peaks) if is_scored else np.nan
    setting = next((each.setting for each in reversed(forecasts) if each), 0)
    summary = {
        "entropy": plain(entropy[:, setting]),
        "magnitudes": plain(magnitudes),
        "peaks": plain(peaks),
        "hindcast_error": plain(hindcast_error),
        "setting": str(series["setting"].values[setting]) if "setting" in series.dims else "",
        "line": None,
    }
    if last := forecasts[-1]:
        summary["line"] = {
            "slope": plain(last.line.slope),
            "intercept": plain(last.line.intercept),
            "threshold": plain((WARM - last.line.intercept) / last.line.slope),
            "magnitude": plain(last.magnitude),
            # The line's own error ignores the events that it missed, and the choice of its setting.
            "error": plain(np.fmax(alarm.standard_error(entropy, last), hindcast_error)),
            "events": (alarm.issues.years[last.events] + 1).tolist(),
        }
    return summary


def by_outcome(values: Any) -> Summary:
    """Label three values as those of La Niña, neutral and El Niño."""
    return dict(zip(OUTCOMES, values, strict=True))


def interval(draws: Floats) -> list[Any]:
    """Return the central interval of draws on the first axis, at the page's confidence level."""
    return plain(np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).T)


def _decimal_years(dates: np.ndarray) -> list[float]:
    """Place dates on a figure's axis, on which every month is 31 days wide."""
    months = timeline.months_of(dates)
    return (months / 12 + (dates - timeline.first_days(months)) / np.timedelta64(372, "D")).round(3).tolist()
