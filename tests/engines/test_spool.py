import tempfile
from datetime import timedelta
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toy.pipelines.toy import batch
from vastream.core.errors import VastreamError
from vastream.engines import spool
from vastream.engines.spool import Spool, by_window

feeds = st.lists(st.lists(st.integers(-100, 200), max_size=12), max_size=8)


@pytest.fixture
def spills(tmp_path, monkeypatch):
    """The folder that every batch is spilled to."""
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def drained(feed, memory):
    with pytest.MonkeyPatch.context() as patch, Spool() as sorter:
        patch.setattr(spool, "MEMORY_BYTES", memory)
        patch.setattr(spool, "PIECES", 3)
        for seconds in feed:
            sorter.add(batch(seconds).records)
        return list(sorter.drain())


def rows(frames):
    return sorted(row for frame in frames for row in frame.rows())


@pytest.mark.parametrize("memory", [0, 300, 10**9])
@given(feed=feeds)
def test_frames_follow_one_another_and_nothing_is_lost(memory, feed):
    frames = drained(feed, memory)
    assert rows(frames) == rows(batch(seconds).records for seconds in feed)
    assert all(frame.height for frame in frames)
    assert all(one["time"].max() < other["time"].min() for one, other in pairwise(frames))


@given(feed=feeds, seconds=st.integers(1, 100))
def test_each_window_comes_once_in_order_with_its_own_records(feed, seconds):
    frames = drained(feed, 0)
    windows = list(by_window(frames, timedelta(seconds=seconds)))
    assert rows(records for _, records in windows) == rows(frames)
    assert all(one.end <= other.start for (one, _), (other, _) in pairwise(windows))
    assert all(window.start <= time < window.end for window, records in windows for time in records["time"])


def test_ordered_feed_comes_back_in_small_frames():
    frames = drained([range(first, first + 30) for first in range(0, 600, 30)], 0)
    assert max(map(len, frames)) <= 30
    assert pl.concat(frames).height == 600


def test_spilled_files_are_removed_even_if_never_drained(spills):
    with Spool() as sorter:
        for _ in range(3):
            sorter.add(batch(range(5)).records)
        assert list(spills.rglob("*.arrow"))
    assert not list(spills.iterdir())


def test_unwritable_folder_is_named_with_the_cure(spills):
    spills.rmdir()
    with Spool() as sorter:
        sorter.add(batch([1]).records)
        sorter.add(batch([2]).records)
        with pytest.raises(VastreamError, match="TMPDIR"):
            list(sorter.drain())
