"""Decides, from the file and the flags, what each measured column becomes."""

from collections.abc import Sequence
from typing import NamedTuple

from vastream.core.errors import InputError
from vastream.rivers.attributes import ATTRIBUTES
from vastream.sources.files.block import plain_name, printable
from vastream.sources.readings.format import ReadingFormat
from vastream.sources.readings.parameters import identify
from vastream.sources.readings.units import Conversion, conversion, units_of


class Measure(NamedTuple):
    attribute: str
    unit: str | None
    source_unit: str | None
    # None if the attribute is known and the unit is not, or is left out in only some rows.
    conversion: Conversion | None

    def check(self, column: str, file: str, line: int | None) -> Conversion:
        if self.conversion is None:
            name, unit = printable(column, 120), printable(self.source_unit or "", 40)
            if not unit:
                cure = f'Fill it in, or pass --unit "{self.attribute}=UNIT" for the rows that have none.'
                raise InputError(
                    f'"{name}" has no unit here, but has in other rows. {cure}', file=file, line=line
                )
            raise InputError(
                f'"{name}" is in "{unit}", which is not a known unit of {self.attribute}. '
                f'Pass --unit "{name}=UNIT" with one of {", ".join(units_of(self.attribute))}; '
                f'or --column "{name}=NAME" to keep it unconverted under another name.',
                file=file,
                line=line,
            )
        return self.conversion


class Measures:
    """Shared by all the files, since a flag need only fit one of them."""

    def __init__(self, format: ReadingFormat) -> None:
        self._format = format
        self._unused = {("--column", key) for key in format.attributes} | {
            ("--unit", key) for key in format.units
        }

    def of(self, column: str, name: str, stated: Sequence[str]) -> Measure:
        """`name` says what was measured: in a wide table it is the `column` itself."""
        attribute, unit = identify(name, stated)
        for key, given in self._format.attributes.items():
            if _is_exactly(key, column, name) or plain_name(key) == plain_name(name):
                self._unused.discard(("--column", key))
                attribute = next(
                    (each for each in ATTRIBUTES if plain_name(each) == plain_name(given)), given
                )
        for key, given in self._format.units.items():
            if _is_exactly(key, column, name) or plain_name(key) in (plain_name(name), plain_name(attribute)):
                self._unused.discard(("--unit", key))
                is_settled = unit and (attribute not in ATTRIBUTES or conversion(attribute, unit))
                unit = unit if is_settled and not _is_exactly(key, column, name) else given
        if attribute not in ATTRIBUTES:
            return Measure(attribute, unit, unit, Conversion())
        how = conversion(attribute, unit) if unit else Conversion()
        return Measure(attribute, ATTRIBUTES[attribute].unit, unit, how)

    def check_flags_were_used(self) -> None:
        for flag, key in sorted(self._unused):
            raise InputError(
                f'{flag} names "{key}", but no file has such a column. Spell it as the header does.'
            )


def _is_exactly(key: str, *names: str) -> bool:
    return key.casefold() in (name.casefold() for name in names)
