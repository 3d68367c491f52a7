"""The ``tradewind`` command, put together from its groups."""

from typing import Annotated

from typer import Exit, Option, Typer

import tradewind as tw
from tradewind.cli import data, forecast, models, precursors, research, verify

app = Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.add_typer(forecast.app)
app.add_typer(verify.app)
app.add_typer(models.app)
app.add_typer(research.app)
app.add_typer(data.app, name="data")
app.add_typer(precursors.app, name="precursors")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tradewind {tw.__version__}")
        raise Exit


@app.callback()
def tradewind(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Forecasts of El Niño and the Indian Ocean Dipole that say how far to trust them."""
