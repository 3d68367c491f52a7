import numpy as np
import xarray as xr
from verdict_checks import array, captions, changed, check_rules, without_data

import tradewind as tw
from tradewind.studies.dipole import verdicts
from tradewind.studies.dipole.comparison import Comparison
from tradewind.studies.dipole.experiments import EVENTS

CLEAR_GAIN, UNCLEAR_GAIN = (0.05, 0.01, 0.09), (0.2, -0.01, 0.4)


def test_the_rules_on_skill():
    def judge(seventh=0.46, rebound=0.21, late=0.31):
        by_lead = array([*[0.9] * 6, seventh, 0.2, 0.2, *[rebound] * 3, *[late] * 3], lead=range(1, 16))
        limits = {"correlation_low": by_lead - 0.3, "correlation_high": by_lead + 0.3}
        return verdicts.skill_by_lead(xr.Dataset({"correlation": by_lead, **limits}))

    check_rules(
        judge, ("lead 7", {"seventh": 0.44}), ("rebounds", {"rebound": 0.19}), ("13–15", {"late": 0.29})
    )


def test_the_rules_on_other_systems_data_and_events():
    def judge(rival=CLEAR_GAIN, other_sst=UNCLEAR_GAIN, positive=EVENTS["positive"][1:]):
        yield from verdicts.dynamical_systems({"CESM": {"gain": rival}})
        yield verdicts.other_sst({"gain": other_sst})
        yield verdicts.events(EVENTS | {"positive": positive})

    check_rules(
        judge,
        ("CESM", {"rival": UNCLEAR_GAIN}),
        ("another SST", {"other_sst": CLEAR_GAIN}),
        ("another SST", {"other_sst": (-0.05, -0.09, -0.01)}),
        ("ten events", {"positive": [1982, 1983, 2006, 2015, 2019]}),
        ("ten events", {"positive": EVENTS["negative"]}),
    )
    assert verdicts.other_sst(None).verdict == "no data"


def test_an_ablation_counts_only_if_its_interval_is_above_zero():
    def judge(variant=None, gain=UNCLEAR_GAIN):
        gains = dict.fromkeys([*verdicts.VARIANTS, "late", "dmi_west", "dmi_east"], CLEAR_GAIN) | {
            variant: gain
        }
        return verdicts.ablations(gains, gains["late"], gains)

    claims = {
        "cnn": "CNN",
        "no LSTM": "LSTM",
        "a single task": "other tasks",
        "trained from 1940": "more training data",
        "western pole primary": "under the western",
        "eastern pole primary": "under the eastern",
        "the dipole from its poles": "difference of the poles",
        "constant weights": "a constant one",
        "falling ENSO weight": "a falling one",
        "late": "from lead 5",
        "dmi_west": "western pole is better",
        "dmi_east": "eastern pole is better",
    }
    check_rules(judge, *((words, {"variant": variant}) for variant, words in claims.items()))
    (unjudged,) = without_data(judge("no LSTM", [np.nan] * 3))
    assert "LSTM" in unjudged


def test_the_rules_on_attention():
    def judge(to=0.49, **where):
        grid = {"lat": np.arange(-20.0, 51, 10), "lon": np.arange(100.0, 281, 10)}
        attention = array(0.51, phase=["positive", "negative"], map_lead=[1, 10], **grid)
        return verdicts.attention(changed(attention, where, to))

    check_rules(
        judge,
        ("3a", {"phase": "positive", "map_lead": 1, "lon": slice(110, 180)}),
        ("3b", {"phase": "negative", "map_lead": 1, "lon": slice(110, 180)}),
        ("4a", {"map_lead": 10, "lat": slice(20, 50)}),
        ("4b", {"map_lead": 10, "lat": slice(-10, 10)}),
    )
    assert [claim[:7] for claim in without_data(judge(np.nan, lat=slice(20, 50)))] == ["Fig. 4a"]


def test_a_comparison_scores_only_the_chosen_starts_at_the_papers_leads(sample):
    models = Comparison(tw.Inputs(sample), "dmi", np.arange(12 * 1990, 12 * 2010), seed=0)
    observed, is_scored = models.observed, np.zeros((240, 15), bool)
    is_scored[::2, :3] = True
    models.forecasts = {"right": np.where(is_scored, observed, 9.0), "reversed": -observed}
    skill = models.skill(is_scored)
    assert skill.lead.values.tolist() == [1, 2, 3]
    np.testing.assert_allclose(skill.correlation.transpose("model", "lead"), [[1] * 3, [-1] * 3], atol=1e-5)
    np.testing.assert_allclose(models.gain("right", "reversed", is_scored, [2]), [2, 2, 2], atol=1e-5)


def test_the_study_says_when_it_has_no_data(tmp_path):
    claims = tw.study("dipole", tmp_path / "out", data=tmp_path, quick=True)
    assert len(without_data(claims)) == len(claims) == 6


def test_the_quick_study_scores_every_model_and_the_dynamical_one(real, tmp_path, monkeypatch):
    train, trained = Comparison.add_trained_once, {}

    def without_variants(self, name, *arguments, **options):
        """Each variant, which comes after the network, repeats it. Training them would double the time."""
        trained[name] = trained.get("mtl-net") or train(self, name, *arguments, **options)
        self.forecasts[name] = trained[name][1][:, 0]
        return trained[name]

    monkeypatch.setattr(Comparison, "add_trained_once", without_variants)
    claims = tw.study("dipole", tmp_path, data=real.parent, quick=True)
    assert [claim.verdict for claim in claims if "winds help" in claim.claim] == ["no data"]
    assert [claim.verdict for claim in claims if "CESM" in claim.claim] == ["not reproduced"]
    assert [claim.measured for claim in claims if "LSTM" in claim.claim] == ["+0.000 (+0.00 to +0.00)"]
    skill = xr.load_dataset(tmp_path / "results.nc").correlation.sel(lead=1)
    assert skill.sel(model="blend") > skill.sel(model="ridge") > 0.7
    assert {"SON: Correlation", "JJA", "CESM, on its own starts"} <= set(captions(tmp_path))
