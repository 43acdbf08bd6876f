import plotly.graph_objects as go
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from plotly.io.json import to_json_plotly

from benchmarks.clicks import answer
from dashboards.app import app
from dashboards.events.page import page
from dashboards.shell.charts import tip
from dashboards.shell.panels import PANELS, guarded
from dashboards.shell.pulse import screen
from tests import news
from vastream.tasks.refine import replay
from vastream.tasks.streams import open_stream

PARAMETERS = [
    *("at", "version", "event", "q", "region", "period", "word", "pairs"),
    *("during", "of", "holding", "since", "compare", "outcome", "try"),
]
ODD = [
    *("", "0", "-1", "2", "9" * 30, "1-9999999", "nan,0,0,0", "170,-90,-170,90"),
    *("0001-01-01", "8999-12-31T23:59+14:00", "2024-03-04T12:00", "2024-03-04T13:05Z"),
    *("(", "\x00", "zeppelin", "é", "window=x", news.HOSTILE),
]


def figures_in(content):
    if isinstance(content, dict) and "figure" in content:
        yield content["figure"]
    elif isinstance(content, dict | list):
        for part in content.values() if isinstance(content, dict) else content:
            yield from figures_in(part)


@pytest.fixture
def two_versions(news_home):
    replay(open_stream("news"), {"event.min_posts": 20, "window": "20m"})


@pytest.mark.slow
@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    phase=st.sampled_from([*page.phases, "other"]),
    show=st.sampled_from(["", "posts", "late", "rejected"]),
    query=st.dictionaries(st.sampled_from(PARAMETERS), st.sampled_from(ODD), max_size=5),
)
def test_no_address_makes_a_panel_fail_or_leaves_it_blank(two_versions, phase, show, query):
    for name, content in answer({"stream": "news", "phase": phase, "show": show, **query}).items():
        assert content not in (None, "", []), name
        assert "blank failed" not in to_json_plotly(content), name


@pytest.mark.slow
def test_every_figure_is_one_that_plotly_accepts(two_versions):
    contents = [content for phase in page.phases for content in answer({"phase": phase}).values()]
    figures = [go.Figure(each) for each in figures_in(contents)]
    assert len(figures) == 6


@pytest.mark.slow
def test_every_table_downloads(two_versions):
    client = app.server.test_client()
    drawn = {name for phase in page.phases for name in answer({"phase": phase})}
    for name in (name for name in drawn if PANELS[name].rows):
        reply = client.get(f"/csv/{name}?stream=news")
        assert (reply.status_code, reply.mimetype) == (200, "text/csv"), name
        assert "," in reply.text.splitlines()[0]
    assert client.get("/csv/events?stream=../news").status_code == 404
    assert client.get("/csv/gauges?stream=news").status_code == 404
    assert client.get("/csv/nothing?stream=news").status_code == 404


def test_an_unknown_stream_is_named_and_the_ways_in_are_offered():
    shown = to_json_plotly(vars(screen(page, {"stream": "gone"})))
    assert "there is no stream" in shown
    assert "Start the demo stream" in shown


def test_a_panel_that_fails_says_so():
    assert "ZeroDivisionError" in guarded(lambda: 1 / 0).children


def test_tags_in_a_tip_stay_text():
    assert tip("<a href='x'>", "<b>&") == "<b>&lt;a href='x'&gt;</b><br>&lt;b&gt;&amp;"
