"""The workers' loads stay even, whatever the keys and their order."""

import numpy as np
import polars as pl
import pytest

from tests.continuous.feeding import batches, flow
from vastream.sql.continuous.changes import added
from vastream.sql.continuous.report import operators
from vastream.sql.continuous.tree import OverBudget

ROWS, WORKERS = 12_000, 8
EQUAL, NEAR = (
    "SELECT count(*) FROM a JOIN b USING (k)",
    "SELECT count(*) FROM a JOIN b ON abs(a.k - b.k) <= 2",
)


def keys(make, names="ab"):
    return {it: pl.DataFrame({"k": make(np.random.default_rng(at))}) for at, it in enumerate(names)}


def sharings(running):
    return [each.sharing for each in operators(running) if each.sharing]


def played(query, frames, steps=4, **options):
    """The join after each step."""
    running, found = flow(query, frames, workers=WORKERS, **options), []
    for changes, _ in batches(frames, steps):
        running.step(changes)
        found += sharings(running)
    return found


def test_even_keys_are_hashed_and_loads_are_rows_in_and_out():
    frames = keys(lambda random: random.permutation(ROWS))
    *_, last = played(EQUAL, frames)
    assert (last.scheme, last.replication, last.moves, sum(last.loads)) == ("hash", 1, 0, 3 * ROWS)
    assert last.skew < 1.1


@pytest.mark.parametrize(
    "make", [lambda it: it.zipf(1.5, ROWS), lambda it: it.integers(0, 3, ROWS)], ids=["skewed", "few"]
)
def test_skewed_and_few_keys_leave_no_worker_idle(make):
    *_, hashed = played(EQUAL, keys(make), scheme="hash")
    *_, chosen = played(EQUAL, keys(make))
    assert chosen.skew < 1.3 < 2.5 < hashed.skew


def test_a_band_with_a_hot_spot_is_tiled_better_than_by_chance_or_by_input():
    frames = keys(lambda it: np.where(it.random(ROWS) < 0.015, 7, it.integers(0, 30 * ROWS, ROWS)))
    ours, *others = (played(NEAR, frames, scheme=it)[-1] for it in ("auto", "random", "range"))
    assert (ours.scheme, ours.skew < 1.4) == ("histogram", True)
    assert all(max(each.loads) > 1.4 * max(ours.loads) for each in others)


def test_sorted_arrival_does_not_leave_each_batch_to_one_worker():
    steps = played(NEAR, keys(lambda _: np.arange(ROWS)), 12)
    each_step = np.diff([[0] * WORKERS, *(it.loads for it in steps)], axis=0)
    assert (each_step.max(1) < 1.5 * each_step.mean(1)).all()


def test_a_key_that_turns_hot_moves_the_state_once():
    late = np.arange(ROWS) > ROWS // 3
    steps = played(
        EQUAL, keys(lambda it: np.where(late & (it.random(ROWS) < 0.5), 7, it.permutation(ROWS))), 24
    )
    assert (steps[5].scheme, steps[-1].moves) == ("hash", 1)
    last = np.subtract(steps[-1].loads, steps[-6].loads)
    assert last.max() < 1.3 * last.mean()


def test_only_the_skewed_key_of_three_inputs_is_given_up():
    random = np.random.default_rng(1)
    hot = np.where(random.random(ROWS) < 0.6, 0, random.integers(1, ROWS // 2, ROWS))
    frames = {
        "a": pl.DataFrame({"j": random.permutation(ROWS)}),
        "b": pl.DataFrame({"j": random.permutation(ROWS), "k": hot}),
        "c": pl.DataFrame({"k": np.arange(ROWS // 2)}),
    }
    query = "SELECT count(*) FROM a JOIN b USING (j) JOIN c USING (k)"
    highest = {it: max(played(query, frames, 1, scheme=it)[-1].loads) for it in ("auto", "hash", "random")}
    assert highest["auto"] <= min(highest.values()) * 1.02


def test_the_join_that_makes_the_fewest_rows_comes_first():
    frames = keys(lambda it: it.integers(0, 10, 2_000), "abc")
    frames = {name: each.with_columns(n=np.arange(2_000)) for name, each in frames.items()}
    [only] = played("SELECT count(*) FROM a JOIN b USING (k) JOIN c ON b.n = c.n", frames, 1)
    assert only.order == "a ⋈ (b ⋈ c)"


def test_the_busier_of_two_joins_gets_more_of_the_workers():
    frames = keys(lambda it: it.integers(0, 50, 3_000))
    query = "SELECT sum(n) FROM (SELECT k, count(*) AS n FROM a JOIN b USING (k) GROUP BY 1) JOIN b USING (k)"
    running = flow(query, frames, workers=WORKERS)
    steps = [sharings(running) for changes, _ in batches(frames, 6) if running.step(changes) is not None]
    (before, _), (busy, idle) = steps[-2:]
    # Both began with half. A share goes by the load, and the idle one has too little for a move to pay.
    assert [len(each.loads) for each in steps[0]] == [WORKERS // 2] * 2
    assert sum(busy.loads) > (WORKERS - 1) * sum(idle.loads)
    assert (len(busy.loads), len(idle.loads), idle.moves) == (WORKERS - 1, WORKERS // 2, 0)
    # It uses them: two workers fewer could not keep the highest load this low.
    last = np.subtract(busy.loads, before.loads)
    assert last.max() < last.sum() / (WORKERS - 3)


def test_a_step_past_the_budget_changes_nothing():
    frames = keys(lambda it: it.integers(0, 2, 3_000) + it.random(3_000))
    running = flow("SELECT a.k, b.k FROM a, b WHERE a.k < b.k", frames, state_mb=1)
    running.step({name: added(each[:10]) for name, each in frames.items()})
    before = running.state
    with pytest.raises(OverBudget, match="--state-mb of 1 MB"):
        running.step({name: added(each) for name, each in frames.items()})
    assert running.state is before
