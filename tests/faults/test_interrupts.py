"""Ctrl-C at any moment."""

import signal
import sys
from contextlib import contextmanager
from itertools import count

import psutil
import pytest

from tests.toy.pipelines.toy import batch
from tests.toy.streams import analysed, stored, until
from vastream.cli.interrupts import CODE, SAID
from vastream.stores.embedded.database import Database
from vastream.tasks.importing import import_records
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# What a workspace's aggregates.py does once it has said that it is there. `vastream sql` runs that file.
BUSY = {
    "polars": "import polars as pl\nready()\nwhile True: pl.select(pl.int_range(10**7).shuffle().sort())",
    "duckdb": "ready()",
    "duckdb, online": "ready()",
    "a pipe": "import os, polars\nready()\nos.read(0, 1)",
    "an import": "try: ready(); time.sleep(600)\nexcept KeyboardInterrupt: raise ImportError",
}
ENDLESS = "SELECT(max(range))FROM/**/range(10000000000000)"
DEAF = "while True:\n    try: ready(); time.sleep(600)\n    except KeyboardInterrupt: pass"


@pytest.fixture
def busy(start, tmp_path, monkeypatch):
    def busy(code, flags=""):
        (tmp_path / "aggregates.py").write_text(f"import time\nready = lambda: print(flush=True)\n{code}\n")
        monkeypatch.setenv("VASTREAM_WORKSPACE", str(tmp_path))
        process = start(f"sql {ENDLESS} {flags}")
        assert process.stdout.readline() == b"\n"
        return process

    return busy


@pytest.mark.slow
@pytest.mark.parametrize("inside", BUSY)
def test_ctrl_c_ends_a_command_with_one_line(busy, inside):
    process = busy(BUSY[inside], "--online" * inside.endswith("online"))
    watched = psutil.Process(process.pid)
    spent = sum(watched.cpu_times()[:2])
    waits = inside in ("a pipe", "an import")
    until(lambda: watched.status() == "sleeping" if waits else sum(watched.cpu_times()[:2]) > spent + 0.5)
    process.send_signal(signal.SIGINT)
    assert (process.wait(120), process.stderr.read().decode()) == (CODE, f"{SAID}\n")


@pytest.mark.slow
def test_second_ctrl_c_ends_what_does_not_heed_the_first(busy):
    (process := busy(DEAF)).send_signal(signal.SIGINT)
    assert process.stdout.readline() == b"\n"
    process.send_signal(signal.SIGINT)
    assert (process.wait(120), process.stderr.read()) == (CODE, b"")


def test_ctrl_c_while_the_program_is_loading_gives_no_traceback(start, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    process = start("events detect -")
    next(line for line in process.stderr if b"typer" in line)
    process.send_signal(signal.SIGINT)
    assert (b"Traceback" in process.stderr.read(), process.wait(120)) == (False, CODE)


@pytest.mark.parametrize("is_committed", [False, True])
def test_import_that_is_interrupted_at_any_write_is_finished_by_the_next(stream, monkeypatch, is_committed):
    real, batches = Database.writing, [batch(range(120, 200)), batch(range(120))]

    @contextmanager
    def writing(self):
        is_last = next(left) == 0
        with real(self) as db:
            yield db
            if is_last and not is_committed:
                raise KeyboardInterrupt
        if is_last:
            raise KeyboardInterrupt

    monkeypatch.setattr(Database, "writing", writing)
    expected = analysed(stream, batches)
    for writes in count():
        left = count(1)
        import_records(each := open_stream(f"at-{writes}", "toy", create=True), batches[:1])
        left = count(-writes)
        try:
            import_records(each, batches[1:])
            break
        except KeyboardInterrupt:
            assert each.cursor().records in (80, 200)
        import_records(each, batches[1:])
        assert (each.cursor().records, stored(each)) == (200, expected)
    assert writes > 10
