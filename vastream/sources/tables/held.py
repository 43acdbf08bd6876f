"""One file's cells, held on disk so that they can be gone through again, a column or a few at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from vastream.core.records import REJECTED, Batch
from vastream.core.wording import counted
from vastream.sources.files.block import FAULT, Block, check_width, listed, printable
from vastream.sources.files.opening import display_name, is_regular
from vastream.sources.files.table import in_full_width, read_table
from vastream.sources.tables.cells import Spelling, TableFormat, declared_kind

LINE = "\x00line"
_PART_CELLS = 1 << 24
_TOTALS = re.compile(r"\s*(grand )?(totals?|sum)[:\s]*", re.IGNORECASE)


class HeldFile:
    """Columns go by their `key`, which ignores case, as SQL does."""

    def __init__(self, file: str | Path, format: TableFormat, folder: Path) -> None:
        self.name, self._file, self._format, self._folder = display_name(file), file, format, folder
        self.spelling = Spelling(self.name, None, format)
        # The name of each column by its key, and the types that the file itself gives it.
        self.names: dict[str, str] = {}
        self.declared: dict[str, set[str]] = {}
        self.is_typed = False
        self._keys: dict[str, str] = {}
        self._blocks: list[Path] = []

    def take_in(self, warn: Callable[[str], None]) -> Iterator[Batch]:
        """The records of a batch have only their lines."""
        self._folder.mkdir()
        unsettled: list[str] | None = None
        last: tuple[Any, ...] = ()
        with closing(read_table(self._file, self._format.encoding)) as blocks:
            parts = (part for block in blocks for part in in_full_width(self.name, block, _PART_CELLS))
            for number, block in enumerate(parts):
                if not number:
                    self._begin(block, warn)
                names = self._named(block.columns())
                cells = block.read_typed(unsettled if unsettled is not None and self._is_reread else names)
                faults, cells = cells[FAULT], self._keyed(cells, block)
                if self.is_typed:
                    unsettled = self._declare(cells)
                sound = cells.filter(faults.is_null())
                if not self._is_reread:
                    self._blocks.append(self._folder / str(number))
                    sound.write_ipc(self._blocks[-1], compression="lz4")
                last = sound.row(-1) if sound.height and not self.is_typed else last
                yield Batch(sound.select(LINE), self._rejected(block, faults))
        if _TOTALS.fullmatch(next(filter(None, last[1:]), "")):
            warn(f"{self.name}, line {last[0]} looks like a row of totals. It is kept, so sums include it.")

    def cells(self, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Block by block: LINE, and those of the columns that the block has."""
        if self._is_reread:
            wanted = set(keys)
            names = [name for name, key in self._keys.items() if key in wanted]
            with closing(read_table(self._file)) as blocks:
                yield from (self._keyed(block.read_typed(names), block) for block in blocks)
        for block in map(pl.scan_ipc, self._blocks):
            there = block.collect_schema()
            yield block.select(LINE, *(key for key in keys if key in there)).collect()

    @property
    def _is_reread(self) -> bool:
        """Parquet on a disk is as quick to read again as a copy would be."""
        return self.is_typed and is_regular(self._file)

    def _begin(self, block: Block, warn: Callable[[str], None]) -> None:
        self.spelling, self.is_typed = Spelling(self.name, block.separator, self._format), block.is_typed
        if block.unread_sheets:
            warn(f"{self.name}: read only the first sheet, and left out: {listed(block.unread_sheets)}.")
        if lines := len([each for each in block.titles.splitlines() if each.strip(',;|\t" ')]):
            warn(f"{self.name}: left out {counted(lines, 'line')} above the header.")
        if units := [cell for cells in block.units.values() for cell in cells]:
            warn(f"{self.name}: left out the units below the header: {printable(', '.join(units), 60)}")

    def _named(self, names: list[str]) -> list[str]:
        for position, given in enumerate(names, start=1):
            if given not in self._keys:
                name = given or f"column {position}"
                while name.casefold() in self.names:
                    name += f" {position}"
                self._keys[given], self.names[name.casefold()] = name.casefold(), name
        check_width(self.name, len(self.names))
        return names

    def _keyed(self, cells: pl.DataFrame, block: Block) -> pl.DataFrame:
        found = {self._keys[each.name]: each for each in cells if each.name != FAULT}
        return pl.DataFrame({LINE: block.lines, **found})

    def _declare(self, cells: pl.DataFrame) -> list[str]:
        """Gives the columns whose later values might not fit an integer."""
        for column in cells.drop(LINE):
            if kind := declared_kind(column):
                self.declared.setdefault(column.name, set()).add(kind)
        wide = (pl.UInt64, pl.Int128, pl.UInt128, pl.Decimal)
        return [name for name, key in self._keys.items() if isinstance(cells.schema.get(key), wide)]

    def _rejected(self, block: Block, faults: pl.Series) -> pl.DataFrame:
        if (rows := faults.is_not_null().arg_true()).is_empty():
            return REJECTED.to_frame()
        found = {"line": block.lines.gather(rows), "reason": faults.gather(rows), "raw": block.raw(rows)}
        return pl.DataFrame({"source": self.name, **found}, REJECTED)
