from datetime import timedelta

import polars as pl
import pytest

from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import analysed, stored, until, work
from vastream.core.errors import InputError
from vastream.core.records import REJECTED, Batch
from vastream.tasks import history, jobs, refine
from vastream.tasks.importing import import_records, start_import
from vastream.tasks.ingest import append
from vastream.tasks.status import rejected, sources, status
from vastream.tasks.streams import list_streams, open_stream

BAD = pl.DataFrame([("toy", 3, "no time", "x")], REJECTED, orient="row")
FILE = [batch(range(300, 200, -1)), Batch(batch(range(100, 210)).records, BAD)]


def test_importing_twice_equals_analysing_once(stream):
    for changes in ({"weight": 3}, {}):
        assert import_records(stream, FILE, changes) == 1
        assert stored(stream) == analysed(stream, FILE, weight=3)
        assert (status(stream).records, status(stream).rejected, sources(stream)) == (201, 1, {"toy": 201})
    assert rejected(stream).equals(BAD)


def test_older_records_are_analysed_with_the_rest_even_after_a_rollback(stream):
    import_records(stream, FILE)
    revision = status(stream).revision
    assert import_records(stream, older := [batch(range(70))], {"window": "2m"}) == 2
    assert stored(stream) == analysed(stream, FILE + older, window="2m")
    assert status(stream).revision != revision
    assert refine.rollback(stream) == 1
    assert stored(stream) == analysed(stream, FILE + older)


def test_file_that_fails_halfway_stores_nothing(stream):
    def broken():
        yield FILE[0]
        raise InputError("cut off")

    job = start_import(stream, broken())
    until(lambda: jobs.job(stream, job.id).state == "failed")
    assert (jobs.job(stream, job.id).error, status(stream).records, list_streams()) == ("cut off", 0, [])


def test_record_without_a_time_is_set_aside(stream):
    append(stream, [Batch(batch([1, 2]).records.with_columns(pl.col("time").shift()))])
    work(stream)
    assert (status(stream).records, status(stream).rejected) == (1, 1)


def test_reads_select_by_range_value_and_column(stream):
    import_records(stream, FILE)
    start, end = START + timedelta(minutes=2), START + timedelta(minutes=4)
    assert [each.start.minute for each in history.windows(stream, 1, start, end)] == [2, 3]
    assert history.results(stream, 1, "words", start, end, {"word": ["w0"]}, ["count"]).rows() == [(8,), (9,)]
    assert (
        history.results(stream, 1, "words", None, START).schema == history.results(stream, 1, "words").schema
    )
    assert pl.concat(history.records(stream, start, end)).equals(batch(range(120, 240)).records)


def test_streams_are_listed_by_activity_and_not_made_by_reading(stream, home):
    for each in (open_stream("a", "toy", create=True), stream):
        import_records(each, FILE)
    with pytest.raises(InputError, match="The streams are: toy, a"):
        open_stream("b", "toy")
    assert not (home / "streams/b").exists()
    assert list_streams("other") == []
