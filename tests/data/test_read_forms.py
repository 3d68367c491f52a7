"""Languages, encodings, workbooks, units and codes: each form gives the values of a clean table."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from babel import Locale
from babel.dates import format_date
from test_read import CLEAN, MONTHS, SEASONS, SERIES, TIMES, VALUES, assert_is_the_series, rows, wide

import tradewind as tw
from tradewind.data.archives import read_archive
from tradewind.data.tabular.codes import without_codes

LOCALES = ["es", "es_PE", "pt", "fr", "id", "zh", "ko", "ru", "vi", "th", "tr", "sw", "ar", "hi"]


def months_in(locale, width="wide"):
    return [Locale.parse(locale).months["stand-alone"][width][month + 1] for month in range(12)]


@pytest.mark.parametrize("locale", LOCALES)
def test_months_in_other_languages(read_text, locale):
    full, short = months_in(locale), months_in(locale, "abbreviated")
    assert_is_the_series(read_text(rows("A,M,nino34", lambda t, v: f"{t.year},{short[t.month - 1]},{v}")))
    assert_is_the_series(read_text(wide([*full, "Σ"], ";", ";9"), "nino34.csv"))
    assert_is_the_series(
        read_text(rows("F;nino34", lambda t, v: f"{format_date(t, 'd MMMM y', locale)};{v}"))
    )
    with pytest.raises(tw.InputError, match="run across New Year"):
        read_text(wide(full[9:] + full[:9]))


@pytest.mark.parametrize(
    ("locale", "form"), [("es", "long"), ("ja", "long"), ("ru", "long"), ("es", "MMM-yy")]
)
def test_dates_as_other_countries_write_them(read_text, locale, form):
    assert_is_the_series(read_text(rows("F;nino34", lambda t, v: f"{format_date(t, form, locale)};{v}")))


def test_a_local_abbreviation(read_text):
    names = [*months_in("id", "abbreviated")[:7], "Agt", "Sep", "Okt", "Nop", "Des"]
    assert_is_the_series(
        read_text(rows("Tahun,Bulan,nino34", lambda t, v: f"{t.year},{names[t.month - 1]},{v}"))
    )


def test_a_bad_first_value_does_not_make_its_row_the_header(read_text):
    with pytest.raises(tw.InputError, match="line 2, column nino34: 'about 0' is not a number"):
        read_text(CLEAN.replace(",0.0\n", ",about 0\n"))


def test_seasons_in_other_languages(read_text):
    initials = "DEFMAMJJASONDE"
    names = months_in("es", "abbreviated") * 2
    for season in (lambda m: initials[m - 1 : m + 2], lambda m: f"{names[m - 2]}-{names[m]}"):
        data = read_text(rows("Año,Trimestre,x", lambda t, v: f"{t.year},{season(t.month)},{v}"))  # noqa: B023
        assert_is_the_series(data, "x")
        assert data.x.window == 3


def test_a_foreign_december_is_not_mistaken_for_the_annual_total(read_text):
    names = months_in("es", "abbreviated")
    with pytest.raises(tw.InputError, match="run across New Year"):
        read_text(wide([names[11], *names[:11], "Anual"], ",", ",9"))


def test_english_tables_load_no_other_language():
    code = "import sys, tradewind as tw; tw.read('sample'); print('babel' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_forecast_tables_may_be_in_any_language_and_encoding(tmp_path):
    lines = [f"{name} 2015;0;{k},5" for k, name in enumerate(months_in("fr")[:8])]
    (tmp_path / "f.csv").write_text("\n".join(["init;lead;forecast", *lines]), encoding="utf-16")
    values = read_archive(tmp_path / "f.csv").entries[0].values
    assert values.forecast.sel(init=12 * 2015 + 7, lead=0) == 7.5


@pytest.mark.parametrize(
    ("encoding", "locale"),
    [
        ("cp1252", "fr"),
        ("cp1252", "pt"),
        ("cp1251", "ru"),
        ("gbk", "zh"),
        ("cp949", "ko"),
        ("utf-16-le", "es"),
    ],
)
def test_text_in_any_encoding(tmp_path, encoding, locale):
    (tmp_path / "nino34.csv").write_text(wide(months_in(locale)), encoding=encoding)
    assert_is_the_series(tw.read(tmp_path / "nino34.csv"))


def test_western_accents_survive(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN.replace("nino34", "Precipitação"), encoding="cp1252")
    assert_is_the_series(tw.read(tmp_path / "t.csv"), "Precipitação")


def write_open_document(path, table):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def open_row(line, before=""):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    return f"<table:table-row>{before}{''.join(map(cell.format, line.split(',')))}</table:table-row>"


def test_an_open_document_and_a_far_off_cell(tmp_path):
    table = "".join(map(open_row, CLEAN.splitlines()))
    gap = '<table:table-row table:number-rows-repeated="900000"><table:table-cell/></table:table-row>'
    write_open_document(tmp_path / "near.ods", table + gap)
    assert_is_the_series(tw.read(tmp_path / "near.ods"))
    far = open_row("x", '<table:table-cell table:number-columns-repeated="99"/>')
    write_open_document(tmp_path / "far.ods", table + gap + far)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CV900038"] = "date", 1
    book.save(tmp_path / "far.xlsx")
    for name in ("far.ods", "far.xlsx"):
        with pytest.raises(tw.InputError, match="row 900,038 and column 100"):
            tw.read(tmp_path / name)


def test_sheets_name_their_series_beside_a_named_column(tmp_path):
    with pd.ExcelWriter(tmp_path / "oni.xlsx") as book:
        for sheet, column in (("Nino3.4", "anom"), ("DMI", "value"), ("Other", "price")):
            SERIES.rename_axis("date").rename(column).to_excel(book, sheet_name=sheet)
    assert list(tw.read(tmp_path / "oni.xlsx")) == ["nino34", "dmi", "price"]


FORMS = {
    "a day that is always 1": rows("", lambda t, v: f"{t.year} {t.month} 1 {v}"),
    "a foreign day": rows("Día,Mes,Año,nino34", lambda t, v: f"15,{t.month},{t.year},{v}"),
    "the date again": rows("Fecha,Año,Mes,nino34", lambda t, v: f"{t:%Y-%m},{t.year},{t.month},{v}"),
    "a header behind %": rows("% Title\n% yy mm nino34", lambda t, v: f"{t.year} {t.month} {v}"),
    "a provider": CLEAN.replace("nino34", "Nino 3.4 NOAA ERSSTv5"),
    "placeholders": wide([f"V{k}" for k in range(2, 14)]),
    "Mes 1": wide([f"Mes {k}" for k in range(1, 13)]),
    "months with a word": wide([f"sst_{name}" for name in MONTHS]),
    "Roman months": wide(["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]),
    "Spanish initials": wide("EFMAMJJASOND"),
    "a foreign year written once": rows(
        "Año,Mes,nino34", lambda t, v: f"{t.year if t.month == 1 else ''},{t.month},{v}"
    ),
    "M01": wide([f"M{k:02d}" for k in range(1, 13)]),
    "a row for each index": SERIES.set_axis(TIMES.strftime("%Y-%m")).to_frame("nino34").T.to_csv(),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_more_layouts(read_text, text):
    assert_is_the_series(read_text(text, "nino34.txt"))


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("corner", ["Year", ""])
def test_twelve_named_columns_are_not_months(read_text, separator, corner):
    text = wide([f"Gauge{k}" for k in range(1, 13)], separator).replace("Year", corner)
    with pytest.raises(tw.InputError, match="yearly values"):
        read_text(text)


@pytest.mark.parametrize("span", ["{}-{}", "{}/{}"])
def test_rows_that_span_two_years(read_text, span):
    body = [[span.format(1998 + k, 1999 + k), *map(str, VALUES[6 + 12 * k :][:12])] for k in range(2)]
    for names in (MONTHS, SEASONS):
        data = read_text("\n".join(map(",".join, [["Season", *names[6:], *names[:6]], *body])), "x.csv")
        pd.testing.assert_series_equal(
            data.x.to_series(), SERIES[6:30], check_names=False, check_freq=False, check_index_type=False
        )


def test_days_of_the_year_and_running_means(read_text):
    days = pd.date_range("2000-01-01", "2000-12-31")
    daily = pd.Series(10.0 * (days.month > 6), days)
    expected = [0] * 6 + [10] * 6
    text = "Year Day x\n" + "".join(f"{t.year} {t.day_of_year} {v}\n" for t, v in daily.items())
    assert read_text(text).x.values.tolist() == expected
    means = daily.rolling(30).mean().dropna().items()
    text = "".join(f"{t - pd.Timedelta(days=29):%Y%m%d},{t:%Y%m%d},{v}\n" for t, v in means)
    assert read_text(text, "x.txt").x.values.tolist() == expected


def test_content_outranks_the_name(read_text):
    cpc = rows("Anio,Mes,TOTAL,ClimAdjust,ANOM", lambda t, v: f"{t.year},{t.month},{27 + v:.2f},27,{v}")
    data = read_text(cpc, "ONI.csv")
    assert_is_the_series(data)
    assert data.nino34.window == 1
    assert list(read_text("Rainfall at Piura\n" + wide(MONTHS), "nino34.csv")) == ["rainfall"]


def test_providers_tell_two_columns_apart(read_text):
    text = rows("date,nino34_ersst,nino34_oisst", lambda t, v: f"{t:%Y-%m},{v},{v}")
    assert list(read_text(text)) == ["nino34_ersst", "nino34_oisst"]


def test_a_column_of_names_beside_two_of_values(read_text):
    lines = rows("region,date,anom,sst", lambda t, v: f"Nino3.4,{t:%Y-%m},{v},27\nNino4,{t:%Y-%m},{-v},28")
    data = read_text(lines)
    np.testing.assert_allclose(data.to_dataarray(), [VALUES, -VALUES])
    assert list(data) == ["nino34", "nino4"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["920,5", "1.276,5", "1.032"], [920.5, 1276.5, 1032]),
        (["920.5", "1,276", "1 032"], [920.5, 1276, 1032]),
        (["2", "1.276", "3.125"], [2, 1.276, 3.125]),
        (["0,5", "1,276", "3,125"], [0.5, 1.276, 3.125]),
        (["920", "1.276", "1.032"], None),
    ],
)
def test_marks_for_thousands(read_text, cells, values):
    text = "date;x\n" + "".join(f"2001-0{k + 1};{cell}\n" for k, cell in enumerate(cells))
    if values:
        assert read_text(text).x.values.tolist() == values
    else:
        with pytest.raises(tw.InputError, match=r"line 3, column x: the point in '1\.276'"):
            read_text(text)


@pytest.mark.parametrize(
    "header",
    [
        "date,nino34 (°F)",
        "date,Nino 3.4 (anomaly; deg F)",
        "date,nino34_degF",
        "date,nino34\n,degrees Fahrenheit",
        "Anomalies in °F\ndate,nino34",
    ],
)
def test_fahrenheit_anomalies_become_kelvin(read_text, header):
    data = read_text(rows(header, lambda t, v: f"{t:%Y-%m},{1.8 * v}"))
    assert_is_the_series(data)
    assert data.nino34.units == "K"


@pytest.mark.parametrize(("units", "scale", "offset"), [("degF", 1.8, 32), ("K", 1, 273.15), ("degC", 1, 0)])
def test_totals_become_celsius(units, scale, offset):
    totals = xr.DataArray(scale * (27 + VALUES) + offset, {"time": TIMES}, attrs={"units": units})
    data = tw.read(xr.Dataset({"Nino 3.4 absolute": totals, "t300_anom": totals, "air": totals}))
    assert list(data) == ["nino34_total", "t300_total", "air"]
    for series in data.values():
        np.testing.assert_allclose(series, 27 + VALUES)
        assert series.units == "degC"


WAVE = np.sin(np.arange(120) / 3)
WET = np.maximum(WAVE, 0) ** 2


@pytest.mark.parametrize(
    ("others", "value"),
    [
        (70 * WAVE, -99),
        (60 * WAVE, -99.9),
        (55 * WAVE, 99.9),
        (1010 + 4 * WAVE, 999),
        (25 * WET, 99),
        (300 * WET, 888),
    ],
)
def test_a_real_value_is_no_code(others, value):
    assert without_codes(np.append(others, value))[-1] == value


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (30 * WAVE, [-99.9]),
        (700 * WAVE, [-999]),
        (300 * WET, [-99]),
        (300 * WET, [9999]),
        (300 * WET, [888] * 3),
        (1010 + 4 * WAVE, [999.9] * 3),
        (27 + WAVE, [99.9]),
    ],
)
def test_an_undeclared_code_is_still_caught(others, codes):
    np.testing.assert_array_equal(without_codes(np.append(others, codes)), [*others, *[np.nan] * len(codes)])


def test_fahrenheit_in_a_column_of_units_or_set_after_reading(read_text, sample):
    text = "date,nino34,units\n" + "".join(
        f"2001-{month:02d},{0.18 * month},delta_degF\n" for month in range(1, 13)
    )
    np.testing.assert_allclose(read_text(text).nino34, 0.1 * np.arange(1, 13))
    fahrenheit = sample.nino34.copy(data=1.8 * sample.nino34).assign_attrs(units="degF")
    forecast = tw.hindcast("persistence", fahrenheit, start="2025-01").forecast
    np.testing.assert_allclose(forecast, sample.nino34[-1])


def test_nine_is_a_code_in_an_index_of_sst(read_text):
    assert read_text("date,nino34\n2001-01,0.3\n2001-02,-9\n2001-03,0.5\n").nino34.count() == 2
