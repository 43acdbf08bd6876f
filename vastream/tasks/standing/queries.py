"""Adds, lists, reads and drops standing queries, and keeps one going."""

import logging
import shutil
from concurrent.futures import CancelledError
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from threading import Event
from time import monotonic

import numpy as np
import polars as pl
from filelock import Timeout

from vastream.core.errors import Damaged, InputError, VastreamError
from vastream.engines.steps import Engine, open_engine
from vastream.sql.continuous.changes import DIFF, netted, together
from vastream.sql.continuous.flow import Options
from vastream.sql.continuous.planning import tables_named
from vastream.sql.continuous.saving import restored
from vastream.sql.continuous.sorting import HASH
from vastream.tasks.standing import folder as files
from vastream.tasks.standing.folder import RUNS, Asked, Checkpoint
from vastream.tasks.standing.keeper import Keeper, planned
from vastream.tasks.standing.naming import ANSWERS, ASKED, folder_of, query_names

MOST_QUERIES = 64
LOOK_SECONDS = 1.0
_TRIES = 5

logger = logging.getLogger(__name__)


def add(name: str, text: str, options: Options, *, replace: bool = False) -> None:
    """A query that cannot be kept up to date is refused here."""
    folder, known = folder_of(name), query_names()
    if folder.name in known and not replace:
        raise InputError(
            f'there is a standing query "{folder.name}" already. Use --replace, or another name.'
        )
    if folder.name not in known and len(known) >= MOST_QUERIES:
        raise InputError(f"there are {MOST_QUERIES} standing queries, which is the limit. Drop one.")
    if tables_named(text, [ANSWERS + each for each in known]):
        raise InputError("a standing query cannot read another's answer. Put that query in its WITH clause.")
    planned(text)
    folder.mkdir(parents=True, exist_ok=True)
    files.write(folder / ASKED, Asked(text=text, added=datetime.now(UTC), **vars(options)))


def drop(name: str) -> None:
    if name.lower() not in query_names():
        files.asked(name)
    # Whoever is working on it sees this, and gives way.
    (folder_of(name) / ASKED).unlink()
    with files.locked(name) as folder:
        shutil.rmtree(folder, ignore_errors=True)


def state_of(found: Checkpoint | None) -> str:
    if not found:
        return "waiting"
    return "paused" if found.paused else "failing" if found.trouble else "running"


def listed() -> pl.DataFrame:
    rows = list[tuple[object, ...]]()
    for name in query_names():
        try:
            text, found = files.asked(name).text, files.checkpoint(name)
        except VastreamError as error:
            rows.append((name, "failing", None, None, None, str(error), None))
            continue
        kept = sum(each.kept_bytes for each in found.operators) if found else None
        said = " ".join(filter(None, [found.paused, found.trouble, *found.remarks])) if found else ""
        rows.append(
            (
                name,
                state_of(found),
                found and found.answer_rows,
                kept,
                found and found.changed,
                said or None,
                text,
            )
        )
    schema = {"query": pl.String, "state": pl.String, "rows": pl.Int64, "state_bytes": pl.Int64}
    return pl.DataFrame(
        rows,
        schema | {"changed": pl.Datetime("us", "UTC"), "message": pl.String, "text": pl.String},
        orient="row",
    )


def catch_up(name: str) -> Checkpoint:
    """For a reader, so that an answer is fresh with no worker running. It waits only for a first answer."""
    with suppress(Timeout):
        Keeper(name, open_engine("local")).turn(wait=0 if files.checkpoint(name) else -1)
    if not (found := files.checkpoint(name)) or not found.answer:
        raise VastreamError(
            f'the query "{name}" has no answer: {found.paused or found.trouble if found else "it is new."}'
        )
    if cause := found.paused or found.trouble:
        _warn_once(
            f'The query "{name}" is {state_of(found)}, so this answer is of '
            f"{found.changed:%Y-%m-%d %H:%M:%S} UTC: {cause}"
        )
    return found


@lru_cache(MOST_QUERIES)
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def answer_of(name: str) -> pl.DataFrame | None:
    """As of the last checkpoint, if there is one."""
    for _ in range(_TRIES):
        if not (found := files.checkpoint(name)) or not found.answer:
            return None
        # The next checkpoint may have removed a run just now.
        with suppress(OSError, pl.exceptions.PolarsError):
            nothing, index = restored(found.answer, folder_of(name) / RUNS)
            rows = netted(together([nothing.rows, *(each.rows.drop(HASH) for each in index.runs)]))
            rows = rows.drop(DIFF)[np.arange(len(rows)).repeat(rows[DIFF].to_numpy())]
            return rows.rename(dict(zip(rows.columns, found.names, strict=True)))
    with files.locked(name) as folder:
        (folder / files.CHECKPOINT).unlink(missing_ok=True)
    raise Damaged(folder / RUNS, "the answer cannot be read", "It will be rebuilt: ask again.")


def keep(name: str, stop: Event, engine: Engine) -> None:
    """Until it is dropped, or until stopped."""
    keeper, file, told = Keeper(name, engine), folder_of(name) / ASKED, ""

    def is_over(added: datetime) -> bool:
        return stop.is_set() or not file.exists() or files.asked(name).added != added

    while file.exists() and not stop.is_set():
        began = monotonic()
        try:
            keeper.turn(partial(is_over, files.asked(name).added), wait=0)
        except (Timeout, CancelledError):
            pass
        except Exception as error:
            if file.exists() and told != (told := str(error)):
                logger.error("query %s: %s", name, error)
        # At least as long as it worked, so that the streams keep most of the machine.
        stop.wait(max(LOOK_SECONDS, monotonic() - began))
