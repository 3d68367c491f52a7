"""What the commands print. Users' labels go out as plain text, never as markup."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")


def progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    """Yield the items, with a progress bar if the output goes to a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(description), console=Console(stderr=True), transient=True)


def notes(lines: Iterable[str]) -> None:
    """Print remarks apart from the results, on standard error."""
    for line in lines:
        print(f"Note: {line}", file=sys.stderr)


def written(result: Any, path: object) -> None:
    """Print a result's notes, and where it was written."""
    notes(result.attrs["notes"].splitlines())
    print(f"Wrote {path}")


def table(frame: Any) -> None:
    """Print a table with its words aligned left and its numbers right."""
    words = frame.select_dtypes(exclude="number")
    widths = {name: max(len(name), words[name].str.len().max()) for name in words}
    padded = frame.assign(**{name: words[name].str.ljust(width) for name, width in widths.items()})
    padded = padded.rename(columns=lambda name: name.ljust(widths.get(name, 0)))
    for line in padded.to_string(index=False, float_format="{:.4g}".format).splitlines():
        print(line.rstrip())


def leaderboard(board: Any) -> None:
    """Print the ranking in each archive."""
    from tradewind.report.pages.leaderboard import ranked

    for archive in board["archive"].values.tolist():
        ranking = ranked(board, archive)
        print(f"\n{archive}: means over the leads, against {board.attrs['target']}")
        _ranks(ranking["main"], {f"mean_{name}": name for name in ranking["scores"]})
        if 0 < ranking["minor"].sizes["model"] < 12:
            print(f"Each on its own starts, less {board.attrs['yardstick']}'s score on those:")
            _ranks(ranking["minor"], {f"mean_{name}_difference": name for name in ranking["scores"]})
    notes(board.attrs["notes"].splitlines())


def _ranks(rows: Any, scores: dict[str, str]) -> None:
    frame = rows[["issued", "starts", *scores]].reset_coords(drop=True).to_pandas()
    table(frame.rename(columns=scores).round(2).reset_index())


def skill(scores: Any) -> None:
    """Print the correlation and the RMSE at a few leads."""
    shown = scores.isel(lead=slice(None, None, max(scores.sizes["lead"] // 6, 1)))
    for name in ("correlation", "rmse"):
        if not scores[name].count():
            print(f"\nThere are too few starts for a {name}.")
            continue
        by_lead = shown[name].to_pandas().assign(mean=scores[name].mean("lead"))
        print(f"\n{name} by lead ({scores.attrs['scheme']})")
        print(by_lead.rename_axis(index=None, columns=None).to_string(float_format="{:.2f}".format))
    notes(scores.attrs.get("notes", "").splitlines())
