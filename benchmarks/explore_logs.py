"""Simulated query logs, shaped like those of the PowerDrill paper."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

COUNTRIES = "US IN CH IE UK CN DE RU AU JP FR BR CA ES IT NL SE PL MX KR SG ZA AR NO FI".split()  # noqa: SIM905
NAMES, DAYS = 200_000, 90
START = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
_PART_ROWS = 1_000_000


def write_logs(file: Path, rows: int, seed: int = 1) -> None:
    """In the order of time, as logs come, and as zstd Parquet."""
    parts = _parts(rows, np.random.default_rng(seed))
    first = next(parts)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def table_name(rank: int) -> str:
    return f"warehouse.team{rank % 97}.dataset{rank % 1009}.table{rank}"


def _parts(rows: int, random: np.random.Generator) -> Iterator[pa.Table]:
    names = pa.array(map(table_name, range(NAMES)))
    for done in range(0, rows, _PART_ROWS):
        count, span = min(_PART_ROWS, rows - done), DAYS * 86_400
        seconds = np.sort(random.integers(span * done // rows, span * (done + count) // rows, count))
        yield pa.table(
            {
                "country": pa.array(COUNTRIES).take(_zipf(random, len(COUNTRIES), count)),
                "table_name": names.take(_zipf(random, NAMES, count)),
                "time": pa.array((START + seconds) * 1_000_000, pa.timestamp("us")),
                "latency": random.lognormal(5, 1.2, count).astype(np.int64),
            }
        )


def _zipf(random: np.random.Generator, values: int, count: int) -> pa.Array:
    weights = 1 / np.arange(1, values + 1)
    return pa.array(random.choice(values, count, p=weights / weights.sum()))
