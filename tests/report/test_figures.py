import base64

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from tradewind.report import figures, maps
from tradewind.report.render import interval, number


def drawn(panel):
    panel.draw(axes := Figure().subplots())
    return axes


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((-0.126,), "−0.13"),
        ((-0.001,), "0.00"),
        ((0.5, 1, True), "+0.5"),
        ((None,), "–"),
        ((np.nan,), "–"),
        ((123456.0,), "1.23e+05"),
    ],
)
def test_numbers_as_the_pages_print_them(arguments, text):
    assert number(*arguments) == text


def test_an_interval_keeps_its_signs():
    assert interval((-0.1, 0.25), 2, signed=True) == "−0.10 to +0.25"


def test_a_model_keeps_its_colour_whatever_stands_beside_it():
    one, other = figures.colours(["blend", "mine", "extended"]), figures.colours(["mine", "extended"])
    assert one["blend"] == other["mine"] == figures.ACCENT
    assert one["extended"] == other["extended"] != one["mine"]


def test_a_line_chart_draws_its_values_below_its_legend():
    panel = figures.line_panel("", [0, 1, 2], {"blend": [1, None, 0], "$x$": [0.5, 0.2, 0]}, "Lead", "Skill")
    axes = drawn(panel)
    np.testing.assert_array_equal([line.get_ydata() for line in axes.lines], [[1, np.nan, 0], [0.5, 0.2, 0]])
    assert axes.get_ylim()[1] > 1.1
    assert ">$x$<" in base64.b64decode(panel.image().split(",")[1]).decode()


def test_maps_on_one_scale_share_the_larger_limit():
    field = xr.DataArray(np.ones((2, 2)), {"lat": [0, 10], "lon": [170, 190]})
    (panel,) = maps.panels_on_one_scale("", {"weak": field, "strong": -3 * field})
    assert [axes.images[0].get_clim() for axes in drawn(panel).figure.axes[:2]] == [(-3, 3), (-3, 3)]


@pytest.mark.parametrize("lon", [[350.0, 0.0, 10.0], [-10.0, 0.0, 10.0], [350.0, 352.0, 370.0]])
def test_a_grid_is_drawn_from_its_south_west_whatever_its_order_and_spacing(lon):
    field = xr.DataArray([[1.0, 2, 3], [4, 5, 6]], {"lat": [10, 0], "lon": lon})
    image = drawn(maps.map_panel("", field)).images[0]
    assert image.origin == "lower" and np.ptp(image.get_extent()[:2]) == pytest.approx(30)
    assert image.get_array()[np.ix_([0, -1], [0, -1])].tolist() == [[4, 6], [1, 3]]


def test_stations_across_the_date_line_stay_together_and_those_with_no_place_are_bars():
    stations = xr.DataArray([1.0, -2.0], {"station": ["Suva", "Apia"]})
    placed = stations.assign_coords(lat=("station", [-18.0, -14.0]), lon=("station", [178.0, -172.0]))
    assert drawn(maps.map_panel("", placed)).collections[0].get_offsets()[:, 0].tolist() == [178, 188]
    assert [bar.get_height() for bar in drawn(maps.map_panel("", stations)).patches] == [1, -2]


def test_long_names_fit_under_their_bars():
    names = [f"MWANZA_MUNICIPAL_{k}" for k in range(8)]
    panel = maps.map_panel("", xr.DataArray(np.arange(8.0), {"station": names}))
    panel.draw(axes := Figure((panel.width, panel.height)).subplots())
    assert min(label.get_window_extent().y0 for label in axes.get_xticklabels()) > 0
