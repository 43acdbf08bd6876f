"""Chooses each column's type from all of its cells, so that no value is lost to a guess."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import polars as pl

from vastream.sources.files.block import printable
from vastream.sources.files.header import is_unnamed
from vastream.sources.tables.cells import KINDS, are_missing, fewest_misfits, is_id, misfits
from vastream.sources.tables.held import LINE, HeldFile

_WIDER = {"integer": "number", "date": "time"}
_AMOUNT = r"^-?\p{Sc} ?-?[\d.,]{1,20}$|^-?[\d.,]{1,20} ?[\p{Sc}%]$"
# These are tried first, which spares reading a column of words as times.
_TRIED_CELLS = 64
# One for each kind that a column can pass through. What is still in doubt then is refused when it is read.
_MOST_PASSES = len(KINDS)


@dataclass
class _Guess:
    # What the column can still be, the likeliest first.
    kinds: list[str]
    has_values: bool = False
    # Why it is text, if it is mostly something else.
    remark: str = ""

    def narrow(self, file: HeldFile, cells: pl.Series, lines: pl.Series, is_first_look: bool) -> bool:
        """Gives whether earlier cells have to be looked at again."""
        if not self.has_values and are_missing(cells).all():
            return False
        so_far = self.kinds[0] if self.has_values else None
        tried = cells.is_not_null().arg_true().head(_TRIED_CELLS)
        filled = len(tried) - int(are_missing(cells.gather(tried)).sum())
        while (kind := self.kinds[0]) != "text":
            odd = tried.gather(fewest_misfits(file.spelling, kind, cells.gather(tried), lines.gather(tried)))
            mostly_fits = kind == so_far or len(odd) * 2 < filled or odd.is_empty()
            if odd.is_empty():
                odd, is_sure = misfits(file.spelling, kind, cells, lines, is_first_look)
                if odd.is_empty():
                    self.has_values = True
                    return not is_sure or so_far not in (None, kind)
            if mostly_fits and not is_id(cell := cells[odd[0]]):
                self.remark = (
                    f'{file.name}, line {lines[odd[0]]} has "{printable(cell, 40)}" among its {kind}s'
                )
            del self.kinds[0]
        if filled and (amounts := tried.filter(cells.gather(tried).str.contains(_AMOUNT))).len() * 2 > filled:
            self.remark = f'{file.name}, line {lines[amounts[0]]} has a sign in "{cells[amounts[0]]}"'
        return False


def choose_kinds(
    files: Sequence[HeldFile], names: dict[str, str], text: Collection[str], warn: Callable[[str], None]
) -> dict[str, str]:
    """By the columns' keys. One with neither a name nor a value, as after a last separator, is left out."""
    guesses = {key: _first_guess(files, key, key in text) for key in names}
    open = set(guesses)
    for look in range(_MOST_PASSES):
        again: set[str] = set()
        for file in (each for each in files if not each.is_typed):
            keys = [key for key in names if key in open and guesses[key].kinds[0] != "text"]
            for block in file.cells(keys) if keys else ():
                for cells in block.drop(LINE):
                    if guesses[cells.name].narrow(file, cells, block[LINE], is_first_look=not look):
                        again.add(cells.name)
        if not (open := again):
            break
    for key, guess in guesses.items():
        if guess.kinds[0] == "text" and guess.remark:
            warn(f'"{names[key]}" is kept as text, since {guess.remark}.')
    return {
        key: guess.kinds[0] if guess.has_values else "text"
        for key, guess in guesses.items()
        if guess.has_values or guess.kinds[0] == "text" or not is_unnamed(key) or key == next(iter(names))
    }


def _first_guess(files: Sequence[HeldFile], key: str, is_text: bool) -> _Guess:
    declared = {"text"} if is_text else {kind for file in files for kind in file.declared.get(key, ())}
    kinds = [kind for kind in KINDS if all(kind in (each, _WIDER.get(each), "text") for each in declared)]
    return _Guess(kinds, has_values=bool(declared))
