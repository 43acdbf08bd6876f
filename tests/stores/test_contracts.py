"""What every form of each store must do."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.toy.pipelines.toy import START, batch, pipeline
from vastream.core.errors import VastreamError
from vastream.core.records import REJECTED, TIME, Batch
from vastream.sources.messages import JsonMessages
from vastream.stores.catalog import open_stores, remove_stores, stream_names
from vastream.stores.protocols import DAWN, DUSK, HOT_ROWS, HOT_WINDOWS, KEPT_REJECTED, Busy


@pytest.fixture
def stores(form):
    return open_stores("test", JsonMessages.of(pipeline))


def at(seconds):
    return START + timedelta(seconds=seconds)


def table(second, words):
    return pl.DataFrame({"word": words}).with_columns(window_start=at(second))


def drained(log, position=""):
    batches = []
    while entry := log.read(position):
        assert sum(entry.lanes) == entry.batch.records.height
        batches.append(entry.batch)
        position = entry.position
    return pl.concat(each.records for each in batches), pl.concat(each.rejected for each in batches), position


def test_log_gives_records_in_order_and_keeps_positions_after_a_trim(stores):
    log = stores.log
    assert (log.read(""), log.waiting("")) == (None, 0)
    for second in (2, 1):
        log.append(batch([second]))
    records, _, position = drained(log)
    assert_frame_equal(records, batch([2, 1]).records)
    log.trim(position)
    log.append(batch([3]))
    assert log.waiting(position) == 1
    assert drained(log, position)[0]["id"].to_list() == drained(log, position)[0]["id"].to_list() == ["3"]


def test_log_carries_rejected_records_and_any_text(stores):
    rejected = pl.DataFrame([("posts.csv", 7, "no time", '"a",\n')], REJECTED, orient="row")
    sent = Batch(batch([0.000001, 2], 'é "\\ \n\u2028 🌊 }{').records, rejected)
    stores.log.append(sent)
    records, set_aside, _ = drained(stores.log)
    assert_frame_equal(records, sent.records)
    assert_frame_equal(set_aside, rejected)


def test_hot_lets_old_windows_go(stores):
    for version, second in ((1, 0), (2, 0), (1, 1)):
        stores.hot.put(version, at(second), {"t": table(second, ["a"])})
    stores.hot.expire(at(1))
    assert (stores.hot.windows(1), stores.hot.windows(2)) == ([at(1)], [])
    stores.hot.expire()
    assert stores.hot.get(1, "t", [at(1)]) is None


def test_hot_has_other_news_after_an_announcement_or_cannot_tell(stores, form):
    stores.hot.announce()
    first = stores.hot.news()
    assert stores.hot.news() == first
    stores.hot.announce()
    assert stores.hot.news() is None if form == "laptop" else stores.hot.news() not in (first, None)


def test_hot_keeps_only_the_newest_windows_and_small_tables(stores):
    for second in range(HOT_WINDOWS + 2):
        stores.hot.put(
            1, at(second), {"t": table(second, [f"{second}"]), "big": table(second, ["a"] * (HOT_ROWS + 1))}
        )
    assert stores.hot.windows(1) == [at(second) for second in range(2, HOT_WINDOWS + 2)]
    assert stores.hot.get(1, "t", [at(2), at(3)])["word"].to_list() == ["2", "3"]
    assert stores.hot.get(1, "t", [at(1), at(2)]) is None
    assert stores.hot.get(1, "big", [at(2)]) is None
    assert stores.hot.get(2, "t", [at(2)]) is None


def test_archive_gives_a_range_in_time_order_however_it_was_added(stores):
    parts = [[10**9, *range(0, 140_000, 2)], range(139_999, 0, -2), *([second] for second in range(-70, 0))]
    stores.archive.append("k", ((batch(part), "") for part in parts))
    frames = list(stores.archive.records(at(-50), at(139_000)))
    assert len(frames) > 1
    assert pl.concat(frames)["id"].cast(int).to_list() == list(range(-50, 139_000))


def test_archive_append_is_all_or_nothing(stores):
    def failing():
        yield batch([1]), "moved"
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        stores.archive.append("k", failing())
    assert (list(stores.archive.records(DAWN, DUSK)), stores.archive.document("k")) == ([], None)


def test_archive_keeps_the_last_rejected(stores):
    rows = pl.DataFrame([("f", line, "bad", "x") for line in range(KEPT_REJECTED)], REJECTED, orient="row")
    stores.archive.append("k", [(Batch(batch([]).records, part), "") for part in (rows, rows.head(1))])
    assert stores.archive.rejected()["line"].to_list() == [*range(1, KEPT_REJECTED), 0]


def test_archive_replaces_a_window_written_again(stores):
    for second in range(20):
        stores.archive.put_results(1, at(second), {"t": table(second, ["b", "a"])})
    for second in (3, 19):
        stores.archive.put_results(1, at(second), {"t": table(second, ["c"])})
    assert "".join(stores.archive.results(1, "t", at(2), DUSK, {})["word"]) == "bac" + "ba" * 15 + "c"
    assert stores.archive.windows(1, DAWN, at(10), last=2) == [at(8), at(9)]


def test_archive_finds_rows_of_a_large_table_in_their_order(stores):
    words = [f"é{number}" for number in range(20_000, 0, -1)]
    stores.archive.put_results(1, START, {"t": table(0, words)})
    found = stores.archive.results(1, "t", DAWN, DUSK, {"word": ["é1", "é9999", "none"]})
    assert found["word"].to_list() == ["é9999", "é1"]
    assert stores.archive.results(1, "t", DAWN, DUSK, {})["word"].to_list() == words


def test_archive_keeps_state_of_any_type_and_drops_one_version_alone(stores):
    frame = pl.DataFrame(
        {"list": [["a"], []], "number": [1.5, None], "kind": pl.Series(["x", "y"], dtype=pl.Enum(["y", "x"]))}
    )
    for version in (1, 10):
        stores.archive.save_state(version, {"full": frame, "empty": frame.clear()}, "k", "saved")
        stores.archive.put_results(version, START, {"t": table(0, ["a"])})
    stores.archive.drop(1)
    state = stores.archive.state(10)
    assert (stores.archive.state(1), stores.archive.windows(1, DAWN, DUSK)) == ({}, [])
    assert (state["full"].rows(), state["full"].schema) == (frame.rows(), frame.schema)
    assert state["empty"].dtypes[:2] == frame.dtypes[:2]
    assert stores.archive.results(10, "t", DAWN, DUSK, {}).height == 1


def test_archive_lets_one_of_many_swaps_win(stores):
    with ThreadPoolExecutor(8) as threads:
        won = list(threads.map(lambda number: stores.archive.swap("k", None, f"{number}"), range(8)))
    assert (sum(won), stores.archive.document("k")) == (1, f"{won.index(True)}")


def test_archive_lock_has_one_holder(stores):
    with stores.archive.lock("a", 0), pytest.raises(Busy), stores.archive.lock("a", 0):
        pass


def test_archive_tells_whether_a_lock_is_held(stores):
    with stores.archive.lock("a", 0) as mine:
        assert (mine(), stores.archive.held("a"), stores.archive.held("b")) == (True, True, False)
    assert not stores.archive.held("a")


def test_archive_lists_documents_by_prefix_and_swaps_only_the_expected(stores):
    for key in ("job/1", "job/é", "jobs", "cursor"):
        stores.archive.write(key, f"'{key}'")
    assert [stores.archive.swap("job/1", each, "new") for each in (None, "old", "'job/1'")] == [
        False,
        False,
        True,
    ]
    assert stores.archive.documents("job/") == {"job/1": "new", "job/é": "'job/é'"}
    assert len(stores.archive.documents("")) == 4


def ids(stores, start=DAWN, end=DUSK):
    return [int(id) for frame in stores.archive.records(start, end) for id in frame["id"]]


def test_archive_keeps_every_record_once_as_small_appends_are_merged(stores):
    for first in range(0, 7_000, 100):
        stores.archive.append("k", [(batch(range(first, first + 100)), "")])
    assert ids(stores) == list(range(7_000))
    assert ids(stores, at(6_350), at(6_450)) == list(range(6_350, 6_450))


@pytest.mark.parametrize("step", [1, 3_600, 86_400])
def test_archive_finds_the_middle_of_a_block_however_long_it_spans(stores, step):
    for part in (range(0, 5_000 * step, step), [-1], [-2]):
        stores.archive.append("k", [(batch(part), "")])
    assert ids(stores, at(4_000 * step), at(4_002 * step)) == [4_000 * step, 4_001 * step]


def test_archive_expires_exactly_what_is_older(stores):
    for part in (range(5_000), range(5_000, 10_000), [3, 8_000]):
        stores.archive.append("k", [(batch(part), "")])
    for version, second in ((1, 0), (2, 6_999), (1, 7_000), (2, 90_000)):
        stores.archive.put_results(version, at(second), {"t": table(second, [f"{n}" for n in range(900)])})
    stores.archive.expire(at(7_000))
    stores.archive.tidy()
    assert ids(stores) == sorted([*range(7_000, 10_000), 8_000])
    assert [stores.archive.windows(each, DAWN, DUSK) for each in (1, 2)] == [[at(7_000)], [at(90_000)]]
    assert stores.archive.results(1, "t", DAWN, DUSK, {})["window_start"].unique().to_list() == [at(7_000)]


def test_archive_keeps_a_state_of_many_megabytes(stores):
    state = pl.select(number=pl.int_range(2_500_000).hash())
    stores.archive.save_state(1, {"large": state}, "k", "saved")
    assert stores.archive.state(1)["large"].equals(state)


def test_removed_stream_leaves_nothing_for_one_of_its_name(stores):
    stores.archive.swap("about", None, "{}")
    stores.log.append(batch([1]))
    stores.archive.append("k", [(batch(range(5_000)), "")] * 2)
    for store in (stores.hot.put, stores.archive.put_results, stores.series.put):
        store(1, START, {"t": table(0, ["a"])})
    assert "test" in stream_names()
    remove_stores("test")
    assert "test" not in stream_names()
    assert (stores.log.read(""), stores.hot.windows(1), words(stores), ids(stores)) == (None, [], [], [])
    assert (stores.archive.documents(""), stores.archive.windows(1, DAWN, DUSK)) == ({}, [])
    stores.log.append(batch([2]))
    assert drained(stores.log)[0]["id"].to_list() == ["2"]


def test_archive_keeps_a_given_table_when_versions_are_dropped(stores):
    frame = pl.DataFrame({"feature": ["a", None], "shares": [[0.5], []]})
    stores.archive.put_table("1", frame)
    stores.archive.put_table("empty", frame.clear())
    stores.archive.drop(1)
    assert stores.archive.table("1").equals(frame)
    assert stores.archive.table("empty").schema == frame.schema


def test_archive_removes_a_document_with_its_table_and_no_other(stores):
    for key in ("report/a", "report/a/b"):
        stores.archive.put_table(key, pl.DataFrame({"html": [key]}))
        stores.archive.write(key, "{}")
    for _ in range(2):
        stores.archive.remove("report/a")
    assert list(stores.archive.documents("report/")) == ["report/a/b"]
    assert stores.archive.table("report/a/b").item() == "report/a/b"
    with pytest.raises(VastreamError, match="no table"):
        stores.archive.table("report/a")


def words(stores, version=1, start=DAWN, end=DUSK, **where):
    found = stores.series.points(version, "t", start, end, where)
    return [] if found is None else found["word"].to_list()


@pytest.mark.parametrize("others", [0, 5_000])
def test_series_gives_a_subjects_points_by_window_and_then_as_given(stores, others):
    crowd = [f"é{number}" for number in range(others)]
    for second in (2, 0, 3, 1):
        stores.series.put(1, at(second), {"t": table(second, [f"z{second}", *crowd, f"a{second}"])})
    assert words(stores, 1, at(1), at(3), word=["a0", "a1", "z1", "a2", "a3"]) == ["z1", "a1", "a2"]
    assert words(stores, word=["none"]) == words(stores, word=[]) == words(stores, 2) == []
    assert words(stores, 1, at(3)) == ["z3", *crowd, "a3"]


def test_series_replaces_a_window_written_again_even_with_nothing(stores):
    for second in range(20):
        stores.series.put(1, at(second), {"t": table(second, ["b", "a"])})
    stores.series.put(1, at(3), {"t": table(3, ["c"])})
    for second in (4, 19):
        stores.series.put(1, at(second), {"t": table(second, ["c"]).clear()})
    assert "".join(words(stores, 1, at(2))) == "bac" + "ba" * 14


def test_series_drops_one_version_alone(stores):
    for version in (1, 10):
        stores.series.put(version, START, {"t": table(0, ["a"])})
    stores.series.drop(1)
    assert (words(stores, 1), words(stores, 10)) == ([], ["a"])


def test_series_drops_the_windows_before_a_time(stores):
    for second in range(3):
        stores.series.put(1, at(second), {"t": table(second, [f"{second}"])})
    stores.series.drop(1, at(2))
    assert words(stores) == ["2"]


TEXT = st.none() | st.text("a ,=\"'\\%\n\r\t\x00é#$25", max_size=4)
POINT = {
    "station": (pl.String(), TEXT),
    "odd name, =": (pl.String(), TEXT),
    "time": (TIME, st.none() | st.sampled_from([-5, 0, 0.000001, 30, 60, 61]).map(at)),
    "value": (pl.Float64(), st.none() | st.floats()),
    "share": (pl.Float32(), st.none() | st.floats(width=32)),
    "version": (pl.Int64(), st.none() | st.integers(-(2**63), 2**63 - 1)),
    "name": (pl.String(), TEXT),
    "sure": (pl.Boolean(), st.none() | st.booleans()),
    "kinds": (pl.List(pl.String), st.none() | st.lists(st.sampled_from(["a", '"']), max_size=2)),
}
versions = count(1)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*(values for _, values in POINT.values())), min_size=1, max_size=6))
def test_series_gives_back_any_points_exactly(stores, rows):
    version, schema = next(versions), {name: dtype for name, (dtype, _) in POINT.items()}
    points = pl.DataFrame(rows * 2, schema, orient="row").with_columns(window_start=at(0), window_end=at(60))
    stores.series.put(version, START, {"t": points})
    assert_frame_equal(stores.series.points(version, "t", DAWN, DUSK, {}), points, check_exact=True)
    if (station := rows[0][0]) is not None:
        found = stores.series.points(version, "t", DAWN, DUSK, {"station": [station]})
        assert_frame_equal(found, points.filter(station=station), check_exact=True)
