import pytest

from tests.lab.runs import assert_same_records, on_the_laptop
from tests.toy.pipelines.toy import batch
from tests.toy.streams import stored, work
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.backups.restoring import restore
from vastream.tasks.backups.taking import back_up
from vastream.tasks.ingest import append
from vastream.tasks.migrate import migrate
from vastream.tasks.revisions import keep_revisions, revisions
from vastream.tasks.streams import create_stream, delete_stream, open_stream
from vastream.tasks.system.figures import gather

pytestmark = pytest.mark.lab


def test_backup_of_the_lab_restores_on_a_laptop_and_migrates_back(lab, monkeypatch, request, tmp_path):
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(request.config.rootpath / "tests/toy"))
    original = create_stream("toy", "toy")
    append(original, [batch(range(200))])
    work(original)
    keep_revisions(original, batch([5], "revised").records)
    append(original, [batch(range(200, 330))])
    found = gather()
    assert ([each.waiting for each in found.flows], [each.state for each in found.servers]) == (
        [130],
        ["ok"] * 4,
    )

    back_up(tmp_path / "lab.zip")
    work(original)
    expected = stored(original)
    delete_stream("toy")
    monkeypatch.setenv("VASTREAM_HOME", str(tmp_path / "restored"))
    restore(tmp_path / "lab.zip")
    assert [each.outcome for each in migrate()] == ["copied"]
    with on_the_laptop():
        restored = open_stream("toy")
    for stream in (restored, back := open_stream("toy")):
        work(stream)
        assert stored(stream) == expected
        assert revisions(stream, DAWN, DUSK, {})["word"].to_list() == ["revised"]
    assert_same_records(back, restored)
    assert back.cursor().records == 330
