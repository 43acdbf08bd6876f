from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from vastream.core.records import STATIONS
from vastream.sources.simulator.gauges import START, STATUS_TRUTH, GaugeSimulator

SMALL = "rivers simulate --stations 12 --hours 2"


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_simulated_readings_read_back_as_they_are(run, format):
    def ordered(rows):
        return sorted(rows, key=lambda row: (row["time"], row["station"], row["attribute"]))

    printed = run(f"{SMALL} --format {format}").out.encode()
    back = run("rivers read - --format jsonl", stdin=printed).rows
    assert len(back) > 12 * 8
    assert ordered(back) == ordered(run(f"{SMALL} --format jsonl").rows)


def test_the_seed_picks_the_readings(run):
    assert run(f"{SMALL} --seed 2").out == run(f"{SMALL} --seed 2").out != run(SMALL).out


def test_the_files_hold_the_truth_and_the_network(run):
    files = "--truth t.jsonl --statuses s.csv --station-list n.csv"
    assert run(f"rivers simulate --hours 7 --format csv {files}").code == 0
    simulator, end = GaugeSimulator(50), START + timedelta(hours=7)
    assert pl.read_ndjson("t.jsonl")["id"].equals(simulator.truth(START, end)["id"])
    assert_frame_equal(pl.read_csv("s.csv", schema=STATUS_TRUTH), simulator.statuses(START, end))
    assert_frame_equal(pl.read_csv("n.csv", schema=STATIONS), simulator.stations())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--stations 3", "from 4"),
        ("--hours -1", "--hours"),
        ("--hours nan", "--hours"),
        ("--truth a --station-list ./a", "of their own"),
        ("--truth missing/a", "missing"),
    ],
)
def test_bad_flags_are_named_before_any_output(run, flags, words):
    ran = run(f"rivers simulate {flags}")
    assert (ran.code, ran.out) == (2, "")
    assert words in ran.err
    assert not Path("a").exists()
