"""Ling et al.: how far ahead can a multi-task network see the Indian Ocean Dipole?"""

from pathlib import Path

from tradewind.report.pages.study import study_page
from tradewind.runtime.progress import Progress, reporting
from tradewind.studies.claims import Claim, write_study
from tradewind.studies.dipole import simulated, verdicts
from tradewind.studies.dipole.observed import Observed
from tradewind.studies.dipole.page import sections
from tradewind.studies.shelf import Shelf


def run(out: Path, data: Path | None, quick: bool, seed: int, progress: Progress | None) -> list[Claim]:
    shelf = Shelf(data)
    effort = {"members": 2, "epochs": 3} if quick else {}
    with reporting(progress):
        observed = Observed.of(shelf, effort, quick, seed)
        results = (observed.results() if observed else {}) | (
            {} if quick else simulated.results(effort, seed)
        )
    claims, about = verdicts.claims(results), {"quick": quick, "notes": shelf.notes}
    page = study_page("studies/dipole/page.html", sections(results), claims, results=results, about=about)
    write_study(out, page, claims, results.get("skill"))
    return claims
