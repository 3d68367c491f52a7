"""The figures of the teleconnections study."""

import json
from collections.abc import Iterator, Mapping

from tradewind import prepare
from tradewind.report.figures import Panel, Section
from tradewind.report.maps import map_panel
from tradewind.report.pages.teleconnection.diagnostics import anomaly_colours, series_panel
from tradewind.studies.teleconnections.experiments import CaseRuns


def sections(results: Mapping[str, CaseRuns]) -> Iterator[Section]:
    """For each case, the skill with the paper's detrending and without its leak."""
    for title, case in results.items():
        skill = case.leak_free.skill
        first, *_, last = skill["year"].values
        sources = dict.fromkeys(each["source"] for each in json.loads(skill.attrs["inputs"]).values())
        caption = (
            f"From {' and '.join(sources)}, {first}–{last}. "
            "Dots mark cells that are significant at 5%, each by itself."
        )
        yield Section(title, caption, list(_panels(case)))


def _panels(case: CaseRuns) -> Iterator[Panel]:
    runs = {"the paper’s detrending": case.paper, "leak-free": case.leak_free}
    skills = {name: result.skill.isel(model=0) for name, result in runs.items()}
    for name, skill in skills.items():
        yield map_panel(f"Correlation, {name}", skill["acc"], limit=1, dots=skill["p_value"] < 0.05)
    for name, result in runs.items():
        hindcast = result.hindcast.isel(model=0, missing_dims="ignore")
        means = {kind: prepare.box_mean(hindcast[f"{kind}_detrended"]) for kind in ("forecast", "observed")}
        yield series_panel(f"The predictand’s mean, {name}", means, "Anomaly")
    by_year = {name: skill["acc_by_year"] for name, skill in skills.items()}
    yield series_panel("Correlation across each year’s map", by_year, "Correlation")
    colours = anomaly_colours(case.paper.maps["predictand"])
    high = case.paper.maps["Pacific"]["attribution_composite"].isel(target=0).sel(phase="high")
    caption = f"Attribution for the target “{high['target'].item()}” in high years, the paper’s detrending"
    yield map_panel(caption, high, colours=colours)
    for source in ("observed", "forecast"):
        eof = case.paper.diagnostics["pattern"].sel(mode=1, source=source)
        yield map_panel(f"The first EOF, {source}", eof, colours=colours)
