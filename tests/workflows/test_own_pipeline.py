"""The manual's pipeline, as its file and its source change."""

import sys
from importlib.util import cache_from_source
from pathlib import Path

import polars as pl
import pytest

from tests.workflows import manual
from tests.workflows.driving import drive, report_of
from vastream.core.errors import VastreamError
from vastream.tasks.history import results
from vastream.tasks.streams import open_stream
from vastream.tasks.workspace import code_digest

pytestmark = pytest.mark.slow


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine/pipelines").mkdir(parents=True)
    manual.add_traffic(tmp_path / "mine")
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(tmp_path / "mine"))
    return tmp_path / "mine"


def edit(mine, old, new):
    file = mine / "pipelines/traffic.py"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    sys.modules.pop("pipelines.traffic", None)
    # Python misses an edit that keeps the size and comes within a second.
    Path(cache_from_source(file)).unlink(missing_ok=True)


def test_file_that_grows_in_the_middle_of_windows_loses_nothing(mine):
    lines = (file := mine / "visits.csv").read_text().splitlines(keepends=True)
    said = []
    for count in (181, 200, 500, 601, 601):
        file.write_text("".join(lines[:count]))
        said.append(drive("traffic_inspect").tasks[0].outcome.said)
    assert ("may still grow: 60 records" in said[0], "Held back" in said[-1]) == (True, False)
    stream = open_stream("traffic")
    visits = results(stream, 1, "pages").group_by("window_start").agg(pl.sum("visits"))["visits"]
    assert (visits.to_list(), stream.cursor().late) == ([120] * 5, 0)


def test_window_that_grows_after_standing_still_is_mended_by_the_run_that_is_named(mine):
    lines = (file := mine / "visits.csv").read_text().splitlines(keepends=True)
    for count in (181, 181, 601):
        file.write_text("".join(lines[:count]))
        said = drive("traffic_inspect").tasks[0].outcome.said
    assert said.endswith("vastream workflow run traffic_refine --set stream=traffic")
    drive("traffic_refine", {"stream": "traffic"}, approve=True)
    stream = open_stream("traffic")
    visits = results(stream, stream.live(), "pages").group_by("window_start").agg(pl.sum("visits"))
    assert visits.sort("window_start")["visits"].to_list()[:3] == [120] * 3


def test_file_of_one_window_is_not_held_back(mine):
    (file := mine / "visits.csv").write_text("".join(file.read_text().splitlines(keepends=True)[:20]))
    assert drive("traffic_inspect").tasks[0].outcome.said.startswith("1 window")


def test_replay_after_an_edit_is_made_by_the_new_code(mine):
    drive("traffic_inspect")
    assert drive("traffic_refine", {"again": True}).ids["candidate"] == 2
    edit(mine, "visits >= settings.rise * usual", "visits >= 0 * usual")
    assert drive("traffic_refine", {"again": True}, approve=True).ids["candidate"] == 3
    assert results(open_stream("traffic"), 3, "pages")["busy"].all()


def test_table_with_no_rows_is_reported_as_empty(mine):
    edit(mine, "pages.filter(visits > 0)", "pages.clear()")
    assert "pages: 0 rows in 0 windows" in report_of(drive("traffic_inspect"))
    assert drive("traffic_explain").state == "done"
    assert drive("traffic_refine", {"again": True}, approve=True).state == "done"


def test_lock_link_of_an_editor_is_no_code(mine):
    before = code_digest()
    (mine / "pipelines/.#traffic.py").symlink_to("ada@laptop.1234")
    assert code_digest() == before


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('return {"pages"', 'return {"pagez"', "must return the tables pages, but gave: pagez"),
        ("pages.filter(visits > 0)", 'pages.drop("busy")', "without its column busy"),
        ("pages.filter(visits > 0)", "pages.lazy()", "as a Polars DataFrame"),
        (', {"usual": after}', "", "two dicts"),
    ],
)
def test_wrong_results_are_refused_with_file_and_line_and_no_window_is_lost(mine, old, new, told):
    right = (mine / "pipelines/traffic.py").read_text()
    edit(mine, old, new)
    with pytest.raises(VastreamError, match=rf"traffic.py, line \d+: .*{told}"):
        drive("traffic_inspect")
    edit(mine, (mine / "pipelines/traffic.py").read_text(), right)
    assert drive("traffic_inspect").tasks[0].outcome.said.startswith("36 windows")
