"""MTL-NET and Ham's network, on worlds whose truth is planted."""

import dataclasses

import numpy as np
import pytest
from synthetic import PATCH, planted, weather

import tradewind as tw
from tradewind.cli.model_options import configured
from tradewind.explain.attention import attention, attributions
from tradewind.models import Cnn, MtlNet
from tradewind.models.neural import members, training
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.workflows.interpret import LEADS

SMALL = MtlNet(members=2, patience=3, refit_every=99)


@pytest.fixture(scope="module")
def world():
    return planted(90)


@pytest.fixture(scope="module")
def trained(world):
    return tw.fit(SMALL, world.sel(time=slice("1959")), "dmi", leads=LEADS)


def skill(fitted, data, lead=2):
    record, inits = tw.Inputs(data), np.arange(12 * 1960, 12 * 1988)
    made, truth = fitted.predict_many(record, inits), fitted.preprocessor.task.observed(record, inits)
    low, high = np.quantile(made.members[:, 0, lead + 1], [0.1, 0.9], axis=-1)
    came = truth[:, 0, lead + 1]
    return np.corrcoef(made.mean[:, 0, lead + 1], came)[0, 1], np.mean((low < came) & (came < high))


def test_both_networks_learn_a_planted_link_with_honest_ranges(world, trained):
    ham = tw.fit(Cnn(members=2, patience=3), world.sel(time=slice("1959")), "dmi", leads=LEADS)
    for fitted in (trained, ham):
        correlation, coverage = skill(fitted, world)
        assert correlation > 0.8
        assert 0.7 < coverage < 0.93


def test_attention_and_attributions_find_the_planted_region_and_channel(tmp_path):
    found = tw.interpret(MtlNet(members=4), planted(90, columns=60), start="1960-01", leads=[2], out=tmp_path)
    assert (
        found.channel_attention.sel(lead=2).idxmax() == found.channel_attribution.sel(lead=2).idxmax() == "u"
    )
    assert found.channel_attribution.sel(lead=2, channel="u") > 0.75
    for phase, sign in (("positive", 1), ("negative", -1)):
        own = found.sel(map_lead=2, phase=phase)
        assert own.attribution.sel(channel="u", **PATCH).sum() / own.attribution.sum() > 0.6
        assert sign * own.attribution.sum() > 0
        assert own.attention.sel(lon=slice(80, 135)).mean() > 1  # the places whose features see the patch
        assert own.attention.sel(PATCH).mean() > 0.4
        assert (sign * own.u.sel(PATCH) > 0).all()
        assert own.u_p.sel(PATCH).median() < 0.1 < own.v_p.median()
    assert found.attribution.sel(channel="sst")[..., 6:, :3].isnull().all()  # land
    assert "Along the equator" in (tmp_path / "index.html").read_text()


def test_the_spatial_attention_follows_the_input(world, trained):
    inits = 12 * np.arange(1961, 1989) + 6
    maps = 0.3 * trained.preprocessor.latest(tw.Inputs(world), inits, 3)
    maps[:14, ..., :8] *= 8
    maps[14:, ..., -8:] *= 8
    spatial = attention(trained, maps, inits, 2)[1]
    west_less_east = spatial[..., :8].mean(axis=(1, 2)) - spatial[..., -8:].mean(axis=(1, 2))
    assert west_less_east[:14].min() > west_less_east[14:].max()


def test_the_shortcut_persists_an_index_that_the_maps_hold(world):
    index = 0.5 * weather(len(world.time), memory=0.85, seed=5)
    sst = world.sst_map.copy()
    sst[:, 2, 5] = 5 * index  # in one cell of 576, which convolutions alone would not find in two epochs
    data = world.assign(sst_map=sst, dmi=("time", index))
    model = dataclasses.replace(SMALL, members=1, epochs=2)
    correlation, coverage = skill(tw.fit(model, data.sel(time=slice("1959")), "dmi", leads=LEADS), data, -1)
    observed = tw.Task(("dmi",), (-1,)).observed(tw.Inputs(data), np.arange(12 * 1960, 12 * 1988)).ravel()
    assert correlation > np.corrcoef(index[12 * 60 - 1 : 12 * 88 - 1], observed)[0, 1] - 0.04
    assert 0.7 < coverage < 0.9


def test_attributions_add_up_to_the_forecast(world, trained):
    inits = np.array([12 * 1970 + 6, 12 * 1980 + 3])
    maps = trained.preprocessor.latest(tw.Inputs(world), inits, 3)
    made = [
        np.mean([members.forecasts(net, x, inits)[:, 0, 3] for net in trained.networks(2)], axis=0)
        for x in (maps, 0 * maps)
    ]
    total = attributions(trained, maps, inits, 2).sum(axis=(1, 2, 3, 4))
    assert total == pytest.approx(trained.preprocessor.series_scale[0] * (made[0] - made[1]), abs=0.02)


def test_pretraining_from_disk_helps_a_short_record(world, tmp_path):
    for seed in (1, 2):
        planted(40, seed, first=1930).to_netcdf(tmp_path / f"run{seed}.nc")
    short = world.sel(time=slice("1949", "1959"))
    model = dataclasses.replace(SMALL, members=1)
    alone, taught = (
        skill(tw.fit(each, short, "dmi", leads=LEADS), world)[0]
        for each in (model, dataclasses.replace(model, pretrain=sorted(tmp_path.glob("run*.nc"))))
    )
    assert taught > max(alone + 0.2, 0.75)


def test_a_reconstruction_is_cut_at_the_start_and_a_free_run_is_not(world, tmp_path):
    from tradewind.models.neural.samples import on_disk

    history = tw.Inputs(world.sel(time=slice("1959")))
    preprocessor = FieldPreprocessor.learn(history, tw.Task(("dmi",)))[0]
    last_maps = [
        on_disk(run, preprocessor, history, tmp_path / "run.npy").maps.months[-1] // 12
        for run in (world.assign(dmi=world.dmi + planted(90, 1).dmi / 2), planted(90, 1))
    ]
    assert last_maps == [1959, 1989]
    with pytest.raises(tw.InputError, match="years to learn from before 1960-01"):
        on_disk(world.sel(time=slice("1961", None)), preprocessor, history, tmp_path / "run.npy")
    blocked = on_disk(world, preprocessor, history.without(12 * 1920, 12 * 1930), tmp_path / "run.npy")
    assert not np.isin(blocked.inits // 12, range(1921, 1930)).any()


def test_an_interrupted_training_resumes_to_the_same_weights(world, trained, resuming, monkeypatch):
    model, past, rounds = SMALL, world.sel(time=slice("1959")), []
    original = training._epoch

    def failing(*given):
        rounds.append(1)
        if len(rounds) == 6:
            raise KeyboardInterrupt
        return original(*given)

    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(training, "_epoch", failing)
    with pytest.raises(KeyboardInterrupt):
        tw.fit(model, past, "dmi", leads=LEADS)
    np.testing.assert_array_equal(tw.fit(model, past, "dmi", leads=LEADS).weights, trained.weights)
    done = len(rounds)
    tw.fit(model, past, "dmi", leads=LEADS)
    assert len(rounds) == done
    tw.fit(dataclasses.replace(model, members=1), past.assign(dmi=-past.dmi), "dmi", leads=LEADS)
    assert len(rounds) > done


def test_the_papers_way_has_a_network_for_each_lead_of_one_season(world):
    model = MtlNet(
        preset="paper", members=1, refit_every=99, channels=("u",), learning_rate=0.005, patience=5
    )
    past = tw.hindcast(model, world, "dmi", start="1970-01", leads=[1, 2])
    by_season = tw.verify(past, world, by="season").sel(model="mtl-net")
    assert by_season.correlation.sel(season="SON") > 0.7
    assert abs(past.forecast.where(past.valid_time.dt.month != 9)).max() < 0.3
    assert 0.6 < by_season.coverage_80.drop_sel(season="SON").mean() < 0.95


def test_the_papers_preset_sets_its_domain_and_design(monkeypatch):
    monkeypatch.setattr(Cnn, "fit", lambda self, history, task: self)
    (named,) = configured(["mtl-net"], ["preset=paper"], None)
    paper = MtlNet(box=(-55, 60, 0, 360), season="SON", shortcut=False, place_weights=None)
    assert named.fit(None, None) == paper
    own = {"season": "JJA", "box": (-30, 30, 0, 360)}
    assert MtlNet(preset="paper", **own).fit(None, None) == dataclasses.replace(paper, **own)
    with pytest.raises(tw.InputError, match="paper"):
        MtlNet(preset="ling")


def test_task_weights_follow_the_lead(world):
    data = tw.Inputs(world.assign(nino34=world.dmi, dmi_east=world.dmi))
    preprocessor = FieldPreprocessor.learn(data, tw.Task(("dmi",), (-1, 6, 13)), MtlNet.tasks)[0]
    assert preprocessor.series == ("dmi", "dmi_east", "nino34")
    assert MtlNet()._task_weights(preprocessor).tolist() == [[5, 5, 5], [1, 1, 1], [1, 2.5, 4]]
    assert MtlNet(primary="dmi_east")._task_weights(preprocessor)[:2, 0].tolist() == [1, 5]
