"""The work behind `vastream table` and `vastream sql`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from vastream.cli import interrupts
from vastream.cli.options import Format
from vastream.cli.output import write, write_frame
from vastream.cli.terminal import progress, tell
from vastream.cli.work.intake import Intake
from vastream.core.errors import InputError
from vastream.core.wording import counted
from vastream.sources.tables.cells import TableFormat
from vastream.sources.tables.reader import FileTable, open_files
from vastream.sql.answering import Answer
from vastream.sql.frames import as_frame
from vastream.tasks import tables


def import_files(
    name: str, files: list[str], format: TableFormat, partition_by: str, rejected: Path | None
) -> None:
    name = tables.table_name(name)
    did = "Replaced the table" if name in tables.table_names() else "Made the table"
    table = tables.import_table(
        name,
        files,
        format,
        [each.strip() for each in partition_by.split(",") if each.strip()],
        warn=tell,
        watch=partial(Intake, keep=rejected, files=files),
        progress=lambda done: progress(f"Storing: {done:.0%}"),
    )
    size = f"{counted(table.rows, 'row')} and {counted(len(table.schema), 'column')}"
    tell(f'{did} "{name}", with {size}. See their types with: vastream table info {name}')


def write_tables(format: Format) -> None:
    write_frame(
        tables.list_tables(),
        format,
        "No table has been imported. Make one with: vastream table import FILE --name TABLE",
    )
    if format is Format.table:
        copies = (names for heading, names in tables.catalog().items() if heading != tables.OWN)
        quoted = (", ".join(f'"{each}"' for each in names) for names in copies)
        tell("\n  ".join(["SQL also reads these, in their quotes:", *quoted]))


def write_columns(name: str, format: Format) -> None:
    write_frame(tables.describe_table(name, _copying), format)


def drop(name: str) -> None:
    tables.drop_table(name)
    tell(f'Dropped the table "{name}".')


def write_answer(
    query: str, given: Sequence[str], reading: TableFormat, explain: bool, format: Format
) -> None:
    # After Ctrl-C, DuckDB would wait for whatever its other threads have begun.
    with _opened(given, reading) as files, tables.ask(query, files, _copying, interrupts.came) as answer:
        frames = (as_frame(each, flat=format is not Format.jsonl) for each in answer.batches)
        first = next(frames)
        if not write(chain([first], frames), first.schema, format) and format is Format.table:
            tell("The answer has no rows.")
    if explain:
        tell(_explanation(answer))


def write_online(
    query: str,
    given: Sequence[str],
    reading: TableFormat,
    explain: bool,
    format: Format,
    engine: str | None,
    error: str | None,
    **goal: Any,
) -> None:
    from vastream.cli.work.online import share, write_steps
    from vastream.tasks.sql.query import Query

    goal = {name: it for name, it in (goal | {"error": share(error)}).items() if it is not None}
    with _opened(given, reading) as files:
        run = Query(query, files, engine=engine, copying=_copying).online(**goal)
        interrupts.then(run.cancel)
        write_steps(run, format, explain)


def write_continuous(
    query: str,
    given: Sequence[str],
    reading: TableFormat,
    format: Format,
    engine: str | None,
    batch: int | None,
    analyze: bool,
    **sharing: Any,
) -> None:
    from vastream.cli.work.continuous import options, write_changes
    from vastream.tasks.sql.query import Query

    how: dict[str, Any] = vars(options(**sharing)) | ({} if batch is None else {"batch": batch})
    with _opened(given, reading) as files:
        write_changes(Query(query, files, engine=engine, copying=_copying).continuous(**how), format, analyze)


@contextmanager
def _opened(given: Sequence[str], reading: TableFormat) -> Iterator[dict[str, FileTable]]:
    files: dict[str, list[str]] = {}
    for each in given:
        name, _, file = each.partition("=")
        if not file:
            raise InputError(f'--table needs NAME=FILE, not "{each}".')
        files.setdefault(tables.table_name(name), []).append(file)
    watch = partial(Intake, keep=None, advice="Import the file with --rejected FILE to keep them.")
    with ExitStack() as stack:
        others = {
            name: stack.enter_context(open_files(it, reading, tell, watch)) for name, it in files.items()
        }
        reading.check_text([column for each in others.values() for column in each.columns])
        yield others


def _copying(done: float) -> None:
    progress(f"Copying: {done:.0%}")


def _explanation(answer: Answer) -> str:
    by = (
        f"Answered by DuckDB, since {answer.why_duckdb}."
        if answer.why_duckdb
        else "Answered by the column store."
    )
    shares = answer.work.shares()
    if not any(shares.values()):
        return by
    return f"{by} Rows: {', '.join(f'{share:.1%} {what}' for what, share in shares.items())}."
