"""An answer's rows in the few types that can be printed and charted."""

import polars as pl
import pyarrow as pa

from vastream.tables.duck import session


def as_frame(rows: pa.RecordBatch | pa.Table, flat: bool) -> pl.DataFrame:
    """With `flat`, lists and structs become JSON."""
    names = unique_names(rows.schema.names)
    return pl.DataFrame({name: _plain(it, flat) for name, it in zip(names, rows.columns, strict=True)})


def unique_names(given: list[str]) -> list[str]:
    """
    >>> unique_names(["n", "n", "*"])
    ['n', 'n_1', '(*)']
    """
    names: dict[str, None] = {}
    for each in given:
        # Polars would take these for patterns.
        name = base = f"({each})" if each == "*" or each.startswith("^") else each
        for number in range(1, len(names) + 1):
            name = f"{base}_{number}" if name in names else name
        names[name] = None
    return list(names)


def _plain(values: pa.Array, flat: bool) -> pl.Series:
    kind = values.type
    if pa.types.is_nested(kind):
        text = _converted(values, "CAST(to_json(it) AS VARCHAR)")
        is_simple = not any(odd in str(kind) for odd in ("interval", "binary", "map<", "union", "extension"))
        return pl.Series(values) if is_simple and not flat else text
    if pa.types.is_decimal(kind):
        return pl.Series(values).cast(pl.Float64 if kind.scale else pl.Int128)
    if pa.types.is_timestamp(kind):
        return pl.Series(values).dt.replace_time_zone("UTC")
    is_plain = (
        pa.types.is_integer,
        pa.types.is_floating,
        pa.types.is_boolean,
        pa.types.is_date32,
        pa.types.is_large_string,
    )
    if any(each(kind) for each in is_plain):
        return pl.Series(values)
    return _converted(values, "CAST(it AS VARCHAR)")


def _converted(values: pa.Array, sql: str) -> pl.Series:
    with session({"rows": pa.table({"it": values})}) as db:
        return pl.Series(db.sql(f"SELECT {sql} FROM rows").to_arrow_table()[0])
