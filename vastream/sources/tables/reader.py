"""Several files as one table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pyarrow as pa

from vastream.core.errors import InputError
from vastream.core.records import Batch
from vastream.sources.files.block import check_width
from vastream.sources.files.table import check_request
from vastream.sources.tables.cells import KINDS, TableFormat, in_kind
from vastream.sources.tables.held import LINE, HeldFile
from vastream.sources.tables.kinds import choose_kinds
from vastream.tables.table import schema_of

# Sees the batches as they are read, and passes them on.
Watch = Callable[[Iterable[Batch]], Iterable[Batch]]


@dataclass(frozen=True)
class FileTable:
    # Each one's type, by name.
    columns: dict[str, str]
    rows: int
    _files: Sequence[HeldFile]
    _format: TableFormat

    @property
    def schema(self) -> pa.Schema:
        return schema_of(self.columns)

    def parts(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """These columns, in the files' order."""
        schema = schema_of({name: self.columns[name] for name in names})
        for file in self._files:
            for block in file.cells([name.casefold() for name in names]):
                yield (
                    pl.DataFrame({name: self._typed(file, block, name) for name in names})
                    .to_arrow()
                    .cast(schema)
                )

    def _typed(self, file: HeldFile, block: pl.DataFrame, name: str) -> pl.Series:
        kind, cells = self.columns[name], block.get_column(name.casefold(), default=None)
        if cells is None:
            return pl.repeat(None, block.height, dtype=KINDS[kind], eager=True)
        if file.is_typed:
            return in_kind(kind, cells, self._format.timezone)
        try:
            return file.spelling.read(kind, cells, block[LINE])
        except InputError as error:
            problem = f'{error.problem} Or keep the column as written, with --text "{name}".'
            raise InputError(problem, file=error.file, line=error.line) from None


@contextmanager
def open_files(
    files: Sequence[str | Path],
    format: TableFormat,
    warn: Callable[[str], None],
    watch: Watch = iter,
    scratch: Path | None = None,
) -> Iterator[FileTable]:
    """Reads them once. Meanwhile their cells lie in a temporary folder, which is in `scratch` if given."""
    check_request(files, format.timezone, format.encoding)
    with TemporaryDirectory(prefix="vastream-", dir=scratch) as folder:
        held = [HeldFile(each, format, Path(folder, str(at))) for at, each in enumerate(files)]
        batches = (batch for each in held for batch in each.take_in(warn))
        rows = sum(batch.records.height for batch in watch(batches))
        names: dict[str, str] = {}
        for each in held:
            names |= {key: name for key, name in each.names.items() if key not in names}
            check_width(each.name, len(names))
        if not names:
            raise InputError("is empty: it has not even the names of columns.", file=held[0].name)
        if not rows and not any(each.is_typed for each in held):
            warn(f"{held[0].name} has no rows to tell types by, so its columns are text. In SQL, CAST them.")
        kinds = choose_kinds(held, names, {each.casefold() for each in format.text}, warn)
        yield FileTable({names[key]: kind for key, kind in kinds.items()}, rows, held, format)
