"""Exact answers within limits of time and size, held for a while so that they can be read in pages."""

from concurrent.futures import CancelledError
from secrets import token_hex
from threading import Lock, Semaphore
from time import monotonic

import pyarrow as pa

from vastream.core.errors import InputError, TooOften, VastreamError
from vastream.tasks.sql.library import checked
from vastream.tasks.tables import ask

MAX_RUNNING, MAX_ROWS, MAX_BYTES = 4, 1_000_000, 64_000_000
MAX_SECONDS: float = 30
KEPT_SECONDS, KEPT_BYTES, KEPT_ANSWERS = 600, 256_000_000, 256

_running, _lock = Semaphore(MAX_RUNNING), Lock()
# By key and query, with when each was last wanted, oldest first.
_kept: dict[tuple[str, str], tuple[pa.Table, float]] = {}


def answered(query: str) -> pa.Table:
    query, deadline = checked(query), monotonic() + MAX_SECONDS

    def copying(_: float) -> None:
        # Bringing a stream's table up to date is not the query's doing, and the next one gains by it.
        nonlocal deadline
        deadline = monotonic() + MAX_SECONDS

    if not _running.acquire(blocking=False):
        raise TooOften(f"{MAX_RUNNING} queries are running, which is the limit.", 1)
    try:
        with ask(query, {}, copying, lambda: monotonic() > deadline) as found:
            rows = found.first(MAX_ROWS, MAX_BYTES)
        if len(rows) > MAX_ROWS or rows.nbytes > MAX_BYTES:
            raise _too_much(f"the answer has more than {MAX_ROWS:,} rows or {MAX_BYTES / 1e6:g} MB")
        return rows
    except (VastreamError, CancelledError) as error:
        if monotonic() > deadline:
            raise _too_much(f"the query took more than {MAX_SECONDS:g} seconds") from None
        # As when it needs too much memory.
        raise InputError(str(error)) if type(error) is VastreamError else error from None
    finally:
        _running.release()


def new_key() -> str:
    return token_hex(8)


def keep(key: str, query: str, answer: pa.Table) -> None:
    with _lock:
        _kept.pop((key, query), None)
        _kept[key, query] = answer, monotonic()
        while len(_kept) > KEPT_ANSWERS or sum(each.nbytes for each, _ in _kept.values()) > KEPT_BYTES:
            del _kept[next(iter(_kept))]
        _forget_old()


def kept(key: str, query: str) -> pa.Table | None:
    with _lock:
        _forget_old()
        return _kept.get((key, query), [None])[0]


def _forget_old() -> None:
    for key in [key for key, (_, wanted) in _kept.items() if monotonic() - wanted > KEPT_SECONDS]:
        del _kept[key]


def _too_much(problem: str) -> InputError:
    return InputError(f"{problem}, which is the limit here. Ask for less, or use: vastream sql")
