"""The command that scores issued forecasts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.options import Base, Data, Mirror, Out, Scheduler, opened, option

app = Typer()


@app.command()
def verify(
    forecasts: Annotated[
        list[Path],
        Argument(help="hindcast.nc or forecast.nc; archives of IRI, CPC or NMME; or your own tables."),
    ],
    data: Data,
    target: Annotated[str | None, option("NAME", "Default: the first file's first index.")] = None,
    out: Out = Path("verification"),
    base: Base = None,
    mirror: Mirror = None,
    scheduler: Scheduler = None,
) -> None:
    """Rank hindcasts, issued outlooks and other centres' forecasts on their common starts."""
    from tradewind.data import destinations
    from tradewind.data.results import is_result
    from tradewind.workflows import scorecard
    from tradewind.workflows.leaderboard import FILES

    are_ours = all(map(is_result, forecasts))
    destinations.check_folder(out, scorecard.FILES if are_ours else FILES, data)
    record = opened(data, mirror, base)
    if are_ours:
        display.skill(tw.write_scorecard(forecasts, record, out, target=target))
    else:
        board = tw.leaderboard(forecasts, record, target=target, out=out, progress=display.progress)
        display.leaderboard(board)
    print(f"\nWrote {out / 'index.html'}")
