"""Each paper's experiments, with a verdict on its claims."""

from importlib import import_module
from pathlib import Path

from tradewind.data import destinations
from tradewind.errors import InputError
from tradewind.runtime.checkpoints import resumable
from tradewind.runtime.progress import Progress
from tradewind.studies.claims import Claim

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
    """Repeat a paper's experiments, and write ``index.html`` and ``claims.json`` to ``out``.

    ``data`` is a folder of inputs. ``quick`` runs a small version, whose verdicts are only a guide.
    ``search`` is the number of trials in which to find settings anew; with none, the published ones are
    used. An interrupted study goes on from what it has finished in ``out``.
    """
    if name.lower() not in STUDIES:
        raise InputError(f"{name!r} is not a study. Choose from {', '.join(STUDIES)}.")
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data} is not a folder. Give the folder of a study's inputs, or leave --data out.")
    if search and name.lower() not in _SEARCHABLE:
        raise InputError("This study has no settings to search. Leave out --search.")
    destinations.check_folder(out, ("index.html", "claims.json", "results.nc"))
    module = import_module(f"tradewind.studies.{name.lower()}")
    options = {"trials": search} if search else {}
    with resumable(Path(out, "checkpoints"), keep=True):
        return module.run(Path(out), None if data is None else Path(data), quick, seed, progress, **options)
