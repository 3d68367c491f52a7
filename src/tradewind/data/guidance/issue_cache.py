"""Keeps a live source's forecasts as their indices, in one small file for each model and start month."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd

from tradewind import timeline
from tradewind.data.guidance.forecasts import Forecasts
from tradewind.runtime import atomic

FORMAT_VERSION = 1
RECHECK_SECONDS = 3600  # after which an issue that lacked a model is asked about again


class IssueCache:
    """One provider's cached issues. Models go by the provider's names for them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def models(self) -> list[str]:
        return sorted({unquote(path.parent.name) for path in self.folder.glob("*/[01][0-9].json")})

    def starts(self, model: str, months: Sequence[int]) -> set[int]:
        """The starts that are cached for a model, in those calendar months."""
        return {timeline.parse_month(start) for month in months for start in self._issues(model, month)}

    def add(self, model: str, found: Sequence[Forecasts], starts: Sequence[int]) -> None:
        """Keep the forecasts from ``starts``, which share a calendar month."""
        month = timeline.calendar_month(starts[0])
        issues = self._issues(model, month)
        for each in found:
            means = each.means.reindex(columns=range(each.means.columns.max() + 1)).round(4)
            for start in means.index.intersection(starts):
                values = [None if np.isnan(value) else value for value in means.loc[start].tolist()]
                issues.setdefault(timeline.iso(start), {})[each.index] = values
        with atomic.replacing(self._file(model, month)) as scratch:
            scratch.write_text(json.dumps({"format_version": FORMAT_VERSION, "issues": issues}))

    def means(self, model: str, last: int) -> dict[str, pd.DataFrame]:
        """For each index, a model's means by start and lead, up to the start ``last``."""
        rows: dict[str, dict[int, list[float]]] = defaultdict(dict)
        for month in range(1, 13):
            for text, issue in self._issues(model, month).items():
                if (start := timeline.parse_month(text)) <= last:
                    for index, values in issue.items():
                        rows[index][start] = values
        return {
            index: pd.DataFrame(list(by_start.values()), list(by_start), dtype=float).sort_index()
            for index, by_start in rows.items()
        }

    def mark_fetched(self, issue: int, *, is_final: bool) -> None:
        """Record that all was fetched that the provider had of an issue, and whether more may come."""
        counts = self._counts(issue)
        with atomic.replacing(self._marker(issue)) as scratch:
            scratch.write_text(json.dumps({"final": is_final, "counts": counts}))

    def fetched(self) -> list[str]:
        """The months that are marked as fetched, as ``YYYY-MM``."""
        return sorted(path.name.removeprefix("fetched-") for path in self.folder.glob("fetched-*"))

    def is_fresh(self, issue: int) -> bool:
        """Whether the provider need not be asked about an issue. It must be if a file has been lost since."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            marker = self._marker(issue)
            record, counts = json.loads(marker.read_text()), self._counts(issue)
            is_intact = all(counts.get(model, 0) >= count for model, count in record["counts"].items())
            return is_intact and (record["final"] or time.time() - marker.stat().st_mtime < RECHECK_SECONDS)
        return False

    def _counts(self, issue: int) -> dict[str, int]:
        return {model: len(self._issues(model, timeline.calendar_month(issue))) for model in self.models()}

    def _marker(self, issue: int) -> Path:
        return self.folder / f"fetched-{timeline.iso(issue)}"

    def _file(self, model: str, month: int) -> Path:
        return self.folder / quote(model, safe="") / f"{month:02d}.json"

    def _issues(self, model: str, month: int) -> dict[str, Any]:
        """A damaged file, or one of another format, counts as empty and is fetched again."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(self._file(model, month).read_text())
            if stored["format_version"] == FORMAT_VERSION:
                return dict(stored["issues"])
        return {}
