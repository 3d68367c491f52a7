"""Dijkstra et al.: what have neural networks added to forecasts of El Niño?"""

from pathlib import Path

from tradewind.report.pages.study import study_page
from tradewind.runtime.progress import Progress
from tradewind.studies.claims import Claim, write_study
from tradewind.studies.review import verdicts
from tradewind.studies.review.experiments import Experiments
from tradewind.studies.review.page import sections
from tradewind.studies.shelf import Shelf


def run(out: Path, data: Path | None, quick: bool, seed: int, progress: Progress | None) -> list[Claim]:
    shelf = Shelf(data)
    results = Experiments(shelf, quick, seed).results(progress)
    claims, about = verdicts.claims(results), {"quick": quick, "notes": shelf.notes}
    write_study(out, study_page("studies/review/page.html", sections(results), claims, about=about), claims)
    return claims
