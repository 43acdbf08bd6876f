"""The queries that were run lately, and those saved under a name: one file in the home."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from vastream.core.config import home
from vastream.core.errors import InputError, NewerFormat, VastreamError
from vastream.tables.segment import write_durably

FORMAT = 1
MAX_HISTORY, MAX_SAVED, MAX_NAME = 100, 200, 80
# So that it fits an address, in any script.
MAX_TEXT = 20_000
_LOCK_SECONDS = 10


class Entry(BaseModel, frozen=True):
    text: str
    time: datetime


class Library(BaseModel):
    format: int = FORMAT
    # The newest first.
    history: list[Entry] = []
    saved: dict[str, Entry] = {}


def library() -> Library:
    file = _file()
    try:
        found = json.loads(file.read_bytes())
        if found["format"] > FORMAT:
            raise NewerFormat(file, found["format"], FORMAT)
        return Library.model_validate(found)
    except FileNotFoundError:
        return Library()
    except OSError as error:
        raise VastreamError(f"cannot read {file}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise VastreamError(f"{file} is damaged. Mend it, or delete it to start afresh.") from None


def checked(text: str) -> str:
    if not text.strip():
        raise InputError("write a query first, or choose an example.")
    if len(text) > MAX_TEXT:
        raise InputError(f"a query here has at most {MAX_TEXT:,} characters. For longer, use: vastream sql")
    return _well_formed(text)


def remember(text: str) -> None:
    entry = _entry(text)
    with _changing() as now:
        now.history = [entry, *(each for each in now.history if each.text != entry.text)][:MAX_HISTORY]


def clear_history() -> None:
    with _changing() as now:
        now.history = []


def save(name: str, text: str) -> bool:
    """Whether it took the place of another of that name."""
    name, entry = " ".join(_well_formed(name).split()), _entry(text)
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"give the query a name, of at most {MAX_NAME} characters.")
    with _changing() as now:
        if not (is_known := name in now.saved) and len(now.saved) >= MAX_SAVED:
            raise InputError(f"{MAX_SAVED} queries are saved, which is the limit. Delete one first.")
        now.saved[name] = entry
    return is_known


def forget(name: str) -> None:
    with _changing() as now:
        now.saved.pop(name, None)


@contextmanager
def _changing() -> Iterator[Library]:
    """One writer at a time. Readers need no lock, since the file is replaced whole."""
    file = _file()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock"), _LOCK_SECONDS):
            yield (now := library())
            write_durably(draft := file.with_suffix(".new"), now.model_dump_json(indent=1).encode())
            draft.replace(file)
    except OSError as error:
        raise VastreamError(f"cannot write {file}: {error.strerror or 'another process holds it'}.") from None


def _entry(text: str) -> Entry:
    return Entry(text=checked(text).strip(), time=datetime.now(UTC))


def _well_formed(text: str) -> str:
    """A browser may send half of a surrogate pair."""
    return text.encode("utf-8", "replace").decode()


def _file() -> Path:
    return home() / "sql" / "queries.json"
