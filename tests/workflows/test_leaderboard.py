import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind.data.archives import read_archive
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.verify import Verification
from tradewind.workflows.verify import verification


@pytest.fixture(scope="module")
def past(sample):
    return tw.hindcast(["linear", "persistence"], sample, start="2002-01", leads=range(-1, 9))


def rows_of(past, model="linear"):
    rows = past.forecast.sel(model=model).to_dataframe().reset_index()
    return rows[["init", "lead", "forecast"]]


def test_a_table_of_our_own_forecasts_ties_with_them(past, sample, tmp_path):
    rows_of(past).query("lead > 2 and init > '2010'").to_csv(tmp_path / "copy.csv", index=False)
    board = tw.leaderboard([past, tmp_path / "copy.csv"], sample).isel(archive=0)
    expected = tw.verify(past.sel(init=slice("2010-02", None), lead=slice(3, None)), sample, resamples=0)
    np.testing.assert_allclose(board.rmse.sel(model=["copy", "persistence"]), expected.rmse[:2], atol=1e-9)
    assert abs(board.mean_correlation_difference_high.sel(model="copy")) < 1e-9
    assert board.mean_rmse_difference_low.sel(model="persistence") > 0
    assert board.crps.sel(model="copy").isnull().all()
    assert board.issued.sel(model=["linear", "copy"]).values.tolist() == ["hindcast", "not stated"]


def test_odds_and_members_score_as_the_members_they_came_from(past, sample, tmp_path):
    members = past.members.sel(model="linear", lead=[2]).reset_coords(drop=True)
    odds = xr.Dataset({"La Niña": (members <= -0.5).sum("member"), "El Niño": (members >= 0.5).sum("member")})
    odds.to_dataframe().to_csv(tmp_path / "odds.csv")
    members.rename("value").to_dataframe().to_csv(tmp_path / "members.csv")
    board = tw.leaderboard([past, tmp_path / "odds.csv", tmp_path / "members.csv"], sample)
    assert board.mean_rpss_difference.sel(archive="odds.csv", model="odds") == pytest.approx(0, abs=1e-9)
    assert board.mean_rmse.sel(archive="odds.csv", model="odds").isnull()
    assert board.mean_crps_difference.sel(archive="members.csv", model="members") == pytest.approx(
        0, abs=1e-9
    )


def test_monthly_hindcasts_that_are_the_truth_score_perfectly(past, sample, tmp_path):
    truth = xr.concat([sample.nino34.shift(time=-lead) for lead in range(6)], "L").drop_attrs()
    truth = truth.assign_coords(L=np.arange(6) + 0.5).rename(time="S").sel(S=sample.time.dt.month.values == 6)
    truth.to_netcdf(tmp_path / "oracle.nc")
    own = tw.leaderboard([past, tmp_path / "oracle.nc"], sample).sel(archive="oracle.nc", model="oracle")
    assert own.lead.values.tolist() == [0, 1, 2, 3]
    assert own.rmse.max() < 1e-9
    assert own.starts == 23


def test_forecasts_of_another_index_are_refused(past, sample, tmp_path):
    rows_of(past).rename(columns={"forecast": "RONI"}).to_csv(tmp_path / "mine.csv", index=False)
    with pytest.raises(tw.InputError, match=r"no forecasts of Niño 3\.4. It has forecasts of RONI by mine"):
        tw.leaderboard([past, tmp_path / "mine.csv"], sample)


def test_the_command_runs_the_blend_and_keeps_names_as_text(command, past, tmp_path):
    rows = rows_of(past).query("init > '2018' and lead == 3").assign(model="=<b>$x$")
    rows.to_csv(tmp_path / "mine.csv", index=False)
    done = command("verify", tmp_path / "mine.csv", "--data", "sample", "--out", tmp_path / "out")
    assert done.status == 0
    page = (tmp_path / "out/index.html").read_text()
    assert "=&lt;b&gt;$x$" in page
    assert "on revised data" in page
    table = pd.read_csv(tmp_path / "out/leaderboard.csv")
    assert table.model.tolist() == ["blend", "linear", "persistence", "climatology", "'=<b>$x$"]


@pytest.mark.parametrize("name", ["enso_plumes.json", "ensofcst_ALL.txt"])
def test_the_archived_plume_has_its_check_values(real, name):
    oni = real / "cpc/vintages/oni.ascii.2026-07.txt"
    verified = verification(tw.hindcast("persistence", oni, "oni", start="2002-01", leads=range(9)), oni)
    entry = read_archive(real.parent / "operational/iri" / name).entries[0]
    plume = Verification({entry.name: entry.values}, verified.observed)
    skill = plume.skill(["lead"], Bootstrap(resamples=0)).sel(model="IRI mean")
    correlation = [0.96, 0.93, 0.89, 0.85, 0.79, 0.72, 0.66, 0.58, 0.5]
    np.testing.assert_allclose(skill.correlation, correlation, atol=0.011)
    np.testing.assert_allclose(skill.rmse, [0.24, 0.31, 0.38, 0.46, 0.52, 0.59, 0.63, 0.68, 0.72], atol=0.011)
    assert plume.is_scored.any(axis=1).sum() == 290


def test_single_models_of_an_ensemble_are_scored_on_their_own_starts(past, sample, tmp_path):
    def issue(year):
        models = [{"model": "OLD", "type": "Dynamical", "data": [0.2]}]
        if year >= 2015:
            models.append({"model": "NEW", "type": "Dynamical", "data": [0.4]})
        return {"year": year, "months": [{"month": 2, "models": models}]}

    (tmp_path / "plume.json").write_text(json.dumps({"years": [issue(year) for year in range(2005, 2020)]}))
    board = tw.leaderboard([past, tmp_path / "plume.json"], sample).isel(archive=0)
    board = board.sel(model=["linear", "IRI mean", "OLD", "NEW"])
    assert board.starts.values.tolist() == [15, 15, 15, 5]
    assert board.is_minor.values.tolist() == [False, False, True, True]
    assert board.is_ours.values.tolist() == [True, False, False, False]
    ours = past.forecast.sel(model="linear", lead=0, init=[f"{year}-03-01" for year in range(2015, 2020)])
    assert board.mean_bias_difference.sel(model="NEW") == pytest.approx(0.4 - ours.mean().item())


@pytest.mark.parametrize(("factor", "offset"), [(1, 27), (1, 300), (100, 0)])
def test_totals_and_other_units_are_refused(past, sample, tmp_path, factor, offset):
    rows_of(past).eval(f"forecast = {factor} * forecast + {offset}").to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(tw.InputError, match="may be totals, or in other units"):
        tw.leaderboard([past, tmp_path / "a.csv"], sample)


def test_single_months_are_ranked_as_single_months(past, sample, tmp_path):
    rows = pd.DataFrame({"init": pd.date_range("2022-01", "2023-12", freq="MS"), "lead": 3, "window": 1})
    rows["forecast"] = sample.nino34.shift(time=-3).sel(time=rows.init.values)
    rows.to_csv(tmp_path / "months.csv", index=False)
    assert tw.leaderboard(tmp_path / "months.csv", sample).rmse.sel(model="months").item() < 1e-9
    with pytest.raises(tw.InputError, match=r"3 months in a row.*--window 1"):
        tw.leaderboard([past, tmp_path / "months.csv"], sample)


def test_a_forecaster_with_no_values_is_left_out(past, sample, tmp_path):
    rows = rows_of(past).query("lead == 3")
    both = pd.concat([rows.assign(model="full"), rows.assign(model="empty", forecast=np.nan)])
    both.to_csv(tmp_path / "mine.csv", index=False, na_rep="NaN")
    board = tw.leaderboard([past, tmp_path / "mine.csv"], sample)
    assert board.model.values.tolist() == ["linear", "persistence", "climatology", "full"]
