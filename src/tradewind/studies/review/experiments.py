"""Runs the experiments of the review's study. A result is empty where its data are not at hand."""

from functools import partial

from tradewind.report import Summary
from tradewind.runtime.progress import tracked
from tradewind.studies.absent import attempt
from tradewind.studies.request import StudyRequest
from tradewind.studies.review import (
    early_networks,
    hybrid_forecasts,
    probabilities,
    splitting,
    state_of_the_art,
)
from tradewind.studies.review.records import ReviewRecords

EXPERIMENTS = (
    state_of_the_art.pattern,
    state_of_the_art.june_issues,
    state_of_the_art.plume,
    state_of_the_art.barrier,
    early_networks.early,
    early_networks.pressure_or_wind,
    splitting.split,
    probabilities.classifier,
    hybrid_forecasts.hybrid,
    hybrid_forecasts.against_cfs,
    hybrid_forecasts.wind_component,
    hybrid_forecasts.may_2017,
    hybrid_forecasts.december_2018,
    probabilities.ensemble,
)


def measure(request: StudyRequest) -> Summary:
    """The result of each experiment, under its name."""
    records = ReviewRecords(request)
    return {
        each.__name__: attempt(request, f"“{each.__name__.replace('_', ' ')}”", partial(each, records))
        for each in tracked(EXPERIMENTS, "Experiments", request.progress)
    }
