"""The embedded runner: runs in one SQLite file, and a crew of processes that comes when there is work.

Nothing has to keep running. Whoever launches or looks at a run starts the crew that is missing.
"""

import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from secrets import token_hex

from vastream.core import disk
from vastream.core.config import deployment, home, workspace
from vastream.core.errors import InputError
from vastream.core.workflow import Cause, Values, Workflow, answer
from vastream.engines.stream import now
from vastream.stores.catalog import streams_folder
from vastream.stores.embedded.database import Database
from vastream.tasks.runners.course import Course, due
from vastream.tasks.runners.hiring import CREW, Member, alive, edition, hire
from vastream.tasks.runners.runs import OPEN, Run, TaskRun, require, unknown

MAX_BUSY, KEPT_RUNS = 200, 1_000
LOG_BYTES = 200_000

_SCHEMA = """
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, workflow TEXT, workspace TEXT, state TEXT,
    request TEXT,  -- its parameters, by which an equal request finds it, until it is cancelled
    quick INTEGER, heavy INTEGER, course TEXT  -- `quick` and `heavy` count its tasks that are ready
);
CREATE INDEX runs_by_state ON runs (state);
CREATE TABLE crew (token TEXT PRIMARY KEY, pid INTEGER, heavy INTEGER, workspace TEXT, edition TEXT)
"""
_BUSY = "state IN ('queued', 'running')"

_warn_once = cache(logging.getLogger(__name__).warning)


class Queue:
    def __init__(self) -> None:
        self.folder = streams_folder(deployment()) / ".workflows"
        self._file, self._workspace = self.folder / "queue.sqlite", str(workspace())
        self._db = _database(self._file)
        self._variables = os.environ | {"VASTREAM_HOME": str(home())}

    def launch(self, workflow: Workflow, params: Values, by: str, cause: Cause = "manual") -> Run:
        with self._changing() as db:
            request = json.dumps([cause, params], sort_keys=True)
            if same := _courses(db, f"{_BUSY} AND workflow = ? AND request = ?", workflow.name, request):
                return same[0].run
            [(busy,)] = db.execute(
                f"SELECT count(*) FROM runs WHERE {_BUSY} AND workflow = ?", [workflow.name]
            )
            if busy >= MAX_BUSY:
                raise InputError(
                    f"{MAX_BUSY} runs of {workflow.name} are queued. Wait for them, or cancel some."
                )
            run = Run(id=f"{workflow.name}/{token_hex(4)}", params=params, by=by, cause=cause, created=now())
            db.execute(
                "INSERT INTO runs (id, workflow, workspace, request) VALUES (?, ?, ?, ?)",
                (run.id, workflow.name, self._workspace, request),
            )
            _store(db, course := Course.begin(run, workflow))
            self._forget_old(db)
            # Whoever has loaded other code or settings ends after the task in hand.
            db.execute(
                "UPDATE crew SET edition = NULL WHERE workspace = ? AND edition != ?",
                (self._workspace, edition()),
            )
        return course.run

    def runs(self, workflow: str | None, limit: int) -> list[Run]:
        return self._read("workflow = coalesce(?, workflow) ORDER BY number DESC LIMIT ?", workflow, limit)

    def run(self, id: str) -> Run:
        if not (found := self._read("id = ?", id)):
            raise unknown(id)
        return found[0]

    def log(self, id: str, task: TaskRun) -> str:
        with suppress(FileNotFoundError), self.log_file(id, task).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - LOG_BYTES, 0))
            return file.read().decode(errors="replace")
        return ""

    def cancel(self, id: str, by: str) -> None:
        def cancelled(course: Course) -> Course:
            require(course.run, OPEN, "cancelled")
            return course.but(cancelling=True).settled()

        self.change(id, cancelled)
        with self._db.writing() as db:
            db.execute("UPDATE runs SET request = NULL WHERE id = ?", [id])

    def decide(self, id: str, approve: bool, who: str, why: str) -> None:
        def decided(course: Course) -> Course:
            require(course.run, ("waiting",), "approved" if approve else "rejected")
            asking = next(each for each in course.run.tasks if each.state == "waiting")
            return course.ended(asking.name, "done" if approve else "skipped", answer(approve, who, why))

        self.change(id, decided)

    def cancelling(self, id: str) -> bool:
        return bool(self._db.rows("SELECT 1 FROM runs WHERE id = ? AND request ISNULL", id))

    def log_file(self, id: str, task: TaskRun) -> Path:
        return self.folder / "logs" / id / f"{task.name}.txt"

    def change(self, id: str, move: Callable[[Course], Course]) -> Course:
        with self._changing() as db:
            if not (found := _courses(db, "id = ?", id)):
                raise unknown(id)
            _store(db, course := move(found[0]))
        return course

    def take(self, member: Member) -> tuple[Course, TaskRun] | None:
        """The first task of the oldest run that has one ready for a member of the crew."""
        wanted = f"{_BUSY} AND workspace = ? AND {'heavy' if member.heavy else 'quick'}"
        if self._db.rows(f"SELECT 1 FROM runs WHERE {wanted} LIMIT 1", self._workspace):
            with self._changing() as db:
                for (id,) in db.execute(
                    f"SELECT id FROM runs WHERE {wanted} ORDER BY number", [self._workspace]
                ).fetchall():
                    [course] = _courses(db, "id = ?", id)
                    if task := next(
                        (each for each in course.ready(member.heavy) if due(each) <= now()), None
                    ):
                        _store(db, course := course.taken(task, member.token))
                        return course, course.run.task(task.name)
        return None

    def has_hired(self, member: Member) -> bool:
        """Waits for the transaction that started it, which may yet fail."""
        with self._db.writing() as db:
            return bool(db.execute("SELECT 1 FROM crew WHERE token = ?", [member.token]).fetchall())

    def employs(self, member: Member) -> bool:
        return self._file.exists() and bool(
            self._db.rows("SELECT 1 FROM crew WHERE token = ? AND edition NOTNULL", member.token)
        )

    def leave(self, member: Member) -> None:
        """Work that came in its last moment gets another member."""
        if self._file.exists():
            with self._changing() as db:
                db.execute("DELETE FROM crew WHERE token = ?", [member.token])

    def crew(self) -> list[int]:
        """The ids of its processes."""
        rows = self._db.rows("SELECT token, pid FROM crew") if self._file.exists() else []
        return [pid for token, pid in rows if alive(token, pid)]

    def tend(self) -> None:
        """Take up what a killed member left. It writes only then."""
        if self._file.exists():
            crew = self._db.rows("SELECT token, pid FROM crew")
            unattended = not crew and self._db.rows(f"SELECT 1 FROM runs WHERE {_BUSY}")
            if unattended or not all(alive(*each) for each in crew):
                # Without room, each look would start a process whose place cannot be written.
                if trouble := disk.trouble(self.folder):
                    _warn_once(f"{trouble} Runs that are under way go on then.")
                    return
                with self._changing():
                    pass

    def _read(self, where: str, *values: object) -> list[Run]:
        if not self._file.exists():
            return []
        self.tend()
        with self._db.reading() as db:
            return [each.run for each in _courses(db, where, *values)]

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that leaves no task with a dead member, and no ready one without a crew."""
        with self._db.writing() as db:
            yield db
            for token, pid in db.execute("SELECT token, pid FROM crew").fetchall():
                if not alive(token, pid):
                    db.execute("DELETE FROM crew WHERE token = ?", [token])
                    for course in _courses(db, "state = 'running'"):
                        for name in [name for name, member in course.held.items() if member == token]:
                            _store(db, course := course.stumbled(name, "Its process was killed."))
            work = f"SELECT workspace, total(quick), total(heavy) FROM runs WHERE {_BUSY} GROUP BY workspace"
            for folder, *ready in db.execute(work).fetchall():
                for heavy in (each for each in (False, True) if ready[each] and Path(folder).is_dir()):
                    self._staff(db, folder, heavy, int(ready[heavy]))

    def _staff(self, db: sqlite3.Connection, workspace: str, heavy: bool, ready: int) -> None:
        crew = "SELECT token FROM crew WHERE heavy = ? AND workspace = ? AND edition NOTNULL"
        if len(tokens := {token for (token,) in db.execute(crew, (heavy, workspace))}) >= CREW[heavy]:
            return
        at_work = {member for each in _courses(db, "state = 'running'") for member in each.held.values()}
        for _ in range(min(CREW[heavy] - len(tokens), ready - len(tokens - at_work))):
            member, variables = (
                Member(token_hex(8), heavy),
                self._variables | {"VASTREAM_WORKSPACE": workspace},
            )
            pid = hire(member, variables, self.folder / "crew.txt")
            db.execute(
                "INSERT INTO crew VALUES (?, ?, ?, ?, ?)", (member.token, pid, heavy, workspace, edition())
            )

    def _forget_old(self, db: sqlite3.Connection) -> None:
        old = f"number <= (SELECT max(number) FROM runs) - {KEPT_RUNS} AND state NOT IN {OPEN}"
        for (id,) in db.execute(f"SELECT id FROM runs WHERE {old}").fetchall():
            shutil.rmtree(self.folder / "logs" / id, ignore_errors=True)
        db.execute(f"DELETE FROM runs WHERE {old}")


@cache
def _database(file: Path) -> Database:
    return Database(file, _SCHEMA)


def _courses(db: sqlite3.Connection, where: str, *values: object) -> list[Course]:
    return [
        Course.model_validate_json(text)
        for (text,) in db.execute(f"SELECT course FROM runs WHERE {where}", values)
    ]


def _store(db: sqlite3.Connection, course: Course) -> None:
    ready = (len(course.ready(heavy)) for heavy in (False, True))
    values = course.run.state, *ready, course.model_dump_json(), course.run.id
    db.execute("UPDATE runs SET state = ?, quick = ?, heavy = ?, course = ? WHERE id = ?", values)
