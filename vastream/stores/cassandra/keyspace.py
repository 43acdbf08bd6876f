"""The tables of a keyspace with their migrations, and queries on them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from threading import RLock
from typing import Any

import cassandra

from vastream.core.deployment import Cassandra, Deployment
from vastream.core.errors import NewerFormat
from vastream.stores.cassandra.connection import connected, explained

# The format is the number of these that a keyspace has had. Each can be run twice, and none ever changes.
MIGRATIONS = [
    [
        "CREATE TABLE IF NOT EXISTS {}.streams (list int, name text, PRIMARY KEY (list, name))",
        "CREATE TABLE IF NOT EXISTS {}.ledger"
        " (stream text, kind text, key text, value text, PRIMARY KEY (stream, kind, key))",
        "CREATE TABLE IF NOT EXISTS {}.buckets"
        " (stream text, shelf text, bucket bigint, PRIMARY KEY (stream, shelf, bucket))",
        "CREATE TABLE IF NOT EXISTS {}.shelves (stream text, shelf text, bucket bigint, time bigint, id text,"
        " value blob, PRIMARY KEY ((stream, shelf, bucket), time, id))",
        "CREATE TABLE IF NOT EXISTS {}.blobs (stream text, id text, piece int, data blob,"
        " PRIMARY KEY ((stream, id, piece))) WITH compression = {{'enabled': false}}",
    ],
]
IN_FLIGHT = 16

_preparing = RLock()


@dataclass(frozen=True)
class Keyspace:
    """It connects on first use, so it can be sent to another process. `{}` in a query is its name."""

    server: Cassandra
    name: str

    @classmethod
    def of(cls, where: Deployment) -> "Keyspace":
        return cls(where.cassandra, where.namespace)

    def rows(self, query: str, *values: object) -> list[Any]:
        return next(self.each(query, [values]))

    def pages(self, query: str, *values: object, size: int) -> Iterator[Any]:
        """Rows that are fetched as they are needed."""
        with explained(self.server):
            session, statement = self._prepared(query)
            bound = statement.bind(values)
            bound.fetch_size = size
            yield from session.execute(bound)

    def each(self, query: str, values: Iterable[Sequence[object]]) -> Iterator[list[Any]]:
        """The rows of a query with each of some values, several of them under way at once."""
        with explained(self.server):
            session, statement = self._prepared(query)
            running: deque[Any] = deque()
            for each in values:
                running.append(session.execute_async(statement, each))
                if len(running) >= IN_FLIGHT:
                    yield list(running.popleft().result())
            while running:
                yield list(running.popleft().result())

    def run(self, query: str, values: Iterable[Sequence[object]]) -> None:
        deque(self.each(query, values), maxlen=0)

    def _prepared(self, query: str) -> tuple[Any, Any]:
        session = connected(self.server)
        with _preparing:
            _migrate(self)
            return session, _statement(self, query)


@cache
def _statement(keyspace: Keyspace, query: str) -> Any:
    return connected(keyspace.server).prepare(query.replace("{}", f'"{keyspace.name}"'))


@cache
def _migrate(keyspace: Keyspace) -> None:
    session, name = connected(keyspace.server), f'"{keyspace.name}"'
    found = None
    with suppress(cassandra.InvalidRequest):
        found = session.execute(f"SELECT max(number) FROM {name}.formats WHERE list = 0").one()[0]
    if found is None:
        copies = (
            f"{{'class': 'NetworkTopologyStrategy', 'replication_factor': {keyspace.server.replication}}}"
        )
        session.execute(f"CREATE KEYSPACE IF NOT EXISTS {name} WITH replication = {copies}")
        session.execute(
            f"CREATE TABLE IF NOT EXISTS {name}.formats (list int, number int, PRIMARY KEY (list, number))"
        )
    elif found > len(MIGRATIONS):
        raise NewerFormat(f"Cassandra's keyspace {name}", found, len(MIGRATIONS))
    for number in range(found or 0, len(MIGRATIONS)):
        for statement in MIGRATIONS[number]:
            session.execute(statement.format(name))
        session.execute(f"INSERT INTO {name}.formats (list, number) VALUES (0, %s)", [number + 1])
