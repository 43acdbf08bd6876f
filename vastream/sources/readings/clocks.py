"""The time of each row in UTC: from one column or several, in the zone that the file or the flag names."""

from collections.abc import Callable, Mapping

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.sources.files.block import Block, plain_name
from vastream.sources.files.faults import NO_TIME, UNREADABLE_TIME
from vastream.sources.files.times import TimeReader, UnsettledDayOrder
from vastream.sources.readings.format import ReadingFormat
from vastream.sources.readings.titles import day_first_in, known_zone, titled_zone, zone_of_column

UNKNOWN_ZONE = "unknown time zone"
SKIPPED_HOUR = "in the hour that daylight saving skips: if the clock never changes, give --timezone an offset"


class Clocks:
    """Reads one file's times."""

    def __init__(self, file: str, format: ReadingFormat, note: Callable[[str], None]) -> None:
        self._file, self._timezone, self._note = file, format.timezone, note
        self._times = TimeReader(file, format.day_first)

    def read(self, block: Block, cells: pl.DataFrame, roles: Mapping[str, str]) -> pl.DataFrame:
        """Each row's `time`, its `later` meaning in the hour that autumn repeats, and its `fault`."""
        names = [roles[role] for role in ("time", "clock") if role in roles]
        heading = " ".join([*names, *(f"({unit})" for name in names for unit in block.units.get(name, ()))])
        rows = cells.select(
            given=_joined(cells, roles),
            line=block.lines,
            zone=pl.col(roles["zone"]).str.strip_chars() if "zone" in roles else pl.lit(None, pl.String),
        ).with_row_index("row")
        usual = self._usual_zone(block, heading)
        try:
            parts = self._in_zones(rows, usual)
        except UnsettledDayOrder:
            self._times.day_first = day_first_in(heading)
            parts = self._in_zones(rows, usual)
        return (pl.concat(parts).sort("row") if len(parts) > 1 else parts[0]).select("time", "later", "fault")

    def _usual_zone(self, block: Block, heading: str) -> str | None:
        named = zone_of_column(heading)
        zone = known_zone(named or "") or titled_zone(block.titles) or self._timezone
        if named and not zone:
            problem = f'"{named}" is not a known time zone. Pass --timezone with a name such as Asia/Kolkata.'
            raise InputError(problem, file=self._file, line=block.header_line)
        return zone

    def _in_zones(self, rows: pl.DataFrame, usual: str | None) -> list[pl.DataFrame]:
        parts = []
        for part in _by_zone(rows):
            given, named = part["given"], part["zone"][0]
            zone = (known_zone(named) or self._timezone) if named else usual
            times = self._times.read(given, part["line"], zone)
            is_unknown = pl.repeat(False, part.height, eager=True)
            if zone is None and named:
                is_unknown = self._times.names_no_zone(given)
            elif zone is None and self._times.names_no_zone(given.filter(times.is_not_null()).head(1)).any():
                self._note(
                    f"{self._file}: the times name no zone, and are taken as UTC. If not, pass --timezone."
                )
            changes = self._times.at_clock_changes(given, times, zone)
            fault = (
                pl.when(
                    pl.int_range(pl.len()).is_in(changes.filter(pl.col("later").is_null())["row"].to_list())
                )
                .then(pl.lit(SKIPPED_HOUR))
                .when(is_unknown)
                .then(pl.lit(UNKNOWN_ZONE))
            )
            if times.has_nulls():
                is_blank = given.cast(pl.String).str.strip_chars().fill_null("") == ""
                fault = (
                    fault.when(is_blank)
                    .then(pl.lit(NO_TIME))
                    .when(times.is_null())
                    .then(pl.lit(UNREADABLE_TIME))
                )
            later = pl.repeat(None, part.height, dtype=pl.Int64, eager=True)
            later = later.scatter(changes["row"], changes["later"].to_physical()).cast(TIME)
            parts.append(part.select("row", time=times, later=later, fault=fault))
        return parts


def _by_zone(rows: pl.DataFrame) -> list[pl.DataFrame]:
    """Unknown zones stay together, since a column of something else may have a value for each row."""
    if not rows["zone"].count():
        return [rows]
    zones = {name: name and (known_zone(name[:100]) or "?") for name in rows["zone"].drop_nulls().unique()}
    return rows.with_columns(pl.col("zone").replace(zones)).partition_by("zone")


def _joined(cells: pl.DataFrame, roles: Mapping[str, str]) -> pl.Expr:
    def text(role: str) -> pl.Expr:
        return pl.col(roles[role]).cast(pl.String).str.strip_chars()

    date = pl.col(roles["time"])
    if roles["time"] == roles.get("day") and {"year", "month"} <= set(roles):
        date = pl.concat_str(text("year"), text("month"), text("day"), separator="-")
    if "clock" not in roles:
        return date
    clock, number = text("clock"), text("clock").str.replace(",", ".").cast(pl.Float64, strict=False)
    # A number is a spreadsheet's fraction of a day, an hour, or hhmm or hhmmss with the leading zeros lost.
    largest = cells.select(number.max()).item() or 0
    if 0 < largest < 1:
        seconds = number * 86_400
    elif largest <= 24 and (cells.height > 2 or plain_name(roles["clock"]) == "hour"):
        seconds = number * 3600 + (
            text("minute").cast(pl.Float64, strict=False) * 60 if "minute" in roles else 0
        )
    else:
        digits = number * (100 if largest <= 2400 else 1)
        seconds = digits // 10_000 * 3600 + digits // 100 % 100 * 60 + digits % 100
    whole = seconds.round().cast(pl.Int64, strict=False)
    parts = (each.cast(pl.String).str.zfill(2) for each in (whole // 3600, whole // 60 % 60, whole % 60))
    clock = pl.coalesce(pl.concat_str(parts, separator=":"), clock)
    # A spreadsheet may add midnight to a date, or give it as a count of days.
    day = date.cast(pl.String).str.strip_chars().str.replace(r"[ T]0?0:00(:00(\.0+)?)?$", "")
    serial = day.cast(pl.Int32, strict=False)
    day = (
        pl.when(serial.is_between(30_000, 70_000))
        .then((serial - 25_569).cast(pl.Date).cast(pl.String))
        .otherwise(day)
    )
    return pl.when(day.str.contains(":")).then(day).otherwise(pl.concat_str(day, clock, separator=" "))
