"""The commands for research on models: simulation, perturbations, teleconnections and studies."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.model_options import Settings, configured
from tradewind.cli.options import (
    DATA_HELP,
    Base,
    Data,
    Guidance,
    Mirror,
    Out,
    Scheduler,
    Seed,
    Target,
    numbers,
    opened,
    option,
)
from tradewind.errors import InputError
from tradewind.runtime.progress import reporting

app = Typer()
File = Annotated[Path, option("FILE", "The netCDF file to write.")]


@app.command()
def simulate(
    out: File,
    years: Annotated[
        float | None,
        Option(help="The length of the run, in years. With --winds, the default is to their end."),
    ] = None,
    members: Annotated[int | None, Option(help="Members for each value of a setting. Default: 1.")] = None,
    drag: Annotated[
        str | None, option("R[,R...]", "The drag factor; several make a sweep. Default: 1.")
    ] = None,
    setting: Annotated[
        list[str] | None, Option("--set", metavar="NAME=X[,X...]", help="Any other setting.")
    ] = None,
    noise: Annotated[
        bool | None, Option("--noise/--no-noise", help="Wind noise, in place of the standard kick.")
    ] = None,
    noise_file: Annotated[Path | None, option("FILE", "Noise from `tradewind noise`.")] = None,
    share_noise: Annotated[bool, Option("--share-noise", help="The same noise across a sweep.")] = False,
    winds: Annotated[
        list[str] | None, option("SOURCE", "Wind or stress, in place of the model's own. May be repeated.")
    ] = None,
    add_winds: Annotated[bool, Option("--add-winds", help="Add --winds to the model's own.")] = False,
    field: Annotated[
        list[str] | None, option("NAME", "Also write a field, such as sst or thermocline.")
    ] = None,
    background: Annotated[Path | None, option("FILE", "Another annual cycle.")] = None,
    float64: Annotated[bool, Option("--float64", help="Double precision.")] = False,
    restart: Annotated[Path | None, option("FILE", "An earlier run to continue or branch from.")] = None,
    join: Annotated[bool, Option("--join", help="Begin the file with the steps of --restart.")] = False,
    parent: Annotated[int | None, Option(help="The member of --restart to go on from. Default: all.")] = None,
    nudge: Annotated[
        list[str] | None, option("NAME=X[,X...]", "Change nino3 (K), h_east or h_west (m) at the restart.")
    ] = None,
    random_nudge: Annotated[
        float | None, option("K", "The deviation of random changes to each cell's SST at the restart.")
    ] = None,
    keep_noise: Annotated[
        bool, Option("--keep-noise", help="New members go on with their parent's noise.")
    ] = False,
    seed: Annotated[int | None, Option(help="The seed of the noise. Default: 0.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Run the Zebiak–Cane model."""
    settings = _values_by_name([*(setting or []), *([f"drag={drag}"] if drag else [])], "setting")
    tw.zebiak_cane.settings.check_names(settings)
    with tw.simulate(
        years,
        out=out,
        members=members,
        noise=noise_file or noise,
        background=background,
        float64=float64 or None,
        seed=seed,
        fields=field or (),
        share_noise=share_noise,
        winds=winds or None,
        add_winds=add_winds,
        restart=restart,
        join=join,
        parent=parent,
        nudge=_values_by_name(nudge or [], "nudge"),
        random_nudge=random_nudge,
        keep_noise=keep_noise,
        decode_times=False,
        progress=display.progress,
        **settings,
    ) as run:
        display.notes(run.attrs["notes"].splitlines())
        for sign, word in ((1, "warm"), (-1, "cold")):
            if stuck := run["member"].values[run["stuck"].values == sign].tolist():
                shown = ", ".join(map(str, stuck[:20])) + (", ..." if len(stuck) > 20 else "")
                display.notes([f"{len(stuck)} of {run.sizes['member']} members stuck {word}: {shown}."])
    print(f"Wrote {out}")


def _values_by_name(texts: list[str], kind: str) -> dict[str, Any]:
    """Parse options of the form ``NAME=X,X``."""
    pairs = [text.partition("=")[::2] for text in texts]
    values = {name.lower().replace("-", "_"): numbers(name, text) for name, text in pairs}
    if len(values) < len(pairs):
        raise InputError(f"A {kind} is given twice. To sweep it, give its values once, with commas between.")
    return values


@app.command()
def noise(
    stress: Annotated[Path, option("FILE", "A field of zonal wind stress, or of wind.")],
    sst: Annotated[Path, option("FILE", "A field of SST.")],
    out: File,
    modes: Annotated[int, Option(help="Patterns of noise to keep.")] = 1,
    sst_modes: Annotated[int, Option(help="Patterns of SST to regress on.")] = 5,
) -> None:
    """Fit the model's wind noise to observations."""
    fitted = tw.fit_noise(stress, sst, modes=modes, sst_modes=sst_modes, out=out)
    table = fitted[["persistence", "variance_share"]].to_dataframe()
    display.table(table.assign(peak_stress=abs(fitted["pattern"]).max(["lon", "lat"])).reset_index())
    display.written(fitted, out)


@app.command()
def cnop(
    model: Annotated[
        str, option("NAME|FILE", "zebiak-cane, a run's file or module:Class; with --data, any model.")
    ] = "zebiak-cane",
    data: Annotated[list[str] | None, option("SOURCE", DATA_HELP)] = None,
    start: Annotated[
        list[str] | None,
        option("YYYY-MM", "The first month forecast. May be repeated. Default: where the data or run ends."),
    ] = None,
    end: Annotated[str | None, option("YYYY-MM", "The last of many starts.")] = None,
    every: Annotated[int, option("MONTHS", "With --end, the months between starts.")] = 1,
    lead: Annotated[
        list[int] | None, Option(help="Months over which growth is summed. Default: 3, 6 and 9.")
    ] = None,
    out: Out = Path("cnop"),
    size: Annotated[float, Option(help="The largest perturbation, in units of 2 K and 50 m.")] = 0.05,
    method: Annotated[str, option("NAME", "batched or cobyla.")] = "batched",
    full_field: Annotated[bool, Option("--full-field", help="Also perturb every grid cell.")] = False,
    field_size: Annotated[float | None, Option(help="The size for --full-field. Default: 0.5.")] = None,
    target: Annotated[str | None, option("NAME", "With --data. Default: nino34.")] = None,
    vary: Annotated[list[str] | None, option("NAME", "With --data, a series to vary.")] = None,
    settings: Settings = None,
    mirror: Mirror = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Find the small perturbation that grows most."""
    if settings and not data:
        raise InputError("--set applies to a model that takes --data. A run has its settings from simulate.")
    result = tw.cnop(
        configured([model], settings, None)[0] if settings else model,
        opened(data, mirror),
        start=start[0] if start and len(start) == 1 else start or None,
        end=end,
        every=every,
        leads=lead or (3, 6, 9),
        size=size,
        method=method,
        field_size=0.5 if full_field and field_size is None else field_size,
        target=target,
        variables=vary,
        seed=seed,
        out=out,
        progress=display.progress,
    )
    shown = result[[name for name in ("perturbation", "growth", "field_growth") if name in result]]
    if "init" in result.dims:
        print(f"Medians over {result.sizes['init']} starts, without the perturbations' signs")
        shown = abs(shown).median("init")
    growths = {name: shown[name] for name in ("growth", "field_growth") if name in shown}
    optima = shown["perturbation"].to_pandas().assign(**growths)
    display.table(optima.reset_index().rename_axis(columns=None))
    display.notes(result.attrs.get("notes", "").splitlines())
    print(f"Wrote {out / 'index.html'}")


@app.command()
def skill_sources(
    data: Data,
    start: Annotated[str, option("YYYY-MM", "The first start, as the first month not observed.")],
    target: Target = "nino34",
    model: Annotated[str, option("NAME", "oscillator or reservoir.")] = "oscillator",
    mode: Annotated[
        list[str] | None,
        option(
            "[LABEL=]NAME[,NAME...]", "Series to take out together. May be repeated. Default: each alone."
        ),
    ] = None,
    experiment: Annotated[
        list[str] | None, option("NAME", "uncoupled or uninitialised. Default: both.")
    ] = None,
    out: Out = Path("skill-sources"),
    end: Annotated[str | None, option("YYYY-MM", "The last start.")] = None,
    scheme: Annotated[str, option("NAME", "causal, blocked, leave-one-out or hold-out.")] = "causal",
    window: Annotated[int, Option(help="Months in each target period.")] = 3,
    members: Annotated[int, Option(help="Members in each forecast.")] = 100,
    settings: Settings = None,
    base: Base = None,
    mirror: Mirror = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Show how much skill is lost without each climate mode."""
    from tradewind.data import destinations
    from tradewind.workflows.skill_sources import EXPERIMENTS, FILES

    destinations.check_folder(out, FILES, data)
    pairs = [text.rpartition("=")[::2] for text in mode or ()]
    groups = {label or names.replace(",", "+"): names.replace(" ", "").split(",") for label, names in pairs}
    result = tw.skill_sources(
        configured([model], settings, None)[0], opened(data, mirror, base), target, start=start, end=end,
        modes=groups or None, experiments=experiment or EXPERIMENTS, scheme=scheme, window=window,
        members=members, seed=seed, out=out, progress=display.progress,
    )  # fmt: skip
    shown = {"mean_loss": "loss", "mean_loss_low": "low", "mean_loss_high": "high"}
    losses = result[list(shown)].sel(score="correlation").reset_coords(drop=True).rename(shown)
    print("Loss of correlation, as a mean over the leads")
    display.table(losses.to_dataframe(["mode", "experiment"]).round(3).reset_index())
    display.written(result, out / "index.html")


@app.command()
def teleconnect(
    settings: Annotated[Path, Argument(help="A YAML file, Tradewind's or NN4CAST's.")],
    predictor: Annotated[
        list[str] | None, option("SOURCE", "Replaces a predictor's source. May be repeated.")
    ] = None,
    predictand: Annotated[str | None, option("SOURCE", "Replaces its source.")] = None,
    out: Out = Path("teleconnection"),
    mirror: Mirror = None,
    scheduler: Scheduler = None,
) -> None:
    """Forecast one seasonal field from others, and explain it."""
    with reporting(display.progress):
        result = tw.teleconnect(
            settings,
            predictor=predictor or None,
            predictand=predictand,
            mirror=mirror,
            out=out,
            progress=display.progress,
        )
    shown = ["mean_acc", "mean_acc_low", "mean_acc_high", "mean_rmse", "mean_rpss", "field_p_value"]
    display.table(result.skill[shown].to_dataframe().round(4).reset_index())
    print("Those scores leave the trend out. With the trend as part of the forecast:")
    with_trend = result.skill[["mean_acc_with_trend", "mean_rpss_with_trend"]]
    display.table(with_trend.to_dataframe().round(4).reset_index())
    display.notes(result.notes)
    print(f"Wrote {out / 'index.html'}")


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A file from `tradewind fit` or `tradewind teleconnect`.")],
    data: Annotated[list[str], option("SOURCE", "The data, once for each source.")],
    out: Annotated[Path, option("FILE", "A .nc or .csv file, or .tsv for CPT.")],
    guidance: Guidance = None,
    year: Annotated[int | None, Option(help="A teleconnection's year. Default: the latest.")] = None,
    amount: Annotated[
        list[str] | None, option("X[,X...]", "Give the chance of passing these amounts.")
    ] = None,
    percentile: Annotated[
        list[str] | None, option("P[,P...]", "Give the chance of passing these percentiles of the normal.")
    ] = None,
    mirror: Mirror = None,
) -> None:
    """Make a new forecast with a saved model."""
    amounts = [value for text in amount or () for value in numbers("--amount", text)]
    percentiles = [value for text in percentile or () for value in numbers("--percentile", text)]
    with reporting(display.progress):
        result = tw.predict(
            model, data, guidance=guidance, year=year, amount=amounts, percentile=percentiles, mirror=mirror,
            out=out,
        )  # fmt: skip
    display.written(result, f"{out}, for {result.attrs['season']}")


@app.command()
def study(
    name: Annotated[str, Argument(help="reservoir, review, precursors, teleconnections or dipole")],
    out: Out,
    data: Annotated[Path | None, option("DIR", "A folder of the study's inputs.")] = None,
    quick: Annotated[
        bool, Option("--quick", help="A small version, whose verdicts are only a guide.")
    ] = False,
    search: Annotated[int, option("TRIALS", "Search settings anew, in place of the published ones.")] = 0,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Repeat a paper's experiments, and judge its claims."""
    from tradewind.studies.claims import tally

    claims = tw.study(name, out, data=data, quick=quick, search=search, seed=seed, progress=display.progress)
    for claim in claims:
        print(f"{claim.verdict:>15}  {claim.claim}: {claim.measured}")
    print(tally(claims))
    print(f"Wrote {out / 'index.html'}")
