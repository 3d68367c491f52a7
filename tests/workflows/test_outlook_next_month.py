"""What an outlook keeps for the next one saves time, and never changes a result."""

from pathlib import Path

import pytest
import xarray as xr
from synthetic import dynamical_forecasts

import tradewind as tw
from tradewind.models import Blend, Linear, Oscillator

MODEL = Blend((Oscillator(), Linear()))


@pytest.fixture
def data(sample):
    return sample[["nino34", "wwv"]].sel(time=slice("1997-06"))


@pytest.fixture
def issue(monkeypatch, tmp_path):
    """Issues an outlook, compares it with one from an empty cache, and returns when each fit ended."""
    ends, fit = [], Linear.fit
    monkeypatch.setattr(Linear, "fit", lambda *given: ends.append(given[1].end) or fit(*given))
    monkeypatch.setattr("tradewind.workflows.verify.REFERENCES", ("climatology",))

    def issue(data, is_checked=True, **options):
        ends.clear()
        found = tw.outlook(data, model=MODEL, **options)
        fitted = sorted({tw.timeline.iso(end) for end in ends})
        if is_checked:
            with monkeypatch.context() as patch:
                patch.setenv("TRADEWIND_CACHE", str(tmp_path / f"empty-{len(list(tmp_path.iterdir()))}"))
                fresh = tw.outlook(data, model=MODEL, **options)
            xr.testing.assert_equal(found.forecast, fresh.forecast)
            assert found.summary["indices"] == fresh.summary["indices"]
        return fitted

    return issue


def test_only_the_years_that_changed_are_forecast_again(issue, data, tmp_path):
    assert len(issue(data.isel(time=slice(-1)), is_checked=False)) == 10
    assert issue(data) == ["1997-01", "1997-07"]
    revised = data.copy(deep=True)
    revised["wwv"].loc["1995-05"] += 1
    assert issue(revised) == ["1995-01", "1996-01", "1997-01", "1997-07"]
    (kept,) = Path(tmp_path, "cache/checkpoints").rglob("*.npz")
    kept.write_bytes(kept.read_bytes()[:1000])
    assert len(issue(revised, is_checked=False)) == 10


def test_new_guidance_does_not_repeat_the_statistical_forecasts(issue, data, sample):
    forecasts = dynamical_forecasts(sample.nino34).to_dataset().assign_attrs(title="Model A")
    issue(data, is_checked=False, guidance=forecasts.isel(init=slice(None, None, 2)))
    assert issue(data, guidance=forecasts) == ["1997-01", "1997-07"]

    track = tw.outlook(data, model=MODEL, guidance=forecasts).summary["indices"][0]["track_record"]
    past = tw.hindcast(MODEL, data, start=track["first_start"], guidance=forecasts)
    expected = tw.verify(past, data).rmse.sel(model="blend").values
    assert track["models"]["blend"]["rmse"] == pytest.approx(expected, abs=1e-3)
