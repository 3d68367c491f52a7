"""The dipole study's experiments, on planted data."""

import numpy as np
import pytest
import xarray as xr
from synthetic import PATCH, globe, planted, weather
from verdict_checks import array, captions, without_data

import tradewind as tw
from tradewind import timeline
from tradewind.models import Cnn, MtlNet, Ridge
from tradewind.models.maps.convolutional import PAPER_BOX
from tradewind.studies.dipole import composites, files, training_data
from tradewind.studies.dipole.comparison import Comparison
from tradewind.studies.dipole.periods import EVENTS, INITS, YEARS, in_season
from tradewind.studies.dipole.ranking import Ranking
from tradewind.studies.request import StudyRequest


def comparison(data):
    return Comparison.of_anomalies(tw.Inputs(data), "dmi", INITS, seed=0)


def test_a_comparison_scores_only_the_chosen_starts_at_the_papers_leads(sample):
    models = Comparison(tw.Inputs(sample), "dmi", np.arange(12 * 1990, 12 * 2010), seed=0)
    observed, is_scored = models.observed, np.zeros((240, 15), bool)
    is_scored[::2, :3] = True
    models.forecasts = {"right": np.where(is_scored, observed, 9.0), "reversed": -observed}
    skill = models.skill(is_scored)
    assert skill.lead.values.tolist() == [1, 2, 3]
    np.testing.assert_allclose(skill.correlation.transpose("model", "lead"), [[1] * 3, [-1] * 3], atol=1e-5)
    np.testing.assert_allclose(models.gain("right", "reversed", is_scored, [2]), [2, 2, 2], atol=1e-5)


def test_a_network_that_learned_nothing_counts_as_having_no_skill():
    models = comparison(planted(70, first=1952))
    models.forecasts = {"right": models.observed + models.climatology, "normal": models.climatology}
    np.testing.assert_allclose(models.gain("right", "normal", in_season("SON")), [1, 1, 1], atol=1e-6)


def test_systems_are_ranked_on_the_starts_that_they_share():
    data = planted(70, first=1952)
    models, dmi = comparison(data), data.dmi.drop_attrs()
    truth = models.observed + models.climatology
    models.forecasts = {"mtl-net": truth + 0.1 * weather(*truth.shape, memory=0), "persistence": -truth}
    future = xr.concat([dmi.shift(time=-lead) for lead in range(6)], "lead").T.rename(time="init")
    future = future.assign_coords(lead=range(6))
    noisy = future + 2 * weather(*future.shape, memory=0, seed=3)
    systems = {
        "drifting but right": (future - 3).sel(init=slice("1993", None)),
        "noisy": noisy.sel(init=slice("2012")),
        "right only where others are absent": future.where(future.init.dt.year < 1993, -noisy),
        "too short": future.sel(init=slice("2010", None)),
    }
    ranking = Ranking.of(models, systems, in_season("SON"))
    by_lead = ranking.by_lead()
    assert by_lead.lead.values.tolist() == [1, 2, 3, 4, 5] and set(by_lead.years.values) == {20}
    assert by_lead.rmse.sel(model="drifting but right").max() < 0.1
    first = ranking.share_beaten(1)
    assert (first.estimate[0], first.years) == (pytest.approx(2 / 3), 20)
    assert "too short" not in first.systems and first.placebo.gain[0] < 0.34
    assert ranking.gain_over_median(range(1, 8)).estimate[1] > 0
    assert ranking.gain_over_median(range(1, 8), "rmse").estimate[1] > 0
    assert ranking.share_beaten(9) is Ranking.of(models, {}, in_season("SON")).share_beaten(1) is None


def test_composites_find_what_was_planted_before_the_events():
    field = globe(41).fillna(0) * 0 + weather(492, 25, 72, memory=0) + np.arange(492)[:, None, None] / 100
    is_planted = field.time.dt.year.isin(EVENTS["positive"]) & field.time.dt.month.isin([5, 6, 7])
    westerly = field + 0.5 * is_planted * (abs(field.lon - 165) < 20)
    found = composites.precursors({"u": westerly, "slp": field.sel(lat=slice(20, None))})
    by_figure = {each.figure: estimate for each, estimate in found.items()}
    assert sorted(by_figure) == ["3c", "3d", "4c"]  # the pressure does not reach Australia
    assert by_figure["3c"][1] > 1.5
    assert all(abs(by_figure[figure][0]) < 1.2 for figure in ("3d", "4c"))  # nothing is planted there
    assert not composites.precursors({"u": westerly.sel(time=slice("2012", None))})


def test_attention_is_judged_only_where_the_network_looks():
    grid = {"lat": np.arange(-55.0, 61, 5), "lon": np.arange(0.0, 360, 5)}
    maps = array(0.1 * weather(2, len(YEARS), 24, 72, memory=0), lead=[3, 12], year=YEARS, **grid)
    maps.loc[{"lead": 12, "year": EVENTS["positive"], "lat": slice(10, 45)}] += 1
    maps.loc[{"lead": 12, "year": EVENTS["negative"], "lat": slice(-10, 10)}] += 1
    found = composites.attention_on_key_regions(maps, maps / 4)
    assert found[12][0] == pytest.approx([1, 1, 1], abs=0.05)
    assert found[12][1].excess == pytest.approx([0.75] * 3, abs=0.05)
    assert found[3][0] == pytest.approx([0, 0, 0], abs=0.05)
    assert not composites.attention_on_key_regions(*[maps.sel(lat=slice(-20, 20))] * 2)
    fixed = composites.dependence_on_input(maps + 5 * np.cos(maps.lon))[3]
    assert fixed == pytest.approx((0, 1), abs=0.01)


def test_winds_help_where_they_were_planted_and_their_shuffled_years_do_not():
    data = planted(70, first=1952)
    data["u_map"] = data.u_map.roll(time=-8)  # so that the wind leads by a year
    late = {name: data[f"{name}_map"].sel(time=slice("1975", None)) for name in "uv"}
    models = training_data.on_shared_months(comparison(data[["dmi", "sst_map"]]), late)
    assert timeline.iso(models.inits[0]) == "1990-01"
    network = Ridge(box=(-15, -5, 100, 115))
    _, found = training_data.winds(models, network, ["sst", "u", "v"])
    gain, placebo = found["gain"]
    assert gain[1] > 0.2 and placebo.excess[1] > 0.2 and placebo.gain[1] < 0
    assert found["first_year"] == 1991
    with pytest.raises(tw.InputError, match="must overlap for 27 years"):
        training_data.on_shared_months(models, {"u": data.u_map.sel(time=slice("1999", None))})


def test_another_product_matters_only_if_it_differs_where_the_signal_is():
    data = planted(70, first=1952)
    models = comparison(data)
    fitted, _ = models.add_trained_once("ridge", Ridge(channels=("u",)))
    other = data.u_map.sel(time=slice("1991", None))
    elsewhere, there = (
        training_data.other_products(models, fitted, {"u": -other.sel(box)})["gain"]
        for box in ({"lon": slice(40, 50)}, PATCH)
    )
    assert abs(elsewhere[0]) < 0.03 and there[2] < -0.1


def test_channel_attention_turns_to_the_wind_that_was_planted():
    models = comparison(planted(90, first=1932))
    fitted, _ = models.add_trained_once("mtl-net", MtlNet(members=2, epochs=3))
    weights = training_data.channel_attention(fitted, models)
    assert weights.sizes == {"lead": 15, "member": 2, "channel": 3}
    mean = weights.sel(lead=3).mean("member")  # since early stopping may leave one member untrained
    assert mean.sel(channel="u") > 0.55 and (mean.drop_sel(channel="u") < 0.5).all()
    assert (training_data.channel_attention(fitted.untrained(0), models) == 0.5).all()


def test_the_preferences_among_channels_follow_the_papers_order():
    weights = array(0.5, lead=np.arange(1, 16), member=range(3), channel=["sst", "ssh", "u", "v"])
    weights.loc[{"lead": 1, "channel": "sst"}] += [0.1, 0.2, 0.3]
    weights.loc[{"lead": [2, 3], "channel": ["u", "v"]}] += 0.3
    weights.loc[{"lead": slice(8, 15), "channel": "ssh"}] -= 0.4
    sst, winds, heat = training_data.channel_preferences(weights).values()
    assert sst == pytest.approx([0.2, 0.2 - 0.2484, 0.2 + 0.2484], abs=1e-3)  # Student's t is 4.303
    assert (winds[0], heat[0]) == pytest.approx((0.3, -0.4 + (0.2 + 2 * 0.6) / 9))


def test_a_second_archive_helps_if_only_it_holds_the_link(tmp_path):
    for archive, seed in (("cmip5", 1), ("CMIP6", 2)):
        run = planted(45, seed, first=1930)
        (tmp_path / archive).mkdir()
        (run if seed == 2 else run.assign(dmi=planted(45, 3, first=1930).dmi)).to_netcdf(
            tmp_path / archive / "a.nc"
        )
    runs, data = files.archived_runs(StudyRequest(tmp_path)), planted(50, first=1971)
    network = Cnn(members=1, epochs=3)
    gain, placebo = training_data.second_archive(comparison(data), network, runs["cmip5"], runs["cmip6"])
    assert gain[0] > 0.1 and placebo.excess[0] > 0.1


def test_files_are_found_by_their_names_and_the_fullest_product_comes_first(tmp_path):
    field = globe(6).isel(lat=slice(10, 14)).assign_attrs(units="m s-1")
    (tmp_path / "cmip6/model").mkdir(parents=True)
    field.rename("uas").to_netcdf(tmp_path / "cmip6/model/wind.nc")
    xr.Dataset({"u": field, "v": field}).isel(lon=slice(20)).to_netcdf(tmp_path / "a_wind.nc")
    for year, part in field.rename("uwnd").groupby("time.year"):
        part.to_netcdf(tmp_path / f"uwnd.{year}.nc")
    (tmp_path / "slp.nc").write_text("not netCDF")
    request = StudyRequest(tmp_path)
    products = files.observed_fields(request)
    assert {name: list(each) for name, each in products.items()} == {
        "u": ["uwnd.????.nc", "a_wind.nc"],
        "v": ["a_wind.nc"],
    }
    assert len(files.main_products(products)["u"]) == 72
    assert [note[:18] for note in request.notes] == ["slp.nc is not used"]
    assert files.archived_runs(request) == {"cmip6": (str(tmp_path / "cmip6/model"),)}


def test_the_quick_study_scores_the_network_among_the_dynamical_systems(real, tmp_path, monkeypatch):
    train, trained = Comparison.add_trained_once, []

    def with_one_network(self, name, model, *targets, **options):
        """One small network stands for them all. Training each would take a minute."""
        if model.name not in ("blend", "cnn", "mtl-net"):
            return train(self, name, model, *targets, **options)
        if not trained:
            small = MtlNet(members=1, epochs=1, filters=2, box=PAPER_BOX)
            trained.extend(train(self, name, small, "dmi", "dmi_west", "dmi_east"))
        self.forecasts[name] = trained[1][:, 0]
        return trained

    monkeypatch.setattr(Comparison, "add_trained_once", with_one_network)
    for name in ("fields/ersstv5*", "fields/HadISST*", "guidance/cfsv2.nc", "operational/cesm/*"):
        for file in real.parent.glob(name):
            (tmp_path / "data" / file.parent.name).mkdir(parents=True, exist_ok=True)
            (tmp_path / "data" / file.parent.name / file.name).symlink_to(file)
    claims = tw.study("dipole", tmp_path / "out", data=tmp_path / "data", quick=True)
    assert not [claim for claim in without_data(claims) if "Fig. 2" in claim or "attention at" in claim]
    assert "CESM, cfsv2" in next(claim.setup for claim in claims if "nearly all" in claim.claim)
    assert [claim.verdict for claim in claims if "LSTM" in claim.claim] == ["not reproduced"]
    skill = xr.load_dataset(tmp_path / "out/results.nc").correlation.sel(lead=1)
    assert skill.sel(model="mtl-net") > skill.sel(model="persistence") - 0.03
    assert {"SON: Correlation", "JJA"} <= set(captions(tmp_path / "out"))
