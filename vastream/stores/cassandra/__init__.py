"""The archive on Cassandra. docs/storage.md describes its tables."""

from vastream.core.deployment import Deployment
from vastream.stores.cassandra import connection
from vastream.stores.cassandra.archive import CassandraArchive
from vastream.stores.cassandra.keyspace import Keyspace

open_store = CassandraArchive


def prepare(where: Deployment, *, new: bool = False) -> None:
    if new:
        connection.admit_user(where.cassandra)
    stream_names(where)


def check(where: Deployment) -> str:
    return f"Cassandra {connection.release(where.cassandra)}"


def stream_names(where: Deployment) -> list[str]:
    return [name for (name,) in Keyspace.of(where).rows("SELECT name FROM {}.streams WHERE list = 0")]


def erase(where: Deployment, stream: str) -> None:
    CassandraArchive(where, stream).erase()
