import numpy as np
from verdict_checks import captions, check_rules, without_data

import tradewind as tw
from tradewind.studies.review.verdicts import claims_on


def test_the_rule_on_the_spring_barrier():
    def judge(winter=5, spring=4, summer=8, autumn=6):
        months = np.roll(np.repeat([winter, spring, summer, autumn], 3), -1)
        return claims_on("barrier", {"months_lasting": months})

    check_rules(judge, ("Spring", {"winter": 3}), ("Spring", {"autumn": 9}))


def test_the_rules_on_the_plume():
    def judge(late=(0.7, 0.49, 0.49), dynamical=0.61, after_spring=0.81, ubc=0.3, persistence=0.29):
        # The network's other leads are missing, so that it leaves the mean of the later leads alone.
        models = {"CFS": np.array([0.9] * 6 + [*late]), "UBC NNET": np.where(np.arange(9) == 6, ubc, np.nan)}
        flat = np.ones(9)
        return claims_on(
            "plume",
            {
                "models": models,
                "means": {"IRI dynamical mean": dynamical * flat, "IRI statistical mean": 0.6 * flat},
                "persistence": persistence * flat,
                "before_spring": 0.6 * flat,
                "after_spring": after_spring * flat,
            },
        )

    check_rules(
        judge,
        ("beyond lead 6", {"late": (0.7, 0.51, 0.4)}),
        ("beyond lead 6", {"late": (0.7, 0.4, 0.51)}),
        ("dynamical", {"dynamical": 0.59}),
        ("June–September", {"after_spring": 0.79}),
        ("UBC", {"ubc": 0.71}),
        ("UBC", {"persistence": 0.31}),
    )
    (unjudged,) = without_data(judge(ubc=np.nan))
    assert "UBC" in unjudged


def test_the_rules_on_the_early_networks():
    def judge(eofs=(0.8, 0.61, 0.39), extended=0.56, single=0.59):
        skill = {"EOFs": eofs, "extended EOFs": [extended] * 3, "one network on EOFs": [single] * 3}
        return claims_on("early", {"correlation": {name: np.array(each) for name, each in skill.items()}})

    check_rules(
        judge,
        ("pass 0.6", {"eofs": (0.8, 0.59, 0.41)}),
        ("Eight inputs", {"extended": 0.54}),
        ("a single one", {"single": 0.61}),
    )


def test_the_rules_on_the_classifier():
    def judge(brier_skill=0.01, flagged=(1, 0, 1, 0, 0), true_lead=12):
        months = {"is_el_nino": np.array([1, 1, 0, 0, 0], bool), "filtered": np.array(flagged, bool)}
        return claims_on("classifier", months | {"brier_skill": brier_skill, "true_lead": true_lead})

    check_rules(
        judge,
        ("Brier", {"brier_skill": -0.01}),
        ("larger share", {"flagged": (1, 0, 1, 1, 0)}),
        ("larger share", {"flagged": (0, 0, 0, 0, 0)}),
        ("perfect forecast", {"true_lead": 11}),
    )


def test_the_rules_on_the_hybrid():
    def judge(arima=(0.11, 0.21, 0), cfs=(0.11, 0.21), c2=0.19, hybrid=(0.1, 0.2, 0.3), best=0.91):
        errors = {"hybrid": np.array(hybrid), "ARIMA": arima, "best on the test": best * np.array(hybrid)}
        if c2:
            errors["with c2"] = [1, 1, c2]
        return claims_on(
            "hybrid", {"nrmse": errors, "cfs": {"hybrid": (0.1, 0.2), "CFSv2": cfs} if cfs else None}
        )

    check_rules(
        judge,
        ("ARIMA", {"arima": (0.09, 0.21, 1)}),
        ("ARIMA", {"arima": (0.11, 0.19, 1)}),
        ("CFSv2", {"cfs": (0.11, 0.19)}),
        ("warm water volume", {"hybrid": (0.1, 0.2, 0.18)}),
        ("than lead 6", {"c2": 0.21}),
        ("best of 84", {"best": np.array([1, 0.89, 1])}),
    )
    assert [("CFSv2" in claim, "c2" in claim) for claim in without_data(judge(cfs=None, c2=None))] == [
        (True, False),
        (False, True),
        (False, True),
    ]


def test_the_rules_on_the_deep_ensemble():
    def judge(summer_spread=0.49, summer_skill=0.49, **changes):
        spread, skill = np.full((2, 12), 0.5)
        spread[5:8], skill[4:8] = summer_spread, summer_skill
        scores = {"correlation": 0.56, "rmse": 0.77, "inside": (0.64, 0.87)}
        return claims_on("ensemble", scores | changes | {"season_spread": spread, "season_skill": skill})

    check_rules(
        judge,
        ("correlation at lead 3", {"correlation": 0.54}),
        ("correlation at lead 3", {"correlation": 0.76}),
        ("RMSE", {"rmse": 0.79}),
        ("share inside", {"inside": (0.66, 0.91)}),
        ("share inside", {"inside": (0.55, 0.85)}),
        ("larger for winter", {"summer_spread": 0.51}),
        ("AMJ to JAS", {"summer_skill": 0.51}),
    )


def test_the_rule_on_a_random_split_looks_at_the_observations_at_lead_12():
    def judge(lift=0.11):
        observed = {"random months": [1, 1, 1, 0.3 + lift, 1, 1], "runs of years": [0.3] * 6}
        return claims_on("split", {"observed": observed, "red noise": {"random": [0.9] * 6, "runs": [0] * 6}})

    check_rules(judge, ("random split", {"lift": 0.09}))


def test_the_study_shows_a_random_split_inventing_skill_with_no_other_data(tmp_path):
    claims = tw.study("review", tmp_path / "out", data=tmp_path, quick=True)
    (measured,) = [claim.measured for claim in claims if claim.verdict != "no data"]
    shuffled, honest = map(float, measured.split("red noise: ")[1].split(" against "))
    assert shuffled > honest + 0.1
    assert captions(tmp_path / "out") == ["Observed.", "Red noise."]


def test_the_study_on_the_real_records(real, tmp_path):
    claims = tw.study("review", tmp_path, data=real.parent, quick=True)
    assert without_data(claims) == ["The early networks do better on pressure than on wind stress"]
    by_words = {words: claim for claim in claims for words in ("UBC", "dynamical") if words in claim.claim}
    assert by_words["UBC"].verdict == "reproduced"
    assert by_words["dynamical"].measured == "0.72 against 0.57"
    assert {"Skill by lead.", "Lead 3.", "Lead 12.", "By the season forecast."} <= set(captions(tmp_path))
