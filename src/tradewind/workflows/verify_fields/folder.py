"""Writes the verification of a field's forecasts as a page, tables and a netCDF file."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.data import cf, destinations, sources
from tradewind.data.archives import terciles as archive
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.evaluate.terciles import CATEGORIES
from tradewind.workflows.verify_fields.amounts import MEAN_SCORES
from tradewind.workflows.verify_fields.scoring import verify_fields

FILES = ("index.html", "skill.csv", "skill_by_season.csv", "places.csv", "verification.nc")
MAX_ROWS = 500_000  # of places.csv, which keeps the latest seasons


def write_verification(forecasts: Any, data: Any, out: str | Path, **options: Any) -> xr.Dataset:
    """Score as `verify_fields` does with the ``options``, and write the folder ``out``."""
    from tradewind.report.pages.verification import amounts_page, verification_page

    files = [archive.named(each)[1] for each in sources.flat([forecasts])]
    inputs = [*files, *sources.flat([data])]
    for file in files:
        if (
            isinstance(file, Path)
            and file.resolve().parent == Path(out).resolve()
            and destinations.is_in_result(file)
        ):
            raise InputError(
                f"{out} holds the forecast and its page, which this would replace. Choose another folder."
            )
    destinations.check_folder(out, FILES, inputs)
    scores = verify_fields(forecasts, data, **options)
    if "probability" in scores:
        page, by_season, by_place = verification_page(scores), _by_season(scores), _by_place(scores)
    else:
        page, by_season, by_place = amounts_page(scores), *_amount_tables(scores)
    tables = {"skill.csv": summary(scores), "skill_by_season.csv": by_season, "places.csv": by_place}
    writers: dict[str, Any] = {
        name: partial(write_csv, rows, float_format="%.6g") for name, rows in tables.items()
    }
    writers["verification.nc"] = partial(cf.write_netcdf, scores)
    destinations.write_folder(out, page, writers, inputs=inputs)
    return scores


def summary(scores: xr.Dataset) -> pd.DataFrame:
    """A row for each forecaster, over all the seasons and places."""
    if "probability" not in scores:
        means = {name.removeprefix("mean_"): scores[name].values for name in MEAN_SCORES}
        counts = {
            "seasons": scores.sizes["case"],
            "places": int(scores["observed"].count("case").astype(bool).sum()),
        }
        return pd.DataFrame({"model": scores["model"].values, **counts, **means})
    columns = {f"rpss{end}": scores[f"mean_rpss{end}"].values for end in ("", "_low", "_high")}
    columns |= {f"roc_area_{name}": scores["mean_roc_area"].sel(category=name).values for name in CATEGORIES}
    return pd.DataFrame(
        {
            "model": scores["model"].values,
            "seasons": len(set(scores["season"].values[scores["count"].values > 0])),
            "places": int(scores["observed_category"].notnull().any("case").sum()),
            **columns,
            "hit_share": scores["hit_share"].values[:, 0],
        }
    )


def _amount_tables(scores: xr.Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores by season, and the values by place."""
    columns = {"places": scores["count"], "rmse": scores["rmse_by_case"], "bias": scores["bias_by_case"]}
    latest = scores.isel(case=slice(-max(MAX_ROWS // scores["rmse"].size, 1), None))
    by_place = _table(latest[["forecast", "observed"]], list(scores["observed"].dims[1:]))
    return _table(xr.Dataset(columns), []), by_place.dropna(subset="observed")


def _by_season(scores: xr.Dataset) -> pd.DataFrame:
    columns = {
        "places": scores["count"],
        "rpss": scores["rpss_by_case"],
        "hit_share": scores["hit_share_by_case"],
    }
    columns |= {
        f"observed_{name}": scores["observed_share"].sel(category=name, drop=True) for name in CATEGORIES
    }
    return _table(xr.Dataset(columns), [])


def _by_place(scores: xr.Dataset) -> pd.DataFrame:
    space = list(scores["observed"].dims[1:])
    latest = scores.isel(case=slice(-max(MAX_ROWS // scores["rpss"].size, 1), None))
    columns = {name: latest["probability"].sel(category=name, drop=True) for name in CATEGORIES}
    columns |= {
        f"{name}_tercile": latest["normal_tercile"].sel(tercile=name, drop=True)
        for name in ("lower", "upper")
    }
    columns |= {name: latest[name] for name in ("observed", "observed_category")}
    rows = _table(xr.Dataset(columns), space).dropna(subset="observed_category")
    return rows.assign(observed_category=np.array(CATEGORIES)[rows["observed_category"].to_numpy(int)])


def _table(columns: xr.Dataset, space: list[Any]) -> pd.DataFrame:
    """The labels first, and a lead only where the forecasts have one."""
    rows = columns.to_dataframe(["model", "case", *space]).reset_index().rename(columns={"case_lead": "lead"})
    labels = ("model", "season", "lead", "station", "station_name", "lat", "lon")
    return rows[[*(name for name in labels if name in rows and rows[name].notna().any()), *columns]]
