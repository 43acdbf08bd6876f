"""The shapes in which records travel from a source to a pipeline."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import polars as pl

TIME = pl.Datetime("us", "UTC")

# `source` names the file or feed. `author`, `lat` and `lon` are null when unknown.
POSTS = pl.Schema(
    {
        "id": pl.String(),
        "time": TIME,
        "text": pl.String(),
        "author": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "source": pl.String(),
    }
)

# One measured value. A *series* is one sensor: a `station`, an `attribute` and a `source_column`.
# `value` is in `unit`, the product's own; the `source_` columns are as in the file.
READINGS = pl.Schema(
    {
        "station": pl.String(),
        "time": TIME,
        "attribute": pl.String(),
        "value": pl.Float64(),
        "unit": pl.String(),
        "source_column": pl.String(),
        "source_value": pl.Float64(),
        "source_unit": pl.String(),
        "qualifier": pl.String(),
    }
)

# `downstream` is the next station that the water reaches. All but `station` may be null.
STATIONS = pl.Schema(
    {
        "station": pl.String(),
        "name": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "downstream": pl.String(),
    }
)

# Stamped on the records of a revisable pipeline as they enter a stream.
RECEIVED = "received"

# Why a record that came as a message is set aside, or null.
REASON = "_reason"

REJECTED = pl.Schema({"source": pl.String(), "line": pl.Int64(), "reason": pl.String(), "raw": pl.String()})


@dataclass(frozen=True)
class Batch:
    """Records read together, and those among them that were set aside."""

    records: pl.DataFrame
    rejected: pl.DataFrame = field(default_factory=REJECTED.to_frame)


# Reads the same batches anew, which can be done with a file but not with a pipe.
Again = Callable[[], Iterable[Batch]]
