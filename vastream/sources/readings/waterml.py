"""WaterML in JSON, as the USGS's instantaneous and daily services give it, turned into a long table."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from vastream.core.errors import InputError
from vastream.sources.files.block import FAULT, Block, FrameBlock
from vastream.sources.files.decoding import Chunk, as_text
from vastream.sources.files.json_sample import mend
from vastream.sources.files.json_structure import cut, find_brackets, line_breaks
from vastream.sources.readings import room

# An answer is one object, and is parsed whole.
MAX_BYTES, MAX_ANSWERS = 128 << 20, 10_000
# Parsing takes about thirty times its bytes.
MEMORY_A_BYTE = 40

_START = re.compile(rb"(?:\s*+(?:#|//|```)[^\n]*+)*+\s*[\[{]")
_TEXT = pl.String()
_CODES = pl.List(pl.Struct({"value": _TEXT}))
_VALUE = pl.Struct({"value": _TEXT, "qualifiers": pl.List(_TEXT), "dateTime": _TEXT})
_SENSOR = pl.Struct({"value": pl.List(_VALUE), "method": pl.List(pl.Struct({"methodID": _TEXT}))})
_VARIABLE = pl.Struct(
    {
        "variableCode": _CODES,
        "unit": pl.Struct({"unitCode": _TEXT}),
        "options": pl.Struct({"option": pl.List(pl.Struct({"optionCode": _TEXT}))}),
        "noDataValue": _TEXT,
    }
)
_SERIES = pl.Struct(
    {"sourceInfo": pl.Struct({"siteCode": _CODES}), "variable": _VARIABLE, "values": pl.List(_SENSOR)}
)
_ANSWER = pl.Schema({"value": pl.Struct({"timeSeries": pl.List(_SERIES)})})


def read_waterml(name: str, head: bytes, chunks: Iterator[Chunk]) -> Iterator[Block] | None:
    is_waterml = _START.match(head) and re.search(rb'"timeSeries"\s*:\s*\[', head)
    return _blocks(name, chunks) if is_waterml else None


def _blocks(name: str, chunks: Iterator[Chunk]) -> Iterator[Block]:
    data, most = b"", min(MAX_BYTES, room.usable_memory() // MEMORY_A_BYTE)
    for chunk in chunks:
        data += chunk.data
        if len(data) > most:
            problem = (
                f"WaterML is past the limit of {most >> 20} MB. Ask for fewer sites or days, or for RDB."
            )
            raise InputError(problem, file=name)
    values = _long_table(_parse(name, data))
    yield FrameBlock(
        values.with_columns(
            pl.lit(None, pl.String).alias(FAULT),
            line=_lines(data, values.height),
            raw=pl.concat_str("station", "parameter", "time", "value", separator=",", ignore_nulls=True),
        )
    )


def _parse(name: str, data: bytes) -> pl.DataFrame:
    """A row for each answer, of which a file may have several."""
    brackets = find_brackets(data)
    inside = np.cumsum(brackets.steps(b"{", b"}"), dtype=np.int32) > 0
    edges = brackets.at[np.flatnonzero(np.diff(inside, prepend=False))]
    if len(edges) % 2:
        problem = "broken JSON: the file is cut off. Download it again."
        raise InputError(problem, file=name, line=data.rstrip().count(b"\n") + 1)
    if len(edges) > 2 * MAX_ANSWERS:
        raise InputError(f"is past the limit of {MAX_ANSWERS:,} answers. Split it into files.", file=name)
    answers = []
    for start, text in zip(
        edges[::2], cut(data, edges[::2], edges[1::2] + 1)[0].cast(pl.Binary), strict=True
    ):
        try:
            answers.append(pl.read_ndjson(text.replace(b"\n", b" "), schema=_ANSWER, ignore_errors=True))
        except pl.exceptions.ComputeError:
            if (mended := mend(text)) is None:
                line = data.count(b"\n", 0, start) + 1
                raise InputError("broken JSON. Download the file again.", file=name, line=line) from None
            answers.append(pl.read_ndjson(mended, schema=_ANSWER, ignore_errors=True))
    parsed = pl.concat([_ANSWER.to_frame(), *answers])
    if not parsed["value"].struct["timeSeries"].count():
        problem = "has no value.timeSeries, as WaterML does. Pass the service's answer as it came."
        raise InputError(problem, file=name)
    return parsed


def _long_table(answers: pl.DataFrame) -> pl.DataFrame:
    series = answers["value"].struct["timeSeries"].explode().drop_nulls().struct.unnest()
    variable, sensor, value = pl.col("variable").struct, pl.col("values").struct, pl.col("value").struct
    sensors = series.explode("values").select(
        station=pl.col("sourceInfo").struct["siteCode"].list.first().struct["value"],
        parameter=variable["variableCode"].list.first().struct["value"],
        unit=variable["unit"].struct["unitCode"],
        statistic=variable["options"].struct["option"].list.first().struct["optionCode"],
        no_data=variable["noDataValue"].cast(pl.Float64, strict=False),
        sensor=sensor["method"].list.first().struct["methodID"],
        value=sensor["value"],
    )
    # Sensors without an id must still be kept apart.
    place = pl.int_range(pl.len()).over("station", "parameter", "statistic")
    sensors = sensors.with_columns(
        pl.col("sensor").fill_null(pl.when(place > 0).then(place + 1).cast(pl.String))
    )
    is_present = (
        value["value"].cast(pl.Float64, strict=False).ne_missing(pl.col("no_data"))
        | pl.col("no_data").is_null()
    )
    return (
        sensors.explode("value")
        .drop_nulls("value")
        .with_columns(
            time=value["dateTime"],
            qualifier=value["qualifiers"].list.join(":"),
            value=pl.when(is_present).then(value["value"]),
        )
        .drop("no_data")
    )


def _lines(data: bytes, count: int) -> pl.Series:
    """The line of each value's time, or 1 for all if some have none."""
    at = as_text(data).str.find_many(['"dateTime"'])[0].to_numpy()
    return pl.Series(
        np.searchsorted(line_breaks(data), at) + 1 if len(at) == count else np.ones(count, np.int64)
    )
