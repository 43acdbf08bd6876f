import getpass
from pathlib import Path

import pytest

from tests.rivers.gauges import quietly
from vastream.rivers.statuses import STATUSES

pytestmark = quietly
DAY = "--start 2024-05-01 --end 2024-05-02"


@pytest.fixture(autouse=True)
def _logger(_in_an_empty_folder):
    """A's last value is impossible, B is rich in phosphorus and misses an hour, and C stops early."""
    rows = [
        f"{station},2024-05-01T{hour:02}:07Z,{99 if (station, hour) == ('A', 5) else 8.1},{phosphorus}"
        for station, hours, phosphorus in (
            ("A", range(6), 0.02),
            ("B", (0, 1, 2, 4, 5), 0.15),
            ("C", (0, 1), 0.03),
        )
        for hour in hours
    ]
    Path("logger.csv").write_text("\n".join(["station,time,pH,phosphorus (mg/L)", *rows]))


@pytest.fixture
def saved(run):
    return run("rivers classify logger.csv --save --set window=3h --format jsonl")


def test_each_station_has_the_promised_fields_at_its_last_time(run, home):
    ran = run("rivers classify logger.csv --format jsonl")
    assert [list(row) for row in ran.rows] == [["station", "time", "status", "probability"]] * 3
    assert [tuple(row.values())[:3] for row in ran.rows] == [
        ("A", "2024-05-01T05:07:00Z", "faulty"),
        ("B", "2024-05-01T05:07:00Z", "normal"),
        ("C", "2024-05-01T01:07:00Z", "normal"),
    ]
    assert "come from rules" in ran.err
    assert not home.exists()


def test_kmeans_groups_the_stations_that_are_alike(run):
    rows = run("rivers classify logger.csv --model kmeans --set cluster.k=2 --format jsonl").rows
    assert [row["status"] for row in rows] == ["cluster 1", "cluster 2", "cluster 1"]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["logistic", "kmeans"])
def test_every_sample_file_is_classified_at_its_stations_last_times(run, shared, model):
    for file in sorted(shared.glob("data/gauges/*")):
        flags = "--format jsonl --timezone UTC"
        read, ran = run(f"rivers read {flags}", file), run(f"rivers classify --model {model} {flags}", file)
        assert ran.code == read.code, file.name
        if not ran.code:
            last = {row["station"]: row["time"] for row in sorted(read.rows, key=lambda row: row["time"])}
            assert {row["station"]: row["time"] for row in ran.rows} == last
            assert all(0 < row["probability"] <= 1 for row in ran.rows)
            assert all((row["status"] in STATUSES) == (model == "logistic") for row in ran.rows)


@pytest.mark.parametrize("command", ["check", "classify", "classify --model kmeans"])
def test_saving_gives_the_same_answer_and_saving_again_adds_nothing(run, command):
    line = f"rivers {command} logger.csv --format jsonl --set window=3h"
    plain = run(line).rows
    for _ in range(2):
        ran = run(f"{line} --save")
        assert ran.rows == plain
        assert '"logger" now has 26 readings' in ran.err


def test_export_puts_cleaned_values_beside_the_raw_ones(run, saved):
    rows = run("rivers export logger --format jsonl").rows
    filled = [(row["station"], row["value"], row["flag"], row["cleaned"]) for row in rows if row["filled"]]
    assert (len(rows), filled) == (
        28,
        [("B", None, None, 8.1), ("B", None, None, 0.15), ("A", 99, "fail", 8.1)],
    )
    assert {row["station"] for row in run("rivers export logger C --format jsonl").rows} == {"C"}


def test_labels_are_listed_with_their_author_and_can_be_undone(run, saved, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    assert "has no label" in run("rivers labels logger").err
    run(f"rivers label logger normal A C {DAY}")
    assert "label 2" in run(f"rivers label logger flood B {DAY} --author Grace").err
    rows = run("rivers labels logger --format jsonl").rows
    assert [(row["station"], row["label"], row["author"]) for row in rows] == [
        ("A", "normal", "ada"),
        ("C", "normal", "ada"),
        ("B", "flood", "Grace"),
    ]
    assert run("rivers labels logger --undo 1 --format jsonl").rows == rows[2:]


@pytest.mark.parametrize("zone", ["America/Denver", "-06:00", "MDT"])
def test_a_label_may_be_given_in_local_time(run, saved, zone):
    run(f"rivers label logger normal A --start 2024-04-30T18:00 --end 2024-05-02T00:00Z --timezone {zone}")
    (row,) = run("rivers labels logger --format jsonl").rows
    assert (row["start"][:16], row["end"][:16]) == ("2024-05-01T00:00", "2024-05-02T00:00")


def test_a_user_without_a_login_name_is_asked_for_one(run, saved, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: {}["uid not found"])
    ran = run(f"rivers label logger normal A {DAY}")
    assert (ran.code, "needs its author" in ran.err) == (2, True)


def test_a_retrained_model_classifies_once_it_is_promoted(run, saved):
    run(f"rivers label logger eutrophic B {DAY} --author Ada")
    run(f"rivers label logger normal C {DAY} --author Ada")
    assert run("rivers retrain logger").out == "2\n"
    assert run("rivers classify logger.csv --save --format jsonl").rows == saved.rows
    run("streams promote logger 2")
    ran = run("rivers classify logger.csv --save --format jsonl")
    assert [row["status"] for row in ran.rows] == ["faulty", "eutrophic", "normal"]
    assert "rules" not in ran.err


def test_every_listed_setting_can_be_set_to_its_default(run):
    rows = run("rivers settings --format jsonl").rows
    flags = [
        part
        for row in rows
        if row["key"] != "cluster.k"
        for part in ("--set", f"{row['key']}={row['value']}")
    ]
    assert {"check.drift", "repair.longest", "cluster.k"} <= {row["key"] for row in rows}
    assert run("rivers classify logger.csv", *flags).code == 0


def test_bad_input_exits_with_2_says_what_to_do_and_changes_nothing(run, saved):
    Path("empty.csv").write_text("station,time,pH\n")
    before = run("streams versions logger").out, run("streams list").out
    for line, said in {
        "classify logger.csv --model forest": "kmeans",
        "classify logger.csv --model kmeans --set cluster.k=4": "Choose a k of 3 or less",
        "classify logger.csv --model kmeans --set cluster.k=4 --save": "Choose a k of 3 or less",
        "classify logger.csv --set cluster.features=colour": "name some of",
        "classify logger.csv --set window=20m": "multiple of 15m",
        "classify logger.csv --stream other": "Add --save",
        "classify logger.csv --save --stream ../other": "cannot name a stream",
        "classify logger.csv --save --stream other --stations gone.csv": "gone.csv",
        "classify empty.csv --save": "holds readings",
        "export other": "The streams are: logger",
        "export logger Z": 'no station "Z"',
        f"label logger broken A {DAY}": "The statuses are",
        "label logger flood A --start May --end 2024-05-02": "--start cannot be",
        "label logger flood A --start 2025-05-01 --end 2025-05-02": "The stream runs from",
        "labels logger --undo 7": "no label 7",
        "retrain logger": "at least two statuses",
        "retrain logger --until soon": "--until cannot be",
    }.items():
        ran = run(f"rivers {line}")
        assert (ran.code, ran.out, said in ran.err) == (2, "", True), (line, ran.err)
    assert (run("streams versions logger").out, run("streams list").out) == before
