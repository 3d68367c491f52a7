"""Ludescher et al., and the review's networks: can El Niño be seen coming from the year before?"""

from pathlib import Path

from tradewind.report.pages.study import study_page
from tradewind.runtime.progress import Progress
from tradewind.studies.claims import Claim, write_study
from tradewind.studies.precursors import verdicts
from tradewind.studies.precursors.experiments import measure
from tradewind.studies.precursors.page import sections
from tradewind.studies.request import StudyRequest


def run(out: Path, data: Path | None, quick: bool, seed: int, progress: Progress | None) -> list[Claim]:
    request = StudyRequest(data, quick, seed, progress=progress)
    results = measure(request)
    claims, about = verdicts.claims(results), {"quick": quick, "notes": request.notes}
    page = study_page("studies/precursors/page.html", sections(results), claims, results=results, about=about)
    write_study(out, page, claims)
    return claims
