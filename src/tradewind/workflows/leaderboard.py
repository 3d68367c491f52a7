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
from tradewind.evaluate.verify import Verification
from tradewind.indices import monthly_name
from tradewind.inputs import Inputs
from tradewind.prepare.selection import SHORTEST_RECORD, find_series
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import Months
from tradewind.workflows.hindcast import hindcast
from tradewind.workflows.verify import verification

FILES = ("index.html", "leaderboard.csv", "skill.csv")
WILDEST_ERROR = 5  # standard deviations of the target, as the median of a forecaster's errors


def leaderboard(
    forecasts: Forecasts,
    data: Data,
    *,
    target: str | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Rank the forecasts in other people's files beside Tradewind's, and write a page to ``out`` if given.

    ``forecasts`` mixes archives with hindcasts or issued outlooks. The first of those models is the
    yardstick; with none, `blend` is run. Returns each score as ``(archive, model, lead)``, with
    ``<score>_difference`` from the yardstick on the same forecasts, and that difference's limits. Names that
    begin with ``mean_`` are over the leads.
    """
    sources: list[Any] = list(forecasts) if isinstance(forecasts, list | tuple) else [forecasts]
    destinations.check_folder(out, FILES, flat([sources, data]))
    own = [source for source in sources if results.is_result(source)]
    paths = [Path(source) for source in sources if not results.is_result(source)]
    if not paths:
        raise InputError(
            "A leaderboard needs someone else's forecasts too. For Tradewind's alone, use verify."
        )
    named = indices.index_named(target or "")
    target = named.name if named else target
    past = results.gather(own, target) if own else None
    target = target or (None if past is None else str(past["target"].item()))
    is_clear = len({path.name for path in paths}) == len(set(paths))
    archives = {
        path.name if is_clear else str(path): read_archive(path, target or "nino34") for path in paths
    }
    inputs = as_inputs(data)[0]
    entries = [entry for archive in archives.values() for entry in archive.entries]
    target = target or _default_target(entries, inputs)
    series = monthly_name(target) if monthly_name(target) in inputs else find_series(inputs, target)
    if past is None:
        past = _default_hindcast(entries, data, series, inputs.months_known(series), progress)
    scored = verification(past, data, target)
    usual = float(np.nanstd(inputs.table([series]).values))
    boards = [_board(name, archive, scored, usual, progress) for name, archive in archives.items()]
    order = list(dict.fromkeys(name for board in boards for name in board["model"].values))
    blanks = {"issued": "", "is_minor": False, "is_ours": False, "count": 0, "starts": 0}
    board = xr.concat(boards, "archive", join="outer", fill_value=blanks)
    files = dict(zip(archives, dict.fromkeys(paths), strict=True))
    board = board.sel(model=order).assign_attrs(
        target=target,
        yardstick=scored.models[0],
        scheme=past.attrs["scheme"],
        window=int(past.attrs["window"]),
        units=past["forecast"].attrs.get("units", ""),
        notes=scored.hindcast.attrs.get("notes", ""),
        **provenance({"target": target}, json.loads(past.attrs.get("inputs", "{}")) | files),
    )
    if out is not None:
        _write(board, Path(out))
    return board


def _default_target(entries: list[Entry], inputs: Inputs) -> str:
    """The first archive's index; as a seasonal one, if the data hold that."""
    index = next((entry.index for entry in entries if entry.index), "nino34")
    monthly = monthly_name(index)
    family = [name for name in ("oni", "roni", monthly) if monthly_name(name) == monthly]
    family = family if _window(entries) == 3 else [monthly]
    return next((name for name in family if name in inputs), index)


def _window(entries: list[Entry]) -> int:
    """Three months, unless the archives agree on another length from which those cannot be made."""
    windows = {entry.window for entry in entries}
    if windows == {1} and any("below" not in entry.values and entry.over(3).is_filled for entry in entries):
        return 3
    return windows.pop() if len(windows) == 1 else 3


def _default_hindcast(
    entries: list[Entry], data: Data, series: str, known: Months, progress: Progress | None
) -> xr.Dataset:
    inits, leads = (np.concatenate([each.values[dim].values for each in entries]) for dim in ("init", "lead"))
    first = max(inits.min(), known[:SHORTEST_RECORD][-1] + 1)
    if first > min(inits.max(), known[-1]):
        raise InputError(
            f"The forecasts start from {timeline.iso(inits.min())} to {timeline.iso(inits.max())}, "
            f"and {series} runs from {timeline.iso(known[0])} to {timeline.iso(known[-1])}. "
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


def _scorable(
    name: str, archive: Archive, scored: Verification, notes: list[str]
) -> list[tuple[Entry, np.ndarray]]:
    """The entries that forecast the target, each with the starts and leads on which it can be scored."""
    window, target = int(scored.hindcast.attrs["window"]), monthly_name(scored.target)
    alike = [each.over(window) for each in archive.entries if monthly_name(each.index or target) == target]
    others = [each for each in archive.entries if monthly_name(each.index or target) != target]
    covered = [(entry, paired.covered(entry.values, scored)) for entry in alike if entry.is_filled]
    found = [(entry, cells) for entry, cells in covered if cells.any()]
    advice = ""
    if others:
        what = f"forecasts of {indices.title_of(others[0].index)} by {others[0].name}"
        notes.append(f"The {what} are left out.")
        advice = (
            f" It has {what}: for those, choose that index with --target, and give a hindcast of it or none."
        )
    if found:
        return found
    if not alike:
        raise InputError(f"{name} has no forecasts of {indices.title_of(scored.target)}.{advice}")
    if not covered:
        raise InputError(
            f"{name} has no forecasts for {window} months in a row, which {scored.models[0]}'s periods need. "
            "Give a hindcast with --window 1, or none."
        )
    raise InputError(
        f"{name} has no forecast of {indices.title_of(scored.target)} that can be scored: it needs a start "
        f"and a lead that {scored.models[0]} has too "
        f"({timeline.iso(scored.inits[0])} to {timeline.iso(scored.inits[-1])}), "
        f"and data for that period.{advice}"
    )


def _board(
    name: str, archive: Archive, scored: Verification, usual: float, progress: Progress | None
) -> xr.Dataset:
    """The archive's main entries and our models on what they all cover; each minor entry on its own share."""
    notes = list(archive.notes)
    found = _scorable(name, archive, scored, notes)
    for entry, cells in found:
        if (error := paired.typical_error(entry.values, scored, cells)) > WILDEST_ERROR * usual:
            raise InputError(
                f"{name}: the forecasts by {entry.name} are typically {error:.3g} from {scored.target}, "
                f"which varies by {usual:.2g}. They may be totals, or in other units. "
                "Give anomalies in the units of the data."
            )
    main = [cells for entry, cells in found if not entry.is_minor] or [cells for _, cells in found]
    shared = np.all(main, axis=0)
    if shared.sum() < np.any(main, axis=0).sum() / 2:  # they cover different years, so each is paired alone
        found = [(replace(entry, is_minor=True), cells) for entry, cells in found]
        shared = np.any(main, axis=0)
    rows = {entry.name: (entry, shared) for entry in _own_entries(scored)}
    for entry, cells in found:
        labels = chain([entry.name, f"{entry.name} ({name})"], (f"{entry.name} ({k})" for k in count(2)))
        label = next(each for each in labels if each not in rows)
        rows[label] = entry, cells if entry.is_minor else shared
    parts = [
        paired.paired(entry.values, scored, cells, Bootstrap()).assign(
            issued=entry.issued, is_minor=entry.is_minor
        )
        for entry, cells in tracked(list(rows.values()), f"Scoring {name}", progress)
    ]
    board = xr.concat(parts, "model", join="outer", data_vars="all", fill_value={"count": 0})
    board = board.assign(is_ours=("model", [each in scored.models for each in rows]), notes=" ".join(notes))
    return board.assign_coords(model=list(rows)).expand_dims(archive=[name])


def _own_entries(scored: Verification) -> list[Entry]:
    past = scored.hindcast[["forecast", "members"]].reset_coords(drop=True).assign_coords(init=scored.inits)
    was_issued = scored.hindcast.attrs.get("status") == "current"
    return [
        Entry(
            name,
            scored.target,
            REAL_TIME if was_issued and not k else HINDCAST,
            past.sel(model=name, drop=True),
        )
        for k, name in enumerate(scored.models)
    ]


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
