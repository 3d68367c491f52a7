"""The commands that train a model once: to keep it, or to see what it has learned."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.model_options import ModelName, Pretrain, Settings, configured
from tradewind.cli.options import Base, Data, Guidance, Mirror, Out, Scheduler, Seed, Target, opened, option

app = Typer()


@app.command()
def fit(
    data: Data,
    out: Annotated[Path, option("FILE", "The .npz file to write, for `tradewind predict`.")],
    model: ModelName = "blend",
    target: Target = "nino34",
    guidance: Guidance = None,
    settings: Settings = None,
    pretrain: Pretrain = None,
    base: Base = None,
    mirror: Mirror = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Train a model on all the data, and save it."""
    from tradewind.workflows import saving

    saving.check_destination(out, [*data, *(pretrain or ()), *(guidance or ())], mirror)
    record = opened(data, mirror, base)
    models = configured([model], settings, pretrain)
    trained = tw.fit(
        models[0],
        record,
        target,
        guidance=guidance,
        mirror=mirror,
        seed=seed,
        out=out,
        progress=display.progress,
    )
    display.notes(trained.reading_notes)
    print(f"Wrote {out}")


@app.command()
def interpret(
    data: Data,
    start: Annotated[str, option("YYYY-MM", "Train before this month; explain later events.")],
    model: Annotated[str, option("NAME", "mtl-net or cnn.")] = "mtl-net",
    target: Target = "dmi",
    season: Annotated[str, Option(help="The season forecast.")] = "SON",
    lead: Annotated[list[int] | None, Option(help="A lead to draw maps for. Default: 1 and 10.")] = None,
    out: Out = Path("interpretation"),
    settings: Settings = None,
    pretrain: Pretrain = None,
    mirror: Mirror = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Show where a network looks before strong events."""
    record = opened(data, mirror)
    models = configured([model], settings, pretrain)
    result = tw.interpret(
        models[0], record, target, start=start, season=season, leads=lead or (1, 10), out=out, seed=seed,
        progress=display.progress,
    )  # fmt: skip
    display.written(result, out / "index.html")
