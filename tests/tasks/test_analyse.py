import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toy.pipelines.toy import START, batch, pipeline
from vastream.core.errors import Unwritable
from vastream.engines import head_start, spool
from vastream.tasks.analyse import analyse


@pytest.mark.parametrize("again", [False, True])
@given(st.lists(st.lists(st.integers(-200, 200), max_size=9), max_size=5), st.sampled_from([0, 10**8]))
def test_any_order_repeats_and_spilling_give_the_same_windows(again, parts, memory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "MEMORY_BYTES", memory)
        patch.setattr(head_start, "SLACK_BYTES", memory)
        read = partial(map, batch, parts)
        found = analyse(pipeline, pipeline.settings, read(), again=read if again else None)
        counts = [
            ((each.start - START).total_seconds() // 60, tables["summary"][0, 0]) for each, tables in found
        ]
    assert counts == sorted(Counter(second // 60 for second in set().union(*parts)).items())


@pytest.mark.parametrize(("last", "again"), [(1_000, False), (5, True)])
def test_records_in_order_are_analysed_while_they_are_read(monkeypatch, last, again):
    monkeypatch.setattr(head_start, "SLACK_BYTES", 0)
    parts = [[60 * minute, 60 * minute + 1, 60 * minute + 61] for minute in range(0, 12, 2)] + [[last]]
    stepped, stepped_by_the_end = [], []

    def step(window, *others):
        stepped.append(window)
        return pipeline.step(window, *others)

    def batches():
        yield from map(batch, parts[:-1])
        stepped_by_the_end.extend(stepped)
        yield batch(parts[-1])

    found = analyse(replace(pipeline, step=step), pipeline.settings, batches())
    minutes = Counter(second // 60 for part in parts for second in part)
    assert [tables["summary"][0, 0] for _, tables in found] == [minutes[each] for each in sorted(minutes)]
    assert stepped_by_the_end
    assert (len(stepped) > len(minutes)) == again


def test_what_is_in_order_and_can_be_read_again_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    batches = [batch([1]), batch([99]), batch([199])]
    assert len(list(analyse(pipeline, pipeline.settings, batches, again=lambda: batches))) == 3
    with pytest.raises(Unwritable, match="absent"):
        list(analyse(pipeline, pipeline.settings, batches))


def test_spilled_files_are_removed_and_no_home_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    windows = analyse(pipeline, pipeline.settings, [batch([1]), batch([99])])
    next(windows)
    assert list(tmp_path.glob("vastream-*"))
    windows.close()
    assert list(tmp_path.iterdir()) == []
