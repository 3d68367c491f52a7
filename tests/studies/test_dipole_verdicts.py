"""The rules behind the dipole study's verdicts, on made-up measurements."""

import numpy as np
from verdict_checks import check_rules, claims_among, without_data

import tradewind as tw
from tradewind.studies.claims import Placebo
from tradewind.studies.dipole import verdicts
from tradewind.studies.dipole.composites import PRECURSORS
from tradewind.studies.dipole.periods import EVENTS
from tradewind.studies.dipole.ranking import Standing

CLEAR, NONE, UNCLEAR = np.array([[0.06, 0.01, 0.11], [0, -0.01, 0.01], [0.02, -0.1, 0.1]])
STANDINGS = ("SON", "rmse", "JJA", "MAM", "dmi_west", "dmi_east")
PREFERENCES = ("SST first", "winds next", "heat last")


def findings(**changes):
    """The findings from results that bear the paper out, but for the ``changes``."""

    def value(name, default=CLEAR):
        return changes.get(name, default)

    def gain(name, default=CLEAR):
        return value(name, default), Placebo(
            "placebo", NONE, value(f"{name} beyond its placebo", value(name))
        )

    first_lead = gain("first lead", (0.9, 0.6, 1))
    results = {
        "dataset": None,
        "by_lead": {
            "lead 7": value("lead 7", (0.46, 0.2, 0.7)),
            "rebound": value("rebound"),
            "leads 13–15": value("late", (0.36, 0.1, 0.6)),
            "over persistence at lead 1": NONE,
            "over persistence from lead 3": CLEAR,
        },
        "standings": {name: Standing(*gain(name), ["CESM"], 24) for name in STANDINGS}
        | {"first lead": Standing(*first_lead, ["CESM"], 24)},
        "losses": {name: gain(name) for name in verdicts.VARIANTS},
        "second_archive": gain("archive"),
        "winds": {"gain": gain("winds"), "runs": 2, "first_year": 1996},
        "channel_preferences": {name: value(name) for name in PREFERENCES},
        "other_sst": {"gain": value("other SST", NONE)},
        "other_winds": {"gain": value("other winds", NONE)},
        "key_regions": {lead: gain(f"attention {lead}") for lead in (3, 12)},
        "precursors": {each: each.sign * value(each.words)[:: each.sign] for each in PRECURSORS},
        "attention_varies": {3: (0.5, 0.2)},
        "events": EVENTS,
        "products": {"u": ["uwnd.nc"], "v": ["vwnd.nc"], "ssh": ["godas_ssh.nc"]},
    }
    return verdicts.claims(
        {key: each for key, each in results.items() if key not in changes.get("absent", ())}
    )


def test_each_claim_is_decided_by_its_own_measurement():
    by_words = {
        "rebounds": ["rebound"],
        "for SON": ["SON", "rmse"],
        "for JJA": ["JJA"],
        "for MAM": ["MAM"],
        "each pole": ["dmi_west", "dmi_east"],
        "CMIP6": ["archive", "archive beyond its placebo"],
        "winds help": ["winds", "winds beyond its placebo"],
        "attention favours": PREFERENCES,
        "attention at lead 3": ["attention 3", "attention 3 beyond its placebo"],
        "attention at lead 12": ["attention 12"],
        **{claim: [name, f"{name} beyond its placebo"] for name, claim in verdicts.VARIANTS.items()},
        **{each.words: [each.words] for each in PRECURSORS},
    }
    check_rules(
        findings,
        ("usefully at lead 7", {"lead 7": (0.2, 0, 0.4)}),
        ("13–15", {"late": (0.1, -0.1, 0.3)}),
        ("nearly all", {"first lead": (0.25, 0, 0.75)}),
        ("product’s SST", {"other SST": CLEAR + 0.1}),
        ("product’s wind", {"other winds": -CLEAR[::-1] - 0.1}),
        *((words, {name: NONE}) for words, names in by_words.items() for name in names),
    )


def test_a_wide_interval_neither_passes_nor_fails():
    for name in ("rebound", "no LSTM", "other SST", "winds beyond its placebo"):
        found = [claim.verdict for claim in claims_among(findings(**{name: UNCLEAR}))]
        assert sorted(set(found)) == ["inconclusive", "reproduced"]
        assert found.count("inconclusive") == 1


def test_an_ablation_fails_only_if_it_fails_with_both_seeds():
    claims = claims_among(findings(**{"no LSTM": NONE, "no LSTM beyond its placebo": UNCLEAR}))
    assert [claim.verdict for claim in claims if "LSTM" in claim.claim] == ["inconclusive"]


def test_every_claim_says_where_our_setup_differs_and_every_gain_has_a_placebo():
    claims = claims_among(findings())
    assert all(claim.setup for claim in claims)
    assert all(claim.placebo for claim in claims if claim.published in ("higher skill", "most of 14"))
    assert "sea level for heat content" in next(claim.setup for claim in claims if "4e" in claim.claim)


def test_a_claim_with_no_data_names_the_files_that_it_lacks(tmp_path):
    needs = {
        "second_archive": "cmip5/ and cmip6/",
        "winds": "uwnd*.nc",
        "channel_preferences": "t300*.nc",
        "standings": "guidance/",
        "other_sst": "HadISST*.nc",
    }
    for key, names in needs.items():
        lacking = [claim for claim in claims_among(findings(absent=[key])) if claim.verdict == "no data"]
        assert lacking and all(names in claim.setup for claim in lacking)
    claims = tw.study("dipole", tmp_path / "out", data=tmp_path, quick=True)
    assert without_data(claims) == [claim.claim for claim in claims_among(findings())]
    assert all("ersstv5*.nc" in claim.setup for claim in claims)
