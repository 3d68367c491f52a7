"""The command that scores issued forecasts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.options import Base, Data, Mirror, Out, Scheduler, opened, option
from tradewind.errors import InputError

app = Typer()


@app.command()
def verify(
    forecasts: Annotated[
        list[Path],
        Argument(
            help="hindcast.nc, forecast.nc or rain.nc; CPT's forecasts; archives of IRI, CPC or NMME; "
            "or your own tables."
        ),
    ],
    data: Data,
    target: Annotated[
        str | None, option("NAME", "The index, or the observed field. Default: the first.")
    ] = None,
    normal: Annotated[
        str | None, option("YYYY-YYYY", "The years that give a field's terciles. Default: the forecast's.")
    ] = None,
    out: Out = Path("verification"),
    base: Base = None,
    mirror: Mirror = None,
    scheduler: Scheduler = None,
) -> None:
    """Score and rank anyone's forecasts of indices or of rain."""
    from tradewind.data import destinations
    from tradewind.data.results import is_result
    from tradewind.workflows import scorecard
    from tradewind.workflows.leaderboard import FILES
    from tradewind.workflows.verify import is_of_fields

    if is_of_fields(forecasts, normal):
        from tradewind.workflows.verify_fields import folder

        if base:
            raise InputError("--base applies to indices. Give the years of a field's terciles with --normal.")
        scores = folder.write_verification(
            forecasts, data, out, variable=target, normal=normal, mirror=mirror
        )
        display.table(folder.summary(scores).dropna(axis="columns", how="all").round(3))
        display.written(scores, out / "index.html")
        return
    are_ours = all(map(is_result, forecasts))
    destinations.check_folder(out, scorecard.FILES if are_ours else FILES, data)
    record = opened(data, mirror, base)
    display.notes(note for source in record for note in source.attrs["notes"].splitlines())
    if are_ours:
        display.skill(tw.write_scorecard(forecasts, record, out, target=target))
    else:
        board = tw.leaderboard(forecasts, record, target=target, out=out, progress=display.progress)
        display.leaderboard(board)
    print(f"\nWrote {out / 'index.html'}")
