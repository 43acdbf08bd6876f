"""What a gauge file does not say for itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vastream.core.errors import InputError


@dataclass(frozen=True)
class ReadingFormat:
    # For files that name no station; the file's name if None.
    station: str | None = None
    # For times that name no zone; UTC if None.
    timezone: str | None = None
    # None settles the order from the column, or refuses.
    day_first: bool | None = None
    # None settles it from the numbers, or refuses.
    decimal_comma: bool | None = None
    encoding: str | None = None
    time_column: str | None = None
    station_column: str | None = None
    # Of a long table: what was measured, and its value.
    attribute_column: str | None = None
    value_column: str | None = None
    # The attribute of a column.
    attributes: Mapping[str, str] = field(default_factory=dict)
    # The unit of a column, or of those columns of an attribute that state no known one.
    units: Mapping[str, str] = field(default_factory=dict)
    # Numbers that stand for no value, besides the usual ones.
    no_data: Sequence[float] = ()

    def columns(self) -> dict[str, str]:
        """The columns that were named, by the role that they play."""
        roles = ("time", "station", "attribute", "value")
        return {role: column for role in roles if (column := getattr(self, f"{role}_column"))}


def by_column(assignments: Iterable[str], flag: str, what: str) -> dict[str, str]:
    """From texts such as `flow=cfs`."""
    pairs = {}
    for assignment in assignments:
        column, _, value = (part.strip() for part in assignment.rpartition("="))
        if not column or not value:
            raise InputError(f'{flag} needs COLUMN={what}, not "{assignment}".')
        pairs[column] = value
    return pairs
