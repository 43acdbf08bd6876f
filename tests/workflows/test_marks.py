import gzip
import json

import polars as pl
import pytest

from tests import news
from tests.rivers.gauges import moment
from tests.workflows.driving import drive, report_of
from vastream.core.errors import InputError
from vastream.sources.posts import read_posts
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks import refine
from vastream.tasks.events import marks
from vastream.tasks.events.stories import stories
from vastream.tasks.history import results
from vastream.tasks.importing import import_records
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


def test_one_event_of_everything_has_one_story_right(stream, monkeypatch):
    largest = results(stream, 1, "events").sort("posts")["event_id"].unique(maintain_order=True).tail(3)
    for event in largest:
        marks.mark_event(stream, 1, event, "real", "Ada")
    merged, members = refine.replay(stream, {}), marks._members

    def all_in_one(stream, version, *ends):
        return (
            each.with_columns(event_id=pl.lit("all")) if version == merged else each
            for each in members(stream, version, *ends)
        )

    monkeypatch.setattr(marks, "_members", all_in_one)
    assert [sum(right(stream, each).values()) for each in (1, merged)] == [3, 1]


def test_marking_noise_on_real_posts_and_a_sweep_give_a_version_that_is_better_later(shared):
    """The marks follow from the public labels: noise is an event of no crisis, or a second for one."""
    stream = open_stream("crises", "events", create=True, changes={"window": "6h"})
    import_records(stream, read_posts([shared / "data/posts/crises.jsonl.gz"]))
    truth = json.loads(gzip.decompress((shared / "data/posts/labels.json.gz").read_bytes()))["posts"]
    members = results(stream, 1, "members").explode("post_ids")
    crisis = pl.col("post_ids").replace_strict({id: name for id, (_, name) in truth.items()}).mode().min()
    events = members.group_by("event_id").agg(
        crisis=crisis, size=pl.len(), born=pl.min("window_start"), last=pl.max("window_start")
    )
    second = events.join(events, "crisis").filter(
        pl.col("size_right") > pl.col("size"), pl.col("born").is_between("born_right", "last_right")
    )
    for event in sorted({*second["event_id"], *events.filter(crisis="")["event_id"]}):
        marks.mark_event(stream, 1, event, "noise", "the public labels")
    run = drive(
        "events_refine",
        {"sweep": ["story.merge_above=0.1,0.2,0.3,0.5", "story.split_below=0,0.1"]},
        approve=True,
    )
    found = Evidence.model_validate(next(refine.decisions(stream)).evidence)
    print(*run.question, sep="\n")
    assert (found.chosen_on.verdict, found.held_out.verdict) == ("better", "better")
    assert found.start < found.test_from < found.end


def test_stories_sum_their_windows_and_a_report_leaves_out_those_marked_as_noise(stream):
    seen, found = results(stream, 1, "events"), stories(stream, 1)
    totals = seen.group_by("event_id").agg(pl.sum("posts"))
    assert dict(found["event_id", "posts"].rows()) == dict(totals.rows())
    assert found["posts"].is_sorted(descending=True)
    last = stories(stream, 1, news.LAST + news.WINDOW / 2)
    assert last["posts"].sum() == seen.filter(window_start=news.LAST)["posts"].sum()
    assert stories(stream, 1, news.LAST + news.WINDOW).is_empty()
    assert "zeppelin" in report_of(drive("events_inspect"))

    marks.mark_event(stream, 1, zeppelin(stream), "noise", "Bo")
    assert stories(stream, 1, words="Zeppelin")["event_id", "mark"].rows() == [(zeppelin(stream), "noise")]
    report = report_of(drive("events_inspect"))
    assert ("zeppelin" in report, "without 1 marked as noise" in report) == (False, True)


def test_mark_is_shown_on_its_event_under_another_id_but_not_on_a_larger_one(stream, monkeypatch):
    marks.mark_event(stream, 1, zeppelin(stream), "noise", "Bo")
    other, members = refine.replay(stream, {"window": "4m"}), marks._members
    [(event, mark)] = stories(stream, other).drop_nulls("mark")["event_id", "mark"].rows()
    assert (event, mark) == (stories(stream, other, words="zeppelin")["event_id"].item(), "noise")
    assert event != zeppelin(stream)
    monkeypatch.setattr(
        marks,
        "_members",
        lambda *args: (each.with_columns(event_id=pl.lit(event)) for each in members(*args)),
    )
    assert stories(stream, other)["mark"].drop_nulls().is_empty()


def test_mark_that_a_candidate_spoils_is_named_though_it_mends_another(stream):
    smallest = stories(stream, 1).filter(pl.col("event_id") != zeppelin(stream))["event_id"][-1]
    marks.mark_event(stream, 1, smallest, "noise", "Ada")
    real = marks.mark_event(stream, 1, zeppelin(stream), "real", "Ada")
    said = " ".join(drive("events_refine", {"event.min_posts": 10_000}).question)
    assert f"Newly wrong: mark 2 (real), {real.title}." in said
    assert "nobody has marked" not in said
