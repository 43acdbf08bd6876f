"""Each workflow's tasks, in this process."""

import re
from datetime import timedelta

import pytest

from tests import basin, news
from tests.workflows.driving import drive, report_of
from vastream.core.errors import InputError
from vastream.engines.stream import now
from vastream.tasks import refine
from vastream.tasks.events import marks
from vastream.tasks.history import results
from vastream.tasks.rivers.training import label_stations
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows import upkeep
from vastream.tasks.workflows.evidence import Evidence

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("pipeline", "kept"), [("events", "news_home"), ("rivers", "basin_home")])
def test_inspect_and_the_explain_that_it_starts_write_whole_reports(request, pipeline, kept):
    request.getfixturevalue(kept)
    inspected = drive(f"{pipeline}_inspect", twice=True)
    explained = drive(
        f"{pipeline}_explain", inspected.task("report").outcome.start, cause="asset", twice=True
    )
    for run in (inspected, explained):
        html = report_of(run)
        assert re.findall("<h2>(.*?)</h2>", html.replace("&#39;", "'")) == [
            each.title for each in run.tasks[1:] if each.task not in ("report", "drift")
        ]
        assert html.count("<svg") >= 3
        assert not re.search(r"<(script|img|b)\b", html)
        assert [
            each for each in re.findall(r'(?:href|src)="([^#"]+)', html) if not each.startswith("data:")
        ] == ["http://127.0.0.1:8050" + run.links["Dashboard"].replace("&", "&amp;")]


def test_filter_and_an_event_asked_for_by_hand(news_home):
    assert (
        drive("events_inspect", {"keywords": "zeppelin"}).task("t1_1_filter").outcome.said
        == "1 event for: zeppelin."
    )
    first = results(open_stream("news"), 1, "events").row(0, named=True)
    assert (
        f"event={first['event_id']}"
        in drive("events_explain", {"event": first["event_id"]}).links["Dashboard"]
    )
    with pytest.raises(InputError, match='no event "nothing"'):
        drive("events_explain", {"event": "nothing"})


def test_range_without_data_fails_with_that_message_but_a_backfill_passes_over_it(news_home):
    empty = {"start": "2020-01-01", "end": "2020-01-02"}
    for name, more in (("events_inspect", {}), ("events_refine", {"window": "1h"})):
        with pytest.raises(InputError, match=r"no records in that range.*It runs from 2024-03-04 12:00"):
            drive(name, empty | more)
    assert {each.state for each in drive("events_inspect", empty, cause="backfill").tasks} == {"skipped"}


def test_scheduled_run_takes_only_what_is_new(news_home):
    assert drive("rivers_inspect", cause="scheduled").said == "There is no stream yet."
    assert drive("events_inspect", cause="scheduled").tasks[0].outcome.said.startswith("10 windows")
    assert drive("events_inspect", cause="scheduled").said.startswith("No window has closed since")


def test_sweep_promotes_the_best_on_the_marks_and_puts_the_decision_on_record(news_home):
    stream = open_stream("news")
    events = results(stream, 1, "events")
    for event in events.filter(window_start=news.START)["event_id"]:
        marks.mark_event(stream, 1, event, "noise", "Ada")
    run = drive("events_refine", {"sweep": "event.min_posts=5,12,500"}, approve=True, twice=True)
    assert [(each.number, each.settings.event.min_posts) for each in refine.versions(stream)] == [
        (1, 5),
        (2, 12),
        (3, 500),
    ]
    [decision] = refine.decisions(stream)
    assert (stream.live(), decision.who, decision.why, decision.run) == (2, "Ada", "It is better", run.id)
    assert now() - decision.when < timedelta(minutes=5)
    assert Evidence.model_validate(decision.evidence).verdict == "better"

    assert (
        drive("rollback", {"stream": "news", "why": "No"}, twice=True).said
        == "Version 1 was made live again."
    )
    assert [(each.kind, each.who) for each in refine.decisions(stream)] == [
        ("rollback", "Bo"),
        ("promotion", "Ada"),
    ]


def test_without_marks_it_says_so_and_shows_what_changes(news_home):
    question = " ".join(drive("events_refine", {"event.min_posts": 20}).question)
    assert re.search(r"Nothing is marked.*events lost \(\d+\).*mark events as real or noise", question)


def test_candidate_that_gets_labels_wrong_is_not_put_up(basin_home):
    stream = open_stream("basin")
    faulty = results(stream, 1, "statuses").filter(status="faulty", failed=0, silent=0).sort("jumped").tail(1)
    station, time = faulty["station", "time"].row(0)
    label_stations(stream, [station], time, time + timedelta(minutes=15), "faulty", "Ada")
    blind = {"check.jump": 1_000, "check.drift": 10_000, "check.flat": 10_000, "end": basin.END}
    run = drive("rivers_refine", blind, approve=True)
    assert "has fewer marks right" in run.said
    assert (run.task("approve").state, stream.live()) == ("skipped", 1)
    assert "statuses newly normal" in report_of(run)


def test_maintenance_forgets_old_reports_but_not_the_evidence_of_a_promotion(news_home, monkeypatch):
    explained, promoted = drive("events_explain"), drive("events_refine", {"window": "1h"}, approve=True)
    drive("maintenance", twice=True)
    assert report_of(explained)
    monkeypatch.setattr(upkeep, "now", lambda: now() + timedelta(days=91))
    assert "forgot 1 report" in drive("maintenance").said
    assert "The evidence" in report_of(promoted)
    with pytest.raises(InputError, match="no such report"):
        report_of(explained)
