"""Finds the issue before this one in a folder, and keeps what is needed to say what has changed."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from tradewind import timeline
from tradewind.report import Summary, news


def with_last_issue(outlook: Summary, folder: str | Path | None) -> dict[str, Any]:
    """The summary with the ``last_issue`` in that folder, and the ``changes`` since then in words."""
    earlier = [] if folder is None else _issues_in(Path(folder))
    last = max((each for each in earlier if each["init"] < outlook["init"]), key=_start, default=None)
    return {**outlook, "last_issue": last, "changes": news.changes(outlook, last) if last else []}


def _start(issue: Summary) -> str:
    return issue["init"]


def _issues_in(folder: Path) -> list[dict[str, Any]]:
    """The issues that a folder holds or remembers. Of several from one start, the last made comes first."""
    archived = sorted(folder.glob("earlier/*/outlook.json"), key=lambda p: (len(str(p)), p), reverse=True)
    issues = []
    for path in (folder / "outlook.json", *archived):
        # A damaged file is no reason to hold up this month's outlook.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            summary = json.loads(path.read_bytes())
            issues.append(_essentials(summary))
            # A reissue is replaced and not archived, so its successor's record of it is all that is left.
            if summary.get("last_issue"):
                issues.append(_essentials(summary["last_issue"]))
    return issues


def _essentials(summary: Summary) -> dict[str, Any]:
    return {
        "init": timeline.iso(timeline.parse_month(summary["init"])),
        "status": str(summary["status"]),
        "model": str(summary["model"]),
        "indices": [
            {
                "name": str(index["name"]),
                "seasons": [
                    {
                        "first_month": str(season["first_month"]),
                        "mean": float(season["mean"]),
                        "odds": {side: float(season["odds"][side]) for side in ("below", "neutral", "above")},
                    }
                    for season in index["seasons"]
                ],
            }
            for index in summary["indices"]
        ],
    }
