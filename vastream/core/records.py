"""The shapes in which records travel from a source to a pipeline."""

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

REJECTED = pl.Schema({"source": pl.String(), "line": pl.Int64(), "reason": pl.String(), "raw": pl.String()})


@dataclass(frozen=True)
class Batch:
    """Records read together, and those among them that were set aside."""

    records: pl.DataFrame
    rejected: pl.DataFrame = field(default_factory=REJECTED.to_frame)
