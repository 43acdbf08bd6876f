"""Queries to start from, written for a table's own columns."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from vastream.tables.duck import Field
from vastream.tasks.sql.schema import columns_of, spelled
from vastream.tasks.tables import stored_table

_LOOKED_AT = 30
# So many groups fit a chart.
_FEW = 30
# Names that tell of labels and places, whose average means nothing.
_NO_AMOUNT = re.compile(r"(^|[^a-z])(id|no|zip|code|year|lat|latitude|lon|lng|longitude)$|key$")
_NO_GROUP = re.compile(r"(^|[^a-z])(id|text|title|comment|url)$")


class Example(NamedTuple):
    title: str
    text: str


def examples(table: str) -> list[Example]:
    types = dict(islice(columns_of(table).items(), _LOOKED_AT))
    return list(_written(spelled(table), types, _distinct(table, types)))


def _distinct(table: str, types: Mapping[str, str]) -> dict[str, int]:
    """In the first segment. Unknown for a stream's table, which would have to be copied."""
    segments = [] if "." in table else stored_table(table).segments[:1]
    return {it: each.column(Field.of(it)).dictionary.size - 1 for each in segments for it in types}


def _amount(types: Mapping[str, str], distinct: Mapping[str, int]) -> str:
    """The column that is likeliest to be worth averaging. Text stands for its length."""

    def dullness(name: str) -> tuple[bool, ...]:
        is_text, count = types[name] == "text", distinct.get(name, _FEW)
        is_label = bool(_NO_AMOUNT.search(name.lower()))
        is_prose = bool(_NO_GROUP.search(name.lower()))
        return count < 2, is_label, is_text, is_text and not is_prose, count < _FEW, types[name] == "integer"

    return min((it for it in types if types[it] in ("number", "integer", "text")), key=dullness, default="")


def _key(types: Mapping[str, str], distinct: Mapping[str, int], amount: str) -> str:
    """The column that is likeliest to make a few large groups."""

    def dullness(name: str) -> tuple[int, ...]:
        count = distinct.get(name, _FEW)
        is_own = name not in distinct and bool(_NO_GROUP.search(name.lower()))
        return count < 2, is_own, max(count, _FEW), types[name] != "text", count < 3

    codes = [it for it in distinct if types[it] == "integer" and distinct[it] <= _FEW]
    keys = (it for it in types if (types[it] in ("text", "boolean") or it in codes) and it != amount)
    return min(keys, key=dullness, default="")


def _written(table: str, types: Mapping[str, str], distinct: Mapping[str, int]) -> Iterator[Example]:
    amount = _amount(types, distinct)
    key, time = _key(types, distinct, amount), next((it for it in types if types[it] in ("time", "date")), "")

    def value(alias: str = "") -> str:
        return f"length({alias}{spelled(amount)})" if types[amount] == "text" else alias + spelled(amount)

    by, of = spelled(key), f"length of {amount}" if types.get(amount) == "text" else amount
    both = f"avg({value()}) AS average, count(*) AS n" if amount else "count(*) AS n"
    subject, largest = f"Average {of}" if amount else "Rows", f"GROUP BY {by}\nORDER BY count(*) DESC"
    yield Example(subject, f"SELECT {both}\nFROM {table}")
    if key:
        yield Example(f"{subject} by {key}", f"SELECT {by}, {both}\nFROM {table}\n{largest}")
    if time:
        days = f"SELECT CAST({spelled(time)} AS DATE) AS day, {both}"
        yield Example(f"{subject} by day", f"{days}\nFROM {table}\nGROUP BY 1\nORDER BY 1")
    if not amount:
        return
    quantiles = f"median({value()}) AS median, quantile_cont({value()}, 0.95) AS p95"
    yield Example(f"Median and 95th percentile of {of}", f"SELECT {quantiles}\nFROM {table}")
    above = f"WHERE {value()} > (SELECT avg({value()}) FROM {table})"
    yield Example(f"Above the average {of}", f"SELECT {both}\nFROM {table}\n{above}")
    if key:
        inner = f"SELECT avg({value('b.')}) FROM {table} AS b WHERE b.{by} = a.{by}"
        text = f"SELECT {by}, {both}\nFROM {table} AS a\nWHERE {value()} > ({inner})\n{largest}"
        yield Example(f"Above the average of its own {key}", text)
