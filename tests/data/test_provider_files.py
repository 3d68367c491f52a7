"""The providers' own files, against values in their text."""

import shutil

import numpy as np
import pytest
import xarray as xr

import tradewind as tw

# The series, a month and its value, and the last month.
EXPECTED = {
    "compiled/nino_ml.csv": ("olr", "1974-06", 17.3, "2026-05"),
    "compiled/wwv_monthly.csv": ("wwv", "1980-01", 0.812, "2026-06"),
    "cpc/RONI.ascii.txt": ("roni", "1950-01", -1.19, "2026-06"),
    "cpc/Rnino34.ascii.txt": ("rnino34", "1949-12", -1.58, "2026-03"),
    "cpc/detrend.nino34.ascii.txt": ("nino34", "1950-01", -1.62, "2023-09"),
    "cpc/ersst5.nino.mth.91-20.ascii": ("nino34", "1950-01", -1.99, "2026-06"),
    "cpc/heat_content_index.txt": ("heat_content", "1979-01", 0.56, "2017-02"),
    "cpc/oni.ascii.txt": ("oni", "1950-01", -1.32, "2026-06"),
    "cpc/rel_wksst9120.txt": ("rnino34", "2026-07", 1.325, "2026-07"),
    "cpc/soi": ("soi", "1951-01", 2.5, "2026-06"),
    "cpc/sstoi.indices": ("nino4", "1982-01", -0.21, "2025-01"),
    "cpc/vintages/oni.ascii.2025-02.txt": ("oni", "2024-11", -0.37, "2024-12"),
    "cpc/wpac850.rebuilt": ("u850_w", "1979-01", -3.4, "2026-02"),
    "knmi/iersst_nino3.4a_rel.dat": ("rnino34", "2020-02", -0.170187, "2020-02"),
    "ncei/ersst.v5.pdo.dat": ("pdo", "1854-01", 0.11, "2026-03"),
    "pmel/wwv.2021-02.dat": ("wwv", "2020-10", -0.3032140e14, "2021-01"),
    "psl/dmi.had.long.data": ("dmi", "1870-02", -0.337, "2026-05"),
    "psl/meiv2.data": ("mei", "1979-01", 0.46, "2026-06"),
    "psl/nina1.anom.data": ("nino12", "1950-01", -1.55, "2026-01"),
    "psl/nina34.anom.data": ("nino34", "2026-02", -0.34, "2026-02"),
    "psl/nino34.long.anom.csv": ("nino34", "1870-02", -1.2, "2025-08"),
    "psl/oni.data": ("oni", "1950-01", -1.53, "2025-09"),
    "psl/pdo.data": ("pdo", "1948-01", -0.11, "2022-06"),
    "psl/tna.data": ("tna", "1948-01", 0.16, "2024-08"),
    "psl/tsa.data": ("tsa", "1948-01", -0.22, "2024-08"),
}


@pytest.mark.parametrize("file", EXPECTED)
def test_files_are_recognised_by_content(real, tmp_path, file):
    name, month, value, last = EXPECTED[file]
    series = tw.read(shutil.copy(real / file, tmp_path / "download"))[name].dropna("time")
    assert series.sel(time=month).item() == pytest.approx(value)
    assert str(series.time.values[-1]).startswith(last)
    assert series.window == {"oni": 3, "roni": 3, "mei": 2}.get(name, 1)


def test_every_file_holds_only_anomalies(real):
    paths = [path for path in real.glob("*/**/*") if path.is_file()]
    assert len(paths) > 35
    for path in paths:
        for name, series in tw.read(path).items():
            assert not name.endswith("_total"), path
            assert np.abs(series).max() < 8 * series.std(), (path, name)


@pytest.mark.parametrize(
    ("first", "second", "name", "tolerance"),
    [
        ("cpc/wksst9120.for", "cpc/sstoi.indices", "nino34", 0.06),
        ("cpc/wksst9120.for", "cpc/sstoi.indices", "nino4", 0.06),
        ("cpc/soi", "psl/soi.data", "soi", 0.01),
        ("cpc/vintages/oni_table_1dp.1950-2023.txt", "cpc/vintages/oni.ascii.2025-02.txt", "oni", 0.04),
        ("psl/nino34.long.anom.headerless.data", "psl/nino34.long.anom.csv", "nino34", 0.02),
        ("cpc/wpac850.rebuilt", "compiled/nino_ml.csv", "u850_w", 0.3),
        ("pmel/wwv.2026-08.excerpt.dat", "compiled/nino_ml.csv", "wwv", 1e10),
    ],
)
def test_one_index_in_two_layouts_agrees(real, first, second, name, tolerance):
    difference = tw.read(real / first)[name] - tw.read(real / second)[name]
    assert difference.count() >= 24
    assert np.sqrt((difference**2).mean()) < tolerance


def test_the_sample_is_the_published_one(real, sample):
    xr.testing.assert_allclose(sample, tw.read(real / "xro/XRO_indices_oras5.nc"), atol=1e-5)
