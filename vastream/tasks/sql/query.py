"""A query on the home's tables and on given ones, answered exactly, online or continuously."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from vastream.core.config import deployment
from vastream.core.windows import parse_duration
from vastream.engines.steps import open_engine
from vastream.sources.tables.cells import TableFormat
from vastream.sources.tables.reader import FileTable, open_files
from vastream.sql.answering import Rows
from vastream.sql.frames import as_frame
from vastream.sql.online.run import MOST_ROWS, Goal, Over, Run
from vastream.sql.parsing import column_names, named_columns, named_tables
from vastream.sql.preparing import question
from vastream.tables import writing
from vastream.tables.draws import USUAL_SEED
from vastream.tables.table import Table
from vastream.tasks.tables import ask, askable, parts_with_progress, table_name

if TYPE_CHECKING:
    from vastream.tasks.sql.continuous import Replay

__all__ = ["Query", "Run"]


class Query:
    """What `vastream.sql` gives. Nothing runs until its answer is asked for.

    `tables` are files or data frames, by name. They hide stored tables of those names.

    >>> import vastream
    >>> log = pl.DataFrame({"latency": [30, 38, 34, 36, 37, 28, 32, 38, 36, 35, 38, 34]})
    >>> query = vastream.sql("SELECT round(avg(latency), 2) AS mean FROM log", {"log": log})
    >>> *early, last = query.online()
    >>> last.rows.item(), last.low.item(), last.high.item(), query.exact().item()
    (34.67, 34.67, 34.67, 34.67)
    """

    def __init__(
        self,
        text: str,
        tables: Mapping[str, Any] | None = None,
        *,
        engine: str | None = None,
        copying: Callable[[float], None] = lambda _: None,
    ) -> None:
        """`copying` is told how far the copy of a stream's table or of a file has got."""
        self._text, self._engine, self._copying = text, engine, copying
        self._given = {table_name(name): each for name, each in (tables or {}).items()}

    def exact(self) -> pl.DataFrame:
        with self._files() as files, ask(self._text, files, self._copying) as found:
            return pl.concat(as_frame(each, flat=False) for each in found.batches)

    def online(
        self,
        *,
        error: float | None = None,
        seconds: float | None = None,
        seed: int = USUAL_SEED,
        steps: int | None = None,
        most_rows: int = MOST_ROWS,
    ) -> Run:
        """Ever better answers, until the relative `error` or the `seconds` are reached, or the exact one."""
        return Run(self._text, self._opened, Goal(error, seconds, seed, steps, most_rows))

    def continuous(
        self,
        *,
        batch: int = 10_000,
        workers: int = 1,
        scheme: str = "auto",
        lateness: timedelta | str = timedelta(),
        state_mb: int = 2_048,
    ) -> "Replay":
        """The changes to the answer, as each table's rows are played a `batch` at a time."""
        from vastream.sql.continuous.flow import Options
        from vastream.tasks.sql.continuous import Replay

        lateness = parse_duration(lateness) if isinstance(lateness, str) else lateness
        options = Options(workers, scheme, lateness, state_mb)  # type: ignore[arg-type]
        return Replay(
            self._text, self._played, open_engine(self._engine or deployment().tables.engine), options, batch
        )

    @contextmanager
    def _played(self) -> Iterator[dict[str, Table | Rows]]:
        from vastream.sql.continuous.planning import tables_named

        with self._files() as files, askable(self._text, files, self._copying) as known:
            yield {name: known[name]() for name in tables_named(self._text, known)}

    @contextmanager
    def _opened(self) -> Iterator[tuple[dict[str, Table], Over]]:
        with self._files() as files, ExitStack() as stack:
            known = stack.enter_context(askable(self._text, files, self._copying))
            opened = {name: known[name]() for name in named_tables(question(self._text), known)}
            if files:
                # A mistake shows before any file is copied.
                column_names(self._text, {name: each.schema for name, each in opened.items()})
            tables = {
                name: it if isinstance(it, Table) else self._stored(name, files[name], _scratch(stack))
                for name, it in opened.items()
            }
            yield tables, open_engine(self._engine or deployment().tables.engine).over

    def _stored(self, name: str, file: FileTable, folder: Path) -> Table:
        """A file can be sampled only once it has been read."""
        names = named_columns(question(self._text), name, list(file.columns))
        parts = parts_with_progress(file, names, self._copying)
        return writing.create(folder, {each: file.columns[each] for each in names}, parts)

    @contextmanager
    def _files(self) -> Iterator[dict[str, FileTable]]:
        with ExitStack() as stack:
            yield {name: _file_table(each, stack) for name, each in self._given.items()}


def _file_table(given: Any, stack: ExitStack) -> FileTable:
    if isinstance(given, FileTable):
        return given
    if not isinstance(given, str | Path):
        frame, given = pl.DataFrame(given), _scratch(stack) / "frame.parquet"
        frame.write_parquet(given)
    return stack.enter_context(open_files([given], TableFormat(), partial(warnings.warn, stacklevel=2)))


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix="vastream-")))
