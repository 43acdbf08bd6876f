"""Holds the SQL page's real runs before each step, until a test lets them on."""

from threading import Event, Semaphore

from vastream.tasks.sql import jobs
from vastream.tasks.sql.query import Query

PATIENCE = 60


class Gate:
    """Stands in for `Query`. A cancel opens it, and it is for the run itself to end."""

    def __init__(self, monkeypatch):
        self.runs = []
        monkeypatch.setattr(jobs, "_jobs", {})
        monkeypatch.setattr(jobs, "Query", lambda text, **options: _Held(Query(text, **options), self.runs))

    def let(self, steps=1_000):
        self.runs[-1].passes.release(steps)

    def close(self):
        for job in jobs._jobs.values():
            job.stop()
            assert job.done.wait(PATIENCE)


class _Held:
    def __init__(self, query, runs):
        self.query, self.passes, self.steps, self.cancelled = query, Semaphore(0), [], Event()
        runs.append(self)

    def online(self, **options):
        self.run = self.query.online(**options)
        return self

    def __iter__(self):
        assert self.passes.acquire(timeout=PATIENCE)
        for step in self.run:
            self.steps.append(step)
            yield step
            assert self.passes.acquire(timeout=PATIENCE)

    def cancel(self):
        self.run.cancel()
        self.cancelled.set()
        self.passes.release(1_000)

    def __getattr__(self, name):
        return getattr(self.run, name)
