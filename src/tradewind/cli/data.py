"""The ``tradewind data`` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.options import Base, Mirror, Years, option
from tradewind.errors import UnavailableError
from tradewind.runtime.progress import reporting

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="List, fetch, inspect and convert data.")

Box = Annotated[str | None, Option(help="South, north, west, east, as in --box=-5,5,190,240.")]
Variables = Annotated[list[str] | None, Option("--variable", help="Only this variable. May be repeated.")]


@app.command("list")
def list_sources(mirror: Mirror = None) -> None:
    """List the catalogue, and the dates of the cached copies of each source."""
    display.table(tw.data.listing(mirror=mirror))


@app.command()
def fetch(
    names: Annotated[list[str], Argument(help="Catalogue names, nmme or c3s.")],
    box: Box = None,
    mirror: Mirror = None,
) -> None:
    """Download catalogue sources into the cache."""
    from tradewind.data.guidance import live  # here, so that --help loads nothing heavy

    for name in names:
        if live.is_live_source(name):
            with reporting(display.progress):
                print(f"{name}: {live.fetch_newest(name, mirror)}")
            continue
        if box and name.lower().partition("@")[0] in [
            key for key, each in tw.data.CATALOGUE.items() if each.needs_box
        ]:
            with reporting(display.progress):
                data = tw.read(name, box=box, mirror=mirror)
            display.notes(data.attrs["notes"].splitlines())
            print(f"{name}: {', '.join(map(str, data))}, in {tw.prepare.Box.of(box)}")
            continue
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
    box: Box = None,
    years: Years = None,
    variables: Variables = None,
    mirror: Mirror = None,
) -> None:
    """Show which series and fields are found, with their spans and ranges."""
    data = tw.read(sources, mirror=mirror, base=base, box=box, years=years, variables=variables)
    display.table(tw.data.summary(data))
    display.notes(data.attrs["notes"].splitlines())


@app.command()
def convert(
    source: Annotated[str, Argument(help="A file, a catalogue name or 'sample'.")],
    out: Annotated[Path, Argument(help="A .csv or .nc file, or .tsv for CPT.")],
    base: Base = None,
    box: Box = None,
    years: Years = None,
    variables: Variables = None,
    mirror: Mirror = None,
) -> None:
    """Write a source as tidy monthly CSV, netCDF or CPT text."""
    data = tw.data.convert(source, out, mirror=mirror, base=base, box=box, years=years, variables=variables)
    display.written(data, out)


@app.command()
def indices(
    sources: Annotated[list[str], Argument(help="Fields of SST, sea level or heat content.")],
    out: Annotated[Path | None, Option(help="A .csv or .nc file, or .tsv for CPT.")] = None,
    base: Annotated[
        str | None, Option(help="The base period. Default: the latest 30 years that end a decade.")
    ] = None,
    box: Annotated[
        str | None, Option(help="Average each field in this box instead, as in --box=-5,5,190,240.")
    ] = None,
    mirror: Mirror = None,
) -> None:
    """Compute the standard climate indices from gridded fields."""
    data = tw.data.indices(sources, base=base, box=box, out=out, mirror=mirror)
    display.table(tw.data.summary(data))
    periods = dict.fromkeys(array.attrs["base_period"] for array in data.data_vars.values())
    display.notes([f"Anomalies are from {' and '.join(periods)}.", *data.attrs["notes"].splitlines()])
    if out:
        print(f"Wrote {out}")


@app.command()
def maps(
    sources: Annotated[list[str], Argument(help="Fields of SST, ocean temperature, sea level or wind.")],
    out: Annotated[Path, option("FILE", "A .nc file.")],
    mirror: Mirror = None,
) -> None:
    """Reduce fields to the 5° maps and indices that networks train on."""
    data = tw.data.maps(sources, out=out, mirror=mirror)
    display.table(tw.data.summary(data))
    display.written(data, out)
