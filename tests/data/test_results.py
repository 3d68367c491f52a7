from pathlib import Path

import pytest

import tradewind as tw

ROOT = Path(__file__).parents[2]


def test_a_result_stored_in_format_one_still_opens(sample):
    skill = tw.verify(ROOT / "tests/stored/hindcast-1.nc", sample)
    error = (
        sample.nino34.sel(time="2022-12").item() - sample.nino34.sel(time=slice("2023-01", "2023-03")).mean()
    )
    assert skill.bias.sel(model="persistence", lead=0) == pytest.approx(float(error))
