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
    whole, later = tw.simulate(years + 1, **options), tw.simulate(1, restart=tmp_path / "first.nc")
    xr.testing.assert_equal(xr.concat([first[INDICES], later[INDICES]], "time"), whole[INDICES])
    xr.testing.assert_equal(tw.simulate(1, restart=tmp_path / "first.nc", join=True), whole)


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    """Two noisy members, up to the last step of March."""
    path = tmp_path_factory.mktemp("control") / "run.nc"
    tw.simulate(4 + 7 / 36, noise=True, drag=0.85, members=2, out=path).close()
    return path


def distinct(run):
    """For each member, the first that ends exactly as it does."""
    ends = run.nino3.values[-1].tolist()
    return [ends.index(end) for end in ends]


def test_a_sweep_can_share_its_noise_and_keeps_it_at_a_restart(tmp_path):
    options = {"noise": True, "members": 2, "sst_cap": [40, 50]}  # neither cap is reached
    assert distinct(tw.simulate(0.5, **options)) == [0, 1, 2, 3]
    assert distinct(tw.simulate(0.5, **options, share_noise=True, out=tmp_path / "run.nc")) == [0, 1, 0, 1]
    assert distinct(tw.simulate(0.5, restart=tmp_path / "run.nc")) == [0, 1, 0, 1]


def test_branches_share_their_parents_past_and_none_has_its_future(command, control, tmp_path):
    options = ["--restart", control, "--members", 2, "--set", "sst_cap=40,50", "--join"]
    assert command("simulate", "--years", 0.5, *options, "--out", tmp_path / "run.nc").status == 0
    branches, past = xr.load_dataset(tmp_path / "run.nc"), xr.load_dataset(control).nino3
    assert branches.parent.values.tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    np.testing.assert_array_equal(branches.nino3[: len(past)], past[:, branches.parent.values])
    assert distinct(branches) == [0, 1, 0, 1, 4, 5, 4, 5]
    unbranched = tw.simulate(0.5, restart=control, sst_cap=40).nino3
    assert not np.isin(branches.nino3[-1], unbranched[-1]).any()
    np.testing.assert_array_equal(tw.simulate(0.1, restart=tmp_path / "run.nc").parent, branches.parent)


def test_a_branch_keeps_its_parents_noise_unless_it_is_given_new(control):
    def second(**options):
        return tw.simulate(0.5, restart=control, parent=1, **options).nino3.values

    unbranched = tw.simulate(0.5, restart=control).nino3.values[:, 1:]
    np.testing.assert_array_equal(second(nudge={"nino3": [0, 0.1]})[:, :1], unbranched)
    assert abs(second(seed=1) - unbranched).max() > 0.01
    nudged = second(members=3, random_nudge=1e-3, keep_noise=True, seed=1)
    assert 0 < np.ptp(nudged[0]) < abs(nudged - unbranched).max() * 2 < 2e-3
    np.testing.assert_allclose(second(noise=False), second(noise_factor=0), atol=1e-5)


def test_a_nudge_is_the_perturbation_that_cnop_finds(control):
    found = tw.cnop(control, leads=3, random=1).isel(lead=0)
    nudge = found.perturbation.to_series().to_dict()
    run = tw.simulate(0.25, restart=control, parent=0, noise=False, nudge=nudge)
    np.testing.assert_allclose(run.nino3.values.reshape(3, 3).mean(axis=1), found.perturbed, atol=1e-4)
    assert run.nudge_h_west.item() == nudge["h_west"]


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
        ({"restart": STORED / "run-1.nc", "float64": True}, "keeps its own background and precision"),
        ({"restart": STORED / "run-1.nc", "members": 2, "noise": False}, "would all be the same"),
        ({"restart": STORED / "run-1.nc", "equivalent_depth": 1}, "cannot change equivalent_depth"),
        ({"restart": STORED / "run-1.nc", "parent": 1}, "members 0 to 0"),
        ({"restart": STORED / "run-1.nc", "nudge": {"rain": 1}}, "cannot be nudged"),
        ({"restart": STORED / "run-1.nc", "nudge": {"nino3": np.nan}}, "within ±10"),
        ({"restart": STORED / "run-1.nc", "join": True, "fields": ["upwelling"]}, "did not record upwelling"),
        ({"join": True}, "applies to an earlier run"),
    ],
)
def test_impossible_runs_say_why(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.simulate(**{"years": 1} | options)


def test_a_run_is_not_written_over_its_own_restart(tmp_path):
    run = shutil.copy(STORED / "run-1.nc", tmp_path)
    with pytest.raises(tw.InputError, match="file being read"):
        tw.simulate(1, restart=run, out=run)
