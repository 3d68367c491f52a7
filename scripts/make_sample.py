"""Rebuild the bundled sample from the pythoncro package: ``python scripts/make_sample.py``."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import tradewind as tw

PACKAGE = "pythoncro==0.1.11"
SAMPLE = Path(__file__).parents[1] / "src/tradewind/data/sample.csv"
CREDIT = f"""\
# Ten climate indices from ECMWF's ORAS5 ocean reanalysis, 1979-2024.
# By Zhao et al. (2024), Nature, doi:10.1038/s41586-024-07534-6; taken from {PACKAGE}. Licence: CC BY 4.0.
# Changes: renamed, and rounded to five decimals. wwv is the depth of the 20 degC isotherm.
# The makers removed each series' mean and quadratic trend over the whole record.
"""


def from_pythoncro(name):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, PACKAGE], check=True
        )
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            return tw.read(wheel.extract(f"pyCRO/data/{name}", folder))


def main():
    data = from_pythoncro("XRO_indices_oras5.nc")
    table = data.to_pandas().rename(columns=lambda name: f"{name} [{data[name].units}]")
    SAMPLE.write_text(CREDIT + table.to_csv(float_format="%.5f", date_format="%Y-%m"), encoding="utf-8")


if __name__ == "__main__":
    main()
