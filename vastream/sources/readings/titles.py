"""What the lines above a header, and the name of a time column, say about station, clock and units."""

import re

from vastream.core.errors import InputError
from vastream.sources.files.times import check_timezone, zone_in_header

# Zones that the USGS writes in tz_cd, whose names mean other things elsewhere.
_USGS_ZONES = {
    "AST": "-04:00",
    "ADT": "-03:00",
    "HDT": "-09:00",
    "GST": "+10:00",
    "CHST": "+10:00",
    "SST": "-11:00",
}
_WITH_SUMMER_TIME = {
    "E": "America/New_York",
    "C": "America/Chicago",
    "M": "America/Denver",
    "P": "America/Los_Angeles",
}


def logger_station(titles: str) -> str | None:
    """The station in TOA5's first line. A logger that was never named gives its model there."""
    line = re.search(r'(?m)^[^\w\n]*TOA5"?\s*([,;\t|])(.*)', titles)
    station, model, *_ = [cell.strip('" \r') for cell in line[2].split(line[1])] + [""] if line else ["", ""]
    return station if station and station != model else None


def titled_station(titles: str) -> str | None:
    return _titled(r"plot title|location name|(?:station|site)(?: ?(?:id|name|number|no))?", titles)


def titled_zone(titles: str) -> str | None:
    return known_zone(_titled(r"time ?zone|(?:utc|time) offset", titles) or "")


def titled_units(titles: str, column: str) -> list[str]:
    """A column's unit, as Solinst (`LEVEL`, then `UNIT: ft`) and AQUARIUS (`Value units: ft`) give it."""
    unit = _titled(rf'{re.escape(column)}[",;\s]+units?', titles)
    return [unit] if unit else []


def titled_parameter(titles: str, column: str) -> str | None:
    """What a column holds, as AQUARIUS gives it (`Value parameter: Discharge`)."""
    return _titled(f"{re.escape(column)} parameter", titles)


def known_zone(name: str) -> str | None:
    """The zone as `check_timezone` takes it, or None.

    >>> list(map(known_zone, ["(UTC-07:00)", "-06:00:00", "Mountain Daylight Time", "ET", "IST"]))
    ['UTC-07:00', '-06:00', 'MDT', 'America/New_York', None]
    """
    name = re.sub(r"(?<=\d:\d\d):00$", "", name.strip().strip("()"))
    if re.fullmatch(r"(Eastern|Central|Mountain|Pacific) ((Standard|Daylight) )?Time", name):
        name = "".join(word[0] for word in name.split())
    if both := re.fullmatch(r"([ECMP])[SD]?T/\1[SD]T|([ECMP])T", name):
        return _WITH_SUMMER_TIME[both[1] or both[2]]
    try:
        check_timezone(name := _USGS_ZONES.get(name.upper(), name))
    except InputError:
        return None
    return name


def zone_of_column(name: str) -> str | None:
    """The zone in a time column's name, known or not.

    >>> list(map(zone_of_column, ["Date Time, GMT-07:00", "time_utc", "Date (MST/MDT)", "Time (hh:mm)"]))
    ['GMT-07:00', 'utc', 'MST/MDT', None]
    """
    found = re.search(
        r"(?i:(?:utc|gmt) ?[-+][\d:]+|(?<![a-z])(?:utc|gmt|[ecmp][sd]t)(?![a-z/])|(?<=time)utc)"
        r"|(?<=[(\[])[A-Z]{1,3}T(?:/[A-Z]{2,3}T)?(?=[)\]])",
        name,
    )
    return found[0] if found else zone_in_header(name)


def day_first_in(name: str) -> bool | None:
    """The order that a column's name spells out, as in `Date (MM/DD/YYYY)`."""
    order = re.search(r"(?i)\b(?:(dd?[-/.]m+)|mm?[-/.]d+)[-/.]y", name)
    return bool(order[1]) if order else None


def _titled(label: str, titles: str) -> str | None:
    found = titles and re.search(rf'(?im)^[#" ]*(?:{label}) *[:=][",;\t ]*([^",;\t\r\n]+)', titles)
    return found[1].strip() if found else None
