"""Each link to Explore leads to the very records that its page shows."""

import json
from datetime import datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import polars as pl
import pytest
from plotly.io.json import to_json_plotly

from dashboards.events.page import page as events
from dashboards.plain.page import plain_page
from dashboards.rivers.page import page as rivers
from dashboards.shell.exploring import among, explore_link
from dashboards.shell.panels import PANELS
from dashboards.shell.pulse import screen
from dashboards.shell.scene import Scene
from tests import news
from tests.tasks.test_copies import copied, feed
from tests.toy.streams import stream  # noqa: F401
from vastream.core.wording import stamp
from vastream.tasks.history import results
from vastream.tasks.refine import replay
from vastream.tasks.streams import open_stream


def scene_at(page, **query):
    return Scene(**screen(page, query).scene)


def addresses_in(content):
    if isinstance(content, dict) and content.get("children") == "Open in Explore":
        yield content["href"]
    elif isinstance(content, dict | list):
        for part in content.values() if isinstance(content, dict) else content:
            yield from addresses_in(part)


def opened(panel, scene):
    """The rows behind each of a panel's links."""
    for address in addresses_in(json.loads(to_json_plotly(PANELS[panel].draw(scene)))):
        query = dict(parse_qsl(urlsplit(address).query))
        rows = copied(query["table"])
        for step in json.loads(query.get("steps", "[]")):
            column = pl.col(step["column"])
            if step["do"] == "among":
                rows = rows.filter(column.is_in(step["values"]))
            else:
                ends = (datetime.fromisoformat(step[each]) for each in ("low", "high"))
                rows = rows.filter(column.is_between(*ends, closed="left"))
        yield rows


def test_the_posts_of_a_window_an_event_or_words_open_as_in_the_drawer(news_home):
    event = results(open_stream("news"), 1, "events", news.LAST).row(0, named=True)
    for search in ({}, {"of": event["event_id"]}, {"holding": "zeppelin moored"}):
        scene = scene_at(events, show="posts", during=stamp(news.LAST), **search)
        [rows] = opened("posts", scene)
        assert rows.height
        assert rows.equals(PANELS["posts"].rows(scene).sort(pl.all()))
    [rows] = opened("story", scene_at(events, event=event["event_id"]))
    assert rows.height == copied("news.events").filter(event_id=event["event_id"])["posts"].sum()


@pytest.mark.slow
def test_a_station_its_series_a_range_and_a_flagged_reading_open(basin_home):
    flag = results(open_stream("basin"), 1, "flags").row(-1, named=True)
    station, time, hour = flag["station"], flag["time"], timedelta(hours=1)
    view = {"station": station, "series": flag["attribute"], "at": stamp(time)}
    [every] = opened("station", scene := scene_at(rivers, **view))
    assert every["station"].unique().to_list() == [station]
    drawn, flags, clicked = opened("readings", scene)
    shown = PANELS["readings"].rows(scene).filter(attribute=flag["attribute"]).drop_nulls("value")
    assert drawn["time", "value"].rows() == shown["time", "value"].rows()
    assert time in flags["time"]
    assert clicked["time", "value"].rows() == [(time, flag["value"])]
    scene = scene_at(rivers, **view, **{"from": stamp(time - hour), "to": stamp(time)})
    within = pl.col("time").is_between(time - hour, time, closed="left")
    assert next(opened("readings", scene)).equals(drawn.filter(within))
    assert next(opened("labelling", scene)).equals(every.filter(within))


def test_a_plain_page_opens_its_window_in_the_version_on_view(stream):  # noqa: F811
    feed(stream, range(200))
    version = str(replay(stream, {"weight": 3}))
    scene = scene_at(plain_page("toy"), version=version, table="summary", at="2020-01-01T00:01")
    assert next(opened("rows", scene))["records", "total"].rows() == [(60, 360)]
    assert sorted(map(int, next(opened("records", scene))["id"])) == list(range(60, 120))


def test_no_link_is_longer_than_an_address_may_be():
    scene = Scene({}, "basin", "", "", 1, 1, "")
    few, many = (explore_link(scene, "records", among("station", ["a&b=c"] * count)) for count in (1, 500))
    assert json.loads(dict(parse_qsl(few.href))["steps"])[0]["values"] == ["a&b=c"]
    assert not hasattr(many, "href")
