"""A quick form of the benchmark's coverage: the 95 % intervals hold the truth that often."""

from statistics import mean

import pytest

from benchmarks.online_coverage import LAYOUTS, QUERIES, coverage

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("layout", LAYOUTS)
def test_intervals_of_groups_hold_the_truth_in_any_order_of_rows(layout):
    """Each figure is of 500 intervals."""
    query = "SELECT sum(x), median(x), sum(x) / sum(y), stddev(y) FROM t GROUP BY site ORDER BY site"
    shares = coverage(layout, 40_000, 50, [query], (1,))
    assert len(shares) == 4
    assert all(0.92 <= each <= 0.98 for each in shares.values()), shares


def test_intervals_of_nested_queries_hold_the_truth():
    shares = [coverage(each, 40_000, 25, QUERIES[1:3], (1,)).values() for each in LAYOUTS]
    assert 0.92 <= mean(map(mean, shares)) <= 0.98
