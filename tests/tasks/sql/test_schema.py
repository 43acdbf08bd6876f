from datetime import date

import duckdb
import polars as pl
import pytest
from sqlglot import exp

from vastream.sources.tables.cells import TableFormat
from vastream.sql.parsing import parse
from vastream.tasks.sql.examples import examples
from vastream.tasks.sql.schema import columns_of, functions, spelled
from vastream.tasks.tables import ask, catalog, current_table, import_table


def imported(tmp_path, name, rows):
    pl.DataFrame(rows).write_parquet(file := tmp_path / "rows.parquet")
    import_table(name, [file], TableFormat(), warn=print)


def answered(text):
    with ask(text, {}) as answer:
        return sum(each.num_rows for each in answer.batches)


def test_a_streams_columns_are_known_without_a_copy_and_are_the_copys(news_home):
    names = [name for names in catalog().values() for name in names]
    listed = {name: dict(columns_of(name)) for name in names}
    assert all(map(examples, names))
    assert not list(news_home.rglob("table.json"))
    assert listed == {name: current_table(name).manifest.columns for name in names}
    assert all(answered(each.text) for each in examples("news.records"))


def test_any_name_is_spelled_so_that_both_parsers_read_it():
    db = duckdb.connect()
    keywords = [name for name, _ in db.sql("FROM duckdb_keywords()").fetchall()]
    names = [*keywords, "current_date", "a b", 'a"b', "1st", "é", "a.b", "--"]
    table = "SELECT " + ", ".join('7 AS "{}"'.format(name.replace('"', '""')) for name in names)
    query = (
        f"SELECT {', '.join(f'{it}, avg({it})' for it in map(spelled, names))} FROM ({table}) GROUP BY ALL"
    )
    assert set(db.sql(query).fetchall()[0]) == {7}
    assert sorted(each.name for each in parse(query).find_all(exp.Column)) == sorted(2 * names)
    assert [spelled("value"), spelled("Latency")] == ["value", "Latency"]


def test_functions_say_which_are_aggregates():
    assert (functions()["median"], functions()["lower"]) == ("aggregate", "function")


def test_examples_average_an_amount_over_a_few_groups(tmp_path):
    count = range(200)
    rows = {"order_id": count, "note": map(str, count), "group": ["a", "b", "c", "d"] * 50}
    imported(tmp_path, "my-sales", {**{it: list(rows[it]) for it in rows}, 'net "€"': [n * 3 for n in count]})
    found = examples("my-sales")
    assert [each.title for each in found][:2] == ['Average net "€"', 'Average net "€" by group']
    assert [answered(each.text) for each in found] == [1, 4, 1, 1, 4]


@pytest.mark.parametrize(
    "rows",
    [
        {"yes": [True, False]},
        {"day": [date(2024, 1, 1)]},
        {"a": ["x", "yy"]},
        {"n": [1, 2], "average": ["x", "y"], "day": [date(2024, 1, 1), None], "b": [0.5, 1.5]},
        {"x": pl.Series(dtype=pl.Float64)},
    ],
    ids=lambda rows: " ".join(rows),
)
def test_every_example_runs_whatever_the_columns(tmp_path, rows):
    imported(tmp_path, "a", rows)
    assert [answered(each.text) for each in examples("a")]
