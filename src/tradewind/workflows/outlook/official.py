"""Takes the official odds of NOAA's Climate Prediction Center from a saved copy, to show beside ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tradewind import indices, timeline
from tradewind.data.archives import Entry, read_archive
from tradewind.errors import InputError
from tradewind.report import Summary
from tradewind.runtime.checksums import source_checksum
from tradewind.workflows.outlook.numbers import plain


@dataclass(frozen=True)
class OfficialOdds:
    """CPC's issues in one file, with an entry for each index that they are for."""

    path: Path
    entries: list[Entry]

    @classmethod
    def read(cls, file: str | Path) -> "OfficialOdds":
        path = Path(file).expanduser()
        remedy = "Give --official a saved copy of CPC's page of ENSO probabilities, or IRI's JSON of them."
        try:
            entries = [entry for entry in read_archive(path).entries if entry.name == "CPC probabilities"]
        except InputError as error:
            raise InputError(f"{error} {remedy}") from error
        if not entries:
            raise InputError(f"{path} holds forecasts, but not CPC's official odds. {remedy}")
        return cls(path, entries)

    def beside(
        self, sections: Sequence[Summary], init: int, notes: list[str], *, is_reissue: bool
    ) -> dict[str, Any] | None:
        """The latest issue that may be shown, or else None and a note that says why."""
        issues = {int(month): entry for entry in self.entries for month in entry.values["init"].values}
        allowed = [month for month in issues if month <= init or not is_reissue]
        if not allowed:
            notes.append(
                f"CPC's odds in {self.path.name} are not shown, because they were issued after this "
                f"reissue's start, {timeline.in_words(init)}."
            )
            return None
        issued = max(allowed)
        entry = issues[issued]
        odds = entry.values.sel(init=issued).dropna("lead")
        firsts = (issued + odds["lead"].values).tolist()
        if not any(0 <= first - init < len(sections[0]["seasons"]) for first in firsts):
            notes.append(
                f"CPC's odds in {self.path.name} are not shown, because that issue, of "
                f"{timeline.in_words(issued)}, covers none of this outlook's seasons."
            )
            return None
        monthly = indices.monthly_name(entry.index)
        same_index = (each["name"] for each in sections if indices.monthly_name(each["name"]) == monthly)
        return {
            "issued": timeline.iso(issued),
            "index": entry.index,
            "title": indices.title_of(entry.index),
            "compared_with": next(same_index, None),
            "source": self.path.name,
            "sha256": source_checksum(self.path),
            "seasons": [
                {
                    "season": timeline.period_label(first),
                    "first_month": timeline.iso(first),
                    "odds": {"below": plain(low), "neutral": plain(1 - low - high), "above": plain(high)},
                }
                for first, low, high in zip(firsts, odds["below"].values, odds["above"].values, strict=True)
            ],
        }
