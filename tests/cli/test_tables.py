import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from vastream.sources.files import decoding

CLEAN = """city,n,price,open,day,seen
Köln,1200,2.5,true,2024-03-13,2024-03-13T10:30:00Z
Cork,,1000.25,false,2024-03-02,2024-03-02T23:00:00Z
"""
ROWS = [
    {
        "city": "Cork",
        "n": None,
        "price": 1000.25,
        "open": False,
        "day": "2024-03-02",
        "seen": "2024-03-02T23:00:00Z",
    },
    {
        "city": "Köln",
        "n": 1200,
        "price": 2.5,
        "open": True,
        "day": "2024-03-13",
        "seen": "2024-03-13T10:30:00Z",
    },
]
GERMAN = """Export\r\n\r\ncity;n;price;open;day;seen\r
Köln;1.200;2,5;TRUE;13.03.2024;13.03.2024 10:30\r\n;;;;;\r
Cork;NA;1.000,25;FALSE;02.03.2024;02.03.2024 23:00\r
"""
AMERICAN = """city\tn\tprice\topen\tday\tseen
Köln\t1,200\t2.5\tTrue\t3/13/2024\t3/13/2024 10:30 AM
Cork\tNaN\t1,000.25\tFalse\t3/2/2024\t3/2/2024 11:00 PM
"""


@pytest.fixture
def imported(run):
    def imported(content, flags=""):
        Path("f").write_bytes(content.encode() if isinstance(content, str) else content)
        return run(f"table import f --name t {flags}")

    return imported


@pytest.fixture
def ask(run):
    return lambda query="FROM t ORDER BY ALL", flags="": run(f"sql --format jsonl {flags}", query).rows


def types(run):
    return {each["column"]: each["type"] for each in run("table info t --format jsonl").rows}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN.encode("cp1252"),
        AMERICAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        "\n".join(map(json.dumps, ROWS)),
        json.dumps(ROWS),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(run, imported, ask, content):
    assert imported(content).code == 0
    assert list(types(run).values()) == ["text", "integer", "number", "boolean", "date", "time"]
    assert ask() == ask(flags="--table t=f") == ROWS


@pytest.mark.parametrize("write", ["write_parquet", "write_excel"])
def test_typed_files_give_it_too(run, ask, write):
    frame = pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    getattr(frame.with_columns(pl.col("seen").dt.replace_time_zone(None)), write)(Path("f.xlsx"))
    assert run("table import f.xlsx --name t").code == 0
    assert ask() == ROWS


def test_parquet_keeps_its_own_types(run, ask):
    frame = {
        "zip": ["12345"],
        "id": [2**63 - 1],
        "huge": pl.Series([2**64 - 1], dtype=pl.UInt64),
        "cost": [Decimal("1.25")],
        "tags": [["a"]],
        "user": [{"born": date(1500, 1, 2)}],
        "at": [datetime(1700, 1, 1, tzinfo=UTC)],
    }
    pl.DataFrame(frame).write_parquet("f")
    assert run("table import - --name t", stdin=Path("f").read_bytes()).code == 0
    found = ["12345", 2**63 - 1, str(2**64 - 1), 1.25, '["a"]', "1500-01-02", "1700-01-01T00:00:00Z"]
    assert list(ask()[0].values()) == list(ask(flags="--table t=f")[0].values()) == found


@pytest.mark.parametrize("cell", ["007", "1234567890123456789", "+353871234567", "NA", "x" * 1_000_000])
def test_ids_and_words_stay_as_written(imported, ask, cell):
    assert "kept as text" not in imported(f"k,v\n1,{cell}\n").err
    assert ask() == [{"k": 1, "v": cell}]


@pytest.mark.parametrize(
    ("first", "last", "kind"),
    [
        ("1", "1.5", "number"),
        ("1", "slow", "text"),
        ("", "7", "integer"),
        ("2024-03-01", "2024-03-01 10:00", "time"),
        ("true", "1", "text"),
        ("1", "inf", "number"),
    ],
)
def test_the_last_cell_has_its_say_in_the_type(run, imported, ask, monkeypatch, first, last, kind):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 4_096)
    told = imported("k,v\n" + f"a,{first}\n" * 3_000 + f"b,{last}\n").err
    assert types(run)["v"] == kind
    assert ask("SELECT count(v) AS n FROM t") == [{"n": 3_001 if first else 1}]
    assert (f'line 3002 has "{last}"' in told) == (kind == "text")


def test_a_rare_json_key_becomes_a_column(imported, ask):
    imported('{"a": 1}\n' * 5_001 + '{"a": 2, "b": {"c": 3}}\n' + '{"a": 1}\n' * 5_000)
    assert ask("FROM t WHERE a = 2") == [{"a": 2, "b.c": 3}]


def test_files_are_joined_by_the_names_of_their_columns(run, ask):
    Path("a").write_text("k,v\n1,2\n")
    Path("b").write_text("V,w\n2.5,x\n")
    run("table import a b --name t")
    assert ask() == [{"k": 1, "v": 2.0, "w": None}, {"k": None, "v": 2.5, "w": "x"}]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (
            'a,A,,"x""; DROP",*\n1,2,3,4,5\n',
            [{"a": 1, "A 2": 2, "column 3": 3, 'x"; DROP': 4, "column 5": 5}],
        ),
        (",a\n0,x\n", [{"column 1": 0, "a": "x"}]),
        ("path,kind\n/home,text\n", [{"path": "/home", "kind": "text"}]),
        ("depth,heat\nm,°C\n1,2\n", [{"depth": 1, "heat": 2}]),
        ("a,b\n", []),
    ],
)
def test_odd_headers(imported, ask, content, rows):
    assert imported(content).code == 0
    assert ask() == rows
    assert ask("SELECT count(*) AS n FROM t") == [{"n": len(rows)}]


@pytest.mark.parametrize(
    ("cell", "flag", "value"),
    [
        ("03/04/2024", "--day-first", "2024-04-03"),
        ('"1,234"', "--decimal-comma", 1.234),
        ('"1,234"', "--text V", "1,234"),
    ],
)
def test_an_ambiguous_cell_is_named_and_the_old_table_stays(imported, ask, cell, flag, value):
    imported(CLEAN)
    refused = imported(f"k,v\na,{cell}\n")
    assert refused.code == 2
    assert "f, line 2" in refused.err
    assert flag.split()[0] in refused.err
    assert ask() == ROWS
    imported(f"k,v\na,{cell}\n", flag)
    assert ask() == [{"k": "a", "v": value}]


@pytest.mark.parametrize(
    ("cells", "total", "told"),
    [
        ("a,1\nb,#DIV/0!", 1, "2 rows"),
        (",$\na,1", 1, "left out the units"),
        ("a,1\nTotal,1", 2, "line 3 looks like a row of totals"),
        ("a,$1.50", None, 'line 2 has a sign in "$1.50"'),
    ],
)
def test_what_spreadsheets_add_is_read_or_told(imported, ask, cells, total, told):
    assert told in imported(f"k,v\n{cells}\n").err
    assert ask("SELECT sum(try_cast(v AS INT)) AS n FROM t") == [{"n": total}]


def test_a_broken_record_is_set_aside(imported, ask):
    assert "f, line 3: more cells" in imported("a,b\n1,2\n3,4,5\n6,7\n", "--rejected bad.csv").err
    assert len(ask()) == 2
    assert "3,4,5" in Path("bad.csv").read_text()


def test_a_killed_import_leaves_the_old_table(imported, ask, start, home):
    imported(CLEAN)
    process = start("table import - --name t")
    # More than a pipe holds, so the import is under way when this returns.
    process.stdin.write(b"a,b\n" + b"1,2\n" * 500_000)
    process.kill()
    process.wait()
    assert ask() == ROWS
    imported(CLEAN)
    assert len(list((home / "tables/t").iterdir())) == 2


def test_list_explain_and_drop(run, imported):
    imported(CLEAN, "--partition-by CITY")
    assert [(it["table"], it["rows"], it["columns"]) for it in run("table list --format jsonl").rows] == [
        ("t", 2, 6)
    ]
    assert (
        "column store. Rows: 100.0% skipped" in run("sql --explain", "SELECT sum(n) FROM t WHERE n < 0").err
    )
    assert "DuckDB, since it has MEDIAN(n)" in run("sql --explain", "SELECT median(n) FROM t").err
    assert run("table drop t").code == 0
    assert run("table list --format jsonl").rows == []


@pytest.mark.parametrize(
    "source",
    ["RANGE(2)", "generate_series(1, 2)", "unnest([1, 2])", "json_each('[1, 2]')", "json_tree('[1]')"],
)
def test_functions_that_only_make_rows_can_be_read(ask, source):
    assert ask(f"SELECT count(*) AS n FROM {source}") == [{"n": 2}]


def test_asking_a_file_stores_nothing(ask, home):
    Path("f").write_text(CLEAN)
    assert ask("SELECT sum(n) AS n FROM t", "--table T=f") == [{"n": 1200}]
    assert not home.exists()


@pytest.mark.parametrize("format", ["table", "csv", "jsonl"])
def test_every_type_of_answer_is_printed(run, format):
    values = "[1, 2], {'a': [now()]}, MAP {1: 2}, INTERVAL 2 DAY, 'ab'::BLOB, TIME '10:00'"
    values += ", NULL, 1.5, 2::HUGEINT, 1, 1"
    ran = run(f"sql --format {format}", f"SELECT {values}, uuid(), 'b'::ENUM('b'), 3 AS \"*\"")
    assert ran.code == 0
    assert "2 days" in ran.out


@pytest.mark.parametrize(
    ("line", "query", "message"),
    [
        ("sql", "SELECT citty FROM t", "SELECT citty FROM t\n               ^"),
        ("sql", "SELEC 1", "syntax error"),
        ("sql", "FROM u", 'there is no table "u"'),
        ("sql", "SELECT CAST(city AS INT) FROM t", "Could not convert"),
        ("sql", "FROM read_csv('f')", "only tables"),
        ("sql", "FROM 'f.csv'", "only tables"),
        ("sql", "FROM duckdb_settings()", "only tables"),
        ("sql", "FROM query_table('t')", "only tables"),
        ("sql", "SELECT (SELECT 1 FROM system.main.CHECKPOINT()) FROM t", "only tables"),
        ("sql", "WITH a AS (FROM query('FROM t')) FROM range(1), a", "only tables"),
        ("sql", "SUMMARIZE FROM t, disable_logging()", "only tables"),
        ("sql", "COPY t TO 'out.csv'", "one SELECT"),
        ("sql", "SELECT 1; SELECT 2", "one SELECT"),
        ("sql --table f", "FROM t", "NAME=FILE"),
        ("table import f --name", "../up", "cannot name a table"),
        ("table import f --name u --partition-by", "citty", "Did you mean city?"),
        ("table import f --name u --text", "citty", "Did you mean city?"),
        ("table import --name u", "-", "is empty"),
        ("table info", "u", 'no table "u"'),
        ("table drop", "u", 'no table "u"'),
    ],
)
def test_bad_input_is_explained(run, imported, home, line, query, message):
    imported(CLEAN)
    Path("f.csv").write_text(CLEAN)
    ran = run(line, query)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert [each.name for each in (home / "tables").iterdir() if each.is_dir()] == ["t"]
