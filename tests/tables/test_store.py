import json

import pyarrow as pa
import pytest

from tests.tables.stored import COLUMNS, append, comparable, create, ours, random_rows
from vastream.core.errors import VastreamError
from vastream.tables import segment, writing
from vastream.tables.memory import Layer, memory
from vastream.tables.selection import Work
from vastream.tables.table import open_table, schema_of

LOG = {"country": "text", "n": "integer"}


def log(countries, each=100):
    rows = {"country": [it for it in countries for _ in range(each)], "n": list(range(each)) * len(countries)}
    return pa.table(rows, schema_of(LOG))


@pytest.fixture
def table(tmp_path):
    return create(tmp_path / "t", log("ABCD"), ["country"], 100, LOG)


def work(table, where):
    return ours(f"SELECT sum(n) FROM t WHERE {where}", table)[1].work


def forget():
    for layer in memory():
        layer.clear()


def test_chunks_are_skipped_and_a_fully_matching_one_is_scanned_once(table):
    assert work(table, "country = 'A'") == Work(skipped=300, scanned=100)
    assert work(table, "country IN ('A', 'B')") == Work(skipped=200, cached=100, scanned=100)
    assert work(table, "country < 'D' AND n >= 0") == Work(skipped=100, cached=200, scanned=100)


def test_a_partly_matching_chunk_is_cached_under_what_is_left_of_the_condition(table):
    assert work(table, "country = 'A' AND n < 50") == Work(skipped=300, scanned=100)
    assert work(table, "n <= 49 AND country <> 'D'") == Work(skipped=100, cached=100, scanned=200)


def test_rows_for_duckdb_skip_chunks_too(table):
    assert ours("SELECT median(n) FROM t WHERE country = 'B'", table)[1].work == Work(
        skipped=300, scanned=100
    )


def test_an_append_costs_only_its_own_chunks(table):
    work(table, "true")
    assert work(append(table, log("AE", 10)), "true") == Work(cached=400, scanned=20)


def test_many_small_appends_stay_few_segments(tmp_path):
    parts = [random_rows(seed, 3) for seed in range(40)]
    table = create(tmp_path / "t", parts[0])
    for part in parts[1:]:
        table = append(table, part)
    assert len(table.segments) < 2 * writing.MERGED_TOGETHER
    assert len(list(table.folder.iterdir())) == len(table.segments) + 1
    assert comparable(ours("FROM t", table)[0]) == comparable(pa.concat_tables(parts))


def test_merging_leaves_nothing_in_memory(tmp_path):
    forget()
    table = create(tmp_path / "t", random_rows(0, 3))
    for seed in range(writing.MERGED_TOGETHER):
        table = append(table, random_rows(seed, 3))
    assert len(table.segments) == 2
    assert memory().compressed.used == memory().plain.used == 0


def test_a_computed_field_is_made_once(table, monkeypatch):
    query = "SELECT n // 10, count(*) FROM t GROUP BY 1"
    before = comparable(ours(query, table)[0])
    forget()
    monkeypatch.delattr(segment.Segment, "_compute")
    assert comparable(ours(query, table)[0]) == before


def test_only_the_columns_asked_for_are_loaded(table):
    for file in table.folder.glob("*/1.*"):
        file.unlink()
    assert len(ours("SELECT country, count(*) FROM t GROUP BY 1", table)[0]) == 4


def test_strings_are_looked_up_across_pages_and_segments(tmp_path):
    names = [f"{each:06}" for each in range(150_000)]
    halves = [
        pa.table({"country": each, "n": [1] * len(each)}, schema_of(LOG))
        for each in (names[::2], names[1::2])
    ]
    table = append(create(tmp_path / "t", halves[0], (), 1 << 16, LOG), halves[1], 1 << 16)
    query = "SELECT country, count(*) FROM t WHERE country > '016381' GROUP BY 1 ORDER BY 1 LIMIT 4"
    assert ours(query, table)[0]["country"].to_pylist() == names[16_382:16_386]


def test_a_layer_stays_within_its_budget():
    layer = Layer(10_000)
    for key in range(10):
        layer.put(key, bytes(3_000))
    assert layer.used <= 10_000
    assert [key for key in range(10) if layer.get(key)] == [8, 9]


def test_a_write_cut_short_leaves_the_old_table_whole(table, monkeypatch):
    def parts():
        yield random_rows(1, 10)
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "SEGMENT_ROWS", 5)
    with pytest.raises(KeyboardInterrupt), writing.locked(table.folder):
        writing.create(table.folder, COLUMNS, parts())
    assert comparable(ours("FROM t", open_table(table.folder))[0]) == comparable(log("ABCD"))
    assert len(list(table.folder.iterdir())) == 2


@pytest.mark.parametrize("query", ["SELECT sum(n) FROM t", "SELECT median(n) FROM t"])
@pytest.mark.parametrize("part", ["values", "ids", "codes"])
def test_a_damaged_file_is_named(table, query, part):
    [file] = table.folder.glob(f"*/1.{part}")
    data = bytearray(file.read_bytes())
    data[40] ^= 0xFF
    file.write_bytes(data)
    with pytest.raises(VastreamError, match=f"1.{part} is damaged"):
        ours(query, table)


def test_a_newer_format_is_refused_and_left_alone(table):
    manifest = table.folder / "table.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(VastreamError, match="Upgrade vastream"):
        create(table.folder, log("Z"), columns=LOG)
    assert json.loads(manifest.read_text())["format"] == 2
    assert len(list(table.folder.iterdir())) == 2
