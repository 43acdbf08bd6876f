"""The connection to Cassandra, and the tables of a keyspace with their migrations."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from threading import RLock
from typing import Any

import cassandra
from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, NoHostAvailable
from cassandra.connection import ConnectionException, DefaultEndPoint
from cassandra.policies import ConstantReconnectionPolicy, DCAwareRoundRobinPolicy, TokenAwarePolicy
from cassandra.protocol import ErrorMessage
from cassandra.query import tuple_factory
from pydantic import SecretStr

from vastream.core.deployment import Cassandra, Deployment
from vastream.core.errors import NewerFormat, Unreachable, VastreamError
from vastream.stores.encoding import Undecodable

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

_SILENCE = (
    cassandra.OperationTimedOut,
    cassandra.Timeout,
    cassandra.Unavailable,
    ConnectionException,
    OSError,
)
_connecting = RLock()
# Its failures are told once, by whoever meets them.
logging.getLogger("cassandra").setLevel(logging.CRITICAL)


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
        with _connecting:
            return _migrated(self), _statement(self, query)


def release(server: Cassandra) -> str:
    with explained(server), _connecting:
        return str(_session(server).execute("SELECT release_version FROM system.local").one()[0])


def admit_user(server: Cassandra) -> None:
    """A new node that wants a login knows only its default user, whose password everyone knows."""
    if not server.password:
        return
    default = server.model_copy(update={"user": "cassandra", "password": SecretStr("cassandra")})
    try:
        with explained(default), _cluster(default) as cluster:
            session = cluster.connect()
            session.execute(
                "CREATE ROLE IF NOT EXISTS %s WITH SUPERUSER = true AND LOGIN = true", [server.user]
            )
            session.execute("ALTER ROLE %s WITH PASSWORD = %s", [server.user, server.secret])
    except VastreamError as error:
        if isinstance(error, Unreachable):
            raise
        return  # It is shut out already.
    if server.user != default.user:
        with explained(server), _connecting:
            _session(server).execute("ALTER ROLE cassandra WITH LOGIN = false AND SUPERUSER = false")


@contextmanager
def explained(server: Cassandra) -> Iterator[None]:
    try:
        yield
    except NoHostAvailable as error:
        causes = list(error.errors.values()) if isinstance(error.errors, dict) else []
        if any(isinstance(cause, cassandra.AuthenticationFailed) for cause in causes):
            raise server.refusal() from None
        raise server.silent(next(iter(causes), "") if server.listens() else "") from None
    except (*_SILENCE, cassandra.UnresolvableContactPoints) as error:
        raise server.silent(error) from None
    except (cassandra.DriverException, ErrorMessage, Undecodable) as error:
        raise server.failure(error) from None


class _Queueing(Cluster.connection_class):  # type: ignore[misc]
    """The driver's own fails requests while a large one fills the socket. `IN_FLIGHT` bounds the queue."""

    _socket_writable = property(lambda _: True, lambda _, __: None)


def _cluster(server: Cassandra) -> Cluster:
    endpoints = server.endpoints()
    profile = ExecutionProfile(
        TokenAwarePolicy(DCAwareRoundRobinPolicy()),
        consistency_level=ConsistencyLevel.LOCAL_QUORUM,
        serial_consistency_level=ConsistencyLevel.LOCAL_SERIAL,
        request_timeout=30,
        row_factory=tuple_factory,
    )
    cluster = Cluster(
        [DefaultEndPoint(*each) for each in endpoints],
        port=endpoints[0][1],
        connection_class=_Queueing,
        auth_provider=PlainTextAuthProvider(server.user, server.secret) if server.password else None,
        ssl_context=server.context(),
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        reconnection_policy=ConstantReconnectionPolicy(1, max_attempts=None),
        # Blocks are compressed and have checksums, so neither need be paid for again.
        protocol_version=4,
        compression=False,
        control_connection_timeout=10,
    )
    cluster.executor.submit = partial(_unless_ending, cluster.executor.submit)
    return cluster


def _unless_ending(submit: Callable[..., Future[Any]], *work: Any, **named: Any) -> Future[Any]:
    """Python closes its pools before the driver hears of the end, which would then print a traceback."""
    try:
        return submit(*work, **named)
    except RuntimeError:
        (skipped := Future[None]()).set_result(None)
        return skipped


@cache
def _session(server: Cassandra) -> Any:
    return _cluster(server).connect()


@cache
def _statement(keyspace: Keyspace, query: str) -> Any:
    return _migrated(keyspace).prepare(query.replace("{}", f'"{keyspace.name}"'))


@cache
def _migrated(keyspace: Keyspace) -> Any:
    session, name = _session(keyspace.server), f'"{keyspace.name}"'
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
    return session
