import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind.data import field_export


def forecast(**space):
    """A forecast of DJF 2020 whose first place is masked."""
    layout = xr.DataArray(0.0).expand_dims(time=pd.to_datetime(["2020-01-01"]), **space)
    total = layout.copy(data=np.arange(layout.size, dtype=float).reshape(layout.shape))
    fields = {"": total.where(total > 0), "target_": total.mean(list(space)).expand_dims(target=["=North"])}
    variables = {}
    for prefix, values in fields.items():
        odds = xr.DataArray([20, 30, 50], {"category": ["below", "normal", "above"]})
        variables |= {
            f"{prefix}total": values.assign_attrs(units="mm"),
            f"{prefix}probability": (odds + 0 * values).assign_attrs(window=3),
            f"{prefix}quantile": xr.DataArray(np.arange(1, 100), {"level": np.arange(1, 100)}) + values,
            f"{prefix}exceedance": xr.DataArray([12.5], {"amount": [300.0]}) + values,
        }
    return xr.Dataset(variables, attrs={"variable": "rain", "start": "2019-11"})


@pytest.mark.parametrize("space", [{"lat": [1, 2], "lon": [30, 31]}, {"station": ["Dar es Salaam", "Moshi"]}])
def test_cpt_text_has_the_usual_tags_and_reads_back(space, tmp_path):
    given = forecast(**space)
    field_export.write(given, tmp_path / "odds.tsv")
    text = (tmp_path / "odds.tsv").read_text()
    for tag in ("cpt:ncats=3", "cpt:C=3, cpt:clim_prob=0.333", "cpt:S=2019-11-01T00:00", "2019-12/2020-02"):
        assert tag in text
    read = tw.read(tmp_path / "odds.tsv")["rain"].transpose(*given["probability"].dims)
    np.testing.assert_array_equal(read, given["probability"])


def test_the_table_has_a_row_for_each_place_and_named_region(tmp_path):
    field_export.write(forecast(lat=[1, 2], lon=[30, 31]), tmp_path / "odds.csv")
    rows = pd.read_csv(tmp_path / "odds.csv")
    assert list(rows)[:4] == ["time", "region", "lat", "lon"]
    assert rows["region"].fillna("").tolist() == ["", "", "", "'=North"]
    assert rows["percentile_90"].tolist() == [91, 92, 93, 91.5]
    assert rows.loc[0, ["above", "chance_above_300", "months", "units"]].tolist() == [50, 13.5, 3, "mm"]


def test_a_hindcast_is_dated_by_the_last_month_of_its_season():
    odds = forecast(station=["a", "b"])["probability"].isel(time=0, drop=True)
    settings = json.dumps({"predictand": {"season": [12, 1, 2]}})
    hindcast = (
        odds.expand_dims(model=["ridge"], year=[1998, 1999]).to_dataset().assign_attrs(settings=settings)
    )
    assert "\n1997-12/1998-02\t-999\t20\n1998-12/1999-02\t" in field_export.cpt_text(hindcast)
