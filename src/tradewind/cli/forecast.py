"""The forecasting commands."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.model_options import MODEL_HELP, ModelName, Pretrain, Settings, configured
from tradewind.cli.options import (
    DATA_HELP,
    AsOf,
    Base,
    Data,
    Guidance,
    Mirror,
    Out,
    Scheduler,
    Seed,
    Target,
    opened,
    option,
)
from tradewind.errors import InputError

app = Typer()


@app.command()
def outlook(
    data: Annotated[list[str] | None, option("SOURCE", f"{DATA_HELP} Default: live data.")] = None,
    guidance: Guidance = None,
    as_of: AsOf = None,
    out: Annotated[Path | None, option("DIR", "The folder to write to. Default: outlook-YYYY-MM.")] = None,
    target: Annotated[
        list[str] | None, option("NAME", "An index to cover. Default: RONI, Niño 3.4, the dipole.")
    ] = None,
    rain: Annotated[
        str | None, option("SOURCE", "A record of rain, as a grid or gauges, to add its odds by season.")
    ] = None,
    region: Annotated[str | None, option("S,N,W,E", "The part of that record to use, in degrees.")] = None,
    model: ModelName = "blend",
    settings: Settings = None,
    pretrain: Pretrain = None,
    base: Base = None,
    official: Annotated[Path | None, option("FILE", "A saved copy of CPC's official odds, to show.")] = None,
    title: Annotated[str | None, option("TEXT", "Your own title for the page.")] = None,
    text: Annotated[str | None, option("TEXT", "Your own paragraph for the top of the page.")] = None,
    mirror: Mirror = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Issue the monthly outlook, with odds and a track record."""
    from tradewind.data import destinations
    from tradewind.workflows.outlook.issue import check_destination

    if base and not data:
        raise InputError("--base applies to totals in your own files. Give them with --data.")
    check_destination(out, [data, guidance, official], as_of, rain)
    (chosen,) = configured([model], settings, pretrain)
    issued = tw.outlook(
        data or None,
        guidance=guidance,
        as_of=as_of,
        target=target,
        rain=rain,
        region=region,
        model=chosen,
        base=base,
        official=official,
        title=title,
        text=text,
        mirror=mirror,
        seed=seed,
        progress=display.progress,
    )
    default = f"outlook-{issued.summary['init']}"
    page = issued.write(out or destinations.default_folder(default, issued.summary))
    display.notes(issued.summary["notes"])
    print(f"{issued.headline}\nWrote {page}")


@app.command()
def annual(
    data: Annotated[
        list[str] | None,
        option("SOURCE", "The ONI or Niño 3.4, other indices, and precursors. Default: live indices."),
    ] = None,
    links: Annotated[str | None, option("SOURCE", "Link strength, or daily air temperature.")] = None,
    entropy: Annotated[str | None, option("SOURCE", "Entropy, or daily air temperature.")] = None,
    percolation: Annotated[str | None, option("SOURCE", "Percolation c2, or weekly sea level.")] = None,
    as_of: AsOf = None,
    out: Annotated[Path | None, option("DIR", "The folder to write to. Default: annual-YYYY.")] = None,
    learn: Annotated[
        str | None, option("YYYY-YYYY", "Years to learn thresholds on. Default: all earlier ones.")
    ] = None,
    threshold: Annotated[float | None, Option(help="A fixed threshold for link strength.")] = None,
    rule: Annotated[str, option("i|ii", "Under ii, an alarm lapses if El Niño comes that year.")] = "ii",
    target: Annotated[
        str | None, option("NAME", "The index that defines episodes. Default: the ONI.")
    ] = None,
    base: Base = None,
    mirror: Mirror = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Give the odds of El Niño for the winter a year ahead."""
    options = {name: value for name, value in locals().items() if name != "scheduler"}
    from tradewind.data import destinations

    issued = tw.annual(**options, progress=display.progress)
    default = f"annual-{issued.summary['year'] + 1}"
    page = out / "index.html" if out else issued.write(destinations.default_folder(default, issued.summary))
    display.notes(issued.summary["notes"])
    print(f"{issued.headline}\nWrote {page}")


@app.command()
def hindcast(
    data: Data,
    start: Annotated[str, option("YYYY-MM", "The first start, as the first month not observed.")],
    target: Target = "nino34",
    guidance: Guidance = None,
    model: Annotated[list[str] | None, option("NAME", f"{MODEL_HELP} Default: blend.")] = None,
    scheme: Annotated[str, option("NAME", "causal, blocked, leave-one-out or hold-out.")] = "causal",
    out: Out = Path("hindcast"),
    end: Annotated[str | None, option("YYYY-MM", "The last start.")] = None,
    window: Annotated[int, Option(help="Months in each target period.")] = 3,
    members: Annotated[int, Option(help="Members in each forecast.")] = 100,
    settings: Settings = None,
    pretrain: Pretrain = None,
    base: Base = None,
    mirror: Mirror = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Forecast from every past month, and score the forecasts."""
    from tradewind.data import destinations
    from tradewind.workflows import scorecard

    destinations.check_folder(
        out, [*scorecard.FILES, "hindcast.nc"], [*data, *(pretrain or ()), *(guidance or ())]
    )
    record = opened(data, mirror, base)
    models = configured(model or ["blend"], settings, pretrain)
    past = tw.hindcast(
        models, record, target, start=start, end=end, scheme=scheme, window=window, members=members,
        guidance=guidance, mirror=mirror, seed=seed, progress=display.progress,
    )  # fmt: skip
    display.skill(tw.write_scorecard(past, record, out, keep_hindcast=True))
    print(f"\nWrote {out / 'index.html'}")
