import base64
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from tradewind.report import outlines, terciles

CATEGORY = {"category": ["below", "normal", "above"]}


def drawn(panel):
    panel.draw(axes := Figure((panel.width, panel.height)).subplots())
    return axes


def words(panel):
    svg = ElementTree.fromstring(base64.b64decode(panel.image().split(",")[1]))
    return [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def colours_at(axes, lon, lat):
    """The colours of the image within a tenth of a degree of a place."""
    pixels, (west, east, south, north) = axes.images[0].get_array(), axes.images[0].get_extent()
    rows = abs(np.linspace(south, north, pixels.shape[0]) - lat) < 0.1
    columns = abs(np.linspace(west, east, pixels.shape[1]) - lon) < 0.1
    return {to_hex(pixel / 255) for pixel in pixels[np.ix_(rows, columns)].reshape(-1, 4)}


@pytest.mark.parametrize("order", [1, -1])
def test_each_cell_has_the_colour_of_its_likeliest_tercile(order):
    odds = [[[72, 20, 8], [25, 46, 29], [10, 35, 55]], [[36, 33, 31], [np.nan] * 3, [np.nan] * 3]]
    probability = xr.DataArray(odds, {"lat": [-6, -5], "lon": [34, 35, 36]} | CATEGORY)[::order]
    lat, lon = probability["lat"], probability["lon"]
    panel = terciles.tercile_map(probability, (lat == -5) & (lon == 35), (lat == -6) & (lon == 36))
    axes, (browns, greys, greens) = drawn(panel), terciles.shades("rain")
    assert [colours_at(axes, x, -6) for x in (34, 35)] == [{browns[4]}, {greys[1]}]
    assert colours_at(axes, 36, -6) == {greens[2], terciles.HATCH}
    assert [colours_at(axes, x, -5) for x in (34, 35)] == [{"#ffffff"}, {terciles.DRY}]
    assert {"Dry season", "No skill in past years", "No forecast"} <= set(words(panel))


def stations(names, **places):
    odds = xr.DataArray(np.tile([50, 30, 20], (len(names), 1)), {"station": names} | CATEGORY)
    return odds.assign_coords({name: ("station", values) for name, values in places.items()})


def test_the_names_of_crowded_stations_do_not_overlap():
    lat, lon = np.random.default_rng(0).normal(size=(2, 80))
    axes = drawn(terciles.tercile_map(stations([f"Gauge {k}" for k in range(80)], lat=lat, lon=lon)))
    names = [text.get_window_extent() for text in axes.texts]
    assert len(names) > 15
    assert not any(one.overlaps(other) for one, other in combinations(names, 2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("places", [{}, {"lat": [-18.0, -14.0, -16.0], "lon": [178.0, -172.0, -177.0]}])
def test_any_name_stays_text_with_or_without_coordinates(places):
    panel = terciles.tercile_map(stations(["<b>$a$ & b", "ጎንደር", "bell\a"], **places))
    assert {"<b>$a$ & b", "ጎንደር", "bell "} <= set(words(panel))


def test_each_lead_has_a_map_under_its_title():
    odds = stations(["Zomba"], lat=[-15.4], lon=[35.3]).expand_dims(lead=[0, 1, 2])
    assert {"OND", "NDJ", "DJF"} <= set(words(terciles.tercile_map(odds, titles=["OND", "NDJ", "DJF"])))


@pytest.mark.parametrize(
    ("kind", "lon", "lat"),
    [("borders", 33.92, -1.0), ("borders", 286.65, 45.01), ("shores", 39.29, -6.82), ("shores", 32.9, -2.52)],
    ids=["Kenya, Tanzania and Uganda", "Lake Champlain", "Dar es Salaam", "Mwanza"],
)
def test_outlines_pass_through_known_places(kind, lon, lat):
    points = outlines.within((lon - 5, lon + 5, lat - 5, lat + 5), 800)[kind]
    along = np.linspace(points[:-1], points[1:], 30)
    assert np.nanmin(np.hypot(along[..., 0] - lon, along[..., 1] - lat)) < 0.05
