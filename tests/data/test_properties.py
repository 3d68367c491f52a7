"""Properties of the readers, the calendar and boxes, on generated input."""

import json
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import tradewind as tw
from tradewind import timeline
from tradewind.data.archives import read_archive
from tradewind.data.gridded import cpt
from tradewind.teleconnections import settings_file

MONTHS = st.integers(12 * 1850, 12 * 2020)
SEEDS = st.integers(0, 2**31)
DATES = ["%Y-%m", "%Y-%m-%d", "%Y/%m/%d", "%b %Y", "%d.%m.%Y", "%Y%m", "%d-%b-%Y"]
GRID = (
    f"{cpt.FIRST_LINE}\ncpt:nfields=1\n"
    "cpt:field=rain, cpt:T=2001-10/12, cpt:nrow=2, cpt:ncol=2, cpt:row=Y, cpt:col=X, cpt:missing=-999\n"
    "\t30\t35\n5\t1.5\t-999\n0\t2\t3\ncpt:T=2002-10/12\n\t30\t35\n5\t1\t4\n0\t2\t3\n"
)
STATIONS = (
    f"{cpt.FIRST_LINE}\ncpt:ncats=3\ncpt:field=p, cpt:C=1, cpt:nrow=2, cpt:ncol=2, cpt:row=T, "
    "cpt:col=station\n"
    "\tA\tB\ncpt:X\t30\t35\ncpt:Y\t0\t5\n2001-06\t1\t2\n2002-06\t3\t4\n"
)
ISSUE = {"month": 2, "models": [{"model": "A", "type": "Dynamical", "data": [0.5, -999]}]}
ODDS = {"month": 2, "probabilities": [{"season": "MAM", "lanina": 5, "neutral": 70, "elnino": 25}]}
PARSERS = [
    (tw.read, "date,nino34\n" + "".join(f"2001-{month:02d},{month / 10}\n" for month in range(1, 13))),
    (
        tw.read,
        " 2001 2002\n" + "".join(f" {year}{'  0.25 -0.50' * 6}\n" for year in (2001, 2002)) + " -99.9\n",
    ),
    (tw.read, GRID),
    (tw.read, STATIONS),
    (
        read_archive,
        "init,lead,season,model,forecast,below,above\n2015-03,0,MAM,a,0.5,5,60\n2015-04,1,MJJ,a,1,0,80\n",
    ),
    (read_archive, "init,member,0,1\n2015-03,1,0.5,0.6\n2015-03,2,0.4,0.7\n"),
    (read_archive, "Forecast issued Mar 2015\n-113-105  70-999-999-999-999-999-999  D ONE\n"),
    (read_archive, "<table>Issued May 2026 Season La Niña Neutral El Niño AMJ 0 80 20</table>"),
    (read_archive, json.dumps({"years": [{"year": 2015, "months": [ISSUE]}]})),
    (read_archive, json.dumps({"years": [{"year": 2015, "months": [ODDS]}]})),
    (settings_file.load, (Path(__file__).parents[2] / "examples/atlantic.yaml").read_text()),
]
SCRAPS = [*',;\t\n "-.#/:([{}]*&', "", "0", "99999", "1e400", "NaN", "null", "DJF", "year", "cpt:", "!!int "]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "file.txt"


@given(
    MONTHS,
    st.integers(14, 60),
    SEEDS,
    st.sampled_from(DATES),
    st.sampled_from(",;\t|"),
    st.booleans(),
    st.booleans(),
)
def test_a_table_reads_back_however_it_is_spelled(
    path, first, count, seed, spelling, mark, is_reversed, has_title
):
    random = np.random.default_rng(seed)
    values = np.where(random.random(count) < 0.1, np.nan, random.normal(size=count).round(2))
    values[[0, -1]] = 0.25, -0.75
    table = pd.DataFrame(
        {"Niño 3.4": values}, pd.date_range(timeline.iso(first), periods=count, freq="MS", name="Date")
    )
    text = table[:: -1 if is_reversed else 1].to_csv(
        sep=mark, date_format=spelling, decimal=".,"[mark == ";"]
    )
    path.write_text("Monthly anomalies\n\n" * has_title + text, encoding="utf-8")
    found = tw.read(path).nino34
    assert timeline.months_of(found.time.values).tolist() == [*range(first, first + count)]
    np.testing.assert_array_equal(found, values)


@given(MONTHS, st.integers(1, 12), st.tuples(*[st.integers(1, 4)] * 3), SEEDS, st.booleans())
def test_cpt_text_reads_back(first, window, shape, seed, at_stations):
    random = np.random.default_rng(seed)
    values = np.where(random.random(shape) < 0.2, np.nan, random.normal(size=shape).round(3))
    values[:, 0, 0] = 1
    coords = {
        "time": timeline.first_days(first + 12 * np.arange(shape[0])),
        "lat": 10.0 - np.arange(shape[1]),
    }
    field = xr.DataArray(values, coords | {"lon": 2.5 * np.arange(shape[2]) - 5}, attrs={"window": window})
    if at_stations:
        field = (
            field.isel(lat=0)
            .assign_coords(station=("lon", [f"s{k}" for k in range(shape[2])]))
            .swap_dims(lon="station")
        )
        field = field.assign_coords(lat=field.lon / 2)
    found = cpt.parse(cpt.as_text(field.to_dataset(name="rain"))).rain
    xr.testing.assert_equal(found, field)
    assert found.window == window


@given(
    st.sampled_from(PARSERS),
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from(SCRAPS), st.integers(0, 6)), max_size=3),
)
def test_a_damaged_file_gives_data_or_a_clear_error(path, parser, edits):
    read, text = parser
    for place, scrap, cut in edits:
        at = int(place * len(text))
        text = text[:at] + scrap + text[at + cut :]
    path.write_text(text, encoding="utf-8")
    with suppress(tw.InputError) if edits else nullcontext():
        found = read(path)
        if read is tw.read:
            assert len(found) and not any(np.isinf(array).any() for array in found.values())
            assert edits or all(array.count() for array in found.values())
        elif read is read_archive:
            assert edits or (found.entries and all(entry.has_values for entry in found.entries))
            assert all(
                entry.values.lead.dtype.kind == "i" for entry in found.entries if "lead" in entry.values
            )
