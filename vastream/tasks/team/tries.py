"""Checks a password, within a limit on tries."""

from math import ceil
from threading import Lock

from cachetools import LRUCache

from vastream.core.config import home
from vastream.core.errors import TooOften
from vastream.core.pacing import Allowance
from vastream.tasks.team.users import User, with_password

# How many wrong ones at once, and then how many a second. The limit of a name from anywhere is the widest,
# so that a stranger at one address cannot shut its user out.
OF_BOTH, OF_AN_ADDRESS, OF_A_NAME = (5, 1 / 60), (20, 1 / 15), (50, 1 / 10)

_allowances: LRUCache[object, Allowance] = LRUCache(30_000)
_lock = Lock()


def try_password(name: str, password: str, origin: str) -> User | None:
    """Past the limit, even the right one is refused."""
    name = name.strip().lower()[:100]
    limits = {(name, origin): OF_BOTH, (None, origin): OF_AN_ADDRESS, (name, None): OF_A_NAME}
    with _lock:
        each = [_allowances.setdefault((home(), key), Allowance(*limit)) for key, limit in limits.items()]
        if wait := max(it.wait() for it in each):
            raise TooOften("too many wrong passwords.", ceil(wait))
        # Beforehand, or many at once would all be let through.
        for it in each:
            it.spend()
    if user := with_password(name, password):
        with _lock:
            for it in each:
                it.spend(-1)
    return user
