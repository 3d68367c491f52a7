"""The cnop page."""

from functools import partial

import xarray as xr

from tradewind import indices
from tradewind.report import (
    cnop_figures,
)
from tradewind.report.render import HALF_WIDTH, image, render


def cnop_page(result: xr.Dataset) -> str:
    leads = [result.sel(lead=lead) for lead in result["lead"].values]
    drawn = [{"paths": image(partial(cnop_figures.paths, row), *HALF_WIDTH)} for row in leads]
    for images, row in zip(drawn, leads, strict=True):
        for name in {"sst", "thermocline"} & set(result):
            images[name] = image(partial(cnop_figures.field_map, row[name]), 4.6, 2.0)
    growths = (result["growth"].values, result["random_growth"].values, list(map(str, result["lead"].values)))
    random = image(partial(cnop_figures.against_random, *growths, "Months"), *HALF_WIDTH)
    title = indices.title_of(result.attrs["target"])
    return render(
        "report/pages/cnop.html", result=result, leads=leads, drawn=drawn, random=random, title=title
    )
