"""What each release wrote is opened whole, gives the answers that it gave then, and goes on."""

import json
import lzma
import re
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

import vastream
from tests.releases import answers, dump
from tests.releases.answers import RELEASES, STREAMS, assert_agrees, recorded
from tests.releases.homes import assert_streaming_goes_on, unpack
from tests.releases.write import FIRST
from vastream.core.config import deployment
from vastream.stores.encoding import from_arrow, from_parquet
from vastream.tasks.backups.restoring import restore
from vastream.tasks.streams import open_stream
from vastream.tasks.system.integrity import damage

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda each: each.name)

_PATH = re.compile(rb"(?<![\w.<])/(?:home|root|tmp|work|Users|var|opt|usr|mnt)/[\w.-]+")


@pytest.mark.slow
@pytest.mark.parametrize("form", ["home", "backup"])
def test_home_opens_whole_and_goes_on(release, home, form):
    unpack(home, release) if form == "home" else restore(release / "backup.zip")
    assert damage() == []
    assert_agrees(answers.of_home(), recorded(release)["home"])
    assert_streaming_goes_on()
    standing = vastream.sql('SELECT sum(n) FROM "query.busiest"').exact().item()
    assert standing == open_stream("gauges").cursor().records


@pytest.mark.lab
def test_lab_opens_whole_and_goes_on(release, lab, monkeypatch):
    monkeypatch.setenv("VASTREAM_NAMESPACE", dump.NAMESPACE)
    dump.clear()
    dump.load(json.loads(lzma.decompress((release / "lab.json.xz").read_bytes())))
    assert deployment().form("archive") == "cassandra"
    assert_agrees({name: answers.of_stream(name) for name in STREAMS}, recorded(release)["lab"])
    for stream in map(open_stream, STREAMS):
        assert len(stream.hot.windows(stream.live())) == FIRST - 1
    assert_streaming_goes_on(FIRST + 1)


def test_nothing_names_a_path_of_the_machine_that_wrote_it(release, tmp_path):
    unpack(tmp_path / "home", release)
    ZipFile(release / "backup.zip").extractall(tmp_path / "backup")
    files = [each for each in tmp_path.rglob("*") if each.is_file()]
    texts = [each.read_bytes() for each in (*files, release / "answers.json")]
    texts.append(lzma.decompress((release / "lab.json.xz").read_bytes()))
    blocks = [block for each in files if each.suffix == ".sqlite" for block in blocks_in(each)]
    assert len(blocks) > 50
    for block in blocks:
        frame = (from_parquet if block[4:8] == b"PAR1" else from_arrow)([block])
        texts.append(ascii(frame.rows()).encode())
    assert [found for each in texts for found in _PATH.findall(each)] == []


def blocks_in(file):
    with closing(sqlite3.connect(file)) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            yield from (
                it for row in db.execute(f"SELECT * FROM {table}") for it in row if isinstance(it, bytes)
            )
