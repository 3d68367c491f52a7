"""The page of the monthly outlook: the news, and then each index's plume, odds and track record."""

from functools import partial
from typing import Any

import xarray as xr

from tradewind.report import Summary, figures, news, terciles, wording
from tradewind.report.figures import FULL_WIDTH, image
from tradewind.report.pages.outlook import charts, rain
from tradewind.report.render import render

WEEKS_SHOWN = 4


def outlook_page(outlook: Summary, rain_maps: xr.Dataset | None = None) -> str:
    """The page for what ``outlook.json`` and any ``rain.nc`` hold."""
    colours = charts.model_colours(outlook)
    return render(
        "report/pages/outlook/outlook.html",
        outlook=outlook,
        images_by_index=[_images(index, colours) for index in outlook["indices"]],
        past_event_images=[image(partial(charts.past_events, each)) for each in outlook["past_events"]],
        weeks=sorted({week["date"] for each in outlook["weekly"] for week in each["weeks"]})[-WEEKS_SHOWN:],
        rain_panels=None if rain_maps is None else rain.panels(outlook["rain"], rain_maps),
        rain_colours=[shades[2] for shades in terciles.shades("rain")],
        dynamical_models=charts.dynamical_models,
        model_colours=colours,
        has_peaked=news.has_peaked,
        skilful_leads=wording.skilful_leads,
        main_seasons=wording.MAIN_SEASONS,
    )


def _images(index: Summary, colours: dict[str, str]) -> dict[str, Any]:
    """The plume is drawn a second time for narrow screens, so that its text stays legible."""
    lacks_skill = [not season["has_skill"] for season in index["seasons"]]
    units = wording.shown_units(index["units"])
    return {
        "plume": image(partial(charts.plume, index, colours), FULL_WIDTH, 3.4),
        "narrow_plume": image(partial(charts.plume, index, colours, is_narrow=True), 4.3, 3.3),
        "poles": [image(partial(charts.plume, pole, colours, is_narrow=True)) for pole in index["poles"]],
        **figures.skill_images(index["track_record"], units, lacks_skill, "Months ahead"),
    }
