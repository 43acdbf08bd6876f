"""Records as messages of plain JSON, one object each. docs/topics.md lists their fields."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl
import polars.selectors as cs

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.records import REASON, RECEIVED, REJECTED, TIME, Batch
from vastream.sources.files.block import FAULT
from vastream.sources.files.json_block import JsonBlock
from vastream.sources.files.times import TimeReader

MAX_RAW_CHARACTERS = 2_000
# In a flood of garbage each keeps less, so that a batch of it is still small.
_RAW_CHARACTERS_A_BATCH = 4_000_000
# What names a record also names its series, and InfluxDB refuses a long one.
MAX_KEY_CHARACTERS = 1_000

# A producer tells of a record that it could not read with {"rejected": {"reason": ...}}.
_TOLD = {name: f"rejected.{name}" for name in REJECTED}
# Other spellings of a date can be ambiguous, and one message has no neighbours to settle it.
_PLAIN_TIME = r"^\s*(?:\d{4}-\d\d-\d\d|-?\d+(?:\.\d+)?\s*$)"


@dataclass(frozen=True)
class JsonMessages:
    columns: tuple[tuple[str, pl.DataType], ...]
    # What a message's key is made of.
    keyed_by: tuple[str, ...]
    key: tuple[str, ...]
    admit: Callable[[pl.DataFrame], pl.DataFrame] | None
    revisable: bool

    @classmethod
    def of(cls, pipeline: Pipeline[Any]) -> "JsonMessages":
        keyed_by = (pipeline.together,) if pipeline.together else pipeline.key
        return cls(tuple(pipeline.schema.items()), keyed_by, pipeline.key, pipeline.admit, pipeline.revisable)

    def encode(self, batch: Batch) -> pl.DataFrame:
        if nested := [name for name, dtype in self.columns if dtype.is_nested()]:
            raise InputError(f'a message holds text, numbers and times, and "{nested[0]}" is none of those.')
        records = batch.records.with_columns(cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))
        value = pl.struct(pl.all()).struct.json_encode()
        values = records.select(value).to_series()
        # JSON has no NaN and no infinity.
        if (odd := records.select(pl.any_horizontal(cs.float().is_finite().not_(), False)).to_series()).any():
            spelled = records.cast({cs.float(): pl.String}).select(value).to_series()
            values = spelled.zip_with(odd.fill_null(False), values)
        keys = records.select(pl.concat_str(self.keyed_by, separator="/", ignore_nulls=True)).to_series()
        told = batch.rejected.select(value=pl.struct(rejected=pl.struct(pl.all())).struct.json_encode())
        return pl.concat([pl.DataFrame({"key": keys, "value": values}), told], how="diagonal").cast(pl.Binary)

    def decode(self, values: pl.Series, received: pl.Series) -> Batch:
        block, texts = as_block(values)
        schema = dict(self.columns) | ({RECEIVED: TIME} if self.revisable else {})
        cells = block.read([*schema, *_TOLD.values()])
        records = pl.DataFrame({name: typed(cells[name], dtype) for name, dtype in schema.items()})
        unreadable = (
            pl.when(records[name].is_null() & (cells[name] != "")).then(pl.lit(f"unreadable {name}"))
            for name in schema
        )
        untimed = pl.when(records["time"].is_null()).then(pl.lit("no time"))
        long = (
            pl.when(pl.col(name).str.len_chars() > MAX_KEY_CHARACTERS).then(
                pl.lit(f"{name} is longer than {MAX_KEY_CHARACTERS:,} characters")
            )
            for name in self.key
        )
        reasons = cells.select(pl.coalesce(FAULT, _TOLD["reason"], *unreadable, untimed, *long)).to_series()
        sound = reasons.is_null().arg_true()
        admitted = self._admitted(records[sound], received[sound]).with_columns(row=sound)
        refused = admitted.filter(pl.col(REASON).is_not_null())
        reasons = reasons.scatter(refused["row"], refused[REASON])
        rejected = cells.select(
            source=pl.when(pl.col(_TOLD["reason"]).is_not_null()).then(pl.col(_TOLD["source"]).str.head(200)),
            line=pl.col(_TOLD["line"]).cast(pl.Int64, strict=False),
            reason=reasons,
            raw=pl.coalesce(_TOLD["raw"], texts),
            row=block.lines,
        ).filter(pl.col("reason").is_not_null())
        good = admitted.filter(pl.col(REASON).is_null()).select(*schema, "row")
        kept = min(MAX_RAW_CHARACTERS, _RAW_CHARACTERS_A_BATCH // max(rejected.height, 1))
        return Batch(good, rejected.with_columns(pl.col("raw", "reason").str.head(kept)))

    def _admitted(self, records: pl.DataFrame, received: pl.Series) -> pl.DataFrame:
        if self.revisable:
            # Messages that reached the log in the same millisecond still have an order.
            order = pl.duration(microseconds=pl.int_range(pl.len()).over("_at", "time", *self.keyed_by))
            stamp = pl.col(RECEIVED).fill_null(pl.col("_at") + order)
            records = records.with_columns(_at=received).with_columns(stamp).drop("_at")
        return self.admit(records) if self.admit else records.with_columns(lacking(*self.keyed_by))


def lacking(*columns: str) -> pl.Expr:
    """As `REASON`, the first of some columns that a record has no value in."""
    blank = (pl.col(name).cast(pl.String).str.contains(r"\S").fill_null(False).not_() for name in columns)
    reasons = (pl.when(each).then(pl.lit(f"no {name}")) for name, each in zip(columns, blank, strict=True))
    return pl.coalesce(reasons).alias(REASON)


def as_block(values: pl.Series) -> tuple[JsonBlock, pl.Series]:
    """With each message as text. A record's `line` is its row."""
    texts, faults = _texts(values)
    lines, flat = pl.int_range(len(texts), eager=True), texts.str.replace_all("\n", " ", literal=True)
    return JsonBlock.of(pl.DataFrame({"text": flat, "line": lines, "fault": faults})), texts


def _texts(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each message as text, and why it cannot be a record."""
    try:
        texts = values.cast(pl.String)
        damaged = pl.lit(False)
    except pl.exceptions.ComputeError:
        texts = pl.Series([(each or b"").decode(errors="replace") for each in values], dtype=pl.String)
        damaged = pl.lit(texts.cast(pl.Binary) != values)
    texts = texts.fill_null("").str.strip_chars(" \t\r\n\ufeff")
    faults = (
        pl.when(damaged)
        .then(pl.lit("not UTF-8"))
        .when(texts == "")
        .then(pl.lit("an empty message"))
        .when(~texts.str.starts_with("{"))
        .then(pl.lit("not a JSON object"))
        .when(~texts.str.ends_with("}"))
        .then(pl.lit("broken JSON"))
    )
    return texts, pl.select(faults).to_series()


def typed(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Null where unreadable."""
    if isinstance(dtype, pl.Datetime):
        plain = cells.set(~cells.str.contains(_PLAIN_TIME).fill_null(False), None)
        return TimeReader("a message").read(plain, pl.int_range(len(cells), eager=True)).cast(dtype)
    if dtype == pl.Boolean:
        return cells.replace_strict({"true": True, "false": False}, default=None, return_dtype=dtype)
    return cells.cast(dtype, strict=False)
