"""The ``tradewind`` command: parses arguments, calls one function and prints."""

import sys

from tradewind.cli.commands import app
from tradewind.errors import ContractError, InputError


def main() -> None:
    try:
        app(prog_name="tradewind")
    except (InputError, ContractError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
