"""Streams, events, stations and readings."""

from datetime import timedelta

import polars as pl
import pytest
from werkzeug.exceptions import Unauthorized

from dashboards.shell.access import ANALYST, VIEWER, need_of
from services.api.app import api as app
from services.api.shapes import rows
from tests import basin, news
from vastream.core.errors import TooOften, Unreachable, VastreamError
from vastream.core.records import READINGS
from vastream.stores.protocols import Busy
from vastream.tasks import browsing, history
from vastream.tasks.deleted import note_deleted
from vastream.tasks.revisions import keep_revisions
from vastream.tasks.rivers.cleaned import cleaned
from vastream.tasks.streams import create_stream, open_stream


def test_streams_are_listed_with_their_counts_and_an_empty_one_gives_empty_pages(api, news_home):
    create_stream("empty", "rivers")
    empty, found = api.get("/streams")["items"]
    assert found == api.get("/streams/news")
    assert (found["records"], found["analysed"]) == (news.posts().height, "2024-03-04T13:40:00Z")
    assert (empty["name"], empty["first"]) == ("empty", None)
    for route in ("records", "readings", "stations"):
        assert api.get(f"/streams/empty/{route}") == {"items": [], "next": None}


def test_pages_of_events_are_the_stored_table(api, news_home):
    stored = history.results(open_stream("news"), 1, "events").sort("window_start", "event_id")
    found = api.walk("/streams/news/events", limit=7)
    assert found == rows(stored.select(list(found[0])))
    late = api.walk("/streams/news/events", limit=3, start="2024-03-04T14:00+01:00", end="2024-03-04 13:20")
    assert {each["window_start"] for each in late} == {"2024-03-04T13:00:00Z", "2024-03-04T13:10:00Z"}


def test_the_map_and_the_list_take_the_filters_of_the_page(api, news_home):
    first = api.get("/streams/news/events.geojson", at="2024-03-04T13:25:00Z")["features"][0]
    event, (lon, lat) = first["properties"], first["geometry"]["coordinates"]
    assert (event["lon"], event["lat"], event["window_start"]) == (lon, lat, "2024-03-04T13:20:00Z")
    box = f"{lon - 1},{lat - 1},{lon + 1},{lat + 1}"
    everything = api.walk("/streams/news/events", limit=1_000)
    for only in (
        {"region": box},
        {"region": event["place"].split(", ")[-1]},
        {"words": event["keywords"][0]},
    ):
        found = api.walk("/streams/news/events", limit=2, **only)
        assert event in found
        assert len(found) < len(everything) / 2
    assert api.get("/streams/news/events.geojson", words="nowhere")["features"] == []


def test_an_event_has_the_posts_that_it_counts_until_one_is_deleted(api, news_home):
    events = pl.DataFrame(api.walk("/streams/news/events", limit=1_000), infer_schema_length=None)
    id = events["event_id"].mode().min()
    posts = api.walk(f"/streams/news/events/{id}/posts", limit=50)
    assert len({each["id"] for each in posts}) == len(posts) == events.filter(event_id=id)["posts"].sum()
    note_deleted("news", [posts[0]["id"]])
    assert api.walk(f"/streams/news/events/{id}/posts", limit=1_000) == posts[1:]
    assert posts[0] not in api.walk("/streams/news/records", limit=10_000)


def test_stations_are_paged_filtered_and_mapped_at_a_time(api, basin_home):
    stations = api.walk("/streams/basin/stations", limit=60)
    assert [each["station"] for each in stations] == sorted(basin.SIMULATOR.stations()["station"])
    troubled = api.walk("/streams/basin/stations", limit=2, status=["flood", "faulty"])
    assert troubled == [each for each in stations if each["status"] in ("flood", "faulty")] != []
    mapped = api.get("/streams/basin/stations.geojson")["features"]
    assert (len(mapped), mapped[0]["properties"]["status"]) == (len(stations), "flood")
    earlier = api.walk("/streams/basin/stations", limit=100, at="2024-06-03T12:30:00Z")
    assert {each["time"] for each in earlier} == {"2024-06-03T13:45:00Z"}


def test_pages_of_readings_are_the_cleaned_ones_with_flags_fills_and_revisions(api, basin_home):
    stream = open_stream("basin")
    revised = next(history.records(stream)).select(READINGS.names()).head(1).with_columns(value=1.5)
    keep_revisions(stream, revised)
    whole = cleaned(stream, 1, None, basin.START, basin.END)
    odd = [whole.filter(each)["station"][0] for each in (pl.col("flag").is_not_null(), pl.col("filled"))]
    stations = [*odd, revised["station"].item()]
    found = api.walk("/streams/basin/readings", limit=333, station=stations)
    assert found == rows(whole.filter(pl.col("station").is_in(stations)).sort("time", maintain_order=True))
    assert 1.5 in [each["value"] for each in found if each["time"] == found[0]["time"]]


def test_a_page_reads_only_the_windows_that_it_needs(api, basin_home, monkeypatch):
    read = []
    monkeypatch.setattr(browsing, "cleaned", lambda *given: read.append(given[-2:]) or cleaned(*given))
    page = api.get("/streams/basin/readings", start="2024-06-03T20:00:00Z")["next"]
    api.get("/streams/basin/readings", page=page)
    assert [end - start for start, end in read] == [timedelta(hours=2)] * 2


@pytest.mark.parametrize(
    ("path", "query", "status", "said"),
    [
        ("/nowhere", {}, 404, "not found"),
        ("/sql", {}, 405, "not allowed"),
        ("/streams/nile", {}, 404, "The streams are: news"),
        ("/streams/news/events", {"version": 9}, 404, "no version 9"),
        ("/streams/news/events/none/posts", {}, 404, 'no event "none"'),
        ("/streams/news/readings", {}, 400, "has no readings"),
        ("/streams/news/events", {"start": "noon"}, 400, "Write a time as"),
        ("/streams/news/events", {"start": "2024-01-02", "end": "2024-01-01"}, 400, "after start"),
        ("/streams/news/records", {"limit": 10_001}, 400, "limit: input should be less"),
        ("/streams/news/records", {"limt": 1}, 400, "limt: there is no such parameter"),
        ("/streams/news/records", {"page": "é"}, 400, "Leave it out"),
    ],
)
def test_a_wrong_request_is_told_why(api, news_home, path, query, status, said):
    assert said in api.get(path, status, **query)


def test_a_station_or_status_that_is_not_there_is_named(api, basin_home):
    assert 'no station "x"' in api.get("/streams/basin/readings", 404, station=["SIM000001", "x"])
    assert "The statuses are" in api.get("/streams/basin/stations", 400, status="wet")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (Unauthorized("Sign in."), 401),
        (TooOften("Too often.", 3), 429),
        (Unreachable("It is away."), 503),
        (Busy("It is busy."), 503),
        (VastreamError("The disk is full."), 500),
        (KeyError("a secret"), 500),
    ],
)
def test_every_failure_is_json_with_its_status(api, monkeypatch, error, status):
    def fail():
        raise error

    monkeypatch.setattr(browsing, "streams", fail)
    assert "secret" not in api.get("/streams", status)


def test_numbers_that_json_lacks_are_null():
    odd = pl.DataFrame({"x": [float("nan"), float("inf"), 0.1]}, {"x": pl.Float32})
    assert rows(odd) == [{"x": None}, {"x": None}, {"x": 0.1}]


def test_only_what_changes_something_needs_an_analyst():
    needed = {name.rpartition(".")[2]: need_of(view) for name, view in app.view_functions.items()}
    raised = {name: (it.role, bool(it.action)) for name, it in needed.items() if it.role != VIEWER}
    audited = dict.fromkeys(("launch_run", "decide_run", "cancel_run"), (ANALYST, True))
    assert raised == audited | {"ingest": (ANALYST, False)}
