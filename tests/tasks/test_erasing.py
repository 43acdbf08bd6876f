"""A post that its author deletes leaves the pages and the stores. A revised reading replaces the earlier."""

from datetime import timedelta
from threading import Event

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import basin, news
from vastream.core.records import Batch
from vastream.engines.cursor import Cursor
from vastream.engines.worker import Worker
from vastream.reports.page import table
from vastream.stores.encoding import moment
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.copies import keeping
from vastream.tasks.copies import records as copying
from vastream.tasks.deleted import deletions, note_deleted
from vastream.tasks.feeds.erasing import erase_quotes, erase_records, keep_erasing
from vastream.tasks.feeds.gate import Gate
from vastream.tasks.history import records, results
from vastream.tasks.importing import import_records
from vastream.tasks.ingest import append
from vastream.tasks.reports import HEAD, put_part, report
from vastream.tasks.rivers.cleaned import cleaned
from vastream.tasks.sql.query import Query
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream


def archived(stream):
    return pl.concat(stream.archive.records(DAWN, DUSK))


def copied(column, table="records"):
    return set(Query(f'SELECT {column} FROM "news.{table}"').exact()[column])


def test_deleted_post_is_hidden_at_once_and_then_leaves_every_store(form):
    stream = news.store()
    everything, events = archived(stream), results(stream, 1, "events")
    quoted = results(stream, 1, "typical").filter(text=events["headline"][-1]).row(-1, named=True)
    doomed = (
        everything.filter(text=quoted["text"])["id"].to_list() + everything["id"].gather([0, 900]).to_list()
    )
    put_part(stream, "r", HEAD, 0, "Report", table("Posts", events.select("headline").reverse()))
    assert quoted["text"] in copied("headline", "events") & copied("text")
    before = status(stream)

    note_deleted("news", doomed, ["<b>author 3</b>"])
    left = set(everything["id"]) - {*doomed, "hostile-3"}
    assert set(pl.concat(records(stream))["id"]) == left
    erase_quotes(stream)
    headlines = results(stream, 1, "events")["headline"]
    assert quoted["text"] not in {
        *headlines,
        *results(stream, 1, "typical")["text"],
        *copied("headline", "events"),
    }
    assert (len(headlines), headlines.str.len_chars().min() > 0) == (events.height, True)
    assert "(deleted)" in report(stream, "r")
    assert status(stream).edition != before.edition

    erase_records(stream)
    assert set(archived(stream)["id"]) == copied("id") == left
    assert (status(stream).records, deletions("news")) == (len(left), [])


def test_post_that_is_deleted_while_it_waits_in_the_log_goes_too(news_home):
    stream = open_stream("news")
    append(stream, [Batch(news.posts().tail(1).with_columns(id=pl.lit("brief")))])
    note_deleted("news", ["brief"])
    erase_records(stream)
    Worker(stream, Event()).turn()
    assert "brief" in archived(stream)["id"]
    erase_records(stream)
    assert ("brief" in archived(stream)["id"], deletions("news")) == (False, [])


def test_copy_keeps_what_lies_before_the_erased_post_and_one_that_is_not_opened_goes(news_home, monkeypatch):
    monkeypatch.setattr(copying, "TAIL_ROWS", 500)
    stream, folder = open_stream("news"), keeping.copies_folder("news") / "records"
    ids = archived(stream)["id"]
    copied("id")
    segments = set(folder.iterdir())
    monkeypatch.setattr(keeping, "GRACE_SECONDS", 0)
    note_deleted("news", [ids[-1]])
    erase_records(stream)
    assert copied("id") == set(ids[:-1])
    assert any(each.is_dir() for each in segments)

    note_deleted("news", [ids[0]])
    monkeypatch.setattr(keeping, "UNUSED_SECONDS", 0)

    class Once:
        looks, is_set = iter([False, True]), bool

        def wait(self, _):
            return next(self.looks)

    keep_erasing(Once())
    assert (folder.exists(), ids[0] in archived(stream)["id"]) == (False, False)


@given(st.lists(st.integers(0, 99), max_size=40))
def test_cursor_never_vouches_for_a_time_after_an_erased_one(times):
    cursor = Cursor()
    for time in times:
        cursor = cursor.erasing(1, moment(time))
    for count in range(len(times)):
        assert cursor.unerased_until(count) <= moment(min(times[count:]))
    assert cursor.unerased_until(len(times)) == DUSK
    assert not times or cursor.unerased_until(len(times) - 1) == moment(times[-1])


@pytest.mark.slow
def test_revised_reading_stands_in_until_an_import_brings_a_newer_one(basin_home):
    stream = open_stream("basin")
    flagged = results(stream, 1, "flags").filter(flag="fail").row(0, named=True)
    key = {name: flagged[name] for name in stream.pipeline.key}
    span = key["time"], key["time"] + timedelta(seconds=1)
    reading = pl.concat(records(stream, *span)).filter(**key)
    assert span[0] < basin.END - timedelta(hours=2)

    def shown():
        return (
            cleaned(stream, stream.live(), [key["station"]], *span)
            .filter(**key)["value", "flag", "cleaned"]
            .rows()
        )

    for value in (5.0, 6.0):
        assert Gate(stream, repeats=True).let_in(Batch(reading.with_columns(value=value))).records.height == 1
        assert shown() == [(value, None, value)]
    import_records(stream, [Batch(reading.with_columns(value=7.0))])
    assert shown()[0][0] == 7.0
