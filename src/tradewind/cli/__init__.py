"""The ``tradewind`` command: parses arguments, calls one function and prints."""

import atexit
import gc
import io
import subprocess
import sys

from tradewind.cli.app import app
from tradewind.errors import ContractError, InputError


def main() -> None:
    """Run the command. Bad input ends it with one message and exit status 2."""
    if sys.getfilesystemencoding() == "ascii":  # netCDF could then open no file with an accent in its name
        sys.exit(subprocess.call([sys.executable, "-X", "utf8", "-m", "tradewind", *sys.argv[1:]]))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every terminal can show "Niño" or "−"
    gc.set_threshold(50_000)  # by default, the search for cycles takes a sixth of a short run
    atexit.register(gc.freeze)  # a last search, as the process ends, would take half a second more
    try:
        app(prog_name="tradewind")
    except (InputError, ContractError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: This job ran out of memory. Give fewer data or members.", file=sys.stderr)
        sys.exit(2)
