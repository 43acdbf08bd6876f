from concurrent.futures import CancelledError
from threading import Event, Semaphore

import numpy as np
import pyarrow as pa
import pytest

from tests.tables.stored import append, create
from vastream.sketches.tally import Tally
from vastream.sql.views import Between, Lineage
from vastream.tables.memory import memory
from vastream.tables.selection import Work
from vastream.tasks.explore.boards import COUNT, Wish, board_for, drawings
from vastream.tasks.explore.charts import Chart
from vastream.tasks.explore.view import View

CHART = Chart(kind="histogram", columns=["n"])


@pytest.fixture
def table(tmp_path):
    """Of four segments."""
    rows = pa.table({"n": np.arange(1_000)})
    table = create(tmp_path / "t", rows, ["n"], 100, {"n": "integer"})
    for _ in range(3):
        table = append(table, rows, 100)
    return table


def wished(table, low=0):
    lineage = Lineage(table="t", steps=[Between(column="n", low=low)])
    return View.of(table, lineage), Wish(lineage, (COUNT, CHART))


def finished(board):
    assert board.done.wait(60)
    return int(board.drawn[CHART].picture.value.counts.sum())


def test_with_no_estimate_a_chart_fills_up_and_says_how_much_each_picture_has_seen(table):
    pictures = list(drawings(*wished(table), CHART))
    assert [each.picture.value.counts.sum() for each in pictures] == [each.seen * 4_000 for each in pictures]
    assert [each.seen for each in pictures] == [0.25, 0.5, 0.75, 1]


def test_a_result_is_remembered_and_drawn_again_once_forgotten(table, monkeypatch):
    assert finished(board_for("first", *wished(table, 500))) == 2_000
    with monkeypatch.context() as patch:
        patch.delattr(Tally, "create")
        assert finished(board_for("second", *wished(table, 500))) == 2_000
    for layer in memory():
        layer.clear()
    assert finished(board_for("third", *wished(table, 500))) == 2_000


def test_the_next_click_cancels_the_last(table, monkeypatch):
    entered, go_on, create = Semaphore(0), Event(), Tally.create

    def held(self, part):
        entered.release()
        assert go_on.wait(60)
        return create(self, part)

    monkeypatch.setattr(Tally, "create", held)
    first = board_for("screen", *wished(table, 1))
    assert entered.acquire(timeout=60)
    second = board_for("screen", *wished(table, 900))
    go_on.set()
    assert finished(second) == 400
    assert first.done.wait(60)
    assert CHART not in first.drawn
    with pytest.raises(CancelledError):
        first.view.from_memory().result(Tally())


def test_a_grown_table_is_drawn_again_at_the_cost_of_its_new_rows(table):
    assert finished(board_for("growing", *wished(table))) == 4_000
    board = board_for("growing", *wished(append(table, pa.table({"n": [5, 6]}))))
    assert finished(board) == 4_002
    assert board.drawn[CHART].picture.value.work == Work(cached=4_000, scanned=2)
