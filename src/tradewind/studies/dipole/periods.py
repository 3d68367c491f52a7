"""The paper's test years, seasons, events and way of counting leads."""

import numpy as np

from tradewind import timeline
from tradewind.timeline import Months
from tradewind.workflows.interpret import LEADS

# The paper counts a lead from the last month observed to the middle of the season, which is two more.
LEAD_OFFSET = 2
PAPER_LEADS = np.array(LEADS) + LEAD_OFFSET
FIRST_YEAR, LAST_YEAR = 1983, 2019
YEARS = np.arange(FIRST_YEAR, LAST_YEAR + 1)
FIRST_MONTHS = {"SON": 9, "JJA": 6, "MAM": 3}
# From the longest lead for the first SON to the shortest for the last.
INITS = np.arange(timeline.month_of(FIRST_YEAR, 9) - max(LEADS), timeline.month_of(LAST_YEAR, 11))
EVENTS = {"positive": [1994, 1997, 2006, 2015, 2019], "negative": [1992, 1996, 1998, 2010, 2016]}


def in_season(season: str, inits: Months = INITS) -> np.ndarray:
    """Whether each ``(init, lead)`` is a forecast of that season, in a test year that has every lead."""
    first_months = timeline.month_of(YEARS, FIRST_MONTHS[season])
    return np.isin(timeline.period_starts(inits, LEADS), first_months[first_months - max(LEADS) >= inits[0]])


def son_inits(years: np.ndarray, paper_lead: int) -> Months:
    """The starts from which those years' SON is forecast at that lead."""
    return timeline.month_of(years, FIRST_MONTHS["SON"]) - (paper_lead - LEAD_OFFSET)
