"""Walking the pages gives each row once."""

from datetime import UTC, datetime, timedelta
from itertools import count

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from services.api.paging import Token
from tests.toy.pipelines.toy import batch
from tests.toy.streams import work
from vastream.core.records import READINGS, Batch
from vastream.tasks import history
from vastream.tasks.browsing import Span
from vastream.tasks.ingest import append
from vastream.tasks.streams import open_stream

START = datetime(2024, 3, 4, tzinfo=UTC)
_names = (f"s{number}" for number in count())
# Few times, so that many rows share one, and keys that would run together if they were joined.
_PART = st.sampled_from(["", "a", "a b", 'a","1":"', "a\0", "é", "null"])
_KEYS = st.lists(st.tuples(st.integers(0, 3), _PART, st.none() | _PART), max_size=25)


def _store(stream, keys):
    readings = [
        {"station": station, "time": START + timedelta(microseconds=at), "source_column": column}
        for at, station, column in keys
    ]
    stream.archive.append("test", [(Batch(pl.DataFrame(readings, READINGS)), "{}")])


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(first=_KEYS, later=st.lists(_KEYS, max_size=4), limit=st.integers(1, 7))
def test_each_record_comes_once_though_many_share_a_time_and_the_stream_grows(api, first, later, limit):
    stream, seen, page = open_stream(next(_names), "rivers", create=True), [], ""
    _store(stream, first)
    due, later = set(first), list(later)
    while page is not None:
        reply = api.get(f"/streams/{stream.name}/records", limit=limit, page=page)
        seen += [
            (datetime.fromisoformat(it["time"]).microsecond, it["station"], it["source_column"])
            for it in reply["items"]
        ]
        if (page := reply["next"]) and later:
            _store(stream, added := later.pop())
            due |= {each for each in added if each[0] > seen[-1][0]}
    assert len(seen) == len(set(seen))
    assert due <= set(seen)
    assert [each[0] for each in seen] == sorted(each[0] for each in seen)


def test_stretches_cover_a_stream_with_a_long_gap_and_none_is_large(stream):
    append(stream, [batch([*range(130), *range(20_000, 23_000)])])
    work(stream)
    stretches = list(Span.of(stream)._stretches())
    found = [history.windows(stream, 1, *each) for each in stretches]
    assert [each for some in found for each in some] == history.windows(stream, 1)
    assert all(len(some) <= 2**at for at, some in enumerate(found))
    assert [end for _, end in stretches[:-1]] == [start for start, _ in stretches[1:]]
    assert len(stretches) < 20


def test_a_token_whose_time_was_altered_is_read_or_refused(api, news_home):
    class Altered(Token):
        time: str
        key: str = ""

    def first(time, expected=200):
        return api.get("/streams/news/records", expected, limit=1, page=Altered(time=time).text())

    assert first("2024-03-04T14:00+01:30") == first("2024-03-04T12:30Z")
    for time in ("0001-01-01T00:00+01:00", "9999-12-31T23:59-01:00", "2024-03-04T12:30"):
        assert "Leave it out" in first(time, 400)
