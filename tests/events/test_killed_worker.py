"""The events pipeline in a worker that dies at each of its steps in turn."""

import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.engines.test_worker import Died, Dying
from tests.events.runs import WINDOW, simulate
from tests.toy.streams import analysed, stored, work
from vastream.core.records import Batch
from vastream.engines import runs
from vastream.tasks.ingest import append
from vastream.tasks.streams import open_stream

# Dies at the second call, so that each process leaves the next one some state to start from.
DOOMED = """
import os, signal, sys
from dataclasses import replace
from tests.engines.test_worker import Died, Dying, open_stream, work
from vastream.engines import runs

role, method, when = sys.argv[1].split(".")
Died.__init__ = lambda self: os.kill(os.getpid(), signal.SIGKILL)
runs.CHECKPOINT_SECONDS = -1
stream = open_stream("doomed", "events")
store = Dying(getattr(stream, role), method, when == "after")
next(store._calls), next(store._calls)
work(replace(stream, **{role: store}))
"""
STEPS = ["log.read", "archive.append", "log.trim", "archive.put_results", "archive.save_state", "hot.put"]
# A process takes seconds to start, so only these deaths are real. Each leaves its state to a stranger.
KILLED = ["archive.put_results.after", "archive.save_state.after"]


def die(stream, role, method, when):
    """As `DOOMED`, in this process."""
    store = Dying(getattr(stream, role), method, when == "after")
    next(store._calls), next(store._calls)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "CHECKPOINT_SECONDS", -1)
        with pytest.raises(Died):
            work(replace(stream, **{role: store}))


@pytest.mark.slow
def test_kill_at_each_step_changes_no_result():
    posts = simulate(300, 18)[0].drop("planted")
    feed = [Batch(part) for part in posts.iter_slices(220)]
    calm, doomed = (
        open_stream(name, "events", create=True, changes={"window": WINDOW}) for name in ("calm", "doomed")
    )
    for stream in (calm, doomed):
        append(stream, feed)
    work(calm)
    for step in STEPS:
        for when in ("before", "after"):
            if f"{step}.{when}" not in KILLED:
                die(doomed, *step.split("."), when)
                continue
            command = [sys.executable, "-c", DOOMED, f"{step}.{when}"]
            ended = subprocess.run(command, cwd=Path(__file__).parents[2], timeout=120)
            assert ended.returncode == -signal.SIGKILL, f"it outlived {step}"
    work(doomed)
    assert stored(doomed) == stored(calm)
    events = stored(calm)["events"]
    assert events
    assert events == analysed(calm, feed, window=WINDOW)["events"][: len(events)]
