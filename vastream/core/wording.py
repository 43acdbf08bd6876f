"""Times, numbers and answers as people read and write them."""

import difflib
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from vastream.core.windows import Window

TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def stamp(time: datetime) -> str:
    """For addresses."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def when(time: datetime) -> str:
    return f"{time.day} {time:%b} {_clock(time)}"


def span(window: Window) -> str:
    """
    >>> span(Window(datetime(2024, 3, 7, 18, tzinfo=UTC), datetime(2024, 3, 8, tzinfo=UTC)))
    '7 Mar 2024, 18:00–00:00 UTC'
    """
    start, end = window.start, window.end
    until = f"–{_clock(end)}" if end - start < timedelta(days=1) else f" – {when(end)}"
    return f"{start.day} {start:%b %Y}, {_clock(start)}{until} UTC"


def between(start: datetime, end: datetime) -> str:
    return span(Window(start, end))


def length(duration: timedelta) -> str:
    """
    >>> length(timedelta(minutes=90)), length(timedelta(hours=24)), length(timedelta(hours=6))
    ('90 minutes', '1 day', '6 hours')
    """
    seconds = round(duration.total_seconds())
    units = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
    unit = next(name for name, size in units.items() if seconds % size == 0)
    return counted(seconds // units[unit], unit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """
    >>> figure(1234.5), figure(12.345), figure(0.0123), figure(4.0), figure(1e-5)
    ('1,234', '12.3', '0.0123', '4', '<0.01')
    """
    if 0 < value < 0.01:
        return "<0.01"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def suggestion(key: str, known: Collection[str], noun: str) -> str:
    """
    >>> suggestion("ratio", ["burst.ratio"], "setting"), suggestion("zzz", ["why"], "parameter")
    ('Did you mean burst.ratio?', 'The parameters are: why.')
    """
    close = [each for each in known if each.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    listed = f"The {noun}s are: {', '.join(known) or 'none'}."
    return f"Did you mean {' or '.join(close)}?" if close else listed


def _clock(time: datetime) -> str:
    return f"{time:%H:%M:%S}" if time.second else f"{time:%H:%M}"
