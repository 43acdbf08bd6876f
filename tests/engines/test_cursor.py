"""The clock of a log with several lanes."""

from datetime import timedelta

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from tests.toy.pipelines.toy import START, batch, pipeline
from vastream.core.records import Batch
from vastream.engines.cursor import Cursor
from vastream.engines.tally import Tally
from vastream.stores.protocols import DAWN, DUSK

SETTINGS = pipeline.settings


def tally(*lanes):
    return Tally.of(Batch(pl.concat(batch(each).records for each in lanes)), [len(each) for each in lanes])


def after(cursor, wall, *lanes):
    now = START + timedelta(seconds=wall)
    return cursor.arrived(tally(*lanes), now, cursor.horizon(SETTINGS), DUSK, SETTINGS.idle)


def closed(cursor):
    return max((cursor.horizon(SETTINGS) - START) // SETTINGS.window, 0)


@given(st.lists(st.tuples(*[st.integers(0, 90)] * 3), min_size=1, max_size=12))
def test_no_record_is_late_however_unevenly_lanes_are_read(steps):
    cursor, reached = Cursor(), [0, 0, 0]
    for wall, counts in enumerate(steps):
        lanes = [range(first, first + count) for first, count in zip(reached, counts, strict=True)]
        cursor, reached = after(cursor, wall, *lanes), [each.stop for each in lanes]
    assert (cursor.late, cursor.records) == (0, sum(reached))


def test_empty_lane_holds_windows_back_for_the_idle_time_only():
    cursor, seen = Cursor(), []
    for step in range(9):
        cursor = after(cursor, step * 10, range(step * 60, step * 60 + 60), [])
        seen.append(closed(cursor))
    assert seen[:6] == [0] * 6
    assert seen[-1] == 8


def test_after_a_silence_the_lane_that_is_heard_first_closes_nothing():
    cursor = after(Cursor(), 0, range(100), range(100))
    cursor = after(cursor, 3_600, range(100, 900), [])
    assert closed(cursor) == 1
    assert after(cursor, 3_601, [], range(100, 900)).late == 0


@given(st.lists(st.integers(0, 200), max_size=30), st.integers(0, 30))
def test_tallies_of_two_parts_make_that_of_the_whole(seconds, cut):
    whole = tally(seconds)
    assert tally(seconds[:cut]).then(tally(seconds[cut:])) == whole
    assert whole.before(START + timedelta(seconds=60)) == sum(each < 60 for each in seconds)
    assert whole.before(DAWN) == 0
