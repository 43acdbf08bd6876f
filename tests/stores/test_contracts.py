"""What every form of each store must do."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest

from tests.toy.pipelines.toy import START, batch
from vastream.core.config import FORMS, ROLES
from vastream.core.records import REJECTED, Batch
from vastream.stores.catalog import open_stores
from vastream.stores.protocols import DAWN, DUSK, HOT_ROWS, HOT_WINDOWS, KEPT_REJECTED, Busy


@pytest.fixture(params=FORMS)
def stores(request, monkeypatch):
    for role in ROLES:
        monkeypatch.setenv(f"VASTREAM_STORES_{role.upper()}", request.param)
    return open_stores("test")


def at(seconds):
    return START + timedelta(seconds=seconds)


def table(second, words):
    return pl.DataFrame({"word": words}).with_columns(window_start=at(second))


def test_log_gives_batches_in_order_and_keeps_positions_after_a_trim(stores):
    log = stores.log
    for second in (1, 2):
        log.append(batch([second]))
    first = log.read("")
    log.trim(first.position)
    second = log.read(first.position)
    log.trim(second.position)
    assert log.read(second.position) is None
    log.append(batch([3]))
    assert [each.batch.records["id"].item() for each in (first, second, log.read(second.position))] == [
        "1",
        "2",
        "3",
    ]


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


def test_archive_keeps_a_given_table_when_versions_are_dropped(stores):
    frame = pl.DataFrame({"feature": ["a", None], "shares": [[0.5], []]})
    stores.archive.put_table("1", frame)
    stores.archive.put_table("empty", frame.clear())
    stores.archive.drop(1)
    assert stores.archive.table("1").equals(frame)
    assert stores.archive.table("empty").schema == frame.schema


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
