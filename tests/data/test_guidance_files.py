import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from forecast_files import JUNE_2015, c3s_file, classic_bytes, cpc_file, cpc_name, sst_map

import tradewind as tw
from tradewind import timeline
from tradewind.data import destinations
from tradewind.data.guidance import names, read_guidance
from tradewind.data.history import as_inputs

JUNES = JUNE_2015 - 12 * np.arange(5)[::-1]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(*sources, start=None):
    notes = []
    return read_guidance(sources, None, notes, start), " ".join(notes)


def table(name, starts, value=0.5, header="init,lead,nino34"):
    rows = [f"{timeline.iso(start)},{lead},{value + lead}" for start in starts for lead in (0, 1)]
    Path(name).write_text("\n".join([header, *rows]))
    return name


def indices(starts, title, value=0.5, members=1):
    coords = {"init": timeline.first_days(starts), "lead": [0, 1], "member": np.arange(members)}
    return (
        xr.DataArray(np.full((len(starts), 2, members), value), coords)
        .to_dataset(name="nino34")
        .assign_attrs(title=title)
    )


def starts_of(series):
    return timeline.months_of(series.time.values).tolist()


def iri_library():
    start = ((), 665.0, {"units": "months since 1960-01-01", "calendar": "360"})
    field = sst_map(xr.DataArray([1.0, 1.0], dims="L"), 0.5).rename(lat="Y", lon="X") + 27
    return field.to_dataset(name="sst").assign_coords(S=start, L=("L", [0.5, 1.5], {"pointwidth": 1.0}))


def ccsr():
    days = {"units": "days since 1960-01-01"}
    field = sst_map(xr.DataArray(np.ones((1, 2, 2)), dims=["S", "M", "L"]), 0.5).rename(lat="Y", lon="X") + 27
    targets = {
        "target": (("S", "L"), [[20240, 20270]], days),
        "target_bnds": (("S", "L", "nbound"), np.ones((1, 2, 2))),
    }
    return xr.Dataset({"tos": field.sortby("Y"), **targets}, {"S": ("S", [20240], days), "L": [0, 1]})


def cpc_members():
    means = cpc_file("CFSv2", JUNE_2015, [1, 1])
    return means.assign(fcst=means.fcst.expand_dims(ensmem=2))


@pytest.mark.parametrize(
    "layout",
    [
        lambda: cpc_file("CFSv2", JUNE_2015, [1, 1]),
        cpc_members,
        lambda: c3s_file([JUNE_2015], 1),
        lambda: c3s_file([JUNE_2015], 1, "indexing_time").squeeze(),
        iri_library,
        ccsr,
    ],
)
def test_every_layout_of_sst_gives_the_same_totals(layout):
    layout().to_netcdf("cfsv2.nc")
    found = read("cfsv2.nc")[0]
    assert list(found) == [f"NCEP CFSv2: {index}" for index in ("nino34", "rnino34", "dmi")]
    nino34, relative, dipole = (series.isel(lead=[0, 1]) for series in found.values())
    assert starts_of(nino34) == [JUNE_2015]
    np.testing.assert_allclose(nino34, 28, atol=1e-3)
    # Differences of totals stand on 27 °C. The two boxes warm the 450 tropical sea cells by 42/450 K.
    np.testing.assert_allclose(dipole, 27.5, atol=1e-3)
    np.testing.assert_allclose((relative[0] - 27) / [1.248, 1.187], 0.9 - 42 / 450, atol=0.01)
    np.testing.assert_allclose(read(layout())[0].popitem()[1][0, 0], 27.5, atol=1e-3)


def test_land_coasts_fill_values_and_padding_change_nothing():
    clean = cpc_file("CFSv2", JUNE_2015, [1, 2, 3], is_total=False, step=1)
    spoilt = clean.copy(deep=True)
    spoilt.fcst.loc[{"lat": slice(-1, -4), "lon": slice(101, 104)}] = -6  # Sumatra and its coast
    spoilt.fcst.loc[{"lat": slice(15, 7), "lon": slice(0, 35)}] = 5  # Africa
    spoilt.fcst.loc[{"lat": 0, "lon": 200}] = 9.999e20
    spoilt.fcst[2] = 0
    for one, other in zip(*(read(each)[0].values() for each in (clean, spoilt)), strict=True):
        np.testing.assert_allclose(other[0], [*one[0, :2], np.nan], atol=1e-3)
    assert one[0, 0] == pytest.approx(0.5)


def test_the_mask_keeps_the_observed_indices(ersst):
    sst = tw.read(ersst, years="1991-2020", box=(-22, 22, 0, 360)).sst.drop_attrs()
    found = read(sst.rename(time="init").expand_dims(lead=[0]))[0]
    official = tw.data.indices(sst, base="1991-2020")
    for series in found.values():
        anomalies = tw.prepare.anomalies(series.isel(lead=0), "1991-2020")
        assert float(xr.corr(anomalies, official[series.attrs["index"]])) > 0.99


def test_a_corrupt_member_is_left_out():
    forecasts = indices(JUNES, "CESM1", members=5) + xr.DataArray([-0.2, -0.1, 0.1, 0.2, 0], dims="member")
    forecasts.nino34[-1, :, -1] = [1.5, 9]
    found, notes = read(forecasts)
    np.testing.assert_allclose(found.popitem()[1], 0.5)
    assert "left out as corrupt (1 in all)" in notes


def test_later_starts_change_no_earlier_value():
    forecasts = c3s_file(JUNES, 1)
    changed = forecasts.copy(deep=True)
    changed.sst[:, -1] += 3
    changed.sst[:, -1, :, 4, :6] = np.nan
    for one, other in zip(*(read(each)[0].values() for each in (forecasts, changed)), strict=True):
        np.testing.assert_allclose(one[:-1], other[:-1], atol=1e-10)


def test_cpcs_index_plume_keeps_only_its_forecasts():
    values = np.full((41, 5, 1, 1, 1), -9999.0)
    values[:, 1], values[40, 0] = 0.3, 0.2
    values[:40, 2:4, 0, 0, 0] = np.linspace(0, 2, 40)[:, None] + [0, 1]
    time = ("time", [0, 31, 59, 90, 120], {"units": "days since 2021-01-01, 00:00:00"})
    xr.Dataset({"anom": (("ens", "time", "lev", "lat", "lon"), values)}, {"time": time}).to_netcdf(
        "rnino34Mon.nc"
    )
    series = read("rnino34Mon.nc")[0]["NCEP CFSv2: rnino34"]
    assert starts_of(series) == [timeline.month_of(2021, 3)]
    np.testing.assert_allclose(series, [[1, 2]])


def test_a_lagged_ensemble_in_grib_has_its_nominal_start(real):
    eccodes = pytest.importorskip("eccodes")
    with (
        (real.parent / "guidance/native/forecast_monthly_ukmo.grib").open("rb") as air,
        Path("a.grib").open("wb") as sea,
    ):
        while message := eccodes.codes_grib_new_from_file(air):
            eccodes.codes_set(message, "indicatorOfParameter", 34)
            for key, degrees in {
                "latitudeOfFirst": 5,
                "latitudeOfLast": -5,
                "longitudeOfFirst": 190,
                "longitudeOfLast": 240,
            }.items():
                eccodes.codes_set(message, f"{key}GridPointInDegrees", degrees)
            eccodes.codes_set_key_vals(message, "iDirectionIncrement=5000,jDirectionIncrement=2000")
            eccodes.codes_set_values(
                message, np.full(66, 300.15 + eccodes.codes_get(message, "forecastMonth"))
            )
            eccodes.codes_write(message, sea)
            eccodes.codes_release(message)
    series = read("a.grib")[0]["UKMO system 14: nino34"]
    assert [timeline.iso(start) for start in starts_of(series)] == ["2016-01", "2016-02"]
    np.testing.assert_allclose(series, [[28, 29, 30]] * 2, atol=1e-3)


def test_seasonal_means_in_cpt_and_what_read_gives():
    coords = {"S": timeline.first_days(JUNES), "L": ("L", [2.5], {"pointwidth": 3.0, "units": "months"})}
    forecasts = (sst_map(1, 0.5) + 27).expand_dims(S=5, L=1).assign_coords(coords).rename("sst")
    tw.data.write(tw.read(forecasts), "cfsv2_sst_hcst_Junic_7-9_2011-2015.tsv")
    series = read("cfsv2_sst_hcst_Junic_7-9_2011-2015.tsv")[0]["NCEP CFSv2: nino34"]
    assert (starts_of(series), series.period) == (JUNES.tolist(), 3)
    np.testing.assert_allclose(series, [[np.nan, 28]] * 5, atol=1e-3)
    monthly = indices(JUNE_2015 + np.arange(4), "") + xr.DataArray(
        np.arange(8).reshape(4, 2), dims=["init", "lead"]
    )
    xr.testing.assert_equal(*(read(each)[0].popitem()[1] for each in (monthly, tw.read(monthly))))


def test_a_hindcast_of_our_own_is_guidance(sample):
    past = tw.hindcast("persistence", sample, "dmi", start="2024-01", leads=[0, 1])
    series = read(past)[0].popitem()[1]
    assert (series.attrs["index"], series.period) == ("dmi", 3)
    np.testing.assert_allclose(series, past.forecast[0])


def test_a_folder_of_yearly_files_gives_one_series_for_each_model(tmp_path):
    for model, start, variable in [
        *(("NCAR_CCSM4", start, "tmpsfc") for start in JUNES[-2:]),
        ("NMME", JUNE_2015, "tmpsfc"),
        ("CFSv2", JUNE_2015, "prate"),
    ]:
        path = tmp_path / "jun2015ic" / model / cpc_name(model, start, variable)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(classic_bytes(cpc_file(model, start, [1], variable=variable)))
    found, notes = read("nino34=jun2015ic")
    assert {name: starts_of(series) for name, series in found.items()} == {
        "NCAR CCSM4: nino34": JUNES[-2:].tolist()
    }
    assert "NMME mean in NMME.tmpsfc.201506.ENSMEAN.fcst.nc is left out" in notes
    assert "left out (CFSv2.prate" in notes


def test_tables_are_named_joined_and_converted():
    found, notes = read(
        table("mine_hindcasts_2011-2014.csv", JUNES[:-1], 300.15), table("mine Jun2015.csv", JUNES[-1:], 27)
    )
    np.testing.assert_allclose(found["mine: nino34"], [[27, 28]] * 5, atol=1e-9)
    assert "three-month means" in notes
    plain = table("a.csv", JUNES, header="init,lead,forecast")
    assert "taken as Niño 3.4" in read(plain)[1]
    assert list(read("seas5=IOD=a.csv")[0]) == ["ECMWF SEAS5: dmi"]


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("NCEP-CFSv2", "NCEP CFSv2"),
        ("GEM5.2_NEMO.tmpsfc.202610.ENSMEAN.fcst", "ECCC GEM5.2-NEMO"),
        ("NASA_GEOS5v2", "NASA GEOS-S2S"),
        ("ecmwf_s51_sst_hindcast_1993-2016", "ECMWF SEAS5"),
        ("UKMO GloSea6 Niño 3.4 forecasts, October 2026", "UKMO GloSea6"),
        ("model2_forecast_2026-10 (1)", "model2"),
        ("CESM_fc_dmi", "CESM"),
    ],
)
def test_next_months_file_gives_the_same_name(label, name):
    assert names.name_from([label]) == names.name_from([name]) == name


def test_of_two_sources_of_a_model_the_first_with_hindcasts_wins():
    long, short = indices(JUNES, "NCEP CFSv2", 1), table("cfsv2.csv", [JUNE_2015 + 6], 2)
    found, notes = read(short, long)
    assert found["NCEP CFSv2: nino34"].source == "memory"
    assert "NCEP CFSv2 in cfsv2.csv is left out" in notes
    assert read(long, short, start=JUNE_2015 + 6)[0]["NCEP CFSv2: nino34"].source == "cfsv2.csv"
    assert read(table("cfsv2.csv", JUNES), long)[0]["NCEP CFSv2: nino34"].source == "cfsv2.csv"
    models = [indices(JUNES, title) for title in ("Multi-model mean", "CanESM5", "GEM5.2-NEMO", "CanSIPS")]
    assert list(read(*models)[0]) == ["ECCC CanESM5: nino34", "ECCC GEM5.2-NEMO: nino34"]


def test_the_plume_gives_its_dynamical_models_alone(tmp_path):
    kinds = {
        "ECMWF": "Dynamical",
        "JMA": "Dynamical",
        "CS-IRI-MM": "Dynamical",
        "CPC CA": "Statistical",
        "CPC CONSOL": "CPC",
    }
    models = [{"model": name, "type": kind, "data": [0.5] * 9} for name, kind in kinds.items()]
    years = [{"year": year, "months": [{"month": 5, "models": models}]} for year in range(2010, 2016)]
    (tmp_path / "plume.json").write_text(json.dumps({"years": years}))
    assert list(read("plume.json", indices(JUNES, "SEAS5"))[0]) == ["JMA: nino34", "ECMWF SEAS5: nino34"]
    assert list(read("ecmwf=plume.json")[0]) == ["ECMWF: nino34"]


def test_the_centres_own_files(real):
    path = real.parent / "guidance/dwd.nc"
    found = read(path, real.parent / "operational/nmme", real.parent / "operational/cesm")[0]
    assert (len(found), found["CESM: dmi"].shape) == (10, (552, 12))
    np.testing.assert_allclose(found["DWD GCFS2.1: dmi"], xr.load_dataset(path).dmi.mean("member"))
    for other in (real.parent / "guidance/native").glob("*.nc"):
        with pytest.raises(tw.InputError, match=rf"{other.name}: .* only (fcst|prec) \(.*tmpsfc at CPC"):
            read(other)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.nc", "absent.nc does not exist"),
        ("odds.csv", "odds.csv: it holds probabilities alone"),
        (
            indices(JUNES, "") * xr.DataArray([-100, 10], dims="lead"),
            "from -50 to 5. Give either anomalies or totals",
        ),
        ("dmi=mine.csv", "no forecasts of dmi, only of nino34"),
        (indices(JUNES, "").rename(nino34="precip"), "only precip"),
        (indices(JUNES, "", np.nan), "all its forecasts are missing"),
        (c3s_file(JUNES, 1).sel(latitude=slice(20, 10)), "Give SST from 20°S to 20°N"),
        (pd.DataFrame(), "A DataFrame is not a source"),
        ("c3s:ecmwf", "c3s:ecmwf/51"),
    ],
)
def test_what_cannot_guide_says_why(source, message, tmp_path):
    (tmp_path / "odds.csv").write_text("init,lead,below,above\n2015-03,0,10,60\n")
    table("mine.csv", JUNES)
    with pytest.raises(tw.InputError, match=message):
        read(source)


def test_two_spellings_in_a_table_are_one_model():
    Path("a.csv").write_text(
        "init,lead,model,nino34\n2014-06,0,CFSv2,1\n2015-06,0,NCEP-CFSv2,2\n2015-06,0,B,3"
    )
    assert {name: len(series) for name, series in read("a.csv")[0].items()} == {
        "NCEP CFSv2: nino34": 2,
        "B: nino34": 1,
    }


def test_results_and_guidance_in_one_folder_stay_apart(tmp_path):
    (tmp_path / "saved").mkdir()
    table("saved/mine.csv", JUNES)
    destinations.write_folder("result", "<p>", {"ours.csv": lambda path: table(str(path), JUNES, 1)})
    assert list(read(".")[0]) == ["mine: nino34"]
    with pytest.raises(tw.InputError, match="being read"):
        destinations.check_file("saved/mine.csv", ["mine=dmi=."])


def test_forecasts_given_as_data_name_the_option():
    cpc_file("CFSv2", JUNE_2015, [1, 1, 1]).to_netcdf("cpc.nc")
    indices(JUNE_2015 + np.arange(4), "").to_netcdf("index.nc")
    for source in ("cpc.nc", "index.nc", tw.read("index.nc"), table("mine.csv", JUNES), "nmme"):
        with pytest.raises(tw.InputError, match=r"holds forecasts.*--guidance"):
            as_inputs(["sample", source])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "2026033100_indices_month_202604_202703.csv",
            "INDEX,APR,MAI\nNino3.4,0.5,0.9\nPNA,1,1\n",
            "ECCC CanSIPS: nino34",
        ),
        (
            "SINTEX_DMI.csv",
            "time,Obs,Mean,F2,N1K1,N3K2hiV\n2026-02-15,0.1,,,,\n2026-03-15,0.2,0.2,0.2,0.2,0.2\n"
            "2026-04-15,,0.5,0.5,0.4,0.6\n2026-05-15,,0.9,0.9,0.7,1.1\n",
            "JAMSTEC SINTEX-F: dmi",
        ),
        (
            "sstOutlooks.rnino34.json",
            json.dumps({"data": {"mean": {"Mar 2026": "NaN", "Apr 2026": 0.5, "May 2026": "0.9"}}}),
            "BoM ACCESS-S: rnino34",
        ),
    ],
)
def test_a_centres_single_issue(name, text, expected):
    Path(name).write_text(text)
    ((key, series),) = read(name)[0].items()
    assert (key, starts_of(series), series.period) == (expected, [timeline.month_of(2026, 4)], 1)
    np.testing.assert_allclose(series, [[0.5, 0.9]])
