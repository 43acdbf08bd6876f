import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from benchmarks.rivers_accuracy import run
from tests.rivers.gauges import DAY, START, analysed, quietly
from vastream.rivers import drift
from vastream.rivers.clusters import cluster
from vastream.rivers.logistic import RULES, chances, classify, fit, imagined
from vastream.rivers.settings import ClusterSettings
from vastream.rivers.statuses import FEATURES, STATUSES
from vastream.sources.simulator.gauges import GaugeSimulator

pytestmark = quietly


def rows(count=1, **features):
    return pl.DataFrame({name: np.broadcast_to(features.get(name, 0), count) * 1.0 for name in FEATURES})


@pytest.mark.parametrize(
    ("features", "status"),
    [
        ({}, "normal"),
        ({"late": 1, "rain": 2, "raised_water": 1}, "normal"),
        ({"failed": 1}, "faulty"),
        ({"silent": 1, "high_water": 2}, "faulty"),
        ({"high_water": 1.2}, "flood"),
        ({"phosphorus_level": 2, "nutrient_rise": 1, "oxygen_swing": 1.5}, "eutrophic"),
        ({"phosphorus_level": 2, "nutrient_rise": 2, "raised_water": 2}, "normal"),
    ],
)
def test_rules_give_a_status_without_any_label(features, status):
    assert classify(rows(**features), RULES)["status"].item() == status


@pytest.mark.parametrize("labels", [("normal", "flood"), ("faulty", "flood"), STATUSES[:3], STATUSES])
def test_a_fitted_model_gives_the_statuses_that_it_was_taught_and_no_other(labels):
    features = list(FEATURES)[: len(labels)]
    taught = pl.concat(
        rows(**{name: 1}).with_columns(label=pl.lit(label), weight=1.0)
        for name, label in zip(features, labels, strict=True)
    )
    weights = fit(taught, features)
    assert tuple(classify(taught, weights)["status"]) == labels
    assert chances(taught, weights)[:, [each in labels for each in STATUSES]].sum(1) == pytest.approx(1)


def test_imagined_rows_pass_the_rules_on():
    known = imagined(list(FEATURES)).with_columns(weight=1.0)
    assert set(known["label"]) == set(STATUSES)
    assert (classify(known, fit(known, list(FEATURES)))["status"] == known["label"]).mean() > 0.98


def with_truth(seed):
    found = run(GaugeSimulator(1_000, seed))
    truth = found.truth().select("station", "time", "label", weight=1.0)
    return found.statuses.join(truth, ["station", "time"], maintain_order="left")


@pytest.mark.slow
def test_a_trained_model_reaches_a_macro_f1_of_nine_tenths_on_other_rivers():
    weights = fit(with_truth(1).sample(100_000, seed=1), list(FEATURES))
    found = classify(with_truth(2).filter(pl.col("time") >= START + DAY), weights)
    assert f1_score(found["label"].to_numpy(), found["status"].to_numpy(), average="macro") >= 0.9


def lakes(sizes, seed=0):
    """Groups of stations, the last two of which are the most alike."""
    levels = np.repeat([0, 10, 20, 23][: len(sizes)], sizes)
    noise = np.random.default_rng(seed).normal(0, 0.1, len(levels))
    return pl.DataFrame({"station": [f"{n:03}" for n in range(len(levels))], "oxygen": levels + noise})


def numbers(stations, k, before=None, **more):
    found = cluster(stations, ClusterSettings(k=k, features=("oxygen",)), before, **more)
    return found["cluster"].rle().struct.field("value").to_list(), found


@given(st.integers(0, 1_000))
def test_first_clusters_are_numbered_by_size_whatever_the_order(seed):
    assert numbers(lakes([5, 20, 10], seed).sample(fraction=1, shuffle=True, seed=seed), 3)[0] == [3, 1, 2]


@pytest.mark.parametrize("settled", [False, True])
def test_clusters_keep_their_numbers_when_their_sizes_change_places(settled):
    _, before = numbers(lakes([10, 11, 12]), 3)
    assert numbers(lakes([12, 11, 10], 1), 3, before, settled=settled)[0] == [3, 2, 1]


def test_one_more_cluster_takes_the_new_number_and_one_fewer_gives_it_back():
    stations = lakes([5, 20, 10, 4])
    three, before = numbers(stations, 3)
    four, after = numbers(stations, 4, before)
    assert (three, four, numbers(stations, 3, after)[0]) == ([3, 1, 2], [3, 1, 2, 4], [3, 1, 2])


def test_stations_make_no_more_clusters_than_they_differ_for():
    assert sorted(numbers(lakes([1, 1]), 8)[0]) == [1, 2]
    assert numbers(lakes([9]).with_columns(oxygen=0.1), 4)[0] == [1]
    assert numbers(lakes([9]).with_columns(oxygen=None), 4)[0] == [1]


def test_most_stations_keep_their_cluster_from_one_window_to_the_next():
    found = analysed(*GaugeSimulator(100, 2).batches(START, START + DAY), window="2h")["clusters"]
    kept = found.group_by("station").agg(same=pl.col("cluster").diff().drop_nulls() == 0)["same"].explode()
    assert kept.mean() > 0.85


def test_a_shift_shows_in_the_feature_that_moved_and_in_no_other():
    random = np.random.default_rng(0)
    trained = drift.shares(rows(500, rain=random.random(500), stuck=random.random(500)), list(FEATURES))
    found = drift.shifts(trained, rows(200, rain=random.random(200) + 0.5, stuck=random.random(200)))
    assert found.filter(pl.col("shift") >= drift.MOVED)["feature"].to_list() == ["rain"]
