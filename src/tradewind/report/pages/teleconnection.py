"""The teleconnection page."""

import json
from typing import Any

from tradewind.report import (
    teleconnection_sections,
)
from tradewind.report.render import draw_sections, render


def teleconnection_page(result: Any) -> str:
    own, *others = (
        each.attrs for name, each in result.maps.items() if name == "predictand" or "attribution" in each
    )
    title = f"{own['season']} {own['name']} from " + " and ".join(
        f"{each['season']} {each['name']}" for each in others
    )
    return render(
        "report/pages/teleconnection.html",
        title=result.settings.title or title,
        result=result,
        inputs=json.loads(result.skill.attrs["inputs"]),
        figures=draw_sections(teleconnection_sections.sections(result)),
    )
