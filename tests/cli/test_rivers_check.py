from pathlib import Path

import pytest


@pytest.fixture
def logger():
    rows = [f"A,2024-05-01T{hour:02}:00Z,{99 if hour == 5 else 8.1}" for hour in range(8)]
    Path("logger.csv").write_text("\n".join(["station,time,pH", *rows]))
    return "logger.csv"


def test_a_flagged_value_has_the_promised_fields(run, logger):
    ran = run("rivers check --format jsonl", logger)
    place = {"station": "A", "time": "2024-05-01T05:00:00Z", "attribute": "ph", "source_column": "pH"}
    assert ran.rows == [place | {"value": 99, "flag": "fail", "test": "range"}]
    assert "1 of 8 readings" in ran.err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--set jump=3", "check.jump"),
        ("--stations gone.csv", "gone.csv"),
        ("--engine steam", "spark"),
    ],
)
def test_bad_flags_are_named(run, logger, flags, said):
    ran = run(f"rivers check {flags}", logger)
    assert ran.code == 2
    assert said in ran.err
