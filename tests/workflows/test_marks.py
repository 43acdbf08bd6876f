import gzip
import json

import polars as pl
import pytest

from tests import news
from tests.rivers.gauges import moment
from tests.workflows.driving import drive
from vastream.core.errors import InputError
from vastream.sources.posts import read_posts
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks import refine
from vastream.tasks.events import marks
from vastream.tasks.history import results
from vastream.tasks.ingest import import_records
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows.evidence import Evidence

pytestmark = pytest.mark.slow


@pytest.fixture
def stream(news_home):
    return open_stream("news")


def zeppelin(stream):
    return (
        results(stream, 1, "events").filter(pl.col("keywords").list.contains("zeppelin"))["event_id"].item()
    )


def right(stream, version, live=1):
    return dict(marks.grade(stream, version, live, DAWN, DUSK).drop_nulls("mark")["mark", "right"].rows())


def test_mark_follows_its_posts_into_versions_with_other_windows_and_ids(stream):
    other, strict = refine.replay(stream, {"window": "5m"}), refine.replay(stream, {"event.min_posts": 20})
    marks.mark_event(stream, 1, zeppelin(stream), "real", "Ada")
    assert [right(stream, each) for each in (1, other, strict)] == [{1: 1}, {1: 1}, {1: 0}]
    marks.mark_event(stream, 1, zeppelin(stream), "noise", "Bo")
    assert [right(stream, each) for each in (1, other, strict)] == [{2: 0}, {2: 0}, {2: 1}]
    assert marks.listed(stream)["mark", "author"].rows() == [("noise", "Bo")]


def test_missed_event_is_right_in_a_version_that_finds_it(stream):
    refine.promote(stream, strict := refine.replay(stream, {"event.min_posts": 20}))
    marks.mark_missed(moment(stream, news.LAST), "Zeppelin #moored", "Ada")
    assert [right(stream, each, strict) for each in (strict, 1)] == [{1: 0}, {1: 1}]
    with pytest.raises(InputError, match="no post of"):
        marks.mark_missed(moment(stream, news.START), "zeppelin", "Ada")


def test_finding_nothing_does_not_win_on_noise_alone(stream):
    marks.mark_event(stream, 1, zeppelin(stream), "noise", "Ada")
    assert "scores lower" in drive("events_refine", {"event.min_posts": 10_000}).question[1]


def test_marking_noise_on_real_posts_and_a_sweep_give_a_version_that_is_better_later(shared):
    """The marks follow from the public labels: an event is noise if most of its posts are of no crisis."""
    stream = open_stream("crises", "events", create=True, changes={"window": "6h"})
    import_records(stream, read_posts([shared / "data/posts/crises.jsonl.gz"]))
    truth = json.loads(gzip.decompress((shared / "data/posts/labels.json.gz").read_bytes()))["posts"]
    members = (
        results(stream, 1, "members")
        .explode("post_ids")
        .group_by("event_id", maintain_order=True)
        .agg("post_ids")
    )
    for event, ids in members.rows():
        if 2 * sum(bool(truth[each][1]) for each in ids) < len(ids):
            marks.mark_event(stream, 1, event, "noise", "the public labels")
    run = drive(
        "events_refine", {"sweep": ["event.min_posts=5,8,12", "event.min_ratio=6,12,24"]}, approve=True
    )
    found = Evidence.model_validate(next(refine.decisions(stream)).evidence)
    print(*run.question, sep="\n")
    assert (found.chosen_on.verdict, found.held_out.verdict) == ("better", "better")
    assert found.start < found.test_from < found.end
