"""The ``tradewind`` command: parses arguments, calls one function and prints."""

import io
import sys

from tradewind.cli.commands import app
from tradewind.errors import ContractError, InputError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # an ASCII terminal cannot show "Niño"
    try:
        app(prog_name="tradewind")
    except (InputError, ContractError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
