"""What a large table shows before it is exact."""

import json
from concurrent.futures import CancelledError
from threading import Event
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pytest
from plotly.io.json import to_json_plotly

from dashboards.explore.address import Showing, lineage_of
from dashboards.explore.cards import card
from dashboards.explore.trail import size
from tests.tables.stored import append, create
from vastream.sketches.tally import Tally
from vastream.sql.views import Between, Lineage, Pick, Sample
from vastream.tables import sample as sampled
from vastream.tables.batches import BatchPart
from vastream.tables.memory import memory
from vastream.tasks.explore import view as viewing
from vastream.tasks.explore.boards import COUNT, Board, Drawn, Estimated, Wish, drawings, estimates
from vastream.tasks.explore.charts import Chart
from vastream.tasks.explore.view import View

ROWS = 400_000
COLUMNS = {"n": "integer", "run": "integer", "x": "number", "kind": "text"}
HISTOGRAM, SUMMARY = (Chart(kind=kind, columns=["x"]) for kind in ("histogram", "summary"))


def rows(count):
    """In order, and in runs whose values are alike, so that no chunk is like the whole."""
    random, n = np.random.default_rng(1), np.arange(count)
    x = random.gamma(2, 1 + n // 5_000 % 7) + n / 20_000
    return pa.table({"n": n, "run": n // 1_000, "x": x, "kind": pa.array(n // 150_000).cast("large_string")})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return create(tmp_path_factory.mktemp("large") / "t", rows(ROWS), ["n"], 20_000, COLUMNS)


@pytest.fixture(autouse=True)
def counts_as_large(monkeypatch):
    monkeypatch.setattr(viewing, "LARGE_ROWS", ROWS)


@pytest.fixture
def reads(monkeypatch):
    """The segments and columns that were drawn from."""
    found, read = [], BatchPart.read

    def noted(self, columns):
        found.extend((number, name) for number, _ in self.pieces for name in columns)
        return read(self, columns)

    monkeypatch.setattr(BatchPart, "read", noted)
    for layer in memory():
        layer.clear()
    return found


def estimated(table, items, *steps):
    lineage = Lineage(table="t", steps=steps)
    found = estimates(View.of(table, lineage), Wish(lineage, tuple(items)))
    return {item: each.picture for item, each in found}


def test_intervals_hold_the_exact_counts_95_times_in_100(table):
    whole, held = rows(ROWS), []
    for name, steps in [("n", []), ("run", [Between(column="x", low=12)]), ("x", [])]:
        [picture] = estimated(table, [Chart(kind="histogram", columns=[name])], *steps).values()
        values = whole[name].to_numpy()[whole["x"].to_numpy() >= (12 if steps else 0)]
        exact = np.histogram(values, picture.axes[0].bins.edges)[0]
        low, high = picture.sampling.interval(picture.value.counts[1:-1])
        held += ((low <= exact) & (exact <= high))[~np.isnan(low)].tolist()
    assert len(held) > 400
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


def test_a_summary_has_an_interval_for_its_mean_and_bounds_for_its_ends(table):
    x, held = rows(ROWS)["x"].to_numpy(), []
    for first in range(0, ROWS, 20_000):
        step = Between(column="n", low=first, high=first + 20_000)
        (found, (low, high)), own = estimated(table, [SUMMARY], step)[SUMMARY].value, x[first:][:20_000]
        held.append(low <= own.mean() <= high)
        assert high - low == pytest.approx(2 * 1.96 * own.std() * (15 / len(own)) ** 0.5, rel=0.2)
        assert own.min() <= found.ends[0] < found.ends[1] <= own.max()
    assert sum(held) >= 17


def test_what_the_sample_cannot_tell_is_not_estimated(table, monkeypatch):
    assert not estimated(table, [COUNT, HISTOGRAM], Pick(column="run", values=["7"]))
    assert not estimated(table, [Chart(kind="top", columns=["n"])])
    assert list(estimated(table, [COUNT, SUMMARY], Sample(share=0.5))) == [COUNT]
    monkeypatch.setattr(viewing, "LARGE_ROWS", ROWS + 1)
    assert not estimated(table, [COUNT])


def test_only_the_columns_in_use_are_drawn_and_of_a_grown_table_only_the_new_rows(
    tmp_path, reads, monkeypatch
):
    table = create(tmp_path / "t", rows(ROWS), ["n"], 20_000, COLUMNS)
    before = estimated(table, [HISTOGRAM])[HISTOGRAM]
    after = estimated(table := append(table, rows(1_600), 20_000), [HISTOGRAM])[HISTOGRAM]
    assert reads == [(0, "x"), (1, "x")]
    assert after.value.counts.sum() - before.value.counts.sum() == pytest.approx(100, abs=30)
    monkeypatch.setattr(sampled, "MOST_UNPACKED_ROWS", 1_000)
    assert not estimated(table, [HISTOGRAM])


def test_an_estimate_waits_for_no_column_of_the_whole_table(table, reads, monkeypatch):
    lineage = Lineage(table="t", computed=[("third", "run % 3")])
    wish, column = Wish(lineage, (top := Chart(kind="top", columns=["third"]),)), Mock()
    monkeypatch.setattr(table.segments[0], "column", column)
    view = View.of(table, lineage)
    with pytest.raises(CancelledError):
        drawings(view.from_memory(), wish, top)
    assert top in dict(estimates(view, wish))
    assert not column.called


def test_a_forgotten_sample_is_drawn_again_the_same(table, reads):
    first = estimated(table, [HISTOGRAM])[HISTOGRAM]
    for layer in memory():
        layer.clear()
    assert (estimated(table, [HISTOGRAM])[HISTOGRAM].value.counts == first.value.counts).all()
    assert reads == [(0, "x"), (0, "x")]


def test_an_estimate_has_error_bars_and_gives_way_only_to_the_exact_picture(table, reads, monkeypatch):
    charts = [
        {"kind": "histogram", "columns": ["twice"]},
        {"kind": "top", "columns": ["kind"]},
        {"kind": "summary", "columns": ["x"]},
        {"kind": "heat", "columns": ["n", "x"]},
        {"kind": "map", "columns": ["small", "small"]},
        {"kind": "timeline", "columns": ["n", "n", "kind"]},
    ]
    given = {"charts": charts, "computed": [["twice", "2 * x"], ["small", "run / 10"]]}
    given |= {"steps": [{"do": "between", "column": "x", "low": "5"}]}
    query = {"colour": "kind", **{name: json.dumps(each) for name, each in given.items()}}
    view = View.of(table, lineage := lineage_of(query))
    showing, halfway, go_on = Showing(query, lineage, view), Event(), Event()

    def held(view, wish, item):
        for each in drawings(view, wish, item):
            if each.seen == 1 and not view.cancelled.is_set():
                yield Drawn(each.plan, each.value, 0.5)
                halfway.set()
                assert go_on.wait(60)
            yield each

    def shown(board):
        parts = [size(board), *(card(showing, each, board.drawn[each]) for each in showing.charts)]
        return [to_json_plotly(each) for each in parts]

    monkeypatch.setattr("vastream.tasks.explore.boards.drawings", held)
    board = Board(view, showing.wish)
    try:
        assert halfway.wait(60)
        assert isinstance(board.drawn[COUNT], Estimated)
        assert board.drawn[COUNT].seen == 0.5
        count, histogram, top, summary, *_ = early = shown(board)
    finally:
        go_on.set()
    assert all("about " in each for each in early)
    assert all("From a random 6." in each for each in early[1:])
    assert all(it in histogram for it in ("error_y", "in all, about", "too few for an interval"))
    assert "error_x" in top
    assert "95% interval" in count
    assert all(it in summary for it in ("at least", "or less", "or more"))

    assert board.done.wait(60)
    assert not any(it in each for each in shown(board) for it in ("error_", "Estimate", "interval"))
    assert board.drawn[COUNT].value.counts == view.result(Tally()).counts

    monkeypatch.setattr(View, "sample", reads.append)
    reads.clear()
    again = Board(view, showing.wish)
    assert again.done.wait(60)
    assert shown(again) == shown(board)
    assert not reads
