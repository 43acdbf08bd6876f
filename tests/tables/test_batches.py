"""Random batches are fair samples of sorted rows, and together they are the table."""

import pickle
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.stored import append, create
from vastream.tables import segment
from vastream.tables.batches import BatchPart, batch_parts, is_stored
from vastream.tables.column import Damaged
from vastream.tables.conditions import Compared
from vastream.tables.draws import LOT, STORED_EDGES, Span
from vastream.tables.duck import Field
from vastream.tables.memory import memory

ROWS = 40_000


def numbers(start, end):
    names = pa.array([None, "a", "b"], pa.large_string()).take(np.arange(start, end) % 3)
    return pa.table({"n": np.arange(start, end), "name": names})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """The last segment is too small for a stored sample."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segment, "LEAST_SAMPLED_ROWS", 10_000)
        columns = {"n": "integer", "name": "text"}
        table = create(tmp_path_factory.mktemp("t") / "t", numbers(0, 18_000), ["n"], 1_000, columns)
        return append(append(table, numbers(18_000, 36_000), 1_000), numbers(36_000, ROWS), 1_000)


def drawn(table, span, **how):
    parts = [pickle.loads(pickle.dumps(each)).read(["n", "name"], **how) for each in batch_parts(table, span)]
    rows = [tuple(row.values()) for each in parts for row in each.rows.to_pylist()]
    return sorted(rows), sum(each.skipped for each in parts)


@given(
    seed=st.integers(0, 2),
    edges=st.sets(st.sampled_from([*STORED_EDGES[1::5], 0.01, 0.3, 0.9]), max_size=3),
    coded=st.booleans(),
)
def test_the_batches_hold_each_row_once(table, seed, edges, coded):
    spans = [Span(seed, *each) for each in pairwise([0, *sorted(edges), 1])]
    parts = [each.read(["n"], coded=coded).rows["n"] for span in spans for each in batch_parts(table, span)]
    assert np.array_equal(np.sort(np.concatenate(parts)), np.arange(ROWS))


def test_the_stored_sample_is_what_the_chunks_give_and_needs_none_of_them(table, monkeypatch):
    span = Span(0, STORED_EDGES[3], STORED_EDGES[-1])
    memory().plain.clear()
    BatchPart(table, span, ((0, range(1)),)).read(["n", "name"])
    assert (is_stored(table, span), memory().plain.used) == (True, 0)
    stored = drawn(table, span, coded=True)
    monkeypatch.setattr(Span, "stored_groups", lambda _: None)
    assert drawn(table, span) == drawn(table, span, coded=True) == stored


def test_samples_of_sorted_rows_vary_as_simple_random_ones_do(table):
    samples = [batch_parts(table, Span(seed, 0.2, 0.21))[0].read(["n"]).rows for seed in range(1, 601)]
    scores = [(it["n"].to_numpy().mean() - ROWS / 2) / (ROWS / np.sqrt(12 * len(it))) for it in samples]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.1)
    rows = pa.concat_tables(samples)
    assert abs(np.corrcoef(rows["n"], rows[LOT].to_numpy() % 64)[0, 1]) < 0.01


def test_chunks_where_no_row_is_wanted_are_only_counted(table):
    everything, _ = drawn(table, Span(1, 0.1, 0.3))
    some, skipped = drawn(table, Span(1, 0.1, 0.3), wanted=Compared(Field.of("n"), "<", 5_000))
    assert some == everything[: len(some)]
    assert some[-1][0] >= 5_000
    assert len(some) < skipped == len(everything) - len(some)


def test_the_draws_never_change_since_stored_samples_hang_on_them():
    picked, lots = Span(0, 0, 0.01).rows_of(0, [300, 200], np.arange(2))
    assert (picked.positions.tolist(), lots.tolist()) == (
        [13, 130, 151, 163, 210, 213, 191],
        [218, 142, 53, 152, 94, 30, 30],
    )


def test_a_damaged_sample_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(segment, "LEAST_SAMPLED_ROWS", 1)
    table = create(tmp_path / "t", numbers(0, 100), columns={"n": "integer", "name": "text"})
    (table.segments[0].folder / "sample.0").write_bytes(b"no Parquet")
    with pytest.raises(Damaged, match=r"sample\.0 is damaged"):
        drawn(table, Span(0, 0, STORED_EDGES[-1]))
