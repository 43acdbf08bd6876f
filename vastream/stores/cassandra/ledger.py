"""A stream's documents and locks. They share a partition, so a write can depend on its writer's locks.

Every write is a lightweight transaction, which also keeps their order whatever the machines' clocks say.
"""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, RLock, Thread
from time import monotonic, sleep
from uuid import uuid4

from vastream.core.errors import Unreachable, VastreamError
from vastream.stores.cassandra.keyspace import Keyspace
from vastream.stores.protocols import Busy

# A kind, and a key within it.
Key = tuple[str, str]

_LOCK = "lock"
_ROW = "WHERE stream = ? AND kind = ? AND key = ?"
_SET = f"UPDATE {{}}.ledger USING TTL ? SET value = ? {_ROW}"
_SET_IF = f"{_SET} IF value = ?"
# A condition that always holds, since a transaction needs one.
_SET_ANYWAY = f"{_SET} IF value != ''"


@dataclass(eq=False)
class _Lease:
    name: str
    fence: bool
    token: str = field(default_factory=lambda: uuid4().hex)
    # By this machine's clock. The server's count began no earlier.
    sure_until: float = 0.0
    lost: bool = False


class Ledger:
    def __init__(self, keyspace: Keyspace, stream: str) -> None:
        self._keyspace, self._stream, self._seconds = keyspace, stream, keyspace.server.lease
        self._fences: list[_Lease] = []
        # Transactions on one partition that race only slow each other.
        self._writing = RLock()

    def get(self, key: Key) -> str | None:
        found = self._keyspace.rows(f"SELECT value FROM {{}}.ledger {_ROW}", self._stream, *key)
        return found[0][0] if found else None

    def all(self, kind: str, prefix: str = "") -> dict[str, str]:
        query = "SELECT key, value FROM {}.ledger WHERE stream = ? AND kind = ? AND key >= ? AND key < ?"
        return dict(self._keyspace.rows(query, self._stream, kind, prefix, prefix + "\U0010ffff"))

    def write(self, changes: Mapping[Key, str | None]) -> None:
        """All or none. A value of None deletes."""
        if not self._transact([(_SET, (0, value, self._stream, *key)) for key, value in changes.items()]):
            raise self._keyspace.server.failure("a write was not applied")

    def swap(self, key: Key, expected: str | None, value: str) -> bool:
        return self._transact([(_SET_IF, (0, value, self._stream, *key, expected))])

    def erase(self) -> None:
        """All but the locks, which their holders give back."""
        keys = self._keyspace.rows("SELECT kind, key FROM {}.ledger WHERE stream = ?", self._stream)
        self.write({key: None for key in keys if key[0] != _LOCK})

    def held(self, name: str) -> bool:
        return self.get((_LOCK, name)) is not None

    @contextmanager
    def lock(self, name: str, wait: float, fence: bool) -> Iterator[Callable[[], bool]]:
        lease, deadline, released = _Lease(name, fence), monotonic() + wait, Event()
        while not self._claim(lease, None):
            while self.held(name) or monotonic() > deadline:
                if monotonic() > deadline:
                    raise Busy.of(self._stream, name)
                sleep(random.uniform(0.01, 0.05))
        with self._writing:
            self._fences += [lease] if fence else []
        Thread(target=self._keep, args=(lease, released), name=f"lease-{name}", daemon=True).start()
        try:
            yield lambda: not lease.lost
        finally:
            # If the server cannot be told, the lock runs out by itself.
            with self._writing, suppress(VastreamError):
                released.set()
                self._fences = [each for each in self._fences if each is not lease]
                self._keyspace.rows(_SET_IF, 0, None, self._stream, _LOCK, name, lease.token)

    def confirm(self, *, ask: bool = False) -> None:
        """Raise unless every fence still stands."""
        for lease in self._fences:
            if ask or lease.lost or monotonic() > lease.sure_until:
                with self._writing:
                    if lease in self._fences and not self._renew(lease):
                        raise Unreachable(
                            f"Cassandra heard nothing from this process for {self._seconds} s, "
                            f'and took back its {lease.name} lock on stream "{self._stream}".'
                        )

    def _transact(self, statements: list[tuple[str, tuple[object, ...]]]) -> bool:
        with self._writing:
            fences = [(_SET_IF, self._claiming(lease, lease.token)) for lease in self._fences]
            statements = [*statements, *(fences or [(_SET_ANYWAY, (0, "any", self._stream, "", "any"))])]
            query = f"BEGIN BATCH {'; '.join(each for each, _ in statements)}; APPLY BATCH"
            if self._keyspace.rows(query, *(value for _, values in statements for value in values))[0][0]:
                return True
            self.confirm(ask=True)
            return False

    def _keep(self, lease: _Lease, released: Event) -> None:
        while not released.wait(self._seconds / 5) and not lease.lost:
            with self._writing, suppress(VastreamError):
                if not released.is_set():
                    self._renew(lease)

    def _renew(self, lease: _Lease) -> bool:
        """A fence that ran out is lost for good, since someone may have had it meanwhile."""
        lease.lost = lease.lost or not (
            self._claim(lease, lease.token) or (not lease.fence and self._claim(lease, None))
        )
        return not lease.lost

    def _claim(self, lease: _Lease, expected: str | None) -> bool:
        with self._writing:
            asked = monotonic()
            if applied := self._keyspace.rows(_SET_IF, *self._claiming(lease, expected))[0][0]:
                # Cassandra counts in whole seconds.
                lease.sure_until = asked + self._seconds - 1
            return bool(applied)

    def _claiming(self, lease: _Lease, expected: str | None) -> tuple[object, ...]:
        return self._seconds, lease.token, self._stream, _LOCK, lease.name, expected
