"""The precursors' series, against other implementations' values and plain formulas."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.sparse.csgraph import connected_components
from synthetic import check_field, on_the_papers_nodes, weather

import tradewind as tw
from tradewind.precursors import entropy, entropy_tests, links, percolation
from tradewind.precursors.series import clusters, link_strength, nodes
from tradewind.precursors.series.record import NodeRecord
from tradewind.precursors.series.sample_entropy import Pieces, match_counts


@pytest.fixture(scope="module")
def field():
    return check_field()


@pytest.fixture(scope="module")
def flat(field):
    return xr.DataArray(field.values.reshape(730, -1), {"time": field.time, "node": range(207)}, name="air")


def buoys(days=2600, start="1991-01-01", step="D"):
    names = [f"{lat}{lon}w" for lat in ("2s", "0n", "5n") for lon in (170, 155, 140, 125)]
    cycle = 27 + np.sin(np.arange(days) * 2 * np.pi / 365.25)[:, None]
    return pd.DataFrame(
        cycle + weather(days, 12), pd.date_range(start, periods=days, freq=step, name="date"), names
    )


def reanalysis(first, last, spacing=2.5):
    time = pd.date_range(first, last)
    lat, lon = np.arange(35, -36, -spacing), np.arange(110, 296, spacing)
    values = 295 + weather(len(time), len(lat), len(lon)).astype("f4")
    return xr.DataArray(values, {"time": time, "lat": lat, "lon": lon}, name="air", attrs={"units": "degK"})


def test_the_check_field(field):
    assert field.values.ravel()[[0, -1]] == pytest.approx([-0.66495631, 0.11661822], abs=1e-8)


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("pearson", [3.32783712, 3.32119907, 3.31298916]),
        ("covariance", [3.35839711, 3.35160952, 3.33966393]),
        ("azimuth", [3.35963037, 3.34924669, 3.33726097]),
    ],
)
def test_link_strength_equals_other_implementations(field, scaling, expected):
    found = links(field, anomalies=True, every=5, scaling=scaling).link_strength
    assert found.values[[0, 2, -1]] == pytest.approx(expected, abs=1e-8)
    assert str(found.time.values[-1])[:10] == "2002-12-31"


@pytest.mark.parametrize("every", [7, 10, 60, 100])
def test_link_attributes_equal_their_formulas(every):
    table = buoys(400)
    found = links(table, anomalies=True, window=60, lags=45, every=every, basin=["0n155w"]).isel(time=-1)
    past, attributes = table[: str(found.time.values)], []
    for name in table.columns.drop("0n155w"):
        x, y = past["0n155w"], past[name]
        c = np.array([x.shift(max(lag, 0))[-60:].corr(y.shift(max(-lag, 0))[-60:]) for lag in range(-45, 46)])
        size = np.abs(c)
        weights = (
            (size.max() - size.mean()) / size.std(),
            (c.max() - c.mean()) / c.std(),
            (c.mean() - c.min()) / c.std(),
        )
        attributes.append([*weights, c.argmax() - 45, c.argmin() - 45, c.max(), c.min(), c.mean(), c.std()])
    assert found.to_dataarray().values == pytest.approx(np.mean(attributes, axis=0), abs=1e-9)


def test_coupled_nodes_stand_above_their_surrogates_and_independent_ones_do_not():
    alone = weather(1500, 207)
    coupled = alone + 2 * weather(1500, 1, seed=1)
    gains = [
        (lambda s: float((s.link_strength - s.uncoupled_link_strength).mean()))(
            links(on_the_papers_nodes(values), anomalies=True, every=100, surrogate=True)
        )
        for values in (alone, coupled)
    ]
    assert abs(gains[0]) < 0.06
    assert gains[1] > 1


@pytest.mark.parametrize(
    ("days", "setting", "matches", "value"),
    [
        (slice(365), (30, 30, 8, 11), [2077, 19710], 2.25020158),
        (slice(365, None), (30, 30, 8, 11), [1862, 19934], 2.37077564),
        (slice(365), (60, 15, 9, 19), [4109, 17594], 1.45437824),
    ],
)
def test_entropy_equals_the_authors(flat, days, setting, matches, value):
    m, p, gamma, count = setting
    year = flat[days, :22]
    assert match_counts(year.values, Pieces(m, p, count), [gamma])[:, -1, 0].tolist() == matches
    assert (
        match_counts(year.values, Pieces(m, p, count + (m == 60)), range(1, 20))[
            :, count - 1, gamma - 1
        ].tolist()
        == matches
    )
    found = entropy(year, anomalies=True, m=m, p=p, gamma=gamma, length=m + count * p)
    assert found.entropy.item() == pytest.approx(value, abs=1e-8)


def test_standardised_anomalies_follow_the_authors_recipe():
    raw = on_the_papers_nodes(20 + weather(8 * 365, 207))
    years = raw.values.reshape(8, 365, -1)
    expected = [(years[y] - years[: max(y + 1, 5)].mean(0)) / years[: max(y + 1, 5)].std(0) for y in range(8)]
    everything = nodes.at_nodes(raw, nodes.NodeLayout(nodes.GLOBE, None), [])
    found = NodeRecord.of(everything, is_gridded=True).anomalies(5, standardise=True)
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-8)


def test_percolation_check_values(flat):
    weights = clusters.link_weights(flat.values[:52])
    sizes, jump = clusters.percolate(weights, 0.7)
    assert (np.triu(weights > 0.7, 1).sum(), *np.bincount(sizes)[1:4], sizes.max(), jump) == (
        136,
        108,
        6,
        1,
        84,
        13,
    )
    below, above = (clusters.percolate(weights, 0.708608 + shift)[0].max() for shift in (1e-6, -1e-6))
    assert (below, above) == (64, 77)
    found = percolation(flat[:52], threshold=0.7, window=52, sample=1, detrend=False)
    assert [207 * found[name].item() for name in ("c2", "giant", "largest_jump")] == pytest.approx(
        [12, 84, 13]
    )


def test_clusters_equal_scipys_and_a_random_graph_peaks_where_theory_says():
    weights = np.random.default_rng(0).random((3000, 3000), dtype=np.float32)
    weights = np.triu(weights, 1) + np.triu(weights, 1).T
    for degree in (0.5, 1.5):
        threshold = 1 - degree / 3000
        sizes = clusters.percolate(weights, threshold)[0]
        assert sorted(sizes) == sorted(np.bincount(connected_components(weights > threshold)[1]))
        assert 2 * (sizes == 2).sum() / 3000 == pytest.approx(degree * np.exp(-2 * degree), abs=0.025)


def test_lagged_weights_find_a_delayed_copy():
    values = weather(500, 3, memory=0.2)
    values[20:, 2] = values[:-20, 0]
    assert clusters.link_weights(values[100:])[0, 2] < 0.2
    assert clusters.link_weights(values[100:], 30)[[0, 2], [2, 0]] == pytest.approx(1, abs=1e-5)
    assert len(nodes.even_globe()) == 726


def test_attributes_of_known_graphs():
    ring = (np.eye(8) + np.roll(np.eye(8), 1, 0) + np.roll(np.eye(8), -1, 0)).astype("f4")
    assert clusters.algebraic_connectivity(ring, 0.5) == pytest.approx(2 - 2 * np.cos(np.pi / 4))
    assert clusters.algebraic_connectivity(np.eye(8, dtype="f4"), 0.5) == 0
    linked = np.eye(5, dtype=bool)
    for one, other in ((0, 2), (0, 3), (0, 4), (2, 3), (1, 4)):
        linked[one, other] = linked[other, one] = True
    assert clusters.cross_clustering(linked, 2) == pytest.approx((1 / 3 + 0) / 2)
    star = np.eye(4, dtype=bool)
    star[0] = star[:, 0] = True  # degrees 3, 1, 1, 1 from west to east
    assert clusters.zonal_skewness(star, np.arange(4.0)) == pytest.approx(1 / (4 / 3) ** 1.5)


def test_the_buoys_give_the_reference_values(real):
    air = xr.load_dataset(real.parent / "daily/tao_daily_1980_1998.nc").air.sel(time=slice("1992", "1997"))
    air = air.convert_calendar("noleap")
    air = air.isel(station=air.notnull().mean("time") >= 0.8)
    day = np.arange(len(air))
    design = np.column_stack(
        [day * 0 + 1, *(f(2 * np.pi * k * day / 365) for k in (1, 2) for f in (np.cos, np.sin))]
    )
    for column in air.values.T:
        is_valid = np.isfinite(column)
        column -= design @ np.linalg.lstsq(design[is_valid], column[is_valid])[0]
        column[:] = np.interp(day, day[is_valid], column[is_valid])
    strength = links(air, anomalies=True, every=5).link_strength
    assert strength.values[33::73] == pytest.approx(
        [2.561743, 2.575100, 1.706710, 2.613049, 1.436131], abs=1e-6
    )
    scaled = (air / air.std("time")).rename("air")
    assert entropy(scaled, anomalies=True).entropy.values[::12] == pytest.approx(
        [0.690, 1.058, 0.790, 0.444, 1.297, 0.604], abs=6e-4
    )
    central = scaled.values[:, (abs(air.lat) <= 5) & (air.lon >= 190) & (air.lon <= 240)].reshape(6, 365, 15)
    assert np.transpose(
        [match_counts(year, Pieces(30, 30, 11), [8])[:, -1, 0] for year in central]
    ).tolist() == [
        [4402, 3337, 4549, 5994, 2560, 5057],
        [8775, 9613, 10023, 9345, 9361, 9249],
    ]


def _kinds():
    gappy = buoys()
    gappy.iloc[1900:2030, 4] = gappy.iloc[:700, 7] = gappy.iloc[2190:2215, 5] = np.nan
    weekly = reanalysis("1990-01-03", "1997-12-31", 5)[::7]
    return {"stations": gappy, "daily": reanalysis("1991-01-01", "1997-12-31", 5), "weekly": weekly}


@pytest.mark.parametrize("kind", ["stations", "daily", "weekly"])
@pytest.mark.parametrize("precursor", [links, entropy, percolation])
def test_no_value_changes_with_later_data_and_a_saved_series_extends(precursor, kind, tmp_path):
    data, options = _kinds()[kind], {"surrogate": True} if precursor is entropy else {}
    early, late = data.loc[:"1997-01-10"], data.loc["1997-01-01":]
    whole = precursor(data, **options)
    for name, new in (("s.nc", late), ("s.csv", data)):
        first = precursor(early, out=tmp_path / name, **options)
        assert first.sizes["time"] < whole.sizes["time"]
        xr.testing.assert_allclose(first, whole.sel(time=first.time), atol=1e-9)
        extended = precursor(new, out=tmp_path / name, extend=True, **options)
        xr.testing.assert_allclose(extended, whole, atol=1e-4)
        again = precursor(new, out=tmp_path / name, extend=True, **options)
        xr.testing.assert_allclose(again, extended)
    monthly = tw.read(tmp_path / "s.nc")[next(iter(whole))]
    assert monthly.notnull().all()
    assert float(monthly.mean()) == pytest.approx(float(whole[next(iter(whole))].mean()), abs=0.02)


def test_an_extension_computes_only_new_windows_and_refuses_what_does_not_fit(tmp_path, monkeypatch):
    data, out = buoys(), tmp_path / "s.nc"
    links(data[:2000], out=out)
    links(data[:2000], out=out.with_suffix(".csv"))
    saved = out.read_bytes()
    for new, options, cause in (
        (data[2100:], {}, "dates between"),
        (data + 1, {}, "never spliced"),
        (data[2000:] + 8, {}, "jump away"),
        (data, {"lags": 100}, "lags = 200"),
        (data.iloc[:, 1:], {}, "other nodes"),
        (data, {"lags": 100, "out": out.with_suffix(".csv")}, "last row"),
    ):
        with pytest.raises(tw.InputError, match=cause):
            links(new, extend=True, **{"out": out} | options)
    assert out.read_bytes() == saved
    sizes, original = [], link_strength.link_means
    monkeypatch.setattr(
        link_strength, "link_means", lambda *given: sizes.append(len(given[2])) or original(*given)
    )
    links(data[2000:2030], out=out, extend=True)
    assert sizes == [4]


def test_tables_of_stations_in_any_layout_agree(tmp_path):
    wide = buoys(800).round(3)
    wide.to_csv(tmp_path / "wide.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    long = wide.melt(ignore_index=False, var_name="station", value_name="air").sample(frac=1, random_state=0)
    long.to_csv(tmp_path / "named.csv")
    places = np.array(
        [({"2s": -2, "0n": 0, "5n": 5}[name[:2]], 360 - int(name[2:-1])) for name in long.station]
    )
    long.assign(Latitude=places[:, 0], Longitude=places[:, 1] - 360).to_csv(tmp_path / "placed.csv")
    for name in ("wide", "named", "placed"):
        xr.testing.assert_allclose(links(tmp_path / f"{name}.csv"), links(wide))


def _as_ncep(field, path):
    hours = (field.time.values - np.datetime64("1800-01-01")) / np.timedelta64(1, "h")
    dataset = field.assign_coords(
        time=("time", hours, {"units": "hours since 1800-01-01 00:00:0.0"})
    ).to_dataset()
    dataset["time_bnds"] = (("time", "nbnds"), np.column_stack([hours, hours + 24]))
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.to_netcdf(path, unlimited_dims=["time"])


def _as_era5(field, path):
    field = (
        field.rename("t").rename(time="valid_time", lat="latitude", lon="longitude").assign_attrs(units="K")
    )
    field = field.assign_coords(number=0, expver=("valid_time", ["0001"] * len(field)))
    field = field.assign_coords(longitude=(field.longitude + 180) % 360 - 180).sortby("longitude")
    seconds = {"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian"}
    field.expand_dims(pressure_level=[1000.0], axis=1).to_netcdf(path, encoding={"valid_time": seconds})


def test_the_reanalyses_own_layouts(tmp_path, command):
    air = reanalysis("1948-01-01", "1950-01-20")
    for year, part in air.groupby("time.year"):
        _as_ncep(part, tmp_path / f"psl/ncep.reanalysis.dailyavgs/surface/air.sig995.{year}.nc")
    _as_era5(air, tmp_path / "era5.nc")
    noleap = air.convert_calendar("noleap").astype(float)
    means = (
        noleap.rolling(lat=3, lon=3, center=True)
        .mean()
        .sel(lat=np.arange(30, -31, -7.5), lon=np.arange(120, 286, 7.5))
    )
    expected = links(means).link_strength
    assert str(expected.time.values[0])[:10] == "1949-12-31"
    run = command(
        "precursors",
        "links",
        "--data",
        "ncep-daily",
        "--years",
        "1948-1950",
        "--mirror",
        tmp_path,
        "--out",
        tmp_path / "s.csv",
    )
    assert run.status == 0
    assert pd.read_csv(tmp_path / "s.csv").link_strength.values == pytest.approx(expected.values, abs=1e-5)
    assert links(tmp_path / "era5.nc").link_strength.values == pytest.approx(expected.values, abs=1e-5)
    central = links(noleap.sel(lat=means.lat, lon=means.lon)).link_strength.values
    assert links(tmp_path / "era5.nc", average=False).link_strength.values == pytest.approx(central, abs=1e-5)
    six_hourly = air.resample(time="6h").ffill()
    assert links(six_hourly).link_strength.values == pytest.approx(expected.values[:-1], abs=1e-5)


def test_era5_is_asked_of_the_store_once_when_its_year_is_final(tmp_path, monkeypatch):
    _as_era5(reanalysis("1990-01-01", "1990-12-31", 5), tmp_path / "answer.nc")
    content, asked = (tmp_path / "answer.nc").read_bytes(), []

    class Store(BaseHTTPRequestHandler):
        def answer(self, body):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            asked.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            reply = {
                "location": "/file",
                "content_length": len(content),
                "content_type": "application/x-netcdf",
            }
            self.answer(json.dumps(reply | {"state": "completed"}).encode())

        def do_GET(self):
            self.answer(content if self.path == "/file" else b"{}")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Store) as store:
        threading.Thread(target=store.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("CDSAPI_URL", f"http://127.0.0.1:{store.server_port}")
        monkeypatch.setenv("CDSAPI_KEY", "1:key")
        found = [entropy("era5-daily", years="1990-1990", anomalies=True).entropy.item() for _ in range(2)]
        store.shutdown()
    assert found == [entropy(tmp_path / "answer.nc", anomalies=True).entropy.item()] * 2
    [(path, request)] = asked
    assert path.endswith("reanalysis-era5-pressure-levels")
    assert (request["year"], request["pressure_level"], len(request["month"])) == (["1990"], ["1000"], 12)


def _stuck(field):
    field = field.copy()
    field[400:900, 7, 20] = 290
    return field


@pytest.mark.parametrize("precursor", ["links", "entropy", "percolation"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda field: field.resample(time="MS").mean(), "is monthly"),
        (lambda field: field[:300], "has 300 days"),
        (lambda field: field.where((field.lon != 210) & (field.lon != 205), 290), "is constant"),
        (lambda field: field.sel(lon=slice(110, 200)), "outside the grid"),
        (lambda field: field * np.nan, "nowhere defined"),
    ],
)
def test_bad_input_gets_an_error_and_no_file(precursor, spoil, cause, command, tmp_path):
    spoil(reanalysis("1990-01-01", "1995-12-31", 5)).to_netcdf(tmp_path / "air.nc")
    run = command("precursors", precursor, "--data", tmp_path / "air.nc", "--out", tmp_path / "s.csv")
    assert (run.status, cause in run.err) == (2, True), run.err
    assert not (tmp_path / "s.csv").exists()


@pytest.mark.parametrize("step", [5, 7, 10])
def test_a_mean_of_several_days_is_known_only_when_they_end(step):
    daily = buoys(1200)
    means = daily.rolling(step, center=True).mean().iloc[step // 2 :: step].dropna()
    last_day = means.index[-1] + pd.Timedelta(days=(step - 1) // 2)
    assert links(means, every=step).time.values[-1] >= last_day


def test_a_node_that_sticks_for_a_while_is_named():
    with pytest.raises(tw.InputError, match="0°N 150°W is constant"):
        links(_stuck(reanalysis("1990-01-01", "1995-12-31", 5)), average=False)


def test_the_entropys_tests_tell_good_settings_from_bad(tmp_path):
    from scipy.ndimage import gaussian_filter

    smooth = gaussian_filter(weather(365, 19, 72, memory=0.9), (0, 4, 4), mode="wrap")
    coords = {
        "time": pd.date_range("2001", periods=365),
        "lat": np.arange(-45, 46, 5.0),
        "lon": np.arange(0, 360, 5.0),
    }
    field = xr.DataArray(smooth / smooth.std(), coords, name="t")
    scores = entropy_tests(
        field, anomalies=True, spatial_trials=30, temporal_trials=20, out=tmp_path / "t.csv"
    )
    success = scores.success.sel(length=360)
    assert (success.sel(gamma=6) >= 0.9).all()
    assert (success.sel(gamma=19, test="temporal") < 0.5).all()
    assert len(pd.read_csv(tmp_path / "t.csv")) == 2 * 11 * 19


def test_precursors_of_the_model_are_predictors_like_any_other(tmp_path):
    run = tw.simulate(30, noise=True, drag=0.85, fields=["sst", "thermocline", "u_wind"])
    joint = percolation(run, variable="sst", second_variable="u_wind", every=90, out=tmp_path / "joint.nc")
    assert joint.cross_clustering.std() > 0
    series = [percolation(run)[["c2"]], links(run, own_nodes=True, every=30)[["link_strength"]], entropy(run)]
    past = [tw.hindcast("linear", [run[["nino3"]], *more], "nino3", start="0025-01") for more in ([], series)]
    assert len(json.loads(past[1].attrs["inputs"])) == 4
    assert abs(past[0].forecast - past[1].forecast).max() > 0.01


def test_a_series_stored_in_format_1_still_extends(tmp_path):
    stations, path = buoys(800).iloc[:, [0, 4, 5, 8, 9]].round(2), tmp_path / "links.nc"
    path.write_bytes((Path(__file__).parents[1] / "stored" / "links-1.nc").read_bytes())
    xr.testing.assert_allclose(links(stations[760:], out=path, extend=True), links(stations), atol=1e-4)
