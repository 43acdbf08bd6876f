"""The connection to Cassandra: its login, its return after a cut, and its failures in plain words."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from threading import RLock
from time import monotonic, sleep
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

from vastream.core.deployment import Cassandra
from vastream.core.errors import Unreachable, VastreamError
from vastream.stores.encoding import Undecodable

_RECONNECT_SECONDS = 5
_RELEASE = "SELECT release_version FROM system.local"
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


def connected(server: Cassandra) -> Any:
    """The driver learns of an idle connection's cut by failing a request, so it is given a harmless one.

    Trying the real one again would not do: a write may have been applied.
    """
    with _connecting:
        session = _session(server)
    deadline = monotonic() + _RECONNECT_SECONDS
    while _cut_off(session) and server.listens() and monotonic() < deadline:
        with suppress(NoHostAvailable):
            session.execute(_RELEASE)
        sleep(0.1)
    return session


def release(server: Cassandra) -> str:
    with explained(server):
        return str(connected(server).execute(_RELEASE).one()[0])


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
        with explained(server):
            connected(server).execute("ALTER ROLE cassandra WITH LOGIN = false AND SUPERUSER = false")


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
    """The driver's own fails requests while a large one fills the socket. A keyspace bounds the queue."""

    _socket_writable = property(lambda _: True, lambda _, __: None)


def _cut_off(session: Any) -> bool:
    return not any(pool["open_count"] for pool in session.get_pool_state().values())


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
