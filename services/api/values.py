"""A column of any DuckDB type as JSON values.

Not by DuckDB's to_json, which spells times otherwise, and fails on the smallest HUGEINT.
"""

from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import types

from vastream.tables.duck import session

_AS_THEY_ARE = (types.is_null, types.is_boolean, types.is_integer, types.is_float64, types.is_large_string)


def json_values(column: pa.Array) -> list[Any]:
    kind = column.type
    if types.is_nested(kind):
        nulls = column.is_null().to_pylist()
        return [None if is_null else each for each, is_null in zip(_nested(column), nulls, strict=True)]
    if any(each(kind) for each in _AS_THEY_ARE):
        return list(column.to_pylist())
    if types.is_decimal(kind) or types.is_floating(kind):
        number = int if getattr(kind, "scale", None) == 0 else float
        return [each and number(each) for each in column.cast(pa.string()).to_pylist()]
    # Python has no type for some, such as the year 20,000.
    with session({"rows": pa.table({"it": column})}) as db:
        texts = [each for (each,) in db.sql("SELECT CAST(it AS VARCHAR) FROM rows").fetchall()]
    return (
        [each and _iso(each) for each in texts] if types.is_timestamp(kind) or types.is_date(kind) else texts
    )


def _nested(column: pa.Array) -> list[Any]:
    kind = column.type
    if types.is_struct(kind):
        fields = {name: json_values(each) for name, each in zip(kind.names, column.flatten(), strict=True)}
        return [{name: each[row] for name, each in fields.items()} for row in range(len(column))]
    if types.is_union(kind):
        members = {code: json_values(column.field(at)) for at, code in enumerate(kind.type_codes)}
        return [members[column[row].type_code][row] for row in range(len(column))]
    if types.is_map(kind):
        column = column.cast(pa.large_list(pa.struct([kind.key_field, kind.item_field])))
    values = iter(json_values(column.flatten()))
    return [list(islice(values, count or 0)) for count in column.value_lengths().to_pylist()]


def _iso(time: str) -> str | None:
    day, space, clock = time.removesuffix("+00").rpartition(" ")
    return None if time.endswith("infinity") else f"{day}T{clock}Z" if space and ":" in clock else time
