import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind.zebiak_cane import (
    BlowUpError,
    background,
)

STORED = Path(__file__).parents[1] / "stored"
INDICES = ["nino3", "h_west", "h_east", "u_central"]


@pytest.mark.parametrize(("members", "noise", "years"), [(1, False, 0.25), (1, True, 11), (18, True, 1.5)])
def test_a_restarted_run_equals_an_unbroken_one(tmp_path, members, noise, years):
    options = {"members": members, "noise": noise, "drag": 0.9, "seed": 3}
    first = tw.simulate(years, out=tmp_path / "first.nc", **options)
    joined = xr.concat([first[INDICES], tw.simulate(3, restart=tmp_path / "first.nc")[INDICES]], "time")
    xr.testing.assert_equal(joined, tw.simulate(years + 3, **options)[INDICES])


def test_a_run_stored_in_format_one_goes_on():
    stored = tw.simulate(1, restart=STORED / "run-1.nc").nino3
    whole = tw.simulate(2, noise=True, drag=0.85).nino3[-36:]
    np.testing.assert_allclose(stored[:3], whole[:3], atol=1e-3)
    np.testing.assert_allclose(
        stored, whole, atol=0.02
    )  # another compiler may tip one of the model's switches


def test_a_blow_up_names_the_step_and_the_cause_and_spares_the_earlier_file(tmp_path):
    (tmp_path / "run.nc").write_text("earlier")
    with pytest.raises(BlowUpError, match=r"Member 1 blew up at step \d+ .*sub-steps.*drag=300"):
        tw.simulate(5, drag=[1, 300], out=tmp_path / "run.nc")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_members_that_stick_are_reported(command, tmp_path):
    result = command(
        "simulate",
        "--years",
        40,
        "--set",
        "ocean-damping=30,3",
        "--set",
        "warm_subsurface=60",
        "--out",
        tmp_path / "run.nc",
    )
    assert "1 of 2 members stuck warm: 1." in result.err
    assert xr.load_dataset(tmp_path / "run.nc").stuck.values.tolist() == [0, 1]


def test_output_is_a_valid_input_to_hindcast(command, tmp_path):
    assert (
        command(
            "simulate", "--years", 50, "--drag", 0.85, "--noise", "--members", 2, "--out", tmp_path / "run.nc"
        ).status
        == 0
    )
    run = xr.load_dataset(tmp_path / "run.nc")
    assert (run.nino3.dims, run.sizes["time"], run.step[0]) == (("time", "member"), 1801, 0)
    assert tw.read(run).nino3.isel(member=1, time=0) == pytest.approx(
        float(run.nino3[2:5, 1].mean())
    )  # February
    options = ["--target", "nino3", "--start", "0030-01", "--model", "oscillator", "--out", tmp_path]
    assert "the first is used" in command("hindcast", "--data", tmp_path / "run.nc", *options).err
    assert pd.read_csv(tmp_path / "skill.csv").correlation[6] > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"years": 10**6}, "100,000 years"),
        ({"members": 10**6}, "16,384 members"),
        ({"draft": 1}, "not a setting"),
        ({"drag": -1}, "drag is -1"),
        ({"fields": ["rain"]}, "not a field"),
        ({"background": __file__}, "could not be opened"),
        ({"background": background.load().drop_vars("upwelling")}, "lacks upwelling"),
        ({"background": background.load().isel(lat=slice(20))}, "30 values of lat"),
        ({"restart": STORED / "hindcast-1.nc"}, "no saved state"),
        ({"restart": STORED / "run-1.nc", "members": 2}, "keeps its own members"),
    ],
)
def test_impossible_runs_say_why(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.simulate(**{"years": 1} | options)


def test_a_run_is_not_written_over_its_own_restart(tmp_path):
    run = shutil.copy(STORED / "run-1.nc", tmp_path)
    with pytest.raises(tw.InputError, match="file being read"):
        tw.simulate(1, restart=run, out=run)
