import json
from dataclasses import dataclass

import polars as pl
import pytest

from vastream.core.records import READINGS, REJECTED
from vastream.sources.files import decoding
from vastream.sources.readings import ReadingFormat, read_readings


@dataclass(frozen=True)
class Read:
    records: pl.DataFrame
    rejected: pl.DataFrame
    notes: list[str]

    def __getitem__(self, column):
        """A column as a list, with times as text down to the minute."""
        return self.records.with_columns(pl.col("time").dt.to_string("%Y-%m-%d %H:%M"))[column].to_list()

    def rows(self, *columns):
        return list(zip(*(self[column] for column in columns), strict=True))

    @property
    def reasons(self):
        return [(line, reason.partition(":")[0]) for _, line, reason, _ in self.rejected.rows()]


@pytest.fixture
def read(tmp_path):
    """Saves text, bytes or JSON as creek.csv, creek2.csv and so on, and reads the files together."""

    def read(*contents, **format):
        files = [tmp_path / f"creek{index + 1 if index else ''}.csv" for index in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
            file.write_bytes(text.encode() if isinstance(text, str) else text)
        notes = []
        batches = list(read_readings(files, ReadingFormat(**format), notes.append))
        assert all(
            batch.records.schema == READINGS and batch.rejected.schema == REJECTED for batch in batches
        )
        return Read(
            pl.concat([READINGS.to_frame(), *(batch.records for batch in batches)]),
            pl.concat([REJECTED.to_frame(), *(batch.rejected for batch in batches)]),
            notes,
        )

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 200)
    monkeypatch.setattr(decoding, "MAX_RECORD_BYTES", 2000)
