"""Station tables in every layout give one variable with a named station dimension."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from babel import Locale

import tradewind as tw

TIMES = pd.date_range("2001-01", periods=24, freq="MS")
NAMES, LAT, LON = ["Mayo", "Port Said", "Gamma"], [-1.5, 0.5, -3.0], [36.5, -37.5, 39.0]
RAIN = np.round(80 + 60 * np.sin(np.arange(24) / 4)[:, None] + [0, 10, 20], 1)
WIDE = pd.DataFrame(RAIN, TIMES, NAMES)
PLACES = pd.DataFrame({"lat": LAT, "lon": LON}, pd.Index(NAMES, name="station"))
LONG = (
    WIDE.rename_axis(index="date", columns="station")
    .unstack()
    .rename("rain")
    .reset_index()
    .join(PLACES, on="station")
    .assign(year=lambda t: t.date.dt.year, month=lambda t: t.date.dt.month)
)
MONTHS = list(TIMES[:12].strftime("%b"))
YEAR_ROWS = (
    LONG.pivot_table("rain", ["station", "lat", "lon", "year"], "month", sort=False)
    .set_axis(MONTHS, axis=1)
    .reset_index()
)
MESES = list(Locale("es").months["format"]["wide"].values())
CODES = {name: 63700 + k for k, name in enumerate(NAMES)}


def csv(table, *columns, **options):
    return table[list(columns) or list(table)].to_csv(index=False, **options)


def cdt(table=WIDE, spelling="%Y%m", labels=("ID", "LON", "LAT", "ELEV")):
    head = pd.DataFrame([NAMES, LON, LAT, [1600, 1200, 1050]][: len(labels)], list(labels), dtype=object)
    return head.to_csv(header=False) + table.to_csv(header=False, date_format=spelling)


def by_date(spelling):
    return WIDE.set_axis(TIMES.strftime(spelling)).T.rename_axis("station")


def assert_is_the_rain(data, is_placed=True):
    (rain,) = data.values()
    assert rain.dims == ("time", "station")
    rain = rain.dropna("time", how="all")
    np.testing.assert_array_equal(rain.time, TIMES)
    np.testing.assert_allclose(rain.sel(station=NAMES), RAIN)
    assert ("lat" in rain.coords) == is_placed
    if is_placed:
        assert rain.lat.sel(station=NAMES).values.tolist() == LAT
        assert rain.lon.sel(station=NAMES).values.tolist() == [36.5, 322.5, 39]


SPANISH = {"station": "Estación", "lat": "Latitud", "lon": "Longitud", "year": "Año", "month": "Mes"}
PLACED = {
    "CDT": cdt(),
    "CDT with its time step": cdt(labels=("Stations", "LON", "MONTHLY/LAT")),
    "CDT with semicolons": cdt().replace(",", ";").replace(".", ","),
    "CDT with a title": "Gauges of the coast\n" + cdt(spelling="%Y-%m-%d"),
    "long": csv(LONG, "station", "lat", "lon", "year", "month", "rain"),
    "long and shuffled": csv(LONG.sample(frac=1, random_state=0), "date", "rain", "lon", "lat", "station"),
    "long in Spanish": csv(
        LONG.assign(Altura=1500 + LONG.lat * 100).drop(columns="date").rename(columns=SPANISH)
    ),
    "long with codes": csv(
        LONG.assign(id=LONG.station.map(CODES), elev=1500),
        "id",
        "elev",
        "station",
        "lat",
        "lon",
        "date",
        "rain",
    ),
    "hemispheres": csv(
        LONG.assign(lat=LONG.lat.map({-1.5: "1°30'S", 0.5: "0.5N", -3: "3 S"})),
        "station",
        "lat",
        "lon",
        "date",
        "rain",
    ),
    "a row for each year": csv(YEAR_ROWS),
    "names written once": csv(YEAR_ROWS.assign(station=YEAR_ROWS.station.where(YEAR_ROWS.year == 2001))),
    "French months": csv(YEAR_ROWS.assign(Total=1))
    .replace("Feb", "Fév")
    .replace("Apr", "Avr")
    .replace("Aug", "Août"),
    "a row for each station": PLACES.join(by_date("%Y-%m")).to_csv(),
    "packed dates across": PLACES.join(by_date("%Y%m")).to_csv(sep="\t"),
    "R's dates across": PLACES.join(by_date("X%Y.%m.%d")).to_csv(),
    "a name in capitals": csv(YEAR_ROWS).replace("Gamma,-3.0,39.0,2002", "GAMMA.,-3.0,39.0,2002"),
    "a trailing separator": cdt().replace("\n", ",\n"),
    "dates before the names": by_date("%Y-%m").join(PLACES).assign(name=NAMES).to_csv(index=False),
    "Spanish months": csv(YEAR_ROWS.rename(columns=dict(zip(MONTHS, MESES, strict=True)))),
    "Spanish months down": csv(
        LONG.assign(m=np.array(MESES)[LONG.month - 1]), "station", "lat", "lon", "year", "m", "rain"
    ).replace(",m,", ",Mes,"),
    "Spanish dates across": PLACES.join(
        by_date("%m").set_axis([f"{MESES[t.month - 1][:3]}-{t:%y}" for t in TIMES], axis=1)
    ).to_csv(),
    "X and Y": csv(LONG.rename(columns={"lat": "Y", "lon": "X"}), "station", "X", "Y", "date", "rain"),
    "a column for each year": csv(
        LONG.pivot_table("rain", ["station", "lat", "lon", "month"], "year")
        .assign(**{"2003": np.nan})
        .reset_index()
    ),
    "quoted names": csv(LONG, "station", "lat", "lon", "year", "month", "rain", sep=" "),
}
UNPLACED = {
    "long": csv(LONG, "station", "date", "rain"),
    "long in Indonesian": csv(LONG, "station", "year", "month", "rain").replace(
        "station,year,month", "Stasiun,Tahun,Bulan"
    ),
    "a row for each year": csv(YEAR_ROWS.drop(columns=["lat", "lon"])),
    "a row for each station": by_date("%b %Y").to_csv(),
    "header rows": f",A,B,C\n,{','.join(NAMES)}\ndate{',Rain (mm)' * 3}\n" + WIDE.to_csv(header=False),
    "pandas' two levels": pd.concat({"rain": WIDE}, axis=1, names=["variable", "station"])
    .rename_axis("time")
    .to_csv(),
}


@pytest.mark.parametrize("text", PLACED.values(), ids=PLACED)
def test_stations_with_places(read_text, text):
    assert_is_the_rain(read_text(text, "nino34_gauges.csv"))


@pytest.mark.parametrize("text", UNPLACED.values(), ids=UNPLACED)
def test_stations_without_places(read_text, text):
    assert_is_the_rain(read_text(text), is_placed=False)


@pytest.mark.parametrize("text", [PLACED["long"], UNPLACED["long"]])
def test_stations_are_shown_and_converted(tmp_path, command, text):
    (tmp_path / "in.csv").write_text(text)
    assert "3 station" in tw.data.summary(tw.read(tmp_path / "in.csv"))["shape"][0]
    assert command("data", "convert", tmp_path / "in.csv", tmp_path / "out.nc").status == 0
    assert_is_the_rain(tw.read(tmp_path / "out.nc"), "lat" in text)


def test_a_sheet_for_each_station(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in NAMES:
            WIDE[name].rename_axis("date").rename("rain").to_excel(book, sheet_name=name)
    assert_is_the_rain(tw.read(tmp_path / "book.xlsx"), is_placed=False)


def test_stations_may_be_numbered_and_need_not_overlap(read_text):
    numbered = read_text(csv(LONG.assign(Nr=LONG.station.map(CODES)), "Nr", "year", "month", "rain"))
    np.testing.assert_allclose(numbered.rain.sel(station="63701"), RAIN[:, 1])
    apart = LONG[(LONG.station == "Mayo") == (LONG.year == 2001)].query("station != 'Gamma'")
    assert read_text(csv(apart, "station", "date", "rain")).rain.count("time").values.tolist() == [12, 12]


def test_a_station_without_a_place_does_not_borrow_one(read_text):
    rain = read_text(PLACED["long"].replace("Port Said,0.5,-37.5", "Port Said,,")).rain
    np.testing.assert_array_equal(rain.lat, [-1.5, np.nan, -3])


def test_namesakes_in_different_places_stay_apart(read_text):
    rain = read_text(PLACED["long"].replace("Gamma", "Mayo")).rain
    assert rain.station.values.tolist() == ["Mayo", "Port Said", "Mayo (2)"]
    np.testing.assert_allclose(rain, RAIN)


def test_several_variables_at_the_same_stations(read_text):
    both = LONG.assign(tmax=LONG.rain / 4)
    columns = read_text(csv(both, "station", "lat", "lon", "date", "rain", "tmax"))
    rows = both.melt(["station", "lat", "lon", "date"], ["rain", "tmax"], "element")
    xr.testing.assert_allclose(read_text(csv(rows)), columns)
    np.testing.assert_allclose(columns.tmax, RAIN / 4)


def test_dekads_pentads_and_days_give_monthly_means(read_text):
    for count in (3, 6):
        parts = WIDE.loc[TIMES.repeat(count)]
        parts.index = [f"{time:%Y%m}{k + 1}" for time in TIMES for k in range(count)]
        assert_is_the_rain(read_text(cdt(parts)))
    days = WIDE.reindex(pd.date_range("2001-01-01", "2002-12-31"), method="ffill")
    assert_is_the_rain(read_text(cdt(days, "%Y%m%d")))
    columns = {f"D{day}": LONG.rain.where(day <= LONG.date.dt.days_in_month, -99) for day in range(1, 32)}
    assert_is_the_rain(read_text(csv(LONG[["station", "lat", "lon", "year", "month"]].assign(**columns))))
    by_day = YEAR_ROWS.loc[YEAR_ROWS.index.repeat(31)].assign(day=[*range(1, 32)] * 6)
    assert_is_the_rain(read_text(csv(by_day, "station", "lat", "lon", "year", "day", *MONTHS)))


def test_a_season_a_year_at_twelve_stations_is_no_monthly_series(read_text):
    rows = [["STN", *"ABCDEFGHIJKL"], ["LAT", *range(12)], ["LON", *range(30, 42)]]
    rows += [[year, *range(year - 1900, year - 1888)] for year in (1991, 1992, 1993)]
    (rain,) = read_text("\n".join(" ".join(map(str, row)) for row in rows)).values()
    assert (rain.dims, rain.sel(year=1992, station="B")) == (("year", "station"), 93)


def test_a_box_and_years_are_cut_out(read_text):
    rain = read_text(PLACED["long"], box=(-5, 0, 30, 40), years="2002-2002").rain
    np.testing.assert_allclose(rain, RAIN[12:, [0, 2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLACED["long"] + "Mayo,-1.5,36.5,2001,2,7\n", "lines 3 and 74: 2001-02 at Mayo appears twice"),
        (PLACED["long"].replace("-1.5", "9835000"), "not on the globe"),
        (PLACED["CDT"].replace("LAT", "NORTHING"), "line 4: .* has no date"),
        (csv(LONG, "date", "rain"), "name them in a column headed station"),
    ],
)
def test_errors_never_advise_deleting_data(read_text, text, message):
    with pytest.raises(tw.InputError, match=message) as error:
        read_text(text)
    assert not any(word in str(error.value).lower() for word in ("delete", "keep one"))
