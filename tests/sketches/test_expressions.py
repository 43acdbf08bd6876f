import duckdb
import pyarrow as pa
import pytest

from tests.tables.stored import COLUMNS, create
from vastream.core.errors import InputError
from vastream.sql.errors import explained
from vastream.sql.expressions import BadExpression
from vastream.sql.views import Columns, Lineage, Match, Where
from vastream.tables import duck
from vastream.tables.table import schema_of
from vastream.tasks.explore.view import View

TYPES = {"zip": "text", "the size": "integer"}


def computed(*expressions):
    return Columns.of(COLUMNS, [(f"c{at}", each) for at, each in enumerate(expressions)])


@pytest.mark.parametrize(
    ("text", "marked", "said"),
    [
        ("n + nmae", "nmae", "Did you mean name?"),
        ("1 +\n  n * contry", "contry", "Did you mean country?"),
        ("n + * 2", "2", "out of place"),
        ("name = 'open", "'open", "quote is not closed"),
        ("n + frobnicate(x)", "frobnicate", "function frobnicate cannot be used"),
        ("1 + sum(n)", "sum", "function sum cannot be used"),
        ("x + sqrt(name)", "sqrt", "sqrt(VARCHAR)"),
        ("n::float + 1", "float", "cast to text"),
        ("ok AND name = 5", "5", "so write '5'"),
        ("n IN (1, 'a')", "'a'", "a whole number"),
        ("'03/05/2024' < time", "'03/05/2024'", "a time such as"),
        ("day BETWEEN '2024-02-01' AND '2024-02-30'", "'2024-02-30'", "a day such as"),
        ("time - time > 600", "time - time > 600", "epoch(a - b)"),
        ("n; n", "n; n", "one expression"),
        ("", "", "one expression"),
    ],
)
def test_a_bad_expression_is_marked_where_it_is_wrong(text, marked, said):
    with pytest.raises(BadExpression) as caught:
        computed(text)
    assert text[caught.value.start : caught.value.end] == marked
    assert said in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "read_text('notes.txt')",
        "(SELECT max(n) FROM rows)",
        "n IN (FROM 'other.csv')",
        "getenv('HOME')",
        "repeat(name, 1000000000)",
        "replace(replace(name, 'a', 'aaaaaa'), 'a', 'aaaaaa')",
        "replace(name, 'a', name)",
        " || ".join(["name"] * 30),
        "CAST(name AS INT[100000])",
        "COPY rows TO 'out.csv'",
        "(" * 3_000 + "n",
        "n" + " + n" * 900,
    ],
    ids=lambda text: text[:30],
)
def test_an_expression_reads_only_its_row_and_stays_small(text):
    with pytest.raises(InputError):
        computed(text)


def test_computed_columns_cannot_double_without_end():
    with pytest.raises(InputError, match="too large"):
        computed("name || name", *(f"c{at} || c{at}" for at in range(11)))


def test_an_expression_has_limits_of_time_and_memory(monkeypatch):
    rows, field = (
        pa.table({"name": ["ab" * 50] * 300_000}),
        computed("upper(name) || lower(name)")["c0"].field,
    )
    monkeypatch.setattr(duck, "budget", lambda: 1 << 20)
    with pytest.raises(duckdb.Error) as caught:
        field.over(rows)
    assert "more memory" in str(explained(caught.value))
    monkeypatch.undo()
    monkeypatch.setattr(duck, "MAX_SECONDS", 0.05)
    with pytest.raises(duckdb.Error) as caught:
        duck.Field("(SELECT max(hash(range)) FROM range(1000000000000))", ()).over(rows)
    assert "took more than" in str(explained(caught.value))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], ["007,1,7,7.5", "'=1+1,2,,", "12,,12,12.5"]),
        ([Where(test='More > 10 OR "the size" = 2')], ["'=1+1,2,,", "12,,12,12.5"]),
        ([Where(test="CAST(zip AS BIGINT) = 7")], ["007,1,7,7.5"]),
        ([Where(test="zip = code")], ["007,1,7,7.5", "12,,12,12.5"]),
        ([Match(text=r"^\d\d\.\d$", pattern=True)], ["12,,12,12.5"]),
        ([Match(text="2.5")], ["12,,12,12.5"]),
    ],
)
def test_columns_build_on_each_other_and_a_row_that_fails_is_empty(tmp_path, steps, expected):
    rows = pa.table({"zip": ["007", "=1+1", "12"], "the size": [1, 2, None]}, schema_of(TYPES))
    lineage = Lineage(table="t", computed=[("code", "zip::BIGINT"), ("more", "code + 0.5")], steps=steps)
    head, *lines = "".join(
        View.of(create(tmp_path / "t", rows, columns=TYPES), lineage).as_csv()
    ).splitlines()
    assert (head, sorted(lines)) == ("zip,the size,code,more", sorted(expected))


def test_a_bad_pattern_is_explained():
    with pytest.raises(InputError, match=r"cannot search for that: .*missing"):
        computed().selected([Match(text="(a", pattern=True)])
