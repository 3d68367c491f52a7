"""For experiments whose data may be missing, too short or of another region."""

from collections.abc import Callable, Iterable

import xarray as xr

from tradewind.errors import InputError
from tradewind.prepare import Box, regions
from tradewind.report import Summary
from tradewind.studies.claims import NO_DATA, Claim, Finding
from tradewind.studies.request import StudyRequest


def attempt(request: StudyRequest, name: str, experiment: Callable[[], Summary]) -> Summary:
    """The experiment's result. If a model refuses its data, the result is empty and a note says why."""
    try:
        return experiment()
    except InputError as error:
        request.notes.append(f"The experiment on {name} is left out. {error}")
        return {}


def covers(field: xr.DataArray, box: Box) -> bool:
    """Whether a field reaches across a box."""
    try:
        return bool(regions.inside(field, box).any())
    except regions.UncoveredError:
        return False


def needing(files: str, findings: Iterable[Finding]) -> list[Finding]:
    """Names the files beside each claim that has no data, unless some are named already."""
    return [
        each._replace(setup=each.setup or f"It needs {files}.")
        if isinstance(each, Claim) and each.verdict == NO_DATA
        else each
        for each in findings
    ]
