"""How records that cannot be read are quoted, and what cures the faults that any table can have."""

import polars as pl

from vastream.sources.files.block import Block
from vastream.sources.files.decoding import CUT_OFF, INVALID

MAX_RAW_CHARACTERS = 300
# A file is not refused as mostly bad before this many records, or its end.
RECORDS_TO_JUDGE = 1000

NO_TIME, UNREADABLE_TIME = "no time", "unreadable time"
CURES = {
    NO_TIME: "Name the column that holds the time with --time-column.",
    UNREADABLE_TIME: "Write times as 2024-03-01T12:00:00Z, name another column with --time-column, "
    "or pass --day-first or --month-first.",
    "invalid bytes": "Name the file's encoding with --encoding, or save it as UTF-8.",
    "more cells than the header has": "Put quotes around cells that hold the separator.",
}
ANY_CURE = "Mend the file there, or export it again."


def quoted(block: Block, rows: pl.Series) -> pl.Series:
    """The beginnings of the records at these positions, without the marks of damage."""
    raw = block.raw(rows) if len(rows) else pl.Series(dtype=pl.String)
    return raw.str.head(MAX_RAW_CHARACTERS).str.replace_many(
        {INVALID: "\ufffd", "\x00": "\ufffd", CUT_OFF: ""}
    )
