"""Each paper's experiments, with a verdict on each of its claims.

A study is a package with four parts:

- ``experiments.measure(request)`` returns the results as a dictionary. Its ``dataset``, if it has one, is
  written as ``results.nc``.
- ``verdicts.claims(results)`` judges the paper's claims. Checks of our own may stand among them, and are
  shown on the page alone.
- ``page.sections(results)`` gives the figures.
- ``page.html`` extends ``study.html`` with the study's own words and tables.
"""

import json
from functools import partial
from importlib import import_module
from pathlib import Path

from tradewind import extras
from tradewind.data import cf, destinations
from tradewind.data.text_files import text_writer
from tradewind.errors import InputError
from tradewind.report.render import render
from tradewind.runtime.checkpoints import resumable
from tradewind.runtime.progress import Progress
from tradewind.studies.claims import Check, Claim, tally
from tradewind.studies.request import StudyRequest

STUDIES = ("reservoir", "review", "precursors", "teleconnections", "dipole")
_SEARCHABLE = ("reservoir", "teleconnections")


def study(
    name: str,
    out: str | Path,
    *,
    data: str | Path | None = None,
    quick: bool = False,
    search: int = 0,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[Claim]:
    """Repeat a paper's experiments, draw its figures, and give a verdict on each of its claims.

    A study takes minutes. If it is interrupted, the same call goes on from the pieces that it had finished.

    Parameters
    ----------
    name
        ``"reservoir"``, ``"review"``, ``"precursors"``, ``"teleconnections"`` or ``"dipole"``.
    out
        The folder for ``index.html`` and ``claims.json``. The reservoir and dipole studies also write
        ``results.nc``. Finished pieces stay in its ``checkpoints`` folder until you delete them.
    data
        A folder that holds the study's input files. Without one, they are downloaded from the catalogue.
        A claim whose files are missing gets the verdict ``"no data"``.
    quick
        Run a small version, whose verdicts are only a guide.
    search
        The number of trials in a Bayesian search for the model's settings, in the reservoir and
        teleconnections studies. With zero there is no search.
    seed
        The seed of the simulations' noise and of the models' random weights.
    progress
        A function that takes a sequence and a description, and yields the items while it shows progress.

    Returns
    -------
    list of Claim
        Each has the ``claim``, the ``published`` and ``measured`` values, the ``verdict``, any
        ``placebo``, and where the ``setup`` is not the paper's.

    Raises
    ------
    InputError
        If there is no such study, ``data`` is not a folder, the study has no settings to search, or
        ``out`` holds other files of the same names.

    References
    ----------
    - reservoir: Guardamagna, Wieners and Dijkstra, "Explaining the high skill of reservoir computing
      methods in El Niño prediction".
    - review: Dijkstra et al. (2019), "The application of machine learning techniques to improve El Niño
      prediction skill".
    - precursors: Ludescher et al. (2025), "Climate network and complexity approach predict neutral ENSO
      event for 2025".
    - teleconnections: Galván Fraile et al. (2026), "Assessing seasonal climate predictability using a deep
      learning application: NN4CAST".
    - dipole: Ling et al. (2022), on forecasting the Indian Ocean Dipole with MTL-NET.

    Examples
    --------
    With an empty folder of inputs, there is nothing to judge:

    >>> import tempfile
    >>> import tradewind as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     claims = tw.study("teleconnections", f"{folder}/study", data=folder)
    >>> {claim.verdict for claim in claims}
    {'no data'}
    """
    package = name.lower()
    if package not in STUDIES:
        raise InputError(f"{name!r} is not a study. Choose from {', '.join(STUDIES)}.")
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data} is not a folder. Give the folder of a study's inputs, or leave --data out.")
    if search and package not in _SEARCHABLE:
        raise InputError("This study has no settings to search. Leave out --search.")
    if search:
        extras.require("tune", "--search")
    destinations.check_folder(out, ("index.html", "claims.json", "results.nc"))
    experiments, verdicts, page = (
        import_module(f"{__name__}.{package}.{part}") for part in ("experiments", "verdicts", "page")
    )
    request = StudyRequest(None if data is None else Path(data), quick, seed, search, progress)
    with resumable(Path(out, "checkpoints"), keep=True):
        results = experiments.measure(request)
    findings = verdicts.claims(results)
    claims = [finding for finding in findings if isinstance(finding, Claim)]
    checks = [finding for finding in findings if isinstance(finding, Check)]

    template, sections = f"studies/{package}/page.html", page.sections(results)
    html = render(
        template,
        request=request,
        results=results,
        claims=claims,
        checks=checks,
        tally=tally(claims),
        sections=sections,
    )
    listing = json.dumps([claim._asdict() for claim in claims], indent=1, ensure_ascii=False)
    writers = {"claims.json": text_writer(listing)}
    if "dataset" in results:
        writers["results.nc"] = partial(cf.write_netcdf, results["dataset"])
    destinations.write_folder(out, html, writers)
    return claims
