"""Variance keeps its digits, however far the mean is from zero. `statistics` works in exact fractions."""

from fractions import Fraction
from statistics import pvariance, stdev, variance

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.continuous.feeding import batches, flow
from vastream.sql.continuous.changes import netted
from vastream.sql.continuous.spreads import digits, squared_distances

MEANS = [0, 1.7e9, -(2.0**40), 1e15, 1e-30]


@given(
    st.floats(-1e100, 1e100).filter(lambda it: abs(it) > 1e-50),
    st.lists(st.tuples(st.floats(-1, 1), st.integers(1, 10**8)), min_size=1, max_size=20),
    st.sampled_from([0, 1e-15, 1e-9, 1e-3, 10]),
)
def test_digits_give_the_spread_of_values_that_stand_for_billions_of_rows(mean, drawn, spread):
    rows = [(Fraction(mean * (1 + spread * off)), weight) for off, weight in drawn]
    values, weights = np.array(rows, float).T
    middle = sum(it * weight for it, weight in rows) / int(weights.sum())
    [found] = squared_distances(weights.sum(keepdims=True), (digits(values) * weights).sum(1, keepdims=True))
    assert found == pytest.approx(float(sum((it - middle) ** 2 * n for it, n in rows)), rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("source", "revised", "workers"), [("a", "", 1), ("a JOIN b USING (j)", "ab", 3)], ids=["alone", "joined"]
)
def test_groups_with_far_means_keep_their_spreads(source, revised, workers):
    random = np.random.default_rng(1)
    k = random.integers(0, len(MEANS), 600)
    x = np.take(MEANS, k) + random.normal(size=600) * np.where(k == 4, 1e-40, 1)
    frames = {
        "a": pl.DataFrame({"k": k, "j": random.integers(0, 5, 600), "x": x}),
        "b": pl.DataFrame({"j": random.integers(0, 5, 40), "n": random.integers(0, 9, 40) + 10**15}),
    }
    other = "n" if revised else "x - j"
    query = f"SELECT k, stddev(x), var_pop(x), variance({other}), stddev(0.1 + k) FROM {source} GROUP BY 1"
    running, changes = flow(query, frames, revised, workers=workers), []
    for step, now in batches(frames, 4, revised):
        changes.append(running.step(step))
        rows = now["a"].join(now["b"], "j") if revised else now["a"].with_columns(n=pl.col("x") - pl.col("j"))
        groups = rows.group_by("k").agg("x", "n").sort("k").rows()
        expected = [(k, stdev(x), pvariance(x), variance(n), 0, 1) for k, x, n in groups]
        assert np.array(sorted(netted(pl.concat(changes)).rows())) == pytest.approx(
            np.array(expected), rel=1e-12, abs=0
        )
