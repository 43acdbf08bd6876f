"""Visual analytics for fast data streams: inspect, explain, refine."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from vastream import sql

__all__ = ["aggregate", "sql"]


class _Asking(ModuleType):
    """`vastream.sql` names a package, and is also the function that users ask with."""

    def __call__(
        self, query: str, tables: Mapping[str, Any] | None = None, *, engine: str | None = None
    ) -> Any:
        from vastream.tasks.sql.query import Query

        return Query(query, tables, engine=engine)


sql.__class__ = _Asking


def __getattr__(name: str) -> Any:
    """Nothing heavy is imported until it is used."""
    if name != "aggregate":
        raise AttributeError(f"module 'vastream' has no attribute {name!r}")
    from vastream.sql.own import aggregate

    return aggregate
