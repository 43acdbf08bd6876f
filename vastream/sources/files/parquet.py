"""Parquet, read a few row groups at a time and only in the columns asked for."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs
import pyarrow as pa

from vastream.core.errors import InputError
from vastream.sources.files.block import FAULT, Block, check_width, is_usable_name
from vastream.sources.files.decoding import MAX_RECORD_BYTES, too_long
from vastream.sources.files.opening import ByteStream, check_unpacking, is_regular

MAGIC = b"PAR1"
BLOCK_ROWS = 100_000
# Fewer rows are taken where they would need more than the first. Repeated texts can still pass the second.
_BLOCK_BYTES, MAX_BLOCK_TEXT_BYTES = 128 << 20, 256 << 20
_CELL_BYTES = 16


class ParquetBlock(Block):
    is_typed = True

    def __init__(
        self, name: str, rows: pl.LazyFrame, columns: Mapping[str, tuple[pl.Expr, bool]], lines: pl.Series
    ) -> None:
        """Each column comes with whether it is a time."""
        self._name, self._rows, self._columns, self.lines = name, rows, columns, lines

    def columns(self, sought: Collection[str] = ()) -> list[str]:
        return list(self._columns)

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        found = ((name, self._columns[name]) for name in columns if name in self._columns)
        return self._select(
            columns, {name: it if is_time else it.cast(pl.String) for name, (it, is_time) in found}
        )

    def read_typed(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._select(columns, {name: cell for name, (cell, _) in self._columns.items()})

    def raw(self, rows: pl.Series) -> pl.Series:
        shown = self.read(list(self._columns)[:20]).drop(FAULT)[rows].cast(pl.String)
        return shown.to_struct().struct.json_encode()

    def slice(self, start: int, length: int) -> Block:
        rows, lines = self._rows.slice(start, length), self.lines.slice(start, length)
        return ParquetBlock(self._name, rows, self._columns, lines)

    def _select(self, columns: Sequence[str], cells: Mapping[str, pl.Expr]) -> pl.DataFrame:
        absent = pl.repeat(None, len(self.lines), dtype=pl.String)
        with _refusing_damage(self._name):
            wanted = (cells.get(name, absent).alias(name) for name in [*columns, FAULT])
            found = self._rows.select(wanted).collect()
        # Equal texts share their bytes so far, and would each be copied from here on.
        lengths = (cs.string() | cs.binary()).cast(pl.Binary).bin.size().cast(pl.Int64)
        sizes = found.select(pl.sum_horizontal(lengths)).to_series()
        if len(overlong := self.lines.filter(sizes > MAX_RECORD_BYTES)):
            raise too_long(self._name, overlong[0])
        if sizes.sum() > MAX_BLOCK_TEXT_BYTES:
            problem = f"{len(sizes):,} rows unpack past the limit of {MAX_BLOCK_TEXT_BYTES >> 20} MB of text."
            raise InputError(f"{problem} Export it as CSV.", file=self._name, line=self.lines[0])
        return found


def read_parquet(file: str | Path, stream: ByteStream) -> Iterator[Block]:
    with ExitStack() as stack:
        source = stack.enter_context(_seekable(file, stream))
        with _refusing_damage(stream.name):
            step = _block_rows(stream.name, source)
            table = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            schema, height = table.collect_schema(), table.select(pl.len()).collect().item()
        columns = {
            path: (cell, isinstance(leaf, pl.Datetime))
            for index, (name, dtype) in enumerate(schema.items())
            for path, cell, leaf in _flatten(name, pl.nth(index), dtype)
            if is_usable_name(path)
        }
        for start in range(0, max(height, 1), step):
            lines = pl.int_range(start + 1, min(start + step, height) + 1, eager=True)
            yield ParquetBlock(stream.name, table.slice(start, step), columns, lines)


def _block_rows(name: str, file: Path) -> int:
    """From the sizes that the file states, which are checked before anything is unpacked."""
    from pyarrow.parquet import read_metadata

    facts = read_metadata(file)
    check_width(name, facts.num_columns)
    rows, unpacked = BLOCK_ROWS, 0
    for group in map(facts.row_group, range(facts.num_row_groups)):
        columns = [group.column(at) for at in range(group.num_columns)]
        size, values = sum(it.total_uncompressed_size for it in columns), [it.num_values for it in columns]
        # A few bytes can stand for any number of equal values, in rows or in one list.
        unpacked += size + max(values, default=0)
        if (needed := size + _CELL_BYTES * sum(values)) > _BLOCK_BYTES:
            rows = min(rows, group.num_rows * _BLOCK_BYTES // needed)
    check_unpacking(name, file.stat().st_size, unpacked, "If it really is that repetitive, export it as CSV.")
    if not rows:
        raise too_long(name, None)
    return rows


@contextmanager
def _seekable(file: str | Path, stream: ByteStream) -> Iterator[Path]:
    """Parquet is read from its end, so a pipe or a gzip stream is first copied to a temporary file."""
    if is_regular(file):
        with Path(file).open("rb") as plain:
            if plain.read(len(MAGIC)) == MAGIC:
                yield Path(file).absolute()
                return
    with tempfile.TemporaryDirectory() as folder:
        stream.copy_to(copy := Path(folder) / "table.parquet")
        yield copy


def _flatten(name: str, cell: pl.Expr, dtype: pl.DataType) -> Iterator[tuple[str, pl.Expr, pl.DataType]]:
    if isinstance(dtype, pl.Struct):
        for index, field in enumerate(dtype.fields):
            yield from _flatten(f"{name}.{field.name}", cell.struct[index], field.dtype)  # type: ignore[arg-type]
    elif dtype.is_nested():
        encoded = pl.struct(cell.alias("v")).struct.json_encode()
        yield (
            name,
            pl.when(cell.is_not_null()).then(encoded.str.slice(len('{"v":')).str.strip_suffix("}")),
            dtype,
        )
    else:
        yield name, cell.to_physical() if dtype == pl.Duration else cell, dtype


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0][:120]
        problem = f"the Parquet data is damaged or cut off ({cause}). Copy or export the file again."
        raise InputError(problem, file=name) from None
