import numpy as np
import xarray as xr
from verdict_checks import array, captions, changed, check_rules, without_data

import tradewind as tw
from tradewind.studies.teleconnections import experiments, verdicts


def test_the_rules_on_the_atlantics_skill():
    def skill(best=0.81, median=0.41, mean=0.3):
        by_year = array([-0.9, median, 0.9], year=[1, 2, 3])
        return xr.Dataset({"acc": array([0.1, best], cell=[0, 1]), "acc_by_year": by_year, "mean_acc": mean})

    check_rules(
        lambda paper=None, fair=None: verdicts.atlantic_skill(
            skill(**paper or {"mean": 0.34}), skill(**fair or {})
        ),
        ("3a.*paper", {"paper": {"best": 0.79}}),
        ("3a.*leak-free", {"fair": {"best": 0.79}}),
        ("3b.*paper", {"paper": {"median": 0.39}}),
        ("3b.*leak-free", {"fair": {"median": 0.81}}),
        ("lends no skill", {"paper": {"mean": 0.36}}),
    )


def test_the_central_pacific_must_give_more_than_its_share():
    def judge(to=1.0, **where):
        # Three of the ten longitudes lie in the central Pacific.
        cells = array(1, target=["west", "east"], lat=[-10.0, 10.0], lon=np.arange(135.0, 280, 15) + 10)
        return verdicts.atlantic_sources(changed(cells, where, to))

    check_rules(
        judge,
        ("western", {"target": "west", "lon": 190, "to": 0}),
        ("eastern", {"target": "east", "lon": 250, "to": 4}),
    )


def test_the_rules_on_the_skill_for_rain():
    def judge(significant=6, early=0.41, late=0.14, first_year=1950):
        years = np.arange(first_year, 2010)
        p_values = [0.01] * significant + [0.5] * (100 - significant) + [np.nan] * 100
        by_year = array(np.where(years < 1980, early, late), year=years)
        return verdicts.rain_skill(xr.Dataset({"p_value": ("cell", p_values), "acc_by_year": by_year}))

    check_rules(
        judge,
        ("5a", {"significant": 5}),
        ("5a", {"significant": 50}),
        ("1950–1979", {"early": 0.39}),
        ("2000–2009", {"late": 0.16}),
        ("2000–2009", {"late": -0.16}),
    )
    (unjudged,) = without_data(judge(first_year=1951))
    assert "1950–1979" in unjudged


def test_the_rules_on_the_first_mode_of_rain():
    def judge(shares=(0.21, 0.53), match=0.91, running=0.41, first_year=1940):
        by_year = array(running, year=range(first_year, 1970))
        mode = {"variance_share": ("source", list(shares)), "mode_running_correlation": by_year}
        return verdicts.rain_modes(xr.Dataset(mode | {"pattern_match": match}))

    check_rules(
        judge,
        ("share", {"shares": (0.19, 0.44)}),
        ("share", {"shares": (0.3, 0.55)}),
        ("match", {"match": 0.89}),
        ("6c", {"running": 0.39}),
        ("6c", {"running": 0.71}),
    )
    (unjudged,) = without_data(judge(first_year=1941))
    assert "6c" in unjudged


def test_the_papers_detrending_leaves_a_jump_in_a_straight_line():
    detrended = experiments.detrend_as_in_the_paper(array(range(7), year=range(2000, 2007)), window=3)
    np.testing.assert_allclose(detrended, [-3, -2, -1, 1, 1, 1, 1])


def test_the_quick_study_shows_the_leak(real, tmp_path):
    claims = tw.study("teleconnections", tmp_path, data=real.parent, quick=True)
    assert [claim.verdict for claim in claims if "lends no skill" in claim.claim] == ["not reproduced"]
    assert captions(tmp_path)[:2] == ["Correlation, the paper’s detrending", "Correlation, leak-free"]
