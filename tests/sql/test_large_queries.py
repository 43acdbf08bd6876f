"""Past a limit a query is refused before it is planned. Many of these would otherwise take years."""

import re
from functools import reduce

import duckdb
import pytest

from vastream.core.errors import InputError
from vastream.sql.limits import MAX_NESTING, MAX_QUERY, REPEATING_MACROS
from vastream.sql.views import Columns

ENGINES = ["exact", "online", "continuous"]


def nested(form, levels, inner="n"):
    return reduce(lambda it, _: form.format(it), range(levels), inner)


def chained(form, count):
    steps = (f"c{at + 1} AS ({form.format(f'c{at}')})" for at in range(count))
    return f"WITH c0 AS (SELECT x FROM a), {', '.join(steps)} SELECT sum(x) FROM c{count}"


PAST = {
    "length": ("SELECT n FROM a" + " " * MAX_QUERY, "1,000,000 characters"),
    "brackets": (f"SELECT\n{nested('abs({})', MAX_NESTING + 1)} FROM a", "line 2 .* 30 levels"),
    "never closed": ("SELECT " + "(" * 5_000, "30 levels"),
    "case": (f"SELECT {nested('CASE WHEN n > 1 THEN {} END', MAX_NESTING + 1)} FROM a", "30 levels"),
    "not": (f"SELECT {'NOT ' * 900} n FROM a", "30 levels"),
    "aliases": (f"SELECT n AS c0{''.join(f', c{n} + c{n} AS c{n + 1}' for n in range(17))} FROM a", "terms"),
    "nullif": (f"SELECT {nested('nullif({}, 1)', 17)} FROM a", "20,000 terms"),
    "split_part": (f"SELECT {nested('split_part({}, chr(97), 1)', 17, 'n::TEXT')} FROM a", "20,000 terms"),
    "macro": (f"SELECT {nested('array_pop_back({})', 17, '[n]')} FROM a", "20,000 terms"),
    "case of a value": (f"SELECT {nested('CASE {} WHEN 1 THEN 2 WHEN 3 THEN 4 END', 17)} FROM a", "terms"),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("query", "limit"), PAST.values(), ids=PAST)
def test_every_engine_names_the_limit(engines, engine, query, limit):
    with pytest.raises(InputError, match=limit):
        engines[engine](query)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_query_at_the_limit_of_nesting_is_answered(engines, frames, engine):
    found = engines[engine](f"SELECT sum({nested('abs({})', MAX_NESTING - 1)}) FROM a")
    assert found.item() == frames["a"]["n"].abs().sum()


@pytest.mark.parametrize("engine", ENGINES)
def test_subqueries_that_double_a_column_are_not_spelled_out(engines, frames, engine):
    assert engines[engine](chained("SELECT x + x AS x FROM {}", 22)).item() == frames["a"]["x"].sum() * 2**22


def test_every_macro_of_duckdb_that_repeats_an_argument_is_counted():
    macros = duckdb.sql("FROM duckdb_functions() WHERE function_type = 'macro'")
    for name, parameters, body in macros.select("function_name, parameters, macro_definition").fetchall():
        places = max((len(re.findall(rf"\b{each}\b", body)) for each in parameters), default=0)
        assert places <= (REPEATING_MACROS | {"nullif": 2}).get(name, 1), name


def test_what_is_too_large_to_plan_is_answered_exactly_or_refused(engines, frames):
    query = chained("SELECT max(p.x) AS x FROM {0} p, {0} q", 14)
    assert engines["online"](query).item() == frames["a"]["x"].max()
    with pytest.raises(InputError, match="more than 20,000 terms"):
        engines["continuous"](query)


def test_a_computed_column_cannot_double_either():
    with pytest.raises(InputError, match="too large"):
        Columns.of({"n": "integer"}, [("c", nested("nullif({}, 1)", 17))])
