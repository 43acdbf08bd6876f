"""Windows give DuckDB's answer, and forget the rows that have left them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tests.continuous.feeding import START, assert_follows, batches, flow, from_disk, table
from vastream.core.errors import InputError
from vastream.sql.continuous.changes import added
from vastream.sql.continuous.windowing import Inside

FRAMES = {"a": table(4, 400), "b": table(5, 300)}
HOUR = "INTERVAL 1 HOUR"


def recent(name):
    return f"(FROM {name} WHERE t > (SELECT max(t) FROM {name}) - INTERVAL 3 HOUR) {name}"


def hopping(name, slide):
    last = f"time_bucket(INTERVAL {slide} MINUTE, t, TIMESTAMPTZ '1970-01-01')"
    starts = f"{last} - range * INTERVAL {slide} MINUTE AS window_start"
    edges = f"SELECT {name}.*, {starts}, window_start + {HOUR} AS window_end FROM {name}, range(3)"
    return f"(FROM ({edges}) WHERE t < window_end) {name}"


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT k, x FROM {a}",
        "SELECT name, max(x), count(DISTINCT k), avg(n) FROM {a} GROUP BY 1",
        "SELECT a.k, sum(b.x), min(a.n) FROM {a} JOIN {b} ON a.k = b.k AND abs(a.n - b.n) < 4 GROUP BY 1",
    ],
)
def test_rows_leave_a_sliding_window_s_answer(query, workers):
    ours = query.format(**{it: f"recent({it}, t, INTERVAL 3 HOUR)" for it in "ab"})
    assert_follows(ours, FRAMES, 6, oracle=query.format(a=recent("a"), b=recent("b")), workers=workers)


@pytest.mark.parametrize("slide", [60, 25])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT window_end, k, max(x), count(*) FROM {a} GROUP BY ALL",
        "SELECT a.window_start, sum(a.x * b.n) FROM {a} JOIN {b} USING (window_start, k) GROUP BY 1",
        "SELECT window_start, x FROM {a} WHERE n > 15",
    ],
)
def test_windows_that_have_closed_stay_in_the_answer_and_not_in_the_state(query, slide):
    call = "tumble({}, t, {})" if slide == 60 else f"hop({{}}, t, {{}}, INTERVAL {slide} MINUTE)"
    ours = query.format(**{it: call.format(it, HOUR) for it in "ab"})
    oracle = query.format(a=hopping("a", slide), b=hopping("b", slide))
    running = assert_follows(ours, FRAMES, 6, oracle=oracle, workers=3)
    assert max(each.size for each in running.state.memories if each) < 150


@pytest.mark.parametrize("window", ["recent({}, t, INTERVAL 10 MINUTE)", "tumble({}, t, INTERVAL 10 MINUTE)"])
def test_the_state_of_a_windowed_join_is_flat(window):
    random, seconds = np.random.default_rng(1), np.arange(12_000)
    times = pl.Series((START + seconds) * 10**6).cast(pl.Datetime("us", "UTC"))
    frames = {
        it: pl.DataFrame({"t": times, "k": seconds + random.integers(0, 9, len(seconds))}) for it in "ab"
    }
    also = ", window_start" if "tumble" in window else ""
    both = f"{window.format('a')} JOIN {window.format('b')} USING (k{also})"
    query = f"SELECT k{also}, count(*) FROM {both} GROUP BY ALL"
    running, sizes = flow(query, frames, workers=2), []
    for changes, _ in batches(frames, 40):
        running.step(changes)
        sizes.append(running.state.nbytes)
    assert max(sizes[20:]) < 1.2 * max(sizes[:8])


@pytest.mark.parametrize(("minutes", "late"), [(0, 2), (90, 1)])
def test_late_rows_and_those_with_no_time_are_counted(minutes, late):
    def rows(*hours):
        return pl.DataFrame(
            {"t": [it and it * 3_600_000_000 for it in hours]}, {"t": pl.Datetime("us", "UTC")}
        )

    query = f"SELECT hour(window_start), count(*) FROM tumble(a, t, {HOUR}) GROUP BY window_start"
    running = flow(query, {"a": rows()}, lateness=timedelta(minutes=minutes))
    running.step({"a": added(rows(1, 3))})
    changes = running.step({"a": added(rows(1, None, 3))})
    assert sorted(changes.rows()) == [(1, 1, -1), (1, 2, 1)] * (late == 1) + [(3, 1, -1), (3, 2, 1)]
    assert running.state.late == late


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (
            f"SELECT k, count(*) FROM tumble(a, t, {HOUR}) GROUP BY 1",
            "GROUP BY over windows needs window_start",
        ),
        (f"FROM tumble(a, t, {HOUR}) JOIN tumble(b, t, {HOUR}) USING (k)", "not joined on window_start"),
        (
            f"FROM tumble(a, t, {HOUR}) JOIN tumble(b, t, INTERVAL 1 DAY) USING (window_start)",
            "differ in size",
        ),
        (f"FROM recent(a, x, {HOUR})", 'times of a, not "x". It has t.'),
        ("FROM recent(a, t, INTERVAL 1 MONTH)", "in days or less"),
        ("FROM recent(a, t, 5)", "a length of time"),
        (f"FROM hop(a, t, {HOUR})", r"write hop\(TABLE, TIME_COLUMN, SIZE, SLIDE\)"),
        (f"FROM hop(a, t, {HOUR}, INTERVAL 1 SECOND)", "1,000 times"),
        (f"WITH a AS (FROM a WHERE n > 0) FROM recent(a, t, {HOUR})", 'takes a table, not "a" of a WITH'),
        (f"FROM tumble(a, t, {HOUR}) w JOIN a USING (k)", "reads a both in windows that close and outside"),
        (f"FROM recent(z, t, {HOUR})", 'no table "z"'),
    ],
)
def test_a_window_that_cannot_work_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        flow(query, FRAMES)


def test_a_misdated_row_ends_no_window():
    def rows(*years):
        return pl.DataFrame({"t": [datetime(each, 1, 1, tzinfo=UTC) for each in years]})

    query = f"WITH a AS (FROM recent(a, t, {HOUR})) SELECT year(t) FROM a"
    running = flow(query, {"a": rows(2020)})
    changes = [running.step({"a": added(rows(*each))}) for each in ([2020], [2999], [2021])]
    assert [sorted(each.rows()) for each in changes] == [[(2020, 1)], [(2999, 1)], [(2020, -1), (2021, 1)]]
    assert flow(query, {"a": rows(2020)}).step({"a": added(rows(2998, 2999))}).rows() == [(2999, 1)]


def at_minutes(*minutes):
    return pl.DataFrame({"t": [each * 60_000_000 for each in minutes]}, {"t": pl.Datetime("us", "UTC")})


@pytest.fixture
def paced(monkeypatch):
    """A join of two tables' windows, and a step of it at some minute of the wall clock."""
    windows = (f"tumble({each}, t, INTERVAL 10 MINUTE)" for each in "ab")
    query = f"SELECT window_start, count(*) FROM {' JOIN '.join(windows)} USING (window_start) GROUP BY 1"
    running = flow(query, dict.fromkeys("ab", at_minutes()))

    def step(minute, **rows):
        monkeypatch.setattr("vastream.sql.continuous.flow.time", lambda: START + 60 * minute)
        running.state = from_disk(running.state)
        return running.step({name: added(at_minutes(*each)) for name, each in rows.items()})

    return running, step


@pytest.mark.parametrize("first", [[0], []], ids=["falls silent", "never had a row"])
def test_a_silent_table_holds_windows_open_for_the_idle_time_only(paced, first):
    (running, step), held = paced, {}
    step(0, a=[0], b=first)
    for minute in range(15, 181, 15):
        step(minute, a=[minute])
        held[minute] = sum(each.size for each in running.state.memories if isinstance(each, Inside))
    assert (held[105], held[120], held[180]) == (8 + len(first), 1, 1)

    assert step(181, b=[20, 181])["^diff"].to_list() == [1]
    assert running.state.late == 1
    step(195, a=[195])
    assert len(step(196, b=[189])) == 2, "it holds them open again"


@pytest.mark.parametrize("minute", [1, 1_440], ids=["history", "after a pause of both"])
def test_a_table_that_is_only_heard_second_loses_no_row(paced, minute):
    running, step = paced
    step(0, a=[0], b=[0])
    day = range(10, 1_440, 10)
    step(minute, a=day)
    assert (len(step(minute + 1, b=day)), running.state.late) == (len(day), 0)
