"""Properties of the readers, the calendar and boxes, on generated input."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from synthetic import monthly

import tradewind as tw
from tradewind import timeline
from tradewind.data.archives import read_archive
from tradewind.data.gridded import cpt
from tradewind.prepare import regions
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
    with suppress(*[tw.InputError] * bool(edits)):
        assert read(path) is not None


@given(MONTHS, st.integers(-1, 40), st.integers(2, 12))
def test_a_period_is_the_months_that_pandas_counts(init, lead, window):
    ramp = tw.Inputs(monthly(timeline.iso(init - 12), x=np.arange(init - 12, init + 60)))
    months = pd.period_range(pd.Period(timeline.iso(init), "M") + lead, periods=window)
    forecast = tw.Task(("x",), (lead,), window).forecast(init, 0)
    assert forecast.task.observed(ramp, forecast.inits).item() == np.mean(12 * months.year + months.month - 1)
    assert forecast.to_dataset().valid_time.values == months[0].to_timestamp()
    assert timeline.season_name(init + lead, window) == "".join(month.strftime("%b")[0] for month in months)


@given(MONTHS, st.integers(1, 7), st.integers(8, 20))
def test_a_mean_is_unknown_until_its_last_month_has_ended(first, window, seen):
    means = pd.Series(np.arange(first, first + 30)).rolling(window, center=True).max()
    data = monthly(timeline.iso(first), x=means).x.assign_attrs(window=window)
    assert tw.Inputs({"x": data}).before(first + seen)["x"].max() == first + seen - 1


@given(
    st.integers(-180, 359),
    st.integers(10, 300),
    st.integers(-60, 40),
    st.sampled_from([-180, 0, 20]),
    st.booleans(),
    st.booleans(),
)
def test_a_box_holds_the_same_cells_in_any_convention(west, width, south, origin, is_southward, is_wrapped):
    lat, lon = np.arange(-87.5, 90, 5)[:: -1 if is_southward else 1], np.arange(2.5, 360, 5) + origin
    field = xr.DataArray(1000 * lat[:, None] + lon % 360, {"lat": lat, "lon": lon})
    east = (west + width + 180) % 360 - 180 if is_wrapped or west + width > 540 else west + width
    part = regions.cut(field, (south, south + 15, west, east))
    wanted = [x % 360 for x in np.arange(-177.5, 720, 5) if west <= x <= west + width]
    assert (part.lon % 360).values.tolist() == wanted
    assert (np.diff(part.lon) == 5).all()
    assert sorted(part.lat) == [y for y in sorted(lat) if south <= y <= south + 15]
    assert (part == 1000 * part.lat + part.lon % 360).all()
    assert tw.prepare.box_mean(field, (south, south + 15, west, east)) == pytest.approx(
        float(part.weighted(np.cos(np.radians(part.lat))).mean())
    )


@pytest.mark.parametrize(
    "text",
    [
        "title: " + "[" * 5000 + "]" * 5000,
        "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9)),
        "a0: &a0 {x: 1}\n" + "".join(f"a{k + 1}: &a{k + 1} {{<<: [*a{k}, *a{k}]}}\n" for k in range(40)),
        "a0: &a0 []\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}]\n" for k in range(100)),
        "title: &self [*self]",
    ],
    ids=["nesting", "aliases", "merges", "nesting by aliases", "a loop"],
)
def test_settings_past_the_limits_are_refused(path, text):
    path.write_text(text)
    with pytest.raises(tw.InputError, match="alias"):
        settings_file.load(path)


def test_aliases_in_measure_work_and_python_tags_run_nothing(path):
    witness = path.with_name("witness")
    path.write_text(
        "predictor: &pacific {season: DJF, box: [-5, 5, 190, 240]}\npredictand: {<<: *pacific, season: MAM}\n"
        f"years: !!python/object/apply:os.mkdir [{witness}]\n"
    )
    assert settings_file.load(path)[0].predictand.box == (-5, 5, 190, 240)
    assert not witness.exists()
