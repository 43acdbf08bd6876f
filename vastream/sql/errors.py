"""What can be wrong with a query, and DuckDB's complaints in words that say what to do."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

import duckdb
import pyarrow as pa

from vastream.core.errors import InputError, VastreamError
from vastream.tables.duck import MAX_SECONDS

# DuckDB's other table functions read files, run text as SQL, or change the database that all queries share.
TABLE_FUNCTIONS = ("range", "generate_series", "unnest", "json_each", "json_tree")


class Unplanned(Exception):
    """This way of answering does not suit the query. The message says why."""


class NoTable(InputError):
    """DuckDB would suggest one of its own."""

    def __init__(self, name: str) -> None:
        super().__init__(f'there is no table "{name[:200]}".')
        self.name = name


def explained(error: duckdb.Error, schemas: Iterable[pa.Schema] = ()) -> VastreamError:
    """DuckDB's own messages mark the place in the query. `schemas` are of the tables that it names."""
    if isinstance(error, duckdb.PermissionException):
        return only_tables()
    if isinstance(error, duckdb.InterruptException):
        return VastreamError(f"an expression took more than {MAX_SECONDS} seconds. Make it simpler.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return VastreamError(
            "the query needs more memory than tables.memory_mb. Raise that, or ask for less."
        )
    message = re.sub(r"^\w[\w ]* Error: ", "", str(error).partition("\n\nStack Trace:")[0]).replace(
        "\n\n", "\n"
    )
    if missing := re.match(r'Table with name "?(.*?)"? does not exist!', message):
        return NoTable(missing[1])
    if dotted := re.match(r'Table with name "(.+?\..+?)" does not exist because schema', message):
        return InputError(f'a table\'s name that has a dot needs quotes, as in "{dotted[1][:200]}".')
    if "argument types 'abs(INTERVAL)'" in message:
        return InputError(
            "abs() takes a length of time only in a continuous query's abs(a - b) <= INTERVAL. "
            "Write abs(epoch(a - b)), which is in seconds, or use BETWEEN."
        )
    columns = {name.lower(): name for each in schemas for name in each.names}
    unknown = re.match(
        r'Referenced column "(.*?)" not found|.* does not have a column named "(.*?)"', message
    )
    # DuckDB's candidates go by the first letters, and miss two that are swapped.
    if unknown and (near := get_close_matches((unknown[1] or unknown[2] or "").lower(), columns, 1)):
        message = re.sub("Candidate bindings.*", lambda _: f'Did you mean "{columns[near[0]]}"?', message)
    return InputError(message)


def only_tables() -> InputError:
    return InputError(
        f"a query can read only tables, and these functions: {', '.join(TABLE_FUNCTIONS)}. "
        "Import a file first, or give it to vastream sql with --table NAME=FILE."
    )


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rpartition(" Error: ")[2][:120]
