"""The README and the tutorials, typed as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from tests.alerts.receiving import Hook
from tests.cli.tree import parsed
from tests.manual.following import NOT_RUN, PAGES, ROOT, Block, blocks, follow, is_run, shows
from tests.workflows import manual

LOGGER = """"TOA5","Creek","CR1000","1","CR1000.Std.32","CPU:creek.CR1","2","Table15"
"TIMESTAMP","RECORD","WaterTemp_Avg"
"TS","RN","Deg F"
"","","Avg"
"2024-06-01 00:00:00",0,59
"""
USGS = """agency_cd\tsite_no\tdatetime\ttz_cd\t1_00060\t1_00060_cd
5s\t15s\t20d\t6s\t14n\t10s
USGS\t00999001\t2024-06-01 01:00\tMDT\t120\tP
"""


def typed_lines():
    found = (each for page in PAGES for each in blocks(page) if each.language == "sh")
    return [line for each in found for line in each.text.splitlines()]


def test_every_block_is_typed_saved_or_seen():
    for page in PAGES:
        found = blocks(page)
        assert len(found) * 2 == (ROOT / page).read_text(encoding="utf-8").count("```")
        assert [each for each in found if not each.file and each.language not in ("sh", "text")] == []


def test_lines_that_are_not_run_are_real_commands():
    passed_over = [each for each in typed_lines() if not is_run(each)]
    assert [each for each in NOT_RUN if not any(re.match(each, line) for line in passed_over)] == []
    for program, *words in (shlex.split(each, comments=True) for each in passed_over):
        if program == "vastream":
            parsed(words)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()


def test_a_page_that_is_wrong_fails(tmp_path):
    assert shows("a   1 b\nc\nd", "a … b\n…\nd")
    assert not any(shows("a 1 b\nd", each) for each in ("a 2 b", "a 1", "d\na 1 b"))
    for steps in (
        [Block("sh", "", "false\ntrue\n")],
        [Block("sh", "", "echo Error: no | cat\n")],
        [Block("sh", "", "echo 1\n"), Block("text", "", "2\n")],
    ):
        with pytest.raises(AssertionError):
            follow(steps, tmp_path)


@pytest.mark.slow
def test_readme(tmp_path):
    own_files = """vastream events simulate --rate 5 --minutes 120 --beat 1h --format csv > posts.csv
printf 'time,pH\\n2024-06-01 00:00,7.9\\n' > logger.csv
printf 'country,latency\\nPeru,12\\nPeru,14\\n' > logs.csv
"""
    steps = [Block("sh", "", own_files), *blocks("README.md", end="## On servers")]
    assert "Peru" in follow(steps, tmp_path, typed="a long password\n")


@pytest.mark.slow
def test_posts_tutorial(tmp_path, monkeypatch):
    with Hook() as hook:
        monkeypatch.setenv("WEBHOOK", hook.address)
        follow(blocks("docs/own-posts.md"), tmp_path)
    assert any("seattle" in each for each in hook.subjects()[0])
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("Valby Bridge" in report, "Lunch at" in report, "<svg" in report) == (True, False, True)


@pytest.mark.slow
def test_gauges_tutorial(tmp_path):
    (tmp_path / "creek.dat").write_text(LOGGER)
    (tmp_path / "usgs.rdb").write_text(USGS)
    assert '"creek" now has 2 readings' in follow(blocks("docs/own-gauges.md"), tmp_path)


@pytest.mark.slow
def test_pipeline_tutorial_up_to_the_lab(tmp_path):
    """tests/lab/test_manual.py has the rest."""
    assert Path(ROOT, "pipelines/_template.py").read_text() == manual.PIPELINE
    follow(blocks("docs/own-workflows.md", end="## 3. Run it on the lab"), tmp_path)
