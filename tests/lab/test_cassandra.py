"""What the archive on Cassandra does beyond its contract."""

import subprocess
import sys
from datetime import timedelta

import pytest

from tests.lab.runs import PATIENCE, eventually
from tests.toy.pipelines.toy import START, batch
from vastream.core.config import deployment
from vastream.core.errors import Unreachable, VastreamError
from vastream.stores.cassandra import archive as module
from vastream.stores.cassandra import keyspace
from vastream.stores.cassandra.archive import CassandraArchive
from vastream.stores.cassandra.blobs import Blobs
from vastream.stores.cassandra.connection import connected
from vastream.stores.cassandra.ledger import Ledger
from vastream.stores.protocols import DAWN, DUSK

pytestmark = pytest.mark.lab


def rows(query, *values):
    return keyspace.Keyspace.of(deployment()).rows(query, *values)


@pytest.fixture
def archive(lab, monkeypatch):
    monkeypatch.setenv("VASTREAM_CASSANDRA_LEASE", "3")
    return CassandraArchive(deployment(), "test")


def test_holder_that_fell_silent_can_neither_write_nor_read_records(archive, monkeypatch):
    other = CassandraArchive(deployment(), "test")
    with monkeypatch.context() as frozen:
        frozen.setattr(Ledger, "_keep", lambda *_: None)
        with archive.lock("turn", 0) as mine:
            with other.lock("turn", 60):
                other.append("cursor", [(batch([1]), "theirs")])
            for attempt in (
                lambda: archive.append("cursor", [(batch([1]), "ours")]),
                lambda: archive.save_state(1, {}, "cursor", "ours"),
                lambda: list(archive.records(DAWN, DUSK)),
            ):
                with pytest.raises(Unreachable, match="took back its turn lock"):
                    attempt()
            assert not mine()
    assert archive.document("cursor") == "theirs"
    assert [frame.height for frame in archive.records(DAWN, DUSK)] == [1]


def test_lock_of_a_living_holder_outlasts_its_lease(archive):
    def written():
        return rows("SELECT writetime(value) FROM {}.ledger WHERE stream = 'test' AND kind = 'lock'")[0][0]

    with archive.lock("turn", 0) as mine:
        first = written()
        eventually(lambda: written() - first > 4_000_000)
        assert mine()


def test_tidying_frees_what_a_crash_and_merging_left_but_only_after_a_grace(archive, monkeypatch):
    def blobs():
        return sum(stream == "test" for (stream,) in rows("SELECT stream FROM {}.blobs"))

    archive.depot().put(batch([0]).records)
    for second in range(8):
        archive.append("k", [(batch([second]), "")])
    archive.save_state(1, {"state": batch([0]).records}, "k", "")
    archive.put_results(1, START, {"t": batch(range(900)).records.with_columns(window_start=START)})
    archive.tidy()
    assert blobs() == 12
    monkeypatch.setattr(module, "GRACE", timedelta(0))
    archive.tidy()
    assert blobs() == 3
    assert [frame.height for frame in archive.records(DAWN, DUSK)] == [8]
    assert (archive.state(1)["state"].height, archive.results(1, "t", DAWN, DUSK, {}).height) == (1, 900)


def test_keyspace_is_migrated_with_its_data_and_a_later_format_is_refused(lab, monkeypatch):
    def reopened(migrations):
        monkeypatch.setattr(keyspace, "MIGRATIONS", migrations)
        keyspace._migrate.cache_clear()
        return CassandraArchive(deployment(), "test")

    monkeypatch.setenv("VASTREAM_NAMESPACE", "older")
    today = keyspace.MIGRATIONS
    try:
        reopened(today).write("k", "kept")
        later = [*today, ["CREATE TABLE IF NOT EXISTS {}.newer (id int PRIMARY KEY)"]]
        assert (reopened(later).document("k"), rows("SELECT * FROM {}.newer")) == ("kept", [])
        with pytest.raises(VastreamError, match=f"format {len(later)}.*Upgrade vastream"):
            reopened(today).document("k")
    finally:
        connected(deployment().cassandra).execute("DROP KEYSPACE older")


def test_writes_queue_while_the_server_is_too_slow_to_take_them(lab):
    server = lab.process("cassandra")
    blobs = Blobs(keyspace.Keyspace.of(deployment()), "test")
    insert = "INSERT INTO {}.blobs (stream, id, piece, data) VALUES (?, ?, ?, ?)"

    def pieces():
        server.suspend()
        try:
            yield from (("test", "0-a-12", piece, bytes(4_000_000)) for piece in range(12))
        finally:
            server.resume()

    blobs.keyspace.run(insert, pieces())
    assert [len(each) for each in blobs.get(["0-a-12"])] == [48_000_000]
    blobs.remove(["0-a-12"])


def test_driver_says_nothing_when_its_work_falls_due_as_python_ends(lab):
    script = (
        "import atexit, time\n"
        "from vastream.core.config import deployment\n"
        "from vastream.stores.cassandra.connection import connected\n"
        "scheduler = connected(deployment().cassandra).cluster.scheduler\n"
        "atexit.register(lambda: (scheduler.schedule(0, int), time.sleep(0.5)))"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_first_request_after_an_idle_connection_was_cut_is_answered(archive):
    assert archive.document("cursor") is None
    for pool in connected(deployment().cassandra).get_pools():
        for connection in pool.get_connections():
            connection.close()
    archive.append("cursor", [(batch([1]), "kept")])
    assert archive.document("cursor") == "kept"
    assert [frame.height for frame in archive.records(DAWN, DUSK)] == [1]
