import json
from datetime import timedelta

import pytest

from tests import basin
from tests.lab.runs import assert_same_records, assert_same_results, on_the_laptop, vastream
from tests.toy.pipelines.toy import batch
from tests.toy.streams import stored, work
from vastream.core.errors import InputError
from vastream.stores.cassandra.archive import CassandraArchive
from vastream.tasks import refine
from vastream.tasks.ingest import append
from vastream.tasks.labels import add_label, labels
from vastream.tasks.migrate import migrate
from vastream.tasks.status import rejected
from vastream.tasks.streams import create_stream, delete_stream, list_streams, open_stream

pytestmark = pytest.mark.lab


@pytest.fixture
def toy(lab, monkeypatch, request):
    """An embedded stream with records still in its log."""
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(request.config.rootpath / "tests/toy"))
    with on_the_laptop():
        stream = create_stream("toy", "toy")
        append(stream, [batch(range(200))])
        work(stream)
        append(stream, [batch(range(200, 330))])
    return stream


@pytest.mark.parametrize("name", ["news", "basin"])
def test_stream_is_copied_whole(lab, request, name):
    request.getfixturevalue(f"{name}_home")
    with on_the_laptop():
        original = open_stream(name)
        add_label(original, ["a"], basin.END - timedelta(hours=1), basin.END, "faulty", "me")
        refine.replay(original, {"lateness": "1s"})
    outcomes = [json.loads(vastream("migrate", "--format", "jsonl").stdout)["outcome"] for _ in range(2)]
    assert outcomes == ["copied", "already there"]
    copy = open_stream(name)
    assert isinstance(copy.archive, CassandraArchive)
    assert_same_records(copy, original)
    for version in (1, 2):
        assert_same_results(copy, original, version)
        for read in (lambda each: each.archive.state(version), lambda each: each.given(version)):  # noqa: B023
            ours, theirs = read(copy), read(original)
            assert ours.keys() == theirs.keys()
            assert all(ours[key].equals(theirs[key]) for key in ours)
    assert (refine.versions(copy), labels(copy)) == (refine.versions(original), labels(original))
    assert rejected(copy).equals(rejected(original))


def test_broken_copy_is_not_seen_and_the_next_goes_on_as_the_original_would(toy, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(CassandraArchive, "save_state", lambda *_: 1 / 0)
        list(migrate())
    assert list_streams() == []
    list(migrate())
    copy = open_stream("toy")
    for stream in (toy, copy):
        work(stream)
    assert_same_records(copy, toy)
    assert stored(copy) == stored(toy)
    assert len(stored(copy)["summary"]) == 5


def test_other_stream_of_the_name_is_never_overwritten_unless_it_is_empty(toy):
    other = create_stream("toy", "toy")
    append(other, [batch([1])])
    with pytest.raises(InputError, match='another stream "toy"'):
        list(migrate())
    other.log.topics.erase()
    assert [each.records for each in migrate()] == [200]


def test_deleting_the_copy_spares_the_original_whatever_stores_are_embedded(toy, monkeypatch):
    list(migrate())
    monkeypatch.setenv("VASTREAM_STORES_LOG", "embedded")
    append(open_stream("toy"), [batch([1])])
    delete_stream("toy")
    assert (list_streams(), toy.cursor().records, toy.log.waiting(toy.cursor().position)) == ([], 200, 1)
