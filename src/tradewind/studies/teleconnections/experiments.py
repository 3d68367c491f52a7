"""Runs the experiments of the teleconnections study. A result is empty where its data are not at hand."""

from functools import partial

from tradewind.report import Summary
from tradewind.studies.absent import attempt
from tradewind.studies.request import StudyRequest
from tradewind.studies.teleconnections import atlantic, rain
from tradewind.studies.teleconnections.records import SeasonalRecords


def measure(request: StudyRequest) -> Summary:
    """The result of each experiment, under its name."""
    records = SeasonalRecords(request)
    of_atlantic = attempt(request, "the tropical Atlantic", partial(atlantic.measure, records))
    of_europe = attempt(request, "Europe’s rain", partial(rain.europe, records))
    return {
        "atlantic": of_atlantic,
        "europe": of_europe,
        "periods": attempt(request, "the two periods", partial(rain.periods, records, of_europe)),
        "background": rain.background(records),
    }
