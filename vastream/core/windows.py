"""Durations, and tumbling windows of event time aligned to the Unix epoch."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_PART = (
    r"(\d{1,8}(?:\.\d+)?)\s*(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
)


def parse_duration(text: str) -> timedelta:
    """
    >>> parse_duration("1h30m") == parse_duration("90 minutes") == timedelta(minutes=90)
    True
    """
    spelled = text.strip().lower()
    if re.fullmatch(f"(?:{_PART}){{1,5}}", spelled):
        seconds = sum(float(count) * _SECONDS[unit[0]] for count, unit in re.findall(_PART, spelled))
        with suppress(OverflowError):
            return timedelta(seconds=round(seconds))
    raise ValueError("write a duration as a number and a unit, such as 90s, 30m, 6h or 1d")


def format_duration(duration: timedelta) -> str:
    """
    >>> format_duration(timedelta(minutes=90)), format_duration(timedelta(hours=24))
    ('90m', '1d')
    """
    seconds = round(duration.total_seconds())
    unit = next(unit for unit in "dhms" if seconds % _SECONDS[unit] == 0) if seconds else "s"
    return f"{seconds // _SECONDS[unit]}{unit}"


def parse_time(name: str, text: str, zone: tzinfo = UTC) -> datetime:
    """ISO 8601, in `zone` unless it names an offset. `name` is that of its flag or field.

    >>> parse_time("--at", "2024-03-04T13:00+01:00") == parse_time("--at", "2024-03-04 12:00")
    True
    """
    try:
        time = datetime.fromisoformat(text.strip())
        if not 1800 <= time.year < 3000:
            raise ValueError
    except ValueError:
        cure = "Write a time as 2024-03-04 or 2024-03-04 17:30, in the years 1800 to 2999."
        raise InputError(f'{name} cannot be "{text[:80]}". {cure}') from None
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)


@dataclass(frozen=True, order=True)
class Window:
    """The times from `start` up to, but not including, `end`."""

    start: datetime
    end: datetime

    @classmethod
    def containing(cls, time: datetime, length: timedelta) -> "Window":
        start = EPOCH + (time - EPOCH) // length * length
        return cls(start, start + length)


def window_start(length: timedelta) -> pl.Expr:
    """The start of each record's window. Polars' own `truncate` would align weeks to Monday."""
    micros = length // timedelta(microseconds=1)
    return (pl.col("time").dt.epoch("us") // micros * micros).cast(TIME).alias("window_start")
