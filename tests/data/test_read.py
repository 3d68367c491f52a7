import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from synthetic import monthly, psl

import tradewind as tw
from tradewind.data.tabular import cells, layouts

TIMES = pd.date_range("1998-01", periods=36, freq="MS")
VALUES = np.round(np.sin(np.arange(36) / 3), 2)
SERIES = pd.Series(VALUES, TIMES)
MONTHS = [time.strftime("%b") for time in TIMES[:12]]
SEASONS = [tw.timeline.season_name(k - 1) for k in range(12)]


def rows(header, form):
    return header + "\n" + "".join(form(time, value) + "\n" for time, value in SERIES.items())


def wide(names, separator=",", extra=""):
    body = [[str(1998 + k), *map(str, VALUES[12 * k : 12 * k + 12])] for k in range(3)]
    return (
        separator.join(["Year", *names]) + "\n" + "".join(separator.join(row) + extra + "\n" for row in body)
    )


def assert_is_the_series(data, name="nino34"):
    assert list(data) == [name]
    np.testing.assert_array_equal(data.time.values, TIMES.values)
    np.testing.assert_allclose(data[name], VALUES)


CLEAN = rows("date,nino34", lambda t, v: f"{t:%Y-%m-%d},{v}")
SPELLINGS = [
    "%Y-%m", "%Y/%m/15", "%Y%m", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%Y", "%b %Y", "%B %Y",
    "%b-%y", "%d %b %Y", "%d%b%Y", "%Y-%b", "%YM%m", "%Y.%m", "%Y-%m-%dT00:00:00+09:00", '"%B %d, %Y"',
    "%d/%m/%y", "%m/%y", "%m/%d/%Y 12:00:00 AM",
]  # fmt: skip
TABLES = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title and empty rows": "2024 export of 3 indices\n\n" + CLEAN.replace("\n1999-01", "\n\n,\n1999-01"),
    "padded title": "My indices,\n,\n" + CLEAN,
    "row of totals": CLEAN + "Total,12.5\n",
    "row of units": CLEAN.replace("nino34\n", "nino34\n,°C\n"),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "accents and units": CLEAN.replace("date,nino34", "DATE, Niño 3.4 SST anomaly (°C)"),
    "newest first": "date,nino34\n" + "\n".join(CLEAN.splitlines()[:0:-1]),
    "date last": rows("NINO3.4,Date", lambda t, v: f"{v},{t:%Y-%m}"),
    "row numbers": rows(",date,nino34", lambda t, v: f"{TIMES.get_loc(t)},{t:%Y-%m},{v}"),
    "remarks": rows("date,nino34,note", lambda t, v: f"{t:%Y-%m},{v},{'revised' * (t.month == 3)}"),
    "year and month": rows("MON YR NINO34", lambda t, v: f"{t.month} {t.year} {v}"),
    "month names": rows("year,month,nino34", lambda t, v: f"{t.year},{t:%B},{v}"),
    "decimal years": rows("# time nino34", lambda t, v: f"{t.year + (t.month - 1) / 12:.2f} {v}"),
    "mid-month years": rows("year,nino34", lambda t, v: f"{t.year + (t.month - 0.5) / 12:.3f},{v}"),
    "month ends": rows("date,nino34", lambda t, v: f"{t + pd.offsets.MonthEnd():%Y-%m-%d},{v}"),
    "day numbers": rows("date,nino34", lambda t, v: f"{(t - pd.Timestamp('1899-12-30')).days},{v}"),
    "tidy": rows("date,index,value", lambda t, v: f"{t:%Y-%m},Nino 3.4,{v}"),
    "total beside anomaly": rows("YR MON NINO3.4 ANOM", lambda t, v: f"{t.year} {t.month} {v + 27:.2f} {v}"),
    "year by month": "Nino 3.4 anomalies\n" + wide(MONTHS),
    "with annual means": "Nino 3.4\n" + wide([*MONTHS, "Annual"], "\t", "\t0.1"),
    "numbered months": "Nino 3.4\n" + wide(map(str, range(1, 13))),
    "month by year": "Nino 3.4\n"
    + pd.DataFrame(VALUES.reshape(3, 12).T, MONTHS, [1998, 1999, 2000]).to_csv(),
    "misspelt months": "Nino 3.4\n" + wide(["Ene", "Febuary", *MONTHS[2:11], "Dic"]),
    "initials": "Nino 3.4\n" + wide("JFMAMJJASOND"),
    "R's print": "Nino 3.4\n" + wide(MONTHS, " ").removeprefix("Year"),
    "R's row names": rows("date nino34", lambda t, v: f"{TIMES.get_loc(t) * 2 + 1} {t:%Y-%m} {v}"),
    "savetxt": rows("# year month nino34", lambda t, v: f"{t.year:.18e} {t.month:.18e} {v:.18e}"),
    "year written once": rows(
        "year,month,nino34", lambda t, v: f"{t.year if t.month == 1 else ''},{t:%b},{v}"
    ),
    "date of update": rows(
        "year,month,nino34,updated", lambda t, v: f"{t:%Y,%m},{v},{t + pd.Timedelta(days=35):%Y-%m-%d}"
    ),
    "two-digit years": rows("yr,mon,nino34", lambda t, v: f"{t:%y,%m},{v}"),
    "an aside on the ONI": rows(
        "# Monthly Nino 3.4\n# The ONI is its 3-month mean\ndate,value", lambda t, v: f"{t:%Y-%m},{v}"
    ),
    "marked years": "Nino 3.4\n"
    + pd.DataFrame(
        np.c_[np.ones(12), VALUES.reshape(3, 12).T], MONTHS, ["Mean", 1998, "1999*", 2000]
    ).to_csv(),
    "PSL": psl(SERIES, "Nino Anom 3.4 Index using ersstv5"),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_tables_as_people_keep_them(read_text, text):
    assert_is_the_series(read_text(text, "dmi.xlsx"))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_as_people_spell_them(read_text, spelling):
    assert_is_the_series(read_text(rows("when,nino34", lambda t, v: f"{t.strftime(spelling)},{v}")))


@pytest.mark.parametrize(
    "text",
    [
        rows("SEAS YR x", lambda t, v: f"{SEASONS[t.month - 1]} {t.year} {v}"),
        rows("season,x", lambda t, v: f"{SEASONS[t.month - 1].lower()} {t.year},{v}"),
        rows("time,x (3-month mean)", lambda t, v: f"{t:%Y-%m},{v}"),
        rows("time,x (3-mo avg)", lambda t, v: f"{t:%Y-%m},{v}"),
        rows("3-month running means\ntime,x", lambda t, v: f"{t:%Y-%m},{v}"),
        rows("date,season,x", lambda t, v: f"{t + pd.DateOffset(months=1):%Y-%m},{SEASONS[t.month - 1]},{v}"),
        rows(
            "start,end,x",
            lambda t, v: f"{t - pd.DateOffset(months=1):%Y-%m-%d},{t + pd.offsets.MonthEnd(2):%Y-%m-%d},{v}",
        ),
        wide(SEASONS),
    ],
)
def test_seasons_stand_at_their_centre_and_know_their_window(read_text, text):
    data = read_text(text, "x.txt")
    assert_is_the_series(data, "x")
    assert data.x.window == 3


def test_workbook_with_a_sheet_of_notes_and_an_offset_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Kept by the climate desk"]}).to_excel(book, sheet_name="Notes", index=False)
        SERIES.rename_axis("Date").to_frame("Niño3.4").to_excel(
            book, sheet_name="Data", startrow=3, startcol=2
        )
    assert_is_the_series(tw.read((tmp_path / "book.xlsx").rename(tmp_path / "book.dat")))


@pytest.mark.parametrize(
    ("times", "attrs"),
    [
        (np.arange(36) * 30 + 15, {"units": "days since 1998-01-01", "calendar": "360_day"}),
        (np.arange(36) + 456.5, {"units": "months since 1960-01-01"}),
        (1998 + np.arange(36) / 12, {}),
    ],
)
def test_netcdf_time_axes(tmp_path, times, attrs):
    xr.Dataset({"NINO34": ("T", VALUES)}, {"T": ("T", times, attrs)}).to_netcdf(tmp_path / "data")
    assert_is_the_series(tw.read(tmp_path / "data"))


def test_a_netcdf_mean_stamped_at_its_end_stands_in_its_own_month(tmp_path):
    time = (
        "time",
        np.arange(1, 37) * 30,
        {"units": "days since 1998-01-01", "calendar": "360_day", "bounds": "edges"},
    )
    edges = (("time", "side"), np.c_[time[1] - 30, time[1]])
    xr.Dataset({"nino34": ("time", VALUES), "edges": edges}, {"time": time}).to_netcdf(tmp_path / "run.nc")
    assert_is_the_series(tw.read(tmp_path / "run.nc"))


def test_a_monthly_column_in_a_daily_table():
    table = pd.DataFrame({"daily": 1.0, "nino34": SERIES}, pd.date_range("1998-01-01", "2000-12-31"))
    assert_is_the_series(tw.read(table)[["nino34"]])


def test_objects_in_memory():
    assert_is_the_series(tw.read(SERIES.rename("Nino3.4")))
    assert_is_the_series(tw.read(SERIES.to_period().to_frame("nino34")))


@pytest.mark.parametrize(
    "code",
    ["-99.99", "-999", "-9999.000", "99.99", "-9.9", "-9999999", "-9.99e8", "1e20", "9.96921e36", "NA", ""],
)
def test_a_missing_value_code_never_becomes_a_number(read_text, code):
    data = read_text(rows("date,x", lambda t, v: f"{t:%Y-%m},{code if t == TIMES[5] else v}"))
    np.testing.assert_array_equal(data.x, np.where(np.arange(36) == 5, np.nan, VALUES))


def test_a_real_value_that_looks_like_a_code_is_kept_unless_declared(read_text):
    text = rows("date,olr", lambda t, v: f"{t:%Y-%m},{-9.9 if t == TIMES[5] else round(30 * v, 1)}")
    assert read_text(text).olr[5] == -9.9
    for declaration in ("missing value: -9.9", "# -9.9 indicates missing data", "# NoData: -9.9"):
        assert np.isnan(read_text(f"{declaration}\n{text}").olr[5])


def test_fused_negatives_and_fortran_floats(read_text):
    data = read_text("date a b\n199801 20.6-0.1\n199802 -.76E+01-999.9\n199803 0.1D+01 -0.3\n")
    np.testing.assert_array_equal(data.to_dataarray(), [[20.6, -7.6, 1], [-0.1, np.nan, -0.3]])


def test_totals_are_not_anomalies_until_a_base_is_given(read_text):
    text = rows("date,nino34_anom", lambda t, v: f"{t:%Y-%m},{27 + t.month / 10 + t.year - 1999}")
    assert list(read_text(text)) == ["nino34_total"]
    anomalies = read_text(text, base="1998-2000").nino34
    np.testing.assert_allclose(anomalies, np.repeat([-1, 0, 1], 12), atol=1e-12)
    assert anomalies.base_period == "1998–2000"


def test_daily_values_give_complete_months_only():
    days = pd.date_range("2000-01-02", "2000-05-30")
    data = tw.read(pd.Series(days.day, days, name="x").drop(pd.Timestamp("2000-03-10")))
    assert data.x.to_series().dropna().to_dict() == {
        pd.Timestamp("2000-02"): 15,
        pd.Timestamp("2000-04"): 15.5,
    }


def test_weekly_means_hold_no_day_of_the_next_month():
    weeks = pd.date_range("2021-01-13", "2021-05-12", freq="7D")  # the week of 31 March runs into April
    values = np.where(weeks == "2021-03-31", 50, weeks.month)
    assert tw.read(pd.Series(values, weeks, name="x")).x.values.tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1998-03-15,0.1\n", "lines 4 and 38: 1998-03 appears twice"),
        (CLEAN.replace("1998-03-01", "1998-13-01"), "line 4: '1998-13-01' is not a date"),
        (CLEAN.replace("1998-03-01", "March"), "line 4: .* has no date"),
        (CLEAN + "soon,0.5\n", "line 38: .* has no date"),
        (CLEAN.replace(",0.62", ",about 0.62"), "line 4, column nino34: 'about 0.62' is not a number"),
        (CLEAN.replace(",0.62", ",0,62"), "line 4: it has 3 cells"),
        (CLEAN.replace(",0.62", ",27.62"), "27.62 in 1998-03, among anomalies"),
        (wide(MONTHS, " ").replace(" 0.62", ""), "line 2: it has 12 cells"),
        (wide(MONTHS[6:] + MONTHS[:6]), "run across New Year"),
        (wide(MONTHS, " ").replace(f" {VALUES[30]} ", " " * 9), "line 4: it has a hole"),
        ("date,a,date,b\n2000-01,1,2010-01,2\n2000-02,1,2010-02,2\n", "side by side"),
        ("date,x\n" + "".join(f"{year}-01,1\n" for year in range(2000, 2009)), "12 months apart"),
        (CLEAN.replace("nino34", "soi").replace(",0.62", ",-98"), "far from all its other values"),
        ("date,x\n01/02/2024,1\n01/03/2024,2\n01/04/2024,3\n", "day first or month first"),
        ("date;x\n2024-01;1,234\n2024-02;987\n", "decimals or thousands"),
        ("year,x\n2001,1\n2002,2\n2003,3\n", "a year but no month"),
        ("date,nino34,Nino 3.4\n2024-01,1,2\n2024-02,1,2\n", "two columns hold nino34"),
        ("<!DOCTYPE html><html><body>Down for maintenance", "web page"),
        ("date,nino34\n", "no rows with a date"),
        ("\n", "empty"),
    ],
)
def test_bad_tables_name_the_file_the_place_and_the_cause(read_text, text, message):
    with pytest.raises(tw.InputError, match=f"table.txt: .*{message}"):
        read_text(text)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(51 * 2**20)
    with pytest.raises(tw.InputError, match="larger than 50 MB"):
        tw.read(tmp_path / "huge.txt")


def test_the_first_source_wins_and_is_not_spliced():
    data = tw.read(monthly("2000-01", nino34=[1, 1]), monthly("2000-01", nino34=[2, 2, 2], wwv=[3, 4, 5]))
    np.testing.assert_array_equal(data.nino34, [1, 1, np.nan])
    assert "nino34 is taken from" in data.notes


def test_names_that_only_resemble_an_index_are_kept(read_text):
    data = read_text("ds,nino34_lag3,Rain (Nairobi),y\n2000-01,1,2,3\n2000-02,1,2,3\n")
    assert list(data) == ["nino34_lag3", "Rain (Nairobi)", "y"]


def test_a_series_can_be_named(tmp_path):
    (tmp_path / "export.csv").write_text(CLEAN.replace("nino34", "value"))
    data = tw.read(f"oni={tmp_path / 'export.csv'}")
    assert_is_the_series(data, "oni")
    assert data.oni.window == 3


@pytest.mark.parametrize("ending", ["csv", "nc"])
def test_conversion_keeps_values_names_and_windows(tmp_path, ending):
    data = tw.read(monthly(oni=VALUES, mine=VALUES, **{"=cmd()": VALUES}))
    data.mine.attrs["window"] = 3
    tw.data.convert(data.rename({"=cmd()": "x"}) if ending == "nc" else data, tmp_path / f"out.{ending}")
    again = tw.read(tmp_path / f"out.{ending}")
    xr.testing.assert_equal(again[["oni", "mine"]], data[["oni", "mine"]])
    assert (again.oni.window, again.mine.window) == (3, 3)
    if ending == "csv":
        assert ",'=cmd()" in (tmp_path / "out.csv").read_text()
        assert "=cmd()" in again


def test_conversion_will_not_overwrite_its_input(tmp_path):
    (tmp_path / "mine.csv").write_text(CLEAN)
    with pytest.raises(tw.InputError, match="file being read"):
        tw.data.convert(tmp_path / "mine.csv", tmp_path / "mine.csv")
    assert (tmp_path / "mine.csv").read_text() == CLEAN


@given(
    st.lists(st.integers(-500, 500), min_size=2, max_size=60),
    st.integers(1850, 2050),
    st.sampled_from(",;\t "),
)
def test_any_long_table_is_read_back(hundredths, year, separator):
    values = np.array(hundredths) / 100
    lines = [f"{year + k // 12}{separator}{k % 12 + 1}{separator}{value}" for k, value in enumerate(values)]
    text = separator.join(["year", "month", "x"]) + "\n" + "\n".join(lines)
    (column,) = layouts.columns_of(cells.text_sheet(text))
    assert column.values.tolist() == values.tolist()
    assert column.stamps.months.tolist() == list(range(12 * year, 12 * year + len(values)))


@given(
    st.sampled_from(sorted(TABLES.values())),
    st.integers(0, 300),
    st.integers(0, 40),
    st.text('019,.-/" \nJan', max_size=9),
)
def test_a_damaged_table_gives_data_or_a_clear_error(tmp_path_factory, text, at, cut, insert):
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_text(text[:at] + insert + text[at + cut :], encoding="utf-8")
    try:
        assert tw.read(path).time.size
    except tw.InputError as error:
        assert "damaged.txt" in str(error)
