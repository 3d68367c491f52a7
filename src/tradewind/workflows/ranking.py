"""The leaderboard: other forecasters' archives and Tradewind's models, on the same starts and targets."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import results, store
from tradewind.data.archives import Archive, Entry, read_archive
from tradewind.data.archives.entries import HINDCAST, REAL_TIME
from tradewind.data.history import Data, as_inputs
from tradewind.data.results import Forecasts
from tradewind.errors import InputError
from tradewind.evaluate import pairing
from tradewind.evaluate.bootstrap import Bootstrap
from tradewind.evaluate.verify import Verification
from tradewind.indices import monthly_name
from tradewind.prepare.selection import SHORTEST_RECORD, find_series
from tradewind.progress import Progress, tracked
from tradewind.workflows import hindcasting, scoring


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
    if past is None:
        target = target or _default_target(archives, data)
        past = _default_hindcast(archives, data, target, progress)
    assert target is not None
    scored = scoring.verification(past, data, target)
    boards = [_board(name, archive, scored, target, progress) for name, archive in archives.items()]
    order = list(dict.fromkeys(name for board in boards for name in board["model"].values))
    board = xr.concat(
        boards,
        "archive",
        join="outer",
        fill_value={"issued": "", "is_minor": False, "is_ours": False, "count": 0, "starts": 0},
    )
    board = board.sel(model=order).assign_attrs(
        target=target,
        yardstick=scored.models[0],
        scheme=past.attrs["scheme"],
        window=int(past.attrs["window"]),
        units=past["forecast"].attrs.get("units", ""),
        notes=scored.hindcast.attrs.get("notes", ""),
        **store.stamp(
            {"target": target},
            json.loads(past.attrs.get("inputs", "{}"))
            | store.checksums(**dict(zip(archives, dict.fromkeys(paths), strict=True))),
        ),
    )
    if out is not None:
        _write(board, Path(out))
    return board


def _default_target(archives: dict[str, Archive], data: Data) -> str:
    """The first archive's index; as a seasonal one, if the data hold that."""
    held, index = (
        as_inputs(data)[0],
        next((e.index for a in archives.values() for e in a.entries if e.index), "nino34"),
    )
    family = [
        name for name in ("oni", "roni", monthly_name(index)) if monthly_name(name) == monthly_name(index)
    ]
    return next((name for name in family if name in held), index)


def _default_hindcast(
    archives: dict[str, Archive], data: Data, target: str, progress: Progress | None
) -> xr.Dataset:
    inputs = as_inputs(data)[0]
    series = monthly_name(target) if monthly_name(target) in inputs else find_series(inputs, target)
    entries = [entry.values for archive in archives.values() for entry in archive.entries]
    inits, leads = (np.concatenate([each[dim].values for each in entries]) for dim in ("init", "lead"))
    known = inputs.months_known(series)
    first = max(inits.min(), known[:SHORTEST_RECORD][-1] + 1)
    if first > min(inits.max(), known[-1]):
        raise InputError(
            f"The forecasts start from {timeline.iso(inits.min())} to {timeline.iso(inits.max())}, and "
            f"{series} "
            f"runs from {timeline.iso(known[0])} to {timeline.iso(known[-1])}. Give data from ten years "
            "before a "
            "start until after it."
        )
    return hindcasting.hindcast(
        "blend",
        data,
        series,
        start=timeline.iso(first),
        end=timeline.iso(inits.max()),
        leads=np.unique(leads),
        progress=progress,
    )


def _board(
    name: str, archive: Archive, scored: Verification, target: str, progress: Progress | None
) -> xr.Dataset:
    """The archive's main entries and our models on what they all cover; each minor entry on its own share."""
    window, notes = int(scored.hindcast.attrs["window"]), list(archive.notes)
    alike = [
        entry for entry in archive.entries if monthly_name(entry.index or target) == monthly_name(target)
    ]
    if others := [entry for entry in archive.entries if not any(entry is each for each in alike)]:
        what = f"forecasts of {indices.title_of(others[0].index)} by {others[0].name}"
        if not alike:
            raise InputError(
                f"{name} has {what}, not of {indices.title_of(target)}. Choose that with --target."
            )
        notes.append(f"The {what} are left out.")
    found = [
        (entry, pairing.covered(entry.values, scored))
        for entry in (each.over(window) for each in alike)
        if entry.values
    ]
    found = [(entry, cells) for entry, cells in found if cells.any()]
    if not found:
        raise InputError(
            f"{name} has no forecast that can be scored: it needs a start and a lead that "
            f"{scored.models[0]} has "
            f"too ({timeline.iso(scored.inits[0])} to {timeline.iso(scored.inits[-1])}), and data for that "
            "period."
        )
    main = [cells for entry, cells in found if not entry.is_minor] or [cells for _, cells in found]
    shared = np.all(main, axis=0)
    if shared.sum() < np.any(main, axis=0).sum() / 2:  # they cover different years, so each is paired alone
        found, shared = (
            [(replace(entry, is_minor=True), cells) for entry, cells in found],
            np.any(main, axis=0),
        )
    rows = {entry.name: (entry, shared) for entry in _own_entries(scored)}
    for entry, cells in found:
        rows[f"{entry.name} ({name})" if entry.name in rows else entry.name] = (
            entry,
            cells if entry.is_minor else shared,
        )
    parts = [
        pairing.paired(entry.values, scored, cells, Bootstrap()).assign(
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
    from tradewind.report.pages import leaderboard_page

    by_lead = board[[name for name in board if "lead" in board[name].dims]].to_dataframe(
        ["archive", "model", "lead"]
    )
    overall = board.drop_dims("lead").drop_vars("notes").to_dataframe(["archive", "model"])
    store.write_files(
        out,
        {
            "index.html": store.text_writer(leaderboard_page(board)),
            "leaderboard.csv": lambda path: store.write_csv(
                overall[overall["starts"] > 0].reset_index(), path, "%.5g"
            ),
            "skill.csv": lambda path: store.write_csv(
                by_lead[by_lead["count"] > 0].reset_index(), path, "%.5g"
            ),
        },
    )
