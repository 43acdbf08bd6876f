"""Reads one gauge file block by block, sets bad records aside, and refuses a file that is mostly bad."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import REJECTED, TIME
from vastream.sources.files.block import FAULT, Block, FrameBlock, listed, plain_name, printable
from vastream.sources.files.faults import ANY_CURE, CURES, NO_TIME, RECORDS_TO_JUDGE, quoted
from vastream.sources.files.json_block import JsonBlock
from vastream.sources.files.opening import display_name
from vastream.sources.files.table import in_full_width, read_table
from vastream.sources.files.times import TimeReader, UnsettledDayOrder
from vastream.sources.readings.clocks import UNKNOWN_ZONE, Clocks
from vastream.sources.readings.format import ReadingFormat
from vastream.sources.readings.layout import (
    Layout,
    UsualNames,
    find_column,
    find_layout,
    listed_records,
    station_ids,
)
from vastream.sources.readings.measures import Measures
from vastream.sources.readings.merged import header_notes
from vastream.sources.readings.rdb import read_rdb
from vastream.sources.readings.repeats import with_autumn_hour
from vastream.sources.readings.room import Room
from vastream.sources.readings.titles import logger_station, titled_station
from vastream.sources.readings.values import Values
from vastream.sources.readings.waterml import read_waterml

# Each cell becomes a row on its way, so a block is taken in parts of this many.
_PART_CELLS = 2_000_000

_NO_STATION, _UNREADABLE_NUMBER = "no station", "unreadable number"
_NAME_VALUES = "In a long table, name the columns with --attribute-column and --value-column."
_CURES = CURES | {
    UNKNOWN_ZONE: "Name the zone with --timezone.",
    _NO_STATION: "Fill in the station, or pass --station for the rows that have none.",
    _UNREADABLE_NUMBER: f"Keep units and remarks out of the cells. {_NAME_VALUES}",
}


class GaugeFile:
    """`station` is for a file that names none, when the format does not either."""

    def __init__(
        self,
        file: str | Path,
        station: str,
        format: ReadingFormat,
        measures: Measures,
        room: Room,
        note: Callable[[str], None],
    ) -> None:
        self._file, self._name, self._station, self._format = file, display_name(file), station, format
        self._note, self._room = note, room
        self._clocks, self._values = (
            Clocks(self._name, format, note),
            Values(self._name, format, measures, note),
        )
        self._names = UsualNames(*format.columns().values(), *format.attributes, *format.units)
        self._readings: list[pl.DataFrame] = []
        self._rejected = [REJECTED.to_frame().drop("source")]
        self._rows = self._bad_rows = self._numbers = self._bad_numbers = 0
        # A service may have nothing to give, but a table without numbers is a mistake.
        self._is_answer = False
        self._columns: list[str] = []
        self._header_line: int | None = None
        # The roles of the columns that the format names and this file has.
        self.named_roles: set[str] = set()

    def read(self) -> tuple[pl.DataFrame | None, pl.DataFrame]:
        """Its readings, each with its `line` and when it was `modified`; and the records set aside."""
        unsettled: list[tuple[int, Block, pl.DataFrame, Layout]] = []
        for block, cells, layout in self._tables():
            try:
                self._add(block, cells, layout)
            except UnsettledDayOrder:
                unsettled.append((len(self._readings) + len(unsettled), block, cells, layout))
                self._room.take(self._name, cells)
            if self._rows >= RECORDS_TO_JUDGE:
                self._refuse_mostly_bad()
        # A later date may have settled the order.
        for place, block, cells, layout in unsettled:
            self._add(block, cells, layout)
            self._readings.insert(place, self._readings.pop())
        self._refuse_mostly_bad()
        self._refuse_empty()
        rejected = pl.concat(self._rejected).sort("line", maintain_order=True)
        return with_autumn_hour(pl.concat(self._readings)) if self._readings else None, rejected

    def _tables(self) -> Iterator[tuple[Block, pl.DataFrame, Layout]]:
        formats, named = (read_rdb, read_waterml), self._format.columns()
        with closing(
            read_table(self._file, self._format.encoding, self._names, numeric=True, formats=formats)
        ) as blocks:
            for whole in blocks:
                is_geojson = isinstance(whole, JsonBlock) and "features" in whole.lists()
                self._is_answer |= isinstance(whole, FrameBlock) or is_geojson
                tables = (in_full_width(self._name, each, _PART_CELLS) for each in listed_records(whole))
                for block in chain.from_iterable(tables):
                    columns = block.columns()
                    self.named_roles |= {role for role, name in named.items() if find_column(columns, name)}
                    if columns and not self._columns:
                        self._columns, self._header_line = columns, block.header_line
                    if block.lines.is_empty():
                        continue
                    cells = block.read(columns)
                    layout = find_layout(cells.drop(FAULT), named)
                    if "time" in layout.roles:
                        yield block, cells, layout
                    elif block.sheet:
                        self._note(
                            f'{self._name}: the sheet "{block.sheet}" has no times, and is passed over.'
                        )
                    elif isinstance(block, JsonBlock) and (self._rows or cells[FAULT].count()):
                        self._rows += cells.height
                        self._bad_rows += cells.height
                        self._reject(
                            block,
                            cells.select(pl.col(FAULT).fill_null(NO_TIME).alias("reason")).with_row_index(
                                "row"
                            ),
                        )
                    else:
                        raise self._lacking("time column", _CURES[NO_TIME], columns, block.header_line)

    def _add(self, block: Block, cells: pl.DataFrame, layout: Layout) -> None:
        rows = self._clocks.read(block, cells, layout.roles).with_row_index("row")
        rows = rows.with_columns(station=self._stations(block, cells, layout), line=block.lines)
        rows = rows.with_columns(
            reason=pl.coalesce(
                cells[FAULT], "fault", pl.when(pl.col("station").is_null()).then(pl.lit(_NO_STATION))
            ),
            modified=_modified(cells, layout, block),
        )
        if layout.measured and "station" not in layout.roles and _mostly_repeats(rows["time"]):
            self._note(
                f"{self._name}: many rows share a time, and all are taken as one station's. "
                "If there are several, pass --station-column."
            )
        for said in header_notes(cells, layout):
            self._note(f"{self._name}: {said}")
        bad = rows.drop_nulls("reason")
        self._reject(block, bad)
        values = self._values.read(block, cells, layout, rows["reason"].is_null().arg_true())
        unreadable = values.filter("unreadable")
        reason = pl.format(f'{_UNREADABLE_NUMBER} in "{{}}"', pl.col("source_column").cast(pl.String))
        self._reject(block, unreadable.select("row", reason=reason))
        self._rows += rows.height
        self._bad_rows += bad.height
        self._numbers += values["value"].count()
        self._bad_numbers += unreadable.height

        values = values.hstack(rows.select("station", "time", "later", "line", "modified")[values["row"]])
        # A service withdraws a value by giving it again as absent. In autumn, an absent one marks its place.
        is_withdrawn = (pl.col("qualifier").is_not_null() | pl.col("modified").is_not_null()) & ~pl.col(
            "unreadable"
        )
        is_withdrawn &= not layout.measured
        values = values.filter(pl.col("value").is_not_null() | is_withdrawn | pl.col("later").is_not_null())
        self._readings.append(self._room.take(self._name, values.drop("row", "unreadable")))

    def _stations(self, block: Block, cells: pl.DataFrame, layout: Layout) -> pl.Expr:
        given = self._format.station
        if "station" in layout.roles:
            column = cells[layout.roles["station"]].cast(pl.String)
            distinct = column.unique().drop_nulls()
            ids = pl.select(station_ids(pl.lit(distinct))).to_series()
            if ids.count():
                found = column.replace_strict(distinct, ids, default=None, return_dtype=pl.String)
                return pl.lit((found.fill_null(given) if given else found).cast(pl.Categorical))
        name = (
            logger_station(block.titles)
            or given
            or titled_station(block.titles)
            or block.sheet
            or self._station
        )
        return station_ids(pl.lit(name)).cast(pl.Categorical)

    def _reject(self, block: Block, bad: pl.DataFrame) -> None:
        if bad.is_empty():
            return
        raw = quoted(block, bad["row"])
        rejected = bad.select(line=block.lines.gather(bad["row"]).cast(pl.Int64), reason="reason", raw=raw)
        if block.separator:
            self._refuse_second_header(rejected, block.separator)
        # A row of RDB has become one record for each of its values.
        self._rejected.append(self._room.take(self._name, rejected.unique(maintain_order=True)))

    def _refuse_second_header(self, rejected: pl.DataFrame, separator: str) -> None:
        """The rows below it would be read under the wrong names."""
        wordy = rejected.filter(
            pl.col("raw").str.contains(r"(?i)time|date"), ~pl.col("raw").str.contains(r"\d\d:\d\d:|\d{4}-\d")
        )
        for line, _, raw in wordy.head(100).iter_rows():
            if sum(plain_name(cell) in self._names for cell in raw.split(separator)) > 1:
                problem = "a second header, with other columns. Put each table in a file of its own."
                raise InputError(problem, file=self._name, line=line)

    def _refuse_mostly_bad(self) -> None:
        is_number = pl.col("reason").str.starts_with(_UNREADABLE_NUMBER)
        for bad, of, what, among in (
            (self._bad_rows, self._rows, "records", ~is_number),
            (self._bad_numbers, self._bad_numbers + self._numbers, "values", is_number),
        ):
            if bad * 2 > of:
                rejected = pl.concat(self._rejected).sort("line", maintain_order=True)
                reason = rejected.filter(among)["reason"].mode().sort()[0]
                line, _, raw = rejected.filter(reason=reason).row(0)
                cure = _CURES.get(reason.partition(' in "')[0], ANY_CURE)
                if reason in (NO_TIME, _NO_STATION) and bad < of:
                    cure = f"If a cell is merged over several rows, repeat it in each. {cure}"
                problem = (
                    f"{reason}: {printable(raw, 120)}. {bad:,} of the {of:,} {what} cannot be read. {cure}"
                )
                raise InputError(problem, file=self._name, line=line)

    def _refuse_empty(self) -> None:
        if self._numbers or self._is_answer:
            return
        if not self._columns:
            raise InputError("is empty: it has no times or numbers. Export it again.", file=self._name)
        if not self._rows:
            cure = f"Check that the export holds readings. {_CURES[NO_TIME]}"
            raise self._lacking("rows with a time", cure, self._columns, self._header_line)
        raise self._lacking("numbers", f"Check the export. {_NAME_VALUES}", self._columns, self._header_line)

    def _lacking(self, what: str, cure: str, columns: list[str], line: int | None) -> InputError:
        if any(re.match(r"\d+[-/.]\d+[-/.]\d+", column) for column in columns):
            cure = "If the table has no header, add a row that names its columns."
        return InputError(f"no {what} among {listed(columns)}. {cure}", file=self._name, line=line)


def _mostly_repeats(times: pl.Series) -> bool:
    return times.drop_nulls().n_unique() * 3 < times.count() * 2


def _modified(cells: pl.DataFrame, layout: Layout, block: Block) -> pl.Expr:
    if "modified" in layout.roles:
        with suppress(InputError):
            return pl.lit(TimeReader("").read(cells[layout.roles["modified"]], block.lines))
    return pl.lit(None, TIME)
