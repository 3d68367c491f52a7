"""The review's claims, each with the rule that decides it."""

from collections.abc import Callable, Iterator

import numpy as np

from tradewind import timeline
from tradewind.report import Summary
from tradewind.studies.claims import Claim, judged, no_data
from tradewind.studies.review.splitting import LEADS
from tradewind.timeline import Floats

Outcome = tuple[str, object] | None  # what was measured and whether the claim holds, or None for no data
Rule = Callable[[Summary], Outcome]
SEASONS = {"winter": [11, 0, 1], "spring": [2, 3, 4], "summer": [5, 6, 7], "autumn": [8, 9, 10]}
_RULES: dict[str, list[tuple[str, str, Rule]]] = {}


def claims(results: Summary) -> list[Claim]:
    """Every claim, in the order of the rules below."""
    measured = [claim for experiment in _RULES for claim in claims_on(experiment, results[experiment])]
    return [
        *measured,
        no_data("The early networks do better on pressure than on wind stress", "At long leads"),
    ]


def claims_on(experiment: str, result: Summary | None) -> Iterator[Claim]:
    """The claims that one experiment decides."""
    for claim, published, rule in _RULES[experiment]:
        outcome = None if result is None else rule(result)
        yield no_data(claim, published) if outcome is None else judged(claim, published, *outcome)


def _claim(experiment: str, claim: str, published: str) -> Callable[[Rule], None]:
    """Marks a function as the rule for a claim. It is given that experiment's result."""
    return lambda rule: _RULES.setdefault(experiment, []).append((claim, published, rule))


def _higher(first: float, second: float, margin: float = 0) -> Outcome:
    return f"{first:.2f} against {second:.2f}", first > second + margin


def _lower(first: Floats, second: Floats) -> Outcome:
    measured = "; ".join(f"{one:.3f} against {other:.3f}" for one, other in zip(first, second, strict=True))
    return measured, np.less(first, second).all()


@_claim("barrier", "Spring's anomalies last least and summer's most, in months above 0.5", "Figure 3B")
def _barrier(result: Summary) -> Outcome:
    lasting = {name: result["months_lasting"][months].mean() for name, months in SEASONS.items()}
    least, *_, most = sorted(lasting, key=lasting.__getitem__)
    measured = ", ".join(f"{name} {value:.1f}" for name, value in lasting.items())
    shortest = timeline.season_name(int(result["months_lasting"].argmin()) - 1)
    return f"{measured}; least of all from {shortest}", (least, most) == ("spring", "summer")


@_claim("plume", "In 2002–2011 IRI's models average a correlation under 0.5 beyond lead 6", "Under 0.5")
def _fading(result: Summary) -> Outcome:
    six, seven, eight = np.nanmean(list(result["models"].values()), axis=0)[6:]
    return f"{six:.2f}, {seven:.2f} and {eight:.2f} at leads 6, 7 and 8", max(seven, eight) < 0.5


@_claim("plume", "The dynamical models' mean beats the statistical ones', over leads 0–8", "Better")
def _dynamical(result: Summary) -> Outcome:
    return _higher(
        result["means"]["IRI dynamical mean"].mean(), result["means"]["IRI statistical mean"].mean()
    )


@_claim("plume", "At lead 4, starts in June–September beat those in January–April by over 0.2", "Much better")
def _spring(result: Summary) -> Outcome:
    return _higher(result["after_spring"][4], result["before_spring"][4], 0.2)


@_claim("plume", "At lead 6, UBC's network beats only persistence", "Second lowest")
def _ubc(result: Summary) -> Outcome:
    skills = {name: values[6] for name, values in result["models"].items() if np.isfinite(values[6])}
    if "UBC NNET" not in skills:
        return None
    own, persistence = skills.pop("UBC NNET"), result["persistence"][6]
    beaten = sum(value < own for value in skills.values())
    return (
        f"{own:.2f}, above {beaten} of {len(skills)} other models; persistence {persistence:.2f}",
        not beaten and own > persistence,
    )


@_claim("early", "Networks on the EOFs of pressure pass 0.6 at a lead of a year or more", "Above 0.6")
def _beyond_a_year(result: Summary) -> Outcome:
    best = np.max([result["correlation"][name][-2:] for name in ("EOFs", "extended EOFs")], axis=0)
    return f"{best[0]:.2f} at lead 12, {best[1]:.2f} at 15", best.max() > 0.6


@_claim("early", "Eight inputs from extended EOFs do as well as 29, to 0.05 over the leads", "Simpler")
def _extended(result: Summary) -> Outcome:
    return _higher(result["correlation"]["extended EOFs"].mean(), result["correlation"]["EOFs"].mean(), -0.05)


@_claim("early", "The mean of the networks beats a single one", "Better")
def _averaging(result: Summary) -> Outcome:
    return _higher(result["correlation"]["EOFs"].mean(), result["correlation"]["one network on EOFs"].mean())


@_claim(
    "classifier", "On link strength alone, the classifier has Brier skill a year ahead", "On 14 attributes"
)
def _chances(result: Summary) -> Outcome:
    return f"{result['brier_skill']:.2f}", result["brier_skill"] > 0


@_claim("classifier", "Once filtered, it flags a larger share of El Niño months than of others", "Figure 4B")
def _events(result: Summary) -> Outcome:
    return _higher(*(result["filtered"][result["is_el_nino"] == outcome].mean() for outcome in (True, False)))


@_claim("classifier", "Once filtered, even a perfect forecast still has a lead of 12 months", "12 months")
def _true_lead(result: Summary) -> Outcome:
    return f"{result['true_lead']:.0f} months at the start of an event", result["true_lead"] >= 12


@_claim("hybrid", "The hybrid has a lower NRMSE than ARIMA at leads 3 and 6", "Lower")
def _over_arima(result: Summary) -> Outcome:
    return _lower(result["nrmse"]["hybrid"][:2], result["nrmse"]["ARIMA"][:2])


@_claim("hybrid", "It has a lower NRMSE than CFSv2 at leads 3 and 6, in 2011–2018", "Lower")
def _over_cfs(result: Summary) -> Outcome:
    errors = result["cfs"]
    return _lower(errors["hybrid"], errors["CFSv2"]) if errors else None


@_claim("hybrid", "At lead 12, c2 gives a lower NRMSE than warm water volume", "Lower")
def _c2(result: Summary) -> Outcome:
    errors = result["nrmse"]
    return _lower(errors["with c2"][2:], errors["hybrid"][2:]) if "with c2" in errors else None


@_claim("hybrid", "With c2, lead 12 has a lower NRMSE than lead 6", "Lower")
def _longer(result: Summary) -> Outcome:
    errors = result["nrmse"]
    return _lower(errors["with c2"][2:], errors["hybrid"][1:2]) if "with c2" in errors else None


@_claim("hybrid", "The best of 84 on the test years scores as a fair choice does, to 10%", "Best shown")
def _chosen_on_the_test(result: Summary) -> Outcome:
    best, fair = result["nrmse"]["best on the test"], result["nrmse"]["hybrid"]
    gains = 1 - np.divide(best, fair)
    return (
        f"NRMSE lower by {', '.join(f'{gain:.0%}' for gain in gains)} at leads 3, 6 and 12",
        gains.max() <= 0.1,
    )


@_claim("ensemble", "The deep ensemble's correlation at lead 3, to 0.1", "0.65")
def _correlation(result: Summary) -> Outcome:
    return f"{result['correlation']:.2f}", abs(result["correlation"] - 0.65) <= 0.1


@_claim("ensemble", "Its RMSE, to 0.1 K", "0.68")
def _rmse(result: Summary) -> Outcome:
    return f"{result['rmse']:.2f}", abs(result["rmse"] - 0.68) <= 0.1


@_claim("ensemble", "Its share inside one and two deviations, to 10 and 5 points", "55% and 91%")
def _inside(result: Summary) -> Outcome:
    one, two = result["inside"]
    return f"{one:.0%} and {two:.0%}", abs(one - 0.55) <= 0.1 and abs(two - 0.91) <= 0.05


@_claim("ensemble", "Its deviation is larger for winter than for summer", "Larger")
def _spread(result: Summary) -> Outcome:
    return _higher(*(result["season_spread"][SEASONS[name]].mean() for name in ("winter", "summer")))


@_claim("ensemble", "Its correlation is higher for the other seasons than for AMJ to JAS", "Higher")
def _weak_seasons(result: Summary) -> Outcome:
    return _higher(np.delete(result["season_skill"], range(4, 8)).mean(), result["season_skill"][4:8].mean())


@_claim("split", "A random split lifts the correlation at lead 12 by over 0.1", "Not independent")
def _inflation(result: Summary) -> Outcome:
    pairs = {name: [values[LEADS.index(12)] for values in each.values()] for name, each in result.items()}
    measured = "; ".join(f"{name}: {one:.2f} against {other:.2f}" for name, (one, other) in pairs.items())
    return measured, np.subtract(*pairs["observed"]) > 0.1
