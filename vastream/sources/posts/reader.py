"""Reads files of posts block by block, sets bad records aside, and refuses a file that is mostly bad."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import POSTS, REJECTED, Again, Batch
from vastream.sources.files.block import FAULT, Block, listed, plain_name, printable
from vastream.sources.files.faults import ANY_CURE, CURES, NO_TIME, RECORDS_TO_JUDGE, UNREADABLE_TIME, quoted
from vastream.sources.files.json_block import JsonBlock
from vastream.sources.files.opening import display_name, edition, is_regular
from vastream.sources.files.table import check_request, read_table
from vastream.sources.files.times import TimeReader, UnsettledDayOrder, zone_in_header
from vastream.sources.posts import usual_names
from vastream.sources.posts.cleaning import clean
from vastream.sources.posts.finding import find_posts
from vastream.sources.posts.format import PostFormat
from vastream.sources.posts.layout import Layout

# Records that one layout makes nothing of are looked at again, since a file may join several sources.
MAX_LAYOUTS = 5

NO_TEXT = "no text"
_CURES = CURES | {
    NO_TEXT: "Name the column that holds the text with --text-column.",
    "not a JSON object": 'Write each post as an object, such as {"time": ..., "text": ...}.',
}


def read_posts(files: Sequence[str | Path], format: PostFormat = PostFormat()) -> Iterator[Batch]:  # noqa: B008
    """The posts of each file in order, with the records that were set aside. `-` is standard input.

    Raises InputError at once for a missing file or a wrong `format`, and on reaching an unreadable file.
    """
    check_request(files, format.timezone, format.encoding)
    return (batch for file in files for batch in _PostFile(file, format).batches())


def posts_again(files: Sequence[str | Path], format: PostFormat = PostFormat()) -> Again | None:  # noqa: B008
    """Asked before the files are first read. None if any is a pipe."""
    before = {file: edition(file) for file in files}

    def again() -> Iterator[Batch]:
        if changed := [file for file in files if edition(file) != before[file]]:
            raise InputError(
                "changed while it was read. Try again, or pass a copy.", file=display_name(changed[0])
            )
        return read_posts(files, format)

    return again if all(map(is_regular, files)) else None


class _PostFile:
    def __init__(self, file: str | Path, format: PostFormat) -> None:
        self._file, self._format, self._name = file, format, display_name(file)
        self._named = format.columns()
        self._times = TimeReader(self._name, format.day_first)
        self._good = self._bad = 0
        self._unseen = {"text", "time", *self._named}
        self._columns: list[str] = []
        self._columns_line: int | None = None

    def batches(self) -> Iterator[Batch]:
        held: list[Batch] = []
        for block in self._blocks():
            records, rejected = self._read(block, MAX_LAYOUTS)
            self._bad += rejected.height
            self._good += records.height
            source = pl.lit(Path(self._name).name).alias("source")
            if records.height or rejected.height:
                held.append(
                    Batch(
                        records.with_columns(source).select(POSTS.names()),
                        rejected.with_columns(source).select(REJECTED.names()),
                    )
                )
            if self._good + self._bad >= RECORDS_TO_JUDGE:
                self._judge(held, ended=False)
                yield from held
                held = []
        self._judge(held, ended=True)
        yield from held

    def _blocks(self) -> Iterator[Block]:
        expected = usual_names.ALL | {plain_name(column) for column in self._named.values()}
        with closing(read_table(self._file, self._format.encoding, expected)) as blocks:
            yield from blocks

    def _read(self, block: Block, layouts: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The posts and the rejected records, each with their `line`."""
        parts = []
        for part, layout in find_posts(block, self._named):
            self._note_columns(part, layout)
            cells = layout.read(part).with_row_index("row")
            cells = self._with_faults(
                cells.filter(pl.col(FAULT).is_not_null() | pl.col("other").ne_missing(True)), layout
            )
            self._good += len(part.lines) - cells.height
            bad = cells.filter(pl.col(FAULT).is_not_null())
            good = cells.filter(pl.col(FAULT).is_null()) if bad.height else cells
            strange = pl.col(FAULT).is_in([NO_TIME, NO_TEXT])
            unknown = bad.filter(strange)["row"]
            if isinstance(part, JsonBlock) and layouts > 1 and 0 < len(unknown) < len(part.lines):
                parts.append(self._read(part.take(unknown), layouts - 1))
                bad = bad.filter(~strange)
            parts.append((clean(good).with_columns(good["line"]), _rejected(part, bad)))
        if len(parts) == 1:
            return parts[0]
        records, rejected = (
            pl.concat(each).sort("line", maintain_order=True) for each in zip(*parts, strict=True)
        )
        return records, rejected

    def _with_faults(self, cells: pl.DataFrame, layout: Layout) -> pl.DataFrame:
        """Parses `time`, and says in FAULT why a record is no post."""
        given = cells["time"]
        zone = self._format.timezone or zone_in_header(layout.time_column)
        try:
            times = self._times.read(given, cells["line"], zone)
        except UnsettledDayOrder:
            if not self._look_ahead():
                raise
            times = self._times.read(given, cells["line"], zone)
        fault = pl.coalesce(
            FAULT,
            pl.when(_is_blank(cells["text"])).then(pl.lit(NO_TEXT)),
            pl.when(times.has_nulls() and _is_blank(given)).then(pl.lit(NO_TIME)),
            pl.when(times.is_null()).then(pl.lit(UNREADABLE_TIME)),
        )
        return cells.with_columns(pl.col("text").cast(pl.String), fault, time=times)

    def _look_ahead(self) -> bool:
        """Goes through the file once more, until a date settles whether the day comes first."""
        if not is_regular(self._file):
            return False
        for block in self._blocks():
            for part, layout in find_posts(block, self._named):
                with suppress(UnsettledDayOrder):
                    self._times.read(layout.read(part)["time"], part.lines)
                if self._times.day_first is not None:
                    return True
        return False

    def _note_columns(self, block: Block, layout: Layout) -> None:
        if set(layout.roles) == {"other"}:
            return
        self._unseen -= set(layout.roles)
        if not self._columns:
            self._columns = block.columns()
            is_json = isinstance(block, JsonBlock)
            self._columns_line = next(iter(block.lines.head(1)), None) if is_json else block.header_line
        if not isinstance(block, JsonBlock):
            self._check_columns(self._unseen)

    def _check_columns(self, missing: set[str]) -> None:
        if not missing or not self._columns:
            return
        role = min(missing, key=lambda role: (role not in self._named, role))
        problem = f'no column "{self._named[role]}"' if role in self._named else f"no {role} column"
        raise InputError(
            f"{problem} among {listed(self._columns)}. "
            f"Name the column that holds the {role} with --{role}-column"
            + (", or add a header row if the file has none." if missing >= {"text", "time"} else "."),
            file=self._name,
            line=self._columns_line,
        )

    def _judge(self, held: list[Batch], ended: bool) -> None:
        self._check_columns(self._unseen if ended else self._unseen & {"text", "time"})
        if self._bad <= self._good or not held:
            return
        rejected = pl.concat(batch.rejected for batch in held)
        commonest = rejected["reason"].mode().sort()[0]
        example = rejected.filter(reason=commonest).row(0, named=True)
        raise InputError(
            f"{commonest}: {printable(example['raw'], 120)}. "
            f"{self._bad:,} of the {'' if ended else 'first '}{self._bad + self._good:,} records "
            "cannot be read. " + _CURES.get(commonest, ANY_CURE),
            file=self._name,
            line=example["line"],
        )


def _is_blank(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String)
    # Whatever begins with white space sorts before "!", so few cells need stripping.
    maybe = (cells < "!").fill_null(True)
    return maybe & (cells.str.strip_chars_start().fill_null("") == "") if maybe.any() else maybe


def _rejected(block: Block, bad: pl.DataFrame) -> pl.DataFrame:
    return bad.select("line", reason=FAULT).with_columns(raw=quoted(block, bad["row"]))
