"""Feeds whose records come as files do, in any format and under the user's own names."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.records import POSTS, READINGS, Batch
from vastream.core.settings import Names, setting
from vastream.sources.feeds.feed import Feed, Line
from vastream.sources.feeds.messages import joined
from vastream.sources.files.decoding import check_encoding
from vastream.sources.files.numbers import DECIMAL_COMMA
from vastream.sources.files.times import DAY_FIRST, check_timezone
from vastream.sources.posts import PostFormat, read_posts
from vastream.sources.readings import ReadingFormat, read_readings
from vastream.sources.readings.format import by_column
from vastream.sources.records import read_records

_POST_FIELDS = ("id", "time", "text", "author", "lat", "lon")
_READING_FIELDS = ("time", "station", "attribute", "value")
# The readers of files name their own flags, and a feed has others.
_CURES = {
    r"--(\w+)-column": r"--map \1=NAME",
    r'--column "([^"]*)=([^"]*)"': r'--map "\2=\1"',
    r"--column\b": "--map",
}


class Mapped(Feed):
    map: Names = setting(
        (), "Fields", "Where each is, if not found by itself: text=title, time=meta.date, discharge=q."
    )
    units: Names = setting((), "Units", "Of readings that name none: discharge=cfs.")
    station: str = setting("", "Station", "Of readings that name none. Default: as the file or the feed.")
    timezone: str = setting("", "Time zone", "Of times that name none. Default: UTC.")
    dates: Literal["", "day-first", "month-first"] = setting(
        "", "Dates", "day-first or month-first, where 03/04/2024 could be either."
    )
    decimal: Literal["", "comma", "point"] = setting(
        "", "Decimal", "comma or point, where 1,234 could be either."
    )
    encoding: str = setting("", "Encoding", "Of text that is not in UTF-8, such as shift-jis.")

    def check(self, pipeline: Pipeline[Any]) -> None:
        super().check(pipeline)
        fields, _ = by_column(self.map, "the map", "NAME"), by_column(self.units, "units", "UNIT")
        known = {tuple(POSTS): _POST_FIELDS, tuple(READINGS): fields}.get(tuple(pipeline.schema), ())
        if unknown := [each for each in fields if each not in known]:
            cure = f"Posts have: {', '.join(known)}." if known else "Its columns are found by their names."
            raise InputError(f'the {pipeline.name} pipeline has no field "{unknown[0]}" to map. {cure}')
        if self.timezone:
            check_timezone(self.timezone)
        if self.encoding:
            check_encoding(self.encoding)

    @property
    def has_own_form(self) -> bool:
        """Whether any option says how to read its records, which are then no plain messages."""
        return any(getattr(self, each) for each in Mapped.model_fields)

    def read(self, file: Path, line: Line) -> Batch:
        try:
            return joined(list(self._batches(file, line.pipeline)), line)
        except InputError as error:
            problem = error.problem
            for theirs, ours in _CURES.items():
                problem = re.sub(theirs, ours, problem)
            raise InputError(problem, line=error.line) from None

    def read_bytes(self, content: bytes, line: Line, name: str = "") -> Batch:
        """As a file of that name, or else of the feed's."""
        with TemporaryDirectory(prefix="vastream-") as folder:
            (file := Path(folder, name or line.name)).write_bytes(content)
            batch = self.read(file, line)
        return Batch(batch.records, batch.rejected.with_columns(source=pl.lit(name or line.name)))

    def _batches(self, file: Path, pipeline: Pipeline[Any]) -> Iterator[Batch]:
        fields = by_column(self.map, "the map", "NAME")
        decimal_comma = DECIMAL_COMMA.get(self.decimal)
        common: dict[str, Any] = {
            "encoding": self.encoding or None,
            "timezone": self.timezone or None,
            "day_first": DAY_FIRST.get(self.dates),
        }
        if pipeline.schema == POSTS:
            columns: dict[str, Any] = {f"{role}_column": name for role, name in fields.items()}
            return read_posts([file], PostFormat(**columns, **common))
        if pipeline.schema == READINGS:
            format = ReadingFormat(
                **{f"{role}_column": fields.pop(role, None) for role in _READING_FIELDS},  # type: ignore[arg-type]
                attributes={name: attribute for attribute, name in fields.items()},
                units=by_column(self.units, "units", "UNIT"),
                station=self.station or None,
                decimal_comma=decimal_comma,
                **common,
            )
            return read_readings([file], format)
        return read_records(file, pipeline.schema, decimal_comma=decimal_comma, **common)
