"""The headline, on made-up trajectories whose peaks are known, and the parts of the page around it."""

import json
import shutil

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import tradewind as tw
from tradewind import timeline
from tradewind.report import news
from tradewind.report.pages.outlook import charts
from tradewind.workflows.outlook.last_issue import with_last_issue
from tradewind.workflows.outlook.official import OfficialOdds
from tradewind.workflows.outlook.summary import section

LEADS = 19


def bump(months, centre, height):
    return height * np.exp(-(((months - timeline.parse_month(centre)) / 4.5) ** 2))


def made_up(init, *events, name="nino34", skilful=15, spread=0.2, window=1, gap=None):
    """A section whose index is a sum of bumps, and whose members lie evenly within ±spread of that."""
    init = timeline.parse_month(init)
    months = np.arange(init - 48, init + LEADS + 2)
    values = sum((bump(months, *event) for event in events), start=0.0 * months)
    seasons = np.convolve(values, np.ones(3) / 3, "valid")
    past, stamps = (values[:48], months[:48]) if window == 1 else (seasons[:46], months[1:47])
    series = xr.DataArray(past, {"time": timeline.first_days(stamps)}, attrs={"units": "K", "window": window})
    series = series.where(stamps != gap)
    members = np.broadcast_to(seasons[48:, None] + np.linspace(-spread, spread, 100), (2, LEADS, 100))
    forecast = xr.Dataset(
        {"members": (("model", "lead", "member"), members)},
        {"model": ["ours", "climatology"], "lead": range(LEADS), "target": name},
    )
    forecast["forecast"] = forecast["members"].mean("member")
    lows = np.where(np.arange(LEADS) < skilful, 0.1, -0.1)
    track = {"models": {"ours": {"correlation_low": lows, "crpss_low": lows}}}
    return section(forecast, track, tw.Inputs({name: series}), name)


@pytest.mark.parametrize(
    ("init", "events", "title", "detail"),
    [
        ("2000-04", [], "Conditions are neutral, and neither El Niño nor La Niña is favoured.", "<1%"),
        ("2000-03", [("2000-12", 1.2)], "Conditions are neutral, but El Niño is very likely to develop.",
         "peak around November 2000–January 2001 at about +1.2 °C"),
        ("2000-09", [("2000-12", 2.5)], "El Niño is under way, and is very likely to become very strong.",
         "The chance of a very strong event is >99%."),
        ("2000-08", [("2000-12", -1.8)], "La Niña is developing, and is very likely to become strong.",
         "−0.5 °C in July alone"),
        ("2001-03", [("2000-12", 2.5), ("2001-11", -1.2)],
         "El Niño has passed its peak, and La Niña is very likely to follow.",
         "+2.4 °C in November 2000–January 2001, which is very strong"),
        ("2001-03", [("2000-12", -1.2)], "La Niña has passed its peak, and is expected to fade.",
         "Neutral conditions are the likeliest outcome from April–June 2001"),
        ("2001-07", [("2000-12", -2), ("2001-06", -0.3), ("2001-12", -1.1)],
         "La Niña is under way, as it was last winter.", "November 2001–January 2002 at about −1.1"),
        ("2001-03", [("2000-12", -1.5), ("2002-01", -1)],
         "La Niña is expected to fade, but is very likely to return.", "becomes at least strong is <1%"),
    ],
)  # fmt: skip
def test_the_headline_gives_the_news(init, events, title, detail):
    headline = made_up(init, *events)["headline"]
    assert headline.startswith(title)
    assert detail in headline


def test_the_chance_of_each_strength_is_counted_from_the_members_peaks():
    height = 2.1 * (1 + 2 * np.exp(-1 / 4.5**2)) / 3
    (peak,) = made_up("2000-09", ("2000-12", 2.1), spread=1)["peaks"]
    assert peak["at_least"]["very strong"] == pytest.approx((height + 1 - 2) / 2, abs=0.01)
    assert peak["at_least"]["strong"] == pytest.approx((height + 1 - 1.5) / 2, abs=0.01)


def test_a_peak_that_only_rounds_up_to_a_class_is_borderline():
    assert "which is borderline very strong" in made_up("2000-09", ("2000-12", 2.04))["headline"]


def test_a_larger_event_in_the_year_after_is_not_this_ones_peak():
    peak = made_up("2000-09", ("2000-11", 1.2), ("2002-01", 2.5), skilful=LEADS)["peaks"][0]
    assert (peak["season"], peak["strength"]) == ("OND 2000", "moderate")


@pytest.mark.parametrize(("name", "window"), [("nino34", 1), ("oni", 3)])
def test_a_peak_may_lie_before_the_first_season_that_is_forecast(name, window):
    index = made_up("2001-01", ("2000-12", 2.5), name=name, window=window, spread=0.01)
    assert index["peaks"][0]["season"] in ("OND 2000", "NDJ 2000–01")
    assert index["headline"].startswith("A very strong El Niño is")
    assert "is near its peak" in index["headline"]


def test_the_headline_speaks_only_of_leads_with_skill():
    cut_short = made_up("2000-06", ("2000-12", 2.5), skilful=2)
    assert cut_short["peaks"][0]["at_least"]["very strong"] == 0
    assert "by July–September 2000" in cut_short["headline"]
    assert "It may go on growing" in cut_short["headline"]
    unskilful = made_up("2000-06", ("2000-12", 2.5), skilful=0)
    assert unskilful["headline"].startswith("Forecasts like this one have shown no skill")
    assert "%" not in unskilful["headline"]


def test_a_gap_in_the_latest_season_is_bridged_and_called_an_estimate():
    index = made_up("2000-10", ("2000-12", 2.5), gap=timeline.parse_month("2000-08"))
    assert "is estimated at +1.2 °C in July–September 2000" in index["headline"]


def test_the_dipole_is_news_only_when_an_event_is_likely_and_has_skill():
    enso = made_up("2000-07")
    for height, skilful, is_news in [(1, 4, True), (0.2, 4, False), (1, 0, False)]:
        dipole = made_up("2000-07", ("2000-10", height), name="dmi", skilful=skilful)
        assert ("positive Indian Ocean Dipole" in news.of_outlook([enso, dipole])[-1]) == is_news


def test_nino12_has_wider_classes_of_its_own():
    index = made_up("2000-01", ("2000-04", 2.5), name="nino12")
    assert index["headline"].startswith("Coastal El Niño is under way, and is very likely to become strong.")


@pytest.fixture(scope="module")
def issues(sample):
    def issue(last_month, **options):
        data = sample[["nino34", "wwv"]].sel(time=slice(None, last_month))
        return tw.outlook(data, model="oscillator", **options)

    return issue("1997-06"), issue("1997-07", title="<b>Brief</b>", text="Rain & <script>floods</script>")


def written(folder):
    return json.loads((folder / "outlook.json").read_text(encoding="utf-8"))


def test_the_page_compares_with_the_last_issue_and_keeps_own_words_as_text(issues, tmp_path):
    july, august = issues
    july.write(tmp_path)
    assert written(tmp_path)["changes"] == []
    for _ in range(2):
        page = august.write(tmp_path).read_text(encoding="utf-8")
        assert "What has changed since the issue of July 1997" in page
    assert [path.name for path in (tmp_path / "earlier").iterdir()] == ["1997-07"]
    trusted = (season for season in august.summary["indices"][0]["seasons"] if season["has_skill"])
    now = max(trusted, key=lambda season: season["mean"])
    then = july.summary["indices"][0]["seasons"][now["lead"] + 1]
    (change,) = written(tmp_path)["changes"]
    assert f"{then['mean']:+.1f} °C" in change and f"{now['mean']:+.1f} °C" in change
    assert "&lt;b&gt;Brief" in page and "Rain &amp; &lt;script&gt;" in page and "<script" not in page
    assert "statistical alone" in page.partition("</header>")[0]

    shutil.rmtree(tmp_path / "earlier")  # as after a reissue, which is not archived
    assert with_last_issue(august.summary, tmp_path)["changes"] == [change]


def test_a_last_issue_needs_only_the_first_formats_keys_and_may_be_damaged(issues, tmp_path):
    july, august = (issue.summary for issue in issues)
    bare = {key: july[key] for key in ("init", "status", "model")}
    bare["indices"] = [{"name": "nino34", "seasons": july["indices"][0]["seasons"]}]
    (tmp_path / "outlook.json").write_text(json.dumps(bare))
    assert with_last_issue(august, tmp_path)["last_issue"]["init"] == "1997-07"
    (tmp_path / "outlook.json").write_text(json.dumps(bare)[:99])
    assert with_last_issue(august, tmp_path)["last_issue"] is None


def test_past_events_are_earlier_el_ninos_in_the_same_months(issues, sample):
    (heat,) = issues[1].summary["past_events"]
    assert max(event["winter"] for event in heat["events"]) < 1997
    july = heat["months"].index("1997-07")
    assert heat["values"][july + 1] is None
    (event,) = (event for event in heat["events"] if event["label"] == "1982–83")
    assert event["values"][july] == pytest.approx(sample.wwv.sel(time="1982-07").item(), abs=1e-3)


def test_official_odds_from_after_a_reissues_start_are_never_shown(tmp_path):
    page = tmp_path / "cpc.html"
    page.write_text(
        "Issued August 2026 <table><tr><th>Season<th>La Niña<th>Neutral<th>El Niño"
        "<tr><td>JAS<td>0<td>10<td>90<tr><td>ASO<td>5<td>15<td>80</table>",
        encoding="utf-8",
    )
    official, notes = OfficialOdds.read(page), []

    def shown(init, is_reissue=True):
        sections = [{"name": "roni", "seasons": range(LEADS)}]
        return official.beside(sections, timeline.parse_month(init), notes, is_reissue=is_reissue)

    found = shown("2026-08")
    assert (found["issued"], found["index"], found["compared_with"]) == ("2026-08", "roni", "roni")
    assert found["seasons"][1]["season"] == "ASO 2026"
    assert found["seasons"][1]["odds"] == {"below": 0.05, "neutral": 0.15, "above": 0.8}
    assert shown("2026-07") is None and "issued after" in notes[-1]
    assert shown("2027-01", is_reissue=False) is None and "covers none" in notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"title": "x" * 201}, "Shorten it to 200"), ({"official": "absent.html"}, "Give --official a saved")],
)
def test_bad_additions_are_refused_before_the_forecast(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.outlook("absent.csv", **options)


def test_the_plume_draws_only_the_models_that_forecast_its_own_index():
    index = made_up("2000-07", ("2000-10", 1), name="dmi")
    models = [
        {"name": name, "index": series, "mean": [level] * 4 + [None] * (LEADS - 4)}
        for name, series, level in [("own", "dmi", 0.7), ("informant", "nino34", 2.2)]
    ]
    index["guidance"] = {"statistical": [0.3] * LEADS, "models": models}
    charts.plume(index, {"own": "red"}, axes := Figure().subplots())
    first_values = {line.get_ydata()[0] for line in axes.lines}
    assert {0.7, 0.3} <= first_values and 2.2 not in first_values
