"""Parquet, read a few row groups at a time and only in the columns asked for."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.sources.files.block import FAULT, Block, is_usable_name
from vastream.sources.files.decoding import CHUNK_BYTES
from vastream.sources.files.opening import ByteStream, is_regular

MAGIC = b"PAR1"
BLOCK_ROWS = 100_000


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

    def _select(self, columns: Sequence[str], cells: Mapping[str, pl.Expr]) -> pl.DataFrame:
        absent = pl.repeat(None, len(self.lines), dtype=pl.String)
        with _refusing_damage(self._name):
            return self._rows.select(
                cells.get(name, absent).alias(name) for name in [*columns, FAULT]
            ).collect()


def read_parquet(file: str | Path, stream: ByteStream) -> Iterator[Block]:
    with ExitStack() as stack:
        source = stack.enter_context(_seekable(file, stream))
        with _refusing_damage(stream.name):
            table = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            schema, height = table.collect_schema(), table.select(pl.len()).collect().item()
        columns = {
            path: (cell, isinstance(leaf, pl.Datetime))
            for index, (name, dtype) in enumerate(schema.items())
            for path, cell, leaf in _flatten(name, pl.nth(index), dtype)
            if is_usable_name(path)
        }
        for start in range(0, max(height, 1), BLOCK_ROWS):
            lines = pl.int_range(start + 1, min(start + BLOCK_ROWS, height) + 1, eager=True)
            yield ParquetBlock(stream.name, table.slice(start, BLOCK_ROWS), columns, lines)


@contextmanager
def _seekable(file: str | Path, stream: ByteStream) -> Iterator[Path]:
    """Parquet is read from its end, so a pipe or a gzip stream is first copied to a temporary file."""
    if is_regular(file):
        with Path(file).open("rb") as plain:
            if plain.read(len(MAGIC)) == MAGIC:
                yield Path(file).absolute()
                return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "table.parquet"
        with copy.open("wb") as out:
            while data := stream.read(CHUNK_BYTES):
                out.write(data)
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
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:120]
        problem = f"the Parquet data is damaged or cut off ({cause}). Copy or export the file again."
        raise InputError(problem, file=name) from None
