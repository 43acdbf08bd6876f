"""The compiled loops of large windows give what Arrow and SciPy give for small ones."""

import subprocess
import sys
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.events.runs import detect, simulate
from vastream.events import loops
from vastream.events.pieces import cut_pieces

pytestmark = pytest.mark.slow


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.text("ab \n\0é東", max_size=30), max_size=20), st.integers(0, 3))
@example(["abcdefgh abcdefghi abcdefgh", "a\0", "a", "abcdefgh" * 2], 0)
def test_pieces_are_the_same(texts, skipped):
    texts = pl.Series(texts, dtype=pl.String)[skipped:]
    pieces, held = cut_pieces(texts)
    with patch.object(loops, "WORTH_COMPILING", 0):
        compiled_pieces, compiled_held = cut_pieces(texts)
    assert compiled_pieces.equals(pieces)
    assert compiled_held.toarray().tolist() == held.toarray().tolist()


def test_results_are_the_same(monkeypatch):
    posts = simulate(2_000, 6)[0].drop("planted")
    plain = detect(posts)
    monkeypatch.setattr(loops, "WORTH_COMPILING", 0)
    with (
        patch.object(loops, "number", wraps=loops.number) as number,
        patch.object(loops, "add_rows", wraps=loops.add_rows) as add_rows,
    ):
        compiled = detect(posts)
    assert number.called
    assert add_rows.called
    assert plain["events"].height
    for name, table in plain.tables.items():
        assert_frame_equal(compiled[name], table, check_exact=True)


def test_the_server_and_the_pipelines_start_without_numba():
    code = "import sys, services.web, pipelines.events; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=300)
