"""The ``tradewind data`` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.options import Base, Mirror
from tradewind.errors import UnavailableError

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="List, fetch, inspect and convert data.")


@app.command("list")
def list_sources(mirror: Mirror = None) -> None:
    """List the catalogue, and the vintages in the cache."""
    display.table(tw.data.listing(mirror=mirror))


@app.command()
def fetch(names: Annotated[list[str], Argument(help="Catalogue names.")], mirror: Mirror = None) -> None:
    """Download catalogue sources into the cache."""
    for name in names:
        vintage = tw.data.fetch(name, mirror=mirror)
        if vintage.problem:
            raise UnavailableError(
                f"{name} was not refreshed: {vintage.problem}. Its cached copy is {vintage.age}."
            )
        print(f"{name}: {vintage.path}")


@app.command()
def show(
    sources: Annotated[list[str], Argument(help="Files, catalogue names or 'sample'.")],
    base: Base = None,
    mirror: Mirror = None,
) -> None:
    """Show which series are found, with their spans and ranges."""
    data = tw.read(sources, mirror=mirror, base=base)
    display.table(tw.data.summary(data))
    display.notes(data.attrs["notes"].splitlines())


@app.command()
def convert(
    source: Annotated[str, Argument(help="A file, a catalogue name or 'sample'.")],
    out: Annotated[Path, Argument(help="A .csv or .nc file.")],
    base: Base = None,
    mirror: Mirror = None,
) -> None:
    """Write a source as tidy monthly CSV or netCDF."""
    tw.data.convert(source, out, mirror=mirror, base=base)
    print(f"Wrote {out}")
