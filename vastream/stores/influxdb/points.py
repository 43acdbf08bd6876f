"""A table's rows as InfluxDB points, and back, a whole column at a time.

The text columns that a table begins with are tags, and the others are fields. A point lies at its row's
`time`, kept within its window, and moved on by nanoseconds where its series already has one there.
"""

import re
from itertools import takewhile

import polars as pl

# The row's place in its window.
ROW = "_row"
# The row's `time`, where the point does not lie at it.
_EXACT_TIME = "_exact_time"
# Beside a number's field, for NaN and the infinities, which InfluxDB refuses.
_SPELLED = "_spelled_"
_STAMPS = ("window_start", "window_end")
# The line protocol has no way to write these in a tag, nor an empty one, so they are written as in a URL.
_UNWRITABLE = {"%": "%25", "\\": "%5C", "\n": "%0A", "\r": "%0D", "\x00": "%00"}
_EMPTY = "%"


def tags_of(schema: pl.Schema) -> list[str]:
    return list(takewhile(lambda name: schema[name] == pl.String, schema))


def key_of(column: str) -> str:
    """A name that needs no quoting, and is not the `version` tag's.

    >>> key_of("station"), key_of("flow (m3/s)"), key_of("version")
    ('station', 'flow_20_28m3_2fs_29', 'version_')
    """
    plain = re.sub(r"[^A-Za-z0-9_]", lambda found: f"_{ord(found[0]):x}", column)
    return f"{plain}_" if plain in ("version", "name", "tags", "time") else plain


def written(text: pl.Expr) -> pl.Expr:
    return pl.when(text == "").then(pl.lit(_EMPTY)).otherwise(text.str.replace_many(_UNWRITABLE))


def to_lines(series: str, table: pl.DataFrame, start: int, end: int) -> pl.Series:
    """`series` is the measurement with the tags that all rows share. Times are in microseconds."""
    schema, tags = table.schema, tags_of(table.schema)
    timed = isinstance(schema.get("time"), pl.Datetime)
    exact = pl.col("time").dt.epoch("us") if timed else pl.lit(start, pl.Int64)
    rows = table.with_row_index(ROW).with_columns(_at=exact.fill_null(start).clip(start, end - 1) * 1_000)
    if rows.select(*tags, "_at").is_duplicated().any():
        place = pl.int_range(pl.len())
        apart = (pl.col("_at") - place).cum_max() + place
        rows = rows.sort("_at", ROW).with_columns(apart.over(tags) if tags else apart)
    fields = [pl.format(f"{ROW}={{}}i", ROW)]
    for name, dtype in schema.items():
        if name == "time" and timed:
            elsewhere = exact.ne_missing(pl.col("_at") // 1_000)
            fields.append(pl.when(elsewhere).then(_text(_EXACT_TIME, exact.cast(pl.String).fill_null(""))))
        elif name not in (*tags, *_STAMPS):
            fields.append(_field(name, dtype))
    escapes = {each: f"\\{each}" for each in ",= "}
    tagged = [f"{key_of(name)}=" + written(pl.col(name)).str.replace_many(escapes) for name in sorted(tags)]
    parts = (
        pl.concat_str(each, separator=",", ignore_nulls=True) for each in ([pl.lit(series), *tagged], fields)
    )
    return rows.select(pl.concat_str(*parts, "_at", separator=" ")).to_series()


def from_cells(cells: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """`cells` is a query's answer as text, with each point's `time` and window. Keeps `ROW`."""

    def cell(key: str) -> pl.Expr:
        return (
            pl.col(key).replace("", None)
            if key in cells.schema
            else pl.repeat(None, pl.len(), dtype=pl.String)
        )

    def column(name: str, dtype: pl.DataType) -> pl.Expr:
        text = cell(key_of(name))
        if name in _STAMPS:
            return pl.col(name).cast(dtype)
        if name == "time" and isinstance(dtype, pl.Datetime):
            exact = pl.when(cell(_EXACT_TIME).is_null()).then(pl.col("time") // 1_000)
            micros = exact.otherwise(cell(_EXACT_TIME).cast(pl.Int64, strict=False))
            return micros.cast(pl.Datetime("us", dtype.time_zone)).cast(dtype)
        if dtype.is_float():
            return pl.coalesce(text, cell(_SPELLED + key_of(name))).cast(dtype)
        if dtype.is_integer() or dtype.is_temporal():
            return text.cast(pl.Int64).cast(dtype)
        if dtype == pl.Boolean:
            return text == "true"
        originals = {code: each for each, code in _UNWRITABLE.items()}
        text = pl.when(text == _EMPTY).then(pl.lit("")).otherwise(text.str.replace_many(originals))
        return (
            text.str.json_decode(pl.Struct({name: dtype})).struct[0]
            if dtype.is_nested()
            else text.cast(dtype)
        )

    return cells.select(
        pl.col(ROW).cast(pl.Int64), *(column(*each).alias(each[0]) for each in schema.items())
    )


def _field(name: str, dtype: pl.DataType) -> pl.Expr:
    key, value = key_of(name), pl.col(name)
    if dtype.is_float():
        spelled = value.cast(pl.String)
        return pl.when(value.is_finite()).then(f"{key}=" + spelled).otherwise(_text(_SPELLED + key, spelled))
    if dtype.is_integer() or dtype.is_temporal():
        return f"{key}=" + value.to_physical().cast(pl.String) + "i"
    if dtype == pl.Boolean:
        return f"{key}=" + value.cast(pl.String)
    return _text(key, pl.struct(name).struct.json_encode() if dtype.is_nested() else value.cast(pl.String))


def _text(key: str, value: pl.Expr) -> pl.Expr:
    return f'{key}="' + written(value).str.replace_all('"', '\\"', literal=True) + '"'
