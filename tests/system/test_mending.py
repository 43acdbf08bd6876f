import polars as pl
import pytest
from flask import g
from plotly.io.json import to_json_plotly

from dashboards.app import app
from dashboards.shell.access import VIEWER, Visitor
from dashboards.system.page import scene
from dashboards.system.rejected import editor
from tests.toy.pipelines.toy import batch
from tests.toy.streams import work
from vastream.core.errors import InputError
from vastream.core.records import REJECTED, Batch
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.feeds import listing
from vastream.tasks.feeds.receiving import receive
from vastream.tasks.ingest import append
from vastream.tasks.streams import create_stream, delete_stream, open_stream
from vastream.tasks.system.mending import mended, resend, unmended

NOON = "2024-03-04T12:00:00Z"


def rejecting(stream, *raws):
    rejected = pl.DataFrame([("a.csv", 1, "no time", each) for each in raws], REJECTED, orient="row")
    append(stream, [Batch(stream.pipeline.schema.to_frame(), rejected)])
    work(stream)
    return unmended(stream)["digest"].to_list()


def records(stream):
    work(stream)
    return pl.concat(stream.archive.records(DAWN, DUSK))


@pytest.mark.parametrize(
    ("pipeline", "text", "column", "value"),
    [
        ("events", f'{{"time": "{NOON}",\n "text": "the river is up"}}', "text", "the river is up"),
        ("events", f'{{"created_at": "{NOON}", "content": "the river is up"}}', "text", "the river is up"),
        ("events", f"time,text\n{NOON},the river is up", "text", "the river is up"),
        ("rivers", f'{{"station": "a", "time": "{NOON}", "attribute": "discharge", "value": 2}}', "value", 2),
        ("rivers", f"station,time,discharge (m3/s)\na,{NOON},2", "value", 2),
    ],
)
def test_mended_record_arrives_once_and_leaves_the_list(pipeline, text, column, value):
    stream = create_stream("mine", pipeline)
    third, second, first = rejecting(stream, "one", "two", "two", "three")
    assert unmended(stream).select("raw", "times").rows() == [("three", 1), ("two", 2), ("one", 1)]
    assert (
        resend(stream, first, text, "ada").said == "Sent 1 record. It waits in the log until a worker runs."
    )
    with pytest.raises(InputError, match="ada has mended this record already"):
        resend(stream, first, text, "bob")
    assert resend(stream, second, text, "ada").said == "The stream had it already."
    assert records(stream)[column].to_list() == [value]
    assert (unmended(stream)["digest"].to_list(), stream.cursor().rejected) == ([third], 4)


@pytest.mark.parametrize(
    ("pipeline", "text", "why"),
    [
        ("events", "", "still no record"),
        ("events", '{"text": "when?"}', "no time"),
        ("events", '{"text": "when?", "time": "soon"}', "unreadable time"),
        ("events", '{"text": "cut', "broken JSON"),
        ("events", "time,text\nsoon,hello", "time"),
        ("events", f"{NOON},a row alone", "still no record"),
        ("events", "PAR1\x00\ud800", "still no record"),
        ("events", "PK\x03\x04", "still no record"),
        ("events", "x" * 20_001, "at most 20,000 characters"),
        ("rivers", f"time,discharge (m3/s)\n{NOON},2", "no station"),
        ("rivers", f'{{"time": "{NOON}", "attribute": "discharge", "value": 2}}', "no station"),
        ("rivers", f'{{"station": "a", "time": "{NOON}", "value": 2}}', "no attribute"),
        ("rivers", f'{{"station": "a", "time": "{NOON}", "attribute": "discharge"}}', "no value"),
    ],
    ids=lambda each: ascii(each)[:30],
)
def test_record_that_is_still_bad_says_why_and_stays(pipeline, text, why):
    stream = create_stream("mine", pipeline)
    [digest] = rejecting(stream, "one")
    with pytest.raises(InputError, match=why):
        resend(stream, digest, text, "ada")
    assert (unmended(stream).height, stream.log.waiting(stream.cursor().position)) == (1, 0)


def test_record_of_a_feed_is_read_with_its_mapping():
    listing.add(listing.draft("http", {"map": "text=headline,time=at"}, name="door", pipeline="events"))
    receive("door", f'[{{"at": "{NOON}", "headline": "good"}}, {{"at": "", "headline": "bad"}}]'.encode())
    work(stream := open_stream("door"))
    resend(stream, unmended(stream)["digest"].item(), f'{{"at": "{NOON}", "headline": "bad"}}', "ada")
    assert sorted(records(stream)["text"]) == ["bad", "good"]


def test_record_of_an_analysed_window_asks_for_a_replay(stream):
    append(stream, [batch(range(200))])
    late, timely = rejecting(stream, "one", "two")
    done = resend(stream, late, '{"id": "a", "time": "2020-01-01T00:00:30Z"}', "ada")
    assert done.needs_replay
    assert "1 Jan 2020, 00:00–00:01 UTC, is analysed already" in done.said
    assert not resend(stream, timely, '{"id": "b", "time": "2020-01-01T00:03:30Z"}', "ada").needs_replay
    work(stream)
    assert (mended(stream, late), stream.cursor().late) == (done, 1)


def test_marks_go_with_their_stream_and_an_unknown_record_is_refused(stream):
    [digest] = rejecting(stream, "one")
    with pytest.raises(InputError, match="no such rejected record"):
        resend(stream, "\ud800", "{}", "ada")
    resend(stream, digest, f'{{"id": "a", "time": "{NOON}"}}', "ada")
    delete_stream("toy")
    assert rejecting(create_stream("toy", "toy"), "one") == [digest]


def test_viewer_sees_the_record_and_no_editor(stream):
    at = scene({"stream": "toy", "record": rejecting(stream, "the raw text")[0]})
    assert "Resend" in to_json_plotly(editor.draw(at))
    with app.server.test_request_context():
        g.visitor = Visitor("vi", VIEWER)
        shown = to_json_plotly(editor.draw(at))
    assert ("the raw text" in shown, "An analyst can" in shown, "Resend" in shown) == (True, True, False)


def test_mended_record_that_is_also_a_plain_message_still_follows_its_feeds_options():
    options = {"map": "id=key", "timezone": "America/Chicago"}
    listing.add(feed := listing.draft("http", options, pipeline="events"))
    good = '{"key": "k1", "time": "2024-03-04 10:00", "text": "good"}'
    receive(feed.name, f'{good}\n{good}\n{{"key": "k2", "time": "yesterday", "text": "bad"}}'.encode())
    work(stream := feed.open())
    resend(
        stream,
        unmended(stream)["digest"][0],
        '{"key": "k2", "time": "2024-03-04 10:01", "text": "bad"}',
        "ana",
    )
    assert records(stream).select("id", pl.col("time").dt.hour()).rows() == [("k1", 16), ("k2", 16)]
