import doctest
import json
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from plotly.graph_objects import Figure
from plotly.io.json import to_json_plotly

import vastream
from dashboards.rivers.history import history
from dashboards.rivers.page import page
from dashboards.shell.scene import position
from tests import basin, news
from tests.toy.pipelines.toy import batch
from tests.toy.streams import work
from vastream.core.errors import InputError
from vastream.tasks.ingest import append
from vastream.tasks.status import status
from vastream.tasks.streams import create_stream, open_stream


def test_importing_it_loads_nothing_heavy():
    code = "import sys, vastream; assert not {'polars', 'plotly', 'dash', 'duckdb'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_a_stream_of_posts_as_frames(news_home):
    stream, posts = vastream.stream("news"), news.posts()
    assert vastream.streams()["name", "records"].rows() == [("news", posts.height)]
    assert stream.records().equals(stream.records(date(2024, 3, 4), "2024-03-05"))
    assert sorted(stream.records()["id"]) == sorted(posts["id"])
    assert stream.events().equals(stream.results("events"))
    assert stream.events(end=news.LAST, words="zeppelin").schema == stream.events().schema
    assert stream.results("summary", news.LAST.replace(tzinfo=None)).height == 1


def test_a_stream_of_gauges_as_frames(basin_home):
    stream = vastream.stream("basin")
    worst = stream.stations().row(0, named=True)
    assert worst == stream.stations(status="flood").row(0, named=True)
    readings = stream.readings(station=worst["station"]).drop_nulls("value")
    raw = stream.records().filter(station=worst["station"])
    assert readings["value"].sort().equals(raw["value"].sort())
    assert readings["time"].is_sorted()
    with pytest.raises(InputError, match='no station "nile"'):
        stream.readings(basin.END, station="nile")


@pytest.mark.parametrize(("name", "count"), [("news", 5), ("basin", 6)])
def test_every_chart_that_is_listed_is_a_figure(request, name, count):
    request.getfixturevalue(f"{name}_home")
    stream = vastream.stream(name)
    figures = [stream.figure(each) for each in stream.figures()]
    assert len(figures) >= count
    assert all(isinstance(each, Figure) and each.data for each in figures)


def test_a_figure_is_the_chart_of_the_page(basin_home):
    stream, view = open_stream("basin"), {"station": "SIM000007", "period": "1d"}
    scene = position(page, stream, status(stream), view | {"at": "2024-06-03T22:00"}).scene
    shown = json.loads(to_json_plotly(history.draw(scene)[-1].figure))
    figure = vastream.stream("basin").figure("readings", at=datetime(2024, 6, 3, 22, tzinfo=UTC), **view)
    for drawn, trace in zip(json.loads(figure.to_json())["data"], shown["data"], strict=True):
        # Plotly makes strings of the numbers in `text`.
        assert drawn | {"text": None} == trace | {"text": None}


def test_a_pipeline_of_ones_own_has_frames_and_its_plain_chart(stream):
    append(stream, [batch(range(200))])
    work(stream)
    assert vastream.stream("toy").records().height == 200
    assert vastream.stream("toy").figure("trend").data


def test_mistakes_are_told_with_what_there_is(news_home):
    stream = vastream.stream("news")
    create_stream("empty", "events")
    for said, mistake in {
        "The charts are: map, evolution": lambda: stream.figure("pie"),
        "nothing to show. The selected event had not begun": lambda: stream.figure("changes", event="none"),
        "The tables are: summary": lambda: stream.results("pie"),
        "has no stations": stream.stations,
        "Write a time as": lambda: stream.figure("map", at="noon"),
        "no version 2": lambda: vastream.stream("news", 2),
        "no analysed window": vastream.stream("empty").figures,
    }.items():
        with pytest.raises(InputError, match=said):
            mistake()


def test_the_examples_of_the_manual_run(news_home, basin_template):
    shutil.copytree(basin_template / "streams/basin", news_home / "streams/basin")
    outcome = doctest.testfile(str(Path(__file__).parents[2] / "docs/python.md"), module_relative=False)
    assert (outcome.failed, outcome.attempted > 10) == (0, True)
