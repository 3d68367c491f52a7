"""The ``tradewind precursors`` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import tradewind as tw
from tradewind.cli import display
from tradewind.cli.options import Mirror, Seed, Years, numbers

app = Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Compute network and entropy precursors of El Niño."
)

DailyData = Annotated[
    list[str],
    Option(metavar="SOURCE", help="Daily or weekly values on a grid or at stations. Several are joined."),
]
File = Annotated[Path, Option(metavar="FILE", help="A .csv or .nc file.")]
Variable = Annotated[str | None, Option(metavar="NAME", help="Of several in the source.")]
BoxOption = Annotated[str, Option(metavar="S,N,W,E", help="Where the nodes lie.")]
Points = Annotated[list[str] | None, Option("--node", metavar="LAT,LON", help="A node of your own.")]
Own = Annotated[bool, Option("--own-nodes", help="Take the data's own points in the box as nodes.")]
Anomalies = Annotated[bool, Option("--anomalies", help="The values are anomalies already.")]
Surrogate = Annotated[bool, Option("--surrogate", help="Also compute it for nodes with no coupling.")]
Basin = Annotated[str | None, Option(metavar="S,N,W,E|NAME,...", help="The basin. Default: the paper's.")]
Extend = Annotated[bool, Option("--extend", help="Add the new dates to the series in --out.")]
Window = Annotated[int, Option(help="Days in each window.")]
Lags = Annotated[int, Option(help="The longest lag, in days.")]
Every = Annotated[int, Option(help="Days between windows.")]
Short = Annotated[int, Option("--m", help="Days in a short piece.")]
Added = Annotated[int, Option("--p", help="Days more in a long piece.")]


def _run(precursor: Any, options: dict[str, Any], **more: Any) -> None:
    """Compute a precursor from a command's options, which have its parameters' names, and summarise it."""
    points = [numbers("--node", text) for text in options["points"]] if options["points"] else None
    series = precursor(**options | more | {"points": points})
    statistics = series.to_dataframe().describe().T[["min", "mean", "max"]]
    display.table(statistics.rename_axis("name").reset_index())
    display.notes(series.attrs["notes"].splitlines())
    first, last = (str(date)[:10] for date in series["time"].values[[0, -1]])
    print(f"Wrote {options['out']}, from {first} to {last}")


@app.command()
def links(
    data: DailyData,
    out: File,
    variable: Variable = None,
    box: BoxOption = "-30,30,120,285",
    spacing: Annotated[float, Option(help="Degrees between nodes.")] = 7.5,
    points: Points = None,
    own_nodes: Own = False,
    basin: Basin = None,
    average: Annotated[bool, Option("--average/--nearest", help="The cells around a node, or one.")] = True,
    anomalies: Anomalies = False,
    window: Window = 365,
    lags: Lags = 200,
    every: Every = 10,
    scaling: Annotated[str, Option(metavar="NAME", help="pearson, covariance or azimuth.")] = "pearson",
    surrogate: Surrogate = False,
    years: Years = None,
    extend: Extend = False,
    mirror: Mirror = None,
    seed: Seed = 0,
) -> None:
    """The mean link strength S(t), and the links' attributes."""
    _run(tw.precursors.links, locals(), progress=display.progress)


@app.command()
def entropy(
    data: DailyData,
    out: File,
    variable: Variable = None,
    box: BoxOption = "-5,5,190,240",
    spacing: Annotated[float, Option(help="Degrees between nodes.")] = 5.0,
    points: Points = None,
    own_nodes: Own = False,
    anomalies: Anomalies = False,
    m: Short = 30,
    p: Added = 30,
    gamma: Annotated[float, Option(help="The tolerance, in standard deviations.")] = 8.0,
    length: Annotated[int | None, Option(help="Days of each year to use. Default: as many as fit.")] = None,
    surrogate: Surrogate = False,
    years: Years = None,
    extend: Extend = False,
    mirror: Mirror = None,
    seed: Seed = 0,
) -> None:
    """The System Sample Entropy of the year up to each month's end."""
    _run(tw.precursors.entropy, locals())


@app.command()
def entropy_tests(
    data: DailyData,
    out: File,
    variable: Variable = None,
    box: BoxOption = "-5,5,190,240",
    anomalies: Anomalies = False,
    m: Short = 30,
    p: Added = 30,
    spatial_trials: Annotated[int, Option(help="Trials of near against distant nodes.")] = 1000,
    temporal_trials: Annotated[int, Option(help="Trials with added noise.")] = 100,
    years: Years = None,
    mirror: Mirror = None,
    seed: Seed = 0,
) -> None:
    """Score the entropy's settings by how often they detect more disorder."""
    scores = tw.precursors.entropy_tests(**locals(), progress=display.progress)
    longest = scores["success"].isel(length=-1, drop=True).T
    display.table(longest.to_pandas().rename_axis(columns=None).reset_index())
    display.notes(scores.attrs["notes"].splitlines())
    print(f"Those are for a length of {scores['length'].values[-1]} days. Wrote all lengths to {out}")


@app.command()
def percolation(
    data: DailyData,
    out: File,
    variable: Variable = None,
    box: BoxOption = "-20,20,140,280",
    spacing: Annotated[str, Option(metavar="LAT[,LON]", help="Degrees between nodes.")] = "1.5,4.5",
    points: Points = None,
    own_nodes: Own = False,
    threshold: Annotated[float, Option(help="The correlation that makes a link.")] = 0.9,
    skewness_threshold: Annotated[float, Option(help="The same, for the zonal skewness.")] = 0.6,
    window: Window = 364,
    sample: Annotated[int, Option(help="Days between the values used.")] = 7,
    every: Every = 28,
    lags: Lags = 0,
    remove_cycle: Annotated[bool, Option("--remove-cycle", help="Remove the seasonal cycle.")] = False,
    detrend: Annotated[bool, Option(help="Remove the trend so far.")] = True,
    globe: Annotated[bool, Option("--globe", help="Meng's yearly network of 726 nodes, with lags.")] = False,
    monthly: Annotated[bool, Option("--monthly", help="Admit monthly data.")] = False,
    second: Annotated[list[str] | None, Option(metavar="SOURCE", help="A second field, as of wind.")] = None,
    second_variable: Annotated[str | None, Option(metavar="NAME", help="The second field's name.")] = None,
    years: Years = None,
    extend: Extend = False,
    mirror: Mirror = None,
) -> None:
    """Cluster fractions, the giant component and other attributes of a correlation network."""
    options = locals()
    _run(tw.precursors.percolation, options, spacing=numbers("--spacing", spacing), progress=display.progress)
