"""Columns of times in any mix of spellings, read into UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa

from vastream.core.errors import InputError
from vastream.core.records import TIME

# As a form or a feed says it.
DAY_FIRST = {"day-first": True, "month-first": False}

# Outside these, a time is a placeholder or a slip.
EARLIEST, LATEST = datetime(1800, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)

# What programs write. Whichever fits a column's first value is tried on all of it, which is fast.
_COMMON = {
    r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+][\d:]+)": "%Y-%m-%dT%H:%M:%S%.f%#z",
    r"\d{4}-\d\d-\d\d [\d:.]+(Z|[-+][\d:]+)": "%Y-%m-%d %H:%M:%S%.f%#z",
    r"\d{4}-\d\d-\d\dT[\d:.]+": "%Y-%m-%dT%H:%M:%S%.f",
    r"\d{4}-\d\d-\d\d [\d:.]+": "%Y-%m-%d %H:%M:%S%.f",
    r"\w{3} \w{3} \d\d [\d:]{8} [-+]\d{4} \d{4}": "%a %b %d %H:%M:%S %z %Y",
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# Hours from UTC. Names with several meanings, such as IST, are left out; CST is American, as in RFC 822.
_ZONES = {
    **{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2},
    **{"eet": 2, "eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"akst": -9, "akdt": -8, "hst": -10},
}
_ZONE = (
    rf"(?<zone>{'|'.join(sorted(_ZONES, key=len, reverse=True))})? ?"
    r"(?:(?<sign>[-+])(?<zone_hours>[01]?\d):?(?<zone_minutes>[0-5]\d)?)?"
)
_CLOCK = (
    r"(?:^|t|[ _,-]+)(?:at )?(?<hour>\d\d?)[:h](?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    rf" ?(?:(?<half>[ap])\.?m\.?)? ?{_ZONE}"
)
_DATE = r"(?<a>\d{1,4}|[a-z]{3,9})[-/., ]+(?<b>\d\d?|[a-z]{3,9})[-/., ]+(?<c>\d{1,4})\.?"
_REWRITES = {
    r"[\s·]+": " ",
    r"^[' ]+|\[[a-z_/]+\]$| ?\([a-z ]+\)$|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r"(\d)(?:st|nd|rd|th)\b(?: of)?": "${1}",
    r"^(\d{4})(\d\d)(\d\d)[t _]?(\d\d):?(\d\d):?(\d\d)": "${1}-${2}-${3} ${4}:${5}:${6}",
    r"^(\d{4})(\d\d)(\d\d)[t _]?(\d\d):?(\d\d)": "${1}-${2}-${3} ${4}:${5}",
    r"^(\d{4})(\d\d)(\d\d)\b": "${1}-${2}-${3}",
    r"^(\d{4})年 ?(\d+)月 ?(\d+)日 ?": "${1}-${2}-${3} ",
    r"(.{6}[ t]\d\d?)\.(\d\d)\.(\d\d)\b": "${1}:${2}:${3}",
    r"( \d\d?) ?([ap]m)\b": "${1}:00 ${2}",
    # X and C put the year last.
    r"^([a-z]+ \d+) (\d+:.*) (\d{4})$": "${1} ${3} ${2}",
}


class UnsettledDayOrder(InputError):
    """Nothing so far tells whether the day or the month comes first."""


def check_timezone(name: str) -> str | timedelta:
    """A zone of the tz database, or a fixed offset from UTC."""
    fixed = re.fullmatch(_ZONE.replace("(?<", "(?P<"), name.strip().lower())
    if fixed and name.strip() and name.upper() not in ("CET", "EET", "WET"):
        offset = timedelta(hours=int(fixed["zone_hours"] or 0), minutes=int(fixed["zone_minutes"] or 0))
        return timedelta(hours=_ZONES.get(fixed["zone"], 0)) + (-offset if fixed["sign"] == "-" else offset)
    try:
        pl.Series([0], dtype=pl.Datetime("us")).dt.replace_time_zone(name or "?")
    except pl.exceptions.PolarsError:
        raise InputError(
            f'"{name}" is not a time zone. Give --timezone a name such as Europe/Paris, '
            "or an offset such as +02:00."
        ) from None
    return name


def zone_named(name: str) -> tzinfo:
    zone = check_timezone(name)
    return timezone(zone) if isinstance(zone, timedelta) else ZoneInfo(zone)


def zone_in_header(column: str) -> str | None:
    """The zone that a column's name gives in brackets, as in `Time (EST)`."""
    bracketed = re.search(r"[(\[]([^()\[\]]+)[)\]]", column)
    try:
        return bracketed[1] if bracketed and check_timezone(bracketed[1]) is not None else None
    except InputError:
        return None


class TimeReader:
    """Reads one file's times, block by block, and remembers the order of day and month once it is settled."""

    def __init__(self, file: str, day_first: bool | None = None) -> None:
        self._file, self.day_first = file, day_first

    def read(self, cells: pl.Series, lines: pl.Series, timezone: str | None = None) -> pl.Series:
        """The times, null where unreadable. `timezone` is for those that name none."""
        zone = check_timezone(timezone or "UTC")
        if isinstance(cells.dtype, pl.Datetime):
            times = cells.dt.cast_time_unit("us")
            return _plausible(
                times.dt.convert_time_zone("UTC") if cells.dtype.time_zone else localise(times, zone)
            )
        first = cells.drop_nulls().first()
        spelling = next((each for shape, each in _COMMON.items() if re.fullmatch(shape, str(first))), None)
        if spelling:
            times = _in_spelling(cells, spelling)
            times = _plausible(times if "z" in spelling else localise(times, zone))
        else:
            times = _from_numbers(cells, zone)
        if times.null_count() == cells.null_count():
            return times
        rest = (times.is_null() & cells.is_not_null()).arg_true()
        odd = cells.gather(rest).str.strip_chars()
        # Spellings are taken apart once each, however many rows share them.
        distinct = pl.DataFrame({"cell": odd, "line": lines.gather(rest)}).unique(
            "cell", keep="first", maintain_order=True
        )
        read = _from_numbers(distinct["cell"], zone)
        words = distinct.with_columns(
            pl.when(read.is_null() & (pl.col("cell").str.len_bytes() < 100)).then("cell")
        )
        read = read.fill_null(_plausible(self._from_words(words, zone)))
        found = odd.replace_strict(distinct["cell"], read.to_physical(), return_dtype=pl.Int64)
        return times.to_physical().scatter(rest, found).cast(TIME)

    def at_clock_changes(self, cells: pl.Series, times: pl.Series, timezone: str | None) -> pl.DataFrame:
        """The cells, read as `times`, that name no zone and are in an hour that `timezone` repeats or skips.

        Gives each one's `row`, and its `later` meaning, which is null in a skipped hour.
        """
        zone = check_timezone(timezone or "UTC")
        if isinstance(zone, timedelta):
            return pl.DataFrame(schema={"row": pl.UInt32, "later": TIME})
        span = timedelta(hours=2)
        before, after = (
            (times + shift).dt.convert_time_zone(zone).dt.replace_time_zone(None) for shift in (-span, span)
        )
        rows = (after - before != 2 * span).arg_true()
        near = cells.gather(rows)
        local = self.read(near, rows).dt.replace_time_zone(None)
        later = local.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
        found = pl.DataFrame({"row": rows, "later": later.dt.convert_time_zone("UTC")})
        return found.filter(self.names_no_zone(near) & found["later"].ne_missing(times.gather(rows)))

    def names_no_zone(self, cells: pl.Series) -> pl.Series:
        lines = pl.zeros(len(cells), pl.Int64, eager=True)
        return self.read(cells, lines) != self.read(cells, lines, "+01:00")

    def _from_words(self, cells: pl.DataFrame, zone: str | timedelta) -> pl.Series:
        text = cells["cell"].str.to_lowercase()
        for pattern, replacement in _REWRITES.items():
            text = text.str.replace_all(pattern, replacement)
        groups = text.str.extract_groups(f"^{_DATE}(?:{_CLOCK})? ?$".replace(r"\d", "[0-9]"))
        parts = cells.hstack(groups.struct.unnest())
        a, b, c = _number("a"), _number("b"), _number("c")
        year_first = (pl.col("a").str.len_bytes() == 4) & a.is_not_null()
        self._refuse_short_year_first(parts.filter(~year_first, a.is_not_null(), b.is_not_null()))
        self._settle(parts.filter(~year_first, a.is_between(1, 31), b.is_between(1, 31), a != b))

        day_first = b.is_null() | (a.is_not_null() & bool(self.day_first))
        short_year = pl.when(pl.col("c").str.len_bytes() == 2).then(
            c + pl.when(c < 69).then(2000).otherwise(1900)
        )
        year = pl.when(year_first).then(a).otherwise(short_year.otherwise(c))
        month = pl.when(year_first | day_first).then(_month("b")).otherwise(_month("a"))
        day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
        date = pl.concat_str(year, month, day, separator="-").str.to_datetime(
            "%Y-%m-%d", time_unit="us", strict=False
        )

        hour, minute, second = (_number(part).fill_null(0) for part in ("hour", "minute", "second"))
        half = pl.col("half")
        hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + (half == "p") * 12)
        seconds = hour * 3600 + minute * 60 + second
        micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
        local = pl.when(seconds <= 86_400, minute < 60, second <= 60).then(
            date + pl.duration(seconds=seconds, microseconds=micros)
        )

        named = pl.col("zone").replace_strict(_ZONES, default=None, return_dtype=pl.Int64) * 60
        stated = _number("zone_hours") * 60 + _number("zone_minutes").fill_null(0)
        offset = pl.coalesce(pl.when(pl.col("sign") == "-").then(-stated).otherwise(stated), named)
        read = parts.select(
            local=local, exact=(local - pl.duration(minutes=offset)).dt.replace_time_zone("UTC")
        )
        return read["exact"].fill_null(localise(read["local"], zone))

    def _refuse_short_year_first(self, dates: pl.DataFrame) -> None:
        """Days change more often than years, so 24/06/13, 24/06/14 may well be in 2024."""
        a, b, c = _number("a"), _number("b"), _number("c")
        possible = ((pl.col("c").str.len_bytes() == 2) & c.is_between(1, 31) & (b <= 12)).all()
        if self.day_first is None and dates.select(possible & (c.rle_id().max() > a.rle_id().max())).item():
            cell, line = dates["cell", "line"].row(0)
            problem = (
                f'"{cell}" may begin with its year. If so, write years with four digits. '
                "If not, pass --day-first or --month-first."
            )
            raise InputError(problem, file=self._file, line=line)

    def _settle(self, dates: pl.DataFrame) -> None:
        """Settles the order from dates such as 03/04/2024. A few that go against it become unreadable."""
        if self.day_first is not None:
            return
        a, b = _number("a"), _number("b")
        days, months = dates.filter(a > 12, b <= 12), dates.filter(a <= 12, b > 12)
        fewer, more = sorted((days, months), key=len)
        cure = "Pass --day-first or --month-first."
        if len(fewer) * 10 > len(more):
            day, month = days.row(0, named=True), months.row(0, named=True)
            other = f'"{month["cell"]}" on line {month["line"]}'
            problem = f'"{day["cell"]}" has the day first, but {other} has the month first.'
            raise InputError(f"{problem} {cure}", file=self._file, line=day["line"])
        if len(more):
            self.day_first = more is days
        elif len(either := dates.filter(a <= 12, b <= 12)):
            date = either.row(0, named=True)
            one, other = (f"{EARLIEST.replace(month=int(date[part])):%B}" for part in "ab")
            problem = f'"{date["cell"]}" could be in {one} or {other}. {cure}'
            raise UnsettledDayOrder(problem, file=self._file, line=date["line"])


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _month(part: str) -> pl.Expr:
    named = (
        pl.col(part).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None, return_dtype=pl.Int64)
    )
    return _number(part).fill_null(named)


def _in_spelling(cells: pl.Series, spelling: str) -> pl.Series:
    # Arrow reads ISO 8601 six times as fast, but only when it can read every cell.
    with suppress(pa.ArrowInvalid):
        return pl.Series(
            cells.name, cells.to_arrow().cast(pa.timestamp("us", "UTC" if "z" in spelling else None))
        )
    return cells.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)


def _from_numbers(cells: pl.Series, zone: str | timedelta) -> pl.Series:
    """Time since 1970 in seconds, ms, us or ns, told apart by size; or a spreadsheet's count of days."""
    whole = cells.cast(pl.Int64, strict=False)
    real = whole.cast(pl.Float64)
    if whole.null_count() > cells.null_count():
        # 1.70929E+12 has lost its minutes, so an exponent needs ten digits before it.
        rounded = cells.str.contains(r"^\d(?:[.,]\d{0,8})?[eE]")
        real = (
            cells.str.replace(",", ".", literal=True)
            .cast(pl.Float64, strict=False)
            .set(rounded.fill_null(False), None)
        )
    number = pl.col("real")
    micros = pl.when(number.is_between(1e17, 9e18)).then(
        pl.coalesce("whole", number.cast(pl.Int64, strict=False)) // 1000
    )
    # Each unit starts in 1973, but milliseconds in 1979: smaller numbers are dates such as 202403011200.
    for low, high, scale in ((1e8, 1e10, 1e6), (3e11, 1e13, 1e3), (1e14, 1e16, 1)):
        micros = micros.when(number.is_between(low, high)).then(
            (number * scale).round().cast(pl.Int64, strict=False)
        )  # type: ignore[assignment]
    frame = pl.DataFrame({"whole": whole, "real": real})
    times = frame.select(micros.cast(TIME)).to_series()
    if not times.has_nulls():
        return times
    days = pl.when(number.is_between(30_000, 70_000)).then(((number - 25_569) * 86_400).round() * 1e6)
    return times.fill_null(
        localise(frame.select(days.cast(pl.Int64).cast(pl.Datetime("us"))).to_series(), zone)
    )


def localise(local: pl.Series, zone: str | timedelta) -> pl.Series:
    """Of the hour that autumn repeats, the first. The hour that spring skips is read as winter time."""
    if zone in ("UTC", timedelta(0)):
        return local.to_physical().cast(TIME)
    local = _plausible(local.to_physical().cast(TIME)).dt.replace_time_zone(None)
    if isinstance(zone, timedelta):
        return (local - zone).dt.replace_time_zone("UTC")
    times = local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if times.null_count() > local.null_count():
        hour = timedelta(hours=1)
        times = times.fill_null(
            (local - hour).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null") + hour
        )
    return times.dt.convert_time_zone("UTC")


def _plausible(times: pl.Series) -> pl.Series:
    return pl.select(pl.when(times.is_between(EARLIEST, LATEST)).then(times)).to_series()
