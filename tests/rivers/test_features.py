import numpy as np
import polars as pl
import pytest

from tests.rivers.gauges import AT, DAY, HOUR, analysed, at, calm, changed, listed, quietly, readings
from vastream.rivers.statuses import FEATURES

pytestmark = quietly
SHOWER = np.where(np.arange(300) == AT, 25.0, 0)


def statuses(*frames, stations=None):
    return analysed(*frames, given=None if stations is None else {"stations": stations})["statuses"]


def test_rain_counts_at_the_stations_near_it_from_when_it_falls_for_half_a_day():
    stations = listed(("rain", 40.0, None), ("near", 40.1, None), ("far", 45.0, None))
    gauges = (readings(name, gage_height=calm("depth")) for name in ("near", "far", "unlisted"))
    wet = statuses(readings("rain", precipitation=SHOWER), *gauges, stations=stations).filter(
        pl.col("rain") > 0
    )
    assert set(wet["station", "rain"].rows()) == {("rain", 1), ("near", 1)}
    assert wet["time"].min() == at(AT)
    assert at(AT) + 10 * HOUR <= wet["time"].max() <= at(AT) + 12 * HOUR


def test_rain_in_the_first_readings_counts_for_as_long_as_any():
    assert statuses(readings(precipitation=[5] + [0] * 30))["precipitation"].to_list() == [5] * 31


def test_old_rain_does_not_fall_again_after_a_gap():
    rain = np.concatenate([[0.1] * 100, [np.nan] * 100, [0] * 10])
    assert statuses(readings(precipitation=rain))["precipitation"][100:].to_list() == [0] * 10


def test_daily_rain_is_each_days_own():
    days = [3, 0, 20, 0.254, 0]
    assert statuses(readings(every=DAY, precipitation=days))["precipitation"].to_list() == pytest.approx(days)


def test_rain_of_several_readings_in_a_tick_is_summed():
    assert statuses(readings(every=HOUR / 12, precipitation=[1] * 6))["precipitation"].to_list() == [3, 6]


@pytest.mark.parametrize("attribute", ["discharge", "depth", "gage_height"])
def test_high_water_is_a_flood_and_is_seen_from_up_and_down_the_river(attribute):
    flood = calm("depth") + np.clip((np.arange(300) - 250) * 0.05, 0, 2)
    others = (readings(name, **{attribute: calm("depth")}) for name in "AC")
    stations = listed(("A", None, "B"), ("B", None, "C"))
    last = statuses(readings("B", **{attribute: flood}), *others, stations=stations).tail(3).sort("station")
    assert last["status"].to_list() == ["normal", "flood", "normal"]
    seen = last.select(pl.col("upstream_water", "downstream_water") > 1).rows()
    assert seen == [(False, True), (False, False), (True, False)]


def test_a_second_sensor_counts_only_while_the_first_has_no_value():
    spare = readings(start=at(1), ph=calm("ph") - 1).with_columns(source_column=pl.lit("another"))
    found = statuses(readings(ph=calm("ph", AT)), spare)["ph"]
    assert (round(found[AT - 1]), round(found[-1])) == (8, 7)


ODD_STATIONS = {
    "one attribute": {"ph": calm("ph")},
    "two attributes": {"ph": calm("ph"), "depth": calm("depth")},
    "an unknown attribute": {"battery": calm("ph")},
    "only rain": {"precipitation": SHOWER},
    "a single reading": {"discharge": [3]},
    "only zeros": {name: np.zeros(300) for name in ("discharge", "phosphorus", "nitrogen", "battery")},
    "a tidal river": {"discharge": 50 * np.sin(np.arange(300) / 8), "velocity": np.sin(np.arange(300) / 8)},
    "only impossible values": {"ph": [99] * 300, "precipitation": [-1] * 300},
    "huge values": {"battery": [1e308, -1e308, np.inf, 1e39] * 75, "discharge": changed("depth", 1e300)},
    "a leap from next to nothing": {"battery": [1e-40] * AT + [1e17] * AT, "counter": [1e-9] * AT + [1e17]},
}


@pytest.mark.parametrize("series", ODD_STATIONS.values(), ids=ODD_STATIONS)
def test_an_odd_station_gets_a_status_and_a_cluster_at_each_tick(series):
    frame = readings(**series)
    found = analysed(frame)
    rows = found["statuses"]
    assert rows.height == frame["time"].n_unique()
    assert rows.select(pl.all_horizontal(pl.col(*FEATURES, "probability").is_between(0, 2)).all()).item()
    assert set(found["clusters"]["cluster"]) == {1}
    assert found["readings"].height == frame.height


def test_odd_stations_do_not_upset_their_neighbours():
    frames = [readings(name, **series) for name, series in ODD_STATIONS.items()]
    stations = listed(*((name, 40.0, "two attributes") for name in ODD_STATIONS))
    last = statuses(*frames, stations=stations).filter(time=at(299))
    assert dict(last["station", "status"].rows()).items() >= {
        ("two attributes", "normal"),
        ("only rain", "normal"),
        ("only impossible values", "faulty"),
    }


def sonde(**odd):
    return readings(**{name: calm(name) for name in ("ph", "oxygen", "conductance", "turbidity")} | odd)


@pytest.mark.parametrize(
    "oxygen", [changed("oxygen", 99, 290), changed("oxygen", np.nan, 280), changed("oxygen", 4, 285)]
)
def test_a_faulty_station_names_the_sensor_in_doubt(oxygen):
    found = statuses(sonde(oxygen=oxygen))["status", "suspect"]
    assert (found.row(270), found.row(-1)) == (("normal", None), ("faulty", "oxygen"))


def test_muddy_water_alone_is_no_odd_sensor():
    assert statuses(sonde(turbidity=changed("turbidity", 300, 280)))["odd_sensor"][280:].max() == 0


def test_a_sensor_seems_less_odd_in_a_storm():
    odd, rain = sonde(conductance=changed("conductance", -40, AT + 4)), readings("rain", precipitation=SHOWER)
    near, far = (
        statuses(odd, rain, stations=listed(("A", 40.0, None), ("rain", lat, None))).filter(station="A")
        for lat in (40.1, 45.0)
    )
    assert (near["status"][AT + 20], far["status"][AT + 20]) == ("normal", "faulty")


def test_the_flow_is_given_as_a_multiple_of_base_flow():
    found = statuses(readings(discharge=10 * calm("depth") * np.where(np.arange(300) < 290, 1, 6)))
    assert found["times_base_flow"][-1] == pytest.approx(6, rel=0.05)
