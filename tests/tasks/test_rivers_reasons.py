import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rivers.gauges import quietly
from vastream.rivers.logistic import RULES, classify
from vastream.rivers.statuses import FEATURES
from vastream.tasks.rivers import reasons

pytestmark = quietly


def table(**columns):
    return pl.DataFrame({name: pl.Series(values, dtype=pl.Float32) for name, values in columns.items()})


@given(st.fixed_dictionaries(dict.fromkeys(FEATURES, st.sampled_from([0.0, 0.0, 0.3, 2.0]))))
def test_the_parts_of_a_score_sum_to_the_log_odds_of_the_stations_status(features):
    station = pl.DataFrame(features)
    found = reasons.score(station, RULES)
    assert classify(station, RULES)["status"].item() in (found.status, "normal")
    odds = found.chances[found.status] / found.chances["normal"]
    assert found.parts["adds"].sum() == pytest.approx(math.log(odds), abs=1e-6)
    assert found.parts["adds"].is_sorted(descending=True)


@given(st.lists(st.none() | st.floats(-1_024, 65_536, width=32)), st.sampled_from(["discharge", "ph"]))
def test_a_distribution_counts_each_value_once_in_a_bin_that_has_a_width(values, name):
    rows = table(**{name: values}).with_columns(group=pl.int_range(pl.len()) % 2)
    bins, _ = reasons.distribution(rows, name, "group")
    assert bins["count"].sum() == rows[name].count()
    assert (bins["low"] < bins["high"]).all()


def test_flows_that_span_orders_of_magnitude_get_bins_of_equal_ratio():
    rows = table(discharge=[0, 0.1, 1, 10, 1_000]).with_columns(status=pl.lit("normal"))
    bins, logged = reasons.distribution(rows, "discharge", "status")
    assert logged
    assert (bins["low"].min(), bins["high"].max()) == pytest.approx((0.1, 1_000))


def test_correlations_go_by_rank_and_are_null_where_nothing_varies():
    rows = table(a=[1, 2, 3, 4], b=[9, 3, 2.9, -50], flat=[1] * 4, none=[None] * 4)
    found = reasons.correlations(rows, rows.columns)
    assert (found.height, found.drop_nulls().rows()) == (6, [("b", "a", pytest.approx(-1))])
    assert reasons.measured(rows, rows.columns) == ["a", "b", "flat"]
    for few, names in ((rows, []), (rows, ["a"]), (rows.clear(), ["a", "b"]), (rows[0], ["a", "b"])):
        assert reasons.correlations(few, names).drop_nulls().is_empty()


def test_the_feature_that_sets_some_stations_apart_comes_first():
    rows = table(noise=np.arange(10) % 3, rain=[2, 2] + [0] * 8, flat=[1] * 10, none=[None] * 10)
    found = reasons.setting_apart(rows, rows["rain"] > 0, rows.columns)
    assert (found["feature"].to_list(), found.row(0)[1:3]) == (["rain", "noise"], (2, 0))
    for apart in (rows["rain"] > 9, rows["rain"] < 9):
        assert reasons.setting_apart(rows, apart, rows.columns).is_empty()
