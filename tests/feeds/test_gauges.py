"""What is particular to the USGS and to the weather service."""

import json
from datetime import timedelta

import polars as pl
import pytest

from tests.feeds.following import added, ago, archived, polled, reasons
from tests.feeds.nws import Weather
from tests.feeds.rigs import GAUGE, flows
from tests.feeds.serving import Answer, as_json
from tests.feeds.usgs import Usgs
from vastream.sources.feeds import usgs
from vastream.tasks.rivers.cleaned import cleaned

GAUGES = pl.DataFrame(
    {
        "station": ["07374000", "07381490", "08068000"],
        "name": ["Baton Rouge", "Simmesport", "Conroe"],
        "lat": [30.4, 31.0, 30.2],
        "lon": [-91.2, -91.8, -95.5],
        "state": ["Louisiana", "Louisiana", "Texas"],
    }
)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"state": "la"}, [0, 1]),
        ({"box": "-96,30,-91,30.5"}, [0, 2]),
        ({"sites": "07381490,08068000"}, [1, 2]),
    ],
)
def test_usgs_reads_the_chosen_gauges_in_metric_units(options, rows, monkeypatch):
    monkeypatch.setattr(usgs, "SITES_A_REQUEST", 1)
    sent = [(ago(days=4), 1), (time := ago(days=2), 1_000)]
    with Usgs(pl.concat(flows(sent, each) for each in GAUGES["station"]), GAUGES, page=1) as server:
        polled(feed := added("usgs", server.address, token="secret", **options))
    assert archived(feed).select("station", "time", "attribute", "value", "unit").rows() == [
        (each, time, "discharge", pytest.approx(28.3168, abs=1e-3), "m3/s")
        for each in GAUGES["station"][rows]
    ]
    assert feed.open().given()["stations"].drop("downstream").equals(GAUGES[rows].drop("state"))
    assert {each.headers["X-Api-Key"] for each in server.requests} == {"secret"}


def test_usgs_says_when_it_has_no_such_gauge():
    with Usgs(flows([]), GAUGES) as server:
        assert "no such gauge" in polled(added("usgs", server.address, state="Ohio")).error


def test_usgs_without_history_begins_now():
    with Usgs(flows([(ago(hours=1), 1)]), GAUGE) as server:
        polled(feed := added("usgs", server.address, state="LA", history="0s"))
        server.release(flows([(ago(minutes=1), 2)]))
        polled(feed)
    assert archived(feed)["source_value"].to_list() == [2]


@pytest.mark.parametrize("odd", [{"value": None}, {"parameter_code": "72019", "unit_of_measure": "ft"}])
def test_usgs_is_not_held_up_by_a_page_without_any_usable_value(odd):
    def spoil(request, answer):
        page = json.loads(answer.body)
        if "continuous" in request.path and "offset" not in request.query:
            page["features"][0]["properties"] |= odd
        return as_json(page)

    with Usgs(flows([(ago(hours=2), 1), (ago(hours=1), 2)]), GAUGE, page=1) as server:
        server.fault = spoil
        assert not polled(feed := added("usgs", server.address, state="LA")).error
    assert archived(feed).filter(attribute="discharge")["source_value"].to_list() == [2]


def test_usgs_reads_on_behind_an_empty_page():
    def spoil(request, answer):
        is_second = request.query.get("offset") == "1"
        return as_json(json.loads(answer.body) | {"features": []}) if is_second else answer

    with Usgs(flows([(ago(hours=3 - n), n) for n in range(3)]), GAUGE, page=1) as server:
        server.fault = spoil
        polled(feed := added("usgs", server.address, state="LA"))
    assert archived(feed)["source_value"].to_list() == [0, 2]


@pytest.mark.slow
def test_a_revised_reading_replaces_the_earlier_one():
    times = [ago(hours=4) + timedelta(minutes=15 * n) for n in range(16)]
    with Usgs(flows([(each, 7) for each in times], attribute="ph"), GAUGE) as server:
        polled(feed := added("usgs", server.address, state="LA", settings={"window": "1h", "lateness": "0s"}))

        def values():
            archived(feed)
            return cleaned(feed.open(), 1, None, times[0], times[3])["cleaned"].to_list()

        assert values() == [7, 7, 7]
        for value, count in [(7.2, 17), (7.2, 17), (7, 18)]:
            server.release(flows([(times[1], value)], attribute="ph"))
            assert polled(feed).records == count
            assert values() == [7, value, 7]


def test_weather_is_in_the_products_units_and_rain_is_counted_once_an_hour():
    hour = ago(hours=2).replace(minute=0, second=0)
    with Weather(["KMSY", "KBTR"], page=2) as server:
        values = {"temperature": 21.5, "barometricPressure": 101_320, "relativeHumidity": 80, "windSpeed": 36}
        server.observe("KMSY", hour + timedelta(minutes=20), precipitationLastHour=2, **values)
        server.observe("KMSY", hour + timedelta(minutes=53), precipitationLastHour=5)
        server.observe("KMSY", hour + timedelta(minutes=55), "X", temperature=99, precipitationLastHour=99)
        server.observe("KBTR", hour)
        polled(feed := added("nws", server.address, state="Louisiana"))
    found = archived(feed)
    assert sorted(
        found.filter(station="KMSY").select("attribute", pl.col("value").round(1), "unit").rows()
    ) == [
        ("air_pressure", 1013.2, "hPa"),
        ("air_temperature", 21.5, "degC"),
        ("humidity", 80, "%"),
        ("precipitation", 5, "mm"),
        ("wind_speed", 36, "km/h"),
    ]
    assert found.filter(attribute="precipitation").select("station", "time", "value").rows() == [
        ("KBTR", hour, 0),
        ("KMSY", hour + timedelta(hours=1), 5),
    ]
    assert feed.open().given()["stations"].row(0)[:4] == ("KMSY", "KMSY Airport", 29.98, -90.25)
    assert reasons(feed) == []


def test_one_failing_weather_station_holds_up_no_other_and_is_caught_up():
    with Weather(["KMSY", "KBTR"]) as server:
        for station in server.observed:
            server.observe(station, ago(days=1), temperature=20)
        server.fault = lambda request, answer: Answer(b"", 500) if "KMSY" in request.path else answer
        progress = polled(feed := added("nws", server.address, sites="kmsy,kbtr"))
        assert (progress.error, progress.warning[:22]) == ("", "1 of 2 stations failed")
        assert set(archived(feed)["station"]) == {"KBTR"}
        server.fault = None
        assert not polled(feed).warning
        assert 'no station "KXXX"' in polled(added("nws", server.address, sites="KMSY,KXXX")).error
    assert set(archived(feed)["station"]) == {"KBTR", "KMSY"}
