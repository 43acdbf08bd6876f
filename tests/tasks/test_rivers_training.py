import shutil

import numpy as np
import polars as pl
import pytest

from tests.rivers.gauges import DAY, START, at, calm, moment, quietly, readings, stored
from tests.workflows.driving import drive
from vastream.core.errors import InputError
from vastream.core.records import Batch
from vastream.rivers.logistic import classify
from vastream.rivers.statuses import FEATURES
from vastream.sources.simulator.gauges import GaugeSimulator
from vastream.tasks import labels, refine
from vastream.tasks.rivers import training
from vastream.tasks.rivers.compare import compare, drift_of
from vastream.tasks.rivers.saving import save_readings
from vastream.tasks.rivers.stations import standings
from vastream.tasks.rivers.training import label_stations, labelled_rows, train
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream

pytestmark = quietly
END = 288


def basin(start, count, rich):
    """Six stations, some of which are rich in phosphorus. By the rules, all are normal."""
    for name in "ABCDEF":
        phosphorus = calm("depth", count) * (0.15 if name in rich else 0.02)
        yield Batch(readings(name, start=start, phosphorus=phosphorus, ph=calm("ph", count)))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("basin")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VASTREAM_HOME", str(folder))
        save_readings("basin", basin(START, END, "AB"), changes={"window": "1d"})
    return folder


@pytest.fixture
def stream(template, home):
    shutil.copytree(template, home)
    return open_stream("basin")


def label(stream, stations, status, first=100, end=110):
    return label_stations(stream, stations, at(first), at(end), status, "Ada")


def taught(stream):
    label(stream, "A", "eutrophic")
    label(stream, "C", "normal")
    return refine.replay(stream, {}, given=train(stream))


def troubled(stream):
    return dict(standings(moment(stream)).filter(pl.col("status") != "normal")["station", "status"].rows())


def test_a_few_labels_change_what_is_said_of_like_stations_and_a_rollback_restores_it(stream):
    version = taught(stream)
    assert troubled(stream) == {}
    refine.promote(stream, version)
    assert troubled(stream) == {"A": "eutrophic", "B": "eutrophic"}
    refine.rollback(stream)
    assert troubled(stream) == {}


def test_statuses_that_nobody_labelled_and_the_history_lacks_outlast_retraining(stream):
    calm = pl.DataFrame(dict.fromkeys(FEATURES, 0.0))
    cases = [{"failed": 1.0}, {"silent": 1.0}, {"high_water": 2.0, "raised_water": 2.0}, {}]
    rows = pl.concat(calm.with_columns(**each) for each in cases)
    for _ in range(3):
        refine.promote(stream, taught(stream))
        found = classify(rows, stream.given()["weights"])["status"]
        assert found.to_list() == ["faulty", "faulty", "flood", "normal"]


def test_label_of_trouble_over_calm_hours_leaves_calm_stations_normal(stream):
    label(stream, "DEF", "faulty", 0, END)
    label(stream, "C", "normal")
    calm = pl.DataFrame(dict.fromkeys(FEATURES, 0.0))
    assert classify(calm, train(stream)["weights"])["status"].item() == "normal"


def test_the_same_labels_give_the_same_model_of_the_chosen_features(stream):
    taught(stream)
    one, other = (train(stream, features=["phosphorus_level", "rain", "rain"]) for _ in range(2))
    assert all(one[name].equals(other[name]) for name in one)
    assert one["weights"]["feature"].to_list() == ["bias", "phosphorus_level", "rain"]
    assert one["training"].row(0) == (at(110), 2, 20, 0)
    with pytest.raises(InputError, match="needs some of these features"):
        train(stream, features=[])


def test_retraining_without_two_statuses_says_what_is_needed_and_changes_nothing(stream):
    with pytest.raises(InputError, match=r"at least two statuses.*there are no labels"):
        train(stream)
    label(stream, "AB", "flood")
    with pytest.raises(InputError, match='all labels say "flood"'):
        train(stream)
    with pytest.raises(InputError, match="no labels before that time cover"):
        train(stream, at(50))
    assert ([each.state for each in refine.versions(stream)], stream.given()) == (["live"], {})


def test_the_later_label_wins_until_it_is_undone(stream):
    def said():
        return "".join(labelled_rows(stream, 1)["label"].str.head(2))

    label(stream, "A", "flood", 94, 98)
    later, revision = label(stream, "A", "normal", 97, 99), status(stream).revision
    assert said() == "flflflnono"
    labels.undo_label(stream, later.number)
    assert said() == "flflflfl"
    assert status(stream).revision != revision
    assert [(each.author, each.undone) for each in labels.labels(stream)] == [("Ada", False), ("Ada", True)]
    labels.undo_label(stream, later.number, undone=False)
    assert said() == "flflflnono"


def test_the_later_label_wins_where_rows_are_sampled(stream, monkeypatch):
    monkeypatch.setattr(training, "MAX_LABELLED_ROWS", 50)
    label(stream, "A", "flood", 10, 100)
    label(stream, "ABC", "normal", 0, END)
    assert labelled_rows(stream, 1)["label"].to_list() == ["normal"] * 50


@pytest.mark.parametrize(
    ("stations", "status", "first", "end", "said"),
    [
        ("A", "broken", 0, 9, "The statuses are"),
        ("", "flood", 0, 9, "no station to label"),
        ("AZ", "flood", 0, 9, 'no station "Z"'),
        ("A", "flood", 9, 9, "end after it starts"),
        ("A", "flood", END, END + 9, "The stream runs from"),
    ],
)
def test_a_bad_label_is_refused_and_not_kept(stream, stations, status, first, end, said):
    with pytest.raises(InputError, match=said):
        label(stream, stations, status, first, end)
    assert labels.labels(stream) == []


def test_versions_are_compared_only_on_labels_later_than_training(stream):
    def compared():
        return compare(moment(stream), 1, version, status(stream).revision)

    version = taught(stream)
    assert (compared().unseen_from, compared().tested.height) == (at(110), 0)
    label(stream, "B", "eutrophic", 105, 113)
    assert compared().tested.rows() == [("eutrophic", "normal", "eutrophic")] * 3
    assert set(compared().stations.filter(pl.col("status") != pl.col("old_status"))["station"]) == {"A", "B"}


def test_labels_after_the_chosen_time_teach_nothing(stream):
    taught(stream)
    before = train(stream, at(120))
    label(stream, "DE", "faulty", 120, 200)
    assert train(stream, at(120))["weights"].equals(before["weights"])


def test_a_version_of_part_of_the_history_is_compared_where_both_have_results(stream):
    version = refine.replay(stream, {"window": "12h"}, at(0), at(96))
    found = compare(moment(stream), 1, version, status(stream).revision)
    assert (found.old.window.end, found.new.window.end, found.stations.height) == (at(96), at(96), 6)
    refine.discard(stream, version)
    with pytest.raises(InputError, match="has no results"):
        compare(moment(stream), 1, version, status(stream).revision)


def drift(stream, time=None):
    return drift_of(moment(stream, time), status(stream).revision)


def test_drift_is_quiet_for_rules_before_the_end_of_training_and_on_like_data(stream):
    assert drift(stream) is None
    label(stream, "D", "normal", 180, 192)
    refine.promote(stream, taught(stream))
    assert drift(stream, at(0)) is None
    assert (drift(stream).moved, drift(stream).errors_now) == ([], None)
    label(stream, "B", "eutrophic", 200, 220)
    assert (drift(stream).errors_now, drift(stream).worse) == (0, False)


def test_drift_finds_features_that_moved_and_errors_that_grew(stream):
    label(stream, "D", "normal", 180, 192)
    refine.promote(stream, taught(stream))
    save_readings("basin", basin(at(END), 96, "ABCDEF"))
    label(stream, "F", "normal", END + 20, END + 40)
    assert "phosphorus_level" in drift(stream).moved
    assert "ph_rise" not in drift(stream).moved
    assert drift(stream).worse


def test_a_sample_of_large_windows_still_covers_the_times_of_day():
    stream = save_readings("hourly", basin(START, 96, ""), changes={"window": "2h"})
    assert set(training.sampled_rows(stream, 1, START, START + DAY, 10)["time"].dt.hour() // 6) == {
        0,
        1,
        2,
        3,
    }


def test_more_clusters_than_stations_are_refused(stream):
    with pytest.raises(InputError, match="Choose a k of 6 or less"):
        refine.replay(stream, {"cluster.k": 7})


def test_most_stations_keep_their_cluster_in_a_version_with_another_k():
    batches = map(Batch, GaugeSimulator(150, 2).batches(START, START + DAY))
    stream = save_readings("many", batches, changes={"window": "6h"})
    same, more = (stored(stream, refine.replay(stream, {"cluster.k": k})) for k in (4, 5))
    old, new = (each["clusters"]["cluster"].to_numpy() for each in (stored(stream), more))
    assert same["clusters"].equals(stored(stream)["clusters"])
    assert set(new) == {1, 2, 3, 4, 5}
    assert np.mean(old[new < 5] == new[new < 5]) > 0.8


def test_drift_starts_one_refine_run_that_retrains_and_is_tested_on_later_labels(stream):
    label(stream, "D", "normal", 180, 192)
    refine.promote(stream, taught(stream))
    assert drive("rivers_inspect").task("drift").outcome.said == "No drift."
    save_readings("basin", basin(at(END), 96, "ABCDEF"))
    for station, start in (("F", 10), ("E", 30), ("D", 60)):
        label(stream, station, "eutrophic", END + start, END + start + 20)
    asked = drive("rivers_inspect", twice=True).task("drift").outcome.start
    assert (asked["test_from"], asked["why"][:6]) == (at(END + 60).isoformat(), "Drift:")
    assert drive("rivers_inspect").task("drift").state == "skipped"
    question = " ".join(drive("rivers_refine", asked, cause="asset", twice=True).question)
    assert "Retrained model" in question
    assert "On the later marks, which were kept back" in question
