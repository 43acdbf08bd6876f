"""An answer's rows in the few types that can be printed and charted."""

import polars as pl
import pyarrow as pa

from vastream.tables.duck import session


def as_frame(rows: pa.RecordBatch, flat: bool) -> pl.DataFrame:
    """With `flat`, lists and structs become JSON. A repeated name gets a number, as in `n`, `n_1`."""
    columns: dict[str, pl.Series] = {}
    for given, values in zip(rows.schema.names, rows.columns, strict=True):
        # Polars would take these for patterns.
        name = base = f"({given})" if given == "*" or given.startswith("^") else given
        for number in range(1, len(columns) + 1):
            name = f"{base}_{number}" if name in columns else name
        columns[name] = _plain(values, flat)
    return pl.DataFrame(columns)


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
