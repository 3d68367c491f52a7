"""Guardamagna, Wieners and Dijkstra: why does a reservoir forecast the Zebiak–Cane model so well?"""

import dataclasses
from pathlib import Path

from tradewind.data.provenance import provenance
from tradewind.evaluate import invoke
from tradewind.report.pages.study import reservoir_study_page
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.progress import Progress
from tradewind.studies.claims import Claim, write_study
from tradewind.studies.reservoir import verdicts
from tradewind.studies.reservoir.experiments import Experiments
from tradewind.studies.reservoir.plan import SCREEN_LIMIT, SCREEN_YEARS, Plan
from tradewind.zebiak_cane import background


def run(
    out: Path, data: Path | None, quick: bool, seed: int, progress: Progress | None, trials: int = 0
) -> list[Claim]:
    plan = Plan.choose(data, quick, seed)
    inputs = {"background": background.load(plan.background)}
    protocol = dataclasses.asdict(plan) | {"background": "Lamont" if plan.background else "shipped"}
    with invoke.fit_cache():  # the jobs fill the cores, so each keeps to one BLAS thread
        experiments = Experiments(plan, Checkpoints.of(protocol, inputs), trials, progress)
        results = verdicts.with_summaries(experiments.results())
    claims = verdicts.claims(results)

    settings = {f"{setup.regime}, {setup.label}": values for setup, values in experiments.settings.items()}
    about = protocol | {
        "quick": quick,
        "trials": trials,
        "screen": [SCREEN_YEARS, SCREEN_LIMIT],
        "settings": settings,
    }
    results.attrs = provenance(about, inputs)
    write_study(out, reservoir_study_page(results, claims, about), claims, results)
    return claims
