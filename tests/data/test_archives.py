import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind.data.archives import read_archive

MARCH_2015 = 12 * 2015 + 2


@pytest.fixture(scope="module")
def archives(real):
    return real.parent / "operational"


@pytest.fixture
def archive(tmp_path):
    def read(text, name="mine.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_archive(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "init,lead,forecast\n2015-03,0,0.5\n2015-03,2,0.9\n",
        "My forecasts\n\nStart;Lead (months);Niño 3.4\n01.03.2015;0;0,5\n\n15.03.2015;2;0,9\nSource: me\n",
        "ISSUED\tSEASON\tVALUE\nMar 2015\tMAM\t0.5\nMar 2015\tmjj\t0.9\n",
        "init,season,mean\n2015-03,MAM 2015,0.5\n2015-03,MJJ 2015,0.9\n",
        "init,valid_time,lead,forecast\n2015-03-01,2015-03-01,0,0.5\n2015-03-01,2015-05-01,2,0.9\n",
        "init lead0 lead2\n201503 0.5 0.9\n",
    ],
)
def test_tables_as_people_write_them(archive, text):
    (entry,) = archive(text).entries
    assert entry.values.forecast.to_series().to_dict() == {(MARCH_2015, 0): 0.5, (MARCH_2015, 2): 0.9}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,nino34\n2015-03,0.5\n", "no column named init"),
        ("init,lead,forecast\n2015-03,0,0.5\n2015-03,0,0.6\n", "two forecasts from 2015-03 at lead 0"),
        ("init,lead,forecast\n2015-03,1.5,0.5\n", "line 2: '1.5' is not a whole number"),
        ("init,lead,season,forecast\n2015-03,2,MAM,0.5\n", "line 2: its lead does not match"),
        ("init,lead,forecast\n2015-03,0,warm\n", "line 2: 'warm' is not a number"),
        ("init,lead,below,above\n2015-03,0,70,60\n", "more than 100%"),
        ("init,lead,below,neutral,above\n2015-03,0,10,10,10\n", "less than 100%"),
        ("Init/Lead,0,1\n2015-03,0.5,0.6\n", "put XRO in the file's name"),
        ('{"headline": "El Niño"}', "give forecast.nc"),
        ("<html><table></table></html>", "without CPC's table"),
    ],
)
def test_unclear_tables_say_why(archive, text, message):
    with pytest.raises(tw.InputError, match=f"mine.csv: .*{message}"):
        archive(text)


def test_xro_counts_from_the_last_month_observed(archive):
    (entry,) = archive("Init/Lead,0,1,2,3\n2015-02,0,1,2,6\n", "XRO_ENSO_fcst.csv").entries
    assert entry.averaged_over(3).values.forecast.to_series().to_dict() == {
        (MARCH_2015, -1): 1,
        (MARCH_2015, 0): 3,
    }


def test_the_plume_in_both_layouts(archive):
    text = archive(
        "Forecast issued Mar 2015\r\n-113-105  70-999-999-999-999-999-999  D ONE   \r\n"
        "  13   5  30-999-999-999-999-999-999  SxTWO B    obs DJF 0.5\r\n"
        " 500 500 500 500 500 500 500 500 500  C CPC CONSOL\r\n"
    )
    models = [
        {"model": "ONE", "type": "Dynamical", "data": [-1.13, -1.05, 0.7, -999]},
        {"model": "TWO B", "type": "Statistical", "data": [0.13, 0.05, 0.3, -999]},
        {"model": "CPC CONSOL", "type": "Other", "data": [5] * 9},
    ]
    listed = archive(json.dumps({"years": [{"year": 2015, "months": [{"month": 2, "models": models}]}]}))
    for one, other in zip(text.entries, listed.entries, strict=True):
        assert one.name == other.name
        xr.testing.assert_allclose(one.values, other.values)
    np.testing.assert_allclose(text.entries[0].values.forecast.sel(init=MARCH_2015), [-0.5, -0.5, 0.5])


def test_cpcs_first_season_has_begun_and_its_index_changes_in_2026(archive):
    row = {"season": "DJF", "lanina": 35, "neutral": 44, "elnino": 21}
    years = [{"year": year, "months": [{"month": 0, "probabilities": [row]}]} for year in (2025, 2027)]
    before, after = archive(json.dumps({"years": years})).entries
    assert (before.index, after.index) == ("oni", "roni")
    assert before.values.above.sel(init=12 * 2025, lead=-1) == pytest.approx(0.21)


def test_the_other_archives(archives):
    cpc = read_archive(archives / "iri/enso_cpc_prob.json").entries[0].values
    assert cpc.sel(init=12 * 2025, lead=7).to_pandas().to_dict() == {"below": 0.35, "above": 0.21}
    assert cpc.below.sel(init=12 * 2016 + 7, lead=-1) == 0.41
    (page,) = read_archive(archives / "cpc/roni_probabilities.2026-08.html").entries
    assert (page.index, page.values.above.sel(init=12 * 2026 + 7, lead=-1), page.values.sizes["lead"]) == (
        "roni",
        1,
        9,
    )
    assert read_archive(archives / "iri/enso_iri_prob.json").entries[0].values.sizes["init"] == 274
    assert read_archive(archives / "xro/XRO_RelENSO_fcst.xlsx").entries[0].index == "rnino34"
    path = archives / "nmme/nmme_n34a_GMSTa_199106-202606.nc"
    cfs = read_archive(path).entries[-1]
    with xr.open_dataset(path, decode_timedelta=False) as given:
        np.testing.assert_allclose(cfs.values.forecast, given.n34a.sel(model=cfs.name), atol=1e-6)
    assert "members" in cfs.values


def test_members_may_stand_in_columns(archive):
    (entry,) = archive("init,lead,variable,mean,ens_1,ens_2\n2015-03,0,Niño 3,0.6,0.5,0.7\n").entries
    assert (entry.index, entry.values.members.values.tolist()) == ("nino3", [[[0.5, 0.7]]])


def test_sheets_name_their_forecasters(tmp_path):
    with pd.ExcelWriter(tmp_path / "ours.xlsx") as workbook:
        for name in ("old", "new", "newest"):
            rows = pd.DataFrame({"init": ["2015-03"], "lead": 0, "forecast": 0.5})
            rows.to_excel(workbook, sheet_name=name, index=False)
    assert [entry.name for entry in read_archive(tmp_path / "ours.xlsx").entries] == ["old", "new", "newest"]
