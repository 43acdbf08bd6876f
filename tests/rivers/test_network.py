import polars as pl
import pytest

from tests.rivers.gauges import analysed, calm, listed, quietly, readings
from vastream.rivers.network import Network

pytestmark = quietly

NETWORKS = {
    "empty": [],
    "one station": [("A", 40.0, None)],
    "a cycle": [("A", 40.0, "B"), ("B", 41.0, "C"), ("C", 42.0, "A")],
    "two that flow into each other": [("A", None, "B"), ("B", None, "A")],
    "a self-loop": [("A", 40.0, "A"), ("B", None, "A")],
    "an unknown downstream id": [("A", 40.0, "sea"), ("B", 40.1, "sea")],
    "one position for all": [(name, 40.0, None) for name in "ABCDEFGHIJKL"],
    "no positions": [("A", None, "B"), ("B", None, None)],
    "many tributaries": [(name, None, "A") for name in "BCDEFGH"],
    "only other stations": [("X", 40.0, "Y")],
}


@pytest.mark.parametrize("radius", [0, 40])
@pytest.mark.parametrize("rows", NETWORKS.values(), ids=NETWORKS)
def test_no_station_vouches_for_itself_and_each_gets_a_status(rows, radius):
    network = Network(listed(*rows), radius)
    assert network.neighbours.filter(station=pl.col("neighbour")).is_empty()
    for links in vars(network.links(pl.Series(list("CAB")))).values():
        assert all(own not in others for own, others in enumerate(links))
    gauges = (readings(name, depth=calm("depth", 20)) for name in "ABC")
    found = analysed(*gauges, given={"stations": listed(*rows)}, **{"check.radius": radius})
    assert found["statuses"]["status"].to_list() == ["normal"] * 60


def neighbours(*rows):
    return set(Network(listed(*rows), 40).neighbours.filter(station="A")["neighbour"])


def test_neighbours_are_two_reaches_upstream_or_within_the_radius():
    assert neighbours(("A", None, "E"), ("B", None, "A"), ("C", None, "B"), ("D", None, "C")) == {"B", "C"}
    assert neighbours(("A", 40.0, None), ("B", 40.0, None), ("C", 40.3, None), ("D", 40.4, None)) == {
        "B",
        "C",
    }


def test_links_are_positions_among_the_stations_that_have_readings():
    network = Network(listed(("A", None, "B"), ("B", None, "C")), 40)
    links = network.links(pl.Series(["unlisted", "B", "A"]))
    assert links.downstream.ravel().tolist() == [-1, -1, 1]
    assert links.upstream.max(1).tolist() == [-1, 2, -1]
