"""The leaderboard: other forecasters' archives and Tradewind's models, on the same starts and targets."""

import json
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import destinations, results
from tradewind.data.archives import Archive, Entry, read_archive
from tradewind.data.archives.entries import HINDCAST, REAL_TIME
from tradewind.data.history import Data, as_inputs
from tradewind.data.provenance import provenance
from tradewind.data.results import Forecasts
from tradewind.data.sources import flat
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.evaluate import paired
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.verify import Verification, aligned
from tradewind.indices import monthly_name
from tradewind.inputs import Inputs
from tradewind.prepare.selection import SHORTEST_RECORD, find_series
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import Months
from tradewind.workflows.hindcast import hindcast
from tradewind.workflows.verify import verification

FILES = ("index.html", "leaderboard.csv", "skill.csv")
MAX_MEDIAN_ERROR = 5  # standard deviations of the target


def leaderboard(
    forecasts: Forecasts,
    data: Data,
    *,
    target: str | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Rank other forecasters' archives beside Tradewind's models, on the same starts and leads.

    Every forecaster is compared with a yardstick, which is the first model of the Tradewind results that
    are given. Without any, the ``blend`` is run on the data. The comparison favours a hindcast, which has
    revised data and today's method, over forecasts that were issued in real time.

    Parameters
    ----------
    forecasts
        The paths of archives: IRI's plume, IRI's or CPC's probabilities, NMME or C3S hindcasts, XRO's
        workbooks, or your own tables. The list may also hold Tradewind's hindcasts or issued outlooks.
    data
        The observations: anything that `read` takes or returns, in the units of the forecasts.
    target
        The index to score against. The default is the hindcast's target. With no hindcast it is the
        archives' index, or its seasonal form (the ONI or RONI) if the data hold that.
    out
        A folder for ``index.html``, ``leaderboard.csv`` (means over the leads) and ``skill.csv`` (by lead).
        Without it, nothing is written.
    progress
        A function to call as the work advances, as in `hindcast`.

    Returns
    -------
    xarray.Dataset
        Each score as ``(archive, model, lead)``. A mean has ``correlation``, ``rmse`` and ``bias``, members
        have ``crps`` and ``coverage_80``, and members or probabilities have ``rpss``. Each score ``x`` has
        ``x_difference`` from the yardstick on the same forecasts, with the 95% limits ``x_difference_low``
        and ``x_difference_high``. Names that begin with ``mean_`` are means over the leads.

    Raises
    ------
    InputError
        If there is no archive, if one has no forecast that can be scored, or if its forecasts seem to be
        totals or in other units.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import tradewind as tw
    >>> data = tw.read("sample")
    >>> past = tw.hindcast("persistence", data, start="2020-01", leads=[0])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mine.csv")
    ...     _ = path.write_text("init,lead,forecast\\n2022-10,0,-0.8\\n2023-10,0,1.6")
    ...     board = tw.leaderboard([past, path], data)
    >>> board["model"].values.tolist()
    ['persistence', 'linear', 'climatology', 'mine']
    """
    sources: list[Any] = list(forecasts) if isinstance(forecasts, list | tuple) else [forecasts]
    destinations.check_folder(out, FILES, flat([sources, data]))
    ours = [source for source in sources if results.is_result(source)]
    paths = list(dict.fromkeys(Path(source) for source in sources if not results.is_result(source)))
    if not paths:
        raise InputError(
            "A leaderboard needs someone else's forecasts too. For Tradewind's alone, use verify."
        )
    index = indices.index_named(target or "")
    target = index.name if index else target
    past = results.gather(ours, target) if ours else None
    if past is not None:
        target = target or str(past["target"].item())
    has_unique_names = len({path.name for path in paths}) == len(paths)
    files = {path.name if has_unique_names else str(path): path for path in paths}
    archives = {name: read_archive(path, target or "nino34") for name, path in files.items()}
    inputs = as_inputs(data)[0]
    entries = [entry for archive in archives.values() for entry in archive.entries]
    target = target or _default_target(entries, inputs)
    series = monthly_name(target) if monthly_name(target) in inputs else find_series(inputs, target)
    if past is None:
        past = _default_hindcast(entries, data, series, inputs.months_known(series), progress)
    verified = verification(past, data, target)
    observed_std = float(np.nanstd(inputs.table([series]).values))
    boards = [_board(name, archive, verified, observed_std, progress) for name, archive in archives.items()]
    order = list(dict.fromkeys(name for board in boards for name in board["model"].values))
    blanks = {"issued": "", "is_minor": False, "is_ours": False, "count": 0, "starts": 0}
    board = xr.concat(boards, "archive", join="outer", fill_value=blanks)
    board = board.sel(model=order).assign_attrs(
        target=target,
        yardstick=verified.models[0],
        scheme=past.attrs["scheme"],
        window=int(past.attrs["window"]),
        units=verified.units,
        notes=verified.attrs.get("notes", ""),
        **provenance({"target": target}, json.loads(past.attrs.get("inputs", "{}")) | files),
    )
    if out is not None:
        _write(board, Path(out))
    return board


def _default_target(entries: list[Entry], inputs: Inputs) -> str:
    """The first archive's index, or its seasonal form if the data hold that."""
    index = next((entry.index for entry in entries if entry.index), "nino34")
    monthly = monthly_name(index)
    family = [name for name in ("oni", "roni", monthly) if monthly_name(name) == monthly]
    family = family if _window(entries) == 3 else [monthly]
    return next((name for name in family if name in inputs), index)


def _window(entries: list[Entry]) -> int:
    """The target period: three months, unless the archives share another length that cannot give that."""
    windows = {entry.window for entry in entries}
    if windows == {1} and any(
        "below" not in entry.values and entry.averaged_over(3).has_values for entry in entries
    ):
        return 3
    return windows.pop() if len(windows) == 1 else 3


def _default_hindcast(
    entries: list[Entry], data: Data, series: str, months: Months, progress: Progress | None
) -> xr.Dataset:
    inits, leads = (np.concatenate([each.values[dim].values for each in entries]) for dim in ("init", "lead"))
    first = max(inits.min(), months[:SHORTEST_RECORD][-1] + 1)
    if first > min(inits.max(), months[-1]):
        raise InputError(
            f"The forecasts start from {timeline.iso(inits.min())} to {timeline.iso(inits.max())}, "
            f"and {series} runs from {timeline.iso(months[0])} to {timeline.iso(months[-1])}. "
            "Give data from ten years before a start until after it."
        )
    return hindcast(
        "blend",
        data,
        series,
        start=timeline.iso(first),
        end=timeline.iso(inits.max()),
        leads=np.unique(leads),
        window=_window(entries),
        progress=progress,
    )


def _scorable(name: str, archive: Archive, verified: Verification) -> tuple[list[Entry], list[str]]:
    """The archive's entries that can be scored on the target, and notes on those of another index."""
    window, target = int(verified.attrs["window"]), monthly_name(verified.target)
    entries, others = [], []
    for entry in archive.entries:
        if monthly_name(entry.index or target) == target:
            entries.append(entry.averaged_over(window))
        else:
            others.append(f"forecasts of {indices.title_of(entry.index)} by {entry.name}")
    filled = [
        replace(each, values=aligned(each.values, verified.observed)) for each in entries if each.has_values
    ]
    if scorable := [entry for entry in filled if paired.shared_cases(entry.values, verified).any()]:
        return scorable, [f"The {other} are left out." for other in others[:1]]

    title, yardstick, advice = indices.title_of(verified.target), verified.models[0], ""
    if others:
        advice = (
            f" It has {others[0]}: for those, choose that index with --target, and give a hindcast of it or "
            "none."
        )
    if not entries:
        raise InputError(f"{name} has no forecasts of {title}.{advice}")
    if not filled:
        raise InputError(
            f"{name} has no forecasts for {window} months in a row, which {yardstick}'s periods need. "
            "Give a hindcast with --window 1, or none."
        )
    raise InputError(
        f"{name} has no forecast of {title} that can be scored: it needs a start and a lead that {yardstick} "
        f"has too ({timeline.iso(verified.inits[0])} to {timeline.iso(verified.inits[-1])}), "
        f"and data for that period.{advice}"
    )


def _board(
    name: str, archive: Archive, verified: Verification, observed_std: float, progress: Progress | None
) -> xr.Dataset:
    """One archive's table.

    Its main entries and our models are scored on the starts and leads that they all cover. Each minor entry
    is scored on its own.
    """
    entries, notes = _scorable(name, archive, verified)
    for entry in entries:
        if (error := paired.median_error(entry.values, verified)) > MAX_MEDIAN_ERROR * observed_std:
            raise InputError(
                f"{name}: the forecasts by {entry.name} are typically {error:.3g} from {verified.target}, "
                f"which varies by {observed_std:.2g}. They may be totals, or in other units. "
                "Give anomalies in the units of the data."
            )
    main = [entry for entry in entries if not entry.is_minor] or entries
    coverage = [paired.shared_cases(entry.values, verified) for entry in main]
    shared, covered = np.all(coverage, axis=0), np.any(coverage, axis=0)
    if shared.sum() < covered.sum() / 2:  # they cover different years, so each is paired alone
        entries, shared = [replace(entry, is_minor=True) for entry in entries], covered

    rows = {entry.name: entry for entry in _our_entries(verified)}
    for entry in entries:
        labels = chain([entry.name, f"{entry.name} ({name})"], (f"{entry.name} ({k})" for k in count(2)))
        rows[next(label for label in labels if label not in rows)] = entry
    parts = []
    for label, entry in tracked(list(rows.items()), f"Scoring {name}", progress):
        is_scored = paired.shared_cases(entry.values, verified) if entry.is_minor else shared
        row = paired.against_yardstick(entry.values, verified, is_scored, Bootstrap())
        parts.append(
            row.assign(issued=entry.issued, is_minor=entry.is_minor, is_ours=label in verified.models)
        )
    board = xr.concat(parts, "model", join="outer", data_vars="all", fill_value={"count": 0})
    board = board.assign(notes=" ".join(archive.notes + notes))
    return board.assign_coords(model=list(rows)).expand_dims(archive=[name])


def _our_entries(verified: Verification) -> list[Entry]:
    """Tradewind's models as entries. Only the first model of a current outlook was issued in real time."""
    entries = [Entry(name, verified.target, HINDCAST, values) for name, values in verified.forecasts.items()]
    if verified.attrs.get("status") == "current":
        entries[0] = replace(entries[0], issued=REAL_TIME)
    return entries


def _write(board: xr.Dataset, out: Path) -> None:
    from tradewind.report.pages.leaderboard import leaderboard_page

    names = [name for name in board if "lead" in board[name].dims]
    by_lead = board[names].to_dataframe(["archive", "model", "lead"]).query("count > 0")
    overall = (
        board.drop_dims("lead").drop_vars("notes").to_dataframe(["archive", "model"]).query("starts > 0")
    )
    writers = {
        "leaderboard.csv": lambda path: write_csv(overall.reset_index(), path, "%.5g"),
        "skill.csv": lambda path: write_csv(by_lead.reset_index(), path, "%.5g"),
    }
    destinations.write_folder(out, leaderboard_page(board), writers)
