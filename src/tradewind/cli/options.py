"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DATA_HELP = "A file, NAME=FILE, a catalogue name or 'sample'. Give it once for each source."

Data = Annotated[list[str], Option(metavar="SOURCE", help=DATA_HELP)]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Mirror = Annotated[
    str | None,
    Option(
        metavar="URL|DIR", envvar="TRADEWIND_MIRROR", help="A server or folder in place of the providers."
    ),
]
Base = Annotated[str | None, Option(metavar="YYYY-YYYY", help="Turn totals into anomalies from this period.")]
Seed = Annotated[int, Option(help="The seed of all random numbers.")]
