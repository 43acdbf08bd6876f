import tempfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toy.pipelines.toy import START, batch, pipeline
from vastream.engines import spool
from vastream.tasks.analyse import analyse


@given(st.lists(st.lists(st.integers(-200, 200), max_size=9), max_size=5), st.sampled_from([0, 10**8]))
def test_any_order_repeats_and_spilling_give_the_same_windows(parts, memory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "MEMORY_BYTES", memory)
        found = analyse(pipeline, pipeline.settings, map(batch, parts))
        counts = [
            ((each.start - START).total_seconds() // 60, tables["summary"][0, 0]) for each, tables in found
        ]
    assert counts == sorted(Counter(second // 60 for second in set().union(*parts)).items())


def test_spilled_files_are_removed_and_no_home_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    windows = analyse(pipeline, pipeline.settings, [batch([1]), batch([99])])
    next(windows)
    assert list(tmp_path.glob("vastream-*"))
    windows.close()
    assert list(tmp_path.iterdir()) == []
