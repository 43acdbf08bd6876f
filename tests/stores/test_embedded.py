import sqlite3
from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest

from tests.toy.pipelines.toy import START, batch
from vastream.core.errors import InputError, VastreamError
from vastream.stores import layout
from vastream.stores.catalog import open_archive
from vastream.stores.embedded.archive import EmbeddedArchive
from vastream.stores.embedded.hot import EmbeddedHot
from vastream.stores.embedded.log import EmbeddedLog
from vastream.stores.embedded.series import EmbeddedSeries
from vastream.stores.protocols import DAWN, DUSK

READS = {
    "log": lambda folder: EmbeddedLog(folder).read(""),
    "hot": lambda folder: EmbeddedHot(folder).windows(1),
    "archive": lambda folder: EmbeddedArchive(folder).document("k"),
    "series": lambda folder: EmbeddedSeries(folder).points(1, "t", DAWN, DUSK, {}),
}


def sql(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        rows = db.execute(statement).fetchall()
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return rows


@pytest.mark.parametrize("role", READS)
def test_newer_format_is_refused_untouched(tmp_path, role):
    READS[role](tmp_path)
    sql(file := tmp_path / f"{role}.sqlite", "PRAGMA user_version = 2")
    before = file.read_bytes()
    with pytest.raises(VastreamError, match="Upgrade vastream"):
        READS[role](tmp_path)
    assert file.read_bytes() == before


@pytest.mark.parametrize("role", READS)
def test_damaged_file_is_named_and_only_hot_is_removed(tmp_path, role):
    (file := tmp_path / f"{role}.sqlite").write_text("no database" * 99)
    with pytest.raises(VastreamError, match=f"{role}.sqlite is damaged"):
        READS[role](tmp_path)
    assert file.exists() == (role != "hot")


@pytest.mark.parametrize("role", READS)
def test_home_that_cannot_be_written_is_named(tmp_path, role):
    (tmp_path / "file").touch()
    with pytest.raises(VastreamError, match="VASTREAM_HOME"):
        READS[role](tmp_path / "file")


def test_full_disk_is_told_and_loses_nothing(tmp_path):
    log = EmbeddedLog(tmp_path)
    log.append(batch([1]))
    log._db.rows("PRAGMA max_page_count = 1")
    with pytest.raises(VastreamError, match="disk is full"):
        log.append(batch(range(20_000)))
    assert log.read("").batch.records.height == 1


def test_tiny_batches_are_merged_and_a_damaged_block_is_noticed(tmp_path):
    archive = EmbeddedArchive(tmp_path)
    archive.append("k", ((batch([second]), "") for second in range(130)))
    assert sql(tmp_path / "archive.sqlite", "SELECT rows FROM blocks ORDER BY 1") == [
        (1,),
        (1,),
        (64,),
        (64,),
    ]
    sql(tmp_path / "archive.sqlite", "UPDATE blocks SET data = substr(data, 2)")
    with pytest.raises(VastreamError, match="damaged"):
        list(archive.records(DAWN, DUSK))


def test_lookup_in_a_large_table_decodes_one_slice(tmp_path, monkeypatch):
    archive, decode, heights = EmbeddedArchive(tmp_path), layout.from_arrow, []
    words = pl.DataFrame({"word": [f"{number}" for number in range(20_000)]}).with_columns(window_start=START)
    archive.put_results(1, START, {"t": words})
    monkeypatch.setattr(
        layout, "from_arrow", lambda data: heights.append((rows := decode(data)).height) or rows
    )
    assert archive.results(1, "t", START, START + timedelta(1), {"word": ["123"]}).height == 1
    assert heights == [512]


def test_history_of_one_subject_decodes_one_slice_of_each_window(tmp_path, monkeypatch):
    series, decode, heights = EmbeddedSeries(tmp_path), layout.from_arrow, []
    words = pl.DataFrame({"word": [f"{number}" for number in range(20_000)]})
    for start in (START, START + timedelta(1)):
        series.put(1, start, {"t": words.with_columns(window_start=start)})
    monkeypatch.setattr(
        layout, "from_arrow", lambda data: heights.append((rows := decode(data)).height) or rows
    )
    assert series.points(1, "t", DAWN, DUSK, {"word": ["123"]}).height == 2
    assert heights == [2 * 2_048]


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", "a\\b", "/x", "A", "a\n", "x" * 65])
def test_name_that_is_no_plain_word_is_refused(name):
    with pytest.raises(InputError, match="cannot name a stream"):
        open_archive(name)
