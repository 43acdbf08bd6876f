"""A standing query's folder: what was asked, and its last checkpoint."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock
from pydantic import BaseModel, JsonValue

from vastream.core.errors import Damaged, InputError, NewerFormat
from vastream.core.wording import suggestion
from vastream.sql.continuous.flow import STATE_MB, Options
from vastream.sql.continuous.report import Operator
from vastream.sql.continuous.schemes import Kind
from vastream.tables.segment import write_durably
from vastream.tasks.standing.naming import ASKED, folder_of, query_names

FORMAT = 1
CHECKPOINT, RUNS, READ = "checkpoint.json", "runs", "read"

M = TypeVar("M", bound=BaseModel)


class Asked(BaseModel, frozen=True):
    format: int = FORMAT
    text: str
    workers: int = 1
    scheme: Kind | Literal["auto"] = "auto"
    lateness: timedelta = timedelta()
    state_mb: int = STATE_MB
    added: datetime

    @property
    def options(self) -> Options:
        return Options(self.workers, self.scheme, self.lateness, self.state_mb)


class Place(BaseModel, frozen=True):
    """How far a table has been read."""

    # When this differs, it is another table.
    origin: str
    segments: dict[str, tuple[int, ...]]


class Checkpoint(BaseModel, frozen=True):
    format: int = FORMAT
    # That of the query which it is of.
    added: datetime
    changed: datetime
    # Why it has stopped for good, or for now.
    paused: str = ""
    trouble: str = ""
    remarks: list[str] = []
    operators: list[Operator] = []
    # Of each operator, in rows a second since the checkpoint before.
    rates: list[float] = []
    names: list[str] = []
    answer_rows: int = 0
    # A state counts only for the plan and the hashes that it was made with.
    made_with: str = ""
    places: dict[str, Place] = {}
    state: JsonValue = None
    # An empty run with its types, and its index.
    answer: JsonValue = None


def asked(name: str) -> Asked:
    if found := _read(folder_of(name) / ASKED, Asked):
        return found
    hint = (
        suggestion(name, known, "query") if (known := query_names()) else "Add one with: vastream query add"
    )
    raise InputError(f'there is no standing query "{name}". {hint}')


def checkpoint(name: str) -> Checkpoint | None:
    """A damaged one is as good as none, since the query then starts again from its tables."""
    found = None
    with suppress(Damaged):
        found = _read(folder_of(name) / CHECKPOINT, Checkpoint)
    return found if found and found.added == asked(name).added else None


def write(file: Path, value: BaseModel) -> None:
    write_durably(draft := file.with_suffix(".new"), value.model_dump_json().encode())
    draft.replace(file)


@contextmanager
def locked(name: str, seconds: float = -1) -> Iterator[Path]:
    """One writer at a time. Raises filelock's Timeout after so many seconds."""
    (folder := folder_of(name)).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / f".{folder.name}.lock", seconds):
        yield folder


def _read(file: Path, model: type[M]) -> M | None:
    try:
        if (found := json.loads(data := file.read_bytes())["format"]) > FORMAT:
            raise NewerFormat(file, found, FORMAT)
        return model.model_validate_json(data)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise Damaged(file, "it is not the JSON of a query", "Drop the query and add it again.") from None
