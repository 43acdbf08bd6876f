"""Visual analytics for fast data streams: inspect, explain, refine."""

from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polars import DataFrame

    from vastream.notebook import StreamReader
    from vastream.sql.continuous.building import Rows
    from vastream.sql.own import aggregate
    from vastream.tasks.sql.query import Query

__all__ = ["aggregate", "sql", "stream", "streams", "table"]


def sql(
    query: "str | Rows", tables: Mapping[str, Any] | None = None, *, engine: str | None = None
) -> "Query":
    """`query` is SQL, or was built from `vastream.table`. `tables` are files or frames, by name."""
    from vastream.tasks.sql.query import Query

    if isinstance(query, str):
        return Query(query, tables, engine=engine)
    return Query(query.text, {**query.given, **(tables or {})}, engine=engine)


def table(name: str, source: Any = None, *, alias: str | None = None) -> "Rows":
    """A stored table, or a file or frame under that name, to build a query on."""
    from vastream.sql.continuous.building import Rows

    return Rows.of(name, source, alias=alias)


def streams() -> "DataFrame":
    """A row for each stream: its name and pipeline, how many records it has, and how far they reach.

    >>> streams().columns[:3]
    ['name', 'pipeline', 'window']
    """
    from vastream.tasks import browsing

    return browsing.streams()


def stream(name: str, version: int | None = None) -> "StreamReader":
    """A stream's records, results and charts, by default those of its live settings version.

    >>> stream("nowhere")
    Traceback (most recent call last):
    vastream.core.errors.InputError: there is no stream "nowhere". ...
    """
    from vastream.notebook import StreamReader

    return StreamReader(name, version)


# Hidden from type checkers, which so see `sql` as the function, and refuse a name that is not here.
if not TYPE_CHECKING:
    from importlib import import_module

    class _Asking(ModuleType):
        """`vastream.sql` also names a package, so the package is made to act as the function."""

        __call__ = __wrapped__ = staticmethod(sql)

    import_module("vastream.sql").__class__ = _Asking

    def __getattr__(name: str) -> Any:
        """Nothing heavy is imported until it is used."""
        if name != "aggregate":
            raise AttributeError(f"module 'vastream' has no attribute {name!r}")
        from vastream.sql.own import aggregate

        return aggregate
