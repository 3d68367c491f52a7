import numpy as np
import xarray as xr
from verdict_checks import array, changed, check_rules

from tradewind.studies.reservoir import verdicts

REGIMES = SUB, SUPER = ["subcritical", "supercritical"]
SETUPS = {"regime": REGIMES, "inputs": ["wind", "no wind"]}
OPTIMA = {
    "start": range(4),
    "regime": REGIMES,
    "model": ["zebiak-cane", "wind", "no wind"],
    "cnop_lead": [3, 6, 9],
}


def test_the_rules_on_the_model_itself():
    def judge(std=(0.2, 0.56), ends=(0.019, 0.11), summer_peaks=4, barrier=(4, 6)):
        peaks = array(0, regime=REGIMES, event=["El Niño", "La Niña"], month=range(1, 13))
        peaks.loc[{"month": [10, 11, 12, 1, 2]}] = 1
        peaks.loc[{"regime": SUPER, "month": 9}] = summer_peaks
        results = {
            "test_std": array(std, regime=REGIMES),
            "calm_std": array(ends, calm_drag=[0.79, 0.8]),
            "peaks": peaks,
            "barrier": (("regime", "month"), [[month] * 7 + [12] * 5 for month in barrier]),
        }
        return verdicts.variability(xr.Dataset(results))

    check_rules(
        judge,
        ("Fig. 1", {"std": (0.19, 0.47)}),
        ("Fig. 1", {"std": (0.24, 0.57)}),
        ("Fig. A2", {"ends": (0.021, 0.5)}),
        ("Fig. A2", {"ends": (0, 0.09)}),
        ("Fig. A3", {"summer_peaks": 5}),
        ("Fig. A4", {"barrier": (3, 5)}),
        ("Fig. A4", {"barrier": (5, 7)}),
    )


def test_the_rules_on_skill():
    def judge(to=0, **where):
        reservoir = [[[0.76, 0.76, 0.6, 0.6, 0.6, 0.6], [0.69] * 6], [[0.86] * 6, [0.7] * 6]]
        leads = [3, 6, 9, 12, 15, 18]
        skill = array(reservoir, forecaster=["reservoir", "linear"], run=range(3), **SETUPS, lead=leads)
        skill.loc[{"forecaster": "linear"}] = 0.5
        skill.loc[{"run": 2}] = 0  # the median passes over one bad run
        return verdicts.skill(changed(skill, where, to))

    def reservoir(regime, inputs, lead, to):
        return {"forecaster": "reservoir", "regime": regime, "inputs": inputs, "lead": lead, "to": to}

    check_rules(
        judge,
        ("12-month correlation, sub", reservoir(SUB, "no wind", 12, 0.67)),
        ("12-month correlation, super", reservoir(SUPER, "wind", 12, 0.88)),
        ("regressor at 3 and 6", reservoir(SUPER, "no wind", 6, 0.49)),
        ("regressor at 9 to 18", reservoir(SUB, "wind", 18, 0.49)),
        ("gain is larger", {"forecaster": "linear", "regime": SUB, "to": 0.3}),
        ("wind helps.*supercritical", reservoir(SUPER, "wind", 15, 0.69)),
        ("wind helps.*subcritical", reservoir(SUB, "wind", 6, 0.68)),
        ("wind hurts", reservoir(SUB, "wind", 9, 0.7)),
    )


def test_the_rules_on_the_spring_barrier():
    def judge(to=0, **where):
        errors = array(0.19, **SETUPS, season=["MAM", "SON"], forecaster=["reservoir", "linear"], lead=[3, 6])
        errors.loc[{"regime": SUB, "inputs": "no wind", "season": "MAM"}] = [[0.4, 0.44], [0.36, 0.54]]
        errors.loc[{"regime": SUPER, "inputs": "wind", "season": "MAM"}] = [[0.2, 0.35], [0.24, 0.56]]
        return verdicts.spring_barrier(changed(errors, where, to))

    check_rules(
        judge,
        ("spring.*subcritical", {"regime": SUB, "season": "MAM", "lead": 3, "to": 0.42}),
        (
            "spring.*supercritical",
            {"regime": SUPER, "season": "MAM", "forecaster": "linear", "lead": 6, "to": 0.42},
        ),
        ("autumn.*subcritical", {"regime": SUB, "season": "SON", "lead": 3, "to": 0.37}),
        ("autumn.*supercritical", {"regime": SUPER, "season": "SON", "lead": 3, "to": 0.21}),
    )


def test_the_rules_on_sensitivity():
    def judge(to=0, **where):
        growth = array([1.1, 1.1, 0.9], **OPTIMA)
        growth.loc[{"model": "zebiak-cane"}] = np.reshape([0.8, 0.9, 1.1, 1.2], (4, 1, 1))
        growth.loc[{"regime": SUB, "model": "wind"}] = 1.1
        return verdicts.sensitivity(changed(growth, where, to))

    check_rules(
        judge,
        ("at 3 months", {"regime": SUPER, "model": "no wind", "cnop_lead": 3, "to": 0.99}),
        ("at all leads", {"regime": SUB, "model": "wind", "cnop_lead": 6, "to": 0.99}),
        ("at 9 months, supercritical", {"regime": SUPER, "model": "wind", "cnop_lead": 9, "to": 1.01}),
        ("at 9 months, without", {"regime": SUB, "model": "no wind", "cnop_lead": 9, "to": 1.01}),
        ("less spread", {"regime": SUPER, "model": "wind", "cnop_lead": 6, "to": [0, 1, 1, 2]}),
    )


def test_the_rules_on_seasons_and_on_random_perturbations():
    def judge(physical=1.01, learned=(0.76, 1.24), beaten=1):
        spring = array([[9, 9, physical], [9, 9, learned[0]], [9, 9, learned[1]]], **OPTIMA)
        yield from verdicts.seasonal_sensitivity(spring, array(1, **OPTIMA))
        growth = array([0.99] * beaten + [0.9995] * (20 - beaten), start=range(20))
        yield verdicts.optimality(growth, array([0.1, 1], start=range(20), trial=range(2)))

    check_rules(
        judge,
        ("Fig. D1", {"physical": 0.99}),
        ("Table D2", {"learned": (0.74, 1)}),
        ("Table D2", {"learned": (1, 1.26)}),
        ("Fig. B2", {"beaten": 2}),
    )


def test_the_rules_on_the_sst_part_of_the_optima():
    def judge(to=0, **where):
        sst = array([[0.09, -0.05, 0.02], [-0.08] * 3, [-0.08] * 3], **OPTIMA)
        sst.loc[{"regime": SUB, "model": "no wind", "cnop_lead": 9}] = 0.03
        sst.loc[{"start": 0}] *= -1  # one start in four may differ
        return verdicts.sst_part(changed(sst, where, to))

    check_rules(
        judge,
        ("leaves the SST", {"regime": SUPER, "model": "zebiak-cane", "cnop_lead": 6, "to": 0.1}),
        ("larger SST part", {"regime": SUB, "model": "zebiak-cane", "cnop_lead": 9, "to": -0.04}),
        ("smallest", {"regime": SUPER, "model": "wind", "cnop_lead": 9, "to": 0.025}),
        ("at 3 months", {"start": 1, "regime": SUPER, "model": "wind", "cnop_lead": 3, "to": 0.08}),
        ("cools with wind", {"start": 1, "regime": SUB, "model": "wind", "cnop_lead": 9, "to": 0.08}),
        ("cools with wind", {"start": 1, "regime": SUB, "model": "no wind", "cnop_lead": 9, "to": -0.03}),
    )


def test_the_rules_on_the_signs_of_the_optima_leave_out_neutral_starts():
    def judge(reversed_part="sst", **where):
        phase = array([1, -1, 0, 0], regime=REGIMES, start=range(4))
        optima = xr.Dataset({"phase": phase})
        optima["sst"] = array([[-1, 0, 0], [0, 0, 1], [0, 0, 0]], **OPTIMA) * phase
        optima["depth"] = array([[0, 0, -1], [0, 0, 0], [0, 0, 0]], **OPTIMA) * phase
        if where:
            optima[reversed_part].loc[where | {"start": 0}] *= -1
        return verdicts.signs_by_phase(optima)

    check_rules(
        judge,
        ("thermocline", {"reversed_part": "depth", "regime": SUB}),
        ("3-month", {"model": "zebiak-cane", "regime": SUPER}),
        ("reinforces", {"model": "wind", "regime": SUPER}),
    )
