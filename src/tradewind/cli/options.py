"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from tradewind.cli import display
from tradewind.errors import InputError


def option(metavar: str, description: str) -> Any:
    """An option whose value ``--help`` shows as ``metavar``."""
    return Option(metavar=metavar, help=description)


def _prepare_long_job(context: Context, address: str | None) -> None:
    """Every command that takes a scheduler may run long, so it also keeps checkpoints."""
    from tradewind.runtime.checkpoints import resumable
    from tradewind.runtime.cluster import connect

    context.with_resource(resumable())
    if address and not context.with_resource(connect(address)).nthreads():
        display.notes([f"{address} has no workers yet. The job waits for them."])


DATA_HELP = "A file, NAME=FILE, a catalogue name or 'sample'. Give it once for each source."

Data = Annotated[list[str], option("SOURCE", DATA_HELP)]
Guidance = Annotated[
    list[str] | None,
    option("SOURCE", "Dynamical models' forecasts: a file, a folder, nmme, c3s or none. Repeatable."),
]
Out = Annotated[Path, option("DIR", "The folder to write to.")]
Mirror = Annotated[
    str | None,
    Option(metavar="URL|DIR", envvar="TRADEWIND_MIRROR", help="A server or folder to download from instead."),
]
Base = Annotated[str | None, option("YYYY-YYYY", "Turn totals into anomalies from this period.")]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        envvar="TRADEWIND_SCHEDULER",
        callback=_prepare_long_job,
        help="A Dask scheduler to send the work to. Default: the local cores.",
    ),
]
AsOf = Annotated[str | None, option("YYYY-MM", "Reissue it from the data before this month.")]
Target = Annotated[str, option("NAME", "The index to forecast.")]
Seed = Annotated[int, Option(help="The seed of all random numbers.")]
Years = Annotated[str | None, Option(help="Only these years, as in 1980-2020.")]


def opened(data: list[str] | None, mirror: str | None, base: str | None = None) -> Any:
    """Open the sources of ``--data``, if any. The import is here so that ``--help`` loads nothing heavy."""
    from tradewind.data import history

    return history.opened(data, mirror=mirror, base=base) if data else None


def numbers(name: str, text: str) -> list[float]:
    """Parse an option's numbers, which have commas between them."""
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"{name} is {text!r}. Give a number, or several with commas between.") from None
