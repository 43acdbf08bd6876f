"""The hot store on Redis: a hash of tables for each window, and a sorted set that lists them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from uuid import uuid4

import polars as pl
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from vastream.core.deployment import Deployment, Redis
from vastream.core.pipeline import Tables
from vastream.stores.encoding import Undecodable, from_arrow, micros, moment, to_arrow
from vastream.stores.protocols import DUSK, HOT_ROWS, HOT_WINDOWS

# In every key, so that another format simply starts empty.
FORMAT = 1
# A worker renews what it still needs, so this clears only what is abandoned.
EXPIRY = timedelta(days=1)
# Whoever asks can go to the archive instead, so a long wait gains nothing.
TIMEOUT_SECONDS = 2


class RedisHot:
    def __init__(self, where: Deployment, stream: str) -> None:
        self._server, self._channel = where.redis, f"{where.namespace}:{stream}"
        self._prefix = f"{self._channel}:{FORMAT}"
        self._index, self._news = f"{self._prefix}:windows", f"{self._prefix}:news"

    def put(self, version: int, start: datetime, tables: Tables) -> None:
        key = self._key(version, start)
        small = {name: to_arrow(table) for name, table in tables.items() if table.height <= HOT_ROWS}
        with _client(self._server) as client:
            # The empty field keeps a window whose tables are all large.
            together = client.pipeline().delete(key).hset(key, mapping={"": b"", **small}).expire(key, EXPIRY)
            together.zadd(self._index, {key: micros(start)}).expire(self._index, EXPIRY)
            together.zrange(self._index, 0, -HOT_WINDOWS - 1)
            if old := together.execute()[-1]:
                client.pipeline().zrem(self._index, *old).delete(*old).execute()

    def get(self, version: int, table: str, starts: Sequence[datetime]) -> pl.DataFrame | None:
        with _client(self._server) as client:
            together = client.pipeline()
            for start in starts:
                together.hget(self._key(version, start), table)
            found = together.execute()
            try:
                return from_arrow(found) if found and all(found) else None
            except Undecodable:
                self.expire()
                return None

    def windows(self, version: int) -> list[datetime]:
        with _client(self._server) as client:
            listed = [key.decode().split(":")[-2:] for key in client.zrange(self._index, 0, -1)]
            starts = sorted(moment(int(start)) for number, start in listed if int(number) == version)
            # Short of memory, Redis drops keys one by one.
            together = client.pipeline()
            for start in starts:
                together.exists(self._key(version, start))
            return [start for start, here in zip(starts, together.execute(), strict=True) if here]

    def expire(self, before: datetime = DUSK) -> None:
        with _client(self._server) as client:
            if old := client.zrangebyscore(self._index, "-inf", f"({micros(before)}"):
                client.pipeline().zrem(self._index, *old).delete(*old).execute()

    def announce(self) -> None:
        token = uuid4().hex
        with _client(self._server) as client:
            client.pipeline().set(self._news, token, ex=EXPIRY).publish(self._channel, token).execute()

    def news(self) -> str | None:
        with _client(self._server) as client:
            return token.decode() if (token := client.get(self._news)) else None

    def _key(self, version: int, start: datetime) -> str:
        return f"{self._prefix}:{version}:{micros(start)}"


open_store = RedisHot


def prepare(where: Deployment, *, new: bool = False) -> None:
    check(where)


def check(where: Deployment) -> str:
    with _client(where.redis) as client:
        return f"Redis {client.info('server')['redis_version']}"


def erase(where: Deployment, stream: str) -> None:
    hot = RedisHot(where, stream)
    hot.expire()
    hot.announce()


@contextmanager
def _client(server: Redis) -> Iterator[Any]:
    try:
        yield _connect(server)
    except redis.AuthenticationError:
        raise server.refusal() from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        raise server.silent(error) from None
    except redis.RedisError as error:
        raise server.failure(error) from None


@cache
def _connect(server: Redis) -> redis.Redis:
    host, port = server.endpoints()[0]
    return redis.Redis(
        host,
        port,
        username=server.user if server.password else None,
        password=server.secret or None,
        ssl=server.tls,
        ssl_ca_data=server.authority or None,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
        # Once more, for a connection from before a restart.
        retry=Retry(NoBackoff(), 1),
    )
