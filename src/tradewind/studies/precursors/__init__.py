"""Ludescher et al., and the review's networks: can El Niño be seen coming from the year before?"""

from pathlib import Path

from tradewind.report import precursor_sections
from tradewind.report.pages.study import study_page
from tradewind.runtime.progress import Progress
from tradewind.studies.claims import Claim, write_study
from tradewind.studies.precursors import verdicts
from tradewind.studies.precursors.experiments import Experiments
from tradewind.studies.shelf import Shelf


def run(out: Path, data: Path | None, quick: bool, seed: int, progress: Progress | None) -> list[Claim]:
    shelf = Shelf(data)
    results = Experiments(shelf, quick, seed, progress).results()
    claims, about = verdicts.claims(results), {"quick": quick, "notes": shelf.notes}
    page = study_page(
        "precursor_study.html", precursor_sections.sections(results), claims, results=results, about=about
    )
    write_study(out, page, claims)
    return claims
